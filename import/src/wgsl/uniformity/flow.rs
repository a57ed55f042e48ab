//! Builds one function's graph.

use super::graph::{self, Graph, Node, START, UNIFORM, VARYING};
use super::{Requirement, Summary};
use crate::wgsl::code::{Builtin, DeadCode, Function, FunctionId, InstId, Op, Shader};
use crate::wgsl::types::{Space, Ty};
use warpline_ir::{EntityRef, SecondaryMap, TextureAccess, TextureKind};

#[derive(Default)]
pub struct Flow {
    pub requirements: Vec<Requirement>,
    pub result: Node,
    /// Each parameter that points to a caller's variable, and what that holds on return.
    pub outputs: Vec<(usize, Node)>,
}

/// Where paths meet: a node for each variable that a statement assigns.
#[derive(Default)]
struct Meeting {
    nodes: Vec<Node>,
    is_reached: bool,
}

/// A statement that has not ended.
struct Statement {
    op: Op,
    variables: Vec<usize>,
    /// What they hold at the start of each branch, or of each round.
    start: Vec<Node>,
    latch: Meeting,
    exit: Meeting,
    control_before: Node,
    /// At the start of each branch, or of each round.
    control_inside: Node,
    control_after: Node,
    /// Whether no branch may run.
    can_be_skipped: bool,
}

struct Walker<'a> {
    shader: &'a Shader<'a>,
    graph: &'a mut Graph,
    /// The function's first instruction, from which the two tables count.
    first: usize,
    /// For a reference, that of its address.
    values: Vec<Node>,
    /// What each variable holds now.
    contents: Vec<Node>,
    control: Node,
    is_reachable: bool,
    open: Vec<Statement>,
    /// The loops and switches among those, by position.
    breakable: Vec<usize>,
    flow: Flow,
}

/// `None` if the graph's work goes over the budget.
pub fn follow(
    shader: &Shader,
    function: &Function,
    summaries: &SecondaryMap<FunctionId, Summary>,
    graph: &mut Graph,
    budget: usize,
) -> Option<Flow> {
    graph.reset(function.parameters.len());
    let (first, table) = (function.code.start, vec![UNIFORM; function.code.len()]);
    let flow = Flow { result: graph.node(), ..Flow::default() };
    let (open, breakable) = (Vec::new(), Vec::new());
    let mut walker = Walker {
        shader,
        graph,
        first,
        values: table.clone(),
        contents: table,
        control: START,
        is_reachable: true,
        open,
        breakable,
        flow,
    };
    let mut assigned = walker.assigned_variables(function, budget)?;
    let mut dead_code = DeadCode::default();
    for inst in function.code.clone().map(InstId::new) {
        if !dead_code.skips(shader.code[inst].op, walker.is_reachable) {
            let variables = std::mem::take(&mut assigned[inst.index() - first]);
            walker.values[inst.index() - first] = walker.step(inst, variables, function, summaries);
        }
        if walker.graph.work > budget {
            return None;
        }
    }
    walker.leave();
    Some(walker.flow)
}

