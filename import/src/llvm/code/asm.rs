//! Inline assembly: fits each operand and result to the register that its constraint names.

use super::{Code, Val};
use crate::llvm::error::{Result, bail};
use crate::llvm::types::{Kind, Ty};
use smallvec::SmallVec;
use std::borrow::Cow;
use warpline_ir::wide::Limbs;
use warpline_ir::{Flags, Imm, Module, Op};

pub struct Asm<'a> {
    pub template: &'a str,
    pub constraints: &'a str,
    pub has_effects: bool,
}

impl Code {
    pub fn inline_asm(&mut self, module: &mut Module, asm: Asm, ty: Ty, args: &[Val]) -> Result<Val> {
        let Asm { template, constraints, has_effects } = asm;
        // The labels of an `asm goto` follow its operands. Without them, a template that names one is refused.
        let constraints = &if constraints.contains('!') {
            Cow::Owned(Vec::from_iter(constraints.split(',').filter(|class| !class.starts_with('!'))).join(","))
        } else {
            Cow::Borrowed(constraints)
        };
        let clobbers_memory = constraints.contains("{memory}");
        // No code at all: it only hides memory, or one value, from the optimiser.
        let hides_value = matches!(args, [arg] if arg.ty == ty) && constraints.split(',').nth(1) == Some("0");
        if template.trim().is_empty() && (ty == Ty::VOID || hides_value) {
            if clobbers_memory {
                self.compiler_fence();
            }
            return Ok(if hides_value { args[0] } else { Val::VOID });
        }
        let classes = constraints.split(',').filter(|class| !class.is_empty() && !class.starts_with('~'));
        let (outputs, inputs): (SmallVec<[&str; 8]>, SmallVec<[&str; 8]>) =
            classes.partition(|class| class.starts_with('='));
        let results: SmallVec<[Ty; 8]> = match self.types[ty].kind {
            Kind::Struct { ref fields, .. } => fields[..].into(),
            _ => (ty != Ty::VOID).then_some(ty).into_iter().collect(),
        };
        if (outputs.len(), inputs.len()) != (results.len(), args.len()) {
            bail!("the constraints `{constraints}` do not fit {} results and {} operands", results.len(), args.len());
        }

        let mut operands = Limbs::new();
        for (&arg, &class) in args.iter().zip(&inputs) {
            let class = class.parse().ok().and_then(|tied: usize| outputs.get(tied).copied()).unwrap_or(class);
            let register = self.register_type(arg.ty, class)?;
            let held = self.convert_bits(arg, register)?;
            operands.extend_from_slice(self.leaves(&held));
        }
        let registers = results.iter().zip(&outputs).map(|(&ty, class)| self.register_type(ty, class));
        let fields = registers.collect::<Result<_>>()?;
        let registers = self.types.intern(Kind::Struct { fields, packed: false })?;
        let imm = Imm::Asm { template: module.intern(template), constraints: module.intern(constraints) };
        let is_pure = !has_effects && ty != Ty::VOID && !clobbers_memory;
        let held =
            self.emit_flat(Op::Asm, registers, &operands, imm, if is_pure { Flags::PURE } else { Flags::empty() });
        let mut leaves = Limbs::new();
        for (position, ty) in (0..).zip(results) {
            let result = self.convert_bits(self.member(held, position)?, ty)?;
            leaves.extend_from_slice(self.leaves(&result));
        }
        Ok(self.pack(ty, &leaves))
    }

    /// The type in which a register of this class holds a `ty`: its own if that fits, else an integer.
    fn register_type(&mut self, ty: Ty, class: &str) -> Result<Ty> {
        let width = match class.chars().next_back() {
            Some('c' | 'h') => 16,
            Some('r' | 'f') => 32,
            Some('l' | 'd') => 64,
            Some('q') => 128,
            _ => 0,
        };
        let fits = match ty.scalar() {
            Some(pointer) if pointer.is_ptr() => !(pointer.has_offsets() && class.starts_with('=') && width == 64),
            Some(scalar) => scalar.bits() >= width,
            None => false,
        };
        match (fits, self.bit_size(ty)) {
            (true, _) => Ok(ty),
            (false, Some(bits)) if bits <= width => self.types.int(width),
            _ => bail!("`{}` does not fit the constraint `{class}` of inline PTX", self.types.show(ty)),
        }
    }

    fn bit_size(&self, ty: Ty) -> Option<u32> {
        let (lane, lanes) = self.types.lanes(ty);
        lane.scalar().map(|scalar| scalar.bits()).or(self.types.bits(lane))?.checked_mul(lanes)
    }

    /// The same low bits in a type of any width.
    fn convert_bits(&mut self, val: Val, to: Ty) -> Result<Val> {
        if val.ty == to {
            return Ok(val);
        }
        if val.ty.is_ptr() || to.is_ptr() {
            return self.cast(if to.is_ptr() { Op::IntToPtr } else { Op::PtrToInt }, val, to, Flags::empty());
        }
        let [from_int, to_int] = [val.ty, to].map(|ty| self.bit_size(ty).unwrap_or(0));
        let (from_int, to_int) = (self.types.int(from_int)?, self.types.int(to_int)?);
        let bits = self.bitcast(val, from_int)?;
        let bits = self.resize(bits, to_int, false)?;
        self.bitcast(bits, to)
    }
}
