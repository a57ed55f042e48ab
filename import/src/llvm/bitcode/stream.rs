//! The bitstream container: blocks of records, each a code and a list of numbers, which abbreviations may compress.

use super::damaged;
use crate::llvm::error::{Error, Result, bail};
use rustc_hash::FxHashMap;
use std::ops::Range;

const MAGIC: [u8; 4] = [b'B', b'C', 0xc0, 0xde];
const WRAPPER_MAGIC: [u8; 4] = [0xde, 0xc0, 0x17, 0x0b];

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const PLAIN_RECORD: u64 = 3;

/// The bitstream itself, which Apple's tools put behind a header.
pub fn without_wrapper(mut bytes: &[u8]) -> Result<&[u8]> {
    if u32::try_from(bytes.len()).is_err() {
        bail!("the file is larger than 4 GiB");
    }
    if let [WRAPPER_MAGIC, _version, offset, size, ..] = *bytes.as_chunks().0 {
        let [offset, size] = [offset, size].map(|word| u32::from_le_bytes(word) as usize);
        bytes = bytes.get(offset..).and_then(|rest| rest.get(..size)).ok_or_else(cut_short)?;
    }
    if bytes.starts_with(&MAGIC) { Ok(bytes) } else { Err(damaged("it does not start with `BC` and 0xC0DE")) }
}

#[cold]
fn cut_short() -> Error {
    damaged("it ends in the middle of a block")
}

/// A cursor over bits, lowest first.
pub struct Bits<'a> {
    bytes: &'a [u8],
    pos: u64,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, pos: 0 }
    }

    fn left(&self) -> u64 {
        (self.bytes.len() as u64 * 8).saturating_sub(self.pos)
    }

    /// A number of up to 32 bits.
    #[inline]
    fn fixed(&mut self, width: u32) -> Result<u64> {
        let rest = self.bytes.get((self.pos / 8) as usize..).unwrap_or_default();
        let window = match rest.first_chunk() {
            Some(&window) => window,
            None if self.left() < width.into() => return Err(cut_short()),
            None => std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)),
        };
        let number = u64::from_le_bytes(window) >> (self.pos % 8) & ((1 << width) - 1);
        self.pos += u64::from(width);
        Ok(number)
    }

    /// A number in chunks of 2 to 32 bits, whose top bits say whether another follows.
    #[inline]
    pub fn variable(&mut self, width: u32) -> Result<u64> {
        let (more, mut number, mut shift) = (1 << (width - 1), 0, 0);
        while shift < 64 {
            let chunk = self.fixed(width)?;
            number |= (chunk & !more) << shift;
            if chunk & more == 0 {
                return Ok(number);
            }
            shift += width - 1;
        }
        Err(damaged("a number has more than 64 bits"))
    }

    fn align(&mut self) {
        self.pos = self.pos.next_multiple_of(32);
    }

    /// Skips `count` bytes that start and end at a word's boundary, and says where they are.
    fn skip_bytes(&mut self, count: u64) -> Result<Range<u32>> {
        self.align();
        if count > self.left() / 8 || self.pos / 8 > self.bytes.len() as u64 {
            return Err(cut_short());
        }
        let start = self.pos / 8;
        self.pos += count * 8;
        self.align();
        Ok(start as u32..(start + count) as u32)
    }

    /// From just after `ENTER_BLOCK`, to just after the block.
    fn skip_block(&mut self) -> Result<Block> {
        let (id, width) = (self.variable(8)?, self.variable(4)?);
        if !(2..=32).contains(&width) {
            return Err(damaged(format_args!("a block's abbreviations are {width} bits wide")));
        }
        self.align();
        let words = self.fixed(32)?;
        Ok(Block { id, width: width as u32, bytes: self.skip_bytes(words * 4)? })
    }

    #[inline]
    fn scalar(&mut self, encoding: Encoding) -> Result<u64> {
        const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Encoding::Literal(number) => Ok(number),
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Char6 => Ok(CHAR6[self.fixed(6)? as usize].into()),
            Encoding::Array | Encoding::Blob => Err(damaged("an abbreviation has an array or a blob out of place")),
        }
    }

    /// A count, and that many numbers.
    fn array(&mut self, element: Encoding, numbers: &mut Vec<u64>) -> Result<()> {
        let count = self.variable(6)?;
        if count > self.left() {
            return Err(cut_short());
        }
        for _ in 0..count {
            numbers.push(self.scalar(element)?);
        }
        Ok(())
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        (0..self.variable(5)?).map(|_| self.encoding()).collect()
    }

    fn encoding(&mut self) -> Result<Encoding> {
        if self.fixed(1)? == 1 {
            return self.variable(8).map(Encoding::Literal);
        }
        let kind = self.fixed(3)?;
        Ok(match (kind, if matches!(kind, 1 | 2) { self.variable(5)? } else { 0 }) {
            (1 | 2, 0) => Encoding::Literal(0),
            (1, width @ ..=32) => Encoding::Fixed(width as u32),
            (2, width @ 2..=32) => Encoding::Variable(width as u32),
            (3, _) => Encoding::Array,
            (4, _) => Encoding::Char6,
            (5, _) => Encoding::Blob,
            _ => return Err(damaged("an abbreviation has an unknown encoding")),
        })
    }
}

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    /// Its elements have the next encoding, which is the last.
    Array,
    Char6,
    Blob,
}

