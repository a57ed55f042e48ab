//! What the cache keeps for one key, and its form as bytes.

use super::Digest;
use crate::Job;
use serde::{Deserialize, Serialize};
use warpline_ir::Type;
use warpline_lower::{Artifact, Reflection};

#[derive(Debug)]
pub(crate) struct Entry {
    /// The deferred jobs in the order in which they were asked for, and the modules that they made.
    pub jobs: Vec<(Job, Digest)>,
    pub artifact: Artifact,
}

#[derive(Serialize, Deserialize)]
struct JobRecord {
    key: String,
    name: String,
    params: Vec<String>,
    results: Vec<String>,
    is_kernel: bool,
    made: Digest,
}

impl Entry {
    /// One line of JSON with the jobs and the reflection, then the code.
    pub(super) fn encode(&self) -> Option<Vec<u8>> {
        let names = |types: &[Type]| types.iter().map(Type::to_string).collect();
        let jobs =
            Vec::from_iter(self.jobs.iter().cloned().map(|(Job { key, name, params, results, is_kernel }, made)| {
                JobRecord { key, name, params: names(&params), results: names(&results), is_kernel, made }
            }));
        let mut bytes = serde_json::to_vec(&(jobs, &self.artifact.reflection)).ok()?;
        bytes.push(b'\n');
        bytes.extend(&self.artifact.code);
        Some(bytes)
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let end = bytes.iter().position(|&byte| byte == b'\n')?;
        let (jobs, reflection): (Vec<JobRecord>, Reflection) = serde_json::from_slice(&bytes[..end]).ok()?;
        let types = |names: Vec<String>| names.iter().map(|name| Type::from_name(name)).collect::<Option<_>>();
        let job = |JobRecord { key, name, params, results, is_kernel, made }| {
            Some((Job { key, name, params: types(params)?, results: types(results)?, is_kernel }, made))
        };
        let jobs = jobs.into_iter().map(job).collect::<Option<_>>()?;
        Some(Self { jobs, artifact: Artifact::new(bytes[end + 1..].to_vec(), reflection) })
    }
}
