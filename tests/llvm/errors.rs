//! Bad input gets a message with the cause and the place, and never a panic.

use warpline_import::llvm::import;

#[track_caller]
fn refuse(source: &str, expected: &str) {
    let message = import("bad.ll", source).expect_err(source).to_string();
    assert!(message.contains(expected), "{message}");
}

#[track_caller]
fn refuse_body(body: &str, expected: &str) {
    refuse(&format!("define void @f(i32 %x, ptr %p) {{\n{body}\nret void\n}}\ndeclare void @llvm.made.up()"), expected);
}

#[test]
fn bad_instructions() {
    refuse_body("%y = frob i32 %x", "bad.ll:2:6: error: unknown instruction `frob`");
    refuse_body("%y = add i32 %x %x", "bad.ll:2:17: error: expected `,`, found `%`");
    refuse_body("%y = add i64 %x, 1", "bad.ll:2:14: error: `%x` has type `i32`, but is used as `i64`");
    refuse_body("%y = add i32 %z, 1", "bad.ll:2:14: error: `%z` is not defined");
    refuse_body("%x = add i32 1, 1", "`%x` is defined twice");
    refuse_body("%y = fadd i32 %x, %x", "needs a floating-point type, not `i32`");
    refuse_body("%y = zext i32 %x to i8", "cannot turn `i32` into `i8`");
    refuse_body("%y = load i32, i32 %x", "expected a pointer, found `i32`");
    refuse_body("%y = load i32, ptr %p, align 3", "power of two");
    refuse_body("%y = extractvalue {i8} zeroinitializer, 1", "`{ i8 }` has no member 1");
    refuse_body("ret i32 0", "expected a value of type `void`, found `i32`");
    refuse_body("br label %nowhere", "`%nowhere` is not defined");
    refuse_body("%y = add i32 1, 1\nnext:", "has no terminator");
    refuse_body("br label %a\na: %y = phi i32 [ 1, %a ]", "no value for one of the blocks");
    refuse_body("call void @missing()", "`@missing` is not declared");
    refuse_body("call void @llvm.made.up()", "bad.ll:2:1: error: unknown intrinsic `llvm.made.up`");
}

#[test]
fn unsupported_features_name_a_way_out() {
    refuse_body("indirectbr ptr %p, []", "use a `switch`");
    refuse_body("%y = load fp128, ptr %p\n%z = fneg fp128 %y", "help: use `double`");
    refuse_body("%y = load [70000 x i8], ptr %p", "llvm.memcpy");
    refuse("@g = global i8 0\n!nvvm.annotations = !{!0}\n!0 = !{ptr @g, !\"managed\", i32 1}", "managed memory");
    refuse("@g = addrspace(8) global i8 0", "address space 8");
    refuse("target triple = \"x86_64-pc-linux-gnu\"", "--cuda-device-only");
    refuse("target datalayout = \"e-p:32:32\"", "64-bit pointers");
    refuse(
        "@llvm.global_ctors = appending global [1 x { i32, ptr }]\n [{ i32, ptr } { i32 1, ptr @f }]",
        "constructors",
    );
    refuse(&String::from_utf8_lossy(b"BC\xc0\xde5\x14\0\0"), "without decoding it");
}

#[test]
fn bad_modules() {
    refuse("int main() {}", "bad.ll:1:1: error: expected a function, a global, a type or metadata, found `int`");
    refuse("define void @f() {\nret void", "no closing `}`");
    refuse("@g = global i8 0\n@g = global i8 1", "`@g` is defined twice");
    refuse("@g = global [2 x i8] c\"abc\"", "expected a value of type `[2 x i8]`, found `[3 x i8]`");
    refuse("%T = type { %T }\n@g = global %T zeroinitializer", "has no size");
    refuse("@g = global [4000000000 x [4000000000 x i64]] zeroinitializer", "too large");
    refuse("@a = alias i8, ptr @a", "nested more than");
}

#[test]
fn deep_nesting_is_refused_on_a_small_stack() {
    let check = || {
        let nest = |open: &str, core: &str, close: &str| [open.repeat(5000), core.into(), close.repeat(5000)].concat();
        refuse(&format!("@g = global {} undef", nest("[1 x ", "i8", "]")), "nested more than");
        refuse(&format!("@g = global ptr {}", nest("getelementptr (i8, ptr ", "@g", ", i64 1)")), "nested more than");
        let chain: String = (0..5000).map(|i| format!("%t{i} = type {{ %t{} }}\n", i + 1)).collect();
        refuse(&format!("{chain}@g = global %t0 undef"), "nested more than");
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
}

/// Swaps, drops and repeats the tokens of a module that has a little of everything.
#[test]
fn damaged_text_never_panics() {
    let source = include_str!("assorted.ll");
    warpline_ir::verify(&import("assorted.ll", source).unwrap()).unwrap();
    let tokens: Vec<_> = source.split_inclusive([' ', '\n', '(', ')', ',']).collect();
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let mut damaged = tokens.clone();
        for _ in 0..rng.usize(1..3) {
            let (at, from) = (rng.usize(..damaged.len()), rng.usize(..tokens.len()));
            match rng.u8(..8) {
                0 => damaged.truncate(at + 1),
                1 => damaged[at] = "",
                2 => damaged.insert(at, tokens[from]),
                _ => damaged[at] = tokens[from],
            }
        }
        let verified = import("damaged.ll", &damaged.concat()).and_then(|module| warpline_ir::verify(&module));
        refused += usize::from(verified.is_err());
    }
    assert!(refused > 2000, "{refused}");
}

#[test]
fn every_unknown_intrinsic_is_named_once_with_its_caller() {
    let source = "define i32 @_ZN2ns4scanEPi(ptr %p) {
%a = call i32 @llvm.one()
%b = call i32 @llvm.one()
ret i32 %b
}
define void @_ZN6kernel3sum17h0123456789abcdefE() {
call void @llvm.two(i32 1)
ret void
}
declare i32 @llvm.one()
declare void @llvm.two(i32)";
    let errors = super::import("bad.ll", source).unwrap_err().to_string();
    let expected = [
        "bad.ll:2:1: error: unknown intrinsic `llvm.one` with 0 arguments, in `ns::scan(int*)`",
        "  bad.ll:7:1: note: unknown intrinsic `llvm.two` with 1 argument, in `kernel::sum`",
    ];
    assert_eq!(Vec::from_iter(errors.lines().filter(|line| line.contains("unknown"))), expected);
}
