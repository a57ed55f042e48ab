//! Layouts, variables, control flow and bounds.

use crate::{bytes, expect, launch_of, run, run_original, spirv_by_naga, tools, validate, wgsl, words};
use warpline::Source;
use warpline::run::Launch;

const OUT: &str = "@group(0) @binding(9) var<storage, read_write> out: array<u32>;";

/// Checks the text, and naga's SPIR-V of it, against wgpu.
fn agrees(text: &str, launch: &Launch) {
    let source = wgsl(&format!("{OUT}\n{text}"));
    let binary = Source::from_bytes("test.spv", bytes(spirv_by_naga(source.text()))).unwrap();
    validate([&source, &binary]);
    let results = [run(&[&source], launch), run(&[&binary], launch)];
    let expected = run_original(&source, launch).unwrap_or_else(|| results[0][0].1.clone());
    assert_ne!(expected, launch.buffers);
    for (format, results) in ["WGSL", "SPIR-V"].into_iter().zip(results) {
        for (device, buffers) in results {
            assert_eq!(words(&buffers.concat()), words(&expected.concat()), "from {format} on {device}");
        }
    }
}

#[test]
fn structs_keep_their_layout_and_their_padding() {
    let text = "
        struct Item { a: u32, v: vec3u, b: u32, @size(12) c: u32, m: mat2x3f, @align(32) list: array<vec3u, 2> }
        struct Items { count: u32, @align(32) items: array<Item> }
        struct Small { scale: u32, pair: vec2u, more: vec2u }
        @group(0) @binding(0) var<uniform> small: Small;
        @group(0) @binding(1) var<uniform> table: array<vec4u, 3>;
        @group(0) @binding(2) var<storage> given: Items;
        @group(0) @binding(3) var<storage, read_write> made: Items;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) t: u32) {
            var item = given.items[1 - t];
            item.v = item.v.zxy * small.scale + small.pair[t];
            item.list[t][t + 1] = table[t + 1][3 - t] + small.more.y;
            item.m[t] = vec3f(item.v);
            made.items[t] = item;
            out[t] = arrayLength(&given.items) * 100 + arrayLength(&out);
        }";
    let floats = || bytes((0..8 + 32 * 3).map(|word| (word as f32).to_bits() | 1));
    agrees(text, &launch_of(1, 2, [bytes(1..7), bytes(10..22), floats(), floats(), vec![0; 12]]));
}

#[test]
fn control_flow_pointers_and_arrays_as_values() {
    let text = "
        const PRIMES = array(2u, 3u, 5u, 7u, 11u);
        struct Pair { flag: bool, parts: array<u32, 3> }
        var<private> seed = 3u;
        var<private> history: array<u32, 4>;
        fn next() -> u32 { seed = seed * 5 + 1; history[seed % 4] += 1; return seed; }
        fn swap(a: ptr<function, u32>, b: ptr<function, u32>) { let kept = *a; *a = *b; *b = kept; }
        fn turned(pair: Pair) -> Pair { return Pair(!pair.flag, array(pair.parts[1], pair.parts[2], pair.parts[0])); }
        @compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) n: vec3u) {
            var sum = n.x;
            var pair = Pair(id.x > 2, array(id.x, next(), PRIMES[id.x % 5]));
            for (var i = 0u; i < id.x; i++) {
                var fresh: u32;
                var more: array<u32, 2>;
                fresh += i; more[i % 2] += 1;
                switch i % 6 {
                    case 0, 3: { continue; }
                    case 1: { if pair.flag && next() % 2 == 0 { break; } sum += 100; }
                    default: { pair = turned(pair); }
                }
                let before = pair;
                pair.parts[i % 3] += fresh + more[0] + more[1];
                sum += before.parts[i % 3];
                if sum > 900 { break; }
            }
            var other = 1u;
            loop { swap(&sum, &other); continuing { other += 3; break if other % 4 == 0 || other > 40; } }
            if id.x == 5 { return; }
            out[id.x] = sum + other * 1000 + history[id.x % 4] * 100000 + u32(pair.flag);
        }";
    agrees(text, &launch_of(2, 8, [vec![0; 64]]));
}

#[test]
fn workgroup_variables_start_as_zero_and_atomics_work() {
    let text = "
        struct Status { done: bool, rounds: u32 }
        var<workgroup> counts: array<atomic<u32>, 5>;
        var<workgroup> least: atomic<i32>;
        var<workgroup> status: Status;
        var<workgroup> cells: array<vec2u, 40>;
        @compute @workgroup_size(4, 2, 2) fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
            atomicAdd(&counts[0], t); atomicSub(&counts[1], 1u); atomicOr(&counts[2], 1u << t); atomicXor(&counts[3], t + 1);
            atomicMax(&counts[4], t); atomicMin(&least, 3 - i32(t));
            while !workgroupUniformLoad(&status).done {
                cells[t + 20].y += t;
                if t == 0 { status.rounds++; status.done = status.rounds == 3; }
            }
            if t == 0 { atomicAnd(&counts[2], 0xff0u); atomicStore(&counts[3], atomicExchange(&counts[3], 9u) + 1); }
            workgroupBarrier();
            out[group.x * 16 + t] = atomicLoad(&counts[t % 5]) + cells[39 - t].y + cells[t].x + u32(atomicLoad(&least));
        }";
    let mut launch = launch_of(3, 4, [vec![0; 192]]);
    launch.block = [4, 2, 2];
    agrees(text, &launch);
}

