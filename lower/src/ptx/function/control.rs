//! Blocks, branches and switches.

use super::super::text::{Arg, Class, Local, View, suffix};
use super::Writer;
use warpline_ir::scratch::{List, sort_by_number};
use warpline_ir::{Block, Edge, Op, Type, Unroll, Value};

/// This many cases are tested one by one.
const MAX_IN_A_CHAIN: usize = 4;
/// A jump table has at most this many entries for each case.
const TABLE_ENTRIES_PER_CASE: u64 = 4;

fn label(block: Block) -> Arg<'static> {
    numbered_label(block.as_u32())
}

fn numbered_label(number: u32) -> Arg<'static> {
    Arg::Local(Local("$L", number))
}

/// The operand of a switch, and where it goes when no case matches.
#[derive(Clone, Copy)]
struct Selection {
    on: Arg<'static>,
    ty: Type,
    default: Block,
}

impl Writer<'_> {
    pub(super) fn start_block(&mut self, block: Block) {
        if block == self.body.entry() {
            return;
        }
        self.text.arg(label(block)).str(":\n");
        if self.body.unroll(block) == Unroll::Never {
            self.text.inst(&[".pragma \"nounroll\""], &[]);
        }
        for &param in self.body.params(block) {
            let reg = self.register(param);
            if !self.is_coalesced[param] {
                self.text.inst(&["mov", reg.class.suffix()], &[Arg::Reg(reg), Arg::Reg(reg.lane(1))]);
            }
        }
    }

    pub(super) fn new_label(&mut self) -> Arg<'static> {
        self.labels += 1;
        numbered_label(self.labels - 1)
    }

    /// Writes a jump, a branch or a switch. `next` is the block that follows in the text.
    pub(super) fn branch(&mut self, value: Value, next: Option<Block>) {
        let inst = self.body[value];
        self.body.edges_of(value).for_each(|edge| self.pass_arguments(edge));
        let target = |position| self.body[self.body.edge(value, position)].to;
        match inst.op {
            Op::Jump => self.go_to(target(0), next),
            Op::Branch => {
                let (if_true, if_false) = (target(0), target(1));
                let condition = self.reg(inst.args[0]);
                if next == Some(if_true) {
                    self.jump_if("@!", condition, label(if_false));
                } else {
                    self.jump_if("@", condition, label(if_true));
                    self.go_to(if_false, next);
                }
            }
            Op::Switch => self.switch(value, next),
            _ => self.refuse(value),
        }
    }

    fn pass_arguments(&mut self, edge: Edge) {
        for (&param, &arg) in self.body.params(self.body[edge].to).iter().zip(self.body.edge_args(edge)) {
            if self.body[arg].op != Op::Undef {
                let incoming = self.register(param).lane(u32::from(!self.is_coalesced[param]));
                self.copy(incoming, arg);
            }
        }
    }

    fn go_to(&mut self, block: Block, next: Option<Block>) {
        if next != Some(block) {
            self.text.inst(&["bra.uni"], &[label(block)]);
        }
    }

    fn jump_if(&mut self, guard: &str, condition: Arg, target: Arg) {
        self.text.str("\t").str(guard).arg(condition).str(" bra ").arg(target).str(";\n");
    }

    fn switch(&mut self, value: Value, next: Option<Block>) {
        let (body, on) = (self.body, self.body[value].args[0]);
        let mut cases =
            List::from_iter_in(body.edges_of(value).map(|edge| (body[edge].case, body[edge].to)), self.scratch);
        let selection = Selection { on: self.reg(on), ty: body.ty(on), default: cases[0].1 };
        sort_by_number(&mut cases[1..], |&(case, _)| case);
        self.select_case(selection, &cases[1..], next);
    }

    /// Halves the cases until they are few or dense, so it recurses at most 32 deep.
    fn select_case(&mut self, selection: Selection, cases: &[(u64, Block)], next: Option<Block>) {
        if cases.len() <= MAX_IN_A_CHAIN {
            for &(case, block) in cases {
                self.jump_on(selection, ".eq", case, label(block));
            }
            return self.go_to(selection.default, next);
        }
        if cases[cases.len() - 1].0 - cases[0].0 < TABLE_ENTRIES_PER_CASE * cases.len() as u64 {
            return self.jump_table(selection, cases);
        }
        let ((lower, upper), upper_half) = (cases.split_at(cases.len() / 2), self.new_label());
        self.jump_on(selection, ".ge", upper[0].0, upper_half);
        self.select_case(selection, lower, None);
        self.text.arg(upper_half).str(":\n");
        self.select_case(selection, upper, next);
    }

    fn jump_on(&mut self, selection: Selection, condition: &str, case: u64, target: Arg) {
        let opcode = ["setp", condition, suffix(selection.ty, View::Unsigned)];
        let holds = self.compute(Class::Pred, &opcode, &[selection.on, Arg::Int(selection.ty.signed(case))]);
        self.jump_if("@", holds, target);
    }

    fn jump_table(&mut self, selection: Selection, cases: &[(u64, Block)]) {
        let (ty, least) = (selection.ty, cases[0].0);
        let operands = [selection.on, Arg::Int(ty.signed(least))];
        let mut index = self.compute(Class::of(ty), &["sub", suffix(ty, View::Signed)], &operands);
        let last = cases[cases.len() - 1].0 - least;
        self.jump_on(Selection { on: index, ..selection }, ".gt", last, label(selection.default));
        if ty == Type::I64 {
            index = self.compute(Class::B32, &["cvt.u32.u64"], &[index]);
        }
        let table = self.new_label();
        self.text.arg(table).str(": .branchtargets ");
        let mut cases = cases.iter().peekable();
        for entry in 0..=last {
            let block = cases.next_if(|&&(case, _)| case - least == entry).map_or(selection.default, |&(_, to)| to);
            self.text.comma(entry as usize).arg(label(block));
        }
        self.text.str(";\n").inst(&["brx.idx"], &[index, table]);
    }
}
