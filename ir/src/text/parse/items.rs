//! Parsing what stands at the top level: globals, function headers and the kernel state.

use super::body::Header;
use super::lexer::{Kind, Token};
use super::{Parsed, Parser, migrate};
use crate::rewrite::*;
use crate::text::literal::is_numbered;
use crate::{
    Diagnostic, Dispatch, Function, Global, GlobalId, Init, Inline, Kernel, Layout, Linkage, Param, Passing, Reloc,
    Space, Stage, Str, Type,
};

/// A relocation whose target may not be defined yet.
struct PendingReloc<'a> {
    global: GlobalId,
    offset: u64,
    target: Token<'a>,
    addend: i64,
    space: Space,
}

/// The alignment of a global or a slot that states none: enough for any scalar.
pub const DEFAULT_ALIGN: u32 = 8;

impl<'a> Parser<'a> {
    pub(super) fn items(&mut self) {
        let (mut headers, mut relocs) = (Vec::new(), Vec::new());
        loop {
            self.skip_newlines();
            if self.token.kind == Kind::End {
                break;
            }
            if self.item(&mut headers, &mut relocs).is_err() {
                self.skip_item();
            }
        }
        // Every use of a symbol whose header is broken would be one more error.
        if !self.errors.is_empty() {
            return;
        }
        for PendingReloc { global, offset, target, addend, space } in relocs {
            if let Ok(target) = self.symbol(target) {
                self.module[global].relocs.push(Reloc { offset, target, addend, space });
            }
        }
        headers.into_iter().for_each(|header| self.body(header));
    }

    fn skip_item(&mut self) {
        loop {
            match self.advance().kind {
                Kind::Newline | Kind::End => return,
                Kind::Mark(b',' | b'(' | b'[') => self.skip_newlines(),
                Kind::Mark(b'{') => _ = self.skip_body(),
                _ => {}
            }
        }
    }

    /// Whether the closing brace was there.
    fn skip_body(&mut self) -> bool {
        while !matches!(self.token.kind, Kind::Mark(b'{' | b'}') | Kind::End) {
            self.advance();
        }
        self.eat(b'}')
    }

    fn item(&mut self, headers: &mut Vec<Header<'a>>, relocs: &mut Vec<PendingReloc<'a>>) -> Parsed {
        let start = self.token;
        if self.eat_word("kernel_state") {
            let layout = self.layout()?;
            if self.module.kernel_state.replace(layout).is_some() {
                return self.fail(start, "the kernel state is described twice");
            }
            return self.end_of_line();
        }
        if self.eat_word("reflect_ftz") {
            self.module.reflect_ftz = true;
            return self.end_of_line();
        }
        let linkage = self.eat_named(Linkage::from_name).unwrap_or(Linkage::External);
        match self.choice(&["func", "kernel", "global"], |word| word)? {
            "global" => self.global(linkage, relocs)?,
            keyword => headers.extend(self.function(linkage, keyword == "kernel")?),
        }
        self.end_of_line()
    }

    pub(super) fn layout(&mut self) -> Parsed<Layout> {
        let Some(size) = self.attribute("size")? else { return self.expected("`size(...)`") };
        Ok(Layout { size, align: self.attribute("align")?.unwrap_or(DEFAULT_ALIGN) })
    }

    fn new_symbol(&mut self) -> Parsed<(Token<'a>, Str)> {
        let token = self.expect_kind(Kind::Symbol, "a name that starts with `@`")?;
        let name = self.intern(token)?;
        let Some(first) = self.module.symbol_of(name) else { return Ok((token, name)) };
        let error = Diagnostic::error(format!("{token} is defined twice"));
        self.report(token, error.note("the first is here", self.module.symbol_place(first)))
    }

    /// `at "file":line`, if that comes next.
    fn origin(&mut self) -> Parsed<Option<(Str, u32)>> {
        if !self.eat_word("at") {
            return Ok(None);
        }
        Ok(Some((self.optional_string()?, if self.eat(b':') { self.number()? } else { 0 })))
    }

    fn own_origin(&mut self, token: Token) -> (Str, u32) {
        (self.module.intern(self.file), token.line)
    }

