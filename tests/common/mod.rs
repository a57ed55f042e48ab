//! What the test programs share: outside tools, the hosts that need them, and the machine's GPUs.
#![allow(dead_code, reason = "each test program uses its own part")]

pub mod clang;
pub mod cpu;
pub mod dawn;
pub mod metal;
pub mod reimport;
pub mod tools;

pub use tools::is_quick_tier;

use std::fmt::Display;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use warpline::Target;
use warpline::run::{Gpu, GpuKind};

/// Whether `CI=true` demands every tool that `scripts/setup` installs.
pub fn is_ci() -> bool {
    std::env::var_os("CI").is_some_and(|value| value == "true")
}

/// Prints a line even if the test passes, which `eprintln!` would not.
pub fn notice(line: impl Display) {
    _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Says that a check is skipped for want of a tool or device. In CI and in the quick tier that is a failure.
pub fn skip(reason: impl Display) {
    assert!(!is_quick_tier(), "{reason}: leave this test out in scripts/test-quick");
    assert!(!is_ci(), "{reason}");
    notice(format!("skipped in {}: {reason}", std::thread::current().name().unwrap_or("a test")));
}

pub fn open_gpu(kind: GpuKind) -> tools::Outcome<Gpu> {
    if is_quick_tier() {
        return Err(format!("the quick tier has no {}", kind.name()));
    }
    Gpu::open(kind).map_err(|errors| errors[0].message.clone())
}

/// The GPUs to run on besides the interpreter, for one test at a time. CI has Vulkan and WebGPU, and need not have CUDA.
pub fn gpus() -> MutexGuard<'static, Vec<Gpu>> {
    static GPUS: OnceLock<Mutex<Vec<Gpu>>> = OnceLock::new();
    let open = |kind| match open_gpu(kind) {
        Err(_) if kind == GpuKind::Cuda || is_quick_tier() => None,
        opened => opened.map_err(skip).ok(),
    };
    let open_all = || Mutex::new(GpuKind::ALL.iter().copied().filter_map(open).collect());
    GPUS.get_or_init(open_all).lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn for_each_shader_gpu(visit: impl FnMut(&mut Gpu)) {
    if is_quick_tier() {
        return skip("the quick tier has no GPU");
    }
    gpus().iter_mut().filter(|gpu| gpu.target_options().target != Target::Ptx).for_each(visit);
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
