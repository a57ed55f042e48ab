//! Calls between an `untyped` function and code that has the types. One side gets a function that converts the bits.

use warpline_ir::{Builder, FuncId, Function, Inline, Linkage, Module, Passing, Str, Type, Value};

/// Whether two signatures differ, but only in what one of them leaves open. PTX passes a narrow integer in 32 bits.
pub(crate) fn can_adapt(a: &Function, b: &Function) -> bool {
    let word = |ty: Type| (!ty.is_vector() && !ty.is_short_ptr()).then(|| ty.bits().max(32));
    let params = |function: &Function| {
        Vec::from_iter(function.params.iter().map(|it| (word(it.ty), matches!(it.passing, Passing::Pointee(_)))))
    };
    (a.untyped || b.untyped)
        && (a.kernel.is_none() && b.kernel.is_none())
        && !a.same_signature(b)
        && params(a) == params(b)
        && a.results.iter().map(|&ty| word(ty)).eq(b.results.iter().map(|&ty| word(ty)))
}

/// A declaration with the signature of a function, which may be another module's.
fn declaration_like(model: &Function, name: Str) -> Function {
    let mut function = Function::new(name, Linkage::Declaration, &Vec::from_iter(model.param_types()), &model.results);
    function.params.iter_mut().zip(&model.params).for_each(|(param, model)| param.passing = model.passing);
    (function.result_passing, function.untyped) = (model.result_passing.clone(), model.untyped);
    function
}

/// Gives a declaration's name to a new one with the signature of `model`. The old one becomes a call of that.
pub(crate) fn redeclare(module: &mut Module, declared: FuncId, model: &Function) -> FuncId {
    let (name, text) = (module[declared].name(), module.name(declared).to_owned());
    let other = module.unused_name(&text);
    module.rename(declared.into(), other);
    let old = &module[declared];
    let mut new = declaration_like(model, name);
    (new.file, new.line, new.extern_weak) = (old.file, old.line, old.extern_weak);
    let callee = module.add_function(new);
    forward(module, declared, callee);
    callee
}

/// Adds a function with the signature of `model` that calls `callee`.
pub(super) fn add_adapter(module: &mut Module, model: &Function, callee: FuncId) -> FuncId {
    let text = module.name(callee).to_owned();
    let name = module.unused_name(&text);
    let adapter = module.add_function(declaration_like(model, name));
    forward(module, adapter, callee);
    adapter
}

fn forward(module: &mut Module, adapter: FuncId, callee: FuncId) {
    let target = declaration_like(&module[callee], Str::NONE);
    let function = &mut module[adapter];
    let own = declaration_like(function, Str::NONE);
    (function.linkage, function.inline, function.extern_weak, function.deferred) =
        (Linkage::Internal, Inline::Always, false, None);
    let b = &mut Builder::define(function);
    let args = own.params.iter().zip(target.param_types()).enumerate();
    let args = Vec::from_iter(args.map(|(position, (param, ty))| convert(b, b.arg(position), ty, param.passing)));
    let call = b.call(callee, &args, &target.results);
    let passing = target.result_passing.iter().copied().chain(std::iter::repeat(Passing::Word));
    let results =
        b.results(call).zip(own.results).zip(passing).map(|((result, ty), passing)| convert(b, result, ty, passing));
    let results = Vec::from_iter(results);
    b.ret(&results);
}

fn convert(b: &mut Builder, value: Value, to: Type, passing: Passing) -> Value {
    let bits = b.reinterpret(b.ty(value).as_int(), value);
    let bits = if passing == Passing::Signed {
        b.resize_signed(to.as_int(), bits)
    } else {
        b.resize_unsigned(to.as_int(), bits)
    };
    b.reinterpret(to, bits)
}
