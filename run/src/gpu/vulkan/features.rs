//! The optional features that Warpline's SPIR-V can use, as far as a device has them.

use ash::{ext, khr, vk};
use std::ffi::{CStr, c_char};
use warpline_lower::Profile;

/// The extensions of the last four fields, each of which is present if the device has its own.
const EXTENSIONS: [&CStr; 4] = [
    khr::shader_maximal_reconvergence::NAME,
    ext::shader_atomic_float::NAME,
    khr::workgroup_memory_explicit_layout::NAME,
    khr::cooperative_matrix::NAME,
];

#[derive(Default)]
pub struct Features {
    core: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub v13: Option<vk::PhysicalDeviceVulkan13Features<'static>>,
    reconvergence: Option<vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>>,
    float_atomics: Option<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>>,
    shared_layout: Option<vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>>,
    matrices: Option<vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>>,
}

impl Features {
    pub fn query(
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
        properties: &vk::PhysicalDeviceProperties,
    ) -> Self {
        // SAFETY: this is a query, on a device that the instance listed.
        let listed = unsafe { instance.enumerate_device_extension_properties(device) }.unwrap_or_default();
        let [reconvergence, float_atomics, shared_layout, matrices] =
            EXTENSIONS.map(|name| listed.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name)));
        let mut has = Self {
            v13: (properties.api_version >= vk::API_VERSION_1_3).then(Default::default),
            reconvergence: reconvergence.then(Default::default),
            float_atomics: float_atomics.then(Default::default),
            shared_layout: shared_layout.then(Default::default),
            matrices: matrices.then(Default::default),
            ..Self::default()
        };
        let mut chain = has.chain();
        // SAFETY: the chain holds only structures of versions that the device has.
        unsafe { instance.get_physical_device_features2(device, &mut chain) };
        let core = chain.features;
        macro_rules! only {
            ($kind:ident, $from:expr, $($field:ident),*) => { vk::$kind { $($field: $from.$field,)* ..Default::default() } };
        }
        Self {
            // On a CPU, an access out of bounds would otherwise land in this process's memory.
            core: only!(
                PhysicalDeviceFeatures,
                core,
                shader_int16,
                shader_int64,
                shader_float64,
                image_cube_array,
                shader_storage_image_extended_formats,
                shader_storage_image_read_without_format,
                shader_storage_image_write_without_format
            )
            .robust_buffer_access(properties.device_type == vk::PhysicalDeviceType::CPU),
            v11: only!(
                PhysicalDeviceVulkan11Features,
                has.v11,
                storage_buffer16_bit_access,
                uniform_and_storage_buffer16_bit_access
            ),
            v12: only!(
                PhysicalDeviceVulkan12Features,
                has.v12,
                buffer_device_address,
                shader_float16,
                shader_int8,
                shader_buffer_int64_atomics,
                shader_shared_int64_atomics,
                shader_subgroup_extended_types,
                storage_buffer8_bit_access,
                subgroup_broadcast_dynamic_id,
                uniform_buffer_standard_layout,
                vulkan_memory_model,
                vulkan_memory_model_device_scope
            ),
            v13: has.v13.map(|v13| only!(PhysicalDeviceVulkan13Features, v13, subgroup_size_control, maintenance4)),
            reconvergence: has.reconvergence.map(|has| {
                only!(PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR, has, shader_maximal_reconvergence)
            }),
            float_atomics: has.float_atomics.map(|has| {
                only!(
                    PhysicalDeviceShaderAtomicFloatFeaturesEXT,
                    has,
                    shader_buffer_float32_atomic_add,
                    shader_shared_float32_atomic_add
                )
            }),
            matrices: has
                .matrices
                .map(|has| only!(PhysicalDeviceCooperativeMatrixFeaturesKHR, has, cooperative_matrix)),
            shared_layout: has.shared_layout.map(|has| {
                only!(
                    PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR,
                    has,
                    workgroup_memory_explicit_layout,
                    workgroup_memory_explicit_layout8_bit_access,
                    workgroup_memory_explicit_layout16_bit_access
                )
            }),
        }
    }

    pub fn chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        use vk::PhysicalDeviceFeatures2 as Chain;
        let chain = Chain::default().features(self.core).push_next(&mut self.v11).push_next(&mut self.v12);
        let chain = self.v13.iter_mut().fold(chain, Chain::push_next);
        let chain = self.reconvergence.iter_mut().fold(chain, Chain::push_next);
        let chain = self.float_atomics.iter_mut().fold(chain, Chain::push_next);
        let chain = self.matrices.iter_mut().fold(chain, Chain::push_next);
        self.shared_layout.iter_mut().fold(chain, Chain::push_next)
    }

    /// The names of the extensions to enable.
    pub fn extensions(&self) -> Vec<*const c_char> {
        let has = [
            self.reconvergence.is_some(),
            self.float_atomics.is_some(),
            self.shared_layout.is_some(),
            self.matrices.is_some(),
        ];
        EXTENSIONS.iter().zip(has).filter_map(|(name, has)| has.then_some(name.as_ptr())).collect()
    }

    pub fn describe(&self, profile: &mut Profile) {
        let Self { core, v11, v12, .. } = self;
        let all = |flags: &[vk::Bool32]| !flags.contains(&vk::FALSE);
        profile.vulkan = (1, if self.v13.is_some_and(|v13| all(&[v13.maintenance4])) { 3 } else { 2 });
        profile.f16 =
            all(&[v12.shader_float16, v11.storage_buffer16_bit_access, v11.uniform_and_storage_buffer16_bit_access]);
        profile.f64 = all(&[core.shader_float64]);
        profile.i64 = all(&[core.shader_int64]);
        profile.i64_atomics = all(&[v12.shader_buffer_int64_atomics, v12.shader_shared_int64_atomics]);
        profile.storage_8 = all(&[v12.storage_buffer8_bit_access]);
        profile.storage_16 = all(&[v11.storage_buffer16_bit_access]);
        profile.buffer_addresses = all(&[v12.buffer_device_address, core.shader_int64]);
        profile.reconvergence = self.reconvergence.is_some_and(|has| all(&[has.shader_maximal_reconvergence]));
        profile.float_atomics = self
            .float_atomics
            .is_some_and(|has| all(&[has.shader_buffer_float32_atomic_add, has.shader_shared_float32_atomic_add]));
        profile.cooperative_matrices = self.matrices.is_some_and(|has| {
            all(&[has.cooperative_matrix, v12.vulkan_memory_model, v12.vulkan_memory_model_device_scope])
        });
        profile.shared_layout = self.shared_layout.is_some_and(|has| {
            let narrow =
                [has.workgroup_memory_explicit_layout8_bit_access, has.workgroup_memory_explicit_layout16_bit_access];
            let types = [core.shader_int16, v12.shader_int8, v12.shader_float16];
            all(&[has.workgroup_memory_explicit_layout]) && all(&narrow) && all(&types)
        });
    }
}
