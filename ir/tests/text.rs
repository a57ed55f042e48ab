//! The text form's details, misuse of the builder, and the reference manual.

use warpline_ir::rewrite::*;
use warpline_ir::text::{parse, print, print_function, print_without_locations};
use warpline_ir::{
    AtomicOp, Block, Builder, EntityRef, FuncId, Function, Imm, Linkage, Loc, Module, Op, Shape, Str, Traits, Type,
    Value, verify, verify_body,
};

/// A module with one function `f(i32)`, which `build` writes.
fn built(build: impl FnOnce(&mut Builder)) -> (Module, FuncId) {
    let mut module = Module::new();
    let mut function = Function::new(module.intern("f"), Linkage::External, &[Type::I32], &[]);
    build(&mut Builder::define(&mut function));
    let func = module.add_function(function);
    (module, func)
}

#[test]
fn every_constant_comes_back_with_its_bits() {
    let mut random = fastrand::Rng::with_seed(1);
    for ty in [Type::I1, Type::I8, Type::I64, Type::F16, Type::BF16, Type::F32, Type::F64, Type::PTR] {
        let ends = (0..ty.bits()).flat_map(|bit| [1 << bit, (1 << bit) - 1, u64::MAX << bit, u64::MAX << bit >> 1]);
        let all: Vec<u64> = ends.chain((0..2000).map(|_| random.u64(..))).map(|bits| bits & ty.mask()).collect();
        let (module, func) = built(|builder| {
            let null = builder.constant(Type::PTR, 0);
            for &bits in &all {
                let value = builder.constant(ty, bits);
                builder.store(null, value);
            }
        });
        let body = &parse("a.wir", &print(&module)).unwrap()[func].body;
        assert!(body.insts(body.entry()).map(|store| body.as_const(body[store].args[1]).unwrap()).eq(all), "{ty}");
    }
}

#[test]
fn files_as_editors_save_them_read_alike() {
    let clean = "wir 1\nfunc @f(%x: i32) -> i32 {\n  return %x\n}\n";
    let messy = "\u{feff}; café\r\nwir 1\r\nfunc @f(\r\n\t%x: i32,\r\n) -> i32 {\r\n\treturn\t%x ; done\r\n}";
    let [clean, messy] = [clean, messy].map(|source| print_without_locations(&parse("a.wir", source).unwrap()));
    assert_eq!(clean, messy);
}

#[test]
fn the_version_comes_first() {
    let message = |source| parse("a.wir", source).unwrap_err().to_string();
    assert!(message("").contains("start the file with the line `wir 1`"));
    assert!(message("wir 2").starts_with("a.wir:1:5: error: this file has version 2"));
}

#[test]
fn a_written_instruction_is_placed_where_it_stands() {
    let module = parse("a.wir", "wir 1\n\nfunc @f() {\n    return\n}").unwrap();
    let function = &module[FuncId::new(0)];
    assert_eq!((&module[function.file], function.line), ("a.wir", 3));
    assert_eq!(function.body.loc(function.body.terminator(function.body.entry())), Loc::at(4, 5));
}

#[test]
fn types_follow_a_long_chain_of_later_definitions() {
    let blocks = (1..20_000).map(|i| format!("b{i}:\n%v{i} = add %v{}, 1\njump b{}\n", i + 1, i - 1));
    let source = format!(
        "wir 1\nfunc @f(%v20000: i16) -> i16 {{\njump b19999\n{}b0:\nreturn %v1\n}}",
        String::from_iter(blocks)
    );
    verify(&parse("a.wir", &source).unwrap()).unwrap();
}

#[test]
fn misuse_of_the_builder_is_an_error_and_still_prints() {
    type Misuse = fn(&mut Builder) -> Value;
    let cases: [(&str, Misuse); 10] = [
        ("value of another function", |b| b.add(b.arg(0), Value::new(99))),
        ("lacks an operand", |b| b.op(Op::Add, Type::I32, &[b.arg(0)], Imm::None)),
        ("block of another function", |b| b.jump(Block::new(7), &[])),
        ("another module", |b| b.call(FuncId::new(5), &[], &[])),
        ("another module", |b| b.trap(Str::new(40), &[])),
        ("wrong kind of immediate", |b| b.op(Op::LocalId, Type::I32, &[], Imm::None)),
        ("inserted twice", |b| {
            let (first, second) = (b.barrier(), b.barrier());
            b.insert_before(first, second);
            second
        }),
        ("in no block", |b| {
            let removed = b.neg(b.arg(0));
            b.remove(removed);
            b.neg(removed)
        }),
        ("was replaced", |b| {
            let (argument, old) = (b.arg(0), b.neg(b.arg(0)));
            b.replace(old, argument);
            b.neg(old)
        }),
        ("Builder::finish", |b| {
            let var = b.variable(Type::I32);
            b.get(var)
        }),
    ];
    for (message, misuse) in cases {
        let (module, _) = built(|builder| _ = misuse(builder));
        let errors = verify(&module).unwrap_err().to_string();
        assert!(errors.contains(message), "{message}: {errors}");
        assert!(print(&module).contains("func @f"));
    }
}

