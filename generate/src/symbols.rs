//! Functions and globals as text, laid out in one module or in several.

use crate::objects::ROW;
use std::collections::BTreeSet;
use std::fmt::Write;

pub const MODULES: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Linkage {
    #[default]
    Internal,
    External,
    Weak,
    LinkOnce,
    Deferred,
    /// Only ever declared.
    Undefined,
}

/// The symbol at position N is called `@sN`.
#[derive(Clone, Debug, Default)]
pub struct Symbol {
    /// All but the linkage.
    pub definition: String,
    pub declaration: String,
    /// A wrong definition, which the linker must discard.
    pub decoy: Option<String>,
    pub linkage: Linkage,
    /// The module that defines it, unless each user does.
    pub home: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Symbols(pub Vec<Symbol>);

/// A program in parts, as `.wir` text.
#[derive(Clone, Debug)]
pub struct Split {
    /// The inputs, which can be linked in any order.
    pub modules: Vec<String>,
    /// The key and the module of each deferred job.
    pub jobs: Vec<(String, String)>,
}

fn header(has_state: bool) -> String {
    if has_state { format!("wir 1\nkernel_state size({ROW}) align(16)\n") } else { "wir 1\n".into() }
}

/// For each `@sN` in a text: N, and the text up to the next one.
fn mentions(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split("@s").skip(1).map(|piece| {
        let (number, rest) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
        (number.parse().expect("only symbols start with @s"), rest)
    })
}

impl Linkage {
    fn keyword(self) -> &'static str {
        match self {
            Self::Internal => "internal ",
            Self::External => "",
            Self::Weak => "weak ",
            Self::LinkOnce | Self::Deferred => "link_once ",
            Self::Undefined => "declare ",
        }
    }

    fn is_copied(self) -> bool {
        matches!(self, Self::Internal | Self::LinkOnce | Self::Undefined)
    }
}

impl Symbols {
    pub fn whole(&self, has_state: bool) -> String {
        self.0
            .iter()
            .fold(header(has_state), |text, symbol| text + symbol.linkage.keyword() + &symbol.definition + "\n")
    }

    pub fn split(&self, has_state: bool) -> Split {
        let all = || 0..self.0.len();
        let is_visible = |&at: &usize| matches!(self.0[at].linkage, Linkage::External | Linkage::Weak);
        let jobs = Vec::from_iter(all().filter(|&at| self.0[at].linkage == Linkage::Deferred));
        let homes = (0..MODULES).map(|home| all().filter(is_visible).filter(|&at| self.0[at].home == home).collect());
        let units = Vec::from_iter(homes.chain(jobs.iter().map(|&job| vec![job])).map(|roots| self.with_copies(roots)));
        let mut texts = (0..units.len()).map(|unit| header(has_state) + &self.unit(unit, &units));
        let modules = texts.by_ref().take(MODULES).collect();
        Split { modules, jobs: jobs.iter().map(|job| format!("job {job}")).zip(texts).collect() }
    }

    fn with_copies(&self, mut work: Vec<usize>) -> BTreeSet<usize> {
        let mut defined = BTreeSet::new();
        while let Some(next) = work.pop() {
            if defined.insert(next) {
                let used = mentions(&self.0[next].definition).map(|(used, _)| used);
                work.extend(used.filter(|&used| self.0[used].linkage.is_copied()));
            }
        }
        defined
    }

    fn unit(&self, unit: usize, units: &[BTreeSet<usize>]) -> String {
        let (defined, mut text, mut private) = (&units[unit], String::new(), Vec::new());
        for &at in defined {
            let Symbol { definition, mut linkage, .. } = self.0[at].clone();
            let is_shared = units.iter().filter(|unit| unit.contains(&at)).count() > 1;
            if linkage == Linkage::Internal && is_shared && definition.starts_with("global") {
                linkage = Linkage::LinkOnce;
            }
            private.extend((linkage == Linkage::Internal).then_some(at));
            _ = writeln!(text, "{}{definition}", linkage.keyword());
        }
        let used = BTreeSet::from_iter(mentions(&text).map(|(used, _)| used));
        for &at in used.difference(defined) {
            let Symbol { declaration, decoy, linkage, .. } = &self.0[at];
            _ = match (linkage, decoy) {
                (Linkage::Deferred, _) => writeln!(text, "declare {declaration} deferred(\"job {at}\")"),
                (Linkage::External, Some(decoy)) => writeln!(text, "weak {decoy}"),
                (_, Some(decoy)) => writeln!(text, "link_once {decoy}"),
                (_, None) => writeln!(text, "declare {declaration}"),
            };
        }
        // Each module numbers its internal symbols afresh, so that their names clash.
        let start = text.split("@s").next().unwrap_or_default().to_owned();
        mentions(&text).fold(start, |text, (at, rest)| match private.iter().position(|&own| own == at) {
            Some(own) => text + &format!("@own{own}{rest}"),
            None => text + &format!("@s{at}{rest}"),
        })
    }
}
