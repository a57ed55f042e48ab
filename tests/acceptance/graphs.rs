//! Random control-flow graphs, irreducible ones too, against the interpreter.
//!
//! A graph has a skeleton that all threads follow, with barriers in it. On its edges lie subgraphs, where each thread
//! goes its own way and may leave the kernel.

use crate::case::Case;
use crate::shapes::SHAPES;
use warpline_ir::{
    Axis, Block, Builder, Function, Global, Imm, IntCond, Kernel, Linkage, Mem, Module, Op, Space, Type, Value, Var,
};

const THREADS: i64 = 16;

/// What a graph may have, so that not every one takes the most general path.
#[derive(Clone, Copy)]
struct Features {
    barriers: bool,
    early_exits: bool,
    /// Whether uniform values go through memory, where no analysis can follow them.
    hidden_conditions: bool,
    largest_subgraph: usize,
}

struct Generator<'a> {
    builder: Builder<'a>,
    state: u64,
    features: Features,
    /// Two digests of the way that the thread took.
    own: [Var; 2],
    /// A digest that is the same in all threads.
    common: Var,
    /// How many more backward edges the thread, and the workgroup, may take.
    own_fuel: Var,
    common_fuel: Var,
    thread: Value,
    shared: Value,
    private: Value,
    tails: Vec<Block>,
}

