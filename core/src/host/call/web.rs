//! The timers of a page, a worker or any other JavaScript host.

use core::pin::Pin;
use core::task::{Context, Poll};
use core::time::Duration;

use js_sys::wasm_bindgen::JsValue;
use js_sys::{Array, Promise, global};
use wasm_bindgen_futures::JsFuture;

use super::timer::{Runtime, SYSTEM_CLOCK, Timer};
use crate::clock::web::invoke;

impl Timer for Runtime {
    type Sleep = Timeout;

    fn sleep(&mut self, delay: Duration) -> Timeout {
        // `setTimeout` truncates, which would retry earlier than a hint asked.
        let millis = JsValue::from(delay.as_nanos().div_ceil(1_000_000) as f64);
        let (mut handle, mut settle) = (JsValue::UNDEFINED, JsValue::UNDEFINED);
        let elapsed = Promise::new(&mut |resolve, _| {
            handle = invoke(&global(), "setTimeout", &Array::of2(&resolve, &millis));
            settle = resolve.into();
        });
        Timeout { handle, settle, elapsed: elapsed.into() }
    }

    fn clock(&self) -> &'static str {
        SYSTEM_CLOCK
    }
}

pub struct Timeout {
    handle: JsValue,
    settle: JsValue,
    elapsed: JsFuture,
}

impl Future for Timeout {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        Pin::new(&mut self.elapsed).poll(cx).map(drop)
    }
}

impl Drop for Timeout {
    fn drop(&mut self) {
        invoke(&global(), "clearTimeout", &Array::of1(&self.handle));
        // A `JsFuture` frees its callbacks only when its promise settles.
        invoke(&self.settle, "call", &Array::new());
    }
}
