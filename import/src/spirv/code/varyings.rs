//! Splitting a stage's input or output variable into the scalars and vectors that the pipeline passes.

use super::{Address, Translator};
use crate::shader::{Outcome, ScalarKind};
use crate::spirv::annotations::Target;
use crate::spirv::binary::{Id, variant};
use crate::spirv::errors::{invalid, unsupported};
use crate::spirv::types::{Kind, Numbers};
use spirv::Decoration;
use warpline_ir::{BuiltIn, Interpolation, Sampling, Stage, Type, Varying};

/// Far more than any device has.
const MAX_PARTS: usize = 1024;

/// One location or built-in.
pub struct Port {
    pub name: String,
    pub address: Address,
    pub ty: Type,
    pub varying: Varying,
}

impl Translator<'_, '_> {
    /// The parts of a variable, in order. Of a block of built-ins, only those that the code names count.
    pub(super) fn ports(
        &mut self,
        variable: Id,
        address: Address,
        stage: Stage,
        is_output: bool,
    ) -> Outcome<Vec<Port>> {
        let name = self.reader.annotations.name(variable).unwrap_or_default();
        let (mut ports, mut next_location, mut visited) = (Vec::<Port>::new(), None, 0);
        let mut pending = vec![(Some(Target::from(variable)), name, address, Varying::default())];
        while let Some((target, name, address, mut varying)) = pending.pop() {
            self.spend(1 + name.len() / 8)?;
            if let Some(target) = target {
                next_location = self.reader.annotations.number(target, Decoration::Location).or(next_location);
                self.decorate(target, &mut varying, stage, is_output)?;
            }
            let ty = &self.reader.types[address.ty];
            let count = match (&ty.kind, ty.numbers) {
                (_, Some(numbers @ Numbers { columns: 1, .. })) => {
                    match varying.built_in {
                        Some(_) => {
                            varying.location =
                                ports.iter().filter(|it| it.varying.built_in == varying.built_in).count() as u32
                        }
                        None => {
                            varying.location =
                                next_location.ok_or_else(|| invalid("an input or output has no location"))?
                        }
                    }
                    next_location = next_location.map(|location| location.saturating_add(1));
                    ports.push(port(name, address, numbers, varying, stage == Stage::Vertex && is_output)?);
                    continue;
                }
                (Kind::Struct(members), _) => members.len(),
                (Kind::Sequence(sequence), _) => {
                    sequence.length.and_then(|it| self.reader.pool.number(it)).unwrap_or(0) as usize
                }
                _ => return Err(invalid("an input or output is not made of numbers")),
            };
            visited += count;
            if visited > MAX_PARTS {
                return Err(unsupported(format_args!("an input or output of more than {MAX_PARTS} parts")));
            }
            for position in (0..count).rev() {
                let target = self.reader.types[address.ty].members().get(position).map(|member| member.target);
                let is_built_in = |&it: &Target| self.reader.annotations.has(it, Decoration::BuiltIn);
                if target.filter(is_built_in).is_some_and(|it| !self.reader.used_members.contains(&it)) {
                    continue;
                }
                let own =
                    target.and_then(|it| self.reader.annotations.name(it)).unwrap_or_else(|| position.to_string());
                let name = if name.is_empty() { own } else { format!("{name}_{own}") };
                pending.push((target, name, self.part(address, position as u32)?, varying));
            }
        }
        Ok(ports)
    }

    fn decorate(&self, target: Target, varying: &mut Varying, stage: Stage, is_output: bool) -> Outcome {
        let annotations = &self.reader.annotations;
        let has = |decoration| annotations.has(target, decoration);
        if annotations.number(target, Decoration::Component).is_some_and(|component| component != 0) {
            return Err(unsupported("the decoration `Component`"));
        }
        if has(Decoration::PerVertexKHR) || has(Decoration::PerPrimitiveEXT) {
            return Err(unsupported("inputs for each vertex or each primitive"));
        }
        if let Some(number) = annotations.number(target, Decoration::BuiltIn) {
            let theirs = variant(number, spirv::BuiltIn::from_u32, "built-in")?;
            let ours = built_in(theirs).filter(|it| it.suits(stage, is_output));
            varying.built_in =
                Some(ours.ok_or_else(|| unsupported(format_args!("the built-in `{theirs:?}` in this stage")))?);
        }
        varying.invariant |= has(Decoration::Invariant) && varying.built_in == Some(BuiltIn::Position);
        varying.blend_source =
            annotations.number(target, Decoration::Index).map(|it| it.min(2) as u8).or(varying.blend_source);
        if varying.built_in.is_none() && (stage == Stage::Vertex) == is_output {
            let interpolations =
                [(Decoration::Flat, Interpolation::Flat), (Decoration::NoPerspective, Interpolation::Linear)];
            let samplings = [(Decoration::Sample, Sampling::Sample), (Decoration::Centroid, Sampling::Centroid)];
            varying.interpolation = interpolations.iter().find(|it| has(it.0)).map_or(varying.interpolation, |it| it.1);
            varying.sampling = samplings.iter().find(|it| has(it.0)).map_or(varying.sampling, |it| it.1);
        }
        Ok(())
    }
}

/// `is_interpolated` says whether it goes from the vertex stage to the fragment stage.
fn port(
    name: String,
    address: Address,
    numbers: Numbers,
    mut varying: Varying,
    is_interpolated: bool,
) -> Outcome<Port> {
    let ty = numbers.lane.with_lanes(numbers.rows as u32).unwrap_or_default();
    match varying.built_in {
        Some(built_in) if built_in.ty() != ty => {
            return Err(invalid(format_args!("`{}` has the wrong type", built_in.name())));
        }
        Some(_) => {}
        None if !matches!(numbers.lane, Type::I32 | Type::F32 | Type::F16) => {
            return Err(unsupported(format_args!("inputs and outputs of type {}", numbers.lane)));
        }
        None => varying.signed = numbers.kind == ScalarKind::Sint,
    }
    // Vulkan asks only the fragment stage to say so.
    if is_interpolated && varying.built_in.is_none() && ty.is_int() {
        varying.interpolation = Interpolation::Flat;
    }
    Ok(Port { name, address, ty, varying })
}

fn built_in(theirs: spirv::BuiltIn) -> Option<BuiltIn> {
    use spirv::BuiltIn as Theirs;
    Some(match theirs {
        Theirs::VertexIndex => BuiltIn::VertexIndex,
        Theirs::InstanceIndex => BuiltIn::InstanceIndex,
        Theirs::Position | Theirs::FragCoord => BuiltIn::Position,
        Theirs::ClipDistance => BuiltIn::ClipDistance,
        Theirs::PointSize => BuiltIn::PointSize,
        Theirs::PointCoord => BuiltIn::PointCoord,
        Theirs::FrontFacing => BuiltIn::FrontFacing,
        Theirs::FragDepth => BuiltIn::FragDepth,
        Theirs::SampleId => BuiltIn::SampleIndex,
        Theirs::SampleMask => BuiltIn::SampleMask,
        Theirs::PrimitiveId => BuiltIn::PrimitiveIndex,
        Theirs::ViewIndex => BuiltIn::ViewIndex,
        _ => return None,
    })
}
