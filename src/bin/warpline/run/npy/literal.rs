//! The Python literals that a .npy header is made of.

pub const NOT_UNDERSTOOD: &str = "its header is not understood";
pub const TOO_LARGE: &str = "its dtype or its shape is absurdly large";
/// Brackets nest at most this deep, which bounds the recursion here and over a dtype.
const DEEPEST: u32 = 64;

pub type Parsed<T> = Result<T, &'static str>;

/// A string, a word, a number or something in brackets.
pub struct Literal<'a> {
    /// All of it, as written.
    pub text: &'a str,
    /// What is in its brackets. A dictionary's keys and values alternate.
    pub items: Vec<Literal<'a>>,
}

impl<'a> Literal<'a> {
    /// Reads one from the start of `rest`.
    pub fn read(rest: &mut &'a str, depth: u32) -> Parsed<Self> {
        let start = rest.trim_start();
        let mut items = Vec::new();
        *rest = match start.chars().next().ok_or(NOT_UNDERSTOOD)? {
            _ if depth > DEEPEST => return Err(TOO_LARGE),
            quote @ ('\'' | '"') => after_string(&start[1..], quote)?,
            '(' => read_items(&start[1..], ')', depth, &mut items)?,
            '[' => read_items(&start[1..], ']', depth, &mut items)?,
            '{' => read_items(&start[1..], '}', depth, &mut items)?,
            first if first.is_ascii_alphanumeric() => start.trim_start_matches(|c: char| c.is_ascii_alphanumeric()),
            _ => return Err(NOT_UNDERSTOOD),
        };
        Ok(Self { text: &start[..start.len() - rest.len()], items })
    }

    /// A string's contents, with any escapes as written.
    pub fn string(&self) -> Option<&'a str> {
        self.text.strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"'])
    }

    /// A dictionary's value.
    pub fn get(&self, key: &str) -> Parsed<&Self> {
        let entry = self.items.as_chunks().0.iter().find(|[name, _]| name.string() == Some(key));
        entry.map(|[_, value]| value).ok_or(NOT_UNDERSTOOD)
    }

    /// A tuple of extents, whose product does not overflow even if some are 0.
    pub fn shape(&self) -> Parsed<Vec<u64>> {
        let extent = |item: &Self| item.text.trim_end_matches('L').parse::<u64>().ok();
        let shape: Option<Vec<_>> = self.items.iter().map(extent).collect();
        let shape = shape.filter(|_| self.text.starts_with('(')).ok_or(NOT_UNDERSTOOD)?;
        shape.iter().try_fold(1u64, |count, &extent| count.checked_mul(extent.max(1))).ok_or(TOO_LARGE)?;
        Ok(shape)
    }
}

fn after_string(contents: &str, quote: char) -> Parsed<&str> {
    let mut characters = contents.chars();
    loop {
        match characters.next().ok_or(NOT_UNDERSTOOD)? {
            '\\' => _ = characters.next(),
            character if character == quote => return Ok(characters.as_str()),
            _ => {}
        }
    }
}

/// Gives what follows the closing bracket.
fn read_items<'a>(mut rest: &'a str, close: char, depth: u32, items: &mut Vec<Literal<'a>>) -> Parsed<&'a str> {
    loop {
        if let Some(after) = rest.trim_start().strip_prefix(close) {
            return Ok(after);
        }
        items.push(Literal::read(&mut rest, depth + 1)?);
        rest = rest.trim_start();
        rest = rest.strip_prefix([',', ':']).or(rest.starts_with(close).then_some(rest)).ok_or(NOT_UNDERSTOOD)?;
    }
}
