//! A function's signature, and the values that its body sees for its parameters.

use super::attributes::linkage;
use super::passing::MAX_ALIGN;
use super::{FunctionAttributes, ParamAttributes, Translator};
use crate::llvm::code::{Access, Val};
use crate::llvm::error::{Result, bail};
use crate::llvm::types::Ty;
use smallvec::SmallVec;
use warpline_ir::rewrite::*;
use warpline_ir::{Body, FuncId, Inline, Linkage, Loc, Param, Str, Type, Value};

const MAX_SPARE_VALUES: usize = 1024;

pub struct Header {
    linkage: Linkage,
    is_extern_weak: bool,
    is_kernel: bool,
    is_fastcc: bool,
    pub(super) is_result_signed: bool,
    pub result: Ty,
    pub params: SmallVec<[Parameter; 8]>,
    pub is_variadic: bool,
}

pub struct Parameter {
    pub ty: Ty,
    pub attributes: ParamAttributes,
}

impl Header {
    pub fn new() -> Self {
        Self {
            linkage: Linkage::External,
            is_extern_weak: false,
            is_kernel: false,
            is_fastcc: false,
            is_result_signed: false,
            result: Ty::VOID,
            params: SmallVec::new(),
            is_variadic: false,
        }
    }

    /// Takes the linkage, the calling convention, or an attribute of the result.
    pub fn apply(&mut self, keyword: &str) {
        self.linkage = linkage(keyword).filter(|&linkage| linkage != Linkage::Declaration).unwrap_or(self.linkage);
        self.is_extern_weak |= keyword == "extern_weak";
        self.is_kernel |= keyword == "ptx_kernel";
        self.is_fastcc |= keyword == "fastcc";
        self.is_result_signed |= keyword == "signext";
    }
}

impl Translator {
    pub fn declare_function(&mut self, func: FuncId, header: &Header) {
        let function = &mut self.module[func];
        for param in &header.params {
            function.params.extend(self.code.leaf_types(param.ty).into_iter().map(Param::new));
        }
        function.params.extend(header.is_variadic.then_some(Param::new(Type::PTR)));
        function.results = self.code.leaf_types(header.result).into_vec();
        function.extern_weak = header.is_extern_weak;
        self.state_passing(func, header);
    }

    /// Starts on a body of about `size` instructions.
    pub fn start_function(
        &mut self,
        func: FuncId,
        header: &Header,
        attributes: FunctionAttributes,
        size: usize,
    ) -> Result<()> {
        let mut bounds = attributes.bounds;
        bounds.is_kernel |= header.is_kernel;
        if bounds.is_kernel && (header.result != Ty::VOID || header.is_variadic) {
            bail!("a kernel must return `void`, and cannot be variadic");
        }
        let function = &mut self.module[func];
        function.linkage = header.linkage;
        function.results = self.code.leaf_types(header.result).into_vec();
        function.kernel = bounds.kernel();
        self.grid_constants.extend(bounds.grid_constants.map(|list| (func, list)));
        function.inline = if bounds.is_kernel { Inline::Auto } else { attributes.inline() };
        function.await_escapes = attributes.await_escapes;
        // The expansion of an intrinsic may have declared it.
        function.params.clear();
        function.params.reserve(header.params.len());

        let values = size * 9 / 8 + header.params.len() + 2;
        // A kernel will grow by inlining. Room that it never touches costs less than moving its tables.
        let spare = if bounds.is_kernel { (2 * values).min(MAX_SPARE_VALUES) } else { 0 };
        self.code.start(Body::with_capacity(values + spare, size / 16 + 1));
        self.code.loc = Loc::at(function.line, 0);
        self.flow.reset(header.result);
        self.debug.reset();
        self.flushing.extend(attributes.subnormals.flushes().then_some(func));
        self.unknown.caller = func;
        Ok(())
    }

    pub fn end_parameters(&mut self, func: FuncId, header: &Header) {
        self.flow.variadic_args = header.is_variadic.then(|| self.add_param(func, Param::new(Type::PTR)));
        if self.module[func].kernel.is_none() {
            self.state_passing(func, header);
        }
        self.split_coroutines.enter(func, header.is_fastcc, header.result, header.params.iter().map(|param| param.ty));
    }

    fn add_param(&mut self, func: FuncId, param: Param) -> Value {
        self.module[func].params.push(param);
        self.code.body.add_param(self.code.block, param.ty)
    }

    /// Adds the IR parameters for one of LLVM's, and gives the value that the body sees.
    pub fn parameter(&mut self, func: FuncId, source: &Parameter, name: Option<&str>) -> Result<Val> {
        let is_kernel = self.module[func].kernel.is_some();
        let ParamAttributes { noalias, read_only, align, by_value, .. } = source.attributes;
        let mut param = Param::new(source.ty.scalar().unwrap_or(Type::PTR));
        param.name = name.map_or(Str::NONE, |name| self.module.intern(name));
        if let Some(pointee) = by_value.filter(|_| source.ty.is_ptr()) {
            let layout = self.code.layout(pointee, 1, align)?;
            let space = param.ty;
            if is_kernel {
                (param.ty, param.by_value, param.read_only) = (Type::PTR, Some(layout), read_only);
            }
            let mut copy = self.add_param(func, param);
            if !is_kernel {
                let original = std::mem::replace(&mut copy, self.code.b().slot(layout.size, layout.align));
                self.code.b().copy_bytes(copy, original, layout);
            }
            return Ok(Val::new(source.ty, self.code.space_cast(copy, space)));
        }
        if is_kernel && self.code.types.is_narrow_pointer(source.ty) {
            param.ty = Type::I32;
            let offset = self.add_param(func, param);
            return self.code.receive_offset(offset, source.ty);
        }
        if source.ty.scalar().is_some() {
            param.noalias = noalias && source.ty.is_ptr();
            return Ok(Val::new(source.ty, self.add_param(func, param)));
        }
        if is_kernel {
            let layout = self.code.layout(source.ty, 1, Some(self.code.types[source.ty].align.min(MAX_ALIGN)))?;
            param.by_value = Some(layout);
            let bytes = self.add_param(func, param);
            return self.code.load(source.ty, Access::plain(bytes, layout.align));
        }
        let leaves = self.code.leaf_types(source.ty);
        let leaves: SmallVec<[_; 4]> = leaves.into_iter().map(|leaf| self.add_param(func, Param::new(leaf))).collect();
        Ok(self.code.pack(source.ty, &leaves))
    }
}
