//! WESL's imports and conditions.

use crate::{launch_of, tools, words};
use warpline::run::interpret;
use warpline::{Cache, Compiler, Input, Options, Source, Target};

const MAIN: &str = "
    import package::util::{scale, tables as t};
    @if(FAST && !EXACT) import noise::fast::hash;
    @elif(EXACT) import noise::exact::hash;
    struct Pair { a: u32, @if(WIDE) b: u32 }
    @group(constants::GROUP) @binding(0) var<storage, read_write> out: array<u32>;
    @compute @workgroup_size(1) fn main() {
        @if(WIDE) { let pair = Pair(1, TWO); }
        @else let pair = Pair(3);
        out[0] = scale(pair.a) + t::PRIMES[1] + hash();
    }
    @if(WIDE) { const ONE = 1; const TWO = 2 * ONE; } @else { @if(WIDE) const ONE = missing; }";

fn files() -> [Source; 5] {
    [
        ("app/main.wesl", MAIN),
        (
            "app/util.wesl",
            "fn scale(x: u32) -> u32 { return x * super::util::tables::TEN; } fn unused() { missing(); }",
        ),
        ("app/util/tables.wesl", "const TEN = 10; const PRIMES = array(2, 300);"),
        ("lib/fast.wesl", "fn scale() -> u32 { return 1000; } fn hash() -> u32 { return scale(); }"),
        ("lib/exact.wesl", "import package::fast; fn hash() -> u32 { return 2 * fast::hash(); }"),
    ]
    .map(|(name, text)| Source::new(name, text))
}

fn options(defines: &str) -> Options {
    let mut options = Options::new(Target::Wir);
    (options.defines, options.packages) = (defines.split(' ').map(String::from).collect(), vec!["noise=lib".into()]);
    options
}

fn result<'a>(compiler: &'a Compiler, inputs: impl IntoIterator<Item: Into<Input<'a>>>) -> Result<u32, String> {
    let (module, mut launch) = (compiler.build(inputs).optimized(), launch_of(1, 1, [vec![0; 4]]));
    interpret(&module.map_err(|error| error.to_string())?, &mut launch).unwrap();
    Ok(words(&launch.buffers[0])[0])
}

#[test]
fn features_choose_the_code_and_imports_come_from_the_inputs() {
    let run = |defines| result(&Compiler::new(options(defines)), &files());
    assert_eq!(run("GROUP=0 FAST"), Ok(1330));
    assert_eq!(run("GROUP=0 FAST EXACT WIDE"), Ok(2310));
    assert_eq!(run("GROUP=0 FAST EXACT EXACT=false"), Ok(1330));
    assert!(run("GROUP=0").unwrap_err().starts_with("app/main.wesl:10:49: error: `hash` is not declared"));
    assert!(run("FAST").unwrap_err().contains("`constants` does not declare `GROUP`"));
    assert!(run("GROUP=0;").unwrap_err().contains("invalid options"));
}

#[test]
fn imports_come_from_a_callback() {
    let (files, options) = (files(), options("GROUP=0 FAST"));
    let module = files[0].parse_wesl(&options, |name| Ok(files.iter().find(|file| file.name() == name).cloned()));
    assert_eq!(result(&Compiler::new(options.clone()), [module.unwrap()]), Ok(1330));
    let error = files[0].parse_wesl(&options, |_| Ok(None)).unwrap_err().to_string();
    assert!(error.starts_with("app/main.wesl:10:18: error: this needs the module `app/util.wesl`"), "{error}");
}

#[test]
fn a_file_imports_files_and_no_cache_hides_a_change_in_them() {
    let folder = tools::scratch();
    let text = "import super::size::SIZE; @compute @workgroup_size(SIZE) fn main() {}";
    let path = tools::write(folder.path().join("main.wesl"), text);
    let (main, compiler) =
        (Source::read(&path).unwrap(), Compiler::new(Options::new(Target::Wgsl)).with_cache(Cache::in_memory(1 << 20)));
    let size_with = |module| {
        tools::write(folder.path().join("size.wgsl"), module);
        compiler.compile([&main]).map(|artifact| artifact.reflection.kernels[0].workgroup_size[0].value)
    };
    assert_eq!((size_with("const SIZE = 4;").unwrap(), size_with("const SIZE = 8;").unwrap()), (4, 8));
    assert!(size_with("\nconst SIZE = x;").unwrap_err().to_string().contains("size.wgsl:2:14: error: `x`"));
    assert!(Source::new(path.to_str().unwrap(), text).parse().unwrap_err().to_string().contains("not found"));
}
