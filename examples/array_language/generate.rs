//! From one definition and its arguments' types to one IR function.

use crate::random;
use crate::syntax::{Expr, Kind, Program};
use warpline::ir::{self, Axis, Builder, FuncId, Imm, IntCond, Loc, Module, Op, Type, Value};
use warpline::{Diagnostic, Diagnostics, Place};

/// The language's types. An array holds floats, and is passed as its address and its length.
#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Int,
    Float,
    Array,
}

impl Sort {
    const ALL: [Sort; 3] = [Sort::Int, Sort::Float, Sort::Array];

    fn name(self) -> &'static str {
        ["int", "float", "array"][self as usize]
    }

    fn types(self) -> &'static [Type] {
        [&[Type::I32][..], &[Type::F32], &[Type::PTR, Type::I32]][self as usize]
    }
}

/// A generic function with its arguments' types. Its job key, such as `clamp(int,int,int)`, says both.
pub struct Instance<'a> {
    pub name: &'a str,
    pub sorts: Vec<Sort>,
}

impl<'a> Instance<'a> {
    pub fn from_key(key: &'a str) -> Option<Self> {
        let (name, sorts) = key.strip_suffix(')')?.split_once('(')?;
        let sort = |name| Sort::ALL.into_iter().find(|sort| sort.name() == name);
        Some(Self { name, sorts: sorts.split_terminator(',').map(sort).collect::<Option<_>>()? })
    }

    /// A function of integers alone yields an integer.
    fn result(&self) -> Sort {
        if self.sorts.iter().all(|&sort| sort == Sort::Int) { Sort::Int } else { Sort::Float }
    }

    /// Declares it as a deferred job. However many modules do, it is generated once.
    fn defer(&self, module: &mut Module) -> Result<FuncId, Diagnostics> {
        let key = format!("{}({})", self.name, Vec::from_iter(self.sorts.iter().map(|sort| sort.name())).join(","));
        let params = Vec::from_iter(self.sorts.iter().flat_map(|sort| sort.types()).copied());
        ir::defer(module, &key, &params, self.result().types())
    }
}

/// The kernel `(out, length, xs, xs_length)`: each element of `out` is `name(xs, i)`.
pub fn kernel(module: &mut Module, func: FuncId, name: &str) -> Result<(), Diagnostics> {
    let element = Instance { name, sorts: vec![Sort::Array, Sort::Int] }.defer(module)?;
    let mut b = Builder::define(&mut module[func]);
    let [out, length, xs, xs_length] = [0, 1, 2, 3].map(|position| b.arg(position));
    let (work, done, i) = (b.add_block(), b.add_block(), b.global_id(Axis::X));
    let inside = b.icmp(IntCond::Ult, i, length);
    b.branch(inside, work, done);
    b.switch_to(work);
    let (value, address) = (b.call(element, &[xs, xs_length, i], &[Type::F32]), b.ptr_add(out, i, 4));
    b.store(address, value);
    b.jump(done, &[]);
    b.switch_to(done);
    b.ret(&[]);
    Ok(())
}

/// Gives `func` the body of `instance`.
pub fn function(program: &Program, module: &mut Module, func: FuncId, instance: &Instance) -> Result<(), Diagnostics> {
    let Instance { name, sorts } = instance;
    let definition = program.functions.get(*name).filter(|definition| definition.params.len() == sorts.len());
    let definition =
        definition.ok_or_else(|| Diagnostic::error(format!("no `{name}` takes {} arguments", sorts.len())))?;
    module[func].file = module.intern(&program.file);
    // The function is built outside the module, which stays free to take declarations and strings.
    let mut function = module[func].clone();
    let b = Builder::define(&mut function);
    let mut args = b.params(b.entry()).iter().copied();
    let bind = |(name, sort): (_, &Sort)| (name, (*sort, args.by_ref().take(sort.types().len()).collect()));
    let names = definition.params.iter().map(String::as_str).zip(sorts).map(bind).collect();
    let mut generator = Generator { program, module, b, names };
    let result = generator.expr(&definition.body)?;
    let result = generator.number(&result, instance.result())?;
    generator.b.ret(&[result]);
    module[func] = function;
    Ok(())
}

/// A value of the language, and the IR values that it is made of.
type Typed = (Sort, Vec<Value>);

