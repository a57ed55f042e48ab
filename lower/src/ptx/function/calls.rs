//! Signatures, calls and returns, by CUDA's ABI.

use super::super::Context;
use super::super::abi::{self, Place};
use super::super::globals::linkage_prefix;
use super::super::text::{Arg, Class, Local, Reg, Text, data_suffix};
use super::Writer;
use crate::describe::param_layout;
use warpline_ir::analysis::pointers::uses_through_steps;
use warpline_ir::analysis::users;
use warpline_ir::{FuncId, Function, Kernel, Layout, Linkage, Op, Passing, Type, Value};

const PARAM: &str = "$param";
const RESULT: Arg = Arg::Name("$result");
/// The caller's names for the same.
const ARGUMENT: &str = "$arg";
const RETURNED: Arg = Arg::Name("$returned");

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
    let Some(Kernel {
        workgroup_size,
        max_threads,
        min_workgroups,
        max_registers,
        cluster_size,
        grid_of_clusters,
        max_cluster_size,
        ..
    }) = function.kernel
    else {
        return;
    };
    if let Some(size) = workgroup_size {
        text.str("\n.reqntid ").args(&size.map(|threads| Arg::Int(threads.into())));
    }
    let has_clusters = context.sm >= crate::FIRST_SM_WITH_CLUSTERS;
    if let Some(size) = cluster_size.filter(|_| has_clusters) {
        text.str(if grid_of_clusters { "\n.blocksareclusters" } else { "\n.explicitcluster" });
        text.str("\n.reqnctapercluster ").args(&size.map(|workgroups| Arg::Int(workgroups.into())));
    }
    let max_cluster_size = max_cluster_size.filter(|_| has_clusters && cluster_size.is_none());
    let max_threads = max_threads.filter(|_| workgroup_size.is_none());
    let min_workgroups = min_workgroups.filter(|_| workgroup_size.is_some() || max_threads.is_some());
    for (directive, number) in [
        (".maxntid ", max_threads),
        (".minnctapersm ", min_workgroups),
        (".maxnreg ", max_registers),
        (".maxclusterrank ", max_cluster_size),
    ] {
        if let Some(number) = number {
            text.str("\n").str(directive).number(number);
        }
    }
}

fn write_signature(context: &Context, func: FuncId, function: &Function, text: &mut Text) {
    let name = context.names.get(func);
    if function.kernel.is_none() {
        text.str(linkage_prefix(function.linkage)).str(".func ");
        let Context { abi, module, .. } = context;
        return device_signature(text, Arg::Name(name), &abi.params(module, func), &abi.results(module, func));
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

fn device_signature(text: &mut Text, name: Arg, params: &[Place], results: &[Place]) {
    if let Some(&first) = results.first() {
        declare(text.str("("), RESULT, first).str(") ");
    }
    text.arg(name).str(" (");
    for place in abi::variables(params) {
        declare(text.comma(place.variable), numbered(PARAM, place.variable), place);
    }
    text.str(")");
}

/// Declares the variable that holds a place.
fn declare<'t>(text: &'t mut Text, name: Arg, place: Place) -> &'t mut Text {
    match place.array {
        Some(layout) => text.str(".param ").byte_array(name, layout.size.into(), layout.align),
        None => text.str(".param ").str(word(place.ty)).str(" ").arg(name),
    }
}

