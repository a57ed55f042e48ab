//! Images and samplers, each of which destroys itself.
//!
//! Every `unsafe` block here passes handles that were made on this device, and structures that borrow what they point
//! to. A batch holds each object that it uses, so none is destroyed while the device needs it.

use super::batch::Batch;
use super::commands::Vulkan;
use super::failed;
use super::objects::Context;
use crate::gpu::shader::handles;
use crate::runtime::driver::Outcome;
use crate::{AddressMode, Comparison, Filter, Texture, TextureFormat};
use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocation;
use std::sync::Arc;
use warpline_ir::{Diagnostic, Dimension, TexelFormat};

/// It serves for every use, so an image is moved to it once.
pub const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

fn format_of(format: TextureFormat) -> Option<vk::Format> {
    macro_rules! table {
        ($format:expr, $($ours:ident $theirs:ident)*) => {
            match $format { $(TexelFormat::$ours => vk::Format::$theirs,)* _ => return None }
        };
    }
    Some(match format {
        TextureFormat::Rgba8UnormSrgb => vk::Format::R8G8B8A8_SRGB,
        TextureFormat::Bgra8UnormSrgb => vk::Format::B8G8R8A8_SRGB,
        TextureFormat::Depth16Unorm => vk::Format::D16_UNORM,
        TextureFormat::Depth32Float => vk::Format::D32_SFLOAT,
        TextureFormat::Plain(format) => table!(format,
            R8Unorm R8_UNORM  R8Snorm R8_SNORM  R8Uint R8_UINT  R8Sint R8_SINT
            Rg8Unorm R8G8_UNORM  Rg8Snorm R8G8_SNORM  Rg8Uint R8G8_UINT  Rg8Sint R8G8_SINT
            Rgba8Unorm R8G8B8A8_UNORM  Rgba8Snorm R8G8B8A8_SNORM  Rgba8Uint R8G8B8A8_UINT  Rgba8Sint R8G8B8A8_SINT
            Bgra8Unorm B8G8R8A8_UNORM
            R16Unorm R16_UNORM  R16Snorm R16_SNORM  R16Uint R16_UINT  R16Sint R16_SINT  R16Float R16_SFLOAT
            Rg16Unorm R16G16_UNORM  Rg16Snorm R16G16_SNORM  Rg16Uint R16G16_UINT  Rg16Sint R16G16_SINT
            Rg16Float R16G16_SFLOAT
            Rgba16Unorm R16G16B16A16_UNORM  Rgba16Snorm R16G16B16A16_SNORM  Rgba16Uint R16G16B16A16_UINT
            Rgba16Sint R16G16B16A16_SINT  Rgba16Float R16G16B16A16_SFLOAT
            R32Uint R32_UINT  R32Sint R32_SINT  R32Float R32_SFLOAT
            Rg32Uint R32G32_UINT  Rg32Sint R32G32_SINT  Rg32Float R32G32_SFLOAT
            Rgba32Uint R32G32B32A32_UINT  Rgba32Sint R32G32B32A32_SINT  Rgba32Float R32G32B32A32_SFLOAT
            Rgb10a2Unorm A2B10G10R10_UNORM_PACK32  Rgb10a2Uint A2B10G10R10_UINT_PACK32
            Rg11b10Ufloat B10G11R11_UFLOAT_PACK32
        ),
    })
}

/// A level's extent, and its layers.
fn extent(texture: &Texture, level: u32) -> (vk::Extent3D, u32) {
    let [width, height, outer] = texture.level_size(level);
    let (depth, layers) = if texture.dimension == Dimension::D3 { (outer, 1) } else { (1, outer) };
    (vk::Extent3D { width, height, depth }, layers)
}

/// Null handles are those not made yet; destroying one does nothing.
pub struct Image {
    handle: vk::Image,
    pub view: vk::ImageView,
    whole: vk::ImageSubresourceRange,
    /// Where each level is in the buffer.
    regions: Vec<vk::BufferImageCopy>,
    memory: Allocation,
    context: Arc<Context>,
}

