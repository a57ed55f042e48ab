//! Every scalar operation at every width, on all pairs of awkward values, against the interpreter.

use crate::case::Case;
use std::fmt::Write;

/// A kernel in which thread (x, y) applies operations to `%a`, the xth input, and `%b`, the yth.
struct Sweep {
    text: String,
    results: u32,
    /// The type in which results are stored, and its size.
    stored: (String, u32),
}

impl Sweep {
    const VALUES: u32 = 12;

    fn new(ty: &str, bits: u32, stored: (&str, u32)) -> Self {
        let (size, values) = (bits / 8, Self::VALUES);
        let text = format!(
            "wir 1\nkernel @sweep(%in: ptr, %out: ptr) {{\n  %x = local_id x\n  %y = local_id y\n  \
             %pa = ptr_add %in, %x * {size}\n  %a: {ty} = load %pa\n  %pb = ptr_add %in, %y * {size}\n  \
             %b: {ty} = load %pb\n  %row = mul %y, {values}\n  %thread = add %row, %x\n  \
             %own = ptr_add %out, %thread * {}\n",
            stored.1 / 8
        );
        Self { text, results: 0, stored: (stored.0.into(), stored.1) }
    }

    fn line(&mut self, line: &str) {
        writeln!(self.text, "  {line}").unwrap();
    }

    /// Stores the value of an instruction, after each of `conversions`: a type and an opcode.
    fn record(&mut self, ty: &str, instruction: &str, conversions: &[(&str, &str)]) {
        let n = self.results;
        self.line(&format!("%r{n}_0: {ty} = {instruction}"));
        for (step, (ty, opcode)) in conversions.iter().enumerate() {
            self.line(&format!("%r{n}_{}: {ty} = {opcode} %r{n}_{step}", step + 1));
        }
        let offset = n * Self::VALUES * Self::VALUES * self.stored.1 / 8;
        self.line(&format!("store %own + {offset}, %r{n}_{}", conversions.len()));
        self.results += 1;
    }

    fn finish(mut self, name: &str, input: &str, options: &str) -> Case {
        self.line("return\n}");
        let (n, (ty, bits)) = (Self::VALUES, &self.stored);
        let output = format!("zeros({}, \"{}{}\")", self.results * n * n, &ty[..1], bits / 8);
        let call = format!("launch(1, ({n}, {n}), {input}, {output}, kernel=\"sweep\", {options})");
        Case::generated(name, &self.text, &call)
    }
}

fn integers(bits: u32) -> Case {
    let ty = &format!("i{bits}");
    let least = -1i128 << (bits - 1);
    let mut sweep = Sweep::new(ty, bits, (ty, bits));
    // Operands for which division and shifts are specified.
    sweep.line(&format!("%amount = and %b, {}", bits - 1));
    sweep.line("%next = add %b, 1\n  %unsafe = icmp ule %next, 1\n  %divisor = select %unsafe, 3, %b");
    let families = [
        ("add sub mul smulhi umulhi and or xor smin smax umin umax", "%a, %b"),
        ("sdiv udiv srem urem", "%a, %divisor"),
        ("sdiv udiv srem urem", "%a, 7"),
        ("sdiv udiv srem urem", "%a, -8"),
        ("sdiv udiv srem urem mul", "%a, 16"),
        ("shl lshr ashr", "%a, %amount"),
        ("shl lshr ashr", "%a, 5"),
        ("fshl fshr", "%a, %b, %b"),
        ("fshl fshr", "%a, %b, 3"),
        ("abs popcount clz ctz bit_reverse", "%a"),
        (if bits > 8 { "byte_swap" } else { "" }, "%a"),
    ];
    for (opcodes, operands) in families {
        opcodes.split_whitespace().for_each(|opcode| sweep.record(ty, &format!("{opcode} {operands}"), &[]));
    }
    for condition in "eq ne slt sle sgt sge ult ule ugt uge".split(' ') {
        sweep.record("i1", &format!("icmp {condition} %a, %b"), &[(ty, "sext")]);
    }
    for narrow in [1, 8, 16, 32].into_iter().filter(|&narrow| narrow < bits) {
        ["zext", "sext"].into_iter().for_each(|widen| sweep.record(&format!("i{narrow}"), "trunc %a", &[(ty, widen)]));
    }
    let mixed = 0x9e37_79b9_7f4a_7c15_i128;
    let values = [0, 1, 2, -1, -2, least, !least, least + 1, 1 << (bits / 2), (1 << (bits / 2)) - 1, mixed, mixed >> 7];
    sweep.finish(&format!("sweep_{ty}"), &format!("array({values:?}, \"i{}\")", bits / 8), "")
}

