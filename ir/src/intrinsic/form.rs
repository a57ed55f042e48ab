//! Rows whose operands PTX groups and orders otherwise than NVVM does.

use super::row::{Constant, Row, Rows};
use crate::{Space, Type};
use std::ops::{Range, RangeInclusive};

/// A row's signature while it is described. Each method stands for the next arguments of the NVVM intrinsic, and gives
/// the text that names them in PTX.
#[derive(Default)]
pub struct Form {
    results: Vec<Type>,
    params: Vec<Type>,
    constants: Vec<Constant>,
    selectors: Vec<(usize, Option<u64>)>,
    /// How many arguments NVVM has so far.
    arguments: usize,
}

fn braced(positions: Range<usize>) -> String {
    format!("{{{}}}", Vec::from_iter(positions.map(|position| format!("${position}"))).join(", "))
}

impl Form {
    /// A form with `count` results, and their list in braces.
    pub fn yielding(ty: Type, count: usize) -> (Self, String) {
        (Self { results: vec![ty; count], ..Self::default() }, braced(0..count))
    }

    fn push(&mut self, ty: Type, operands: usize, arguments: usize) -> Range<usize> {
        let first = self.results.len() + self.params.len();
        self.params.resize(self.params.len() + operands, ty);
        self.arguments += arguments;
        first..first + operands
    }

    pub fn scalar(&mut self, ty: Type) -> String {
        format!("${}", self.push(ty, 1, 1).start)
    }

    pub fn address(&mut self, space: Space) -> String {
        format!("[{}]", self.scalar(Type::ptr(space)))
    }

    pub fn constant(&mut self, ty: Type, range: RangeInclusive<u64>) -> String {
        self.constants.push(Constant { position: self.params.len(), range });
        self.scalar(ty)
    }

    /// Several arguments, as a list in braces.
    pub fn list(&mut self, ty: Type, count: usize) -> String {
        braced(self.push(ty, count, count))
    }

    /// One argument that is a vector, as a list in braces.
    pub fn vector(&mut self, ty: Type, lanes: usize) -> String {
        braced(self.push(ty, lanes, 1))
    }

    /// An argument that only some rows use, with the comma before it.
    pub fn optional(&mut self, is_used: bool, ty: Type) -> String {
        if is_used {
            return format!(", {}", self.scalar(ty));
        }
        self.selectors.push((self.arguments, None));
        self.arguments += 1;
        String::new()
    }

    /// An argument that must have this value for the row to be meant.
    pub fn selector(&mut self, value: impl Into<u64>) {
        self.selectors.push((self.arguments, Some(value.into())));
        self.arguments += 1;
    }

    pub fn add(self, rows: &mut Rows, name: String, nvvm: String, operands: String) -> &mut Row {
        let row = rows.add(name, &self.params, &self.results).nvvm_selected(nvvm, &self.selectors).operands(operands);
        row.constants = self.constants;
        row
    }
}

/// The NVVM name that has the words of a PTX mnemonic.
pub fn dotted(mnemonic: &str) -> String {
    mnemonic.replace("::", ".").replace('_', ".")
}
