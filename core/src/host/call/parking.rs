//! How a blocking call waits in a line.

use core::task::Waker;
use core::time::Duration;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::task::Wake;

use super::Timer;
use super::run::Run;
use super::work::Work;
use crate::machine::Input;

/// This thread may be the one that runs the calls ahead of it, which the line then passes over.
const LONGEST_PARK: Duration = Duration::from_secs(1);
/// Nothing can interrupt the sleep of a user's timer, so that is taken in slices.
const SLICE: Duration = Duration::from_millis(10);

struct Ring(SyncSender<()>);

impl Wake for Ring {
    fn wake(self: Arc<Self>) {
        let _ = self.0.try_send(());
    }
}

/// Waits until the line rings `bell`, or for `longest`. The first time, it only hangs the bell.
pub(super) fn park<S: Timer<Sleep = ()>>(
    run: &mut Run<'_, S, impl Work>,
    bell: &mut Option<Receiver<()>>,
    longest: Option<Duration>,
) -> Input {
    let longest = longest.unwrap_or(Duration::MAX);
    match bell {
        None => {
            let (ring, heard) = sync_channel(1);
            *bell = Some(heard);
            return run.woken(&Waker::from(Arc::new(Ring(ring))));
        }
        Some(bell) if run.is_on_system_clock() => _ = bell.recv_timeout(longest.min(LONGEST_PARK)),
        Some(_) => run.sleep(longest.min(SLICE)),
    }
    Input::Woken
}
