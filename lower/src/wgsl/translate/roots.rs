//! A shader's roots as variables, constants and overrides.

use super::Translator;
use super::varyings::varying_type;
use crate::reflection::BindingRole;
use crate::shader::program::{Home, Length, Root};
use crate::wgsl::declarations::{AddressSpace, Extent, Member};
use crate::wgsl::overrides::type_of;
use crate::wgsl::syntax::{Expr, Kind, LocalKind, Ty};
use crate::wgsl::text::{Global, Text};

/// What a root has become.
#[derive(Clone, Copy)]
pub struct Storage<'a> {
    pub base: Expr,
    pub elements: Elements<'a>,
    pub is_atomic: bool,
}

#[derive(Clone, Copy)]
pub enum Elements<'a> {
    /// The element's type may differ from the root's: a table can hold bits, and an override can be a `bool`.
    Array(Ty, Extent),
    Members(&'a [(&'a str, Ty)]),
}

impl<'a> Translator<'a, '_> {
    pub(super) fn declare_root(&mut self, root: Root) -> Storage<'a> {
        let data = &self.kernel.shader.roots[root];
        let (element, extent) = (Ty::new(data.element, self.signs.is_root_signed(root, 0)), self.extent(root));
        let is_atomic = data.atomic && matches!(data.home, Home::Storage { writable: true, .. } | Home::Workgroup);
        let mut elements = Elements::Array(element, extent);
        let base = match data.home {
            Home::Storage { binding, writable } => {
                let ty = self.module.array_type(element, is_atomic, extent);
                self.bind_root(binding, AddressSpace::Storage { writable }, &ty)
            }
            Home::UniformArray { binding } => {
                let ty = self.module.array_type(element, false, extent);
                self.bind_root(binding, AddressSpace::Uniform, &ty)
            }
            Home::Uniforms { binding, ref fields } => {
                let members = Vec::from_iter(fields.iter().enumerate().map(|(position, field)| {
                    let ty = Ty::new(field.ty, self.signs.is_root_signed(root, position));
                    Member { name: &field.name, ty, offset: field.offset }
                }));
                let (ty, names) = self.module.struct_type(&data.name, &members);
                let named = names.iter().zip(&members).map(|(name, it)| (&*self.scratch.alloc_str(name), it.ty));
                elements = Elements::Members(self.scratch.alloc_slice_fill_iter(named));
                self.bind_root(binding, AddressSpace::Uniform, &ty)
            }
            Home::Addresses | Home::View(_) => unreachable!("only SPIR-V has addresses and views"),
            Home::Workgroup => {
                let ty = self.module.array_type(element, is_atomic, extent);
                let variable = self.module.variable(&data.name, AddressSpace::Workgroup, None, &ty);
                self.tree.add(Kind::Global(variable), element, &[])
            }
            Home::Private => {
                let length = if let Extent::Fixed(length) = extent { Some(length) } else { None };
                let local = self.tree.add_local(LocalKind::Memory(length), element, &data.name);
                self.tree.locals[local].expr
            }
            Home::Override(constant) => {
                elements = Elements::Array(type_of(constant.kind), Extent::Single);
                self.constant_named(self.overrides.get(constant.id), type_of(constant.kind))
            }
            Home::Input(varying) => self.declare_input(data, varying),
            Home::Output(varying) => {
                let local = self.tree.add_local(LocalKind::Variable, varying_type(data, varying), &data.name);
                self.tree.locals[local].expr
            }
            Home::Constant(ref lanes) => {
                let length = if let Extent::Fixed(length) = extent { length } else { 1 };
                let (table, ty, extent) = self.module.table(&data.name, element, length, lanes);
                elements = Elements::Array(ty, extent);
                self.constant_named(table, Ty::VOID)
            }
        };
        Storage { base, elements, is_atomic }
    }

    fn extent(&mut self, root: Root) -> Extent {
        let data = &self.kernel.shader.roots[root];
        let (is_array, size) = (
            matches!(data.home, Home::Storage { .. } | Home::UniformArray { .. } | Home::Constant(_)),
            data.element.bytes(),
        );
        let bytes = match (data.length, self.info.dynamic_shared_bytes) {
            (Length::Fixed(0 | 1), _) if !is_array => return Extent::Single,
            (Length::Fixed(length), _) => return Extent::Fixed(length.max(1)),
            (Length::Runtime, _) => return Extent::Runtime,
            (Length::DynamicShared, None) => return Extent::Single,
            (Length::DynamicShared, Some(bytes)) => {
                match self.overrides.setting(self.module, bytes, "dynamic_shared_bytes") {
                    Some(open) => Err(open),
                    None => return Extent::Fixed(bytes.value.div_ceil(size).max(1)),
                }
            }
            (Length::Bytes(term), _) => Ok(term),
        };
        Extent::Open(self.overrides.length(self.module, &data.name, bytes, size))
    }

    fn bind_root(&mut self, position: u32, space: AddressSpace, ty: &Text) -> Expr {
        let binding = &self.info.bindings[position as usize];
        let variable = match binding.role {
            BindingRole::PushConstants => self.module.variable(&binding.name, AddressSpace::Immediate, None, ty),
            _ => self.module.variable(&binding.name, space, Some((binding.group, binding.binding)), ty),
        };
        self.bindings.push((position as usize, variable));
        self.tree.add(Kind::Global(variable), Ty::VOID, &[])
    }

    /// The name of a table or an override.
    pub(super) fn constant_named(&mut self, global: Global, ty: Ty) -> Expr {
        let expr = self.tree.add(Kind::Global(global), ty, &[]);
        self.tree[expr].is_constant = true;
        expr
    }
}
