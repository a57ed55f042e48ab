//! Signatures, calls and returns, by CUDA's ABI.
//!
//! A device function takes and gives 32- or 64-bit words; several results are one array, with eight bytes for each.

use super::super::Context;
use super::super::globals::linkage_prefix;
use super::super::text::{Arg, Class, Local, Reg, Text, data_suffix};
use super::Writer;
use crate::describe::param_layout;
use smallvec::SmallVec;
use warpline_ir::{FuncId, Function, Kernel, Linkage, Op, Type, Value};

const PARAM: &str = "$param";
const RESULT: Arg = Arg::Name("$result");
/// The caller's names for the same.
const ARGUMENT: &str = "$arg";
const RETURNED: Arg = Arg::Name("$returned");
const RESULT_STRIDE: u32 = 8;

fn numbered(prefix: &'static str, position: usize) -> Arg<'static> {
    Arg::Local(Local(prefix, position as u32))
}

fn word(ty: Type) -> &'static str {
    if Class::of(ty) == Class::B64 { ".b64" } else { ".b32" }
}

/// Declares the functions that code or data may name before their definition.
pub fn write_prototypes(context: &Context, text: &mut Text) {
    let module = context.module;
    let has_addresses = module.functions().len() > 1 || module.globals().values().any(|g| !g.relocs.is_empty());
    for (func, function) in module.functions().iter().filter(|_| has_addresses) {
        write_signature(context, func, function, text);
        text.str(";\n");
    }
}

/// Writes all of a definition that precedes its code.
pub(super) fn write_header(context: &Context, func: FuncId, text: &mut Text) {
    let function = &context.module[func];
    write_signature(context, func, function, text);
    let Some(Kernel { workgroup_size, max_threads, min_workgroups, max_registers, .. }) = function.kernel else {
        return;
    };
    if let Some(size) = workgroup_size {
        text.str("\n.reqntid ").args(&size.map(|threads| Arg::Int(threads.into())));
    }
    let max_threads = max_threads.filter(|_| workgroup_size.is_none());
    let min_workgroups = min_workgroups.filter(|_| workgroup_size.is_some() || max_threads.is_some());
    for (directive, number) in
        [(".maxntid ", max_threads), (".minnctapersm ", min_workgroups), (".maxnreg ", max_registers)]
    {
        if let Some(number) = number {
            text.str("\n").str(directive).number(number);
        }
    }
}

fn write_signature(context: &Context, func: FuncId, function: &Function, text: &mut Text) {
    let name = context.names.get(func);
    if function.kernel.is_none() {
        text.str(linkage_prefix(function.linkage)).str(".func ");
        return device_signature(text, Arg::Name(name), function.param_types(), &function.results);
    }
    let linkage = if function.is_declaration() { Linkage::Declaration } else { Linkage::External };
    text.str(linkage_prefix(linkage)).str(".entry ").str(name).str("(");
    for (position, param) in function.params.iter().enumerate() {
        let (layout, name) = (param_layout(param), numbered(PARAM, position));
        text.str(if position == 0 { "\n\t.param " } else { ",\n\t.param " });
        match param.ty {
            ty if ty.is_vector() || param.by_value.is_some() => text.byte_array(name, layout.size.into(), layout.align),
            Type::I1 => text.str(".u8 ").arg(name),
            ty => text.str(data_suffix(if ty.is_ptr() { Type::I64 } else { ty })).str(" ").arg(name),
        };
    }
    text.str(")");
}

fn device_signature(text: &mut Text, name: Arg, params: impl Iterator<Item = Type>, results: &[Type]) {
    if !results.is_empty() {
        declare_results(text.str("("), RESULT, results).str(") ");
    }
    text.arg(name).str(" (");
    for (position, ty) in params.enumerate() {
        text.comma(position).str(".param ").str(word(ty)).str(" ").arg(numbered(PARAM, position));
    }
    text.str(")");
}

fn declare_results<'t>(text: &'t mut Text, name: Arg, results: &[Type]) -> &'t mut Text {
    match results {
        [ty] => text.str(".param ").str(word(*ty)).str(" ").arg(name),
        _ => text.str(".param ").byte_array(name, results.len() as u64 * u64::from(RESULT_STRIDE), RESULT_STRIDE),
    }
}

