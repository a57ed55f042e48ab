//! Intrinsics in whole kernels: those that ask something of the machine, and what the optimiser does with the rest.

use crate::common::{self, words};
use warpline::run::Launch;
use warpline::{Compiler, Options, Source, Target, ir};

fn source(body: &str) -> Source {
    Source::new(
        "k.wir",
        format!(
            "wir 1\nglobal @cell shared size(4) align(4)\nglobal @tile shared size(512) align(32)\nglobal @gate shared size(8)\nkernel @apply(%out: ptr) {{\n{body}\n}}"
        ),
    )
}

/// What the threads write to `%out` on the interpreter, and on those GPUs that `runs_on` picks.
pub fn expect(body: &str, threads: u32, runs_on: fn(Target) -> bool, wanted: impl Fn(u32) -> u32) {
    let mut gpus = common::gpus();
    for gpu in gpus.iter_mut().filter(|gpu| runs_on(gpu.target_options().target)).map(Some).chain([None]) {
        let mut launch = Launch::new("apply", [1; 3], [threads, 1, 1]);
        launch.push_buffer(vec![0; 4 * threads as usize]);
        launch.shared_bytes = 48;
        crate::launch(source(body).parse().unwrap(), gpu, &mut launch).unwrap();
        assert_eq!(words(&launch.buffers[0]), Vec::from_iter((0..threads).map(&wanted)));
    }
}

pub fn compile(body: &str, target: Target, sm: u32) -> Result<String, String> {
    let mut options = Options::new(target);
    options.target.profile.sm = sm;
    let artifact = Compiler::new(options).compile([&source(body)]).map_err(|error| error.to_string())?;
    Ok(artifact.text().unwrap().into())
}

pub const OWN_WORD: &str = "%t = local_id x\n%own = ptr_add %out, %t * 4";

#[test]
fn exit_ends_only_its_thread() {
    let body = format!(
        "{OWN_WORD}\nstore %own, i32 1\n%odd: i1 = trunc %t\nbranch %odd, leave, stay
leave:\nintrinsic \"exit\"\njump stay\nstay:\nstore %own, i32 2\nreturn"
    );
    expect(&body, 8, |_| true, |thread| 2 - thread % 2);
}

#[test]
fn a_shader_may_read_the_time_only_to_sleep() {
    let with = |user: &str| format!("%time = intrinsic \"mov.u32 %clock\"\n{user}, %time\nreturn");
    compile(&with("intrinsic \"nanosleep.u32\""), Target::Wgsl, 70).unwrap();
    assert!(compile(&with("store %out"), Target::Wgsl, 70).unwrap_err().contains("%clock` cannot be compiled"));
}

#[test]
fn a_pointer_knows_its_space() {
    let body = format!(
        "{OWN_WORD}\n%a = intrinsic \"isspacep.shared\", @cell\n%b = intrinsic \"isspacep.shared\", %own
%c = intrinsic \"isspacep.global\", %own\n%both = and %a, %c\n%one = xor %both, %b\n%word: i32 = zext %one
store %own, %word\nreturn"
    );
    expect(&body, 2, |_| true, |_| 1);
}

#[test]
fn a_thread_knows_its_warp() {
    let body = format!("{OWN_WORD}\n%mask = intrinsic \"mov.u32 %lanemask_le\"\nstore %own, %mask\nreturn");
    expect(&body, 64, |target| target == Target::Ptx, |thread| u32::MAX >> (31 - thread % 32));
}

#[test]
fn one_warp_hands_a_word_to_another_at_a_numbered_barrier() {
    let body = format!(
        "{OWN_WORD}\n%warp = lshr %t, 5\nswitch %warp, done, 0: consume, 2: produce
produce:\n%bytes = intrinsic \"mov.u32 %dynamic_smem_size\"\nstore @cell, %bytes
intrinsic \"barrier.arrive count\", 3, 64\nreturn
consume:\nintrinsic \"barrier.sync count\", 3, 64\n%word: i32 = load @cell\nstore %own, %word\nreturn\ndone:\nreturn"
    );
    expect(&body, 96, |target| target == Target::Ptx, |thread| if thread < 32 { 48 } else { 0 });
    let refusal = compile(&body, Target::Wgsl, 70).unwrap_err();
    assert!(
        refusal.contains("`barrier.sync count` cannot be compiled to wgsl") && refusal.contains("k.wir:"),
        "{refusal}"
    );
}

#[test]
fn a_barrier_that_too_few_reach_is_reported() {
    let mut launch = Launch::new("apply", [1; 3], [32, 1, 1]);
    launch.push_buffer(vec![0; 4]);
    let module = source("intrinsic \"barrier.sync count\", 1, 64\nreturn").parse().unwrap();
    let error = crate::launch(module, None, &mut launch).unwrap_err().to_string();
    assert!(error.contains("too few threads reach barrier 1"), "{error}");
}

#[test]
fn pure_ones_are_numbered_hoisted_and_removed_and_clocks_are_not() {
    let body = "%x: f32 = load %out\n%n: i32 = load %out+4\n%unused = intrinsic \"sqrt.rp.f32\", %x\njump round(0)
round(%i: i32): unroll(never)\n%a = intrinsic \"add.rz.f32\", %x, %x\n%b = intrinsic \"add.rz.f32\", %x, %x
%t = intrinsic \"mov.u32 %clock\"\n%u = intrinsic \"mov.u32 %clock\"\n%p = ptr_add %out, %i * 16
store %p, %a\nstore %p+4, %b\nstore %p+8, %t\nstore %p+12, %u
%next = add %i, 1\n%more = icmp ne %next, %n\nbranch %more, round(%next), done\ndone:\nreturn";
    let text = compile(body, Target::Wir, 70).unwrap();
    let (before, inside) = text.split_once("unroll(never)").unwrap();
    let counts = ["sqrt.rp", "add.rz", "%clock"].map(|name| [before, inside].map(|part| part.matches(name).count()));
    assert_eq!(counts, [[0, 0], [1, 0], [0, 2]], "{text}");
    ir::verify(&ir::parse("again.wir", &text).unwrap()).unwrap();
}

#[test]
fn old_hardware_gets_the_definition_or_a_refusal_and_the_version_follows() {
    let with = |name: &str| format!("%x: f32 = load %out\n%y = intrinsic \"{name}\", %x, %x\nstore %out, %y\nreturn");
    let fp8 = with("cvt.rn.satfinite.e4m3x2.f32");
    let [old, new] = [80, 89].map(|sm| compile(&fp8, Target::Ptx, sm).unwrap());
    assert!(old.starts_with(".version 7.8\n.target sm_80\n") && !old.contains("e4m3"), "{old}");
    assert!(new.starts_with(".version 8.1\n.target sm_89\n") && new.contains("e4m3"), "{new}");
    let scales = with("cvt.rz.ue8m0x2.f32");
    assert!(compile(&scales, Target::Ptx, 120).unwrap().contains(".target sm_120a\n"));
    assert!(compile(&scales, Target::Ptx, 90).unwrap_err().contains("sm_90 has no `cvt.rz.ue8m0x2.f32`"));
}
