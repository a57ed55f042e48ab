//! Turns `!dbg` attachments into source locations, with the calls that they were inlined at.

use super::{DebugNode, Metadata, Translator};
use crate::llvm::error::{Result, bail};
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

impl Translator {
    /// From here on, locations are in the function's source rather than in the LLVM text.
    pub(super) fn enter_subprogram(&mut self, metadata: &impl Metadata, func: FuncId, node: u32) -> Result<()> {
        let (source, line) = (self.source(metadata, node)?, metadata.debug_node(node)?.line);
        if source.file != Str::NONE {
            (self.module[func].file, self.module[func].line) = (source.file, line);
            (self.debug.current, self.code.loc) = (Some(source), Loc::at(line, 0));
        }
        Ok(())
    }

    fn source_file(&mut self, metadata: &impl Metadata, node: u32) -> Result<Str> {
        if let Some(&file) = self.debug.files.get(&node) {
            return Ok(file);
        }
        let DebugNode { name, directory, .. } = metadata.debug_node(node)?;
        let is_whole = matches!(&*directory, "" | ".") || name.starts_with('/');
        let path = if is_whole { name } else { format!("{directory}/{}", name.trim_start_matches("./")).into() };
        let file = self.module.intern(&path);
        self.debug.files.insert(node, file);
        Ok(file)
    }

    /// Follows lexical blocks out to their subprogram.
    fn source(&mut self, metadata: &impl Metadata, scope: u32) -> Result<Source> {
        let mut chain = Vec::new();
        let mut node = scope;
        let mut source = loop {
            if let Some(&known) = self.debug.sources.get(&node) {
                break known;
            }
            let fields = metadata.debug_node(node)?;
            chain.push((node, fields.file));
            match fields.scope.filter(|_| !fields.is_subprogram) {
                Some(_) if chain.len() > metadata.node_count() => bail!("`!{scope}` is inside itself"),
                Some(outer) => node = outer,
                None => {
                    let function = self.module.intern(&fields.name);
                    break Source { subprogram: node, function, file: Str::NONE };
                }
            }
        };
        for (node, file) in chain.into_iter().rev() {
            source.file = file.map_or(Ok(source.file), |file| self.source_file(metadata, file))?;
            self.debug.sources.insert(node, source);
        }
        Ok(source)
    }

    pub fn debug_location(&mut self, metadata: &impl Metadata, location: u32) -> Result<Loc> {
        let mut chain = smallvec::SmallVec::<[(u32, DebugNode); 4]>::new();
        let (mut next, mut caller) = (Some(location), None);
        while let Some(node) = next {
            caller = self.debug.locations.get(&node).copied();
            if caller.is_some() {
                break;
            }
            if chain.len() > metadata.node_count() {
                bail!("`!{location}` is inlined at itself");
            }
            let fields = metadata.debug_node(node)?;
            next = fields.inlined_at;
            chain.push((node, fields));
        }
        for (node, DebugNode { line, column, scope, .. }) in chain.into_iter().rev() {
            let loc = self.location(metadata, line, column, scope, caller)?;
            self.debug.locations.insert(node, loc);
            caller = Some(loc);
        }
        Ok(caller.unwrap_or_default())
    }

    /// A place in `scope`, in code that was inlined at `caller` if there is one.
    pub fn location(
        &mut self,
        metadata: &impl Metadata,
        line: u32,
        column: u32,
        scope: Option<u32>,
        caller: Option<Loc>,
    ) -> Result<Loc> {
        let mut loc = Loc::at(line, column);
        if let Some(source) = scope.map(|scope| self.source(metadata, scope)).transpose()?
            && (caller.is_some() || Some(source) != self.debug.current)
        {
            let data = ScopeData::new(source.function, source.file, caller);
            loc.scope = *self.debug.scopes.entry(data).or_insert_with(|| self.code.body.scopes.push(data));
        }
        Ok(loc)
    }
}
