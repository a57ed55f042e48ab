//! What a pass works on.

use warpline_ir::{Allow, Body, Diagnostics, FuncId, Module, text};

/// What a pass works on, as the runner and an observer see it: a module, one function, or a form of a back end's own.
pub trait Unit {
    /// Its text, for a dump.
    fn print(&self) -> String;

    /// Checks all that later passes take for granted.
    fn verify(&self) -> Result<(), Diagnostics>;

    /// An ordinary module that computes the same; `None` if this is no longer IR.
    fn to_module(&self) -> Option<Module>;

    /// The function, if this is the ordinary body of one.
    fn as_function(&self) -> Option<(&Module, FuncId, &Body)> {
        None
    }
}

impl Unit for Module {
    fn print(&self) -> String {
        text::print_without_locations(self)
    }

    fn verify(&self) -> Result<(), Diagnostics> {
        warpline_ir::verify_with(self, Allow::INTERNAL_OPCODES)
    }

    fn to_module(&self) -> Option<Module> {
        Some(self.clone())
    }
}

/// One function's body, which has been taken out of its module so that the rest stays readable.
pub struct FunctionUnit<'a> {
    /// The module.
    pub module: &'a Module,
    /// Whose body it is.
    pub func: FuncId,
    /// The body.
    pub body: &'a mut Body,
}

impl Unit for FunctionUnit<'_> {
    fn print(&self) -> String {
        text::print_function(self.module, self.func, self.body)
    }

    fn verify(&self) -> Result<(), Diagnostics> {
        warpline_ir::verify_body(self.module, self.func, self.body)
    }

    fn to_module(&self) -> Option<Module> {
        let mut module = self.module.clone();
        module[self.func].body = self.body.clone();
        Some(module)
    }

    fn as_function(&self) -> Option<(&Module, FuncId, &Body)> {
        Some((self.module, self.func, self.body))
    }
}

/// What a writer makes: text, or SPIR-V.
#[derive(Default)]
pub struct Code(pub Vec<u8>);

impl Unit for Code {
    fn print(&self) -> String {
        match std::str::from_utf8(&self.0) {
            Ok(text) if !text.contains('\0') => text.into(),
            _ => format!("; {} bytes that are not text\n", self.0.len()),
        }
    }

    fn verify(&self) -> Result<(), Diagnostics> {
        Ok(())
    }

    fn to_module(&self) -> Option<Module> {
        None
    }
}
