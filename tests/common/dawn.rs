//! Runs WGSL in Dawn, Chromium's WebGPU, through the Node program in tests/hosts/dawn.

use super::cpu;
use super::tools::{self, Outcome};
use serde_json::{Map, Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use warpline::Artifact;
use warpline::run::{Bindings, Launch};

/// One Node process, which serves many launches.
pub struct Dawn {
    node: Child,
    answers: BufReader<ChildStdout>,
    pub subgroup_size: Option<u32>,
}

impl Dawn {
    pub fn start() -> Outcome<Self> {
        let mut command = tools::command("node", "")?;
        command.arg(tools::project("tests/hosts/dawn/host.js"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut node = command.spawn().map_err(|error| format!("cannot run node: {error}"))?;
        let answers = BufReader::new(node.stdout.take().expect("a pipe"));
        let mut dawn = Self { node, answers, subgroup_size: None };
        let greeting = dawn.answer().map_err(|_| "Dawn is not installed, or finds no adapter")?;
        dawn.subgroup_size = greeting["subgroupSize"].as_u64().map(|size| size as u32);
        Ok(dawn)
    }

    fn answer(&mut self) -> Outcome<Value> {
        let mut line = String::new();
        self.answers.read_line(&mut line).map_err(|error| error.to_string())?;
        serde_json::from_str(&line).map_err(|_| format!("Dawn ended without an answer: {line}"))
    }

    fn ask(&mut self, job: &Value) -> Outcome {
        writeln!(self.node.stdin.as_ref().expect("a pipe"), "{job}").map_err(|error| format!("Dawn ended: {error}"))?;
        match self.answer()?.as_str() {
            Some("") => Ok(()),
            failure => Err(format!("Dawn: {}", failure.unwrap_or_default())),
        }
    }

    /// Makes a shader module, and no pipeline.
    pub fn compile(&mut self, code: &str) -> Outcome {
        self.ask(&json!(code))
    }

    /// Code for another subgroup size is compiled, and then refused as the other launchers refuse it.
    pub fn launch(&mut self, artifact: &Artifact, launch: &mut Launch) -> Outcome {
        let mut bindings = Bindings::new(&artifact.reflection, launch).map_err(|error| error.to_string())?;
        let kernel = bindings.kernel;
        let fits = kernel.subgroup_size.is_none() || kernel.subgroup_size == self.subgroup_size;
        let scratch = tools::scratch();
        let files = cpu::write_files(scratch.path(), &bindings.contents);
        let bound = kernel.bindings.iter().zip(files).map(|(info, file)| {
            let storage = if info.read_only { "read-only-storage" } else { "storage" };
            let ty = if info.role.is_uniform() { "uniform" } else { storage };
            json!({ "group": info.group, "binding": info.binding, "type": ty, "file": file })
        });
        let job = json!({
            "code": artifact.text(),
            "entryPoint": kernel.entry_point,
            "constants": Map::from_iter(bindings.overrides.iter().map(|(key, value)| (key.clone(), (*value).into()))),
            "bindings": Vec::from_iter(bound),
            "grid": fits.then_some(launch.grid),
        });
        self.ask(&job)?;
        if !fits {
            return Err("the kernel needs another subgroup size".into());
        }
        cpu::read_files(scratch.path(), &mut bindings.contents);
        bindings.finish(launch).map_err(|error| error.to_string())
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.node.try_wait(), Ok(None))
    }
}

impl Drop for Dawn {
    fn drop(&mut self) {
        self.node.kill().and_then(|()| self.node.wait()).ok();
    }
}
