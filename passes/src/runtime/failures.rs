//! Calls to C's assertion handler and Rust's panic functions become `raise`, with their message and source place.
//!
//! Their arguments are often constant only after inlining, so they stay calls until the optimiser is done.

use super::{declarations, rust};
use crate::opt::{self, OptLevel};
use crate::runner::{FunctionUnit, Runner};
use warpline_ir::analysis::pointers::ConstantData;
use warpline_ir::analysis::{CallGraph, Cfg, remove_unreachable_blocks};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{
    Block, Body, Builder, Diagnostics, FuncId, Imm, Inline, Inst, Loc, Module, Op, Place, SecondaryMap, Type, Value,
};

/// A function that reports a failure and never returns.
#[derive(Clone)]
enum Handler {
    /// `(condition: ptr, file: ptr, line: i32, ...)`
    Assert,
    Panic(rust::Panic),
}

/// What one call reports.
#[derive(Default)]
pub(super) struct Failure {
    /// A `printf` format.
    pub format: String,
    pub args: Vec<Value>,
    pub place: Option<Place>,
}

impl Failure {
    pub fn push_text(&mut self, text: &str) {
        self.format += &text.replace('%', "%%");
    }
}

type Handlers = SecondaryMap<FuncId, Option<Handler>>;

fn find_handlers(module: &Module) -> Option<Handlers> {
    let mut handlers = None;
    for (func, name) in declarations(module).filter(|&(func, _)| module[func].results.is_empty()) {
        let params: Vec<Type> = module[func].param_types().collect();
        let handler = match (name, &params[..]) {
            ("__assertfail" | "__assert_fail", [Type::PTR, Type::PTR, Type::I32, ..]) => Some(Handler::Assert),
            _ => rust::Panic::recognize(name, &params).map(Handler::Panic),
        };
        if handler.is_some() {
            handlers.get_or_insert_with(Handlers::new)[func] = handler;
        }
    }
    handlers
}

/// Asks for the inlining of each function that passes a failure's text or place on from its own caller.
pub fn inline_failure_wrappers(module: &mut Module) {
    let Some(handlers) = find_handlers(module) else { return };
    // The position of the argument that ought to be constant.
    let mut telling = SecondaryMap::<FuncId, Option<usize>>::new();
    for (func, handler) in handlers.iter() {
        telling[func] = match handler {
            Some(Handler::Assert) => Some(0),
            Some(Handler::Panic(_)) => module[func].params.len().checked_sub(1),
            None => None,
        };
    }
    let scratch = Bump::new();
    for &func in CallGraph::new(module, &scratch).callees_first() {
        let body = &module[func].body;
        let passed_on = body.placed().find_map(|call| {
            let argument = *body.operands(call).get(telling[body[call].func()?]?)?;
            // Unoptimised code keeps its parameters in slots.
            (body.ty(argument).is_ptr() && matches!(body[argument].op, Op::Param | Op::Load)).then_some(argument)
        });
        if let Some(argument) = passed_on.filter(|_| module[func].kernel.is_none()) {
            telling[func] = body.params(body.entry()).iter().position(|&param| param == argument);
            if body[argument].op == Op::Load || telling[func].is_some() {
                module[func].inline = Inline::Always;
            }
        }
    }
}

/// Replaces every call of a failure handler. With a `level`, what only fed those calls is then optimised away.
/// Returns whether there were any handlers.
pub fn decode_failures(module: &mut Module, level: Option<OptLevel>) -> Result<bool, Diagnostics> {
    find_handlers(module).map_or(Ok(false), |handlers| decode_calls(module, &handlers, level).map(|()| true))
}

fn decode_calls(module: &mut Module, handlers: &Handlers, level: Option<OptLevel>) -> Result<(), Diagnostics> {
    let mut scratch = Bump::new();
    for func in module.functions().keys() {
        let mut body = std::mem::take(&mut module[func].body);
        let handler_of = |body: &Body, call: Value| body[call].func().and_then(|callee| handlers[callee].as_ref());
        let calls = |body: &Body| {
            let is_call = |&call: &Value| matches!(body[call].op, Op::Call | Op::TailCall);
            Vec::from_iter(body.placed().filter(is_call).filter(|&call| handler_of(body, call).is_some()))
        };
        let found = calls(&body);
        if !found.is_empty() {
            scratch.reset();
            found.iter().for_each(|&call| body.map_uses(call, |body, arg| without_cast(body, arg)));
            unmerge(&mut body, &found, &scratch);
            calls(&body).into_iter().for_each(|call| unselect(&mut body, call));
            for call in calls(&body) {
                let failure = match handler_of(&body, call).filter(|_| body.is_placed(call)) {
                    Some(Handler::Assert) => assertion(module, &body, call),
                    Some(Handler::Panic(panic)) => panic.decode(module, &mut Builder::before(&mut body, call), call),
                    None => continue,
                };
                raise_instead(module, func, &mut body, call, failure);
            }
            let cfg = Cfg::new(&body, &scratch);
            remove_unreachable_blocks(&mut body, &cfg);
            if let Some(level) = level {
                opt::optimize_body(FunctionUnit { module, func, body: &mut body }, level, &mut Runner::default())?;
            }
        }
        module[func].body = body;
    }
    Ok(())
}

