//! Operations on cooperative matrices, as `wmma`.

use super::operands::{Class, mismatch};
use super::{Operation, Translator};
use crate::shader::builtins::operators::bitcast;
use crate::shader::{Lanes, Outcome};
use crate::spirv::binary::{Id, take};
use crate::spirv::errors::{invalid, unsupported};
use crate::spirv::matrices::Fragment;
use spirv::{CooperativeMatrixOperands as Modes, CooperativeMatrixUse, Op as Spv};
use warpline_ir::intrinsic::{self, Intrinsic};
use warpline_ir::{Type, Value, eval};

/// The registers of a factor of f16.
const F16_FACTOR_REGISTERS: usize = 8;

fn shape_name(Fragment { shape: [m, n, k], .. }: Fragment) -> String {
    format!("m{m}n{n}k{k}")
}

impl Translator<'_, '_> {
    fn fragment_type(&self, id: Id) -> Outcome<Fragment> {
        self.reader.types[self.ty(id)?].fragment.ok_or_else(|| self.reader.ids.is_not(id, "a cooperative matrix type"))
    }

    /// A matrix, with its elements packed into registers.
    fn registers(&mut self, id: Id) -> Outcome<(Fragment, Lanes)> {
        let ty = self.value(id)?.0;
        let (fragment, lanes) = (self.reader.types[ty].fragment.ok_or_else(|| mismatch(id))?, self.lanes(id, ty)?);
        Ok((fragment, bitcast(&mut self.b, &lanes, if fragment.lane == Type::F32 { Type::F32 } else { Type::I32 })))
    }

    /// The elements, of type `lane`, that the intrinsic with this name gives.
    fn wmma(&mut self, name: &str, operands: &[Value], lane: Type) -> Outcome<Lanes> {
        let fits =
            |&id: &Intrinsic| operands.iter().map(|&it| self.b.ty(it)).eq(intrinsic::row(id).params.iter().copied());
        let id = Intrinsic::named(name).filter(fits);
        let id = id.ok_or_else(|| unsupported(format_args!("cooperative matrices that would need `{name}`")))?;
        let call = self.b.intrinsic(id, operands);
        let registers = Lanes::from_iter(self.b.results(call));
        Ok(if registers.is_empty() { registers } else { bitcast(&mut self.b, &registers, lane) })
    }

    /// A load, or a store of `registers`. `operands` start with the layout.
    fn matrix_access(
        &mut self,
        fragment: Fragment,
        pointer: Id,
        registers: &[Value],
        operands: &[u32],
    ) -> Outcome<Lanes> {
        let ([layout, stride], access) = take(operands)?;
        let address = self.pointer(pointer)?;
        let address = self.with_access(address, access)?.0;
        if self.is_volatile(address) {
            return Err(unsupported("volatile or coherent accesses to cooperative matrices"));
        }
        let action = match (registers.is_empty(), fragment.role) {
            (true, CooperativeMatrixUse::MatrixAKHR) => "load.a",
            (true, CooperativeMatrixUse::MatrixBKHR) => "load.b",
            (true, CooperativeMatrixUse::MatrixAccumulatorKHR) => "load.c",
            (false, CooperativeMatrixUse::MatrixAccumulatorKHR) => address.check_writable().map(|()| "store.d")?,
            (false, _) => return Err(unsupported("storing a cooperative matrix that is not an accumulator")),
        };
        // SPIR-V's stride counts what the pointer points to, and `wmma`'s counts elements.
        let pointee = &self.reader.types[address.ty];
        let unit = pointee.numbers.map(|_| pointee.least_size.next_multiple_of(pointee.align));
        let (unit, stride) = (unit.ok_or_else(|| mismatch(pointer))?, self.word(stride)?);
        let bytes = self.b.mul(stride, i64::from(unit));
        let stride = self.b.lshr(bytes, i64::from(fragment.lane.bytes().trailing_zeros()));
        let (layout, shape) = (self.reader.matrix_layout(layout)?, shape_name(fragment));
        let name = format!("wmma.{action}.sync.aligned.{layout}.{shape}.{} stride", fragment.element);
        let operands = [&[self.flatten(address)], registers, &[stride]].concat();
        self.wmma(&name, &operands, fragment.lane)
    }

