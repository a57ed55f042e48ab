//! Fixing a kernel's argument or a global to a constant, before optimisation.

use super::writes::may_be_written;
use warpline_ir::analysis::pointers::underlying_object;
use warpline_ir::{
    Builder, Diagnostic, Diagnostics, FuncId, Global, GlobalId, Imm, Init, Inst, Linkage, Module, Op, Space, Type,
    Value, eval,
};

/// A value that is known at compile time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constant {
    /// A whole number, for an integer or a float; 0 is also the null pointer.
    Int(i128),
    /// The bits of an `f64`, for a float of any width.
    Float(u64),
    /// Little-endian bytes, for anything of that size.
    Bytes(Vec<u8>),
}

macro_rules! constant_from {
    ($($number:ty)*) => {$(
        impl From<$number> for Constant {
            fn from(number: $number) -> Self {
                Self::Int(number.into())
            }
        }
    )*};
}
constant_from!(bool i32 u32 i64 u64);

impl From<f64> for Constant {
    fn from(number: f64) -> Self {
        Self::Float(number.to_bits())
    }
}

impl Constant {
    /// Its bits as a scalar of type `ty`, if it is one. A negative integer is sign-extended to 64 bits.
    pub fn bits(&self, ty: Type) -> Option<u64> {
        match *self {
            _ if ty.is_vector() => None,
            Self::Int(number) if ty.is_float() => Some(eval::float_bits(ty, number as f64)),
            Self::Int(number) if ty.is_ptr() => (number == 0).then_some(0),
            Self::Int(number) => (-1 << (ty.bits() - 1)..1 << ty.bits()).contains(&number).then_some(number as u64),
            Self::Float(bits) => ty.is_float().then(|| eval::float_bits(ty, f64::from_bits(bits))),
            Self::Bytes(ref bytes) => (bytes.len() == ty.bytes() as usize && !ty.is_ptr())
                .then(|| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))),
        }
    }
}

/// One thing that is fixed at compile time. A parameter stays in its kernel's signature, and is ignored.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Specialization {
    name: String,
    value: Constant,
}

impl Specialization {
    /// `name` is a global; or a parameter's name or position, in every kernel that has it; or `KERNEL:PARAMETER`.
    pub fn new(name: impl Into<String>, value: impl Into<Constant>) -> Self {
        Self { name: name.into(), value: value.into() }
    }

    /// What it fixes.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it fixes that to.
    pub fn value(&self) -> &Constant {
        &self.value
    }
}

/// Applies each specialisation in turn.
pub fn specialize(module: &mut Module, specializations: &[Specialization]) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::default();
    for Specialization { name, value } in specializations {
        if let Some(global) = module.global_named(name) {
            errors.extend(fix_global(module, global, value));
            continue;
        }
        let params = find_params(module, name);
        if params.is_empty() {
            let error = Diagnostic::error(format!("there is no global or kernel parameter `{name}` to specialise"));
            errors.push(error.help("name a global, a parameter, or KERNEL:PARAMETER; positions count from 0"));
        }
        errors.extend(params.into_iter().filter_map(|(kernel, position)| fix_param(module, kernel, position, value)));
    }
    errors.into_result()
}

fn find_params(module: &Module, name: &str) -> Vec<(FuncId, usize)> {
    let (kernel, param) = name.rsplit_once(':').map_or((None, name), |(kernel, param)| (Some(kernel), param));
    let position_in = |func: FuncId| {
        let params = &module[func].params;
        let by_name = params.iter().position(|other| module.get_str(other.name) == Some(param));
        param.parse().ok().filter(|&position| position < params.len()).or(by_name)
    };
    let kernels = module.kernels().filter(|&func| kernel.is_none_or(|kernel| kernel == module.name(func)));
    kernels.filter_map(|func| Some((func, position_in(func)?))).collect()
}

