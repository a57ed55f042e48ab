//! Source maps, in the format of ECMA-426.

use crate::reflection::SourceMap;
use crate::shader::emit::Structured;
use rustc_hash::FxHashMap;
use warpline_ir::Loc;

const BASE64: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// A file's position among the sources, a line and a column, each from 0.
pub type Origin = [i64; 3];

#[derive(Default)]
pub struct Mapper {
    sources: Vec<String>,
    positions: FxHashMap<String, usize>,
    /// Offsets in the code, in order, and where what starts there comes from.
    pub marks: Vec<(usize, Origin)>,
}

impl Mapper {
    /// Code with no source, such as the math library's, belongs to the call that it was inlined at.
    pub fn origin(&mut self, kernel: &Structured, loc: Loc) -> Option<Origin> {
        let mut chain = kernel.module.call_chain(kernel.shader.func, &kernel.shader.body, loc);
        let place = chain.find_map(|(_, place)| place.filter(|place| place.line != 0))?;
        let file = *self.positions.entry(place.file.clone()).or_insert_with(|| {
            self.sources.push(place.file);
            self.sources.len() - 1
        });
        Some([file as i64, i64::from(place.line) - 1, place.column.saturating_sub(1).into()])
    }

    pub fn finish(self, code: &str) -> SourceMap {
        let (mut mappings, mut done, mut last) = (String::new(), 0, None);
        // The columns of the text that is done, and of the last segment in its line.
        let (mut column, mut last_column) = (0, None);
        for (position, &(offset, origin)) in self.marks.iter().enumerate() {
            for letter in code[done..offset].chars() {
                column += letter.len_utf16() as i64;
                if letter == '\n' {
                    mappings.push(';');
                    (column, last_column) = (0, None);
                }
            }
            done = offset;
            // Of the expressions that start together, the outermost stands for all.
            let is_inner = position > 0 && self.marks[position - 1].0 == offset;
            if is_inner || last_column.is_some() && last == Some(origin) {
                continue;
            }
            mappings.extend(last_column.map(|_| ','));
            push_number(&mut mappings, column - last_column.replace(column).unwrap_or(0));
            let before = last.replace(origin).unwrap_or_default();
            origin.iter().zip(before).for_each(|(now, before)| push_number(&mut mappings, now - before));
        }
        SourceMap { version: 3, sources: self.sources, names: Vec::new(), mappings }
    }
}

/// Appends five bits at a time, lowest first, with the sign below them all.
fn push_number(out: &mut String, number: i64) {
    let mut rest = number.unsigned_abs() << 1 | u64::from(number < 0);
    while rest >= 32 {
        out.push(BASE64[32 | rest as usize & 31].into());
        rest >>= 5;
    }
    out.push(BASE64[rest as usize].into());
}
