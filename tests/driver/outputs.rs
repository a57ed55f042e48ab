//! The command's output files: what they replace, and what they never do.

use crate::common::tools::entries;
use crate::folder::Folder;
use crate::support::assert_has;

#[test]
fn a_failed_run_leaves_every_file_as_it_was() {
    let folder = Folder::new();
    folder.write("out.ptx", "old");
    folder.run("compile main.ll main.wir -o out.ptx", 1);
    assert_has(
        &folder.run("compile main.ll -o out.ptx --reflect absent/out.json", 1),
        &["cannot write `absent/out.json`"],
    );
    assert_eq!((folder.read("out.ptx").as_str(), entries(folder.path()).len()), ("old", 3));
    folder.run("compile main.ll -o out.ptx", 0);
    assert_has(&folder.read("out.ptx"), &[".entry"]);
    assert_eq!(entries(folder.path()).len(), 3);
}

#[cfg(unix)]
#[test]
fn devices_and_links_take_output() {
    let folder = Folder::new();
    assert_eq!(folder.run("compile main.ll -t ptx -o /dev/null", 0), "");
    assert!(!std::path::Path::new("/dev/null").is_file());
    folder.write("real.ptx", "old");
    std::os::unix::fs::symlink("real.ptx", folder.path().join("link.ptx")).unwrap();
    folder.run("compile main.ll -o link.ptx", 0);
    assert_has(&folder.read("real.ptx"), &[".entry"]);
    std::fs::remove_file(folder.path().join("real.ptx")).unwrap();
    folder.run("compile main.ll -o link.ptx", 0);
    assert_has(&folder.read("real.ptx"), &[".entry"]);
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    let path = folder.path().join("out.ptx");
    // The usual umask cuts the last of these.
    for mode in [0o600, 0o644, 0o777] {
        folder.write("out.ptx", "old");
        std::fs::set_permissions(&path, PermissionsExt::from_mode(mode)).unwrap();
        folder.run("compile main.ll -o out.ptx", 0);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}

#[cfg(unix)]
#[test]
fn no_output_replaces_an_input_under_any_name() {
    let folder = Folder::new();
    let at = |name| folder.path().join(name);
    folder.write("seed.wir", "wir 1\nglobal @seed size(16) externally_initialized = zero");
    let run = "run main.wir seed.wir --grid 1 --block 1";
    folder.run(&format!("{run} --arg zeros:u32:2x2 --out-dir arrays"), 0);
    std::os::unix::fs::symlink("main.wir", at("soft.wir")).unwrap();
    std::os::unix::fs::symlink("arrays", at("linked")).unwrap();
    std::fs::hard_link(at("main.wir"), at("hard.wir")).unwrap();
    let contents = || ["main.wir", "seed.wir", "arrays/arg0.npy"].map(|name| folder.read(name));
    let before = contents();
    for words in [
        "compile soft.wir -o main.wir".into(),
        "compile main.wir -o soft.wir".into(),
        "compile main.wir -o hard.wir".into(),
        "compile main.wir -o absent/../main.wir".into(),
        "compile main.wir -t ptx --reflect soft.wir".into(),
        "compile main.ll -l soft.wir -o main.wir".into(),
        "link hard.wir -o main.wir".into(),
        "reduce soft.wir -o main.wir -- false".into(),
        format!("{run} --arg zeros:u32:2x2 --png 0=soft.wir"),
        format!("{run} --arg arrays/arg0.npy --png 0=linked/arg0.npy"),
        format!("{run} --arg arrays/arg0.npy --out-dir linked"),
        format!("{run} --arg zeros:u32:1 --global seed=linked/arg0.npy --out-dir arrays"),
    ] {
        assert_has(&folder.run(&words, 2), &["is an input"]);
    }
    let source = || std::fs::File::options().read(true).append(true).open(at("main.wir")).unwrap();
    let from_stdin = folder.command().args(["link", "-", "-o", "main.wir"]).stdin(source()).output();
    let to_stdout = folder.command().args(["link", "main.wir"]).stdout(source()).output();
    assert_eq!([from_stdin, to_stdout].map(|output| output.unwrap().status.code()), [Some(2); 2]);
    assert_eq!(contents(), before);
}

#[cfg(unix)]
#[test]
fn no_two_outputs_share_a_file_under_any_names() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("new.ptx", folder.path().join("dangling")).unwrap();
    let run = "run main.wir --grid 1 --block 1 --arg zeros:u32:2x2";
    for words in [
        "compile main.wir -o new.ptx --reflect ./new.ptx".into(),
        "compile main.wir -o new.ptx --reflect dangling".into(),
        "compile main.wir -t ptx -o main.ll --reflect ./main.ll".into(),
        "compile main.wir -t ptx --reflect /dev/stdout".into(),
        format!("{run} --png 0=a.png --png 0=./a.png"),
        format!("{run} --png 0=new/arg0.npy --out-dir ./new"),
    ] {
        assert_has(&folder.run(&words, 2), &["name the same place"]);
    }
    assert_eq!(entries(folder.path()).len(), 3);
    folder.run("compile main.wir -t ptx -o /dev/null --reflect /dev/null", 0);
}
