//! Groups of attributes, and the lists that give a function or a call one group for each of its parts.

use super::codes::ATTRIBUTES;
use super::stream::{Operands, Records, malformed, text};
use super::{Reader, damaged, entry};
use crate::llvm::error::Result;
use crate::llvm::translate::{Attribute, ParamAttributes};
use rustc_hash::FxHashMap;

/// The parts that a group can be for. The parameters follow the result.
pub const RESULT: u64 = 0;
pub const FUNCTION: u64 = u32::MAX as u64;

enum Stored {
    Flag(&'static str),
    Number(&'static str, u64),
    ByValue(u64),
    Text(String, String),
}

#[derive(Default)]
pub struct Attributes {
    /// By number: the part that it is for, and its attributes.
    groups: FxHashMap<u64, (u64, Vec<Stored>)>,
    /// Each has parts in order, with the numbers of their groups.
    lists: Vec<Vec<(u64, u64)>>,
}

impl Attributes {
    pub fn add_groups(&mut self, records: &Records) -> Result<()> {
        for (_, operands) in records.iter() {
            let (mut operands, mut attributes) = (Operands(operands), Vec::new());
            let (id, part) = (operands.next()?, operands.next()?);
            while let Some(form) = operands.optional() {
                attributes.push(read_attribute(form, &mut operands)?);
            }
            self.groups.insert(id, (part, attributes));
        }
        Ok(())
    }

    pub fn add_lists(&mut self, records: &Records) -> Result<()> {
        for (_, groups) in records.iter() {
            let with_part = |id: &u64| self.groups.get(id).map(|group| (group.0, *id));
            let list: Option<Vec<_>> = groups.iter().map(with_part).collect();
            let mut list = list.ok_or_else(|| damaged("a group of attributes is not defined"))?;
            list.sort_unstable();
            self.lists.push(list);
        }
        Ok(())
    }

    /// List 0 is the empty one.
    fn of(&self, list: u64, part: u64) -> Result<&[Stored]> {
        let Some(index) = list.checked_sub(1) else { return Ok(&[]) };
        let list = entry(&self.lists, index, "list of attributes")?;
        Ok(list.binary_search_by_key(&part, |group| group.0).map_or(&[], |found| &self.groups[&list[found].1].1))
    }
}

fn read_attribute(form: u64, operands: &mut Operands) -> Result<Stored> {
    if let 3 | 4 = form {
        let key = terminated_text(operands)?;
        return Ok(Stored::Text(key, if form == 4 { terminated_text(operands)? } else { String::new() }));
    }
    let keyword = *entry(&ATTRIBUTES, operands.next()?, "attribute")?;
    match form {
        0 | 5 => {}
        1 => return Ok(Stored::Number(keyword, operands.next()?)),
        6 if keyword == "byval" => return Ok(Stored::ByValue(operands.next()?)),
        6 => drop(operands.next()?),
        7 | 8 => {
            let (count, bits) = (if form == 8 { operands.next()? } else { 1 }, operands.next()?);
            (0..count).try_for_each(|_| operands.skip_range(bits))?;
        }
        _ => return Err(malformed()),
    }
    Ok(Stored::Flag(keyword))
}

fn terminated_text(operands: &mut Operands) -> Result<String> {
    let length = operands.0.iter().position(|&byte| byte == 0).ok_or_else(malformed)?;
    Ok(text(&operands.take(length as u64 + 1)?[..length]))
}

impl Reader<'_> {
    /// Shows `visit` each attribute that a list has for a part.
    pub(super) fn attributes(
        &mut self,
        list: u64,
        part: u64,
        mut visit: impl FnMut(Attribute) -> Result<()>,
    ) -> Result<()> {
        for stored in self.outline.attributes.of(list, part)? {
            self.spend(1)?;
            visit(match *stored {
                Stored::Flag(keyword) => Attribute::Flag(keyword),
                Stored::Number(keyword, number) => Attribute::Number(keyword, number),
                Stored::ByValue(pointee) => Attribute::Type("byval", self.ty(pointee)?),
                Stored::Text(ref key, ref value) => Attribute::Text(key, value),
            })?;
        }
        Ok(())
    }

    pub(super) fn param_attributes(&mut self, list: u64, position: usize) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        self.attributes(list, RESULT + 1 + position as u64, |attribute| attributes.apply(attribute))?;
        Ok(attributes)
    }

    /// Shows `visit` the keyword of each attribute of a result.
    pub(super) fn result_attributes(&mut self, list: u64, mut visit: impl FnMut(&str)) -> Result<()> {
        self.attributes(list, RESULT, |attribute| {
            if let Attribute::Flag(keyword) = attribute {
                visit(keyword);
            }
            Ok(())
        })
    }
}
