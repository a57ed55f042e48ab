//! Entry points.
//!
//! Inputs and outputs are private variables. A prologue fills the inputs, and the one block that returns reads the outputs.

use super::calls::split_header;
use super::{Exit, Translator};
use crate::shader::frame::Frame;
use crate::shader::resources::ResourceId;
use crate::shader::threads::{self, Position as Thread};
use crate::shader::{Lanes, Outcome, entry, subgroups};
use crate::spirv::Reader;
use crate::spirv::binary::variant;
use crate::spirv::entry_points::Chosen;
use crate::spirv::errors::{invalid, unsupported};
use crate::spirv::ids::Def;
use crate::spirv::variables::Variable;
use spirv::{BuiltIn, Decoration, StorageClass};
use warpline_ir::{Builder, Function, Linkage, Output, Role, Stage, Type, Value, Varying};

/// Adds an entry point to the module. The functions that it calls are there already.
pub fn entry_point<'a>(reader: &mut Reader<'a>, mut chosen: Chosen<'a>) -> Outcome {
    let (header, body) = split_header(reader.functions[chosen.function].instructions);
    let (mut function, mark) = (Function::new(chosen.name, Linkage::External, &[], &[]), reader.ids.mark());
    let mut this = Translator::new(reader, Builder::define(&mut function), chosen.name);
    let first = this.b.entry();
    this.frame = Frame::entry_point(&mut this.b);
    let (after_prologue, outputs) = (this.b.current_block(), this.b.add_block());
    this.exit = Exit::Outputs(outputs);
    let start = this.function_body(header, body)?;
    this.set_line(None)?;
    this.b.switch_to(after_prologue);
    this.b.jump(start, &[]);

    this.b.switch_to(outputs);
    let results = this.gather_outputs(&mut chosen)?;
    this.b.ret(&results);

    let (locals, prologue) = (this.frame.begin_prologue(&mut this.b, &this.reader.resources), this.b.add_block());
    this.b.switch_to(prologue);
    for local in locals {
        let variable = this.reader.variables[this.reader.locals[&local]];
        this.initialize(local, variable, &chosen)
            .map_err(|error| this.reader.locate(error, variable.declaration, None))?;
    }
    this.frame.end_prologue(&mut this.b);
    this.b.switch_to(first);
    this.b.jump(prologue, &[]);

    let types = Vec::from_iter(results.iter().map(|&result| this.b.ty(result)));
    let (place, frame) = (this.place(), this.frame);
    ((function.file, function.line), function.results) = (place, types);
    reader.ids.forget(mark);
    entry::finish(frame, function, chosen.entry, &mut reader.resources, &mut reader.module).map(drop)
}

impl Translator<'_, '_> {
    /// The values of the outputs, which are added to the entry point. Inputs at a location are kept even if unused.
    fn gather_outputs(&mut self, chosen: &mut Chosen) -> Outcome<Vec<Value>> {
        let mut results = Vec::new();
        self.spend(chosen.interface.len())?;
        for &id in chosen.interface {
            let Def::Variable(position) = self.reader.ids.get(id)? else { continue };
            let variable = self.reader.variables[position];
            let outcome = match variable.pointer.class {
                StorageClass::Input if self.reader.annotations.has(id, Decoration::Location) => {
                    self.pointer(id).map(drop)
                }
                StorageClass::Output => self.gather_output(variable, chosen, &mut results),
                _ => Ok(()),
            };
            outcome.map_err(|error| self.reader.locate(error, variable.declaration, None))?;
        }
        // Vulkan lets a vertex have no position if nothing is drawn, and the other APIs do not.
        let position = Varying::built_in(warpline_ir::BuiltIn::Position);
        if chosen.entry.stage == Stage::Vertex
            && !chosen.entry.outputs.iter().any(|it| it.varying.built_in == position.built_in)
        {
            results.push(self.b.constant(warpline_ir::BuiltIn::Position.ty(), 0));
            chosen.entry.outputs.push(Output { name: String::new(), varying: position });
        }
        Ok(results)
    }

