//! `discard` before Vulkan 1.3, where SPIR-V can only end the thread. Its neighbours' derivatives would be undefined.

use crate::shader::program::Shader;
use warpline_ir::scratch::Bump;
use warpline_ir::{Builder, Imm, Op, Traits, Type, Value, ssa};

/// Makes it right for a `discard` to end its thread. If threads need their neighbours, a discarded one only stops
/// writing, and discards when it returns.
pub fn defer_discards(shader: &mut Shader, scratch: &Bump) {
    let body = &shader.body;
    let has = |test: fn(&warpline_ir::Inst) -> bool| body.placed().any(|value| test(&body[value]));
    if !has(|inst| inst.op == Op::Discard) || !has(|inst| inst.has(Traits::CONVERGENT)) {
        return;
    }
    let is_seen = |value: Value| {
        let is_buffer = |root| shader.home(root).is_writable_buffer();
        body[value].op == Op::TextureStore
            || body[value].has(Traits::WRITES) && shader.root_of(&body[value]).is_some_and(is_buffer)
    };
    let sites = body.blocks().flat_map(|block| body.insts(block));
    let sites = Vec::from_iter(sites.filter(|&it| matches!(body[it].op, Op::Discard | Op::Return) || is_seen(it)));

    let body = &mut shader.body;
    let is_discarded = body.vars.push(Type::I1);
    let [no, yes] = [0, 1].map(|truth| body.int(Type::I1, truth));
    Builder::before(body, body.first(body.entry()).unwrap_or_default()).set(is_discarded, no);
    // Splitting blocks from the end moves each instruction once.
    for site in sites.into_iter().rev() {
        let inst = body[site];
        if inst.op == Op::Discard {
            Builder::before(body, site).set(is_discarded, yes);
            body.remove(site);
            continue;
        }
        let operands = body.operands(site).to_vec();
        let (mut b, rest) = Builder::split_before(body, site);
        let (test, [discarded, alive]) = (b.get(is_discarded), [(); 2].map(|()| b.add_block()));
        b.branch(test, discarded, alive);
        let result = (inst.ty != Type::VOID).then(|| b.add_param(rest, inst.ty));
        b.switch_to(discarded);
        if inst.op == Op::Return {
            b.op(Op::Discard, Type::VOID, &[], Imm::None);
        }
        let nothing = result.map(|_| b.constant(inst.ty, 0));
        b.jump(rest, nothing.as_slice());
        b.switch_to(alive);
        if inst.op == Op::Return {
            b.jump(rest, &[]);
            continue;
        }
        let write = b.op(inst.op, inst.ty, &operands, inst.imm);
        b.flag(write, inst.flags);
        b.jump(rest, result.map(|_| write).as_slice());
        match result {
            Some(result) => body.replace(site, result),
            None => body.remove(site),
        }
    }
    body.resolve_aliases();
    ssa::construct(body, scratch);
}
