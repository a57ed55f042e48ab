//! Deferred jobs: asking the front end for each key once, in the order of the declarations.

use super::{Pipeline, verify_after_hook};
use crate::Job;
use crate::cache::Digest;
use rustc_hash::FxHashMap;
use warpline_ir::{Diagnostic, Diagnostics, FuncId, Linkage, Module, Symbol};
use warpline_passes::{link, runtime};

#[derive(Default)]
pub(super) struct Jobs {
    /// The function's name for each key that has been linked.
    names: FxHashMap<String, String>,
    /// Modules that were made to check a cache entry, and are yet to be linked.
    pub made_early: FxHashMap<String, (Job, Module)>,
    /// What each job made, if the build is to be cached.
    pub record: Option<Vec<(Job, Digest)>>,
}

impl Pipeline<'_> {
    /// Defines the deferred functions among `declared`, and those that the definitions defer in turn. What they declare
    /// joins that list. Where a job's function has another name already, `aliases` gets the declaration and that function.
    pub(super) fn run_jobs(
        &mut self,
        module: &mut Module,
        declared: &mut Vec<Symbol>,
        aliases: &mut Vec<(FuncId, FuncId)>,
    ) -> Result<(), Diagnostics> {
        let mut next = 0;
        while let Some(&symbol) = declared.get(next).filter(|_| self.hooks.is_some()) {
            next += 1;
            if let Symbol::Func(func) = symbol
                && let Some(job) = job_of(module, func)
            {
                declared.extend(self.run_job(module, func, job, aliases)?);
            }
        }
        Ok(())
    }

    /// Returns the symbols that may now be declared and not defined.
    fn run_job(
        &mut self,
        module: &mut Module,
        func: FuncId,
        job: Job,
        aliases: &mut Vec<(FuncId, FuncId)>,
    ) -> Result<Vec<Symbol>, Diagnostics> {
        let place = module.symbol_place(func);
        let explain = |errors: Diagnostics| -> Diagnostics {
            let note = format!("in the deferred job `{}`", job.key);
            errors.into_iter().map(|error| error.note(&note, place.clone())).collect()
        };
        if let Some(name) = self.jobs.names.get(&job.key) {
            module[func].deferred = None;
            let first = runtime::declare(module, name, &job.params, &job.results).map_err(explain)?;
            aliases.extend((first != func).then_some((func, first)));
            // It may have been dropped, and then the reserve has it.
            return Ok(vec![first.into()]);
        }
        let limit = self.options.max_deferred_jobs;
        if self.jobs.names.len() >= limit as usize {
            let error = Diagnostic::error(format!("there are more than {limit} deferred jobs"));
            return Err(explain(error.help("end the chain of jobs, or raise `Options::max_deferred_jobs`").into()));
        }
        let mut made = match self.jobs.made_early.remove(&job.key) {
            Some((same, made)) if same == job => made,
            _ => self.make(&job).map_err(explain)?,
        };
        if let Some(record) = &mut self.jobs.record {
            record.push((job.clone(), Digest::of(&made)));
        }
        if let Some(reserve) = &mut self.reserve {
            // The reserve finds a variable again by its name, which must therefore be the same in both modules.
            for global in made.globals().keys() {
                if made[global].linkage == Linkage::Internal {
                    let name = made.unused_name(&format!("{}.job{}", made.name(global), self.jobs.names.len()));
                    made.rename(global.into(), name);
                }
            }
            link::merge(reserve, made.clone()).map_err(explain)?;
        }
        let declared = link::merge(module, made).map_err(explain)?;
        self.jobs.names.insert(job.key, job.name);
        Ok(declared)
    }

    /// Has the front end make a job's module.
    pub(super) fn make(&mut self, job: &Job) -> Result<Module, Diagnostics> {
        let mut module = Module::new();
        if let Some(hooks) = &mut self.hooks {
            hooks.setup_module(&mut module)?;
            hooks.resolve_deferred(job, &mut module)?;
        }
        verify_after_hook(&module, "resolve_deferred")?;
        self.hook(&mut module, "finish_module", |hooks, module| hooks.finish_module(module))?;
        let Some(func) = module.function_named(&job.name).filter(|&func| !module[func].is_declaration()) else {
            let error = Diagnostic::error(format!("the front end did not define `{}`", job.name));
            return Err(error.help("`Job::add_function` adds a function with the right name and types").into());
        };
        if module[func].linkage == Linkage::Internal {
            module[func].linkage = Linkage::LinkOnce;
        }
        Ok(module)
    }
}

fn job_of(module: &Module, func: FuncId) -> Option<Job> {
    let function = &module[func];
    Some(Job {
        key: module[function.deferred.filter(|_| function.is_declaration())?].into(),
        name: module.name(func).into(),
        params: function.param_types().collect(),
        results: function.results.to_vec(),
        is_kernel: function.kernel.is_some(),
    })
}