impl Walker<'_> {
    /// The variable of this function, or of a caller, that a reference leads into.
    fn variable(&self, reference: InstId) -> Option<usize> {
        let is_local = self.shader.code[reference].memory?.space == Space::Function;
        is_local.then(|| self.shader.code.root(reference).index() - self.first)
    }

    /// For each instruction that opens a statement, the variables that are assigned in that.
    fn assigned_variables(&mut self, function: &Function, budget: usize) -> Option<Vec<Vec<usize>>> {
        let (code, mut assigned, mut open) = (&self.shader.code, vec![Vec::new(); self.values.len()], Vec::new());
        for (position, inst) in function.code.clone().map(InstId::new).enumerate() {
            match (code[inst].op, open.last().copied()) {
                (Op::If | Op::Loop | Op::Switch | Op::ShortCircuit(_), _) => open.push(position),
                (Op::Store | Op::Call(_), Some(innermost)) => {
                    let list: &mut Vec<usize> = &mut assigned[innermost];
                    list.extend(code.operands(inst).iter().filter_map(|&operand| self.variable(operand)));
                }
                (Op::End { .. } | Op::Logical, Some(innermost)) => {
                    let (before, rest) = assigned.split_at_mut(innermost);
                    open.pop();
                    rest[0].sort_unstable();
                    rest[0].dedup();
                    self.graph.work += 4 * rest[0].len();
                    if let Some(&outer) = open.last() {
                        before[outer].extend(rest[0].iter().take_while(|&&variable| variable < innermost));
                    }
                }
                _ => {}
            }
            if self.graph.work > budget {
                return None;
            }
        }
        Some(assigned)
    }

    /// Returns the node of the instruction's value.
    fn step(
        &mut self,
        inst: InstId,
        variables: Vec<usize>,
        function: &Function,
        summaries: &SecondaryMap<FunctionId, Summary>,
    ) -> Node {
        let (code, position) = (&self.shader.code, inst.index() - self.first);
        let (op, at, operands) = (code[inst].op, code[inst].at, code.operands(inst));
        let given = operands
            .iter()
            .fold(UNIFORM, |all, operand| self.graph.join(all, self.values[operand.index() - self.first]));
        match op {
            Op::Parameter(_) if function.stage.is_some() => return VARYING,
            Op::Parameter(_) => {
                self.contents[position] = graph::parameter(position) + 1;
                if self.variable(inst).is_some() {
                    self.flow.outputs.push((position, self.graph.node()));
                }
                return graph::parameter(position);
            }
            Op::Local { .. } => {
                self.contents[position] = self.graph.join(self.control, given);
                return UNIFORM;
            }
            Op::Load => {
                let held = self.held(operands[0]);
                return self.graph.join(given, held);
            }
            Op::Store => self.assign(operands[0], given),
            Op::Call(callee) => return self.call(&summaries[callee], inst),
            Op::RequireUniform => self.flow.requirements.push(Requirement { node: self.control, at, derivative: at }),
            Op::Builtin(Builtin::Length | Builtin::View | Builtin::Query(_)) => {}
            Op::Builtin(_) => return VARYING,
            Op::Texture(_, mode) => {
                let is_shared =
                    matches!(code[operands[0]].ty, Ty::Texture(_, TextureKind::Storage(TextureAccess::ReadWrite, _)));
                let is_sample = matches!(op, Op::Texture(warpline_ir::Op::TextureSample, _));
                if is_shared || is_sample && matches!(mode.level, warpline_ir::Level::Auto | warpline_ir::Level::Bias) {
                    return VARYING;
                }
            }
            Op::If | Op::Switch | Op::Loop | Op::ShortCircuit(_) => self.begin(op, variables, given),
            Op::Else | Op::Case { .. } => self.next_branch(),
            Op::BreakUnless | Op::BreakIf => {
                self.control = self.graph.join(self.control, given);
                self.jump(false);
                self.is_reachable = true;
            }
            Op::Break | Op::Continue => self.jump(matches!(op, Op::Continue)),
            Op::Continuing => {
                self.meet(self.open.len() - 1, true);
                self.resume(true);
            }
            Op::End { reconverges } => self.end(reconverges),
            Op::Logical => {
                let left = self.open.last().map_or(UNIFORM, |statement| statement.control_inside);
                self.end(true);
                return self.graph.join(left, given);
            }
            Op::Return => {
                self.graph.edge(self.flow.result, given);
                self.graph.edge(self.flow.result, self.control);
                self.leave();
            }
            _ => {}
        }
        given
    }

    /// The node of what a reference leads to.
    fn held(&self, reference: InstId) -> Node {
        let is_writable = self.shader.code[reference].memory.is_some_and(|memory| memory.is_writable);
        self.variable(reference).map_or(if is_writable { VARYING } else { UNIFORM }, |variable| self.contents[variable])
    }

    fn assign(&mut self, reference: InstId, value: Node) {
        let Some(variable) = self.variable(reference) else { return };
        let is_whole = reference.index() - self.first == variable;
        let new = self.graph.join(self.control, value);
        self.contents[variable] = self.graph.join(new, if is_whole { UNIFORM } else { self.contents[variable] });
    }

    fn call(&mut self, callee: &Summary, inst: InstId) -> Node {
        let (arguments, at) = (self.shader.code.operands(inst), self.shader.code[inst].at);
        let mut sources = vec![UNIFORM, VARYING, self.control];
        arguments
            .iter()
            .for_each(|&argument| sources.extend([self.values[argument.index() - self.first], self.held(argument)]));
        let required = callee.required.iter().map(|&(source, derivative)| Requirement {
            node: sources[source as usize],
            at,
            derivative,
        });
        self.flow.requirements.extend(required);
        let all = |this: &mut Self, own: &[Node]| {
            let node = this.graph.node();
            own.iter().for_each(|&source| this.graph.edge(node, sources[source as usize]));
            node
        };
        for (position, own) in &callee.outputs {
            let (value, pointer) = (all(self, own), arguments[*position]);
            self.graph.edge(value, self.values[pointer.index() - self.first]);
            self.assign(pointer, value);
        }
        all(self, &callee.result)
    }

    fn leave(&mut self) {
        if std::mem::take(&mut self.is_reachable) {
            self.flow.outputs.iter().for_each(|&(parameter, node)| self.graph.edge(node, self.contents[parameter]));
        }
    }

    fn begin(&mut self, op: Op, variables: Vec<usize>, condition: Node) {
        let (control_before, is_loop) = (self.control, matches!(op, Op::Loop));
        self.control = self.graph.join(self.control, condition);
        if is_loop {
            let mut renew = |node: &mut Node| {
                let before = std::mem::replace(node, self.graph.node());
                self.graph.edge(*node, before);
            };
            renew(&mut self.control);
            variables.iter().for_each(|&variable| renew(&mut self.contents[variable]));
        }
        if is_loop || matches!(op, Op::Switch) {
            self.breakable.push(self.open.len());
        }
        self.is_reachable = !matches!(op, Op::Switch);
        self.open.push(Statement {
            op,
            start: variables.iter().map(|&variable| self.contents[variable]).collect(),
            variables,
            latch: Meeting::default(),
            exit: Meeting::default(),
            control_before,
            control_inside: self.control,
            control_after: self.graph.node(),
            can_be_skipped: matches!(op, Op::If | Op::ShortCircuit(_)),
        });
    }

    /// Takes the path so far to the exit of the open statement at a position, or to its `continuing`.
    fn meet(&mut self, position: usize, continues: bool) {
        if !std::mem::take(&mut self.is_reachable) {
            return;
        }
        let statement = &mut self.open[position];
        let meeting = if continues { &mut statement.latch } else { &mut statement.exit };
        meeting.nodes.resize_with(statement.variables.len(), || self.graph.node());
        meeting.is_reached = true;
        for (&node, &variable) in meeting.nodes.iter().zip(&statement.variables) {
            self.graph.edge(node, self.contents[variable]);
        }
    }

    /// Goes on from where the innermost statement's paths have met.
    fn resume(&mut self, continues: bool) {
        let statement = &self.open[self.open.len() - 1];
        let meeting = if continues { &statement.latch } else { &statement.exit };
        statement.variables.iter().zip(&meeting.nodes).for_each(|(&variable, &node)| self.contents[variable] = node);
        self.is_reachable = meeting.is_reached;
    }

    fn jump(&mut self, continues: bool) {
        let target = self.breakable.iter().rfind(|&&position| !continues || matches!(self.open[position].op, Op::Loop));
        self.meet(*target.expect("jumps have been checked"), continues);
    }

    fn next_branch(&mut self) {
        let innermost = self.open.len() - 1;
        self.meet(innermost, false);
        let statement = &mut self.open[innermost];
        self.graph.edge(statement.control_after, std::mem::replace(&mut self.control, statement.control_inside));
        statement.variables.iter().zip(&statement.start).for_each(|(&variable, &node)| self.contents[variable] = node);
        self.graph.work += statement.variables.len();
        (statement.can_be_skipped, self.is_reachable) = (false, true);
    }

    fn end(&mut self, reconverges: bool) {
        let innermost = self.open.len() - 1;
        if self.open[innermost].can_be_skipped {
            self.next_branch();
        }
        let statement = &self.open[innermost];
        if !matches!(statement.op, Op::Loop) {
            self.meet(innermost, false);
        } else if self.is_reachable {
            self.graph.edge(statement.control_inside, self.control);
            statement
                .variables
                .iter()
                .zip(&statement.start)
                .for_each(|(&variable, &node)| self.graph.edge(node, self.contents[variable]));
        }
        self.resume(false);
        self.breakable.pop_if(|&mut position| position == innermost);
        if let Some(statement) = self.open.pop() {
            self.graph.edge(statement.control_after, self.control);
            self.control = if reconverges { statement.control_before } else { statement.control_after };
        }
    }
}
