//! Expressions of any number type, and integer arithmetic.

use crate::choices::scramble;
use crate::writer::{I1, I32, I64, Kind, Role, Writer};
use warpline_ir::Type;

const INTEGERS: [Type; 5] = [I32, I64, Type::I8, Type::I16, I1];
const FLOATS: [Type; 4] = [Type::F32, Type::F16, Type::BF16, Type::F64];

pub fn with_lanes_of(lane: Type, other: Type) -> Type {
    lane.with_lanes(other.lanes()).expect("a number")
}

pub fn literal(ty: Type, number: i64) -> String {
    format!("{ty} {}", ty.signed(number as u64 & ty.mask()))
}

impl Writer<'_> {
    pub fn any_integer(&mut self) -> Type {
        self.pick(&INTEGERS)
    }

    pub fn any_float(&mut self) -> Type {
        self.pick(&FLOATS)
    }

    pub fn any_type(&mut self) -> Type {
        let lane = if self.one_in(3) { self.any_float() } else { self.any_integer() };
        lane.with_lanes(self.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 4])).expect("a number")
    }

    pub fn favoured_type(&mut self) -> Type {
        self.pick(&self.palette.clone())
    }

    pub fn interesting(&mut self, ty: Type) -> i64 {
        let (kind, detail) = (self.below(10), self.below(256));
        let power = 1i64 << (detail % ty.bits());
        match kind {
            0..=2 => [0, 1, 2, -1, 3, 4, 8, -2][detail as usize % 8],
            3 => i64::from(detail % 40) - 6,
            4 => power,
            5 => power.wrapping_sub(1),
            6 => power.wrapping_neg(),
            7 => (1i64 << (ty.bits() - 1)).wrapping_add(i64::from(detail % 4) - 2),
            8 => [0xff, 0x100, 0xffff, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 1 << 32, -128][detail as usize % 8],
            _ => scramble(detail.into()) as i64,
        }
    }

    pub fn constant(&mut self, ty: Type) -> String {
        if ty.is_float() { self.float_constant(ty) } else { literal(ty, self.interesting(ty)) }
    }

    /// A value that is in scope, or is made from one.
    pub fn known(&mut self, ty: Type) -> String {
        let fitting = self.draft.scope.values.iter().filter(|value| value.kind == Kind::Number(ty));
        let names = Vec::from_iter(fitting.map(|value| value.name.clone()));
        self.recent(&names).unwrap_or_else(|| {
            let made = self.spread(&self.digest(), ty);
            self.keep(made.clone(), Kind::Number(ty), Role::Fixed);
            made
        })
    }

    /// A value of any type from the bits of an `i32`.
    fn spread(&mut self, word: &str, ty: Type) -> String {
        if ty.is_vector() {
            let lanes = Vec::from_iter((0..ty.lanes()).map(|lane| {
                let part = emit!(self, I32, "lshr {word}, {}", 5 * lane);
                self.spread(&part, ty.lane())
            }));
            emit!(self, ty, "vector {}", lanes.join(", "))
        } else if ty.is_float() {
            self.tame_from(word, I32, ty)
        } else if ty == I64 {
            let wide = emit!(self, I64, "sext {word}");
            emit!(self, I64, "mul {wide}, 0x1234567c9")
        } else {
            self.resize(word, I32, ty)
        }
    }

    pub fn resize(&mut self, value: &str, from: Type, to: Type) -> String {
        match from.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => value.into(),
            std::cmp::Ordering::Greater => emit!(self, to, "trunc {value}"),
            std::cmp::Ordering::Less => emit!(self, to, "{} {value}", self.word("zext sext")),
        }
    }

    /// Makes the digest depend on a value.
    pub fn absorb(&mut self, value: &str, ty: Type) {
        if ty.is_vector() {
            for lane in 0..ty.lanes() {
                let part = emit!(self, ty.lane(), "extract {value}, {lane}");
                self.absorb(&part, ty.lane());
            }
            return;
        }
        let word = match ty {
            _ if ty.is_float() => {
                let bits = self.float_bits(value, ty);
                return self.absorb(&bits, ty.as_int());
            }
            I32 => value.into(),
            I64 => {
                let high = emit!(self, I64, "lshr {value}, 32");
                let high = emit!(self, I32, "trunc {high}");
                self.absorb(&high, I32);
                emit!(self, I32, "trunc {value}")
            }
            _ => emit!(self, I32, "zext {value}"),
        };
        let scaled = emit!(self, I32, "mul {}, 1000003", self.digest());
        self.scope().values[0].name = emit!(self, I32, "add {scaled}, {word}");
    }

    /// Absorbs a value, and lets later code use it.
    pub fn observe(&mut self, value: String, ty: Type) {
        self.absorb(&value, ty);
        self.keep(value, Kind::Number(ty), Role::Fixed);
    }

    pub fn number(&mut self, ty: Type, depth: u32) -> String {
        let start = self.choices.position();
        let value = match self.below(if depth == 0 { 3 } else { 16 }) {
            0 | 1 => self.known(ty),
            2 => self.constant(ty),
            choice => {
                let value = self.operation(choice, ty, depth - 1);
                self.keep(value.clone(), Kind::Number(ty), Role::Fixed);
                value
            }
        };
        self.choices.close_span(start);
        value
    }

    fn operation(&mut self, choice: u32, ty: Type, depth: u32) -> String {
        match choice {
            3 => {
                let chooser = self.pick(&[I1, ty.as_bool()]);
                let (condition, a, b) = (self.comparison(chooser, depth), self.number(ty, depth), self.number(ty, 0));
                emit!(self, ty, "select {condition}, {a}, {b}")
            }
            4 => self.load_of(ty).unwrap_or_else(|| self.known(ty)),
            5 if ty.is_vector() && self.one_in(2) => {
                let lanes = Vec::from_iter((0..ty.lanes()).map(|_| self.number(ty.lane(), depth / 2)));
                emit!(self, ty, "vector {}", lanes.join(", "))
            }
            5 if ty.is_vector() => {
                let (vector, lane) = (self.number(ty, depth), self.number(ty.lane(), depth));
                emit!(self, ty, "insert {vector}, {lane}, {}", self.below(ty.lanes()))
            }
            5 if self.one_in(4) => {
                let vector = ty.with_lanes(2 + self.below(3)).expect("a number");
                emit!(self, ty, "extract {}, {}", self.number(vector, depth), self.below(vector.lanes()))
            }
            6 | 7 if ty.is_float() => self.conversion_to_float(ty, depth),
            _ if ty.is_float() => self.float_arithmetic(ty, depth),
            5..=7 => {
                let lane = if self.one_in(2) { self.favoured_type().lane() } else { self.any_integer() };
                let from = with_lanes_of(lane, ty);
                let value = self.number(from, depth);
                if from.is_float() { self.float_to_integer(&value, from, ty) } else { self.resize(&value, from, ty) }
            }
            8..=12 if ty.lane() == I1 => self.comparison(ty, depth),
            8 => self.promised(ty, depth),
            9 if ty.lane() != I1 => self.idiom(ty, depth),
            _ => self.integer_arithmetic(ty, depth),
        }
    }

    pub fn comparison(&mut self, ty: Type, depth: u32) -> String {
        let of = with_lanes_of(self.favoured_type().lane(), ty);
        let (a, b) = (self.number(of, depth), self.second(of, depth));
        if of.is_float() {
            let cond = self.word("olt oeq one ole ogt oge ord false ueq une ult ule ugt uge uno true");
            emit!(self, ty, "fcmp {cond} {a}, {b}")
        } else {
            emit!(self, ty, "icmp {} {a}, {b}", self.word("slt eq ne sle sgt sge ult ule ugt uge"))
        }
    }

    /// An `i1` that threads often differ on.
    pub fn condition(&mut self) -> String {
        match self.below(4) {
            0 => {
                let bit = emit!(self, I32, "and {}, {}", self.digest(), 1 << self.below(16));
                emit!(self, I1, "icmp ne {bit}, 0")
            }
            1 => self.number(I1, 2),
            _ => self.comparison(I1, 1),
        }
    }

    /// A second operand, which most folding rules want constant.
    pub fn second(&mut self, ty: Type, depth: u32) -> String {
        if self.one_in(3) { self.constant(ty) } else { self.number(ty, depth.saturating_sub(1)) }
    }

    fn integer_arithmetic(&mut self, ty: Type, depth: u32) -> String {
        let a = self.number(ty, depth);
        match self.below(12) {
            0..=4 => emit!(self, ty, "{} {a}, {}", self.word("add sub mul and or xor add and"), self.second(ty, depth)),
            5 | 6 => {
                let amount = match self.below(3) {
                    0 | 1 => literal(ty, self.below(ty.bits()).into()),
                    _ => emit!(self, ty, "and {}, {}", self.number(ty, depth), ty.bits() - 1),
                };
                emit!(self, ty, "{} {a}, {amount}", self.word("shl lshr ashr"))
            }
            7 if ty.lane() != I1 => {
                let divisor = match ty.signed(self.interesting(ty) as u64 & ty.mask()) {
                    -1..=0 | 4 => {
                        let any = self.number(ty, depth);
                        let next = emit!(self, ty, "add {any}, 1");
                        let is_unsafe = emit!(self, ty.as_bool(), "icmp ule {next}, 1");
                        emit!(self, ty, "select {is_unsafe}, {ty} 3, {any}")
                    }
                    number => literal(ty, number),
                };
                emit!(self, ty, "{} {a}, {divisor}", self.word("udiv sdiv urem srem"))
            }
            8 => emit!(self, ty, "{} {a}", self.word("abs popcount clz ctz bit_reverse byte_swap")),
            9 if self.one_in(2) => {
                emit!(self, ty, "{} {a}, {}, {}", self.word("fshl fshr"), self.number(ty, 0), self.second(ty, 0))
            }
            _ => emit!(self, ty, "{} {a}, {}", self.word("smin smax umin umax smulhi umulhi"), self.second(ty, depth)),
        }
    }

    /// An operation with a promise that its operands keep, or that it breaks only where its result is not used.
    fn promised(&mut self, ty: Type, depth: u32) -> String {
        let (a, half) = (self.number(ty, depth), ty.bits() / 2);
        let (op, flag) = (self.word("add mul sub shl"), self.word("nsw nuw"));
        match self.below(4) {
            0 => {
                let shift = self.below(half);
                let multiple = emit!(self, ty, "and {a}, {}", -1i64 << shift);
                let (op, by) =
                    self.pick(&[("lshr", shift), ("ashr", shift), ("udiv", 1 << shift), ("sdiv", 1 << shift)]);
                emit!(self, ty, "{op} exact {multiple}, {by}")
            }
            1 => {
                let b = literal(ty, self.below(ty.bits()).into());
                let (broken, plain) = (emit!(self, ty, "{op} {flag} {a}, {b}"), emit!(self, ty, "{op} {a}, {b}"));
                let unused = self.pick(&[broken, format!("{ty} undef")]);
                emit!(self, ty, "select {}, {unused}, {plain}", self.never())
            }
            _ => {
                let small = emit!(self, ty, "{} {a}, {half}", if flag == "nsw" { "ashr" } else { "lshr" });
                let by = i64::from(self.below(half));
                match (op, flag) {
                    ("sub", "nuw") => emit!(self, ty, "sub nuw {}, {small}", literal(ty, -1 - by)),
                    ("add" | "mul", "nsw") if self.one_in(2) => emit!(self, ty, "{op} nsw {small}, {}", -by),
                    _ => emit!(self, ty, "{op} {flag} {small}, {by}"),
                }
            }
        }
    }

    /// An `i1` that is false for a reason that no compiler here knows: no square is 2 modulo 4.
    pub fn never(&mut self) -> String {
        let any = self.known(I32);
        let square = emit!(self, I32, "mul {any}, {any}");
        let low = emit!(self, I32, "and {square}, 3");
        emit!(self, I1, "icmp eq {low}, 2")
    }
}
