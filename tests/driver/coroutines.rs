//! Await classification, frame layout and elision.

use crate::support::{Program, assert_has, launch, wir};
use warpline::ir;
use warpline::{Compiler, Diagnostic, Observer, OptLevel, Source, Target};

/// A coroutine `@task(%memory, %out)` with its frame in `%memory`. It starts suspended, and `body` follows that.
fn task(slots: &str, body: &str) -> String {
    format!(
        "internal func @task(%memory: ptr, %out: ptr) -> ptr {{
          {slots}
          coro_id null, 16
          %handle = coro_begin %memory
          coro_save
          coro_suspend start, end, end
        start:
          {body}
          coro_save
          coro_suspend final end, end, end
        end:
          coro_end
          return %handle
        }}"
    )
}

/// Starts `@task`, resumes it `resumes` times, and then runs `after`.
fn kernel(resumes: usize, after: &str) -> String {
    let resumes = "coro_resume %handle\n".repeat(resumes);
    format!(
        "kernel @main(%out: ptr) {{
          slot $frame size(256) align(16)
          %handle = call @task($frame, %out)
          {resumes} {after}
          return
        }}"
    )
}

fn program(parts: &[&str]) -> Program {
    Program::new(&[&parts.join("\n")])
}

fn remarks(program: &Program) -> String {
    struct Collect(String);
    impl Observer for Collect {
        fn wants_remarks(&self) -> bool {
            true
        }

        fn remark(&mut self, remark: Diagnostic) {
            self.0 += &format!("{remark}\n");
        }
    }
    let mut collect = Collect(String::new());
    Compiler::new(program.options.clone()).build(&program.sources).observer(&mut collect).optimized().unwrap();
    collect.0
}

fn frame_bytes(program: &Program) -> u32 {
    let artifact = program.build(warpline::Options::new(Target::Ptx), |build| build.compile()).unwrap();
    artifact.reflection.coroutines[0].frame_bytes
}

const AWAIT: &str = "coro_save
    await_void @suspend(%out, %handle)
    coro_suspend later, end, end
  later:";

/// Destroys a coroutine and fills the memory that its frame was in, as an allocator that reuses it would.
const CANCEL: &str = "func @cancel(%handle: ptr, %receipt: ptr) inline(never) {
    coro_destroy %handle
    memset %handle, 0x5a, i64 256
    %old: i32 = load %receipt
    %new = add %old, 1
    store %receipt, %new
    return
  }";

#[test]
fn a_local_of_await_suspend_is_not_in_the_frame_that_it_frees() {
    let suspend = "func @suspend(%out: ptr, %handle: ptr) inline(always) {
        slot $receipt size(4) align(4)
        store $receipt, i32 41
        call @cancel(%handle, $receipt)
        %kept: i32 = load $receipt
        store %out, %kept
        return
      }";
    program(&[CANCEL, suspend, &task("", AWAIT), &kernel(1, "")]).assert_gives(&launch(1, &[], 1), &[42]);
}

#[test]
fn no_store_reaches_the_frame_after_the_hand_over() {
    let suspend = "func @suspend(%out: ptr, %handle: ptr) {
        call @cancel(%handle, %out)
        return
      }";
    // `%kept` and the state are both written to the frame for the suspension.
    let body = format!("%kept: i32 = load %out\n{AWAIT}\nstore %out, %kept");
    let copy_out = "%after = ptr_add %out, 4 * 1\nmemcpy %after, $frame, i64 32";
    let program = program(&[CANCEL, suspend, &task("", &body), &kernel(1, copy_out)]);
    program.assert_gives(&launch(1, &[], 9), &[[1].as_slice(), &[0x5a5a_5a5a; 8]].concat());
}

/// An `await_suspend` that resumes its coroutine at once. The part before the await counts in `out[0]`, and the part
/// after it in `out[1]`.
fn resuming_program(attribute: &str) -> Program {
    let suspend = format!(
        "func @suspend(%out: ptr, %handle: ptr) {attribute} {{
          %runs: i32 = load %out
          %first = icmp eq %runs, 1
          branch %first, resume, done
        resume:
          coro_resume %handle
          jump done
        done:
          return
        }}"
    );
    let body =
        format!("%runs: i32 = load %out\n%more = add %runs, 1\nstore %out, %more\n{AWAIT}\nstore %out + 4, i32 1");
    program(&[&suspend, &task("", &body), &kernel(1, "")])
}

#[test]
fn an_await_that_resumes_stays_opaque() {
    let program = resuming_program("");
    program.assert_gives(&launch(1, &[], 2), &[1, 1]);
    assert_has(&remarks(&program), &["stays opaque", "resumes a coroutine", "0.wir:"]);
}

