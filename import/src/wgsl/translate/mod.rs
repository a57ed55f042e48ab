//! From a checked shader to the IR.
//!
//! A scalar, a vector, a matrix or a small struct is a list of the IR's values. A value with an array in it lies in
//! memory that nothing changes while the value is in scope.

mod builtins;
mod control;
mod entry_points;
mod expressions;
mod functions;
mod globals;
mod memory;
mod overrides;
mod tables;

use super::code::{FunctionId, GlobalId, InstId, Shader};
use super::constants::Constant;
use super::error::{Lines, Outcome, Position, fail};
use super::syntax::Mark;
use super::types::Ty;
use crate::shader::frame::Frame;
use crate::shader::resources::Resources;
use crate::shader::{Lanes, Options};
use globals::Home;
use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{
    Body, Builder, EntityRef, Flags, FuncId, Global, Linkage, Module, Op, SecondaryMap, Str, Value, Var,
};

/// A shader, and the module that it is becoming.
struct Program<'a> {
    shader: &'a Shader<'a>,
    options: &'a Options<'a>,
    module: Module,
    lines: Lines<'a>,
    resources: Resources,
    homes: SecondaryMap<GlobalId, Home>,
    /// The overrides that entry points compute, as no term gives their values.
    computed: Vec<GlobalId>,
    functions: SecondaryMap<FunctionId, FuncId>,
    tables: FxHashMap<(Constant, Ty), warpline_ir::GlobalId>,
    /// How many more bytes the initial contents of globals may take.
    contents_room: u64,
    /// If so, private variables are globals. Otherwise they are the kernel's, and functions get their addresses.
    exports_functions: bool,
    /// The names that other files see.
    visible: FxHashSet<&'a str>,
    has_volatile: bool,
    /// For each instruction.
    values: Vec<Val>,
    /// The scalars of the values of one function.
    scalars: Vec<Value>,
}

/// What an instruction yields.
#[derive(Clone, Copy)]
enum Val {
    /// The position of the first among the program's, and how many there are.
    Scalars(u32, u32),
    /// A pointer, or a value that is kept in memory.
    Memory(Address),
    /// A pointer to a local variable whose scalars are consecutive variables of the IR.
    Variables(Var),
    /// Such a value that is zero, and has needed no memory so far.
    Zero,
}

#[derive(Clone, Copy)]
struct Address {
    pointer: Value,
    offset: u32,
    /// For what has no fixed size, the bytes from `pointer` to its end.
    room: Value,
}

/// Writes one function.
struct Translator<'t, 'a> {
    program: &'t mut Program<'a>,
    shader: &'a Shader<'a>,
    b: Builder<'t>,
    frame: Frame,
    control: control::Control,
    returns: functions::Returns<'a>,
}

impl Val {
    const NOTHING: Self = Self::Scalars(0, 0);
}

impl Address {
    fn new(pointer: Value) -> Self {
        Self { pointer, offset: 0, room: Value::NONE }
    }

    fn advanced(self, bytes: u32) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

pub fn translate<'a>(
    shader: &'a Shader<'a>,
    module: Module,
    lines: Lines<'a>,
    options: &'a Options,
) -> Outcome<Module> {
    let own = || shader.functions.iter().filter(|(_, function)| function.is_in_first_file);
    let mut entries = Vec::from_iter(own().filter(|(_, function)| function.stage.is_some()));
    entries.sort_unstable_by_key(|(_, function)| function.at);
    let has_exports = own().any(|(_, function)| function.mark == Some(Mark::Export));
    let exports_all = !has_exports && (options.as_library || entries.is_empty());
    let names = Vec::from_iter(entries.iter().map(|(_, function)| function.name));
    let chosen = Vec::from_iter(options.choose(&names).into_iter().map(|position| entries[position].0));
    let mut program = Program {
        shader,
        options,
        module,
        lines,
        resources: Resources::default(),
        homes: SecondaryMap::with_capacity(shader.globals.len()),
        computed: Vec::new(),
        functions: SecondaryMap::with_default(FuncId::NONE),
        tables: FxHashMap::default(),
        contents_room: Global::MAX_CONTENTS,
        exports_functions: exports_all || has_exports,
        visible: chosen.iter().map(|&entry| shader.functions[entry].name).collect(),
        has_volatile: false,
        values: vec![Val::NOTHING; shader.code.insts.len()],
        scalars: Vec::new(),
    };
    let linkages = program.link(&chosen, exports_all)?;
    program
        .place_globals(linkages.iter().filter(|(_, linkage)| **linkage == Some(Linkage::External)).map(|(id, _)| id))?;
    for (id, function) in shader.functions.iter().filter(|(_, function)| function.stage.is_none()) {
        if let Some(linkage) = linkages[id] {
            program.functions[id] = program.function(function, linkage)?;
        }
    }
    chosen.iter().try_for_each(|&entry| program.entry_point(&shader.functions[entry]))?;
    program.module.functions_mut().for_each(|(_, function)| allow_regrouping(&mut function.body, options));
    Ok(program.module)
}

