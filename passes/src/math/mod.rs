//! The math library, under the names of libdevice and of C. `docs/math.md` lists the functions and their errors.
//!
//! Nothing is stored as IR: a function is written, for `f32` or `f64`, when a module declares it.

mod bessel;
mod catalogue;
mod coefficients;
mod definition;
mod error_function;
mod exact;
mod exponential;
mod gamma;
mod logarithm;
mod norm;
mod pair;
mod power;
mod shader_functions;
mod trigonometric;

use crate::link::untyped;
use catalogue::Entry;
pub use shader_functions::{ShaderFunction, use_shader_functions};
use smallvec::SmallVec;
use warpline_ir::analysis::for_each_reference;
pub use warpline_ir::formula::Arithmetic;
use warpline_ir::formula::{Code, Expr};
use warpline_ir::{
    Diagnostic, Diagnostics, FuncId, Function, Global, Init, Inline, Linkage, Module, Space, Str, Symbol, Type,
};

/// Which variants of the functions to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// What the target promises.
    pub arithmetic: Arithmetic,
    /// Whether the target will do `f64` arithmetic in `f32`. Each `f64` function then does the work of its `f32`
    /// version.
    pub demote_f64: bool,
    /// Whether the target will do `f64` arithmetic in integers, which makes it strict.
    pub emulate_f64: bool,
}

/// Defines each declared function that the library has, with internal linkage.
///
/// One with another signature than the library's stays a declaration. That is an error if it has a libdevice name and
/// is used.
pub fn link(module: &mut Module, options: &Options) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::default();
    let mut library = Library { options, reducers: [None; 2] };
    for func in module.functions().keys() {
        let function = &module[func];
        if function.is_declaration()
            && function.deferred.is_none()
            && function.kernel.is_none()
            && let Some(entry) = catalogue::find(module.name(func))
            && let Err(signature) = library.define(module, func, &entry)
        {
            let model = Function::new(Str::NONE, Linkage::Declaration, &signature.0, signature.1.as_slice());
            if untyped::can_adapt(&module[func], &model) {
                let typed = untyped::redeclare(module, func, &model);
                _ = library.define(module, typed, &entry);
            } else {
                errors.extend(mismatch(module, func, signature));
            }
        }
    }
    errors.into_result()
}

type Signature = (SmallVec<[Type; 4]>, Option<Type>);

struct Library<'a> {
    options: &'a Options,
    /// The functions that reduce large angles, for `f32` and for `f64`, once they exist.
    reducers: [Option<FuncId>; 2],
}

impl Library<'_> {
    /// The error is the signature that the declaration should have had.
    fn define(&mut self, module: &mut Module, func: FuncId, entry: &Entry) -> Result<(), Signature> {
        let working_type = if entry.can_demote && self.options.demote_f64 { Type::F32 } else { entry.ty };
        let reducer = &mut self.reducers[usize::from(working_type == Type::F64)];
        let is_emulated = working_type == Type::F64 && self.options.emulate_f64;
        let arithmetic = if is_emulated { Arithmetic::Strict } else { self.options.arithmetic };
        let code = Code::new(arithmetic, reducer.unwrap_or(module.functions().next_key()));
        let params = entry.definition.params(entry.ty);
        let args: SmallVec<[Expr; 4]> = params.iter().map(|&ty| code.param(ty)).collect();
        let result = entry.definition.apply(&args, entry.ty, working_type);
        code.ret(result.map(|result| result.value).as_slice());
        let result = result.map(|result| result.ty);
        drop(args);

        if result.is_none() {
            crate::link::drop_unused_results(module, func);
        }
        let function = &module[func];
        if !function.param_types().eq(params.iter().copied()) || function.results[..] != *result.as_slice() {
            return Err((params, result));
        }
        if code.calls_slow_path() && reducer.is_none() {
            *reducer = Some(add_reducer(module, working_type, arithmetic));
        }
        (module[func].body, module[func].linkage) = (code.into_body(), Linkage::Internal);
        Ok(())
    }
}

/// Adds the rare, slow part of `sin`, `cos` and `tan`, which stays out of line where the target has calls.
fn add_reducer(module: &mut Module, ty: Type, arithmetic: Arithmetic) -> FuncId {
    let bytes = trigonometric::reduction_table(ty);
    let name = module.unused_name("warpline.two_over_pi");
    let mut table = Global::new(name, Linkage::Internal, Space::Constant, bytes.len() as u64, ty.bytes());
    (table.read_only, table.init) = (true, Init::Bytes(module.add_data(&bytes)));
    let table = module.add_global(table);

    let code = Code::new(arithmetic, FuncId::NONE);
    let angle = code.param(ty);
    let table = code.emit(|builder| builder.global_addr(Type::ptr(Space::Constant), table));
    code.ret(&trigonometric::reduce_large_angle(angle, table).map(|result| result.value));
    let mut function =
        Function::new(module.unused_name("warpline.reduce_angle"), Linkage::Internal, &[ty], &[ty, Type::I32]);
    (function.inline, function.body) = (Inline::Never, code.into_body());
    module.add_function(function)
}

fn mismatch(module: &Module, func: FuncId, (params, result): Signature) -> Option<Diagnostic> {
    let name = Some(module.name(func)).filter(|name| name.starts_with(catalogue::LIBDEVICE_PREFIX))?;
    let mut is_used = false;
    for function in module.functions().values() {
        for_each_reference(&function.body, |symbol, _, _| is_used |= symbol == Symbol::Func(func));
    }
    is_used.then(|| {
        let params = params.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        let result = result.map(|ty| format!(" -> {ty}")).unwrap_or_default();
        Diagnostic::error(format!("`{name}` is declared with other types than the math library's"))
            .at(module.symbol_place(func))
            .help(format!("declare it as `({params}){result}`"))
    })
}
