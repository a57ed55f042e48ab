//! What a shader's entry point says of itself beyond its parameters: its stage, its outputs and its open sizes.

use crate::inst::named_enum;
use crate::{Term, Terms, Type};

named_enum! {
    /// The part of a pipeline that a kernel is.
    #[derive(Default)]
    #[non_exhaustive]
    Stage {
        /** It runs on a grid of workgroups. */ #[default] Compute "compute",
        /** It runs for each vertex. */ Vertex "vertex",
        /** It runs for each fragment. */ Fragment "fragment",
    }
}

named_enum! {
    /// An input or an output that the pipeline gives a meaning. The names are WGSL's, where it has them.
    #[non_exhaustive]
    BuiltIn {
        /** The vertex's number, an `i32`. */ VertexIndex "vertex_index",
        /** The instance's number, an `i32`. */ InstanceIndex "instance_index",
        /** The clip position of a vertex, or the place of a fragment, an `f32x4`. */ Position "position",
        /** One distance of a vertex to a clip plane, an `f32`. */ ClipDistance "clip_distance",
        /** The size of a point, an `f32`. */ PointSize "point_size",
        /** Where a fragment is in its point, an `f32x2`. */ PointCoord "point_coord",
        /** Whether the primitive faces the viewer, an `i1`. */ FrontFacing "front_facing",
        /** The fragment's new depth, an `f32`. */ FragDepth "frag_depth",
        /** The sample's number, an `i32`. */ SampleIndex "sample_index",
        /** The samples that are covered, an `i32`. */ SampleMask "sample_mask",
        /** The primitive's number, an `i32`. */ PrimitiveIndex "primitive_index",
        /** The view's number, an `i32`. */ ViewIndex "view_index",
    }
}

impl BuiltIn {
    /// The type of its parameter or result.
    pub fn ty(self) -> Type {
        let floats = |lanes| Type::F32.with_lanes(lanes).unwrap_or_default();
        match self {
            Self::Position => floats(4),
            Self::PointCoord => floats(2),
            Self::ClipDistance | Self::PointSize | Self::FragDepth => Type::F32,
            Self::FrontFacing => Type::I1,
            Self::VertexIndex | Self::InstanceIndex | Self::PrimitiveIndex | Self::ViewIndex => Type::I32,
            Self::SampleIndex | Self::SampleMask => Type::I32,
        }
    }

    /// Whether this stage can have it as an output, or else as an input.
    pub fn suits(self, stage: Stage, is_output: bool) -> bool {
        use BuiltIn::*;
        match (stage, is_output) {
            (Stage::Compute, _) => false,
            (Stage::Vertex, false) => matches!(self, VertexIndex | InstanceIndex | ViewIndex),
            (Stage::Vertex, true) => matches!(self, Position | ClipDistance | PointSize),
            (Stage::Fragment, false) => {
                matches!(
                    self,
                    Position | PointCoord | FrontFacing | SampleIndex | SampleMask | PrimitiveIndex | ViewIndex
                )
            }
            (Stage::Fragment, true) => matches!(self, FragDepth | SampleMask),
        }
    }
}

named_enum! {
    /// How a vertex's output becomes a fragment's input.
    #[derive(Default)]
    #[non_exhaustive]
    Interpolation {
        /** Linearly in the scene. */ #[default] Perspective "perspective",
        /** Linearly on the screen. */ Linear "linear",
        /** From the primitive's first vertex. */ Flat "flat",
        /** From its first vertex or its last, as the device prefers. */ FlatEither "flat_either",
    }
}

named_enum! {
    /// Where in a pixel an input is interpolated.
    #[derive(Default)]
    #[non_exhaustive]
    Sampling {
        /** At its centre. */ #[default] Center "center",
        /** Somewhere that the primitive covers. */ Centroid "centroid",
        /** At each sample. */ Sample "sample",
    }
}

named_enum! {
    /// Which neighbours a `derivative` takes.
    #[non_exhaustive]
    Precision {
        /** As the device prefers. */ Any "any",
        /** Perhaps the same two for the whole quad. */ Coarse "coarse",
        /** The fragment and its neighbour. */ Fine "fine",
    }
}

/// An input or an output of a vertex or a fragment stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Varying {
    /// Its meaning, unless it is the program's own.
    pub built_in: Option<BuiltIn>,
    /// The location of the program's own, or the number of a clip distance.
    pub location: u32,
    /// For a fragment's output in dual-source blending: 0 or 1.
    pub blend_source: Option<u8>,
    /// Whether its integers are signed to the pipeline.
    pub signed: bool,
    /// For a location between the two stages.
    pub interpolation: Interpolation,
    /// For a location between the two stages.
    pub sampling: Sampling,
    /// For a position: the same code and inputs give the same bits in every pipeline.
    pub invariant: bool,
}

impl Varying {
    /// The program's own, at this location.
    pub fn at(location: u32) -> Self {
        Self { location, ..Self::default() }
    }

    /// A built-in one.
    pub fn built_in(built_in: BuiltIn) -> Self {
        Self { built_in: Some(built_in), ..Self::default() }
    }
}

/// What one result of a vertex or a fragment stage is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    /// Its name in the source; it may be empty.
    pub name: String,
    /// Where it goes.
    pub varying: Varying,
}

/// A named part of a binding's block: a scalar, a vector, or a run of them such as a matrix. It changes no meaning, and
/// a block may have bytes that no member describes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// The binding's group and number.
    pub binding: (u32, u32),
    /// Its name, after those of the structs around it and a dot.
    pub name: String,
    /// Where it starts in the block, in bytes.
    pub offset: u32,
    /// A scalar or a vector.
    pub ty: Type,
    /// Whether its integers are signed.
    pub signed: bool,
    /// How many there are; 0 for as many as the buffer holds.
    pub count: u32,
    /// The bytes from one to the next; 0 if it is no array or matrix.
    pub stride: u32,
}

/// The part of a kernel's description that only shaders have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Interface {
    /// One for each of the kernel's results.
    pub outputs: Vec<Output>,
    /// What is known of the contents of its bindings.
    pub members: Vec<Member>,
    /// The expressions that its open sizes and defaults name.
    pub terms: Terms,
    /// Its workgroup's size, if overrides decide it. [`Kernel::workgroup_size`](crate::Kernel) is then `None`.
    pub workgroup_size: Option<[Term; 3]>,
    /// The bytes of dynamic shared memory that it must be launched with, if overrides decide that.
    pub dynamic_shared_bytes: Option<Term>,
    /// For a fragment stage: the depth and stencil tests come before it.
    pub early_fragment_tests: bool,
}
