//! Finding WESL's modules.
//!
//! A package is a folder, and its module `a::b` is the file `a/b.wesl` or `a/b.wgsl` there. Nothing here reads a file:
//! the caller is asked for each by name.

use super::error::{Error, Outcome, Position, fail};
use super::syntax::{DeclarationId, Symbol, Syntax};
use rustc_hash::FxHashMap;
use warpline_ir::Diagnostic;
use warpline_ir::scratch::Bump;

/// Gives the text of the file with this name, or `None` if there is none.
pub type Loader<'a> = dyn Fn(&str) -> Result<Option<String>, Box<Diagnostic>> + 'a;

/// What a shader in WESL is read with.
pub struct Wesl<'a> {
    /// The features that conditions test, each on unless its value is `false`. One with any other value, which must
    /// be a literal, is also a constant in the module `constants`.
    pub features: &'a [(&'a str, Option<&'a str>)],
    /// The folder of each package, by name; by default it is the name itself. The shader's own package is the one whose
    /// folder it is in, or else its folder.
    pub packages: &'a [(&'a str, &'a str)],
    /// Where imported files come from.
    pub load: &'a Loader<'a>,
}

/// A module, as its package's folder and its path in the package.
#[derive(Clone, PartialEq, Eq, Hash)]
struct ModulePath<'a>(&'a str, Vec<&'a str>);

pub struct Modules<'a> {
    wesl: Option<&'a Wesl<'a>>,
    texts: &'a Bump,
    /// For each file.
    paths: Vec<ModulePath<'a>>,
    files: FxHashMap<ModulePath<'a>, u32>,
}

const SEPARATORS: [char; 2] = ['/', '\\'];

/// A folder's name with no separator at its end, and empty for the current one.
fn plain(folder: &str) -> &str {
    let folder = folder.trim_start_matches("./").trim_end_matches(SEPARATORS);
    if folder == "." { "" } else { folder }
}

impl<'a> Modules<'a> {
    /// `name` is that of the first file.
    pub fn new(name: &'a str, wesl: Option<&'a Wesl<'a>>, texts: &'a Bump) -> Self {
        let mut modules = Self { wesl, texts, paths: Vec::new(), files: FxHashMap::default() };
        if let Some(wesl) = wesl {
            let stem = name.trim_start_matches("./").rsplit_once('.').map_or(name, |(stem, _)| stem);
            let within = |folder: &'a str| match folder {
                "" => Some((folder, stem)).filter(|_| !stem.starts_with(SEPARATORS)),
                _ => Some((folder, stem.strip_prefix(folder)?.strip_prefix(SEPARATORS)?)),
            };
            let package =
                wesl.packages.iter().filter_map(|package| within(plain(package.1))).max_by_key(|it| it.0.len());
            let (folder, path) = package.or(stem.rsplit_once(SEPARATORS)).unwrap_or(("", stem));
            modules.add(ModulePath(folder, path.split(SEPARATORS).collect()));
        }
        modules
    }

    fn add(&mut self, path: ModulePath<'a>) {
        self.files.insert(path.clone(), self.paths.len() as u32);
        self.paths.push(path);
    }

    /// The declaration that a full path names, as seen from a file.
    pub fn find(
        &mut self,
        syntax: &mut Syntax<'a>,
        from: u32,
        path: &[Symbol],
        at: Position,
    ) -> Outcome<DeclarationId> {
        let (Some(wesl), [first, inner @ .., item]) = (self.wesl, path) else {
            fail!(at, "`{}` is a package, not a declaration", &syntax.symbols[path[0]]);
        };
        let mut module = self.paths[from as usize].clone();
        let (first, mut inner) =
            (syntax.symbols.text(*first), Vec::from_iter(inner.iter().map(|&it| syntax.symbols.text(it))));
        match first {
            "package" => module.1.clear(),
            "super" => {
                let more = inner.iter().take_while(|&&name| name == "super").count();
                let Some(kept) = module.1.len().checked_sub(more + 1) else {
                    fail!(at, "`super` leads out of the package"; "name the package's folder with `Options::packages`");
                };
                module.1.truncate(kept);
                inner.drain(..more);
            }
            _ => {
                let folder = wesl.packages.iter().rfind(|package| package.0 == first).map_or(first, |it| plain(it.1));
                module = ModulePath(folder, Vec::new());
            }
        }
        module.1.append(&mut inner);
        let file = match self.files.get(&module) {
            Some(&file) => file,
            None => self.load(syntax, wesl, module, at)?,
        } as usize;
        let Some(&found) = syntax.scopes[file].declared.get(item) else {
            fail!(at, "`{}` does not declare `{}`", syntax.files[file].name, &syntax.symbols[*item];
                "check its name, and give the features that it needs with `Options::defines`");
        };
        Ok(found)
    }

    fn load(&mut self, syntax: &mut Syntax<'a>, wesl: &Wesl, module: ModulePath<'a>, at: Position) -> Outcome<u32> {
        let (name, text) = if module == ModulePath("constants", Vec::new()) {
            ("constants".into(), constants(wesl.features))
        } else {
            read(wesl, &module, at)?
        };
        self.add(module);
        syntax.parse(self.texts.alloc_str(&name), self.texts.alloc_str(&text), Some(wesl.features))
    }
}

fn read(wesl: &Wesl, ModulePath(folder, path): &ModulePath, at: Position) -> Outcome<(String, String)> {
    let separator = if folder.is_empty() { "" } else { "/" };
    let stem = format!("{folder}{separator}{}", if path.is_empty() { "package".into() } else { path.join("/") });
    for name in ["wesl", "wgsl"].map(|extension| format!("{stem}.{extension}")) {
        if let Some(text) = (wesl.load)(&name).map_err(|error| Error::of(at, *error))? {
            return Ok((name, text));
        }
    }
    fail!(at, "this needs the module `{stem}.wesl`, which was not found";
        "give it as an input, or name its package's folder with `Options::packages`")
}

/// The text of the module `constants`.
fn constants(features: &[(&str, Option<&str>)]) -> String {
    let mut text = String::new();
    for (position, &(name, value)) in features.iter().enumerate() {
        if let Some(value) = value.filter(|_| features[position + 1..].iter().all(|later| later.0 != name)) {
            text.extend(["const ", name, " = ", value, ";\n"]);
        }
    }
    text
}
