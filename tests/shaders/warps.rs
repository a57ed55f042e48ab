//! Code for 32 lanes on devices whose subgroups are smaller, larger or absent.

use crate::{bytes, compile_with, for_each_shader_gpu, words};
use std::fmt::Write;
use warpline::run::{Launch, interpret};
use warpline::{Compiler, OptLevel, Options, Source, Target, TargetOptions};

/// Writes kernels in which warps and lanes take different ways, from one variable `$x`.
struct Writer {
    random: fastrand::Rng,
    code: String,
    names: u32,
}

impl Writer {
    fn name(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    /// Adds lines in which `#` stands for a new number, and returns that.
    fn put(&mut self, lines: &str) -> u32 {
        let name = self.name();
        writeln!(self.code, "{}", lines.replace('#', &name.to_string())).unwrap();
        name
    }

    /// `is_whole` says that all lanes of a warp are here, and `is_top` that all warps are.
    fn statements(&mut self, depth: u32, is_whole: bool, is_top: bool) {
        for _ in 0..self.random.u32(1..4) {
            let (by_lane, number) = (self.random.u32(..3) == 0, self.random.u32(1..32));
            let source = if by_lane { "%t" } else { "%warp" };
            let choice = format!("%k# = mul {source}, {number}\n%h# = lshr %k#, 1\n%n# = and %h#, 3");
            match self.random.u32(..if depth == 0 { 4 } else { 8 }) {
                0..3 => self.operation(is_whole, number),
                3 if is_top => _ = self.put("barrier"),
                3 if is_whole && !by_lane => {
                    self.put(&format!("{choice}\n%c# = icmp eq %n#, 3\nbranch %c#, done, on#\non#:"));
                }
                3 => self.operation(is_whole, number),
                4 | 5 => {
                    let at = self.put(&format!("{choice}\n%c# = icmp ult %n#, 2\nbranch %c#, yes#, no#\nyes#:"));
                    for next in ["no", "join"] {
                        self.statements(depth - 1, is_whole && !by_lane, false);
                        self.put(&format!("jump join{at}\n{next}{at}:"));
                    }
                }
                _ => {
                    let test = "%c# = icmp ult %i#, %n#\nbranch %c#, body#, out#\nbody#:";
                    let at = self.put(&format!("{choice}\njump head#(0)\nhead#(%i#: i32): unroll(never)\n{test}"));
                    self.statements(depth - 1, is_whole && !by_lane, false);
                    self.put(&format!("%j# = add %i{at}, 1\njump head{at}(%j#)\nout{at}:"));
                }
            }
        }
    }

    fn operation(&mut self, is_whole: bool, number: u32) {
        let operation = match self.random.u32(..if is_whole { 8 } else { 4 }) {
            0 => "%v#: i1 = trunc %x#\n%r# = ballot warp32 %v#, 0, 0".into(),
            1 => "%v# = icmp ugt %x#, 40000000\n%a# = vote_all warp32 %v#, 0\n%r#: i32 = zext %a#".into(),
            2 => "%r# = subgroup_reduce add inclusive warp32 %x#, 0".into(),
            3 => "%r# = subgroup_reduce smax warp32 %x#, 0".into(),
            4 => format!("%r# = shuffle_down warp32 %x#, {number}, 32, -1"),
            5 => "%s# = shuffle warp32 %x#, %x#, 16, -1\n%u# = shuffle_xor warp32 %t, 17, 32, -1\n%r# = sub %s#, %u#"
                .into(),
            6 => format!("%r# = shuffle_xor warp32 %x#, {number}, 32, -1"),
            _ => "%own# = ptr_add @cells, %t * 4\nstore %own#, %x#\nsubgroup_barrier warp32 -1\n%far# = xor %t, 21\n\
                  %other# = ptr_add @cells, %far# * 4\n%r#: i32 = load %other#\nsubgroup_barrier warp32 -1"
                .into(),
        };
        self.put(&format!("%x#: i32 = load $x\n{operation}\n%m# = mul %x#, 31\n%y# = add %m#, %r#\nstore $x, %y#"));
    }
}

fn program(seed: u64) -> String {
    let mut writer = Writer { random: fastrand::Rng::with_seed(seed), code: String::new(), names: 0 };
    (0..2).for_each(|_| writer.statements(3, true, true));
    format!(
        "wir 1
internal global @cells shared size(384)
kernel @warps(%data: ptr) {{
slot $x size(4)
%column = local_id x
%row = local_id y
%before = mul %row, 48
%t = add %before, %column
%warp = lshr %t, 5
%at = ptr_add %data, %t * 4
%start: i32 = load %at
store $x, %start
{}jump done
done:
%end: i32 = load $x
store %at, %end
return
}}",
        writer.code
    )
}

#[test]
fn warps_that_part_give_the_interpreters_results() {
    let count = std::env::var("PROPTEST_CASES").map_or(6, |count| count.parse().unwrap());
    for source in (0..count).map(program) {
        let mut launch = Launch::new("warps", [1; 3], [48, 2, 1]);
        launch.push_buffer(bytes((0..96u32).map(|thread| thread.wrapping_mul(0x9e37_79b9) >> 3)));
        let mut expected = launch.clone();
        let module = Compiler::new(Options::new(Target::Wir)).build([&Source::new("test.wir", &*source)]).unoptimized();
        module.and_then(|module| interpret(&module, &mut expected)).unwrap_or_else(|error| panic!("{error}\n{source}"));
        for_each_shader_gpu(|gpu| {
            let (mut options, mut launch) = (gpu.options_for(&launch), launch.clone());
            options.profile.subgroups = false;
            let artifact = compile_with(&source, options, OptLevel::O2);
            let outcome = artifact.and_then(|artifact| gpu.launch(&artifact, &mut launch));
            outcome.unwrap_or_else(|error| panic!("{error}\n{source}"));
            assert!(launch.buffers == expected.buffers, "{:?} differs:\n{source}", gpu.target_options().target);
        });
    }
}

#[test]
fn a_smaller_subgroup_is_a_segment_of_the_devices() {
    let source = "wir 1
kernel @pairs(%out: ptr) subgroup_size(2) {
  %t = local_id x
  %own = ptr_add %out, %t * 16
  %first = shuffle %t, 0, 0, 0
  %sum = subgroup_reduce add %t, 0
  %is_five = icmp eq %t, 5
  %votes = ballot %is_five, 0, 0
  %lane = lane_id
  store %own, %first
  store %own + 4, %sum
  store %own + 8, %votes
  store %own + 12, %lane
  return
}";
    let expected = Vec::from_iter((0..16).flat_map(|t| [t & !1, t + (t ^ 1), if t / 2 == 2 { 2 } else { 0 }, t & 1]));
    for_each_shader_gpu(|gpu| {
        let mut launch = Launch::new("pairs", [1; 3], [16, 1, 1]);
        launch.push_buffer(vec![0; 256]);
        let artifact = compile_with(source, gpu.options_for(&launch), OptLevel::O2).unwrap();
        gpu.launch(&artifact, &mut launch).unwrap();
        assert_eq!(words(&launch.buffers[0]), expected);
    });
}

#[test]
fn wgsl_for_an_unknown_device_assumes_no_size() {
    let mut options = TargetOptions::new(Target::Wgsl);
    let portable = compile_with(&program(1), options.clone(), OptLevel::O2).unwrap().reflection;
    assert_eq!((portable.kernels[0].subgroup_size, &portable.requires[..]), (None, &[][..]));
    options.profile.subgroup_size = Some(32);
    let native = compile_with(&program(1), options, OptLevel::O2).unwrap().reflection;
    assert_eq!((native.kernels[0].subgroup_size, &native.requires[..]), (Some(32), &["subgroups".to_owned()][..]));
}
