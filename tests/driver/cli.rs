//! The command line: exit codes, messages and outputs.

use crate::common::skip;
use crate::folder::Folder;
use crate::support::assert_has;
use serde_json::{Value, json};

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
        ("compile main.ll -t ptx -O7", "-O0, -O2 and -Os"),
        ("compile main.ll -t ptx --source-map out.map", "--source-map is for WGSL"),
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
}

#[test]
fn dumps_and_timings_reach_both_back_ends() {
    let folder = Folder::new();
    assert_has(
        &folder.run("check main.ll -t ptx --dump-after legalize-ptx,write-ptx --timings --verify-each", 0),
        &["; after legalize-ptx\nkernel @main", "; after write-ptx\n.version", "\nexpand-atomics ", "\nwrite-ptx "],
    );
    assert_has(
        &folder.run("check main.ll -t wgsl --dump-after structure,write-ptx --timings --verify-each", 0),
        &[
            "; after structure\nroot(0)",
            "elem_store",
            "\nresolve-pointers ",
            "\nwrite-wgsl ",
            "`write-ptx` did not run",
        ],
    );
    assert_has(&folder.run("check main.ll --dump-after nothing", 2), &["'nothing'", "optimize", "resolve-pointers"]);
}

#[test]
fn diagnostics_can_be_json() {
    let folder = Folder::new();
    let lines =
        |words, status| Vec::from_iter(folder.run(words, status).lines().map(|line| line.parse::<Value>().unwrap()));
    folder.write("bad.wir", "wir 1\nkernel @main() {\n  jump nowhere\n}");
    let errors = lines("check bad.wir --diagnostics json", 1);
    assert_eq!(errors[0]["place"], json!({ "file": "bad.wir", "line": 3, "column": 8 }));
    assert_eq!((errors.len(), &errors[0]["severity"]), (1, &json!("error")));
    assert_has(errors[0]["message"].as_str().unwrap(), &["nowhere"]);

    let clash = &lines("--diagnostics json check main.ll main.wir", 1)[0];
    assert!(clash["notes"][0]["place"]["file"].is_string() && clash["help"].is_string(), "{clash}");
    assert_has(lines("compile main.ll --diagnostics json", 2)[0]["message"].as_str().unwrap(), &["no target"]);
    assert_has(lines("check --diagnostics json --nonsense", 2)[0]["message"].as_str().unwrap(), &["--nonsense"]);
}

#[test]
fn completions_know_each_subcommand_s_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert_has(&Folder::new().run(&format!("completions {shell}"), 0), &["reduce", "workgroup-size", "max-steps"]);
    }
}

#[test]
fn a_listed_device_has_the_flags_that_compile_for_it() {
    let folder = Folder::new();
    let list = folder.run("devices", 0);
    assert_has(&list, &["interp ", "\nvulkan ", "\nwebgpu ", "\ncuda "]);
    let devices = Vec::from_iter(list.lines().map(str::trim).filter(|line| line.starts_with("--target")));
    if devices.len() < 2 {
        skip(&list);
    }
    devices.iter().for_each(|flags| _ = folder.run(&format!("check main.ll {flags}"), 0));
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_colour_unless_it_is_declined() {
    let folder = Folder::new();
    for (no_color, is_coloured) in [("", true), ("1", false)] {
        // `script` runs a command on a terminal of its own.
        let mut script = std::process::Command::new("script");
        script.args(["-qc", "\"$WARPLINE\" check absent.ll", "/dev/null"]).current_dir(folder.path());
        let Ok(output) = script.env("WARPLINE", crate::folder::PROGRAM).env("NO_COLOR", no_color).output() else {
            return skip("script is not installed");
        };
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(text.contains("absent.ll") && text.contains("\x1b[1;31merror") == is_coloured, "{text}");
    }
}
