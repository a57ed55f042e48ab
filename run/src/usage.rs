//! What a kernel's code shows about its parameters. Pointers have no element type, so only its accesses can.

use crate::overrides::Overrides;
use std::collections::HashSet;
use warpline_ir::analysis::users;
use warpline_ir::scratch::{Bump, Groups};
use warpline_ir::{Body, Diagnostic, Flags, FuncId, Function, Module, Op, Param, Role, Shape, Type, Value};

/// The parameters that a launch has arguments for.
pub fn explicit_params(kernel: &Function) -> &[Param] {
    &kernel.params[..kernel.params.partition_point(|param| param.role.is_none_or(Role::takes_argument))]
}

/// A parameter's name in the source, or else one from its position.
pub fn param_name(module: &Module, kernel: FuncId, position: usize) -> String {
    module.get_str(module[kernel].params[position].name).map_or_else(|| format!("arg{position}"), String::from)
}

/// The workgroup size that a kernel states, given a launch's overrides.
pub fn workgroup_size(
    module: &Module,
    kernel: FuncId,
    overrides: &[(String, f64)],
) -> Result<Option<[u32; 3]>, Diagnostic> {
    let function = &module[kernel];
    let Some([x, y, z]) = function.interface.as_ref().and_then(|interface| interface.workgroup_size) else {
        return Ok(function.kernel.and_then(|kernel| kernel.workgroup_size));
    };
    let overrides = Overrides::new(module, kernel, overrides)?;
    Ok(Some([overrides.of_term(x)?, overrides.of_term(y)?, overrides.of_term(z)?]))
}

/// The type that a kernel computes with behind a pointer parameter, if elements of type `given` are then a mistake
/// beyond doubt.
pub fn other_element_type(kernel: &Body, position: usize, given: Type, is_signed: bool) -> Option<Type> {
    Usage::new(kernel, &Bump::new()).accesses(position)?.other_than(given, is_signed)
}

/// How a kernel accesses the buffer of each of its parameters.
pub(crate) fn accesses(kernel: &Body) -> Vec<Option<Accesses>> {
    let scratch = Bump::new();
    let usage = Usage::new(kernel, &scratch);
    (0..kernel.params(kernel.entry()).len()).map(|position| usage.accesses(position)).collect()
}

/// Whether a by-value parameter's first word is used as an address; `None` if the code does not show it.
pub fn starts_with_address(kernel: &Body, position: usize) -> Option<bool> {
    Usage::new(kernel, &Bump::new()).starts_with_address(position)
}

struct Usage<'a> {
    body: &'a Body,
    users: Groups<'a, Value, Value>,
}

/// The one type with which a kernel reads and writes a buffer, and computes.
pub(crate) struct Accesses {
    ty: Type,
    /// The greatest power of two that divides every step and offset.
    stride: u64,
}

impl Accesses {
    /// Its type, if an array of `given` elements is a mistake beyond doubt. Unsigned elements may be raw bits, and so may
    /// whatever is read as bytes, or as integers of its own width or a part of it.
    pub fn other_than(&self, given: Type, is_signed: bool) -> Option<Type> {
        let (wanted, width) = (self.ty.bytes(), given.bytes());
        let is_raw = given.is_int() && !is_signed && width <= wanted;
        let is_bits =
            self.ty.is_int() && (wanted <= 2 || width == wanted || width > wanted && self.stride >= width.into());
        (given != self.ty && !is_raw && !is_bits).then_some(self.ty)
    }
}

impl<'a> Usage<'a> {
    fn new(body: &'a Body, scratch: &'a Bump) -> Self {
        Self { body, users: users(body, scratch) }
    }

