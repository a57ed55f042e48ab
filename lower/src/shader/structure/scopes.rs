//! Leaves SSA form: block parameters, flags, and values that are used outside their statement list become variables.
//! It also drops the statements that do nothing.

use super::nest::{Node, Tree};
use super::{Case, Stmt};
use smallvec::SmallVec;
use warpline_ir::analysis::Dominators;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, Edge, Imm, Inst, IntCond, Op, Type, Value, Var};

#[derive(Clone, Copy, Default)]
struct ValueState {
    /// The list that defines it; 0 is none so far.
    scope: u32,
    /// The variable that holds it, if any.
    var: Var,
    /// The latest read of that variable.
    read: Value,
    /// Whether it is a parameter with a use that its block does not dominate, as a dispatching header can leave.
    outlives_round: bool,
}

/// What happens when a thread gets to the end of a list.
#[derive(Clone, Copy, PartialEq)]
enum End {
    GoesOn,
    Continues,
    Returns,
}

type Stmts<'a> = List<'a, Stmt<'a>>;

struct Scopes<'a, 'b> {
    body: &'b mut Body,
    has_guard: &'b Table<'a, Block, bool>,
    scratch: &'a Bump,
    values: Table<'a, Value, ValueState>,
    /// Whether each list is still being made, and so is around the current one.
    is_open: List<'a, bool>,
    loop_depth: u32,
    flags: Table<'a, Block, Var>,
    free_flags: List<'a, Var>,
    /// The instructions whose results must be put in their variables.
    escaped: List<'a, Value>,
}

pub fn finish<'a>(body: &mut Body, tree: &Tree<'a>, dominators: &Dominators, scratch: &'a Bump) -> &'a [Stmt<'a>] {
    let mut values = Table::new(body.num_values(), ValueState::default(), scratch);
    for &block in dominators.preorder() {
        for user in body.insts(block) {
            body.for_each_use(user, |used| {
                if body[used].op == Op::Param
                    && body.block_of(used).is_some_and(|home| !dominators.dominates(home, block))
                {
                    values[used].outlives_round = true;
                }
            });
        }
    }
    let mut scopes = Scopes {
        values,
        loop_depth: 0,
        flags: Table::new(0, Var::NONE, scratch),
        body,
        has_guard: &tree.has_guard,
        scratch,
        is_open: bumpalo::vec![in scratch; false],
        free_flags: List::new_in(scratch),
        escaped: List::new_in(scratch),
    };
    let stmts = scopes.list(tree.nodes, End::Returns);
    let Scopes { body, values, escaped, .. } = scopes;
    for value in escaped {
        let set = Inst::new(Op::VarSet, Type::VOID, &[value]).with_imm(Imm::Var(values[value].var));
        let set = body.create(set, body.loc(value));
        match body.next(value) {
            Some(next) => body.insert_before(next, set),
            None => body.append(body.block_of(value).unwrap_or_default(), set),
        }
    }
    stmts
}

