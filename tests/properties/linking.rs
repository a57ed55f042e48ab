//! Linking and kernel conversion do what docs/linking.md and docs/embedding.md say, for any set of modules.

use crate::campaign::Campaign;
use crate::projects::build::KERNEL_STATE;
use crate::projects::strategy::{projects, reorderings};
use crate::projects::text::DEMANDED_ALIGNMENT;
use crate::projects::{Kind, Project, Role};
use crate::{Explain, Outcome, reimport};
use std::collections::{BTreeMap, BTreeSet};
use warpline::ir::{self, Linkage, Module, Space};
use warpline::{Compiler, Options, Policy, Source, Target, TargetOptions};

/// What others can see of a symbol.
#[derive(Debug, PartialEq)]
struct Face {
    linkage: Linkage,
    space: Option<Space>,
    read_only: bool,
    externally_initialized: bool,
}

/// The project's own symbols that are not internal. The runtime adds the heap's.
fn visible(module: &Module) -> BTreeMap<String, Face> {
    let functions = module.function_ids().map(|id| {
        let face = Face { linkage: module[id].linkage, space: None, read_only: false, externally_initialized: false };
        (module.name(id).to_owned(), face)
    });
    let globals = module.global_ids().map(|id| {
        let ir::Global { linkage, space, read_only, externally_initialized, .. } = module[id];
        (module.name(id).to_owned(), Face { linkage, space: Some(space), read_only, externally_initialized })
    });
    let is_shown = |(name, face): &(String, Face)| face.linkage != Linkage::Internal && !name.starts_with("warpline_");
    functions.chain(globals).filter(is_shown).collect()
}

/// The faces that the model promises. A private global becomes part of each kernel's stack.
fn promised(project: &Project) -> BTreeMap<String, Face> {
    let faces = project.promised().into_iter().map(|id| {
        let kind = project.kind(id.1);
        let linkage = match project.linkage(id) {
            Linkage::LinkOnce if kind.space().is_none() => Linkage::Weak,
            linkage => linkage,
        };
        let read_only = kind.space() == Some(Space::Constant) || matches!(kind, Kind::Variable { read_only: true, .. });
        let face = Face { linkage, space: kind.space(), read_only, externally_initialized: kind.host_writes() };
        (project.name(id.1), face)
    });
    faces.filter(|(_, face)| face.space != Some(Space::Private)).collect()
}

/// The name in the source, without what the linker or an alias has added to it.
fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

fn wir_options(project: &Project) -> Options {
    project.options(TargetOptions::new(Target::Wir))
}

#[test]
fn modules_libraries_and_jobs_compute_what_one_module_does() {
    Campaign::of(300).check(projects(), |project| {
        project.check_module(&project.optimized()?.0)?;
        project
            .check_module(&project.build(&project.inputs(), wir_options(project), |build| build.unoptimized())?.0)?;
        project.check_module(&project.as_one_module().optimized()?.0)
    });
}

#[test]
fn the_order_of_inputs_does_not_matter() {
    Campaign::of(150).check(reorderings(), |[project, reordered]| {
        let observe = |built: &Project| -> Outcome<_> {
            let (module, front_end) = built.optimized()?;
            project.check_module(&module)?;
            // Whether a link-once function is inlined into all its callers is the optimiser's choice.
            let mut symbols = visible(&module);
            symbols.retain(|_, face| face.linkage != Linkage::LinkOnce);
            Ok((symbols, BTreeSet::from_iter(front_end.into_iter().flat_map(|front_end| front_end.jobs))))
        };
        let (first, second) = (observe(project)?, observe(reordered)?);
        ensure!(first == second, "the symbols or the jobs differ\n{first:?}\n{second:?}");
        Ok(())
    });
}

