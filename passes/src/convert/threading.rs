//! Handing one pointer from kernels down to the functions that need it, as an added last parameter.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::analysis::for_each_reference;
use warpline_ir::scratch::{Bump, Groups};
use warpline_ir::{Body, Builder, EntityRef, FuncId, Function, Module, Op, Param, Str, Symbol, Type, Value};

/// Makes the pointer available in `users` and all their callers, and returns it for each of those.
/// `in_kernel` makes it where it starts.
///
/// An indirect call can reach any function of its signature whose address is taken. So if one of those needs the
/// pointer, they all take it, but only that one's direct callers have to supply it.
pub(super) fn hand_down(
    module: &mut Module,
    users: impl Iterator<Item = FuncId>,
    name: Str,
    mut in_kernel: impl FnMut(&mut Function) -> Value,
) -> Vec<(FuncId, Value)> {
    let mut graph = Graph::new(module);
    let needs = graph.spread(users);
    let in_needy_class = |func: FuncId| graph.class_of[func.index()].is_some_and(|class| needs[class.index()]);
    let takes = Vec::from_iter(module.functions().keys().map(|func| needs[func.index()] || in_needy_class(func)));
    let mut pointers = Vec::new();
    for (func, function) in module.functions_mut().filter(|(_, function)| !function.body.is_empty()) {
        let pointer = match (&function.kernel, takes[func.index()]) {
            (_, false) => None,
            (Some(_), true) => Some(in_kernel(function)),
            (None, true) => {
                let mut param = Param::new(Type::PTR);
                param.name = name;
                function.params.push(param);
                Some(function.body.add_param(function.body.entry(), Type::PTR))
            }
        };
        let body = &mut function.body;
        for call in Vec::from_iter(body.placed().filter(|&value| is_call(body[value].op))) {
            let passes = match body[call].func() {
                Some(callee) => takes[callee.index()],
                None => needs[graph.class(call_signature(body, call, &function.results)).index()],
            };
            if passes {
                let mut operands = SmallVec::<[Value; 8]>::from(body.operands(call));
                operands.push(pointer.unwrap_or_else(|| body.constant(Type::PTR, 0)));
                body.set_operands(call, &operands);
                if function.kernel.is_some() && body[call].op.is_terminator() {
                    keep_frame(body, call);
                }
            }
        }
        pointers.extend(pointer.filter(|_| needs[func.index()]).map(|pointer| (func, pointer)));
    }
    pointers
}

fn is_call(op: Op) -> bool {
    matches!(op, Op::Call | Op::TailCall | Op::CallIndirect | Op::TailCallIndirect)
}

/// A kernel's tail call would end the memory that the pointer points to. It becomes a call and a return.
fn keep_frame(body: &mut Body, call: Value) {
    body[call].op = if body[call].op == Op::TailCall { Op::Call } else { Op::CallIndirect };
    Builder::at_end(body, body.block_of(call).unwrap_or_default()).ret(&[]);
}

/// The parameters' types, then `VOID`, then the results' types.
type Signature = SmallVec<[Type; 16]>;

fn signature(params: impl Iterator<Item = Type>, results: impl Iterator<Item = Type>) -> Signature {
    params.chain([Type::VOID]).chain(results).collect()
}

fn call_signature(body: &Body, call: Value, own_results: &[Type]) -> Signature {
    let params = body.operands(call)[1..].iter().map(|&arg| body.ty(arg));
    if body[call].op.is_terminator() {
        signature(params, own_results.iter().copied())
    } else {
        signature(params, body.results(call).map(|result| body.ty(result)))
    }
}

/// The call graph, with one more node for each signature that is called or taken by address. Those are numbered
/// after the functions.
struct Graph {
    /// Pairs of callee and caller.
    calls: Vec<(FuncId, FuncId)>,
    classes: FxHashMap<Signature, FuncId>,
    /// For each function whose address is taken, its signature's node.
    class_of: Vec<Option<FuncId>>,
}

impl Graph {
    fn new(module: &Module) -> Self {
        let mut graph =
            Self { calls: Vec::new(), classes: FxHashMap::default(), class_of: vec![None; module.functions().len()] };
        for (caller, function) in module.functions() {
            let body = &function.body;
            for_each_reference(body, |symbol, _, is_call| match symbol {
                Symbol::Func(callee) if is_call => graph.calls.push((callee, caller)),
                symbol => graph.take_address(module, symbol),
            });
            for call in body.placed().filter(|&value| is_call(body[value].op) && body[value].func().is_none()) {
                let class = graph.class(call_signature(body, call, &function.results));
                graph.calls.push((class, caller));
            }
        }
        for reloc in module.globals().values().flat_map(|global| &global.relocs) {
            graph.take_address(module, reloc.target);
        }
        graph
    }

    fn class(&mut self, signature: Signature) -> FuncId {
        let next = FuncId::new(self.class_of.len() + self.classes.len());
        *self.classes.entry(signature).or_insert(next)
    }

    fn take_address(&mut self, module: &Module, symbol: Symbol) {
        if let Symbol::Func(func) = symbol
            && module[func].kernel.is_none()
            && self.class_of[func.index()].is_none()
        {
            let class = self.class(signature(module[func].param_types(), module[func].results.iter().copied()));
            self.class_of[func.index()] = Some(class);
            self.calls.push((func, class));
        }
    }

    /// For each node, whether it reaches one of `users`.
    fn spread(&self, users: impl Iterator<Item = FuncId>) -> Vec<bool> {
        let scratch = Bump::new();
        let mut needs = vec![false; self.class_of.len() + self.classes.len()];
        let callers = Groups::new(needs.len(), &self.calls, &scratch);
        let mut pending = Vec::from_iter(users);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut needs[node.index()], true) {
                pending.extend(callers.get(node));
            }
        }
        needs
    }
}
