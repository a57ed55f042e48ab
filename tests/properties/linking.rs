//! How a program is cut into modules, and the order in which they are linked, change nothing.

use crate::campaign::check;
use crate::{Explain, LEVELS, agree, compile, interpreted, options, reference};
use warpline::ir::Linkage;
use warpline::{Compiler, OptLevel, Policy, Target, TargetOptions};

#[test]
fn modules_and_jobs_link_in_any_order_to_the_same_result() {
    check(120, Target::Wir, |program, seed| {
        let (mut random, (mut sources, mut jobs)) = (fastrand::Rng::with_seed(seed), program.split());
        random.shuffle(&mut sources);
        let mut options = options(TargetOptions::new(Target::Wir), LEVELS[random.usize(..2)]);
        let is_external = random.bool();
        options.policy = if is_external { Policy::External } else { Policy::Internalize };
        let module = Compiler::new(options).build(&sources).hooks(&mut jobs).optimized().during("linking")?;
        let mut launch = program.launch();
        launch.globals.retain(|(name, _)| is_external || module.global_named(name).is_some());
        agree(&interpreted(&module, launch).during("running")?, &reference(program)?, "the split program")
    });
}

#[test]
fn visible_and_externally_initialised_globals_survive() {
    check(40, Target::Ptx, |program, _| {
        let module = program.source().parse().during("parsing")?;
        let emitted = compile(program, TargetOptions::new(Target::Ptx), OptLevel::O2)?.reflection.globals;
        for (id, global) in module.globals().iter() {
            // A private global becomes part of the kernel's stack.
            if matches!(global.linkage, Linkage::External | Linkage::Weak) && global.space.name() != "private" {
                let (name, flag) = (module.name(id), global.externally_initialized);
                let found = emitted.iter().find(|info| info.name == name && info.symbol.as_deref() == Some(name));
                if found.is_none_or(|info| (&*info.space, info.externally_initialized) != (global.space.name(), flag)) {
                    return Err(format!("the global `{name}` was changed or dropped\n{found:?}"));
                }
            }
        }
        Ok(())
    });
}
