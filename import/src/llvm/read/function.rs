//! Reads a function's header, and drives the reading of its body.

use super::Reader;
use super::attributes::{LaunchBounds, ParamAttributes, linkage};
use crate::llvm::code::{Access, Val};
use crate::llvm::error::{Error, Result, bail};
use crate::llvm::lexer::{Name, unescape_text};
use crate::llvm::types::Ty;
use smallvec::SmallVec;
use warpline_ir::{Body, Flags, FuncId, Inline, Linkage, Loc, Op, Param, Str, Type, Value};

const MAX_SPARE_VALUES: usize = 1024;

struct Header<'a> {
    linkage: Linkage,
    is_extern_weak: bool,
    is_kernel: bool,
    is_fastcc: bool,
    result: Ty,
    params: SmallVec<[Parameter<'a>; 8]>,
    is_variadic: bool,
}

struct Parameter<'a> {
    ty: Ty,
    name: Option<Name<'a>>,
    attributes: ParamAttributes,
}

impl<'a> Reader<'a> {
    /// From just after `define` or `declare`, to just after the parameters.
    fn header(&mut self) -> Result<Header<'a>> {
        let (mut stated_linkage, mut is_kernel, mut is_fastcc) = (None, false, false);
        let mut is_extern_weak = false;
        self.words_before_type(|word| {
            is_extern_weak |= word == "extern_weak";
            stated_linkage = stated_linkage.or(linkage(word));
            is_kernel |= word == "ptx_kernel";
            is_fastcc |= word == "fastcc";
        })?;
        let linkage = stated_linkage.filter(|&linkage| linkage != Linkage::Declaration).unwrap_or(Linkage::External);
        let result = self.value_type()?;
        let mut header = Header {
            linkage,
            is_extern_weak,
            is_kernel,
            is_fastcc,
            result,
            params: SmallVec::new(),
            is_variadic: false,
        };
        self.lex.name(b'@')?;
        self.lex.expect(b'(')?;
        while self.lex.next_item(b')', header.params.is_empty())? {
            if self.lex.eat_word("...") {
                header.is_variadic = true;
                self.lex.expect(b')')?;
                break;
            }
            let start = self.lex.pos;
            let (ty, mut attributes) = (self.value_type()?, self.param_attributes()?);
            if attributes.by_value == Some(Ty::VOID) {
                attributes.by_value = Some(self.read_at(start, Self::pointee)?);
            }
            let name = if self.lex.peek() == b'%' { Some(self.lex.name(b'%')?) } else { None };
            header.params.push(Parameter { ty, name, attributes });
        }
        Ok(header)
    }

    pub(super) fn function_declaration(&mut self, func: FuncId) -> Result<()> {
        let header = self.header()?;
        let function = &mut self.module[func];
        for param in &header.params {
            function.params.extend(self.code.leaf_types(param.ty).into_iter().map(Param::new));
        }
        function.params.extend(header.is_variadic.then_some(Param::new(Type::PTR)));
        function.results = self.code.leaf_types(header.result).into_vec();
        function.extern_weak = header.is_extern_weak;
        Ok(())
    }

    pub(super) fn function_definition(&mut self, func: FuncId, mut bounds: LaunchBounds, lines: u32) -> Result<()> {
        let header = self.header()?;
        let values = lines as usize * 9 / 8 + header.params.len() + 2;
        // A kernel will grow by inlining. Room that it never touches costs less than moving its tables.
        let spare = if header.is_kernel || bounds.is_kernel { (2 * values).min(MAX_SPARE_VALUES) } else { 0 };
        self.code.start(Body::with_capacity(values + spare, lines as usize / 16 + 1));
        self.code.loc = Loc::at(self.module[func].line, 0);
        self.locals.reset(lines);
        self.flow.reset(header.result);
        let attributes = self.function_attributes()?;
        self.debug.reset();
        while self.lex.peek() == b'!' {
            if let ("dbg", Some(subprogram)) = self.attachment()? {
                self.enter_subprogram(func, subprogram)?;
            }
        }
        self.lex.expect(b'{')?;

        bounds.merge(attributes.bounds);
        bounds.is_kernel |= header.is_kernel;
        if bounds.is_kernel && (header.result != Ty::VOID || header.is_variadic) {
            bail!("a kernel must return `void`, and cannot be variadic");
        }
        let function = &mut self.module[func];
        function.linkage = header.linkage;
        function.results = self.code.leaf_types(header.result).into_vec();
        function.kernel = bounds.kernel();
        function.inline = if bounds.is_kernel { Inline::Auto } else { attributes.inline() };
        function.await_escapes = attributes.await_escapes;
        function.params.reserve(header.params.len());
        for param in &header.params {
            let val = self.parameter(func, param, bounds.is_kernel)?;
            self.define(param.name, val)?;
        }
        self.flow.variadic_args = header.is_variadic.then(|| self.add_param(func, Param::new(Type::PTR)));

        self.split_coroutines.enter(func, header.is_fastcc, header.result, header.params.iter().map(|param| param.ty));
        self.blocks()?;
        self.finish_flow()?;
        self.module[func].body = self.code.take_body();
        Ok(())
    }

    fn add_param(&mut self, func: FuncId, param: Param) -> Value {
        self.module[func].params.push(param);
        self.code.body.add_param(self.code.block, param.ty)
    }

    /// Adds the IR parameters for one of LLVM's, and gives the value that the body sees.
    fn parameter(&mut self, func: FuncId, source: &Parameter, is_kernel: bool) -> Result<Val> {
        let ParamAttributes { noalias, align, by_value } = source.attributes;
        let mut param = Param::new(source.ty.scalar().unwrap_or(Type::PTR));
        param.name = match source.name {
            Some(Name::Text(name)) => self.module.intern(&unescape_text(name)),
            _ => Str::NONE,
        };
        if let Some(pointee) = by_value.filter(|_| source.ty.is_ptr()) {
            let layout = self.code.layout(pointee, 1, align)?;
            let space = param.ty;
            if is_kernel {
                (param.ty, param.by_value) = (Type::PTR, Some(layout));
            }
            let mut copy = self.add_param(func, param);
            if !is_kernel {
                let original = std::mem::replace(&mut copy, self.code.b().slot(layout.size, layout.align));
                self.code.b().copy_bytes(copy, original, layout);
            }
            return Ok(Val::new(source.ty, self.code.space_cast(copy, space)));
        }
        if source.ty.scalar().is_some() {
            param.noalias = noalias && source.ty.is_ptr();
            return Ok(Val::new(source.ty, self.add_param(func, param)));
        }
        if is_kernel {
            let layout = self.code.layout(source.ty, 1, None)?;
            param.by_value = Some(layout);
            let bytes = self.add_param(func, param);
            return self.code.load(source.ty, Access::plain(bytes, layout.align));
        }
        let leaves = self.code.leaf_types(source.ty);
        let leaves: SmallVec<[_; 4]> = leaves.into_iter().map(|leaf| self.add_param(func, Param::new(leaf))).collect();
        Ok(self.code.pack(source.ty, &leaves))
    }

    /// Reads the body, past its closing brace.
    fn blocks(&mut self) -> Result<()> {
        let mut is_entry = true;
        while is_entry || !self.lex.eat(b'}') {
            if self.lex.eat_word("uselistorder") {
                self.lex.skip_entity()?;
                continue;
            }
            let (start, mut ahead) = (self.lex.pos, self.lex);
            let label = if ahead.peek() == b'%' { None } else { ahead.bare_name().ok().filter(|_| ahead.eat(b':')) };
            if label.is_some() {
                self.lex = ahead;
            }
            let block = self.define_block(label, is_entry).map_err(|error| error.at(start))?;
            (self.code.block, self.flow.block, self.flow.block_ended) = (block, block, false);
            while !self.flow.block_ended {
                let start = self.lex.pos;
                self.statement().map_err(|error| error.at(start))?;
            }
            is_entry = false;
        }
        Ok(())
    }

    /// One instruction, with its name and its attachments.
    #[inline]
    fn statement(&mut self) -> Result<()> {
        if !self.debug.is_active() {
            self.code.loc = Loc::at(self.lex.line, self.lex.column());
        }
        let name = match self.lex.peek() {
            b'%' => {
                let name = self.lex.name(b'%')?;
                self.lex.expect(b'=')?;
                Some(name)
            }
            // A debug record, such as `#dbg_value(...)`.
            b'#' => {
                self.lex.name(b'#')?;
                return self.lex.skip_group(b')');
            }
            _ => None,
        };
        let first_new = self.code.body.num_values();
        let val = self.instruction()?;
        self.code.check_growth()?;
        // Clang puts this on nearly every access.
        if let [b',', b' ', b'!', b't', b'b', b'a', b'a', b' ', b'!', b'0'..=b'9', ..] = self.lex.rest() {
            self.lex.pos += ", !tbaa !".len();
            self.lex.number::<u32>()?;
        }
        while self.lex.eat(b',') {
            self.apply_attachment(first_new)?;
        }
        match name {
            _ if val.ty != Ty::VOID => self.define(name, val),
            Some(name) => Err(Error::new(format!("`%{name}` names an instruction that has no result"))),
            None => Ok(()),
        }
    }

    /// Reads an attachment of the instruction whose IR starts at the value numbered `first_new`.
    fn apply_attachment(&mut self, first_new: usize) -> Result<()> {
        let new_values = (first_new..self.code.body.num_values()).map(|index| Value::from_u32(index as u32));
        match self.attachment()? {
            ("dbg", Some(node)) if self.debug.is_active() => {
                self.code.loc = self.debug_location(node)?;
                new_values.for_each(|value| self.code.body.set_loc(value, self.code.loc));
            }
            ("invariant.load", _) => {
                for value in new_values {
                    let inst = &mut self.code.body[value];
                    if inst.op == Op::Load && !inst.flags.contains(Flags::VOLATILE) {
                        inst.flags |= Flags::INVARIANT;
                    }
                }
            }
            ("llvm.loop", Some(node)) if self.flow.block_ended => {
                let hint = self.unroll_hint(node)?;
                self.flow.note_latch(self.code.block, hint);
            }
            _ => {}
        }
        Ok(())
    }
}
