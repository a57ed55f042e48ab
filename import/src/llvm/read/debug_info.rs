//! Turns `!dbg` attachments into source locations, with the calls that they were inlined at.

use super::Reader;
use super::metadata::{for_each_item, reference};
use crate::llvm::error::{Result, bail};
use crate::llvm::lexer::unescape_text;
use rustc_hash::FxHashMap;
use warpline_ir::{FuncId, Loc, Scope, ScopeData, Str};

/// The function and the file that a debug scope is in.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Source {
    subprogram: u32,
    function: Str,
    file: Str,
}

#[derive(Default)]
pub struct DebugInfo {
    /// The current function's own, if it has debug information.
    current: Option<Source>,
    sources: FxHashMap<u32, Source>,
    files: FxHashMap<u32, Str>,
    /// Of the current function, by node.
    locations: FxHashMap<u32, Loc>,
    scopes: FxHashMap<ScopeData, Scope>,
}

impl DebugInfo {
    pub fn reset(&mut self) {
        if self.current.take().is_some() {
            (self.locations, self.scopes) = Default::default();
        }
    }

    pub fn is_active(&self) -> bool {
        self.current.is_some()
    }
}

/// The fields that we use, of any kind of debug node.
#[derive(Default)]
struct Fields<'a> {
    is_subprogram: bool,
    name: &'a str,
    directory: &'a str,
    line: u32,
    column: u32,
    scope: Option<u32>,
    file: Option<u32>,
    inlined_at: Option<u32>,
}

impl<'a> Reader<'a> {
    fn fields(&self, node: u32) -> Result<Fields<'a>> {
        let mut start = self.node(node)?;
        start.eat_word("distinct");
        let mut fields = Fields { is_subprogram: start.rest().starts_with(b"!DISubprogram"), ..Fields::default() };
        for_each_item(start, |mut field| {
            let key = field.word();
            field.eat(b':');
            match key {
                "name" | "filename" => fields.name = field.string()?,
                "directory" => fields.directory = field.string()?,
                "line" => fields.line = field.number()?,
                "column" => fields.column = field.number()?,
                "scope" => fields.scope = reference(field),
                "file" => fields.file = reference(field),
                "inlinedAt" => fields.inlined_at = reference(field),
                _ => {}
            }
            Ok(())
        })?;
        Ok(fields)
    }

    /// From here on, locations are in the function's source rather than in the LLVM text.
    pub(super) fn enter_subprogram(&mut self, func: FuncId, node: u32) -> Result<()> {
        let (source, line) = (self.source(node)?, self.fields(node)?.line);
        if source.file != Str::NONE {
            (self.module[func].file, self.module[func].line) = (source.file, line);
            (self.debug.current, self.code.loc) = (Some(source), Loc::at(line, 0));
        }
        Ok(())
    }

    fn source_file(&mut self, node: u32) -> Result<Str> {
        if let Some(&file) = self.debug.files.get(&node) {
            return Ok(file);
        }
        let Fields { name, directory, .. } = self.fields(node)?;
        let file = match directory {
            _ if matches!(directory, "" | ".") || name.starts_with('/') => self.module.intern(&unescape_text(name)),
            _ => self.module.intern(&unescape_text(&format!("{directory}/{}", name.trim_start_matches("./")))),
        };
        self.debug.files.insert(node, file);
        Ok(file)
    }

    /// Follows lexical blocks out to their subprogram.
    fn source(&mut self, scope: u32) -> Result<Source> {
        let mut chain = Vec::new();
        let mut node = scope;
        let mut source = loop {
            if let Some(&known) = self.debug.sources.get(&node) {
                break known;
            }
            let fields = self.fields(node)?;
            chain.push((node, fields.file));
            match fields.scope.filter(|_| !fields.is_subprogram) {
                Some(_) if chain.len() > self.outline.node_count() => bail!("`!{scope}` is inside itself"),
                Some(outer) => node = outer,
                None => {
                    let function = self.module.intern(&unescape_text(fields.name));
                    break Source { subprogram: node, function, file: Str::NONE };
                }
            }
        };
        for (node, file) in chain.into_iter().rev() {
            source.file = file.map_or(Ok(source.file), |file| self.source_file(file))?;
            self.debug.sources.insert(node, source);
        }
        Ok(source)
    }

    pub(super) fn debug_location(&mut self, location: u32) -> Result<Loc> {
        let mut chain = smallvec::SmallVec::<[(u32, Fields); 4]>::new();
        let (mut next, mut caller) = (Some(location), None);
        while let Some(node) = next {
            caller = self.debug.locations.get(&node).copied();
            if caller.is_some() {
                break;
            }
            if chain.len() > self.outline.node_count() {
                bail!("`!{location}` is inlined at itself");
            }
            let fields = self.fields(node)?;
            next = fields.inlined_at;
            chain.push((node, fields));
        }
        for (node, Fields { line, column, scope, .. }) in chain.into_iter().rev() {
            let mut loc = Loc::at(line, column);
            if let Some(source) = scope.map(|scope| self.source(scope)).transpose()?
                && (caller.is_some() || Some(source) != self.debug.current)
            {
                let data = ScopeData::new(source.function, source.file, caller);
                loc.scope = *self.debug.scopes.entry(data).or_insert_with(|| self.code.body.scopes.push(data));
            }
            self.debug.locations.insert(node, loc);
            caller = Some(loc);
        }
        Ok(caller.unwrap_or_default())
    }
}
