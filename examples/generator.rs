//! A generator, written with the builder: each thread sums the Collatz sequence that starts at its index.
//!
//! The frame is elided and the resume inlined, so the code that is printed is one plain loop.

use warpline::ir::{Axis, Builder, FuncId, Function, Generator, IntCond, Kernel, Linkage, Module, Type};
use warpline::run::{Launch, interpret};
use warpline::{Compiler, Diagnostics, Options, Target};

/// `while n > 1 { n = if n is odd { 3n + 1 } else { n / 2 }; yield n }`
fn define_collatz(module: &mut Module) -> FuncId {
    let mut function = Function::new(module.intern("collatz"), Linkage::Internal, &[Type::I32], &[Type::PTR]);
    let mut b = Builder::define(&mut function);
    let generator = Generator::begin(&mut b, Type::I32);
    let [test, step, done] = [(); 3].map(|()| b.add_block());
    let (start, n) = (b.arg(0), b.add_param(test, Type::I32));
    b.jump(test, &[start]);

    b.switch_to(test);
    let goes_on = b.icmp(IntCond::Ugt, n, 1);
    b.branch(goes_on, step, done);

    b.switch_to(step);
    let (low_bit, tripled, halved) = (b.and(n, 1), b.mul(n, 3), b.lshr(n, 1));
    let (is_odd, raised) = (b.icmp(IntCond::Ne, low_bit, 0), b.add(tripled, 1));
    let next = b.select(is_odd, raised, halved);
    generator.yield_value(&mut b, next);
    b.jump(test, &[next]);

    b.switch_to(done);
    generator.end(&mut b);
    module.add_function(function)
}

/// `out[i] = sum(collatz(i))`
fn define_kernel(module: &mut Module, collatz: FuncId) {
    let mut function = Function::new(module.intern("sums"), Linkage::External, &[Type::PTR], &[]);
    function.kernel = Some(Kernel::default());
    let mut b = Builder::define(&mut function);
    let [test, add, done] = [(); 3].map(|()| b.add_block());
    let (out, i, zero) = (b.arg(0), b.global_id(Axis::X), b.int(Type::I32, 0));
    let handle = b.call(collatz, &[i], &[Type::PTR]);
    let sum = b.add_param(test, Type::I32);
    b.jump(test, &[zero]);

    b.switch_to(test);
    let has_value = b.generator_next(handle);
    b.branch(has_value, add, done);

    b.switch_to(add);
    let value = b.generator_value(Type::I32, handle);
    let larger = b.add(sum, value);
    b.jump(test, &[larger]);

    b.switch_to(done);
    b.generator_destroy(handle);
    let address = b.ptr_add(out, i, 4);
    b.store(address, sum);
    b.ret(&[]);
    module.add_function(function);
}

/// The optimised program's text, and the first eight sums.
fn compile_and_run() -> Result<(String, Vec<u32>), Diagnostics> {
    let mut module = Module::new();
    let collatz = define_collatz(&mut module);
    define_kernel(&mut module, collatz);
    let optimized = Compiler::new(Options::new(Target::Wir)).build([module]).optimized()?;
    let mut launch = Launch::new("sums", [1, 1, 1], [8, 1, 1]);
    let out = launch.push_buffer(vec![0; 32]);
    interpret(&optimized, &mut launch)?;
    let sums = launch.buffers[out].as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    Ok((warpline::ir::print(&optimized), sums))
}

fn main() -> Result<(), Diagnostics> {
    let (code, sums) = compile_and_run()?;
    println!("{code}\n{sums:?}");
    Ok(())
}

#[test]
fn the_generator_becomes_a_loop() {
    let (code, sums) = compile_and_run().unwrap();
    assert_eq!(sums, [0, 0, 1, 46, 3, 31, 49, 281]);
    assert!(["call", "slot", "load", "switch"].iter().all(|word| !code.contains(word)), "{code}");
}
