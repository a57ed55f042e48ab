//! Functions, which are written when they are first called, and every way to call one.

use crate::pointers::{Class, Content};
use crate::symbols::Linkage::{self, Deferred, External, Internal, LinkOnce, Weak};
use crate::writer::{Draft, I1, I32, Kind, PTR, Role, Scope, Writer};
use warpline_ir::Space;

const LINKAGES: [Linkage; 8] = [Internal, Internal, Internal, Internal, External, Weak, LinkOnce, Deferred];
/// A routine's fuel is at most 2 and it makes at most 2 calls, so that one call leads to 7 in all.
const ROUTINE_BUDGET: u32 = 250;
const ROUTINE_COST: u32 = 7 * ROUTINE_BUDGET;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form {
    #[default]
    Kernel,
    Plain,
    /// The whole workgroup calls it, with a common value after the digest.
    Uniform,
    /// It takes fuel after the digest, and while that lasts may call any routine, itself included.
    Routine,
    /// It returns its handle. A task ends by going on in whoever awaits it.
    Coroutine {
        is_task: bool,
    },
}

/// Each function also takes the digest first, and all but coroutines return it first.
#[derive(Clone, PartialEq)]
pub struct Signature {
    pub form: Form,
    params: Vec<Kind>,
    results: Vec<Kind>,
}

#[derive(Clone)]
pub struct Callee {
    name: String,
    signature: Signature,
    cost: u32,
    reaches_routines: bool,
}

