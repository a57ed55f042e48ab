//! Asynchronous copies: of a few bytes, in bulk, and of tensors' tiles. Also prefetches and the other hints to caches.
//!
//! In the portable definitions a copy is done at once, so there is nothing to wait for.

use super::Family;
use super::form::{Form, dotted};
use super::memory_barrier;
use super::row::{DATA_CENTER_BLACKWELL, HOPPER_AND_LATER, Row, Rows, for_each, optional, optional_if};
use crate::formula::{Expr, branch, repeat};
use crate::{Imm, Mem, Op, Space, Type};

pub const COPIES: Family = Family {
    stems: &["cp"],
    describe: |rows| {
        small_copies(rows);
        let first = rows.0.len();
        bulk_copies(rows);
        tensor_copies(rows);
        rows.0[first..].iter_mut().for_each(|row| _ = row.memory().since(90, 80));
    },
};

pub const CACHES: Family = Family {
    stems: &["prefetch", "prefetchu", "applypriority", "discard", "createpolicy", "st", "tensormap"],
    describe: caches,
};

const WORD: Type = Type::I32;
const COMPLETION: &str = ".mbarrier::complete_tx::bytes";
const CACHE_HINT: &str = ".L2::cache_hint";
const MULTICAST: &str = ".multicast::cluster";

/// The instructions that close a group of copies and wait for groups.
fn groups(rows: &mut Rows, stem: &str, waits: &[&str]) {
    let name = format!("{stem}.commit_group");
    rows.add(&name, &[], &[]).nvvm(dotted(&name)).define_as_nothing();
    for wait in waits {
        let name = format!("{stem}.{wait}");
        rows.add(&name, &[WORD], &[]).nvvm(dotted(&name)).constant(0, 0..=u32::MAX.into()).define_as_nothing();
    }
}

fn small_copies(rows: &mut Rows) {
    for_each! { (level, bytes) in [("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16)], (is_partial, partial) in optional(" partial") => {
        let mut form = Form::default();
        let (to, from) = (form.address(Space::Shared), form.address(Space::Global));
        let size = if is_partial { form.optional(true, WORD) } else { String::new() };
        let stem = format!("cp.async.{level}.shared.global");
        let nvvm = format!("{stem}.{bytes}{}", if is_partial { ".s" } else { "" });
        form.add(rows, format!("{stem} {bytes}{partial}"), nvvm, format!("{to}, {from}, {bytes}{size}"))
            .define_effect(move |_, x| copy_words(x[0], x[1], bytes, x.get(2).copied()));
        if is_partial {
            rows.add(format!("{stem} {bytes} ignorable"), &[Type::ptr(Space::Shared), Type::ptr(Space::Global), Type::I1], &[])
                .operands(format!("[$0], [$1], {bytes}, $2"))
                .since(80, 75)
                .define_effect(move |code, x| copy_words(x[0], x[1], bytes, Some(code.int(WORD, bytes.into()).unless(x[2], 0))));
        }
    }}
    for_each! { (arrives, noinc) in optional(".noinc"), (space, shared) in [(Space::Generic, ""), (Space::Shared, ".shared")] => {
        let stem = format!("cp.async.mbarrier.arrive{noinc}{shared}");
        let row = rows.add(format!("{stem}.b64"), &[Type::ptr(space)], &[]).nvvm(stem).operands("[$0]").opaque();
        row.define_effect(move |code, x| _ = memory_barrier::add(x[0], code.int(WORD, -i64::from(arrives)), code.int(WORD, 0)));
    }}
    groups(rows, "cp.async", &["wait_group"]);
    rows.add("cp.async.wait_all", &[], &[]).nvvm("cp.async.wait.all").define_as_nothing();
    rows.0.iter_mut().for_each(|row| _ = row.memory().since(80, 70));
}

/// Writes 4, 8 or 16 bytes. If only so many are `present` in the source, the rest are zeros.
fn copy_words<'a>(to: Expr<'a>, from: Expr<'a>, bytes: u32, present: Option<Expr<'a>>) {
    let (zero, place) = (to.int(WORD, 0), |word: usize| Mem::aligned(bytes).advanced(4 * word as i32));
    let whole = || [0, 1, 2, 3].map(|word| if 4 * word < bytes as usize { from.load(WORD, place(word)) } else { zero });
    // From the last byte to the first, each shifted in at the bottom.
    let shift_in = |[left, a, b, c, d]: [Expr<'a>; 5]| {
        let byte = from.indexed(left - 1, 1).load(Type::I8, Mem::aligned(1)).resize(WORD);
        [left - 1, a << 8 | byte, b << 8 | a.lshr(24), c << 8 | b.lshr(24), d << 8 | c.lshr(24)]
    };
    let words = present.map_or_else(whole, |present| {
        branch(present.equals(i64::from(bytes)), whole, || {
            let [_, words @ ..] = repeat([present, zero, zero, zero, zero], |[left, ..]| left.differs(0), shift_in);
            words
        })
    });
    for (word, bits) in words.into_iter().enumerate().take(bytes as usize / 4) {
        to.code.emit(|b| b.store_with(to.value, bits.value, place(word)));
    }
}