type Abbreviation = Vec<Encoding>;

/// Where a block is. Its length is stated, so it is skipped without being decoded.
#[derive(Clone)]
pub struct Block {
    pub id: u64,
    /// Of the number that starts each of its entries.
    width: u32,
    bytes: Range<u32>,
}

/// The outermost blocks.
pub fn top_level(bytes: &[u8]) -> Result<Vec<Block>> {
    let (mut bits, mut blocks) = (Bits { bytes, pos: 32 }, Vec::new());
    // Padding may follow the last.
    while bits.left() >= 64 && bits.fixed(2)? == ENTER_BLOCK {
        blocks.push(bits.skip_block()?);
    }
    Ok(blocks)
}

/// The abbreviations that all blocks with one id start with.
#[derive(Default)]
pub struct BlockInfo(FxHashMap<u64, Vec<Abbreviation>>);

impl BlockInfo {
    pub fn add(&mut self, bytes: &[u8], block: &Block) -> Result<()> {
        const SET_BLOCK_ID: u64 = 1;
        let (mut bits, mut id, mut operands) = (block.contents(bytes), None, Vec::new());
        loop {
            match (bits.fixed(block.width)?, id) {
                (END_BLOCK, _) => return Ok(()),
                (DEFINE_ABBREVIATION, Some(id)) => self.0.entry(id).or_default().push(bits.abbreviation()?),
                (PLAIN_RECORD, _) => {
                    let code = bits.variable(6)?;
                    operands.clear();
                    bits.array(Encoding::Variable(6), &mut operands)?;
                    id = if code == SET_BLOCK_ID { operands.first().copied() } else { id };
                }
                _ => return Err(damaged("its block of abbreviations holds something else")),
            }
        }
    }
}

impl Block {
    fn contents<'a>(&self, bytes: &'a [u8]) -> Bits<'a> {
        Bits { bytes: &bytes[..self.bytes.end as usize], pos: u64::from(self.bytes.start) * 8 }
    }

    /// Decodes the block's own records.
    pub fn decode(&self, bytes: &[u8], info: &BlockInfo) -> Result<Records> {
        let (mut bits, mut records) = (self.contents(bytes), Records::default());
        let (inherited, mut own) = (info.0.get(&self.id).map_or(&[][..], Vec::as_slice), Vec::new());
        // An abbreviation can give many numbers for a few bits, but no writer gets one for each bit.
        let max_numbers = bits.left().min(u32::MAX.into());
        loop {
            match bits.fixed(self.width)? {
                END_BLOCK => return Ok(records),
                ENTER_BLOCK => records.blocks.push(bits.skip_block()?),
                DEFINE_ABBREVIATION => own.push(bits.abbreviation()?),
                PLAIN_RECORD => {
                    records.read(&mut bits, &[Encoding::Variable(6), Encoding::Array, Encoding::Variable(6)])?
                }
                id => {
                    let index = (id - PLAIN_RECORD - 1) as usize;
                    let abbreviation = inherited.get(index).or_else(|| own.get(index - inherited.len()));
                    records.read(&mut bits, abbreviation.ok_or_else(|| damaged("an abbreviation is not defined"))?)?;
                }
            }
            if records.numbers.len() as u64 > max_numbers {
                return Err(damaged("a block holds more numbers than bits"));
            }
        }
    }
}

