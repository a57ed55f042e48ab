//! NVVM's intrinsics across a warp. All assume 32 lanes.

use super::{Call, Context, Expansion};
use crate::llvm::code::Val;
use crate::llvm::types::Ty;
use warpline_ir::{AtomicOp, Flags, Imm, IntCond, Op, Scan, Type, Value};

/// In the order of the mode argument of `llvm.nvvm.shfl.sync.i32`.
const SHUFFLES: [(&str, Op); 4] =
    [("idx", Op::Shuffle), ("up", Op::ShuffleUp), ("down", Op::ShuffleDown), ("bfly", Op::ShuffleXor)];

/// In the order of the mode argument of `llvm.nvvm.vote.sync`.
const VOTES: [&str; 4] = ["all", "any", "uni", "ballot"];

impl Context<'_> {
    pub(super) fn warp(&mut self, name: &str, call: Call) -> Expansion {
        let Call { result, args, .. } = call;
        let (family, rest) = name.split_once('.').unwrap_or((name, ""));
        if !matches!(family, "shfl" | "vote" | "activemask" | "bar" | "redux") {
            return Ok(None);
        }
        let shuffle = |kind| SHUFFLES.iter().find(|known| known.0 == kind).map(|known| known.1);
        let active = self.code.zero(Ty::I32);
        match (family, rest, args) {
            ("shfl", "sync", &[members, mode, val, selector, bounds]) => {
                let op = SHUFFLES.get(self.immediate(mode)? as usize).map(|known| known.1);
                self.shuffle(op, result, val, [members, selector, bounds])
            }
            ("shfl", _, &[members, val, selector, bounds]) => {
                self.shuffle(rest.strip_prefix("sync.").and_then(shuffle), result, val, [members, selector, bounds])
            }
            ("shfl", _, &[val, selector, bounds]) => {
                self.shuffle(shuffle(rest), result, val, [active, selector, bounds])
            }
            ("vote", "sync", &[members, mode, vote]) => {
                let Some(&kind) = VOTES.get(self.immediate(mode)? as usize) else { return Ok(None) };
                let Some(answer) = self.vote(kind, vote, members)? else { return Ok(None) };
                let (mask, verdict) = (self.code.undef(Ty::I32), self.code.undef(Ty::I1));
                if kind == "ballot" { self.code.pair(answer, verdict) } else { self.code.pair(mask, answer) }.map(Some)
            }
            ("vote", _, &[members, vote]) => self.vote(rest.trim_end_matches(".sync"), vote, members),
            ("vote", _, &[vote]) => self.vote(rest, vote, active),
            ("activemask", "", []) => {
                let yes = self.code.int_const(Ty::I1, 1);
                self.vote("ballot", yes, active)
            }
            ("bar", "warp.sync", [_]) => self.op(Op::SubgroupBarrier, Ty::VOID, args, Imm::None, Flags::WARP32),
            ("redux", _, [_, _]) => {
                let op = match rest.strip_prefix("sync.") {
                    Some("min") => Some(AtomicOp::SMin),
                    Some("max") => Some(AtomicOp::SMax),
                    other => other.and_then(AtomicOp::from_name),
                };
                let Some(op) = op else { return Ok(None) };
                self.op(Op::SubgroupReduce, result, args, Imm::Reduce(op, Scan::All), Flags::WARP32)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn lane_id(&mut self) -> Value {
        self.code.emit(Op::LaneId, Type::I32, &[], Imm::None, Flags::WARP32)
    }

    fn vote(&mut self, kind: &str, vote: Val, members: Val) -> Expansion {
        let mut poll = |op, ty, imm| self.op(op, ty, &[vote, members], imm, Flags::WARP32);
        match kind {
            "ballot" => poll(Op::Ballot, Ty::I32, Imm::Index(0)),
            "all" => poll(Op::VoteAll, Ty::I1, Imm::None),
            "any" => poll(Op::VoteAny, Ty::I1, Imm::None),
            "uni" => {
                let both = poll(Op::VoteAll, Ty::I1, Imm::None)?.zip(poll(Op::VoteAny, Ty::I1, Imm::None)?);
                both.map(|(all, any)| self.code.icmp(IntCond::Eq, all, any)).transpose()
            }
            _ => Ok(None),
        }
    }

    /// `bounds` packs a mask that cuts the warp into segments, above a limit on the lane within a segment.
    /// If `result` is a pair, its second half says whether the source lane was within that limit.
    fn shuffle(&mut self, op: Option<Op>, result: Ty, val: Val, [members, selector, bounds]: [Val; 3]) -> Expansion {
        let Some(op) = op else { return Ok(None) };
        self.all_of_type(&[members, selector, bounds], Ty::I32)?;
        let selector = match self.code.as_const(selector) {
            Some(known) => self.code.int_const(Ty::I32, known as i64 & 31),
            None => self.code.int_imm(Op::And, selector, 31)?,
        };
        let width = self.code.as_const(bounds).and_then(|bounds| {
            let width = 32 - (bounds >> 8 & 31);
            let whole_segment = if op == Op::ShuffleUp { 0 } else { width - 1 };
            (width.is_power_of_two() && bounds & (width - 1) == whole_segment).then_some(width)
        });
        let source = (width.is_none() || result != val.ty).then(|| self.source_lane(op, selector.first, bounds.first));
        let (op, selector) = match (width, source) {
            (None, Some((lane, _))) => (Op::Shuffle, Val::new(Ty::I32, lane)),
            _ => (op, selector),
        };
        let width = self.code.int_const(Ty::I32, width.unwrap_or(32) as i64);
        let shuffled = self.op(op, val.ty, &[val, selector, width, members], Imm::None, Flags::WARP32)?;
        match shuffled.zip(source).filter(|_| result != val.ty) {
            Some((shuffled, (_, in_range))) => self.code.pair(shuffled, Val::new(Ty::I1, in_range)).map(Some),
            None => Ok(shuffled),
        }
    }

    /// The lane that `shfl` reads, and whether that is the one that was asked for.
    fn source_lane(&mut self, op: Op, selector: Value, bounds: Value) -> (Value, Value) {
        let (lane, mut b) = (self.lane_id(), self.code.b());
        let segment_mask = b.lshr(bounds, 8);
        let segment_mask = b.and(segment_mask, 31);
        let (first, inner_mask) = (b.and(lane, segment_mask), b.xor(segment_mask, 31));
        let inner_limit = b.and(bounds, inner_mask);
        let limit = b.or(first, inner_limit);
        let wanted = match op {
            Op::ShuffleUp => b.sub(lane, selector),
            Op::ShuffleDown => b.add(lane, selector),
            Op::ShuffleXor => b.xor(lane, selector),
            _ => {
                let inner = b.and(selector, inner_mask);
                b.or(first, inner)
            }
        };
        let in_range = b.icmp(if op == Op::ShuffleUp { IntCond::Sge } else { IntCond::Sle }, wanted, limit);
        (b.select(in_range, wanted, lane), in_range)
    }
}
