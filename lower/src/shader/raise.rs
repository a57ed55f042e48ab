//! The way back from a shader to an ordinary kernel, so that the verifier and the interpreter can check each pass.
//!
//! Statements become blocks again, each root becomes memory, and the uniform block becomes the kernel's parameters.

use super::kernel::Kernel;
use super::program::{Home, Length, Root, RootData};
use super::structure::Stmt;
use crate::common::halves::split_halves;
use crate::common::place_in_workgroup;
use crate::common::reducible::repair_dominance;
use crate::reflection::{AddressInfo, BindingRole};
use warpline_ir::analysis::{Cfg, remove_unreachable_blocks};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{
    Block, Body, Builder, Global, Imm, Init, Inst, IntCond, Layout, Linkage, Mem, Module, Op, PrimaryMap, Role, Space,
    Type, Value, ssa,
};

/// The kernel's body as a graph of blocks, whether or not it is structured.
pub fn as_graph(kernel: &Kernel) -> Body {
    let mut body = kernel.shader.body.clone();
    let Some(stmts) = kernel.stmts else { return body };
    for block in body.block_ids() {
        // Only the unreachable blocks still have their terminators.
        if body.last(block).is_some_and(|last| body[last].op.is_terminator()) {
            body.clear_block(block);
        }
        body.retain_params(block, |_| false);
    }
    // The first block's code need not be the first statement.
    let entry = body.entry();
    let first_code = match body.first(entry) {
        Some(first) => body.split_block(first),
        None => body.add_block(),
    };
    let b = &mut Builder::at_end(&mut body, entry);
    if add_edges(b, stmts, Targets { first_code, exit: Block::NONE, header: Block::NONE }) {
        b.ret(&[]);
    }
    body
}

#[derive(Clone, Copy)]
struct Targets {
    /// Where the code of the body's first block has moved.
    first_code: Block,
    /// Where a break and a continue lead.
    exit: Block,
    header: Block,
}

/// Goes on from the builder's block, and returns whether it is left open.
fn add_edges(b: &mut Builder, stmts: &[Stmt], targets: Targets) -> bool {
    let arm = |b: &mut Builder, start, stmts, targets, end| {
        b.switch_to(start);
        if add_edges(b, stmts, targets) {
            b.jump(end, &[]);
        }
    };
    for stmt in stmts {
        let next = match *stmt {
            Stmt::Code(block) => {
                let block = if block == b.entry() { targets.first_code } else { block };
                b.jump(block, &[]);
                block
            }
            Stmt::If { condition, then, otherwise } => {
                let [first, second, end] = [(); 3].map(|()| b.add_block());
                b.branch(condition, first, second);
                arm(b, first, then, targets, end);
                arm(b, second, otherwise, targets, end);
                end
            }
            Stmt::Switch { selector, cases } => {
                let (starts, end) = (Vec::from_iter(cases.iter().map(|_| b.add_block())), b.add_block());
                let arms = cases.iter().zip(starts.iter().copied());
                let edges =
                    arms.clone().flat_map(|(case, to)| case.values.iter().map(move |&value| (value.into(), to)));
                b.switch(selector, starts[starts.len() - 1], &Vec::from_iter(edges));
                arms.for_each(|(case, start)| arm(b, start, case.body, targets, end));
                end
            }
            Stmt::Loop { body, .. } => {
                let [header, end] = [(); 2].map(|()| b.add_block());
                b.jump(header, &[]);
                arm(b, header, body, Targets { exit: end, header, ..targets }, header);
                end
            }
            Stmt::Break | Stmt::Continue | Stmt::Return => {
                match stmt {
                    Stmt::Return => b.ret(&[]),
                    Stmt::Break => b.jump(targets.exit, &[]),
                    _ => b.jump(targets.header, &[]),
                };
                return false;
            }
        };
        b.switch_to(next);
    }
    true
}