/// Values of a type as the `check:` line writes them. It has no bfloats, so those are given as bits.
fn float_array(ty: &str, bits: u32, values: [f32; Sweep::VALUES as usize]) -> String {
    match ty {
        "bf16" => format!("array({:?}, \"u2\")", values.map(|value| value.to_bits() >> 16)),
        _ => format!("array({values:?}, \"f{}\")", bits / 8),
    }
}

fn arithmetic(ty: &str, bits: u32, tolerance: f64) -> Case {
    let (stored, widen) = if bits < 32 { (("f32", 32), &[("f32", "fconvert")][..]) } else { ((ty, bits), &[][..]) };
    let mut sweep = Sweep::new(ty, bits, stored);
    sweep.line("%size = fabs %a");
    let families = [
        ("fadd fsub fmul fdiv fmin fmax copysign", "%a, %b"),
        ("fma", "%a, %b, %a"),
        ("fneg floor ceil ftrunc round_even", "%a"),
        ("sqrt", "%size"),
    ];
    for (opcodes, operands) in families {
        opcodes.split(' ').for_each(|opcode| sweep.record(ty, &format!("{opcode} {operands}"), widen));
    }
    sweep.record("i8", "fptosi %a", &[&[(ty, "sitofp")], widen].concat());
    sweep.record("i64", "fptoui %size", &[&[(ty, "uitofp")], widen].concat());
    let values = [0.5, -0.5, 1.0, -1.0, 1.5, -1.5, 2.5, -2.5, 0.7, -0.9, 1.3, 2.9];
    sweep.finish(&format!("sweep_{ty}"), &float_array(ty, bits, values), &format!("tolerance={tolerance}"))
}

/// The operations whose results are exact even for infinities, NaN and huge values.
fn extremes(ty: &str, bits: u32) -> Case {
    let mut sweep = Sweep::new(ty, bits, ("i64", 64));
    for condition in "oeq one olt ole ogt oge ord uno ueq une ult ule ugt uge".split(' ') {
        sweep.record("i1", &format!("fcmp {condition} %a, %b"), &[("i64", "zext")]);
    }
    for opcode in ["fptosi_sat", "fptoui_sat"] {
        sweep.record("i64", &format!("{opcode} %a"), &[]);
        ["i8", "i16", "i32"].into_iter().for_each(|int| sweep.record(int, &format!("{opcode} %a"), &[("i64", "zext")]));
    }
    for opcode in ["fmin", "fmax"] {
        sweep.record(ty, &format!("{opcode} %a, %b"), &[("i64", "fptosi_sat")]);
    }
    if ty == "f64" {
        // Large numbers with fractions.
        sweep.line("%sum = fadd %a, %b");
        for opcode in ["floor", "ceil", "ftrunc", "round_even"] {
            sweep.record(ty, &format!("{opcode} %sum"), &[("i64", "fptosi_sat")]);
        }
    }
    let infinity = f32::INFINITY;
    let values = [0.0, -0.0, -0.9, 127.5, -129.0, 65504.0, 2147483648.0, -3e9, 1e19, infinity, -infinity, f32::NAN];
    sweep.finish(&format!("sweep_{ty}_extremes"), &float_array(ty, bits, values), "")
}

pub fn cases() -> Vec<Case> {
    let floats = [("f16", 16, 1e-3), ("bf16", 16, 8e-3), ("f32", 32, 1e-6), ("f64", 64, 1e-14)];
    let floats =
        floats.into_iter().flat_map(|(ty, bits, tolerance)| [arithmetic(ty, bits, tolerance), extremes(ty, bits)]);
    [8, 16, 32, 64].map(integers).into_iter().chain(floats).collect()
}
