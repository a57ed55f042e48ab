//! The declarations at module scope. Kernels share those that are spelt alike.

use super::literals::{Typing, has_literal};
use super::names::{Naming, member_names};
use super::syntax::Ty;
use super::text::{Global, Text, Words, Writer};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::rc::Rc;
use warpline_ir::{Diagnostic, PrimaryMap, Type};

/// The most elements in an array constructor.
const MAX_CONSTRUCTOR_ELEMENTS: u32 = 2047;
/// A longer table is an array of rows of this length.
const ROW_LENGTH: u32 = 64;
/// In small code a longer table of scalars is one of vectors. Drivers initialise a table element by element.
const MAX_SCALARS: u32 = 64;
/// The numbers on one line of a table.
const LINE_LENGTH: usize = 8;

/// How many elements a variable has.
#[derive(Clone, Copy)]
pub enum Extent {
    /// It is no array, but its one element.
    Single,
    Fixed(u32),
    /// This many, in rows of the second length. A row of four is a vector.
    Rows(u32, u32),
    Runtime,
    /// As many as this override says.
    Open(Global),
}

#[derive(Clone, Copy)]
pub enum AddressSpace {
    Storage { writable: bool },
    Uniform,
    Immediate,
    Workgroup,
    Handle,
}

pub struct Member<'a> {
    pub name: &'a str,
    pub ty: Ty,
    pub offset: u32,
}

/// The parts of a module, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Section {
    Overrides,
    Types,
    Constants,
    Variables,
    Functions,
}

/// A declaration: the text before its name, and the text after it.
#[derive(PartialEq, Eq, Hash)]
pub struct Declaration {
    pub section: Section,
    pub name: String,
    pub naming: Naming,
    pub head: Text,
    pub tail: Text,
}

/// The declarations that are spelt alike. A kernel may need several workgroup variables of them.
#[derive(Default)]
struct Namesakes {
    globals: Vec<Global>,
    /// The latest kernel that took any, and how many it took.
    kernel: usize,
    taken: usize,
}

#[derive(Default)]
pub struct Declarations {
    pub all: PrimaryMap<Global, Rc<Declaration>>,
    alike: FxHashMap<Rc<Declaration>, Namesakes>,
    /// The position of the kernel that is being added.
    pub kernel: usize,
    pub words: Words,
    pub minify: bool,
    pub for_size: bool,
    /// Those that the code needs, besides the one for f16.
    pub directives: BTreeSet<&'static str>,
    pub error: Option<Diagnostic>,
}

impl Declarations {
    pub fn write<R>(&mut self, write: impl FnOnce(&mut Writer) -> R) -> Text {
        let mut out = Writer::new(&mut self.words, self.minify);
        write(&mut out);
        out.text
    }

    pub fn declare(&mut self, declaration: Declaration) -> Global {
        let declaration = Rc::new(declaration);
        let namesakes = self.alike.entry(declaration.clone()).or_default();
        if namesakes.kernel != self.kernel || declaration.section != Section::Variables {
            (namesakes.kernel, namesakes.taken) = (self.kernel, 0);
        }
        if namesakes.taken == namesakes.globals.len() {
            namesakes.globals.push(self.all.push(declaration));
        }
        namesakes.taken += 1;
        namesakes.globals[namesakes.taken - 1]
    }

    pub fn array_type(&mut self, element: Ty, is_atomic: bool, extent: Extent) -> Text {
        let element = self.write(|out| {
            _ = if is_atomic { out.word("atomic").put("<").ty(element).put(">") } else { out.ty(element) };
        });
        self.write(|out| {
            let array = |out: &mut Writer| _ = out.word("array").put("<").append(&element);
            match extent {
                Extent::Single => {
                    out.append(&element);
                    return;
                }
                Extent::Runtime => array(out),
                Extent::Fixed(length) => {
                    array(out);
                    out.put(", ").number(length);
                }
                Extent::Rows(length, row) => {
                    array(out.word("array").put("<"));
                    out.put(", ").number(row).put(">, ").number(length / row);
                }
                Extent::Open(length) => {
                    array(out);
                    out.put(", ").global(length);
                }
            }
            out.put(">");
        })
    }

    /// Declares the type of the variable `name`, and returns it with its members' names. They are in order of offset.
    pub fn struct_type(&mut self, name: &str, members: &[Member]) -> (Text, Vec<String>) {
        // A member's size can be raised, but the first one is always at the start.
        let start = members.first().map_or(0, |first| first.offset);
        let ty = if start.is_multiple_of(4) { Ty::U32 } else { Type::F16.into() };
        let padding = (start != 0).then_some(Member { name: "padding", ty, offset: 0 });
        let all = Vec::from_iter(padding.iter().chain(members));
        let mut names = member_names(all.iter().map(|member| member.name), self.minify);
        let written = Vec::from_iter(all.iter().enumerate().map(|(position, member)| {
            let end = member.offset + member.ty.ir.bytes();
            let next = all
                .get(position + 1)
                .filter(|next| end.next_multiple_of(next.ty.ir.bytes().next_power_of_two()) < next.offset);
            let size = self.write(|out| next.map(|next| _ = out.attribute("size", next.offset - member.offset)));
            (size, self.write(|out| _ = out.ty(member.ty)))
        }));
        let ty = self.declare_struct(name, &names, &written);
        (self.write(|out| _ = out.global(ty)), names.split_off(all.len() - members.len()))
    }

