//! The output buffer, and how registers, operands and types are spelled.

use warpline_ir::{Space, Type};

/// A kind of register. Integers and floats share them; each instruction says how it reads its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Pred,
    /// Holds `i8` too, with unspecified upper bits.
    B16,
    B32,
    B64,
}

impl Class {
    pub const ALL: [Class; 4] = [Class::Pred, Class::B16, Class::B32, Class::B64];

    /// The class of one lane of `ty`.
    #[inline]
    pub fn of(ty: Type) -> Self {
        match ty.bits() {
            1 => Self::Pred,
            8 | 16 => Self::B16,
            64 if !ty.is_short_ptr() => Self::B64,
            _ => Self::B32,
        }
    }

    pub const fn prefix(self) -> &'static str {
        const PREFIXES: &[&str; 4] = &["%p", "%rs", "%r", "%rd"];
        PREFIXES[self as usize]
    }

    /// The type of a move.
    pub fn suffix(self) -> &'static str {
        static SUFFIXES: [&str; 4] = [".pred", ".b16", ".b32", ".b64"];
        SUFFIXES[self as usize]
    }
}

/// Each class's prefix as a little-endian word, and its length.
const PACKED_PREFIXES: [(u32, usize); 4] = {
    const fn packed(class: Class) -> (u32, usize) {
        let bytes = class.prefix().as_bytes();
        (u32::from_le_bytes([bytes[0], bytes[1], if bytes.len() > 2 { bytes[2] } else { 0 }, 0]), bytes.len())
    }
    [packed(Class::Pred), packed(Class::B16), packed(Class::B32), packed(Class::B64)]
};

/// In a register a short pointer is a 32-bit offset into a window. Offset 0 is valid, so this is null.
pub const SHORT_NULL: i64 = -1;
/// As an integer or in memory, null is 0 and any other short pointer is its offset plus this.
pub const SHORT_BASE: i64 = 1 << 32;

/// A register; for a vector, the first of consecutive ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Reg {
    pub class: Class,
    pub number: u32,
}

impl Reg {
    pub fn lane(self, lane: u32) -> Self {
        Self { number: self.number + lane, ..self }
    }
}

/// A name that the emitter makes up: a prefix, which starts with `$`, and a number.
#[derive(Clone, Copy)]
pub struct Local(pub &'static str, pub u32);

/// An operand.
#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Reg(Reg),
    Int(i64),
    F32(u32),
    F64(u64),
    Name(&'a str),
    Local(Local),
    /// `[base+offset]`
    At(&'a Arg<'a>, i64),
    /// `{a, b}`
    List(&'a [Arg<'a>]),
}

/// How an instruction reads an integer.
#[derive(Clone, Copy)]
pub enum View {
    Bits,
    Signed,
    Unsigned,
}

/// The suffix for one lane of `ty`; floats have their own in every view but `Bits`.
pub fn suffix(ty: Type, view: View) -> &'static str {
    static INTS: [[&str; 4]; 3] =
        [[".b8", ".b16", ".b32", ".b64"], [".s8", ".s16", ".s32", ".s64"], [".u8", ".u16", ".u32", ".u64"]];
    match (ty.lane(), view) {
        (Type::I1, _) => ".pred",
        (Type::F16, View::Signed | View::Unsigned) => ".f16",
        (Type::BF16, View::Signed | View::Unsigned) => ".bf16",
        (Type::F32, View::Signed | View::Unsigned) => ".f32",
        (Type::F64, View::Signed | View::Unsigned) => ".f64",
        _ if ty.is_short_ptr() => INTS[view as usize][2],
        (lane, _) => INTS[view as usize][lane.bytes().max(1).ilog2() as usize],
    }
}

/// The suffix for loading, storing or selecting one lane of `ty`.
pub fn data_suffix(ty: Type) -> &'static str {
    suffix(ty, if ty.is_float() && ty.bits() == 16 { View::Bits } else { View::Unsigned })
}

