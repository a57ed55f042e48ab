//! Traps and prints in PTX. Printing is the driver's `vprintf`, so it works under any host.

use super::REPORT_SYMBOL;
use super::printf::integer_type;
use super::record::{Catalog, Record, add_zeroed, check_name_is_free, continue_if, format_of, rewrite};
use crate::reflection::MessageInfo;
use rustc_hash::FxHashMap;
use warpline_ir::format::{Conversion, Count, Kind};
use warpline_ir::rewrite::*;
use warpline_ir::{
    Body, Builder, Diagnostic, Diagnostics, FuncId, Function, Global, GlobalId, Imm, Init, IntCond, Linkage, Mem,
    MemScope, Module, Op, Order, Space, Str, Symbol, Type, Value,
};

const POINTER: Type = Type::ptr(Space::Global);
/// The states of the lock that lets one thread describe its trap.
const FREE: i64 = 0;
const WRITING: i64 = 1;
const WRITTEN: i64 = 2;

/// Leaves no `print`, and only traps with no arguments. Returns the reflection's list of messages.
pub fn lower_for_cuda(module: &mut Module) -> Result<Vec<MessageInfo>, Diagnostics> {
    let mut catalog = Catalog::new(false);
    let (mut formats, mut trap_globals) = (FxHashMap::default(), None);
    for func in module.functions().keys() {
        let has_message = |body: &Body| body.values().any(|value| matches!(body[value].op, Op::Print | Op::Trap));
        if !has_message(&module[func].body) {
            continue;
        }
        let mut body = std::mem::take(&mut module[func].body);
        let prints: Vec<Value> = body.placed().filter(|&value| body[value].op == Op::Print).collect();
        prints.into_iter().try_for_each(|print| lower_print(module, func, &mut body, print, &mut formats))?;
        for (handler, record) in catalog.gather_traps(module, func, &mut body)? {
            let globals = match trap_globals {
                Some(globals) => globals,
                None => *trap_globals.insert(add_trap_globals(module)?),
            };
            report_and_trap(&mut Builder::at_end(&mut body, handler), &record, globals, module.intern(""));
        }
        module[func].body = body;
    }
    Ok(catalog.finish())
}

/// The report's address and the lock.
fn add_trap_globals(module: &mut Module) -> Result<[GlobalId; 2], Diagnostics> {
    check_name_is_free(module, REPORT_SYMBOL)?;
    let report = add_zeroed(module, REPORT_SYMBOL, Linkage::Weak, 8, 8);
    module[report].externally_initialized = true;
    Ok([report, add_zeroed(module, "__warpline_report_lock", Linkage::Internal, 4, 4)])
}

/// The first `trap` instruction stops the whole grid, so other threads wait until the first one's report is out.
fn report_and_trap(b: &mut Builder, record: &Record, globals: [GlobalId; 2], no_message: Str) {
    let (wait, stop) = (b.add_block(), b.add_block());
    let [report, lock] = globals.map(|global| b.global_addr(POINTER, global));
    let [free, writing, written] = [FREE, WRITING, WRITTEN].map(|state| b.int(Type::I32, state));
    let atomic = Imm::Mem(Mem::natural(Type::I32));
    let report = b.load(POINTER, report);
    let is_wanted = b.icmp(IntCond::Ne, report, 0);
    continue_if(b, is_wanted, stop);
    let state = b.op(Op::AtomicCas, Type::I32, &[lock, free, writing], atomic);
    let is_first = b.icmp(IntCond::Eq, state, free);
    continue_if(b, is_first, wait);
    record.write_as_trap(b, report);
    b.store(report, writing);
    b.op(Op::Fence, Type::VOID, &[], Imm::Mem(Mem::aligned(1).with_order(Order::SeqCst, MemScope::System)));
    b.op(Op::AtomicStore, Type::VOID, &[lock, written], atomic);
    b.jump(stop, &[]);

    b.switch_to(wait);
    let state = b.op(Op::AtomicLoad, Type::I32, &[lock], atomic);
    let is_written = b.icmp(IntCond::Eq, state, written);
    b.branch(is_written, stop, wait);

    b.switch_to(stop);
    b.trap(no_message, &[]);
}

