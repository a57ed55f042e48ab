//! Memory with an explicit layout: the views of a buffer, shared variables that overlap, and what device addresses reach.

use super::declarations::{Declarations, Key};
use super::function::Writer;
use crate::shader::program::{Home, Length, Root, Shader};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Op as Spv, StorageClass, Word};
use warpline_ir::{Flags, Inst, Type};

/// Whether a kernel's shared variables must be blocks, as they all must once one has a view.
pub fn has_shared_layout(shader: &Shader) -> bool {
    shader
        .roots
        .values()
        .any(|it| matches!(it.home, Home::View(of) if matches!(shader.roots[of].home, Home::Workgroup)))
}

/// Where a shared variable starts in the memory that all such blocks overlay. Dynamic shared memory comes last.
pub fn shared_offset(shader: &Shader, root: Root) -> u32 {
    let is_dynamic = shader.roots[root].length == Length::DynamicShared;
    let earlier = shader.roots.iter().filter(|&(other, _)| is_dynamic || other < root);
    let sizes = earlier.filter_map(|(_, data)| match (&data.home, data.length) {
        (Home::Workgroup, Length::Fixed(count)) => Some((count * data.element.bytes()).next_multiple_of(16)),
        _ => None,
    });
    sizes.fold(0, u32::saturating_add)
}

impl Declarations {
    /// Asks for what it takes to load and store this element in a block of this class.
    pub fn require_access(&mut self, element: Type, class: StorageClass) {
        match (element.bits(), class) {
            (8, StorageClass::Workgroup) => self.require(Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR),
            (16, StorageClass::Workgroup) => self.require(Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR),
            (8, _) => self.require(Capability::StorageBuffer8BitAccess),
            (16, _) => self.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
    }

    /// A new block whose one member is an array with this length, at this offset.
    pub fn array_block(&mut self, element: Type, length: Word, offset: u32) -> Word {
        let (id, element_id) = (self.builder.id(), self.ty(element));
        self.builder.type_array_id(Some(id), element_id, length);
        self.builder.decorate(id, Decoration::ArrayStride, [Operand::LiteralBit32(element.bytes())]);
        self.block(&[(id, offset)])
    }
}

impl Writer<'_> {
    /// The pointer to the element at a device address. Only a block's member can be coherent or read-only, so the
    /// element is in one.
    pub fn pointer_at(&mut self, address: Word, inst: &Inst, root: Root) -> Word {
        let (class, shader) = (StorageClass::PhysicalStorageBuffer, self.kernel.shader);
        let element = shader.roots[root].element;
        let decoration = match inst.flags.contains(Flags::INVARIANT) {
            true => Some(Decoration::NonWritable),
            false => self.must_be_coherent(root).then_some(Decoration::Coherent),
        };
        let declarations = &mut *self.declarations;
        declarations.require(Capability::PhysicalStorageBufferAddresses);
        declarations.require_access(element, class);
        let pointee = declarations.ty(element);
        let block = declarations.once(Key::Addressed(element, decoration), |this, _| {
            let block = this.block(&[(pointee, 0)]);
            decoration.into_iter().for_each(|decoration| this.builder.member_decorate(block, 0, decoration, []));
            block
        });
        let ([to_block, to_element], member) =
            ([block, pointee].map(|to| declarations.pointer(class, to)), declarations.word(0));
        let start = self.put_typed(Spv::ConvertUToPtr, to_block, &[address]);
        self.put_typed(Spv::AccessChain, to_element, &[start, member])
    }
}
