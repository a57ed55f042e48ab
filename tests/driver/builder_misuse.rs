//! Misusing the builder gives an error: never a panic, and never a module that is quietly something else.

use crate::support::assert_has;
use warpline::ir::{
    self, AtomicOp, Axis, Block, Builder, Flags, FuncId, Function, Generator, GlobalId, Imm, IntCond, Kernel, Linkage,
    Module, Op, Str, Type, Unroll, Value, Var,
};
use warpline::{Compiler, Diagnostics, Options, Target};

/// A kernel of an `i32` and a pointer, which `write` fills.
fn built(write: impl FnOnce(&mut Builder)) -> Module {
    let mut module = Module::new();
    let mut function = Function::new(module.intern("k"), Linkage::External, &[Type::I32, Type::PTR], &[]);
    function.kernel = Some(Kernel::default());
    let mut b = Builder::define(&mut function);
    write(&mut b);
    b.ret(&[]);
    b.finish();
    module.add_function(function);
    module
}

fn compile(module: Module, target: Target) -> Result<(), Diagnostics> {
    Compiler::new(Options::new(target)).compile([module]).map(drop)
}

#[test]
fn each_misuse_is_named() {
    type Misuse = fn(&mut Builder);
    let cases: [(&str, Misuse); 14] = [
        ("an argument that the function does not have", |b| _ = b.store(b.arg(1), b.arg(2))),
        ("a block of another function", |b| b.switch_to(Block::from_u32(9))),
        ("a block of another function", |b| _ = b.add_param(Block::from_u32(9), Type::I32)),
        ("more operands than its opcode takes", |b| _ = b.op(Op::Add, Type::I32, &[b.arg(0); 3], Imm::None)),
        ("flags on a value of another function", |b| _ = b.flag(Value::from_u32(99), Flags::empty())),
        ("a constant of a float type", |b| _ = b.int(Type::F32, 1)),
        ("a constant that is no float", |b| _ = b.float(Type::I32, 1.0)),
        ("a variable of another function", |b| _ = b.get(Var::from_u32(3))),
        ("another module", |b| _ = b.func_addr(FuncId::from_u32(3))),
        ("not one of its terminators", |b| _ = b.add_edge(b.arg(0), Block::from_u32(0), &[], 0)),
        ("a value of another type", |b| {
            let var = b.variable(Type::F32);
            b.set(var, b.arg(0));
        }),
        ("a variable that nothing has set", |b| {
            let var = b.variable(Type::I32);
            let value = b.get(var);
            b.store(b.arg(1), value);
        }),
        ("more instructions follow", |b| _ = b.ret(&[])),
        ("case", |b| {
            let next = b.add_block();
            b.switch(b.arg(0), next, &[(1 << 32, next)]);
            b.switch_to(next);
        }),
    ];
    for (message, misuse) in cases {
        assert_has(&compile(built(misuse), Target::Ptx).expect_err(message).to_string(), &[message]);
    }
}

#[test]
fn a_function_is_given_its_body_once() {
    let mut module = built(|_| {});
    Builder::define(&mut module[FuncId::from_u32(0)]).ret(&[]);
    assert_has(&compile(module, Target::Ptx).unwrap_err().to_string(), &["`k` is given a body twice"]);
}

/// One call of the builder, with handles that are mostly its own.
fn call_at_random(b: &mut Builder, random: &mut fastrand::Rng) {
    let mut index =
        |count: usize| if count == 0 || random.u8(..12) == 0 { random.u32(..40) } else { random.u32(..count as u32) };
    let [x, y, z] = [(); 3].map(|()| Value::from_u32(index(b.num_values())));
    let [block, other] = [(); 2].map(|()| Block::from_u32(index(b.num_blocks())));
    let (var, small) = (Var::from_u32(index(b.vars.len())), index(1));
    let types = [Type::I32, Type::I32, Type::I1, Type::I64, Type::F32, Type::PTR, Type::VOID];
    let (ty, op) = (types[random.usize(..types.len())], Op::ALL[random.usize(..Op::ALL.len())]);
    let operands = &[x, y, z, x, y][..random.usize(..6)];
    let immediates = [Imm::None, Imm::Index(small), Imm::Var(var), Imm::Axis(Axis::X), Imm::Scale(small)];
    match random.u8(..34) {
        0 => _ = b.op(op, ty, operands, immediates[random.usize(..immediates.len())]),
        1 => _ = b.op_with_results(op, &types[..random.usize(..3)], operands, Imm::None),
        2 => _ = b.unary(op, x),
        3 => _ = b.binary(op, x, y),
        4 => _ = b.ternary(op, x, 1, 2.0),
        5 => _ = b.icmp(IntCond::Eq, x, y),
        6 => _ = b.select(x, y, z),
        7 => _ = b.reinterpret(ty, x),
        8 => _ = b.resize_signed(ty, x),
        9 => _ = b.vector(operands),
        10 => _ = b.extract(x, small),
        11 => _ = b.load(ty, x),
        12 => _ = b.store(x, y),
        13 => _ = b.atomic_rmw(AtomicOp::Add, x, y),
        14 => _ = b.slot(random.u32(..9), random.u32(..9)),
        15 => _ = b.ptr_add(x, y, small),
        16 => _ = b.call(FuncId::from_u32(small), operands, &[ty]),
        17 => _ = b.global_addr(ty, GlobalId::from_u32(small)),
        18 => _ = b.trap(Str::from_u32(small), operands),
        19 => _ = b.jump(block, &operands[..operands.len().min(1)]),
        20 => _ = b.branch(x, block, other),
        21 => _ = b.switch(x, block, &[(small.into(), other)]),
        22 => _ = b.add_edge(x, block, &[], 0),
        23 => b.switch_to(block),
        24 => _ = b.add_param(block, ty),
        25 => b.set_unroll(block, Unroll::Count(small as u16)),
        26 => _ = b.variable(ty),
        27 => b.set(var, x),
        28 => _ = b.get(var),
        29 => _ = b.place(x),
        30 => _ = b.int(ty, -1),
        31 => _ = b.float(ty, 0.5),
        32 => Generator::begin(b, ty).yield_value(b, x),
        _ => {
            let next = b.add_block();
            b.jump(next, &[]);
            b.switch_to(next);
        }
    }
}

#[test]
fn no_sequence_of_calls_panics() {
    let mut accepted = 0;
    for seed in 0..20_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let module = built(|b| (0..random.u8(1..7)).for_each(|_| call_at_random(b, &mut random)));
        // Whoever gets the error may print the module to find out why.
        let text = ir::print(&module);
        if ir::verify(&module).is_ok() {
            accepted += 1;
            ir::parse("printed.wir", &text).and_then(|again| ir::verify(&again)).expect(&text);
            compile(module, [Target::Ptx, Target::SpirV, Target::Wgsl][seed as usize % 3]).expect(&text);
        }
    }
    assert!((200..10_000).contains(&accepted), "{accepted} of the sequences are valid");
}
