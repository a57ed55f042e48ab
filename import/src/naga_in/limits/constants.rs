//! Bounding WGSL's constants from the text. naga may copy one in full wherever it is named, and constants that each
//! hold the one before twice would so fill the memory.

use crate::naga_in::wgsl::tokens::{starts_word, tokens};
use crate::naga_in::{Outcome, Places};
use naga::Span;
use rustc_hash::{FxHashMap, FxHashSet};

/// The most parts that constants have, summed over the places that name them, beyond [`PARTS_PER_BYTE`].
const MAX_PARTS: u64 = 1 << 22;
const PARTS_PER_BYTE: u64 = 4;
/// The parts of a `mat4x4`: itself, its columns and their scalars. Only an array or a struct has more.
const MATRIX_PARTS: u64 = 21;

/// Bounds on the parts of a value, and of what one, two, and three or more indexes or member names take from it.
#[derive(Clone, Copy)]
struct Size([u64; 4]);

impl Size {
    const SCALAR: Self = Self([1; 4]);

    fn max(self, other: Self) -> Self {
        Self(std::array::from_fn(|depth| self.0[depth].max(other.0[depth])))
    }

    fn part(self) -> Self {
        let [_, one, two, more] = self.0;
        Self([one, two, more, more])
    }
}

/// The operands between a pair of brackets, or of a whole initialiser.
struct Operands {
    /// Whether they may be made into an array or a struct.
    is_composed: bool,
    /// Whether an array's or a struct's type has been named among them, so that the next brackets may construct one.
    names_type: bool,
    total: u64,
    largest: Size,
    /// Not yet counted, since an index or a member name may follow.
    last: Option<Size>,
}

impl Operands {
    fn new(is_composed: bool) -> Self {
        Self { is_composed, names_type: false, total: 1, largest: Size::SCALAR, last: None }
    }

    fn push(&mut self, next: Option<Size>) {
        if let Some(size) = std::mem::replace(&mut self.last, next) {
            (self.total, self.largest) = (self.total.saturating_add(size.0[0]), self.largest.max(size));
        }
    }

    fn result(mut self) -> Size {
        self.push(None);
        let [whole, one, two, _] = self.largest.0;
        let composed = [self.total, whole, one, two];
        if self.is_composed {
            Size(composed)
        } else {
            Size(composed.map(|parts| parts.min(MATRIX_PARTS))).max(self.largest)
        }
    }
}

struct Declaration<'a> {
    name: &'a [u8],
    /// From the name to the next declaration.
    text: &'a [u8],
    is_global: bool,
}

impl<'a> Declaration<'a> {
    /// The tokens of its type and its value.
    fn definition(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        tokens(self.text).skip(1).take_while(|token| *token != b";")
    }

    fn is_plain_number(&self) -> bool {
        self.definition()
            .all(|token| matches!(token, [b'0'..=b'9' | b'.' | b'-' | b'=' | b':', ..] | b"u32" | b"i32" | b"f32"))
    }
}

#[derive(Default)]
pub struct Constants<'a> {
    declarations: Vec<Declaration<'a>>,
    /// The structs and aliases.
    types: FxHashSet<&'a [u8]>,
    /// Those that are not here are scalars. A name that several have stands for the largest.
    sizes: FxHashMap<&'a [u8], Size>,
}

impl<'a> Constants<'a> {
    /// `text` is what follows `struct` or `alias`.
    pub fn note_type(&mut self, text: &'a [u8]) {
        self.types.extend(tokens(text).next());
    }

    /// `text` is what follows `const`.
    pub fn note(&mut self, text: &'a [u8], is_global: bool) {
        let Some(name) = tokens(text).next().filter(|name| starts_word(name)) else { return };
        if let Some(last) = self.declarations.last_mut() {
            last.text = &last.text[..last.text.len() - text.len()];
        }
        self.declarations.push(Declaration { name, text, is_global });
    }

    pub fn check(mut self, text: &str, places: &Places) -> Outcome {
        self.find_sizes();
        self.sizes.retain(|_, size| size.0[0] > MATRIX_PARTS);
        if self.sizes.is_empty() {
            return Ok(());
        }
        let max = MAX_PARTS + PARTS_PER_BYTE * text.len() as u64;
        let mut parts = 0u64;
        for token in tokens(text.as_bytes()) {
            parts = parts.saturating_add(self.sizes.get(token).map_or(0, |size| size.0[0]));
            if parts > max {
                let at = (token.as_ptr().addr() - text.as_ptr().addr()) as u32;
                let message = format!("the constants have more than {max} parts, counted wherever they are named");
                return Err(places.error(Span::new(at, at + 1), message, "pass large data in a buffer"));
            }
        }
        Ok(())
    }

    /// Outside functions, a constant may come before those that it names. Inside one, it may not.
    fn find_sizes(&mut self) {
        let mut declarations = std::mem::take(&mut self.declarations);
        declarations.retain(|declaration| !declaration.is_plain_number());
        let globals = declarations.iter().filter(|declaration| declaration.is_global);
        let mut unseen = FxHashMap::from_iter(globals.clone().map(|declaration| (declaration.name, declaration)));
        let mut pending = Vec::from_iter(globals.map(|declaration| (declaration, false)));
        while let Some((declaration, is_ready)) = pending.pop() {
            if is_ready {
                self.define(declaration);
            } else if unseen.remove(declaration.name).is_some() {
                pending.push((declaration, true));
                pending.extend(declaration.definition().filter_map(|token| Some((*unseen.get(token)?, false))));
            }
        }
        declarations.iter().filter(|declaration| !declaration.is_global).for_each(|local| self.define(local));
    }

    fn define(&mut self, declaration: &Declaration<'a>) {
        let (mut operands, mut outer) = (Operands::new(false), Vec::new());
        for token in declaration.definition() {
            match token {
                b"(" | b"[" => {
                    let inner = Operands::new(operands.names_type);
                    outer.push(std::mem::replace(&mut operands, inner));
                }
                b")" | b"]" => {
                    let Some(around) = outer.pop() else { break };
                    let inner = std::mem::replace(&mut operands, around).result();
                    match token {
                        b")" => operands.push(Some(inner)),
                        _ => operands.last = operands.last.map(Size::part),
                    }
                }
                [b'.', ..] => operands.last = operands.last.map(Size::part),
                _ if starts_word(token) => {
                    operands.names_type |= token == b"array" || self.types.contains(token);
                    operands.push(Some(self.sizes.get(token).copied().unwrap_or(Size::SCALAR)));
                }
                _ => {}
            }
        }
        let size = operands.result();
        self.sizes.entry(declaration.name).and_modify(|known| *known = known.max(size)).or_insert(size);
    }
}
