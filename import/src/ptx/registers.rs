//! Registers and operands. A register is a variable that holds bits; each instruction says how it reads them.

use super::statements::Reader;
use super::syntax::Operand;
use rustc_hash::FxHashMap;
use warpline_ir::{Block, Builder, Op, Space, Symbol, Type, Value, Var};

/// What a name or a `$N` stands for.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "ptx"), allow(dead_code, reason = "only files have parameters"))]
pub enum Binding {
    Register(Var),
    /// A register of 128 bits, its low half first. Only instructions that pass through can use it.
    Wide([Var; 2]),
    /// An operand of the `asm`. It keeps its type, so that a pointer stays one.
    Input(Value),
    /// A variable or a function, by its address.
    Address(Value),
    /// A parameter that is one number, which `ld.param` and `st.param` reach as they would a register.
    Parameter(Var),
    Label(Block),
}

/// What a file declares outside its functions, and the type of each one's address.
pub type Symbols<'a> = FxHashMap<&'a str, (Symbol, Type)>;

/// What one pair of braces declares.
#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Binding>,
    /// For a declaration such as `%r<100>`, its type and its count. Each register gets its name when it is first used.
    ranges: FxHashMap<&'a str, (&'a str, u32)>,
}

#[derive(Default)]
pub struct Registers<'a> {
    pub arguments: Vec<Binding>,
    /// The open scopes, outermost first.
    scopes: Vec<Scope<'a>>,
    /// Each `int_to_ptr` of a local or a constant address. In a file those are generic addresses, or their low halves.
    pub short_addresses: Vec<Value>,
}

/// The IR's type for one of PTX's, and whether it is a signed integer. Packed halves are an `i32`.
pub fn scalar_type(name: &str) -> Option<(Type, bool)> {
    let ty = match name {
        "pred" => Type::I1,
        "f16x2" | "bf16x2" => Type::I32,
        "f16" | "bf16" | "f32" | "f64" => Type::from_name(name)?,
        _ => Type::int(name.strip_prefix(['b', 'u', 's'])?.parse().ok().filter(|&bits| bits >= 8)?)?,
    };
    Some((ty, name.starts_with('s')))
}

/// A pointer in the generic space, with no cast there and back.
pub fn to_generic(b: &mut Builder, pointer: Value) -> Value {
    let is_cast = b[pointer].op == Op::SpaceCast && b.ty(pointer) != Type::PTR;
    if is_cast { b[pointer].args[0] } else { b.convert(Op::SpaceCast, Type::PTR, pointer) }
}

impl<'a> Registers<'a> {
    pub fn open_scope(&mut self) {
        self.scopes.push(Scope::default());
    }

    pub fn close_scope(&mut self) {
        self.scopes.pop();
    }

    pub fn bind(&mut self, name: &'a str, binding: Binding) {
        self.scopes.last_mut().and_then(|scope| scope.names.insert(name, binding));
    }
}

impl<'a> Reader<'a> {
    pub fn declare(&mut self, ty: &'a str, name: &'a str, count: Option<u32>) -> Option<()> {
        // Outside the braces of inline PTX, a register is there for later templates too.
        if self.is_inline() && self.registers.scopes.len() == 1 {
            return None;
        }
        let register = self.new_register(ty)?;
        match count {
            Some(count) => _ = self.registers.scopes.last_mut()?.ranges.insert(name, (ty, count)),
            None => self.registers.bind(name, register),
        }
        Some(())
    }

    fn new_register(&mut self, ty: &str) -> Option<Binding> {
        Some(match ty {
            "b128" => Binding::Wide([(); 2].map(|()| self.b.variable(Type::I64))),
            _ => Binding::Register(self.b.variable(scalar_type(ty)?.0.as_int())),
        })
    }

    pub fn binding(&mut self, operand: &Operand<'a>) -> Option<Binding> {
        let name = match *operand {
            Operand::Argument(position) => return self.registers.arguments.get(position).copied(),
            Operand::Name(name) => name,
            _ => return None,
        };
        for depth in (0..self.registers.scopes.len()).rev() {
            let scope = &self.registers.scopes[depth];
            if let Some(&binding) = scope.names.get(name) {
                return Some(binding);
            }
            let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
            if let Some(&(ty, count)) = scope.ranges.get(stem)
                && name[stem.len()..].parse().is_ok_and(|index: u32| index < count)
            {
                let register = self.new_register(ty)?;
                self.registers.scopes[depth].names.insert(name, register);
                return Some(register);
            }
        }
        Some(Binding::Address(match *self.context.symbols?.get(name)? {
            (Symbol::Global(global), ty) => self.b.global_addr(ty, global),
            (Symbol::Func(func), _) => self.b.func_addr(func),
        }))
    }

    pub fn is_predicate(&mut self, operand: &Operand<'a>) -> bool {
        match self.binding(operand) {
            Some(Binding::Register(register)) => self.b.vars[register] == Type::I1,
            Some(Binding::Input(value)) => self.b.ty(value) == Type::I1,
            _ => matches!(operand, Operand::Not(_)),
        }
    }

    /// An operand's value in its own type; `None` for a number, which has none.
    pub fn own_value(&mut self, operand: &Operand<'a>) -> Option<Value> {
        match (self.binding(operand), operand) {
            (Some(Binding::Register(register)), _) => Some(self.b.get(register)),
            (Some(Binding::Input(value) | Binding::Address(value)), _) => Some(value),
            // Its address, for which it needs a place in memory.
            (Some(Binding::Parameter(parameter)), _) => {
                let (slot, contents) = (self.b.slot(8, 8), self.b.get(parameter));
                self.b.store(slot, contents);
                Some(slot)
            }
            (None, Operand::Name(name)) => self.special_register(name),
            (Some(Binding::Wide(_) | Binding::Label(_)) | None, _) => None,
        }
    }

