//! The portable definitions of the matrix instructions, in which lanes pass each other their fragments by shuffles.
//!
//! A warp is eight quads of four lanes. A matrix is cut into tiles of eight rows, and each quad holds one row of every
//! tile, with one register in each lane. B is held by its columns, and an accumulator's tiles are eight elements wide.

use super::bits::{field, saturating};
use super::number::{pack, unpack};
use super::registers::lane_id;
use super::warps::collective;
use super::{Intrinsic, row};
use crate::formula::{Code, Expr, repeat_all};
use crate::{Imm, Mem, Op, Space, Type};

/// The lanes of a quad.
const QUAD: i64 = 4;
/// The rows of a tile.
const TILE: usize = 8;

/// A is `m` by `k`, B is `k` by `n`, and the accumulator `m` by `n`.
#[derive(Clone, Copy)]
pub struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

/// The type of the registers that hold elements of this type.
pub fn register(element: &str) -> Type {
    match element {
        "f32" => Type::F32,
        "f64" => Type::F64,
        _ => Type::I32,
    }
}

fn per_register(element: &str) -> usize {
    match element {
        "b1" => 32,
        "s4" | "u4" => 8,
        "f16" | "bf16" => 2,
        "f32" | "f64" | "s32" | "tf32" => 1,
        _ => 4,
    }
}

/// How many registers each of 32 threads has of so many elements.
pub fn registers(element: &str, elements: usize) -> usize {
    elements / 32 / per_register(element)
}

/// The number of this lane's quad, and its position in that.
fn quad_and_member(code: &Code) -> (Expr<'_>, Expr<'_>) {
    let lane = lane_id(code);
    (lane.lshr(2), lane & 3)
}

fn in_lane<'a>(value: Expr<'a>, lane: Expr<'a>) -> Expr<'a> {
    collective(Op::Shuffle, value.ty, &[value, lane, lane.like(32), lane.like(-1)], Imm::None)
}

/// `.sync`: waits for the warp. Unlike a subgroup barrier, WGSL can do this in code that only some warps run.
fn wait_for_warp(code: &Code) {
    collective(Op::VoteAll, Type::I1, &[code.int(Type::I1, 1), code.int(Type::I32, -1)], Imm::None);
}

/// The result of another row's definition.
fn by_definition<'a>(name: &str, operands: &[Expr<'a>]) -> Expr<'a> {
    let results = Intrinsic::named(name).and_then(|id| row(id).apply(operands[0].code, operands));
    results.expect("a row with a definition")[0]
}

/// The elements of a register, in the type that their products are summed in. Single bits stay together.
fn elements<'a>(register: Expr<'a>, element: &str) -> Vec<Expr<'a>> {
    let widened = |pair, lane| unpack(pair, lane).map(|half| half.convert(Op::FConvert, Type::F32));
    match element {
        "f16" => widened(register, Type::F16).into(),
        "bf16" => vec![(register << 16).as_float(), (register & (-1 << 16)).as_float()],
        "tf32" => vec![(register & (-1 << 13)).as_float()],
        "e4m3" | "e5m2" => {
            let as_halves = |pair| by_definition(&format!("cvt.rn.f16x2.{element}x2"), &[pair]);
            unpack(register, Type::I16).into_iter().flat_map(|pair| widened(as_halves(pair), Type::F16)).collect()
        }
        "s8" | "u8" | "s4" | "u4" => {
            let (bits, is_signed) = (32 / per_register(element), element.starts_with('s'));
            (0..32).step_by(bits).map(|start| field(register, start, bits as i64, is_signed)).collect()
        }
        _ => vec![register],
    }
}

