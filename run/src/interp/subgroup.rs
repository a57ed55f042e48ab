//! Subgroup operations: which lanes meet, and what each of them gets.

use super::SUBGROUP_SIZE;
use super::code::Kind;
use super::races::Order;
use super::thread::{Status, Thread};
use warpline_ir::{AtomicOp, Imm, Op, Scan, eval};

/// What the lanes of a subgroup compute together.
#[derive(Clone, Copy)]
enum Collective {
    Barrier,
    /// With the number of the word.
    Ballot(u32),
    All,
    Any,
    Reduce(AtomicOp, Scan),
    Shuffle(Shuffle),
}

#[derive(Clone, Copy)]
enum Shuffle {
    Index,
    Xor,
    Up,
    Down,
}

impl Collective {
    fn of(op: Op, imm: Imm) -> Option<Self> {
        Some(match (op, imm) {
            (Op::SubgroupBarrier, _) => Self::Barrier,
            (Op::Ballot, Imm::Index(word)) => Self::Ballot(word),
            (Op::VoteAll, _) => Self::All,
            (Op::VoteAny, _) => Self::Any,
            (Op::SubgroupReduce, Imm::Reduce(op, scan)) => Self::Reduce(op, scan),
            (Op::Shuffle, _) => Self::Shuffle(Shuffle::Index),
            (Op::ShuffleXor, _) => Self::Shuffle(Shuffle::Xor),
            (Op::ShuffleUp, _) => Self::Shuffle(Shuffle::Up),
            (Op::ShuffleDown, _) => Self::Shuffle(Shuffle::Down),
            _ => return None,
        })
    }
}

pub fn is_subgroup_op(op: Op, imm: Imm) -> bool {
    Collective::of(op, imm).is_some()
}

/// What [`release`] did, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Released {
    Nothing,
    LoopRound,
    Operation,
}

fn lanes_of(mask: u32) -> impl Iterator<Item = usize> + Clone {
    (0..SUBGROUP_SIZE).filter(move |lane| mask >> lane & 1 != 0)
}

fn mask_where(lanes: &[Thread], test: impl Fn(&Thread) -> bool) -> u32 {
    lanes.iter().rev().fold(0, |mask, lane| mask << 1 | u32::from(test(lane)))
}

/// The mask that a waiting lane names; 0 for the active lanes.
fn members(lane: &Thread) -> u32 {
    if lane.frame().step().kind == Kind::Converge { 0 } else { lane.operand(3) as u32 }
}

/// Completes the operations that one subgroup's lanes wait at, where all members have come.
///
/// Lanes that name their members may meet from different places. The active lanes are those at one place once no lane
/// can run, and those furthest behind go first, so that lanes meet again after a branch. `impatient` lets all of them
/// go, since another lane may be spinning on what they will do.
pub fn release(lanes: &mut [Thread], order: &mut Order, impatient: bool) -> Released {
    let mut released = Released::Nothing;
    let waits = |lane: &Thread| lane.status == Status::AtSubgroup;
    let mut unseen = mask_where(lanes, |lane| waits(lane) && members(lane) != 0);
    while unseen != 0 {
        let leader = &lanes[unseen.trailing_zeros() as usize];
        let (op, named) = (leader.frame().step().op, members(leader));
        let here = mask_where(lanes, |lane| waits(lane) && members(lane) == named && lane.frame().step().op == op);
        unseen &= !here;
        if named & mask_where(lanes, |lane| lane.status != Status::Returned) & !here == 0 {
            released = complete(lanes, here, order);
        }
    }
    while impatient || !lanes.iter().any(Thread::can_run) {
        let active = lanes.iter().filter(|lane| waits(lane) && members(lane) == 0);
        let Some(last) = active.min_by(|a, b| a.position().cmp(b.position())) else { break };
        let here = mask_where(lanes, |lane| waits(lane) && members(lane) == 0 && lane.position().eq(last.position()));
        released = released.max(complete(lanes, here, order));
    }
    released
}

fn complete(lanes: &mut [Thread], here: u32, order: &mut Order) -> Released {
    let step = lanes[here.trailing_zeros() as usize].frame().step().clone();
    // Lanes wait only at a collective operation, or for each other at the end of a loop's round.
    let Some(collective) = Collective::of(step.op, step.imm) else {
        for lane in lanes_of(here) {
            (lanes[lane].frame_mut().next, lanes[lane].status) = (step.list.start, Status::Ready);
        }
        return Released::LoopRound;
    };
    let mut values = [0; SUBGROUP_SIZE];
    lanes_of(here).for_each(|lane| values[lane] = lanes[lane].operand(0));
    let votes = lanes_of(here).fold(0, |votes, lane| votes | (values[lane] as u32 & 1) << lane);
    for lane in lanes_of(here) {
        let result = match collective {
            Collective::Ballot(0) => votes.into(),
            Collective::Ballot(_) | Collective::Barrier => 0,
            Collective::All => (votes == here).into(),
            Collective::Any => (votes != 0).into(),
            Collective::Reduce(op, scan) => {
                let counts = |&other: &usize| scan == Scan::All || other < lane + usize::from(scan == Scan::Inclusive);
                let counted = lanes_of(here).filter(counts).map(|other| values[other]);
                counted.reduce(|a, b| eval::combine(op, step.ty, a, b)).unwrap_or_else(|| eval::identity(op, step.ty))
            }
            Collective::Shuffle(shuffle) => {
                let source = shuffle_source(shuffle, lane as u64, lanes[lane].operand(1), lanes[lane].operand(2));
                values[if here >> source & 1 != 0 { source } else { lane }]
            }
        };
        lanes[lane].wake(result);
    }
    order.meet(lanes_of(here).map(|lane| lanes[lane].index as usize));
    Released::Operation
}

fn shuffle_source(shuffle: Shuffle, lane: u64, selector: u64, width: u64) -> usize {
    let width = if width.is_power_of_two() { width.min(SUBGROUP_SIZE as u64) } else { SUBGROUP_SIZE as u64 };
    let start = lane & !(width - 1);
    let source = match shuffle {
        Shuffle::Index => Some(start + selector % width),
        Shuffle::Xor => Some(lane ^ selector),
        Shuffle::Up => lane.checked_sub(selector).filter(|&source| source >= start),
        Shuffle::Down => Some(lane + selector),
    };
    source.filter(|&source| source < start + width).unwrap_or(lane) as usize
}
