//! `.version` and `.target`, which follow from the profile and from what the code uses.

use super::text::Text;
use crate::describe::param_layout;
use crate::{Profile, SmSuffix};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use warpline_ir::intrinsic::{self, Requirement};
use warpline_ir::{Diagnostic, Diagnostics, Function, Imm, Intrinsic, Module};

/// The first version in which a kernel's parameters can have more than [`SMALL_PARAMS_BYTES`].
const LARGE_PARAMS_ISA: u32 = 81;
const SMALL_PARAMS_BYTES: u64 = 4096;
/// The first version with `.b128` registers.
const WIDE_REGISTERS_ISA: u32 = 83;
/// The first version with targets such as `sm_100f`.
const FAMILIES_ISA: u32 = 88;
/// The first version with `.blocksareclusters`.
const GRIDS_OF_CLUSTERS_ISA: u32 = 90;

/// Words of instructions that the table of intrinsics lacks, and the first version that has them together.
const OTHER_FEATURES: [([&str; 2], u32); 13] = [
    (["atom", "v2"], 81),
    (["atom", "v4"], 81),
    (["atom", "v8"], 81),
    (["red", "v2"], 81),
    (["red", "v4"], 81),
    (["red", "v8"], 81),
    (["red", "async"], 81),
    (["st", "async"], 81),
    (["multimem", "multimem"], 81),
    (["wgmma", "sp"], 82),
    (["tensormap", "replace"], 83),
    (["tensormap", "cp_fenceproxy"], 83),
    (["mma", "sp::ordered_metadata"], 85),
];

pub struct Header {
    /// The version, such as 78 for 7.8.
    isa: u32,
    sm: u32,
    suffix: Option<SmSuffix>,
    separate_samplers: Option<bool>,
    pub has_inline_ptx: bool,
}

impl Header {
    /// Unless the profile gives a version, chooses the oldest that will do, so that old drivers load the code. An
    /// intrinsic that the architecture lacks is an error.
    pub fn new(module: &Module, profile: &Profile) -> Result<Self, Diagnostics> {
        let (sm, suffix) = (profile.sm, profile.sm_suffix);
        let mut header = Self { isa: first_isa(sm), sm, suffix, separate_samplers: None, has_inline_ptx: false };
        header.need_isa_if(suffix == Some(SmSuffix::Family), FAMILIES_ISA);
        let (mut errors, mut lacking, mut seen) = (Diagnostics::default(), Vec::new(), FxHashSet::default());
        for (func, function) in module.functions() {
            header.need_isa_if(function.kernel.is_some() && has_large_params(function), LARGE_PARAMS_ISA);
            header.need_isa_if(function.kernel.is_some_and(|kernel| kernel.grid_of_clusters), GRIDS_OF_CLUSTERS_ISA);
            let body = &function.body;
            for value in body.values() {
                match body[value].imm {
                    Imm::Asm { template, constraints }
                        if body.is_placed(value) && seen.insert((template, constraints)) =>
                    {
                        let is_wide = module[constraints].split(',').any(|class| class.ends_with('q'));
                        header.need_isa_if(is_wide, WIDE_REGISTERS_ISA);
                        module[template].split(';').for_each(|statement| header.need_for_statement(statement));
                    }
                    Imm::Intrinsic(id) if body.is_placed(value) && !lacking.contains(&id) => {
                        let requires = intrinsic::row(id).requires;
                        header.need(requires);
                        let error = (!requires.is_met_by(sm)).then(|| unavailable(id, requires, sm));
                        if let Some(error) = error.or_else(|| header.choose_samplers(requires)) {
                            lacking.push(id);
                            errors.push(module.locate(error, func, body, body.loc(value)));
                        }
                    }
                    _ => {}
                }
            }
        }
        header.has_inline_ptx = !seen.is_empty();
        if let Some((major, minor)) = profile.ptx_version {
            let needed = (header.isa / 10, header.isa % 10);
            if (major, minor) < needed {
                let cause = format!("the code needs PTX {}.{}, and {major}.{minor} is asked for", needed.0, needed.1);
                errors.push(Diagnostic::error(cause).help("ask for a later version, or for none"));
            }
            header.isa = major.saturating_mul(10).saturating_add(minor);
        }
        errors.into_result().map(|()| header)
    }

