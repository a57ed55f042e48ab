//! Variables at module scope. Each gets its place in the IR when code first uses it.

use super::Reader;
use super::annotations::Target;
use super::binary::{Id, Instruction, take};
use super::errors::{invalid, refusal, unsupported};
use super::ids::Def;
use super::pool::Size;
use super::types::{Image, Kind, Pointer, TypeId};
use crate::shader::Outcome;
use crate::shader::resources::{Buffer, ResourceId};
use spirv::{Decoration, ImageFormat, StorageClass};
use warpline_ir::{
    Binding, BindingKind, Global, GlobalId, Init, Linkage, Op, Role, Space, Str, TexelFormat, TextureAccess,
    TextureKind, Type,
};

pub const BINDING_ARRAYS: &str = "arrays of bindings";

#[derive(Clone, Copy)]
pub struct Variable<'a> {
    pub id: Id,
    /// Its pointer type, and what that says.
    pub ty: TypeId,
    pub pointer: Pointer,
    pub initializer: Option<Id>,
    pub declaration: Instruction<'a>,
    pub home: Option<Home>,
}

/// Where a variable is.
#[derive(Clone, Copy)]
pub enum Home {
    Global(GlobalId),
    /// A constant that nothing writes.
    Table(GlobalId),
    /// A private variable, a stage's input or output, or shared memory of an open size.
    Passed(ResourceId),
    Buffer {
        address: ResourceId,
        is_read_only: bool,
    },
    /// A texture, a sampler, or one of each.
    Handles(ResourceId, Option<ResourceId>),
}

/// The workgroup variables that are blocks all start at one address.
pub struct SharedBlocks {
    size: Size,
    align: u32,
    home: Option<Home>,
}

impl<'a> Reader<'a> {
    pub fn declare_variable(&mut self, declaration: Instruction<'a>) -> Outcome {
        let ([declared, id, _], rest) = take(declaration.operands)?;
        let ty = self.ids.ty(declared)?;
        let pointer = match self.types[ty].kind {
            Kind::Pointer(pointer) => pointer,
            Kind::Unsupported(what) => return self.ids.define(id, Def::Unsupported(what)),
            _ => return Err(self.ids.is_not(declared, "a pointer type")),
        };
        let (size, align) = (self.types[pointer.pointee].size, self.types[pointer.pointee].align);
        match pointer.class {
            StorageClass::Workgroup if self.is_block(pointer.pointee, Decoration::Block) => {
                let blocks = self.shared_blocks.get_or_insert(SharedBlocks { size: Size::Fixed(0), align, home: None });
                (blocks.size, blocks.align) =
                    (self.pool.combine(Op::UMax, blocks.size, size)?, blocks.align.max(align));
            }
            // No target can leave the size of these open.
            StorageClass::PushConstant | StorageClass::Input | StorageClass::Output => self.pool.freeze(size),
            StorageClass::Uniform if !self.is_block(pointer.pointee, Decoration::BufferBlock) => self.pool.freeze(size),
            _ => {}
        }
        let initializer = rest.first().copied();
        if let Some(initializer) = initializer.filter(|&it| !matches!(self.ids.get(it), Ok(Def::Constant(..)))) {
            return Err(self.ids.is_not(initializer, "a constant"));
        }
        self.variables.push(Variable { id, ty, pointer, initializer, declaration, home: None });
        self.ids.define(id, Def::Variable(self.variables.len() - 1))
    }

    fn is_block(&self, ty: TypeId, decoration: Decoration) -> bool {
        self.types[ty].members().first().is_some_and(|member| self.annotations.has(member.target.0, decoration))
    }

    pub fn home(&mut self, position: usize) -> Outcome<Home> {
        let variable = self.variables[position];
        if let Some(home) = variable.home {
            return Ok(home);
        }
        let home = self.new_home(position).map_err(|error| self.locate(error, variable.declaration, None))?;
        Ok(*self.variables[position].home.insert(home))
    }

    fn new_home(&mut self, position: usize) -> Outcome<Home> {
        let variable @ Variable { id, pointer: Pointer { class, pointee, .. }, .. } = self.variables[position];
        let handle = if let Kind::Handle(image) = self.types[pointee].kind { Some(image) } else { None };
        match (class, handle) {
            (StorageClass::UniformConstant, Some(image)) => self.handles(variable, image),
            (_, Some(_)) => Err(unsupported("a texture or a sampler in a variable that has no binding")),
            (StorageClass::StorageBuffer | StorageClass::Uniform | StorageClass::PushConstant, _) => {
                self.buffer(variable)
            }
            (StorageClass::Workgroup, _) => self.shared(variable),
            (StorageClass::Private, _)
                if let Some(table) = self.unwritten_table(id, pointee, variable.initializer)? =>
            {
                Ok(Home::Table(table))
            }
            (StorageClass::Private, _) if self.exports_functions => self.private_global(variable),
            (StorageClass::Private | StorageClass::Input | StorageClass::Output, _) => {
                let local = self.resources.add_local(Type::PTR);
                self.locals.insert(local, position);
                Ok(Home::Passed(local))
            }
            _ => Err(unsupported(format_args!("variables in the storage class `{class:?}`"))),
        }
    }

