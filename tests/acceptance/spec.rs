//! A case's `check:` line: a call of `launch` in Python's syntax. docs/testing.md lists its vocabulary.

use crate::data::{Array, Dtype, Number};
use warpline::run::{Arg, Launch};

/// A launch, and what is expected of it.
#[derive(Clone)]
pub struct Spec {
    pub launch: Launch,
    /// One for each of the launch's buffers.
    pub dtypes: Vec<Dtype>,
    /// Other source files of the program, by stem.
    pub link: Vec<String>,
    /// What a device may lack; see [`Host::refusal`](crate::hosts::Host::refusal).
    pub needs: String,
    pub tolerance: f64,
    /// The final contents of buffers, by position, where no CPU run gives them.
    pub expect: Vec<(usize, Vec<u8>)>,
    /// If the kernel must trap: words of the error.
    pub trap: Option<String>,
}

#[derive(Clone, Debug)]
enum Value {
    Number(Number),
    Text(String),
    List(Vec<Value>),
    /// `name=value` among arguments, or `key: value` in braces.
    Pair(Box<Value>, Box<Value>),
    Array(Array),
    Arg(Arg),
}

impl Value {
    fn number(&self) -> Number {
        let Self::Number(number) = self else { panic!("expected a number, found {self:?}") };
        *number
    }

    fn count(&self) -> usize {
        self.number().int() as usize
    }

    fn text(&self) -> &str {
        let Self::Text(text) = self else { panic!("expected a string, found {self:?}") };
        text
    }

    fn array(&self) -> &Array {
        let Self::Array(array) = self else { panic!("expected an array, found {self:?}") };
        array
    }

    fn items(&self) -> &[Value] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    fn pair(&self) -> (&Value, &Value) {
        let Self::Pair(key, value) = self else { panic!("expected a key and a value, found {self:?}") };
        (key, value)
    }

    fn dimensions(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.items().get(axis).map_or(1, |size| size.count() as u32))
    }
}

struct Reader<'a> {
    rest: &'a str,
    random: fastrand::Rng,
    spec: Spec,
}

impl Spec {
    /// Reads the call. `kernel` is the kernel's name unless the call gives another. A mistake in it panics.
    pub fn parse(call: &str, kernel: &str) -> Self {
        let launch = Launch::new(kernel, [1; 3], [1; 3]);
        let (dtypes, link, needs, expect) = Default::default();
        let spec = Self { launch, dtypes, link, needs, tolerance: 2e-4, expect, trap: None };
        let mut reader = Reader { rest: call, random: fastrand::Rng::with_seed(1), spec };
        assert!(reader.eat("launch("), "expected `launch(` in `{call}`");
        [reader.spec.launch.grid, reader.spec.launch.block] = [(); 2].map(|()| reader.item().dimensions());
        while !reader.eat(")") {
            let (value, spec) = (reader.item(), &mut reader.spec);
            match value {
                Value::Pair(name, value) => spec.set(name.text(), &value),
                Value::Arg(arg) => spec.launch.args.push(arg),
                other => {
                    let buffer = spec.add_buffer(other.array());
                    spec.launch.args.push(Arg::Buffer(buffer));
                }
            }
        }
        reader.spec
    }

    fn add_buffer(&mut self, array: &Array) -> usize {
        self.launch.buffers.push(array.bytes.clone());
        self.dtypes.push(array.dtype);
        self.dtypes.len() - 1
    }

    fn set(&mut self, name: &str, value: &Value) {
        let arrays = || value.items().iter().map(Value::pair).map(|(key, data)| (key, data.array().bytes.clone()));
        match name {
            "kernel" => self.launch.kernel = value.text().into(),
            "shared" => self.launch.shared_bytes = value.count() as u32,
            "globals" => self.launch.globals = arrays().map(|(name, bytes)| (name.text().into(), bytes)).collect(),
            "link" => self.link = value.text().split(' ').map(String::from).collect(),
            "needs" => self.needs = value.text().into(),
            "tolerance" => self.tolerance = value.number().float(),
            "expect" => self.expect = arrays().map(|(buffer, bytes)| (buffer.count(), bytes)).collect(),
            "trap" => self.trap = Some(value.text().into()),
            _ => panic!("`launch` has no option `{name}`"),
        }
    }
}