impl<'a> Scopes<'a, '_> {
    fn list(&mut self, mut nodes: &[Node<'a>], end: End) -> &'a [Stmt<'a>] {
        let scope = self.is_open.len();
        self.is_open.push(true);
        if let ([rest @ .., Node::Continue], End::Continues) | ([rest @ .., Node::Return], End::Returns) = (nodes, end)
        {
            nodes = rest;
        }
        let last = nodes.iter().rposition(|&node| self.may_act(node));
        let mut out = List::new_in(self.scratch);
        let mut condition = Value::NONE;
        for (position, &node) in nodes.iter().enumerate() {
            let end = if Some(position) == last { end } else { End::GoesOn };
            match node {
                Node::Code(block) => condition = self.code(block, scope as u32, &mut out),
                Node::Copy(edge) => self.copy(edge, &mut out),
                Node::Clear(blocks) => blocks.iter().for_each(|&block| self.clear(block, &mut out)),
                Node::Raise(block) => self.set_flag(block, true, &mut out),
                Node::Guard(block, nodes) => {
                    let flag = self.flags[block];
                    let condition = self.builder(&mut out).get(flag);
                    self.branch(condition, [nodes, &[]], end, &mut out);
                    self.free_flags.push(flag);
                }
                Node::If(sides) => self.branch(condition, sides, end, &mut out),
                Node::Switch(cases) => self.switch(condition, cases, end, &mut out),
                Node::Loop(nodes, unroll) => {
                    self.loop_depth += 1;
                    out.push(Stmt::Loop { body: self.list(nodes, End::Continues), unroll });
                    self.loop_depth -= 1;
                }
                Node::Break => out.push(Stmt::Break),
                Node::Continue => out.push(Stmt::Continue),
                Node::Return => out.push(Stmt::Return),
            }
        }
        self.is_open[scope] = false;
        out.into_bump_slice()
    }

    fn may_act(&self, node: Node) -> bool {
        match node {
            Node::Code(block) => self.body.first(block) != self.body.last(block),
            Node::Copy(edge) => !self.body.edge_args(edge).is_empty(),
            Node::Clear(blocks) => blocks.iter().any(|&block| self.has_guard[block]),
            Node::Raise(block) => self.has_guard[block],
            _ => true,
        }
    }

    /// Takes a block's terminator away, and returns its operand if it has one.
    fn code(&mut self, block: Block, scope: u32, out: &mut Stmts<'a>) -> Value {
        let mut walk = self.body.walk(block);
        while let Some(inst) = walk.next(self.body) {
            for position in 0..self.body.operands(inst).len() {
                let operand = self.body.operands(inst)[position];
                self.body.operands_mut(inst)[position] = self.read(operand, block, Some(inst));
            }
            self.values[inst].scope = scope;
        }
        let terminator = self.body.terminator(block);
        self.body.remove(terminator);
        if self.body.first(block).is_some() {
            out.push(Stmt::Code(block));
        }
        self.body[terminator].args[0]
    }

    /// A value that can be used in `block`, before `user` or else at the end.
    fn read(&mut self, value: Value, block: Block, user: Option<Value>) -> Value {
        let state = self.values[value];
        if self.is_open[state.scope as usize] || self.body.is_floating(value) {
            return value;
        }
        if state.read.some().is_some_and(|read| self.body.block_of(read) == Some(block)) {
            return state.read;
        }
        let var = self.variable(value);
        let read = match user {
            Some(user) => Builder::before(self.body, user).get(var),
            None => Builder::at_end(self.body, block).get(var),
        };
        self.values[value].read = read;
        read
    }

    fn variable(&mut self, value: Value) -> Var {
        if self.values[value].var == Var::NONE {
            self.values[value].var = self.body.vars.push(self.body.ty(value));
            if self.body[value].op != Op::Param {
                self.escaped.push(value);
            }
        }
        self.values[value].var
    }

    /// Appends to the code at the end of `out`.
    fn builder(&mut self, out: &mut Stmts<'a>) -> Builder<'_> {
        let block = if let Some(&Stmt::Code(block)) = out.last() { block } else { self.new_code(out) };
        Builder::at_end(self.body, block)
    }

    fn new_code(&mut self, out: &mut Stmts<'a>) -> Block {
        let block = self.body.add_block();
        out.push(Stmt::Code(block));
        block
    }

    /// All arguments are read before any parameter is written, since one may be the other.
    fn copy(&mut self, edge: Edge, out: &mut Stmts<'a>) {
        let pairs = self.body.params(self.body[edge].to).iter().copied().zip(self.body.edge_args(edge).iter().copied());
        let mut pairs: SmallVec<[(Value, Value); 8]> =
            pairs.filter(|&(param, arg)| param != arg && self.body[arg].op != Op::Undef).collect();
        if pairs.is_empty() {
            return;
        }
        let block = self.builder(out).current_block();
        for (_, arg) in &mut pairs {
            *arg = self.read(*arg, block, None);
        }
        for (param, arg) in pairs {
            let var = self.variable(param);
            Builder::at_end(self.body, block).set(var, arg);
            self.values[param].read = Value::NONE;
        }
    }

    /// A driver cannot see that a guard passes only if the parameters were just set, and would keep their old values in
    /// registers all round a loop. So they are cleared with the flag.
    fn clear(&mut self, block: Block, out: &mut Stmts<'a>) {
        self.set_flag(block, false, out);
        if !self.has_guard[block] || self.loop_depth == 0 {
            return;
        }
        for position in 0..self.body.params(block).len() {
            let param = self.body.params(block)[position];
            if !self.values[param].outlives_round {
                let (var, ty) = (self.variable(param), self.body.ty(param));
                let zero = self.body.constant(ty, 0);
                self.builder(out).set(var, zero);
            }
        }
    }

    fn set_flag(&mut self, block: Block, to: bool, out: &mut Stmts<'a>) {
        if !self.has_guard[block] {
            return;
        }
        if self.flags[block] == Var::NONE {
            self.flags[block] = self.free_flags.pop().unwrap_or_else(|| self.body.vars.push(Type::I1));
        }
        let (flag, to) = (self.flags[block], self.body.int(Type::I1, to.into()));
        self.builder(out).set(flag, to);
    }

    fn branch(&mut self, condition: Value, sides: [&[Node<'a>]; 2], end: End, out: &mut Stmts<'a>) {
        let [then, otherwise] = sides.map(|side| self.list(side, end));
        if !then.is_empty() || !otherwise.is_empty() {
            out.push(Stmt::If { condition, then, otherwise });
        }
    }

    fn switch(&mut self, selector: Value, cases: &[Case<'a, Node<'a>>], end: End, out: &mut Stmts<'a>) {
        if let [Case { values: &[value], body }, default] = *cases {
            let condition = self.builder(out).icmp(IntCond::Eq, selector, i64::from(value));
            return self.branch(condition, [body, default.body], end, out);
        }
        let scratch = self.scratch;
        let cases = cases.iter().map(|case| Case { values: case.values, body: self.list(case.body, end) });
        out.push(Stmt::Switch { selector, cases: scratch.alloc_slice_fill_iter(cases) });
    }
}
