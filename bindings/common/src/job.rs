//! A deferred job, as other languages see it.

use serde::Serialize;
use warpline::ir::{self, Linkage, Module, Type};
use warpline::{Diagnostic, Diagnostics, Job};

/// A [`Job`] with its types in the text form.
#[derive(Serialize)]
pub struct JobRecord<'a> {
    key: &'a str,
    name: &'a str,
    params: Vec<String>,
    results: Vec<String>,
    is_kernel: bool,
    /// The header with which to define the function, such as `link_once func @f(f32) -> f32`.
    header: String,
}

impl<'a> From<&'a Job> for JobRecord<'a> {
    fn from(job: &'a Job) -> Self {
        let mut module = Module::new();
        let func = job.add_function(&mut module);
        let linkage = std::mem::replace(&mut module[func].linkage, Linkage::Declaration);
        let declaration = ir::print_function(&module, func, &module[func].body);
        let header = declaration.trim().replacen(Linkage::Declaration.name(), linkage.name(), 1);
        let names = |types: &[Type]| types.iter().map(Type::to_string).collect();
        let (params, results) = (names(&job.params), names(&job.results));
        Self { key: &job.key, name: &job.name, params, results, is_kernel: job.is_kernel, header }
    }
}

/// The error for a job when the hooks have no `resolve_deferred`.
pub fn no_resolver(job: &Job) -> Diagnostics {
    let error = Diagnostic::error(format!("the front end cannot make the deferred job `{}`", job.key));
    error.help("give the hooks a `resolve_deferred`").into()
}
