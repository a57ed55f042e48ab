//! `wmma` on cooperative matrices, and by shuffles where a device has none.

use crate::common::{skip, tools};
use crate::{agrees_with_interpreter, compile_with};
use half::f16;
use warpline::run::Launch;
use warpline::{OptLevel, Target, TargetOptions};

const PRODUCT: &str = include_str!("files/matrices.wir");

#[test]
fn a_product_is_the_same_on_every_device() {
    let halves =
        |count: u16, step: u16| (0..count).flat_map(move |i| f16::from_f32((i * step % 13).into()).to_le_bytes());
    let mut launch = Launch::new("main", [1; 3], [32, 1, 1]);
    launch.push_buffer(halves(16 * 24, 5).collect());
    launch.push_buffer(halves(16 * 16, 7).collect());
    launch.push_buffer(vec![0; 1024]);
    launch.push_bytes(&24u32.to_le_bytes());
    agrees_with_interpreter(PRODUCT, &launch);
}

#[test]
fn all_products_go_to_the_hardware_or_none() {
    let other_shape = PRODUCT.replace("d.sync.aligned.col.m16n16k16", "d.sync.aligned.col.m32n8k16");
    let folder = tools::scratch();
    for (source, has_views, is_native) in [(PRODUCT, false, true), (PRODUCT, true, true), (&other_shape, false, false)]
    {
        let mut options = TargetOptions::new(Target::SpirV);
        let profile = &mut options.profile;
        [profile.cooperative_matrices, profile.f16] = [true; 2];
        [profile.buffer_addresses, profile.shared_layout] = [has_views; 2];
        let artifact = compile_with(source, options, OptLevel::O2).unwrap();
        assert_eq!(artifact.reflection.requires.contains(&"cooperative-matrices".into()), is_native);
        assert_eq!(artifact.reflection.kernels[0].subgroup_size, Some(32));
        let Ok(mut validator) = tools::command("spirv-val", "--target-env vulkan1.2").map_err(skip) else { return };
        tools::output(validator.arg(tools::write(folder.path().join("a.spv"), artifact.code))).unwrap();
    }
}
