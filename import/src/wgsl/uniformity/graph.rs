//! What each value, and each point in control flow, depends on.

pub type Node = u32;

/// Depends on nothing.
pub const UNIFORM: Node = 0;
/// May differ between the fragments of a quad.
pub const VARYING: Node = 1;
/// The control flow at the start of the function. The parameters follow.
pub const START: Node = 2;

const NO_EDGE: u32 = u32::MAX;

#[derive(Default)]
pub struct Graph {
    /// For each node, its last edge.
    last: Vec<u32>,
    /// Where each leads, and the edge before it from the same node.
    edges: Vec<(Node, u32)>,
    /// The nodes before this one stand for what a caller gives.
    sources: Node,
    /// For each node, the last search that reached it.
    reached: Vec<u32>,
    search: u32,
    /// How much has been done, over all functions.
    pub work: usize,
}

/// The node of a parameter's value. The next is that of what it points to.
pub fn parameter(position: usize) -> Node {
    START + 1 + 2 * position as u32
}

impl Graph {
    pub fn reset(&mut self, parameters: usize) {
        self.sources = parameter(parameters);
        self.edges.clear();
        self.last.clear();
        self.last.resize(self.sources as usize, NO_EDGE);
    }

    pub fn node(&mut self) -> Node {
        self.last.push(NO_EDGE);
        self.last.len() as u32 - 1
    }

    pub fn edge(&mut self, from: Node, to: Node) {
        self.work += 1;
        if to != UNIFORM {
            let before = std::mem::replace(&mut self.last[from as usize], self.edges.len() as u32);
            self.edges.push((to, before));
        }
    }

    /// A node that depends on both.
    pub fn join(&mut self, one: Node, other: Node) -> Node {
        match (one, other) {
            (VARYING, _) | (_, UNIFORM) => one,
            (UNIFORM, _) | (_, VARYING) => other,
            _ if one == other => one,
            _ => {
                let node = self.node();
                self.edge(node, one);
                self.edge(node, other);
                node
            }
        }
    }

    /// Forgets what has been reached.
    pub fn begin_search(&mut self) {
        self.reached.resize(self.last.len(), 0);
        self.search += 1;
    }

    /// The sources that a node depends on, and that this search has not yet reached.
    pub fn sources_of(&mut self, node: Node) -> Vec<Node> {
        let (mut sources, mut pending) = (Vec::new(), vec![node]);
        while let Some(node) = pending.pop() {
            self.work += 1;
            if std::mem::replace(&mut self.reached[node as usize], self.search) == self.search {
                continue;
            }
            sources.extend((node < self.sources).then_some(node));
            let mut edge = self.last[node as usize];
            while let Some(&(to, before)) = self.edges.get(edge as usize) {
                pending.push(to);
                edge = before;
            }
        }
        sources
    }
}
