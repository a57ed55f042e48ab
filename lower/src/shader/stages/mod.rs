//! What only WGSL and SPIR-V sources have: graphics stages and textures.

mod check;
mod discard;
mod interface;
mod textures;

pub use check::check_stage;
pub use discard::defer_discards;
pub use interface::{INTERFACE, declare_varyings, lower_interface, stand_in_for_grid};
pub use textures::expand_textures;