/// The call is about to go, so its pointers need not be generic.
fn without_cast(body: &Body, value: Value) -> Value {
    if body[value].op == Op::SpaceCast { body[value].args[0] } else { value }
}

/// LLVM merges like calls into one whose arguments are block parameters. This gives each edge its own again.
fn unmerge(body: &mut Body, calls: &[Value], scratch: &Bump) {
    let cfg = Cfg::new(body, scratch);
    for &call in calls {
        let Some(block) = body.block_of(call).filter(|&block| block != body.entry()) else { continue };
        let is_param = |body: &Body, value: Value| body[value].op == Op::Param && body.block_of(value) == Some(block);
        let only_casts_precede = body.insts(block).find(|&value| body[value].op != Op::SpaceCast) == Some(call);
        let needs_block = |&arg: &Value| body.block_of(arg) == Some(block) && !is_param(body, arg);
        if !only_casts_precede
            || body.operands(call).iter().any(needs_block)
            || !body.operands(call).iter().any(|&arg| is_param(body, arg))
        {
            continue;
        }
        for &edge in cfg.incoming(block) {
            let (own, copy) = isolated_copy(body, call);
            body.map_uses(copy, |body, arg| {
                if is_param(body, arg) { body.edge_args(edge)[body[arg].number() as usize] } else { arg }
            });
            body.redirect(edge, own, &[]);
        }
    }
}

/// The most times that one call is split by [`unselect`].
const MAX_SPLITS: usize = 16;

/// Turns a call whose text or place is a `select` into a branch between two calls.
fn unselect(body: &mut Body, call: Value) {
    let mut pending = vec![call];
    let mut splits = 0;
    while let Some(call) = pending.pop().filter(|_| splits < MAX_SPLITS) {
        let chosen = body.operands(call).iter().find(|&&arg| body[arg].op == Op::Select && body.ty(arg).is_ptr());
        let Some(&chosen) = chosen.filter(|_| body.is_placed(call)) else { continue };
        let condition = body[chosen].args[0];
        let [if_true, if_false] = [1, 2].map(|side| {
            let (own, copy) = isolated_copy(body, call);
            body.map_uses(copy, |body, arg| match body[arg] {
                Inst { op: Op::Select, args, .. } if args[0] == condition => args[side],
                _ => arg,
            });
            pending.push(copy);
            own
        });
        cut_at(body, call).branch(condition, if_true, if_false);
        splits += 1;
    }
}

/// A new block with only a copy of the call, and that copy.
fn isolated_copy(body: &mut Body, call: Value) -> (Block, Value) {
    let (block, copy) = (body.add_block(), body.duplicate(call));
    body.append(block, copy);
    if body[copy].op == Op::Call {
        Builder::at_end(body, block).unreachable();
    }
    (block, copy)
}

/// Removes the call and the rest of its block, and starts to write there.
fn cut_at(body: &mut Body, call: Value) -> Builder<'_> {
    let (block, loc) = (body.block_of(call).unwrap_or_default(), body.loc(call));
    while body.is_placed(call) {
        body.remove(body.terminator(block));
    }
    let mut b = Builder::at_end(body, block);
    b.loc = loc;
    b
}

fn assertion(module: &Module, body: &Body, call: Value) -> Failure {
    let args = body.operands(call);
    let mut failure = Failure { format: "assertion failed: ".into(), ..Failure::default() };
    match ConstantData::at(module, body, args[0]) {
        Some(condition) => failure.push_text(&condition.c_string()),
        None => {
            failure.format += "%s";
            failure.args.push(args[0]);
        }
    }
    match ConstantData::at(module, body, args[1]).zip(body.as_const(args[2])) {
        Some((file, line)) => failure.place = Some(Place::new(file.c_string(), line as u32, 0)),
        None => {
            failure.format += " (%s:%u)";
            failure.args.extend([args[1], args[2]]);
        }
    }
    failure
}

/// Ends the call's block with a `raise` where the call was.
fn raise_instead(module: &mut Module, func: FuncId, body: &mut Body, call: Value, failure: Failure) {
    let mut loc = body.loc(call);
    if let Some(place) = failure.place {
        let mut scope = body.scopes.get(loc.scope).copied().unwrap_or(module[func].scope(None));
        scope.file = module.intern(&place.file);
        loc = Loc { scope: body.scopes.push(scope), line: place.line, column: place.column };
    }
    let mut b = cut_at(body, call);
    b.loc = loc;
    b.op(Op::Raise, Type::VOID, &failure.args, Imm::Text(module.intern(&failure.format)));
}