struct Generator<'a> {
    program: &'a Program,
    module: &'a mut Module,
    b: Builder<'a>,
    names: Vec<(&'a str, Typed)>,
}

impl Generator<'_> {
    fn expr(&mut self, expr: &Expr) -> Result<Typed, Diagnostics> {
        let args = match &expr.kind {
            Kind::Index(_, index) => vec![self.expr(index)?],
            Kind::Call(_, args) => args.iter().map(|arg| self.expr(arg)).collect::<Result<_, _>>()?,
            _ => Vec::new(),
        };
        self.b.loc = Loc::at(expr.line, expr.column);
        match &expr.kind {
            &Kind::Int(number) => Ok((Sort::Int, vec![self.b.int(Type::I32, number.into())])),
            &Kind::Float(number) => Ok((Sort::Float, vec![self.b.float(Type::F32, number.into())])),
            Kind::Name(name) => self.look_up(name),
            Kind::Index(name, _) => self.index(name, &args[0]),
            Kind::Call(name, _) => self.call(name, &args),
        }
    }

    fn look_up(&self, name: &str) -> Result<Typed, Diagnostics> {
        let found = self.names.iter().find(|(known, _)| *known == name);
        found.map(|(_, value)| value.clone()).ok_or_else(|| self.error(&format!("`{name}` is not a parameter")))
    }

    fn index(&mut self, name: &str, index: &Typed) -> Result<Typed, Diagnostics> {
        let (Sort::Array, array) = self.look_up(name)? else { return Err(self.error("only an array has elements")) };
        let index = self.number(index, Sort::Int)?;
        let message = self.module.intern(&format!("index %d is outside `{name}`, which has %d elements"));
        let b = &mut self.b;
        let (good, bad, inside) = (b.add_block(), b.add_block(), b.icmp(IntCond::Ult, index, array[1]));
        b.branch(inside, good, bad);
        b.switch_to(bad);
        b.op(Op::Raise, Type::VOID, &[index, array[1]], Imm::Text(message));
        b.switch_to(good);
        let address = b.ptr_add(array[0], index, 4);
        Ok((Sort::Float, vec![b.load(Type::F32, address)]))
    }

    fn call(&mut self, name: &str, args: &[Typed]) -> Result<Typed, Diagnostics> {
        let instance = Instance { name, sorts: args.iter().map(|(sort, _)| *sort).collect() };
        let sort = instance.result();
        let value = match (name, args, operator(name)) {
            ("len", [(Sort::Array, array)], _) => return Ok((Sort::Int, vec![array[1]])),
            ("random", [], _) => return Ok((Sort::Float, vec![random::next(self.module, &mut self.b)])),
            (_, [left, right], Some([on_ints, on_floats])) => {
                let (left, right) = (self.number(left, sort)?, self.number(right, sort)?);
                self.b.binary(if sort == Sort::Int { on_ints } else { on_floats }, left, right)
            }
            _ => {
                let values = Vec::from_iter(args.iter().flat_map(|(_, values)| values).copied());
                self.b.call(instance.defer(self.module)?, &values, sort.types())
            }
        };
        Ok((sort, vec![value]))
    }

    fn number(&mut self, (sort, values): &Typed, wanted: Sort) -> Result<Value, Diagnostics> {
        match (*sort, wanted) {
            (Sort::Int, Sort::Float) => Ok(self.b.convert(Op::SIntToFloat, Type::F32, values[0])),
            _ if *sort == wanted => Ok(values[0]),
            _ => Err(self.error(&format!("expected {}, found {}", wanted.name(), sort.name()))),
        }
    }

    fn error(&self, message: &str) -> Diagnostics {
        Diagnostic::error(message).at(Place::new(&self.program.file, self.b.loc.line, self.b.loc.column)).into()
    }
}

/// The opcodes for integers and for floats.
fn operator(name: &str) -> Option<[Op; 2]> {
    Some(match name {
        "+" => [Op::Add, Op::FAdd],
        "-" => [Op::Sub, Op::FSub],
        "*" => [Op::Mul, Op::FMul],
        "/" => [Op::SDiv, Op::FDiv],
        "min" => [Op::SMin, Op::FMin],
        "max" => [Op::SMax, Op::FMax],
        _ => return None,
    })
}
