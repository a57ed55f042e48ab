//! The default heap's allocator, and the allocation functions of C, C++ and Rust.

use crate::support::{Program, launch, wir};
use warpline::run::Launch;
use warpline::{Options, Source, Target};

/// In each round a thread fills a block with its own number, checks the block of the round before, and frees that.
/// Sizes run from `least` to `least + spread` words. `out` counts the words that were overwritten, then the rounds.
const CHURN: &str = "
kernel @main(%least: i32, %spread: i32, %rounds: i32, %out: ptr) {
  %local = local_id x
  %group = group_id x
  %size = group_size x
  %base = mul %group, %size
  %thread = add %base, %local
  jump round(0, null, 0)
round(%r: i32, %old: ptr, %old_words: i32):
  %seed = mul %thread, 7919
  %step = mul %r, 104729
  %mixed = add %seed, %step
  %choices = add %spread, 1
  %extra = urem %mixed, %choices
  %words = add %least, %extra
  %bytes = shl %words, 2
  %wide: i64 = zext %bytes
  %new = alloc %wide
  jump fill(0)
fill(%i: i32):
  %to = ptr_add %new, %i * 4
  store volatile %to, %thread
  %next_i = add %i, 1
  %more_to_fill = icmp ult %next_i, %words
  branch %more_to_fill, fill(%next_i), check(0)
check(%j: i32):
  %more_to_check = icmp ult %j, %old_words
  branch %more_to_check, compare, release
compare:
  %from = ptr_add %old, %j * 4
  %found: i32 = load volatile %from
  %next_j = add %j, 1
  %is_own = icmp eq %found, %thread
  branch %is_own, check(%next_j), overwritten
overwritten:
  atomic_rmw add %out, i32 1
  jump check(%next_j)
release:
  free %old
  atomic_rmw add %out + 4, i32 1
  %next_r = add %r, 1
  %more_rounds = icmp ult %next_r, %rounds
  branch %more_rounds, round(%next_r, %new, %words), done
done:
  free %new
  return
}";

fn assert_churns(groups: u32, [least, spread, rounds]: [u32; 3], heap_bytes: u32) {
    let mut launch = Launch::new("main", [groups, 1, 1], [64, 1, 1]);
    [least, spread, rounds].iter().for_each(|number| launch.push_bytes(&number.to_le_bytes()));
    launch.push_buffer(vec![0; 8]);
    let program = Program::new(&[CHURN]).with(|options| options.heap_bytes = heap_bytes);
    program.assert_gives(&launch, &[0, 64 * groups * rounds]);
}

#[test]
fn threads_under_contention_never_share_a_block() {
    // They ask for about ten times the heap in all, and hold at most half of it.
    assert_churns(4, [1, 99, 50], 256 * 2 * 400);
}

#[test]
fn threads_under_contention_can_use_the_last_block() {
    assert_churns(2, [12, 0, 20], 128 * 2 * 48);
}

/// For a GPU that runs tens of thousands of threads at once.
#[test]
#[ignore = "takes minutes in the interpreter"]
fn a_whole_gpu_under_contention_never_shares_a_block() {
    let mut launch = Launch::new("main", [512, 1, 1], [128, 1, 1]);
    [1u32, 39, 40].iter().for_each(|number| launch.push_bytes(&number.to_le_bytes()));
    launch.push_buffer(vec![0; 8]);
    for gpu in crate::common::gpus().iter_mut() {
        let mut options = Options::new(Target::Wir);
        (options.target, options.heap_bytes) = (gpu.options_for(&launch), 24 << 20);
        let mut launch = launch.clone();
        gpu.launch(&Program::new(&[CHURN]).build(options, |build| build.compile()).unwrap(), &mut launch).unwrap();
        assert_eq!(crate::common::words(&launch.buffers[0]), [0, 512 * 128 * 40]);
    }
}