    fn gather_output(&mut self, variable: Variable, chosen: &mut Chosen, results: &mut Vec<Value>) -> Outcome {
        let address = self.pointer(variable.id)?;
        for port in self.ports(variable.id, address, chosen.entry.stage, true)? {
            let lanes = self.load_lanes(port.address)?;
            results.push(if let [only] = lanes[..] { only } else { self.b.vector(&lanes) });
            chosen.entry.outputs.push(Output { name: port.name, varying: port.varying });
        }
        Ok(())
    }

    fn initialize(&mut self, local: ResourceId, variable: Variable, chosen: &Chosen) -> Outcome {
        let Variable { id, pointer, initializer, .. } = variable;
        let slot = match pointer.class {
            StorageClass::Input => self.new_slot(pointer.pointee, id)?,
            _ => self.initialized_slot(pointer.pointee, id, initializer)?,
        };
        self.frame.define(local, slot.base);
        if pointer.class != StorageClass::Input {
            return Ok(());
        }
        if let Some(built_in) = self.reader.annotations.number(id, Decoration::BuiltIn)
            && let Some(lanes) = self.thread_built_in(variant(built_in, BuiltIn::from_u32, "built-in")?, chosen)?
        {
            return self.store_lanes(slot, &lanes);
        }
        for port in self.ports(id, slot, chosen.entry.stage, false)? {
            let name = self.reader.module.intern(&port.name);
            let input = self.reader.resources.add_parameter(name, port.ty, Role::Input(port.varying));
            let given = self.resource(input);
            let lanes = match port.ty.lanes() {
                1 => smallvec::smallvec![given],
                count => Lanes::from_iter((0..count).map(|lane| self.b.extract(given, lane))),
            };
            self.store_lanes(port.address, &lanes)?;
        }
        Ok(())
    }

    /// A built-in input that opcodes give; `None` for those that are a stage's parameters.
    fn thread_built_in(&mut self, built_in: BuiltIn, chosen: &Chosen) -> Outcome<Option<Lanes>> {
        use BuiltIn::*;
        let which = match built_in {
            SubgroupSize => return Ok(Some(smallvec::smallvec![threads::subgroup_size(&mut self.b)])),
            SubgroupLocalInvocationId => return Ok(Some(smallvec::smallvec![threads::lane_id(&mut self.b)])),
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                return Ok(Some(lane_mask(&mut self.b, built_in)));
            }
            LocalInvocationId => Thread::LocalInvocationId,
            LocalInvocationIndex => Thread::LocalInvocationIndex,
            GlobalInvocationId => Thread::GlobalInvocationId,
            WorkgroupId => Thread::WorkgroupId,
            WorkgroupSize => Thread::WorkgroupSize,
            NumWorkgroups => Thread::NumWorkgroups,
            SubgroupId => Thread::SubgroupId,
            NumSubgroups => Thread::NumSubgroups,
            _ if chosen.entry.stage == Stage::Compute => {
                return Err(unsupported(format_args!("the built-in `{built_in:?}`")));
            }
            _ => return Ok(None),
        };
        let [x, y, z] =
            chosen.workgroup_size.ok_or_else(|| invalid(format_args!("only a compute stage has `{built_in:?}`")))?;
        let size = [self.size(x)?, self.size(y)?, self.size(z)?];
        Ok(Some(threads::position(&mut self.b, which, size)))
    }
}

/// The lanes whose numbers compare so with this one's.
fn lane_mask(b: &mut Builder, built_in: BuiltIn) -> Lanes {
    let (zero, lane, size) = (b.int(Type::I32, 0), threads::lane_id(b), threads::subgroup_size(b));
    let next = b.add(lane, 1);
    let range = match built_in {
        BuiltIn::SubgroupLtMask => [zero, lane],
        BuiltIn::SubgroupLeMask => [zero, next],
        BuiltIn::SubgroupGeMask => [lane, size],
        BuiltIn::SubgroupGtMask => [next, size],
        _ => [lane, next],
    };
    let [below, all] = range.map(|end| subgroups::lanes_before(b, end));
    below.into_iter().zip(all).map(|(below, all)| b.xor(below, all)).collect()
}