/// The module, with the kernel in its first signature. A trap or a print then only writes its record, as on a device.
///
/// `None` if the shader depends on more of its host than a launch says: on shared bindings, on words that may or may
/// not be addresses, on globals that the host writes into the state binding, or on handles, open arrays, views, matrices or a pipeline.
pub fn to_module(kernel: &Kernel) -> Option<Module> {
    let (info, shader, scratch) = (&*kernel.info, &*kernel.shader, &Bump::new());
    let mut addresses = info.params.iter().flat_map(|param| &param.addresses);
    let is_hosts =
        |name: &str| kernel.module.global_named(name).is_some_and(|id| kernel.module[id].externally_initialized);
    if addresses.any(|address| address.offset_at.is_some() || !address.certain)
        || info.stage.is_some()
        || shader.body.values().any(|value| shader.body.ty(value).as_matrix().is_some())
        || shader.roots.values().any(|root| matches!(root.home, Home::Addresses | Home::View(_)))
        || !(shader.handles.is_empty() && shader.open_arrays.is_empty())
        || info.state.iter().flat_map(|state| &state.globals).any(|global| is_hosts(&global.name))
    {
        return None;
    }
    let (mut module, mut body) = (kernel.module.clone(), as_graph(kernel));
    let cfg = Cfg::new(&body, scratch);
    remove_unreachable_blocks(&mut body, &cfg);
    repair_dominance(&mut body, scratch);
    ssa::construct(&mut body, scratch);
    let entry = body.entry();
    if body.params(entry).is_empty() {
        module[shader.func].param_types().for_each(|ty| _ = body.add_param(entry, ty));
    }

    let accesses = Vec::from_iter(body.placed());
    let start = body.first(entry)?;
    let b = &mut Builder::before(&mut body, start);
    let bases = shader.roots.values().map(|root| base(kernel, &mut module, b, root)).collect();
    let raiser = Raiser { kernel, bases };
    for value in accesses {
        body.resolve_uses(value);
        let (inst, b) = (body[value], &mut Builder::before(&mut body, value));
        let raised = match (inst.op, inst.imm) {
            (_, Imm::Element { .. }) => raiser.access(b, inst)?,
            (Op::LocalIndex | Op::SubgroupId | Op::SubgroupCount, _) => position(b, inst.op),
            (Op::Bitcast, _) if inst.ty.bits() != b.ty(inst.args[0]).bits() => {
                let bits = b.reinterpret(b.ty(inst.args[0]).as_int(), inst.args[0]);
                let bits = b.resize_unsigned(inst.ty.as_int(), bits);
                b.reinterpret(inst.ty, bits)
            }
            _ => continue,
        };
        if inst.ty == Type::VOID { body.remove(value) } else { body.replace(value, raised) }
    }
    body.resolve_aliases();
    module[shader.func].body = body;
    Some(module)
}

/// The interpreter fills its subgroups row by row.
fn position(b: &mut Builder, op: Op) -> Value {
    let [thread, threads] = place_in_workgroup(b, None);
    if op == Op::LocalIndex {
        return thread;
    }
    let lanes = b.op(Op::SubgroupSize, Type::I32, &[], Imm::None);
    if op == Op::SubgroupId {
        return b.binary(Op::UDiv, thread, lanes);
    }
    let last_thread = b.sub(threads, 1);
    let last_subgroup = b.binary(Op::UDiv, last_thread, lanes);
    b.add(last_subgroup, 1)
}