/// `@fill` allocates blocks of one size until it gets null, and returns their number and a list of them.
const FILL_AND_EMPTY: &str = "
declare func @malloc(i64) -> ptr
func @fill(%bytes: i64) -> i32, ptr {
  jump next(0, null)
next(%count: i32, %head: ptr):
  %block = call @malloc(%bytes)
  %failed = icmp eq %block, null
  branch %failed, done, link
link:
  store %block, %head
  %more = add %count, 1
  jump next(%more, %block)
done:
  return %count, %head
}
func @empty(%list: ptr) {
  jump next(%list)
next(%block: ptr):
  %is_end = icmp eq %block, null
  branch %is_end, done, unlink
unlink:
  %rest: ptr = load %block
  free %block
  jump next(%rest)
done:
  return
}";

#[test]
fn memory_that_is_freed_serves_any_size() {
    let main = "
declare func @fill(i64) -> i32, ptr
declare func @empty(ptr)
internal global @sizes constant read_only = i64 [16, 4800, 48, 1000, 4801, 8]
kernel @main(%out: ptr) {
  jump next(0)
next(%i: i32): unroll(never)
  %size = ptr_add @sizes, %i * 8
  %bytes: i64 = load %size
  %count, %list = call @fill(%bytes)
  call @empty(%list)
  %place = ptr_add %out, %i * 4
  store %place, %count
  %after = add %i, 1
  %more = icmp ult %after, 6
  branch %more, next(%after), done
done:
  return
}";
    let program = Program::new(&[main, FILL_AND_EMPTY]).with(|options| options.heap_bytes = 4800);
    program.assert_gives(&launch(1, &[], 6), &[300, 1, 100, 4, 0, 300]);
}

/// The kernel plays the host too, so the allocator is compiled first, and its globals can be named.
#[test]
fn a_zero_in_one_word_empties_the_heap() {
    let allocator = Program::new(&[FILL_AND_EMPTY]).with(|options| options.heap_bytes = 4800).optimized();
    let main = "
declare func @fill(i64) -> i32, ptr
declare global @warpline_heap_used size(4) align(4)
kernel @main(%out: ptr) {
  jump round(0)
round(%i: i32): unroll(never)
  %count, %list = call @fill(48)
  %place = ptr_add %out, %i * 8
  atomic_rmw add %place, %count
  barrier
  %used = atomic_rmw exchange @warpline_heap_used, i32 0
  atomic_rmw umax %place + 4, %used
  barrier
  %after = add %i, 1
  %more = icmp ult %after, 4
  branch %more, round(%after), done
done:
  return
}";
    let sources = vec![wir("main.wir", main), Source::new("heap.wir", warpline::ir::print(&allocator))];
    Program::of(sources).assert_gives(&launch(16, &[], 8), &[100, 300, 100, 300, 100, 300, 100, 300]);
}

#[test]
fn freeing_what_is_no_block_traps() {
    for (bytes, offset, first) in [(16, 0, "free %block"), (64, 16, ""), (64, 4, "")] {
        let text = format!(
            "kernel @main(%out: ptr) {{\n%block = alloc {bytes}\n{first}\n%wrong = ptr_add %block, {offset} * 1\nfree %wrong\nreturn\n}}"
        );
        Program::new(&[&text]).assert_traps(&launch(1, &[], 1), &["0.wir:6", "already freed"]);
    }
}

#[test]
fn the_default_free_leaves_another_allocators_memory_alone() {
    let text = "
internal global @pool size(16) align(16) = zero
func @warpline_alloc(%bytes: i64) -> ptr {
  return @pool
}
kernel @main(%out: ptr) {
  %block = try_alloc 4
  %is_pool = icmp eq %block, @pool
  %number: i32 = zext %is_pool
  store %out, %number
  free %block
  return
}";
    let program = Program::new(&[text]);
    program.assert_gives(&launch(1, &[], 1), &[1]);
    assert!(program.optimized().global_named("warpline_heap").is_none());
}

