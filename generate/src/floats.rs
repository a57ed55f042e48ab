//! Float expressions whose results are the same bits on every device that the dialect allows.

use crate::numbers::with_lanes_of;
use crate::writer::{I1, I32, Writer};
use warpline_ir::Type;

impl Writer<'_> {
    pub fn float_constant(&mut self, ty: Type) -> String {
        if self.tame_floats {
            format!("{ty} {}", self.word("1.0 0.0 -1.0 2.0 0.5 -0.0 -2.5 3.5 1.5"))
        } else if self.one_in(4) {
            format!("{ty} {:#x}", self.interesting(ty.as_int()) as u64 & ty.mask())
        } else {
            format!("{ty} {}", self.word("1.0 0.0 -0.0 -1.0 2.0 0.5 3.0 0.1 -2.5 1000.0 inf -inf nan"))
        }
    }

    /// A tame float from some bits of an integer.
    pub fn tame_from(&mut self, integer: &str, from: Type, ty: Type) -> String {
        let small = match from.lane() {
            I1 => integer.into(),
            _ => emit!(self, from, "{} {integer}, {}", self.word("lshr ashr"), from.bits() - 3),
        };
        let small = if from.lane() == I1 { small } else { emit!(self, from, "srem {small}, 8") };
        let whole = emit!(self, ty, "sitofp {small}");
        emit!(self, ty, "fmul {whole}, 0.5")
    }

    /// Replaces the values whose sign or payload is unspecified.
    pub fn canonical(&mut self, value: &str, ty: Type) -> String {
        if !ty.is_float() {
            return value.into();
        }
        let is_vague =
            emit!(self, ty.as_bool(), "fcmp {} {value}, {ty} 0.0", if self.tame_floats { "oeq" } else { "uno" });
        emit!(self, ty, "select {is_vague}, {ty} 3.0, {value}")
    }

    pub fn float_bits(&mut self, value: &str, ty: Type) -> String {
        emit!(self, ty.as_int(), "bitcast {}", self.canonical(value, ty))
    }

    fn clamped(&mut self, value: &str, ty: Type, bound: f32) -> String {
        let below = emit!(self, ty, "fmin {value}, {bound:?}");
        emit!(self, ty, "fmax {below}, {:?}", -bound)
    }

    pub fn conversion_to_float(&mut self, ty: Type, depth: u32) -> String {
        let lane = if self.one_in(2) { self.any_float() } else { self.any_integer() };
        let from = with_lanes_of(lane, ty);
        let value = self.number(from, depth);
        match from {
            _ if from == ty => value,
            _ if from.is_float() => emit!(self, ty, "fconvert {value}"),
            _ if self.tame_floats && lane != I1 && self.one_in(2) => {
                emit!(self, ty, "uitofp {}", emit!(self, from, "and {value}, 3"))
            }
            _ if self.tame_floats => self.tame_from(&value, from, ty),
            _ if from == ty.as_int() && self.one_in(2) => emit!(self, ty, "bitcast {value}"),
            _ => emit!(self, ty, "{} {value}", self.word("sitofp uitofp")),
        }
    }

    pub fn float_to_integer(&mut self, value: &str, from: Type, ty: Type) -> String {
        match self.below(4) {
            0 if ty.lane() != I1 => emit!(self, ty, "fptosi {}", self.clamped(value, from, 100.0)),
            1 if ty.lane() != I1 => {
                let size = emit!(self, from, "fabs {}", self.clamped(value, from, 200.0));
                emit!(self, ty, "fptoui {size}")
            }
            2 => {
                let bits = self.float_bits(value, from);
                self.resize(&bits, from.as_int(), ty)
            }
            _ => {
                let powers = if from.lane() == Type::F16 { &[0, 6, 14][..] } else { &[0, 6, 14, 30, 31, 62, 63] };
                let scaled = emit!(self, from, "fmul {value}, {:?}", 2f64.powi(self.pick(powers)));
                emit!(self, ty, "{} {scaled}", self.word("fptosi_sat fptoui_sat"))
            }
        }
    }

    pub fn float_arithmetic(&mut self, ty: Type, depth: u32) -> String {
        let (a, tame) = (self.number(ty, depth), self.tame_floats);
        let flags = if tame { self.word("_ _ _ contract fast nnan nsz") } else { "" };
        let exact = match self.below(12) {
            0..=3 => emit!(self, ty, "{} {flags} {a}, {}", self.word("fadd fsub fmul"), self.second(ty, depth)),
            4 => emit!(self, ty, "fma {flags} {a}, {}, {}", self.second(ty, depth), self.second(ty, depth)),
            5 if tame => {
                let divisor = emit!(self, ty, "select {}, {ty} -2.0, {ty} 0.5", self.condition());
                emit!(self, ty, "fdiv {a}, {}", self.pick(&[divisor, "2.0".into()]))
            }
            5 => emit!(self, ty, "fdiv {a}, {}", self.second(ty, depth)),
            6 => {
                let extreme = emit!(self, ty, "{} {a}, {}", self.word("fmin fmax"), self.second(ty, depth));
                // Of two zeros it may be either.
                return if tame { extreme } else { emit!(self, ty, "fadd {extreme}, 0.0") };
            }
            7 => {
                let sign = self.number(ty, depth);
                return emit!(self, ty, "copysign {a}, {}", self.canonical(&sign, ty));
            }
            8 if tame => emit!(self, ty, "sqrt {}", emit!(self, ty, "fmul {a}, {a}")),
            8 => emit!(self, ty, "sqrt {a}"),
            9 => emit!(self, ty, "{} {a}", self.word("floor ceil ftrunc round_even")),
            _ => return emit!(self, ty, "{} {a}", self.word("fneg fabs")),
        };
        if !tame {
            return exact;
        }
        let halves = emit!(self, ty, "floor {}", emit!(self, ty, "fadd {exact}, {exact}"));
        let rounded = emit!(self, ty, "fmul {halves}, 0.5");
        self.clamped(&rounded, ty, 3.5)
    }

    /// At 1 and 4, eight times each approximation is far from where rounding would differ.
    pub fn approximate(&mut self) {
        let input = emit!(self, Type::F32, "select {}, f32 1.0, f32 4.0", self.condition());
        let rough = emit!(self, Type::F32, "approx_{} {input}", self.word("rcp rsqrt exp2 log2 sin cos"));
        let whole = emit!(self, Type::F32, "round_even {}", emit!(self, Type::F32, "fmul {rough}, 8.0"));
        let integer = emit!(self, I32, "fptosi {whole}");
        self.observe(integer, I32);
    }
}
