//! Overrides, and the sizes that follow from them.

use super::declarations::{Declaration, Declarations, Section};
use super::literals::Typing;
use super::names::Naming;
use super::syntax::Ty;
use super::text::{Global, Text, Writer};
use crate::reflection::{KernelInfo, Setting};
use crate::shader::program::{Home, Length, Shader};
use rustc_hash::FxHashMap;
use warpline_ir::{Diagnostic, EntityRef, Expression, Operator, Override, OverrideKind, Term, Terms};

/// A longer term becomes an override of its own, so that terms which share operands do not grow or nest without bound.
const MAX_TERM_BYTES: usize = 60;

pub fn type_of(kind: OverrideKind) -> Ty {
    Ty::new(kind.value_type(), kind == OverrideKind::I32)
}

/// One kernel's overrides, and the text of each term that it needs.
pub struct Overrides<'a> {
    terms: &'a Terms,
    texts: Vec<Text>,
    by_id: FxHashMap<u16, Global>,
}

impl<'a> Overrides<'a> {
    pub fn declare(module: &mut Declarations, shader: &'a Shader, info: &KernelInfo) -> Self {
        let terms = &shader.interface.terms;
        let mut is_needed = vec![false; terms.iter().len()];
        let mut declared = Vec::new();
        for root in shader.roots.values() {
            let term = match (&root.home, root.length) {
                (&Home::Override(constant), _) => {
                    declared.push((root.name.as_str(), constant));
                    constant.derived
                }
                (_, Length::Bytes(bytes)) => Some(bytes),
                _ => None,
            };
            term.into_iter().for_each(|term| is_needed[term.index()] = true);
        }
        info.workgroup_size.iter().filter_map(|size| size.term).for_each(|term| is_needed[term as usize] = true);
        for (term, _, expression) in terms.iter().rev() {
            if is_needed[term.index()] {
                expression.operands().for_each(|operand| is_needed[operand.index()] = true);
            }
        }

        let mut this = Self { terms, texts: Vec::new(), by_id: FxHashMap::default() };
        let positions = FxHashMap::from_iter(declared.iter().enumerate().map(|(at, (_, constant))| (constant.id, at)));
        for (term, kind, expression) in terms.iter() {
            if let (true, Expression::Override(id)) = (is_needed[term.index()], expression) {
                positions.get(&id).into_iter().for_each(|&position| this.add(module, declared[position]));
            }
            let mut is_written = true;
            let mut text = module
                .write(|out| is_written = !is_needed[term.index()] || this.write(out, kind, expression).is_some());
            if !is_written {
                module.error = Some(Diagnostic::error(format!("the term `{expression:?}` has no translation to WGSL")));
            }
            if text.code.len() + text.holes.len() > MAX_TERM_BYTES {
                let named = module.add_override("term", Naming::Free, None, type_of(kind), Some(&text));
                text = module.write(|out| _ = out.global(named));
            }
            this.texts.push(text);
        }
        declared.into_iter().for_each(|constant| this.add(module, constant));
        this
    }

    fn add(&mut self, module: &mut Declarations, (name, constant): (&str, Override)) {
        let ty = type_of(constant.kind);
        let literal =
            constant.default.map(|bits| module.write(|out| _ = out.literal(ty, bits.into(), Typing::Inferred)));
        let default = constant.derived.map(|term| &self.texts[term.index()]).or(literal.as_ref());
        let (id, naming) = if constant.by_name { (None, Naming::Required) } else { (Some(constant.id), Naming::Kept) };
        self.by_id.insert(constant.id, module.add_override(name, naming, id.map(u32::from), ty, default));
    }

    pub fn get(&self, id: u16) -> Global {
        self.by_id[&id]
    }

