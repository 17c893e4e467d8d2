//! The WebAssembly module of the npm package.
//!
//! Only numbers cross the boundary, with durations in milliseconds. Text goes through [`host`], and
//! state through [`slots`], so the module never allocates and nothing has to be freed.

#![cfg(target_arch = "wasm32")]
#![no_std]

mod call;
mod download;
mod errors;
mod guards;
mod host;
mod http;
mod settings;
mod slots;

use core::alloc::{GlobalAlloc, Layout};

/// wasm-bindgen links `alloc`, though nothing here uses it.
struct NoHeap;

// SAFETY: an allocator may refuse every request.
unsafe impl GlobalAlloc for NoHeap {
    unsafe fn alloc(&self, _: Layout) -> *mut u8 {
        core::ptr::null_mut()
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static HEAP: NoHeap = NoHeap;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}