impl<'a> Reader<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        taken
    }

    fn list(&mut self, close: &str) -> Vec<Value> {
        std::iter::from_fn(|| (!self.eat(close)).then(|| self.item())).collect()
    }

    fn item(&mut self) -> Value {
        let mut item = self.product();
        if self.eat("=") || self.eat(":") {
            item = Value::Pair(item.into(), self.product().into());
        }
        self.eat(",");
        item
    }

    fn product(&mut self) -> Value {
        let mut value = self.atom();
        loop {
            value = if self.eat("*") {
                Value::Number(Number::Int(value.number().int() * self.atom().number().int()))
            } else if self.eat(".astype(") {
                Value::Array(Array::new(self.list(")")[0].text(), value.array().numbers()))
            } else if self.eat(".view(") {
                Value::Array(Array { dtype: Dtype::named(self.list(")")[0].text()), ..value.array().clone() })
            } else {
                return value;
            };
        }
    }

    fn atom(&mut self) -> Value {
        if let Some((_, close)) = [("(", ")"), ("[", "]"), ("{", "}")].into_iter().find(|(open, _)| self.eat(open)) {
            return Value::List(self.list(close));
        }
        if self.eat("\"") {
            let text = self.take_while(|c| c != '"');
            self.eat("\"");
            return Value::Text(text.into());
        }
        self.rest = self.rest.trim_start();
        let word = self.take_while(|c| c.is_alphanumeric() || "_-.".contains(c));
        assert!(!word.is_empty(), "cannot read `{}`", self.rest);
        if let Ok(int) = word.strip_prefix("0x").map_or(word.parse(), |digits| i128::from_str_radix(digits, 16)) {
            Value::Number(Number::Int(int))
        } else if let Ok(float) = word.parse() {
            Value::Number(Number::Float(float))
        } else if self.eat("(") {
            let arguments = self.list(")");
            self.call(word, &arguments)
        } else {
            Value::Text(word.into())
        }
    }

    fn call(&mut self, function: &str, arguments: &[Value]) -> Value {
        let random = &mut self.random;
        let mut below = |count: usize, limit: usize| Vec::from_iter((0..count).map(|_| random.i128(0..limit as i128)));
        let ints = |dtype, values: Vec<i128>| Value::Array(Array::new(dtype, values.into_iter().map(Number::Int)));
        match (function, arguments) {
            ("words", [count]) => ints("u4", below(count.count(), 1 << 32)),
            ("octets", [count]) => ints("u1", below(count.count(), 256)),
            ("below", [count, limit]) => ints("i4", below(count.count(), limit.count())),
            ("zeros", [count, dtype @ ..]) => ints(dtype.first().map_or("f4", Value::text), vec![0; count.count()]),
            ("offsets", [rows, total]) => {
                let mut offsets = [below(rows.count() - 1, total.count()), vec![0, total.number().int()]].concat();
                offsets.sort_unstable();
                ints("i4", offsets)
            }
            ("floats", [count, range @ ..]) => {
                let [low, high] =
                    if let [low, high] = range { [low, high].map(|end| end.number().float()) } else { [-1.0, 1.0] };
                let numbers = (0..count.count()).map(|_| Number::Float(low + (high - low) * self.random.f64()));
                Value::Array(Array::new("f4", numbers))
            }
            ("array", [items, dtype]) => {
                Value::Array(Array::new(dtype.text(), items.items().iter().map(Value::number)))
            }
            ("pointer", [array]) => Value::Arg(Arg::Buffer(self.spec.add_buffer(array.array()))),
            ("struct", fields) => Value::Arg(structure(fields)),
            ("buffer", [position]) => Value::Arg(Arg::Buffer(position.count())),
            ("null", []) => Value::Arg(Arg::Bytes(vec![0; 8])),
            (scalar, [value]) if scalar.starts_with(['i', 'u', 'f']) => {
                let bits: usize = scalar[1..].parse().expect("a scalar type, such as i32");
                Value::Arg(Arg::Bytes(Array::new(&format!("{}{}", &scalar[..1], bits / 8), [value.number()]).bytes))
            }
            _ => panic!("there is no function `{function}` of {} arguments", arguments.len()),
        }
    }
}

/// The fields' bytes, with no padding between them.
fn structure(fields: &[Value]) -> Arg {
    let (mut bytes, mut buffers) = (Vec::new(), Vec::new());
    for field in fields {
        match field {
            Value::Arg(Arg::Buffer(buffer)) => {
                buffers.push((bytes.len() as u32, *buffer));
                bytes.extend([0; 8]);
            }
            Value::Arg(Arg::Bytes(scalar)) => bytes.extend(scalar),
            array => bytes.extend(&array.array().bytes),
        }
    }
    if buffers.is_empty() { Arg::Bytes(bytes) } else { Arg::Struct { bytes, buffers } }
}