fn fix_param(module: &mut Module, kernel: FuncId, position: usize, value: &Constant) -> Option<Diagnostic> {
    let param = module[kernel].params[position];
    let own = module[kernel].body.params(module[kernel].body.entry())[position];
    let (replacement, wanted) = match (param.by_value, value) {
        (None, _) => {
            (value.bits(param.ty).map(|bits| module[kernel].body.constant(param.ty, bits)), format!("an {}", param.ty))
        }
        (Some(layout), Constant::Bytes(bytes)) if bytes.len() == layout.size as usize => {
            let name = module.unused_name(&format!("{}.argument", module.name(kernel)));
            let mut image = Global::new(name, Linkage::Internal, Space::Global, layout.size.into(), layout.align);
            (image.init, image.read_only) = (Init::Bytes(module.add_data(bytes)), true);
            let (image, body) = (module.add_global(image), &mut module[kernel].body);
            let mut b = Builder::before(body, body.first(body.entry())?);
            let (copy, image) = (b.slot(layout.size, layout.align), b.global_addr(Type::PTR, image));
            b.copy_bytes(copy, image, layout);
            (Some(copy), String::new())
        }
        (Some(layout), _) => (None, format!("{} bytes", layout.size)),
    };
    let Some(replacement) = replacement else {
        let message = format!("the value for parameter {position} of `{}` does not fit {wanted}", module.name(kernel));
        return Some(Diagnostic::error(message).at(module.symbol_place(kernel)));
    };
    let body = &mut module[kernel].body;
    for user in Vec::from_iter(body.placed()) {
        body.map_uses(user, |_, used| if used == own { replacement } else { used });
    }
    None
}

/// The instructions whose first operand is plainly an address in `global`.
fn accesses(module: &Module, global: GlobalId) -> impl Iterator<Item = (FuncId, Value, &Inst)> {
    module.functions().iter().flat_map(move |(func, function)| {
        let body = &function.body;
        let is_access = move |&value: &Value| {
            let address = body[value].args[0].some().filter(|_| matches!(body[value].imm, Imm::Mem(_)));
            address.is_some_and(|address| body[underlying_object(body, address)].imm == Imm::Global(global))
        };
        body.placed().filter(is_access).map(move |value| (func, value, &body[value]))
    })
}

fn fix_global(module: &mut Module, id: GlobalId, value: &Constant) -> Option<Diagnostic> {
    let (name, size) = (module.name(id), module[id].size);
    let refuse = |problem: &str| Diagnostic::error(format!("`{name}` cannot be specialised: {problem}"));
    if module[id].space == Space::Shared {
        return Some(refuse("shared memory has no initial contents").at(module.symbol_place(id)));
    }
    if let Some((func, write, _)) =
        accesses(module, id).find(|(_, _, inst)| !matches!(inst.op, Op::Load | Op::AtomicLoad))
    {
        return Some(module.locate(
            refuse("it is written here"),
            func,
            &module[func].body,
            module[func].body.loc(write),
        ));
    }
    // A global has no type, so a number takes the one that it is read as.
    let read_as = accesses(module, id).map(|(_, _, inst)| inst.ty).find(|ty| u64::from(ty.bytes()) == size);
    let by_size = match (value, size) {
        (Constant::Float(_), 4) => Some(Type::F32),
        (Constant::Float(_), 8) => Some(Type::F64),
        _ => Type::int(size.min(64) as u32 * 8),
    };
    let bytes = match value {
        Constant::Bytes(bytes) => Some(bytes.clone()).filter(|bytes| bytes.len() as u64 == size),
        _ => read_as.or(by_size).and_then(|ty| value.bits(ty)).map(|bits| bits.to_le_bytes()[..size as usize].to_vec()),
    };
    let Some(bytes) = bytes else {
        let wanted = read_as.map_or(format!("its {size} bytes"), |ty| format!("the {ty} that it is read as"));
        return Some(refuse(&format!("the value does not fit {wanted}")).at(module.symbol_place(id)));
    };
    let init = Init::Bytes(module.add_data(&bytes));
    // Folding its loads would lose a write that is made through some other pointer.
    let read_only = module[id].read_only || module[id].space == Space::Constant || !may_be_written(module, id);
    let global = &mut module[id];
    (global.init, global.read_only, global.externally_initialized, global.relocs) =
        (init, read_only, false, Vec::new());
    if global.linkage == Linkage::Declaration {
        global.linkage = Linkage::LinkOnce;
    }
    None
}
