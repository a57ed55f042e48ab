//! A scratch folder in which the command is run.

use crate::support::storing;
use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_warpline");

pub const LLVM: &str = "; Größe\ndefine ptx_kernel void @main(ptr %out) {\n\tstore i32 1, ptr %out\n\tret void\n}";

/// A folder with `main.wir` and `main.ll`.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("main.wir", storing(1).text());
        folder.write("main.ll", LLVM);
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path().join(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path().join(name)).unwrap()).into()
    }

    /// The program, to be run here.
    pub fn command(&self) -> Command {
        let mut command = Command::new(PROGRAM);
        command.current_dir(&self.0);
        command
    }

    /// The word `warpline` stands for the program's path, and `+` for a space within a word.
    pub fn start(&self, words: &str) -> Child {
        let mut command = self.command();
        command.args(
            words.split(' ').map(|word| if word == "warpline" { PROGRAM.into() } else { word.replace('+', " ") }),
        );
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    /// Standard output, then standard error.
    #[track_caller]
    pub fn run(&self, words: &str, status: i32) -> String {
        finish(self.start(words), status)
    }
}

#[track_caller]
pub fn finish(child: Child, status: i32) -> String {
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}
