//! The state of a program while it is written: what is in scope, and how much work a thread has done.

use crate::calls::{Callee, Form};
use crate::choices::Choices;
use crate::objects::Array;
use crate::pointers::Class;
use crate::symbols::{Linkage, MODULES, Symbol, Symbols};
use crate::textures::Texture;
use crate::{Dialect, Inputs, Request};
use warpline_ir::{Stage, Type};

/// Writes a line of the current function.
macro_rules! put {
    ($writer:expr, $($text:tt)*) => {{
        let text = format!($($text)*);
        $writer.line(&text)
    }};
}

/// Writes an instruction with a result of the given type, and yields the result's name.
macro_rules! emit {
    ($writer:expr, $ty:expr, $($text:tt)*) => {{
        let (text, name) = (format!($($text)*), $writer.fresh("%v"));
        put!($writer, "{name}: {} = {text}", $ty);
        name
    }};
}

pub const I1: Type = Type::I1;
pub const I32: Type = Type::I32;
pub const I64: Type = Type::I64;
pub const PTR: Type = Type::PTR;

#[derive(Clone, PartialEq)]
pub enum Kind {
    Number(Type),
    Pointer(Class),
}

impl Kind {
    pub fn ty(&self) -> Type {
        match self {
            Self::Number(ty) => *ty,
            Self::Pointer(class) => class.ty(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Fixed,
    /// Any statement may assign it, and each label takes it as a parameter.
    Variable,
    /// As a variable, but only its loop assigns it.
    Counter,
}

#[derive(Clone)]
pub struct Value {
    /// The operand that stands for it here.
    pub name: String,
    pub kind: Kind,
    pub role: Role,
}

/// A block that takes every variable that was in scope when it was made.
#[derive(Clone)]
pub struct Label {
    name: String,
    variables: Vec<usize>,
    pub clean_ups: usize,
    /// Whether only the whole workgroup may go there.
    pub uniform: bool,
}

/// What the code at one place can use.
#[derive(Clone, Default)]
pub struct Scope {
    /// The first is the digest.
    pub values: Vec<Value>,
    /// `i32` values that are the same in the whole workgroup.
    pub common: Vec<String>,
    /// Integers from zero up to a bound.
    pub indexes: Vec<(String, Type, u32)>,
    pub exits: Vec<Label>,
    /// The instructions that a jump out of here must run, last first.
    pub clean_ups: Vec<String>,
    /// The level of the memory that dies first.
    pub level: u32,
    /// Whether the workgroup's threads are all here together.
    pub uniform: bool,
    pub in_loop: bool,
    /// How often a thread may come here.
    pub weight: u32,
}

/// The function that is being written.
#[derive(Default)]
pub struct Draft {
    pub form: Form,
    pub slots: String,
    pub code: String,
    pub scope: Scope,
    /// A bound on the instructions that a thread runs in it, and where statements stop being added.
    pub cost: u32,
    pub budget: u32,
    /// Whether a routine may be running when it is called, and whether it leads to one.
    pub under_routine: bool,
    pub reaches_routines: bool,
    pub recursive_calls: u32,
}

pub struct Writer<'a> {
    pub choices: Choices<'a>,
    pub dialect: Dialect,
    /// As in the [`Request`].
    pub stage: Option<Stage>,
    pub as_compute: bool,
    pub textures: Vec<Texture>,
    /// Text that follows the kernel.
    pub appendix: String,
    /// Whether floats are halves from -3.5 to 3.5, with zeros of either sign. If not, they are anything.
    pub tame_floats: bool,
    /// Whether the upper half of a workgroup may return before the others.
    pub early_returns: bool,
    /// The types that this program favours, and one bit for each kind of statement that it lacks.
    pub palette: Vec<Type>,
    pub omitted: u32,
    /// How many more statements may nest, through calls too.
    pub depth: u32,
    pub inputs: Inputs,
    pub symbols: Symbols,
    pub arrays: Vec<Array>,
    pub callees: Vec<Callee>,
    /// Its name and length.
    pub long_table: Option<(String, u32)>,
    pub draft: Draft,
    names: u32,
}

impl<'a> Writer<'a> {
    pub fn new(bytes: &'a [u8], Request { dialect, stage, as_compute }: Request) -> Self {
        Self {
            choices: Choices::new(bytes),
            dialect,
            stage,
            as_compute,
            textures: Vec::new(),
            appendix: String::new(),
            tame_floats: true,
            early_returns: false,
            palette: vec![I32],
            omitted: 0,
            depth: 5,
            inputs: Inputs::default(),
            symbols: Symbols::default(),
            arrays: Vec::new(),
            callees: Vec::new(),
            long_table: None,
            draft: Draft::default(),
            names: 0,
        }
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        u32::from(self.choices.byte()) % limit
    }

    /// False for a zero byte.
    pub fn one_in(&mut self, cases: u32) -> bool {
        self.below(cases) == cases - 1
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u32) as usize].clone()
    }

