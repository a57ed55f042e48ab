//! Turns vectors into their lanes. GPUs compute on scalars, and a back end joins accesses again where it can.

use smallvec::SmallVec;
use warpline_ir::analysis::{Cfg, remove_unreachable_blocks};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Builder, Function, Imm, Inst, Module, Op, Param, Shape, Type, Value};

type Lanes = SmallVec<[Value; 4]>;

/// Leaves vectors only as a kernel's parameters and results, and around inline assembly, messages and textures.
pub(crate) fn scalarize(module: &mut Module, scratch: &mut Bump) {
    for (_, function) in module.functions_mut() {
        let body = &mut function.body;
        if body.values().any(|value| body.ty(value).is_vector()) {
            scratch.reset();
            scalarize_body(body, function.kernel.is_some(), scratch);
        }
        if function.kernel.is_none()
            && function.param_types().chain(function.results.iter().copied()).any(Type::is_vector)
        {
            flatten_signature(function);
        }
    }
}

fn lane_types(ty: Type) -> impl Iterator<Item = Type> {
    std::iter::repeat_n(ty.lane(), ty.lanes() as usize)
}

fn flatten_signature(function: &mut Function) {
    let lanes_of = |param: &Param| {
        let param = *param;
        lane_types(param.ty).map(move |ty| if param.ty.is_vector() { Param::new(ty) } else { param })
    };
    function.params = function.params.iter().flat_map(lanes_of).collect();
    if function.results.iter().any(|ty| ty.is_vector()) {
        function.result_passing.clear();
    }
    function.results = function.results.iter().copied().flat_map(lane_types).collect();
}

fn scalarize_body(body: &mut Body, is_kernel: bool, scratch: &Bump) {
    let cfg = Cfg::new(body, scratch);
    remove_unreachable_blocks(body, &cfg);
    let mut lanes = LaneTable(Table::new(body.num_values(), [Value::NONE; 4], scratch));
    for &block in cfg.order() {
        let mut walk = body.walk(block);
        let params = Lanes::from_slice(body.params(block));
        if block == body.entry() && is_kernel {
            params.iter().for_each(|&param| lanes.take_apart(body, param));
        } else if params.iter().any(|&param| body.ty(param).is_vector()) {
            body.retain_params(block, |_| false);
            for param in params {
                let parts: Lanes = lane_types(body.ty(param)).map(|ty| body.add_param(block, ty)).collect();
                lanes.define(body, param, &parts);
            }
        }
        while let Some(value) = walk.next(body) {
            lanes.rewrite(body, value, is_kernel);
        }
    }
    body.resolve_aliases();
}

struct LaneTable<'a>(Table<'a, Value, [Value; 4]>);

impl LaneTable<'_> {
    fn define(&mut self, body: &mut Body, value: Value, parts: &[Value]) {
        match parts {
            [scalar] => body.replace(value, *scalar),
            _ => self.0[value][..parts.len()].copy_from_slice(parts),
        }
    }

    /// Gives lanes to a vector that has to stay.
    fn take_apart(&mut self, body: &mut Body, value: Value) {
        let ty = body.ty(value);
        if ty.is_vector() {
            let anchor = body.first_after_definition(value);
            let parts: Lanes = (0..ty.lanes()).map(|lane| Builder::before(body, anchor).extract(value, lane)).collect();
            self.define(body, value, &parts);
        }
    }

    /// One lane of a vector; a scalar stands for every lane.
    fn lane(&self, body: &mut Body, value: Value, lane: u32) -> Value {
        let inst = body[value];
        match inst.ty.is_vector() {
            true if body.is_floating(value) => body.intern(inst.op, inst.ty.lane(), inst.imm),
            true => self.0[value][lane as usize],
            false => value,
        }
    }

    fn flatten(&self, body: &mut Body, values: &[Value]) -> Lanes {
        let mut flat = Lanes::new();
        for &value in values {
            flat.extend((0..body.ty(value).lanes()).map(|lane| self.lane(body, value, lane)));
        }
        flat
    }

    fn rewrite(&mut self, body: &mut Body, value: Value, is_kernel: bool) {
        for edge in body.edges_of(value) {
            let args = Lanes::from_slice(body.edge_args(edge));
            let args = self.flatten(body, &args);
            body.redirect(edge, body[edge].to, &args);
        }
        let (inst, operands) = (body[value], Lanes::from_slice(body.operands(value)));
        let widest = operands.iter().copied().chain(body.results(value)).map(|part| body.ty(part).lanes()).max();
        let Some(count @ 2..) = widest else { return };
        let mut parts = match inst.op.shape() {
            Shape::Vector | Shape::Extract | Shape::Insert => self.flatten(body, &operands),
            Shape::Return if is_kernel => return self.keep_whole(body, value, &operands),
            Shape::Call | Shape::CallIndirect | Shape::Return => {
                let operands = self.flatten(body, &operands);
                let types: SmallVec<[Type; 8]> =
                    body.results(value).flat_map(|result| lane_types(body.ty(result))).collect();
                let flat = Builder::before(body, value).op_with_results(inst.op, &types, &operands, inst.imm);
                body.results(flat).collect()
            }
            Shape::Asm | Shape::Message | Shape::Texture => return self.keep_whole(body, value, &operands),
            _ => (0..count).map(|lane| self.one_lane(body, value, &operands, lane)).collect(),
        };
        match inst.op {
            Op::Extract => parts[0] = parts[inst.number() as usize],
            Op::Insert => parts[inst.number() as usize] = parts[count as usize],
            _ => {}
        }
        body.remove(value);
        let mut rest = &parts[..];
        for result in body.results(value) {
            let (own, later) = rest.split_at(body.ty(result).lanes() as usize);
            self.define(body, result, own);
            rest = later;
        }
    }

    fn one_lane(&self, body: &mut Body, value: Value, operands: &[Value], lane: u32) -> Value {
        let Inst { op, ty, flags, mut imm, .. } = body[value];
        let operands: Lanes = operands.iter().map(|&operand| self.lane(body, operand, lane)).collect();
        if let Imm::Mem(mem) = imm {
            let accessed = if ty == Type::VOID { body.ty(operands[1]) } else { ty.lane() };
            imm = Imm::Mem(mem.advanced((lane * accessed.bytes()) as i32));
        }
        let mut b = Builder::before(body, value);
        let scalar = b.op(op, ty.lane(), &operands, imm);
        b.flag(scalar, flags)
    }

    fn keep_whole(&mut self, body: &mut Body, value: Value, operands: &[Value]) {
        for (position, &operand) in operands.iter().enumerate() {
            if body.ty(operand).is_vector() {
                let parts = self.flatten(body, &[operand]);
                body.operands_mut(value)[position] = Builder::before(body, value).vector(&parts);
            }
        }
        body.results(value).for_each(|result| self.take_apart(body, result));
    }
}
