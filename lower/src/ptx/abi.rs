//! Where the parameters and results of a device function lie in PTX's parameter space.
//!
//! CUDA passes a struct as one array of bytes. A function that other compilers can name follows that. In relocatable
//! code so do calls through pointers, and the functions that they can reach. The rest take a word for each scalar.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::ops::Range;
use warpline_ir::analysis::for_each_reference;
use warpline_ir::{Body, Convention, FuncId, Function, Layout, Linkage, Module, Passing, Symbol, Type, Value};

/// Several results that are words share one array, with this many bytes for each.
const RESULT_STRIDE: u32 = 8;

/// Where one scalar lies.
#[derive(Clone, Copy)]
pub struct Place {
    pub ty: Type,
    pub passing: Passing,
    /// Which `.param` variable holds it, and where.
    pub variable: usize,
    pub offset: u32,
    /// That variable's layout, if it is an array of bytes.
    pub array: Option<Layout>,
}

impl Place {
    /// The offsets of its bytes.
    pub fn bytes(self) -> Range<u32> {
        self.offset..self.offset + self.ty.bytes()
    }

    /// Whether one access reaches it. A field of a packed struct may need one for each byte.
    pub fn is_aligned(self) -> bool {
        self.array.is_none_or(|array| (self.offset | array.align).is_multiple_of(self.ty.bytes()))
    }
}

pub type Places = SmallVec<[Place; 8]>;

pub struct Abi {
    /// The functions that pass structs as arrays.
    with_arrays: FxHashSet<FuncId>,
    is_relocatable: bool,
}

impl Abi {
    pub fn new(module: &Module, is_relocatable: bool) -> Self {
        let is_visible = |function: &Function| match function.linkage {
            Linkage::Internal => false,
            Linkage::LinkOnce => is_relocatable,
            _ => function.kernel.is_none(),
        };
        let has_structs = |function: &Function| {
            let all = function.params.iter().map(|param| param.passing).chain(function.result_passing.iter().copied());
            all.into_iter().any(|passing| !is_word(passing))
        };
        let wanted = module.functions().iter().filter(|(_, function)| is_visible(function) && has_structs(function));
        let mut with_arrays = FxHashSet::from_iter(wanted.map(|(func, _)| func));
        if is_relocatable {
            for_each_address(module, |func| with_arrays.extend(has_structs(&module[func]).then_some(func)));
        } else if !with_arrays.is_empty() {
            for_each_address(module, |func| _ = with_arrays.remove(&func));
        }
        Self { with_arrays, is_relocatable }
    }

    /// The places of the arguments and of the results of a call.
    pub fn call(&self, module: &Module, body: &Body, call: Value) -> (Places, Places) {
        if let Some(callee) = body[call].func() {
            return (self.params(module, callee), self.results(module, callee));
        }
        let convention = Convention::of(module, body[call].imm);
        let scalar = |list: &[Passing], (position, value)| {
            (body.ty(value), honoured(list.get(position).copied().unwrap_or_default(), self.is_relocatable))
        };
        let args = body.operands(call)[1..].iter().copied().enumerate().map(|arg| scalar(&convention.args, arg));
        let returned = body.results(call).enumerate().map(|result| scalar(&convention.results, result));
        (params(args), results(Vec::from_iter(returned).into_iter()))
    }

    pub fn params(&self, module: &Module, func: FuncId) -> Places {
        let has_arrays = self.with_arrays.contains(&func);
        params(module[func].params.iter().map(|param| (param.ty, honoured(param.passing, has_arrays))))
    }

    pub fn results(&self, module: &Module, func: FuncId) -> Places {
        let (function, has_arrays) = (&module[func], self.with_arrays.contains(&func));
        let passing = |position| function.result_passing.get(position).copied().unwrap_or_default();
        results(function.results.iter().enumerate().map(|(i, &ty)| (ty, honoured(passing(i), has_arrays))))
    }
}

fn params(scalars: impl Iterator<Item = (Type, Passing)>) -> Places {
    let mut places = Places::new();
    for (ty, passing) in scalars {
        let (offset, array) = match passing {
            Passing::Field { offset, of } => (offset, Some(of)),
            Passing::Pointee(layout) => (0, Some(layout)),
            _ => (0, None),
        };
        let variable = places.last().map_or(0, |last| last.variable + usize::from(offset == 0 || last.array != array));
        places.push(Place { ty, passing, variable, offset, array });
    }
    places
}

fn results(scalars: impl ExactSizeIterator<Item = (Type, Passing)>) -> Places {
    let words = Layout { size: scalars.len() as u32 * RESULT_STRIDE, align: RESULT_STRIDE };
    let place = |(position, (ty, passing))| {
        let (offset, array) = match passing {
            Passing::Field { offset, of } => (offset, Some(of)),
            _ => (position * RESULT_STRIDE, Some(words).filter(|words| words.size > RESULT_STRIDE)),
        };
        Place { ty, passing, variable: 0, offset, array }
    };
    (0..).zip(scalars).map(place).collect()
}

/// The first place in each variable.
pub fn variables(places: &[Place]) -> impl Iterator<Item = Place> {
    places.chunk_by(|a, b| a.variable == b.variable).map(|same| same[0])
}

fn is_word(passing: Passing) -> bool {
    matches!(passing, Passing::Word | Passing::Signed)
}

fn honoured(passing: Passing, has_arrays: bool) -> Passing {
    if has_arrays || is_word(passing) { passing } else { Passing::Word }
}

fn for_each_address(module: &Module, mut visit: impl FnMut(FuncId)) {
    let mut visit = |symbol, is_call: bool| match symbol {
        Symbol::Func(func) if !is_call => visit(func),
        _ => {}
    };
    module.globals().values().flat_map(|global| &global.relocs).for_each(|reloc| visit(reloc.target, false));
    for function in module.functions().values() {
        for_each_reference(&function.body, |symbol, _, is_call| visit(symbol, is_call));
    }
}