    /// Shows `visit` each user of a pointer or of a value derived from it, and that value; `None` if it
    /// yields that, or the pointer goes where it cannot be followed.
    fn follow(&self, start: Value, mut visit: impl FnMut(Value, Value) -> Option<()>) -> Option<()> {
        let body = self.body;
        let (mut seen, mut work) = (HashSet::from([start]), vec![start]);
        while let Some(pointer) = work.pop() {
            for &user in self.users.get(pointer) {
                let mut derived = Vec::new();
                match (body[user].op, body.operands(user)) {
                    (Op::ICmp, _) => {}
                    (Op::Store, &[slot, stored]) if stored == pointer => derived = self.reloads(slot)?,
                    (Op::SpaceCast | Op::Select | Op::IntToPtr | Op::PtrToInt, _) => derived.push(user),
                    (Op::Jump | Op::Branch | Op::Switch, _) => {
                        let passed = |edge| body.edge_args(edge).iter().zip(body.params(body[edge].to));
                        let pairs = body.edges_of(user).flat_map(passed);
                        derived.extend(pairs.filter(|&(&arg, _)| arg == pointer).map(|(_, &param)| param));
                    }
                    (op, _) => {
                        visit(user, pointer)?;
                        derived.extend((op == Op::PtrAdd && body.ty(pointer).is_ptr()).then_some(user));
                    }
                }
                work.extend(derived.into_iter().filter(|&value| seen.insert(value)));
            }
        }
        Some(())
    }

    /// The loads of a stack slot that serves as a plain variable.
    fn reloads(&self, slot: Value) -> Option<Vec<Value>> {
        let (body, users) = (self.body, self.users.get(slot).iter().copied());
        let is_plain =
            |user: Value| body[user].op == Op::Load || body[user].op == Op::Store && body[user].args[1] != slot;
        let is_variable = body[slot].op == Op::SlotAddr && users.clone().all(is_plain);
        is_variable.then(|| users.filter(|&user| body[user].op == Op::Load).collect())
    }

    /// How the buffer of a pointer parameter is accessed, if that is in plain sight and always alike.
    fn accesses(&self, position: usize) -> Option<Accesses> {
        let body = self.body;
        let is_arithmetic = |value: Value| {
            let inst = &body[value];
            matches!(inst.op.shape(), Shape::FloatBinary | Shape::FloatTernary | Shape::FloatCompare | Shape::Modify)
                || matches!(inst.op, Op::Add | Op::Sub | Op::Mul | Op::PtrAdd | Op::SExt | Op::SIntToFloat | Op::Sqrt)
                || inst.flags.contains(Flags::NSW)
        };
        let (mut found, mut steps, mut computes) = (None, 0, false);
        self.follow(body.params(body.entry())[position], |user, _| {
            let inst = &body[user];
            let data = match inst.op.shape() {
                Shape::PtrAdd => {
                    steps |= body.as_const(inst.args[1]).unwrap_or(1).wrapping_mul(inst.number().into());
                    return Some(());
                }
                Shape::Store => inst.args[1],
                Shape::Load | Shape::Modify | Shape::CompareExchange => user,
                _ => return None,
            };
            steps |= inst.mem().offset as u64;
            computes |= is_arithmetic(data) || self.users.get(user).iter().any(|&next| is_arithmetic(next));
            (*found.get_or_insert(body.ty(data).lane()) == body.ty(data).lane()).then_some(())
        })?;
        let ty = found.filter(|ty| computes && !ty.is_ptr())?;
        Some(Accesses { ty, stride: 1 << steps.trailing_zeros().min(63) })
    }

    fn starts_with_address(&self, position: usize) -> Option<bool> {
        let body = self.body;
        let mut answer = None;
        self.follow(body.params(body.entry())[position], |user, _| {
            let inst = &body[user];
            let base = &body[inst.args[0].some().filter(|_| inst.op == Op::Load).unwrap_or(user)];
            let is_first = inst.op == Op::Load && inst.mem().offset == 0;
            if is_first && (base.op != Op::PtrAdd || body.as_const(base.args[1]) == Some(0)) && answer != Some(true) {
                answer = self.is_address(user);
            }
            Some(())
        });
        answer
    }

    fn is_address(&self, word: Value) -> Option<bool> {
        let body = self.body;
        let (mut accessed, mut hidden) = (body.ty(word).is_ptr(), false);
        let followed = self.follow(word, |user, derived| {
            accessed |= body.ty(derived).is_ptr();
            hidden |= matches!(body[user].op, Op::Add | Op::Call | Op::CallIndirect);
            Some(())
        });
        (accessed || followed.is_some() && !hidden && !self.users.get(word).is_empty()).then_some(accessed)
    }
}
