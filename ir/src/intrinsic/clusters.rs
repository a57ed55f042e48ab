//! How threads wait for each other and for copies on Ampere and later: barriers in memory, clusters and proxy fences.

use super::Family;
use super::form::{Form, dotted};
use super::memory_barrier;
use super::row::{BLACKWELL, HOPPER_AND_LATER, Row, Rows, for_each, optional};
use crate::{Imm, Mem, MemScope, Op, Order, Space, Type};

pub const MEMORY_BARRIERS: Family = Family {
    stems: &["mbarrier"],
    describe: |rows| {
        ampere_barriers(rows);
        hopper_barriers(rows);
        rows.0.iter_mut().for_each(|row| _ = row.memory().convergent().since(80, 70).opaque());
        let row = rows.add("mbarrier.pending_count.b64", &[STATE], &[WORD]).nvvm("mbarrier.pending.count");
        row.since(80, 70).opaque().define(|x| memory_barrier::pending_arrivals(x[0]));
    },
};

pub const CLUSTERS: Family = Family {
    stems: &["barrier", "fence", "mapa", "getctarank", "griddepcontrol", "clusterlaunchcontrol", "setmaxnreg", "wgmma"],
    describe: |rows| {
        fences(rows);
        clusters(rows);
        warpgroups(rows);
    },
};

const WORD: Type = Type::I32;
/// A barrier's phase, as an arrival saw it.
const STATE: Type = Type::I64;

/// Gives a row the definition of its operation. The first operand is the barrier.
fn define_barrier<'r>(row: &'r mut Row, operation: &'static str) -> &'r mut Row {
    let has_result = !row.results.is_empty();
    row.define_all(move |code, x| {
        let [zero, one] = [0, 1].map(|number| code.int(WORD, number));
        let result = match operation {
            "init" => {
                memory_barrier::initialize(x[0], x[1]);
                None
            }
            "inval" => None,
            "test_wait" | "try_wait" => Some(memory_barrier::has_passed(x[0], x[1])),
            "expect_tx" => Some(memory_barrier::add(x[0], zero, x[1])),
            "complete_tx" => Some(memory_barrier::add(x[0], zero, -x[1])),
            arrival => {
                let (arrivals, bytes) = match x.get(1) {
                    Some(&bytes) if arrival.ends_with("expect_tx") => (one, bytes),
                    count => (count.copied().unwrap_or(one), zero),
                };
                if arrival.starts_with("arrive_drop") {
                    memory_barrier::drop_arrivals(x[0], arrivals);
                }
                Some(memory_barrier::add(x[0], -arrivals, bytes))
            }
        };
        Vec::from_iter(result.filter(|_| has_result))
    })
}

fn ampere_barriers(rows: &mut Rows) {
    let operations: [(&str, &[Type], &[Type]); 7] = [
        ("init", &[WORD], &[]),
        ("inval", &[], &[]),
        ("arrive", &[], &[STATE]),
        ("arrive.noComplete", &[WORD], &[STATE]),
        ("arrive_drop", &[], &[STATE]),
        ("arrive_drop.noComplete", &[WORD], &[STATE]),
        ("test_wait", &[STATE], &[Type::I1]),
    ];
    for_each! { (operation, params, results) in operations, (space, shared) in [(Space::Generic, ""), (Space::Shared, ".shared")] => {
        let (mut form, _) = Form::yielding(results.first().copied().unwrap_or_default(), results.len());
        let mut operands = Vec::from_iter(results.first().map(|_| "$0".to_owned()));
        operands.push(form.address(space));
        operands.extend(params.iter().map(|&ty| form.scalar(ty)));
        let stem = format!("mbarrier.{operation}{shared}");
        define_barrier(form.add(rows, format!("{stem}.b64"), dotted(&stem), operands.join(", ")), operation);
    }}
}

