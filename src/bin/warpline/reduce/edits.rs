//! The ways to make a module smaller. An edit need not keep its meaning, nor even leave it valid.

use std::ops::Range;
use warpline::ir::{Block, Body, Builder, FuncId, Init, Module, Op, Symbol, Value};
use warpline_ir::analysis::Cfg;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_passes::link::{drop_unreachable, is_root};
use warpline_passes::opt::inline_call;

/// One kind of change. It asks [`Sites`] at each place where it could be made, in the same order for the same module.
#[derive(Clone, Copy)]
pub enum Edit {
    Module(fn(&mut Module, &mut Sites)),
    Bodies(fn(&mut Body, &mut Sites)),
}

/// Those that can remove the most come first.
pub const ALL: [Edit; 11] = [
    Edit::Module(remove_symbols),
    Edit::Module(return_early),
    Edit::Bodies(|body, sites| decide_branches(body, sites, |_| 0)),
    Edit::Bodies(|body, sites| decide_branches(body, sites, |edges| edges - 1)),
    Edit::Bodies(|body, sites| decide_branches(body, sites, |edges| edges / 2)),
    Edit::Bodies(remove_instructions),
    Edit::Bodies(bypass_instructions),
    Edit::Bodies(remove_block_params),
    Edit::Bodies(merge_blocks),
    Edit::Module(inline_calls),
    Edit::Module(remove_params_and_contents),
];

/// Numbers the places that an edit meets, and says at which it is to be made.
pub struct Sites {
    seen: usize,
    chosen: Range<usize>,
}

impl Sites {
    fn next_is_chosen(&mut self) -> bool {
        self.seen += 1;
        self.chosen.contains(&(self.seen - 1))
    }
}

impl Edit {
    pub fn count_sites(self, module: &Module) -> usize {
        let mut sites = Sites { seen: 0, chosen: 0..0 };
        self.make(&mut module.clone(), &mut sites);
        sites.seen
    }

    /// The module with this edit made at the chosen sites, less what nothing reaches then.
    pub fn apply(self, module: &Module, chosen: Range<usize>) -> Module {
        let mut module = module.clone();
        self.make(&mut module, &mut Sites { seen: 0, chosen });
        module.functions_mut().for_each(|(_, function)| tidy(&mut function.body));
        drop_unreachable(&mut module, is_root);
        module
    }

    fn make(self, module: &mut Module, sites: &mut Sites) {
        module.functions_mut().for_each(|(_, function)| tidy(&mut function.body));
        match self {
            Self::Module(edit) => edit(module, sites),
            Self::Bodies(edit) => module.functions_mut().for_each(|(_, function)| edit(&mut function.body, sites)),
        }
    }
}

/// Drops unreachable blocks and unused slots, and numbers each value after those that it uses.
fn tidy(body: &mut Body) {
    if !body.is_empty() {
        let scratch = Bump::new();
        body.resolve_aliases();
        body.compact(Cfg::new(body, &scratch).order(), &scratch);
    }
}

fn remove_symbols(module: &mut Module, sites: &mut Sites) {
    let symbols = module.functions().keys().map(Symbol::Func).chain(module.globals().keys().map(Symbol::Global));
    let kept = rustc_hash::FxHashSet::from_iter(symbols.filter(|&at| is_root(module, at) && !sites.next_is_chosen()));
    drop_unreachable(module, |_, symbol| kept.contains(&symbol));
}

/// Ends blocks with a return of zeros.
fn return_early(module: &mut Module, sites: &mut Sites) {
    for (_, function) in module.functions_mut() {
        let body = &mut function.body;
        for exit in Vec::from_iter(body.blocks().map(|block| body.terminator(block))) {
            if body[exit].op != Op::Return && sites.next_is_chosen() {
                let zeros = Vec::from_iter(function.results.iter().map(|&ty| body.constant(ty, 0)));
                Builder::before(body, exit).ret(&zeros);
                body.remove(exit);
            }
        }
    }
}

/// `position` says which of so many edges stays.
fn decide_branches(body: &mut Body, sites: &mut Sites, position: fn(usize) -> usize) {
    for exit in Vec::from_iter(body.blocks().map(|block| body.terminator(block))) {
        if matches!(body[exit].op, Op::Branch | Op::Switch) && sites.next_is_chosen() {
            body.keep_only_edge(body.edge(exit, position(body.edges_of(exit).len())));
        }
    }
}

fn instructions(body: &Body) -> Vec<Value> {
    body.placed().filter(|&value| !body[value].op.is_terminator()).collect()
}

