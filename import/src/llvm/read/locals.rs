//! What each `%name` of the current function stands for.

use super::Reader;
use crate::llvm::code::Val;
use crate::llvm::error::{Error, Result, bail};
use crate::llvm::lexer::Name;
use crate::llvm::types::Ty;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use warpline_ir::Block;

const MANY_NAMES: usize = 200;

#[derive(Clone, Copy, Default)]
enum Local {
    #[default]
    Unseen,
    /// Used before its definition, so its leaves are stand-ins.
    Expected(Val),
    Defined(Val),
    /// A block, and whether its label has been seen.
    Label(Block, bool),
}

#[derive(Default)]
pub struct Locals<'a> {
    numbered: Vec<Local>,
    /// Numbers from this one on are kept by name, so that one large number takes no large table.
    dense_limit: u32,
    /// In the order of first mention, which keeps those in use together in the processor's cache.
    named: Vec<(Name<'a>, Local)>,
    /// Positions in `named`.
    positions: HashTable<u32>,
    lines: usize,
    /// The number of the next value or block that has no name.
    next_number: u32,
    /// Each name that was used before its definition, and where.
    expected: Vec<(Name<'a>, usize)>,
}

/// Front ends number their names in order, so those that differ only in the last byte get neighbouring buckets. That
/// keeps a large function's table in the processor's cache.
fn hash_of(name: Name) -> u64 {
    // hashbrown takes its bucket from the bottom bits and its tag from the top seven.
    const NEXT_BUCKET_AND_TAG: u64 = 1 << 57 | 1;
    match name {
        Name::Text(text) if let [stem @ .., last] = text.as_bytes() => {
            FxBuildHasher.hash_one(stem).wrapping_add(NEXT_BUCKET_AND_TAG.wrapping_mul(u64::from(*last)))
        }
        _ => FxBuildHasher.hash_one(name),
    }
}

impl<'a> Locals<'a> {
    /// Forgets the last function, and makes room for one of this many lines.
    pub fn reset(&mut self, lines: u32) {
        self.numbered.clear();
        self.numbered.reserve(lines as usize);
        self.dense_limit = lines.saturating_mul(4).saturating_add(256);
        self.lines = lines as usize;
        self.named.clear();
        self.positions.clear();
        self.positions.shrink_to(self.dense_limit as usize, |_| 0);
        self.next_number = 0;
        self.expected.clear();
    }

    #[inline]
    fn entry(&mut self, name: Name<'a>) -> &mut Local {
        match name {
            Name::Number(number) if number < self.dense_limit => {
                if self.numbered.len() <= number as usize {
                    self.numbered.resize(number as usize + 16, Local::Unseen);
                }
                &mut self.numbered[number as usize]
            }
            _ => self.named_entry(name),
        }
    }

    fn named_entry(&mut self, name: Name<'a>) -> &mut Local {
        let Self { named, positions, .. } = self;
        let hash = hash_of(name);
        if let Some(&position) = positions.find(hash, |&position| named[position as usize].0 == name) {
            return &mut named[position as usize].1;
        }
        let position = named.len();
        named.push((name, Local::Unseen));
        let rehash = |&position: &u32| hash_of(named[position as usize].0);
        // A function with this many names has one on most lines.
        if position == MANY_NAMES {
            positions.reserve(self.lines, rehash);
        }
        positions.insert_unique(hash, position as u32, rehash);
        &mut named[position].1
    }

    /// The name that a definition has, written or implied.
    #[inline]
    fn defined_name(&mut self, written: Option<Name<'a>>) -> Name<'a> {
        let name = written.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number.wrapping_add(1);
        }
        name
    }

    pub fn check_all_defined(&mut self) -> Result<()> {
        for index in 0..self.expected.len() {
            let (name, pos) = self.expected[index];
            if !matches!(self.entry(name), Local::Defined(_) | Local::Label(_, true)) {
                return Err(Error::new(format!("`%{name}` is not defined")).at(pos));
            }
        }
        self.expected.clear();
        Ok(())
    }
}

impl<'a> Reader<'a> {
    /// Reads `%name`, a value of type `ty`.
    #[inline]
    pub(super) fn local(&mut self, ty: Ty) -> Result<Val> {
        let pos = self.lex.pos;
        let name = self.lex.name(b'%')?;
        match *self.locals.entry(name) {
            Local::Defined(val) if val.ty == ty => Ok(val),
            local => self.unusual_local(name, local, ty, pos),
        }
    }

    #[cold]
    fn unusual_local(&mut self, name: Name<'a>, local: Local, ty: Ty, pos: usize) -> Result<Val> {
        match local {
            Local::Unseen => {
                let stand_in = self.out.code.stand_in(ty);
                *self.locals.entry(name) = Local::Expected(stand_in);
                self.locals.expected.push((name, pos));
                Ok(stand_in)
            }
            Local::Expected(val) if val.ty == ty => Ok(val),
            Local::Expected(val) | Local::Defined(val) => Err(self.wrong_type(name, val.ty, ty).at(pos)),
            Local::Label(..) => Err(self.wrong_type(name, Ty::LABEL, ty).at(pos)),
        }
    }

    fn wrong_type(&self, name: Name, is: Ty, used_as: Ty) -> Error {
        let (is, used_as) = (self.out.code.types.show(is), self.out.code.types.show(used_as));
        Error::new(format!("`%{name}` has type `{is}`, but is used as `{used_as}`"))
    }

    #[inline]
    pub(super) fn define(&mut self, name: Option<Name<'a>>, val: Val) -> Result<()> {
        let name = self.locals.defined_name(name);
        match std::mem::replace(self.locals.entry(name), Local::Defined(val)) {
            Local::Unseen => Ok(()),
            Local::Expected(stand_in) if stand_in.ty == val.ty => {
                self.out.code.replace_stand_in(stand_in, val);
                Ok(())
            }
            Local::Expected(stand_in) => Err(self.wrong_type(name, val.ty, stand_in.ty)),
            Local::Label(_, false) => Err(self.wrong_type(name, val.ty, Ty::LABEL)),
            Local::Defined(_) | Local::Label(_, true) => bail!("`%{name}` is defined twice"),
        }
    }

    /// Reads `%name`, a block.
    #[inline]
    pub(super) fn block_name(&mut self) -> Result<Block> {
        let pos = self.lex.pos;
        let name = self.lex.name(b'%')?;
        match *self.locals.entry(name) {
            Local::Label(block, _) => Ok(block),
            Local::Unseen => {
                let block = self.out.code.body.add_block();
                *self.locals.entry(name) = Local::Label(block, false);
                self.locals.expected.push((name, pos));
                Ok(block)
            }
            Local::Expected(val) | Local::Defined(val) => Err(self.wrong_type(name, val.ty, Ty::LABEL).at(pos)),
        }
    }

    /// The block that a label starts.
    pub(super) fn define_block(&mut self, name: Option<Name<'a>>, is_entry: bool) -> Result<Block> {
        let name = self.locals.defined_name(name);
        let block = match *self.locals.entry(name) {
            Local::Unseen if is_entry => self.out.code.body.entry(),
            Local::Unseen => self.out.code.body.add_block(),
            Local::Label(block, false) => block,
            Local::Expected(val) => return Err(self.wrong_type(name, Ty::LABEL, val.ty)),
            _ => bail!("`%{name}` is defined twice"),
        };
        *self.locals.entry(name) = Local::Label(block, true);
        Ok(block)
    }
}