/// WGSL lets any float arithmetic be regrouped, and a conversion round either way. So none of it needs protecting from
/// the next compiler. It also says nothing of the minimum of a NaN, or of the sign of a zero.
fn allow_regrouping(body: &mut Body, options: &Options) {
    for value in body.values() {
        let inst = &mut body[value];
        if inst.op.takes_float_flags() {
            inst.flags |= match inst.op {
                Op::FMin | Op::FMax if options.stays_wgsl => Flags::REASSOC | Flags::NNAN,
                Op::FAdd if options.stays_wgsl => Flags::REASSOC | Flags::NSZ,
                _ => Flags::REASSOC,
            };
        } else if inst.op == Op::FConvert {
            inst.flags |= Flags::AFN;
        }
    }
}

impl<'a> Program<'a> {
    /// The linkage of each function that is needed.
    fn link(
        &mut self,
        entries: &[FunctionId],
        exports_all: bool,
    ) -> Outcome<SecondaryMap<FunctionId, Option<Linkage>>> {
        let (shader, mut linkages) = (self.shader, SecondaryMap::<_, Option<Linkage>>::new());
        entries.iter().for_each(|&entry| linkages[entry] = Some(Linkage::External));
        for (id, function) in shader.functions.iter().rev() {
            let is_offered = function.is_in_first_file && (exports_all || function.mark == Some(Mark::Export));
            if function.mark == Some(Mark::Import) {
                linkages[id] = linkages[id].and(Some(Linkage::Declaration));
            } else if is_offered && function.stage.is_none() {
                if !function.globals.iter().any(|&(global, _)| self.is_passed(global)) {
                    linkages[id] = Some(Linkage::External);
                } else if !exports_all {
                    fail!(function.at, "an exported function cannot use a binding or an override"; "pass what it needs as arguments");
                }
            }
            if let Some(linkage) = linkages[id] {
                self.visible.extend((linkage != Linkage::Internal).then_some(function.name));
                function.callees.iter().for_each(|&callee| linkages[callee] = Some(Linkage::Internal));
            }
        }
        Ok(linkages)
    }

    /// A name for a symbol that no other file sees.
    fn private_name(&mut self, name: &str) -> Str {
        match self.visible.contains(name) {
            true => self.module.unused_name(&format!("{name}.inner")),
            false => self.module.unused_name(name),
        }
    }

    fn file_and_line(&mut self, at: Position) -> (Str, u32) {
        let (file, line) = self.lines.line(at);
        (self.module.intern(file), line)
    }
}

impl Translator<'_, '_> {
    fn value(&self, inst: InstId) -> Val {
        self.program.values[inst.index()]
    }

    fn scalars_of(&self, value: Val) -> &[Value] {
        let Val::Scalars(start, count) = value else { unreachable!("a value of this type is a list of scalars") };
        &self.program.scalars[start as usize..][..count as usize]
    }

    fn lanes(&self, inst: InstId) -> Lanes {
        Lanes::from_slice(self.scalars_of(self.value(inst)))
    }

    fn scalar(&self, inst: InstId) -> Value {
        self.scalars_of(self.value(inst))[0]
    }

    /// The scalars of several values, one after another.
    fn all_lanes(&self, insts: &[InstId]) -> Lanes {
        let mut lanes = Lanes::new();
        insts.iter().for_each(|&inst| lanes.extend_from_slice(self.scalars_of(self.value(inst))));
        lanes
    }

    fn keep(&mut self, scalars: &[Value]) -> Val {
        self.program.scalars.extend_from_slice(scalars);
        Val::Scalars((self.program.scalars.len() - scalars.len()) as u32, scalars.len() as u32)
    }

    /// A value of this many scalars, each computed from its position.
    fn build(&mut self, count: usize, mut scalar: impl FnMut(&mut Self, usize) -> Value) -> Val {
        let start = self.program.scalars.len() as u32;
        for position in 0..count {
            let value = scalar(self, position);
            self.program.scalars.push(value);
        }
        Val::Scalars(start, count as u32)
    }

    /// A value with one scalar for each of an instruction's.
    fn map(&mut self, inst: InstId, scalar: &dyn Fn(&mut Builder, Value) -> Value) -> Val {
        let lanes = self.lanes(inst);
        self.build(lanes.len(), |this, lane| scalar(&mut this.b, lanes[lane]))
    }
}
