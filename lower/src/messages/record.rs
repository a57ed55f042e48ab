//! Writes the code that records a message, as ordinary stores.

use super::printf::substitute;
use super::printf::{Argument, format};
use super::{REPORT_BYTES, STRING};
use crate::reflection::{CallInfo, MessageInfo};
use rustc_hash::FxHashMap;
use warpline_ir::analysis::pointers::ConstantData;
use warpline_ir::format::{Conversion, Kind};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::sort_by_number;
use warpline_ir::{
    Axis, Block, Body, Builder, Diagnostic, Diagnostics, FuncId, Global, GlobalId, Imm, Init, IntCond, Linkage, Module,
    Op, Space, Type, Value,
};

/// The words of a trap's description that come before its record.
const TRAP_HEADER_WORDS: u32 = 7;
/// A trap's strings that are only known at run time are cut to this many bytes each.
const TRAP_STRING_BYTES: u32 = 252;
/// The most inlined calls that a trap's description lists.
const MAX_CALLS: usize = 16;

/// How an argument is recorded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Field {
    Scalar(Type),
    String,
}

impl Field {
    /// Its words, a string's bytes apart.
    fn words(self) -> u32 {
        if let Field::Scalar(ty) = self { ty.bits().div_ceil(32) } else { 1 }
    }
}

/// A message, ready to be written.
pub struct Record {
    pub fields: Vec<Field>,
    /// The message's number, then each word of each scalar as an `i32`, and each string as a generic pointer.
    pub values: Vec<Value>,
}

/// The function and the position in it, for each place of a chain of calls that has no line. Bitcode has only these.
type Positions = Vec<(String, u32)>;

/// The messages of one artifact.
pub struct Catalog {
    numbers: FxHashMap<(MessageInfo, Positions), u32>,
    /// Whether an f64 is recorded as an f32, since that is what it will be computed as.
    demotes_f64: bool,
}

impl Catalog {
    pub fn new(demotes_f64: bool) -> Self {
        Self { numbers: FxHashMap::default(), demotes_f64 }
    }

    /// The messages, in order of number.
    pub fn finish(self) -> Vec<MessageInfo> {
        let mut messages: Vec<_> = self.numbers.into_iter().collect();
        sort_by_number(&mut messages, |&(_, number)| number);
        messages.into_iter().map(|((message, _), _)| message).collect()
    }

    /// Enters a `print` or a `trap`, and computes its values before it. Constant strings become part of the format.
    pub fn enter(&mut self, module: &Module, func: FuncId, body: &mut Body, site: Value) -> Record {
        let operands = body.operands(site).to_vec();
        let mut record = Record { fields: Vec::new(), values: vec![Value::NONE] };
        let mut b = Builder::before(body, site);
        let format = rewrite(format_of(module, &b, site), &operands, |conversion, own| {
            let string = own.last().copied().filter(|_| conversion.kind == Kind::String);
            if own.len() == 1
                && let Some(text) = string.and_then(|pointer| constant_string(module, &b, pointer))
            {
                return escape(&format(conversion.text, &[Argument::Text(text)]));
            }
            for &value in own {
                let field = if Some(value) == string {
                    record.values.push(b.convert(Op::SpaceCast, Type::PTR, value));
                    Field::String
                } else {
                    Field::Scalar(self.split(&mut b, value, &mut record.values))
                };
                record.fields.push(field);
            }
            conversion.text.into()
        });
        let name = |field: &Field| if let Field::Scalar(ty) = field { ty.to_string() } else { STRING.into() };
        let chain: Vec<_> = module.call_chain(func, &b, b.loc(site)).take(MAX_CALLS + 1).collect();
        let calls = chain.windows(2).filter(|_| b[site].op != Op::Print).map(|pair| CallInfo {
            callee: pair[0].0.into(),
            caller: pair[1].0.into(),
            place: pair[1].1.as_ref().map(ToString::to_string),
        });
        let place = chain.iter().find_map(|(_, place)| place.as_ref()).map(ToString::to_string);
        let message =
            MessageInfo { format, args: record.fields.iter().map(name).collect(), place, calls: calls.collect() };
        let positions = chain.iter().filter_map(|(function, place)| {
            place
                .as_ref()
                .filter(|place| place.line == 0 && place.column != 0)
                .map(|place| (function.to_string(), place.column))
        });
        let next = self.numbers.len() as u32 + 1;
        record.values[0] =
            b.int(Type::I32, (*self.numbers.entry((message, positions.collect())).or_insert(next)).into());
        record
    }

