//! The launch that a file states, and its result as text.

use crate::reimport;
use crate::tools::Outcome;
use warpline::ir::{self, Module, Type};
use warpline::run::{Launch, interpret};
use warpline::{Artifact, Diagnostics, Target};

/// One workgroup of `@main`.
pub struct StatedLaunch {
    launch: Launch,
    /// The type of each buffer's elements.
    types: Vec<Type>,
    /// Every buffer afterwards, then what was printed; or the error.
    pub result: String,
}

impl StatedLaunch {
    /// An argument is a buffer, as in `f32[1 2.5]`, or else the bytes of its numbers, as in `i32 7` or `i32 1 2`.
    pub fn parse(threads: Option<&str>, arguments: &str, result: &str) -> Outcome<Self> {
        let threads = threads.map_or(Ok(1), str::parse).map_err(|_| "`threads` takes a number")?;
        let (mut launch, mut types) = (Launch::new("main", [1; 3], [threads, 1, 1]), Vec::new());
        for argument in arguments.split_terminator(',') {
            let mut words = argument.split([' ', '[', ']']).filter(|word| !word.is_empty());
            let ty = words.next().and_then(Type::from_name).ok_or(format!("`{argument}` starts with no type"))?;
            let bytes = words.map(|word| encode(ty, word).ok_or(format!("`{word}` is no {ty}")));
            let bytes = bytes.collect::<Outcome<Vec<_>>>()?.concat();
            if argument.contains('[') {
                launch.push_buffer(bytes);
                types.push(ty);
            } else {
                launch.push_bytes(&bytes);
            }
        }
        Ok(Self { launch, types, result: result.into() })
    }

    pub fn run(&self, module: &Module) -> String {
        self.describe(|launch| interpret(module, launch))
    }

    /// The result of a writer's code; `None` if nothing reads that target.
    pub fn run_code(&self, artifact: &Artifact) -> Option<String> {
        let interpreted = |module: &Module, mut launch| interpret(module, &mut launch).map(|()| launch);
        match artifact.reflection.target {
            Target::Wir => Some(
                self.describe(|launch| interpret(&ir::parse("out.wir", artifact.text().unwrap_or_default())?, launch)),
            ),
            Target::SpirV | Target::Wgsl => {
                Some(self.describe(|launch| reimport::launch(artifact, launch, interpreted)))
            }
            _ => None,
        }
    }

    fn describe(&self, run: impl FnOnce(&mut Launch) -> Result<(), Diagnostics>) -> String {
        let mut launch = self.launch.clone();
        if let Err(errors) = run(&mut launch) {
            return format!("error: {}", errors[0].message);
        }
        let buffers = self.types.iter().zip(&launch.buffers).map(|(&ty, bytes)| {
            let numbers = bytes.chunks(ty.bytes() as usize).map(|number| decode(ty, number));
            format!("{ty}[{}]", Vec::from_iter(numbers).join(" "))
        });
        let printed = (!launch.printed.is_empty()).then(|| format!("{:?}", launch.printed));
        Vec::from_iter(buffers.chain(printed)).join(", ")
    }
}

fn encode(ty: Type, word: &str) -> Option<Vec<u8>> {
    let bits = match ty {
        Type::F32 => word.parse::<f32>().ok()?.to_bits().into(),
        Type::F64 => word.parse::<f64>().ok()?.to_bits(),
        _ => word.parse::<i64>().ok().filter(|_| ty.is_int())? as u64,
    };
    Some(bits.to_le_bytes()[..ty.bytes() as usize].into())
}

fn decode(ty: Type, bytes: &[u8]) -> String {
    let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match ty {
        Type::F32 => f32::from_bits(bits as u32).to_string(),
        Type::F64 => f64::from_bits(bits).to_string(),
        _ => ty.signed(bits).to_string(),
    }
}
