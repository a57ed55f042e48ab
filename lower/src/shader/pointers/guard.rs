//! Traps in place of following a *foreign* address: one that is in no memory which the launch has.
//!
//! The host may have written it, or an earlier launch with other buffers. Only its value tells it from the kernel's
//! own, and a valid kernel may well hold one that it never follows: in a tagged union, or in an arm of a switch over
//! virtual functions that reads an object as one of another kind. So wherever an address may be foreign, a guard tests
//! its tag.

use super::access::{is_access, writes};
use super::analysis::{Analysis, Context, Foreign, Site};
use super::arithmetic::is_literal_address;
use super::globals::GlobalLayout;
use super::objects::Object;
use crate::common::scaled_index;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{List, Table};
use warpline_ir::{Body, Builder, Diagnostic, FuncId, Inst, IntCond, Module, Op, Shape, Type, Value};

/// The accesses that trap unless their pointers are the kernel's own.
#[derive(Default)]
pub struct Guards {
    pub(super) accesses: Vec<Value>,
    /// The condition of each one's branch. It is a placeholder until the tags are known.
    pub(super) conditions: Vec<Value>,
}

impl Guards {
    pub fn is_empty(&self) -> bool {
        self.accesses.is_empty()
    }
}

/// Makes pointers pass through memory as integers, and guards each access that may follow a foreign one. The body has
/// no parameters, calls, messages or bulk memory operations.
pub fn guard_foreign_pointers(
    module: &mut Module,
    (func, body): (FuncId, &mut Body),
    context: Context,
    layout: &GlobalLayout,
) -> Result<Guards, Diagnostic> {
    move_pointers_as_integers(body);
    if context.options.uses_addresses() {
        return Ok(Guards::default());
    }
    let mut is_word = Table::new(0, false, context.scratch);
    context.words.iter().for_each(|word| is_word[word.value] = true);
    let is_opaque = |value: Value| match body[value].op {
        Op::IntToPtr => !is_word[body[value].args[0]],
        Op::Const => body.ty(value).is_ptr() && is_literal_address(body, value),
        _ => false,
    };
    if !body.values().any(is_opaque) {
        return Ok(Guards::default());
    }

    let analysis = Analysis::new(module, body, context, layout, Foreign::Marked);
    if layout.escaping().is_empty()
        && let Some(access) = unavoidable_trap(module, body, &analysis, context)
    {
        let error = Diagnostic::error(format!(
            "this pointer was stored by the host or made from a plain number, and {} can only follow pointers that \
             come from the kernel's parameters and variables",
            context.options.target.name()
        ));
        let help = "pass each buffer as a parameter and store indexes in place of pointers; or compile for PTX, or for \
                    SPIR-V with `buffer-addresses`";
        return Err(module.locate(error.help(help), func, body, body.loc(access)));
    }
    // The foreign object sorts first.
    let needs_guard = |site: &&Site| {
        site.leader == Some(site.access) && site.objects.first().is_none_or(|&first| first == Object::FOREIGN)
    };
    // From the last, so that splitting the blocks takes linear time.
    let accesses = Vec::from_iter(analysis.sites.iter().rev().filter(needs_guard).map(|site| site.access));
    let conditions = accesses.iter().map(|&access| insert_guard(module, body, access)).collect();
    Ok(Guards { accesses, conditions })
}

fn insert_guard(module: &mut Module, body: &mut Body, access: Value) -> Value {
    let (mut b, rest) = Builder::split_before(body, access);
    let unknown = b.undef(Type::I32);
    let (condition, fail) = (b.icmp(IntCond::Eq, unknown, 0), b.add_block());
    b.branch(condition, rest, fail);
    b.switch_to(fail);
    let message = "this pointer does not come from the kernel's parameters or variables; pass each buffer as a \
                   parameter and store indexes in place of pointers";
    b.trap(module.intern(message), &[]);
    condition
}

/// An access through an address that can only be foreign, if the kernel cannot leave any result without passing one.
/// Such a kernel is of no use, so it is better refused.
fn unavoidable_trap(module: &Module, body: &Body, analysis: &Analysis, context: Context) -> Option<Value> {
    let always_traps = |site: &&Site| site.objects == [Object::FOREIGN];
    let first = analysis.sites.iter().find(always_traps)?.access;
    let table = || Table::new(body.num_blocks(), false, context.scratch);
    let (mut traps, mut leaves_result) = (table(), table());
    for site in &analysis.sites {
        let block = body.block_of(site.access)?;
        let outlives_launch = |&object: &Object| analysis.objects.outlives_launch(module, object);
        traps[block] |= always_traps(&site);
        leaves_result[block] |= writes(body[site.access].op) && site.objects.iter().any(outlives_launch);
    }
    // Each block is visited at most twice: before there is a result, and after.
    let (mut seen, mut work) = ([table(), table()], List::from_iter_in([(body.entry(), false)], context.scratch));
    while let Some((block, had_result)) = work.pop() {
        let has_result = had_result || leaves_result[block];
        if traps[block] || std::mem::replace(&mut seen[usize::from(has_result)][block], true) {
            continue;
        }
        if has_result && body[body.terminator(block)].op == Op::Return {
            return None;
        }
        work.extend(body.successors(block).map(|next| (next, has_result)));
    }
    Some(first)
}

/// Makes loads, stores and atomics move `i64` in place of pointers, so that only casts make pointers from
/// data. Drops lifetime markers, which shaders have no use for.
fn move_pointers_as_integers(body: &mut Body) {
    for value in body.values() {
        let inst = body[value];
        match inst.op.shape() {
            _ if !body.is_placed(value) => continue,
            Shape::Lifetime => {
                body.remove(value);
                continue;
            }
            // An offset from null is how LLVM spells a cast that keeps no object.
            Shape::PtrAdd if body.as_const(inst.args[0]) == Some(0) => {
                let address = scaled_index(&mut Builder::before(body, value), inst.args[1], inst.number());
                body[value] = Inst::new(Op::IntToPtr, inst.ty, &[address]);
                continue;
            }
            _ if is_access(inst.op) => {}
            _ => continue,
        }
        for position in 1..body.operands(value).len() {
            let operand = body.operands(value)[position];
            if body.ty(operand).is_ptr() {
                let address = Builder::before(body, value).convert(Op::PtrToInt, Type::I64, operand);
                body.operands_mut(value)[position] = address;
            }
        }
        if inst.ty.is_ptr() {
            let address = body.duplicate(value);
            body[address].ty = Type::I64;
            body.insert_before(value, address);
            body[value] = Inst::new(Op::IntToPtr, inst.ty, &[address]);
        }
    }
}
