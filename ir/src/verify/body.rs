//! The rules for a body's structure: blocks, edges, handles and dominance.

use super::{Allow, Checked, coroutine, counted, require, types};
use crate::analysis::{Cfg, Dominators};
use crate::rewrite::*;
use crate::scratch::{Bump, List, Table, sort_by_number};
use crate::{
    Block, Body, Diagnostic, Diagnostics, Edge, EntityRef, FuncId, Function, Imm, Inst, Loc, Module, Op, Scope, Shape,
    Space, Traits, Type, Value,
};

pub struct Verifier<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub body: &'a Body,
    pub scratch: &'a Bump,
    /// Each instruction's place in its block, from 1; 0 for a parameter.
    pub position: Table<'a, Value, u32>,
    func: FuncId,
    allow: Allow,
    errors: &'a mut Diagnostics,
}

pub fn check(module: &Module, func: FuncId, body: &Body, allow: Allow, scratch: &Bump, errors: &mut Diagnostics) {
    let position = Table::new(body.num_values(), 0, scratch);
    let mut verifier = Verifier { module, function: &module[func], body, scratch, position, func, allow, errors };
    let name = || module.get_str(module[func].name()).unwrap_or("?");
    if let Some((problem, loc)) = body.misuse {
        return verifier.report_at(loc, format!("`{}` {problem}", name()));
    }
    if let Err(problem) = verifier.tables() {
        return verifier.report_at(Loc::default(), format!("`{}` {problem}", name()));
    }
    let mut can_be_walked = true;
    let mut is_coroutine = false;
    for block in body.blocks() {
        can_be_walked &= verifier.block(block, &mut is_coroutine);
    }
    if !can_be_walked {
        return;
    }
    // The linker renumbers even the rows that nothing uses.
    let mut symbols = body.values().map(|row| body[row].imm).filter(|imm| matches!(imm, Imm::Func(_) | Imm::Global(_)));
    if let Err(problem) = symbols.try_for_each(|imm| verifier.immediate(imm)) {
        return verifier.report_at(Loc::default(), format!("`{}` {problem}", name()));
    }
    if allow.contains(Allow::UNDOMINATED_USES) {
        return;
    }
    // Most small functions are one block, and need no analysis.
    if body.num_blocks() == 1 && !is_coroutine {
        return verifier.dominance(body.entry(), |_| false);
    }
    let cfg = Cfg::new(body, scratch);
    let dominators = Dominators::new(body, &cfg, scratch);
    for block in body.blocks() {
        verifier.dominance(block, |home| !cfg.is_reachable(block) || dominators.dominates(home, block));
    }
    if is_coroutine {
        coroutine::check(&mut verifier, &cfg, &dominators);
    }
}

