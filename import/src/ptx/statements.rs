//! Reads statements in order: scopes, labels, branches and guards.

use super::Coverage;
use super::forms::Forms;
use super::registers::{Binding, Registers, Symbols};
use super::syntax::{Instruction, Operand, Statement};
use warpline_ir::{Block, Builder, Intrinsic, Str, Type, Value};

/// What all the code of a module shares.
pub struct Context<'a> {
    pub coverage: Coverage,
    pub forms: &'a mut Forms,
    /// The message of `trap`.
    pub trap: Str,
    /// The variables and functions of a whole file. Inline PTX has none.
    pub symbols: Option<&'a Symbols<'a>>,
}

/// Writes IR for one `asm`, or one function of a file. Every method answers `None` to what it does not cover.
pub struct Reader<'a> {
    pub b: Builder<'a>,
    pub context: Context<'a>,
    pub registers: Registers<'a>,
    /// The address of the carry flag, if carries are read.
    pub carry: Option<Value>,
    /// Whether the `asm` tells the compiler to keep other accesses on their side of it.
    pub clobbers_memory: bool,
    /// The current instruction's predicate, while its results must be selected by it.
    pub guard: Option<Value>,
    /// Where the threads that skip the current instruction go, once it has a branch around it.
    skip: Option<Block>,
    /// The labels of each scope that is yet to open, the next one last.
    labels: Vec<Vec<&'a str>>,
}

impl<'a> Reader<'a> {
    /// Opens the outermost scope of these statements.
    pub fn new(b: Builder<'a>, context: Context<'a>, statements: impl Iterator<Item = &'a Statement<'a>>) -> Self {
        let (mut labels, mut open) = (vec![Vec::new()], vec![0]);
        for statement in statements {
            match *statement {
                Statement::Open => {
                    open.push(labels.len());
                    labels.push(Vec::new());
                }
                Statement::Close => _ = open.pop(),
                Statement::Label(name) => labels[open.last().copied().unwrap_or(0)].push(name),
                Statement::Registers { .. } | Statement::Instruction(_) => {}
            }
        }
        labels.reverse();
        let registers = Registers::default();
        let mut reader =
            Self { b, context, registers, carry: None, clobbers_memory: false, guard: None, skip: None, labels };
        reader.open_scope();
        reader
    }

    pub fn is_inline(&self) -> bool {
        self.context.symbols.is_none()
    }

    /// Goes on only if PTX that the back end would not write again is to be read.
    pub fn lossy(&self) -> Option<()> {
        (self.context.coverage == Coverage::All).then_some(())
    }

    /// Inline PTX with a branch is faster as it stands, but a file has no other way to be compiled.
    fn may_branch(&self) -> Option<()> {
        if self.is_inline() { self.lossy() } else { Some(()) }
    }

    fn open_scope(&mut self) {
        self.registers.open_scope();
        for name in self.labels.pop().unwrap_or_default() {
            self.registers.bind(name, Binding::Label(self.b.add_block()));
        }
    }

    pub fn statement(&mut self, statement: &'a Statement) -> Option<()> {
        match statement {
            Statement::Open => self.open_scope(),
            Statement::Close => self.registers.close_scope(),
            Statement::Registers { ty, names } => {
                names.iter().try_for_each(|&(name, count)| self.declare(ty, name, count))?;
            }
            Statement::Label(name) => {
                self.may_branch()?;
                let block = self
                    .label(name)
                    .filter(|&block| block != self.b.current_block() && self.b.first(block).is_none())?;
                self.go_on_in(block);
            }
            Statement::Instruction(instruction) => {
                if self.enter_guard(instruction)? {
                    self.instruction(instruction)?;
                    self.leave_guard();
                }
            }
        }
        Some(())
    }

    pub fn label(&mut self, name: &'a str) -> Option<Block> {
        if let Binding::Label(block) = self.binding(&Operand::Name(name))? { Some(block) } else { None }
    }

    fn go_on_in(&mut self, block: Block) {
        self.b.jump(block, &[]);
        self.b.switch_to(block);
    }

    /// After a terminator, goes on in a block that nothing leads to.
    pub fn end_block(&mut self) {
        let unreachable = self.b.add_block();
        self.b.switch_to(unreachable);
    }

    /// Reads an instruction's predicate, and says whether any thread may run it.
    pub fn enter_guard(&mut self, instruction: &Instruction<'a>) -> Option<bool> {
        let Some(guard) = &instruction.guard else { return Some(true) };
        let guard = self.value(guard, Type::I1)?;
        let known = self.b.as_const(guard);
        self.guard = known.is_none().then_some(guard);
        Some(known != Some(0))
    }

    pub fn leave_guard(&mut self) {
        self.guard = None;
        if let Some(skip) = self.skip.take() {
            self.go_on_in(skip);
        }
    }

    /// Says that the current instruction does more than set registers, so a guard must be a branch.
    pub fn start_effect(&mut self) -> Option<()> {
        let Some(guard) = self.guard.take() else { return Some(()) };
        self.may_branch()?;
        let (run, skip) = (self.b.add_block(), self.b.add_block());
        self.b.branch(guard, run, skip);
        self.b.switch_to(run);
        self.skip = Some(skip);
        Some(())
    }

    fn branch(&mut self, label: &'a str) -> Option<()> {
        self.may_branch()?;
        let (target, after) = (self.label(label)?, self.b.add_block());
        match self.guard.take() {
            Some(guard) => self.b.branch(guard, target, after),
            None => self.b.jump(target, &[]),
        };
        self.b.switch_to(after);
        Some(())
    }

    pub fn instruction(&mut self, Instruction { mnemonic, operands, .. }: &'a Instruction<'a>) -> Option<()> {
        let (opcode, modifiers) = mnemonic.split_once('.').unwrap_or((mnemonic, ""));
        match (opcode, &operands[..]) {
            ("bra", [Operand::Name(label)]) => self.branch(label),
            ("trap", []) => {
                self.may_branch().and_then(|()| self.start_effect())?;
                self.b.trap(self.context.trap, &[]);
                self.end_block();
                Some(())
            }
            ("ld" | "ldu" | "st" | "atom" | "red", _)
                if let Some(access) = super::memory::Access::new(opcode, modifiers, self.is_inline()) =>
            {
                self.access(access, operands)
            }
            ("fence" | "membar", []) if let Some(mem) = super::memory::fence(opcode, modifiers) => {
                self.fence(modifiers, mem)
            }
            ("bar", [Operand::Integer(0)]) if modifiers == "sync" => self.start_effect().map(|()| _ = self.b.barrier()),
            ("mov", [to, from]) => self.mov(modifiers, to, from),
            ("cvta", [to, from]) => self.convert_address(modifiers, to, from),
            ("setp", _) if !modifiers.ends_with("x2") => self.set_predicate(mnemonic, operands),
            ("set", [to, sources @ ..]) if Intrinsic::named(mnemonic).is_none() && !modifiers.contains("f16") => {
                self.set_number(modifiers, to, sources)
            }
            _ if super::moves::is_carry_instruction(mnemonic) => self.with_carry(opcode, modifiers, operands),
            _ => self.intrinsic(mnemonic, operands),
        }
    }
}
