//! Loops near the limits of their counters, some of which `ptxas` unrolls wrongly unless it is told not to.

use crate::{assert_has, compile_text, samples};
use warpline_ir::eval::{scalar, sign_bit};
use warpline_ir::{Imm, IntCond, Module, Op, Type, verify};
use warpline_lower::{Target, TargetOptions, lower};
use warpline_passes::opt::unroll_partially;
use warpline_passes::runner::FunctionUnit;
use warpline_run::{Gpu, GpuKind, Launch, interpret};

const THREADS: usize = 128;
const MAX_ROUNDS: u64 = 300;

struct Counted {
    ty: Type,
    step: i64,
    cond: IntCond,
    tests_first: bool,
}

impl Counted {
    /// Each thread reads its start and bound, and writes 3 to the power of its rounds.
    fn source(&self) -> String {
        let Self { ty, step, cond, .. } = self;
        let round = format!("%r = mul %s, 3\n%j = add %i, {step}");
        let code = match self.tests_first {
            true => {
                format!("%c = icmp {0} %i, %b\nbranch %c, go, end(%s)\ngo:\n{round}\njump top(%j, %r)", cond.name())
            }
            false => format!("{round}\n%c = icmp {0} %j, %b\nbranch %c, top(%j, %r), end(%r)", cond.name()),
        };
        format!(
            "wir 1\nkernel @k(%rows: ptr) {{\n%t = local_id x\n%row = ptr_add %rows, %t * 24\n%a: {ty} = load %row\n\
             %b: {ty} = load %row + 8\njump top(%a, 1)\ntop(%i: {ty}, %s: i64):\n{code}\nend(%z: i64):\n\
             store %row + 16, %z\nreturn\n}}"
        )
    }

    /// Ends near 0 or the signed limit, and the result; `None` if the loop would be long.
    fn random_row(&self, random: &mut fastrand::Rng) -> Option<[u64; 3]> {
        let after = |start: u64, steps: i64| start.wrapping_add_signed(steps.wrapping_mul(self.step)) & self.ty.mask();
        let [start, other] = [(); 2].map(|()| after(sign_bit(self.ty) * random.u64(..2), random.i64(-40..40)));
        let bound = if random.bool() { other } else { after(start, random.i64(0..70)) };
        let ends = |round: &u64| {
            let operands = [after(start, *round as i64), bound, 0];
            scalar(Op::ICmp, Type::I1, self.ty, Imm::IntCond(self.cond), operands) == Some(0)
        };
        let rounds = (u64::from(!self.tests_first)..MAX_ROUNDS).find(ends)?;
        Some([start, bound, 3u64.wrapping_pow(rounds as u32)])
    }

    fn all() -> Vec<Self> {
        use IntCond::*;
        let mut all = Vec::new();
        for (ty, tests_first) in [Type::I32, Type::I64].into_iter().flat_map(|ty| [(ty, false), (ty, true)]) {
            for size in [1, 3, 1 << (ty.bits() - 12), 1 << (ty.bits() - 8), 1 << (ty.bits() - 4)] {
                for (step, conds) in [(size, [Ne, Slt, Sle, Ult, Ule]), (-size, [Ne, Sgt, Sge, Ugt, Uge])] {
                    all.extend(conds.map(|cond| Self { ty, step, cond, tests_first }));
                }
            }
        }
        all
    }

    fn check(&self, run: impl FnOnce(Module, &mut Launch)) {
        let mut random = fastrand::Rng::with_seed(1);
        let rows = Vec::from_iter((0..100 * THREADS).filter_map(|_| self.random_row(&mut random)).take(THREADS));
        let bytes = |has_results: u64| {
            rows.iter()
                .flat_map(move |&[start, bound, result]| [start, bound, result * has_results])
                .flat_map(u64::to_le_bytes)
        };
        let mut launch = Launch::new("k", [1; 3], [rows.len() as u32, 1, 1]);
        launch.push_buffer(bytes(0).collect());
        run(samples::parse(&self.source()), &mut launch);
        assert!(bytes(1).eq(launch.buffers[0].iter().copied()), "{}", self.source());
    }
}

#[test]
fn a_device_counts_every_round() {
    let Ok(mut gpu) = Gpu::open(GpuKind::Cuda) else { return eprintln!("not run: there is no CUDA device") };
    for optimize in [false, true] {
        let mut options = gpu.target_options();
        options.optimize = optimize;
        for counted in Counted::all() {
            counted.check(|module, launch| {
                gpu.launch(&lower(module, &options, &mut Default::default()).unwrap(), launch).unwrap();
            });
        }
    }
}

#[test]
fn partial_unrolling_keeps_every_round() {
    for counted in Counted::all() {
        counted.check(|mut module, launch| {
            let func = module.function_named("k").unwrap();
            module.with_body(func, |module, body| {
                let mut function = FunctionUnit { module, func, body };
                unroll_partially(&mut function, &mut Default::default(), &mut Default::default()).unwrap();
                assert!(body.placed().filter(|&value| body[value].op == Op::Branch).count() > 1);
            });
            verify(&module).and_then(|()| interpret(&module, launch)).unwrap();
        });
    }
}

#[test]
fn the_assembler_may_unroll_only_loops_that_it_counts_rightly() {
    for (start, step, test, is_at_risk) in [
        ("%a", "add %i, 1", "ne %j, %b", true),
        ("%a", "add %i, -1", "ne %b, %j", true),
        ("5", "add %i, 2", "ne %i, %b", true),
        ("0x7ffffff0", "add %i, 1", "ne %j, 5", true),
        ("%a", "add nsw %i, 1", "slt %j, %b", true),
        ("%a", "add nsw %i, 1", "ne %j, %b", false),
        ("0", "add %i, 1", "ne %j, %b", false),
        ("%a", "add %i, -1", "sgt %j, 0", true),
        ("0", "add %i, 0x10000000", "ult %j, %b", true),
        ("%a", "add nsw %i, -1", "sgt %j, 0", false),
        ("3", "add %i, 1", "slt %j, 1000", false),
        ("%a", "add %i, 1", "ult %j, %b", false),
    ] {
        let source = format!(
            "wir 1\nkernel @k(%out: ptr, %a: i32, %b: i32) {{\n  jump round({start})\nround(%i: i32):\n  \
             store volatile %out, %i\n  %j = {step}\n  %more = icmp {test}\n  branch %more, round(%j), done\n\
             done:\n  return\n}}"
        );
        let mut options = TargetOptions::new(Target::Ptx);
        options.optimize = false;
        let artifact = lower(samples::parse(&source), &options, &mut Default::default()).unwrap();
        assert_eq!(artifact.text().unwrap().contains("nounroll"), is_at_risk, "{source}");
    }
    let by_switch = "kernel @k(%out: ptr, %a: i32) {\n  jump round(%a)\nround(%i: i32):\n  store volatile %out, %i\n  \
                     %j = add %i, 1\n  switch %j, round(%j), 0x80000010: done\ndone:\n  return\n}";
    assert_has(&compile_text(by_switch).unwrap(), &["nounroll"]);
}
