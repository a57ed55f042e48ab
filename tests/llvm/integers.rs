//! Every integer operation at odd and wide widths, against Rust's own 128-bit arithmetic.

use crate::{expect_value, launch, module};

const WIDTHS: [u32; 10] = [2, 8, 13, 24, 32, 48, 64, 65, 100, 128];

/// Two operands of one width.
#[derive(Clone, Copy, Debug)]
struct Pair {
    bits: u32,
    x: u128,
    y: u128,
}

impl Pair {
    fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits)
    }

    fn signed(self) -> (i128, i128) {
        let extend = |value: u128| (value << (128 - self.bits)) as i128 >> (128 - self.bits);
        (extend(self.x), extend(self.y))
    }

    fn range(self) -> std::ops::RangeInclusive<i128> {
        !(self.mask() >> 1) as i128..=(self.mask() >> 1) as i128
    }

    fn signed_overflow(self, op: fn(i128, i128) -> Option<i128>) -> Option<u128> {
        Some(op(self.signed().0, self.signed().1).is_none_or(|exact| !self.range().contains(&exact)).into())
    }

    fn unsigned_overflow(self, op: fn(u128, u128) -> Option<u128>) -> Option<u128> {
        Some(op(self.x, self.y).is_none_or(|exact| exact > self.mask()).into())
    }

    fn clamped(self, op: fn(i128, i128) -> i128) -> Option<u128> {
        Some(op(self.signed().0, self.signed().1).clamp(*self.range().start(), *self.range().end()) as u128)
    }

    fn divided(self, op: fn(i128, i128) -> Option<i128>) -> Option<u128> {
        let (x, y) = self.signed();
        op(x, y).filter(|_| (x, y) != (*self.range().start(), -1)).map(|result| result as u128)
    }

    fn amount(self) -> u32 {
        (self.y % u128::from(self.bits)) as u32
    }
}

fn pairs(bits: u32) -> Vec<Pair> {
    let (mut rng, mask) = (fastrand::Rng::with_seed(bits.into()), u128::MAX >> (128 - bits));
    let edges = [0, 1, mask, mask >> 1, (mask >> 1) + 1, u64::MAX.into(), 1 << 64];
    let mut all: Vec<_> = edges.iter().flat_map(|&x| edges.map(|y| (x, y))).collect();
    let mut random = || (rng.u128(..) & mask) >> (rng.u32(..bits) * rng.u32(..2));
    all.extend((0..60).map(|_| (random(), random())));
    all.into_iter().map(|(x, y)| Pair { bits, x: x & mask, y: y & mask }).collect()
}

/// `code` makes `%r`, of type `result`, from `%x`, `%y` and the shift amount `%n`. `T` stands for their type.
fn check(result: &str, code: &str, model: impl Fn(Pair) -> Option<u128>) {
    for bits in WIDTHS {
        let source = format!(
            "define ptx_kernel void @k(ptr %all) {{
              %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
              %p = getelementptr [3 x i128], ptr %all, i32 %i
              %q = getelementptr i128, ptr %p, i32 1
              %out = getelementptr i128, ptr %p, i32 2
              %x = load T, ptr %p
              %y = load T, ptr %q
              %n = urem T %y, {bits}
              {code}
              store {result} %r, ptr %out
              ret void
            }}"
        );
        let pairs = pairs(bits);
        let input = pairs.iter().flat_map(|pair| [pair.x, pair.y, 0]).flat_map(u128::to_le_bytes).collect();
        let output =
            launch(&module(&source.replace('T', &format!("i{bits}"))), pairs.len() as u32, input).buffers.remove(0);
        for (pair, bytes) in pairs.into_iter().zip(output.chunks(48)) {
            let found = u128::from_le_bytes(bytes[32..].try_into().unwrap());
            if let Some(expected) = model(pair) {
                assert_eq!(found, if result == "T" { expected & pair.mask() } else { expected }, "{code} {pair:x?}");
            }
        }
    }
}

#[test]
fn arithmetic() {
    check("T", "%r = add T %x, %y", |p| Some(p.x.wrapping_add(p.y)));
    check("T", "%r = sub T %x, %y", |p| Some(p.x.wrapping_sub(p.y)));
    check("T", "%r = mul T %x, %y", |p| Some(p.x.wrapping_mul(p.y)));
    check("T", "%r = xor T %x, -2", |p| Some(p.x ^ !1));
    check("T", "%r = udiv T %x, %y", |p| p.x.checked_div(p.y));
    check("T", "%r = urem T %x, %y", |p| p.x.checked_rem(p.y));
    check("T", "%r = sdiv T %x, %y", |p| p.divided(i128::checked_div));
    check("T", "%r = srem T %x, %y", |p| p.divided(i128::checked_rem));
    check("T", "%r = shl T %x, %n", |p| Some(p.x << p.amount()));
    check("T", "%r = lshr T %x, %n", |p| Some(p.x >> p.amount()));
    check("T", "%r = ashr T %x, %n", |p| Some((p.signed().0 >> p.amount()) as u128));
}

