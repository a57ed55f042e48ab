//! Functions, calls of them, and what each uses.

use super::{Checker, Form, Operand};
use crate::wgsl::code::{Accesses, Function, FunctionId, GlobalId, InstId, Op, Parameter};
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::syntax::{Attribute, Call, Declaration, Mark, Numeric, Symbol};
use crate::wgsl::types::{Length, Sequence, Ty};
use warpline_ir::{SecondaryMap, Stage};

const MAX_PARAMETERS: usize = 255;
/// The most variables and overrides that functions use, summed over their callers.
const MAX_USES: usize = 1 << 20;

/// The globals that the function being checked has used so far.
#[derive(Default)]
pub struct Usage {
    accesses: SecondaryMap<GlobalId, Option<Accesses>>,
    globals: Vec<GlobalId>,
    /// For each function, the last that called it.
    last_caller: SecondaryMap<FunctionId, Option<FunctionId>>,
    total: usize,
}

impl Accesses {
    fn add(&mut self, more: Self) {
        (self.reads, self.writes) = (self.reads | more.reads, self.writes | more.writes);
        self.viewed_bytes = self.viewed_bytes.max(more.viewed_bytes);
    }

    fn conflict(self, other: Self) -> bool {
        self.writes && (other.reads || other.writes) || other.writes && self.reads
    }
}

impl Usage {
    pub fn note(&mut self, global: GlobalId, accesses: Accesses) {
        let known = self.accesses[global].get_or_insert_with(|| {
            self.globals.push(global);
            accesses
        });
        known.add(accesses);
    }

    fn take(&mut self) -> Vec<(GlobalId, Accesses)> {
        self.globals.sort_unstable();
        self.globals.drain(..).map(|global| (global, self.accesses[global].take().unwrap_or_default())).collect()
    }
}

