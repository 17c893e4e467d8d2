//! What the module asks of JavaScript. `js/engine/core.ts` is the other side.

use core::mem::MaybeUninit;
use core::time::Duration;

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
pub fn clock() -> Duration {
    duration(now())
}

/// NaN and negative numbers give zero, and large ones saturate.
pub fn duration(millis: f64) -> Duration {
    Duration::from_nanos((millis * 1e6 + 0.5) as u64)
}

pub fn millis(duration: Duration) -> f64 {
    (duration.as_secs() as f64 * 1e9 + f64::from(duration.subsec_nanos())) / 1e6
}

/// NaN stands for `None`, in both directions.
pub fn optional(number: Option<f64>) -> f64 {
    number.unwrap_or(f64::NAN)
}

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

/// The first `N` characters of a JavaScript string, with `?` for any that is not ASCII.
pub struct Text<const N: usize> {
    bytes: MaybeUninit<[u8; N]>,
    length: usize,
}

impl<const N: usize> Text<N> {
    /// The text that JavaScript offers under `name`.
    #[inline(always)]
    pub fn ask(name: &str) -> Option<Self> {
        let mut bytes = MaybeUninit::<[u8; N]>::uninit();
        // SAFETY: the host writes at most `N` bytes, and returns their number or -1.
        let length = unsafe { read(name.as_ptr(), name.len(), bytes.as_mut_ptr().cast(), N) };
        Some(Self { bytes, length: usize::try_from(length).ok()? })
    }

    pub fn as_str(&self) -> &str {
        // SAFETY: the host writes only ASCII.
        unsafe { core::str::from_utf8_unchecked(self.as_ref()) }
    }
}

impl<const N: usize> AsRef<[u8]> for Text<N> {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the host wrote that many bytes.
        unsafe { core::slice::from_raw_parts(self.bytes.as_ptr().cast(), self.length) }
    }
}
