//! What each function uses, directly or through its callees.

use naga::{Block, Expression, Function, GlobalVariable, Handle, Override, Statement};

#[derive(Clone, Default)]
pub struct Usage {
    /// In the module's order. WGSL counts a variable as used if the code so much as names it.
    pub globals: Vec<Handle<GlobalVariable>>,
    pub overrides: Vec<Handle<Override>>,
    /// Only those that it calls itself.
    pub callees: Vec<Handle<Function>>,
    /// Whether it does what only a graphics stage or a texture can.
    pub is_graphics: bool,
    /// For each local variable, whether it is indexed at run time or passed by pointer.
    pub needs_address: Vec<bool>,
}

impl Usage {
    /// `earlier` has the usages of all that it can call.
    pub fn new(function: &Function, earlier: &[Usage]) -> Self {
        let mut usage = Self { needs_address: vec![false; function.local_variables.len()], ..Self::default() };
        let mut local_of = vec![None; function.expressions.len()];
        for (handle, expression) in function.expressions.iter() {
            match *expression {
                Expression::GlobalVariable(global) => usage.globals.push(global),
                Expression::Override(constant) => usage.overrides.push(constant),
                Expression::LocalVariable(local) => local_of[handle.index()] = Some(local),
                Expression::AccessIndex { base, .. } => local_of[handle.index()] = local_of[base.index()],
                Expression::Access { base, .. } if let Some(local) = local_of[base.index()] => {
                    usage.needs_address[local.index()] = true;
                }
                Expression::Derivative { .. }
                | Expression::ImageSample { .. }
                | Expression::ImageLoad { .. }
                | Expression::ImageQuery { .. } => usage.is_graphics = true,
                _ => {}
            }
        }
        let mut blocks: Vec<&Block> = vec![&function.body];
        while let Some(block) = blocks.pop() {
            for statement in block {
                match statement {
                    Statement::Block(inner) => blocks.push(inner),
                    Statement::If { accept, reject, .. } => blocks.extend([accept, reject]),
                    Statement::Loop { body, continuing, .. } => blocks.extend([body, continuing]),
                    Statement::Switch { cases, .. } => blocks.extend(cases.iter().map(|case| &case.body)),
                    Statement::Kill | Statement::ImageStore { .. } | Statement::ImageAtomic { .. } => {
                        usage.is_graphics = true;
                    }
                    Statement::Call { function, arguments, .. } => {
                        usage.callees.push(*function);
                        for local in arguments.iter().filter_map(|argument| local_of[argument.index()]) {
                            usage.needs_address[local.index()] = true;
                        }
                    }
                    _ => {}
                }
            }
        }
        make_set(&mut usage.callees);
        for callee in usage.callees.iter().map(|callee| &earlier[callee.index()]) {
            usage.globals.extend(&callee.globals);
            usage.overrides.extend(&callee.overrides);
            usage.is_graphics |= callee.is_graphics;
        }
        make_set(&mut usage.globals);
        make_set(&mut usage.overrides);
        usage
    }
}

fn make_set<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}
