//! LLVM IR from rustc and from Numba, in tests/front_ends, against plain Rust that does the same.

use crate::case::{Case, Reference};
use crate::common::words;
use crate::tools::{self, Outcome};
use warpline::run::Launch;

fn floats(bytes: &[u8]) -> Vec<f32> {
    words(bytes).into_iter().map(f32::from_bits).collect()
}

/// Overwrites the start of the launch's last buffer.
fn give_words(launch: &mut Launch, values: impl IntoIterator<Item = u32>) -> Outcome {
    let output = launch.buffers.last_mut().ok_or("no buffer")?;
    output.iter_mut().zip(values.into_iter().flat_map(u32::to_le_bytes)).for_each(|(byte, value)| *byte = value);
    Ok(())
}

fn give_floats(launch: &mut Launch, values: impl IntoIterator<Item = f32>) -> Outcome {
    give_words(launch, values.into_iter().map(f32::to_bits))
}

fn windows(launch: &mut Launch, operation: fn(&[f32]) -> f32) -> Outcome {
    let (x, starts) = (floats(&launch.buffers[0]), words(&launch.buffers[1]));
    give_floats(launch, starts.into_iter().map(|start| operation(&x[start as usize..][..4])))
}

fn histogram(_: &Case, launch: &mut Launch) -> Outcome {
    let mut bins = [0; 256];
    launch.buffers[0].iter().for_each(|&byte| bins[usize::from(byte)] += 1);
    give_words(launch, bins)
}

fn median(_: &Case, launch: &mut Launch) -> Outcome {
    let x = words(&launch.buffers[0]);
    let medians = x.chunks(5).map(|five| {
        let mut sorted = five.to_vec();
        sorted.sort_unstable();
        sorted[2] / 2 + u32::from(sorted[..2] == x[..2])
    });
    give_words(launch, medians)
}

fn saxpy(_: &Case, launch: &mut Launch) -> Outcome {
    let (x, y) = (floats(&launch.buffers[0]), floats(&launch.buffers[1]));
    give_floats(launch, x.iter().zip(y).map(|(x, y)| 2.5 * x + y))
}

fn blur(_: &Case, launch: &mut Launch) -> Outcome {
    const COLUMNS: usize = 20;
    let x = floats(&launch.buffers[0]);
    let inner = x.windows(2 * COLUMNS + 1).map(|near| (near[0] + 2.0 * near[COLUMNS] + near[2 * COLUMNS]) * 0.25);
    give_floats(launch, [0.0; COLUMNS].into_iter().chain(inner))
}

fn reduce(_: &Case, launch: &mut Launch) -> Outcome {
    let sum: f32 = floats(&launch.buffers[0]).into_iter().map(f32::exp).sum();
    give_floats(launch, [sum, sum])
}

fn traps(_: &Case, _: &mut Launch) -> Outcome {
    Err("a launch that traps has no result".into())
}

fn slice(array: &str, length: u32) -> String {
    format!("struct(pointer({array}), u64({length}))")
}

fn rust(name: &str, kernel: &str, arguments: &str, reference: Reference) -> Case {
    let call = format!("launch(2, 32, {arguments}, kernel=\"{kernel}\")");
    Case::new(name, tools::project("tests/front_ends/rust.ll"), &call, reference)
}

/// Numba passes an array as two unused pointers, its size, its element's size, its data, its shape and its strides.
fn numba_array(data: &str, shape: &[u32]) -> String {
    let size = |shape: &[u32]| shape.iter().product::<u32>();
    let strides = (1..=shape.len()).map(|axis| 4 * size(&shape[axis..]));
    let tail = Vec::from_iter(shape.iter().copied().chain(strides).map(|n| format!("i64({n})")));
    format!("null(), null(), i64({0}), i64(4), {data}({0}), {1}", size(shape), tail.join(", "))
}

fn numba(name: &str, sizes: &str, arguments: &[String], reference: Reference) -> Case {
    let path = tools::project(&format!("tests/front_ends/{name}.ll"));
    let text = String::from_utf8_lossy(&tools::read(&path)).into_owned();
    let mangled = text.split("define void @\"").nth(1).and_then(|rest| rest.split('"').next()).expect("a kernel");
    Case::new(name, path, &format!("launch({sizes}, {}, kernel=\"{mangled}\")", arguments.join(", ")), reference)
}

pub fn cases() -> Vec<Case> {
    let window = |name, limit: u32, operation: &str, reference| {
        let (x, starts) = (slice("floats(100)", 100), slice(&format!("below(50, {limit})"), 50));
        rust(name, "window", &format!("{x}, {starts}, zeros(64), {operation}"), reference)
    };
    let op = |tag: u32| format!("struct(u32({tag}), f32(-0.25), f32(0.5))");
    let bins = format!("{}, {}", slice("octets(1001)", 1001), slice("zeros(256, \"u4\")", 256));
    let fives = |d: &str| format!("{}, zeros(64, \"u4\"), {d}", slice("below(320, 6)", 320));
    let vector = |data| numba_array(data, &[100]);
    let image = |data| numba_array(data, &[12, 20]);
    vec![
        window("rust_window_sum", 97, &op(0), |_, l| windows(l, |w| w.iter().sum())),
        window("rust_window_scale", 97, &op(1), |_, l| windows(l, |w| (w[0] * w[3] + w[1] * w[2]) * -0.5)),
        window("rust_window_clamp", 97, &op(2), |_, l| windows(l, |w| w[0].clamp(-0.25, 0.5))),
        window("rust_window_max", 97, &op(3), |_, l| windows(l, |w| w.iter().copied().fold(f32::MIN, f32::max))),
        window("rust_window_outside", 200, &format!("{}, trap=\"out of range for slice of length 100\"", op(0)), traps),
        rust("rust_histogram", "histogram", &bins, histogram),
        rust("rust_median", "median", &fives("u32(2)"), median),
        rust("rust_divide_by_zero", "median", &fives("u32(0), trap=\"divide by zero\""), traps),
        rust("rust_fill", "fill", &format!("{}, f32(7)", slice("zeros(64)", 41)), |_, l| give_floats(l, [7.0; 41])),
        numba("numba_saxpy", "2, 64, f32(2.5)", &[vector("floats"), vector("floats"), vector("zeros")], saxpy),
        numba("numba_reduce", "1, 256", &[vector("floats"), numba_array("zeros", &[2])], reduce),
        numba("numba_blur", "(2, 3), (8, 8)", &[image("floats"), image("zeros")], blur),
    ]
}
