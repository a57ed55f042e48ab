//! Line tables: a `.loc` before each run of instructions from one place, and the names that those refer to.

use super::text::Text;
use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{Function, Loc, Module, Str};

/// Numbers names in the order of their first use, from 1.
#[derive(Default)]
struct Numbering {
    names: Vec<Str>,
    numbers: FxHashMap<Str, usize>,
}

impl Numbering {
    fn number(&mut self, name: Str) -> usize {
        *self.numbers.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.names.len()
        })
    }
}

#[derive(Default)]
pub struct LineTable {
    files: Numbering,
    inlined_functions: Numbering,
    /// The place of the last instruction.
    current: Option<Loc>,
    /// The places of this function that have had a `.loc`. `inlined_at` can name no other.
    stated: FxHashSet<Loc>,
}

impl LineTable {
    pub fn start_function(&mut self) {
        (self.current, self.stated) = Default::default();
    }

    /// Says that the next instructions come from `loc`.
    pub fn locate(&mut self, function: &Function, loc: Loc, text: &mut Text) {
        // Code with no source, such as the math library's, belongs to the call that it was inlined at.
        let has_source = |&loc: &Loc| loc.line != 0 && file_of(function, loc) != Str::NONE;
        let mut chain = function.body.inlined_through(loc).take(MAX_DEPTH).filter(has_source).peekable();
        let Some(&innermost) = chain.peek().filter(|&&innermost| self.current != Some(innermost)) else { return };
        self.current = Some(innermost);
        let mut call = None;
        for loc in Vec::from_iter(chain).into_iter().rev() {
            let position = [self.files.number(file_of(function, loc)), loc.line as usize, loc.column as usize];
            if self.stated.insert(loc) || loc == innermost {
                write_position(text.str("\t.loc"), position);
                if let (Some(call), Some(scope)) = (call, function.body.scopes.get(loc.scope)) {
                    text.str(", function_name $inlined").number(self.inlined_functions.number(scope.function));
                    write_position(text.str(", inlined_at"), call);
                }
                text.str("\n");
            }
            call = Some(position);
        }
    }

    /// Writes the names of the files and of the inlined functions.
    pub fn finish(self, module: &Module, text: &mut Text) {
        for (number, &file) in (1u32..).zip(&self.files.names) {
            text.str(".file ").number(number).str(" \"").str(&escaped(&module[file])).str("\"\n");
        }
        if self.inlined_functions.names.is_empty() {
            return;
        }
        text.str(".section .debug_str\n{\n");
        for (number, &name) in (1u32..).zip(&self.inlined_functions.names) {
            text.str("$inlined").number(number).str(":\n.b8 ");
            for byte in module.get_str(name).unwrap_or_default().bytes() {
                text.number(byte).str(",");
            }
            text.str("0\n");
        }
        text.str("}\n");
    }
}

/// How many inlined calls are followed from one instruction, so that a long chain of them takes linear time.
const MAX_DEPTH: usize = 64;

fn file_of(function: &Function, loc: Loc) -> Str {
    function.body.scopes.get(loc.scope).map_or(function.file, |scope| scope.file)
}

fn write_position(text: &mut Text, position: [usize; 3]) {
    for number in position {
        text.str(" ").number(number);
    }
}

/// PTX's strings are ASCII and have no escapes, so a byte that cannot stand in one is written as in a URL.
fn escaped(name: &str) -> String {
    let spell = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    name.bytes().map(spell).collect()
}