pub fn space_suffix(space: Space) -> &'static str {
    match space {
        Space::Generic => "",
        Space::Global => ".global",
        Space::Shared => ".shared",
        Space::Constant => ".const",
        Space::Private => ".local",
        Space::Cluster => ".shared::cluster",
        _ => unreachable!("the verifier lets no access, cast or global be in tensor memory"),
    }
}

/// PTX text as it is being written.
pub struct Text(Vec<u8>);

impl Text {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Moves what was written since `from` back to `to`.
    pub fn move_tail(&mut self, from: usize, to: usize) {
        self.0[to..].rotate_left(from - to);
    }

    #[inline]
    pub fn str(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.str(itoa::Buffer::new().format(number))
    }

    /// Most of the text is registers, so each is put together in a word and copied whole, without a call of `memcpy`.
    #[inline]
    fn register(&mut self, Reg { class, number }: Reg) -> &mut Self {
        if number >= 1000 {
            return self.late_register(class, number);
        }
        let len = 1 + usize::from(number >= 10) + usize::from(number >= 100);
        let three_digits =
            u32::from_le_bytes(*b"000\0") + (number / 100) + ((number / 10 % 10) << 8) + ((number % 10) << 16);
        let digits = u64::from(three_digits >> (8 * (3 - len)));
        let (prefix, prefix_len) = PACKED_PREFIXES[class as usize];
        let end = self.0.len() + prefix_len + len;
        self.0.extend_from_slice(&(digits << (8 * prefix_len) | u64::from(prefix)).to_le_bytes());
        self.0.truncate(end);
        self
    }

    #[inline(never)]
    fn late_register(&mut self, class: Class, number: u32) -> &mut Self {
        self.str(class.prefix()).number(number)
    }

    fn hex(&mut self, bits: u64, digits: u32) -> &mut Self {
        self.0.extend((0..digits).rev().map(|digit| b"0123456789ABCDEF"[(bits >> (4 * digit)) as usize & 15]));
        self
    }

    /// `+offset`, unless that is zero.
    pub fn offset(&mut self, offset: i64) -> &mut Self {
        if offset == 0 { self } else { self.str("+").number(offset) }
    }

    pub fn arg(&mut self, arg: Arg) -> &mut Self {
        match arg {
            Arg::Reg(reg) => self.register(reg),
            Arg::Int(number) => self.number(number),
            Arg::F32(bits) => self.str("0f").hex(bits.into(), 8),
            Arg::F64(bits) => self.str("0d").hex(bits, 16),
            Arg::Name(name) => self.str(name),
            Arg::Local(Local(prefix, number)) => self.str(prefix).number(number),
            Arg::At(base, offset) => self.str("[").arg(*base).offset(offset).str("]"),
            Arg::List(args) => self.str("{").args(args).str("}"),
        }
    }

    /// Separated by commas.
    pub fn args(&mut self, args: &[Arg]) -> &mut Self {
        for (i, &arg) in args.iter().enumerate() {
            match arg {
                Arg::Reg(reg) => self.comma(i).register(reg),
                _ => self.comma(i).arg(arg),
            };
        }
        self
    }

    /// What precedes the item of a list at `position`.
    pub fn comma(&mut self, position: usize) -> &mut Self {
        if position == 0 { self } else { self.str(", ") }
    }

    /// One instruction: the parts of its opcode, then its operands.
    pub fn inst(&mut self, opcode: &[&str], args: &[Arg]) {
        self.str("\t");
        for part in opcode {
            self.str(part);
        }
        if !args.is_empty() {
            self.str(" ").args(args);
        }
        self.str(";\n");
    }

    /// `.align A .b8 name[N]`. PTX has no empty arrays.
    pub fn byte_array(&mut self, name: Arg, size: u64, align: u32) -> &mut Self {
        self.str(".align ").number(align).str(" .b8 ").arg(name).str("[").number(size.max(1)).str("]")
    }
}
