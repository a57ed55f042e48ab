//! Specialisation constants: those that stay open are overrides, and the sizes that they give are terms.

use super::Reader;
use super::binary::{Id, Instruction, take};
use super::errors::{Error, invalid, refusal};
use super::pool::Size;
use super::types::Numbers;
use crate::shader::resources::ResourceId;
use crate::shader::{Outcome, ScalarKind};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Decoration;
use std::collections::BTreeMap;
use warpline_ir::{Builder, Expression, Imm, IntCond, Op, Operator, Override, OverrideKind, Term, Type, Value, eval};

const FIX_IT: &str = "fix the specialisation constants in it with `--specialize NAME=VALUE`";

/// All the constants with one `SpecId`. glslang writes two for an id that also sizes the workgroup.
struct Setting {
    name: Option<String>,
    /// The parameter of the pool, with the first constant's kind.
    param: Option<(Value, ScalarKind)>,
}

#[derive(Default)]
pub struct Specialization {
    settings: BTreeMap<u32, Setting>,
    defaults: FxHashMap<Value, u64>,
    /// For each parameter of the pool: its override, or its name if it cannot be one.
    overrides: FxHashMap<Value, Result<(ResourceId, Override), String>>,
    /// Integers are all `u32` here, and are converted for an operator that is signed.
    terms: FxHashMap<Value, Term>,
}

impl Reader<'_> {
    /// Finds each id's name, which any of its constants may have.
    pub fn name_settings(&mut self, declarations: &[Instruction]) {
        use spirv::Op::{SpecConstant, SpecConstantFalse, SpecConstantTrue};
        for instruction in declarations {
            if let (SpecConstant | SpecConstantTrue | SpecConstantFalse, Ok(([_, id], _))) =
                (instruction.op, take(instruction.operands))
                && let Some(number) = self.annotations.number(id, Decoration::SpecId)
            {
                let setting = self.specialization.settings.entry(number).or_insert(Setting { name: None, param: None });
                setting.name = setting.name.take().or_else(|| self.annotations.name(id));
            }
        }
    }

    /// The value in the pool of a specialisation constant with these bits as its default.
    pub fn specialization_constant(&mut self, id: Id, numbers: Numbers, default: u64) -> Outcome<Value> {
        let (ty, number) = (numbers.lane, self.annotations.number(id, Decoration::SpecId));
        let Some((number, setting)) = number.and_then(|it| Some((it, self.specialization.settings.get_mut(&it)?)))
        else {
            return Ok(self.pool.body.constant(ty, default));
        };
        let names = setting.name.iter().cloned().chain([format!("constant_{number}")]);
        if let Some((name, given)) =
            names.filter_map(|it| self.options.fix(&it, &mut self.module).map(|to| (it, to))).last()
        {
            let message = || format!("the specialisation constant `{name}` cannot be {given}");
            let bits = bits_of(given, numbers).ok_or_else(|| refusal(message(), "give a value of its type"))?;
            return Ok(self.pool.body.constant(ty, bits));
        }
        let entry = self.pool.body.entry();
        let (param, _) = *setting.param.get_or_insert_with(|| (self.pool.body.add_param(entry, ty), numbers.kind));
        // An override has one default. That of a workgroup's side is 1 unless the source states it, so the greater counts.
        let known = self.specialization.defaults.entry(param).or_insert(default);
        let mut b = Builder::at_end(&mut self.pool.body, entry);
        match b.ty(param) {
            own if own == ty => *known = default.max(*known),
            Type::I32 if ty == Type::I1 => return Ok(b.icmp(IntCond::Ne, param, 0)),
            own if own.bits() != ty.bits() => return Err(invalid(format_args!("`SpecId` {number} has two widths"))),
            _ => {}
        }
        Ok(b.reinterpret(ty, param))
    }

    /// The number of a constant that a type needs at once. The specialisation constants in it keep their defaults.
    pub fn fixed(&mut self, id: Id) -> Outcome<u32> {
        if let size @ Size::Open(_) = self.size(id)? {
            self.spend(self.pool.body.num_values())?;
            self.pool.freeze(size);
            self.pool.apply_defaults(&self.specialization.defaults);
        }
        self.literal(id)
    }

    /// Makes an override of each constant that is still open, once all is declared.
    pub fn open_settings(&mut self) {
        let Specialization { settings, defaults, overrides, .. } = &mut self.specialization;
        self.pool.apply_defaults(defaults);
        let mut names = FxHashSet::default();
        for (&number, setting) in &*settings {
            let Some((param, kind)) = setting.param.filter(|&(param, _)| self.pool.bits(param).is_none()) else {
                continue;
            };
            let name = setting.name.clone().filter(|name| names.insert(name.clone()));
            let (name, ty) = (name.unwrap_or_else(|| format!("constant_{number}")), self.pool.body.ty(param));
            let (kind, default) = match (ty, kind, defaults[&param]) {
                (Type::I1, _, bits) => (Some(OverrideKind::Bool), bits),
                (Type::I32, ScalarKind::Sint, bits) => (Some(OverrideKind::I32), bits),
                (Type::I32, _, bits) => (Some(OverrideKind::U32), bits),
                (Type::F32, _, bits) => (Some(OverrideKind::F32), bits),
                (Type::F16, _, bits) => {
                    (Some(OverrideKind::F32), eval::float_bits(Type::F32, eval::float_value(ty, bits)))
                }
                _ => (None, 0),
            };
            let open = kind.zip(u16::try_from(number).ok()).map(|(kind, id)| {
                let setting = Override { kind, id, by_name: false, default: Some(default as u32), derived: None };
                (self.resources.add_override(self.module.intern(&name), setting, ty), setting)
            });
            overrides.insert(param, open.ok_or(name));
        }
    }

    /// The override that a parameter of the pool is.
    pub fn override_of(&self, param: Value) -> Outcome<(ResourceId, Override)> {
        self.specialization.overrides[&param].as_ref().copied().map_err(|name| {
            let message = format!("`{name}` cannot stay open: an override has at most 32 bits, and an id below 65536");
            refusal(message, "fix it with `--specialize NAME=VALUE`")
        })
    }

    /// A size as a `u32` term.
    pub fn term(&mut self, size: Size) -> Outcome<Term> {
        let root = match (self.pool.number(size), size) {
            (None, Size::Open(value)) => self.pool.body.resolve(value),
            (number, _) => {
                return Ok(self.resources.terms.push(OverrideKind::U32, Expression::Number(number.unwrap_or(1))));
            }
        };
        for value in self.pool.closure(root, |value| self.specialization.terms.contains_key(&value)) {
            let term = self.new_term(value)?;
            self.specialization.terms.insert(value, term);
        }
        Ok(self.specialization.terms[&root])
    }

    /// The term of a value whose operands have theirs.
    fn new_term(&mut self, value: Value) -> Outcome<Term> {
        use OverrideKind::{Bool, I32, U32};
        let inst = self.pool.body[value];
        let kind = match inst.ty {
            Type::I1 => Bool,
            Type::I32 => U32,
            _ => return Err(not_a_term()),
        };
        let setting = (inst.op == Op::Param).then(|| self.override_of(value)).transpose()?;
        let operand = |at: usize| self.specialization.terms[&self.pool.body.resolve(inst.args[at])];
        let terms = &mut self.resources.terms;
        let (own, expression) = match (inst.op, inst.imm, setting) {
            (_, Imm::Bits(bits), _) => (kind, Expression::Number(bits.get() as u32)),
            (_, _, Some((_, setting))) => (setting.kind, Expression::Override(setting.id)),
            (Op::Select, ..) => (kind, Expression::Select(operand(0), operand(1), operand(2))),
            _ => {
                let (operator, is_swapped) = operator(inst.op, inst.imm, kind).ok_or_else(not_a_term)?;
                let [mut a, mut b] = [is_swapped.into(), (!is_swapped).into()].map(operand);
                if inst.reads_signs() {
                    a = terms.push(I32, Expression::Convert(a));
                    b = if operator == Operator::Shr { b } else { terms.push(I32, Expression::Convert(b)) };
                }
                (if inst.reads_signs() && kind == U32 { I32 } else { kind }, Expression::Binary(operator, a, b))
            }
        };
        let term = terms.push(own, expression);
        Ok(if own == kind { term } else { terms.push(kind, Expression::Convert(term)) })
    }
}