#[test]
fn each_job_that_is_needed_is_asked_for_once_and_in_a_fixed_order() {
    Campaign::of(200).check(projects(), |project| {
        let asked = || Ok::<_, String>(project.optimized()?.1.map(|front_end| front_end.jobs).unwrap_or_default());
        let (mut jobs, expected) = (asked()?, Vec::from_iter(project.jobs()));
        ensure!(jobs == asked()?, "two builds ask for their jobs in different orders");
        jobs.sort_unstable();
        ensure!(jobs == expected, "the wrong jobs were asked for\n{jobs:?}, not {expected:?}");
        Ok(())
    });
}

#[test]
fn linking_leaves_just_the_definitions_that_win_and_are_reached() {
    Campaign::of(400).check(projects(), |project| {
        let (project, mut options) = (project.without_late_code(), wir_options(project));
        // With no kernel named, the result may become a library, and keeps its unused link-once symbols for that.
        options.kernels = project.kernels().map(|kernel| project.name(kernel)).collect();
        let (module, _) = project.build(&project.inputs(), options, |build| build.link())?;
        ir::verify(&module).during("verifying")?;

        // Copies that mean the same have one tag, so a definition is known by its name and by its file's tag for it.
        let tag_in = |file: &str, name: &str| {
            let unit = project.units.iter().find(|unit| unit.role.file() == file)?;
            unit.definitions.iter().find(|(own, _)| project.name(**own) == name).map(|(_, definition)| definition.tag)
        };
        let symbols = module.function_ids().map(ir::Symbol::from).chain(module.global_ids().map(ir::Symbol::from));
        let mut got = Vec::from_iter(symbols.map(|symbol| {
            let name = stem(module.name(symbol));
            (name.to_owned(), module.symbol_place(symbol).and_then(|place| tag_in(&place.file, name)))
        }));
        let survivors = project.survivors().into_iter();
        let mut expected = Vec::from_iter(survivors.map(|id| (project.name(id.1), Some(project.definition(id).tag))));
        got.sort_unstable();
        expected.sort_unstable();
        // Nothing can tell two copies of a library's internal function or constant apart.
        got.dedup();
        expected.dedup();
        ensure!(got == expected, "the wrong definitions survive\n{got:?}, not\n{expected:?}");
        Ok(())
    });
}

#[test]
fn each_policy_keeps_its_promises() {
    Campaign::of(400).check(projects(), |project| {
        let (module, _) = project.optimized()?;
        let mut got = visible(&module);
        for (name, face) in promised(project) {
            let found = got.remove(&name);
            ensure!(
                found.as_ref() == Some(&face),
                "a symbol was changed or dropped\n`{name}` is {found:?}, not {face:?}"
            );
        }
        let used = BTreeSet::from_iter(project.survivors().into_iter().map(|id| project.name(id.1)));
        for (name, face) in got {
            let may_stay = project.policy == Policy::External && face.linkage == Linkage::LinkOnce;
            ensure!(may_stay && used.contains(stem(&name)), "a symbol is left visible\n`{name}` is {face:?}");
        }
        let inputs = project.units.iter().filter(|unit| matches!(unit.role, Role::Input(_)));
        for (&name, definition) in inputs.flat_map(|unit| &unit.definitions) {
            let is_demanded = definition.is_demanding && definition.linkage != Linkage::Internal;
            let is_promised = project.winner(name).is_some_and(|id| project.promised().contains(&id));
            if let Some(global) = module.global_named(&project.name(name)).filter(|_| is_demanded && is_promised) {
                ensure!(module[global].align >= DEMANDED_ALIGNMENT, "a namesake's alignment is lost\n{name}");
            }
        }
        Ok(())
    });
}

/// Each kernel's name, and the names of its parameters.
fn signatures(module: &Module) -> BTreeMap<&str, Vec<&str>> {
    let names =
        |kernel: ir::FuncId| module[kernel].params.iter().filter_map(|param| module.get_str(param.name)).collect();
    module.kernels().map(|kernel| (module.name(kernel), names(kernel))).collect()
}