/// `d = a * b + c`.
#[derive(Clone, Copy)]
pub struct Product {
    pub shape: Shape,
    /// The types of `d`, `a`, `b` and `c`.
    pub types: [&'static str; 4],
    /// `.satfinite`, a rounding mode, or the logic that takes the place of a product of bits.
    pub variant: &'static str,
}

impl Product {
    /// `x` has the registers of the three operands. Those of `a` and of `b` may be `padded` to one length.
    pub fn define<'a>(self, x: &[Expr<'a>], padded: Option<usize>) -> Vec<Expr<'a>> {
        let (Shape { m, n, k }, [_, a_type, b_type, c_type]) = (self.shape, self.types);
        let (a, rest) = x.split_at(padded.unwrap_or(registers(a_type, m * k)));
        let (b, c) = rest.split_at(padded.unwrap_or(registers(b_type, n * k)));
        let (quad, member) = quad_and_member(x[0].code);
        let depth = registers(a_type, TILE * k);

        // In each round a lane takes what one member has of the rows and the columns that it needs.
        let add_products = |giver: Expr<'a>, sums: &mut [Expr<'a>]| {
            for step in 0..depth {
                let rows = Vec::from_iter((0..m / TILE).map(|tile| {
                    elements(in_lane(a[register_of_a(m, depth, tile, step)], quad * QUAD + giver), a_type)
                }));
                for (tile, side) in (0..n / TILE).flat_map(|tile| [(tile, 0), (tile, 1)]) {
                    let owner = (member * 2 + side as i64) * QUAD + giver;
                    let column = elements(in_lane(b[tile * depth + step], owner), b_type);
                    for (row_tile, row) in rows.iter().enumerate() {
                        let sum = &mut sums[2 * (tile * rows.len() + row_tile) + side];
                        *sum = row.iter().zip(&column).fold(*sum, |sum, (&a, &b)| self.multiply_add(a, b, sum));
                    }
                }
            }
        };
        let c = Vec::from_iter(c.iter().flat_map(|&register| elements(register, c_type)));
        if self.variant != ".satfinite" {
            return self.packed(in_rounds(QUAD, c, add_products));
        }
        let sums = in_rounds(QUAD, vec![quad.like(0); c.len()], add_products);
        sums.into_iter().zip(c).map(|(sum, c)| saturating(Op::Add, sum, c)).collect()
    }

    /// Volta's `m8n8k4`: four products, each by a quad of the warp's lower half and the same quad of its upper half.
    /// `a` and `b` have their `k` dimension either `across_lanes` or in each lane's registers.
    pub fn define_in_quad_pairs<'a>(self, x: &[Expr<'a>], across_lanes: [bool; 2]) -> Vec<Expr<'a>> {
        let ([d_type, .., c_type], lane) = (self.types, lane_id(x[0].code));
        let holder = |line: Expr<'a>| (lane & 12) | (line & 3) | (line & 4) << 2;
        // The half at a position among some registers of another lane.
        let half = |registers: &[Expr<'a>], from: Expr<'a>, position: Expr<'a>| {
            let words = (0..).zip(registers).map(|(index, &register)| (index, in_lane(register, from)));
            let word =
                words.fold(lane.like(0), |word, (index, other)| word.unless(position.lshr(1).equals(index), other));
            elements(word.lshr((position & 1) << 4), "f16")[0]
        };
        let factor = |operand: usize, line: Expr<'a>, k: Expr<'a>| match across_lanes[operand] {
            true => half(&x[2 * operand..][..2], holder((line & 4) | k), line & 3),
            false => half(&x[2 * operand..][..2], holder(line), k),
        };
        let places = Vec::from_iter((0..8).map(|i| match d_type {
            "f16" => ((lane & 3) | (lane.lshr(2) & 4), lane.like(i)),
            _ => ((lane & 1) | (i & 2) | (lane.lshr(2) & 4), (lane & 2) | (i & 5)),
        }));
        let c = match c_type == d_type {
            true => x[4..].iter().flat_map(|&register| elements(register, c_type)).collect(),
            false => places.iter().map(|&(row, column)| half(&x[4..], holder(row), column)).collect(),
        };
        self.packed(in_rounds(self.shape.k as i64, c, |k, sums| {
            for (sum, &(row, column)) in sums.iter_mut().zip(&places) {
                *sum = factor(0, row, k).fma(factor(1, column, k), *sum);
            }
        }))
    }

    fn multiply_add<'a>(self, a: Expr<'a>, b: Expr<'a>, sum: Expr<'a>) -> Expr<'a> {
        match self.variant {
            ".xor.popc" => sum + (a ^ b).unary(Op::PopCount),
            ".and.popc" => sum + (a & b).unary(Op::PopCount),
            ".rz" | ".rm" | ".rp" => by_definition(&format!("fma{}.f64", self.variant), &[a, b, sum]),
            _ if sum.ty.is_float() => a.fma(b, sum),
            _ => sum + a * b,
        }
    }

    /// The registers of `d`.
    fn packed(self, sums: Vec<Expr<'_>>) -> Vec<Expr<'_>> {
        if self.types[0] != "f16" {
            return sums;
        }
        let pairs = sums.as_chunks().0.iter().map(|pair| pair.map(|sum| sum.convert(Op::FConvert, Type::F16).bits()));
        pairs.map(|[low, high]| pack(low, high)).collect()
    }
}

/// A's registers go through 16 rows at a time, and there first down and then along.
fn register_of_a(m: usize, depth: usize, row_tile: usize, step: usize) -> usize {
    let stacked = (m / TILE).min(2);
    (row_tile / stacked * depth + step) * stacked + row_tile % stacked
}

/// A loop, since a kernel can have hundreds of products.
fn in_rounds<'a>(rounds: i64, mut sums: Vec<Expr<'a>>, round: impl FnOnce(Expr<'a>, &mut [Expr<'a>])) -> Vec<Expr<'a>> {
    sums.insert(0, sums[0].int(Type::I32, 0));
    let step = |mut state: Vec<Expr<'a>>| {
        round(state[0], &mut state[1..]);
        state[0] = state[0] + 1;
        state
    };
    repeat_all(sums, |state| state[0].less(rounds), step).split_off(1)
}

