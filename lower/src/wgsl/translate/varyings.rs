//! The inputs and outputs of a vertex or a fragment stage.

use super::{Input, Translator};
use crate::shader::program::{Home, Root, RootData};
use crate::wgsl::names::member_names;
use crate::wgsl::syntax::{Effect, Expr, Kind, LocalKind, Stmt, Stmts, Ty};
use crate::wgsl::text::{Global, Text, Writer};
use warpline_ir::{Block, BuiltIn, Interpolation, Op, Sampling, Stage, Traits, Value, Varying};

/// What a function returns.
#[derive(Default)]
pub struct Outputs {
    /// The roots that give each member's value, of which only the clip distances have several, or none.
    members: Vec<(Varying, Vec<Option<Root>>)>,
    /// Their struct, unless there is just one.
    name: Option<Global>,
    count: usize,
}

/// `is_interpolated` says that it passes between the two stages.
fn write_attributes(out: &mut Writer, varying: Varying, ty: Ty, is_interpolated: bool) {
    if let Some(built_in) = varying.built_in {
        let name = if built_in == BuiltIn::ClipDistance { "clip_distances" } else { built_in.name() };
        out.put(if varying.invariant { "@invariant @builtin(" } else { "@builtin(" }).put(name).put(") ");
        return;
    }
    out.attribute("location", varying.location);
    varying.blend_source.into_iter().for_each(|source| _ = out.attribute("blend_src", source.into()));
    match (varying.interpolation, varying.sampling) {
        _ if !is_interpolated => return,
        (Interpolation::FlatEither, _) => out.put("@interpolate(flat, either) "),
        (how, _) if how == Interpolation::Flat || ty.ir.is_int() => out.put("@interpolate(flat) "),
        (Interpolation::Perspective, Sampling::Center) => return,
        (how, Sampling::Center) => out.put("@interpolate(").put(how.name()).put(") "),
        (how, sampling) => out.put("@interpolate(").put(how.name()).put(", ").put(sampling.name()).put(") "),
    };
}

/// Whether no thread gets to the end of these statements.
fn returns(stmts: &Stmts) -> bool {
    match stmts.last() {
        Some(Stmt::Return(_)) => true,
        Some(last @ (Stmt::If { .. } | Stmt::Switch { .. })) => last.lists().iter().all(returns),
        _ => false,
    }
}

pub fn varying_type(data: &RootData, varying: Varying) -> Ty {
    Ty::new(data.element, varying.signed && varying.built_in.is_none())
}