#[test]
fn kernels_are_converted_once_when_all_code_is_in() {
    Campaign::of(200).check(projects(), |project| {
        let (module, front_end) = project.optimized()?;
        if let Some(front_end) = front_end {
            let (linked, optimized) = (front_end.linked_modules, &front_end.optimized_modules);
            ensure!((linked, optimized.len()) == (1, 1), "a hook of the whole program was not called just once");
            let is_as_written = signatures(&optimized[0]).values().all(|params| params == &["out", "fuel"]);
            ensure!(is_as_written, "a kernel was converted before the last hook");
        }
        let converted = signatures(&module);
        for kernel in project.kernels() {
            let params = converted.get(&*project.name(kernel)).map(Vec::as_slice);
            let fits = match params {
                Some([KERNEL_STATE, "out", "fuel"]) => project.takes_state(kernel) != Some(false),
                Some(["out", "fuel"]) => project.takes_state(kernel) != Some(true),
                _ => false,
            };
            ensure!(fits, "a kernel has the wrong parameters\nkernel{kernel} has {params:?}");
        }
        let text = ir::print(&module);
        ensure!(!text.contains("= kernel_state"), "the kernel state is still read by its opcode");
        ensure!(module.global_ids().all(|id| module[id].space != Space::Private), "a private global is left");

        let mut options = wir_options(project);
        options.keep.clear();
        let again = Compiler::new(options).build([module.clone()]).optimized().during("building the result")?;
        ensure!(signatures(&again) == converted, "a second build converts a kernel again");
        project.check_module(&again)
    });
}

/// A module's text, which must read back as the same.
fn printed(module: &Module) -> Outcome<Source> {
    let source = Source::new("printed.wir", ir::print(module));
    ensure!(
        ir::print(&source.parse().during("reading back")?) == source.text(),
        "the text changes when it is read back"
    );
    Ok(source)
}

#[test]
fn inputs_can_be_linked_first_and_saved_as_text() {
    Campaign::of(150).check((projects(), 1..=3usize), |(project, count)| {
        let mut inputs = project.inputs();
        let first = Vec::from_iter(inputs.drain(..inputs.len().min(*count)));
        let linked =
            Compiler::new(Options::new(Target::Wir)).build(&first).link().during("linking the first inputs")?;
        inputs.insert(0, printed(&linked)?);
        let (module, _) = project.build(&inputs, wir_options(project), |build| build.optimized())?;
        project.check_module(&printed(&module)?.parse().during("reading back")?)
    });
}

/// The devices' turn comes in `devices`.
#[test]
fn all_targets_give_one_interface_and_one_result() {
    Campaign::of(60).check(projects(), |project| {
        let (module, _) = project.optimized()?;
        for target in [Target::Ptx, Target::SpirV, Target::Msl, Target::Wgsl] {
            let artifact = project.compile(TargetOptions::new(target))?;
            let (reflection, name) = (&artifact.reflection, target.name());
            let kernels = BTreeSet::from_iter(reflection.kernels.iter().map(|kernel| &*kernel.name));
            ensure!(kernels.iter().eq(signatures(&module).keys()), "{name} has other kernels\n{kernels:?}");
            for (global, face) in promised(project) {
                let Some(space) = face.space.filter(|&space| space != Space::Shared) else { continue };
                let listed = reflection.globals.iter().find(|info| info.name == global);
                let fits = listed.is_some_and(|info| {
                    (&*info.space, info.externally_initialized) == (space.name(), face.externally_initialized)
                        && (target != Target::Ptx || info.symbol.as_ref() == Some(&global))
                });
                ensure!(fits, "{name} changes or drops a visible global\n`{global}` is {listed:?}");
            }
            if target == Target::Wgsl {
                project.check_artifact(&artifact, reimport::launch)?;
            }
        }
        project
            .check_module(&crate::legalized_for_ptx(module, &project.options(TargetOptions::new(Target::Ptx)).target)?)
    });
}
