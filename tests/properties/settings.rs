//! The options that no result may depend on.

use proptest::prelude::*;
use warpline::{OptLevel, Options, Target, TargetOptions};

/// How one case departs from `-O2` on all that its device has. Shrinking takes each departure back.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub level: OptLevel,
    oldest_sm: bool,
    without_f16: bool,
    pub without_i64: bool,
    pub without_subgroups: bool,
    without_views: bool,
    pub with_addresses: bool,
    bounds_checks: bool,
}

pub fn settings() -> impl Strategy<Value = Settings> {
    [prop::bool::weighted(0.25); 8].prop_map(
        |[
            unoptimized,
            oldest_sm,
            without_f16,
            without_i64,
            without_subgroups,
            without_views,
            with_addresses,
            bounds_checks,
        ]| {
            let level = if unoptimized { OptLevel::O0 } else { OptLevel::O2 };
            Settings {
                level,
                oldest_sm,
                without_f16,
                without_i64,
                without_subgroups,
                without_views,
                with_addresses,
                bounds_checks,
            }
        },
    )
}

impl Settings {
    pub fn options(self, mut target: TargetOptions) -> Options {
        let profile = &mut target.profile;
        match target.target {
            Target::Wir => {}
            Target::Ptx => profile.sm = if self.oldest_sm { 70 } else { profile.sm },
            _ => {
                profile.f16 &= !self.without_f16;
                profile.i64 &= !self.without_i64;
                profile.i64_atomics &= profile.i64;
                profile.subgroups &= !self.without_subgroups;
                if self.without_views {
                    [profile.storage_8, profile.storage_16, profile.float_atomics, profile.shared_layout] = [false; 4];
                }
                profile.buffer_addresses = self.with_addresses && profile.i64 && profile.vulkan >= (1, 2);
                profile.bounds_checks = self.bounds_checks;
            }
        }
        crate::options(target, self.level)
    }
}