/// How to make the image, if the device can.
fn describe(context: &Context, image: &handles::Image<Vulkan>) -> Option<vk::ImageCreateInfo<'static>> {
    use vk::ImageUsageFlags as Usage;
    let (texture, (extent, array_layers)) = (&image.texture, extent(&image.texture, 0));
    let (image_type, flags) = match texture.dimension {
        Dimension::D1 => (vk::ImageType::TYPE_1D, Default::default()),
        Dimension::D3 => (vk::ImageType::TYPE_3D, Default::default()),
        Dimension::Cube => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::CUBE_COMPATIBLE),
        _ => (vk::ImageType::TYPE_2D, Default::default()),
    };
    let usage =
        Usage::TRANSFER_DST | if image.ty.storage { Usage::STORAGE | Usage::TRANSFER_SRC } else { Usage::SAMPLED };
    let (format, tiling, mip_levels) = (format_of(texture.format)?, vk::ImageTiling::OPTIMAL, texture.levels);
    let (instance, physical) = (&context.device.instance.handle, context.device.physical);
    let most = unsafe {
        instance.get_physical_device_image_format_properties(physical, format, image_type, tiling, usage, flags)
    }
    .ok()?;
    let fits = extent.width <= most.max_extent.width
        && extent.height <= most.max_extent.height
        && extent.depth <= most.max_extent.depth
        && array_layers <= most.max_array_layers
        && mip_levels <= most.max_mip_levels
        // Depths are copied only from multiples of four bytes.
        && (!texture.format.is_depth() || (0..mip_levels).all(|level| image.level_offset(level).is_multiple_of(4)));
    let samples = vk::SampleCountFlags::TYPE_1;
    fits.then(|| vk::ImageCreateInfo {
        flags,
        image_type,
        format,
        extent,
        mip_levels,
        array_layers,
        samples,
        tiling,
        usage,
        ..Default::default()
    })
}

impl Image {
    pub fn new(context: &Arc<Context>, image: &handles::Image<Vulkan>) -> Outcome<Arc<Self>> {
        let (device, texture) = (&context.device.handle, &image.texture);
        let info = describe(context, image).ok_or_else(|| {
            let ([width, height, outer], format) = (texture.size, texture.format.name());
            let error = format!("the device has no texture.{} of {format} that is {width}x{height}x{outer}", image.ty);
            Diagnostic::error(error).help("use another format or size, or run on the interpreter")
        })?;
        let aspect_mask =
            if texture.format.is_depth() { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR };
        let (level_count, layer_count) = (info.mip_levels, info.array_layers);
        let whole = vk::ImageSubresourceRange { aspect_mask, level_count, layer_count, ..Default::default() };
        let regions = Vec::from_iter((0..level_count).map(|mip_level| vk::BufferImageCopy {
            buffer_offset: image.level_offset(mip_level),
            image_subresource: vk::ImageSubresourceLayers { aspect_mask, mip_level, base_array_layer: 0, layer_count },
            image_extent: extent(texture, mip_level).0,
            ..Default::default()
        }));
        let view_type = match (texture.dimension, image.ty.arrayed) {
            (Dimension::D1, false) => vk::ImageViewType::TYPE_1D,
            (Dimension::D1, true) => vk::ImageViewType::TYPE_1D_ARRAY,
            (Dimension::D3, _) => vk::ImageViewType::TYPE_3D,
            (Dimension::Cube, false) => vk::ImageViewType::CUBE,
            (Dimension::Cube, true) => vk::ImageViewType::CUBE_ARRAY,
            (_, false) => vk::ImageViewType::TYPE_2D,
            (_, true) => vk::ImageViewType::TYPE_2D_ARRAY,
        };
        let handle = unsafe { device.create_image(&info, None) }.map_err(failed)?;
        let (view, memory) = Default::default();
        let mut made = Self { handle, view, whole, regions, memory, context: context.clone() };
        made.memory = context.allocate(
            unsafe { device.get_image_memory_requirements(handle) },
            MemoryLocation::GpuOnly,
            false,
        )?;
        unsafe { device.bind_image_memory(handle, made.memory.memory(), made.memory.offset()) }.map_err(failed)?;
        let view = vk::ImageViewCreateInfo::default().image(handle).view_type(view_type).format(info.format);
        made.view = unsafe { device.create_image_view(&view.subresource_range(whole), None) }.map_err(failed)?;
        Ok(Arc::new(made))
    }

