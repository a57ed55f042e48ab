//! Programs that the compiler once got wrong, in the folder `finds`. Each kernel `main(out)` runs as one thread, and
//! leaves in `out` the word that its `; expect:` line gives.

use crate::common::gpus;
use crate::{LEVELS, interpreted, legalized_for_ptx, options, tools};
use warpline::run::Launch;
use warpline::{Compiler, Source, Target, TargetOptions};

#[test]
fn each_find_gives_its_word_everywhere() {
    for path in tools::entries(&tools::project("tests/properties/finds")) {
        let source = Source::read(path).unwrap();
        let word = source.text().lines().find_map(|line| line.strip_prefix("; expect: ")?.parse::<i32>().ok());
        let mut launch = Launch::new("main", [1; 3], [1; 3]);
        launch.push_buffer(vec![0; 64]);
        let check = |done: Launch, host: &str| {
            assert_eq!(done.buffers[0][..4], word.unwrap().to_le_bytes(), "{} on {host}", source.name());
        };
        for level in LEVELS {
            let ptx = TargetOptions::new(Target::Ptx);
            let module = Compiler::new(options(ptx.clone(), level)).build([&source]).optimized().unwrap();
            check(interpreted(&module, launch.clone()).unwrap(), "the interpreter");
            let module = legalized_for_ptx(module, &ptx).unwrap();
            check(interpreted(&module, launch.clone()).unwrap(), "the interpreter, as PTX");
            for gpu in gpus().iter_mut() {
                let artifact = Compiler::new(options(gpu.options_for(&launch), level)).compile([&source]).unwrap();
                let mut done = launch.clone();
                gpu.launch(&artifact, &mut done).unwrap();
                check(done, artifact.reflection.target.name());
            }
        }
    }
}
