//! Reads back what a kernel recorded. The kernel may have overwritten any of it, so nothing is trusted.

use super::printf::{Argument, format};
use super::{PRINT_GLOBAL, STRING, TRAP_GLOBAL};
use crate::reflection::{KernelInfo, MessageInfo};
use crate::{Reflection, Target};
use warpline_ir::{Diagnostic, Place, Type};

/// What a kernel left for the host.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// What it printed. If some had no room, a last line says so.
    pub printed: String,
    /// Its first trap, with the message, thread, source place and inlined calls.
    pub trap: Option<Diagnostic>,
}

/// Reads a finished kernel's state binding; for PTX, the memory at [`REPORT_SYMBOL`](super::REPORT_SYMBOL).
pub fn decode(reflection: &Reflection, kernel: &KernelInfo, state: &[u8]) -> Report {
    let global = |name: &str| {
        let placed = kernel.state.as_ref()?.globals.iter().find(|global| global.name == name)?;
        state.get(usize::try_from(placed.offset).ok()?..)?.get(..usize::try_from(placed.size).ok()?)
    };
    let trap = if reflection.target == Target::Ptx { Some(state) } else { global(TRAP_GLOBAL) };
    Report {
        printed: global(PRINT_GLOBAL).map(|bytes| decode_prints(reflection, bytes)).unwrap_or_default(),
        trap: trap.and_then(|bytes| decode_trap(reflection, bytes)),
    }
}

/// Reads just the bytes of [`PRINT_GLOBAL`].
pub fn decode_prints(reflection: &Reflection, bytes: &[u8]) -> String {
    Reader { messages: &reflection.messages, bytes }.printed()
}

/// Reads just the bytes of [`TRAP_GLOBAL`]; for PTX, those at [`REPORT_SYMBOL`](super::REPORT_SYMBOL).
pub fn decode_trap(reflection: &Reflection, bytes: &[u8]) -> Option<Diagnostic> {
    Reader { messages: &reflection.messages, bytes }.trap()
}

struct Reader<'a> {
    messages: &'a [MessageInfo],
    bytes: &'a [u8],
}

impl<'a> Reader<'a> {
    fn word(&mut self) -> Option<u32> {
        self.bytes.split_off(..4)?.try_into().ok().map(u32::from_le_bytes)
    }

    fn position(&mut self) -> Option<[u32; 3]> {
        Some([self.word()?, self.word()?, self.word()?])
    }

    fn argument(&mut self, ty: &str) -> Option<Argument> {
        let first = self.word()?;
        if ty != STRING {
            let ty = Type::from_name(ty)?;
            let high = if ty.bits() > 32 { self.word()? } else { 0 };
            return Some(Argument::Bits(ty, u64::from(high) << 32 | u64::from(first)));
        }
        let Some(length) = (first as usize).checked_sub(1) else { return Some(Argument::Bits(Type::PTR, 0)) };
        let padded = self.bytes.split_off(..length.checked_next_multiple_of(4)?)?;
        Some(Argument::Text(String::from_utf8_lossy(&padded[..length]).into_owned()))
    }

    fn record(&mut self) -> Option<(&'a MessageInfo, String)> {
        let message = self.messages.get(self.word()?.checked_sub(1)? as usize)?;
        let arguments: Vec<_> = message.args.iter().map(|ty| self.argument(ty)).collect::<Option<_>>()?;
        Some((message, format(&message.format, &arguments)))
    }

    fn printed(mut self) -> String {
        let (wanted, room) = (self.word().unwrap_or(0), self.bytes.len());
        let mut text: String = std::iter::from_fn(|| self.record().map(|(_, text)| text)).collect();
        if u64::from(wanted) * 4 > room as u64 {
            text += &format!(
                "\n[output is cut short: its records need {} bytes, and have {room}]\n",
                u64::from(wanted) * 4
            );
        }
        text
    }

    fn trap(mut self) -> Option<Diagnostic> {
        self.word().filter(|&trapped| trapped != 0)?;
        let mut describe = || {
            let (thread, workgroup, (message, text)) = (self.position()?, self.position()?, self.record()?);
            let error = trap_error(&text).at(place(&message.place)).note(thread_note(thread, workgroup), None);
            Some(message.calls.iter().fold(error, |error, call| {
                error.note(format!("`{}` is called from `{}`", call.callee, call.caller), place(&call.place))
            }))
        };
        Some(describe().unwrap_or_else(|| trap_error("its description is damaged")))
    }
}

/// Reads `file:line:column`, of which the numbers may be missing.
fn place(text: &Option<String>) -> Option<Place> {
    let mut place = Place::new(text.as_deref()?, 0, 0);
    for _ in 0..2 {
        if let Some((file, Ok(number))) = place.file.rsplit_once(':').map(|(file, last)| (file, last.parse())) {
            place = Place::new(file, number, place.line);
        }
    }
    Some(place)
}

/// The error for a trap with this formatted message, in the same words on every device.
pub fn trap_error(message: &str) -> Diagnostic {
    match message.trim_end() {
        "" | "trap" => Diagnostic::error("the kernel trapped"),
        message => Diagnostic::error(format!("the kernel trapped: {message}")),
    }
}

/// The note that says which thread an error is about.
pub fn thread_note([x, y, z]: [u32; 3], workgroup: [u32; 3]) -> String {
    format!("in thread ({x}, {y}, {z}) of workgroup ({}, {}, {})", workgroup[0], workgroup[1], workgroup[2])
}