impl Writer<'_> {
    pub(super) fn receive_params(&mut self) {
        if self.function.kernel.is_some() {
            return self.receive_kernel_params();
        }
        let places = self.context.abi.params(self.context.module, self.func);
        for (place, &value) in places.into_iter().zip(self.body.params(self.body.entry())) {
            let (name, reg) = (numbered(PARAM, place.variable), self.register(value));
            if let Passing::Pointee(_) = place.passing {
                self.take_address(reg, name, "cvta.local.u64");
            } else {
                self.read_place(reg, name, place);
            }
        }
    }

    fn receive_kernel_params(&mut self) {
        let (body, scratch) = (self.body, self.scratch);
        let mut all_users = None;
        let mut is_only_loaded = |value| {
            let users = all_users.get_or_insert_with(|| users(body, scratch));
            uses_through_steps(body, users, value, scratch)
                .all(|(_, user)| matches!(body[user].op, Op::PtrAdd | Op::Load))
        };
        for (position, (param, &value)) in self.function.params.iter().zip(body.params(body.entry())).enumerate() {
            let (name, reg) = (numbered(PARAM, position), self.register(value));
            if param.read_only && !is_only_loaded(value) {
                self.take_address(reg, name, "cvta.param.u64");
            } else if param.by_value.is_some() {
                self.in_params[value] = true;
                self.text.inst(&["mov.u64"], &[Arg::Reg(reg), name]);
            } else {
                for lane in 0..param.ty.lanes() {
                    let offset = lane * param.ty.lane().bytes();
                    self.read_param(reg.lane(lane), param.ty.lane(), Arg::At(&name, offset.into()));
                }
            }
        }
    }

    /// The name of the kernel's by-value parameter that `pointer` is, if its register holds a generic address.
    pub(super) fn escaped_param(&self, pointer: Value) -> Option<Arg<'static>> {
        let inst = &self.body[pointer];
        let position = (inst.op == Op::Param).then(|| inst.number() as usize)?;
        let is_argument = self.body.params(self.body.entry()).get(position) == Some(&pointer);
        (is_argument && self.function.params[position].read_only && !self.in_params[pointer])
            .then(|| numbered(PARAM, position))
    }

    fn take_address(&mut self, to: Reg, param: Arg, make_generic: &str) {
        let address = self.compute(Class::B64, &["mov.u64"], &[param]);
        self.text.inst(&[make_generic], &[Arg::Reg(to), address]);
    }

    /// Reads a device function's parameter, or a call's result.
    fn read_place(&mut self, to: Reg, name: Arg, place: Place) {
        if place.is_aligned() {
            return self.read_param(to, place.ty, Arg::At(&name, place.offset.into()));
        }
        let (class, mut whole) = (to.class, Arg::Int(0));
        for offset in place.bytes().rev() {
            let byte = self.compute(class, &["ld.param.u8"], &[Arg::At(&name, offset.into())]);
            let raised = self.compute(class, &["shl", class.suffix()], &[whole, Arg::Int(8)]);
            whole = self.compute(class, &["or", class.suffix()], &[raised, byte]);
        }
        self.text.inst(&["mov", class.suffix()], &[Arg::Reg(to), whole]);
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

    /// Writes an argument or a result.
    fn write_param(&mut self, name: Arg, place: Place, value: Value) {
        let (ty, reg, is_signed) = (place.ty, self.reg(value), place.passing == Passing::Signed);
        let is_field = match place.passing {
            Passing::Pointee(layout) => return self.copy_to_param(name, reg, layout),
            _ if !place.is_aligned() => return self.write_bytes(name, place, reg),
            passing => matches!(passing, Passing::Field { .. }),
        };
        let data = match ty.bits() {
            1 => self.compute(Class::B32, &["selp.b32"], &[Arg::Int(if is_signed { -1 } else { 1 }), Arg::Int(0), reg]),
            _ if is_field => reg,
            8 => self.compute(Class::B32, &[if is_signed { "cvt.s32.s8" } else { "cvt.u32.u8" }], &[reg]),
            16 => self.compute(Class::B32, &[if is_signed { "cvt.s32.s16" } else { "cvt.u32.u16" }], &[reg]),
            _ => reg,
        };
        let width = if is_field { data_suffix(if ty == Type::I1 { Type::I8 } else { ty }) } else { word(ty) };
        self.text.inst(&["st.param", width], &[Arg::At(&name, place.offset.into()), data]);
    }

    fn write_bytes(&mut self, name: Arg, place: Place, whole: Arg) {
        let class = Class::of(place.ty);
        for (shift, offset) in (0..).step_by(8).zip(place.bytes()) {
            let byte = self.compute(class, &["shr", class.suffix()], &[whole, Arg::Int(shift)]);
            self.text.inst(&["st.param.u8"], &[Arg::At(&name, offset.into()), byte]);
        }
    }

    fn copy_to_param(&mut self, name: Arg, from: Arg, layout: Layout) {
        let mut offset = 0;
        for ty in [Type::I64, Type::I32, Type::I16, Type::I8].into_iter().filter(|ty| ty.bytes() <= layout.align) {
            while offset + ty.bytes() <= layout.size {
                let data = self.compute(Class::of(ty), &["ld", data_suffix(ty)], &[Arg::At(&from, offset.into())]);
                self.text.inst(&["st.param", data_suffix(ty)], &[Arg::At(&name, offset.into()), data]);
                offset += ty.bytes();
            }
        }
    }

    pub(super) fn give_results(&mut self, value: Value) {
        let places = self.context.abi.results(self.context.module, self.func);
        for (place, &result) in places.into_iter().zip(self.body.operands(value)) {
            self.write_param(RESULT, place, result);
        }
        self.text.inst(&["ret"], &[]);
    }

    pub(super) fn call(&mut self, value: Value) {
        let (body, Context { abi, module, names, .. }) = (self.body, self.context);
        let is_indirect = body[value].op == Op::CallIndirect;
        let args = &body.operands(value)[usize::from(is_indirect)..];
        let (params, results) = abi.call(module, body, value);
        self.text.str("\t{\n");
        for (position, (&place, &arg)) in params.iter().zip(args).enumerate() {
            let name = numbered(ARGUMENT, place.variable);
            if position == 0 || params[position - 1].variable != place.variable {
                declare(self.text.str("\t"), name, place).str(";\n");
            }
            self.write_param(name, place, arg);
        }
        if let Some(&first) = results.first() {
            declare(self.text.str("\t"), RETURNED, first).str(";\n");
        }
        let (callee, prototype) = match body[value].func() {
            Some(callee) => (Arg::Name(names.get(callee)), None),
            None => (self.reg(body.operands(value)[0]), Some(self.new_label())),
        };
        if let Some(prototype) = prototype {
            self.text.arg(prototype).str(": .callprototype ");
            device_signature(self.text, Arg::Name("_"), &params, &results);
            self.text.str(";\n");
        }
        self.text.str(if is_indirect { "\tcall " } else { "\tcall.uni " });
        if !results.is_empty() {
            self.text.str("(").arg(RETURNED).str("), ");
        }
        self.text.arg(callee).str(", (");
        for Place { variable, .. } in abi::variables(&params) {
            self.text.comma(variable).arg(numbered(ARGUMENT, variable));
        }
        self.text.str(")");
        if let Some(prototype) = prototype {
            self.text.str(", ").arg(prototype);
        }
        self.text.str(";\n");
        for (place, result) in results.into_iter().zip(body.results(value)) {
            let reg = self.register(result);
            self.read_place(reg, RETURNED, place);
        }
        self.text.str("\t}\n");
    }
}
