//! How a blocking call waits in a line.

use core::task::Waker;
use core::time::Duration;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::task::Wake;

use super::Timer;
use super::run::Run;
use super::work::Work;
use crate::machine::{Action, Input};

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

/// Waits until the call has left the line, and gives its next action.
#[cold]
pub(super) fn park<S: Timer<Sleep = ()>>(run: &mut Run<'_, S, impl Work>) -> Action {
    let (ring, bell) = sync_channel(1);
    let mut input = run.woken(&Waker::from(Arc::new(Ring(ring))));
    loop {
        let longest = match run.advance(input) {
            Action::Park(longest) => longest.unwrap_or(Duration::MAX),
            action => return action,
        };
        if run.is_on_system_clock() {
            _ = bell.recv_timeout(longest.min(LONGEST_PARK));
        } else {
            run.sleep(longest.min(SLICE));
        }
        input = Input::Woken;
    }
}
