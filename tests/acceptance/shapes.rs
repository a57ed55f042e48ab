//! Kernels that repeat one pattern of control flow, each of which a plain structuriser would nest without limit.

use std::fmt::Write;

/// A pattern: the blocks of one step, and the blocks after the last.
///
/// Step `I` starts at `sI`, the next is `sN`, and `P` is the step before. Every block takes the digest and some fuel.
/// `BLOCK name` starts one, and sets `%x`, `%fuel` and the condition `%rare` (with `%again`, if there is fuel).
pub struct Shape {
    pub name: &'static str,
    step: &'static str,
    end: &'static str,
}

const fn shape(name: &'static str, step: &'static str, end: &'static str) -> Shape {
    Shape { name, step, end }
}

const FINISH: &str = "BLOCK sI\n jump out()";
const UNWIND: &str = "BLOCK sI\n jump tI()\nBLOCK tI\n jump tP()\nBLOCK t0\n jump out()";

pub const SHAPES: &[Shape] = &[
    shape("else_ifs", "BLOCK sI\n branch %rare, tI(), sN()\nBLOCK tI\n jump out()", FINISH),
    shape("early_returns", "BLOCK sI\n store %to, %x\n branch %rare, tI, sN()\ntI:\n return", FINISH),
    shape(
        "nested_ifs",
        "BLOCK sI\n branch %rare, tI(), sN()\nBLOCK tN\n jump tI()",
        "BLOCK sI\n jump tI()\nBLOCK t1\n jump out()",
    ),
    shape(
        "crossings",
        "BLOCK sI\n branch %rare, tN(), sN()\nBLOCK tN\n branch %rare, uN(), sN()\nBLOCK uN\n jump out()",
        FINISH,
    ),
    shape("loops_in_a_row", "BLOCK sI\n branch %again, sI(), tI()\nBLOCK tI\n branch %rare, out(), sN()", FINISH),
    shape("nested_loops", "BLOCK sI\n jump sN()\nBLOCK tI\n branch %again, sI(), tP()", UNWIND),
    shape("irreducible", "BLOCK sI\n branch %rare, tI(), sN()\nBLOCK tI\n branch %again, sI(), tP()", UNWIND),
    shape(
        "side_doors",
        "BLOCK sI\n branch %rare, uI(), sN()\nBLOCK uI\n jump tI()\nBLOCK tI\n branch %again, vI(), tP()\nBLOCK vI\n branch %rare, uI(), sI()",
        UNWIND,
    ),
    shape(
        "returns_between_barriers",
        "BLOCK sI\n store %to, %x\n barrier\n branch %rare, tI, sN()\ntI:\n return",
        FINISH,
    ),
    shape(
        "barriers_in_nested_loops",
        "BLOCK sI\n barrier\n jump sN()\nBLOCK tI\n %some = barrier_count %again\n %all = icmp ne %some, 0\n branch %all, sI(), tP()",
        UNWIND,
    ),
];

impl Shape {
    /// The kernel `shape(out: ptr)` with this many steps.
    pub fn program(&self, steps: usize) -> String {
        let mut text = String::from(
            "wir 1\nkernel @shape(%out: ptr) {\n %t = local_id x\n %to = ptr_add %out, %t * 4\n jump s1(%t, 30)\n",
        );
        let mut blocks = 0;
        for step in 1..=steps + 1 {
            let pattern = if step <= steps { self.step } else { self.end };
            let numbered = [("I", step), ("N", step + 1), ("P", step - 1)]
                .iter()
                .fold(pattern.to_owned(), |text, (letter, number)| text.replace(letter, &number.to_string()));
            for line in numbered.lines() {
                let mut line = line.replace("()", "(%x, %fuel)");
                if let Some(name) = line.strip_prefix("BLOCK ") {
                    blocks += 1;
                    line = format!(
                        "{name}(%old: i32, %had: i32):\n %scaled = mul %old, 1664525\n %x = add %scaled, {blocks}\n \
                         %rare = icmp ult %x, 50000000\n %wants = icmp ult %x, 900000000\n %can = icmp sgt %had, 0\n \
                         %again = and %wants, %can\n %spent: i32 = zext %again\n %fuel = sub %had, %spent"
                    );
                }
                let local = line.replace('%', &format!("%b{blocks}_")).replace(&format!("%b{blocks}_to"), "%to");
                writeln!(text, "{local}").expect("a string takes any text");
            }
        }
        text + "out(%result: i32, %left: i32):\n store %to, %result\n return\n}\n"
    }
}
