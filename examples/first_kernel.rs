//! Builds a kernel that doubles each element, and prints its PTX.

use warpline::ir::{Axis, Builder, Function, Kernel, Linkage, Module, Type};
use warpline::{Compiler, Diagnostics, Options, Target};

fn main() -> Result<(), Diagnostics> {
    let mut module = Module::new();
    let mut function = Function::new(module.intern("double"), Linkage::External, &[Type::PTR], &[]);
    function.kernel = Some(Kernel::default());
    let mut b = Builder::define(&mut function);
    let (data, i) = (b.arg(0), b.global_id(Axis::X));
    let address = b.ptr_add(data, i, 4);
    let old = b.load(Type::F32, address);
    let new = b.fmul(old, 2.0);
    b.store(address, new);
    b.ret(&[]);
    module.add_function(function);

    let artifact = Compiler::new(Options::new(Target::Ptx)).compile([module])?;
    print!("{}", artifact.text().unwrap_or_default());
    Ok(())
}