    /// Its name, or else [`Str::NONE`].
    fn parameter_name(&mut self, id: Id) -> Str {
        self.annotations.name(id).map_or(Str::NONE, |name| self.module.intern(&name))
    }

    fn place(&self, id: Id) -> Outcome<(u32, u32)> {
        match [Decoration::DescriptorSet, Decoration::Binding].map(|it| self.annotations.number(id, it)) {
            [Some(group), Some(binding)] => Ok((group, binding)),
            _ => Err(invalid(format_args!("%{id} has no descriptor set or no binding"))),
        }
    }

    fn buffer(&mut self, Variable { id, pointer: Pointer { class, pointee, .. }, .. }: Variable) -> Outcome<Home> {
        self.spend(self.types[pointee].members().len())?;
        let (ty, annotations) = (&self.types[pointee], &self.annotations);
        match ty.kind {
            Kind::Struct(_) if ty.least_size != 0 => {}
            Kind::Sequence(_) if ty.numbers.is_none() => return Err(unsupported(BINDING_ARRAYS)),
            _ => return Err(invalid("a buffer must be a struct that has some bytes")),
        }
        let targets = || ty.members().iter().map(|member| member.target);
        let is_unwritten = |target: Target| annotations.has(target, Decoration::NonWritable);
        let kind = match class {
            StorageClass::PushConstant => BindingKind::PushConstants,
            StorageClass::Uniform if !self.is_block(pointee, Decoration::BufferBlock) => BindingKind::Uniform,
            _ if is_unwritten(id.into()) || targets().all(is_unwritten) => BindingKind::Read,
            _ => BindingKind::ReadWrite,
        };
        let is_storage = matches!(kind, BindingKind::Read | BindingKind::ReadWrite);
        if ty.has_runtime_array && !is_storage {
            return Err(invalid("only a storage buffer can end in a run-time array"));
        }
        let is_aliased = self.has_addresses && is_storage
            || targets().chain([id.into()]).any(|target| annotations.has(target, Decoration::Aliased));
        let (group, binding) = if kind.is_pushed() { Binding::PUSHED } else { self.place(id)? };
        let size = self.pool.number(ty.size);
        let (min_size, is_open) = (size.unwrap_or(ty.least_size), size.is_none() || ty.has_runtime_array);
        let granule = 1 << (min_size | if is_open { ty.open_steps } else { 0 } | 16).trailing_zeros();
        let (name, members) = (self.parameter_name(id), self.members(pointee, (group, binding))?);
        let binding = Binding { group, binding, kind, min_size, granule };
        let address = self.resources.add_buffer(Buffer { name, binding, is_open, is_aliased, members });
        Ok(Home::Buffer { address, is_read_only: kind != BindingKind::ReadWrite })
    }

    fn handles(&mut self, variable: Variable, image: Option<Image>) -> Outcome<Home> {
        let (name, (group, binding)) = (self.parameter_name(variable.id), self.place(variable.id)?);
        let sampler = Role::Sampler { group, binding, comparison: false };
        let Some(image) = image else {
            return Ok(Home::Handles(self.resources.add_parameter(name, Type::SAMPLER, sampler), None));
        };
        let kind =
            match [Decoration::NonWritable, Decoration::NonReadable].map(|it| self.annotations.has(variable.id, it)) {
                _ if !image.texture.storage => {
                    if image.is_depth {
                        TextureKind::Depth
                    } else {
                        TextureKind::Sampled
                    }
                }
                [_, true] => TextureKind::Storage(TextureAccess::Write, texel_format(image.format)?),
                [true, _] => TextureKind::Storage(TextureAccess::Read, texel_format(image.format)?),
                _ => TextureKind::Storage(TextureAccess::ReadWrite, texel_format(image.format)?),
            };
        let texture =
            self.resources.add_parameter(name, Type::texture(image.texture), Role::Texture { group, binding, kind });
        let sampler = (self.types[variable.pointer.pointee].leaves().len() == 2).then(|| {
            let name = self.annotations.name(variable.id).unwrap_or_else(|| format!("binding_{group}_{binding}"));
            self.resources.add_parameter(self.module.intern(&format!("{name}_sampler")), Type::SAMPLER, sampler)
        });
        Ok(Home::Handles(texture, sampler))
    }

