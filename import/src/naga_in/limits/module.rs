//! Measuring naga's module, where names and ids let types and constants nest, and double, without showing it.

use super::{MAX_LEVELS, too_deep};
use crate::naga_in::{Outcome, Places};
use naga::{Expression, Handle, Module, Span, Statement, TypeInner};

const MAX_TYPE_DEPTH: usize = 255;
/// The most members of a struct, through all the structs in it. A copy may take an instruction for each.
const MAX_MEMBERS: usize = 1 << 16;
/// naga keeps a byte for each function and each variable.
const MAX_USES: usize = 1 << 26;

/// How deeply the translation recurses for the module's types and constants, and if asked for its statements.
pub fn levels(module: &Module, places: &Places, with_statements: bool) -> Outcome<usize> {
    let (functions, variables) = (module.functions.len() + module.entry_points.len(), module.global_variables.len());
    if functions.saturating_mul(variables) > MAX_USES {
        let message = format!("{functions} functions and {variables} variables are too many for one shader");
        return Err(places.error(Span::UNDEFINED, message, "split it into files"));
    }
    let statements = if with_statements { statement_depth(module) } else { 0 };
    if statements > MAX_LEVELS {
        return Err(too_deep(places, Span::UNDEFINED));
    }
    Ok(statements + type_depth(module, places)? + constant_depth(module, places)?)
}

fn type_depth(module: &Module, places: &Places) -> Outcome<usize> {
    let mut known = Vec::with_capacity(module.types.len());
    for (handle, ty) in module.types.iter() {
        let of = |part: Handle<naga::Type>| known.get(part.index()).copied().unwrap_or((0, 1));
        let (inner, members): (usize, usize) = match ty.inner {
            TypeInner::Array { base, .. } | TypeInner::BindingArray { base, .. } | TypeInner::Pointer { base, .. } => {
                of(base)
            }
            TypeInner::Struct { ref members, .. } => {
                members.iter().map(|member| of(member.ty)).fold((0, 0), |all, one| (all.0.max(one.0), all.1 + one.1))
            }
            _ => (0, 1),
        };
        let refuse = |message| places.error(module.types.get_span(handle), message, "flatten it into arrays");
        if inner >= MAX_TYPE_DEPTH {
            return Err(refuse(format!("a type nests more than {MAX_TYPE_DEPTH} deep")));
        }
        if members > MAX_MEMBERS {
            return Err(refuse(format!("a struct has more than {MAX_MEMBERS} members, with those of its members")));
        }
        known.push((inner + 1, members));
    }
    Ok(known.iter().map(|&(depth, _)| depth).max().unwrap_or(0))
}

fn constant_depth(module: &Module, places: &Places) -> Outcome<usize> {
    use Expression::*;
    let mut known = Vec::with_capacity(module.global_expressions.len());
    for (handle, expression) in module.global_expressions.iter() {
        let deepest =
            |parts: &[Handle<Expression>]| parts.iter().filter_map(|part| known.get(part.index())).copied().max();
        let inner = match *expression {
            Constant(constant) => deepest(&[module.constants[constant].init]),
            Override(constant) => deepest(module.overrides[constant].init.as_slice()),
            Compose { ref components, .. } => deepest(components),
            Splat { value: a, .. } | Swizzle { vector: a, .. } | AccessIndex { base: a, .. } => deepest(&[a]),
            Unary { expr, .. } | As { expr, .. } | Bitcast { expr, .. } | Relational { argument: expr, .. } => {
                deepest(&[expr])
            }
            Binary { left: a, right: b, .. } | Access { base: a, index: b } => deepest(&[a, b]),
            Select { condition, accept, reject } => deepest(&[condition, accept, reject]),
            Math { arg, arg1, arg2, arg3, .. } => deepest(&[Some(arg), arg1, arg2, arg3].map(|it| it.unwrap_or(arg))),
            _ => None,
        };
        if inner >= Some(MAX_LEVELS) {
            return Err(too_deep(places, module.global_expressions.get_span(handle)));
        }
        known.push(inner.unwrap_or(0) + 1);
    }
    Ok(known.into_iter().max().unwrap_or(0))
}

fn statement_depth(module: &Module) -> usize {
    let functions = module.functions.iter().map(|(_, function)| function);
    let functions = functions.chain(module.entry_points.iter().map(|entry| &entry.function));
    let (mut blocks, mut deepest) = (Vec::from_iter(functions.map(|function| (&function.body, 1))), 0);
    while let Some((block, depth)) = blocks.pop() {
        deepest = deepest.max(depth);
        let deeper = |inner| (inner, depth + 1);
        for statement in block {
            match statement {
                Statement::Block(inner) => blocks.push(deeper(inner)),
                Statement::If { accept, reject, .. } => blocks.extend([accept, reject].map(deeper)),
                Statement::Loop { body, continuing, .. } => blocks.extend([body, continuing].map(deeper)),
                Statement::Switch { cases, .. } => blocks.extend(cases.iter().map(|case| deeper(&case.body))),
                _ => {}
            }
        }
    }
    deepest
}
