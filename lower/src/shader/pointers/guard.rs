//! Traps in place of following an address that the host stored in memory.
//!
//! The analysis refuses a pointer that can only be the host's. Where it may be the kernel's own too, only its value
//! tells: a tagged union holds numbers and addresses in one place, and is valid. So is a switch over virtual
//! functions or coroutines, though the arms that are not taken read an object as one of another kind.

use super::access::is_access;
use super::placement::STATE_TAG;
use crate::common::graph::passed_params;
use crate::common::{for_each_from_last, open_before};
use crate::describe::param_layout;
use crate::shader::halves::split_halves;
use warpline_ir::analysis::users;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Body, Builder, FuncId, Function, Inst, IntCond, Module, Op, Shape, Type, Value};

/// What a value may be. Each case is more doubtful than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Own,
    /// A pointer that the host passed.
    Parameter,
    /// A word that was read through one. If that alone is followed, the analysis sees it.
    HostWord,
    /// Either such a word or an address of the kernel's own.
    Doubtful,
}

/// Tests the pointer before each access where it is a choice between a word from a buffer and something else. If
/// `thorough`, it tests every pointer that has been in memory or in an integer.
pub fn guard_host_pointers(module: &mut Module, func: FuncId, body: &mut Body, thorough: bool, scratch: &Bump) {
    if !thorough && !body.values().any(|value| body[value].op == Op::IntToPtr) {
        return;
    }
    let sources = find_sources(&module[func], body, thorough, scratch);
    let words = parameter_words(&module[func]);
    let pointer_count = |inst: &Inst| match inst.op.shape() {
        Shape::Copy => 2,
        shape => usize::from(shape == Shape::Fill || is_access(inst.op)),
    };
    for_each_from_last(
        body,
        |inst| pointer_count(inst) != 0,
        |body, access| {
            let inst = body[access];
            for &pointer in inst.args[..pointer_count(&inst)].iter().filter(|&&arg| sources[arg] == Source::Doubtful) {
                trap_unless(module, body, access, |b| is_own(b, pointer, words));
            }
        },
    );
}

/// An access that may follow an address from the host.
pub struct Stray {
    pub(super) access: Value,
    /// Whether it may follow one of the kernel's own too.
    pub(super) may_be_own: bool,
}

/// Makes each of these accesses, which are in program order, trap unless its pointer is the kernel's own.
pub fn guard_strays(module: &mut Module, func: FuncId, body: &mut Body, strays: &[Stray]) {
    let words = parameter_words(&module[func]);
    for &Stray { access, may_be_own } in strays.iter().rev() {
        let pointer = body[access].args[0];
        // The access stays in the graph even if it always traps, since the analysis may yet refuse it.
        trap_unless(module, body, access, |b| if may_be_own { is_own(b, pointer, words) } else { b.int(Type::I1, 0) });
    }
}

/// No buffer has a higher tag.
fn parameter_words(kernel: &Function) -> u32 {
    kernel.params.iter().map(|param| param_layout(param).size / 8).sum()
}

fn is_own(b: &mut Builder, pointer: Value, words: u32) -> Value {
    let address = b.convert(Op::PtrToInt, Type::I64, pointer);
    let [low, high] = split_halves(b, address);
    let borrow = b.lshr(low, 31);
    let tag = b.add(high, borrow);
    // Real addresses have 48 bits, or ones above those, so their tags are between or above ours.
    let is_buffer = b.icmp(IntCond::Ule, tag, i64::from(words));
    let is_variable = b.icmp(IntCond::Sge, tag, i64::from(STATE_TAG));
    b.or(is_buffer, is_variable)
}

fn trap_unless(module: &mut Module, body: &mut Body, access: Value, is_valid: impl FnOnce(&mut Builder) -> Value) {
    let (mut b, rest) = open_before(body, access);
    let (is_valid, fail) = (is_valid(&mut b), b.add_block());
    b.branch(is_valid, rest, fail);
    b.switch_to(fail);
    let message = "this pointer does not come from the kernel's parameters or variables; pass each buffer as a \
                   parameter and store indexes in place of pointers";
    b.trap(module.intern(message), &[]);
}

fn find_sources<'a>(function: &Function, body: &Body, thorough: bool, scratch: &'a Bump) -> Table<'a, Value, Source> {
    let params = body.params(body.entry());
    let mut is_passed = Table::new(body.num_values(), false, scratch);
    let mut work = List::new_in(scratch);
    for (&value, param) in params.iter().zip(&function.params) {
        is_passed[value] = true;
        work.extend((param.ty.is_ptr() && param.by_value.is_none()).then_some((value, Source::Parameter)));
    }
    if thorough {
        let is_made = |&value: &Value| body[value].op == Op::IntToPtr || is_access(body[value].op);
        let made = body.placed().filter(is_made).filter(|&value| body.ty(value).is_ptr());
        work.extend(made.map(|value| (value, Source::Doubtful)));
    }
    let passed = passed_params(body, body.blocks(), scratch);
    let (users, mut sources) = (users(body, scratch), Table::new(body.num_values(), Source::Own, scratch));
    while let Some((value, source)) = work.pop() {
        if sources[value] >= source {
            continue;
        }
        sources[value] = source;
        let merged = if source == Source::HostWord { Source::Doubtful } else { source };
        work.extend(passed.get(value).iter().map(|&param| (param, merged)));
        for &user in users.get(value) {
            let Inst { op, ty, args: [first, second, _], .. } = body[user];
            let result = match op {
                Op::Load if source == Source::Parameter && ty == Type::I64 => Source::HostWord,
                Op::Select => merged,
                Op::PtrAdd | Op::SpaceCast if first == value => source,
                Op::IntToPtr if source == Source::Doubtful => source,
                // Either of the two may be the address.
                Op::Add if is_passed[first] || is_passed[second] => merged,
                Op::Add | Op::Sub | Op::And | Op::Or if body.is_floating(second) => source,
                _ => continue,
            };
            work.push((user, result));
        }
    }
    sources
}