impl Verifier<'_> {
    fn report_at(&mut self, loc: Loc, message: String) {
        let mut error = self.module.locate(Diagnostic::error(message), self.func, self.body, loc);
        if loc.line == 0 || error.place.is_none() {
            let name = self.module.get_str(self.function.name()).unwrap_or("?");
            error = error.note(format!("in the function `{name}`"), None);
        }
        self.errors.push(error);
    }

    /// Records a problem with an instruction, in a sentence that starts with its opcode. True if there is none.
    #[inline]
    pub fn report(&mut self, value: Value, checked: Checked) -> bool {
        checked.map_err(|problem| self.report_problem(value, problem)).is_ok()
    }

    #[cold]
    fn report_problem(&mut self, value: Value, problem: String) {
        self.report_at(self.body.loc(value), format!("`{}` {problem}", self.body[value].op));
    }

    fn tables(&self) -> Checked {
        let body = self.body;
        require!(!body.is_empty() && body.first(body.entry()).is_some(), "has no code; declare it instead");
        let is_shader = self.allow.contains(Allow::SHADER);
        require!(body.vars.is_empty() || is_shader, "still has variables; call `Builder::finish`");
        let entry = body.params(body.entry()).iter().map(|&param| body.ty(param));
        let are_lowered = is_shader && entry.len() == 0;
        require!(are_lowered || entry.eq(self.function.param_types()), "has other parameters than its first block");
        for slot in body.slots.values() {
            require!(slot.align.is_power_of_two(), "has a slot whose alignment, {}, is no power of two", slot.align);
        }
        for (scope, data) in &body.scopes {
            let caller = data.inlined_at.and_then(|call| call.scope.some());
            require!(caller < Some(scope), "has a scope that was inlined into itself or a later one");
        }
        Ok(())
    }

    /// Whether the block is sound enough for the analyses.
    fn block(&mut self, block: Block, is_coroutine: &mut bool) -> bool {
        let body = self.body;
        let mut sound = true;
        for (position, value) in body.insts(block).enumerate() {
            let op = body[value].op;
            if matches!(op.shape(), Shape::Leaf) {
                return self.report(value, Err("is no instruction, and cannot be in a block".into()));
            }
            if self.position[value] != 0 || body.block_of(value) != Some(block) {
                return self.report(value, Err("was inserted twice".into()));
            }
            self.position[value] = position as u32 + 1;
            *is_coroutine |= super::coroutine::is_part(op);
            let placement = match (op.is_terminator(), body.next(value)) {
                (true, Some(_)) => Err("ends its block, but more instructions follow; give them a label".into()),
                (false, None) => Err("is the last of its block, which needs a terminator such as `return`".into()),
                _ => Ok(()),
            };
            sound &= self.report(value, placement);
            if !self.report(value, self.handles(value)) {
                sound = false;
                continue;
            }
            self.report(value, types::check(self.module, self.function, body, value, self.allow, self.scratch));
            for edge in body.edges_of(value) {
                self.report(value, self.arguments(edge));
            }
            if op == Op::Switch {
                self.report(value, self.cases(value));
            }
        }
        if body.params(block).iter().any(|&param| body.ty(param) == Type::VOID || body[param].op != Op::Param) {
            self.report(body.terminator(block), Err("ends a block with a void or replaced parameter".into()));
        }
        sound
    }

    /// That everything which an instruction names exists, so that the other checks can look at it.
    fn handles(&self, value: Value) -> Checked {
        let (body, inst) = (self.body, &self.body[value]);
        if inst.op.has(Traits::INTERNAL) {
            let needed = if matches!(inst.imm, Imm::Var(_)) { Allow::SHADER } else { Allow::INTERNAL_OPCODES };
            require!(self.allow.contains(needed), "exists only inside the compiler");
        }
        require!(has_immediate_of_shape(inst), "has the wrong kind of immediate, or the wrong number of edges");
        self.immediate(inst.imm)?;
        let scope = body.loc(value).scope;
        require!(scope == Scope::NONE || body.scopes.is_valid(scope), "has a location from another function");
        body.operands(value).iter().try_for_each(|&operand| self.operand(operand))?;
        for edge in body.edges_of(value) {
            let to = body[edge].to;
            require!(to.index() < body.num_blocks(), "leads to a block of another function");
            require!(to != body.entry(), "leads to the first block, which only the function's start may");
            require!(body.first(to).is_some(), "leads to an empty block");
            require!(Some(body.source(edge)) == body.block_of(value), "shares its edges with another instruction");
            body.edge_args(edge).iter().try_for_each(|&arg| self.operand(arg))?;
        }
        Ok(())
    }

    fn immediate(&self, imm: Imm) -> Checked {
        let (module, body) = (self.module, self.body);
        let exists = match imm {
            Imm::Slot(slot) => body.slots.is_valid(slot),
            Imm::Var(var) => body.vars.is_valid(var),
            Imm::Global(global) => module.globals().is_valid(global),
            Imm::Func(func) => module.functions().is_valid(func),
            Imm::Text(text) => module.get_str(text).is_some(),
            Imm::Asm { template, constraints } => module.get_str(template).and(module.get_str(constraints)).is_some(),
            Imm::Convention { args, results } => module.get_data(args).and(module.get_data(results)).is_some(),
            Imm::Edges { first, count } => first.index() + count as usize <= body.num_edges(),
            _ => true,
        };
        require!(exists, "names something that belongs to another module or function");
        Ok(())
    }

    fn operand(&self, value: Value) -> Checked {
        let body = self.body;
        require!(value != Value::NONE, "lacks an operand, or uses an argument that the function does not have");
        require!(value.index() < body.num_values(), "uses a value of another function");
        let Inst { op, ty, imm, .. } = body[value];
        require!(op != Op::Alias, "uses a value that was replaced; call `Body::resolve_aliases`");
        require!(ty != Type::VOID, "uses a `{op}`, which is not one value");
        if !op.has(Traits::FLOATING) {
            let is_placed = body.producer(value).index() < body.num_values() && body.block_of(value).is_some();
            require!(is_placed, "uses a `{op}` that is in no block");
            return Ok(());
        }
        self.immediate(imm)?;
        let own_space = match (op, imm) {
            (Op::Const, Imm::Bits(bits))
                if bits.get() & !ty.mask() == 0 && (!ty.is_handle() || self.allow.contains(Allow::SHADER)) =>
            {
                return Ok(());
            }
            (Op::Undef, Imm::None) => return Ok(()),
            (Op::SlotAddr, Imm::Slot(_)) => Space::Private,
            (Op::GlobalAddr, Imm::Global(global)) => self.module[global].space,
            (Op::FuncAddr, Imm::Func(_)) => Space::Generic,
            _ => return Err(format!("uses a malformed `{op}`")),
        };
        require!(ty == Type::PTR || ty == Type::ptr(own_space), "uses a {} address as {ty}", own_space.name());
        Ok(())
    }

    fn arguments(&self, edge: Edge) -> Checked {
        let body = self.body;
        let (args, params) = (body.edge_args(edge), body.params(body[edge].to));
        let (given, wanted) = (args.len(), params.len());
        require!(given == wanted, "passes {} to a block that takes {wanted}", counted(given, "argument"));
        for (i, (&arg, &param)) in args.iter().zip(params).enumerate() {
            let (given, wanted) = (body.ty(arg), body.ty(param));
            require!(given == wanted, "passes {given} as argument {} of a block that takes {wanted}", i + 1);
            require!(!given.is_handle(), "passes a {given} to a block, but each use must name one binding");
        }
        Ok(())
    }

    fn cases(&self, switch: Value) -> Checked {
        let (body, ty) = (self.body, self.body.ty(self.body[switch].args[0]));
        let mut cases = List::from_iter_in(body.edges_of(switch).skip(1).map(|edge| body[edge].case), self.scratch);
        sort_by_number(&mut cases, |&case| case);
        require!(cases.last().is_none_or(|&case| case <= ty.mask()), "has a case that does not fit {ty}");
        match cases.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(format!("has the case {} twice", ty.signed(pair[0]))),
            None => Ok(()),
        }
    }

    /// `is_available` says whether what another block defines can be used in this one.
    fn dominance(&mut self, block: Block, is_available: impl Fn(Block) -> bool) {
        let body = self.body;
        for user in body.insts(block) {
            let mut early = None;
            body.for_each_use(user, |used| match body.block_of(used) {
                Some(home) if home == block && self.position[body.producer(used)] < self.position[user] => {}
                Some(home) if home == block || !is_available(home) => early = Some(body.producer(used)),
                _ => {}
            });
            if let Some(used) = early {
                let source = match (body[used].op, body.loc(used).line) {
                    (Op::Param, _) => "a parameter of another block".into(),
                    (op, 0) => format!("a `{op}`"),
                    (op, line) => format!("the `{op}` of line {line}"),
                };
                self.report(user, Err(format!("uses {source}, which does not come before it on every path")));
            }
        }
    }
}