    pub fn fill(self: &Arc<Self>, batch: &mut Batch, from: &handles::Image<Vulkan>) {
        let (device, transfer) = (&self.context.device.handle, vk::PipelineStageFlags::TRANSFER);
        let change = vk::ImageMemoryBarrier::default().image(self.handle).subresource_range(self.whole);
        let change = change.new_layout(LAYOUT).dst_access_mask(vk::AccessFlags::TRANSFER_WRITE);
        batch.keep(self);
        unsafe {
            device.cmd_pipeline_barrier(batch.commands, transfer, transfer, Default::default(), &[], &[], &[change]);
            device.cmd_copy_buffer_to_image(
                batch.commands,
                batch.buffer(&from.buffer),
                self.handle,
                LAYOUT,
                &self.regions,
            );
        }
        batch.barrier(vk::PipelineStageFlags::empty());
    }

    pub fn copy_back(&self, batch: &mut Batch, to: &handles::Image<Vulkan>) {
        let device = &self.context.device.handle;
        unsafe {
            device.cmd_copy_image_to_buffer(
                batch.commands,
                self.handle,
                LAYOUT,
                batch.buffer(&to.buffer),
                &self.regions,
            )
        };
        batch.barrier(vk::PipelineStageFlags::empty());
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        unsafe {
            self.context.device.handle.destroy_image_view(self.view, None);
            self.context.device.handle.destroy_image(self.handle, None);
        }
        self.context.free(std::mem::take(&mut self.memory));
    }
}

pub struct Sampler {
    pub handle: vk::Sampler,
    context: Arc<Context>,
}

impl Sampler {
    pub fn new(context: &Arc<Context>, sampler: &crate::Sampler) -> Outcome<Arc<Self>> {
        let filter = |filter| if filter == Filter::Linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let [address_mode_u, address_mode_v, address_mode_w] = sampler.address_modes.map(|mode| match mode {
            AddressMode::ClampToEdge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            AddressMode::Repeat => vk::SamplerAddressMode::REPEAT,
            AddressMode::MirrorRepeat => vk::SamplerAddressMode::MIRRORED_REPEAT,
        });
        let info = vk::SamplerCreateInfo {
            mag_filter: filter(sampler.mag_filter),
            min_filter: filter(sampler.min_filter),
            mipmap_mode: match sampler.mipmap_filter {
                Filter::Nearest => vk::SamplerMipmapMode::NEAREST,
                Filter::Linear => vk::SamplerMipmapMode::LINEAR,
            },
            address_mode_u,
            address_mode_v,
            address_mode_w,
            compare_enable: sampler.compare.is_some().into(),
            compare_op: match sampler.compare.unwrap_or(Comparison::Never) {
                Comparison::Never => vk::CompareOp::NEVER,
                Comparison::Less => vk::CompareOp::LESS,
                Comparison::Equal => vk::CompareOp::EQUAL,
                Comparison::LessEqual => vk::CompareOp::LESS_OR_EQUAL,
                Comparison::Greater => vk::CompareOp::GREATER,
                Comparison::NotEqual => vk::CompareOp::NOT_EQUAL,
                Comparison::GreaterEqual => vk::CompareOp::GREATER_OR_EQUAL,
                Comparison::Always => vk::CompareOp::ALWAYS,
            },
            min_lod: sampler.lod_clamp[0],
            max_lod: sampler.lod_clamp[1],
            ..Default::default()
        };
        let handle = unsafe { context.device.handle.create_sampler(&info, None) }.map_err(failed)?;
        Ok(Arc::new(Self { handle, context: context.clone() }))
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        unsafe { self.context.device.handle.destroy_sampler(self.handle, None) }
    }
}
