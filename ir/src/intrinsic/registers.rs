//! Special registers, and other questions about the machine.
//!
//! The portable definitions are those of a device with one multiprocessor, on which a cluster is one workgroup.

use super::Family;
use super::row::{Primitive, Row, Rows};
use crate::formula::{Code, Expr};
use crate::{Axis, Flags, Imm, Op, Space, Type};

pub const REGISTERS: Family = Family { stems: &["mov", "read", "isspacep", "is_explicit_cluster"], describe };

const WARP_SIZE: i64 = 32;
/// The most warps in a workgroup.
const MAX_WARPS: i64 = 32;

const GRID: [(&str, Op); 4] =
    [("tid", Op::LocalId), ("ctaid", Op::GroupId), ("ntid", Op::GroupSize), ("nctaid", Op::GroupCount)];

/// The opcode that reads a register such as `tid.x`. Most kernels need no other row, and so need no table made.
pub fn grid_register(name: &str) -> Option<(Op, Axis)> {
    let (name, axis) = name.split_at_checked(name.len().checked_sub(2)?)?;
    Some((GRID.iter().find(|row| row.0 == name)?.1, Axis::from_name(axis.strip_prefix('.')?)?))
}

fn register<'r>(rows: &'r mut Rows, name: &str, ty: Type) -> &'r mut Row {
    let (mnemonic, nvvm) = (format!("mov.u{}", ty.bits()), name.replace("cluster_", "cluster.").replace("_lo", ".lo"));
    let row = rows.add(format!("{mnemonic} %{name}"), &[], &[ty]);
    row.ptx(format!("{mnemonic} $0, %{name};")).nvvm(format!("read.ptx.sreg.{nvvm}"))
}

fn constant(row: &mut Row, number: i64) -> &mut Row {
    let ty = row.results[0];
    row.define_all(move |code, _| vec![code.int(ty, number)])
}

fn grid_index(code: &Code, op: Op, axis: Axis) -> Expr<'_> {
    code.emit(|b| b.grid_index(op, axis))
}

/// A thread's position in its warp.
pub fn lane_id(code: &Code) -> Expr<'_> {
    code.emit(|b| b.op(Op::LaneId, Type::I32, &[], Imm::None)).with_flags(Flags::WARP32)
}

fn describe(rows: &mut Rows) {
    let (word, long) = (Type::I32, Type::I64);
    for (name, op) in GRID {
        for &axis in Axis::ALL {
            let row = register(rows, &format!("{name}.{}", axis.name()), word).core();
            row.define_all(move |code, _| vec![grid_index(code, op, axis)]);
        }
    }
    // The fourth element of each vector is unused.
    for name in ["tid", "ctaid", "ntid", "nctaid", "clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid"] {
        constant(register(rows, &format!("{name}.w"), word), 0).since_if(name.contains("cluster"), 90, 78);
    }
    register(rows, "laneid", word).core().define_all(|code, _| vec![lane_id(code)]);
    constant(
        rows.add("mov.u32 WARP_SZ", &[], &[word]).operands("$0, WARP_SZ").nvvm("read.ptx.sreg.warpsize").core(),
        WARP_SIZE,
    );
    for (name, ty) in [("clock", word), ("clock64", long), ("globaltimer", long), ("globaltimer_lo", word)] {
        register(rows, name, ty).effect().primitive(Primitive::Clock);
    }
    for counter in 0..4 {
        register(rows, &format!("pm{counter}"), word).effect();
    }
    for number in 0..32 {
        register(rows, &format!("envreg{number}"), word);
    }
    register(rows, "dynamic_smem_size", word).primitive(Primitive::DynamicSharedBytes);
    register(rows, "total_smem_size", word).primitive(Primitive::TotalSharedBytes);
    register(rows, "aggr_smem_size", word).since(90, 81).primitive(Primitive::TotalSharedBytes);
    for (name, number) in [("smid", 0), ("nsmid", 1), ("nwarpid", MAX_WARPS), ("gridid", 0)] {
        constant(register(rows, name, word), number);
    }
    register(rows, "warpid", word).define_all(|code, _| {
        let index = |op, axis| grid_index(code, op, axis);
        let row = index(Op::LocalId, Axis::Z) * index(Op::GroupSize, Axis::Y) + index(Op::LocalId, Axis::Y);
        vec![(row * index(Op::GroupSize, Axis::X) + index(Op::LocalId, Axis::X)) / WARP_SIZE]
    });
    // Each mask is a pattern shifted to the thread's lane, or the opposite of one.
    for (relation, pattern, flips) in [("eq", 1, 0), ("ge", -1, 0), ("gt", -2, 0), ("lt", -1, -1), ("le", -2, -1)] {
        let row =
            register(rows, &format!("lanemask_{relation}"), word).nvvm(format!("read.ptx.sreg.lanemask.{relation}"));
        row.define_all(move |code, _| vec![code.int(word, pattern) << lane_id(code) ^ flips]);
    }
    clusters(rows);
    let spaces = [
        ("global", Space::Global),
        ("shared", Space::Shared),
        ("const", Space::Constant),
        ("local", Space::Private),
        ("shared::cluster", Space::Cluster),
    ];
    for (name, space) in spaces {
        rows.add(format!("isspacep.{name}"), &[Type::PTR], &[Type::I1])
            .nvvm(format!("isspacep.{}", name.replace("::", ".")))
            .since_if(space == Space::Cluster, 90, 78)
            .primitive(Primitive::InSpace(space));
    }
}

fn clusters(rows: &mut Rows) {
    let (word, first) = (Type::I32, rows.0.len());
    for &axis in Axis::ALL {
        for (name, op) in [("clusterid", Op::GroupId), ("nclusterid", Op::GroupCount)] {
            let row = register(rows, &format!("{name}.{}", axis.name()), word);
            row.define_all(move |code, _| vec![grid_index(code, op, axis)]);
        }
        for (name, number) in [("cluster_ctaid", 0), ("cluster_nctaid", 1)] {
            constant(register(rows, &format!("{name}.{}", axis.name()), word), number);
        }
    }
    constant(register(rows, "cluster_ctarank", word), 0);
    constant(register(rows, "cluster_nctarank", word), 1);
    let row = rows.add("mov.pred %is_explicit_cluster", &[], &[Type::I1]).nvvm("is_explicit_cluster");
    constant(row.ptx("mov.pred $0, %is_explicit_cluster;"), 0);
    rows.0[first..].iter_mut().for_each(|row| _ = row.since(90, 78));
}