#[test]
fn a_name_is_defined_once() {
    let (mut module, func) = built(|builder| _ = builder.ret(&[]));
    module.add_function(module[func].clone());
    assert_eq!(verify(&module).unwrap_err().to_string(), "error: `f` is defined twice");
}

#[test]
fn only_a_lowered_body_may_have_elements() {
    let (module, func) = built(|builder| {
        let element = Imm::Element { root: 2, lane: Some(1), op: AtomicOp::Exchange };
        builder.op(Op::ElemLoad, Type::F32, &[builder.arg(0)], element);
        builder.ret(&[]);
    });
    assert!(verify(&module).is_err());
    verify_body(&module, func, &module[func].body).unwrap();
    assert!(print_function(&module, func, &module[func].body).contains("%1: f32 = elem_load %0 root(2) lane(1)"));
}

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/ir.md");

/// The operands of an opcode as they are written, and its result.
fn syntax(op: Op) -> String {
    use Shape::*;
    let fixed = |operands: &[Type], index: bool, result: Type| {
        let operands: Vec<_> = operands.iter().map(Type::to_string).chain(index.then(|| "N".into())).collect();
        operands.join(", ") + &if result == Type::VOID { String::new() } else { format!(" -> {result}") }
    };
    let text = match op.shape() {
        IntUnary => "I -> I",
        IntBinary => "I, I -> I",
        IntTernary => "I, I, I -> I",
        FloatUnary => "F -> F",
        FloatBinary => "F, F -> F",
        FloatTernary => "F, F, F -> F",
        Approximate => "f32 -> f32",
        IntCompare => "COND T, T -> i1",
        FloatCompare => "COND F, F -> i1",
        Select => "i1, T, T -> T",
        Convert => "T -> U",
        Vector => "T, ... -> V",
        Extract => "V, N -> T",
        Insert => "V, T, N -> V",
        PtrAdd => "P, S * N -> P",
        Load => "P -> T",
        Store => "P, T",
        Modify => "OP P, T -> T",
        CompareExchange => "P, I, I -> I",
        Fence => "ORDER SCOPE",
        Copy => "P, P, S",
        Fill => "P, i8, S",
        Lifetime => "$slot",
        Index => "AXIS -> i32",
        Fixed(operands, result) => return fixed(operands, false, result),
        FixedIndex(operands, result) => return fixed(operands, true, result),
        Shuffle => "T, selector, width, members -> T",
        Reduce => "OP SCAN T, members -> T",
        Call => "@f(...)",
        CallIndirect => "ptr(...)",
        Intrinsic => r#""name", ..."#,
        Asm => r#""template", "constraints", ..."#,
        Message => r#""format", ..."#,
        Await(result) => return "@f(ptr, ptr)".to_string() + &fixed(&[], false, result),
        Texture => "MODE texture, ...",
        Query => "WHAT texture, level -> i32",
        Derivative => "AXIS PRECISION f32 -> f32",
        Jump => "edge",
        Branch => "i1, edge, edge",
        Switch => "I, edge, N: edge, ...",
        Suspend => "edge, edge, edge",
        Return => "...",
        shape => panic!("describe {shape:?}"),
    };
    text.into()
}

#[test]
fn the_manual_has_the_opcode_table() {
    const HEAD: &str = "| Instruction | Meaning |\n|---|---|\n";
    let instructions = Op::ALL.into_iter().filter(|op| op.shape() != Shape::Leaf && !op.has(Traits::INTERNAL));
    let row = |op: Op| format!("| `{}` | {} |\n", format!("{op} {}", syntax(op).trim()).trim(), op.doc());
    let manual = std::fs::read_to_string(MANUAL).unwrap().replace("\r\n", "\n");
    let wanted = format!("{}{HEAD}{}", manual.split(HEAD).next().unwrap(), String::from_iter(instructions.map(row)));
    if std::env::var_os("BLESS").is_some() {
        return std::fs::write(MANUAL, wanted).unwrap();
    }
    assert!(manual == wanted, "the table in docs/ir.md is stale; run this test with BLESS=1");
}

#[test]
fn the_manuals_examples_verify() {
    let manual = std::fs::read_to_string(MANUAL).unwrap();
    let examples: Vec<_> = manual.split("```").filter_map(|block| block.strip_prefix("wir")).collect();
    assert!(!examples.is_empty());
    examples.iter().for_each(|example| verify(&parse("ir.md", example).unwrap()).unwrap());
}