/// The operator of terms that does what an instruction does, and whether it takes the operands the other way round.
fn operator(op: Op, imm: Imm, result: OverrideKind) -> Option<(Operator, bool)> {
    let operator = match (op, imm) {
        (_, Imm::IntCond(cond)) => match cond.unsigned() {
            IntCond::Eq => Operator::Eq,
            IntCond::Ne => Operator::Ne,
            IntCond::Ult => Operator::Lt,
            IntCond::Ule => Operator::Le,
            cond => return Some((if cond == IntCond::Ugt { Operator::Lt } else { Operator::Le }, true)),
        },
        (Op::Xor, _) if result == OverrideKind::Bool => Operator::Ne,
        _ => {
            let does_it = |it: &Operator| {
                [OverrideKind::U32, OverrideKind::I32].map(|kind| it.opcode(kind)).contains(&Some((op, imm)))
            };
            Operator::ALL.iter().copied().find(does_it)?
        }
    };
    Some((operator, false))
}

fn not_a_term() -> Error {
    refusal("a size that stays open can be computed only with booleans and 32-bit integers", FIX_IT)
}

/// A number as a scalar of this type, if it is in range. An integer may have either sign, as SPIR-V's types say little.
fn bits_of(number: f64, numbers: Numbers) -> Option<u64> {
    let limit = (1u128 << numbers.lane.bits()) as f64;
    match numbers.kind {
        ScalarKind::Bool => Some((number != 0.0).into()),
        ScalarKind::Float => Some(eval::float_bits(numbers.lane, number)),
        _ => (number.fract() == 0.0 && (-limit / 2.0..limit).contains(&number)).then_some(number as i128 as u64),
    }
}
