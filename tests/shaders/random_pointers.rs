//! Random programs that mix every kind of memory, every way of passing a pointer on, and every width of access.

use crate::{agrees_with_interpreter, bytes_of};
use std::fmt::Write;
use warpline::run::Launch;

const THREADS: u32 = 8;
/// Each thread has this many bytes of each object to itself.
const ROW: u32 = 80;
/// Pointers stay this far from the end of their row, so that any access fits.
const MARGIN: u32 = 16;

#[derive(Clone)]
struct Pointer {
    name: String,
    /// The furthest that it can be into its row.
    reach: u32,
    align: u32,
    writable: bool,
}

struct Generator {
    state: u64,
    code: String,
    names: u32,
    pointers: Vec<Pointer>,
    /// A running `i32` digest of everything read, which also steers choices.
    digest: String,
    types: Vec<(&'static str, u32)>,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % limit
    }

    fn choose<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn line(&mut self, text: String) {
        writeln!(self.code, "  {text}").unwrap();
    }

    fn value(&mut self, ty: &str, expression: String) -> String {
        let name = self.fresh("%v");
        self.line(format!("{name}: {ty} = {expression}"));
        name
    }

    fn convert(&mut self, value: String, from: &str, to: &str) -> String {
        let op = match (from, to) {
            _ if from == to => return value,
            ("f32", _) | (_, "f32") => "bitcast",
            ("i64", _) | (_, "i8" | "i16") => "trunc",
            _ => "zext",
        };
        self.value(to, format!("{op} {value}"))
    }

    fn absorb(&mut self, mut value: String, ty: &str) {
        if ty == "i64" {
            let high = self.value(ty, format!("lshr {value}, 29"));
            value = self.value(ty, format!("xor {value}, {high}"));
        }
        let word = self.convert(value, ty, "i32");
        let scaled = self.value("i32", format!("mul {}, 1000003", self.digest));
        self.digest = self.value("i32", format!("add {scaled}, {word}"));
    }

    /// Some bits of the digest.
    fn bits(&mut self, mask: u32) -> String {
        let shift = self.below(24);
        let shifted = self.value("i32", format!("lshr {}, {shift}", self.digest));
        self.value("i32", format!("and {shifted}, {mask}"))
    }

    fn condition(&mut self) -> String {
        let bit = self.bits(1);
        self.value("i1", format!("icmp ne {bit}, 0"))
    }

    fn pointer(&mut self, writable: bool) -> Pointer {
        let fitting: Vec<_> = self.pointers.iter().filter(|pointer| pointer.writable || !writable).cloned().collect();
        self.choose(&fitting)
    }

    fn advance(&mut self, base: Pointer) -> Pointer {
        let (_, scale) = self.choose(&self.types.clone());
        let scale = scale * self.choose(&[1, 1, 2, 3]);
        if base.reach + 3 * scale > ROW - MARGIN {
            return base;
        }
        let index = self.bits(3);
        let name = match self.below(3) {
            0 => self.value("ptr", format!("ptr_add {}, {index} * {scale}", base.name)),
            1 => self.value("ptr", format!("ptr_add {}, i64 3 * {scale}", base.name)),
            _ => {
                let address = self.value("i64", format!("ptr_to_int {}", base.name));
                let wide = self.convert(index, "i32", "i64");
                let bytes = self.value("i64", format!("mul {wide}, {scale}"));
                let sum = self.value("i64", format!("add {bytes}, {address}"));
                self.value("ptr", format!("int_to_ptr {sum}"))
            }
        };
        Pointer { name, reach: base.reach + 3 * scale, align: base.align.min(1 << scale.trailing_zeros()), ..base }
    }

    fn merge(&mut self) -> Pointer {
        let (a, b, condition) = (self.pointer(false), self.pointer(false), self.condition());
        let name = match self.below(4) {
            0 => self.value("ptr", format!("select {condition}, {}, {}", a.name, b.name)),
            1 => {
                let (join, name) = (self.fresh("join"), self.fresh("%p"));
                self.line(format!("branch {condition}, {join}({}), {join}({})\n{join}({name}: ptr):", a.name, b.name));
                name
            }
            2 => {
                let [round, done] = [(); 2].map(|()| self.fresh("block"));
                let ([p, q, left], rounds) = ([(); 3].map(|()| self.fresh("%p")), self.bits(3));
                self.line(format!(
                    "jump {round}({}, {}, {rounds})\n{round}({p}: ptr, {q}: ptr, {left}: i32):",
                    a.name, b.name
                ));
                let (more, next) =
                    (self.value("i1", format!("icmp ne {left}, 0")), self.value("i32", format!("sub {left}, 1")));
                self.line(format!("branch {more}, {round}({q}, {p}, {next}), {done}\n{done}:"));
                p
            }
            _ => {
                let (stash, index) = (self.choose(&["$stash", "%shared_stash"]), self.bits(1));
                self.line(format!("store {stash}, {}\n  store {stash} + 8, {}", a.name, b.name));
                let cell = self.value("ptr", format!("ptr_add {stash}, {index} * 8"));
                self.value("ptr", format!("load {cell}"))
            }
        };
        let same = self.value("i1", format!("icmp eq {name}, {}", a.name));
        self.absorb(same, "i1");
        Pointer { name, reach: a.reach.max(b.reach), align: a.align.min(b.align), writable: a.writable && b.writable }
    }

