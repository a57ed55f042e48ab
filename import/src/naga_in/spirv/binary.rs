//! The words of a module: reading its instructions, and writing others in their place.

use rustc_hash::FxHashMap;
use spirv::Op;

const HEADER_WORDS: usize = 5;
const BOUND: usize = 3;

pub type Id = u32;

/// An opcode, and the words after it.
pub type Instruction<'a> = (Op, &'a [u32]);

/// `None` if the module is cut short or has an unknown opcode, which naga will say.
pub fn instructions(words: &[u32]) -> Option<Vec<Instruction<'_>>> {
    let (mut rest, mut all) = (words.get(HEADER_WORDS..)?, Vec::with_capacity(words.len() / 4));
    while let Some(&first) = rest.first() {
        let (own, later) = rest.split_at_checked((first >> 16) as usize)?;
        all.push((Op::from_u32(first & 0xffff)?, own.get(1..)?));
        rest = later;
    }
    Some(all)
}

pub fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into()
}

/// An integer type, or a vector of one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Integer {
    pub bits: u32,
    pub signed: bool,
    pub lanes: u32,
}

impl Integer {
    pub const WORD: Self = Self { bits: 32, signed: false, lanes: 1 };
}

/// A module that is being written. It is only for naga, which lets a type be declared twice.
pub struct Writer {
    /// From the header to the last global variable.
    declarations: Vec<u32>,
    code: Vec<u32>,
    types: FxHashMap<Integer, Id>,
    constants: FxHashMap<(u32, u32), Id>,
}

fn push(words: &mut Vec<u32>, op: Op, parts: &[&[u32]]) {
    words.push((1 + parts.iter().map(|part| part.len() as u32).sum::<u32>()) << 16 | op as u32);
    parts.iter().for_each(|part| words.extend(*part));
}

impl Writer {
    /// Starts with the header of `words`.
    pub fn new(words: &[u32]) -> Self {
        let (declarations, code) = (words[..HEADER_WORDS].to_vec(), Vec::with_capacity(words.len()));
        Self { declarations, code, types: FxHashMap::default(), constants: FxHashMap::default() }
    }

    pub fn finish(self) -> Vec<u32> {
        [self.declarations, self.code].concat()
    }

    pub fn new_id(&mut self) -> Id {
        let id = self.declarations[BOUND];
        self.declarations[BOUND] = id.wrapping_add(1);
        id
    }

    pub fn put(&mut self, op: Op, operands: &[u32]) {
        let is_code = op == Op::Function || !self.code.is_empty();
        push(if is_code { &mut self.code } else { &mut self.declarations }, op, &[operands]);
    }

    /// Writes an instruction whose result has this type and id.
    pub fn define(&mut self, [ty, id]: [Id; 2], op: Op, operands: &[u32]) {
        push(&mut self.code, op, &[&[ty, id], operands]);
    }

    /// Writes an instruction with a new result.
    pub fn compute(&mut self, ty: Id, op: Op, operands: &[u32]) -> Id {
        let id = self.new_id();
        self.define([ty, id], op, operands);
        id
    }

    pub fn ty(&mut self, integer: Integer) -> Id {
        if let Some(&known) = self.types.get(&integer) {
            return known;
        }
        let (op, operands) = match integer.lanes {
            1 => (Op::TypeInt, [integer.bits, integer.signed.into()]),
            lanes => (Op::TypeVector, [self.ty(Integer { lanes: 1, ..integer }), lanes]),
        };
        let id = self.new_id();
        push(&mut self.declarations, op, &[&[id], &operands]);
        self.types.insert(integer, id);
        id
    }

    /// An unsigned 32-bit constant, in each of so many lanes.
    pub fn constant(&mut self, number: u32, lanes: u32) -> Id {
        if let Some(&known) = self.constants.get(&(number, lanes)) {
            return known;
        }
        let (op, operands) = match lanes {
            1 => (Op::Constant, vec![number]),
            _ => (Op::ConstantComposite, vec![self.constant(number, 1); lanes as usize]),
        };
        let result = [self.ty(Integer { lanes, ..Integer::WORD }), self.new_id()];
        push(&mut self.declarations, op, &[&result, &operands]);
        self.constants.insert((number, lanes), result[1]);
        result[1]
    }
}
