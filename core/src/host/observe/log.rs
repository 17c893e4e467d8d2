//! Reports to `tracing`. Messages, headers and paths may hold secrets, so none is passed here.

#![cfg_attr(not(feature = "tracing"), expect(dead_code, unused_variables))]

use crate::machine::{Event, Level};

/// What may be logged about a failure.
#[derive(Clone, Copy, Default)]
pub(crate) struct Subject<'a> {
    pub error_type: Option<&'static str>,
    pub status: Option<u16>,
    pub origin: Option<&'a str>,
}

#[inline]
pub(crate) fn is_on(level: Level) -> bool {
    cfg!(feature = "tracing") && level != Level::Silent
}

pub(crate) fn event(event: Event, level: Level, call: &super::Event<'_, ()>, subject: Subject<'_>) {
    let message = match event {
        Event::Retry(_) if level == Level::Debug => "polling again",
        Event::Retry(_) => "retrying",
        Event::GiveUp(_) => "giving up",
        Event::DrySpell => "the retry budget is dry",
        Event::Breaker(_) => "the breaker changed state",
        Event::Hedge => "hedging",
        Event::HedgeWon => "the hedge won",
        Event::HedgeHeld => "holding a hedge back",
        Event::Queued(_) => "waited in line",
        Event::Throttled => "lost a call to a rate limit; add `.rate_limit(RateLimit::default())`",
    };
    #[cfg(feature = "tracing")]
    {
        macro_rules! report {
            ($level:ident) => {
                tracing::$level!(
                    target: "relance",
                    name = call.name,
                    error_type = subject.error_type,
                    status = subject.status,
                    origin = subject.origin,
                    attempt = call.attempt,
                    delay_ms = call.delay.map(|delay| delay.as_secs_f64() * 1000.0),
                    rate = call.rate,
                    reason = call.reason.map(crate::Reason::as_str),
                    state = call.state.map(crate::machine::Circuit::as_str),
                    "{message}"
                )
            };
        }
        if level == Level::Debug { report!(debug) } else { report!(warn) }
    }
}
