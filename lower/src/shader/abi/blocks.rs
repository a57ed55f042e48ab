//! Uniform buffers and push constants, which come here as arrays of words.

use super::declared::load;
use crate::shader::program::{Field, Home, Length, Root, Shader};
use crate::{Target, TargetOptions};
use std::collections::BTreeMap;
use warpline_ir::{Binding, Body, Builder, Imm, IntCond, Member, Op, Type, Value};

/// The size of an element of a uniform array.
const QUAD_BYTES: u32 = 16;

/// Gives a root the form of a block of the same size. It is a struct with the source's members, unless it is indexed at
/// run time. Then it is an array if it can be: that must have elements of 16 bytes, a host may bind no more than the
/// source asks for, and a device may index push constants only by uniform values. Otherwise the code chooses a field.
pub fn make_block(
    shader: &mut Shader,
    root: Root,
    (binding, declared): (u32, Binding),
    is_pushed: bool,
    options: &TargetOptions,
) {
    let (body, size) = (&mut shader.body, declared.min_size);
    let is_access = |&value: &Value| matches!(body[value].imm, Imm::Element { root: own, .. } if own == root.as_u32());
    let (counts, loads): (Vec<_>, Vec<_>) =
        body.placed().filter(is_access).partition(|&it| body[it].op == Op::ElemCount);
    let words = size.div_ceil(4);
    for count in counts {
        let words = body.int(Type::I32, words.into());
        body.replace(count, words);
    }
    let read = Option::<Vec<u32>>::from_iter(
        loads.iter().map(|&it| Some((body.as_const(body[it].args[0])? as u32).min(words - 1))),
    );
    let members = shader.interface.members.iter().filter(|it| it.binding == (declared.group, declared.binding));
    let data = &mut shader.roots[root];
    if read.is_none() && size.is_multiple_of(QUAD_BYTES) && !is_pushed {
        let lane = if members.clone().any(|member| member.ty.lane() == Type::F32) { Type::F32 } else { Type::I32 };
        data.element = lane.with_lanes(4).unwrap_or_default();
        (data.home, data.length) = (Home::UniformArray { binding }, Length::Fixed(size / QUAD_BYTES));
        return replace_loads(body, &loads, |b, word| read_quad(b, root, lane, word));
    }
    let fields = lay_out(members, read.unwrap_or_else(|| (0..words).collect()), words, options);
    replace_loads(body, &loads, |b, word| choose(b, word, words, |b, word| read_field(b, root, &fields, word)));
    (data.length, data.home) = (Length::Fixed(fields.len() as u32), Home::Uniforms { binding, fields });
}

fn replace_loads(body: &mut Body, loads: &[Value], read: impl Fn(&mut Builder, Value) -> Value) {
    for &value in loads {
        let word = body[value].args[0];
        let replacement = read(&mut Builder::before(body, value), word);
        body.replace(value, replacement);
    }
    body.resolve_aliases();
}

/// Fields that cover the words that are `read`, and the last. Small code has no others.
fn lay_out<'a>(
    members: impl Iterator<Item = &'a Member>,
    mut read: Vec<u32>,
    words: u32,
    options: &TargetOptions,
) -> Vec<Field> {
    read.push(words - 1);
    read.sort_unstable();
    read.dedup();
    let mut fields = BTreeMap::<u32, Field>::new();
    let is_free = |fields: &BTreeMap<u32, Field>, offset: u32, end: u32| {
        end <= words * 4
            && fields.range(..end).next_back().is_none_or(|(_, last)| last.offset + last.ty.bytes() <= offset)
    };
    let is_read = |offset: u32, end: u32| {
        read.get(read.partition_point(|&word| word < offset / 4)).is_some_and(|&word| word * 4 < end)
    };
    for member in
        members.filter(|member| member.ty.lane().bytes() == 4 && (member.offset | member.stride).is_multiple_of(4))
    {
        for position in 0..member.count.min(words) {
            let Some(offset) = position.checked_mul(member.stride).and_then(|it| it.checked_add(member.offset)) else {
                break;
            };
            let is_wanted =
                !options.for_size && member.count <= 4 || is_read(offset, offset.saturating_add(member.ty.bytes()));
            for field in
                is_wanted.then(|| fields_of(member, position, offset, words * 4, options.target)).into_iter().flatten()
            {
                if is_free(&fields, field.offset, field.offset.saturating_add(field.ty.bytes())) {
                    fields.insert(field.offset, field);
                }
            }
        }
    }
    for offset in read.iter().map(|word| word * 4) {
        if is_free(&fields, offset, offset + 4) {
            fields.insert(offset, Field { name: format!("at{offset}"), ty: Type::I32, is_signed: None, offset });
        }
    }
    fields.into_values().collect()
}

