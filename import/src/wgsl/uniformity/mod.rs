//! WGSL's uniformity analysis, for derivatives. Barriers and subgroup operations may be anywhere, as Warpline makes
//! them work there.

mod flow;
mod graph;

use super::code::{FunctionId, Shader};
use super::error::{Outcome, Position, error, fail};
use graph::{Graph, Node, VARYING};
use warpline_ir::SecondaryMap;

/// The most steps, beyond 16 for each instruction. Each branch takes one for each variable that it assigns.
const MAX_WORK: usize = 1 << 24;
const HELP: &str = "move it out of the branch or the loop, give the level with `textureSampleLevel`, \
    or allow it with `diagnostic(off, derivative_uniformity);`";

/// What a caller must know of a function, in terms of its graph's sources.
#[derive(Clone, Default)]
struct Summary {
    /// What must be uniform, each with the derivative that needs it.
    required: Vec<(Node, Position)>,
    result: Vec<Node>,
    /// For each parameter that points to a caller's variable, what that depends on afterwards.
    outputs: Vec<(usize, Vec<Node>)>,
}

/// A node that must be uniform.
#[derive(Clone, Copy)]
struct Requirement {
    node: Node,
    at: Position,
    derivative: Position,
}

pub fn check(shader: &Shader) -> Outcome {
    let mut matters = SecondaryMap::<FunctionId, bool>::new();
    for (id, function) in shader.functions.iter().rev() {
        if function.requires_uniformity || matters[id] {
            matters[id] = true;
            function.callees.iter().for_each(|&callee| matters[callee] = true);
        }
    }
    let (mut summaries, mut graph) = (SecondaryMap::<FunctionId, Summary>::new(), Graph::default());
    let budget = MAX_WORK + 16 * shader.code.insts.len();
    for (id, function) in shader.functions.iter().filter(|&(id, _)| matters[id]) {
        let Some(flow) = flow::follow(shader, function, &summaries, &mut graph, budget) else {
            fail!(function.at, "`{}` has too many branches and variables for the uniformity analysis", function.name;
                "split it, or skip the analysis with `diagnostic(off, derivative_uniformity);`");
        };
        let summary = &mut summaries[id];
        graph.begin_search();
        for Requirement { node, at, derivative } in flow.requirements {
            let sources = graph.sources_of(node);
            if sources.contains(&VARYING) {
                let error = error!(derivative, "this takes a derivative, so it must be in uniform control flow"; HELP);
                return Err(if at == derivative {
                    error
                } else {
                    error.note(at, "it is not, when it is reached from here")
                });
            }
            summary.required.extend(sources.into_iter().map(|source| (source, derivative)));
        }
        let mut sources_of = |node| {
            graph.begin_search();
            graph.sources_of(node)
        };
        summary.result = sources_of(flow.result);
        summary.outputs = flow.outputs.into_iter().map(|(position, node)| (position, sources_of(node))).collect();
    }
    Ok(())
}
