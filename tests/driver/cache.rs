//! What the cache may and may not answer.

use crate::common::tools::entries;
use crate::folder::{Folder, PROGRAM, finish};
use crate::hooks::Scripted;
use crate::support::{assert_has, module, storing, text_storing, wir};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use warpline::{Cache, Compiler, Options, Target};

const MIB: usize = 1 << 20;

fn plain() -> Compiler {
    Compiler::new(Options::new(Target::Ptx))
}

/// The files of a cache's folder that hold entries.
fn stored(folder: &Path) -> Vec<PathBuf> {
    entries(folder).into_iter().filter(|path| path.extension().is_some_and(|it| it == "entry")).collect()
}

fn counts(cache: &Cache) -> (u64, u64) {
    (cache.stats().hits, cache.stats().misses)
}

#[test]
fn the_key_is_the_content_of_inputs_options_and_libraries() {
    let cache = Arc::new(Cache::in_memory(MIB));
    let compiler = || plain().with_cache(cache.clone());
    let first = compiler().compile([&storing(1)]).unwrap();
    assert_eq!(compiler().compile([&storing(1)]).unwrap(), first);
    assert_eq!(counts(&cache), (1, 1));

    compiler().compile([&storing(2)]).unwrap();
    let mut newer = Options::new(Target::Ptx);
    newer.target.profile.sm = 90;
    Compiler::new(newer).with_cache(cache.clone()).compile([&storing(1)]).unwrap();
    compiler().with_library(module("global @g size(4) = zero")).unwrap().compile([&storing(1)]).unwrap();
    assert_eq!(counts(&cache), (1, 4));

    let built = [3, 3, 4].map(|number| compiler().compile([module(&text_storing(number))]).unwrap());
    assert!(built[0] == built[1] && built[1] != built[2]);
    assert_eq!(counts(&cache), (2, 6));
}

#[test]
fn hooks_need_a_key_and_each_key_has_its_own_entry() {
    let cache = Arc::new(Cache::in_memory(MIB));
    let compiler = plain().with_cache(cache.clone());
    let compile = |key| {
        let mut hooks = Scripted { key, ..Scripted::default() };
        compiler.build([&storing(1)]).hooks(&mut hooks).compile().map(|_| hooks.calls.join(" "))
    };
    assert_has(&compile(None).unwrap_err().to_string(), &["hooks without a key", "cache_key"]);
    compiler.compile([&storing(1)]).unwrap();
    assert_eq!(compile(Some("one")).unwrap(), "finish linked:0 ir activate");
    assert_eq!(compile(Some("two")).unwrap(), "finish linked:0 ir activate");
    assert_eq!(compile(Some("one")).unwrap(), "activate");
    assert_eq!(counts(&cache), (1, 3));
}

#[test]
fn an_entry_is_stale_once_a_deferred_job_makes_something_else() {
    let folder = tempfile::tempdir().unwrap();
    let request = wir("request.wir", r#"declare kernel @main(ptr) deferred("main")"#);
    let compile = |job: &'static str| {
        let cache = Arc::new(Cache::in_memory(MIB).with_folder(folder.path()).unwrap());
        let mut hooks = Scripted { key: Some("key"), ..Scripted::with_jobs(&[("main", job)]) };
        let artifact = plain().with_cache(cache.clone()).build([&request]).hooks(&mut hooks).compile().unwrap();
        assert_eq!(hooks.calls.iter().filter(|call| *call == "job:main").count(), 1);
        (artifact.text().unwrap().contains("777"), cache.stats().hits)
    };
    let (old, new) = (&*text_storing(1).leak(), &*text_storing(777).leak());
    assert_eq!([old, old, new, new].map(compile), [(false, 0), (false, 1), (true, 0), (true, 1)]);
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    let expected = plain().compile([&storing(1)]).unwrap();
    let hits = || {
        let cache = Arc::new(Cache::in_memory(MIB).with_folder(folder.path()).unwrap());
        assert_eq!(plain().with_cache(cache.clone()).compile([&storing(1)]).unwrap(), expected);
        cache.stats().hits
    };
    assert_eq!([hits(), hits()], [0, 1]);
    let damages: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() - 1),
        |bytes| *bytes.last_mut().unwrap() ^= 1,
        |bytes| bytes[40] ^= 1,
    ];
    for damage in damages {
        let [file] = &stored(folder.path())[..] else { panic!("one entry is one file") };
        let mut bytes = fs::read(file).unwrap();
        damage(&mut bytes);
        fs::write(file, bytes).unwrap();
        assert_eq!([hits(), hits()], [0, 1]);
    }
}