/// `movmatrix`: the transpose of a tile of 16-bit elements.
pub fn transposed(register: Expr<'_>) -> Expr<'_> {
    let (quad, member) = quad_and_member(register.code);
    let [low, high] = [0, 1].map(|side| {
        let word = in_lane(register, (member * 2 + side) * QUAD + quad.lshr(1));
        word.lshr((quad & 1) << 4).resize(Type::I16)
    });
    pack(low, high)
}

/// Where this lane's register of one of the tiles of `ldmatrix` or `stmatrix` lies. Each lane has the address of a row.
fn address_in_tile(row: Expr<'_>, tile: usize) -> Expr<'_> {
    let (shared, (quad, member)) = (Type::ptr(Space::Shared), quad_and_member(row.code));
    let offset = row.convert(Op::SpaceCast, shared).convert(Op::PtrToOffset, Type::I32);
    in_lane(offset, quad + (TILE * tile) as i64).convert(Op::OffsetToPtr, shared).indexed(member, 4)
}

/// `ldmatrix`.
pub fn load_tiles(row: Expr<'_>, count: usize, transposes: bool) -> Vec<Expr<'_>> {
    let words = (0..count).map(|tile| address_in_tile(row, tile).load(Type::I32, Mem::aligned(4)));
    words.map(|word| if transposes { transposed(word) } else { word }).collect()
}

/// `stmatrix`.
pub fn store_tiles<'a>(row: Expr<'a>, registers: &[Expr<'a>], transposes: bool) {
    for (tile, &word) in registers.iter().enumerate() {
        if transposes { transposed(word) } else { word }.store_to(address_in_tile(row, tile));
    }
    wait_for_warp(row.code);
}

/// A matrix in memory, for `wmma.load` and `wmma.store`.
#[derive(Clone, Copy)]
pub struct Matrix {
    pub shape: Shape,
    /// `a`, `b`, or for an accumulator any other letter.
    pub operand: char,
    pub element: &'static str,
    pub is_row_major: bool,
}

impl Matrix {
    /// The type of each access, and the accesses that make up each register.
    fn addresses<'a>(self, base: Expr<'a>, stride: Option<Expr<'a>>) -> (Type, Vec<Vec<Expr<'a>>>) {
        let (Shape { m, n, k }, packed) = (self.shape, per_register(self.element));
        // A line is what a quad holds a part of: a row, or a column of B.
        let (lines, length) = match self.operand {
            'a' => (m, k),
            'b' => (n, k),
            _ => (m, n),
        };
        let (quad, member) = quad_and_member(base.code);
        let lines_are_contiguous = self.is_row_major != (self.operand == 'b');
        let stride = stride.unwrap_or_else(|| quad.like(if lines_are_contiguous { length } else { lines } as i64));
        let whole = register(self.element);
        let part = Type::int(whole.bits() / packed as u32).filter(|_| !lines_are_contiguous && packed > 1);

        let (tiles, depth) = (lines / TILE, registers(self.element, TILE * length));
        let mut addresses = vec![Vec::new(); tiles * depth];
        for (tile, step) in (0..tiles).flat_map(|tile| (0..depth).map(move |step| (tile, step))) {
            // A lane has two neighbouring elements of an accumulator, in one register or in two.
            let run = 2usize.div_ceil(packed);
            let (index, position) = match self.operand {
                'a' => (register_of_a(m, depth, tile, step), member + QUAD * step as i64),
                'b' => (tile * depth + step, member + QUAD * step as i64),
                _ => {
                    let (column_tile, side) = (step / run, step % run);
                    (
                        (column_tile * tiles + tile) * run + side,
                        (member + QUAD * column_tile as i64) * run as i64 + side as i64,
                    )
                }
            };
            let line = quad + (TILE * tile) as i64;
            addresses[index] = if lines_are_contiguous {
                vec![base.indexed(line * (stride / packed as i64) + position, whole.bytes())]
            } else {
                let elements = (0..packed as i64).map(|i| (position * packed as i64 + i) * stride + line);
                elements.map(|element| base.indexed(element, part.unwrap_or(whole).bytes())).collect()
            };
        }
        (part.unwrap_or(whole), addresses)
    }

    /// Gives `count` registers, repeating them if the matrix needs fewer.
    pub fn load<'a>(self, base: Expr<'a>, stride: Option<Expr<'a>>, count: usize) -> Vec<Expr<'a>> {
        wait_for_warp(base.code);
        let (ty, addresses) = self.addresses(base, stride);
        let registers = Vec::from_iter(addresses.into_iter().filter_map(|parts| {
            let parts = parts.into_iter().rev().map(|address| address.load(ty, Mem::natural(ty)));
            parts.reduce(|above, part| above.resize(Type::I32) << i64::from(ty.bits()) | part.resize(Type::I32))
        }));
        registers.into_iter().cycle().take(count).collect()
    }

    pub fn store<'a>(self, base: Expr<'a>, stride: Option<Expr<'a>>, registers: &[Expr<'a>]) {
        let (ty, addresses) = self.addresses(base, stride);
        for (parts, &register) in addresses.into_iter().zip(registers) {
            for (shift, address) in (0..).step_by(ty.bits() as usize).zip(parts) {
                if ty == register.ty { register } else { register.lshr(shift).resize(ty) }.store_to(address);
            }
        }
        wait_for_warp(base.code);
    }
}
