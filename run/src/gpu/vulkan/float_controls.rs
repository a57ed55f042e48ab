//! Which of SPIR-V's float controls a device has.

use ash::vk;
use ash::vk::ShaderFloatControlsIndependence as Independence;
use warpline_lower::Profile;

/// Sets the float controls of a profile whose float types are known.
pub(super) fn describe(device: &vk::PhysicalDeviceVulkan12Properties, profile: &mut Profile) {
    // A width that the device lacks never gets a mode, so it rules nothing out.
    let present = [profile.f16, true, profile.f64];
    let allowed = |modes: [vk::Bool32; 3]| [0, 1, 2].map(|width| modes[width] == vk::TRUE || !present[width]);
    let [half, single, double] = allowed([
        device.shader_denorm_preserve_float16,
        device.shader_denorm_preserve_float32,
        device.shader_denorm_preserve_float64,
    ]);
    let [half, single, double] = match device.denorm_behavior_independence {
        Independence::ALL => [half, single, double],
        Independence::TYPE_32_ONLY => [half && double, single, half && double],
        _ => [half && single && double; 3],
    };
    profile.f16_subnormals = half && profile.f16;
    profile.f32_subnormals = single;
    profile.f64_subnormals = double && profile.f64;
    profile.round_to_nearest = !allowed([
        device.shader_rounding_mode_rte_float16,
        device.shader_rounding_mode_rte_float32,
        device.shader_rounding_mode_rte_float64,
    ])
    .contains(&false);
    profile.special_floats = !allowed([
        device.shader_signed_zero_inf_nan_preserve_float16,
        device.shader_signed_zero_inf_nan_preserve_float32,
        device.shader_signed_zero_inf_nan_preserve_float64,
    ])
    .contains(&false);
}
