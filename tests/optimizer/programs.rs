//! Random programs in the style of an unoptimised front end: locals in slots, structured flow with jumps out of it,
//! helpers that take pointers, and generators that own generators. Each terminates and has one defined result.

use std::fmt::Write;

/// The words of the buffer that one thread owns, and of each local array.
pub const WORDS: usize = 8;
const HELPERS: u64 = 3;
const GENERATORS: u64 = 3;

/// A `.wir` module with the kernel `main(buffer)`.
pub fn random_program(seed: u64) -> String {
    let mut writer = Writer { state: seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1, ..Writer::default() };
    let mut module = String::from(PRELUDE);
    for number in 0..HELPERS {
        module += &writer.function(Role::Helper(number));
    }
    for number in 0..GENERATORS {
        module += &writer.function(Role::Generator(number));
    }
    module + &writer.function(Role::Kernel)
}

/// Awaits: one that keeps the handle, one that only reads its awaiter, and one that sometimes declines.
const PRELUDE: &str = "wir 1
func @keep(%awaiter: ptr, %handle: ptr) {
  store %awaiter + 8, %handle
  return
}
func @count(%awaiter: ptr, %handle: ptr) {
  %old: i32 = load %awaiter
  %new = add %old, 1
  store %awaiter, %new
  return
}
func @decline(%awaiter: ptr, %handle: ptr) -> i1 {
  %word: i32 = load %awaiter
  %odd: i1 = trunc %word
  return %odd
}
";

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    Helper(u64),
    Generator(u64),
    #[default]
    Kernel,
}

#[derive(Default)]
struct Writer {
    state: u64,
    role: Role,
    slots: String,
    code: String,
    names: u32,
    /// Pointers to `WORDS` initialised words.
    arrays: Vec<String>,
    /// Pointers to one initialised word, which may be read; and those that may be written too.
    counters: Vec<String>,
    scalars: Vec<String>,
    /// Labels that a statement may jump to without skipping a clean-up.
    exits: Vec<String>,
    /// Where a destroyed generator goes.
    clean_up: String,
}

macro_rules! put {
    ($writer:expr, $($text:tt)*) => {{
        let text = format!($($text)*);
        writeln!($writer.code, "{text}").unwrap()
    }};
}

macro_rules! value {
    ($writer:expr, $ty:expr, $($text:tt)*) => {{
        let (text, name) = (format!($($text)*), $writer.name("%v"));
        put!($writer, "  {name}: {} = {text}", $ty);
        name
    }};
}