    /// Each member has its attributes and its type. The struct gets `name`, with a capital.
    pub fn declare_struct(&mut self, name: &str, names: &[String], members: &[(Text, Text)]) -> Global {
        let head = self.write(|out| _ = out.put("struct "));
        let tail = self.write(|out| {
            out.open_brace();
            for (position, (name, (attributes, ty))) in names.iter().zip(members).enumerate() {
                let comma = if out.minify && position + 1 == members.len() { "" } else { "," };
                out.new_line().append(attributes).put(name).put(": ").append(ty).put(comma);
            }
            out.close_brace();
        });
        let mut letters = name.chars();
        let name = letters.next().into_iter().map(|first| first.to_ascii_uppercase()).chain(letters).collect();
        self.declare(Declaration { section: Section::Types, name, naming: Naming::Free, head, tail })
    }

    /// A variable that the kernel being added does not have yet. A binding has its group and its number.
    pub fn variable(&mut self, name: &str, space: AddressSpace, binding: Option<(u32, u32)>, ty: &Text) -> Global {
        let head = self.write(|out| {
            if let Some((group, binding)) = binding {
                out.attribute("group", group).attribute("binding", binding);
            }
            match space {
                AddressSpace::Storage { writable: false } => out.put("var<").word("storage").put("> "),
                AddressSpace::Storage { writable: true } => {
                    out.put("var<").word("storage").put(", ").word("read_write").put("> ")
                }
                AddressSpace::Uniform => out.put("var<").word("uniform").put("> "),
                AddressSpace::Immediate => out.put("var<").word("immediate").put("> "),
                AddressSpace::Workgroup => out.put("var<").word("workgroup").put("> "),
                AddressSpace::Handle => out.put("var "),
            };
        });
        let tail = self.write(|out| _ = out.put(": ").append(ty).put(";"));
        self.declare(Declaration { section: Section::Variables, name: name.into(), naming: Naming::Free, head, tail })
    }

    fn alias(&mut self, ty: &Text) -> Text {
        let head = self.write(|out| _ = out.put("alias "));
        let tail = self.write(|out| _ = out.put(" = ").append(ty).put(";"));
        let alias = self.declare(Declaration {
            section: Section::Types,
            name: "Element".into(),
            naming: Naming::Free,
            head,
            tail,
        });
        self.write(|out| _ = out.global(alias))
    }

    /// A constant array from the bits of each lane, with its element and its extent. The element is an integer if some
    /// lane has no literal.
    pub fn table(&mut self, name: &str, mut element: Ty, length: u32, lanes: &[u64]) -> (Global, Ty, Extent) {
        let max = MAX_CONSTRUCTOR_ELEMENTS * ROW_LENGTH;
        if length > max {
            let message = format!("the constant table `{name}` has {length} elements, and in WGSL it may have {max}");
            self.error = Some(Diagnostic::error(message).help("pass the table in a buffer"));
        }
        if !lanes.iter().all(|&bits| has_literal(element.ir, bits)) {
            let word = if element.ir.bits() == 64 { Type::I64 } else { Type::I32 };
            element = Ty::from(word).with_lanes(element.ir.lanes());
        }
        if self.for_size
            && !element.ir.is_vector()
            && (MAX_SCALARS + 1..=4 * MAX_CONSTRUCTOR_ELEMENTS).contains(&length)
        {
            let (table, quad, _) = self.table(name, element.with_lanes(4), length.div_ceil(4), lanes);
            return (table, quad.lane(), Extent::Rows(length, 4));
        }
        let has_rows = length > MAX_CONSTRUCTOR_ELEMENTS;
        let padded = length.next_multiple_of(ROW_LENGTH);
        let (extent, row_length) =
            if has_rows { (Extent::Rows(padded, ROW_LENGTH), ROW_LENGTH) } else { (Extent::Fixed(length), length) };
        let [ty, row_type] = [extent, Extent::Fixed(row_length)].map(|it| self.array_type(element, false, it));
        let mut vector = self.write(|out| _ = out.ty(element));
        if self.minify && element.ir.is_vector() && length > MAX_SCALARS / 4 {
            vector = self.alias(&vector);
        }
        let head = self.write(|out| _ = out.put("const "));
        let tail = self.write(|out| {
            out.put(" = ").append(&ty).put("(");
            for first in (0..length).step_by(row_length as usize) {
                if has_rows {
                    out.put(if first == 0 { "" } else { ", " }).append(&row_type).put("(");
                }
                write_elements(out, (element, &vector), lanes, first as usize..(first + row_length) as usize);
                out.put(if has_rows { ")" } else { "" });
            }
            out.put(");");
        });
        let (section, naming) = (Section::Constants, Naming::Free);
        (self.declare(Declaration { section, name: name.into(), naming, head, tail }), element, extent)
    }
}

/// Writes these elements of a table. Lanes past the end of `lanes` are zero.
fn write_elements(out: &mut Writer, (element, vector): (Ty, &Text), lanes: &[u64], positions: std::ops::Range<usize>) {
    let width = element.ir.lanes() as usize;
    let is_long = positions.len() * width > LINE_LENGTH;
    for (count, position) in positions.enumerate() {
        out.put(if count == 0 { "" } else { "," });
        match is_long && (count * width).is_multiple_of(LINE_LENGTH) {
            true => out.new_line().put("    "),
            false => out.put(if count == 0 { "" } else { " " }),
        };
        if width > 1 {
            out.append(vector).put("(");
        }
        for lane in 0..width {
            let bits = lanes.get(position * width + lane).copied().unwrap_or(0);
            out.put(if lane == 0 { "" } else { ", " }).literal(element.lane(), bits, Typing::Inferred);
        }
        out.put(if width > 1 { ")" } else { "" });
    }
}