fn hopper_barriers(rows: &mut Rows) {
    const PLACES: [(Space, &str); 2] = [(Space::Shared, "cta"), (Space::Cluster, "cluster")];
    for scope in ["cta", "cluster"] {
        for_each! { (space, place) in PLACES, operation in ["expect_tx", "complete_tx"] => {
            let name = format!("mbarrier.{operation}.relaxed.{scope}.shared::{place}.b64");
            let nvvm = format!("mbarrier.{}.scope.{scope}.space.{place}", dotted(operation));
            define_barrier(rows.add(name, &[Type::ptr(space), WORD], &[]), operation).nvvm(nvvm).operands("[$0], $1").since(90, 80);
        }}
        for (is_relaxed, relaxed) in optional(".relaxed") {
            let order = |strong| if is_relaxed { "relaxed" } else { strong };
            for_each! { (space, place) in PLACES, operation in ["arrive", "arrive.expect_tx", "arrive_drop", "arrive_drop.expect_tx"] => {
                // Another workgroup's barrier does not tell its state.
                let (mut form, _) = Form::yielding(STATE, usize::from(space == Space::Shared));
                let operands = format!("{}, {}, {}", if space == Space::Shared { "$0" } else { "_" }, form.address(space), form.scalar(WORD));
                let name = format!("mbarrier.{operation}.{}.{scope}.shared::{place}.b64", order("release"));
                let nvvm = format!("mbarrier.{}{relaxed}.scope.{scope}.space.{place}", dotted(operation));
                define_barrier(form.add(rows, name, nvvm, operands), operation).since(90, if is_relaxed { 86 } else { 80 });
            }}
            for_each! { (operation, limit) in [("test_wait", ""), ("try_wait", ""), ("try_wait", ".tl")], (has_parity, parity) in optional(".parity") => {
                let (mut form, _) = Form::yielding(Type::I1, 1);
                let mut operands = format!("$0, {}, {}", form.address(Space::Shared), form.scalar(if has_parity { WORD } else { STATE }));
                operands.extend((!limit.is_empty()).then(|| form.optional(true, WORD)));
                let timed = if limit.is_empty() { "" } else { " timed" };
                let name = format!("mbarrier.{operation}{parity}.{}.{scope}.shared::cta.b64{timed}", order("acquire"));
                let nvvm = format!("mbarrier.{}{parity}{limit}{relaxed}.scope.{scope}.space.cta", dotted(operation));
                let row = define_barrier(form.add(rows, name, nvvm, operands.clone()), operation);
                // Ampere has this order and scope too, but no words for them.
                if (operation, is_relaxed, scope) == ("test_wait", false, "cta") {
                    row.ptx(format!("mbarrier.test_wait{parity}.shared.b64 {operands};")).since(80, 71);
                } else {
                    row.since(90, if is_relaxed { 86 } else { 80 });
                }
            }}
        }
    }
}

fn fences(rows: &mut Rows) {
    let mut fence = |ptx: &str, nvvm: &str, sm, isa| {
        let row = rows.add(format!("fence.{ptx}"), &[], &[]).nvvm(format!("fence.{nvvm}")).memory().since(sm, isa);
        // Elsewhere there is one way to memory, and so no proxy.
        if ptx.starts_with("proxy") {
            row.define_as_nothing();
        } else {
            let mem = Mem::aligned(1).with_order(Order::SeqCst, MemScope::Workgroup);
            row.define_effect(move |code, _| _ = code.emit(|b| b.op(Op::Fence, Type::VOID, &[], Imm::Mem(mem))));
        }
    };
    fence("proxy.alias", "proxy.alias", 70, 75);
    fence("sc.cluster", "sc.cluster", 90, 78);
    fence("mbarrier_init.release.cluster", "mbarrier_init.release.cluster", 90, 80);
    for space in ["", ".global", ".shared::cta", ".shared::cluster"] {
        fence(&format!("proxy.async{space}"), &format!("proxy.async{}", space.replace("::", "_")), 90, 80);
    }
    for_each! { proxy in ["", "proxy.async::generic."], (order, place) in [("acquire", "cluster"), ("release", "cta")] => {
        let nvvm = format!("{}{order}.sync_restrict.space.{place}.scope.cluster", proxy.replace("::", "_"));
        fence(&format!("{proxy}{order}.sync_restrict::shared::{place}.cluster"), &nvvm, 90, 86);
    }}
    for_each! { scope in ["cta", "cluster", "gpu", "sys"], order in ["release", "acquire"] => {
        let name = format!("fence.proxy.tensormap::generic.{order}.{scope}");
        let params: &[Type] = if order == "acquire" { &[Type::PTR, WORD] } else { &[] };
        let row = rows.add(&name, params, &[]).nvvm(name.replace("::", "_")).memory().since(90, 83).define_as_nothing();
        if order == "acquire" {
            row.operands("[$0], $1").constant(1, 128..=128);
        }
    }}
}