impl Generator<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % limit
    }

    fn choose(&mut self, blocks: &[Block]) -> Block {
        blocks[self.below(blocks.len())]
    }

    fn blocks(&mut self, count: usize) -> Vec<Block> {
        (0..count).map(|_| self.builder.add_block()).collect()
    }

    fn stir(&mut self, var: Var, with: Value) {
        let (old, salt) = (self.builder.get(var), self.below(1 << 30) as i64);
        let scaled = self.builder.mul(old, 1664525);
        let mixed = self.builder.xor(with, salt);
        let new = self.builder.add(scaled, mixed);
        self.builder.set(var, new);
    }

    /// Changes a digest, swaps the two, or does nothing.
    fn work(&mut self) {
        let [first, second] = self.own.map(|var| self.builder.get(var));
        match self.below(5) {
            0 => {}
            1 => [(self.own[0], second), (self.own[1], first)].into_iter().for_each(|(v, x)| self.builder.set(v, x)),
            2 => {
                let common = self.builder.get(self.common);
                self.stir(self.own[1], common);
            }
            _ => self.stir(self.own[0], second),
        }
    }

    fn bits(&mut self, digest: Value, mask: i64) -> Value {
        let shift = 8 + self.below(20) as i64;
        let shifted = self.builder.lshr(digest, shift);
        self.builder.and(shifted, mask)
    }

    /// Branches or switches on `digest`, at the end of the current block.
    fn fan_out(&mut self, digest: Value, shift: i64, targets: &[Block]) {
        let shifted = self.builder.lshr(digest, shift);
        let selector = self.builder.and(shifted, if targets.len() == 2 { 1 } else { 7 });
        match *targets {
            [only] => self.builder.jump(only, &[]),
            [first, second] => {
                let condition = self.builder.icmp(IntCond::Eq, selector, 0);
                self.builder.branch(condition, first, second)
            }
            _ => self.builder.switch(selector, targets[0], &Vec::from_iter((1..).zip(targets[1..].iter().copied()))),
        };
    }

    /// A block that goes to `back` while there is fuel, and then to `onward`.
    fn fuelled(&mut self, fuel: Var, back: Block, onward: Block) -> Block {
        let (resume, block) = (self.builder.current_block(), self.builder.add_block());
        self.builder.switch_to(block);
        let left = self.builder.get(fuel);
        let less = self.builder.sub(left, 1);
        self.builder.set(fuel, less);
        let has_fuel = self.builder.icmp(IntCond::Sgt, left, 0);
        self.builder.branch(has_fuel, back, onward);
        self.builder.switch_to(resume);
        block
    }

    /// Some of `blocks`, for the one at `position` to go to.
    fn targets(&mut self, blocks: &[Block], position: usize, fuel: Var) -> Vec<Block> {
        let later = &blocks[position + 1..];
        let count = [1, 2, 2, 2, 2, 3, 6][self.below(7)];
        let target = |nth| {
            let reach = if self.below(3) == 0 { later.len() } else { later.len().min(2) };
            let onward = if nth == 0 { later[0] } else { self.choose(&later[..reach]) };
            if nth == 0 || self.below(4) != 0 {
                return onward;
            }
            let back = self.choose(&blocks[..=position]);
            self.fuelled(fuel, back, onward)
        };
        let mut targets = Vec::from_iter((0..count).map(target));
        targets.rotate_left(self.below(count));
        targets
    }

    /// Fills a graph in which threads part, and which they leave by `exits`. Returns its blocks.
    fn subgraph(&mut self, exits: &[Block], may_leave: bool) -> Vec<Block> {
        let size = 1 + self.below(self.features.largest_subgraph);
        let inner = self.blocks(size);
        let all = [&inner, exits].concat();
        for (position, &block) in inner.iter().enumerate() {
            self.builder.switch_to(block);
            self.work();
            let digest = self.builder.get(self.own[0]);
            if may_leave && self.below(4) == 0 {
                let (rare, stay, tail) = (self.bits(digest, 7), self.builder.add_block(), self.below(self.tails.len()));
                let leaves = self.builder.icmp(IntCond::Eq, rare, 0);
                self.builder.branch(leaves, self.tails[tail], stay);
                self.builder.switch_to(stay);
            }
            let (targets, shift) = (self.targets(&all, position, self.own_fuel), 8 + self.below(20) as i64);
            self.fan_out(digest, shift, &targets);
        }
        inner
    }

    /// Each thread takes in its neighbour's digest.
    fn exchange(&mut self) {
        let (mine, next) = (self.builder.get(self.own[0]), self.builder.add(self.thread, 1));
        let neighbour = self.builder.and(next, THREADS - 1);
        let [here, there] = [self.thread, neighbour].map(|index| self.builder.ptr_add(self.shared, index, 4));
        self.builder.store(here, mine);
        self.builder.barrier();
        let theirs = self.builder.load(Type::I32, there);
        self.stir(self.own[1], theirs);
        self.builder.barrier();
    }

    /// The common digest, perhaps by a way on which it cannot be proved uniform.
    fn common_digest(&mut self) -> Value {
        let common = self.builder.get(self.common);
        match if self.features.hidden_conditions { self.below(5) } else { 4 } {
            0 => {
                let index = self.builder.and(self.thread, 3);
                let cell = self.builder.ptr_add(self.private, index, 4);
                self.builder.store(cell, common);
                let same = self.builder.binary(Op::URem, self.thread, 4);
                let cell = self.builder.ptr_add(self.private, same, 4);
                self.builder.load(Type::I32, cell)
            }
            1 => {
                let cell = self.builder.ptr_offset(self.shared, 4 * THREADS);
                self.builder.op(Op::AtomicStore, Type::VOID, &[cell, common], Imm::Mem(Mem::aligned(4)));
                self.builder.barrier();
                let loaded = self.builder.load(Type::I32, cell);
                self.builder.barrier();
                loaded
            }
            2 => {
                let digest = self.builder.get(self.own[0]);
                let bit = self.bits(digest, 1);
                let is_set = self.builder.icmp(IntCond::Ne, bit, 0);
                let count = self.builder.op(Op::BarrierCount, Type::I32, &[is_set], Imm::None);
                let spread = self.builder.mul(count, 0x1234_5679);
                self.builder.xor(common, spread)
            }
            _ => common,
        }
    }

    fn skeleton(&mut self, nodes: &[Block]) {
        for (position, &node) in nodes[..nodes.len() - 1].iter().enumerate() {
            self.builder.switch_to(node);
            let common = self.builder.get(self.common);
            self.stir(self.common, common);
            self.work();
            if self.features.barriers && self.below(3) != 0 {
                self.exchange();
            }
            let (digest, shift) = (self.common_digest(), 8 + self.below(20) as i64);
            let (start, mut targets) = (self.builder.current_block(), self.targets(nodes, position, self.common_fuel));
            if self.below(6) == 0 {
                let tail = self.below(self.tails.len());
                targets.push(self.tails[tail]);
            }
            if self.below(3) == 0 {
                self.fan_out(digest, shift, &targets);
                continue;
            }
            // With two exits the uniform choice is made in both, as jump threading leaves it.
            let count = 1 + usize::from(self.features.hidden_conditions && self.below(3) == 0);
            let exits = self.blocks(count);
            let inner = self.subgraph(&exits, self.features.early_exits);
            for exit in exits {
                self.builder.switch_to(exit);
                self.fan_out(digest, shift, &targets);
            }
            self.builder.switch_to(start);
            let entries = [inner[0], self.choose(&inner)];
            let count = 1 + usize::from(self.below(3) == 0);
            self.fan_out(digest, 7, &entries[..count]);
        }
    }

    /// The first tail only returns. The others write the digests out, some after a subgraph of their own.
    fn fill_tails(&mut self, out: Value) {
        for (position, tail) in self.tails.clone().into_iter().enumerate() {
            let last = self.builder.add_block();
            let first = if position % 2 == 1 { self.subgraph(&[last], false)[0] } else { last };
            self.builder.switch_to(tail);
            if position > 0 {
                self.builder.jump(first, &[]);
                self.builder.switch_to(last);
                for (word, var) in (0..).zip([self.own[0], self.own[1], self.common]) {
                    let value = self.builder.get(var);
                    let marked = self.builder.add(value, position as i64);
                    self.builder.store_with(out, marked, Mem::aligned(4).with_offset(4 * word));
                }
            }
            self.builder.ret(&[]);
        }
    }
}