    /// Appends a scalar's words, and returns the type to read them as. C widens every float that is printed, and a
    /// target without f64 must not have to.
    fn split(&self, b: &mut Builder, mut value: Value, words: &mut Vec<Value>) -> Type {
        while b[value].op == Op::FConvert && b.ty(b[value].args[0]).bits() < b.ty(value).bits() {
            value = b[value].args[0];
        }
        let ty = b.ty(value);
        if let Some(bits) = b.as_const(value) {
            words.extend((0..Field::Scalar(ty).words()).map(|word| b.constant(Type::I32, bits >> (32 * word))));
            return ty;
        }
        if ty.is_float() && (ty != Type::F64 || self.demotes_f64) {
            value = b.convert(Op::FConvert, Type::F32, value);
        }
        let ty = b.ty(value);
        let bits = b.reinterpret(ty.as_int(), value);
        words.push(b.resize_unsigned(Type::I32, bits));
        if ty.bits() > 32 {
            let high = b.lshr(bits, 32);
            words.push(b.resize_unsigned(Type::I32, high));
        }
        ty
    }

    /// Turns each `trap` into a jump to a block that takes its record; traps with like fields share one. Returns those
    /// blocks, which are empty, and their records.
    pub fn gather_traps(
        &mut self,
        module: &Module,
        func: FuncId,
        body: &mut Body,
    ) -> Result<Vec<(Block, Record)>, Diagnostics> {
        let mut handlers: Vec<(Block, Record)> = Vec::new();
        let mut by_fields = FxHashMap::default();
        for block in body.block_ids() {
            let Some(trap) = body.last(block).filter(|&last| body[last].op == Op::Trap) else { continue };
            let (Record { fields, values }, loc) = (self.enter(module, func, body, trap), body.loc(trap));
            if trap_bytes(&fields) > REPORT_BYTES as u64 {
                let error = Diagnostic::error("this trap's message has too many arguments to record");
                return Err(module.locate(error.help("leave some out, above all strings"), func, body, loc).into());
            }
            let handler = *by_fields.entry(fields).or_insert_with_key(|fields: &Vec<Field>| {
                let handler = body.add_block();
                let values = values.iter().map(|&value| body.add_param(handler, body.ty(value))).collect();
                handlers.push((handler, Record { fields: fields.clone(), values }));
                handler
            });
            body.remove(trap);
            body.append_jump(block, handler, &values, loc);
        }
        Ok(handlers)
    }
}

/// The most bytes that a trap with these fields takes to describe.
pub fn trap_bytes(fields: &[Field]) -> u64 {
    let bytes =
        |&field: &Field| u64::from(4 * field.words() + if field == Field::String { TRAP_STRING_BYTES } else { 0 });
    u64::from(4 * (TRAP_HEADER_WORDS + 1)) + fields.iter().map(bytes).sum::<u64>()
}

/// Makes another format, with what `edit` yields for each conversion and its arguments.
pub fn rewrite<T>(format: &str, arguments: &[T], edit: impl FnMut(&Conversion, &[T]) -> String) -> String {
    substitute(format, arguments, escape, edit)
}

/// The format that prints `text`.
fn escape(text: &str) -> String {
    text.replace('%', "%%")
}

pub fn format_of<'m>(module: &'m Module, body: &Body, site: Value) -> &'m str {
    if let Imm::Text(text) = body[site].imm { &module[text] } else { "" }
}

/// The string at a constant offset in a global that never changes.
fn constant_string(module: &Module, body: &Body, pointer: Value) -> Option<String> {
    let data = ConstantData::at(module, body, pointer)?;
    (data.global().relocs.is_empty() && data.global().space != Space::Shared).then(|| data.c_string())
}

/// Adds a global of zeros that the compiler needs.
pub fn add_zeroed(module: &mut Module, name: &str, linkage: Linkage, size: u64, align: u32) -> GlobalId {
    let mut global = Global::new(module.unused_name(name), linkage, Space::Global, size, align);
    global.init = Init::Zero;
    module.add_global(global)
}

/// Refuses a module that has taken a name by which hosts find messages.
pub fn check_name_is_free(module: &Module, name: &str) -> Result<(), Diagnostics> {
    let Some(symbol) = module.symbol(name) else { return Ok(()) };
    let error = Diagnostic::error(format!("the name `{name}` is reserved for traps and printed output"));
    Err(error.at(module.symbol_place(symbol)).help("rename it").into())
}

/// Goes on in a new block if `condition` holds, and else jumps to `otherwise`.
pub fn continue_if(b: &mut Builder, condition: Value, otherwise: Block) {
    let then = b.add_block();
    b.branch(condition, then, otherwise);
    b.switch_to(then);
}

/// A record whose strings are measured.
pub struct Measured<'r> {
    record: &'r Record,
    /// Each string's length plus one, or 0 for null.
    counts: Vec<Value>,
    /// The size of the whole record.
    pub words: Value,
}