#[test]
fn compare_exchange_says_whether_it_stored() {
    let source = wgsl(
        "@group(0) @binding(0) var<storage, read_write> out: array<atomic<u32>, 2>;
        @compute @workgroup_size(16) fn main() {
            var seen = 0u;
            loop {
                let outcome = atomicCompareExchangeWeak(&out[0], seen, seen + 2);
                if outcome.exchanged { break; }
                seen = outcome.old_value;
            }
            atomicAdd(&out[1], seen);
        }",
    );
    expect(&[&source], &launch_of(1, 16, [vec![0; 8]]), &[32, 240]);
}

#[test]
fn an_index_out_of_bounds_chooses_the_last_element() {
    let source = wgsl(&format!(
        "{OUT} @group(0) @binding(0) var<storage> given: array<i32>;
        var<workgroup> near: array<u32, 3>;
        @compute @workgroup_size(1) fn main() {{
            var own = array(1u, 2u, 3u);
            near[given[0]] = 8;
            out[0] = own[given[0]]; out[1] = own[given[1]]; out[2] = near[2]; out[3] = u32(given[given[0]]);
            out[4] = vec3(4u, 5, 6)[given[1]]; out[5] = u32(given[77]); out[given[0]] = 9;
        }}"
    ));
    let launch = launch_of(1, 1, [bytes([1 << 30, u32::MAX, 7]), vec![0; 28]]);
    expect(&[&source], &launch, &[3, 3, 8, 7, 6, 7, 9]);
}

#[test]
fn division_shifts_and_conversions_have_wgsl_s_results() {
    let source = wgsl(&format!(
        "{OUT} @group(0) @binding(0) var<uniform> n: vec4i;
        @compute @workgroup_size(1) fn main() {{
            out[0] = u32(7 / n.x); out[1] = u32(7 % n.x); out[2] = u32(n.y / n.z); out[3] = u32(n.y % n.z);
            out[4] = 7u / u32(n.x); out[5] = 1u << u32(n.w); out[6] = u32(f32(n.z)); out[7] = u32(i32(f32(n.y) * -4));
        }}"
    ));
    let launch = launch_of(1, 1, [bytes([0, 1 << 31, u32::MAX, 33]), vec![0; 32]]);
    expect(&[&source], &launch, &[7, 0, 1 << 31, 0, 7, 2, 0, 0x7fff_ff80]);
}

#[test]
fn half_floats_in_buffers() {
    let source = wgsl(
        "enable f16;
        struct Mixed { h: f16, v: vec3h, n: u32 }
        @group(0) @binding(0) var<uniform> scale: vec2h;
        @group(0) @binding(1) var<storage, read_write> out: array<Mixed>;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) t: u32) {
            out[t].v = vec3(1h, 2h, 4h) * scale[t];
        }",
    );
    let launch = launch_of(1, 2, [bytes([0x4000_3c00]), vec![0x11; 48]]);
    let kept = 0x1111_1111;
    let expected = [kept, kept, 0x4000_3c00, 0x1111_4400, kept, kept, kept, kept, 0x4400_4000, 0x1111_4800, kept, kept];
    expect(&[&source], &launch, &expected);
}

#[test]
fn programs_of_the_kinds_that_people_write() {
    let mut random = fastrand::Rng::with_seed(1);
    let launch = launch_of(2, 64, [bytes((0..256).map(|_| random.u32(..))), vec![0; 2048]]);
    for path in tools::entries(&tools::project("tests/wgsl/programs")) {
        println!("{}", path.display());
        let text = String::from_utf8(tools::read(&path)).unwrap();
        agrees(&format!("@group(0) @binding(0) var<storage> input: array<u32>;\n{text}"), &launch);
    }
}

#[test]
fn a_zero_vector_in_a_constant_has_all_its_lanes() {
    let source = wgsl(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32, 4>;
        const NONE = vec2<u32>();
        const LAST = vec4(vec3u(), 4);
        @compute @workgroup_size(1) fn main() { out = array(LAST.y, LAST.w, vec4(NONE, 5, 6).z, vec3(7, vec2()).z); }",
    );
    expect(&[&source], &launch_of(1, 1, [vec![9; 16]]), &[0, 4, 5, 0]);
    let source = wgsl(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32, 4>;
        alias Three = Lanes; alias Lanes = vec3<u32>; alias Flag = bool;
        struct Pair { both: vec2u, one: u32 }
        const EMPTY = Pair();
        @compute @workgroup_size(1) fn main() {
            let both = EMPTY.both;
            out = array(vec4u(Three( ), 4).y, u32(vec4(vec3<Flag>(), true).y), vec2(EMPTY.one, 3).y, vec3(both, 5).z);
        }",
    );
    expect(&[&source], &launch_of(1, 1, [vec![9; 16]]), &[0, 0, 3, 5]);
}

#[test]
fn the_subgroups_extension_is_taken_wherever_it_stands() {
    for directives in [
        "/* first */ enable subgroups; enable f16;",
        "enable f16,\n  subgroups;",
        "requires pointer_composite_access;\nenable subgroups, // and\n f16,;",
    ] {
        wgsl(&format!("{directives} fn f() {{}}")).parse().unwrap_or_else(|error| panic!("{error}"));
    }
}
