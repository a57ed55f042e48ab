//! The panic functions of Rust's `core`, which rustc's GPU code only declares, and what their arguments mean.

use super::failures::Failure;
use super::{declarations, define};
use warpline_ir::analysis::CallGraph;
use warpline_ir::analysis::pointers::{ConstantData, base_and_offset};
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Builder, Imm, Inline, Module, Op, Place, SecondaryMap, Type, Value};

/// How a panic function's arguments make its message. The last is a `Location`, if the function has one.
#[derive(Clone)]
pub(super) enum Panic {
    /// A format, and for each conversion the position of its `usize` argument.
    Numbers(&'static str, &'static [usize]),
    /// The first two arguments are a `&str`.
    Str,
    /// A `fmt::Arguments` as two words: a template and an array of values.
    Template,
    /// A pointer to the `fmt::Arguments` of older compilers, which starts with a slice of `&str`.
    Pieces,
    /// The arguments tell nothing.
    Fixed(String),
}

/// A symbol's path in the source, under either mangling.
pub(super) fn path_of(symbol: &str) -> Option<String> {
    Some(format!("{:#}", rustc_demangle::try_demangle(symbol).ok()?))
}

impl Panic {
    /// What the declared `symbol`, which has no results, is.
    pub fn recognize(symbol: &str, params: &[Type]) -> Option<Self> {
        let path = path_of(symbol)?;
        if !["core::", "alloc::", "std::"].iter().any(|library| path.trim_start_matches('<').starts_with(library)) {
            return None;
        }
        let name = path.rsplit("::").next()?;
        let numbers = |format, positions: &'static [usize]| {
            positions.iter().all(|&at| params.get(at) == Some(&Type::I64)).then_some(Self::Numbers(format, positions))
        };
        let known = match (name, params) {
            ("panic_bounds_check", _) => numbers("index out of bounds: the len is %llu but the index is %llu", &[1, 0]),
            ("slice_index_fail", _) => numbers("range %llu..%llu out of range for slice of length %llu", &[0, 1, 2]),
            ("slice_start_index_len_fail", _) => {
                numbers("range start index %llu out of range for slice of length %llu", &[0, 1])
            }
            ("slice_end_index_len_fail", _) => {
                numbers("range end index %llu out of range for slice of length %llu", &[0, 1])
            }
            ("slice_index_order_fail", _) => numbers("slice index starts at %llu but ends at %llu", &[0, 1]),
            ("len_mismatch_fail", _) => numbers("copy_from_slice: the lengths %llu and %llu differ", &[0, 1]),
            ("panic_misaligned_pointer_dereference", _) => numbers("address %#llx is not a multiple of %llu", &[1, 0]),
            ("panic_fmt" | "panic_nounwind_fmt", [Type::PTR, Type::PTR, _, ..]) => Some(Self::Template),
            ("panic_fmt" | "panic_nounwind_fmt", [Type::PTR, ..]) => Some(Self::Pieces),
            (
                "panic"
                | "panic_str"
                | "panic_nounwind"
                | "panic_nounwind_nobacktrace"
                | "expect_failed"
                | "unwrap_failed",
                [Type::PTR, Type::I64, ..],
            ) => Some(Self::Str),
            // Such as the one inside `Vec::remove`, which is no `assert_eq!`.
            ("assert_failed", _) if !path.starts_with("core::panicking") => None,
            _ => fixed_message(name).map(|message| Self::Fixed(message.into())),
        };
        let never_returns = path.contains("::panic")
            || name.starts_with("panic")
            || name.ends_with("_fail")
            || name.ends_with("_failed");
        known.or_else(|| never_returns.then(|| Self::Fixed(format!("panic in {path}"))))
    }

    /// What `call` reports. Values that the message needs are loaded through `b`.
    pub fn decode(&self, module: &Module, b: &mut Builder, call: Value) -> Failure {
        let args = b.operands(call).to_vec();
        let mut failure = Failure::default();
        let decoded = match self {
            Self::Numbers(format, positions) => {
                (failure.format, failure.args) = (format.to_string(), positions.iter().map(|&at| args[at]).collect());
                Some(())
            }
            Self::Str => ConstantData::at(module, b, args[0])
                .zip(b.as_const(args[1]))
                .map(|(text, length)| failure.push_text(&text.text(length))),
            Self::Template => template(module, b, call, &mut failure),
            Self::Pieces => pieces(module, b, call, &mut failure),
            Self::Fixed(message) => {
                failure.push_text(message);
                Some(())
            }
        };
        if decoded.is_none() {
            failure = Failure { format: "panic".into(), ..Failure::default() };
        }
        failure.place = args.last().and_then(|&last| location(ConstantData::at(module, b, last)?));
        failure
    }
}