    /// Such as `sm_90a`.
    pub fn target(&self) -> String {
        format!("sm_{}{}", self.sm, self.suffix.map_or("", SmSuffix::letter))
    }

    pub fn write(&self, text: &mut Text) {
        text.str(".version ").number(self.isa / 10).str(".").number(self.isa % 10);
        text.str("\n.target ").str(&self.target());
        text.str(if self.separate_samplers == Some(true) { ", texmode_independent" } else { "" });
        text.str("\n.address_size 64\n\n");
    }

    fn need_isa_if(&mut self, condition: bool, isa: u32) {
        if condition {
            self.isa = self.isa.max(isa);
        }
    }

    fn need(&mut self, requires: Requirement) {
        self.isa = self.isa.max(requires.isa);
        if !requires.only_on.is_empty() {
            self.suffix.get_or_insert(SmSuffix::Architecture);
        }
    }

    /// The first texture fetch decides for the module. One of the other kind is an error.
    fn choose_samplers(&mut self, requires: Requirement) -> Option<Diagnostic> {
        let wanted = requires.separate_samplers?;
        (*self.separate_samplers.get_or_insert(wanted) != wanted).then(|| {
            Diagnostic::error("PTX cannot fetch from textures both with and without separate samplers")
                .help("compile the two kinds of kernel apart")
        })
    }

    /// A statement of inline PTX needs at least what each row does whose name has only words of that statement.
    fn need_for_statement(&mut self, statement: &str) {
        let given = SmallVec::<[&str; 32]>::from_iter(words(statement));
        let mnemonics = statement.split_whitespace().filter_map(|word| word.trim_start_matches('{').split_once('.'));
        let stem = mnemonics.map(|(stem, _)| stem).find(|stem| stem.starts_with(|c: char| c.is_ascii_lowercase()));
        for ([opcode, modifier], isa) in OTHER_FEATURES {
            self.need_isa_if(stem == Some(opcode) && given.contains(&modifier), isa);
        }
        for row in stem.into_iter().flat_map(intrinsic::with_stem).map(intrinsic::row) {
            let is_news = row.requires.isa > self.isa || self.suffix.is_none() && !row.requires.only_on.is_empty();
            if is_news && row.requires.is_met_by(self.sm) && words(&row.name).all(|word| given.contains(&word)) {
                self.need(row.requires);
            }
        }
    }
}

/// The opcodes, modifiers and operands in some PTX, each in one spelling.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | ':' | '%'));
    words.filter(|word| !word.is_empty()).map(|word| if word == "shared::cta" { "shared" } else { word })
}

fn has_large_params(kernel: &Function) -> bool {
    let layouts = kernel.params.iter().map(param_layout);
    layouts.fold(0u64, |end, next| end.next_multiple_of(next.align.into()) + u64::from(next.size)) > SMALL_PARAMS_BYTES
}

fn unavailable(id: Intrinsic, requires: Requirement, sm: u32) -> Diagnostic {
    let choices = match requires.only_on {
        [] => format!("sm_{} or a later architecture", requires.sm),
        some => Vec::from_iter(some.iter().map(|sm| format!("sm_{sm}"))).join(" or "),
    };
    Diagnostic::error(format!("sm_{sm} has no `{}`", id.name())).help(format!("compile for {choices}"))
}

/// The oldest version of PTX that knows the architecture and all that the core opcodes become.
fn first_isa(sm: u32) -> u32 {
    match sm {
        ..90 => 78,
        90 => 80,
        100 | 101 => 86,
        120 => 87,
        103 | 121 => 88,
        _ => 90,
    }
}
