//! Counts what QuickJS allocates.
//!
//! The engine's own limit throws an error that a script can catch, and has no memory left to say
//! on which line. This one tells the watch, which ends the script.
#![allow(unsafe_code)]

use std::rc::Rc;

use rquickjs::allocator::{Allocator, RustAllocator};

use crate::limits::Watch;

/// An allocator that asks the watch first. The watch's count is the size of its live blocks.
pub struct Metered(pub Rc<Watch>);

impl Metered {
    fn grant(&self, wanted: usize, freed: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        if !self.0.admits(wanted.saturating_sub(freed)) {
            return std::ptr::null_mut();
        }
        let block = allocate();
        if !block.is_null() {
            // SAFETY: the block was just made by `RustAllocator`.
            self.0.account(unsafe { Self::usable_size(block) }, freed);
        }
        block
    }
}

// SAFETY: every block comes from, and goes back to, `RustAllocator`; refusing with null is allowed.
unsafe impl Allocator for Metered {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.grant(size, 0, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.grant(count.saturating_mul(size), 0, || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe {
            self.0.account(0, Self::usable_size(block));
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe { self.grant(size, Self::usable_size(block), || RustAllocator.realloc(block, size)) }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe { RustAllocator::usable_size(block) }
    }
}