impl Record {
    /// Each value, and whether it is a string.
    fn parts(&self) -> impl Iterator<Item = (Value, bool)> {
        let kinds = self.fields.iter().flat_map(|&f| std::iter::repeat_n(f == Field::String, f.words() as usize));
        self.values.iter().copied().zip([false].into_iter().chain(kinds))
    }

    /// Finds the strings' lengths, up to `longest` bytes.
    pub fn measure(&self, b: &mut Builder, longest: u32) -> Measured<'_> {
        let mut measured =
            Measured { record: self, counts: Vec::new(), words: b.int(Type::I32, self.values.len() as i64) };
        for (string, _) in self.parts().filter(|&(_, is_string)| is_string) {
            let count = count_string(b, string, longest);
            let words = string_words(b, count);
            measured.words = b.add(measured.words, words);
            measured.counts.push(count);
        }
        measured
    }

    /// Describes a trap of this thread at `to`, all but the first word.
    pub fn write_as_trap(&self, b: &mut Builder, to: Value) {
        let indexes =
            [Op::LocalId, Op::GroupId].into_iter().flat_map(|op| Axis::ALL.iter().map(move |&axis| (op, axis)));
        for (word, (op, axis)) in (1..).zip(indexes) {
            let (index, address) = (b.grid_index(op, axis), b.ptr_offset(to, 4 * word));
            b.store(address, index);
        }
        let start = b.ptr_offset(to, (4 * TRAP_HEADER_WORDS).into());
        self.measure(b, TRAP_STRING_BYTES).write(b, start);
    }
}

impl Measured<'_> {
    pub fn write(&self, b: &mut Builder, mut to: Value) {
        let mut counts = self.counts.iter().copied();
        for (value, is_string) in self.record.parts() {
            let count = if is_string { counts.next() } else { None };
            b.store(to, count.unwrap_or(value));
            let one = b.int(Type::I32, 1);
            to = b.ptr_add(to, one, 4);
            if let Some(count) = count {
                copy_string(b, to, value, count);
                let words = string_words(b, count);
                to = b.ptr_add(to, words, 4);
            }
        }
    }
}

/// The words that a string's bytes take, given its length plus one.
fn string_words(b: &mut Builder, count: Value) -> Value {
    let rounded = b.add(count, 2);
    b.lshr(rounded, 2)
}

fn count_string(b: &mut Builder, string: Value, longest: u32) -> Value {
    let (scan, done, zero) = (b.add_block(), b.add_block(), b.int(Type::I32, 0));
    let (index, count) = (b.add_param(scan, Type::I32), b.add_param(done, Type::I32));
    let is_null = b.icmp(IntCond::Eq, string, 0);
    b.branch_with(is_null, (done, &[zero]), (scan, &[zero]));
    b.switch_to(scan);
    let address = b.ptr_add(string, index, 1);
    let (byte, next) = (b.load(Type::I8, address), b.add(index, 1));
    let (is_end, is_long) = (b.icmp(IntCond::Eq, byte, 0), b.icmp(IntCond::Uge, index, i64::from(longest)));
    let stops = b.or(is_end, is_long);
    b.branch_with(stops, (done, &[next]), (scan, &[next]));
    b.switch_to(done);
    count
}

/// Writes whole words, so that the record's memory needs no narrower access.
fn copy_string(b: &mut Builder, to: Value, string: Value, count: Value) {
    let (head, done, zero) = (b.add_block(), b.add_block(), b.int(Type::I32, 0));
    let (index, word) = (b.add_param(head, Type::I32), b.add_param(head, Type::I32));
    b.jump(head, &[zero, zero]);
    b.switch_to(head);
    let next = b.add(index, 1);
    let more = b.icmp(IntCond::Ult, next, count);
    continue_if(b, more, done);
    let source = b.ptr_add(string, index, 1);
    let byte = b.load(Type::I8, source);
    let (byte, lane) = (b.resize_unsigned(Type::I32, byte), b.and(index, 3));
    let (shift, starts_word) = (b.shl(lane, 3), b.icmp(IntCond::Eq, lane, 0));
    let (shifted, earlier) = (b.shl(byte, shift), b.select(starts_word, zero, word));
    let (word, position) = (b.or(earlier, shifted), b.lshr(index, 2));
    let target = b.ptr_add(to, position, 4);
    b.store(target, word);
    b.jump(head, &[next, word]);
    b.switch_to(done);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewritten_format_has_no_faulty_directive() {
        let widened = rewrite("%-4d %y %% %*.2lx %d 5%", &[1, 2, 3], |_, own| format!("{own:?}"));
        assert_eq!(widened, "[1] %%y %% [2, 3] %%d 5%%");
    }
}
