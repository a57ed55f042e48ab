//! How long Dawn takes to make a pipeline from Warpline's WGSL at `-Os --minify`, and how large that is, beside its source.
//!
//! `cargo bench --bench start_up` takes Vello's shaders, and `-- FOLDER` the compute shaders in that folder. Each time is
//! the least processor time of several, in microseconds, with no cache of shaders.

use serde_json::Value;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};
use vello_shaders::SHADERS;
use warpline::{Compiler, OptLevel, Options, Source, Target};

#[path = "../tests/wgsl/vello_stages.rs"]
mod vello_stages;

const ROUNDS: &str = "5";

fn shaders() -> Vec<(String, String)> {
    let Some(folder) = env::args().skip(1).find(|word| !word.starts_with('-')) else {
        let all = vello_stages::without_textures().into_iter().chain([
            SHADERS.fine_area,
            SHADERS.fine_msaa8,
            SHADERS.fine_msaa16,
        ]);
        return all.map(|it| (format!("{}.wgsl", it.name), it.wgsl.code.to_string())).collect();
    };
    let paths = fs::read_dir(folder).expect("the folder can be read").map(|entry| entry.expect("an entry").path());
    let read = |path: &Path| Some((path.file_name()?.to_str()?.to_owned(), fs::read_to_string(path).ok()?));
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "wgsl"))
        .map(|path| read(&path).expect("it is text"))
        .collect()
}

fn main() {
    let mut options = Options::new(Target::Wgsl);
    (options.level, options.target.minify) = (OptLevel::Os, true);
    let profile = &mut options.target.profile;
    (profile.f16, profile.max_storage_buffers, profile.max_shared_bytes) = (true, 29, 64 << 10);
    let compiler = Compiler::new(options);
    let folders = [(); 2].map(|()| tempfile::tempdir().expect("a temporary folder"));
    for (name, text) in shaders() {
        let artifact = compiler.compile([&Source::new(&name, &text)]).unwrap_or_else(|error| panic!("{error}"));
        for (folder, code) in folders.iter().zip([text.into_bytes(), artifact.code]) {
            fs::write(folder.path().join(&name), code).expect("it can be written");
        }
    }

    let mut node = Command::new("node");
    node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hosts/dawn/pipelines.js")).arg(ROUNDS);
    let output = node.args(folders.iter().map(|it| it.path())).stderr(Stdio::inherit()).output().expect("Node runs");
    assert!(output.status.success(), "Dawn failed: run scripts/setup, and source scripts/environment");
    let show = |name: &str, [time, own_time, bytes, own_bytes]: [f64; 4]| {
        println!("{name:34}{time:9}{own_time:9}{:7.2}{bytes:9}{own_bytes:9}{:7.2}", own_time / time, own_bytes / bytes)
    };
    println!("{:34}{:>9}{:>9}{:>7}{:>9}{:>9}{:>7}", "shader", "time", "ours", "ratio", "bytes", "ours", "ratio");
    let mut totals = [0.0; 4];
    for line in String::from_utf8_lossy(&output.stdout).lines() {
        let row: Value = serde_json::from_str(line).expect("a line of JSON");
        let name = row["name"].as_str().expect("a name");
        if row["times"][0].is_null() {
            println!("{name:34}is left out: Dawn makes no pipeline from its source alone");
            continue;
        }
        let time = |at: usize| row["times"][at].as_f64().unwrap_or_else(|| panic!("Dawn refuses {name}"));
        let bytes = |at: usize| fs::metadata(folders[at].path().join(name)).expect("it was written").len() as f64;
        let figures = [time(0), time(1), bytes(0), bytes(1)];
        totals.iter_mut().zip(figures).for_each(|(total, figure)| *total += figure);
        show(name, figures);
    }
    show("all", totals);
}
