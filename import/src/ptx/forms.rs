//! Instructions that are rows of the table of intrinsics. A row's own PTX is the pattern that they are matched with.

use super::statements::Reader;
use super::syntax::{self, Operand, Statement};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::rc::Rc;
use warpline_ir::wide::Limbs;
use warpline_ir::{Intrinsic, Op, Type, Value, intrinsic};

/// The modifiers that mean the same wherever they stand.
#[rustfmt::skip]
const UNORDERED: [&str; 19] = [
    "sync", "aligned", "trans", "x1", "x2", "x4", "ftz", "sat", "relu", "satfinite", "rn", "rz", "rm", "rp", "rni", "rzi",
    "rmi", "rpi", "NaN",
];

/// A row that is one instruction, and that instruction's operands.
type Form = (Intrinsic, Vec<Operand<'static>>);

/// The forms of each mnemonic that has been met.
#[derive(Default)]
pub struct Forms(FxHashMap<String, Rc<[Form]>>);

/// The parts of a mnemonic, in one order and spelling of the several that PTX allows.
fn canonical(mnemonic: &str) -> SmallVec<[&str; 12]> {
    let mut parts =
        SmallVec::from_iter(mnemonic.split('.').map(|part| if part == "shared::cta" { "shared" } else { part }));
    if matches!(parts[0], "bar" | "barrier") && parts.get(1) != Some(&"warp") {
        parts.retain(|part| *part != "cta");
        if std::mem::replace(&mut parts[0], "barrier") == "bar" {
            parts.push("aligned");
        }
    }
    if parts[0] == "mad" && matches!(parts.last(), Some(&("f32" | "f64"))) {
        parts[0] = "fma";
    }
    if parts[0] == "mbarrier" {
        let order = if parts.get(1).is_some_and(|action| action.ends_with("_tx")) { "relaxed" } else { "release" };
        parts.retain(|part| ![order, "acquire", "cta"].contains(part));
    }
    parts.sort_by_key(|part| UNORDERED.iter().position(|known| known == part));
    parts
}

impl Forms {
    fn of(&mut self, mnemonic: &str) -> Rc<[Form]> {
        if let Some(forms) = self.0.get(mnemonic) {
            return Rc::clone(forms);
        }
        let wanted = canonical(mnemonic);
        let form = |id| {
            let row = intrinsic::row(id);
            // A family has hundreds of rows, and this rules out most of them cheaply.
            let has_parts = row.name.starts_with(wanted[0]) && wanted.iter().rev().all(|part| row.name.contains(part));
            if !has_parts || canonical(row.mnemonic()) != wanted {
                return None;
            }
            let [Statement::Instruction(only)] = <[_; 1]>::try_from(syntax::parse_template(&row.ptx)?).ok()? else {
                return None;
            };
            Some((id, only.operands))
        };
        // Plain arithmetic has one form, which its name finds with no search.
        let is_plain = |&id: &Intrinsic| intrinsic::row(id).is_core && intrinsic::row(id).traits.is_empty();
        let forms = match Intrinsic::named(mnemonic).filter(is_plain) {
            Some(id) => form(id).into_iter().collect(),
            None => intrinsic::with_stem(wanted[0]).filter_map(form).collect(),
        };
        Rc::clone(self.0.entry(mnemonic.into()).or_insert(forms))
    }
}

/// How an instruction's operands fit a form.
struct Match<'o, 'a> {
    /// The operand that stands in place of each `$N`.
    found: SmallVec<[Option<&'o Operand<'a>>; 8]>,
    /// The operands that stand in place of numbers.
    numbers: SmallVec<[(u64, &'o Operand<'a>); 2]>,
}

impl<'o, 'a> Match<'o, 'a> {
    /// Whether `given` has the form of `pattern`.
    fn unify(&mut self, pattern: &Operand, given: &'o Operand<'a>) -> bool {
        match (pattern, given) {
            // One lane needs no braces.
            (Operand::Vector(lanes), _) if lanes.len() == 1 => self.unify(&lanes[0], given),
            (_, Operand::Vector(lanes)) if lanes.len() == 1 => self.unify(pattern, &lanes[0]),
            (Operand::Vector(patterns), Operand::Vector(given))
            | (Operand::Address(patterns), Operand::Address(given)) => self.unify_all(patterns, given),
            (Operand::Pair(patterns), Operand::Pair(given)) => self.unify_all(&patterns[..], &given[..]),
            (Operand::Pair(patterns), _) => self.unify(&patterns[0], given) && self.unify(&patterns[1], &Operand::Sink),
            (_, Operand::Vector(_) | Operand::Address(_) | Operand::Pair(_)) => false,
            (&Operand::Argument(position), _) => *self.found[position].get_or_insert(given) == given,
            (&Operand::Integer(number), _) => {
                self.numbers.push((number, given));
                true
            }
            _ => pattern == given,
        }
    }

    fn unify_all(&mut self, patterns: &[Operand], given: &'o [Operand<'a>]) -> bool {
        patterns.len() == given.len() && patterns.iter().zip(given).all(|(pattern, given)| self.unify(pattern, given))
    }
}