#[test]
fn forcing_that_await_to_be_direct_traps() {
    let program = resuming_program("await_escapes(false)");
    assert_has(&remarks(&program), &["is a direct call", "marked as not escaping"]);
    program.assert_traps(&launch(1, &[], 2), &["during an `await_suspend` that is marked as not escaping"]);
}

#[test]
fn a_trivial_await_leaves_no_call() {
    let suspend = "internal func @suspend(%out: ptr, %handle: ptr) {\nreturn\n}";
    let mut program = program(&[suspend, &task("", &format!("{AWAIT}\nstore %out, i32 7")), &kernel(2, "")]);
    program.assert_gives(&launch(1, &[], 1), &[7]);
    assert_has(&remarks(&program), &["is a direct call", "the frame of `task` takes 16 bytes", "argument 1 (ptr)"]);
    for level in [OptLevel::O0, OptLevel::O2] {
        program.options.level = level;
        let code = ir::print(&program.optimized());
        assert!(!code.contains("call"), "{code}");
    }
}

#[test]
fn each_route_to_a_resume_is_found_across_calls_and_modules() {
    let routes = [
        ("store %out, %handle", "lets the handle or the promise's address escape"),
        ("store %out, %out", "lets the awaiter's address escape"),
        ("fence seq_cst device", "has a fence"),
        ("barrier", "has a barrier"),
        ("%old = atomic_rmw add relaxed device %out, i32 1", "writes atomically"),
        ("store volatile %out, i32 1", "has a volatile write"),
        ("%callee: ptr = load %out\ncall_indirect %callee()", "cannot be analysed"),
        ("coro_destroy %handle", "destroys a coroutine"),
    ];
    for (code, reason) in routes {
        let suspend = "declare func @inner(ptr, ptr)\nfunc @suspend(%out: ptr, %handle: ptr) {\ncall @inner(%out, %handle)\nreturn\n}";
        let inner = format!("func @inner(%out: ptr, %handle: ptr) inline(never) {{\n{code}\nreturn\n}}");
        let main = [suspend, &task("", AWAIT), &kernel(1, "")].join("\n");
        assert_has(&remarks(&Program::new(&[&main, &inner])), &["stays opaque", reason]);
    }
}

/// Fills a 64-byte local, suspends, and adds one of its words to `out[0]`.
fn use_across_suspension(slot: &str, fill: u8) -> String {
    format!(
        "lifetime_start ${slot}
        memset ${slot}, {fill}, i64 64
        coro_save
        coro_suspend after_{slot}, end, end
      after_{slot}:
        %index_{slot}: i32 = load %out + 4
        %at_{slot} = ptr_add ${slot}, %index_{slot} * 1
        %byte_{slot}: i8 = load %at_{slot}
        %word_{slot}: i32 = zext %byte_{slot}
        %old_{slot} = atomic_rmw add relaxed device %out, %word_{slot}\n"
    )
}

#[test]
fn locals_share_a_field_only_if_their_lives_are_apart() {
    let slots = "slot $a size(64) align(4)\nslot $b size(64) align(4)";
    let (a, b) = (use_across_suspension("a", 1), use_across_suspension("b", 20));
    let apart = program(&[&task(slots, &format!("{a}lifetime_end $a\n{b}")), &kernel(3, "")]);
    let together = program(&[&task(slots, &format!("{a}{b}")), &kernel(3, "")]);
    assert_eq!([frame_bytes(&apart), frame_bytes(&together)], [80, 144]);
    apart.assert_gives(&launch(1, &[], 2), &[21, 0]);
}

#[test]
fn cheap_values_are_computed_again() {
    let body = "%word: i32 = load %out
        %wide: i64 = zext %word
        %next = ptr_add %out, %wide * 4
        coro_save
        coro_suspend later, end, end
      later:
        store %next + 4, i32 5
        store %out, %word
        store %out + 8, %wide";
    let program = program(&[&task("", body), &kernel(2, "")]);
    assert_eq!(frame_bytes(&program), 16);
    program.assert_gives(&launch(1, &[], 4), &[0, 5, 0, 0]);
}

/// A coroutine that fills a local before `coro_begin` and reads it after a suspension, through `%early`.
fn early_address(take: &str) -> Program {
    let task = format!(
        "func @task(%memory: ptr, %out: ptr) -> ptr {{
          slot $local size(32) align(4)
          memset $local, 3, i64 32
          %index: i32 = load %out
          {take}
          coro_id null, 16
          %handle = coro_begin %memory
          coro_save
          coro_suspend later, end, end
        later:
          %at = ptr_add %early, %index * 1
          %word: i32 = load %at
          store %out, %word
          jump end
        end:
          coro_end
          return %handle
        }}"
    );
    program(&[&task, &kernel(1, "")])
}

