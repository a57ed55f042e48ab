//! Kernels that between them use every opcode at every type, with inputs at the edges.
//!
//! Each takes `in`, with 32 bytes for each thread, and `out`, with 8.

use std::fmt::Write;
use warpline_ir::eval::{float_bits, float_value, sign_bit};
use warpline_ir::{AtomicOp, FloatCond, IntCond, Module, Op, Scan, Shape, Type, text};
use warpline_run::Launch;

/// Kernels for what takes more than one instruction to show.
pub const PROGRAMS: &str = include_str!("programs.wir");
const THREADS: usize = 256;
const INTS: [Type; 5] = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 4] = [Type::F16, Type::BF16, Type::F32, Type::F64];

/// One kernel and its inputs.
pub struct Sample {
    /// What it does, for messages.
    pub code: String,
    /// A module with its kernel.
    pub module: Module,
    pub launch: Launch,
    /// The type of the operands, unless the kernel is one of [`PROGRAMS`].
    pub operands: Option<Type>,
    result: Type,
}

impl Sample {
    /// Panics unless both launches left the same results. All NaNs count as the same.
    pub fn assert_same(&self, expected: &Launch, actual: &Launch) {
        let is_nan = |bits| self.result.is_float() && float_value(self.result, bits).is_nan();
        let [inputs, _] = [0, 1].map(|buffer| words(&self.launch.buffers[buffer]));
        for (thread, (want, got)) in words(&expected.buffers[1]).into_iter().zip(words(&actual.buffers[1])).enumerate()
        {
            let operands = &inputs[4 * thread..][..3];
            assert!(
                want == got || (is_nan(want) && is_nan(got)),
                "{}\nof {operands:x?}: {got:#x}, not {want:#x}",
                self.code
            );
        }
        assert!(expected.buffers[0] == actual.buffers[0], "{}\nleft other memory", self.code);
    }
}

fn words(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}

