//! The kernel: its parameters, its inputs, and what sets one program apart from others.

use crate::objects::ROW;
use crate::pointers::{Class, Content, Pointer};
use crate::statements::NEEDS_COMPUTE;
use crate::symbols::Linkage;
use crate::writer::{I1, I32, Kind, PTR, Role, Writer};
use crate::{ALIAS, Argument, Dialect, KERNEL, THREADS};
use warpline_ir::{Space, Stage};

/// Once a thread may run this many instructions, no statement is added.
const BUDGET: u32 = 6000;
/// `%out` starts with the words that all threads update. Each thread's digest follows.
const TOTALS_BYTES: u32 = 32;

impl Writer<'_> {
    pub fn kernel(&mut self) {
        self.choose_character();
        let (at, _) = self.symbol(&[Linkage::External]);
        (self.draft.budget, self.draft.scope.weight) = (BUDGET, 1);
        let params = match self.stage {
            Some(stage) => self.shader_parameters(stage),
            None => self.parameters(),
        };
        (0..self.below(4)).for_each(|_| self.declare_variable());
        while self.another(256) {}
        for value in self.scope().values.clone().into_iter().skip(1).filter(|value| value.role == Role::Variable) {
            match value.kind {
                Kind::Number(ty) => self.absorb(&value.name, ty),
                Kind::Pointer(class) => self.load_from(&Pointer { name: value.name, class }),
            }
        }
        let attributes = match self.stage {
            Some(stage) if self.is_graphics() => self.finish_stage(stage),
            stage => {
                put!(self, "store %result, {}\n  return", self.digest());
                stage.map_or(String::new(), |_| format!("workgroup_size({THREADS}, 1, 1)"))
            }
        };

        let body = std::mem::take(&mut self.draft.code);
        for array in self.arrays.clone().iter().filter(|array| array.space == Space::Shared) {
            put!(self, "memset {}, 0, {ROW} align(32)", self.own_row(array).name);
        }
        if self.inputs.state.is_some() {
            // This keeps the state among the arguments, whatever is optimised away.
            emit!(self, I32, "load volatile {}", emit!(self, PTR, "kernel_state"));
        }
        let (slots, start) = (&self.draft.slots, &self.draft.code);
        self.symbols.0[at].definition = format!(
            "kernel @{KERNEL}({}) {attributes} {{\n{slots}{start}{body}}}\n{}",
            params.join(", "),
            self.appendix
        );
    }

    /// A program that lacks some things has more of the others, and leaves the fast paths open.
    fn choose_character(&mut self) {
        self.tame_floats = self.dialect != Dialect::Native || self.one_in(4);
        self.scope().uniform = self.one_in(2);
        self.early_returns = self.one_in(4);
        self.inputs.groups = if self.one_in(4) { 2 } else { 1 };
        self.inputs.state = self.one_in(6).then(|| self.data(&Content::Raw, ROW));
        let types = Vec::from_iter((0..self.below(5)).map(|_| self.any_type()));
        self.palette.extend(types);
        let [a, b] = [(); 2].map(|()| u32::from_le_bytes([(); 4].map(|()| self.choices.byte())));
        self.omitted = self.pick(&[0, a & b, a, a]);
        if self.stage.is_some() {
            self.inputs.state = None;
        }
        if self.is_graphics() {
            (self.tame_floats, self.early_returns, self.inputs.groups) = (true, false, 1);
            self.scope().uniform = self.stage == Some(Stage::Fragment);
            self.omitted |= NEEDS_COMPUTE;
        }
    }

    fn parameters(&mut self) -> Vec<String> {
        let threads = THREADS * self.inputs.groups;
        let thread = emit!(self, I32, "local_id x");
        let (thread, number) = (self.in_grid(&thread), self.data(&Content::Raw, 4));
        let start = emit!(self, I32, "mul {}, 0x2545f491", emit!(self, I32, "add {thread}, %n"));
        put!(self, "%result = ptr_add {}, {thread} * 4", emit!(self, PTR, "ptr_add %out, {TOTALS_BYTES}"));
        self.keep(start, Kind::Number(I32), Role::Variable);
        self.keep("%n".into(), Kind::Number(I32), Role::Fixed);
        let group = emit!(self, I32, "group_id x");
        self.scope().common.extend([group, "%n".into()]);
        self.inputs.arguments = vec![Argument::Buffer(0), Argument::Bytes(number)];
        self.inputs.buffers = vec![vec![0; (TOTALS_BYTES + 4 * threads) as usize]];

        let mut params = vec!["%out: ptr".to_owned(), "%n: i32".into()];
        let (overlap, mut content, mut bases) = (self.one_in(4), Content::Raw, Vec::new());
        for position in 0..1 + self.below(3) {
            if position == 0 || !overlap {
                content = if position > 0 && self.one_in(2) { content } else { self.content() };
                let data = self.data(&content, ROW * threads);
                self.inputs.buffers.push(data);
            }
            self.inputs.arguments.push(Argument::Buffer(self.inputs.buffers.len() - 1));
            let mut class = Class::new(Some(Space::Global), content.clone(), ROW, 32, 0);
            class.writable = position == 0 || !self.one_in(3);
            let (mut base, ty) = (format!("%buffer{position}"), self.word("ptr ptr ptr.global i64"));
            let promise = if ty != "i64" && !overlap { self.word("_ noalias") } else { "" };
            params.push(format!("{base}: {ty} {promise}"));
            match ty {
                "i64" => base = emit!(self, PTR, "int_to_ptr {base}"),
                "ptr.global" => class.space = Space::Global,
                _ => {}
            }
            bases.extend((class.space == Space::Generic).then(|| base.clone()));
            let name = emit!(self, class.ty(), "ptr_add {base}, {thread} * {ROW}");
            self.keep_pointer(Pointer { name, class });
        }
        if self.one_in(4) {
            let content = self.content();
            let bytes = self.data(&content, ROW);
            self.inputs.arguments.push(Argument::Bytes(bytes));
            params.push(format!("%struct: ptr by_value({ROW}, 32)"));
            let class = Class { writable: self.one_in(2), ..Class::new(None, content, ROW, 32, 0) };
            self.keep_pointer(Pointer { name: "%struct".into(), class });
        }
        if self.one_in(4) {
            // Nothing follows this one, so no binding tells which buffer it names.
            let buffer = self.below(self.inputs.buffers.len() as u32) as usize;
            self.inputs.arguments.push(Argument::Buffer(buffer));
            params.push(format!("%{ALIAS}: ptr"));
            for other in ["%out".to_owned()].into_iter().chain(bases) {
                let is_same = emit!(self, I1, "icmp eq %{ALIAS}, {other}");
                self.observe(is_same, I1);
            }
        }
        params
    }
}
