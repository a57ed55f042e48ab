//! Subgroup operations.

use super::operands::Class;
use super::{Operation, Translator};
use crate::shader::subgroups::{self, Source};
use crate::shader::threads::{lane_id, subgroup_size};
use crate::shader::{Lanes, Outcome};
use crate::spirv::binary::{take, variant};
use crate::spirv::errors::{invalid, unsupported};
use smallvec::smallvec;
use spirv::{GroupOperation, Op as Spv};
use warpline_ir::{AtomicOp, Builder, FloatCond, IntCond, MemScope, Op, Scan, Type, Value};

/// What an opcode does. Several do the same.
#[derive(Clone, Copy)]
enum Family {
    Elect,
    Vote(Op),
    QuadVote(AtomicOp),
    AllEqual,
    Ballot,
    InverseBallot,
    BallotBit,
    BallotCount,
    FindLane { lowest: bool },
    BroadcastFirst,
    Gather(fn(Value) -> Source),
    QuadSwap,
    Rotate,
    Reduce(AtomicOp, Class),
}

/// An opcode's family, and whether its first operand is a scope.
fn classify(op: Spv) -> Option<(Family, bool)> {
    use Family::*;
    let scoped = match op {
        Spv::SubgroupAllKHR => return Some((Vote(Op::VoteAll), false)),
        Spv::SubgroupAnyKHR => return Some((Vote(Op::VoteAny), false)),
        Spv::SubgroupAllEqualKHR => return Some((AllEqual, false)),
        Spv::SubgroupBallotKHR => return Some((Ballot, false)),
        Spv::SubgroupFirstInvocationKHR => return Some((BroadcastFirst, false)),
        Spv::SubgroupReadInvocationKHR => return Some((Gather(Source::Lane), false)),
        Spv::GroupNonUniformQuadAllKHR => return Some((QuadVote(AtomicOp::And), false)),
        Spv::GroupNonUniformQuadAnyKHR => return Some((QuadVote(AtomicOp::Or), false)),
        Spv::GroupNonUniformElect => Elect,
        Spv::GroupNonUniformAll => Vote(Op::VoteAll),
        Spv::GroupNonUniformAny => Vote(Op::VoteAny),
        Spv::GroupNonUniformAllEqual => AllEqual,
        Spv::GroupNonUniformBallot => Ballot,
        Spv::GroupNonUniformInverseBallot => InverseBallot,
        Spv::GroupNonUniformBallotBitExtract => BallotBit,
        Spv::GroupNonUniformBallotBitCount => BallotCount,
        Spv::GroupNonUniformBallotFindLSB => FindLane { lowest: true },
        Spv::GroupNonUniformBallotFindMSB => FindLane { lowest: false },
        Spv::GroupNonUniformBroadcastFirst => BroadcastFirst,
        Spv::GroupNonUniformBroadcast | Spv::GroupNonUniformShuffle => Gather(Source::Lane),
        Spv::GroupNonUniformShuffleXor => Gather(Source::Xor),
        Spv::GroupNonUniformShuffleUp => Gather(Source::Up),
        Spv::GroupNonUniformShuffleDown => Gather(Source::Down),
        Spv::GroupNonUniformQuadBroadcast => Gather(Source::Quad),
        Spv::GroupNonUniformQuadSwap => QuadSwap,
        Spv::GroupNonUniformRotateKHR => Rotate,
        Spv::GroupNonUniformIAdd => Reduce(AtomicOp::Add, Class::Int),
        Spv::GroupNonUniformIMul => Reduce(AtomicOp::Mul, Class::Int),
        Spv::GroupNonUniformSMin => Reduce(AtomicOp::SMin, Class::Int),
        Spv::GroupNonUniformUMin => Reduce(AtomicOp::UMin, Class::Int),
        Spv::GroupNonUniformSMax => Reduce(AtomicOp::SMax, Class::Int),
        Spv::GroupNonUniformUMax => Reduce(AtomicOp::UMax, Class::Int),
        Spv::GroupNonUniformBitwiseAnd => Reduce(AtomicOp::And, Class::Int),
        Spv::GroupNonUniformBitwiseOr => Reduce(AtomicOp::Or, Class::Int),
        Spv::GroupNonUniformBitwiseXor => Reduce(AtomicOp::Xor, Class::Int),
        Spv::GroupNonUniformFAdd => Reduce(AtomicOp::FAdd, Class::Float),
        Spv::GroupNonUniformFMul => Reduce(AtomicOp::FMul, Class::Float),
        Spv::GroupNonUniformFMin => Reduce(AtomicOp::FMin, Class::Float),
        Spv::GroupNonUniformFMax => Reduce(AtomicOp::FMax, Class::Float),
        Spv::GroupNonUniformLogicalAnd => Reduce(AtomicOp::And, Class::Bool),
        Spv::GroupNonUniformLogicalOr => Reduce(AtomicOp::Or, Class::Bool),
        Spv::GroupNonUniformLogicalXor => Reduce(AtomicOp::Xor, Class::Bool),
        _ => return None,
    };
    Some((scoped, true))
}

