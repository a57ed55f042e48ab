//! Looking a build up in the cache, and putting its result there.

use super::Pipeline;
use crate::Input;
use crate::cache::{Digest, Entry, Key};
use warpline_ir::{Diagnostic, Diagnostics};
use warpline_lower::Artifact;

impl Pipeline<'_> {
    /// What `compile` makes of the inputs, from the cache if it can be.
    pub(super) fn cached(
        &mut self,
        inputs: Vec<Input>,
        compile: impl FnOnce(&mut Self, Vec<Input>) -> Result<Artifact, Diagnostics>,
    ) -> Result<Artifact, Diagnostics> {
        let Some(cache) = &self.compiler.cache else { return compile(self, inputs) };
        // A key cannot tell when a file changes that is only imported.
        if inputs.iter().filter_map(Input::source).any(crate::Source::imports_files) {
            return compile(self, inputs);
        }
        let hooks_key = self.hooks.as_ref().map(|hooks| hooks.cache_key());
        if hooks_key == Some(None) {
            let error = Diagnostic::error("hooks without a key cannot be used with a cache");
            return Err(error.help("implement `Hooks::cache_key`, or use a compiler that has no cache").into());
        }
        let key = Key::of(&(self.compiler.digest(), hooks_key, &inputs));
        if let Some(entry) = cache.get(&key, |entry| self.jobs_make_the_same(entry)) {
            return Ok(entry.artifact.clone());
        }
        self.jobs.record = Some(Vec::new());
        let artifact = compile(self, inputs)?;
        cache.insert(&key, Entry { jobs: self.jobs.record.take().unwrap_or_default(), artifact: artifact.clone() });
        Ok(artifact)
    }

    /// Asks for the entry's jobs again. It stops at the first that differs, since the later ones may be gone.
    fn jobs_make_the_same(&mut self, entry: &Entry) -> bool {
        entry.jobs.iter().all(|(job, before)| {
            self.make(job).is_ok_and(|module| {
                let same = Digest::of(&module) == *before;
                self.jobs.made_early.insert(job.key.clone(), (job.clone(), module));
                same
            })
        })
    }
}