/// The contents of a block.
#[derive(Default)]
pub struct Records {
    /// Each record's code and operands.
    numbers: Vec<u64>,
    /// Where each record ends in `numbers`.
    ends: Vec<u32>,
    /// The position of each record that ends in a blob, and where its bytes are.
    blobs: Vec<(usize, Range<u32>)>,
    /// The blocks inside this one.
    pub blocks: Vec<Block>,
}

impl Records {
    fn read(&mut self, bits: &mut Bits, mut encodings: &[Encoding]) -> Result<()> {
        let start = self.numbers.len();
        while let [encoding, rest @ ..] = encodings {
            match (encoding, rest) {
                (Encoding::Array, &[element]) => {
                    bits.array(element, &mut self.numbers)?;
                    break;
                }
                (Encoding::Blob, []) => {
                    let length = bits.variable(6)?;
                    self.blobs.push((self.ends.len(), bits.skip_bytes(length)?));
                }
                _ => self.numbers.push(bits.scalar(*encoding)?),
            }
            encodings = rest;
        }
        if self.numbers.len() == start {
            return Err(damaged("a record has no code"));
        }
        self.ends.push(self.numbers.len() as u32);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The code and the operands of the record at a position.
    #[inline]
    pub fn get(&self, position: usize) -> (u64, &[u64]) {
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before] as usize);
        (self.numbers[start], &self.numbers[start + 1..self.ends[position] as usize])
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &[u64])> {
        (0..self.len()).map(|position| self.get(position))
    }

    /// The blob of the record at a position, out of the file's `bytes`.
    pub fn blob<'a>(&self, position: usize, bytes: &'a [u8]) -> Result<&'a [u8]> {
        let index = self.blobs.binary_search_by_key(&position, |blob| blob.0);
        let range = &self.blobs[index.map_err(|_| damaged("a table of strings is missing"))?].1;
        Ok(&bytes[range.start as usize..range.end as usize])
    }
}

#[cold]
pub fn malformed() -> Error {
    damaged("a record does not have the operands of its kind")
}

/// A cursor over a record's operands.
#[derive(Clone, Copy)]
pub struct Operands<'a>(pub &'a [u64]);

impl<'a> Operands<'a> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.optional().ok_or_else(malformed)
    }

    /// An operand that older writers leave out, or that is left out when it is zero.
    #[inline]
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    pub fn take(&mut self, count: u64) -> Result<&'a [u64]> {
        usize::try_from(count).ok().and_then(|count| self.0.split_off(..count)).ok_or_else(malformed)
    }

    /// Skips the bounds of a range of integers that have this width.
    pub fn skip_range(&mut self, bits: u64) -> Result<()> {
        let words = if bits > 64 { self.next().map(|counts| (counts >> 32) + (counts & 0xffff_ffff))? } else { 2 };
        self.take(words).map(drop)
    }
}

/// The text that has one operand for each byte.
pub fn text(operands: &[u64]) -> String {
    let bytes = Vec::from_iter(operands.iter().map(|&byte| byte as u8));
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// The two's complement of a number whose sign is its lowest bit.
pub fn signed(number: u64) -> u64 {
    match (number >> 1, number & 1) {
        (magnitude, 0) => magnitude,
        (0, _) => 1 << 63,
        (magnitude, _) => magnitude.wrapping_neg(),
    }
}
