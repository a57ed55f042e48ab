//! The inputs and outputs of vertex and fragment stages.

use super::function::{Builder, Expr, Translated};
use super::types::{TypeHandle, fixed_size, scalar, signed, vector_size};
use crate::shader::program::{Root, RootData};
use naga::{Binding, Expression, FunctionArgument, FunctionResult, Span, Statement, StructMember, TypeInner};
use warpline_ir::{BuiltIn, EntityRef, Inst, Interpolation, Op, Sampling, Stage, Type, Varying};

fn binding(varying: Varying, is_interpolated: bool) -> Option<Binding> {
    use naga::BuiltIn as Naga;
    let Some(built_in) = varying.built_in else {
        let sampling = match varying.sampling {
            Sampling::Centroid => naga::Sampling::Centroid,
            Sampling::Sample => naga::Sampling::Sample,
            _ => naga::Sampling::Center,
        };
        let how = match varying.interpolation {
            Interpolation::Perspective => (naga::Interpolation::Perspective, sampling),
            Interpolation::Linear => (naga::Interpolation::Linear, sampling),
            _ => (naga::Interpolation::Flat, naga::Sampling::First),
        };
        let ((interpolation, sampling), location) = (is_interpolated.then_some(how).unzip(), varying.location);
        let blend_src = varying.blend_source.map(u32::from);
        return Some(Binding::Location { location, interpolation, sampling, blend_src, per_primitive: false });
    };
    Some(Binding::BuiltIn(match built_in {
        BuiltIn::VertexIndex => Naga::VertexIndex,
        BuiltIn::InstanceIndex => Naga::InstanceIndex,
        BuiltIn::Position => Naga::Position { invariant: varying.invariant },
        BuiltIn::ClipDistance => Naga::ClipDistances,
        BuiltIn::PointSize => Naga::PointSize,
        BuiltIn::PointCoord => Naga::PointCoord,
        BuiltIn::FrontFacing => Naga::FrontFacing,
        BuiltIn::FragDepth => Naga::FragDepth,
        BuiltIn::SampleIndex => Naga::SampleIndex,
        BuiltIn::SampleMask => Naga::SampleMask,
        BuiltIn::PrimitiveIndex => Naga::PrimitiveIndex,
        BuiltIn::ViewIndex => Naga::ViewIndex,
        _ => return None,
    }))
}

fn is_signed(varying: Varying, ty: Type) -> bool {
    varying.signed && varying.built_in.is_none() && ty.is_int()
}

/// The struct that a stage returns.
#[derive(Default)]
pub struct Outputs {
    /// The pointer to the variable in which it is put together.
    variable: Option<Expr>,
    /// Each output's member. All clip distances share one.
    members: Vec<(Root, u32)>,
}

impl Builder<'_> {
    /// A type whose integers have the sign that a pipeline wants.
    pub fn typed(&mut self, ty: Type, is_signed: bool) -> TypeHandle {
        let scalar = if is_signed { signed(ty) } else { scalar(ty) };
        self.emitter
            .add_type(vector_size(ty).map_or(TypeInner::Scalar(scalar), |size| TypeInner::Vector { size, scalar }))
    }

    /// The same integers with or without a sign.
    pub fn with_sign(&mut self, expr: Expr, ty: Type, is_signed: bool) -> Expr {
        self.add(Expression::As { expr, target: if is_signed { signed(ty) } else { scalar(ty) } })
    }

    pub fn declare_input(&mut self, data: &RootData, varying: Varying) -> Option<Expr> {
        let binding = binding(varying, self.kernel.shader.stage == Stage::Fragment)?;
        let ty = self.typed(data.element, is_signed(varying, data.element));
        let name = Some(if data.name.is_empty() { "input" } else { &data.name }.into());
        self.function.arguments.push(FunctionArgument { name, ty, binding: Some(binding) });
        Some(self.add(Expression::FunctionArgument(self.function.arguments.len() as u32 - 1)))
    }

    /// Gives the function its result, if the stage has outputs.
    pub fn declare_outputs(&mut self) -> Option<()> {
        let shader = self.kernel.shader;
        let outputs = || shader.outputs().map(|(root, varying)| (root, &shader.roots[root], varying));
        let is_clip = |varying: Varying| varying.built_in == Some(BuiltIn::ClipDistance);
        let clips = outputs().filter(|it| is_clip(it.2)).map(|it| it.2.location + 1).max().unwrap_or(0);
        let mut members = Vec::<StructMember>::new();
        for (root, data, varying) in outputs() {
            let binding = Some(binding(varying, shader.stage == Stage::Vertex)?);
            let position = members.iter().position(|member| member.binding == binding).unwrap_or_else(|| {
                let ty = match is_clip(varying) {
                    true => self.emitter.array(Type::F32, false, fixed_size(clips)),
                    false => self.typed(data.element, is_signed(varying, data.element)),
                };
                let name = Some(if data.name.is_empty() { "output" } else { &data.name }.into());
                members.push(StructMember { name, ty, binding, offset: MEMBER_BYTES * members.len() as u32 });
                members.len() - 1
            });
            self.outputs.members.push((root, position as u32));
        }
        if !members.is_empty() {
            let inner = TypeInner::Struct { span: MEMBER_BYTES * members.len() as u32, members };
            let ty =
                self.emitter.module.types.insert(naga::Type { name: Some("Outputs".into()), inner }, Span::UNDEFINED);
            self.function.result = Some(FunctionResult { ty, binding: None });
            self.outputs.variable = Some(self.local("outputs", ty));
        }
        Some(())
    }

    /// Reads an input or writes an output.
    pub fn access_varying(&mut self, inst: &Inst, root: Root, varying: Varying) -> Option<Translated> {
        let ty = self.kernel.shader.roots[root].element;
        if inst.op == Op::ElemLoad {
            let input = self.roots[root.index()].base;
            return Some(Translated::Value(if is_signed(varying, ty) {
                self.with_sign(input, ty, false)
            } else {
                input
            }));
        }
        let &(_, index) = self.outputs.members.iter().find(|member| member.0 == root)?;
        let mut pointer = self.add(Expression::AccessIndex { base: self.outputs.variable?, index });
        if varying.built_in == Some(BuiltIn::ClipDistance) {
            pointer = self.add(Expression::AccessIndex { base: pointer, index: varying.location });
        }
        let value = self.value(inst.args[1]);
        let value = if is_signed(varying, ty) { self.with_sign(value, ty, true) } else { value };
        self.push(Statement::Store { pointer, value });
        Some(Translated::Statement)
    }

    /// The statement that ends the function.
    pub fn finish(&mut self) -> Statement {
        Statement::Return { value: self.outputs.variable.map(|pointer| self.add(Expression::Load { pointer })) }
    }
}

/// Room for the largest output. The struct is never in a buffer, so its layout does not matter.
const MEMBER_BYTES: u32 = 32;