    /// One of some words, in which `_` stands for none.
    pub fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(&Vec::from_iter(words.split(' '))).trim_start_matches('_')
    }

    /// Counts from the end, and favours it: that choice stays the same when earlier code is cut out.
    pub fn recent<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        let byte = usize::from(self.choices.byte());
        let back = if byte < 96 { byte % 3 } else { byte };
        items.iter().rev().nth(back % items.len().max(1)).cloned()
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn line(&mut self, text: &str) {
        self.draft.cost += self.draft.scope.weight;
        self.draft.code.extend([if text.ends_with(':') { "" } else { "  " }, text, "\n"]);
    }

    pub fn scope(&mut self) -> &mut Scope {
        &mut self.draft.scope
    }

    /// Brings a value into scope, and gives its position.
    pub fn keep(&mut self, name: String, kind: Kind, role: Role) -> usize {
        self.scope().values.push(Value { name, kind, role });
        self.scope().values.len() - 1
    }

    pub fn current(&self, position: usize) -> String {
        self.draft.scope.values[position].name.clone()
    }

    pub fn digest(&self) -> String {
        self.current(0)
    }

    pub fn label(&mut self) -> Label {
        let (name, scope) = (self.fresh("b"), &self.draft.scope);
        let variables = (0..scope.values.len()).filter(|&at| scope.values[at].role != Role::Fixed).collect();
        Label { name, variables, clean_ups: scope.clean_ups.len(), uniform: scope.uniform }
    }

    pub fn edge(&self, label: &Label) -> String {
        format!("{}({})", label.name, Vec::from_iter(label.variables.iter().map(|&at| self.current(at))).join(", "))
    }

    /// Starts a label's block, where only what `scope` has can be used.
    pub fn enter(&mut self, label: &Label, scope: &Scope) {
        self.draft.scope = scope.clone();
        let mut params = Vec::new();
        for &at in &label.variables {
            self.scope().values[at].name = self.fresh("%p");
            params.push(format!("{}: {}", self.current(at), scope.values[at].kind.ty()));
        }
        put!(self, "{}({}):", label.name, params.join(", "));
    }

    pub fn clean_up(&mut self, down_to: usize) {
        self.scope().clean_ups.clone()[down_to..].iter().rev().for_each(|line| self.line(line));
    }

    pub fn jump(&mut self, label: &Label) {
        self.clean_up(label.clean_ups);
        put!(self, "jump {}", self.edge(label));
    }

    /// Reserves a symbol, and gives its position and name.
    pub fn symbol(&mut self, linkages: &[Linkage]) -> (usize, String) {
        let choice = usize::from(self.choices.byte());
        let (linkage, home) = (linkages[choice % linkages.len()], choice / linkages.len() % MODULES);
        self.symbols.0.push(Symbol { linkage, home, ..Symbol::default() });
        (self.symbols.0.len() - 1, format!("@s{}", self.symbols.0.len() - 1))
    }
}
