//! What a module with no heap and one thread stands on. The module of `relance/redis` has it too.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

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

pub struct Slot<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: the module has one thread.
unsafe impl<T> Sync for Slot<T> {}

impl<T> Slot<T> {
    pub const fn empty() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(MaybeUninit::new(value)))
    }

    #[inline(always)]
    pub fn get(&self) -> &T {
        // SAFETY: as for `with`.
        unsafe { (*self.0.get()).assume_init_ref() }
    }

    #[inline(always)]
    pub fn put(&self, value: T) {
        // SAFETY: as for `with`.
        unsafe { self.0.get().cast::<T>().write(value) }
    }

    #[inline(always)]
    pub fn with<R>(&self, update: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: JavaScript fills a slot before use, through an export that calls `put` or with
        // bytes that it once copied from there. No export borrows one slot twice at once.
        update(unsafe { (*self.0.get()).assume_init_mut() })
    }

    pub fn span(&self) -> (usize, usize) {
        const { assert!(align_of::<T>() >= 4, "JavaScript copies 32-bit words") };
        (self.0.get().expose_provenance(), size_of::<T>())
    }
}