fn edge_values(ty: Type) -> [u64; 16] {
    if ty.is_float() {
        let large = [300.0, -40000.0, 3e9, 1e19, 1.0 + 2f64.powi(-8) + 2f64.powi(-40)];
        let small = [0.0, -0.0, 1.0, -1.5, 2.5, 0.1, -0.75, 3e-6, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        return std::array::from_fn(|i| float_bits(ty, [&large[..], &small].concat()[i]));
    }
    let (sign, width) = (sign_bit(ty), u64::from(ty.bits()));
    let past_tie = 0x0101 << 48 | 1;
    [
        0,
        1,
        2,
        3,
        7,
        width - 1,
        width,
        100,
        !0,
        !1,
        !99,
        sign,
        sign - 1,
        past_tie,
        0x0123_4567_89ab_cdef,
        0x9e37_79b9_7f4a_7c15,
    ]
    .map(|bits| bits & ty.mask())
}

/// Whether the opcode table fixes the result.
fn is_specified(op: Op, from: Type, to: Type, [a, b, _]: [u64; 3]) -> bool {
    let (number, half_range) = (float_value(from, a).trunc(), sign_bit(to) as f64);
    match op {
        Op::SDiv | Op::SRem => b != 0 && (a, b) != (sign_bit(from), from.mask()),
        Op::UDiv | Op::URem => b != 0,
        Op::Shl | Op::LShr | Op::AShr => b < from.bits().into(),
        Op::FMin | Op::FMax => (a | b) != sign_bit(from),
        Op::FloatToSInt => (-half_range..half_range).contains(&number),
        Op::FloatToUInt => (0.0..2.0 * half_range).contains(&number),
        _ => true,
    }
}

struct Generator {
    source: String,
    samples: Vec<Sample>,
}

impl Generator {
    /// Adds a kernel around `code`, which makes `%r` from `%a`, `%b` and `%c`; those are at `%p`.
    fn add(&mut self, code: String, from: Type, result: Type, rows: impl Iterator<Item = [u64; 3]>) {
        let name = format!("k{}", self.samples.len());
        let source = format!(
            "kernel @{name}(%in: ptr, %out: ptr) {{
               %thread = local_id x
               %p = ptr_add %in, %thread * 32
               %a: {from} = load %p
               %b: {from} = load %p + 8
               %c: {from} = load %p + 16
               {code}
               %to = ptr_add %out, %thread * 8
               store %to, %r
               return
             }}"
        );
        self.add_launch(parse(&format!("wir 1\n{source}")), &name, code, (Some(from), result), rows.collect());
        writeln!(self.source, "{source}").unwrap();
    }

    fn add_launch(
        &mut self,
        module: Module,
        kernel: &str,
        code: String,
        (operands, result): (Option<Type>, Type),
        rows: Vec<[u64; 3]>,
    ) {
        let mut launch = Launch::new(kernel, [1; 3], [THREADS as u32, 1, 1]);
        let padded = rows.iter().cycle().take(THREADS).flat_map(|&[a, b, c]| [a, b, c, 0x1122_3344_5566_7788]);
        launch.push_buffer(padded.flat_map(u64::to_le_bytes).collect());
        launch.push_buffer(vec![0; 8 * THREADS]);
        self.samples.push(Sample { code: format!("{kernel}: {code}"), module, launch, operands, result });
    }

    fn scalar(&mut self, op: Op, mode: &str, from: Type, to: Type) {
        let operands = ["%a", "%b", "%c"][..op.shape().arity().unwrap()].join(", ");
        let rows = edge_rows(from).filter(|&row| is_specified(op, from, to, row));
        self.add(format!("%r: {to} = {op} {mode} {operands}"), from, to, rows);
    }

    fn arithmetic(&mut self, op: Op) {
        match op.shape() {
            Shape::IntUnary | Shape::IntBinary | Shape::IntTernary => {
                let types = INTS.into_iter().filter(|ty| op != Op::ByteSwap || ty.bits() > 8);
                types.for_each(|ty| self.scalar(op, "", ty, ty));
            }
            Shape::FloatUnary | Shape::FloatBinary | Shape::FloatTernary => {
                FLOATS.into_iter().for_each(|ty| self.scalar(op, "", ty, ty));
            }
            Shape::IntCompare => {
                for ty in INTS {
                    IntCond::ALL.iter().for_each(|cond| self.scalar(op, cond.name(), ty, Type::I1));
                }
            }
            Shape::FloatCompare => {
                for ty in FLOATS {
                    FloatCond::ALL.iter().for_each(|cond| self.scalar(op, cond.name(), ty, Type::I1));
                }
            }
            Shape::Convert => {
                for from in all_types() {
                    all_types().filter(|&to| converts(op, from, to)).for_each(|to| self.scalar(op, "", from, to));
                }
            }
            _ => {}
        }
    }

    fn divisions_by_constants(&mut self, op: Op, ty: Type) {
        for divisor in [1, 2, 3, 7, 10, 34, 641, 1 << 20, sign_bit(ty) - 1, sign_bit(ty), !0, !2, !7] {
            let divisor = divisor & ty.mask();
            // The dividends at which a reciprocal is first too coarse are next to the largest multiples.
            let near_multiples = edge_values(ty).into_iter().flat_map(|bound| {
                let multiple = bound / divisor * divisor;
                [bound, multiple, multiple.wrapping_sub(1), multiple.wrapping_neg(), !multiple.wrapping_sub(2)]
            });
            let rows = near_multiples.map(|dividend| [dividend & ty.mask(), divisor, 0]);
            self.add(format!("%r = {op} %a, {divisor}"), ty, ty, rows.filter(|&row| is_specified(op, ty, ty, row)));
        }
    }

    fn moves(&mut self, ty: Type) {
        let select = "%odd: i1 = trunc %thread\n %r = select %odd, %a, %b";
        let unaligned = format!("store %p + 23, %a align(1)\n %r: {ty} = load %p + 23 align(1)");
        let atomic = format!("atomic_store release %p + 24, %a\n %r: {ty} = atomic_load seq_cst system %p + 24");
        let shuffles = ["shuffle %a, %thread, 8, 0", "shuffle_xor %a, 5, 0, -1", "shuffle_up %a, 3, 16, 0"];
        let by_lane = "%far = and %thread, 47\n %width = and %thread, 64\n %w = lshr %width, 4\n %r = shuffle_down %a, %far, %w, 0";
        let shuffles = shuffles.map(|shuffle| format!("%r = {shuffle}"));
        let atomic = (ty != Type::I1).then_some(atomic);
        for code in [select.into(), unaligned, by_lane.into()].into_iter().chain(shuffles).chain(atomic) {
            self.add(code, ty, ty, edge_rows(ty));
        }
    }

    fn combinations(&mut self, op: AtomicOp, ty: Type) {
        use AtomicOp::*;
        if ty == Type::I1 || (op != Exchange && ty.is_float() != matches!(op, FAdd | FMul | FMin | FMax)) {
            return;
        }
        // Small powers of two, whose sums and products are exact in any order.
        let exact = (0..97).map(|i| [i % 3, i % 5 / 2, 0].map(|k| float_bits(ty, [1.0, -2.0, 0.5][k])));
        let rows: Vec<_> = if ty.is_float() { exact.collect() } else { edge_rows(ty).collect() };
        let (name, at) = (op.name(), 32 - ty.bytes());
        if !matches!(op, Mul | FMul) {
            let code = format!("store %p + {at}, %a\n %r = atomic_rmw {name} acq_rel %p + {at}, %b");
            self.add(code, ty, ty, rows.iter().copied());
        }
        if matches!(op, Add | Sub | Xor | SMin | UMax | FMax) {
            let cell = format!("%k = and %thread, 3\n %cell = ptr_add %in, %k * {}", ty.bytes());
            let code =
                format!("{cell}\n barrier\n %old = atomic_rmw {name} %cell, %b\n barrier\n %r: {ty} = load %cell");
            self.add(code, ty, ty, rows.iter().copied());
        }
        for scan in Scan::ALL.iter().filter(|_| !matches!(op, Exchange | Sub | Nand | Inc | Dec)) {
            let code = format!(
                "%mix = mul %thread, 77\n %bits = and %mix, 24\n %joins = icmp ne %bits, 0
                 %members = ballot %joins, -1, 0
                 branch %joins, inside, after(%a)
                 inside:\n %sum = subgroup_reduce {name} {} %b, %members\n jump after(%sum)
                 after(%r: {ty}):",
                scan.name()
            );
            self.add(code, ty, ty, rows.iter().copied());
        }
    }
}

