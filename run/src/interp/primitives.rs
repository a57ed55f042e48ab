//! Intrinsics: the interpreter does the primitive ones itself, and runs the portable definitions of the rest.

use super::SUBGROUP_SIZE;
use super::code::Step;
use super::races::Order;
use super::report::{Outcome, fault};
use super::thread::{Status, Thread, Turn};
use std::borrow::Cow;
use warpline_import::ptx;
use warpline_ir::formula::Arithmetic;
use warpline_ir::intrinsic::{self, Primitive, Row};
use warpline_ir::{Diagnostic, Intrinsic, Module, Space};
use warpline_passes::{intrinsics, windows};

const BARRIERS: u64 = 16;

/// The module with core opcodes in place of its inline PTX, its intrinsics and its offsets into shared memory. What is
/// left of them is primitive, or cannot run here.
pub fn with_definitions(module: &Module) -> Cow<'_, Module> {
    let is_primitive = |row: &Row| row.primitive.is_some();
    let mut module = Cow::Borrowed(module);
    if ptx::has_inline_ptx(&module) {
        ptx::read_inline_ptx(module.to_mut(), ptx::Coverage::All);
    }
    if intrinsics::needs_expansion(&module, is_primitive) {
        intrinsics::expand(module.to_mut(), Arithmetic::Strict, is_primitive);
    }
    if module.functions().values().any(|function| windows::has_offsets(&function.body)) {
        let variables = windows::exposed_variables(&module, module.functions().values().map(|function| &function.body));
        for func in module.function_ids() {
            module.to_mut().with_body(func, |module, body| windows::lower_offsets(module, body, &variables));
        }
    }
    module
}

impl Turn<'_, '_> {
    pub fn primitive(&mut self, id: Intrinsic, step: &Step) -> Outcome {
        let row = intrinsic::row(id);
        let Some(primitive) = row.primitive else {
            let error = Diagnostic::error(format!("the interpreter cannot run `{}`", row.name));
            return Err(error.help("run this kernel on `cuda`").into());
        };
        let memory = &mut self.machine.memory;
        let result = match primitive {
            Primitive::Clock => self.machine.steps,
            Primitive::InSpace(space) => {
                let space = if space == Space::Cluster { Space::Shared } else { space };
                memory.find(self.thread.operand(0)).is_some_and(|(object, _)| object.space == space).into()
            }
            Primitive::DynamicSharedBytes => self.machine.dynamic_shared_bytes.into(),
            Primitive::TotalSharedBytes => {
                self.group.shared.iter().map(|&object| memory.object(object).bytes.len() as u64).sum()
            }
            Primitive::CheckIndex => {
                let [index, last] = [0, 1].map(|position| self.thread.operand(position) as u32);
                let message = || format!("the index {} is out of bounds, and is clamped to {last}", index as i32);
                return if index > last { self.warn(message, "check the index first") } else { Ok(()) };
            }
            Primitive::Exit => {
                while !self.thread.frames.is_empty() {
                    self.pop_frame();
                }
                self.finish();
                return Ok(());
            }
            Primitive::Barrier { waits } => {
                let threads = (row.params.len() > 1).then(|| self.thread.operand(1));
                return self.group.barriers.arrive(self.thread, threads, waits);
            }
        };
        self.thread.set(step.result, result & step.ty.mask());
        Ok(())
    }
}

/// A thread's arrival at a barrier.
struct Arrival {
    thread: usize,
    barrier: u64,
    /// How many threads take part; `None` for the whole workgroup.
    threads: Option<u64>,
    waits: bool,
}

/// The arrivals at barriers that are not complete yet, in order.
#[derive(Default)]
pub struct NumberedBarriers(Vec<Arrival>);

impl NumberedBarriers {
    fn arrive(&mut self, thread: &mut Thread, threads: Option<u64>, waits: bool) -> Outcome {
        let barrier = thread.operand(0);
        if barrier >= BARRIERS {
            return fault(format!("there is no barrier {barrier}: a workgroup has {BARRIERS}"));
        }
        if let Some(threads) = threads.filter(|&threads| threads == 0 || threads % SUBGROUP_SIZE as u64 != 0) {
            return fault(format!(
                "barrier {barrier} is for {threads} threads, which is no multiple of {SUBGROUP_SIZE}"
            ));
        }
        self.0.push(Arrival { thread: thread.index as usize, barrier, threads, waits });
        // One that goes on lets the others have a turn first, as the rest of its warp must arrive with it.
        thread.status = if waits { Status::AtNumberedBarrier } else { Status::Polling };
        Ok(())
    }

    /// Completes each barrier that enough warps have come to. A warp has come once all its live threads have.
    pub fn release(&mut self, threads: &mut [Thread], order: &mut Order) {
        for barrier in 0..if self.0.is_empty() { 0 } else { BARRIERS } {
            let Some(first) = self.0.iter().find(|arrival| arrival.barrier == barrier) else { continue };
            let mut has_come = vec![false; threads.len()];
            self.0
                .iter()
                .filter(|arrival| arrival.barrier == barrier)
                .for_each(|arrival| has_come[arrival.thread] = true);
            let is_awaited = |thread: &Thread| thread.status != Status::Returned && !has_come[thread.index as usize];
            let warps = threads.chunks(SUBGROUP_SIZE).zip(has_come.chunks(SUBGROUP_SIZE));
            let present =
                warps.enumerate().filter(|(_, (warp, came))| came.contains(&true) && !warp.iter().any(is_awaited));
            let mut present = Vec::from_iter(present.map(|(warp, _)| warp));
            match first.threads.map(|threads| threads as usize / SUBGROUP_SIZE) {
                Some(wanted) if present.len() >= wanted => present.truncate(wanted),
                None if !threads.iter().any(is_awaited) => {}
                _ => continue,
            }
            // A thread's later arrivals belong to later uses of the barrier.
            let takes_part = |arrival: &mut Arrival| {
                arrival.barrier == barrier
                    && present.contains(&(arrival.thread / SUBGROUP_SIZE))
                    && std::mem::take(&mut has_come[arrival.thread])
            };
            let met = Vec::from_iter(self.0.extract_if(.., takes_part));
            order.meet(met.iter().map(|arrival| arrival.thread));
            met.iter().filter(|arrival| arrival.waits).for_each(|arrival| threads[arrival.thread].wake(0));
        }
    }
}
