//! What the module asks of JavaScript. `js/engine/core.ts` is the other side.

use core::time::Duration;

use relance::http::HEADER_LIMIT;

use crate::bare::Slot;

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    safe fn now() -> f64;
    pub safe fn seed() -> f64;
    pub safe fn count(index: usize, amount: f64);
    pub safe fn cost(index: usize) -> f64;
    pub safe fn origin() -> f64;
    pub safe fn reach(guard: u32, index: usize) -> isize;
    pub safe fn line(ask: u32, ticket: f64) -> f64;
    pub safe fn item(index: u32) -> f64;
    pub safe fn emit(number: f64);
    fn read(name: *const u8, length: usize, into: *mut u8, capacity: usize) -> isize;
    fn write(text: *const u8, length: usize);
}

/// The monotonic clock.
#[inline(never)]
pub fn clock() -> Duration {
    duration(now())
}

/// NaN and negative numbers give zero, and large ones saturate.
pub fn duration(millis: f64) -> Duration {
    Duration::from_nanos((millis * 1e6 + 0.5) as u64)
}

#[inline(never)]
pub fn millis(duration: Duration) -> f64 {
    (duration.as_secs() as f64 * 1e9 + f64::from(duration.subsec_nanos())) / 1e6
}

/// NaN stands for `None`, in both directions.
pub fn optional(number: Option<f64>) -> f64 {
    number.unwrap_or(f64::NAN)
}

#[inline(never)]
pub fn optional_millis(duration: Option<Duration>) -> f64 {
    optional(duration.map(millis))
}

pub fn optional_duration(millis: f64) -> Option<Duration> {
    (!millis.is_nan()).then(|| duration(millis))
}

/// Adds one string to the answer that JavaScript collects after the export returns.
pub fn say(text: &str) {
    // SAFETY: the host only reads that range.
    unsafe { write(text.as_ptr(), text.len()) }
}

/// The first `most` characters of the text that JavaScript offers under `name`, with `?` for any
/// that is not ASCII. It must not outlive the export that asks.
#[inline(never)]
pub fn text(name: &str, most: usize) -> Option<&'static str> {
    // Texts follow each other round this, which is more than any one export reads.
    const RING_BYTES: usize = 64 * 1024;
    static RING: Slot<[u32; RING_BYTES / 4]> = Slot::empty();
    static NEXT: Slot<usize> = Slot::new(0);

    let at = Some(*NEXT.get()).filter(|next| next + most <= RING_BYTES).unwrap_or(0);
    let start = core::ptr::with_exposed_provenance_mut(RING.span().0 + at);
    // SAFETY: the host writes at most `most` bytes, all ASCII, and returns their number or -1.
    unsafe {
        let length = usize::try_from(read(name.as_ptr(), name.len(), start, most)).ok()?;
        NEXT.put(at + length);
        Some(core::str::from_utf8_unchecked(core::slice::from_raw_parts(start, length)))
    }
}

/// A header that is on offer.
pub fn header(name: &'static str) -> Option<&'static str> {
    text(name, HEADER_LIMIT)
}