    /// Its initialiser can only be zero.
    fn shared(&mut self, variable: Variable) -> Outcome<Home> {
        let (ty, zeroed) = (&self.types[variable.pointer.pointee], variable.initializer.is_some());
        let is_block = self.is_block(variable.pointer.pointee, Decoration::Block);
        let (size, align) = match &self.shared_blocks {
            Some(SharedBlocks { home: Some(home), .. }) if is_block => return Ok(*home),
            Some(blocks) if is_block => (blocks.size, blocks.align),
            _ => (ty.size, ty.align),
        };
        let align = if self.matrices.are_declared { align.max(super::matrices::ALIGN) } else { align };
        let home = match self.pool.number(size) {
            Some(size) => {
                let init = if zeroed { Init::Zero } else { Init::Undefined };
                Home::Global(self.add_global(variable.id, Space::Shared, (size, align), init))
            }
            None => Home::Passed(self.add_open_array(variable.id, Space::Shared, size, zeroed)?),
        };
        self.shared_blocks.iter_mut().filter(|_| is_block).for_each(|blocks| blocks.home = Some(home));
        Ok(home)
    }

    /// A function that other files call has no entry point to get its private variables from.
    fn private_global(&mut self, variable: Variable) -> Outcome<Home> {
        let ty = variable.pointer.pointee;
        let init = variable.initializer.map_or(Ok(Some(Init::Zero)), |constant| self.contents(constant, ty))?;
        let (init, size) = init.zip(self.pool.number(self.types[ty].size)).ok_or_else(|| {
            let message = "a private variable depends on a specialisation constant, in a file that exports functions";
            refusal(message, "fix the constant with `--specialize NAME=VALUE`")
        })?;
        Ok(Home::Global(self.add_global(variable.id, Space::Private, (size, self.types[ty].align), init)))
    }

    /// Shared or private memory whose size the host decides, named after `id`.
    pub fn add_open_array(&mut self, id: Id, space: Space, size: Size, zeroed: bool) -> Outcome<ResourceId> {
        let name = self.annotations.name(id).unwrap_or_else(|| "array".into());
        let role = Role::Array { bytes: self.term(size)?, zeroed };
        Ok(self.resources.add_parameter(self.module.intern(&name), Type::ptr(space), role))
    }

    /// Adds a variable or a table that is named after `id`. It has whole words, so that it can be zeroed by them.
    pub fn add_global(&mut self, id: Id, space: Space, (size, align): (u32, u32), init: Init) -> GlobalId {
        let name = self.private_name(id, if space == Space::Global { "table" } else { "variable" });
        let mut global = Global::new(name, Linkage::Internal, space, size.next_multiple_of(4).into(), align.max(4));
        (global.init, global.read_only, global.file) = (init, space == Space::Global, self.module.intern(self.file));
        self.module.add_global(global)
    }
}

fn texel_format(format: ImageFormat) -> Outcome<Option<TexelFormat>> {
    macro_rules! formats {
        ($($ours:ident $theirs:ident,)*) => {
            match format {
                ImageFormat::Unknown => Ok(None),
                $(ImageFormat::$theirs => Ok(Some(TexelFormat::$ours)),)*
                ImageFormat::R64ui | ImageFormat::R64i => Err(unsupported("textures of 64-bit integers")),
            }
        };
    }
    formats! {
        R8Unorm R8, R8Snorm R8Snorm, R8Uint R8ui, R8Sint R8i,
        Rg8Unorm Rg8, Rg8Snorm Rg8Snorm, Rg8Uint Rg8ui, Rg8Sint Rg8i,
        Rgba8Unorm Rgba8, Rgba8Snorm Rgba8Snorm, Rgba8Uint Rgba8ui, Rgba8Sint Rgba8i,
        R16Unorm R16, R16Snorm R16Snorm, R16Uint R16ui, R16Sint R16i, R16Float R16f,
        Rg16Unorm Rg16, Rg16Snorm Rg16Snorm, Rg16Uint Rg16ui, Rg16Sint Rg16i, Rg16Float Rg16f,
        Rgba16Unorm Rgba16, Rgba16Snorm Rgba16Snorm, Rgba16Uint Rgba16ui, Rgba16Sint Rgba16i, Rgba16Float Rgba16f,
        R32Uint R32ui, R32Sint R32i, R32Float R32f, Rg32Uint Rg32ui, Rg32Sint Rg32i, Rg32Float Rg32f,
        Rgba32Uint Rgba32ui, Rgba32Sint Rgba32i, Rgba32Float Rgba32f,
        Rgb10a2Unorm Rgb10A2, Rgb10a2Uint Rgb10a2ui, Rg11b10Ufloat R11fG11fB10f,
    }
}
