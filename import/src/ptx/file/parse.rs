//! The directives of a file: its functions, and what stands among their statements.

use super::super::syntax::{Parser, Result, Statement, fail};
use super::variables::Variable;
use rustc_hash::FxHashMap;
use warpline_ir::{Kernel, Linkage, Loc};

#[derive(Default)]
pub struct File<'a> {
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Definition<'a>>,
    /// `.alias`: a function's other name, and its own.
    pub aliases: Vec<(Loc, &'a str, &'a str)>,
    /// The source files that `.loc` refers to.
    pub sources: FxHashMap<u32, String>,
    /// How many bytes the initialisers so far have.
    pub initial_bytes: u64,
}

/// A kernel or a function, with a body or without.
pub struct Definition<'a> {
    pub at: Loc,
    pub name: &'a str,
    pub linkage: Linkage,
    pub kernel: Option<Kernel>,
    pub params: Vec<Variable<'a>>,
    pub results: Vec<Variable<'a>>,
    pub body: Option<Vec<(Loc, Line<'a>)>>,
}

/// A file's number, a line and a column.
pub type SourcePlace = [u32; 3];

/// What a function's body is made of.
pub enum Line<'a> {
    Statement(Statement<'a>),
    Variable(Box<Variable<'a>>),
    /// `.loc`, with the place of the call if the code was inlined.
    Place(SourcePlace, Option<SourcePlace>),
    /// `name: .branchtargets a, b`
    BranchTargets(&'a str, Vec<&'a str>),
    /// `.pragma "nounroll"`
    NoUnroll,
}

pub fn parse(text: &str) -> Result<File<'_>> {
    let (mut parser, mut file) = (Parser::new(text, false), File::default());
    parser.header()?;
    while parser.peek().is_some() {
        parser.item(&mut file)?;
    }
    Ok(file)
}

impl<'a> Parser<'a> {
    fn header(&mut self) -> Result<()> {
        if !self.eat_directive("version") {
            return self.expected("`.version`, with which PTX starts");
        }
        self.word("a version")?;
        if !self.eat_directive("target") {
            return self.expected("`.target`");
        }
        self.separated(|parser| parser.word("an architecture"))?;
        let at = self.here();
        if !self.eat_directive("address_size") || self.integer::<u32>()? != 64 {
            return fail(at, "Warpline reads only PTX with `.address_size 64`");
        }
        Ok(())
    }

    /// One or more items with commas between them.
    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(b',') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn item(&mut self, file: &mut File<'a>) -> Result<()> {
        let at = self.here();
        let linkages = [
            ("visible", Linkage::External),
            ("extern", Linkage::Declaration),
            ("weak", Linkage::Weak),
            ("common", Linkage::Weak),
        ];
        let linkage =
            linkages.into_iter().find(|(name, _)| self.eat_directive(name)).map_or(Linkage::Internal, |it| it.1);
        let mut start = *self;
        match self.directive() {
            Some(kind @ ("entry" | "func")) => {
                let definition = self.function(at, linkage, kind == "entry", file)?;
                file.functions.push(definition);
            }
            Some(space @ ("global" | "const" | "shared" | "local")) => {
                file.variables.extend(self.variables(space, linkage, &mut file.initial_bytes)?);
            }
            Some("alias") => {
                let alias = self.word("a name")?;
                self.expect(b',')?;
                file.aliases.push((at, alias, self.word("a function")?));
                self.expect(b';')?;
            }
            Some("file") => self.source_file(file)?,
            Some("pragma") => _ = self.list(b';', Self::string)?,
            Some("section") => {
                // Debug information, which has no braces of its own.
                while !self.eat(b'}') {
                    match self.peek() {
                        Some(b'"') => _ = self.string()?,
                        Some(_) => _ = self.skip(1),
                        None => return self.expected("`}`"),
                    }
                }
            }
            _ => return start.expected("a kernel, a function or a variable"),
        }
        Ok(())
    }

    fn string(&mut self) -> Result<String> {
        let at = self.here();
        self.expect(b'"')?;
        let Some(length) = memchr::memchr(b'"', self.rest()) else { return fail(at, "this string has no end") };
        Ok(String::from_utf8_lossy(&self.skip(length + 1)[..length]).replace("\\\\", "\\"))
    }

    /// `.file 1 "name"`, perhaps with a directory before the name, or a time and a size after it.
    fn source_file(&mut self, file: &mut File) -> Result<()> {
        let (number, mut name) = (self.integer()?, self.string()?);
        if self.peek() == Some(b'"') {
            name = format!("{name}/{}", self.string()?);
        }
        while self.eat(b',') {
            self.integer::<u64>()?;
        }
        file.sources.insert(number, name);
        Ok(())
    }

