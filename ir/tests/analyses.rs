//! The analyses, SSA construction and compaction on random graphs, against slow and obvious algorithms.

use fastrand::Rng;
use warpline_ir::analysis::{CallGraph, Cfg, Dominators, Loops};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{
    Block, Body, Builder, EntityRef, FuncId, Function, Imm, Linkage, Module, Op, SecondaryMap, Type, Value, Var, eval,
    ssa, verify,
};

const ROUNDS: u64 = 400;

/// Each node's successors. None leads to node 0.
type Graph = Vec<Vec<usize>>;

fn random_graph(random: &mut Rng) -> Graph {
    let nodes = random.usize(2..16);
    let mut successors = |node: usize| {
        let onward = (node + 1 < nodes && random.u32(..4) != 0).then_some(node + 1);
        onward.into_iter().chain((0..random.usize(..3)).map(|_| random.usize(1..nodes))).collect()
    };
    (0..nodes).map(&mut successors).collect()
}

/// Whether a path, perhaps of no edges, leads from one node to another without touching `avoiding`.
fn reaches(graph: &Graph, from: usize, to: usize, avoiding: Option<usize>) -> bool {
    let (mut seen, mut work) = (vec![false; graph.len()], vec![from]);
    while let Some(node) = work.pop() {
        if Some(node) != avoiding && !std::mem::replace(&mut seen[node], true) {
            work.extend(&graph[node]);
        }
    }
    seen[to]
}

fn dominates(graph: &Graph, by: usize, node: usize) -> bool {
    reaches(graph, 0, node, None) && !reaches(graph, 0, node, Some(by))
}

/// A function with the graph's control flow. `fill` writes each block, and gives the value that it switches on.
fn function_of(graph: &Graph, mut fill: impl FnMut(&mut Builder) -> Value) -> (Module, FuncId) {
    let mut module = Module::new();
    let mut function = Function::new(module.intern("f"), Linkage::External, &[Type::I32], &[]);
    let mut builder = Builder::define(&mut function);
    (1..graph.len()).for_each(|_| _ = builder.add_block());
    for (node, successors) in graph.iter().enumerate() {
        builder.switch_to(Block::new(node));
        let selector = fill(&mut builder);
        let cases: Vec<_> = (0..).zip(successors.iter().map(|&to| Block::new(to))).collect();
        match cases.split_last() {
            Some((&(_, default), cases)) => builder.switch(selector, default, cases),
            None => builder.ret(&[]),
        };
    }
    let func = module.add_function(function);
    (module, func)
}

fn for_random_graphs(check: impl Fn(&Graph, &Body, &Cfg, &Dominators, &Bump)) {
    for seed in 0..ROUNDS {
        let graph = random_graph(&mut Rng::with_seed(seed));
        let (module, func) = function_of(&graph, |builder| builder.arg(0));
        let (body, scratch) = (&module[func].body, &Bump::new());
        let cfg = Cfg::new(body, scratch);
        check(&graph, body, &cfg, &Dominators::new(body, &cfg, scratch), scratch);
    }
}

#[test]
fn dominators_and_frontiers_match_their_definitions() {
    for_random_graphs(|graph, body, cfg, dominators, scratch| {
        let frontiers = dominators.frontiers(body, cfg, scratch);
        for (a, b) in body.block_ids().flat_map(|a| body.block_ids().map(move |b| (a, b))) {
            let (x, y) = (a.index(), b.index());
            assert_eq!(cfg.is_reachable(a), reaches(graph, 0, x, None));
            assert_eq!(dominators.dominates(a, b), dominates(graph, x, y), "{x} over {y} in {graph:?}");
            assert_eq!(dominators.subtree(a).contains(&b), dominates(graph, x, y));
            assert!(!dominates(graph, x, y) || cfg.position(a) <= cfg.position(b));
            let meets = (0..graph.len()).any(|from| graph[from].contains(&y) && dominates(graph, x, from));
            assert_eq!(frontiers.get(a).contains(&b), meets && (x == y || !dominates(graph, x, y)), "{graph:?}");
        }
    });
}