    /// An operand, read as a `ty`.
    pub fn value(&mut self, operand: &Operand<'a>, ty: Type) -> Option<Value> {
        let value = match *operand {
            Operand::Integer(number) if ty.is_float() => self.b.float(ty, number as i64 as f64),
            Operand::Integer(number) if ty == Type::I1 => self.b.constant(ty, (number != 0).into()),
            Operand::Integer(number) => self.b.constant(ty.as_int(), number),
            Operand::Single(bits) if ty == Type::F64 => self.b.float(ty, f32::from_bits(bits).into()),
            Operand::Single(bits) => self.b.constant(Type::I32, bits.into()),
            Operand::Double(bits) if ty.is_float() && ty != Type::F64 => self.b.float(ty, f64::from_bits(bits)),
            Operand::Double(bits) => self.b.constant(Type::I64, bits),
            Operand::Not(ref predicate) if ty == Type::I1 => {
                let predicate = self.value(predicate, ty)?;
                self.b.not(predicate)
            }
            Operand::Sum(ref terms) if !ty.is_float() => {
                let (base, offset) = (self.value(&terms[0], ty)?, self.number(&terms[1])?);
                if ty.is_ptr() { self.b.ptr_offset(base, offset) } else { self.b.add(base, offset) }
            }
            Operand::Name(_)
                if ty == Type::PTR
                    && let Some(Binding::Address(address)) = self.binding(operand) =>
            {
                self.b.convert(Op::SpaceCast, ty, address)
            }
            _ => self.own_value(operand)?,
        };
        self.convert(value, ty, false)
    }

    /// An operand that must be a constant.
    pub fn number(&mut self, operand: &Operand<'a>) -> Option<i64> {
        if let Operand::Integer(number) = *operand {
            return Some(number as i64);
        }
        let value = self.own_value(operand)?;
        self.b.as_int(value)
    }

    /// Writes a register, where the guard holds. A wider one gets the value's sign or zeros.
    pub fn set(&mut self, operand: &Operand<'a>, value: Value, is_signed: bool) -> Option<()> {
        if *operand == Operand::Sink {
            return Some(());
        }
        let Binding::Register(register) = self.binding(operand)? else { return None };
        let mut bits = self.convert(value, self.b.vars[register], is_signed)?;
        if let Some(guard) = self.guard {
            let old = self.b.get(register);
            bits = self.b.select(guard, bits, old);
        }
        self.b.set(register, bits);
        Some(())
    }

    /// The same bits in another type. A register may be wider than what an instruction reads or writes of it.
    pub fn convert(&mut self, value: Value, to: Type, is_signed: bool) -> Option<Value> {
        let (is_in_file, from, b) = (!self.is_inline(), self.b.ty(value), &mut self.b);
        if from == to {
            return Some(value);
        }
        let is_device = |ty: Type| matches!(ty.space(), Some(Space::Generic | Space::Global));
        let is_short = |ty: Type| is_in_file && matches!(ty.space(), Some(Space::Private | Space::Constant));
        let is_tensor = |ty: Type| ty.space() == Some(Space::Tensor);
        Some(match (from.is_ptr(), to.is_ptr()) {
            _ if (from == Type::I1) != (to == Type::I1) => return None,
            // A global address is a generic one too, but an offset into another space is not.
            (true, true) if is_tensor(from) || is_tensor(to) || (is_device(to) && !is_device(from)) => return None,
            (true, true) => {
                let generic = b.convert(Op::SpaceCast, Type::PTR, value);
                b.convert(Op::SpaceCast, to, generic)
            }
            (true, false) if from.has_offsets() => {
                let offset = b.convert(Op::PtrToOffset, Type::I32, value);
                return self.convert(offset, to, true);
            }
            (true, false) if is_device(from) || is_short(from) => {
                let generic = to_generic(b, value);
                let address = b.convert(Op::PtrToInt, Type::I64, generic);
                return self.convert(address, to, false);
            }
            (false, true) if to.has_offsets() => {
                let offset = self.convert(value, Type::I32, false)?;
                self.b.convert(Op::OffsetToPtr, to, offset)
            }
            (false, true) if is_device(to) && from.bits() == 64 => {
                let generic = b.reinterpret(Type::PTR, value);
                b.convert(Op::SpaceCast, to, generic)
            }
            (false, true) if is_short(to) => {
                let address = b.resize_unsigned(Type::I64, value);
                let generic = b.convert(Op::IntToPtr, Type::PTR, address);
                self.registers.short_addresses.push(generic);
                b.convert(Op::SpaceCast, to, generic)
            }
            (true, false) | (false, true) => return None,
            // Some operands must stay constants.
            (false, false) if let Some(bits) = b.as_const(value) => {
                b.constant(to, if is_signed { from.signed(bits) as u64 } else { bits })
            }
            (false, false) => {
                let bits = b.reinterpret(from.as_int(), value);
                let bits =
                    if is_signed { b.resize_signed(to.as_int(), bits) } else { b.resize_unsigned(to.as_int(), bits) };
                b.reinterpret(to, bits)
            }
        })
    }
}