/// Makes a root's memory, and returns its address; none for a root that stands for parameters.
fn base(kernel: &Kernel, module: &mut Module, b: &mut Builder, root: &RootData) -> Value {
    let length = if let Length::Fixed(length) = root.length { length } else { 0 };
    let size = u64::from(length * root.element.bytes());
    let mut global = |space, size, bytes: &[u8]| {
        let mut global = Global::new(module.unused_name("root"), Linkage::Internal, space, size, 16);
        match root.length {
            Length::DynamicShared => (global.linkage, global.init) = (Linkage::Declaration, Init::Undefined),
            _ if bytes.is_empty() => global.init = Init::Zero,
            _ => global.init = Init::Bytes(module.add_data(bytes)),
        }
        module.add_global(global)
    };
    let info = &*kernel.info;
    let id = match root.home {
        Home::Storage { binding, .. } if info.bindings[binding as usize].role == BindingRole::State => {
            let mut bytes = Vec::new();
            for placed in info.state.iter().flat_map(|state| &state.globals).filter(|it| !it.initial.is_empty()) {
                let range = placed.offset as usize..placed.offset as usize + placed.initial.len();
                bytes.resize(bytes.len().max(range.end), 0);
                bytes[range].copy_from_slice(&placed.initial);
            }
            global(Space::Global, info.bindings[binding as usize].min_size, &bytes)
        }
        Home::Storage { binding, .. } | Home::UniformArray { binding } | Home::Uniforms { binding, .. } => {
            let mut words =
                (0..).zip(&info.params).flat_map(|(at, param)| param.addresses.iter().map(move |it| (at, it)));
            return words.find(|(_, address)| address.binding == binding).map_or(Value::NONE, |(param, address)| {
                let word = read_parameter(kernel, b, (param, address.offset), Type::I64);
                b.convert(Op::IntToPtr, Type::PTR, word)
            });
        }
        Home::Override(_) | Home::Addresses | Home::View(_) | Home::Input(_) | Home::Output(_) => return Value::NONE,
        Home::Workgroup => global(Space::Shared, size, &[]),
        Home::Private => global(Space::Private, size, &[]),
        Home::Constant(ref lanes) => {
            let width = root.element.lane().bytes() as usize;
            let bytes = lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(width));
            global(Space::Global, size, &Vec::from_iter(bytes))
        }
    };
    b.global_addr(Type::PTR, id)
}

/// Reads part of a parameter, through a copy that is padded with zeros.
fn read_parameter(kernel: &Kernel, b: &mut Builder, (param, offset): (u32, u32), ty: Type) -> Value {
    let (value, size) = (b.arg(param as usize), kernel.info.params[param as usize].size);
    let (copy, zero) = (b.slot(size + 8, 16), b.int(Type::I64, 0));
    b.store_with(copy, zero, Mem::aligned(1).with_offset(size as i32));
    match kernel.module[kernel.shader.func].params[param as usize].by_value {
        Some(_) => b.copy_bytes(copy, value, Layout { size, align: 1 }),
        None => b.store(copy, value),
    };
    b.load_with(ty, copy, Mem::aligned(1).with_offset(offset as i32))
}

struct Raiser<'a> {
    kernel: &'a Kernel<'a>,
    bases: PrimaryMap<Root, Value>,
}

