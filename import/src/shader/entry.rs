//! Making a kernel of an entry point.
//!
//! Its parameters are its bindings by group and number, its push constants, the sizes of the buffers that end in a
//! run-time array, all overrides, the arrays that those size, and the stage's inputs.

use super::Outcome;
use super::frame::Frame;
use super::resources::{Buffer, Resource, ResourceId, Resources, parameter};
use rustc_hash::FxHashMap;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{
    BindingKind, Builder, Diagnostic, Expression, FuncId, Function, IntCond, Interface, Kernel, Module, Op, Output,
    Param, Role, SecondaryMap, Stage, Str, Term, Terms, Type, Value, ssa,
};

/// What an entry point says of itself.
#[derive(Default)]
pub struct EntryPoint {
    pub stage: Stage,
    /// For a compute stage: `u32` terms of the shader's resources.
    pub workgroup_size: Option<[Term; 3]>,
    /// One for each of the function's results.
    pub outputs: Vec<Output>,
    pub early_fragment_tests: bool,
    /// Whether several variables that it uses may be views of one binding, as in Vulkan.
    pub may_share_bindings: bool,
}

/// The parameters, and which of them each resource comes from.
#[derive(Default)]
struct Signature {
    params: Vec<Param>,
    positions: FxHashMap<ResourceId, usize>,
    interface: Interface,
}

/// Gives a function whose prologue is ended its parameters and interface, turns its variables into values, and adds it
/// to the module. An error has no place yet.
pub fn finish(
    frame: Frame,
    mut function: Function,
    entry: EntryPoint,
    resources: &mut Resources,
    module: &mut Module,
) -> Outcome<FuncId> {
    let copied = resources.overrides.len() + resources.terms.iter().len();
    resources.count_uses(copied)?;
    let mut used = Vec::from_iter(frame.used.iter().map(|&id| match resources.table[id].1 {
        Resource::Size => Resources::buffer_of(id),
        _ => id,
    }));
    used.extend(&resources.overrides);
    used.sort_unstable();
    used.dedup();

    let mut signature = Signature::default();
    signature.add_bindings(&used, entry.may_share_bindings, resources, module)?;
    signature.add_others(&used, resources);

    let fixed_size = entry.workgroup_size.map(|size| size.map(|side| resources.number(side)));
    let kernel = function.kernel.insert(Kernel::default());
    kernel.stage = entry.stage;
    match fixed_size {
        Some([Some(x), Some(y), Some(z)]) => kernel.workgroup_size = Some([x, y, z]),
        _ => signature.interface.workgroup_size = entry.workgroup_size,
    }
    (signature.interface.outputs, signature.interface.early_fragment_tests) =
        (entry.outputs, entry.early_fragment_tests);

    receive(&frame, &mut function, &signature, resources);
    signature.interface.terms = extract(&resources.terms, signature.named_terms());
    function.params = signature.params;
    function.interface = (signature.interface != Interface::default()).then(|| signature.interface.into());
    ssa::construct(&mut function.body, &Bump::new());
    Ok(module.add_function(function))
}

impl Signature {
    fn add_bindings(
        &mut self,
        used: &[ResourceId],
        may_share: bool,
        resources: &Resources,
        module: &mut Module,
    ) -> Outcome {
        let mut bound = Vec::from_iter(used.iter().filter_map(|&id| {
            let param = match &resources.table[id].1 {
                Resource::Buffer(buffer) => buffer_parameter(buffer),
                Resource::Parameter(param) => *param,
                _ => return None,
            };
            let (group, binding) = param.role?.place()?;
            Some(((group, binding, may_share && param.ty == Type::SAMPLER), id, param))
        }));
        bound.sort_unstable_by_key(|&(place, id, _)| (place, id));

        let mut sizes = Vec::new();
        for views in bound.chunk_by(|a, b| a.0 == b.0) {
            let ((group, binding, _), _, mut param) = views[0];
            for &(_, _, other) in &views[1..] {
                let merged = merge(param, other).filter(|_| may_share);
                param = merged.ok_or_else(|| clash(module, [param.name, other.name], (group, binding), may_share))?;
            }
            if param.name == Str::NONE {
                let is_pushed = matches!(param.role, Some(Role::Binding(it)) if it.kind.is_pushed());
                let name = if is_pushed { "push_constants".into() } else { format!("binding_{group}_{binding}") };
                param.name = module.intern(&name);
            }
            let buffers = views.iter().filter_map(|&(_, id, _)| match &resources.table[id].1 {
                Resource::Buffer(buffer) => Some((id, buffer)),
                _ => None,
            });
            self.interface.members.extend(buffers.clone().take(1).flat_map(|(_, it)| it.members.iter().cloned()));
            if buffers.clone().any(|(_, buffer)| buffer.is_open) {
                let name = module.intern(&format!("{}_size", &module[param.name]));
                let size = parameter(name, Type::I32, Role::SizeOf { group, binding });
                sizes.push((size, buffers.map(|(id, _)| Resources::size_of(id))));
            }
            self.add(param, views.iter().map(|&(_, id, _)| id));
        }
        sizes.into_iter().for_each(|(size, ids)| self.add(size, ids));
        Ok(())
    }