    pub(super) fn load_matrix(&mut self, it: Operation) -> Outcome<Lanes> {
        let ([pointer], rest) = take(it.operands)?;
        self.matrix_access(self.fragment_type(it.result_type)?, pointer, &[], rest)
    }

    pub(super) fn store_matrix(&mut self, operands: &[u32]) -> Outcome {
        let ([pointer, matrix], rest) = take(operands)?;
        let (fragment, registers) = self.registers(matrix)?;
        self.matrix_access(fragment, pointer, &registers, rest).map(drop)
    }

    pub(super) fn matrix_length(&mut self, it: Operation) -> Outcome<Value> {
        let ty = take::<1>(it.operands)?.0[0];
        self.fragment_type(ty)?;
        let length = self.reader.types[self.ty(ty)?].leaves().len();
        Ok(self.b.int(Type::I32, length as i64))
    }

    pub(super) fn multiply_matrices(&mut self, it: Operation) -> Outcome<Lanes> {
        use CooperativeMatrixUse::*;
        let (d, ([left, right, sum], rest)) = (self.fragment_type(it.result_type)?, take(it.operands)?);
        let [(a, x), (b, y), (c, z)] = [self.registers(left)?, self.registers(right)?, self.registers(sum)?];
        let roles = [MatrixAKHR, MatrixBKHR, MatrixAccumulatorKHR, MatrixAccumulatorKHR];
        if [a, b, c, d].map(|it| (it.role, it.shape)) != roles.map(|role| (role, d.shape)) {
            return Err(invalid("the matrices of a product do not fit each other"));
        }
        let modes = Modes::from_bits_retain(rest.first().copied().unwrap_or(0));
        let [a_type, b_type] = [(a, Modes::MATRIX_A_SIGNED_COMPONENTS_KHR), (b, Modes::MATRIX_B_SIGNED_COMPONENTS_KHR)]
            .map(|(it, signed)| if it.lane == Type::I8 && !modes.contains(signed) { "u8" } else { it.element });
        let signed_sums = Modes::MATRIX_C_SIGNED_COMPONENTS_KHR | Modes::MATRIX_RESULT_SIGNED_COMPONENTS_KHR;
        let saturation = match modes.contains(Modes::SATURATING_ACCUMULATION_KHR) {
            true if modes.contains(signed_sums) => ".satfinite",
            true => return Err(unsupported("saturating an unsigned cooperative matrix")),
            false => "",
        };
        let factors = if [a_type, b_type] == ["f16"; 2] { String::new() } else { format!(".{a_type}.{b_type}") };
        let matrices = &self.reader.matrices;
        let name = format!(
            "wmma.mma.sync.aligned.{}.{}.{}.{}{factors}.{}{saturation}",
            matrices.layout_of(left, a)?,
            matrices.layout_of(right, b)?,
            shape_name(d),
            d.element,
            c.element
        );
        self.wmma(&name, &[x, y, z].concat(), d.lane)
    }

    /// A conversion of a matrix to elements of another width, which lanes may hold in another order. `None` for any other.
    pub(super) fn resize_matrix(&mut self, it: Operation) -> Outcome<Option<Lanes>> {
        let Some(to) = self.reader.types[self.ty(it.result_type)?].fragment else { return Ok(None) };
        let source = take::<1>(it.operands)?.0[0];
        if self.numbers(source, Class::Any)?.0.lane.bits() == to.lane.bits() {
            return Ok(None);
        }
        let (from, sum) = self.registers(source)?;
        if it.op != Spv::FConvert || !from.is_accumulator() || (from.role, from.shape) != (to.role, to.shape) {
            return Err(unsupported("changing the width of a cooperative matrix, but for an accumulator of floats"));
        }
        // Only a product knows both orders. Each of its terms is -0, which changes no sum.
        let sign = eval::sign_bit(Type::F16);
        let factors = [sign << 16 | sign, 0].map(|pair| [self.b.constant(Type::I32, pair); F16_FACTOR_REGISTERS]);
        let name = format!("wmma.mma.sync.aligned.row.col.{}.{}.{}", shape_name(to), to.element, from.element);
        self.wmma(&name, &[factors.as_flattened(), &sum].concat(), to.lane).map(Some)
    }
}
