//! Puts faults into words: what happened, to which memory, in which thread, and through which calls.

use super::memory::{Life, Origin};
use super::races::{Conflict, Site, Touch};
use super::textures::Resource;
use super::thread::{Frame, Thread, Workgroup};
use super::{Machine, position_in};
use warpline_ir::{Diagnostic, EntityRef, FuncId, Place, Space, Type, Value};
use warpline_lower::thread_note;

/// The result of something that a thread does. The error is boxed to keep the usual case in registers.
pub type Outcome<T = ()> = Result<T, Box<Diagnostic>>;

/// A call stack with more calls than this is cut in the middle.
const MAX_CALL_NOTES: usize = 16;

pub fn fault<T>(message: impl Into<String>) -> Outcome<T> {
    Err(Diagnostic::error(message).into())
}

/// An access that a thread wants to make.
#[derive(Clone, Copy)]
pub struct Request {
    pub address: u64,
    pub size: u64,
    pub align: u32,
    pub pointer: Type,
    pub writes: bool,
}

fn verb(writes: bool) -> &'static str {
    if writes { "write" } else { "read" }
}

impl Machine<'_> {
    fn describe(&self, origin: Origin) -> String {
        let argument = |position: usize| match self.module[self.kernel].params.get(position) {
            Some(param) if let Some(name) = self.module.get_str(param.name) => {
                format!("argument {position} (`{name}`)")
            }
            _ => format!("argument {position}"),
        };
        match origin {
            Origin::Null => "null".into(),
            Origin::Function(func) => format!("the function `{}`", self.module.name(func)),
            Origin::Buffer(buffer) => match self.buffer_args[buffer] {
                Some(position) => format!("the buffer of {}", argument(position)),
                None => "a buffer".into(),
            },
            Origin::Array => "an array".into(),
            Origin::Global(global) if self.module[global].is_dynamic_shared() => "dynamic shared memory".into(),
            Origin::Global(global) => format!("`{}`", self.module.name(global)),
            Origin::Slot(func) => format!("a stack slot of `{}`", self.module.name(func)),
            Origin::Parameter(position) => argument(position),
            Origin::KernelState => "the kernel state".into(),
            Origin::Heap => "a heap block".into(),
            Origin::NoopCoroutine => "the coroutine that does nothing".into(),
            Origin::NoCoroutine => "a destroyed frame".into(),
        }
    }

    /// Says why a request is refused.
    #[cold]
    pub(super) fn bad_access(&mut self, request: Request) -> Box<Diagnostic> {
        let Request { address, size, align, .. } = request;
        let access = format!("{} of {size} byte{}", verb(request.writes), if size == 1 { "" } else { "s" });
        let Some((object, offset)) = self.memory.find(address) else {
            let cause = "a dead stack slot, freed memory, or no object at all";
            return Diagnostic::error(format!("{access} at {address:#x}, which is {cause}")).into();
        };
        let space = request.pointer.space().filter(|&space| !object.is_in(space));
        let (origin, life, length, home) = (object.origin, object.life, object.bytes.len() as u64, object.space);
        let what = self.describe(origin);
        let message = match (origin, life, space) {
            (Origin::Null, ..) => format!("{access} through a null pointer"),
            (Origin::NoCoroutine, ..) => format!("{access} in the promise of {what}"),
            (Origin::Global(_), Life::Dormant, _) => format!("{access} in {what}, which is not defined"),
            (_, Life::Dormant, _) => format!("{access} in {what}, which is dead outside its lifetime markers"),
            (Origin::Heap | Origin::Array, Life::Dead, _) => format!("{access} in {what} that is already freed"),
            (Origin::Slot(_), Life::Dead, _) => {
                format!("{access} in {what}, which is dead: that call has returned, or its frame was destroyed")
            }
            (_, Life::Dead, _) => format!("{access} in {what}, which is dead: its thread or workgroup has finished"),
            _ if offset < 0 || (offset as u64).saturating_add(size) > length => {
                format!("out-of-bounds {access} at offset {offset} of {what}, which has {length} bytes")
            }
            (.., Some(space)) => {
                format!("{access} through a {} pointer in {what}, which is {} memory", space.name(), home.name())
            }
            _ if address % u64::from(align) != 0 => {
                format!("misaligned {access} at offset {offset} of {what}: the code promises a multiple of {align}")
            }
            _ => format!("{access} in {what}, which is read-only"),
        };
        let error = Diagnostic::error(message);
        match origin {
            Origin::Global(global) if home == Space::Shared && self.module[global].is_dynamic_shared() => {
                error.help("the launch gives its size (`Launch::shared_bytes`)").into()
            }
            _ => error.into(),
        }
    }

    /// A race in shared memory is an error. Elsewhere it is a warning, since programs count on some of those.
    #[cold]
    pub(super) fn race(&mut self, request: Request, now: Touch, Conflict { earlier, wrote }: Conflict) -> Outcome {
        let found = self.memory.find(request.address).map(|(object, offset)| (object.origin, object.space, offset));
        let (origin, space, offset) = found.unwrap_or((Origin::Null, Space::Global, 0));
        let describe = |machine: &mut Self| {
            let [x, y, z] = position_in(machine.block, earlier.thread() as u128);
            let (thread, did) = (format!("thread ({x}, {y}, {z})"), if wrote { "wrote" } else { "used" });
            let (other, help) = if earlier.group == now.group {
                let help = "put a barrier between the two accesses, or make both atomic";
                (format!("{thread} {did} it here, with no barrier between"), help)
            } else {
                let [x, y, z] = position_in(machine.grid, earlier.group.into());
                let help = "no barrier orders two workgroups: make both accesses atomic, or use two launches";
                (format!("{thread} of workgroup ({x}, {y}, {z}) {did} it here"), help)
            };
            let (access, place) = (verb(request.writes), machine.describe_byte(origin, request.address, offset));
            Diagnostic::error(format!("data race in {} memory: {access} at {place}", space.name()))
                .note(other, machine.site_chain(earlier.site).find_map(|(_, place)| place))
                .help(help)
        };
        if space == Space::Shared { Err(describe(self).into()) } else { self.warn(now, earlier.site, describe) }
    }

    fn describe_byte(&self, origin: Origin, address: u64, offset: i64) -> String {
        let texture = self.resources.iter().find_map(|resource| match resource {
            Resource::Texture(texture, start) if start.wrapping_add_signed(offset) == address => Some(texture),
            _ => None,
        });
        let place = texture.map_or(format!("offset {offset}"), |texture| {
            format!("texel {:?}", position_in(texture.size, offset as u128 / texture.format.bytes() as u128))
        });
        format!("{place} of {}", self.describe(origin))
    }

    /// Two threads wait at different barriers, or came to one through different calls.
    pub(super) fn divergent_barrier(&self, group: &Workgroup, thread: &Thread, other: &Thread) -> Box<Diagnostic> {
        let parting = thread.position().zip(other.position()).take_while(|(a, b)| a == b).count();
        let frame = other.frames.get(parting).unwrap_or(other.frame());
        let [x, y, z] = other.id;
        let error = Diagnostic::error("not all threads of the workgroup reach this barrier")
            .note(format!("thread ({x}, {y}, {z}) waits here instead"), self.frame_chain(frame).find_map(|(_, at)| at))
            .help("every thread that has not returned must reach the same barrier");
        self.blame(error, group, thread)
    }

    fn chain(&self, func: FuncId, value: Value) -> impl Iterator<Item = (&str, Option<Place>)> {
        let body = &self.module[func].body;
        self.module.call_chain(func, body, body.loc(value))
    }

    fn frame_chain(&self, frame: &Frame) -> impl Iterator<Item = (&str, Option<Place>)> {
        self.chain(frame.code.func, frame.step().value)
    }

    fn site_chain(&self, site: Site) -> impl Iterator<Item = (&str, Option<Place>)> {
        let func = self.first_sites.partition_point(|&first| first <= site) - 1;
        self.chain(FuncId::new(func), Value::from_u32(site - self.first_sites[func]))
    }

    /// Adds the thread, its source place and its call stack to an error.
    #[cold]
    pub(super) fn blame(&self, error: Diagnostic, group: &Workgroup, thread: &Thread) -> Box<Diagnostic> {
        let stack: Vec<_> = thread.frames.iter().rev().flat_map(|frame| self.frame_chain(frame)).collect();
        Self::with_stack(error, &stack, thread_note(thread.id, group.id)).into()
    }

    /// As [`blame`](Self::blame), with only the calls that were inlined.
    pub(super) fn blame_touch(&self, error: Diagnostic, touch: Touch) -> Diagnostic {
        let thread =
            thread_note(position_in(self.block, touch.thread() as u128), position_in(self.grid, touch.group.into()));
        Self::with_stack(error, &Vec::from_iter(self.site_chain(touch.site)), thread)
    }

    fn with_stack(mut error: Diagnostic, stack: &[(&str, Option<Place>)], thread: String) -> Diagnostic {
        let others = std::mem::take(&mut error.notes);
        error = error.at(stack.iter().find_map(|(_, place)| place.clone())).note(thread, None);
        let hidden = MAX_CALL_NOTES / 2..stack.len().saturating_sub(1 + MAX_CALL_NOTES / 2);
        for (depth, pair) in stack.windows(2).enumerate() {
            if !hidden.contains(&depth) {
                error = error.note(format!("`{}` is called from `{}`", pair[0].0, pair[1].0), pair[1].1.clone());
            } else if depth == hidden.start {
                error = error.note(format!("{} more calls", hidden.len()), None);
            }
        }
        error.notes.extend(others);
        error
    }
}
