//! The list of Vello's shaders, which its crate has only as the fields of a struct.

use vello_shaders::{ComputeShader, SHADERS};

/// All but the three forms of the last stage, which writes a texture.
pub fn without_textures() -> [ComputeShader<'static>; 20] {
    let all = SHADERS;
    [
        all.backdrop,
        all.backdrop_dyn,
        all.bbox_clear,
        all.binning,
        all.clip_leaf,
        all.clip_reduce,
        all.coarse,
        all.draw_leaf,
        all.draw_reduce,
        all.flatten,
        all.path_count,
        all.path_count_setup,
        all.path_tiling,
        all.path_tiling_setup,
        all.pathtag_reduce,
        all.pathtag_reduce2,
        all.pathtag_scan1,
        all.pathtag_scan_large,
        all.pathtag_scan_small,
        all.tile_alloc,
    ]
}