#[test]
fn comparisons() {
    check("i1", "%r = icmp eq T %x, %y", |p| Some((p.x == p.y).into()));
    check("i1", "%r = icmp ule T %x, %y", |p| Some((p.x <= p.y).into()));
    check("i1", "%r = icmp sgt T %x, %y", |p| Some((p.signed().0 > p.signed().1).into()));
    check("T", "%r = call T @llvm.smin.T(T %x, T %y)", |p| Some(p.signed().0.min(p.signed().1) as u128));
    check("T", "%r = call T @llvm.umax.T(T %x, T %y)", |p| Some(p.x.max(p.y)));
    check("i8", "%r = call i8 @llvm.scmp.i8.T(T %x, T %y)", |p| Some((p.signed().0.cmp(&p.signed().1) as u8).into()));
    check(
        "i8",
        "switch T %x, label %other [ T -1, label %ones T 1, label %one ]
         ones: br label %other
         one: br label %other
         other: %r = phi i8 [ 1, %one ], [ 2, %ones ], [ 3, %0 ]",
        |p| Some([1, p.mask()].iter().position(|&case| case == p.x).unwrap_or(2) as u128 + 1),
    );
}

#[test]
fn bit_operations() {
    check("T", "%r = call T @llvm.ctpop.T(T %x)", |p| Some(p.x.count_ones().into()));
    check("T", "%r = call T @llvm.ctlz.T(T %x, i1 false)", |p| Some((p.x.leading_zeros() + p.bits - 128).into()));
    check("T", "%r = call T @llvm.cttz.T(T %x, i1 false)", |p| Some(p.x.trailing_zeros().min(p.bits).into()));
    check("T", "%r = call T @llvm.bitreverse.T(T %x)", |p| Some(p.x.reverse_bits() >> (128 - p.bits)));
    check("T", "%r = call T @llvm.abs.T(T %x, i1 false)", |p| Some(p.signed().0.unsigned_abs()));
    check("T", "%r = call T @llvm.fshl.T(T %x, T -1, T %y)", |p| Some(!(!p.x << p.amount())));
    check("T", "%r = call T @llvm.fshr.T(T %x, T %x, T %y)", |p| {
        Some(p.x >> p.amount() | p.x << 1 << (p.bits - 1 - p.amount()))
    });
    expect_value("i48", "call i48 @llvm.bswap.i48(i48 u0x010203040506)", &[0x0403_0201, 0x0605]);
}

#[test]
fn overflow_and_saturation() {
    let flag = |name| {
        format!("%s = call {{T, i1}} @llvm.{name}.with.overflow.T(T %x, T %y)\n%r = extractvalue {{T, i1}} %s, 1")
    };
    check("i1", &flag("sadd"), |p| p.signed_overflow(i128::checked_add));
    check("i1", &flag("ssub"), |p| p.signed_overflow(i128::checked_sub));
    check("i1", &flag("smul"), |p| p.signed_overflow(i128::checked_mul));
    check("i1", &flag("uadd"), |p| p.unsigned_overflow(u128::checked_add));
    check("i1", &flag("usub"), |p| p.unsigned_overflow(u128::checked_sub));
    check("i1", &flag("umul"), |p| p.unsigned_overflow(u128::checked_mul));
    check("T", "%r = call T @llvm.sadd.sat.T(T %x, T %y)", |p| p.clamped(i128::saturating_add));
    check("T", "%r = call T @llvm.ssub.sat.T(T %x, T %y)", |p| p.clamped(i128::saturating_sub));
    check("T", "%r = call T @llvm.uadd.sat.T(T %x, T %y)", |p| Some(p.x.saturating_add(p.y).min(p.mask())));
    check("T", "%r = call T @llvm.usub.sat.T(T %x, T %y)", |p| Some(p.x.saturating_sub(p.y)));
}

#[test]
fn conversions() {
    check("float", "%r = uitofp T %x to float", |p| Some((p.x as f32).to_bits().into()));
    check("double", "%r = sitofp T %x to double", |p| Some((p.signed().0 as f64).to_bits().into()));
    let doubled = "%f = sitofp T %x to double\n%g = fmul double %f, 2.5";
    check("T", &format!("{doubled}\n%r = call T @llvm.fptosi.sat.T.f64(double %g)"), |p| {
        p.clamped(|x, _| (x as f64 * 2.5) as i128)
    });
    check("T", &format!("{doubled}\n%r = call T @llvm.fptoui.sat.T.f64(double %g)"), |p| {
        Some(((p.signed().0 as f64 * 2.5) as u128).min(p.mask()))
    });
    check("i128", "%w = sext T %x to i200\n%r = trunc i200 %w to i128", |p| Some(p.signed().0 as u128));
}

#[test]
fn division_of_four_limbs() {
    let code = "%a = zext T %x to i256\n%b = zext T %y to i256\n%p2 = mul i256 %a, %b\n%c = lshr i256 %b, 1
                %d = add i256 %p2, %c\n%e = udiv i256 %d, %b\n%r = trunc i256 %e to T";
    check("T", code, |p| Some(p.x).filter(|_| p.y != 0));
}