    fn add_others(&mut self, used: &[ResourceId], resources: &Resources) {
        let mut others = Vec::from_iter(used.iter().filter_map(|&id| {
            let Resource::Parameter(param) = resources.table[id].1 else { return None };
            let rank = match param.role? {
                Role::Override(_) => 0,
                Role::Array { .. } => 1,
                Role::Input(_) => 2,
                _ => return None,
            };
            Some((rank, id, param))
        }));
        others.sort_unstable_by_key(|&(rank, id, _)| (rank, id));
        others.into_iter().for_each(|(_, id, param)| self.add(param, [id]));
    }

    fn add(&mut self, param: Param, resources: impl IntoIterator<Item = ResourceId>) {
        self.positions.extend(resources.into_iter().map(|id| (id, self.params.len())));
        self.params.push(param);
    }

    fn named_terms(&mut self) -> Vec<&mut Term> {
        let in_roles = self.params.iter_mut().filter_map(|param| match param.role.as_mut()? {
            Role::Override(setting) => setting.derived.as_mut(),
            Role::Array { bytes, .. } => Some(bytes),
            _ => None,
        });
        in_roles.chain(self.interface.workgroup_size.iter_mut().flatten()).collect()
    }
}

fn buffer_parameter(buffer: &Buffer) -> Param {
    let mut param = parameter(buffer.name, Type::PTR, Role::Binding(buffer.binding));
    // WebGPU refuses a dispatch in which a writable binding overlaps another, and a Vulkan shader must say if one may.
    param.noalias = !buffer.is_aliased;
    param
}

/// One parameter that serves two views of a binding, if they can share it.
fn merge(mut param: Param, other: Param) -> Option<Param> {
    use BindingKind::{Read, ReadWrite};
    match (param.role.as_mut()?, other.role?) {
        (Role::Binding(own), Role::Binding(view)) => {
            own.kind = match (own.kind, view.kind) {
                (Read, ReadWrite) | (ReadWrite, Read) => ReadWrite,
                (own, view) => (own == view).then_some(own)?,
            };
            (own.min_size, own.granule) = (own.min_size.max(view.min_size), own.granule.min(view.granule));
        }
        (own, view) => (*own == view && param.ty == other.ty).then_some(())?,
    }
    param.noalias &= other.noalias;
    Some(param)
}

fn clash(module: &Module, names: [Str; 2], (group, binding): (u32, u32), may_share: bool) -> Box<Diagnostic> {
    let [first, second] =
        names.map(|name| module.get_str(name).map_or("a variable".into(), |name| format!("`{name}`")));
    let how = if may_share { ", and are of different kinds" } else { "" };
    let message = format!("{first} and {second} are both on binding {binding} of group {group}{how}");
    Diagnostic::error(message).help("give each resource that one entry point uses a binding of its own").into()
}

/// Puts the real parameters, and what is computed from them, in the place of those that stood in.
fn receive(frame: &Frame, function: &mut Function, signature: &Signature, resources: &Resources) {
    let body = &mut function.body;
    let entry = body.entry();
    let given = Vec::from_iter(signature.params.iter().map(|param| body.add_param(entry, param.ty)));
    let mut b = Builder::before(body, body.first(entry).expect("the prologue is ended"));

    let mut wanted = Vec::from_iter(frame.used.iter().filter_map(|&id| match resources.table[id].1 {
        Resource::Term(term) => Some(term),
        _ => None,
    }));
    let overrides = FxHashMap::from_iter(signature.params.iter().zip(&given).filter_map(|(param, &value)| {
        let Role::Override(setting) = param.role? else { return None };
        Some((setting.id, (value, setting.kind.value_type())))
    }));
    let terms = extract(&resources.terms, wanted.iter_mut().collect());
    let values = terms.build(&mut b, |b, id, _| convert(b, overrides[&id].0, overrides[&id].1));
    let mut computed = wanted.iter().map(|term| values[term.as_u32() as usize]);

    for &id in &frame.used {
        let value = match resources.table[id] {
            (_, Resource::Local) => frame.locals[&id],
            (_, Resource::Term(_)) => computed.next().expect("each term was built"),
            (ty, _) => convert(&mut b, given[signature.positions[&id]], ty),
        };
        b.replace(frame.values[&id], value);
    }
    b.retain_params(entry, |position| position >= frame.used.len());
    b.resolve_aliases();
}

