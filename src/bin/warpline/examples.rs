//! The examples that end each `--help`. The manual's test runs them.

pub const OVERVIEW: &str = "\
Examples:
  warpline compile kernel.ll -o kernel.ptx --arch sm_90
  warpline run kernel.ll --grid 4 --block 64 --arg=256 --arg=x.npy --out-dir out
  warpline check kernel.ll --target msl
  warpline help compile

Exit status: 0 on success, 1 for a diagnosed error or a trap, 2 for wrong usage.";

pub const COMPILE: &str = "\
Examples:
  warpline compile kernel.ll -o kernel.ptx --arch sm_90
  warpline compile kernel.ll -o kernel.wgsl --workgroup-size 256 --reflect kernel.json
  warpline compile kernel.ll -l helpers.wir -o kernel.spv --enable f16
  warpline compile kernel.ll --target msl -O0";

#[cfg(feature = "interp")]
pub const RUN: &str = "\
Examples:
  warpline run kernel.ll --grid 4 --block 64 --arg=256 --arg=iota:f32:256
  warpline run kernel.ll --grid 4 --block 64 --arg=256 --arg=x.npy --on vulkan --time --out-dir out";

pub const CHECK: &str = "\
Examples:
  warpline check kernel.ll --target wgsl
  warpline check kernel.ll --forbid exceptions,allocation --diagnostics json";

pub const LINK: &str = "\
Examples:
  warpline link kernel.ll helpers.wir -o whole.wir";

pub const REDUCE: &str = "\
Examples:
  warpline reduce kernel.ll -o small.wir -- warpline run {} --grid 1 --block 1 --arg=1 --arg=null
  warpline reduce kernel.ll -o small.wir --message 'storage buffers' -- warpline check -t wgsl --max-storage-buffers 0";

pub const COMPLETIONS: &str = "\
Examples:
  warpline completions bash > warpline.bash
  warpline completions zsh > _warpline";