    fn global(&mut self, linkage: Linkage, relocs: &mut Vec<PendingReloc<'a>>) -> Parsed {
        let (token, name) = self.new_symbol()?;
        let space = self.eat_named(Space::from_name);
        let mut global = Global::new(name, linkage, space.unwrap_or(Space::Global), 0, DEFAULT_ALIGN);
        let (mut size, mut align) = (None, None);
        loop {
            let start = self.token;
            if let Some(stated) = self.attribute("size")? {
                self.state(start, &mut size, stated)?;
            } else if let Some(stated) = self.attribute("align")? {
                self.state(start, &mut align, stated)?;
                global.align = stated;
            } else if self.eat_word("read_only") {
                global.read_only = true;
            } else if self.eat_word("externally_initialized") {
                global.externally_initialized = true;
            } else if self.eat_word("extern_weak") {
                global.extern_weak = true;
            } else if self.eat_word("reloc") {
                relocs.push(self.in_parentheses(Self::reloc)?);
            } else {
                break;
            }
        }
        (global.file, global.line) = self.origin()?.unwrap_or_else(|| self.own_origin(token));
        if self.eat(b'=') {
            global.init = self.contents()?;
        }
        self.end_of_line()?;
        global.size = match (size, global.init) {
            (Some(size), _) => size,
            (None, Init::Bytes(data)) => self.module[data].len() as u64,
            (None, _) if linkage == Linkage::Declaration => 0,
            (None, _) => return self.fail(token, format!("{token} needs a `size(...)`")),
        };
        self.module.add_global(global);
        Ok(())
    }