/// The text of the kernel `graph(seed: i32, out: ptr)`.
fn program(seed: u64) -> String {
    let features = Features {
        barriers: !seed.is_multiple_of(4),
        early_exits: seed.is_multiple_of(2),
        hidden_conditions: !seed.is_multiple_of(4) && seed.is_multiple_of(3),
        largest_subgraph: if seed.is_multiple_of(16) { 40 } else { 5 },
    };
    let mut module = Module::new();
    let [name, shared] = ["graph", "shared"].map(|name| module.intern(name));
    let shared = module.add_global(Global::new(shared, Linkage::Internal, Space::Shared, 4 * THREADS as u64 + 4, 4));
    let mut function = Function::new(name, Linkage::External, &[Type::I32, Type::PTR], &[]);
    function.kernel = Some(Kernel::default());

    let mut builder = Builder::define(&mut function);
    let (thread, id) = (builder.grid_index(Op::LocalId, Axis::X), builder.global_id(Axis::X));
    let (group, salt, out) = (builder.grid_index(Op::GroupId, Axis::X), builder.arg(0), builder.arg(1));
    let (out, shared) = (builder.ptr_add(out, id, 12), builder.global_addr(Type::PTR, shared));
    let initial = [builder.mul(id, 0x3c6e_f35f), id, builder.mul(group, salt)];
    let fuel = [40, 6].map(|amount| builder.int(Type::I32, amount));
    let mut vars = initial.into_iter().chain(fuel).map(|value| {
        let var = builder.variable(Type::I32);
        builder.set(var, value);
        var
    });
    let [first, second, common, own_fuel, common_fuel] = [(); 5].map(|()| vars.next().expect("five values"));
    let cell = builder.ptr_add(shared, thread, 4);
    builder.store(cell, id);
    let (private, own, tails) = (builder.slot(16, 4), [first, second], Vec::new());
    let mut generator = Generator {
        builder,
        state: seed,
        features,
        own,
        common,
        own_fuel,
        common_fuel,
        thread,
        shared,
        private,
        tails,
    };

    generator.tails = generator.blocks(5);
    let count = 1 + generator.below(8);
    let nodes = [generator.blocks(count), vec![generator.tails[1]]].concat();
    generator.builder.jump(nodes[0], &[]);
    generator.skeleton(&nodes);
    generator.fill_tails(out);
    generator.builder.finish();
    module.add_function(function);
    warpline_ir::text::print(&module)
}

/// The random graphs, of which `WARPLINE_GRAPHS=N` tries more, and each shape just past the depth that is flattened.
pub fn cases() -> impl Iterator<Item = Case> {
    let count = std::env::var("WARPLINE_GRAPHS").map_or(24, |count| count.parse().expect("a number"));
    let call = format!("launch(4, {THREADS}, i32(506952113), zeros({}, \"u4\"), kernel=\"graph\")", 12 * THREADS);
    let random = (0..count).map(move |seed| Case::generated(&format!("graph_{seed}"), &program(seed), &call));
    let call = "launch(1, 16, zeros(16, \"u4\"), kernel=\"shape\")";
    random.chain(
        SHAPES.iter().map(move |shape| Case::generated(&format!("shape_{}", shape.name), &shape.program(20), call)),
    )
}
