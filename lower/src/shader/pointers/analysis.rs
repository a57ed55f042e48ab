//! What each access of a kernel can reach.

use super::access::{is_access, writes};
use super::copies;
use super::derivation::{Derivation, Derivations};
use super::globals::GlobalLayout;
use super::objects::{Object, Objects};
use super::points_to::{self, Solver, Targets};
use super::sweep::Sweep;
use crate::TargetOptions;
use crate::shader::abi::Word;
use warpline_ir::analysis::{Cfg, Dominators, remove_unreachable_blocks, users};
use warpline_ir::scratch::{Bump, Groups, List, Table};
use warpline_ir::{Body, Module, Op, Space, Value};

/// What it takes to follow a kernel's pointers, beside its body.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub options: &'a TargetOptions,
    /// The parameter words that may be addresses.
    pub words: &'a [Word],
    pub scratch: &'a Bump,
}

/// An access, before its pointer is rewritten.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub access: Value,
    pub objects: Targets<'a>,
    pub is_copy: bool,
    /// If its pointer is opaque: the first access through the same origin that every way here passes, perhaps itself.
    /// Both are to one object, so only that one need look at its tag.
    pub leader: Option<Value>,
}

/// How to treat addresses that the kernel did not make itself.
#[derive(Clone, Copy)]
pub enum Foreign<'a> {
    /// [`Object::FOREIGN`] stands for them.
    Marked,
    /// These accesses have guards, which let only the addresses of escaping globals pass.
    Guarded(&'a [Value]),
    /// They are the device's own, and [`Object::FOREIGN`] is all the memory that they reach.
    Followed,
}

pub struct Analysis<'a> {
    pub cfg: Cfg<'a>,
    pub users: Groups<'a, Value, Value>,
    pub objects: Objects<'a>,
    pub derivations: Derivations<'a>,
    /// Each comes after those that dominate it.
    pub sites: List<'a, Site<'a>>,
}

impl<'a> Analysis<'a> {
    /// Memory must be read and written as integers, never as pointers.
    pub fn new(
        module: &Module,
        body: &mut Body,
        context: Context<'a>,
        layout: &GlobalLayout,
        foreign: Foreign,
    ) -> Self {
        let scratch = context.scratch;
        let cfg = Cfg::new(body, scratch);
        remove_unreachable_blocks(body, &cfg);
        let users = users(body, scratch);
        let inherited =
            if let Foreign::Guarded([_, ..]) | Foreign::Followed = foreign { layout.escaping() } else { &[] };
        let objects = Objects::collect((module, body), context, layout, inherited, &users);
        let mut work = Sweep::new(body, cfg.order(), scratch);
        let derivations = Derivations::new(body, &cfg, &objects, &|_| true, scratch);

        let input = points_to::Input { module, body, objects: &objects, users: &users, derivations: &derivations };
        let mut solver = Solver::new(input, &mut work, scratch);
        match foreign {
            Foreign::Marked => solver.mark_foreign(),
            Foreign::Followed => solver.follow_foreign(inherited),
            Foreign::Guarded(accesses) => solver.inherit(accesses, inherited),
        }
        let targets = solver.solve();

        let insts = cfg.order().iter().flat_map(|&block| body.insts(block));
        let sites = insts.filter(|&value| is_access(body[value].op)).map(|access| Site {
            access,
            objects: reached(module, body, access, targets[body[access].args[0]], &objects, scratch),
            is_copy: copies::is_copy(body, &users, access),
            leader: None,
        });
        let mut sites = List::from_iter_in(sites, scratch);
        if sites.iter().any(|site| derivations[body[site.access].args[0]].is_opaque) {
            let leaders = find_leaders(body, &cfg, &derivations, scratch);
            sites.iter_mut().for_each(|site| site.leader = leaders[site.access]);
        }
        Self { cfg, users, objects, derivations, sites }
    }
}

/// Those of a pointer's targets that an access through it can reach.
fn reached<'a>(
    module: &Module,
    body: &Body,
    access: Value,
    targets: Targets<'a>,
    objects: &Objects,
    scratch: &'a Bump,
) -> Targets<'a> {
    let inst = body[access];
    let space = if inst.op == Op::UniformLoad { Some(Space::Shared) } else { body.ty(inst.args[0]).space() };
    // A shader's cluster is its one workgroup.
    let space = if space == Some(Space::Cluster) { Some(Space::Shared) } else { space };
    let (space, writes) = (space.unwrap_or(Space::Generic), writes(inst.op));
    let admitted = |object: &Object| objects.admits(module, *object, space, writes);
    if targets.iter().all(admitted) {
        return targets;
    }
    List::from_iter_in(targets.iter().copied().filter(admitted), scratch).into_bump_slice()
}

#[inline(never)]
fn find_leaders<'a>(
    body: &Body,
    cfg: &Cfg,
    derivations: &Derivations,
    scratch: &'a Bump,
) -> Table<'a, Value, Option<Value>> {
    let dominators = Dominators::new(body, cfg, scratch);
    let mut leaders = Table::new(body.num_values(), None, scratch);
    // By origin. In preorder, a leader that does not dominate this block dominates no later one.
    let mut latest = Table::new(body.num_values(), None, scratch);
    for &block in dominators.preorder() {
        for access in body.insts(block).filter(|&value| is_access(body[value].op)) {
            let Derivation { origin, is_opaque, .. } = derivations[body[access].args[0]];
            if is_opaque {
                let before = latest[origin].filter(|&(_, own)| dominators.dominates(own, block));
                leaders[access] = Some(latest[origin].insert(before.unwrap_or((access, block))).0);
            }
        }
    }
    leaders
}
