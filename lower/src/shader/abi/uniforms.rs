//! Lays out the uniform block, once it is known which parameters the finished code still reads.

use super::parameters::{FieldRead, Parameters, UNIFORMS};
use crate::reflection::{BindingInfo, BindingRole, KernelInfo};
use crate::shader::program::{Field, Home, Length, RootData, Shader};
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{EntityRef, Imm, Type, Value};

/// The size of a uniform block is a multiple of this on every target.
const BLOCK_ALIGN: u32 = 16;

/// Gives each parameter that is read its place in the block, and adds the block as the last binding and root.
pub fn lay_out_uniforms(parameters: &Parameters, shader: &mut Shader, info: &mut KernelInfo, scratch: &Bump) {
    let body = &mut shader.body;
    let mut reads = List::<(FieldRead, Value)>::new_in(scratch);
    for value in body.placed().filter(|&value| matches!(body[value].imm, Imm::Element { root: UNIFORMS, .. })) {
        let position = body.as_const(body[value].args[0]).unwrap_or_default();
        reads.push((parameters.fields[position as usize], value));
    }
    if reads.is_empty() {
        return;
    }
    reads.sort_unstable_by_key(|(read, value)| (read.param, read.offset, *value));

    let mut fields = Vec::<Field>::with_capacity(reads.len());
    let mut size = 0u32;
    for &(read, value) in &reads {
        let param = &mut info.params[read.param as usize];
        let start = *param.uniform_offset.get_or_insert_with(|| {
            let start = size.next_multiple_of(param.align.clamp(4, BLOCK_ALIGN));
            size = start + param.size;
            start
        });
        let offset = start + read.offset;
        if fields.last().is_none_or(|last| last.offset != offset) {
            let name = if param.size <= 4 { param.name.clone() } else { format!("{}_at{}", param.name, read.offset) };
            fields.push(Field { name, ty: read.ty, is_signed: None, offset });
        }
        body[value].args[0] = body.int(Type::I32, fields.len() as i64 - 1);
        if let Imm::Element { root, .. } = &mut body[value].imm {
            *root = shader.roots.next_key().index() as u32;
        }
    }
    for param in &mut info.params {
        for address in &mut param.addresses {
            address.offset_at = address.offset_at.and(param.uniform_offset).map(|start| start + address.offset);
        }
    }

    let name = "params";
    shader.roots.push(RootData {
        name: name.to_owned(),
        element: Type::I32,
        atomic: false,
        length: Length::Fixed(fields.len() as u32),
        home: Home::Uniforms { binding: info.bindings.len() as u32, fields },
    });
    let size = size.next_multiple_of(BLOCK_ALIGN).into();
    let binding = BindingInfo::next(info, name, BindingRole::Uniforms);
    info.bindings.push(BindingInfo { min_size: size, stride: BLOCK_ALIGN, ..binding });
}