#[test]
fn loops_match_their_definition() {
    for_random_graphs(|graph, body, cfg, dominators, scratch| {
        let loops = Loops::new(body, cfg, dominators, scratch);
        let reachable = || cfg.order().iter().map(|block| block.index());
        for header in reachable() {
            let latches: Vec<_> =
                reachable().filter(|&from| graph[from].contains(&header) && dominates(graph, header, from)).collect();
            let found = loops.all().find(|&one| loops.header(one).index() == header);
            assert_eq!(found.is_some(), !latches.is_empty(), "{graph:?}");
            let Some(found) = found else { continue };
            assert_eq!(loops.blocks(found)[0].index(), header);
            for node in reachable() {
                let inside = node == header || latches.iter().any(|&latch| reaches(graph, node, latch, Some(header)));
                assert_eq!(loops.contains(found, Block::new(node)), inside, "{node} under {header} in {graph:?}");
                let mut around = std::iter::successors(loops.innermost(Block::new(node)), |&one| loops.parent(one));
                assert_eq!(around.any(|one| one == found), inside);
            }
        }
        let comes_back = |from: usize| graph[from].iter().any(|&to| reaches(graph, to, from, None));
        assert_eq!(cfg.has_cycle(), reachable().any(comes_back), "{graph:?}");
        // A graph is reducible if no cycle is left once the edges to dominators are gone.
        let onward = |from: usize| graph[from].iter().copied().filter(move |&to| !dominates(graph, to, from));
        let forward: Graph = (0..graph.len()).map(|from| onward(from).collect()).collect();
        let has_cycle = reachable().any(|from| onward(from).any(|to| reaches(&forward, to, from, None)));
        assert_eq!(loops.has_irreducible_cycle(), has_cycle, "{graph:?}");
        let position = |node| loops.position(Block::new(node));
        assert!(has_cycle || reachable().all(|from| onward(from).all(|to| position(from) < position(to))));
    });
}

#[test]
fn call_graph_components_are_mutual_reachability() {
    for seed in 0..ROUNDS {
        let graph = random_graph(&mut Rng::with_seed(seed));
        let edges = graph.iter().enumerate().flat_map(|(from, callees)| callees.iter().map(move |&to| (from, to)));
        let calls: Vec<_> = edges.map(|(from, to)| (FuncId::new(from), FuncId::new(to))).collect();
        let scratch = Bump::new();
        let found = CallGraph::from_calls(graph.len(), &calls, &scratch);
        assert_eq!(found.callees_first().len(), graph.len());
        for (i, &earlier) in found.callees_first().iter().enumerate() {
            for &later in &found.callees_first()[i..] {
                let calls_later = reaches(&graph, earlier.index(), later.index(), None);
                assert_eq!(found.same_component(earlier, later), calls_later, "{graph:?}");
                assert!(!calls_later || reaches(&graph, later.index(), earlier.index(), None));
            }
        }
    }
}

/// Runs a body for a while, with or without variables, and lists what it computes.
fn trace(body: &Body, argument: u64) -> Vec<u64> {
    let (mut values, mut vars) = (SecondaryMap::<Value, u64>::new(), SecondaryMap::<Var, u64>::new());
    let (mut block, mut args, mut computed) = (body.entry(), vec![argument], Vec::new());
    for _ in 0..40 {
        body.params(block).iter().zip(&args).for_each(|(&param, &arg)| values[param] = arg);
        for value in body.insts(block) {
            let read = |value: &Value| body.as_const(*value).unwrap_or(values[*value]);
            let (inst, operands) = (body[value], Vec::from_iter(body.operands(value).iter().map(read)));
            match (inst.op, inst.imm) {
                (Op::VarGet, Imm::Var(var)) => values[value] = vars[var],
                (Op::VarSet, Imm::Var(var)) => vars[var] = operands[0],
                (Op::Return, _) => return computed,
                (Op::Switch, _) => {
                    let case = body.edges_of(value).skip(1).find(|&edge| body[edge].case == operands[0]);
                    let edge = case.unwrap_or(body.edge(value, 0));
                    (block, args) = (body[edge].to, body.edge_args(edge).iter().map(read).collect());
                }
                (op, imm) => {
                    values[value] = eval::scalar(op, inst.ty, inst.ty, imm, [operands[0], operands[1], 0]).unwrap();
                    computed.push(values[value]);
                }
            }
        }
    }
    computed
}

#[test]
fn ssa_construction_and_compaction_keep_the_meaning() {
    for seed in 0..ROUNDS {
        let mut random = Rng::with_seed(seed);
        let mut vars = Vec::new();
        let (mut module, func) = function_of(&random_graph(&mut random), |builder| {
            while vars.len() < 4 {
                let (var, start) = (builder.variable(Type::I32), builder.mul(builder.arg(0), random.i64(..)));
                builder.set(var, start);
                vars.push(var);
            }
            for _ in 0..random.usize(..4) {
                let [to, a, b] = [(); 3].map(|()| vars[random.usize(..4)]);
                let (a, b) = (builder.get(a), builder.get(b));
                let value = if random.bool() { a } else { builder.sub(a, b) };
                builder.set(to, value);
            }
            let chosen = builder.get(vars[random.usize(..4)]);
            builder.binary(Op::URem, chosen, 3)
        });
        let traces = |module: &Module| [1, 77, 1234].map(|argument| trace(&module[func].body, argument));
        let (wanted, scratch) = (traces(&module), Bump::new());
        ssa::construct(&mut module[func].body, &scratch);
        verify(&module).unwrap();
        assert_eq!(traces(&module), wanted, "seed {seed}");

        let order = Cfg::new(&module[func].body, &scratch).order();
        module[func].body.compact(order, &scratch);
        verify(&module).unwrap();
        assert_eq!(traces(&module), wanted, "seed {seed}");
        let body = &module[func].body;
        assert!(body.values().all(|value| body.is_floating(value) || body.block_of(value).is_some()));
    }
}