    fn access(&mut self) {
        let (kind, (ty, size)) = (self.below(8), self.choose(&self.types.clone()));
        let Pointer { name, align, .. } = self.pointer(kind >= 4);
        let offset = self.choose(&[0, size]);
        let (place, align) = (format!("{name} + {offset}"), align.min(size));
        // The mask keeps a float finite and normal, so that moving it keeps its bits everywhere.
        let masked = self.value("i32", format!("and {}, 0x3fffffff", self.digest));
        let word = self.value("i32", format!("or {masked}, 0x10000000"));
        let datum = self.convert(word, "i32", ty);
        match kind {
            0..4 => {
                let read = self.value(ty, format!("load {place} align({align})"));
                self.absorb(read, ty);
            }
            4 if align == size && matches!(ty, "i8" | "i16" | "i32") => {
                let op = self.choose(&["add", "exchange", "smin", "umax", "nand", "inc", "dec"]);
                let op = if ty == "i32" { op } else { "xor" };
                let old = self.value(ty, format!("atomic_rmw {op} {place}, {datum}"));
                self.absorb(old, ty);
            }
            5 if self.types.len() > 2 => {
                let (from, length) = (self.pointer(false), self.bits(15));
                self.line(format!("memmove {name}, {}, {length} align({})", from.name, align.min(from.align)));
            }
            _ => self.line(format!("store {place}, {datum} align({align})")),
        }
    }
}

fn program(seed: u64) -> String {
    let (total, words) = (ROW * THREADS, ROW / 4);
    let table = Vec::from_iter((0..words).map(|i| (0x1234_5678 + i * 0x0101_0101).to_string())).join(", ");
    let code = format!(
        "wir 1
internal global @table constant read_only align(16) = i32 [{table}]
internal global @state global size({total}) align(16) = zero
internal global @tile shared size({total}) align(16)
internal global @stashes shared size({stashes}) align(8)
kernel @random(%a: ptr, %b: i64, %out: ptr) {{
  slot $one size({ROW}) align(16)
  slot $two size({ROW}) align(16)
  slot $stash size(16) align(8)
  %t = local_id x
  %row_a = ptr_add %a, %t * {ROW}
  %b_start: ptr = int_to_ptr %b
  %row_b = ptr_add %b_start, %t * {ROW}
  %row_state = ptr_add @state, %t * {ROW}
  %row_tile = ptr_add @tile, %t * {ROW}
  %shared_stash = ptr_add @stashes, %t * 16
  memcpy $one, %row_a, i32 {ROW} align(16)
  memcpy $two, %row_b, i32 {ROW} align(16)
  memcpy %row_tile, @table, i32 {ROW} align(16)
  %first: i32 = load %row_a
",
        stashes = 16 * THREADS
    );
    let start = |name: &str| Pointer { name: name.into(), reach: 0, align: 16, writable: name != "@table" };
    let pointers = ["%row_a", "%row_b", "%row_state", "%row_tile", "$one", "$two", "@table"].map(start).to_vec();
    let mut generator = Generator { state: seed, code, names: 0, pointers, digest: "%first".into(), types: Vec::new() };
    let all = [("i32", 4), ("f32", 4), ("i64", 8), ("i16", 2), ("i8", 1)];
    generator.types = all[..1 + generator.below(all.len())].to_vec();
    for _ in 0..30 {
        let pointer = match generator.below(5) {
            0 => {
                let base = generator.pointer(false);
                generator.advance(base)
            }
            1 => generator.merge(),
            _ => {
                generator.access();
                continue;
            }
        };
        generator.pointers.push(pointer);
    }
    let Generator { code, digest, .. } = generator;
    format!("{code}  %result = ptr_add %out, %t * 4\n  store %result, {digest}\n  return\n}}\n")
}

/// `WARPLINE_SEEDS=N` tries more programs.
#[test]
fn random_pointer_programs_agree_with_the_interpreter() {
    let seeds = std::env::var("WARPLINE_SEEDS").map_or(12, |count| count.parse().expect("a number"));
    let mut launch = Launch::new("random", [1; 3], [THREADS, 1, 1]);
    for salt in [0x9e37_79b9u32, 0x85eb_ca6b] {
        launch.push_buffer(bytes_of((1..=ROW / 4 * THREADS).map(|i| i.wrapping_mul(salt) >> 3 | 1 << 28)));
    }
    launch.push_buffer(vec![0; 4 * THREADS as usize]);
    (0..seeds).for_each(|seed| agrees_with_interpreter(&program(seed), &launch));
}