fn listed(items: impl IntoIterator<Item: ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

impl Writer<'_> {
    fn signature(&mut self, form: Form) -> Signature {
        let mut params = Vec::from_iter(matches!(form, Form::Uniform | Form::Routine).then_some(Kind::Number(I32)));
        if form == Form::Routine {
            params.push(Kind::Pointer(Class::new(None, Content::Raw, 16, 4, 1)));
            return Signature { form, params, results: Vec::new() };
        }
        for _ in 0..self.below(4) {
            params.push(match self.pointer_where(|class| class.content.can_be_passed()) {
                Some(pointer) if !self.one_in(3) => {
                    let class = self.widened(&pointer.class);
                    Kind::Pointer(Class { level: if self.one_in(2) { class.level.min(1) } else { 1 }, ..class })
                }
                _ => Kind::Number(self.favoured_type()),
            });
        }
        let is_coroutine = matches!(form, Form::Coroutine { .. });
        let results = params.iter().filter(|_| !is_coroutine && self.one_in(3)).cloned().collect();
        Signature { form, params, results }
    }

    /// Adds a function whose text is known. `rest` is its parameters and results.
    pub fn fixed_function(&mut self, rest: &str, body: &str) -> String {
        let (at, name) = self.symbol(&LINKAGES);
        let inline = self.word("_ _ _ inline(never)");
        self.symbols.0[at].declaration = format!("func {name}{rest}");
        self.symbols.0[at].definition = format!("func {name}{rest} {inline} {{\n  {}\n}}", body.replace("; ", "\n  "));
        name
    }

    fn define(&mut self, signature: Signature) -> Callee {
        let ((at, name), form) = (self.symbol(&LINKAGES), signature.form);
        let inline = self.word("_ _ _ inline(never) inline(always)");
        let mut callee = Callee { name: name.clone(), signature, cost: ROUTINE_COST, reaches_routines: true };
        let position = self.callees.len();
        self.callees.extend((form == Form::Routine).then(|| callee.clone()));

        let weight = if form == Form::Routine { 1 } else { self.draft.scope.weight };
        let draft = Draft {
            form,
            scope: Scope { level: 2, uniform: form == Form::Uniform, weight, ..Scope::default() },
            budget: if form == Form::Routine { ROUTINE_BUDGET } else { self.draft.budget / 2 },
            under_routine: self.draft.under_routine || form == Form::Routine,
            ..Draft::default()
        };
        let caller = std::mem::replace(&mut self.draft, draft);
        let mut params = vec!["%digest: i32".to_owned()];
        self.keep("%digest".into(), Kind::Number(I32), Role::Variable);
        for (position, kind) in callee.signature.params.iter().enumerate() {
            params.push(format!("%a{position}: {}", kind.ty()));
            self.keep(format!("%a{position}"), kind.clone(), Role::Fixed);
        }
        self.scope().common.extend((form == Form::Uniform).then(|| "%a0".into()));
        let results = match form {
            Form::Coroutine { is_task } => {
                self.coroutine_body(is_task);
                listed([PTR])
            }
            _ => {
                self.body();
                self.finish_function(&callee.signature);
                listed([I32].into_iter().chain(callee.signature.results.iter().map(Kind::ty)))
            }
        };
        let Draft { slots, code, cost, reaches_routines, .. } = std::mem::replace(&mut self.draft, caller);

        let (head, symbol) = (format!("func {name}({}) -> {results}", listed(params)), &mut self.symbols.0[at]);
        symbol.definition = format!("{head} {inline} {{\n{slots}{code}}}");
        symbol.decoy = (symbol.home == 1).then(|| format!("{head} {{\n  trap \"the wrong definition\"\n}}"));
        symbol.declaration = head;
        if form != Form::Routine {
            (callee.cost, callee.reaches_routines) = (cost / weight, reaches_routines);
            self.callees.insert(position, callee.clone());
        }
        callee
    }

    /// A function's statements, which may jump to their end.
    pub fn body(&mut self) {
        let (outer, end) = (self.draft.scope.clone(), self.label());
        self.scope().exits.push(end.clone());
        self.statement();
        self.statements();
        if self.one_in(2) {
            self.statements();
        }
        self.jump(&end);
        self.enter(&end, &outer);
    }

    fn finish_function(&mut self, signature: &Signature) {
        if signature.form == Form::Routine && self.one_in(2) {
            self.call_routine(true);
        }
        let results = Vec::from_iter(signature.results.iter().map(|kind| match kind {
            Kind::Number(ty) => self.number(*ty, 1),
            Kind::Pointer(class) => self.pointer_of(class).expect("a parameter has this class"),
        }));
        put!(self, "return {}", listed([self.digest()].into_iter().chain(results)));
    }

    /// An affordable function that `fits`, or else a new one.
    fn callee(
        &mut self,
        fits: impl Fn(&Signature) -> bool,
        new: impl FnOnce(&mut Self) -> Signature,
    ) -> Option<Callee> {
        let Draft { form, under_routine, budget, scope: Scope { weight, .. }, .. } = self.draft;
        let fitting = Vec::from_iter(self.callees.iter().filter(|callee| fits(&callee.signature)).cloned());
        let callee = match self.recent(&fitting) {
            Some(callee) if self.depth == 0 || !self.one_in(2) => callee,
            _ => {
                self.depth = self.depth.checked_sub(1)?;
                let signature = new(self);
                let callee = self.define(signature);
                self.depth += 1;
                callee
            }
        };
        if form == Form::Routine && callee.signature.form == Form::Routine {
            return Some(callee);
        }
        (!(under_routine && callee.reaches_routines) && callee.cost * weight <= budget).then_some(())?;
        self.draft.cost += callee.cost * weight;
        self.draft.reaches_routines |= callee.reaches_routines;
        Some(callee)
    }

    /// The opcode's suffix and its operand for calling `first`, or by address either that or another like it.
    fn target(&mut self, first: &Callee) -> String {
        let (like, name) = (&first.signature, &first.name);
        if like.form == Form::Uniform || self.is_graphics() || !self.one_in(3) {
            return format!(" {name}");
        }
        let other =
            self.callee(|signature| signature == like, |_| like.clone()).map_or(name.clone(), |other| other.name);
        let condition = self.condition();
        let address = if self.one_in(2) {
            let table =
                self.global(Space::Constant, 16, &format!("read_only reloc(0, {name}) reloc(8, {other}) = zero"));
            let entry = emit!(self, PTR, "ptr_add {table}, {} * 8", emit!(self, I32, "zext {condition}"));
            emit!(self, PTR, "load {entry}")
        } else {
            emit!(self, PTR, "select {condition}, {name}, {other}")
        };
        format!("_indirect {address}")
    }

    /// `lasting` is the level that pointers must have for the callee's sake.
    fn arguments(&mut self, kinds: &[Kind], lasting: u32) -> Option<Vec<String>> {
        let argument = |kind: &Kind| match kind {
            Kind::Number(ty) => Some(self.number(*ty, 1)),
            Kind::Pointer(class) => {
                let wanted = Class { level: if class.level == 0 { 0 } else { lasting }, ..class.clone() };
                self.pointer_of(&wanted).or_else(|| self.local_like(&wanted))
            }
        };
        kinds.iter().map(argument).collect()
    }

    /// A call's text after its opcode, and its callee's signature.
    pub fn prepare_call(&mut self, form: Form) -> Option<(String, Signature)> {
        let callee = self.callee(|signature| signature.form == form, |writer| writer.signature(form))?;
        let mut arguments = self.arguments(&callee.signature.params, u32::MAX)?;
        if form == Form::Uniform {
            arguments[0] = self.selector();
        }
        let target = self.target(&callee);
        Some((format!("{target}({})", listed([self.digest()].into_iter().chain(arguments))), callee.signature))
    }

    pub fn call(&mut self) -> Option<()> {
        let form = if self.draft.scope.uniform && self.one_in(2) { Form::Uniform } else { Form::Plain };
        let (call, signature) = self.prepare_call(form)?;
        let digest = self.fresh("%v");
        let mut results = vec![format!("{digest}: i32")];
        for mut kind in signature.results {
            let name = self.fresh("%v");
            results.push(format!("{name}: {}", kind.ty()));
            if let Kind::Pointer(class @ Class { level: 1.., .. }) = &mut kind {
                class.level = self.draft.scope.level;
            }
            self.keep(name, kind, Role::Fixed);
        }
        put!(self, "{} = call{call}", listed(results));
        self.absorb(&digest, I32);
        Some(())
    }

    pub fn call_routine(&mut self, is_tail: bool) -> Option<()> {
        let is_recursive = self.draft.form == Form::Routine;
        let Draft { recursive_calls, under_routine, scope: Scope { in_loop, weight, .. }, .. } = self.draft;
        (if is_recursive { recursive_calls < 2 && !in_loop } else { !under_routine && weight <= 2 }).then_some(())?;
        self.draft.recursive_calls += 1;
        let callee =
            self.callee(|signature| signature.form == Form::Routine, |writer| writer.signature(Form::Routine))?;
        let pointer = self.arguments(&callee.signature.params[1..], if is_tail { 1 } else { u32::MAX })?.remove(0);
        let fuel = match is_recursive {
            true => emit!(self, I32, "sub %a0, 1"),
            false => emit!(self, I32, "umin {}, 2", self.number(I32, 0)),
        };
        let call = format!("{}({}, {fuel}, {pointer})", self.target(&callee), self.digest());
        let has_fuel = emit!(self, I1, "icmp sge {fuel}, 0");
        if is_tail {
            self.leave_when(&has_fuel, |writer| put!(writer, "tail_call{call}"));
        } else {
            self.when(&has_fuel, |writer| {
                let result = emit!(writer, I32, "call{call}");
                writer.absorb(&result, I32);
            });
        }
        Some(())
    }
}
