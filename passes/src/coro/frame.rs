//! Lays out a frame: the header, the promise, and then each field at the lowest offset that is free while it lives.

use super::header::{HEADER, promise_offset};
use super::live_slots::{FrameSlot, Suspensions};
use warpline_ir::scratch::sort_by_number;
use warpline_ir::{Body, Layout, Slot, Type, Value};

/// With more fields than this, the rest go one after another: the search for a gap takes time for each earlier one.
const MAX_SHARING: usize = 256;

/// What a field holds.
pub(super) enum Content {
    Promise(FrameSlot),
    Slot(FrameSlot),
    /// An SSA value, during these suspensions.
    Value(Value, Type, Suspensions),
}

impl Content {
    pub fn as_slot(&self) -> Option<&FrameSlot> {
        if let Self::Promise(slot) | Self::Slot(slot) = self { Some(slot) } else { None }
    }

    pub fn layout(&self, body: &Body) -> Layout {
        match self {
            Self::Promise(held) | Self::Slot(held) => body.slots[held.slot],
            Self::Value(_, ty, _) => Layout { size: ty.bytes(), align: ty.lane().bytes() },
        }
    }

    /// A pointer value shares at most with others, so that it stays traceable once an elided frame is in registers.
    fn can_overlap(&self, other: &Content, pointers_share: bool) -> bool {
        match (self, other) {
            (Self::Value(_, ty, _), _) if ty.is_ptr() && !pointers_share => false,
            (Self::Slot(a), Self::Slot(b)) => a.can_overlap(b),
            (Self::Slot(slot), Self::Value(_, ty, live)) | (Self::Value(_, ty, live), Self::Slot(slot)) => {
                slot.busy & live == 0 && !ty.is_ptr()
            }
            (Self::Value(_, a, live_a), Self::Value(_, b, live_b)) => live_a & live_b == 0 && a.is_ptr() == b.is_ptr(),
            _ => false,
        }
    }
}

/// A frame's fields with their offsets.
pub(super) struct Frame {
    pub fields: Vec<(Content, u32)>,
    pub layout: Layout,
}

impl Frame {
    /// The offset and layout of each slot but the promise, in order of offset.
    pub fn locals(&self, body: &Body) -> Vec<(u32, Layout)> {
        let locals = self.fields.iter().filter(|(content, _)| matches!(content, Content::Slot(_)));
        let mut locals: Vec<_> = locals.map(|(content, offset)| (*offset, content.layout(body))).collect();
        sort_by_number(&mut locals, |local| local.0);
        locals
    }

    /// `None` if it would take a gigabyte or more.
    pub fn new(body: &Body, slots: Vec<FrameSlot>, promise: Option<Slot>, values: Vec<Content>) -> Option<Self> {
        let content_of =
            |held: FrameSlot| if Some(held.slot) == promise { Content::Promise(held) } else { Content::Slot(held) };
        let mut contents: Vec<Content> = slots.into_iter().map(content_of).chain(values).collect();
        sort_by_number(&mut contents, |content| {
            let layout = content.layout(body);
            let is_promise = matches!(content, Content::Promise(_));
            if is_promise { 0 } else { !(u64::from(layout.align) << 32 | u64::from(layout.size)) }
        });
        let mut frame = Self { fields: Vec::with_capacity(contents.len()), layout: HEADER };
        // Here a pointer may lead to another frame, which is elided only if that can be followed exactly.
        let pointers_share = !super::handles_frames(body);
        let mut taken = Vec::new();
        for content in contents {
            let Layout { size, align } = content.layout(body);
            taken.clear();
            if frame.fields.len() < MAX_SHARING {
                let rivals = frame.fields.iter().filter(|(other, _)| !content.can_overlap(other, pointers_share));
                taken.extend(rivals.map(|(other, offset)| (*offset, offset + other.layout(body).size)));
                sort_by_number(&mut taken, |&(start, _)| start);
            } else {
                taken.push((0, frame.layout.size));
            }
            let mut offset = promise_offset(align);
            for &(start, end) in &taken {
                if offset.checked_add(size)? > start {
                    offset = offset.max(end.checked_next_multiple_of(align)?);
                }
            }
            let end = offset.checked_add(size).filter(|&end| end < 1 << 30)?;
            frame.layout = Layout { size: frame.layout.size.max(end), align: frame.layout.align.max(align) };
            frame.fields.push((content, offset));
        }
        frame.layout.size = frame.layout.size.next_multiple_of(frame.layout.align);
        Some(frame)
    }
}