#[test]
fn an_address_taken_before_the_frame_exists_follows_its_local() {
    for take in ["%early = ptr_add $local, 8 * 1", "%early = ptr_add $local, %index * 4"] {
        early_address(take).assert_gives(&launch(1, &[], 1), &[0x0303_0303]);
    }
}

#[test]
fn such_an_address_cannot_be_kept_in_memory() {
    let errors = early_address("%early = ptr_add $local, 8 * 1\nstore %out + 8, %early").errors();
    assert_has(&errors, &["coroutine `task` keeps the address of a local", "0.wir:7", "after `coro_begin`"]);
}

/// A generator `@counter(%out)` with its frame on the heap. Each resume runs `step` and adds one to `out[0]`.
fn counter(slots: &str, step: &str) -> String {
    format!(
        "internal func @counter(%out: ptr) -> ptr {{
          {slots}
          coro_id null, 16
          %needs_memory = coro_alloc
          branch %needs_memory, allocate, begin(null)
        allocate:
          %size = coro_size
          %heap = alloc %size
          jump begin(%heap)
        begin(%memory: ptr):
          %handle = coro_begin %memory
          jump wait
        wait:
          coro_save
          coro_suspend step, clean_up, end
        step:
          %count = atomic_rmw add relaxed device %out, i32 1
          {step}
          jump wait
        clean_up:
          %freed = coro_free %handle
          free %freed
          jump end
        end:
          coro_end
          return %handle
        }}"
    )
}

/// Checks what a kernel that uses `@counter` leaves in `out[0]`, and returns the remarks on it.
fn use_counter(helpers: &str, body: &str, count: u32) -> String {
    let program = program(&[&counter("", ""), helpers, &format!("kernel @main(%out: ptr) {{\n{body}\nreturn\n}}")]);
    program.assert_gives(&launch(1, &[], 1), &[count]);
    remarks(&program)
}

fn assert_elided(remarks: &str, frames: usize) {
    assert_eq!(
        [" is elided", " is not elided"].map(|verdict| remarks.matches(verdict).count()),
        [frames, 0],
        "{remarks}"
    );
}

#[test]
fn a_frame_whose_owner_may_be_empty_is_elided() {
    let body = "%given: i32 = load %out
        %wanted = icmp eq %given, 0
        branch %wanted, make, use(null)
      make:
        %made = call @counter(%out)
        jump use(%made)
      use(%owner: ptr):
        barrier
        %is_empty = icmp eq %owner, null
        branch %is_empty, done, run
      run:
        coro_resume %owner
        coro_destroy %owner
        jump done
      done:";
    assert_elided(&use_counter("", body, 1), 1);
}

#[test]
fn a_frame_that_outlives_the_making_of_the_next_is_not_elided() {
    let body = "%first = call @counter(%out)
        jump round(%first)
      round(%old: ptr):
        %new = call @counter(%out)
        coro_resume %old
        coro_destroy %old
        %count: i32 = load %out
        %goes_on = icmp ult %count, 3
        branch %goes_on, round(%new), done
      done:
        coro_destroy %new";
    assert_has(&use_counter("", body, 3), &["is not elided"]);
}

/// Lends the owner of a frame to a function that resumes it and then runs `also`.
fn lend_owner(also: &str) -> String {
    let borrower = format!(
        "internal func @borrow(%owner: ptr, %out: ptr) inline(never) {{
          %handle: ptr = load %owner
          coro_resume %handle
          {also}
          return
        }}"
    );
    let body = "slot $owner size(8) align(8)
        %made = call @counter(%out)
        store $owner, %made
        call @borrow($owner, %out)
        %held: ptr = load $owner
        coro_resume %held
        coro_destroy %held";
    use_counter(&borrower, body, 2)
}

#[test]
fn a_frame_whose_owner_is_lent_is_elided_unless_the_borrower_may_change_that() {
    assert_elided(&lend_owner(""), 1);
    let replaced = lend_owner("coro_destroy %handle\n%other = call @counter(%out)\nstore %owner, %other");
    assert_has(&replaced, &["is not elided into `main`"]);
}

#[test]
fn a_frame_that_is_handed_to_other_threads_is_not_elided() {
    let body = "%made = call @counter(%out)
        store %out + 8, %made
        barrier
        coro_destroy %made";
    let kernel = format!("kernel @main(%out: ptr) {{\n{body}\nreturn\n}}");
    assert_has(&remarks(&program(&[&counter("", ""), &kernel])), &["is not elided"]);
}

