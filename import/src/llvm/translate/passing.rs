//! How NVPTX passes the parameters and results of a device function, which the IR has flattened to scalars.

use super::{CallSite, Header, Parameter, Translator};
use crate::llvm::types::{Kind, Ty};
use smallvec::{SmallVec, smallvec};
use warpline_ir::{Convention, FuncId, Layout, Passing, Type};

/// The largest struct that the IR passes as bytes.
const MAX_BYTES: u32 = 64 << 10;

/// PTX aligns no parameter to more.
pub(super) const MAX_ALIGN: u32 = 128;

/// One for each leaf, or none if all are words.
type Leaves = SmallVec<[Passing; 4]>;

impl Translator {
    /// Annotates a signature whose types are complete.
    pub(super) fn state_passing(&mut self, func: FuncId, header: &Header) {
        let mut first = 0;
        for param in &header.params {
            let leaves = self.param_passing(param);
            self.module[func].params.iter_mut().skip(first).zip(leaves).for_each(|(leaf, how)| leaf.passing = how);
            first += self.code.types[param.ty].leaves as usize;
        }
        self.module[func].result_passing = self.passing(header.result, header.is_result_signed).into_vec();
    }

    /// What a call through a pointer says of its result and its first `count` arguments.
    pub(super) fn convention(&self, site: &CallSite, count: usize) -> Convention {
        let mut args = Vec::new();
        for (position, arg) in site.args[..count].iter().enumerate() {
            let copy = site.copies.binary_search_by_key(&position, |copy| copy.0).ok().filter(|_| arg.ty == Ty::PTR);
            let end = args.len() + self.code.types[arg.ty].leaves as usize;
            match copy.map(|index| site.copies[index].1) {
                Some(layout) => args.extend(as_passed(layout).map(Passing::Pointee)),
                None => args.extend(self.passing(arg.ty, site.signed.binary_search(&position).is_ok())),
            }
            args.resize(end, Passing::Word);
        }
        Convention { args, results: self.passing(site.result, site.is_result_signed).into_vec() }
    }

    fn param_passing(&self, &Parameter { ty, attributes }: &Parameter) -> Leaves {
        match attributes.by_value.filter(|_| ty == Ty::PTR) {
            Some(pointee) => self.passed_layout(pointee, attributes.align).map(Passing::Pointee).into_iter().collect(),
            None => self.passing(ty, attributes.is_signed),
        }
    }

    fn passing(&self, ty: Ty, is_signed: bool) -> Leaves {
        let data = &self.code.types[ty];
        match data.kind {
            Kind::Scalar(scalar) if scalar.is_int() && is_signed => smallvec![Passing::Signed],
            Kind::Scalar(Type::F16 | Type::BF16) => self.fields(ty).unwrap_or_default(),
            Kind::Empty(_) | Kind::Scalar(_) | Kind::OddInt(..=64) => Leaves::new(),
            _ => self.fields(ty).unwrap_or_default(),
        }
    }

    fn passed_layout(&self, ty: Ty, align: Option<u32>) -> Option<Layout> {
        self.code.layout(ty, 1, align).ok().and_then(as_passed)
    }

    /// `None` unless each leaf has bytes of its own.
    fn fields(&self, ty: Ty) -> Option<Leaves> {
        let mut leaves = Leaves::new();
        self.add_fields(ty, 0, self.passed_layout(ty, None)?, &mut leaves).map(|()| leaves)
    }

    fn add_fields(&self, ty: Ty, start: u32, of: Layout, leaves: &mut Leaves) -> Option<()> {
        let types = &self.code.types;
        if types.is_bit_packed(ty) || types.is_narrow_pointer(ty) {
            return None;
        }
        if let Kind::Scalar(_) | Kind::OddInt(_) | Kind::Quad = types[ty].kind {
            let mut offset = start;
            types.for_each_leaf(ty, &mut |leaf, _| {
                leaves.push(Passing::Field { offset, of });
                offset += leaf.bytes();
            });
            return (offset <= of.size).then_some(());
        }
        (0..if types[ty].leaves == 0 { 0 } else { types.member_count(ty) }).try_for_each(|index| {
            let member = types.member(ty, index).ok()?;
            self.add_fields(member.ty, start + member.offset as u32, of, leaves)
        })
    }
}

/// `None` if it is too large to pass as bytes.
fn as_passed(Layout { size, align }: Layout) -> Option<Layout> {
    (size <= MAX_BYTES).then_some(Layout { size, align: align.min(MAX_ALIGN) })
}
