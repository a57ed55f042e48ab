//! Typed arrays, and how two of them may differ.

use half::f16;

/// An element type, named as NumPy names it: `u4` is a 32-bit unsigned integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dtype {
    kind: char,
    pub size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

#[derive(Clone, Debug)]
pub struct Array {
    pub dtype: Dtype,
    pub bytes: Vec<u8>,
}

impl Number {
    pub fn int(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl Dtype {
    pub fn named(name: &str) -> Self {
        match name.as_bytes() {
            [kind @ (b'i' | b'u' | b'f'), size @ (b'1' | b'2' | b'4' | b'8')] => {
                Self { kind: char::from(*kind), size: usize::from(size - b'0') }
            }
            _ => panic!("`{name}` is no dtype"),
        }
    }

    fn encode(self, number: Number) -> impl Iterator<Item = u8> {
        let bits = match (self.kind, self.size) {
            ('f', 2) => f16::from_f64(number.float()).to_bits().into(),
            ('f', 4) => (number.float() as f32).to_bits().into(),
            ('f', _) => number.float().to_bits(),
            _ => number.int() as u64,
        };
        bits.to_le_bytes().into_iter().take(self.size)
    }

    fn decode(self, bytes: &[u8]) -> Number {
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.size;
        match (self.kind, self.size) {
            ('f', 2) => Number::Float(f16::from_bits(bits as u16).into()),
            ('f', 4) => Number::Float(f32::from_bits(bits as u32).into()),
            ('f', _) => Number::Float(f64::from_bits(bits)),
            ('i', _) => Number::Int(((bits << unused) as i64 >> unused).into()),
            _ => Number::Int(bits.into()),
        }
    }

    pub fn numbers(self, bytes: &[u8]) -> impl Iterator<Item = Number> {
        bytes.chunks(self.size).map(move |element| self.decode(element))
    }

    /// Integers must be equal; floats must be within `tolerance` of the largest expected value.
    pub fn compare(self, got: &[u8], expected: &[u8], tolerance: f64) -> Result<(), String> {
        if got.len() != expected.len() {
            return Err(format!(" has {} bytes, expected {}", got.len(), expected.len()));
        }
        let magnitudes = self.numbers(expected).map(|number| number.float().abs());
        let allowed = tolerance * magnitudes.filter(|magnitude| magnitude.is_finite()).fold(0.0, f64::max);
        let pairs = self.numbers(got).zip(self.numbers(expected)).enumerate();
        let mut wrong = pairs.filter(|&(_, pair)| match pair {
            (Number::Float(a), Number::Float(b)) => !(a == b || (a - b).abs() <= allowed || a.is_nan() && b.is_nan()),
            (a, b) => a != b,
        });
        match wrong.next() {
            Some((at, (a, b))) => Err(format!("[{at}] is {a:?}, expected {b:?} ({} differ)", wrong.count() + 1)),
            None => Ok(()),
        }
    }
}

impl Array {
    pub fn new(dtype: &str, numbers: impl IntoIterator<Item = Number>) -> Self {
        let dtype = Dtype::named(dtype);
        Self { dtype, bytes: numbers.into_iter().flat_map(|number| dtype.encode(number)).collect() }
    }

    pub fn numbers(&self) -> impl Iterator<Item = Number> {
        self.dtype.numbers(&self.bytes)
    }
}
