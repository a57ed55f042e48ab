//! What the test programs share: outside tools, the hosts that need them, and the machine's GPUs.
#![allow(dead_code, reason = "each test program uses its own part")]

pub mod clang;
pub mod cpu;
pub mod dawn;
pub mod metal;
pub mod tools;

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use warpline::Target;
use warpline::run::{Gpu, GpuKind};

/// Whether `CI=true` demands every tool that `scripts/setup` installs.
pub fn is_ci() -> bool {
    std::env::var_os("CI").is_some_and(|value| value == "true")
}

/// Says that a check is skipped for want of a tool or device, which is a failure in CI.
pub fn skip(reason: impl std::fmt::Display) {
    assert!(!is_ci(), "{reason}");
    eprintln!("skipped: {reason}");
}

/// The GPUs that are present, for one test at a time. CI has Vulkan and WebGPU, and need not have CUDA.
pub fn gpus() -> MutexGuard<'static, Vec<Gpu>> {
    static GPUS: OnceLock<Mutex<Vec<Gpu>>> = OnceLock::new();
    let open_all = || {
        let needed = [GpuKind::Vulkan, GpuKind::WebGpu].map(|kind| Gpu::open(kind).map_err(skip).ok());
        Mutex::new(needed.into_iter().chain([Gpu::open(GpuKind::Cuda).ok()]).flatten().collect())
    };
    GPUS.get_or_init(open_all).lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn for_each_shader_gpu(visit: impl FnMut(&mut Gpu)) {
    gpus().iter_mut().filter(|gpu| gpu.target_options().target != Target::Ptx).for_each(visit);
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
