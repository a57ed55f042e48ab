//! Keeps a tied operand of inline PTX in one register with its result, and with the block parameters that carry it.
//!
//! `wgmma` writes its accumulators long after it is issued, and `ptxas` serialises it if they are copied meanwhile.

use super::Writer;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::scratch::sort_by_number;
use warpline_ir::{Block, Body, Edge, Imm, Module, Op, Type, Value};

/// The most blocks times webs that are analysed.
const MAX_STATES: usize = 1 << 22;

/// The values that copies join, in sets that would each like one register.
struct Webs {
    /// Each member's web.
    of: FxHashMap<Value, usize>,
    /// Whether two members are needed at once, so that the web keeps its copies.
    interferes: Vec<bool>,
}

impl Writer<'_> {
    /// Gives each web whose members are never needed at once a single register.
    pub(super) fn coalesce(&mut self, order: &[Block]) {
        let (module, body) = (self.context.module, self.body);
        let Some(mut webs) = Webs::new(module, body).filter(|webs| webs.interferes.len() * order.len() <= MAX_STATES)
        else {
            return;
        };
        webs.find_interference(module, body, order);
        let mut registers = vec![None; webs.interferes.len()];
        for value in body.values() {
            if let Some(&web) = webs.of.get(&value).filter(|&&web| !webs.interferes[web]) {
                self.numbers[value] = *registers[web].get_or_insert_with(|| self.register(value).number);
                self.is_coalesced[value] = true;
            }
        }
    }
}

/// The results of an `asm` that have an operand tied to them, each with that operand.
fn ties(module: &Module, body: &Body, value: Value) -> Vec<(Value, Value)> {
    let Imm::Asm { constraints, .. } = body[value].imm else { return Vec::new() };
    // A register of 128 bits is two values, and has copies anyway.
    if module[constraints].contains('q') || !module[constraints].contains(|c: char| c.is_ascii_digit()) {
        return Vec::new();
    }
    let results = SmallVec::<[Value; 8]>::from_iter(body.results(value));
    let inputs = module[constraints].split(',').filter(|class| !class.is_empty() && !class.starts_with(['=', '~']));
    let tie = |(class, &operand): (&str, &Value)| Some((*results.get(class.parse::<usize>().ok()?)?, operand));
    inputs.zip(body.operands(value)).filter_map(tie).collect()
}

/// The copies that an instruction starts with, as destination and source.
fn copies(module: &Module, body: &Body, value: Value) -> Vec<(Value, Value)> {
    if !body[value].op.is_terminator() {
        return ties(module, body, value);
    }
    let passed = |edge: Edge| body.params(body[edge].to).iter().copied().zip(body.edge_args(edge).iter().copied());
    body.edges_of(value).flat_map(passed).filter(|&(_, arg)| body[arg].op != Op::Undef).collect()
}

impl Webs {
    fn new(module: &Module, body: &Body) -> Option<Self> {
        let is_asm = |&value: &Value| matches!(body[value].imm, Imm::Asm { .. }) && body.is_placed(value);
        let seeds = Vec::from_iter(body.values().filter(is_asm).flat_map(|value| ties(module, body, value)));
        seeds.first()?;
        let can_join = |value: Value| {
            let is_argument = body[value].op == Op::Param && body.params(body.entry()).contains(&value);
            let has_own_register = !body.is_floating(value) && body[value].op != Op::Extract && !is_argument;
            has_own_register && matches!(body.ty(value), Type::F32 | Type::I32)
        };
        let mut neighbours = FxHashMap::<Value, SmallVec<[Value; 2]>>::default();
        for (to, from) in body.placed().flat_map(|value| copies(module, body, value)) {
            if can_join(to) && can_join(from) {
                neighbours.entry(to).or_default().push(from);
                neighbours.entry(from).or_default().push(to);
            }
        }
        let mut webs = Self { of: FxHashMap::default(), interferes: Vec::new() };
        for (seed, _) in seeds.into_iter().filter(|&(result, _)| can_join(result)) {
            if webs.of.contains_key(&seed) {
                continue;
            }
            let mut pending = vec![seed];
            while let Some(value) = pending.pop() {
                webs.of.insert(value, webs.interferes.len());
                pending.extend(neighbours.remove(&value).into_iter().flatten());
            }
            webs.interferes.push(false);
        }
        Some(webs)
    }

    /// Follows which member each web's register holds. Every use must find its own value there.
    fn find_interference(&mut self, module: &Module, body: &Body, order: &[Block]) {
        let mut on_entry: Vec<Option<Vec<Value>>> = vec![None; body.num_blocks()];
        on_entry[body.entry().as_u32() as usize] = Some(vec![Value::NONE; self.interferes.len()]);
        let mut is_stale = vec![true; body.num_blocks()];
        while order.iter().any(|block| is_stale[block.as_u32() as usize]) {
            for &block in order {
                let index = block.as_u32() as usize;
                let state = std::mem::take(&mut is_stale[index]).then(|| on_entry[index].clone());
                let Some(mut held) = state.flatten() else { continue };
                self.define(body.params(block).iter().copied(), &mut held);
                body.insts(block).for_each(|value| self.step(module, body, value, &mut held));
                for next in body.out_edges(block).map(|edge| body[edge].to.as_u32() as usize) {
                    is_stale[next] |= on_entry[next].is_none();
                    for (known, &here) in on_entry[next].get_or_insert_with(|| held.clone()).iter_mut().zip(&held) {
                        if *known != here && *known != Value::NONE {
                            (*known, is_stale[next]) = (Value::NONE, true);
                        }
                    }
                }
            }
        }
    }

    fn step(&mut self, module: &Module, body: &Body, value: Value, held: &mut [Value]) {
        // A copy from outside the web overwrites its register, and must agree with any other that does.
        let mut overwritten = FxHashMap::default();
        for (to, from) in copies(module, body, value) {
            if let Some(&web) = self.of.get(&to).filter(|_| !self.of.contains_key(&from)) {
                self.interferes[web] |= *overwritten.entry(web).or_insert(from) != from;
                held[web] = Value::NONE;
            }
        }
        // Other operations may be several instructions, of which one writes a result before another reads an operand.
        let reads_first = matches!(body[value].op, Op::Asm | Op::FAdd | Op::FSub | Op::FMul | Op::Fma);
        if !reads_first {
            body.results(value).filter_map(|result| self.of.get(&result)).for_each(|&web| held[web] = Value::NONE);
        }
        body.for_each_use(value, |used| {
            // The writer looks through these, and reads their operands where they are used.
            let is_folded = matches!(body[used].op, Op::Vector | Op::SExt | Op::ZExt);
            for &read in if is_folded { body.operands(used) } else { &[] }.iter().chain([&used]) {
                if let Some(&web) = self.of.get(&read) {
                    self.interferes[web] |= held[web] != read;
                }
            }
        });
        self.define(body.results(value), held);
    }

    /// Notes values that are written at once.
    fn define(&mut self, values: impl Iterator<Item = Value>, held: &mut [Value]) {
        let mut written = SmallVec::<[usize; 8]>::new();
        for value in values {
            if let Some(&web) = self.of.get(&value) {
                held[web] = value;
                written.push(web);
            }
        }
        sort_by_number(&mut written, |&web| web as u64);
        written.windows(2).filter(|pair| pair[0] == pair[1]).for_each(|pair| self.interferes[pair[0]] = true);
    }
}
