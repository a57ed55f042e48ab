//! Float code whose result changes if anyone treats its arithmetic as exact or its values as finite.
//!
//! Every step is one that all devices round alike: no value is subnormal, and each divisor is a power of two.

use crate::writer::{I1, I32, Writer};
use warpline_ir::Type;

const F32: Type = Type::F32;

/// In postfix, over the values `a`, `b` and `c`.
const REGROUPINGS: [&str; 10] = [
    "a b fadd a fsub",
    "b a b fadd a fsub fsub",
    "a b fsub b fadd",
    "a 1024.0 fadd 1024.0 fsub",
    "a 1.0 fadd 3.0 fmul",
    "a 0.1 fmul 10.0 fmul",
    "a b fmul c fmul",
    "a b fmul c fadd",
    "a b fmul a c fmul fsub",
    "a b fadd c fadd a b c fadd fadd fsub",
];

/// As those, but the values may be infinite or NaN, and the result is a comparison's.
const SPECIAL_TESTS: [&str; 10] = [
    "a a une",
    "a a oeq",
    "a b ord",
    "a a fsub 0.0 oeq",
    "a 0.0 fmul 0.0 oeq",
    "a b fadd a ogt",
    "a b fmul inf oeq",
    "a 1e38 fmul inf olt",
    "a b uge",
    "a b fsub c ult",
];

impl Writer<'_> {
    pub fn rounding(&mut self) -> Option<()> {
        match self.below(8) {
            0 | 1 => {
                let (formula, values) = (self.pick(&REGROUPINGS), [(); 3].map(|()| self.dense_float()));
                let result = self.formula(formula, &values);
                self.absorb_float(&result);
            }
            2 => self.compensated_sum()?,
            3 | 4 => self.round_trip(),
            5 | 6 => {
                let (formula, values) = (self.pick(&SPECIAL_TESTS), [(); 3].map(|()| self.special_float()));
                let answer = self.formula(formula, &values);
                self.observe(answer, I1);
            }
            _ => self.extreme_division(),
        }
        Some(())
    }

    /// Fresh bits from the digest.
    fn noise(&mut self) -> String {
        let factor = 0x1234_5679 + 0x0046_8ace * self.below(256);
        emit!(self, I32, "mul {}, {factor}", emit!(self, I32, "add {}, {}", self.digest(), factor >> 7))
    }

    /// An `f32` of either sign, between 2^-7 and 2^9 in size, that uses all of its precision.
    fn dense_float(&mut self) -> String {
        let bits = emit!(self, I32, "and {}, 0x87ffffff", self.noise());
        emit!(self, F32, "bitcast {}", emit!(self, I32, "add {bits}, 0x3c000000"))
    }

    /// Often infinite or NaN, in a way that only shows at run time.
    fn special_float(&mut self) -> String {
        let (dense, noise) = (self.dense_float(), self.noise());
        let bits = emit!(self, I32, "or {}, 0x7f800000", emit!(self, I32, "and {noise}, 0x80400000"));
        let is_special = emit!(self, I1, "trunc {}", emit!(self, I32, "lshr {noise}, 16"));
        emit!(self, F32, "select {is_special}, {}, {dense}", emit!(self, F32, "bitcast {bits}"))
    }

    fn formula(&mut self, postfix: &str, values: &[String; 3]) -> String {
        let mut stack = Vec::new();
        for token in postfix.split(' ') {
            let mut pop = || stack.pop().expect("each formula is well formed");
            let value = match token {
                "a" | "b" | "c" => values[usize::from(token.as_bytes()[0] - b'a')].clone(),
                "fadd" | "fsub" | "fmul" => emit!(self, F32, "{token} {1}, {0}", pop(), pop()),
                _ if token.parse::<f32>().is_ok() => format!("f32 {token}"),
                _ => emit!(self, I1, "fcmp {token} {1}, {0}", pop(), pop()),
            };
            stack.push(value);
        }
        stack.remove(0)
    }

    /// Absorbs every bit of a finite value, but not the sign of a zero.
    fn absorb_float(&mut self, value: &str) {
        let bits = emit!(self, I32, "bitcast {value}");
        let is_zero = emit!(self, I1, "icmp eq {}, 0", emit!(self, I32, "shl {bits}, 1"));
        let word = emit!(self, I32, "select {is_zero}, i32 0, {bits}");
        self.absorb(&word, I32);
    }

    /// Kahan's sum. It has no product, so `contract` allows nothing.
    fn compensated_sum(&mut self) -> Option<()> {
        let (cells, first, flags) = (self.slot(8, 4), self.dense_float(), self.word("contract _"));
        put!(self, "store {cells}, {first}\n  store {cells} + 4, f32 0.0");
        self.counted_loop(|writer| {
            let [sum, error] = [0, 4].map(|offset| emit!(writer, F32, "load {cells} + {offset}"));
            let term = emit!(writer, F32, "fsub {flags} {}, {error}", writer.dense_float());
            let total = emit!(writer, F32, "fadd {flags} {sum}, {term}");
            let error =
                emit!(writer, F32, "fsub {flags} {}, {term}", emit!(writer, F32, "fsub {flags} {total}, {sum}"));
            put!(writer, "store {cells}, {total}\n  store {cells} + 4, {error}");
        })?;
        for offset in [0, 4] {
            let result = emit!(self, F32, "load {cells} + {offset}");
            self.absorb_float(&result);
        }
        Some(())
    }

    /// To a type with fewer bits of precision, and back.
    fn round_trip(&mut self) {
        let whole = emit!(self, I32, "ashr {}, 2", self.noise());
        let back = match self.below(4) {
            0 => emit!(self, I32, "fptosi {}", emit!(self, F32, "sitofp {whole}")),
            1 => {
                let narrow = emit!(self, F32, "fconvert {}", emit!(self, Type::F64, "sitofp {whole}"));
                emit!(self, I32, "fptosi {}", emit!(self, Type::F64, "fconvert {narrow}"))
            }
            _ => {
                let ty = self.pick(&[Type::F16, Type::F16, Type::BF16]);
                let narrow = emit!(self, ty, "fconvert {}", self.dense_float());
                emit!(self, I32, "bitcast {}", emit!(self, F32, "fconvert {narrow}"))
            }
        };
        self.observe(back, I32);
    }

    /// The reciprocal of 2^127 is subnormal, and so a device that divides by multiplying may lose it.
    fn extreme_division(&mut self) {
        let dividend = emit!(self, F32, "fmul {}, {:?}", self.dense_float(), 2f32.powi(100));
        let [a, b] = [(); 2].map(|()| format!("f32 {:?}", self.pick(&[1.0, -1.0, 0.5, 0.25]) * 2f32.powi(127)));
        let divisor = if self.one_in(3) { a } else { emit!(self, F32, "select {}, {a}, {b}", self.condition()) };
        let quotient = emit!(self, F32, "fdiv {dividend}, {divisor}");
        self.absorb_float(&quotient);
    }
}
