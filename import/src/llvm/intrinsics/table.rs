//! NVVM's intrinsics that are rows of the table of GPU operations.

use super::{Call, Context, Expansion, without_overloads};
use crate::llvm::code::Val;
use crate::llvm::error::Result;
use crate::llvm::types::{Kind, Ty};
use smallvec::SmallVec;
use warpline_ir::intrinsic::{self, Nvvm};
use warpline_ir::wide::Limbs;
use warpline_ir::{Flags, Op, Space, Type, Value};

/// The LLVM types that stand for a row's operands or results, one for each.
type Parts = SmallVec<[Ty; 8]>;

impl Context<'_> {
    /// `name` is what follows `llvm.nvvm.`.
    pub(super) fn nvvm_row<'n>(&mut self, name: &'n str, call: Call) -> Expansion {
        // A name may end in a type of its own, and then in those of an overload.
        let shorter = |name: &&'n str| name.rsplit_once('.').map(|(stem, _)| stem);
        let shortest = without_overloads(name).len();
        let names = std::iter::successors(Some(name), shorter).take_while(|stem| stem.len() >= shortest);
        for (id, nvvm) in names.flat_map(intrinsic::for_nvvm) {
            let row = intrinsic::row(id);
            let Some(args) = self.operands_of(nvvm, call.args) else { continue };
            let (mut params, mut results) = (&row.params[..], &row.results[..]);
            let fits = args.iter().all(|arg| self.take(arg.ty, &mut params)) && self.take(call.result, &mut results);
            if !(fits && params.is_empty() && results.is_empty()) {
                continue;
            }
            let mut operands = Limbs::new();
            args.iter().try_for_each(|&arg| self.pass(arg, &row.params, &mut operands))?;
            let mut b = self.code.b();
            let results = intrinsic::emit(&mut b, id, &operands);
            self.code.block = b.current_block();
            return self.receive(call.result, &mut &results[..]).map(Some);
        }
        Ok(None)
    }

    /// The arguments that are operands, if the others choose this row.
    fn operands_of(&self, nvvm: &Nvvm, args: &[Val]) -> Option<SmallVec<[Val; 8]>> {
        let mut operands = SmallVec::from_slice(args);
        for &(position, wanted) in nvvm.selectors.iter().rev() {
            // A later LLVM added this last argument, whose 0 means what the call meant before.
            if position == args.len() && wanted == Some(0) {
                continue;
            }
            let given = self.code.as_const(*args.get(position)?);
            if wanted.is_some() && given != wanted {
                return None;
            }
            operands.remove(position);
        }
        Some(operands)
    }

    /// Whether a value of type `ty` is one of type `whole`, perhaps after a bit cast: `<2 x half>` is an `i32`.
    fn is_whole(&self, ty: Ty, whole: Type) -> bool {
        match (&self.code.types[ty].kind, ty.scalar()) {
            // Before LLVM 21, a pointer into a cluster's memory was a shared one.
            (_, Some(scalar)) if scalar.is_ptr() || whole.is_ptr() => {
                let is_shared = |ty: Type| matches!(ty.space(), Some(Space::Shared | Space::Cluster));
                scalar == whole || (is_shared(scalar) && is_shared(whole))
            }
            (_, Some(scalar)) => scalar.bits() == whole.bits(),
            (&Kind::Vector(lane, lanes), _) => {
                !whole.is_ptr()
                    && lane.scalar().is_some_and(|lane| lane.bits().checked_mul(lanes) == Some(whole.bits()))
            }
            _ => false,
        }
    }

    fn reinterpret(&mut self, val: Val, to: Ty) -> Result<Val> {
        self.code.cast(if to.is_ptr() { Op::SpaceCast } else { Op::Bitcast }, val, to, Flags::empty())
    }

    /// The members of an aggregate, or the limbs of a wide integer.
    fn parts(&self, ty: Ty) -> Parts {
        match self.code.types[ty].kind {
            Kind::OddInt(_) => self.code.leaf_types(ty).into_iter().map(Ty::of).collect(),
            _ if self.code.types[ty].leaves == 0 => Parts::new(),
            _ => (0..self.code.types.member_count(ty))
                .filter_map(|i| Some(self.code.types.member(ty, i).ok()?.ty))
                .collect(),
        }
    }

    /// Takes from the start of `types` those that a value of type `ty` stands for. False if they are others.
    fn take(&self, ty: Ty, types: &mut &[Type]) -> bool {
        if types.first().is_some_and(|&first| self.is_whole(ty, first)) {
            return types.split_off_first().is_some();
        }
        ty.scalar().is_none() && self.parts(ty).into_iter().all(|part| self.take(part, types))
    }

    /// Appends the operands that an argument stands for.
    fn pass(&mut self, arg: Val, params: &[Type], operands: &mut Limbs) -> Result<()> {
        if let Some(&param) = params.get(operands.len()).filter(|&&param| self.is_whole(arg.ty, param)) {
            operands.push(self.reinterpret(arg, Ty::of(param))?.first);
            return Ok(());
        }
        let mut first_leaf = 0;
        self.parts(arg.ty).into_iter().try_for_each(|ty| {
            let part = self.code.part(arg, ty, first_leaf);
            first_leaf += self.code.types[ty].leaves;
            self.pass(part, params, operands)
        })
    }

    /// Makes a value of type `ty` of the first of `results`, which it takes.
    fn receive(&mut self, ty: Ty, results: &mut &[Value]) -> Result<Val> {
        if let Some(&first) = results.first().filter(|&&first| self.is_whole(ty, self.code.body.ty(first))) {
            results.split_off_first();
            return self.reinterpret(self.code.wrap(first), ty);
        }
        let mut leaves = Limbs::new();
        for part in self.parts(ty) {
            let part = self.receive(part, results)?;
            leaves.extend_from_slice(self.code.leaves(&part));
        }
        Ok(self.code.pack(ty, &leaves))
    }
}
