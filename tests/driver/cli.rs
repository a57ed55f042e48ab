//! The command line: exit codes, messages, and files as people save them.

use crate::cache::{files, storing};
use crate::support::assert_has;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

const LLVM: &str = "; Größe\ndefine ptx_kernel void @main(ptr %out) {\n\tstore i32 1, ptr %out\n\tret void\n}";

/// A folder with `main.wir` and `main.ll`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("main.wir", storing(1).text());
        folder.write("main.ll", LLVM);
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.0.path().join(name)).unwrap()).into()
    }

    fn start(&self, words: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warpline"));
        command.args(words.split(' ')).current_dir(&self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Standard output, then standard error.
    #[track_caller]
    fn run(&self, words: &str, status: i32) -> String {
        finish(self.start(words), status)
    }
}

#[track_caller]
fn finish(child: Child, status: i32) -> String {
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

#[test]
fn the_extension_chooses_the_target() {
    let folder = Folder::new();
    for (output, sign) in [
        ("a.PTX", ".entry"),
        ("a.wgsl", "@compute"),
        ("a.metal", "metal_stdlib"),
        ("a.spv", "\x03\x02#\x07"),
        ("a.wir", "wir 1"),
    ] {
        assert_eq!(folder.run(&format!("compile main.ll -o {output} --reflect a.json"), 0), "");
        assert_has(&folder.read(output), &[sign]);
        assert_has(&folder.read("a.json"), &[r#""name": "main""#, r#""coroutines": []"#]);
    }
    assert_has(&folder.run("compile main.ll --target ptx --arch sm_90", 0), &[".target sm_90"]);
}

#[test]
fn wrong_usage_is_status_2() {
    let folder = Folder::new();
    for (words, sign) in [
        ("compile main.ll -o out.txt", "--target"),
        ("compile main.ll -t ptx -O7", "-O0 and -O2"),
        ("compile main.ll -t ptx --arch sm_52", "sm_70"),
        ("compile main.ll -t ptx --workgroup-size 0", "positive"),
        ("compile main.ll -t ptx --specialize n", "NAME=VALUE"),
        ("compile main.ll -o a.ptx --reflect a.ptx", "same place"),
        ("compile main.wir -o ./main.wir", "is an input"),
        ("check - -", "only once"),
        ("check", "INPUT"),
    ] {
        assert_has(&folder.run(words, 2), &[sign]);
    }
}

#[test]
fn an_error_shows_its_line_with_a_caret() {
    let folder = Folder::new();
    folder.write("bad.wir", "wir 1\r\nkernel @main() {\r\n\tjump nowhere\r\n}");
    let text = folder.run("check bad.wir", 1);
    assert_has(&text, &["bad.wir:3:7: error:", "\n    3 |     jump nowhere\n      |          ^\n"]);
    assert!(!text.contains('\x1b'), "a pipe gets no colour");
}

#[test]
fn what_is_not_an_input_is_named() {
    let folder = Folder::new();
    folder.write("code.ll", b"BC\xc0\xde\x35\x14");
    folder.write("kernel.cu", "__global__ void k() {}");
    folder.write("latin.ll", b"\n; Gr\xf6\xdfe");
    folder.write("empty.ll", "");
    assert_has(&folder.run("check code.ll", 1), &["bitcode", "llvm-dis"]);
    assert_has(&folder.run("check kernel.cu", 1), &["CUDA source", "-emit-llvm"]);
    assert_has(&folder.run("check latin.ll", 1), &["latin.ll:2", "UTF-8"]);
    assert_has(&folder.run("check absent.ll", 1), &["cannot read `absent.ll`"]);
    assert_has(&folder.run("compile empty.ll -t ptx", 1), &["define nothing"]);
}

#[test]
fn files_as_people_save_them_compile_alike() {
    let folder = Folder::new();
    for (name, text) in [("main.ll", LLVM), ("main.wir", storing(1).text())] {
        let expected = folder.run(&format!("compile {name} -t ptx"), 0);
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(windows.encode_utf16().flat_map(bytes));
        for contents in [windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            for saved in [format!("Kérnel-{}", name.to_uppercase()), "kernel.txt".into()] {
                folder.write(&saved, &contents);
                assert_eq!(folder.run(&format!("compile {saved} -t ptx"), 0), expected);
            }
            let mut child = folder.start("compile - -t ptx");
            child.stdin.take().unwrap().write_all(&contents).unwrap();
            assert_eq!(finish(child, 0), expected);
        }
    }
}

#[test]
fn a_failed_run_leaves_every_file_as_it_was() {
    let folder = Folder::new();
    folder.write("out.ptx", "old");
    folder.run("compile main.ll main.wir -o out.ptx", 1);
    assert_has(
        &folder.run("compile main.ll -o out.ptx --reflect absent/out.json", 1),
        &["cannot write `absent/out.json`"],
    );
    assert_eq!((folder.read("out.ptx").as_str(), files(folder.0.path()).len()), ("old", 3));
    folder.run("compile main.ll -o out.ptx", 0);
    assert_has(&folder.read("out.ptx"), &[".entry"]);
    assert_eq!(files(folder.0.path()).len(), 3);
}

#[cfg(unix)]
#[test]
fn devices_links_and_closed_pipes_take_output() {
    let folder = Folder::new();
    assert_eq!(folder.run("compile main.ll -t ptx -o /dev/null", 0), "");
    assert!(!Path::new("/dev/null").is_file());
    folder.write("real.ptx", "old");
    std::os::unix::fs::symlink("real.ptx", folder.0.path().join("link.ptx")).unwrap();
    folder.run("compile main.ll -o link.ptx", 0);
    assert_has(&folder.read("real.ptx"), &[".entry"]);

    let mut child = folder.start("compile - -t ptx");
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(LLVM.as_bytes()).unwrap();
    assert_eq!(finish(child, 0), "");
}

#[test]
fn processes_share_a_cache_folder() {
    let folder = Folder::new();
    let expected = folder.run("compile main.ll -t ptx", 0);
    let racers = Vec::from_iter((0..8).map(|_| folder.start("compile main.ll -t ptx --cache-dir cache")));
    racers.into_iter().for_each(|racer| assert_eq!(finish(racer, 0), expected));
    assert_eq!(files(&folder.0.path().join("cache")).len(), 1);
    let hit = folder.run("compile main.ll -t ptx --cache-dir cache --timings", 0);
    assert!(hit.starts_with(&expected) && !hit.contains("parse"), "{hit}");
}

#[test]
fn link_dumps_and_the_other_flags_reach_the_compiler() {
    let folder = Folder::new();
    folder.write("caller.wir", "wir 1\ndeclare func @f(i32)\nkernel @k(%n: i32) {\n  call @f(%n)\n  return\n}");
    folder.write(
        "callee.wir",
        "wir 1\nfunc @f(%n: i32) {\n  switch %n, ok, 3: bad\nbad:\n  raise \"no\"\nok:\n  return\n}",
    );
    let linked = folder.run("link caller.wir callee.wir main.wir --kernel k --internalize", 0);
    assert!(linked.contains("internal func @f") && !linked.contains("@main"), "{linked}");
    assert_has(
        &folder.run("check caller.wir -l callee.wir --forbid exceptions", 1),
        &["callee.wir:5:3", "raise \"no\""],
    );
    folder.run("check caller.wir -l callee.wir --forbid exceptions --specialize n=2", 0);
    assert_has(
        &folder.run("check main.ll --dump-after parse,convert --timings", 0),
        &["; after parse", "; after convert", "total"],
    );
    assert_has(&folder.run("check main.ll --dump-after nothing", 0), &["no stage or pass called `nothing`"]);
}
