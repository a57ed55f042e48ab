//! Reads a template's statements in order: scopes, labels, branches and guards.

use super::Coverage;
use super::forms::Forms;
use super::registers::Registers;
use super::syntax::{Instruction, Operand, Statement};
use rustc_hash::FxHashMap;
use warpline_ir::wide::Limbs;
use warpline_ir::{Block, Builder, GlobalId, Type, Value};

/// What the templates of a module share.
pub struct Context<'a> {
    pub coverage: Coverage,
    /// The private global that holds the carry flag, if carries are read.
    pub carry: Option<GlobalId>,
    pub forms: &'a mut Forms,
}

/// Writes IR for one `asm`. Every method answers `None` to what it does not cover.
pub struct Reader<'a> {
    pub b: Builder<'a>,
    pub context: Context<'a>,
    pub registers: Registers<'a>,
    /// Whether the `asm` tells the compiler to keep other accesses on their side of it.
    pub clobbers_memory: bool,
    /// The current instruction's predicate, while its results must be selected by it.
    pub guard: Option<Value>,
    /// Where the threads that skip the current instruction go, once it has a branch around it.
    skip: Option<Block>,
    labels: FxHashMap<&'a str, Block>,
}

impl<'a> Reader<'a> {
    /// Gives the results of `site`, and the block in which the code ends.
    pub fn read(
        mut b: Builder<'a>,
        site: Value,
        constraints: &str,
        statements: &'a [Statement],
        context: Context<'a>,
    ) -> Option<(Limbs, Block)> {
        let mut labels = FxHashMap::default();
        for statement in statements {
            if let Statement::Label(name) = statement
                && labels.insert(name.as_str(), b.add_block()).is_some()
            {
                return None;
            }
        }
        let (registers, clobbers_memory) = (Registers::default(), constraints.contains("~{memory}"));
        let mut reader = Self { b, context, registers, clobbers_memory, guard: None, skip: None, labels };
        // An `asm` with no instruction is there to mark the code, or to keep a value in its register.
        if !statements.iter().any(|statement| matches!(statement, Statement::Instruction(_))) {
            reader.lossy()?;
        }
        reader.bind_arguments(site, constraints)?;
        statements.iter().try_for_each(|statement| reader.statement(statement))?;
        Some((reader.results(site)?, reader.b.current_block()))
    }

    /// Goes on only if PTX that the back end would not write again is to be read.
    pub fn lossy(&self) -> Option<()> {
        (self.context.coverage == Coverage::All).then_some(())
    }

    fn statement(&mut self, statement: &'a Statement) -> Option<()> {
        match statement {
            Statement::Open => self.registers.open_scope(),
            Statement::Close => self.registers.close_scope(),
            Statement::Register { ty, name, count } => self.registers.declare(ty, name, *count)?,
            Statement::Label(name) => {
                self.lossy()?;
                self.go_on_in(self.labels[name.as_str()]);
            }
            Statement::Instruction(instruction) => self.guarded(instruction)?,
        }
        Some(())
    }

    fn go_on_in(&mut self, block: Block) {
        self.b.jump(block, &[]);
        self.b.switch_to(block);
    }

    fn guarded(&mut self, instruction: &'a Instruction) -> Option<()> {
        if let Some(guard) = &instruction.guard {
            let guard = self.value(guard, Type::I1)?;
            match self.b.as_const(guard) {
                Some(0) => return Some(()),
                Some(_) => {}
                None => self.guard = Some(guard),
            }
        }
        self.instruction(instruction)?;
        self.guard = None;
        if let Some(skip) = self.skip.take() {
            self.go_on_in(skip);
        }
        Some(())
    }

    /// Says that the current instruction does more than set registers, so a guard must be a branch.
    pub fn start_effect(&mut self) -> Option<()> {
        let Some(guard) = self.guard.take() else { return Some(()) };
        self.lossy()?;
        let (run, skip) = (self.b.add_block(), self.b.add_block());
        self.b.branch(guard, run, skip);
        self.b.switch_to(run);
        self.skip = Some(skip);
        Some(())
    }

    fn instruction(&mut self, Instruction { mnemonic, operands, .. }: &'a Instruction) -> Option<()> {
        let (opcode, modifiers) = mnemonic.split_once('.').unwrap_or((mnemonic, ""));
        match (opcode, &operands[..]) {
            ("bra", [Operand::Name(label)]) => {
                let (target, after) = (*self.labels.get(label.as_str())?, self.b.add_block());
                self.lossy().and_then(|()| self.start_effect())?;
                self.b.jump(target, &[]);
                self.b.switch_to(after);
                Some(())
            }
            ("ld" | "ldu" | "st" | "atom" | "red", _)
                if let Some(access) = super::memory::Access::new(opcode, modifiers) =>
            {
                self.access(access, operands)
            }
            ("fence" | "membar", []) if let Some(mem) = super::memory::fence(opcode, modifiers) => {
                self.fence(modifiers, mem)
            }
            ("bar", [Operand::Integer(0)]) if modifiers == "sync" => self.start_effect().map(|()| _ = self.b.barrier()),
            ("mov", [to, from]) => self.mov(modifiers, to, from),
            ("cvta", [to, from]) => self.convert_address(modifiers, to, from),
            ("setp", _) => self.set_predicate(mnemonic, operands),
            _ if super::moves::is_carry_instruction(mnemonic) => self.with_carry(opcode, modifiers, operands),
            _ => self.intrinsic(mnemonic, operands),
        }
    }
}