fn has_immediate_of_shape(inst: &Inst) -> bool {
    use Shape::*;
    match inst.op.shape() {
        IntCompare => matches!(inst.imm, Imm::IntCond(_)),
        FloatCompare => matches!(inst.imm, Imm::FloatCond(_)),
        Extract | Insert | FixedIndex(..) => matches!(inst.imm, Imm::Index(_)),
        PtrAdd => matches!(inst.imm, Imm::Scale(_)),
        Load | Store | Modify | CompareExchange | Fence | Copy | Fill => matches!(inst.imm, Imm::Mem(_)),
        Lifetime => matches!(inst.imm, Imm::Slot(_)),
        Index => matches!(inst.imm, Imm::Axis(_)),
        Reduce => matches!(inst.imm, Imm::Reduce(..)),
        Texture => matches!(inst.imm, Imm::Texture(_)),
        Query => matches!(inst.imm, Imm::Query(_)),
        Derivative => matches!(inst.imm, Imm::Derivative(..)),
        Call | Await(_) => matches!(inst.imm, Imm::Func(_)),
        CallIndirect => matches!(inst.imm, Imm::None | Imm::Convention { .. }),
        Intrinsic => matches!(inst.imm, Imm::Intrinsic(_)),
        Asm => matches!(inst.imm, Imm::Asm { .. }),
        Message => matches!(inst.imm, Imm::Text(_)),
        Jump => matches!(inst.imm, Imm::Edges { count: 1, .. }),
        Branch => matches!(inst.imm, Imm::Edges { count: 2, .. }),
        Suspend => matches!(inst.imm, Imm::Edges { count: 3, .. }),
        Switch => matches!(inst.imm, Imm::Edges { count: 1.., .. }),
        Internal(_) => true,
        _ => inst.imm == Imm::None,
    }
}