impl<'a> Translator<'a, '_> {
    fn attributes(&mut self, varying: Varying, ty: Ty, is_output: bool) -> Text {
        let extension = match varying.built_in {
            Some(BuiltIn::ClipDistance) => Some("enable clip_distances;"),
            Some(BuiltIn::PrimitiveIndex) => Some("enable primitive_index;"),
            Some(built_in @ (BuiltIn::PointCoord | BuiltIn::ViewIndex)) => {
                self.refuse(&format!("the input `{}`", built_in.name()), "pass the value in a location");
                None
            }
            _ => varying.blend_source.map(|_| "enable dual_source_blending;"),
        };
        self.module.directives.extend(extension);
        let is_interpolated = is_output == (self.kernel.shader.stage == Stage::Vertex);
        self.module.write(|out| write_attributes(out, varying, ty, is_interpolated))
    }

    pub(super) fn declare_input(&mut self, data: &'a RootData, varying: Varying) -> Expr {
        let ty = varying_type(data, varying);
        let name = if data.name.is_empty() { varying.built_in.map_or("input", BuiltIn::name) } else { &data.name };
        let (attributes, local) =
            (self.attributes(varying, ty, false), self.tree.add_local(LocalKind::Parameter, ty, name));
        self.parameters.push((Input::Varying(attributes), local));
        self.tree.locals[local].expr
    }

    /// Returns what follows the function's arrow, which is empty if it has none. The roots must have been declared.
    pub(super) fn declare_outputs(&mut self) -> Text {
        let shader = self.kernel.shader;
        let mut outputs = Outputs::default();
        for (root, varying) in shader.outputs() {
            outputs.count += 1;
            match varying.built_in {
                Some(BuiltIn::PointSize) => self.check_point_size(root),
                Some(BuiltIn::ClipDistance) => {
                    let position = outputs.members.iter().position(|(other, _)| other.built_in == varying.built_in);
                    let position = position.unwrap_or(outputs.members.len());
                    outputs.members.resize(outputs.members.len().max(position + 1), (varying, Vec::new()));
                    let (roots, index) = (&mut outputs.members[position].1, varying.location as usize);
                    roots.resize(roots.len().max(index + 1), None);
                    roots[index] = Some(root);
                }
                _ => outputs.members.push((varying, vec![Some(root)])),
            }
        }
        let data = |roots: &[Option<Root>]| &shader.roots[roots[roots.len() - 1].unwrap_or(Root::from_u32(0))];
        let members = Vec::from_iter(outputs.members.iter().map(|&(varying, ref roots)| {
            let ty = varying_type(data(roots), varying);
            let written = self.module.write(|out| match varying.built_in {
                Some(BuiltIn::ClipDistance) => {
                    _ = out.word("array").put("<").ty(ty).put(", ").number(roots.len()).put(">")
                }
                _ => _ = out.ty(ty),
            });
            (self.attributes(varying, ty, true), written)
        }));
        let result = match &members[..] {
            [] => Text::default(),
            [(attributes, ty)] => self.module.write(|out| _ = out.append(attributes).append(ty)),
            _ => {
                let names = outputs.members.iter().map(|(varying, roots)| match data(roots).name.as_str() {
                    "" => varying.built_in.map_or("output", BuiltIn::name),
                    name => name,
                });
                let names = member_names(names, self.module.minify);
                let name = self.module.declare_struct(&format!("{}Output", shader.stage.name()), &names, &members);
                outputs.name = Some(name);
                self.module.write(|out| _ = out.global(name))
            }
        };
        self.outputs = outputs;
        self.check_early_tests();
        result
    }

    fn check_point_size(&mut self, root: Root) {
        let (shader, body) = (self.kernel.shader, self.body);
        let mut stores = body.placed().filter(|&value| shader.root_of(&body[value]) == Some(root));
        if stores.any(|store| body.as_const(body[store].args[1]) != Some(1f32.to_bits().into())) {
            self.refuse("a point size other than 1", "draw each point as two triangles");
        }
    }

    /// Testing early changes nothing unless the stage can affect the tests, or writes memory.
    fn check_early_tests(&mut self) {
        let (shader, body) = (self.kernel.shader, self.body);
        let is_seen = |root: Root| match shader.roots[root].home {
            Home::Output(varying) => varying.built_in.is_some(),
            Home::Private => false,
            _ => true,
        };
        let matters =
            |value: Value| body[value].has(Traits::WRITES) && shader.root_of(&body[value]).is_none_or(is_seen);
        if shader.interface.early_fragment_tests && body.placed().any(matters) {
            self.refuse("early fragment tests", "test the depth in the shader, before it writes or discards");
        }
    }

    /// Outputs are written just before the thread returns. If a block writes them all, it can return their values.
    pub(super) fn writes_all_outputs(&self, block: Block) -> bool {
        let (shader, body) = (self.kernel.shader, self.body);
        let is_output = |root: Root| matches!(shader.roots[root].home, Home::Output(_));
        let is_store = |&it: &Value| body[it].op == Op::ElemStore && shader.root_of(&body[it]).is_some_and(is_output);
        self.outputs.count > 0 && body.insts(block).filter(is_store).count() == self.outputs.count
    }

    /// Returns the outputs' variables, or else the values that a block has just `written`.
    pub(super) fn add_return(&mut self, written: &[(Root, Expr)]) {
        if returns(&self.stmts) {
            return;
        }
        let outputs = std::mem::take(&mut self.outputs);
        let mut values = Vec::from_iter(outputs.name.map(|name| self.tree.add(Kind::Global(name), Ty::VOID, &[])));
        for (varying, roots) in &outputs.members {
            let parts = Vec::from_iter(roots.iter().map(|&root| match root {
                Some(root) => written.iter().find(|(other, _)| *other == root).map_or(self.roots[root].base, |it| it.1),
                None => self.constant(Ty::F32, 0),
            }));
            let is_array = varying.built_in == Some(BuiltIn::ClipDistance);
            values.push(if is_array {
                self.tree.add(Kind::Call("array", Effect::None), Ty::VOID, &parts)
            } else {
                parts[0]
            });
        }
        let result = outputs.name.map(|_| self.tree.add(Kind::Apply, Ty::VOID, &values));
        self.stmts.push(Stmt::Return(result.or(values.first().copied())));
        self.outputs = outputs;
    }
}
