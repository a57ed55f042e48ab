//! WGSL with what WESL adds to it, and all that follows it.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| warpline_fuzz::read_and_compile("input.wesl", bytes));
