//! Variables and parameters: their declarations, and the bytes and addresses of their initialisers.

use super::super::registers::{Symbols, scalar_type};
use super::super::syntax::{MAX_DEPTH, Operand, Parser, Result, fail};
use warpline_ir::{Global, Init, Layout, Linkage, Loc, Module, Reloc, Space, Str, Type, eval};

const ADDRESS_BYTES: u64 = 8;
/// The largest alignment, and the largest variable of a function.
const MAX_FRAME_BYTES: u64 = 1 << 30;

pub struct Variable<'a> {
    pub at: Loc,
    pub name: &'a str,
    pub linkage: Linkage,
    /// PTX's name for its state space.
    pub space: &'a str,
    /// Its type, unless it is an array or a vector.
    pub scalar: Option<Type>,
    /// For a kernel's parameter, whether `.ptr` says that it is a global or a generic address.
    pub is_pointer: bool,
    pub size: u64,
    pub align: u32,
    /// Its first bytes, if it has an initialiser.
    bytes: Vec<u8>,
    /// The offset of each address among those, the symbol and the addend.
    addresses: Vec<(u64, &'a str, i64)>,
}

/// What a declaration says before its names.
#[derive(Clone, Copy)]
struct Element {
    ty: Type,
    lanes: u64,
    align: Option<u32>,
    is_pointer: bool,
}

impl<'a> Parser<'a> {
    /// `.attribute(.managed)` and its like, which concern only the driver.
    pub fn skip_attribute(&mut self) -> Result<()> {
        if self.eat_directive("attribute") {
            self.expect(b'(')?;
            self.list(b')', |parser| {
                parser.directive();
                if parser.eat(b'(') { parser.list(b')', Self::term).map(drop) } else { Ok(()) }
            })?;
        }
        Ok(())
    }

    fn element(&mut self) -> Result<Element> {
        let (mut ty, mut element) = (None, Element { ty: Type::VOID, lanes: 1, align: None, is_pointer: false });
        let mut describes_pointee = false;
        loop {
            self.skip_attribute()?;
            let at = self.here();
            match self.directive() {
                None => return ty.map_or_else(|| self.expected("a type"), |ty| Ok(Element { ty, ..element })),
                Some("align") => {
                    let align = self.integer::<u32>()?;
                    if !align.is_power_of_two() || u64::from(align) > MAX_FRAME_BYTES {
                        return fail(at, "an alignment must be a power of two, of at most 2^30");
                    }
                    element.align = if describes_pointee { element.align } else { Some(align) };
                }
                Some("ptr") => (describes_pointee, element.is_pointer) = (true, true),
                Some("global") if describes_pointee => {}
                Some("shared" | "const" | "local") if describes_pointee => element.is_pointer = false,
                Some(lanes @ ("v2" | "v4")) => element.lanes = if lanes == "v2" { 2 } else { 4 },
                Some("b128") => (ty, element.lanes) = (Some(Type::I64), 2),
                Some(name) if let Some((scalar, _)) = scalar_type(name) => ty = Some(scalar),
                Some(name @ ("texref" | "surfref" | "samplerref")) => {
                    return fail(
                        at,
                        format!("Warpline has no `.{name}` variables; pass a texture or surface object instead"),
                    );
                }
                Some(other) => return fail(at, format!("expected a type, found `.{other}`")),
            }
        }
    }

