//! The manual: README.md, the pages under docs/, and `--help`.

#[cfg(unix)]
mod commands;

use crate::common::tools::project;
use crate::folder::Folder;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use warpline::{Source, ir};

/// The pages whose code in a language is run by another test, and that test's file, which must name the page.
const RUN_ELSEWHERE: &[(&str, &str, &str)] = &[
    ("docs/julia.md", "julia", "bindings/julia/test/manual.jl"),
    ("docs/numba.md", "python", "bindings/python/tests/test_numba.py"),
    ("docs/python.md", "python", "bindings/python/tests/test_examples.py"),
    ("docs/triton.md", "python", "bindings/python/tests/test_triton.py"),
    ("docs/web.md", "js", "bindings/js/test/browser.test.js"),
];

/// The folders of the programs that tests run, and that the manual may therefore quote.
const QUOTABLE: [&str; 6] = ["corpus", "examples", "bindings", "tests", "src", "ir"];

/// Every file under a folder, less what is built or installed.
fn files_under(folder: &Path) -> Vec<PathBuf> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_path_buf()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = entry.file_name().to_string_lossy().into_owned();
            if !name.starts_with('.') && !["target", "node_modules"].contains(&&*name) {
                if entry.file_type().unwrap().is_dir() { &mut folders } else { &mut files }.push(entry.path());
            }
        }
    }
    files.sort();
    files
}

struct Page {
    /// From the project's root.
    name: String,
    text: String,
}

fn pages() -> Vec<Page> {
    let paths = [project("README.md")].into_iter().chain(files_under(&project("docs")));
    let page = |path: PathBuf| Page {
        name: path.strip_prefix(project("")).unwrap().to_string_lossy().replace('\\', "/"),
        text: fs::read_to_string(path).unwrap().replace("\r\n", "\n"),
    };
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).map(page).collect()
}

impl Page {
    /// Each fenced block's language and text.
    fn blocks(&self) -> impl Iterator<Item = (&str, &str)> {
        let fenced = self.text.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
        fenced.map(|(tags, text)| (tags.split(',').next().unwrap(), text))
    }
}

/// Whether a program has these lines in this order, however it is indented and wrapped. Comments may differ.
fn quotes(block: &str, program: &str) -> bool {
    let squeezed = |text: &str| text.replace(|c: char| c.is_whitespace() || c == ',', "");
    let program = squeezed(program);
    let code = block.lines().map(|line| squeezed(line.split("// ").next().unwrap().split("# ").next().unwrap()));
    code.into_iter().try_fold(&program[..], |rest, line| Some(rest.split_once(&line)?.1)).is_some()
}

#[test]
fn each_example_compiles_or_is_quoted_from_a_tested_program() {
    let programs = Vec::from_iter(QUOTABLE.iter().flat_map(|folder| files_under(&project(folder))));
    let is_quoted = |block: &str, extension: &str| {
        let mut candidates = programs.iter().filter(|path| path.extension().is_some_and(|own| own == extension));
        candidates.any(|path| quotes(block, &fs::read_to_string(path).unwrap()))
    };
    let mut faults = Vec::new();
    for page in pages() {
        for (language, block) in page.blocks() {
            let elsewhere = RUN_ELSEWHERE.iter().find(|entry| (entry.0, entry.1) == (&page.name, language));
            let is_checked = match language {
                _ if let Some((_, _, test)) = elsewhere => {
                    fs::read_to_string(project(test)).unwrap().contains(&page.name)
                }
                // Diagrams, grammars and settings are not run. Commands have a test of their own.
                "text" | "toml" | "sh" | "console" => true,
                "wir" | "wgsl" | "ll" => {
                    let module = Source::new(format!("{}.{language}", page.name), block).parse();
                    module.and_then(|module| ir::verify(&module)).map_err(|errors| eprintln!("{errors}")).is_ok()
                }
                "rust" => is_quoted(block, "rs"),
                "python" => is_quoted(block, "py"),
                "cpp" => is_quoted(block, "cu"),
                extension => is_quoted(block, extension),
            };
            faults.extend((!is_checked).then(|| format!("{}: no test runs this `{language}`:\n{block}", page.name)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

/// The `--help` of the command, and of each subcommand.
fn help_texts() -> Vec<String> {
    let folder = Folder::new();
    let overview = folder.run("--help", 0);
    let listed = overview.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help");
    let mut texts = Vec::from_iter(names.map(|name| folder.run(&format!("{name} --help"), 0)));
    assert!(texts.len() > 1, "{overview}");
    texts.push(overview);
    texts
}

fn flags_in(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    words.filter(|word| word.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_alphabetic))).collect()
}

#[test]
fn the_command_s_pages_have_exactly_its_flags() {
    let own_pages =
        pages().into_iter().filter(|page| ["docs/cli.md", "docs/options.md", "docs/running.md"].contains(&&*page.name));
    let (manual, help) = (String::from_iter(own_pages.map(|page| page.text)), help_texts().concat());
    let differing = Vec::from_iter(flags_in(&manual).symmetric_difference(&flags_in(&help)).copied());
    assert!(differing.is_empty(), "only one of the manual and --help has {differing:?}");
}

#[test]
fn each_link_leads_somewhere() {
    let anchor = |heading: &str| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    let mut broken = Vec::new();
    for page in pages() {
        let prose: String = page.text.split("\n```").step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let path =
                if file.is_empty() { project(&page.name) } else { project(&page.name).parent().unwrap().join(file) };
            let text = fs::read_to_string(&path).unwrap_or_default();
            let mut headings =
                text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
            if !path.exists() || !section.is_empty() && !headings.any(|heading| anchor(heading) == section) {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
