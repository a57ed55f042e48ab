//! How a call through a pointer passes its arguments and results. A direct call has its callee to say that.

use crate::{Data, Imm, Layout, Module, Passing};

/// What [`Imm::Convention`] holds. Where a list is short, the rest are words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Convention {
    /// For each argument.
    pub args: Vec<Passing>,
    /// For each result.
    pub results: Vec<Passing>,
}

impl Convention {
    /// That of the call which has this immediate.
    pub fn of(module: &Module, imm: Imm) -> Self {
        let Imm::Convention { args, results } = imm else { return Self::default() };
        Self { args: decode(module, args), results: decode(module, results) }
    }

    /// The immediate for a call that has this convention.
    pub fn to_imm(&self, module: &mut Module) -> Imm {
        if self.args.iter().chain(&self.results).all(|&passing| passing == Passing::Word) {
            return Imm::None;
        }
        Imm::Convention { args: encode(module, &self.args), results: encode(module, &self.results) }
    }
}

/// Each is four words: its variant, an offset, a size and an alignment.
fn encode(module: &mut Module, list: &[Passing]) -> Data {
    let words = list.iter().flat_map(|&passing| match passing {
        Passing::Word => [0; 4],
        Passing::Signed => [1, 0, 0, 0],
        Passing::Field { offset, of } => [2, offset, of.size, of.align],
        Passing::Pointee(of) => [3, 0, of.size, of.align],
    });
    module.add_data(&Vec::from_iter(words.flat_map(u32::to_le_bytes)))
}

fn decode(module: &Module, data: Data) -> Vec<Passing> {
    let words = module.get_data(data).unwrap_or_default().as_chunks().0;
    let passing = |entry: &[[u8; 4]; 4]| match entry.map(u32::from_le_bytes) {
        [1, ..] => Passing::Signed,
        [2, offset, size, align] => Passing::Field { offset, of: Layout { size, align } },
        [3, _, size, align] => Passing::Pointee(Layout { size, align }),
        _ => Passing::Word,
    };
    words.as_chunks().0.iter().map(passing).collect()
}