impl Writer {
    fn below(&mut self, limit: u64) -> u64 {
        self.state ^= self.state << 13;
        self.state ^= self.state >> 7;
        self.state ^= self.state << 17;
        (self.state >> 16) % limit
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn slot(&mut self, bytes: usize) -> String {
        let (name, align) = (self.name("$s"), self.pick(&[8, 8, 8, 16, 64]));
        writeln!(self.slots, "  slot {name} size({bytes}) align({align})").unwrap();
        name
    }

    fn function(&mut self, role: Role) -> String {
        *self = Self { state: self.state, role, clean_up: "clean_up".into(), ..Self::default() };
        let head = match role {
            Role::Helper(number) => {
                format!("internal func @helper{number}(%array: ptr) -> i32{}", self.pick(&["", "", " inline(never)"]))
            }
            Role::Generator(number) => format!("internal func @generator{number}(%array: ptr) -> ptr"),
            Role::Kernel => "kernel @main(%buffer: ptr)".to_owned(),
        };
        match role {
            Role::Kernel => put!(self, "  %thread = local_id x\n  %array = ptr_add %buffer, %thread * {}", 4 * WORDS),
            Role::Generator(_) => self.begin_generator(),
            Role::Helper(_) => {}
        }
        self.arrays.push("%array".into());
        (0..3).for_each(|_| drop(self.declare_scalar()));
        self.declare_array();
        self.exits.push("finish".into());
        self.statements(3);
        put!(self, "  jump finish\nfinish:");
        let result = self.checksum();
        match role {
            Role::Helper(_) => put!(self, "  return {result}"),
            Role::Kernel => put!(self, "  store %array, {result}\n  return"),
            Role::Generator(_) => {
                put!(self, "  store $promise, {result}\n  coro_save\n  coro_suspend final never, clean_up, suspended");
                put!(
                    self,
                    "never:\n  unreachable\nclean_up:\n  %memory = coro_free %handle\n  free %memory\n  jump suspended"
                );
                put!(self, "suspended:\n  coro_end\n  return %handle");
            }
        }
        format!("{head} {{\n{}{}}}\n", self.slots, self.code)
    }

    fn begin_generator(&mut self) {
        self.slots += "  slot $promise size(4) align(4)\n";
        put!(self, "  coro_id $promise, 16\n  %needs = coro_alloc\n  branch %needs, allocate, begin(null)");
        put!(self, "allocate:\n  %size = coro_size\n  %block = alloc %size\n  jump begin(%block)");
        put!(self, "begin(%given: ptr):\n  %handle = coro_begin %given\n  store $promise, i32 0");
    }

    fn checksum(&mut self) -> String {
        let words = (0..WORDS).map(|word| format!("{} + {}", self.arrays[1], 4 * word));
        let places: Vec<String> = self.scalars.iter().cloned().chain(words).collect();
        places.iter().fold("0".to_owned(), |sum, place| {
            let word = value!(self, "i32", "load {place}");
            let mixed = value!(self, "i32", "xor {word}, {sum}");
            value!(self, "i32", "mul {mixed}, 16777619")
        })
    }

    fn declare_scalar(&mut self) -> String {
        let (slot, value) = (self.slot(4), self.expression(1));
        put!(self, "  lifetime_start {slot}\n  store {slot}, {value}");
        self.scalars.push(slot.clone());
        slot
    }

    fn declare_array(&mut self) -> String {
        let (slot, from, byte) = (self.slot(4 * WORDS), self.pick(&self.arrays.clone()), self.below(3) * 77);
        put!(self, "  lifetime_start {slot}");
        match self.below(2) {
            0 => put!(self, "  memcpy {slot}, {from}, i64 {} align(4)", 4 * WORDS),
            _ => put!(self, "  memset {slot}, {byte}, i64 {}", 4 * WORDS),
        }
        self.arrays.push(slot.clone());
        slot
    }

    /// The address of a word that may be written.
    fn place(&mut self, depth: u32) -> String {
        match self.below(8) {
            0..=2 if !self.scalars.is_empty() => self.pick(&self.scalars.clone()),
            3 if depth > 0 => {
                let (condition, a, b) = (self.condition(depth - 1), self.place(0), self.place(0));
                value!(self, "ptr", "select {condition}, {a}, {b}")
            }
            choice => {
                let array = self.pick(&self.arrays.clone());
                let index = match choice {
                    4 if depth > 0 => self.expression(depth - 1),
                    5 | 6 if !self.counters.is_empty() => {
                        value!(self, "i32", "load {}", self.pick(&self.counters.clone()))
                    }
                    _ => self.constant(),
                };
                let index = value!(self, "i32", "and {index}, {}", WORDS / 2 - 1);
                let index = value!(
                    self,
                    "i32",
                    "add {}{index}, {}",
                    self.pick(&["", "nsw ", "nuw "]),
                    self.below(WORDS as u64 / 2 + 1)
                );
                let index = value!(self, "i64", "{} {index}", self.pick(&["zext", "sext"]));
                value!(self, "ptr", "ptr_add {array}, {index} * 4")
            }
        }
    }

    fn constant(&mut self) -> String {
        let number =
            self.pick(&[0, 1, 2, 3, 7, 8, 31, 32, 255, 256, 65535, -1, -2, -256, i32::MAX, i32::MIN, 0x1234_5678]);
        value!(self, "i32", "or i32 {number}, 0")
    }

    fn condition(&mut self, depth: u32) -> String {
        let (a, b) = (self.expression(depth), self.expression(0));
        let cond = self.pick(&["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]);
        if self.below(4) != 0 {
            return value!(self, "i1", "icmp {cond} {a}, {b}");
        }
        let [a, b] = [a, b].map(|operand| value!(self, "i64", "{} {operand}", self.pick(&["zext", "zext", "sext"])));
        value!(self, "i1", "icmp {cond} {a}, {b}")
    }

    fn expression(&mut self, depth: u32) -> String {
        match self.below(if depth == 0 { 4 } else { 14 }) {
            0 | 1 => self.constant(),
            2 | 3 => value!(self, "i32", "load {}", self.place(depth)),
            4 => {
                let (condition, a, b) = (self.condition(depth - 1), self.expression(depth - 1), self.expression(0));
                value!(self, "i32", "select {condition}, {a}, {b}")
            }
            5 => value!(self, "i32", "{} {}", self.pick(&["zext", "sext"]), self.condition(depth - 1)),
            6 => {
                let (ty, offset) = self.pick(&[("i8", 0), ("i8", 3), ("i16", 1), ("i16", 2)]);
                let part = value!(self, ty, "load {} + {offset} align(1)", self.place(depth - 1));
                value!(self, "i32", "{} {part}", self.pick(&["zext", "sext"]))
            }
            _ => self.arithmetic(depth),
        }
    }

    fn arithmetic(&mut self, depth: u32) -> String {
        let (ty, bits) = self.pick(&[("i32", 32), ("i32", 32), ("i32", 32), ("i64", 64), ("i16", 16), ("i8", 8)]);
        let resize = |writer: &mut Self, value: String, to: &str, widens: bool| match bits {
            32 => value,
            _ if widens => value!(writer, to, "{} {value}", writer.pick(&["zext", "sext"])),
            _ => value!(writer, to, "trunc {value}"),
        };
        let mut result = self.expression(depth - 1);
        result = resize(self, result, ty, bits > 32);
        for _ in 0..=self.below(3) {
            let operand = self.expression(depth.saturating_sub(2));
            let mut operand = resize(self, operand, ty, bits > 32);
            let op = self.pick(&[
                "add", "add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "udiv", "sdiv", "urem", "srem",
                "smin", "umax",
            ]);
            if op.contains("sh") {
                operand = value!(self, ty, "and {operand}, {}", bits - 1);
            } else if op.contains("div") || op.contains("rem") {
                operand = value!(self, ty, "and {operand}, 63");
                operand = value!(self, ty, "add {operand}, 1");
            }
            result = value!(self, ty, "{op} {result}, {operand}");
        }
        resize(self, result, "i32", bits < 32)
    }

    fn statements(&mut self, depth: u32) {
        (0..2 + self.below(3)).for_each(|_| self.statement(depth));
    }

    fn statement(&mut self, depth: u32) {
        let (helpers, generators) = match self.role {
            Role::Helper(number) => (number, 0),
            Role::Generator(number) => (1, number),
            Role::Kernel => (HELPERS, GENERATORS),
        };
        match self.below(if depth == 0 { 8 } else { 15 }) {
            0 => {
                let (to, from) = (self.pick(&self.arrays.clone()), self.pick(&self.arrays.clone()));
                let [to, from] =
                    [to, from].map(|array| value!(self, "ptr", "ptr_add {array}, i64 {} * 1", self.below(16)));
                put!(self, "  memmove {to}, {from}, i64 {}", self.below(17));
            }
            1 => {
                let part = value!(self, "i16", "trunc {}", self.expression(1));
                put!(self, "  store {} + {}, {part} align(1)", self.place(1), self.below(3));
            }
            2 => {
                let (condition, exit, next) = (self.condition(1), self.pick(&self.exits.clone()), self.name("b"));
                put!(self, "  branch {condition}, {exit}, {next}\n{next}:");
            }
            3 | 4 if matches!(self.role, Role::Generator(_)) => self.suspend(),
            8 | 9 => self.choice(depth),
            10 | 11 => self.counted_loop(depth),
            12 => self.scope(depth),
            13 if helpers > 0 => {
                let result =
                    value!(self, "i32", "call @helper{}({})", self.below(helpers), self.pick(&self.arrays.clone()));
                put!(self, "  store {}, {result}", self.place(0));
            }
            14 if generators > 0 => self.consume(generators, depth),
            _ => {
                let value = self.expression(2);
                put!(self, "  store {}, {value}", self.place(1));
            }
        }
    }

    fn choice(&mut self, depth: u32) {
        let [first, second, join] = [(); 3].map(|()| self.name("b"));
        if self.below(3) == 0 {
            let selector = value!(self, "i32", "and {}, 3", self.expression(1));
            put!(self, "  switch {selector}, {join}, 0: {first}, 2: {second}, 3: {first}");
        } else {
            put!(self, "  branch {}, {first}, {second}", self.condition(1));
        }
        put!(self, "{first}:");
        self.statements(depth - 1);
        put!(self, "  jump {}\n{second}:", self.pick(&[&join, &join, &second]));
        self.statement(depth - 1);
        put!(self, "  jump {join}\n{join}:");
    }

    fn counted_loop(&mut self, depth: u32) {
        let [test, body, step, end] = [(); 4].map(|()| self.name("b"));
        let counter = self.slot(4);
        let limit = if self.below(2) == 0 { self.expression(1) } else { self.constant() };
        let limit = value!(self, "i32", "and {limit}, 3");
        put!(self, "  store {counter}, i32 0");
        // A second way in makes the loop irreducible.
        match self.below(6) {
            0 => put!(self, "  branch {}, {test}, {step}\n{test}:", self.condition(0)),
            _ => put!(self, "  jump {test}\n{test}:"),
        }
        let count = value!(self, "i32", "load {counter}");
        let more = value!(self, "i1", "icmp slt {count}, {limit}");
        put!(self, "  branch {more}, {body}, {end}\n{body}:");
        self.counters.push(counter.clone());
        self.exits.extend([step.clone(), end.clone()]);
        self.statements(depth - 1);
        self.exits.truncate(self.exits.len() - 2);
        self.counters.pop();
        put!(self, "  jump {step}\n{step}:");
        let count = value!(self, "i32", "load {counter}");
        let next = value!(self, "i32", "add nsw {count}, 1");
        put!(self, "  store {counter}, {next}\n  jump {test}\n{end}:");
    }

    fn scope(&mut self, depth: u32) {
        let (scalar, array) = (self.declare_scalar(), self.declare_array());
        self.statements(depth - 1);
        self.scalars.pop();
        self.arrays.pop();
        put!(self, "  lifetime_end {scalar}\n  lifetime_end {array}");
    }

    fn suspend(&mut self) {
        let (value, kept) = (self.expression(1), self.expression(1));
        let (awaiter, suspend, resumed) = (self.slot(16), self.name("b"), self.name("b"));
        put!(self, "  store $promise, {value}\n  lifetime_start {awaiter}\n  store {awaiter}, {kept}\n  coro_save");
        match self.below(4) {
            0 => put!(self, "  await_void @keep({awaiter}, %handle)\n  jump {suspend}"),
            1 => put!(self, "  await_void @count({awaiter}, %handle)\n  jump {suspend}"),
            2 => put!(
                self,
                "  branch {}, {suspend}, {resumed}",
                value!(self, "i1", "await_bool @decline({awaiter}, %handle)")
            ),
            _ => put!(self, "  jump {suspend}"),
        }
        put!(self, "{suspend}:\n  coro_suspend {resumed}, {}, suspended\n{resumed}:", self.clean_up);
        let word = value!(self, "i32", "load {awaiter}");
        let sum = value!(self, "i32", "add {word}, {value}");
        put!(self, "  lifetime_end {awaiter}\n  store {}, {sum}", self.place(0));
    }

    fn consume(&mut self, generators: u64, depth: u32) {
        let [test, body, end, abandon] = [(); 4].map(|()| self.name("b"));
        let handle =
            value!(self, "ptr", "call @generator{}({})", self.below(generators), self.pick(&self.arrays.clone()));
        put!(self, "  jump {test}\n{test}:");
        let promise = value!(self, "ptr", "coro_promise {handle}, 4");
        let yielded = value!(self, "i32", "load {promise}");
        put!(self, "  store {}, {yielded}", self.place(0));
        put!(self, "  branch {}, {end}, {body}\n{body}:", value!(self, "i1", "coro_done {handle}"));
        put!(self, "  coro_resume {handle}");
        let exits = std::mem::replace(&mut self.exits, vec![end.clone()]);
        let clean_up = std::mem::replace(&mut self.clean_up, abandon.clone());
        self.statement(depth - 1);
        put!(self, "  jump {test}");
        if matches!(self.role, Role::Generator(_)) {
            put!(self, "{abandon}:\n  coro_destroy {handle}\n  jump {clean_up}");
        }
        (self.exits, self.clean_up) = (exits, clean_up);
        put!(self, "{end}:\n  coro_destroy {handle}");
    }
}