#[test]
fn the_functions_of_c_return_null_when_they_fail() {
    let text = "
declare func @malloc(i64) -> ptr
declare func @calloc(i64, i64) -> ptr
declare func @realloc(ptr, i64) -> ptr
declare func @free(ptr)
internal func @note_null(%out: ptr, %at: i32, %block: ptr) {
  %is_null = icmp eq %block, null
  %number: i32 = zext %is_null
  %place = ptr_add %out, %at * 4
  store %place, %number
  return
}
kernel @main(%out: ptr) {
  %too_large = call @malloc(0x100000010)
  call @note_null(%out, 0, %too_large)
  %wraps = call @calloc(0x8000000000000001, 2)
  call @note_null(%out, 1, %wraps)

  %dirty = call @realloc(null, 128)
  memset %dirty, 255, 128
  call @free(%dirty)
  %clean = call @calloc(5, 4)
  %zero: i32 = load %clean + 16
  store %out + 8, %zero

  store %clean + 16, i32 7
  %refused = call @realloc(%clean, 129)
  call @note_null(%out, 3, %refused)
  %grown = call @realloc(%clean, 96)
  store %grown + 92, i32 9
  %shrunk = call @realloc(%grown, 80)
  %kept: i32 = load %shrunk + 16
  store %out + 16, %kept
  call @free(%shrunk)
  %whole = call @malloc(128)
  call @note_null(%out, 5, %whole)
  return
}";
    Program::new(&[text])
        .with(|options| options.heap_bytes = 128)
        .assert_gives(&launch(1, &[], 6), &[1, 1, 0, 1, 7, 0]);
}

#[test]
fn over_aligned_objects_of_rust_and_cpp_are_aligned_and_given_back() {
    let text = "
declare func @_RNvCs1a2b3c4d5e6_7___rustc35___rust_no_alloc_shim_is_unstable_v2()
declare func @_RNvCs1a2b3c4d5e6_7___rustc19___rust_alloc_zeroed(i64, i64) -> ptr
declare func @_RNvCs1a2b3c4d5e6_7___rustc14___rust_realloc(ptr, i64, i64, i64) -> ptr
declare func @_RNvCs1a2b3c4d5e6_7___rustc14___rust_dealloc(ptr, i64, i64)
declare func @_ZnwmSt11align_val_t(i64, i64) -> ptr
declare func @_ZdlPvmSt11align_val_t(ptr, i64, i64)
internal func @note_misalignment(%out: ptr, %object: ptr, %align: i64) {
  %address: i64 = ptr_to_int %object
  %remainder = urem %address, %align
  %low: i32 = trunc %remainder
  atomic_rmw or %out, %low
  return
}
kernel @main(%out: ptr) {
  call @_RNvCs1a2b3c4d5e6_7___rustc35___rust_no_alloc_shim_is_unstable_v2()
  %in_the_way = alloc 16
  jump round(0)
round(%i: i32): unroll(never)
  %power = and %i, 7
  %narrow = shl 4, %power
  %align: i64 = zext %narrow
  %small = call @_RNvCs1a2b3c4d5e6_7___rustc19___rust_alloc_zeroed(8, %align)
  call @note_misalignment(%out, %small, %align)
  store %small, %i
  %large = call @_RNvCs1a2b3c4d5e6_7___rustc14___rust_realloc(%small, 8, %align, 100)
  call @note_misalignment(%out, %large, %align)
  %kept: i32 = load %large
  %zero: i32 = load %large + 4
  %sum = add %kept, %zero
  atomic_rmw add %out + 4, %sum
  store %large + 4, i32 -1
  call @_RNvCs1a2b3c4d5e6_7___rustc14___rust_dealloc(%large, 100, %align)
  %object = call @_ZnwmSt11align_val_t(64, %align)
  call @note_misalignment(%out, %object, %align)
  call @_ZdlPvmSt11align_val_t(%object, 64, %align)
  %next = add %i, 1
  %more = icmp ult %next, 100
  branch %more, round(%next), done
done:
  return
}";
    Program::new(&[text]).with(|options| options.heap_bytes = 2048).assert_gives(&launch(1, &[], 2), &[0, 4950]);
}

#[test]
fn the_heap_asks_no_more_of_a_device_than_32_bit_atomics() {
    for target in [Target::SpirV, Target::Msl, Target::Wgsl] {
        let mut options = Options::new(target);
        options.target.profile.i64 = false;
        let artifact = Program::new(&[CHURN]).build(options, |build| build.compile()).unwrap();
        assert_eq!(artifact.reflection.requires, [""; 0], "{target:?}");
    }
}
