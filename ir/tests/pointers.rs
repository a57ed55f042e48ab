//! What the analyses of pointers say of small kernels.

use warpline_ir::analysis::pointers::{
    ConstantData, KnownAlignment, Object, Origin, Origins, base_and_offset, split_offset, underlying_object,
    uses_through_steps, with_sources,
};
use warpline_ir::analysis::{Cfg, users};
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Body, Function, Module, Op, Space, Value, text};

/// A kernel with this code, which ends by printing the pointer to ask about.
struct Kernel(Module);

impl Kernel {
    fn new(code: &str) -> Self {
        let source = format!(
            "wir 1
            global @text constant read_only = \"hello\\0\"
            global @tile shared size(64) align(16)
            kernel @k(%a: ptr, %b: ptr, %n: i32, %c: i1) {{\nslot $s size(64) align(16)\n{code}\nprint \"%p\", %p\nreturn\n}}"
        );
        Self(text::parse("kernel.wir", &source).unwrap())
    }

    fn function(&self) -> &Function {
        self.0.functions().values().next().unwrap()
    }

    fn pointer(&self) -> (&Body, Value) {
        let body = &self.function().body;
        (body, body.operands(body.placed().find(|&value| body[value].op == Op::Print).unwrap())[0])
    }

    fn origin(&self) -> Origin {
        let ((body, pointer), scratch) = (self.pointer(), &Bump::new());
        Origins::new(&self.0, self.function(), body, &Cfg::new(body, scratch), scratch).of(pointer)
    }

    fn alignment(&self) -> u32 {
        let (body, pointer) = self.pointer();
        KnownAlignment::new(&self.0, self.function(), body, &|position| position == 0, &Bump::new()).of(pointer)
    }
}

/// A loop that starts `%p` at `start`, and goes on with what `next` makes of it.
fn looping(start: &str, next: &str) -> Kernel {
    Kernel::new(&format!("jump head({start})\nhead(%p: ptr):\n%q = {next}\nbranch %c, head(%q), done\ndone:"))
}

#[test]
fn each_walk_stops_where_it_says() {
    let kernel = Kernel::new(
        "%row = ptr_add %a, %n * 16\n%cell = ptr_add %row, 3 * 4\n%cast: ptr.global = space_cast %cell\n%p = ptr_add %cast, -1 * 8",
    );
    let (body, pointer) = kernel.pointer();
    let [row, _, cast] = Vec::from_iter(body.placed())[..3].try_into().unwrap();
    let argument = body.params(body.entry())[0];
    assert_eq!((split_offset(body, pointer), split_offset(body, cast)), ((cast, -8), (cast, 0)));
    assert_eq!(base_and_offset(body, pointer), (row, 4));
    assert_eq!(underlying_object(body, pointer), argument);
    let scratch = &Bump::new();
    let users = users(body, scratch);
    let ops = Vec::from_iter(uses_through_steps(body, &users, argument, scratch).map(|(_, user)| body[user].op));
    assert_eq!(ops, [Op::PtrAdd, Op::PtrAdd, Op::SpaceCast, Op::PtrAdd, Op::Print]);
}

#[test]
fn only_a_constant_place_in_a_constant_global_has_known_contents() {
    let string = |code| {
        let kernel = Kernel::new(code);
        let (body, pointer) = kernel.pointer();
        ConstantData::at(&kernel.0, body, pointer).map(ConstantData::c_string)
    };
    assert_eq!(string("%p = ptr_add @text, 2 * 1").as_deref(), Some("llo"));
    for unknown in ["%p = ptr_add @text, %n * 1", "%p = ptr_add @text, -1 * 1", "%p = ptr_add @tile, 2 * 1"] {
        assert_eq!(string(unknown), None, "{unknown}");
    }
}

#[test]
fn a_merge_keeps_what_its_pointers_share() {
    let origin = looping("$s", "ptr_add %p, %n * 4").origin();
    assert!(matches!(origin, Origin { object: Object::Slot(_), space: Space::Private }));
    assert_eq!(looping("%a", "select %c, %p, %b").origin(), Origin { object: Object::Unknown, space: Space::Global });
    assert_eq!(looping("%a", "select %c, %p, @tile").origin().space, Space::Generic);
    assert_eq!(looping("undef", "select %c, %p, @tile").origin().space, Space::Shared);
}

#[test]
fn a_pointers_sources_are_found_through_merges() {
    let kernel = looping("%a", "select %c, %p, @tile");
    let ((body, pointer), scratch) = (kernel.pointer(), &Bump::new());
    let marks = with_sources(body, List::from_iter_in([pointer], scratch), scratch);
    let mut ops = Vec::from_iter(body.values().filter(|&value| marks[value]).map(|value| body[value].op));
    ops.sort();
    assert_eq!(ops, [Op::GlobalAddr, Op::Param, Op::Param, Op::Select]);
}

#[test]
fn alignment_follows_indexes_and_loops() {
    assert_eq!(Kernel::new("%i = mul %n, 2\n%p = ptr_add %a, %i * 4").alignment(), 8);
    assert_eq!(Kernel::new("%p = ptr_add %b, %n * 16").alignment(), 1);
    assert_eq!(looping("@tile", "ptr_add %p, %n * 32").alignment(), 16);
    assert_eq!(looping("@tile", "ptr_add %p, 3 * 4").alignment(), 4);
}

/// Each sweep moves the odd pointer on by one parameter, so a long rotation ends with no fixed point.
#[test]
fn a_trace_that_gives_up_claims_nothing_wrong() {
    for length in 1..30 {
        let params = String::from_iter((1..=length).map(|i| format!(", %p{i}: ptr")));
        let rotated = String::from_iter((1..=length).map(|i| format!("%p{i}, ")));
        let starts = "@tile, ".repeat(length);
        let kernel = Kernel::new(&format!(
            "jump head({starts}@tile)\nhead(%p: ptr{params}):\nbranch %c, head({rotated}%b), done\ndone:"
        ));
        assert_eq!((kernel.origin().space, kernel.alignment()), (Space::Generic, 1), "{length}");
    }
}
