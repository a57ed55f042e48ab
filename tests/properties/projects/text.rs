//! Writing a project's modules as `.wir`.

use super::model::STIR_FACTOR;
use super::{Definition, GROUP_SIZE, Index, Kind, Name, Project, Role, STATE, Step, THREADS, Unit, Way};
use std::collections::BTreeSet;
use std::fmt::{self, Write};
use warpline::ir::{Linkage, Space};

/// The alignment of a global whose definition is demanding. All else asks for 8.
pub const DEMANDED_ALIGNMENT: u32 = 64;

impl Role {
    pub fn file(self) -> String {
        match self {
            Self::Input(number) => format!("input{number}.wir"),
            Self::Library(number) => format!("library{number}.wir"),
            Self::Job(name) => format!("job{name}.wir"),
            Self::Late => "late.wir".into(),
        }
    }
}

impl Project {
    pub fn name(&self, name: Name) -> String {
        let prefix = match self.kind(name) {
            Kind::Kernel => "kernel",
            Kind::Function => "function",
            Kind::Generator => "generator",
            Kind::Variable { .. } => "variable",
            Kind::Table(_) => "table",
            Kind::Pointer(_) => "pointer",
        };
        format!("{prefix}{name}")
    }

    /// A unit's text. A job is told what to call its function.
    pub fn text(&self, unit: &Unit, job_name: Option<&str>) -> String {
        let mut writer = Writer { project: self, unit, job_name, text: "wir 1\n".into(), values: 0 };
        let steps = || unit.definitions.values().flat_map(|definition| &definition.steps);
        if steps().any(|step| matches!(step, Step::State(_))) {
            writer.line(format_args!("kernel_state size({}) align(4)", 4 * STATE.len()));
        }
        let mut declared = BTreeSet::from_iter(unit.definitions.values().flat_map(Definition::uses));
        if unit.role == Role::Input(0) {
            declared.extend(self.kernels().filter(|&kernel| self.is_deferred(kernel)));
        }
        declared.into_iter().filter(|name| !unit.definitions.contains_key(name)).for_each(|name| writer.declare(name));
        unit.definitions.iter().for_each(|(&name, definition)| writer.define(name, definition));
        writer.text
    }
}

impl fmt::Debug for Project {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let keep = Vec::from_iter(self.keep.iter().map(|&name| self.name(name)));
        writeln!(f, "; {:?}, keeping {keep:?}, {:?}", self.policy, self.settings)?;
        self.units.iter().try_for_each(|unit| write!(f, "\n; {}\n{}", unit.role.file(), self.text(unit, None)))
    }
}

struct Writer<'a> {
    project: &'a Project,
    unit: &'a Unit,
    job_name: Option<&'a str>,
    text: String,
    values: u32,
}

/// Writes an instruction with a result of the given type, and yields the result's name.
macro_rules! value {
    ($writer:expr, $ty:literal, $($text:tt)*) => {{
        let (text, name) = (format!($($text)*), $writer.fresh("%v"));
        $writer.line(format_args!("  {name}: {} = {text}", $ty));
        name
    }};
}

