//! The form of IR that the SPIR-V, MSL and WGSL writers take. [`check`] makes sure of it, so a fault in a pass is an
//! error and never wrong code.

use super::program::{Home, Root, Shader};
use super::structure::Stmt;
use crate::common::outside_form;
use crate::{Target, TargetOptions};
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{AtomicOp, Body, Diagnostic, Imm, Inst, IntCond, Module, Op, Scan, Shape, Traits, Type, Value};

/// An instruction or an operand, and what is wrong with it.
type Violation = (Value, &'static str);

/// Checks a structured shader in one sweep.
pub fn check(
    module: &Module,
    shader: &Shader,
    stmts: &[Stmt],
    options: &TargetOptions,
    scratch: &Bump,
) -> Result<(), Diagnostic> {
    let body = &shader.body;
    let mut checker = Checker {
        shader,
        body,
        options,
        scopes: Table::new(body.num_values(), 0, scratch),
        is_open: bumpalo::vec![in scratch; false],
        latest: Value::NONE,
    };
    let refuse = |(value, problem)| outside_form(options.target.name(), (module, shader.func, body), value, problem);
    checker.list(stmts, Exits { can_break: false, can_continue: false }).map_err(refuse)
}

struct Checker<'a> {
    shader: &'a Shader,
    body: &'a Body,
    options: &'a TargetOptions,
    /// The statement list that defines each value; 0 is none so far.
    scopes: Table<'a, Value, u32>,
    /// Whether each list is the current one or around it.
    is_open: List<'a, bool>,
    /// The last instruction so far, which gives a statement its place.
    latest: Value,
}

#[derive(Clone, Copy)]
struct Exits {
    can_break: bool,
    can_continue: bool,
}