/// A parameter as the type that the code uses.
fn convert(b: &mut Builder, given: Value, ty: Type) -> Value {
    match ty {
        _ if b.ty(given) == ty => given,
        Type::I1 => b.icmp(IntCond::Ne, given, 0),
        _ => b.convert(if ty.is_ptr() { Op::SpaceCast } else { Op::FConvert }, ty, given),
    }
}

/// The terms that `roots` are computed from, as a table of their own. The roots are renumbered to suit it.
fn extract(all: &Terms, roots: Vec<&mut Term>) -> Terms {
    let mut is_needed = SecondaryMap::<Term, bool>::new();
    roots.iter().for_each(|root| is_needed[**root] = true);
    for (term, _, expression) in all.iter().rev() {
        if is_needed[term] {
            expression.operands().for_each(|operand| is_needed[operand] = true);
        }
    }
    let (mut terms, mut new) = (Terms::default(), FxHashMap::default());
    for (term, kind, expression) in all.iter().filter(|&(term, ..)| is_needed[term]) {
        let expression = match expression {
            Expression::Convert(a) => Expression::Convert(new[&a]),
            Expression::Binary(operator, a, b) => Expression::Binary(operator, new[&a], new[&b]),
            Expression::Select(test, a, b) => Expression::Select(new[&test], new[&a], new[&b]),
            leaf => leaf,
        };
        new.insert(term, terms.push(kind, expression));
    }
    roots.into_iter().for_each(|root| *root = new[root]);
    terms
}

#[cfg(test)]
mod tests {
    use super::*;
    use warpline_ir::{Binding, Linkage, Operator, Override, OverrideKind, Space};

    fn view(resources: &mut Resources, binding: u32, kind: BindingKind, is_open: bool) -> ResourceId {
        let binding = Binding { group: 0, binding, kind, min_size: 4, granule: 4 };
        resources.add_buffer(Buffer { name: Str::NONE, binding, is_open, is_aliased: false, members: Vec::new() })
    }

    #[test]
    fn what_a_callee_uses_becomes_the_kernels_parameters_in_order() {
        let (mut module, mut resources) = (Module::new(), Resources::default());
        let setting = Override { kind: OverrideKind::U32, id: 7, by_name: false, default: Some(2), derived: None };
        resources.add_override(module.intern("side"), setting, Type::I32);
        let [_, four, side] = [Expression::Number(9), Expression::Number(4), Expression::Override(7)]
            .map(|expression| resources.terms.push(OverrideKind::U32, expression));
        let bytes = resources.terms.push(OverrideKind::U32, Expression::Binary(Operator::Mul, side, four));
        let role = Role::Array { bytes, zeroed: false };
        let used = [
            resources.add_parameter(module.intern("tile"), Type::ptr(Space::Shared), role),
            resources.add_term(bytes),
            resources.add_local(Type::PTR),
            view(&mut resources, 3, BindingKind::Read, false),
            Resources::size_of(view(&mut resources, 3, BindingKind::ReadWrite, true)),
            view(&mut resources, 1, BindingKind::Uniform, false),
        ];

        let mut callee = Function::new(module.intern("callee"), Linkage::Internal, &[], &[]);
        let (mut b, mut frame) = (Builder::define(&mut callee), Frame::default());
        used.iter().for_each(|&id| _ = frame.get(&mut b, &resources, id));
        b.ret(&[]);
        let callee = frame.finish(callee, &mut resources, &mut module);

        let mut main = Function::new(module.intern("main"), Linkage::External, &[], &[]);
        let mut b = Builder::define(&mut main);
        let mut frame = Frame::entry_point(&mut b);
        frame.call(&mut b, &mut resources, &module, callee, &[]).unwrap();
        b.ret(&[]);
        for local in frame.begin_prologue(&mut b, &resources) {
            frame.define(local, b.slot(4, 4));
        }
        frame.end_prologue(&mut b);
        let entry =
            EntryPoint { workgroup_size: Some([side, four, four]), may_share_bindings: true, ..Default::default() };
        let main = finish(frame, main, entry, &mut resources, &mut module).unwrap();

        warpline_ir::verify(&module).unwrap();
        let names = Vec::from_iter(module[main].params.iter().map(|param| &module[param.name]));
        assert_eq!(names, ["binding_0_1", "binding_0_3", "binding_0_3_size", "side", "tile"]);
        assert!(matches!(module[main].params[1].role, Some(Role::Binding(it)) if it.kind == BindingKind::ReadWrite));
        assert_eq!(module[main].interface.as_ref().unwrap().terms.iter().len(), 3);
    }
}