fn result_offset(position: usize) -> i64 {
    position as i64 * i64::from(RESULT_STRIDE)
}

impl Writer<'_> {
    pub(super) fn receive_params(&mut self) {
        let values = self.body.params(self.body.entry());
        for (position, (param, &value)) in self.function.params.iter().zip(values).enumerate() {
            let (name, reg) = (numbered(PARAM, position), self.register(value));
            if param.by_value.is_some() {
                self.in_params[value] = true;
                self.text.inst(&["mov.u64"], &[Arg::Reg(reg), name]);
                continue;
            }
            for lane in 0..param.ty.lanes() {
                let offset = lane * param.ty.lane().bytes();
                self.read_param(reg.lane(lane), param.ty.lane(), Arg::At(&name, offset.into()));
            }
        }
    }

    /// Reads the low bytes of a parameter or a result.
    fn read_param(&mut self, to: Reg, ty: Type, from: Arg) {
        if ty == Type::I1 {
            let byte = self.compute(Class::B16, &["ld.param.u8"], &[from]);
            self.test_low_bit(Arg::Reg(to), byte, Class::B16);
        } else {
            self.text.inst(&["ld.param", data_suffix(ty)], &[Arg::Reg(to), from]);
        }
    }

    /// Writes a whole word of an argument or a result.
    fn write_param(&mut self, to: Arg, value: Value) {
        let (ty, reg) = (self.body.ty(value), self.reg(value));
        let wide = match ty.bits() {
            1 => self.compute(Class::B32, &["selp.b32"], &[Arg::Int(1), Arg::Int(0), reg]),
            8 => self.compute(Class::B32, &["cvt.u32.u8"], &[reg]),
            16 => self.compute(Class::B32, &["cvt.u32.u16"], &[reg]),
            _ => reg,
        };
        self.text.inst(&["st.param", word(ty)], &[to, wide]);
    }

    pub(super) fn give_results(&mut self, value: Value) {
        for (position, &result) in self.body.operands(value).iter().enumerate() {
            self.write_param(Arg::At(&RESULT, result_offset(position)), result);
        }
        self.text.inst(&["ret"], &[]);
    }

    pub(super) fn call(&mut self, value: Value) {
        let (body, context) = (self.body, self.context);
        let is_indirect = body[value].op == Op::CallIndirect;
        let args = &body.operands(value)[usize::from(is_indirect)..];
        let results: SmallVec<[Type; 8]> = body.results(value).map(|result| body.ty(result)).collect();
        self.text.str("\t{\n");
        for (position, &arg) in args.iter().enumerate() {
            let name = numbered(ARGUMENT, position);
            self.text.inst(&[".param ", word(body.ty(arg))], &[name]);
            self.write_param(Arg::At(&name, 0), arg);
        }
        if !results.is_empty() {
            declare_results(self.text.str("\t"), RETURNED, &results).str(";\n");
        }
        let (callee, prototype) = match body[value].func() {
            Some(callee) => (Arg::Name(context.names.get(callee)), None),
            None => (self.reg(body.operands(value)[0]), Some(self.new_label())),
        };
        if let Some(prototype) = prototype {
            self.text.arg(prototype).str(": .callprototype ");
            device_signature(self.text, Arg::Name("_"), args.iter().map(|&arg| body.ty(arg)), &results);
            self.text.str(";\n");
        }
        self.text.str(if is_indirect { "\tcall " } else { "\tcall.uni " });
        if !results.is_empty() {
            self.text.str("(").arg(RETURNED).str("), ");
        }
        self.text.arg(callee).str(", (");
        for position in 0..args.len() {
            self.text.comma(position).arg(numbered(ARGUMENT, position));
        }
        self.text.str(")");
        if let Some(prototype) = prototype {
            self.text.str(", ").arg(prototype);
        }
        self.text.str(";\n");
        for (position, result) in body.results(value).enumerate() {
            let reg = self.register(result);
            self.read_param(reg, body.ty(result), Arg::At(&RETURNED, result_offset(position)));
        }
        self.text.str("\t}\n");
    }
}
