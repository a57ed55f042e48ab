//! The execution modes that hold a driver to the IR's meaning, as far as the device has them.

use super::SpirvEmitter;
use rspirv::spirv::{Capability, ExecutionMode, Word};

const RECONVERGENCE: &str = "SPV_KHR_maximal_reconvergence";

impl SpirvEmitter {
    /// `float_widths` is the bitwise or of the widths of the floats that the kernel computes with.
    pub(super) fn declare_modes(&mut self, function: Word, float_widths: u32, uses_lanes: bool) {
        let profile = self.profile.clone();
        let widths = [
            (16, profile.f16, profile.f16_subnormals, "f16-subnormals"),
            (32, true, profile.f32_subnormals, "f32-subnormals"),
            (64, profile.f64, profile.f64_subnormals, "f64-subnormals"),
        ];
        // Some devices need one mode for all widths, so those that the kernel does not use get it too.
        for (bits, is_present, keeps_subnormals, feature) in widths.into_iter().filter(|_| float_widths != 0) {
            let mut declare = |capability, mode| {
                self.declarations.require(capability);
                self.declarations.builder.execution_mode(function, mode, [bits]);
            };
            if profile.special_floats && float_widths & bits != 0 {
                declare(Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve);
            }
            if profile.round_to_nearest && is_present {
                declare(Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE);
            }
            if keeps_subnormals && is_present {
                declare(Capability::DenormPreserve, ExecutionMode::DenormPreserve);
                self.note_feature(feature);
            }
        }
        if profile.round_to_nearest && float_widths != 0 {
            self.note_feature("round-to-nearest");
        }
        if profile.reconvergence && uses_lanes {
            if self.note_feature("reconvergence") {
                self.declarations.builder.extension(RECONVERGENCE);
            }
            self.declarations.builder.execution_mode(function, ExecutionMode::MaximallyReconvergesKHR, []);
        }
    }

    /// Says whether the feature is new to the module.
    fn note_feature(&mut self, feature: &'static str) -> bool {
        let is_new = !self.requires.contains(&feature);
        self.requires.extend(is_new.then_some(feature));
        is_new
    }
}
