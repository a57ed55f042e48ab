//! Building a function from another language. Instructions are templates in the text form, so that a new opcode or
//! modifier needs no new entry point.

mod code;
mod handles;
mod header;

pub use handles::Handle;

use crate::{Outcome, SharedModule, refuse};
use code::Code;
use handles::{Handles, Item};
use std::mem::take;
use std::sync::{Arc, Mutex};
use warpline::ir::{self, Builder, FuncId, Function, Linkage, Module, Symbol, Value};

/// A reference to a function that is being written. Clones name the same one.
#[derive(Clone)]
pub struct SharedBuilder(Arc<Mutex<Option<Open>>>);

struct Open {
    module: SharedModule,
    code: Code,
    /// What is being defined, without its body; `None` if a hook writes into a function that exists.
    definition: Option<Function>,
}

impl Drop for Open {
    fn drop(&mut self) {
        if let Ok(mut state) = self.module.lock() {
            state.open.retain(|&func| func != self.code.func);
        }
    }
}

impl SharedModule {
    /// Starts the function with this header. It is declared from now on, and defined once the builder is finished.
    pub fn define(&self, header: &str) -> Outcome<SharedBuilder> {
        let mut state = self.lock()?;
        let mut function = header::parse(&mut state.module, header)?;
        let name = state.module[function.name()].to_owned();
        if let Some(Symbol::Func(func)) = state.module.symbol(&name)
            && (state.open.contains(&func) || !state.module[func].is_declaration())
        {
            return defined_twice(&name);
        }
        let params = Vec::from_iter(function.param_types());
        let func = ir::declare(&mut state.module, &name, &params, &function.results)?;
        state.open.push(func);
        let block = Builder::define(&mut function).current_block();
        let body = take(&mut function.body);
        let code = Code { body, func, block, loc: Default::default(), handles: Handles::new() };
        Ok(SharedBuilder::new(Open { module: self.clone(), code, definition: Some(function) }))
    }
}

fn defined_twice<T>(name: &str) -> Outcome<T> {
    refuse(format!("`{name}` is defined twice"), "give one of them another name")
}

fn finished<T>() -> Outcome<T> {
    refuse("this builder is finished", "a hook's builder lasts only until the hook returns")
}

impl SharedBuilder {
    fn new(open: Open) -> Self {
        Self(Arc::new(Mutex::new(Some(open))))
    }

    /// Shares `builder` during one call of a hook, which gets a handle for each of `values` and may yield a value.
    pub fn lend(
        module: &mut Module,
        builder: &mut Builder,
        values: &[Value],
        hook: impl FnOnce(&SharedModule, &SharedBuilder, &[Handle]) -> Outcome<Option<Handle>>,
    ) -> Outcome<Option<Value>> {
        SharedModule::lend(module, |module| {
            module.lock()?.is_pinned = true;
            let (block, loc, mut handles) = (builder.current_block(), builder.loc, Handles::new());
            let given = Vec::from_iter(values.iter().map(|&value| handles.add(Item::Value(value))));
            let code = Code { body: take(&mut **builder), func: FuncId::NONE, block, loc, handles };
            let shared = Self::new(Open { module: module.clone(), code, definition: None });
            let outcome = hook(module, &shared, &given);
            let Some(mut open) = shared.close(|_| true) else { return outcome.and_then(|_| finished()) };
            **builder = take(&mut open.code.body);
            builder.switch_to(open.code.block);
            outcome?.map(|handle| open.code.handles.value(handle)).transpose()
        })
    }

    fn close(&self, may_close: impl FnOnce(&mut Open) -> bool) -> Option<Open> {
        self.0.lock().ok()?.take_if(may_close)
    }

    /// Lets `work` write code.
    fn with<T>(&self, work: impl FnOnce(&mut Code, &mut Module) -> Outcome<T>) -> Outcome<T> {
        match self.0.lock().as_deref_mut() {
            Ok(Some(open)) => work(&mut open.code, &mut open.module.lock()?.module),
            _ => finished(),
        }
    }

    /// Verifies the function and puts it in its module. After an error it stays a declaration.
    pub fn finish(&self) -> Outcome {
        let Some(mut open) = self.close(|open| open.definition.is_some()) else {
            self.with(|_, _| Ok(()))?;
            return refuse("a hook's builder cannot be finished", "return from the hook");
        };
        let (func, body) = (open.code.func, take(&mut open.code.body));
        let Some(mut function) = open.definition.take() else { return finished() };
        let mut state = open.module.lock()?;
        let module = &mut state.module;
        if module[func].linkage != Linkage::Declaration {
            return defined_twice(module.name(func));
        }
        function.body = body;
        let declaration = std::mem::replace(&mut module[func], function);
        warpline_ir::verify_body(module, func, &module[func].body).inspect_err(|_| module[func] = declaration)
    }

    /// Gives the function up, and leaves it a declaration. It does nothing to a hook's builder or a finished one.
    pub fn abandon(&self) {
        self.close(|open| open.definition.is_some());
    }
}
