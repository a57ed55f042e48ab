//! The system's allocator, with huge pages asked for under large tables.
//!
//! Page faults are otherwise a quarter of the time of a large compile.

use rustix::mm::{Advice, madvise};
use std::alloc::{GlobalAlloc, Layout, System};

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

#[inline]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= HUGE_PAGE && !block.is_null() {
        ask_for_huge_pages(block, size);
    }
    block
}

#[cold]
fn ask_for_huge_pages(block: *mut u8, size: usize) {
    let offset = block.addr() % PAGE;
    // SAFETY: this advice changes neither the contents of memory nor the rights to it. A refusal only costs time.
    _ = unsafe { madvise(block.wrapping_sub(offset).cast(), offset + size, Advice::LinuxHugepage) };
}

// SAFETY: arguments go to `System`, and results come back, unchanged.
unsafe impl GlobalAlloc for Heap {
    // Copies at each caller would spread the code over more pages.
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    // Not advised: much of such a block is never touched, and so needs no page at all.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc_zeroed(layout) }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