impl Translator<'_, '_> {
    /// Any other opcode is refused by name.
    pub(super) fn subgroup_operation(&mut self, it: Operation) -> Outcome<Lanes> {
        let (family, is_scoped) = classify(it.op).ok_or_else(|| unsupported(format_args!("`Op{:?}`", it.op)))?;
        let mut operands = it.operands;
        if is_scoped {
            let scope;
            ([scope], operands) = take(operands)?;
            if self.scope(scope)? != MemScope::Subgroup {
                return Err(invalid("a group operation's scope is not the subgroup"));
            }
        }
        self.among_lanes(family, operands)
    }

    fn among_lanes(&mut self, family: Family, operands: &[u32]) -> Outcome<Lanes> {
        let at = |position: usize| take(operands.get(position..).unwrap_or_default()).map(|([id], _)| id);
        let scalar = match family {
            Family::Elect => subgroups::elect(&mut self.b),
            Family::Vote(op) => self.scalar(at(0)?, Class::Bool).map(|it| subgroups::vote(&mut self.b, op, it))?,
            Family::QuadVote(op) => {
                let (predicate, four) = (self.scalar(at(0)?, Class::Bool)?, self.b.int(Type::I32, 4));
                return Ok(subgroups::reduce_clusters(&mut self.b, op, four, smallvec![predicate]));
            }
            Family::AllEqual => self.numbers(at(0)?, Class::Any).map(|(_, lanes)| all_equal(&mut self.b, &lanes))?,
            Family::Ballot => return self.scalar(at(0)?, Class::Bool).map(|it| subgroups::ballot(&mut self.b, it)),
            Family::InverseBallot | Family::BallotBit => {
                let words = self.exactly(at(0)?, Type::I32, 4)?;
                let lane = if matches!(family, Family::BallotBit) { self.word(at(1)?)? } else { lane_id(&mut self.b) };
                let bits = subgroups::bits_from(&mut self.b, &words, lane);
                let bit = self.b.and(bits, 1);
                self.b.icmp(IntCond::Ne, bit, 0)
            }
            Family::BallotCount => {
                let scan = scan(at(0)?)?.ok_or_else(|| invalid("a ballot is counted in clusters"))?;
                self.exactly(at(1)?, Type::I32, 4).map(|words| count_lanes(&mut self.b, scan, &words))?
            }
            Family::FindLane { lowest } => {
                self.exactly(at(0)?, Type::I32, 4).map(|words| subgroups::find_lane(&mut self.b, lowest, &words))?
            }
            Family::BroadcastFirst => return self.gather(at(0)?, Source::First),
            Family::Gather(source) => return self.word(at(1)?).and_then(|lane| self.gather(at(0)?, source(lane))),
            Family::QuadSwap => {
                let mask =
                    self.reader.literal(at(1)?).map(|direction| self.b.int(Type::I32, i64::from(direction) + 1))?;
                return self.gather(at(0)?, Source::Xor(mask));
            }
            Family::Rotate => {
                let cluster = operands.get(2).map(|&cluster| self.word(cluster)).transpose()?;
                return self.word(at(1)?).and_then(|delta| self.gather(at(0)?, Source::Rotate(delta, cluster)));
            }
            Family::Reduce(op, class) => {
                let (_, lanes) = self.numbers(at(1)?, class)?;
                return match scan(at(0)?)? {
                    Some(scan) => {
                        Ok(lanes.into_iter().map(|lane| subgroups::reduce(&mut self.b, op, scan, lane)).collect())
                    }
                    None => {
                        self.word(at(2)?).map(|cluster| subgroups::reduce_clusters(&mut self.b, op, cluster, lanes))
                    }
                };
            }
        };
        Ok(smallvec![scalar])
    }

    fn gather(&mut self, value: u32, source: Source) -> Outcome<Lanes> {
        self.numbers(value, Class::Any).map(|(_, lanes)| subgroups::gather(&mut self.b, source, &lanes))
    }
}

/// `None` for a reduction in clusters.
fn scan(word: u32) -> Outcome<Option<Scan>> {
    match variant(word, GroupOperation::from_u32, "group operation")? {
        GroupOperation::Reduce => Ok(Some(Scan::All)),
        GroupOperation::InclusiveScan => Ok(Some(Scan::Inclusive)),
        GroupOperation::ExclusiveScan => Ok(Some(Scan::Exclusive)),
        GroupOperation::ClusteredReduce => Ok(None),
        _ => Err(unsupported("partitioned subgroup operations")),
    }
}

fn all_equal(b: &mut Builder, lanes: &[Value]) -> Value {
    let mut is_same = b.int(Type::I1, 1);
    for (first, &own) in subgroups::gather(b, Source::First, lanes).into_iter().zip(lanes) {
        let equals =
            if b.ty(own).is_float() { b.fcmp(FloatCond::Oeq, own, first) } else { b.icmp(IntCond::Eq, own, first) };
        is_same = b.and(is_same, equals);
    }
    subgroups::vote(b, Op::VoteAll, is_same)
}

fn count_lanes(b: &mut Builder, scan: Scan, words: &[Value]) -> Value {
    let end = if scan == Scan::All { subgroup_size(b) } else { lane_id(b) };
    let end = if scan == Scan::Inclusive { b.add(end, 1) } else { end };
    let zero = b.int(Type::I32, 0);
    subgroups::lanes_before(b, end).into_iter().zip(words).fold(zero, |sum, (mask, &word)| {
        let counted = b.and(word, mask);
        let count = b.unary(Op::PopCount, counted);
        b.add(sum, count)
    })
}
