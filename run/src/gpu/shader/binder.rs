//! Finds the buffer that each binding and each texture of a dispatch gets.

use super::handles::{Handle, Image, TEXEL_ALIGNMENT, is_written};
use super::queue::Queue;
use super::{Allocation, Api, Resource};
use crate::gpu::layout::Part;
use crate::request::{Extent, Request};
use crate::runtime::driver::Outcome;
use crate::{Arg, Dispatch, Texture};
use smallvec::SmallVec;
use warpline_ir::Diagnostic;
use warpline_lower::reflection::{HandleInfo, KernelInfo};

pub struct Binder<'a, A: Api> {
    pub queue: &'a mut Queue<A>,
    dispatch: &'a Dispatch,
    alignment: u64,
    /// Each allocation that is bound as it stands, and whether it is written.
    bound: SmallVec<[(usize, bool); 8]>,
    /// The copies that must go back to their allocations after the dispatch.
    copies: Vec<(A::Buffer, Part)>,
}

impl<'a, A: Api> Binder<'a, A> {
    pub fn new(queue: &'a mut Queue<A>, dispatch: &'a Dispatch, alignment: u64) -> Self {
        Self { queue, dispatch, alignment, bound: SmallVec::new(), copies: Vec::new() }
    }

    fn allocation(&self, part: &Part) -> &'a Allocation<A> {
        self.dispatch.arrays[part.allocation].memory()
    }

    /// Binds an allocation itself if the API allows that. Otherwise the parts are gathered in a buffer of their own.
    pub fn bind<'r>(&mut self, parts: &[Part], size: u64, is_written: bool) -> Outcome<Resource<'r, A>> {
        if let [part] = parts {
            let clashes = |&(other, writes): &(usize, bool)| other == part.allocation && (writes || is_written);
            if part.start.is_multiple_of(self.alignment)
                && part.start + size <= self.allocation(part).capacity
                && (A::BINDS_DISJOINT_RANGES || !self.bound.iter().any(clashes))
            {
                self.bound.push((part.allocation, is_written));
                return Ok(Resource::Buffer(self.allocation(part).buffer.clone(), part.start..part.start + size));
            }
        }
        Ok(Resource::Buffer(self.gather(parts, size, is_written)?, 0..size))
    }

    fn gather(&mut self, parts: &[Part], size: u64, is_written: bool) -> Outcome<A::Buffer> {
        let gathered = self.queue.buffer(size)?;
        for part in parts.iter().filter(|part| part.len > 0) {
            let part = Part { len: part.len.next_multiple_of(4), ..*part };
            let from = &self.allocation(&part).buffer;
            self.queue.record(0, |api| api.copy(from, part.start..part.start + part.len, &gathered, part.offset))?;
            self.copies.extend(is_written.then(|| (gathered.clone(), part)));
        }
        Ok(gathered)
    }

    pub fn handle(&mut self, kernel: &KernelInfo, info: &HandleInfo, request: &Request) -> Outcome<Handle<A>> {
        let (position, name) = (info.param as usize, &info.name);
        let ((ty, kind), buffer, texture) = match (Texture::taken_by(&kernel.params[position]), &request.args[position])
        {
            (Some(takes), &Arg::Texture { buffer, texture }) => (takes, buffer, texture),
            (_, &Arg::Sampler(sampler)) => return Ok(Handle::Sampler(sampler)),
            _ => unreachable!("the launch has been checked"),
        };
        let Extent { allocation, offset: start, len, .. } = request.buffers[buffer];
        if ty.multisampled {
            let error =
                Diagnostic::error(format!("`{name}` is multisampled, and a GPU fills such a texture only by drawing"));
            return Err(error.help("run the kernel on the interpreter, or from a host of your own").into());
        }
        if !start.is_multiple_of(4) {
            let error = Diagnostic::error(format!("the texels of `{name}` start at byte {start} of their array"));
            return Err(error.help("a texture must start at a multiple of four bytes").into());
        }
        let part = Part { allocation, start, len, offset: 0 };
        let (buffer, offset) = if start.is_multiple_of(TEXEL_ALIGNMENT) {
            (self.allocation(&part).buffer.clone(), start)
        } else {
            (self.gather(&[part], len.next_multiple_of(4), is_written(kind))?, 0)
        };
        Ok(Handle::Image(Image { texture, ty, kind, buffer, offset }))
    }

    pub fn copy_back(self) -> Outcome {
        for (gathered, part) in &self.copies {
            let to = &self.allocation(part).buffer;
            self.queue.record(0, |api| api.copy(gathered, part.offset..part.offset + part.len, to, part.start))?;
        }
        Ok(())
    }
}