    fn write(&self, out: &mut Writer, kind: OverrideKind, expression: Expression) -> Option<()> {
        let text = |term: Term| &self.texts[term.index()];
        let call = |out: &mut Writer, arguments: &[Term]| {
            for (position, &argument) in arguments.iter().enumerate() {
                self.write_operand(out.put(if position == 0 { "(" } else { ", " }), argument);
            }
            out.put(")");
        };
        match expression {
            Expression::Number(bits) => _ = out.literal(type_of(kind), bits.into(), Typing::Explicit),
            Expression::Override(id) => _ = out.global(self.get(id)),
            Expression::Convert(from) => _ = out.ty(type_of(kind)).put("(").append(text(from)).put(")"),
            Expression::Select(condition, then, otherwise) => call(out.word("select"), &[otherwise, then, condition]),
            Expression::Binary(operator, a, b) => match symbol(operator) {
                Ok(symbol) => {
                    self.write_operand(out, a);
                    self.write_operand(out.put(" ").put(symbol).put(" "), b);
                }
                Err(function) => call(out.word(function), &[a, b]),
            },
            _ => return None,
        }
        Some(())
    }

    fn write_operand(&self, out: &mut Writer, term: Term) {
        let is_operation = matches!(self.terms.get(term), Some((_, Expression::Binary(it, ..))) if symbol(it).is_ok());
        let [open, close] = if is_operation { ["(", ")"] } else { ["", ""] };
        out.put(open).append(&self.texts[term.index()]).put(close);
    }

    /// An override with a `u32` term's value. It is called `name` if it is new.
    fn named(&self, module: &mut Declarations, term: Term, name: &str) -> Global {
        match self.terms.get(term) {
            Some((_, Expression::Override(id))) => self.get(id),
            _ => module.add_override(name, Naming::Free, None, Ty::U32, Some(&self.texts[term.index()])),
        }
    }

    /// The override for a setting, if that is open.
    pub fn setting(&self, module: &mut Declarations, setting: Setting, name: &str) -> Option<Global> {
        if let Some(term) = setting.term {
            let is_number = matches!(self.terms.get(Term::from_u32(term)), Some((_, Expression::Number(_))));
            return (!is_number).then(|| self.named(module, Term::from_u32(term), name));
        }
        let (id, default) = (setting.id?, module.write(|out| _ = out.number(setting.value)));
        Some(module.add_override(name, Naming::Free, Some(id), Ty::U32, Some(&default)))
    }

    /// An override with the number of elements of this size that cover `bytes` and the rest of their last word.
    pub fn length(&self, module: &mut Declarations, name: &str, bytes: Result<Term, Global>, size: u32) -> Global {
        let (name, unit) = (format!("{name}_length"), size.max(4));
        if let Ok(bytes) = bytes
            && let Some((_, Expression::Binary(Operator::Mul, count, stride))) = self.terms.get(bytes)
            && self.terms.get(stride) == Some((OverrideKind::U32, Expression::Number(size)))
            && size == unit
        {
            return self.named(module, count, &name);
        }
        let length = module.write(|out| {
            out.word("max").put("((");
            match bytes {
                Ok(term) => self.write_operand(out, term),
                Err(global) => _ = out.global(global),
            }
            out.put(" + ").number(unit - 1).put(") / ").number(unit).put(", 1)");
            if size < unit {
                out.put(" * ").number(unit / size);
            }
        });
        module.add_override(&name, Naming::Free, None, Ty::U32, Some(&length))
    }
}

/// An operator's symbol, or else its function.
fn symbol(operator: Operator) -> Result<&'static str, &'static str> {
    use Operator::*;
    Ok(match operator {
        Min | Max => return Err(operator.name()),
        Add => "+",
        Sub => "-",
        Mul => "*",
        Div => "/",
        Rem => "%",
        And => "&",
        Or => "|",
        Xor => "^",
        Shl => "<<",
        Shr => ">>",
        Eq => "==",
        Ne => "!=",
        Lt => "<",
        Le => "<=",
    })
}

impl Declarations {
    fn add_override(&mut self, name: &str, naming: Naming, id: Option<u32>, ty: Ty, default: Option<&Text>) -> Global {
        let head = self.write(|out| {
            id.into_iter().for_each(|id| _ = out.attribute("id", id));
            out.put("override ");
        });
        let tail = self.write(|out| {
            out.put(": ").ty(ty);
            default.into_iter().for_each(|default| _ = out.put(" = ").append(default));
            out.put(";");
        });
        self.declare(Declaration { section: Section::Overrides, name: name.into(), naming, head, tail })
    }
}