/// A bulk copy, which tells a barrier of its bytes if it has one.
fn copy_in_bulk<'a>(to: Expr<'a>, from: Expr<'a>, bytes: Expr<'a>, barrier: Option<Expr<'a>>) {
    to.code.emit(|b| b.op(Op::MemCopy, Type::VOID, &[to.value, from.value, bytes.value], Imm::Mem(Mem::aligned(16))));
    if let Some(barrier) = barrier {
        memory_barrier::add(barrier, bytes.like(0), -bytes);
    }
}

/// NVVM has the value of an optional operand, and later a flag that says whether it is there.
fn cache_policy(form: &mut Form, is_there: bool) -> String {
    let policy = form.optional(is_there, Type::I64);
    form.selector(is_there);
    policy
}

/// The last arguments of a copy into shared memory: for a cluster, the workgroups that get it; then the cache policy.
fn receivers_and_policy(form: &mut Form, space: Space, multicasts: bool, has_policy: bool) -> String {
    if space == Space::Shared {
        return cache_policy(form, has_policy);
    }
    let operands = form.optional(multicasts, Type::I16) + &form.optional(has_policy, Type::I64);
    form.selector(multicasts);
    form.selector(has_policy);
    operands
}

const DESTINATIONS: [(Space, &str); 2] = [(Space::Cluster, "cluster"), (Space::Shared, "cta")];

fn bulk_copies(rows: &mut Rows) {
    groups(rows, "cp.async.bulk", &["wait_group", "wait_group.read"]);
    let name = format!("cp.async.bulk.shared::cluster.shared::cta{COMPLETION}");
    let params = [Type::ptr(Space::Cluster), Type::ptr(Space::Shared), Type::ptr(Space::Shared), WORD];
    rows.add(name, &params, &[])
        .nvvm("cp.async.bulk.shared.cta.to.cluster")
        .operands("[$0], [$2], $3, [$1]")
        .opaque()
        .define_effect(|_, x| copy_in_bulk(x[0], x[2], x[3], Some(x[1])));
    for (has_policy, hint) in optional(CACHE_HINT) {
        for_each! { (space, place) in DESTINATIONS, (multicasts, multicast) in optional_if(space == Space::Cluster, MULTICAST) => {
            let mut form = Form::default();
            let [to, barrier, from] = [space, Space::Shared, Space::Global].map(|space| form.address(space));
            let (bytes, rest) = (form.scalar(WORD), receivers_and_policy(&mut form, space, multicasts, has_policy));
            let name = format!("cp.async.bulk.shared::{place}.global{COMPLETION}{multicast}{hint}");
            let nvvm = format!("cp.async.bulk.global.to.shared.{place}");
            form.add(rows, name, nvvm, format!("{to}, {from}, {bytes}, {barrier}{rest}"))
                .since_if(space == Space::Shared, 90, 86)
                .opaque()
                .define_effect(|_, x| copy_in_bulk(x[0], x[2], x[3], Some(x[1])));
        }}
        for (has_mask, mask) in optional(".cp_mask") {
            let mut form = Form::default();
            let (to, from, bytes) = (form.address(Space::Global), form.address(Space::Shared), form.scalar(WORD));
            let mut rest = cache_policy(&mut form, has_policy);
            rest.extend(has_mask.then(|| form.optional(true, Type::I16)));
            let name = format!("cp.async.bulk.global.shared::cta.bulk_group{hint}{mask}");
            let nvvm = format!("cp.async.bulk.shared.cta.to.global{}", if has_mask { ".bytemask" } else { "" });
            let row = form.add(rows, name, nvvm, format!("{to}, {from}, {bytes}{rest}"));
            if has_mask {
                row.since(100, 86)
            } else {
                row.define_effect(|_, x| copy_in_bulk(x[0], x[1], x[2], None))
            };
        }
        let mut form = Form::default();
        let operands =
            format!("{}, {}{}", form.address(Space::Global), form.scalar(WORD), cache_policy(&mut form, has_policy));
        form.add(rows, format!("cp.async.bulk.prefetch.L2.global{hint}"), "cp.async.bulk.prefetch.L2".into(), operands)
            .define_as_nothing();
    }
}