fn all_types() -> impl Iterator<Item = Type> {
    INTS.into_iter().chain(FLOATS)
}

/// Every pair of edge values, each with some third one.
fn edge_rows(ty: Type) -> impl Iterator<Item = [u64; 3]> {
    let values = edge_values(ty);
    (0..256).map(move |i| [values[i % 16], values[i / 16], values[(i * 7 + i / 16) % 16]])
}

fn converts(op: Op, from: Type, to: Type) -> bool {
    match (op, from.is_int(), to.is_int()) {
        (Op::Trunc, true, true) => to.bits() < from.bits(),
        (Op::ZExt | Op::SExt, true, true) => to.bits() > from.bits(),
        (Op::FConvert, false, false) => from != to,
        (Op::SIntToFloat | Op::UIntToFloat, true, false) => true,
        (Op::FloatToSInt | Op::FloatToUInt | Op::FloatToSIntSat | Op::FloatToUIntSat, false, true) => true,
        (Op::Bitcast, from_int, to_int) => from_int != to_int && from.bits() == to.bits(),
        _ => false,
    }
}

/// A module of generated kernels and those of `programs.wir`, and a sample for each.
pub fn all() -> (Module, Vec<Sample>) {
    let mut generator = Generator { source: PROGRAMS.into(), samples: Vec::new() };
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        state ^ state >> 32
    };
    for (name, _) in PROGRAMS.lines().filter_map(|line| line.strip_prefix("kernel @")?.split_once('(')) {
        let rows = (0..THREADS).map(|_| [random(), random(), random()]).collect();
        generator.add_launch(parse(PROGRAMS), name, "in programs.wir".into(), (None, Type::I64), rows);
    }
    Op::ALL.into_iter().for_each(|op| generator.arithmetic(op));
    for ty in all_types() {
        generator.moves(ty);
        AtomicOp::ALL.iter().for_each(|&op| generator.combinations(op, ty));
    }
    for op in [Op::UDiv, Op::SDiv, Op::URem, Op::SRem] {
        [Type::I32, Type::I64].into_iter().for_each(|ty| generator.divisions_by_constants(op, ty));
    }
    for &ty in &INTS[1..] {
        generator.add("%r = atomic_cas seq_cst %p, %b, %c".into(), ty, ty, edge_rows(ty));
    }
    (parse(&generator.source), generator.samples)
}

/// Parses and verifies.
pub fn parse(source: &str) -> Module {
    let module = text::parse("test.wir", source).unwrap();
    warpline_ir::verify(&module).unwrap();
    module
}
