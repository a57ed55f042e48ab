//! Registers and operands. A register is a variable that holds bits; each instruction says how it reads them.

use super::statements::Reader;
use super::syntax::Operand;
use rustc_hash::FxHashMap;
use warpline_ir::wide::Limbs;
use warpline_ir::{Op, Space, Type, Value, Var};

/// What a name or a `$N` stands for.
#[derive(Clone, Copy)]
enum Binding {
    Register(Var),
    /// An operand of the `asm`. It keeps its type, so that a pointer stays one.
    Input(Value),
}

/// The registers that one pair of braces declares.
#[derive(Default)]
struct Scope<'a> {
    /// For each declared name, its type and, if it names a range, how many registers that has.
    declared: FxHashMap<&'a str, (Type, Option<u32>)>,
    /// The variables of those that have been used.
    variables: FxHashMap<(&'a str, Option<u32>), Var>,
}

#[derive(Default)]
pub struct Registers<'a> {
    arguments: Vec<Binding>,
    /// The open scopes, outermost first.
    scopes: Vec<Scope<'a>>,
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

impl<'a> Registers<'a> {
    pub fn open_scope(&mut self) {
        self.scopes.push(Scope::default());
    }

    pub fn close_scope(&mut self) {
        self.scopes.pop();
    }

    /// Outside braces, a register is there for later templates too, so it is not covered.
    pub fn declare(&mut self, ty: &str, name: &'a str, count: Option<u32>) -> Option<()> {
        self.scopes.last_mut()?.declared.insert(name, (scalar_type(ty)?.0.as_int(), count));
        Some(())
    }
}

impl<'a> Reader<'a> {
    /// Makes a register of each result, which starts as the operand that is tied to it.
    pub fn bind_arguments(&mut self, site: Value, constraints: &str) -> Option<()> {
        for result in self.b.results(site) {
            let ty = Some(self.b.ty(result)).filter(|ty| !ty.is_vector())?;
            let register = self.b.variable(if ty.has_offsets() { Type::I32 } else { ty.as_int() });
            self.registers.arguments.push(Binding::Register(register));
        }
        let inputs = constraints.split(',').filter(|class| !class.is_empty() && !class.starts_with(['=', '~']));
        for (position, class) in inputs.enumerate() {
            let input = self.b.resolve(*self.b.operands(site).get(position)?);
            if self.b.ty(input).is_vector() {
                return None;
            }
            let binding = match class.parse() {
                Ok(result) => {
                    self.set(&Operand::Argument(result), input, false).map(|()| self.registers.arguments[result])?
                }
                Err(_) => Binding::Input(input),
            };
            self.registers.arguments.push(binding);
        }
        (!constraints.split(',').any(|class| class.ends_with('q'))).then_some(())
    }

    pub fn results(&mut self, site: Value) -> Option<Limbs> {
        let results = self.b.results(site).enumerate();
        results.map(|(position, result)| self.value(&Operand::Argument(position), self.b.ty(result))).collect()
    }

    fn binding(&mut self, operand: &Operand) -> Option<Binding> {
        let name = match operand {
            Operand::Argument(position) => return self.registers.arguments.get(*position).copied(),
            Operand::Name(name) => name.as_str(),
            _ => return None,
        };
        let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
        let index = name[stem.len()..].parse::<u32>().ok();
        self.registers.scopes.iter_mut().rev().find_map(|scope| {
            let single = scope.declared.get_key_value(name).filter(|(_, (_, count))| count.is_none());
            let in_range =
                || scope.declared.get_key_value(stem).filter(|(_, (_, count))| index.is_some() && index < *count);
            let (&declared, &(ty, count)) = single.or_else(in_range)?;
            let variable = scope.variables.entry((declared, count.and(index))).or_insert_with(|| self.b.variable(ty));
            Some(Binding::Register(*variable))
        })
    }

    pub fn is_predicate(&mut self, operand: &Operand) -> bool {
        match self.binding(operand) {
            Some(Binding::Register(register)) => self.b.vars[register] == Type::I1,
            Some(Binding::Input(value)) => self.b.ty(value) == Type::I1,
            None => matches!(operand, Operand::Not(_)),
        }
    }

    /// An operand's value in its own type; `None` for a number, which has none.
    pub fn own_value(&mut self, operand: &Operand) -> Option<Value> {
        match self.binding(operand) {
            Some(Binding::Register(register)) => Some(self.b.get(register)),
            Some(Binding::Input(value)) => Some(value),
            None => {
                if let Operand::Name(name) = operand {
                    self.special_register(name)
                } else {
                    None
                }
            }
        }
    }

    /// An operand, read as a `ty`.
    pub fn value(&mut self, operand: &Operand, ty: Type) -> Option<Value> {
        let value = match *operand {
            Operand::Integer(number) if ty.is_float() => self.b.float(ty, number as i64 as f64),
            Operand::Integer(number) if ty == Type::I1 => self.b.constant(ty, (number != 0).into()),
            Operand::Integer(number) => self.b.constant(ty.as_int(), number),
            Operand::Single(bits) if ty == Type::F64 => self.b.float(ty, f32::from_bits(bits).into()),
            Operand::Single(bits) => self.b.constant(Type::I32, bits.into()),
            Operand::Double(number) => self.b.float(if ty.is_float() { ty } else { Type::F64 }, number),
            Operand::Not(ref predicate) if ty == Type::I1 => {
                let predicate = self.value(predicate, ty)?;
                self.b.not(predicate)
            }
            Operand::Sum(ref terms) if ty.is_ptr() => {
                let (base, offset) = (self.value(&terms[0], ty)?, self.number(&terms[1])?);
                self.b.ptr_offset(base, offset)
            }
            _ => self.own_value(operand)?,
        };
        self.convert(value, ty, false)
    }

    /// An operand that must be a constant.
    pub fn number(&mut self, operand: &Operand) -> Option<i64> {
        if let Operand::Integer(number) = *operand {
            return Some(number as i64);
        }
        let value = self.own_value(operand)?;
        self.b.as_int(value)
    }

    /// Writes a register, where the guard holds. A wider one gets the value's sign or zeros.
    pub fn set(&mut self, operand: &Operand, value: Value, is_signed: bool) -> Option<()> {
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
    fn convert(&mut self, value: Value, to: Type, is_signed: bool) -> Option<Value> {
        let (from, b) = (self.b.ty(value), &mut self.b);
        if from == to {
            return Some(value);
        }
        let is_device = |ty: Type| matches!(ty.space(), Some(Space::Generic | Space::Global));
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
            (true, false) if is_device(from) => {
                let generic = b.convert(Op::SpaceCast, Type::PTR, value);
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