fn fixed_message(name: &str) -> Option<&'static str> {
    Some(match name {
        "panic_const_add_overflow" => "attempt to add with overflow",
        "panic_const_sub_overflow" => "attempt to subtract with overflow",
        "panic_const_mul_overflow" => "attempt to multiply with overflow",
        "panic_const_div_overflow" => "attempt to divide with overflow",
        "panic_const_rem_overflow" => "attempt to calculate the remainder with overflow",
        "panic_const_neg_overflow" => "attempt to negate with overflow",
        "panic_const_shl_overflow" => "attempt to shift left with overflow",
        "panic_const_shr_overflow" => "attempt to shift right with overflow",
        "panic_const_div_by_zero" => "attempt to divide by zero",
        "panic_const_rem_by_zero" => "attempt to calculate the remainder with a divisor of zero",
        "panic_null_pointer_dereference" => "null pointer dereference occurred",
        "panic_already_borrowed" => "RefCell already borrowed",
        "panic_already_mutably_borrowed" => "RefCell already mutably borrowed",
        "panic_explicit" => "explicit panic",
        "unwrap_failed" => "called `Option::unwrap()` on a `None` value",
        "assert_failed" | "assert_failed_inner" => "assertion between `left` and `right` failed",
        "capacity_overflow" => "capacity overflow",
        "handle_alloc_error" | "handle_error" => "memory allocation failed",
        _ => return None,
    })
}

/// A `Location` is the file's address and length, then the line and the column.
fn location(record: ConstantData) -> Option<Place> {
    let file = record.follow(0)?.text(record.number(8, 8));
    Some(Place::new(file, record.number(16, 4) as u32, record.number(20, 4) as u32))
}

/// How far before a panic the stores that build its arguments are looked for.
const MAX_STORES: usize = 256;

/// The last word that the call's block stores `offset` bytes after `pointer`.
fn stored(body: &Body, call: Value, pointer: Value, offset: i64) -> Option<Value> {
    let (base, start) = base_and_offset(body, pointer);
    let earlier = std::iter::successors(body.prev(call), |&value| body.prev(value)).take(MAX_STORES);
    earlier.map(|value| &body[value]).filter(|inst| inst.op == Op::Store).find_map(|store| {
        let (other, at) = base_and_offset(body, store.args[0]);
        let same_object = other == base || body[base].op == Op::SlotAddr && body[other].imm == body[base].imm;
        (same_object && at.wrapping_add(store.mem().offset.into()) == start.wrapping_add(offset))
            .then_some(store.args[1])
    })
}

fn pieces(module: &Module, b: &Builder, call: Value, failure: &mut Failure) -> Option<()> {
    let arguments = b.operands(call)[0];
    let pieces = ConstantData::at(module, b, stored(b, call, arguments, 0)?)?;
    for position in 0..b.as_const(stored(b, call, arguments, 8)?)? {
        failure.push_text(if position == 0 { "" } else { "{}" });
        failure.push_text(&pieces.follow(16 * position)?.text(pieces.number(16 * position as usize + 8, 8)));
    }
    Some(())
}

