//! A shader's handles, open arrays, inputs and outputs stop being parameters and results.

use crate::Profile;
use crate::shader::abi::{element, load};
use crate::shader::program::{Handle, Home, Length, Root, RootData, Shader};
use warpline_ir::{
    Body, Builder, BuiltIn, Function, Global, Imm, Inst, Linkage, Module, Op, Param, Role, Stage, Type, Value, Varying,
};

/// The root that inputs and outputs name until pointers are resolved. Their index is a position in `Shader::varyings`.
pub const INTERFACE: u32 = u32::MAX - 2;

/// The size that an open array has while pointers are resolved: more than any device gives it.
const OPEN_ARRAY_BYTES: u64 = 1 << 24;

/// Leaves no use of a parameter that is a handle, an array or an input, and no result. The kernel must be flat.
pub fn lower_interface(module: &mut Module, shader: &mut Shader, profile: &Profile) {
    let func = shader.func;
    if module[func].interface.is_none() && module[func].params.iter().all(|param| param.role.is_none()) {
        return;
    }
    let entry = shader.body.entry();
    let start = shader.body.first(entry).unwrap_or_default();
    let mut replacements = Vec::new();
    for (position, param) in module[func].params.clone().into_iter().enumerate() {
        let name = module.get_str(param.name).unwrap_or_default().to_owned();
        let b = &mut Builder::before(&mut shader.body, start);
        replacements.push(match param.role {
            Some(role @ (Role::Texture { .. } | Role::Sampler { .. })) => {
                shader.handles.push(Handle { name, ty: param.ty, role, param: position as u32 });
                b.constant(param.ty, shader.handles.len() as u64 - 1)
            }
            Some(Role::Array { bytes, .. }) => {
                let global = open_array(module, &name, &param);
                shader.open_arrays.push((global, bytes));
                b.global_addr(param.ty, global)
            }
            Some(Role::Input(varying)) => {
                let data = variable(name, Home::Input(varying), param.ty, profile);
                let index = b.int(Type::I32, shader.varyings.len() as i64);
                let read = load(b, data.element, Root::from_u32(INTERFACE), index, None);
                shader.varyings.push(data);
                convert_lanes(b, read, param.ty)
            }
            _ => Value::NONE,
        });
    }
    let body = &mut shader.body;
    let params = body.params(entry).to_vec();
    let mut new = warpline_ir::SecondaryMap::<Value, Value>::new();
    params.into_iter().zip(replacements).for_each(|(param, replacement)| new[param] = replacement);
    for user in Vec::from_iter(body.placed()) {
        body.map_uses(user, |_, used| new[used].some().unwrap_or(used));
    }
    lower_outputs(&mut module[func], shader, profile);
}

fn open_array(module: &mut Module, name: &str, param: &Param) -> warpline_ir::GlobalId {
    let name = module.unused_name(if name.is_empty() { "array" } else { name });
    let space = param.ty.space().unwrap_or(warpline_ir::Space::Private);
    module.add_global(Global::new(name, Linkage::Internal, space, OPEN_ARRAY_BYTES, 16))
}

/// A device without f16 takes such a varying as f32. Vertex formats and colour targets convert to either.
fn variable(name: String, home: Home, ty: Type, profile: &Profile) -> RootData {
    let is_widened = ty.lane() == Type::F16 && !profile.f16;
    let element = if is_widened { Type::F32.with_lanes(ty.lanes()).unwrap_or_default() } else { ty };
    RootData { name, home, element, atomic: false, length: Length::Fixed(1) }
}

fn convert_lanes(b: &mut Builder, value: Value, to: Type) -> Value {
    if b.ty(value) == to || !to.is_vector() {
        return b.convert(Op::FConvert, to, value);
    }
    let lanes = Vec::from_iter((0..to.lanes()).map(|lane| {
        let lane = b.extract(value, lane);
        b.convert(Op::FConvert, to.lane(), lane)
    }));
    b.vector(&lanes)
}

fn lower_outputs(function: &mut Function, shader: &mut Shader, profile: &Profile) {
    let (results, first) = (std::mem::take(&mut function.results), shader.varyings.len());
    let outputs = function.interface.as_mut().map(|it| std::mem::take(&mut it.outputs)).unwrap_or_default();
    for (output, ty) in outputs.into_iter().zip(results) {
        shader.varyings.push(variable(output.name, Home::Output(output.varying), ty, profile));
    }
    let body = &mut shader.body;
    for exit in Vec::from_iter(body.placed().filter(|&value| body[value].op == Op::Return)) {
        let b = &mut Builder::before(body, exit);
        for (position, value) in (first..).zip(b.operands(exit).to_vec()) {
            let operands =
                [b.int(Type::I32, position as i64), convert_lanes(b, value, shader.varyings[position].element)];
            b.inst(Inst::new(Op::ElemStore, Type::VOID, &operands).with_imm(element(Root::from_u32(INTERFACE), None)));
        }
        body.set_operands(exit, &[]);
    }
}

/// Makes a root of each input and output, used or not. Pointers must have been resolved.
pub fn declare_varyings(shader: &mut Shader) {
    let first = shader.roots.len() as u64;
    if shader.varyings.is_empty() {
        return;
    }
    shader.varyings.drain(..).for_each(|data| _ = shader.roots.push(data));
    let body = &mut shader.body;
    for value in body.values() {
        if let (true, Imm::Element { root: INTERFACE, .. }) = (body.is_placed(value), body[value].imm) {
            let root = Root::from_u32((first + body.as_const(body[value].args[0]).unwrap_or_default()) as u32);
            (body[value].args[0], body[value].imm) = (body.int(Type::I32, 0), element(root, None));
        }
    }
}

/// Float guards take from `group_id` a number that no driver knows. A graphics stage takes one from a built-in input.
pub fn stand_in_for_grid(shader: &mut Shader) {
    let stage = shader.stage;
    let is_read = |body: &Body, value: Value| body[value].op == Op::GroupId && body.is_placed(value);
    let reads = Vec::from_iter(shader.body.values().filter(|&it| stage != Stage::Compute && is_read(&shader.body, it)));
    if reads.is_empty() {
        return;
    }
    let built_in = if stage == Stage::Vertex { BuiltIn::VertexIndex } else { BuiltIn::Position };
    let is_it = |data: &RootData| matches!(data.home, Home::Input(it) if it.built_in == Some(built_in));
    let root = shader.roots.iter().find(|(_, data)| is_it(data)).map(|(root, _)| root).unwrap_or_else(|| {
        let home = Home::Input(Varying::built_in(built_in));
        let (name, element) = (built_in.name().into(), built_in.ty());
        shader.roots.push(RootData { name, home, element, atomic: false, length: Length::Fixed(1) })
    });
    for read in reads {
        let Imm::Axis(axis) = shader.body[read].imm else { continue };
        let b = &mut Builder::before(&mut shader.body, read);
        let first = b.int(Type::I32, 0);
        let input = load(b, built_in.ty(), root, first, None);
        let number = if built_in.ty().is_vector() { b.extract(input, 0) } else { input };
        let number = b.reinterpret(Type::I32, number);
        let number = b.add(number, axis as i64);
        b.replace(read, number);
    }
    shader.body.resolve_aliases();
}
