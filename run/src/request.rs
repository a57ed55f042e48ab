//! A launch as the checks and the layout of bindings see it: with the places of its buffers, and not their contents.

use crate::{Arg, Launch};
use smallvec::{SmallVec, smallvec};

/// Where a buffer lies in its allocation.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// The position of the first buffer that lies in the same allocation.
    pub allocation: usize,
    pub allocation_len: u64,
    pub offset: u64,
    pub len: u64,
}

pub struct Request<'a> {
    pub kernel: &'a str,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub args: &'a [Arg],
    pub overrides: &'a [(String, f64)],
    pub buffers: SmallVec<[Extent; 8]>,
}

impl<'a> From<&'a Launch> for Request<'a> {
    fn from(launch: &'a Launch) -> Self {
        let whole = |(allocation, len)| Extent { allocation, allocation_len: len, offset: 0, len };
        Self {
            kernel: &launch.kernel,
            grid: launch.grid,
            block: launch.block,
            shared_bytes: launch.shared_bytes,
            args: &launch.args,
            overrides: &launch.overrides,
            buffers: launch.buffers.iter().map(|bytes| bytes.len() as u64).enumerate().map(whole).collect(),
        }
    }
}

impl Request<'_> {
    /// The groups of parameters that must share a binding: those that reach a common allocation, directly or through
    /// each other. Only a shared binding takes an offset, so a parameter with a view is in a group even if alone.
    pub fn shared_bindings(&self) -> Vec<Vec<u32>> {
        let mut groups: Vec<(Vec<u32>, Vec<Extent>)> = Vec::new();
        for (position, arg) in (0..).zip(self.args) {
            let own =
                Vec::from_iter(addresses(arg).iter().filter_map(|&(_, buffer)| self.buffers.get(buffer)).copied());
            if own.is_empty() {
                continue;
            }
            let (mut params, mut extents) = (vec![position], own.clone());
            let is_own = |theirs: &Extent| own.iter().any(|own| own.allocation == theirs.allocation);
            for (others, theirs) in groups.extract_if(.., |(_, theirs)| theirs.iter().any(is_own)) {
                params.extend(others);
                extents.extend(theirs);
            }
            params.sort_unstable();
            extents.sort_unstable_by_key(|extent| extent.allocation);
            groups.push((params, extents));
        }
        let must_share = |extents: &[Extent]| {
            extents.iter().any(|extent| extent.offset != 0)
                || extents.windows(2).any(|pair| pair[0].allocation == pair[1].allocation)
        };
        groups.into_iter().filter(|(_, extents)| must_share(extents)).map(|(params, _)| params).collect()
    }
}

/// Each address in an argument: its offset there, and the position of its buffer.
pub fn addresses(arg: &Arg) -> SmallVec<[(u32, usize); 2]> {
    match arg {
        Arg::Bytes(_) | Arg::Texture { .. } | Arg::Sampler(_) => SmallVec::new(),
        Arg::Buffer(buffer) => smallvec![(0, *buffer)],
        Arg::Struct { buffers, .. } => SmallVec::from_slice(buffers),
    }
}

/// An argument's bytes, with `address_of` each buffer written into them. The launch has been checked.
pub fn argument_bytes(arg: &Arg, address_of: impl Fn(usize) -> u64) -> SmallVec<[u8; 16]> {
    let mut bytes = match arg {
        Arg::Buffer(_) => smallvec![0; 8],
        Arg::Texture { .. } | Arg::Sampler(_) => SmallVec::new(),
        Arg::Bytes(bytes) | Arg::Struct { bytes, .. } => SmallVec::from_slice(bytes),
    };
    for (offset, buffer) in addresses(arg) {
        bytes[offset as usize..][..8].copy_from_slice(&address_of(buffer).to_le_bytes());
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_that_reach_one_buffer_or_a_view_are_grouped() {
        let mut launch = Launch::new("k", [1; 3], [1; 3]);
        let pair = Arg::Struct { bytes: vec![0; 16], buffers: vec![(0, 0), (8, 2)] };
        launch.args = vec![Arg::Buffer(0), Arg::Buffer(1), Arg::Bytes(vec![0; 4]), Arg::Buffer(2), pair];
        launch.buffers = vec![vec![0; 8]; 3];
        let mut request = Request::from(&launch);
        assert_eq!(request.shared_bindings(), [[0, 3, 4]]);
        request.buffers[1].offset = 4;
        assert_eq!(request.shared_bindings(), [vec![1], vec![0, 3, 4]]);
    }
}