impl<'a> Reader<'a> {
    /// The row that an instruction is, and its results and operands in the row's order.
    fn find_row<'o>(
        &mut self,
        mnemonic: &str,
        operands: &'o [Operand<'a>],
    ) -> Option<(Intrinsic, Vec<&'o Operand<'a>>)> {
        self.context.forms.of(mnemonic).iter().find_map(|(id, patterns)| {
            let row = intrinsic::row(*id);
            let found = smallvec![None; row.results.len() + row.params.len()];
            let mut fit = Match { found, numbers: SmallVec::new() };
            fit.unify_all(patterns, operands).then_some(())?;
            let found = fit.found.into_iter().collect::<Option<Vec<_>>>()?;
            let mut sources = found[row.results.len()..].iter().zip(&row.params);
            let fits = fit.numbers.iter().all(|&(number, given)| self.number(given) == Some(number as i64))
                && sources.all(|(source, &ty)| ty == Type::I1 || !self.is_predicate(source));
            fits.then_some((*id, found))
        })
    }

    /// As [`find_row`](Self::find_row), for an instruction with hints to the caches that no row has.
    fn find_row_without_hints<'o>(
        &mut self,
        mnemonic: &str,
        mut operands: &'o [Operand<'a>],
    ) -> Option<(Intrinsic, Vec<&'o Operand<'a>>)> {
        self.lossy()?;
        if mnemonic.contains(".L2::cache_hint") {
            operands.split_off_last()?;
        }
        let kept = Vec::from_iter(mnemonic.split('.').filter(|part| !part.starts_with("L2::")));
        self.find_row(&kept.join("."), operands)
    }

    pub fn intrinsic(&mut self, mnemonic: &str, operands: &[Operand<'a>]) -> Option<()> {
        let (id, found) =
            self.find_row(mnemonic, operands).or_else(|| self.find_row_without_hints(mnemonic, operands))?;
        let row = intrinsic::row(id);
        let (destinations, sources) = found.split_at(row.results.len());
        let sources: Option<Limbs> =
            sources.iter().zip(&row.params).map(|(source, &ty)| self.value(source, ty)).collect();
        let results = self.apply(id, &sources?)?;
        // A narrow integer that an instruction calls signed fills a wider register with its sign.
        let is_signed =
            row.mnemonic().split('.').find_map(super::registers::scalar_type).is_some_and(|(_, is_signed)| is_signed);
        destinations.iter().zip(results).try_for_each(|(destination, result)| self.set(destination, result, is_signed))
    }

    /// The results of a row for these operands.
    pub fn apply(&mut self, id: Intrinsic, operands: &[Value]) -> Option<Limbs> {
        let row = intrinsic::row(id);
        for constant in &row.constants {
            self.b.as_const(operands[constant.position]).filter(|bits| constant.range.contains(bits))?;
        }
        if !row.traits.is_empty() {
            self.start_effect()?;
        }
        Some(intrinsic::emit(&mut self.b, id, operands))
    }

    /// `%tid.x` and its like, which are read as `mov` would.
    pub fn special_register(&mut self, name: &str) -> Option<Value> {
        if let Some((op, axis)) = name.strip_prefix('%').and_then(intrinsic::grid_register) {
            return Some(self.b.grid_index(op, axis));
        }
        let id = ["u32", "u64", "pred"].iter().find_map(|ty| Intrinsic::named(&format!("mov.{ty} {name}")))?;
        self.apply(id, &[])?.first().copied()
    }

    /// `lt.and.s32 a, b, c`: the table has the comparison, and the rest is logic with a further predicate.
    fn comparison(&mut self, mnemonic: &str, operands: &[Operand<'a>]) -> Option<(Value, Option<(Op, Value)>)> {
        let logic =
            |part| [("and", Op::And), ("or", Op::Or), ("xor", Op::Xor)].into_iter().find(|known| known.0 == part);
        let combiner = mnemonic.split('.').find_map(logic).map(|(_, op)| op);
        let comparison = || Vec::from_iter(mnemonic.split('.').filter(|&part| logic(part).is_none())).join(".");
        let id = Intrinsic::named(mnemonic).or_else(|| Intrinsic::named(&comparison()))?;
        let ([a, b], other) = operands.split_first_chunk()?;
        let ty = intrinsic::row(id).params[0];
        let sources = [self.value(a, ty)?, self.value(b, ty)?];
        let other = match (combiner, other) {
            (Some(op), [other]) => Some((op, self.value(other, Type::I1)?)),
            (None, []) => None,
            _ => return None,
        };
        Some((self.apply(id, &sources)?[0], other))
    }

    /// `setp.lt.and.s32 p|q, a, b, c`
    pub fn set_predicate(&mut self, mnemonic: &str, operands: &[Operand<'a>]) -> Option<()> {
        let (destinations, sources) = operands.split_first()?;
        let (holds, other) = self.comparison(mnemonic, sources)?;
        let destinations =
            if let Operand::Pair(both) = destinations { &both[..] } else { std::slice::from_ref(destinations) };
        for (position, destination) in destinations.iter().enumerate() {
            let outcome = if position == 0 { holds } else { self.b.not(holds) };
            let outcome = other.map_or(outcome, |(op, other)| self.b.binary(op, outcome, other));
            self.set(destination, outcome, false)?;
        }
        Some(())
    }

    /// `set.lt.and.f32.s32 d, a, b, c` is a `setp` whose truth is 1.0 or all ones.
    pub fn set_number(&mut self, modifiers: &str, to: &Operand<'a>, sources: &[Operand<'a>]) -> Option<()> {
        let (rest, source_type) = modifiers.rsplit_once('.')?;
        let (condition, result_type) = rest.rsplit_once('.')?;
        let truth = match result_type {
            "f32" => 1f32.to_bits().into(),
            "u32" | "s32" => -1,
            _ => return None,
        };
        let (holds, other) = self.comparison(&format!("setp.{condition}.{source_type}"), sources)?;
        let holds = other.map_or(holds, |(op, other)| self.b.binary(op, holds, other));
        let truth = self.b.int(Type::I32, truth);
        let number = self.b.select(holds, truth, 0);
        self.set(to, number, false)
    }
}
