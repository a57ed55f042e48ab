//! The inputs and outputs of vertex and fragment stages.

use super::function::Writer;
use crate::shader::names::identifier;
use crate::shader::program::Root;
use rspirv::dr::Operand;
use rspirv::spirv::{self, Capability, Decoration, Op as Spv, StorageClass, Word};
use warpline_ir::{BuiltIn, Inst, Interpolation, Op, Sampling, Stage, Type, Varying};

/// SPIR-V's name for a built-in, and the capability that it needs.
fn built_in(built_in: BuiltIn, class: StorageClass) -> Option<(spirv::BuiltIn, Option<Capability>)> {
    use spirv::BuiltIn as Spv;
    Some(match built_in {
        BuiltIn::VertexIndex => (Spv::VertexIndex, None),
        BuiltIn::InstanceIndex => (Spv::InstanceIndex, None),
        BuiltIn::Position if class == StorageClass::Input => (Spv::FragCoord, None),
        BuiltIn::Position => (Spv::Position, None),
        BuiltIn::ClipDistance => (Spv::ClipDistance, Some(Capability::ClipDistance)),
        BuiltIn::PointSize => (Spv::PointSize, None),
        BuiltIn::PointCoord => (Spv::PointCoord, None),
        BuiltIn::FrontFacing => (Spv::FrontFacing, None),
        BuiltIn::FragDepth => (Spv::FragDepth, None),
        BuiltIn::SampleIndex => (Spv::SampleId, Some(Capability::SampleRateShading)),
        BuiltIn::SampleMask => (Spv::SampleMask, None),
        BuiltIn::PrimitiveIndex => (Spv::PrimitiveId, Some(Capability::Geometry)),
        BuiltIn::ViewIndex => (Spv::ViewIndex, Some(Capability::MultiView)),
        _ => return None,
    })
}

/// Whether it is an element of an array in SPIR-V.
fn is_element(varying: Varying) -> bool {
    matches!(varying.built_in, Some(BuiltIn::ClipDistance | BuiltIn::SampleMask))
}

impl Writer<'_> {
    /// The variable of an input or an output. All clip distances share one.
    pub fn declare_varying(&mut self, root: Root, class: StorageClass, varying: Varying) -> Option<Word> {
        let shader = self.kernel.shader;
        let data = &shader.roots[root];
        let mut ty = self.declarations.typed(data.element, varying.signed);
        if is_element(varying) {
            let siblings =
                || shader.outputs().filter(|(_, it)| class == StorageClass::Output && it.built_in == varying.built_in);
            if let Some((first, _)) = siblings().next().filter(|&(first, _)| first != root) {
                return Some(self.roots[first].variable);
            }
            let length = self.declarations.word(siblings().map(|(_, it)| it.location).max().unwrap_or(0) + 1);
            ty = self.declarations.array(data.element, length);
        }
        let variable = self.declarations.global(class, ty, None);
        self.written.interface.push(variable);
        if !data.name.is_empty() {
            self.declarations.builder.name(variable, identifier(&data.name));
        }
        if data.element.lane() == Type::F16 {
            self.declarations.require(Capability::StorageInputOutput16);
        }

        let (is_input, number) = (class == StorageClass::Input, |number| vec![Operand::LiteralBit32(number)]);
        let mut decorations = Vec::new();
        if let Some(meaning) = varying.built_in {
            let (name, capability) = built_in(meaning, class)?;
            capability.into_iter().for_each(|capability| self.declarations.require(capability));
            decorations.push((Decoration::BuiltIn, vec![Operand::BuiltIn(name)]));
            let is_flat = shader.stage == Stage::Fragment && is_input && data.element == Type::I32;
            decorations.extend((is_flat && !is_element(varying)).then_some((Decoration::Flat, vec![])));
            decorations.extend((varying.invariant && !is_input).then_some((Decoration::Invariant, vec![])));
        } else {
            decorations.push((Decoration::Location, number(varying.location)));
            decorations.extend(varying.blend_source.map(|source| (Decoration::Index, number(source.into()))));
            // Only what passes between the two stages is interpolated.
            if is_input == (shader.stage == Stage::Fragment) {
                decorations.extend(self.interpolation(varying).map(|decoration| (decoration, vec![])));
            }
        }
        decorations.into_iter().for_each(|(it, operands)| self.declarations.builder.decorate(variable, it, operands));
        Some(variable)
    }

    fn interpolation(&mut self, varying: Varying) -> impl Iterator<Item = Decoration> + use<> {
        if varying.sampling == Sampling::Sample {
            self.declarations.require(Capability::SampleRateShading);
        }
        let chosen = [
            (varying.interpolation == Interpolation::Linear, Decoration::NoPerspective),
            (varying.interpolation >= Interpolation::Flat, Decoration::Flat),
            (varying.sampling == Sampling::Centroid, Decoration::Centroid),
            (varying.sampling == Sampling::Sample, Decoration::Sample),
        ];
        chosen.into_iter().filter_map(|(is_chosen, decoration)| is_chosen.then_some(decoration))
    }

    /// Reads an input or writes an output.
    pub fn access_varying(&mut self, inst: &Inst, root: Root, varying: Varying) -> Word {
        let (storage, element) = (self.roots[root], self.kernel.shader.roots[root].element);
        let is_signed = varying.signed && !is_element(varying);
        let (own, mut pointer) = (self.declarations.typed(element, is_signed), storage.variable);
        if is_element(varying) {
            let (ty, index) = (self.declarations.pointer(storage.class, own), self.declarations.word(varying.location));
            pointer = self.put_typed(Spv::AccessChain, ty, &[pointer, index]);
        }
        if inst.op == Op::ElemLoad {
            let loaded = self.put_typed(Spv::Load, own, &[pointer]);
            return self.drop_sign(loaded, element, is_signed);
        }
        let stored = self.id(inst.args[1]);
        let stored = self.add_sign(stored, element, is_signed);
        self.put(Spv::Store, &[pointer, stored]);
        0
    }

    /// A value of type `ty`, from one that is signed if the pipeline wants it so.
    pub fn drop_sign(&mut self, value: Word, ty: Type, is_signed: bool) -> Word {
        if is_signed && ty.lane() == Type::I32 { self.compute(Spv::Bitcast, ty, &[value]) } else { value }
    }

    /// The reverse of [`drop_sign`](Self::drop_sign).
    pub fn add_sign(&mut self, value: Word, ty: Type, is_signed: bool) -> Word {
        let signed = self.declarations.typed(ty, is_signed);
        if is_signed && ty.lane() == Type::I32 { self.put_typed(Spv::Bitcast, signed, &[value]) } else { value }
    }
}