impl Raiser<'_> {
    fn access(&self, b: &mut Builder, inst: Inst) -> Option<Value> {
        let Imm::Element { root, lane, op } = inst.imm else { return None };
        let (id, [index, first, second]) = (Root::from_u32(root), inst.args);
        let position = |b: &Builder| b.as_const(index).unwrap_or_default() as usize;
        let Some(root) = self.kernel.shader.roots.get(id) else {
            return Some(self.uniform(b, self.kernel.parameters.place_of(position(b))?, inst.ty));
        };
        if inst.op == Op::ElemCount {
            return Some(self.count(b, id));
        }
        let (base, params) = (self.bases[id], &self.kernel.module[self.kernel.shader.func].params);
        let pointer = match &root.home {
            Home::Uniforms { fields, .. } if base == Value::NONE => {
                let offset = fields[position(b)].offset;
                let starts = (0..).zip(&self.kernel.info.params).filter_map(|(at, it)| Some((it.uniform_offset?, at)));
                let (start, param) = starts.filter(|&(start, _)| start <= offset).max()?;
                return Some(self.uniform(b, (param, offset - start), inst.ty));
            }
            Home::Uniforms { fields, .. } => b.ptr_offset(base, fields[position(b)].offset.into()),
            &Home::Override(constant) => {
                return Some(b.arg(params.iter().position(|it| it.role == Some(Role::Override(constant)))?));
            }
            _ => b.ptr_add(base, index, root.element.bytes()),
        };
        let lane_type = if inst.ty == Type::VOID { b.ty(first) } else { inst.ty }.lane();
        let mem = Mem::natural(lane_type).with_offset(i32::from(lane.unwrap_or(0)) * lane_type.bytes() as i32);
        let (raised, operands, mem): (_, &[Value], _) = match inst.op {
            Op::ElemLoad => (if root.atomic { Op::AtomicLoad } else { Op::Load }, &[pointer], mem),
            Op::ElemStore => (if root.atomic { Op::AtomicStore } else { Op::Store }, &[pointer, first], mem),
            Op::ElemUniformLoad => (Op::UniformLoad, &[pointer], mem),
            Op::ElemRmw => (Op::AtomicRmw, &[pointer, first], mem.with_op(op)),
            _ => (Op::AtomicCas, &[pointer, first, second], mem),
        };
        let access = b.op(raised, inst.ty, operands, Imm::Mem(mem));
        Some(b.flag(access, inst.flags))
    }

    /// Four bytes of a parameter as the host would write them: once pointers are resolved, an address is its tag.
    fn uniform(&self, b: &mut Builder, (param, offset): (u32, u32), ty: Type) -> Value {
        let buffers = self.buffer_words();
        let Some(position) = buffers.iter().position(|&word| word == (param, offset & !7)) else {
            return read_parameter(self.kernel, b, (param, offset), ty);
        };
        let tagged = |b: &mut Builder, position: usize| {
            b.int(Type::I64, AddressInfo::tagged_address(AddressInfo::TAGS.start + position as u32, 0) as i64)
        };
        let word = read_parameter(self.kernel, b, buffers[position], Type::I64);
        // A buffer that is passed twice has the tag of its first word.
        let mut address = tagged(b, position);
        for earlier in (0..position).rev() {
            let other = read_parameter(self.kernel, b, buffers[earlier], Type::I64);
            let (is_same, tag) = (b.icmp(IntCond::Eq, word, other), tagged(b, earlier));
            address = b.select(is_same, tag, address);
        }
        let is_null = b.icmp(IntCond::Eq, word, 0);
        let word = b.select(is_null, word, address);
        let half = split_halves(b, word)[offset as usize / 4 % 2];
        b.reinterpret(ty, half)
    }

    /// The parameter and the offset of each word that stands for a buffer, bound or not.
    fn buffer_words(&self) -> Vec<(u32, u32)> {
        let declared = &self.kernel.module[self.kernel.shader.func].params;
        let mut words = Vec::new();
        for (param, (info, declared)) in (0..).zip(self.kernel.info.params.iter().zip(declared)) {
            let is_pointer = declared.ty.is_ptr() && declared.by_value.is_none() && !self.bases.is_empty();
            words.extend(info.addresses.iter().map(|address| (param, address.offset)));
            words.extend((is_pointer && info.addresses.is_empty()).then_some((param, 0)));
        }
        words
    }

    /// A launch gives the size only of a declared binding. Any other's only clamps indexes, which are all within it.
    fn count(&self, b: &mut Builder, id: Root) -> Value {
        let (root, info) = (&self.kernel.shader.roots[id], &*self.kernel.info);
        let params = &self.kernel.module[self.kernel.shader.func].params;
        let is_root =
            |address: &AddressInfo| matches!(root.home, Home::Storage { binding, .. } if address.binding == binding);
        let holds = |param: usize| info.params[param].addresses.iter().any(is_root);
        let size = (0..params.len()).filter(|&param| holds(param)).find_map(|param| {
            let Some(Role::Binding(declared)) = params[param].role else { return None };
            let size_of = Role::SizeOf { group: declared.group, binding: declared.binding };
            params.iter().position(|it| it.role == Some(size_of))
        });
        match size {
            Some(size) => b.binary(Op::UDiv, b.arg(size), i64::from(root.element.bytes())),
            None => b.int(Type::I32, i32::MAX.into()),
        }
    }
}