    fn function(&mut self, at: Loc, linkage: Linkage, is_kernel: bool, file: &mut File<'a>) -> Result<Definition<'a>> {
        self.skip_attribute()?;
        let results = if is_kernel { Vec::new() } else { self.parameters()? };
        let (name, params, kernel) = (self.word("a name")?, self.parameters()?, self.performance_directives()?);
        let body = if self.eat(b';') { None } else { Some(self.body(file)?) };
        Ok(Definition { at, name, linkage, kernel: is_kernel.then_some(kernel), params, results, body })
    }

    fn parameters(&mut self) -> Result<Vec<Variable<'a>>> {
        if self.eat(b'(') { self.list(b')', Self::parameter) } else { Ok(Vec::new()) }
    }

    fn performance_directives(&mut self) -> Result<Kernel> {
        let mut kernel = Kernel::default();
        loop {
            let at = self.here();
            match self.directive() {
                None => return Ok(kernel),
                Some("reqntid") => kernel.workgroup_size = Some(self.extents()?),
                Some("maxntid") => kernel.max_threads = Some(self.extents()?.into_iter().fold(1, u32::saturating_mul)),
                Some("minnctapersm" | "maxnctapersm") => kernel.min_workgroups = Some(self.integer()?),
                Some("maxnreg") => kernel.max_registers = Some(self.integer()?),
                Some("reqnctapercluster") => kernel.cluster_size = Some(self.extents()?),
                Some("maxclusterrank") => kernel.max_cluster_size = Some(self.integer()?),
                Some("abi_preserve" | "abi_preserve_control") => _ = self.integer::<u32>()?,
                Some("pragma") => _ = self.list(b';', Self::string)?,
                Some("explicitcluster" | "noreturn") => {}
                Some(other) => return fail(at, format!("Warpline does not know the directive `.{other}`")),
            }
        }
    }

    fn extents(&mut self) -> Result<[u32; 3]> {
        let (at, given) = (self.here(), self.separated(Self::integer)?);
        if given.len() > 3 {
            return fail(at, "a size has at most three dimensions");
        }
        Ok([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1)))
    }

    /// The lines between a function's braces.
    fn body(&mut self, file: &mut File<'a>) -> Result<Vec<(Loc, Line<'a>)>> {
        self.expect(b'{')?;
        let mut lines = Vec::new();
        while !(self.depth == 0 && self.eat(b'}')) {
            let (at, mut later) = (self.here(), *self);
            let directive = later.directive().filter(|&directive| directive != "reg");
            if directive.is_some() {
                *self = later;
            }
            match directive {
                None if self.eat(b';') => {}
                None => {
                    let statement = self.statement()?;
                    lines.extend(self.labelled_directive(statement)?.map(|line| (at, line)));
                }
                Some(space @ ("param" | "local" | "shared" | "global" | "const")) => {
                    let variables = self.variables(space, Linkage::Internal, &mut file.initial_bytes)?;
                    lines.extend(variables.into_iter().map(|variable| (at, Line::Variable(Box::new(variable)))));
                }
                Some("loc") => lines.push((at, self.place()?)),
                Some("file") => self.source_file(file)?,
                Some("pragma") => {
                    let pragmas = self.list(b';', Self::string)?;
                    lines.extend(pragmas.iter().any(|pragma| pragma == "nounroll").then_some((at, Line::NoUnroll)));
                }
                Some(other) => {
                    return fail(at, format!("Warpline does not know the directive `.{other}` in a function"));
                }
            }
        }
        Ok(lines)
    }

    /// A label may name a list, rather than a place in the code.
    fn labelled_directive(&mut self, statement: Statement<'a>) -> Result<Option<Line<'a>>> {
        Ok(match statement {
            Statement::Label(name) if self.eat_directive("branchtargets") => {
                Some(Line::BranchTargets(name, self.list(b';', |parser| parser.word("a label"))?))
            }
            // The arguments of a call say all that these do.
            Statement::Label(_) if self.eat_directive("callprototype") => {
                _ = (self.parameters()?, self.word("`_`")?, self.parameters()?, self.performance_directives()?);
                None
            }
            Statement::Label(_) if self.eat_directive("calltargets") => {
                self.list(b';', |parser| parser.word("a function"))?;
                None
            }
            statement => Some(Line::Statement(statement)),
        })
    }

    /// `.loc 1 20 5, function_name label, inlined_at 1 40 3`
    fn place(&mut self) -> Result<Line<'a>> {
        let place = |parser: &mut Self| -> Result<SourcePlace> {
            Ok([parser.integer()?, parser.integer()?, parser.integer()?])
        };
        let (own, mut call) = (place(self)?, None);
        while self.eat(b',') {
            if self.word("`function_name` or `inlined_at`")? == "inlined_at" {
                call = Some(place(self)?);
            } else {
                self.directive().map_or_else(|| self.word("a label"), Ok)?;
                self.addend()?;
            }
        }
        Ok(Line::Place(own, call))
    }
}
