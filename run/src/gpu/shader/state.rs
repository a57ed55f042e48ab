//! A program's globals, in the one buffer that is the state binding of all its kernels.

use super::queue::{Queue, Records};
use super::{Api, PADDING};
use crate::gpu::layout;
use crate::runtime::driver::{Code, Outcome};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use warpline_ir::{Diagnostic, Init};
use warpline_lower::Artifact;
use warpline_lower::messages::{PRINT_GLOBAL, TRAP_GLOBAL};
use warpline_lower::reflection::{GlobalInfo, PlacedGlobal};

/// A global comes to the device with the first kernel that uses it.
pub struct State<A: Api> {
    buffer: Option<(A::Buffer, u64)>,
    /// The offset of each global that is in the buffer.
    placed: FxHashMap<String, u64>,
    /// What the host has written to the others.
    written: FxHashMap<String, Vec<u8>>,
}

impl<A: Api> State<A> {
    pub fn new() -> Self {
        Self { buffer: None, placed: FxHashMap::default(), written: FxHashMap::default() }
    }

    /// Whether a binding of this size needs a new buffer.
    pub fn must_grow(&self, size: u64) -> bool {
        self.buffer.as_ref().is_none_or(|&(_, capacity)| capacity < size)
    }

    /// Makes room for a kernel's state binding, and fills in those of its globals that are new.
    pub fn attach(
        &mut self,
        queue: &mut Queue<A>,
        artifact: &Arc<Artifact>,
        globals: &[PlacedGlobal],
        size: u64,
    ) -> Outcome<Arc<Records<A>>> {
        queue.fetch_records()?;
        let state = match &self.buffer {
            Some((buffer, _)) if !self.must_grow(size) => buffer.clone(),
            smaller => {
                let capacity = size.next_multiple_of(PADDING);
                let buffer = queue.buffer(capacity)?;
                if let Some((old, len)) = smaller {
                    queue.record(0, |api| api.copy(old, 0..*len, &buffer, 0))?;
                }
                self.buffer.insert((buffer, capacity)).0.clone()
            }
        };
        let mut ranges = [None, None];
        for global in globals {
            if let Some(position) = [TRAP_GLOBAL, PRINT_GLOBAL].iter().position(|&name| name == global.name) {
                ranges[position] = Some(global.offset..global.offset + global.size.next_multiple_of(4));
            } else if !self.placed.contains_key(&global.name) {
                let mut bytes = global.initial.clone();
                layout::write(&mut bytes, 0, self.written.get(&global.name).map_or(&[], Vec::as_slice));
                // The rest is still zero.
                queue.write(&state, global.offset, &bytes, 0)?;
                self.written.remove(&global.name);
                self.placed.insert(global.name.clone(), global.offset);
            }
        }
        Ok(Arc::new(Records { artifact: artifact.clone(), state, ranges }))
    }

    fn find(&self, global: &GlobalInfo) -> Option<(&A::Buffer, u64)> {
        Some((&self.buffer.as_ref()?.0, *self.placed.get(&global.name)?))
    }

    pub fn write(&mut self, queue: &mut Queue<A>, global: &GlobalInfo, bytes: &[u8]) -> Outcome {
        match self.find(global) {
            Some((buffer, offset)) => queue.write(buffer, offset, bytes, offset + global.size),
            None => {
                layout::write(self.written.entry(global.name.clone()).or_default(), 0, bytes);
                Ok(())
            }
        }
    }

    pub fn read(&self, queue: &mut Queue<A>, code: &Code, global: &GlobalInfo) -> Outcome<Vec<u8>> {
        let mut bytes = vec![0; global.size as usize];
        if let Some((buffer, offset)) = self.find(global) {
            return queue.read(buffer, offset, &mut bytes).map(|()| bytes);
        }
        let written = self.written.get(&global.name).map_or(&[][..], Vec::as_slice);
        if written.len() < bytes.len() {
            let initial = initial_bytes(code, &global.name).ok_or_else(|| {
                Diagnostic::error(format!("the code has no contents for `{}`, as no kernel binds it", global.name))
            })?;
            layout::write(&mut bytes, 0, initial);
        }
        layout::write(&mut bytes, 0, written);
        Ok(bytes)
    }
}

fn initial_bytes<'a>(code: &'a Code, name: &str) -> Option<&'a [u8]> {
    let Some((module, _)) = &code.module else {
        let mut placed = code.reflection.kernels.iter().flat_map(|kernel| &kernel.state).flat_map(|it| &it.globals);
        return placed.find(|global| global.name == name).map(|global| &global.initial[..]);
    };
    let global = &module[module.global_named(name)?];
    // Addresses are chosen when a kernel that binds it is compiled.
    global.relocs.is_empty().then(|| if let Init::Bytes(data) = global.init { &module[data] } else { &[][..] })
}
