//! Files as people save them. Each gives the clean file's result, or a message that names the cause.

use crate::folder::{Folder, LLVM, finish};
use crate::support::{assert_has, storing};
use std::io::Write;

const WGSL: &str = "/* Größe,
  in Metern */
enable\tsubgroups;
@group(0)\t@binding(0) var<storage, read_write> out: u32;
//\t@export
fn one() -> u32 { return 1; }
@compute @workgroup_size(1)
fn main() {
\tout = one();
}";

/// Checks that these contents give `expected` under an awkward name, under no telling name, and on standard input.
#[track_caller]
fn assert_compiles_to(folder: &Folder, name: &str, contents: &[u8], expected: &str) {
    for saved in [format!("Mes données/Kérnel-{}", name.to_uppercase()), "kernel.txt".into()] {
        std::fs::create_dir_all(folder.path().join("Mes données")).unwrap();
        folder.write(&saved, contents);
        assert_eq!(folder.run(&format!("compile {} -t ptx", saved.replace(' ', "+")), 0), expected);
    }
    let mut child = folder.start("compile - -t ptx");
    child.stdin.take().unwrap().write_all(contents).unwrap();
    assert_eq!(finish(child, 0), expected);
}

#[test]
fn text_compiles_alike_in_every_encoding_and_with_any_line_ends() {
    let folder = Folder::new();
    for (name, text) in [("main.ll", LLVM), ("main.wir", storing(1).text()), ("main.wgsl", WGSL)] {
        folder.write(name, format!("{}\n", text.replace('\t', " ")));
        let expected = folder.run(&format!("compile {name} -t ptx"), 0);
        let windows = format!("\u{feff}\r\n{}", text.replace(' ', "\t").replace('\n', " \r\n"));
        let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(windows.encode_utf16().flat_map(bytes));
        let (little, big) = (utf16(u16::to_le_bytes), utf16(u16::to_be_bytes));
        let old_mac = text.replace('\n', "\r");
        for contents in [windows.as_bytes(), old_mac.as_bytes(), &little, &little[2..], &big] {
            assert_compiles_to(&folder, name, contents, &expected);
        }
    }
}

#[test]
fn spirv_compiles_alike_in_both_byte_orders() {
    let folder = Folder::new();
    folder.run("compile main.ll -o main.spv --workgroup-size 1", 0);
    let expected = folder.run("compile main.spv -t ptx", 0);
    let mut bytes = std::fs::read(folder.path().join("main.spv")).unwrap();
    assert_compiles_to(&folder, "main.spv", &bytes, &expected);
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    assert_compiles_to(&folder, "main.spv", &bytes, &expected);
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_need_not_be_unicode() {
    use std::os::unix::ffi::OsStrExt;
    let folder = Folder::new();
    let [input, output] =
        [b"gr\xf6\xdfe.ll", b"caf\xe9.ptx"].map(|name| folder.path().join(std::ffi::OsStr::from_bytes(name)));
    std::fs::write(&input, LLVM).unwrap();
    let mut command = std::process::Command::new(crate::folder::PROGRAM);
    assert!(command.arg("compile").arg(input).arg("-o").arg(&output).status().unwrap().success());
    assert_eq!(std::fs::read_to_string(output).unwrap(), folder.run("compile main.ll -t ptx", 0));
}

#[test]
fn what_is_not_an_input_is_named() {
    let folder = Folder::new();
    let cases: [(&str, &[u8], &[&str]); 10] = [
        ("code.ll", b"BC\xc0\xde\x35\x14", &["bitcode is damaged"]),
        ("kernel.cu", b"__global__ void k() {}", &["CUDA source", "-emit-llvm"]),
        ("blur.comp", b"#version 450\nvoid main() {}", &["GLSL or HLSL", "SPIR-V"]),
        ("latin.ll", b"\n; Gr\xf6\xdfe", &["latin.ll:2", "UTF-8"]),
        ("wide.wir", b"\xff\xfe\0\0w\0\0\0", &["UTF-32"]),
        ("listing.spv", b"; SPIR-V\nOpCapability Shader\n", &["SPIR-V assembly", "spirv-as"]),
        ("redirected.spv", b"\xff\xfe\x03\0\x02\0#\0\x07\0", &["saved as text", "PowerShell"]),
        ("packed.ll", b"\x1f\x8b\x08\0", &["compressed"]),
        ("empty.ll", b"", &["define nothing"]),
        ("empty.wgsl", b"", &["define nothing"]),
    ];
    for (name, contents, parts) in cases {
        folder.write(name, contents);
        assert_has(&folder.run(&format!("compile {name} -t ptx"), 1), parts);
    }
    assert_has(&folder.run("check absent.ll", 1), &["cannot read `absent.ll`"]);
    assert_has(&folder.run("check .", 1), &["cannot read `.`"]);
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::new();
    for words in ["compile - -t ptx", "link -", "run - --grid 1 --block 1 --arg zeros:u32:1"] {
        let mut child = folder.start(words);
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(LLVM.as_bytes()).unwrap();
        assert_eq!(finish(child, 0), "");
    }
    let mut child = folder.start("check -");
    drop(child.stderr.take());
    child.stdin.take().unwrap().write_all(b"nonsense").unwrap();
    finish(child, 1);
}