    /// A parameter or a result in a signature.
    pub fn parameter(&mut self) -> Result<Variable<'a>> {
        let Some(space) = ["param", "reg"].into_iter().find(|space| self.eat_directive(space)) else {
            return self.expected("`.param` or `.reg`");
        };
        let element = self.element()?;
        self.variable(space, Linkage::Internal, element, &mut 0)
    }

    /// A declaration, after its state space. `total` counts the bytes of all initialisers.
    pub fn variables(&mut self, space: &'a str, linkage: Linkage, total: &mut u64) -> Result<Vec<Variable<'a>>> {
        let element = self.element()?;
        self.list(b';', |parser| parser.variable(space, linkage, element, total))
    }

    fn variable(
        &mut self,
        space: &'a str,
        linkage: Linkage,
        element: Element,
        total: &mut u64,
    ) -> Result<Variable<'a>> {
        let (at, name, mut extents) = (self.here(), self.word("a name")?, Vec::new());
        while extents.len() < MAX_DEPTH && self.eat(b'[') {
            extents.push(if self.peek() == Some(b']') { 0 } else { self.constant()? as u64 });
            self.expect(b']')?;
        }
        extents.extend((element.lanes > 1).then_some(element.lanes));
        // The bytes of an element, then of each dimension's items from the innermost, then of the whole.
        let mut strides = vec![u64::from(element.ty.bytes())];
        for extent in extents.iter().rev() {
            strides.push(strides[strides.len() - 1].saturating_mul(*extent));
        }
        let mut variable = Variable {
            at,
            name,
            linkage,
            space,
            scalar: extents.is_empty().then_some(element.ty),
            is_pointer: element.is_pointer && element.ty == Type::I64,
            size: strides[extents.len()],
            align: element.align.unwrap_or(element.ty.bytes() * element.lanes as u32),
            bytes: Vec::new(),
            addresses: Vec::new(),
        };
        if matches!(space, "global" | "const") && self.eat(b'=') {
            let size = self.initializer(&mut variable, element.ty, &strides, 0, Global::MAX_CONTENTS - *total)?;
            (variable.size, *total) = (variable.size.max(size), *total + variable.bytes.len() as u64);
        }
        if matches!(space, "param" | "reg" | "local") && variable.size > MAX_FRAME_BYTES {
            return fail(at, format!("`{name}` takes more than the 1 GiB that a function's variable can have"));
        }
        Ok(variable)
    }

    fn constant(&mut self) -> Result<i64> {
        let mut start = *self;
        if let Operand::Integer(number) = self.term()? { Ok(number as i64) } else { start.expected("a whole number") }
    }

    /// The offset after a symbol, if there is one.
    pub fn addend(&mut self) -> Result<i64> {
        if self.eat(b'+') || self.peek() == Some(b'-') { self.constant() } else { Ok(0) }
    }

    /// Reads the part of a variable that starts at `start` and has the last of `strides` bytes, or any number if that is
    /// 0. Returns how many bytes it covers.
    fn initializer(
        &mut self,
        variable: &mut Variable<'a>,
        ty: Type,
        strides: &[u64],
        start: u64,
        room: u64,
    ) -> Result<u64> {
        let at = self.here();
        let (&size, inner) = strides.split_last().unwrap_or((&0, &[]));
        let Some(&stride) = inner.last() else {
            if start.saturating_add(size) > room {
                return fail(at, format!("the initialisers have more than {} MiB", Global::MAX_CONTENTS >> 20));
            }
            let bits = self.initial_element(variable, ty, start)?;
            variable.bytes.resize(start as usize, 0);
            variable.bytes.extend(&bits.to_le_bytes()[..size as usize]);
            return Ok(size);
        };
        self.expect(b'{')?;
        let mut filled = 0u64;
        self.list(b'}', |parser| {
            if stride == 0 || filled == size && size != 0 {
                return fail(parser.here(), format!("`{}` has no room for this element", variable.name));
            }
            parser.initializer(variable, ty, inner, start.saturating_add(filled), room)?;
            filled = filled.saturating_add(stride);
            Ok(())
        })?;
        Ok(filled)
    }

    /// The bits of one element. An address is noted instead, and has none.
    fn initial_element(&mut self, variable: &mut Variable<'a>, ty: Type, offset: u64) -> Result<u64> {
        let at = self.here();
        match self.term()? {
            // One byte of an address, in a struct that is packed.
            Operand::Integer(mask) if self.eat(b'(') => {
                let byte = u64::from(mask.trailing_zeros() / 8);
                let bits = match self.term()? {
                    Operand::Integer(number) => (number & mask) >> (8 * byte % 64),
                    Operand::Name(name) => {
                        let (symbol, addend) = self.address(name)?;
                        let whole = (offset.wrapping_sub(byte), symbol, addend);
                        variable.addresses.extend((byte == 0).then_some(whole));
                        if variable.addresses.last() != Some(&whole) {
                            return fail(at, "the bytes of an address must all be there, in order");
                        }
                        0
                    }
                    _ => return fail(at, "a mask needs an address or a whole number"),
                };
                self.expect(b')').map(|()| bits)
            }
            Operand::Integer(number) if ty.is_float() => Ok(eval::float_bits(ty, number as i64 as f64)),
            Operand::Integer(number) => Ok(number),
            Operand::Single(bits) if ty == Type::F64 => Ok(f64::from(f32::from_bits(bits)).to_bits()),
            Operand::Single(bits) => Ok(bits.into()),
            Operand::Double(bits) if ty.is_float() && ty != Type::F64 => Ok(eval::float_bits(ty, f64::from_bits(bits))),
            Operand::Double(bits) => Ok(bits),
            Operand::Name(name) if u64::from(ty.bytes()) == ADDRESS_BYTES => {
                let (symbol, addend) = self.address(name)?;
                variable.addresses.push((offset, symbol, addend));
                Ok(0)
            }
            _ => fail(at, "expected a number, or an address in an element of 64 bits"),
        }
    }

    /// `name+4` or `generic(name)+4`, after its first word.
    fn address(&mut self, mut name: &'a str) -> Result<(&'a str, i64)> {
        if name == "generic" && self.eat(b'(') {
            name = self.word("a variable")?;
            self.expect(b')')?;
        }
        Ok((name, self.addend()?))
    }
}

impl Variable<'_> {
    /// For one that belongs to a function.
    pub fn layout(&self) -> Layout {
        Layout { size: self.size as u32, align: self.align }
    }

    /// The global that it is, but for the addresses in it, and the type of its address. The driver lets a host write any
    /// variable of global or constant memory, visible or not.
    pub fn to_global(&self, module: &mut Module, name: Str, file: Str) -> (Global, Type) {
        let space = match self.space {
            "const" => Space::Constant,
            "shared" => Space::Shared,
            "local" => Space::Private,
            _ => Space::Global,
        };
        let mut global = Global::new(name, self.linkage, space, self.size, self.align);
        (global.file, global.line, global.read_only) = (file, self.at.line, space == Space::Constant);
        if self.linkage != Linkage::Declaration && matches!(space, Space::Global | Space::Constant) {
            global.init = if self.bytes.is_empty() { Init::Zero } else { Init::Bytes(module.add_data(&self.bytes)) };
            global.externally_initialized = true;
        }
        (global, if space == Space::Shared { Type::ptr(space) } else { Type::PTR })
    }

    pub fn relocs(&self, symbols: &Symbols) -> Result<Vec<Reloc>> {
        let reloc = |&(offset, name, addend): &(u64, &str, i64)| match symbols.get(name) {
            Some(&(target, _)) => Ok(Reloc { offset, target, addend, space: Space::Generic }),
            None => {
                fail(self.at, format!("`{}` starts with the address of `{name}`, which is not declared", self.name))
            }
        };
        self.addresses.iter().map(reloc).collect()
    }
}