fn lower_print(
    module: &mut Module,
    func: FuncId,
    body: &mut Body,
    print: Value,
    formats: &mut FxHashMap<String, GlobalId>,
) -> Result<(), Diagnostics> {
    let (operands, mut packed) = (body.operands(print).to_vec(), Vec::new());
    let (loc, mut precision_varies) = (body.loc(print), false);
    let mut b = Builder::before(body, print);
    let format = rewrite(format_of(module, &b, print), &operands, |conversion, own| {
        let (mut stars, value) = own.split_at(own.len() - 1);
        let mut head = conversion.text[..conversion.text.len() - conversion.length.len() - 1].to_owned();
        // The driver knows `*` only as a width. A negative precision counts as none.
        if let (Some(Count::Argument), [width @ .., precision]) = (conversion.precision, stars) {
            let digits = b.as_int(*precision);
            precision_varies |= digits.is_none();
            head = head.replace(".*", &digits.filter(|&n| n >= 0).map_or(String::new(), |n| format!(".{n}")));
            stars = width;
        }
        packed.extend(stars.iter().map(|&star| b.resize_signed(Type::I32, star)));
        let promoted = promote(&mut b, conversion, value[0]);
        packed.push(promoted);
        format!("{head}{}{}", if b.ty(promoted) == Type::I64 { "ll" } else { "" }, conversion.letter)
    });
    if precision_varies {
        let error = Diagnostic::error("CUDA's printf cannot take a precision that is computed at run time");
        return Err(module.locate(error.help("write the number in the format, as in `%.3f`"), func, &b, loc).into());
    }
    let mut size = 0u32;
    let mut place = |ty: Type| {
        size = size.next_multiple_of(ty.bytes()) + ty.bytes();
        size - ty.bytes()
    };
    let offsets: Vec<u32> = packed.iter().map(|&value| place(b.ty(value))).collect();
    let arguments = if size == 0 { b.int(Type::PTR, 0) } else { b.slot(size, 8) };
    for (value, offset) in packed.into_iter().zip(offsets) {
        let mem = Mem::natural(b.ty(value)).with_offset(offset as i32);
        b.store_with(arguments, value, mem);
    }
    let format = *formats.entry(format).or_insert_with_key(|format| add_string(module, format));
    let format = b.global_addr(Type::PTR, format);
    b.call(vprintf(module)?, &[format, arguments], &[Type::I32]);
    body.remove(print);
    Ok(())
}

/// The value as C would pass it for this conversion.
fn promote(b: &mut Builder, conversion: &Conversion, value: Value) -> Value {
    let ty = b.ty(value);
    match conversion.kind {
        Kind::Char => b.resize_unsigned(Type::I32, value),
        Kind::Signed | Kind::Unsigned => {
            let own = integer_type(conversion, ty);
            let (bits, passed) = (b.resize_unsigned(own, value), if own == Type::I64 { own } else { Type::I32 });
            b.convert(if conversion.kind == Kind::Signed { Op::SExt } else { Op::ZExt }, passed, bits)
        }
        Kind::Float => b.convert(Op::FConvert, Type::F64, value),
        Kind::String | Kind::Pointer => {
            b.convert(if ty.is_ptr() { Op::SpaceCast } else { Op::IntToPtr }, Type::PTR, value)
        }
    }
}

fn add_string(module: &mut Module, text: &str) -> GlobalId {
    let name = module.unused_name("__warpline_format");
    let mut global = Global::new(name, Linkage::Internal, Space::Global, text.len() as u64 + 1, 1);
    (global.read_only, global.init) = (true, Init::Bytes(module.add_data(text.as_bytes())));
    module.add_global(global)
}

fn vprintf(module: &mut Module) -> Result<FuncId, Diagnostics> {
    let wanted = Function::new(module.intern("vprintf"), Linkage::Declaration, &[Type::PTR; 2], &[Type::I32]);
    match module.symbol_of(wanted.name()) {
        None => Ok(module.add_function(wanted)),
        Some(Symbol::Func(func)) if module[func].same_signature(&wanted) => Ok(func),
        Some(other) => {
            let error = Diagnostic::error("printing needs CUDA's `vprintf`, but that name means something else here");
            Err(error.at(module.symbol_place(other)).help("rename it").into())
        }
    }
}
