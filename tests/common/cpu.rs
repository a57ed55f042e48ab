//! Programs that run a grid on CPU threads, and the reference run of a CUDA C++ case.

use super::clang::CLANG;
use super::tools::{self, Outcome};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use warpline::run::{Arg, Launch};

const FLAGS: &str = "-std=c++20 -w -pthread -ffp-contract=off -fno-strict-aliasing";

/// A command that builds the sources added to it with tests/hosts/cpu, as `program` in `folder`.
pub fn compiler(folder: &Path) -> Outcome<Command> {
    let host = tools::project("tests/hosts/cpu");
    let runtime = tools::cached("grid", FLAGS, |folder| {
        let mut command = tools::command(CLANG, FLAGS)?;
        tools::output(command.args(["-O1", "-c"]).arg(host.join("grid.cpp")).current_dir(folder)).map(drop)
    })?;
    let mut command = tools::command(CLANG, FLAGS)?;
    command.arg(runtime.join("grid.o")).arg("-I").arg(host).arg("-o").arg(folder.join("program")).args(["-x", "c++"]);
    Ok(command)
}

/// Writes each of `contents` to a file named by its position.
pub fn write_files<'a>(folder: &Path, contents: impl IntoIterator<Item = &'a Vec<u8>>) -> Vec<PathBuf> {
    contents.into_iter().enumerate().map(|(i, bytes)| tools::write(folder.join(i.to_string()), bytes)).collect()
}

pub fn read_files(folder: &Path, contents: &mut [Vec<u8>]) {
    contents.iter_mut().enumerate().for_each(|(i, bytes)| *bytes = tools::read(&folder.join(i.to_string())));
}

/// Runs the folder's `program`, which updates `files` in place. Returns what it printed.
pub fn run(folder: &Path, launch: &Launch, files: &[PathBuf]) -> Outcome<String> {
    let sizes = launch.grid.iter().chain(&launch.block).map(u32::to_string);
    tools::output(Command::new(folder.join("program")).args(sizes).args(files))
}

/// The main file of a reference program, and its data: the buffers, then the arguments, then the globals.
fn reference_program(source: &Path, launch: &Launch) -> (String, Vec<Vec<u8>>) {
    let (mut data, mut prepare) = (launch.buffers.clone(), String::new());
    for arg in &launch.args {
        let (bytes, addresses) = match arg {
            Arg::Bytes(bytes) => (bytes.clone(), Vec::new()),
            Arg::Buffer(buffer) => (vec![0; 8], vec![(0, *buffer)]),
            Arg::Struct { bytes, buffers } => (bytes.clone(), buffers.clone()),
            other => panic!("cannot pass {other:?} on the CPU"),
        };
        for (offset, buffer) in addresses {
            writeln!(prepare, "__builtin_memcpy(files[{}] + {offset}, &files[{buffer}], 8);", data.len()).unwrap();
        }
        data.push(bytes);
    }
    for (name, bytes) in &launch.globals {
        let (file, size) = (data.len(), bytes.len());
        writeln!(prepare, "__builtin_memcpy(dlsym(RTLD_DEFAULT, {name:?}), files[{file}], {size});").unwrap();
        data.push(bytes.clone());
    }
    let (kernel, first_argument) = (&launch.kernel, launch.buffers.len());
    let main = format!(
        "#include {source:?}\nvoid grid::prepare(char **files) {{\n{prepare}}}\n\
         void grid::run_thread(char **files) {{ host::call(::{kernel}, files + {first_argument}); }}\n"
    );
    (main, data)
}

/// Does the launch by compiling its CUDA C++ for the CPU, so the results owe nothing to Warpline.
pub fn reference(sources: &[PathBuf], launch: &mut Launch) -> Outcome {
    let (main, data) = reference_program(&sources[0], launch);
    let texts = Vec::from_iter(sources.iter().map(|source| tools::read(source)));
    let folder = tools::cached("reference", (&main, &data, texts, launch.grid, launch.block), |folder| {
        let mut command = compiler(folder)?;
        command.args(["-O1", "-rdynamic", "-I"]).arg(tools::project("tests/cases/include"));
        tools::output(command.arg(tools::write(folder.join("main.cpp"), &main)).args(&sources[1..]))?;
        tools::write(folder.join("printed"), run(folder, launch, &write_files(folder, &data))?);
        Ok(())
    })?;
    read_files(&folder, &mut launch.buffers);
    launch.printed = String::from_utf8_lossy(&tools::read(&folder.join("printed"))).into_owned();
    Ok(())
}
