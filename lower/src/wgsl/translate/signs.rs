//! Chooses between `i32` and `u32` wherever the IR does not care, so that few conversions are needed.
//!
//! Values, variables and roots that are joined by operations without a sign form a class. Each use or definition that
//! does have a sign is a vote, and the majority decides for the whole class.

use super::varyings::varying_type;
use crate::reflection::KernelInfo;
use crate::shader::program::{Home, Root, Shader};
use crate::wgsl::syntax::has_sign;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Channel, EntityRef, Imm, IntCond, Op, OverrideKind, Type, Value, Var};

#[derive(Clone, Copy)]
enum Sign {
    Fixed {
        is_signed: bool,
    },
    /// That of this node's class.
    Chosen(usize),
}

const UNSIGNED: Sign = Sign::Fixed { is_signed: false };

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    /// Those for `i32` less those for `u32`.
    votes: i32,
}

pub struct Signs<'a> {
    shader: &'a Shader,
    /// One for each value, then for each variable, then for each root or field.
    nodes: &'a mut [Node],
    first_nodes: Table<'a, Root, usize>,
    /// For a buffer whose members in the source agree: whether they are signed.
    declared: Table<'a, Root, Option<bool>>,
}

impl<'a> Signs<'a> {
    pub fn new(shader: &'a Shader, info: &KernelInfo, scratch: &'a Bump) -> Self {
        let body = &shader.body;
        let (mut count, mut first_nodes) = (body.num_values() + body.vars.len(), Table::new(0, 0, scratch));
        let mut declared = Table::new(0, None, scratch);
        for (root, data) in &shader.roots {
            if let Home::Storage { binding, .. } = data.home {
                let bound = &info.bindings[binding as usize];
                let members = shader.interface.members.iter().filter(|it| it.binding == (bound.group, bound.binding));
                let mut signs = members.map(|member| member.signed);
                declared[root] = signs.next().filter(|&first| signs.all(|other| other == first));
            }
            first_nodes[root] = count;
            count += if let Home::Uniforms { fields, .. } = &data.home { fields.len() } else { 1 };
        }
        let nodes = scratch.alloc_slice_fill_with(count, |node| Node { parent: node as u32, votes: 0 });
        let mut signs = Self { shader, nodes, first_nodes, declared };
        for user in body.placed() {
            let sign = signs.of(user);
            for (position, &operand) in body.operands(user).iter().enumerate() {
                if !has_sign(body.ty(operand)) || body.is_floating(operand) {
                    continue;
                }
                match (body[user].op, body[user].imm, position) {
                    (_, Imm::Element { .. }, 0)
                    | (
                        Op::TextureSample | Op::TextureGather | Op::TextureLoad | Op::TextureStore | Op::TextureQuery,
                        ..,
                    ) => {}
                    (Op::Shl | Op::LShr | Op::AShr | Op::Shuffle | Op::ShuffleXor, _, 1) => {
                        signs.join(UNSIGNED, signs.of(operand));
                    }
                    _ => signs.join(sign, signs.of(operand)),
                }
            }
        }
        signs
    }

    fn of(&self, value: Value) -> Sign {
        use Op::*;
        let (body, inst) = (&self.shader.body, &self.shader.body[value]);
        match (inst.op, inst.imm) {
            (ElemCount, _) => UNSIGNED,
            (_, Imm::Texture(_)) => {
                let texture = body.ty(body.operands(value)[0]).as_texture();
                Sign::Fixed { is_signed: texture.is_some_and(|it| it.channel == Channel::I32) }
            }
            (_, Imm::Var(var)) => Sign::Chosen(body.num_values() + var.index()),
            (_, Imm::Element { root, .. }) => {
                self.of_root(Root::from_u32(root), body.as_const(inst.args[0]).unwrap_or(0) as usize)
            }
            (Add | Sub | Mul | And | Or | Xor | Shl | Select | Trunc | Bitcast | Vector | Extract, _)
            | (Shuffle | ShuffleXor, _)
            | (ICmp, Imm::IntCond(IntCond::Eq | IntCond::Ne)) => Sign::Chosen(value.index()),
            (ZExt | SExt, _) if body.ty(inst.args[0]).lane() == Type::I1 => Sign::Chosen(value.index()),
            (op, _) => Sign::Fixed { is_signed: inst.reads_signs() || op == FloatToSInt },
        }
    }

    /// `field` counts only for the uniform block.
    fn of_root(&self, root: Root, field: usize) -> Sign {
        let data = &self.shader.roots[root];
        match data.home {
            Home::Uniforms { ref fields, .. } => match fields.get(field).and_then(|field| field.is_signed) {
                Some(is_signed) => Sign::Fixed { is_signed },
                None => Sign::Chosen(self.first_nodes[root] + field),
            },
            Home::Override(constant) => Sign::Fixed { is_signed: constant.kind == OverrideKind::I32 },
            Home::Input(it) | Home::Output(it) => Sign::Fixed { is_signed: varying_type(data, it).is_signed },
            _ if data.atomic => UNSIGNED,
            _ => {
                self.declared[root].map_or(Sign::Chosen(self.first_nodes[root]), |is_signed| Sign::Fixed { is_signed })
            }
        }
    }

    fn class(&mut self, mut node: usize) -> usize {
        while self.nodes[node].parent as usize != node {
            let parent = self.nodes[node].parent as usize;
            self.nodes[node].parent = self.nodes[parent].parent;
            node = parent;
        }
        node
    }

    fn join(&mut self, a: Sign, b: Sign) {
        match (a, b) {
            (Sign::Chosen(a), Sign::Chosen(b)) => {
                let (a, b) = (self.class(a), self.class(b));
                if a != b {
                    self.nodes[a].parent = b as u32;
                    self.nodes[b].votes += self.nodes[a].votes;
                }
            }
            (Sign::Chosen(node), Sign::Fixed { is_signed }) | (Sign::Fixed { is_signed }, Sign::Chosen(node)) => {
                self.nodes[self.class(node)].votes += if is_signed { 1 } else { -1 };
            }
            (Sign::Fixed { .. }, Sign::Fixed { .. }) => {}
        }
    }

    fn decide(&mut self, sign: Sign) -> bool {
        match sign {
            Sign::Fixed { is_signed } => is_signed,
            Sign::Chosen(node) => self.nodes[self.class(node)].votes > 0,
        }
    }

    /// Whether an instruction's integer operands and result are signed.
    pub fn is_signed(&mut self, value: Value) -> bool {
        self.decide(self.of(value))
    }

    pub fn is_variable_signed(&mut self, var: Var) -> bool {
        self.decide(Sign::Chosen(self.shader.body.num_values() + var.index()))
    }

    pub fn is_root_signed(&mut self, root: Root, field: usize) -> bool {
        self.decide(self.of_root(root, field))
    }
}
