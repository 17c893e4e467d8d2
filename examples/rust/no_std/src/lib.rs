//! Reads a sensor that is sometimes busy, with no operating system and no allocator.

#![no_std]

use core::time::Duration;

use relance::{GaveUp, Policy, Timer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BusError {
    Busy,
    NoSuchDevice,
}

pub trait Sensor {
    fn read(&mut self) -> Result<u16, BusError>;
}

/// What the board's support crate offers.
pub trait Board {
    fn uptime(&self) -> Duration;
    fn delay(&mut self, length: Duration);
    fn random(&mut self) -> u64;
}

struct BoardTimer<'a>(&'a mut dyn Board);

impl Timer for BoardTimer<'_> {
    type Sleep = ();

    fn sleep(&mut self, delay: Duration) {
        self.0.delay(delay);
    }

    fn now(&self) -> Duration {
        self.0.uptime()
    }

    fn seed(&mut self) -> u64 {
        self.0.random()
    }
}

pub fn measure(
    policy: &Policy,
    sensor: &mut dyn Sensor,
    board: &mut dyn Board,
) -> Result<u16, GaveUp<BusError>> {
    policy
        .retry(|| sensor.read())
        .when(|error| *error == BusError::Busy)
        .timer(BoardTimer(board))
        .call()
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Sensor for &[Result<u16, BusError>] {
        fn read(&mut self) -> Result<u16, BusError> {
            *self.split_off_first().unwrap()
        }
    }

    impl Board for Duration {
        fn uptime(&self) -> Duration {
            *self
        }

        fn delay(&mut self, length: Duration) {
            *self += length;
        }

        fn random(&mut self) -> u64 {
            7
        }
    }

    #[test]
    fn busy_sensor_is_read_again_after_the_seeds_delays() {
        let (policy, mut uptime) = (Policy::default(), Duration::ZERO);
        let mut sensor = &[Err(BusError::Busy), Err(BusError::Busy), Ok(21)][..];
        assert_eq!(measure(&policy, &mut sensor, &mut uptime).unwrap(), 21);
        assert_eq!(uptime, policy.schedule(7).take(2).sum::<Duration>());
    }

    #[test]
    fn missing_sensor_is_read_once() {
        let (mut sensor, mut uptime) = (&[Err(BusError::NoSuchDevice)][..], Duration::ZERO);
        let gave_up = measure(&Policy::default(), &mut sensor, &mut uptime).unwrap_err();
        assert_eq!(gave_up.into_error(), Some(BusError::NoSuchDevice));
    }
}