impl Writer<'_> {
    fn line(&mut self, line: impl fmt::Display) {
        _ = writeln!(self.text, "{line}");
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.values += 1;
        format!("{prefix}{}", self.values)
    }

    /// What this unit calls a symbol.
    fn symbol(&self, name: Name) -> String {
        let uses_alias =
            matches!(self.unit.role, Role::Input(1) | Role::Library(0)) && self.project.symbols[name].has_alias;
        match self.job_name {
            Some(given) if self.unit.role == Role::Job(name) => format!("@{given}"),
            _ => format!("@{}{}", self.project.name(name), if uses_alias { ".alias" } else { "" }),
        }
    }

    /// What a declaration and a definition have in common.
    fn head(&self, name: Name) -> String {
        let symbol = self.symbol(name);
        match self.project.kind(name) {
            Kind::Kernel => format!("kernel {symbol}(%out: ptr, %fuel: i32)"),
            Kind::Function => format!("func {symbol}(%digest: i32, %fuel: i32) -> i32"),
            Kind::Generator => format!("func {symbol}(%digest: i32, %fuel: i32) -> ptr"),
            Kind::Variable { space, .. } => format!("global {symbol} {} size({})", space.name(), 4 * THREADS),
            Kind::Table(space) | Kind::Pointer(space) => format!("global {symbol} {} size(8)", space.name()),
        }
    }

    fn declare(&mut self, name: Name) {
        let job = if self.project.is_deferred(name) { format!(" deferred(\"{name}\")") } else { String::new() };
        self.line(format!("declare {}{job}", self.head(name)));
    }

    fn define(&mut self, name: Name, definition: &Definition) {
        let kind = self.project.kind(name);
        let mut words = vec![self.head(name)];
        if definition.linkage != Linkage::External {
            words.insert(0, definition.linkage.name().into());
        }
        let Some(space) = kind.space() else {
            words.extend((definition.is_demanding && kind != Kind::Kernel).then(|| "inline(never)".into()));
            self.line(words.join(" ") + " {");
            self.body(kind, definition);
            return self.line("}");
        };
        let is_read_only = space == Space::Constant || matches!(kind, Kind::Variable { read_only: true, .. });
        words.extend(definition.is_demanding.then(|| format!("align({DEMANDED_ALIGNMENT})")));
        words.extend(is_read_only.then(|| "read_only".into()));
        words.extend(definition.externally_initialized.then(|| "externally_initialized".into()));
        words.push(match definition.uses().next() {
            Some(target) => format!("reloc(0, {}) = zero", self.symbol(target)),
            None if definition.tag == 0 => "= zero".into(),
            None => format!("= i32 {:?}", [definition.tag; THREADS as usize]),
        });
        self.line(words.join(" "));
    }

    fn body(&mut self, kind: Kind, Definition { tag, steps, .. }: &Definition) {
        if steps.iter().any(|step| matches!(step, Step::Use(_, Way::Hidden))) {
            self.line("  slot $hidden size(8) align(8)");
        }
        if kind == Kind::Generator {
            self.line(GENERATOR_START);
        }
        let start = if kind == Kind::Kernel { self.thread() } else { "%digest".into() };
        let mut digest = self.stir(&start, &tag.to_string());
        for (at, &step) in steps.iter().enumerate() {
            if kind == Kind::Generator && at == steps.len() / 2 {
                self.line(GENERATOR_SUSPENSION);
            }
            digest = self.step(step, &digest);
        }
        match kind {
            Kind::Kernel => {
                let place = value!(self, "ptr", "ptr_add %out, {start} * 4");
                self.line(format!("  store {place}, {digest}\n  return"));
            }
            Kind::Generator => {
                if steps.is_empty() {
                    self.line(GENERATOR_SUSPENSION);
                }
                self.line(format!("  store $promise, {digest}\n{GENERATOR_END}"));
            }
            _ => self.line(format!("  return {digest}")),
        }
    }

    fn stir(&mut self, digest: &str, word: &str) -> String {
        let scaled = value!(self, "i32", "mul {digest}, {STIR_FACTOR}");
        value!(self, "i32", "add {scaled}, {word}")
    }

    /// The thread's number in the grid.
    fn thread(&mut self) -> String {
        let first = value!(self, "i32", "mul {}, {GROUP_SIZE}", value!(self, "i32", "group_id x"));
        value!(self, "i32", "add {first}, {}", value!(self, "i32", "local_id x"))
    }

    fn own_word(&mut self, variable: &str) -> String {
        value!(self, "ptr", "ptr_add {variable}, {} * 4", self.thread())
    }

    /// Yields the new digest.
    fn step(&mut self, step: Step, digest: &str) -> String {
        let word = match step {
            Step::Index(Index::LocalId) => value!(self, "i32", "local_id x"),
            Step::Index(Index::GroupId) => value!(self, "i32", "group_id x"),
            Step::Index(Index::GroupSize) => value!(self, "i32", "group_size x"),
            Step::Index(Index::GroupCount) => value!(self, "i32", "group_count x"),
            Step::State(word) => value!(self, "i32", "load {} + {}", value!(self, "ptr", "kernel_state"), 4 * word),
            Step::Use(name, way) => {
                let symbol = self.symbol(name);
                let place = match self.project.kind(name) {
                    // At a constant address, the optimiser can fold what it must not.
                    Kind::Variable { read_only: true, .. } => symbol,
                    Kind::Variable { .. } => self.own_word(&symbol),
                    Kind::Pointer(_) => {
                        let variable = value!(self, "ptr", "load {symbol}");
                        self.own_word(&variable)
                    }
                    callee => return self.call(callee, &symbol, way, digest),
                };
                let old = value!(self, "i32", "load {place}");
                let digest = self.stir(digest, &old);
                if way == Way::Write {
                    self.line(format!("  store {place}, {digest}"));
                }
                return digest;
            }
        };
        self.stir(digest, &word)
    }

    fn hide(&mut self, pointer: &str) -> String {
        self.line(format!("  store volatile $hidden, {pointer}"));
        value!(self, "ptr", "load volatile $hidden")
    }

    fn call(&mut self, callee: Kind, symbol: &str, way: Way, digest: &str) -> String {
        let (call, join, joined) = (self.fresh("call"), self.fresh("join"), self.fresh("%v"));
        let has_fuel = value!(self, "i1", "icmp sgt %fuel, 0");
        self.line(format!("  branch {has_fuel}, {call}, {join}({digest})\n{call}:"));
        let arguments = format!("({digest}, {})", value!(self, "i32", "sub %fuel, 1"));
        let result = match (callee, way) {
            (Kind::Generator, _) => {
                let made = value!(self, "ptr", "call {symbol}{arguments}");
                let handle = if way == Way::Hidden { self.hide(&made) } else { made };
                self.line(format!("  coro_resume {handle}"));
                let result = value!(self, "i32", "load {}", value!(self, "ptr", "coro_promise {handle}, 4"));
                self.line(format!("  coro_destroy {handle}"));
                Some(result)
            }
            (Kind::Table(_), _) => {
                Some(value!(self, "i32", "call_indirect {}{arguments}", value!(self, "ptr", "load {symbol}")))
            }
            (_, Way::Hidden) => Some(value!(self, "i32", "call_indirect {}{arguments}", self.hide(symbol))),
            (_, Way::Tail) => None,
            (_, Way::Plain | Way::Write) => Some(value!(self, "i32", "call {symbol}{arguments}")),
        };
        match result {
            Some(result) => self.line(format!("  jump {join}({result})")),
            None => self.line(format!("  tail_call {symbol}{arguments}")),
        }
        self.line(format!("{join}({joined}: i32):"));
        joined
    }
}

const GENERATOR_START: &str = "  slot $promise size(4) align(4)
  coro_id $promise, 16
  %needs_memory = coro_alloc
  branch %needs_memory, allocate, begin(null)
allocate:
  %size = coro_size
  %block = alloc %size
  jump begin(%block)
begin(%memory: ptr):
  %self = coro_begin %memory";

const GENERATOR_SUSPENSION: &str = "  coro_save
  coro_suspend resumed, clean_up, suspended
resumed:";

const GENERATOR_END: &str = "  coro_save
  coro_suspend final finished, clean_up, suspended
finished:
  unreachable
clean_up:
  %frame = coro_free %self
  free %frame
  jump suspended
suspended:
  coro_end
  return %self";