/// A template is a run of literals, each after its length, and placeholders, up to a zero byte. If the second word
/// is odd, the first is instead a plain string of half that length.
fn template(module: &Module, b: &mut Builder, call: Value, failure: &mut Failure) -> Option<()> {
    let (template, values) = (ConstantData::at(module, b, b.operands(call)[0])?, b.operands(call)[1]);
    let word = if b[values].op == Op::IntToPtr { b[values].args[0] } else { values };
    if let Some(word) = b.as_const(word).filter(|word| word & 1 == 1) {
        failure.push_text(&template.text(word >> 1));
        return Some(());
    }
    let (mut at, mut next_value) = (0, 0);
    let mut take = |width: usize| {
        at += width;
        (template.number(at - width, width.min(2)) as usize, at - width..at)
    };
    loop {
        let length = match take(1).0 {
            0 => return Some(()),
            length @ 1..=0x7f => length,
            0x80 => take(2).0,
            // Its low bits say which of flags, width, precision and position follow.
            placeholder => {
                take(4 * (placeholder & 1) + (placeholder & 2) + (placeholder & 4) / 2);
                let position = if placeholder & 8 != 0 { take(2).0 } else { next_value };
                next_value = position + 1;
                if number_argument(module, b, call, position, failure).is_none() {
                    failure.push_text("{}");
                }
                continue;
            }
        };
        failure.push_text(&String::from_utf8_lossy(template.bytes().get(take(length).1)?));
    }
}

/// The most values that one message shows.
const MAX_VALUES: usize = 4;

/// Each value is its address and its formatter's. The formatter's name gives its type.
fn number_argument(
    module: &Module,
    b: &mut Builder,
    call: Value,
    position: usize,
    failure: &mut Failure,
) -> Option<()> {
    let (values, offset) = (b.operands(call)[1], 16 * position as i64);
    let address = stored(b, call, values, offset).filter(|&address| b.ty(address).is_ptr())?;
    let Imm::Func(formatter) = b[stored(b, call, values, offset + 8)?].imm else { return None };
    let path = path_of(module.name(formatter)).filter(|_| failure.args.len() < MAX_VALUES)?;
    // `<f32 as core::fmt::Debug>::fmt`, or `core::fmt::float::<impl core::fmt::Debug for f32>::fmt`.
    let subject = path.split_once(" for ").map_or(path.trim_start_matches('<'), |(_, rest)| rest);
    let (ty, conversion) = match subject.split([' ', '>']).next()? {
        "u8" => (Type::I8, "%u"),
        "i8" => (Type::I8, "%d"),
        "u16" => (Type::I16, "%u"),
        "i16" => (Type::I16, "%d"),
        "u32" => (Type::I32, "%u"),
        "i32" => (Type::I32, "%d"),
        "u64" | "usize" => (Type::I64, "%llu"),
        "i64" | "isize" => (Type::I64, "%lld"),
        "f32" => (Type::F32, "%g"),
        "f64" => (Type::F64, "%g"),
        _ => return None,
    };
    failure.format += if path.contains("LowerHex") { "%llx" } else { conversion };
    failure.args.push(b.load(ty, address));
    Some(())
}

/// Gives a trap for a body to each declared function of `core::fmt` that no kernel reaches by direct calls. Such a
/// function is there only because a panic's arguments hold its address, and panics no longer format anything.
pub fn stub_formatters(module: &mut Module) {
    let is_formatter = |name| path_of(name).is_some_and(|path| path.contains("core::fmt::"));
    let formatters = Vec::from_iter(declarations(module).filter(|(_, name)| is_formatter(name)).map(|(func, _)| func));
    if formatters.is_empty() {
        return;
    }
    let scratch = Bump::new();
    let graph = CallGraph::new(module, &scratch);
    let mut called = SecondaryMap::new();
    let mut pending: Vec<_> = module.kernels().collect();
    while let Some(func) = pending.pop() {
        pending.extend(graph.callees(func).iter().filter(|&&callee| !std::mem::replace(&mut called[callee], true)));
    }
    let message = module.intern("Rust's formatting is not available on the device");
    for func in formatters.into_iter().filter(|&func| !called[func]) {
        define(&mut module[func], Inline::Auto).trap(message, &[]);
    }
}