fn replace_with_zero(body: &mut Body, value: Value) {
    let zero = body.constant(body.ty(value), 0);
    body.replace(value, zero);
}

fn remove_instructions(body: &mut Body, sites: &mut Sites) {
    for value in instructions(body).into_iter().filter(|_| sites.next_is_chosen()) {
        body.remove(value);
        body.results(value).for_each(|result| replace_with_zero(body, result));
    }
}

/// Replaces a result with an operand of its type, once for each operand that could stand for it.
fn bypass_instructions(body: &mut Body, sites: &mut Sites) {
    for value in instructions(body) {
        let ty = body.ty(value);
        let alike = body.operands(value).iter().filter(|&&operand| body.ty(operand) == ty);
        if let Some(&operand) = alike.filter(|_| sites.next_is_chosen()).last() {
            body.replace(value, operand);
        }
    }
}

/// Replaces the chosen parameters of a block with zero, and returns whether each one stays.
fn remove_params(body: &mut Body, block: Block, sites: &mut Sites) -> Vec<bool> {
    let params = body.params(block).to_vec();
    let stays = Vec::from_iter(params.iter().map(|_| !sites.next_is_chosen()));
    params.iter().zip(&stays).filter(|(_, stays)| !**stays).for_each(|(&param, _)| replace_with_zero(body, param));
    body.retain_params(block, |position| stays[position]);
    stays
}

fn remove_block_params(body: &mut Body, sites: &mut Sites) {
    if body.is_empty() {
        return;
    }
    let scratch = Bump::new();
    let cfg = Cfg::new(body, &scratch);
    for &block in &cfg.order()[1..] {
        let stays = remove_params(body, block, sites);
        cfg.incoming(block).iter().for_each(|&edge| body.retain_edge_args(edge, |position| stays[position]));
    }
}

/// Appends a block to the only one that jumps to it.
fn merge_blocks(body: &mut Body, sites: &mut Sites) {
    if body.is_empty() {
        return;
    }
    let scratch = Bump::new();
    let cfg = Cfg::new(body, &scratch);
    for &block in cfg.order() {
        let (&[edge], Some(first)) = (cfg.incoming(block), body.first(block)) else { continue };
        let (before, jump) = (body.source(edge), body.terminator(body.source(edge)));
        if body[jump].op == Op::Jump && sites.next_is_chosen() {
            let pairs = Vec::from_iter(body.params(block).iter().copied().zip(body.edge_args(edge).iter().copied()));
            pairs.into_iter().for_each(|(param, arg)| body.replace(param, arg));
            body.retain_params(block, |_| false);
            body.remove(jump);
            body.move_tail(first, before);
        }
    }
}

/// Each call that a function makes by name, with its callee.
fn calls(body: &Body) -> Vec<(Value, FuncId)> {
    let direct = body.placed().filter(|&value| matches!(body[value].op, Op::Call | Op::TailCall));
    direct.filter_map(|call| Some((call, body[call].func()?))).collect()
}

/// This pays where the callee is then unused.
fn inline_calls(module: &mut Module, sites: &mut Sites) {
    let original = module.clone();
    for (_, function) in module.functions_mut() {
        for (call, callee) in calls(&function.body) {
            if !original[callee].is_declaration() && sites.next_is_chosen() {
                inline_call(&original, &mut function.body, call, callee, &Bump::new());
            }
        }
    }
}

fn remove_params_and_contents(module: &mut Module, sites: &mut Sites) {
    let mut staying = Vec::new();
    for (_, function) in module.functions_mut() {
        let stays = match function.body.is_empty() {
            true => vec![true; function.params.len()],
            false => remove_params(&mut function.body, Block::from_u32(0), sites),
        };
        function.params = function.params.iter().zip(&stays).filter(|(_, stays)| **stays).map(|(&p, _)| p).collect();
        staying.push(stays);
        if let Some(interface) = &mut function.interface {
            interface.members.retain(|_| !sites.next_is_chosen());
        }
    }
    for (_, function) in module.functions_mut() {
        for (call, callee) in calls(&function.body) {
            let args = function.body.operands(call).iter().zip(&staying[callee.as_u32() as usize]);
            let args = Vec::from_iter(args.filter(|(_, stays)| **stays).map(|(&arg, _)| arg));
            function.body.set_operands(call, &args);
        }
    }
    for global in module.globals().keys() {
        let global = &mut module[global];
        if (matches!(global.init, Init::Bytes(_)) || !global.relocs.is_empty()) && sites.next_is_chosen() {
            (global.init, global.relocs) = (Init::Zero, Vec::new());
        }
    }
}
