//! Running each command of the manual in a shell, as a reader would.

use super::{files_under, help_texts, pages};
use crate::common::skip;
use crate::common::tools::{find, project};
use crate::folder::{Folder, PROGRAM};
use crate::libdevice::find_libdevice;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};
use warpline::run::{Gpu, GpuKind};

/// A command with one of these in it is not run here. No other is left out.
const LEFT_OUT: [(&str, &[&str]); 3] = [
    ("set-up", &["cargo build", "cargo install", "cargo add", "cargo test", "pip install", "npm install", "scripts/"]),
    ("a benchmark", &["cargo bench", "benches/"]),
    ("for an NVIDIA GPU", &["--on cuda"]),
];

/// A folder with examples/, and the files that stand for the reader's own.
struct Reader(Folder);

impl Reader {
    fn new() -> Self {
        let folder = Folder::new();
        symlink(project("examples"), folder.path().join("examples")).unwrap();
        for file in files_under(&project("tests/driver/manual/files")) {
            fs::copy(&file, folder.path().join(file.file_name().unwrap())).unwrap();
        }
        folder.run("run kernel.ll --grid 1 --block 1 --arg 0 --arg iota:f32:256 --out-dir .", 0);
        fs::rename(folder.path().join("arg1.npy"), folder.path().join("x.npy")).unwrap();
        fs::create_dir(folder.path().join("bin")).unwrap();
        symlink(PROGRAM, folder.path().join("bin/warpline")).unwrap();
        for tool in ["clang++", "llvm-dis"] {
            find_llvm_tool(tool).inspect(|path| symlink(path, folder.path().join("bin").join(tool)).unwrap());
        }
        Self(folder)
    }

    /// Runs the commands in order, and compares what each prints if that is given.
    fn run_all<'a>(&self, origin: &str, commands: impl IntoIterator<Item = (&'a str, Option<&'a str>)>) {
        for (line, expected) in commands {
            let line = line.replace("cargo run --release -- ", "warpline ");
            if let Some((kind, _)) = LEFT_OUT.iter().find(|(_, signs)| signs.iter().any(|sign| line.contains(sign))) {
                println!("{origin}: left out, as it is {kind}: {line}");
            } else if let Some((_, rest)) = line.split_once("--example ").filter(|_| line.starts_with("cargo run")) {
                let entry = format!("name = \"{}\"\ntest = true", rest.split(' ').next().unwrap());
                assert!(fs::read_to_string(project("Cargo.toml")).unwrap().contains(&entry), "no test runs `{line}`");
            } else if let Some(missing) = missing_for(&line) {
                return skip(format!("{origin}: `{line}` needs {missing}"));
            } else {
                let printed = self.shell(&line).unwrap_or_else(|error| panic!("{origin}: {line}\n{error}"));
                assert!(expected.is_none_or(|text| text.trim() == printed.trim()), "{origin}: {line}\n{printed}");
            }
        }
    }

    fn shell(&self, line: &str) -> Result<String, String> {
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([self.0.path().join("bin")].into_iter().chain(env::split_paths(&path))).unwrap();
        let cuda = find_libdevice_home(line);
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("exec 2>&1; {line}")]).current_dir(self.0.path());
        let output = shell.env("PATH", path).envs(cuda.map(|home| ("CUDA_HOME", home))).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        if output.status.success() { Ok(printed) } else { Err(printed) }
    }
}

fn find_libdevice_home(line: &str) -> Option<PathBuf> {
    line.contains("CUDA_HOME").then(find_libdevice)??.ancestors().nth(3).map(PathBuf::from)
}

/// One of LLVM's tools, with or without the version in its name.
fn find_llvm_tool(name: &str) -> Option<PathBuf> {
    find(&format!("{name}-22")).or_else(|_| find(name)).ok()
}

/// What this machine lacks to run a command. In CI that is a failure.
fn missing_for(line: &str) -> Option<&'static str> {
    let lacks = |kind: GpuKind| line.contains(&format!("--on {}", kind.name())) && Gpu::open(kind).is_err();
    let tool =
        ["clang++", "llvm-dis"].into_iter().find(|tool| line.starts_with(tool) && find_llvm_tool(tool).is_none());
    tool.or([GpuKind::Vulkan, GpuKind::WebGpu].into_iter().find(|&kind| lacks(kind)).map(GpuKind::name))
        .or((line.contains("CUDA_HOME") && find_libdevice_home(line).is_none()).then_some("libdevice"))
}

#[test]
fn each_page_s_commands_work() {
    for page in pages() {
        let mut commands = Vec::new();
        let blocks =
            Vec::from_iter(page.blocks().map(|(language, block)| (language, format!("\n{block}").replace("\\\n", ""))));
        for (language, block) in &blocks {
            match *language {
                "sh" => commands.extend(block.lines().filter(|line| !line.is_empty()).map(|line| (line, None))),
                "console" => commands.extend(block.split("\n$ ").skip(1).map(|exchange| {
                    let (line, printed) = exchange.split_once('\n').unwrap_or((exchange, ""));
                    (line, Some(printed))
                })),
                _ => {}
            }
        }
        if !commands.is_empty() {
            Reader::new().run_all(&page.name, commands);
        }
    }
}

#[test]
fn the_examples_of_help_work() {
    let texts = help_texts();
    let examples = texts.iter().flat_map(|text| text.lines().filter_map(|line| line.strip_prefix("  ")));
    let examples = Vec::from_iter(examples.filter(|line| line.starts_with("warpline ")).map(|line| (line, None)));
    assert!(examples.len() >= texts.len());
    Reader::new().run_all("--help", examples);
}
