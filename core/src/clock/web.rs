//! The clock of a page, a worker or any other JavaScript host.

use core::time::Duration;

use js_sys::wasm_bindgen::{JsCast, JsValue, UnwrapThrowExt};
use js_sys::{Array, Function, Reflect, global};

pub(super) fn now() -> Duration {
    let millis = invoke(&property(&global(), "performance"), "now", &Array::new());
    Duration::from_secs_f64(millis.as_f64().unwrap_throw() / 1000.0)
}

fn property(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &name.into()).expect_throw(name)
}

pub(crate) fn invoke(object: &JsValue, method: &str, arguments: &Array) -> JsValue {
    let function: Function = property(object, method).unchecked_into();
    function.apply(object, arguments).expect_throw(method)
}