/// How a copy finds its elements in a tensor.
#[derive(Clone, Copy)]
struct Mode {
    name: &'static str,
    dimensions: usize,
}

impl Mode {
    fn all(names: &'static [&'static str]) -> impl Iterator<Item = Self> {
        names.iter().flat_map(|&name| {
            let dimensions = if name == "tile" {
                1..=5
            } else if name.starts_with("tile") {
                2..=2
            } else {
                3..=5
            };
            dimensions.map(move |dimensions| Self { name, dimensions })
        })
    }

    fn nvvm(self) -> String {
        format!("{}.{}d", dotted(self.name.trim_end_matches("_no_offs")), self.dimensions)
    }

    /// The tensor's descriptor with the coordinates, and the offsets that follow some modes.
    fn operands(self, form: &mut Form) -> (String, String) {
        let coordinates = if self.name.starts_with("tile::") { 5 } else { self.dimensions };
        let tensor = format!("[{}, {}]", form.scalar(Type::PTR), form.list(WORD, coordinates));
        let offsets = match self.name {
            "im2col" => self.dimensions - 2,
            "im2col::w" | "im2col::w::128" => 2,
            _ => return (tensor, String::new()),
        };
        (tensor, format!(", {}", form.list(Type::I16, offsets)))
    }

    fn restrict(self, row: &mut Row) -> &mut Row {
        if self.name.contains("::") { row.only_on(DATA_CENTER_BLACKWELL, 86) } else { row }
    }
}

fn tensor_copies(rows: &mut Rows) {
    const READS: &[&str] = &["tile", "tile::gather4", "im2col", "im2col::w", "im2col::w::128"];
    for (has_policy, hint) in optional(CACHE_HINT) {
        for mode in Mode::all(READS) {
            let Mode { name, dimensions } = mode;
            for_each! {
                (space, place) in DESTINATIONS,
                (multicasts, multicast) in optional_if(space == Space::Cluster, MULTICAST),
                (pair, group) in (0u64..).zip(["", ".cta_group::1", ".cta_group::2"]).take(if space == Space::Cluster { 3 } else { 1 }) => {
                    let mut form = Form::default();
                    let (to, barrier, (tensor, offsets)) = (form.address(space), form.address(Space::Shared), mode.operands(&mut form));
                    let rest = receivers_and_policy(&mut form, space, multicasts, has_policy);
                    if space == Space::Cluster {
                        form.selector(pair);
                    }
                    let ptx = format!("cp.async.bulk.tensor.{dimensions}d.shared::{place}.global.{name}{COMPLETION}{multicast}{hint}{group}");
                    let nvvm = format!("cp.async.bulk.tensor.g2s{}.{}", if space == Space::Shared { ".cta" } else { "" }, mode.nvvm());
                    let row = form.add(rows, ptx, nvvm, format!("{to}, {tensor}, {barrier}{offsets}{rest}"));
                    let is_general = space == Space::Shared && matches!(name, "tile::gather4" | "im2col::w");
                    let row = if is_general { row.since(100, 86) } else { mode.restrict(row) };
                    if pair != 0 { row.only_on(DATA_CENTER_BLACKWELL, 86) } else { row.since_if(space == Space::Shared, 90, 86) };
                }
            }
            let mut form = Form::default();
            let ((tensor, offsets), policy) = (mode.operands(&mut form), cache_policy(&mut form, has_policy));
            let ptx = format!("cp.async.bulk.prefetch.tensor.{dimensions}d.L2.global.{name}{hint}");
            let nvvm = format!("cp.async.bulk.tensor.prefetch.{}", mode.nvvm());
            mode.restrict(form.add(rows, ptx, nvvm, format!("{tensor}{offsets}{policy}"))).define_as_nothing();
        }
        for_each! {
            operation in ["", ".add", ".min", ".max", ".inc", ".dec", ".and", ".or", ".xor"],
            mode in Mode::all(if operation.is_empty() { &["tile", "tile::scatter4", "im2col_no_offs"] } else { &["tile", "im2col_no_offs"] }) => {
                let (mut form, Mode { name, dimensions }) = (Form::default(), mode);
                let (from, (tensor, _), policy) = (form.address(Space::Shared), mode.operands(&mut form), cache_policy(&mut form, has_policy));
                let (reduce, action) = if operation.is_empty() { ("", "s2g") } else { (".reduce", "reduce") };
                let ptx = format!("cp{reduce}.async.bulk.tensor.{dimensions}d.global.shared::cta{operation}.{name}.bulk_group{hint}");
                let nvvm = format!("cp.async.bulk.tensor.{action}{operation}.{}", mode.nvvm());
                mode.restrict(form.add(rows, ptx, nvvm, format!("{tensor}, {from}{policy}")));
            }
        }
    }
}