impl<'a> Checker<'a, '_> {
    pub fn begin_function(&mut self, name: &'a str, declaration: &Declaration) -> Outcome {
        let (attributes, at) = (&mut self.attributes, declaration.at);
        let stage =
            attributes.find(|attribute, _| if let Attribute::Stage(stage) = attribute { Some(stage) } else { None });
        let (is_in_first_file, must_use) = (declaration.file == 0, attributes.has(Attribute::MustUse));
        self.function =
            Function { name, at, is_in_first_file, mark: declaration.mark, must_use, stage, ..Function::default() };
        if stage == Some(Stage::Compute) {
            if !attributes.has(Attribute::WorkgroupSize(0)) {
                fail!(at, "a compute entry point needs a `@workgroup_size`");
            }
            self.function.workgroup_size = attributes.workgroup_size;
            self.function.has_subgroup_size = attributes.take(Numeric::SubgroupSize).is_some();
        }
        attributes.finish()
    }

    pub fn parameter(&mut self, name: Symbol, at: Position) -> Outcome {
        let ty = self.pop_type()?;
        if !(self.shader.types.facts(ty).is_constructible() || ty.is_handle() || matches!(ty, Ty::Pointer(..))) {
            fail!(at, "a parameter cannot be of type `{}`", self.name_of(ty); "pass a pointer to it");
        }
        if self.function.parameters.len() == MAX_PARAMETERS {
            fail!(at, "a function has at most {MAX_PARAMETERS} parameters");
        }
        let io = if self.function.stage.is_some() { self.io(ty, at)? } else { Default::default() };
        self.function.parameters.push(Parameter {
            name: self.syntax.symbols.text(name),
            ty,
            io,
            accesses: Accesses::default(),
        });
        self.attributes.finish()
    }

    pub fn result(&mut self, at: Position) -> Outcome {
        let ty = self.pop_type()?;
        if !self.shader.types.facts(ty).is_constructible() {
            fail!(at, "a function cannot return `{}`", self.name_of(ty));
        }
        self.function.result = ty;
        if self.function.stage.is_some() {
            self.function.result_io = self.io(ty, at)?;
        }
        self.attributes.finish()
    }

    pub fn begin_body(&mut self, at: Position) -> Outcome {
        if self.function.must_use && self.function.result == Ty::Void {
            fail!(at, "a function with `@must_use` must return a value");
        }
        (self.is_in_body, self.function.code.start) = (true, self.shader.code.insts.len());
        self.locals.clear();
        self.control.begin();
        for position in 0..self.function.parameters.len() {
            let parameter = self.emit(Op::Parameter(position as u32), self.function.parameters[position].ty, &[], at);
            self.locals.push(parameter);
        }
        Ok(())
    }

    pub fn end_function(&mut self, at: Position) -> Outcome<Operand> {
        let mut function = std::mem::take(&mut self.function);
        if function.result != Ty::Void && self.control.goes_on() {
            fail!(at, "`{}` can reach its end without returning a value", function.name);
        }
        (self.is_in_body, function.code.end, function.globals) =
            (false, self.shader.code.insts.len(), self.usage.take());
        if function.mark == Some(Mark::Import) {
            (function.globals, function.callees) = (Vec::new(), Vec::new());
        }
        if let Some(stage) = function.stage {
            self.check_entry_point(&function, stage)?;
        }
        Ok(Operand { form: Form::Function(self.shader.functions.push(function)), ty: Ty::Void, at })
    }

    pub fn note_access(&mut self, reference: InstId, accesses: Accesses) {
        match self.shader.code[self.shader.code.root(reference)].op {
            Op::Global(global) if self.is_in_body => self.usage.note(global, accesses),
            Op::Parameter(position) => self.function.parameters[position as usize].accesses.add(accesses),
            _ => {}
        }
    }

    /// Notes that only these stages can do what is at a position.
    pub fn only_in(&mut self, stages: &[Stage], at: Position) {
        for &stage in Stage::ALL.iter().filter(|stage| !stages.contains(stage)) {
            self.function.unfit_for[stage as usize].get_or_insert(at);
        }
    }

    pub fn call(&mut self, call: Call, at: Position) -> Outcome<Option<Operand>> {
        let (mut arguments, callee) = (self.pop_many(call.count), self.pop());
        arguments.iter().try_for_each(|&argument| self.value(argument).map(drop))?;
        let (result, must_use) = match callee.form {
            Form::Type => (self.construct(callee.ty, &mut arguments, at)?, true),
            Form::Generator(generator) => (self.construct_inferred(generator, &mut arguments, at)?, true),
            Form::Builtin(builtin) => {
                (self.call_builtin(builtin, callee.ty, &mut arguments, call, at)?, builtin.must_use())
            }
            Form::Function(id) => (self.call_function(id, &mut arguments, at)?, self.shader.functions[id].must_use),
            _ => return Err(self.expected("a function or a type", callee)),
        };
        match (call.is_statement, result.ty) {
            (true, ty) if must_use && ty != Ty::Void => {
                fail!(at, "the result of this call must be used"; "assign it to `_`")
            }
            (false, Ty::Void) => fail!(at, "this call returns no value"),
            _ => Ok((!call.is_statement).then_some(result)),
        }
    }

    fn call_function(&mut self, id: FunctionId, arguments: &mut [Operand], at: Position) -> Outcome<Operand> {
        let &Function { name, result, stage, ref parameters, .. } = &self.shader.functions[id];
        if !self.is_in_body || stage.is_some() {
            fail!(
                at,
                "`{name}` cannot be called {}",
                if stage.is_some() { "as it is an entry point" } else { "outside a function" }
            );
        }
        if parameters.len() != arguments.len() {
            fail!(at, "`{name}` takes {} arguments, and is given {}", parameters.len(), arguments.len());
        }
        let mut pointers = Vec::new();
        for (position, argument) in arguments.iter_mut().enumerate() {
            let Parameter { ty, accesses, .. } = self.shader.functions[id].parameters[position];
            if !self.is_larger_buffer(argument.ty, ty) {
                *argument = self.coerce(*argument, ty)?;
            }
            if let (Ty::Pointer(..), Form::Runtime(pointer)) = (ty, argument.form) {
                let facts = self.shader.types.facts(self.shader.code[pointer].ty);
                if !facts.is_open() && facts.layout.size < accesses.viewed_bytes {
                    fail!(
                        argument.at,
                        "`{name}` views {} bytes of this buffer, which has fewer",
                        accesses.viewed_bytes
                    );
                }
                self.needs_address(pointer);
                self.note_access(pointer, accesses);
                self.check_aliasing(id, (self.shader.code.root(pointer), accesses), &mut pointers, argument.at)?;
            }
        }
        self.inherit_usage(id, at)?;
        Ok(self.emit(Op::Call(id), result, arguments, at))
    }

    /// Whether a pointer to one buffer is taken where a pointer to a smaller or an unsized one is wanted.
    fn is_larger_buffer(&self, given: Ty, wanted: Ty) -> bool {
        let [given, wanted] = [given, wanted].map(|ty| {
            let (memory, pointee) = self.shader.types.pointee(ty)?;
            self.shader
                .types
                .elements(pointee)
                .filter(|it| it.sequence == Sequence::Buffer)
                .map(|it| (memory, it.length))
        });
        match given.zip(wanted) {
            Some(((own, Length::Fixed(bytes)), (other, Length::Fixed(needed)))) => own == other && bytes >= needed,
            Some(((own, _), (other, Length::Runtime))) => own == other,
            _ => false,
        }
    }

    /// WGSL lets a callee reach one variable in two ways only if it writes through neither.
    fn check_aliasing(
        &self,
        callee: FunctionId,
        pointer: (InstId, Accesses),
        earlier: &mut Vec<(InstId, Accesses)>,
        at: Position,
    ) -> Outcome {
        let global =
            |root: InstId| if let Op::Global(global) = self.shader.code[root].op { Some(global) } else { None };
        let ((root, accesses), callee) = (pointer, &self.shader.functions[callee]);
        let is_same = |other| other == root || global(root).is_some() && global(other) == global(root);
        let direct = global(root).and_then(|global| callee.globals.binary_search_by_key(&global, |used| used.0).ok());
        if direct.is_some_and(|position| callee.globals[position].1.conflict(accesses))
            || earlier.iter().any(|other| is_same(other.0) && other.1.conflict(accesses))
        {
            fail!(at, "`{}` would reach this variable in two ways, and it writes through one", callee.name;
                "pass a pointer to a copy");
        }
        earlier.push(pointer);
        Ok(())
    }

    fn inherit_usage(&mut self, id: FunctionId, at: Position) -> Outcome {
        let (caller, callee) = (Some(self.shader.functions.next_key()), &self.shader.functions[id]);
        if std::mem::replace(&mut self.usage.last_caller[id], caller) == caller {
            return Ok(());
        }
        self.usage.total += callee.globals.len();
        if self.usage.total > MAX_USES {
            fail!(at, "the functions use variables more than {MAX_USES} times, with those of their callees";
                "gather the variables in structs");
        }
        callee.globals.iter().for_each(|&(global, accesses)| self.usage.note(global, accesses));
        self.function.unfit_for.iter_mut().zip(callee.unfit_for).for_each(|(own, more)| *own = own.or(more));
        self.function.requires_uniformity |= callee.requires_uniformity;
        self.function.callees.push(id);
        Ok(())
    }
}