/// In the definitions, a cluster is one workgroup.
fn clusters(rows: &mut Rows) {
    for_each! { action in ["arrive", "arrive.relaxed", "wait"], (_, aligned) in optional(".aligned") => {
        let name = format!("barrier.cluster.{action}{aligned}");
        let row = rows.add(&name, &[], &[]).nvvm(name).memory().convergent().since(90, 80);
        if action == "wait" { row.define_effect(|code, _| _ = code.emit(|b| b.barrier())) } else { row.define_as_nothing() };
    }}
    let (shared, cluster) = (Type::ptr(Space::Shared), Type::ptr(Space::Cluster));
    rows.add("mapa.u64", &[Type::PTR, WORD], &[Type::PTR]).nvvm("mapa").since(90, 78).define(|x| x[0]);
    rows.add("mapa.shared::cluster.u32", &[shared, WORD], &[cluster])
        .nvvm("mapa.shared.cluster")
        .since(90, 78)
        .define(move |x| x[0].convert(Op::SpaceCast, Type::PTR).convert(Op::SpaceCast, cluster));
    rows.add("getctarank.u64", &[Type::PTR], &[WORD]).nvvm("getctarank").since(90, 78).define(|x| x[0].int(WORD, 0));
    rows.add("getctarank.shared::cluster.u32", &[shared], &[WORD])
        .nvvm("getctarank.shared.cluster")
        .since(90, 78)
        .define(|x| x[0].int(WORD, 0));
    // Elsewhere a launch starts only once the one before it has ended.
    for name in ["griddepcontrol.launch_dependents", "griddepcontrol.wait"] {
        rows.add(name, &[], &[]).nvvm(dotted(name)).memory().since(90, 78).define_as_nothing();
    }
    for (multicasts, multicast) in optional(".multicast::cluster::all") {
        let name =
            format!("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes{multicast}.b128");
        let nvvm =
            format!("clusterlaunchcontrol.try_cancel.async{}.shared", if multicasts { ".multicast" } else { "" });
        let row = rows.add(name, &[shared; 2], &[]).nvvm(nvvm).operands("[$0], [$1]").memory();
        if multicasts {
            row.only_on(BLACKWELL, 86)
        } else {
            row.since(100, 86)
        };
    }
    for query in ["is_canceled", "get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z"] {
        let (ty, suffix) = if query == "is_canceled" { (Type::I1, "pred") } else { (WORD, "b32") };
        let stem = format!("clusterlaunchcontrol.query_cancel.{query}");
        rows.add(format!("{stem}.{suffix}.b128"), &[Type::I64; 2], &[ty])
            .nvvm(stem.replace("::", "."))
            .ptx(format!("{{ .reg .b128 answer; mov.b128 answer, {{$1, $2}}; {stem}.{suffix}.b128 $0, answer; }}"))
            .since(100, 86);
    }
}

/// What four warps do together. The product itself, `wgmma.mma_async`, has no NVVM intrinsic, and is inline PTX.
fn warpgroups(rows: &mut Rows) {
    for (action, params) in [("fence", &[][..]), ("commit_group", &[]), ("wait_group", &[Type::I64])] {
        let name = format!("wgmma.{action}.sync.aligned");
        let row = rows.add(&name, params, &[]).nvvm(name).memory().convergent().only_on(&[90], 80);
        params.iter().for_each(|_| _ = row.constant(0, 0..=u32::MAX.into()));
    }
    for direction in ["inc", "dec"] {
        let name = format!("setmaxnreg.{direction}.sync.aligned.u32");
        rows.add(&name, &[WORD], &[])
            .nvvm(name)
            .constant(0, 24..=256)
            .convergent()
            .only_on(HOPPER_AND_LATER, 80)
            .define_as_nothing();
    }
}
