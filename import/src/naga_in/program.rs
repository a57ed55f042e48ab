//! The whole shader: which entry points and functions to take, and its variables.

use super::overrides::Setting;
use super::types::{Ty, Types};
use super::usage::Usage;
use super::{Extras, Options, Outcome, Places, code};
use naga::valid::ModuleInfo;
use naga::{AddressSpace, EntryPoint, GlobalVariable, Handle, ShaderStage, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{Body, Flags, FuncId, Function, Global, GlobalId, Init, Linkage, Module, Op, Space, Str};

/// The most variables and overrides that functions use, summed over the functions. Each may become a parameter.
const MAX_USES: usize = 1 << 20;

/// A shader, and the module that it is becoming.
pub struct Program<'a> {
    pub source: &'a naga::Module,
    pub info: &'a ModuleInfo,
    pub places: &'a Places<'a>,
    pub usages: &'a [Usage],
    pub types: Types,
    pub module: Module,
    /// For each of the shader's overrides.
    pub settings: Vec<Setting>,
    /// For each of the shader's functions.
    pub functions: Vec<FuncId>,
    /// The variables and constants that have become globals.
    pub variables: FxHashMap<Handle<GlobalVariable>, GlobalId>,
    pub tables: FxHashMap<Handle<naga::Constant>, GlobalId>,
    /// How many more bytes the initial contents of globals may take.
    pub contents_room: u64,
    pub zeroes_workgroup: bool,
    pub has_volatile: bool,
    /// If so, private variables are globals. Otherwise they are the kernel's, and functions get their addresses.
    exports_functions: bool,
    /// Those that symbols of the module will take.
    entry_names: Vec<&'a str>,
    file: Str,
}

pub(super) fn translate(
    source: &naga::Module,
    info: &ModuleInfo,
    places: &Places,
    extras: &Extras,
    options: &Options,
) -> Outcome<Module> {
    let is_among = |names: &FxHashSet<&str>, function: &naga::Function| {
        function.name.as_deref().is_some_and(|name| names.contains(name))
    };
    let mut usages = Vec::with_capacity(source.functions.len());
    let mut uses = 0;
    for (handle, function) in source.functions.iter() {
        let usage = if is_among(&extras.imports, function) { Usage::default() } else { Usage::new(function, &usages) };
        uses += usage.globals.len() + usage.overrides.len();
        if uses > MAX_USES {
            let message =
                format!("the functions use variables more than {MAX_USES} times, with those of their callees");
            return Err(places.error(source.functions.get_span(handle), message, "gather the variables in structs"));
        }
        usages.push(usage);
    }
    let entries = choose_entry_points(source, places, extras, options)?;
    let exports_all = extras.exports.is_empty() && (options.as_library || source.entry_points.is_empty());
    let mut module = Module::new();
    let mut program = Program {
        source,
        info,
        places,
        usages: &usages,
        types: Types::new(source, |_| 1),
        file: module.intern(places.file),
        module,
        settings: Vec::new(),
        functions: vec![FuncId::NONE; source.functions.len()],
        variables: FxHashMap::default(),
        tables: FxHashMap::default(),
        contents_room: Global::MAX_CONTENTS,
        zeroes_workgroup: extras.is_wgsl,
        has_volatile: extras.has_volatile,
        exports_functions: exports_all || !extras.exports.is_empty(),
        entry_names: entries.iter().map(|&entry| source.entry_points[entry].name.as_str()).collect(),
    };
    let entry_usages = Vec::from_iter(entries.iter().map(|&at| Usage::new(&source.entry_points[at].function, &usages)));
    let sizes = program.resolve_overrides(&entries, &entry_usages, options)?;

    let mut linkages = vec![None; usages.len()];
    for callee in entry_usages.iter().flat_map(|usage| &usage.callees) {
        linkages[callee.index()] = Some(Linkage::Internal);
    }
    for (handle, function) in source.functions.iter().rev() {
        let (linkage, is_marked) = (&mut linkages[handle.index()], is_among(&extras.exports, function));
        if is_among(&extras.imports, function) {
            *linkage = linkage.and(Some(Linkage::Declaration));
        } else if (exports_all || is_marked) && program.can_export(handle) {
            *linkage = Some(Linkage::External);
        } else if is_marked {
            let message = "an exported function cannot use a binding, an override or a texture";
            return Err(places.error(source.functions.get_span(handle), message, "pass what it needs as arguments"));
        }
        if linkage.is_some() {
            usages[handle.index()].callees.iter().for_each(|callee| linkages[callee.index()] = Some(Linkage::Internal));
        }
    }
    for usage in &entry_usages {
        usage.globals.iter().try_for_each(|&global| program.check_supported(global))?;
    }
    for ((handle, _), linkage) in source.functions.iter().zip(linkages) {
        if let Some(linkage) = linkage {
            program.functions[handle.index()] = code::function(&mut program, handle, linkage)?;
        }
    }
    for ((&entry, usage), size) in entries.iter().zip(&entry_usages).zip(sizes) {
        code::kernel(&mut program, entry, usage, size)?;
    }
    if extras.is_wgsl {
        program.module.functions_mut().for_each(|(_, function)| allow_regrouping(&mut function.body));
    }
    Ok(program.module)
}