impl Checker<'_> {
    /// The structuriser bounds how deeply lists nest.
    fn list(&mut self, stmts: &[Stmt], exits: Exits) -> Result<(), Violation> {
        let scope = self.is_open.len();
        self.is_open.push(true);
        for (position, stmt) in stmts.iter().enumerate() {
            let is_last = position + 1 == stmts.len();
            match *stmt {
                Stmt::Code(block) => self.body.insts(block).try_for_each(|value| self.instruction(value, scope))?,
                Stmt::If { condition, then, otherwise } => {
                    self.selector(condition, Type::I1)?;
                    self.list(then, exits)?;
                    self.list(otherwise, exits)?;
                }
                Stmt::Switch { selector, cases } => {
                    self.selector(selector, Type::I32)?;
                    cases.iter().try_for_each(|case| self.list(case.body, Exits { can_break: false, ..exits }))?;
                }
                Stmt::Loop { body, .. } => self.list(body, Exits { can_break: true, can_continue: true })?,
                Stmt::Break if is_last && exits.can_break => {}
                Stmt::Continue if is_last && exits.can_continue => {}
                Stmt::Return if is_last => {}
                Stmt::Break | Stmt::Continue | Stmt::Return => return Err((self.latest, "precedes a misplaced jump")),
            }
        }
        self.is_open[scope] = false;
        Ok(())
    }

    fn selector(&self, value: Value, ty: Type) -> Result<(), Violation> {
        let is_right = self.body.ty(value) == ty && self.is_available(value);
        if is_right { Ok(()) } else { Err((value, "cannot choose among statements here")) }
    }

    fn instruction(&mut self, value: Value, scope: usize) -> Result<(), Violation> {
        let (inst, operands) = (&self.body[value], self.body.operands(value));
        if !operands.iter().all(|&operand| self.is_available(operand)) {
            return Err((value, "uses a value that is out of scope, or of a type that the device lacks"));
        }
        if !self.has_type(inst.ty) || !self.has_instruction(inst, operands) {
            return Err((value, "has no spelling with these operands"));
        }
        (self.scopes[value], self.latest) = (scope as u32, value);
        Ok(())
    }

    fn is_available(&self, value: Value) -> bool {
        let inst = &self.body[value];
        self.is_open[self.scopes[value] as usize] || matches!(inst.op, Op::Const | Op::Undef) && self.has_type(inst.ty)
    }

    fn has_type(&self, ty: Type) -> bool {
        let profile = &self.options.profile;
        match ty.lane() {
            Type::VOID | Type::I1 | Type::I32 | Type::F32 => true,
            Type::I64 => profile.i64,
            Type::F16 => profile.f16,
            Type::F64 => profile.f64,
            ty => ty.is_handle() || ty.as_matrix().is_some(),
        }
    }

    fn has_instruction(&self, inst: &Inst, operands: &[Value]) -> bool {
        let (ty, target) = (inst.ty, self.options.target);
        let from = operands.first().map_or(Type::VOID, |&operand| self.body.ty(operand));
        if let Imm::Element { root, lane, .. } = inst.imm {
            return self.has_access(inst, Root::from_u32(root), lane.is_some());
        }
        match inst.op {
            // A vector is only on its way to or from an element, perhaps through a variable.
            Op::Vector | Op::Extract | Op::VarGet | Op::VarSet => true,
            op if matches!(op.shape(), Shape::Texture | Shape::Query) => {
                operands.iter().all(|&it| !self.body.ty(it).is_handle() || self.shader.handle(it).is_some())
            }
            _ if ty.is_vector() && target != Target::Wgsl || ty.is_handle() => false,
            Op::ShaderFunction => target == Target::Wgsl,
            Op::Derivative | Op::Discard | Op::MatrixProduct | Op::MatrixGet | Op::MatrixSet => true,
            Op::And | Op::Or | Op::Xor | Op::Select | Op::Trunc | Op::ZExt | Op::SExt | Op::Bitcast => true,
            Op::Add | Op::Sub | Op::Mul | Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::Abs => ty != Type::I1,
            Op::Shl | Op::LShr | Op::AShr | Op::SMin | Op::SMax | Op::UMin | Op::UMax => ty != Type::I1,
            Op::PopCount | Op::Clz | Op::Ctz | Op::BitReverse => ty == Type::I32,
            Op::ICmp => from != Type::I1 || matches!(inst.imm, Imm::IntCond(IntCond::Eq | IntCond::Ne)),
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma | Op::FMin | Op::FMax => true,
            Op::FNeg | Op::FAbs | Op::Sqrt | Op::FCmp | Op::FConvert => true,
            Op::Floor | Op::Ceil | Op::FTrunc | Op::RoundEven => ty != Type::F64,
            Op::SIntToFloat | Op::UIntToFloat | Op::FloatToSInt | Op::FloatToUInt => from != Type::I1 && ty != Type::I1,
            Op::Barrier | Op::LaneId | Op::SubgroupSize | Op::LocalIndex | Op::SubgroupId | Op::SubgroupCount => true,
            Op::Fence | Op::SubgroupBarrier => target != Target::Wgsl,
            // The writers read neither a mask of members nor a width.
            Op::Ballot | Op::VoteAll | Op::VoteAny => self.means_all(operands[1]),
            Op::Shuffle | Op::ShuffleXor => ty.bits() == 32 && operands[2..].iter().all(|&rest| self.means_all(rest)),
            Op::SubgroupReduce => ty.bits() == 32 && self.means_all(operands[1]) && has_reduction(inst.imm, target),
            op => matches!(op.shape(), Shape::Approximate | Shape::Index),
        }
    }

    fn means_all(&self, lanes: Value) -> bool {
        self.body.as_const(lanes) == Some(0)
    }

    fn has_access(&self, inst: &Inst, root: Root, is_one_lane: bool) -> bool {
        let Some((root, home)) = self.shader.roots.get(root).map(|data| (data, self.shader.home(root))) else {
            return false;
        };
        let is_writable = home.is_writable_buffer() || matches!(home, Home::Workgroup | Home::Private);
        match inst.op {
            op if let Home::Output(_) = root.home => op == Op::ElemStore && self.body.ty(inst.args[1]) == root.element,
            Op::ElemCount => true,
            Op::ElemLoad if let Home::Uniforms { fields, .. } = &root.home => {
                let field = self.body.as_const(inst.args[0]).and_then(|index| fields.get(index as usize));
                field.is_some_and(|field| field.ty == inst.ty)
            }
            op if op.has(Traits::WRITES) && !is_writable => false,
            Op::ElemLoad | Op::ElemUniformLoad => {
                inst.ty == if is_one_lane { root.element.lane() } else { root.value_type() }
            }
            Op::ElemStore => self.body.ty(inst.args[1]) == root.value_type(),
            Op::MatrixLoad | Op::MatrixStore => {
                matches!(home, Home::Storage { .. } | Home::Addresses | Home::Workgroup)
            }
            Op::ElemRmw | Op::ElemCas => root.atomic && inst.ty == root.element,
            _ => false,
        }
    }
}

/// Integers are held as unsigned, and only SPIR-V can scan by more than sums and products.
fn has_reduction(imm: Imm, target: Target) -> bool {
    use AtomicOp::*;
    match imm {
        Imm::Reduce(Add | Mul | FAdd | FMul, _) => true,
        Imm::Reduce(And | Or | Xor | UMin | UMax | FMin | FMax, scan) => scan == Scan::All || target == Target::SpirV,
        _ => false,
    }
}