#[test]
fn an_array_in_an_elided_frame_keeps_nothing_else_in_memory() {
    let step = "%at = ptr_add $seen, %count * 4\nstore %at, i32 9\n%first: i32 = load $seen\nstore %out + 4, %first";
    let kernel = "kernel @main(%out: ptr) {
        %made = call @counter(%out)
        coro_resume %made
        coro_resume %made
        coro_destroy %made
        return
      }";
    let program = program(&[&counter("slot $seen size(40) align(4)", step), kernel]);
    program.assert_gives(&launch(1, &[], 2), &[2, 9]);
    let code = ir::print(&program.optimized());
    assert!(code.matches("slot $").count() == 1 && code.contains("size(40)"), "{code}");
}

#[test]
fn a_coroutine_that_resumes_itself_is_not_copied_again_and_again() {
    let suspend = "internal func @suspend(%out: ptr, %handle: ptr) {\ncoro_resume %handle\nreturn\n}";
    let step = "%goes_on = icmp ult %count, 2
        branch %goes_on, again, later
      again:
        coro_save
        await_void @suspend(%out, %handle)
        coro_suspend step, clean_up, end
      later:";
    let kernel =
        "kernel @main(%out: ptr) {\n%made = call @counter(%out)\ncoro_resume %made\ncoro_destroy %made\nreturn\n}";
    let program = program(&[suspend, &counter("", step), kernel]);
    program.assert_gives(&launch(1, &[], 1), &[3]);
    assert_eq!(ir::print(&program.optimized()).matches("atomic_rmw").count(), 1);
}

/// A coroutine that is not split, linked with `other`.
fn beside_a_coroutine(other: Source) -> Program {
    Program::of(vec![wir("task.wir", &[task("", ""), kernel(1, "")].join("\n")), other])
}

#[test]
fn frames_of_two_layouts_never_meet() {
    let makes = "define internal fastcc void @a(ptr %frame) {\n ret void\n}
        define void @b(ptr %frame) {\n store ptr @a, ptr %frame\n ret void\n}";
    let resumes =
        "define void @a(ptr %frame) {\n %f = load ptr, ptr %frame\n call fastcc void %f(ptr %frame)\n ret void\n}";
    let saved = "wir 1\nfunc @a(%frame: ptr, %memory: ptr) dispatch(states) {\nreturn\n}";
    for (name, text) in [("makes.ll", makes), ("resumes.ll", resumes), ("saved.wir", saved)] {
        assert_has(&beside_a_coroutine(Source::new(name, text)).errors(), &["`a`", "split earlier", name, "one form"]);
    }
}

#[test]
fn a_frame_that_was_handed_out_before_is_not_resumed_by_a_later_build() {
    let exported = task("", "").replace("internal ", "");
    let earlier = Source::new("earlier.wir", ir::print(&program(&[&exported]).optimized()));
    let later = wir("later.wir", &format!("declare func @task(ptr, ptr) -> ptr\n{}", kernel(1, "")));
    assert_has(&Program::of(vec![earlier, later]).errors(), &["`task`", "split earlier"]);
}

#[test]
fn a_kept_link_once_coroutine_is_finished_like_any_that_is_emitted() {
    let text = task("slot $local size(4) align(4)", "store %out, i32 1").replace("internal", "link_once");
    let text = text.replace("coro_id null", "coro_id $local");
    let mut options = warpline::Options::new(Target::Ptx);
    options.keep = vec!["task".into()];
    let artifact = program(&[&text]).build(options, |build| build.compile()).unwrap();
    assert_has(artifact.text().unwrap(), &[".weak .func", " task "]);
}

#[test]
fn code_that_only_looks_like_a_split_coroutine_links_beside_one() {
    let callback = "define void @fire(ptr %task) {\n %f = load ptr, ptr %task\n call void %f(ptr %task)\n ret void\n}";
    beside_a_coroutine(Source::new("callback.ll", callback)).assert_gives(&launch(1, &[], 1), &[0]);
    for name in ["a.resume", "a.destroy", "a.on_resume", "warpline.coro.resume"] {
        let namesake = wir("namesake.wir", &format!("func @{name}(%frame: ptr) {{\nreturn\n}}"));
        assert!(beside_a_coroutine(namesake).optimized().function_named(name).is_some());
    }
}

#[test]
fn a_coroutine_is_in_its_ramp_until_it_is_resumed() {
    let source = warpline::Source::new("is_in_ramp.ll", include_str!("is_in_ramp.ll"));
    let mut launch = launch(1, &[], 2);
    launch.buffers[0].fill(9);
    Program::of(vec![source]).assert_gives(&launch, &[1, 0]);
}