#[test]
fn memory_is_bounded_and_keeps_what_is_in_use() {
    const BOUND: usize = 64 << 10;
    let cache = Arc::new(Cache::in_memory(BOUND));
    let compiler = plain().with_cache(cache.clone());
    for number in 1..=400 {
        compiler.compile([&storing(0)]).unwrap();
        compiler.compile([&storing(number)]).unwrap();
    }
    assert_eq!(counts(&cache), (399, 401));
    assert!((BOUND / 2..=BOUND).contains(&cache.stats().memory_bytes));
    compiler.compile([&storing(1)]).unwrap();
    assert_eq!(counts(&cache), (399, 402));
}

#[test]
fn one_compiler_serves_many_threads() {
    let compiler = plain().with_cache(Cache::in_memory(MIB));
    let compile_all =
        |compiler: &Compiler| Vec::from_iter((0..20).map(|number| compiler.compile([&storing(number)]).unwrap()));
    let expected = compile_all(&plain());
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(compile_all(&compiler), expected));
        }
    });
}

#[test]
fn a_folder_is_made_when_it_is_missing() -> Result<(), warpline::Diagnostics> {
    let parent = tempfile::tempdir().unwrap();
    let (folder, options) = (&parent.path().join("kernels/cache"), Options::new(Target::Ptx));
    let cache = Cache::in_memory(64 << 20).with_folder(folder)?;
    let compiler = Compiler::new(options).with_cache(cache);
    compiler.compile([&storing(1)])?;
    assert_eq!(stored(folder).len(), 1);
    Ok(())
}

#[test]
fn processes_share_a_cache_folder() {
    let folder = Folder::new();
    let expected = folder.run("compile main.ll -t ptx", 0);
    let racers = Vec::from_iter((0..8).map(|_| folder.start("compile main.ll -t ptx --cache-dir cache")));
    racers.into_iter().for_each(|racer| assert_eq!(finish(racer, 0), expected));
    assert_eq!(stored(&folder.path().join("cache")).len(), 1);
    let hit = folder.run("compile main.ll -t ptx --cache-dir cache --timings", 0);
    assert!(hit.starts_with(&expected) && !hit.contains("parse"), "{hit}");
}

#[test]
fn a_folder_is_bounded_and_keeps_what_is_in_use_and_what_is_not_its_own() {
    const ENTRIES: usize = 16;
    let folder = tempfile::tempdir().unwrap();
    let others = ["notes.txt", "warpline-notes", &"0".repeat(64)].map(|name| folder.path().join(name));
    others.iter().for_each(|path| fs::write(path, [0; 100_000]).unwrap());
    let open =
        |entries| Arc::new(Cache::in_memory(0).with_bounded_folder(folder.path(), entries as u64 * 4096).unwrap());
    let cache = open(ENTRIES);
    let compiler = plain().with_cache(cache.clone());
    for number in 1..=100 {
        compiler.compile([&storing(0)]).unwrap();
        compiler.compile([&storing(number)]).unwrap();
        assert!(stored(folder.path()).len() <= ENTRIES);
    }
    assert_eq!(counts(&cache), (99, 101));
    assert!(stored(folder.path()).len() > ENTRIES / 2);

    fs::remove_file(folder.path().join("warpline-tally")).unwrap();
    plain().with_cache(open(4)).compile([&storing(101)]).unwrap();
    assert_eq!(stored(folder.path()).len(), 4);
    assert!(others.iter().all(|path| path.exists()));
}

#[test]
fn writers_that_evict_each_other_s_entries_still_get_the_right_code() {
    let folder = tempfile::tempdir().unwrap();
    let compile_all =
        |compiler: Compiler| Vec::from_iter((0..60).map(|number| compiler.compile([&storing(number % 20)]).unwrap()));
    let expected = compile_all(plain());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            let cache = Cache::in_memory(0).with_bounded_folder(folder.path(), 8 * 4096).unwrap();
            scope.spawn(|| assert_eq!(compile_all(plain().with_cache(cache)), expected));
        }
    });
    assert!(stored(folder.path()).len() <= 16);
}

#[cfg(target_os = "linux")]
#[test]
fn another_build_with_the_same_size_and_date_gets_no_entry_of_this_one() {
    let folder = Folder::new();
    let copied = std::process::Command::new("cp").args(["-p", PROGRAM]).arg(folder.path().join("other")).status();
    assert!(copied.unwrap().success());
    for (program, expected) in [(PROGRAM.into(), 1), (PROGRAM.into(), 1), (folder.path().join("other"), 2)] {
        let mut command = std::process::Command::new::<PathBuf>(program);
        command.args(["compile", "main.ll", "-o", "main.ptx", "--cache-dir", "cache"]).current_dir(folder.path());
        assert!(command.status().unwrap().success());
        assert_eq!(stored(&folder.path().join("cache")).len(), expected);
    }
}