/// One element of a member. A vector stays one in WGSL, if its alignment moves nothing.
fn fields_of(member: &Member, position: u32, offset: u32, size: u32, target: Target) -> Vec<Field> {
    let name = if member.stride == 0 { member.name.clone() } else { format!("{}_{position}", member.name) };
    let is_signed = Some(member.signed);
    if !member.ty.is_vector()
        || target == Target::Wgsl && (offset | size).is_multiple_of(member.ty.bytes().next_power_of_two())
    {
        return vec![Field { name, ty: member.ty, is_signed, offset }];
    }
    let lane = |(lane, letter)| Field {
        name: format!("{name}_{letter}"),
        ty: member.ty.lane(),
        is_signed,
        offset: offset.saturating_add(4 * lane),
    };
    (0..member.ty.lanes()).zip("xyzw".chars()).map(lane).collect()
}

fn read_field(b: &mut Builder, root: Root, fields: &[Field], word: u32) -> Value {
    let position = fields.partition_point(|field| field.offset <= word * 4) - 1;
    let (field, index) = (&fields[position], b.int(Type::I32, position as i64));
    let mut value = load(b, field.ty, root, index, None);
    if field.ty.is_vector() {
        value = b.extract(value, word - field.offset / 4);
    }
    b.reinterpret(Type::I32, value)
}

fn read_quad(b: &mut Builder, root: Root, ty: Type, word: Value) -> Value {
    let (quad, lane) = match b.as_const(word) {
        Some(word) => (b.constant(Type::I32, word / 4), b.constant(Type::I32, word % 4)),
        None => split_word(b, word),
    };
    let whole = load(b, ty.with_lanes(4).unwrap_or_default(), root, quad, None);
    let value = choose(b, lane, 4, |b, lane| b.extract(whole, lane));
    b.reinterpret(Type::I32, value)
}

/// The index of a word's quad, and its lane there. An element of an array is mostly a whole number of quads.
fn split_word(b: &mut Builder, word: Value) -> (Value, Value) {
    let (base, offset) = match (b[word].op, b.as_const(b[word].args[1].some().unwrap_or(word))) {
        (Op::Add, Some(offset)) => (b[word].args[0], offset),
        _ => (word, 0),
    };
    let factor = match (b[base].op, b.as_const(b[base].args[1].some().unwrap_or(base))) {
        (Op::Shl, Some(amount @ ..32)) => 1 << amount,
        (Op::Mul, Some(factor)) => factor,
        _ => 1,
    };
    if !factor.is_multiple_of(4) {
        return (b.lshr(word, 2), b.and(word, 3));
    }
    let scaled = b.mul(b[base].args[0], Type::I32.signed(factor) >> 2);
    (b.add(scaled, Type::I32.signed(offset) >> 2), b.constant(Type::I32, offset % 4))
}

/// What `read` yields for `index`, which is below `count`.
fn choose(b: &mut Builder, index: Value, count: u32, read: impl Fn(&mut Builder, u32) -> Value) -> Value {
    if let Some(index) = b.as_const(index) {
        return read(b, (index as u32).min(count - 1));
    }
    let first = read(b, 0);
    (1..count).fold(first, |otherwise, position| {
        let (is_this, own) = (b.icmp(IntCond::Eq, index, i64::from(position)), read(b, position));
        b.select(is_this, own, otherwise)
    })
}