/// WGSL lets any float arithmetic be regrouped, and a conversion round either way. So none of it needs protecting from
/// the next compiler.
fn allow_regrouping(body: &mut Body) {
    for value in body.values() {
        let inst = &mut body[value];
        if inst.op.takes_float_flags() {
            inst.flags |= Flags::REASSOC;
        } else if inst.op == Op::FConvert {
            inst.flags |= Flags::AFN;
        }
    }
}

/// The span of the first thing in an entry point, which has none of its own.
pub fn start_of(entry: &EntryPoint) -> Span {
    entry.function.body.span_iter().map(|(_, &span)| span).find(Span::is_defined).unwrap_or_default()
}

fn choose_entry_points(
    source: &naga::Module,
    places: &Places,
    extras: &Extras,
    options: &Options,
) -> Outcome<Vec<usize>> {
    let (all, names) = (if options.as_library { &[] } else { &source.entry_points[..] }, options.entry_points);
    let is_compute = |entry: &EntryPoint| entry.stage == ShaderStage::Compute;
    let offers_nothing_else = names.is_empty() && extras.exports.is_empty() && !all.iter().any(is_compute);
    if let Some(entry) =
        all.iter().find(|entry| !is_compute(entry) && (offers_nothing_else || names.contains(&entry.name)))
    {
        let stage = format!("{:?}", entry.stage).to_lowercase();
        let message = format!("`{}` is a {stage} shader, and Warpline compiles only compute shaders", entry.name);
        return Err(places.error(start_of(entry), message, "choose a `@compute` entry point"));
    }
    // With a name that is not here, all are taken, so that the error for an unknown kernel can list them.
    let takes_all = !all.iter().any(|entry| names.contains(&entry.name));
    Ok((0..all.len()).filter(|&at| is_compute(&all[at]) && (takes_all || names.contains(&all[at].name))).collect())
}

impl Program<'_> {
    /// Whether a function that uses this variable is given its address.
    pub fn is_passed(&self, global: Handle<GlobalVariable>) -> bool {
        match self.source.global_variables[global].space {
            AddressSpace::WorkGroup => false,
            AddressSpace::Private => !self.exports_functions,
            _ => true,
        }
    }

    fn can_export(&self, function: Handle<naga::Function>) -> bool {
        let usage = &self.usages[function.index()];
        !usage.is_graphics
            && self.source.functions[function].name.is_some()
            && !usage.globals.iter().any(|&global| self.is_passed(global))
            && usage.overrides.iter().all(|constant| matches!(self.settings[constant.index()], Setting::Fixed(_)))
    }

    fn check_supported(&self, handle: Handle<GlobalVariable>) -> Outcome {
        use AddressSpace::*;
        let global = &self.source.global_variables[handle];
        let (what, help) = match (global.space, self.types.of(global.ty)) {
            (Handle, _) => {
                ("a texture or a sampler", "pass the data in a storage buffer, or choose another entry point")
            }
            (_, Ty::Opaque) => ("an array of bindings", "give each buffer a binding of its own"),
            (Private | WorkGroup | Uniform | Storage { .. }, _) => return Ok(()),
            (Immediate, _) => ("a push constant", "pass it in a uniform buffer"),
            _ => ("a graphics stage's variable", "choose another entry point"),
        };
        let name = global.name.as_ref().filter(|name| !name.is_empty());
        let name = name.map_or("a variable".into(), |name| format!("`{name}`"));
        let message = format!("{name} is {what}, which Warpline does not support");
        Err(self.places.error(self.source.global_variables.get_span(handle), message, help))
    }

    /// A name for a symbol that no other file sees.
    pub fn private_name(&mut self, name: Option<&str>, otherwise: &str) -> Str {
        let name = name.filter(|name| !name.is_empty()).unwrap_or(otherwise);
        match self.entry_names.contains(&name) {
            true => self.module.unused_name(&format!("{name}.inner")),
            false => self.module.unused_name(name),
        }
    }

    /// A function of this file, so far with no signature.
    pub fn new_function(&self, name: Str, linkage: Linkage, span: Span) -> Function {
        let mut function = Function::new(name, linkage, &[], &[]);
        (function.file, function.line) = (self.file, self.places.line(span));
        function
    }

    /// Adds a variable or a table of this type. It has whole words, so that it can be zeroed by them.
    pub fn add_global(&mut self, name: Str, space: Space, ty: Ty, init: Init, span: Span) -> GlobalId {
        let layout = self.types.facts(ty).layout;
        let (size, align) = (layout.size.next_multiple_of(4).into(), layout.align.max(4));
        let mut global = Global::new(name, Linkage::Internal, space, size, align);
        (global.init, global.read_only) = (init, space == Space::Global);
        (global.file, global.line) = (self.file, self.places.line(span));
        self.module.add_global(global)
    }
}