fn caches(rows: &mut Rows) {
    let mut hint = |name: &str, space, has_size: bool| {
        let (params, operands) = ([Type::ptr(space), Type::I64], if has_size { "[$0], $1" } else { "[$0]" });
        let row = rows.add(name, &params[..1 + usize::from(has_size)], &[]).nvvm(dotted(name)).operands(operands);
        row.effect().since_if(has_size || name.contains("evict"), 80, 74).define_as_nothing();
        if has_size {
            row.constant(1, 128..=128).memory();
        }
    };
    for_each! { (space, modifier) in [(Space::Generic, ""), (Space::Global, ".global"), (Space::Private, ".local")], level in ["L1", "L2"] => {
        hint(&format!("prefetch{modifier}.{level}"), space, false);
        if space != Space::Private && level == "L2" {
            hint(&format!("applypriority{modifier}.L2::evict_normal"), space, true);
            hint(&format!("discard{modifier}.L2"), space, true);
        }
    }}
    hint("prefetch.global.L2::evict_last", Space::Global, false);
    hint("prefetch.global.L2::evict_normal", Space::Global, false);
    hint("prefetchu.L1", Space::Generic, false);
    for (space, modifier) in [(Space::Generic, ""), (Space::Constant, ".const")] {
        let row =
            rows.add(format!("prefetch{modifier}.tensormap"), &[Type::ptr(space)], &[]).nvvm("prefetch.tensormap");
        row.operands("[$0]").effect().since(90, 80).define_as_nothing();
    }
    for (space, modifier) in [(Space::Generic, ""), (Space::Shared, ".shared::cta")] {
        let name = format!("st.bulk{modifier}");
        let row = rows.add(&name, &[Type::ptr(space), Type::I64, Type::I64], &[]).nvvm(dotted(&name));
        row.operands("[$0], $1, $2").constant(2, 0..=0).memory().since(100, 86).define_effect(|code, x| {
            let operands = [x[0], code.int(Type::I8, 0), x[1]].map(|x| x.value);
            code.emit(|b| b.op(Op::MemSet, Type::VOID, &operands, Imm::Mem(Mem::aligned(8))));
        });
    }
    for_each! { priority in ["last", "normal", "first", "unchanged"], (has_fraction, fraction) in optional(" fraction") => {
        rows.add(format!("createpolicy.fractional.L2::evict_{priority}.b64{fraction}"), &[Type::F32][..has_fraction.into()], &[Type::I64])
            .since(80, 74)
            .opaque()
            .define_all(|code, _| vec![code.int(Type::I64, 0)]);
    }}
    tensor_maps(rows);
}

/// The instructions that change one field of a tensor's descriptor.
fn tensor_maps(rows: &mut Rows) {
    // Each field, whether it has one value for each dimension, its type, and the largest of its choices if it has such.
    let fields = [
        ("global_address", false, Type::I64, None),
        ("rank", false, WORD, None),
        ("global_stride", true, Type::I64, None),
        ("box_dim", true, WORD, None),
        ("global_dim", true, WORD, None),
        ("element_stride", true, WORD, None),
        ("elemtype", false, WORD, Some(15)),
        ("interleave_layout", false, WORD, Some(2)),
        ("swizzle_mode", false, WORD, Some(4)),
        ("swizzle_atomicity", false, WORD, Some(3)),
        ("fill_mode", false, WORD, Some(1)),
    ];
    for_each! { (field, is_per_dimension, ty, choices) in fields, (space, modifier) in [(Space::Global, "global"), (Space::Shared, "shared::cta")] => {
        let mut form = Form::default();
        let mut operands = vec![form.address(space)];
        operands.extend(is_per_dimension.then(|| form.constant(WORD, 0..=4)));
        operands.push(match choices {
            Some(last) => form.constant(ty, 0..=last),
            None => form.scalar(ty),
        });
        let name = format!("tensormap.replace.tile.{field}.{modifier}.b1024.b{}", ty.bits());
        let row = form.add(rows, name, format!("tensormap.replace.{}", dotted(field)), operands.join(", ")).memory();
        if field == "swizzle_atomicity" { row.only_on(super::row::BLACKWELL, 87) } else { row.only_on(HOPPER_AND_LATER, 83) };
    }}
}
