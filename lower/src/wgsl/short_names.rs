//! The names of minified code: the shortest go to what is named most often.

use super::keywords::is_identifier;
use super::names::LocalName;
use super::syntax::Local;
use super::text::{Symbol, Text};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use warpline_ir::SecondaryMap;

const LETTERS: &[u8; 63] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
/// How many of those can start a name, and so how many names have one letter.
pub const INITIALS: usize = 52;

/// Every name that WGSL allows and that starts with a letter, the shortest first.
pub fn all() -> impl Iterator<Item = String> {
    let name = |number: usize| {
        let (mut name, mut rest) = (String::from(char::from(LETTERS[number % INITIALS])), number / INITIALS);
        while let Some(more) = rest.checked_sub(1) {
            name.push(LETTERS[more % LETTERS.len()].into());
            rest = more / LETTERS.len();
        }
        name
    };
    (0..).map(name).filter(|name| is_identifier(name))
}

/// Names a function's locals. Those whose scopes do not meet can have the same letter.
pub fn for_locals(locals: &[LocalName], code: &Text, is_free: impl Fn(&str) -> bool) -> SecondaryMap<Local, String> {
    let mut counts = SecondaryMap::<Local, u32>::new();
    for &(_, symbol) in &code.holes {
        if let Symbol::Local(local) = symbol {
            counts[local] += 1;
        }
    }
    let mut order = Vec::from_iter(locals.iter().map(|local| &local.declared));
    order.sort_by_key(|declared| Reverse(counts[declared.local]));

    // For each letter, the end of the scope that starts at each offset.
    let letters = all().take(INITIALS).filter(|name| is_free(name));
    let mut letters = Vec::from_iter(letters.map(|name| (name, BTreeMap::<usize, usize>::new())));
    let mut longer = all().skip(INITIALS).filter(|name| is_free(name));
    let mut names = SecondaryMap::new();
    for declared in order {
        let scope = &declared.scope;
        let has_room =
            |taken: &BTreeMap<_, _>| taken.range(..scope.end).next_back().is_none_or(|(_, &end)| end <= scope.start);
        names[declared.local] = match letters.iter_mut().find(|(_, taken)| has_room(taken)) {
            Some((letter, taken)) => {
                taken.insert(scope.start, scope.end);
                letter.clone()
            }
            None => longer.next().unwrap_or_default(),
        };
    }
    names
}