    fn reloc(&mut self) -> Parsed<PendingReloc<'a>> {
        let offset = self.number()?;
        self.expect(b',')?;
        let space = self.eat_named(|word| Type::from_name(word)?.space()).unwrap_or(Space::Generic);
        let target = self.expect_kind(Kind::Symbol, "a function or a global")?;
        Ok(PendingReloc { global: self.module.globals().next_key(), offset, target, addend: self.offset()?, space })
    }

    fn contents(&mut self) -> Parsed<Init> {
        if self.eat_word("zero") {
            return Ok(Init::Zero);
        }
        self.bytes.clear();
        loop {
            let start = self.token;
            if let Some(string) = self.eat_kind(Kind::String) {
                self.unescape(string)?;
            } else if let Some(ty) = self.eat_type() {
                if ty.is_vector() {
                    let error = Diagnostic::error(format!("contents are scalars, not {ty}"));
                    return self.report(start, error.help(format!("list the lanes, as in `{} [0, 1]`", ty.lane())));
                }
                let number = |parser: &mut Self| {
                    let bits = parser.constant(parser.token, ty)?;
                    parser.bytes.extend(&bits.to_le_bytes()[..ty.lane().bytes() as usize]);
                    parser.advance();
                    Ok(())
                };
                if self.eat(b'[') { self.list(b']', number) } else { number(self) }?;
            } else {
                return self.expected("`zero`, a string, or numbers such as `i32 [1, 2]`");
            }
            if !self.eat(b',') {
                return Ok(Init::Bytes(self.module.add_data(&self.bytes)));
            }
        }
    }

    fn function(&mut self, linkage: Linkage, is_kernel: bool) -> Parsed<Option<Header<'a>>> {
        let (token, name) = self.new_symbol()?;
        let mut function = Function::new(name, linkage, &[], &[]);
        function.kernel = is_kernel.then(Kernel::default);
        let mut arguments = Vec::new();
        self.expect(b'(')?;
        self.list(b')', |parser| {
            let (name, param) = parser.param()?;
            arguments.push(name);
            function.params.push(param);
            Ok(())
        })?;
        let mut more = self.eat_kind(Kind::Arrow).is_some();
        while more {
            function.results.push(self.ty()?);
            function.result_passing.push(self.passing()?.unwrap_or_default());
            self.output()?.into_iter().for_each(|output| function.interface_mut().outputs.push(output));
            more = self.eat(b',');
        }
        if function.result_passing.iter().all(|&passing| passing == Passing::Word) {
            function.result_passing.clear();
        }
        let mut inline = None;
        while self.function_attribute(&mut function, &mut inline)? {}
        function.inline = inline.unwrap_or(Inline::Auto);
        let origin = self.origin()?;
        if origin.is_some() && function.dispatch.is_none() {
            function.dispatch = migrate::dispatch(&self.module[function.name()], &function);
        }
        (function.file, function.line) = origin.unwrap_or_else(|| self.own_origin(token));
        let func = self.module.add_function(function);
        if linkage == Linkage::Declaration {
            return Ok(None);
        }
        let brace = self.expect_kind(Kind::Mark(b'{'), "an attribute or `{`")?;
        let start = (self.lexer, self.token);
        if !self.skip_body() {
            return self.fail(brace, "this `{` is never closed");
        }
        Ok(Some(Header { func, arguments, start, is_own_source: origin.is_none() }))
    }

    fn param(&mut self) -> Parsed<(Option<Token<'a>>, Param)> {
        let name = self.eat_kind(Kind::Value);
        if name.is_some() {
            self.expect(b':')?;
        }
        let mut param = Param::new(self.ty()?);
        if let Some(name) = name.filter(|name| !is_numbered(name.text)) {
            param.name = self.module.intern(name.text);
        }
        let (mut stated_name, mut stated_passing) = (None, None);
        loop {
            let start = self.token;
            if self.eat_word("name") {
                param.name = self.in_parentheses(Self::string)?;
                self.state(start, &mut stated_name, param.name)?;
            } else if self.eat_word("noalias") {
                param.noalias = true;
            } else if self.eat_word("by_value") {
                let [size, align] = self.numbers()?;
                self.state(start, &mut param.by_value, Layout { size, align })?;
            } else if self.eat_word("read_only") {
                param.read_only = true;
            } else if let Some(passing) = self.passing()? {
                param.passing = passing;
                self.state(start, &mut stated_passing, passing)?;
            } else if let Some(role) = self.role()? {
                self.state(start, &mut param.role, role)?;
            } else {
                return Ok((name, param));
            }
        }
    }

    /// How a parameter or a result is passed, if that comes next.
    pub(super) fn passing(&mut self) -> Parsed<Option<Passing>> {
        Ok(Some(if self.eat_word("signed") {
            Passing::Signed
        } else if self.eat_word("field") {
            let [offset, size, align] = self.numbers()?;
            Passing::Field { offset, of: Layout { size, align } }
        } else if self.eat_word("pointee") {
            let [size, align] = self.numbers()?;
            Passing::Pointee(Layout { size, align })
        } else {
            return Ok(None);
        }))
    }

    pub(super) fn numbers<T: TryFrom<i128> + Copy + Default, const N: usize>(&mut self) -> Parsed<[T; N]> {
        let mut numbers = [T::default(); N];
        for (i, number) in numbers.iter_mut().enumerate() {
            self.expect(if i == 0 { b'(' } else { b',' })?;
            *number = self.number()?;
        }
        self.expect(b')').map(|()| numbers)
    }

    /// Whether there was one.
    fn function_attribute(&mut self, function: &mut Function, inline: &mut Option<Inline>) -> Parsed<bool> {
        let start = self.token;
        if self.eat_word("inline") {
            let hint = self.in_parentheses(|parser| parser.choice(Inline::ALL, Inline::name))?;
            self.state(start, inline, hint)?;
        } else if self.eat_word("await_escapes") {
            let escapes =
                self.in_parentheses(|parser| parser.expect_named(|word| word.parse().ok(), "true or false"))?;
            self.state(start, &mut function.await_escapes, escapes)?;
        } else if let Some(dispatch) = self.dispatch()? {
            self.state(start, &mut function.dispatch, dispatch)?;
        } else if self.eat_word("extern_weak") {
            function.extern_weak = true;
        } else if self.eat_word("untyped") {
            function.untyped = true;
        } else if self.eat_word("deferred") {
            let key = self.in_parentheses(Self::string)?;
            self.state(start, &mut function.deferred, key)?;
        } else if !self.interface_attribute(function)? {
            return function.kernel.as_mut().map_or(Ok(false), |kernel| self.kernel_attribute(kernel));
        }
        Ok(true)
    }

    /// `dispatch(KIND)`, if that comes next.
    pub(super) fn dispatch(&mut self) -> Parsed<Option<Dispatch>> {
        let is_stated = self.eat_word("dispatch");
        is_stated.then(|| self.in_parentheses(|parser| parser.choice(Dispatch::ALL, Dispatch::name))).transpose()
    }

    fn kernel_attribute(&mut self, kernel: &mut Kernel) -> Parsed<bool> {
        let start = self.token;
        if self.eat_word("stage") {
            let stage = self.in_parentheses(|parser| parser.choice(Stage::ALL, Stage::name))?;
            let earlier = std::mem::replace(&mut kernel.stage, stage);
            return self.state(start, &mut Some(earlier).filter(|&it| it != Stage::Compute), stage).map(|()| true);
        }
        if self.eat_word("grid_of_clusters") {
            kernel.grid_of_clusters = true;
            return Ok(true);
        }
        for (name, stated) in
            [("workgroup_size", &mut kernel.workgroup_size), ("cluster_size", &mut kernel.cluster_size)]
        {
            if self.eat_word(name) {
                let size = self.numbers()?;
                return self.state(start, stated, size).map(|()| true);
            }
        }
        for (name, bound) in [
            ("max_threads", &mut kernel.max_threads),
            ("min_workgroups", &mut kernel.min_workgroups),
            ("max_registers", &mut kernel.max_registers),
            ("subgroup_size", &mut kernel.subgroup_size),
            ("max_cluster_size", &mut kernel.max_cluster_size),
        ] {
            if let Some(number) = self.attribute(name)? {
                return self.state(start, bound, number).map(|()| true);
            }
        }
        Ok(false)
    }
}
