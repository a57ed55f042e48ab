//! Loaded programs, their kernels, and launches of those.

use super::driver::{Code, Loaded, Outcome};
use super::{Array, Device};
use crate::request::{Request, addresses};
use crate::supplied::{self, Values};
use crate::usage::{self, Accesses};
use crate::{Arg, Texture, check};
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use warpline_ir::{Diagnostic, Place, Type};
use warpline_lower::reflection::{GlobalInfo, KernelInfo, ParamInfo};
use warpline_lower::{Artifact, Target};

/// Kernels on a device, and the globals and the heap that they share from launch to launch. Clones are the same program.
#[derive(Clone)]
pub struct Program(Arc<Shared>);

struct Shared {
    // Before the device, so that it is dropped first.
    loaded: Box<dyn Loaded>,
    code: Arc<Code>,
    /// For each kernel, how it accesses the buffer of each parameter.
    accesses: Vec<OnceLock<Vec<Option<Accesses>>>>,
    device: Device,
}

impl Program {
    pub(super) fn new(device: Device, loaded: Box<dyn Loaded>, code: Arc<Code>) -> Self {
        let accesses = code.reflection.kernels.iter().map(|_| OnceLock::new()).collect();
        Self(Arc::new(Shared { loaded, code, accesses, device }))
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Its kernels.
    pub fn kernels(&self) -> impl ExactSizeIterator<Item = Kernel> {
        (0..self.0.code.reflection.kernels.len()).map(|position| Kernel { program: self.clone(), position })
    }

    /// The kernel with this name in the source.
    pub fn kernel(&self, name: &str) -> Outcome<Kernel> {
        Ok(Kernel { program: self.clone(), position: check::find_kernel(&self.0.code.reflection, name)? })
    }

    /// The code, if one artifact serves every launch.
    pub fn artifact(&self) -> Option<&Artifact> {
        self.0.code.artifact.as_deref()
    }

    /// The globals that the host can read.
    pub fn globals(&self) -> &[GlobalInfo] {
        &self.0.code.reflection.globals
    }

    /// Queues a write over the start of an externally initialised global.
    pub fn write_global(&self, name: &str, bytes: &[u8]) -> Outcome {
        self.0.loaded.write_global(name, bytes)
    }

    /// [Waits](Device::synchronize) for the device, and copies a global.
    pub fn read_global(&self, name: &str) -> Outcome<Vec<u8>> {
        self.device().synchronize()?;
        self.0.loaded.read_global(name)
    }

    pub(crate) fn reset(&self) {
        self.0.loaded.reset();
    }
}

/// The grid and the arguments of a launch. It can be launched many times.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dispatch {
    /// Workgroups in each dimension.
    pub grid: [u32; 3],
    /// Threads of a workgroup in each dimension.
    pub block: [u32; 3],
    /// The size of dynamic shared memory.
    pub shared_bytes: u32,
    /// One for each parameter, but for the sizes of bindings and the overrides. For a uniform buffer or for push
    /// constants, [`Arg::Bytes`] are the contents.
    pub args: Vec<Arg>,
    /// The arrays that arguments name by their positions.
    pub arrays: Vec<Array>,
    /// Values for overrides, by name or id. The others keep their defaults.
    pub overrides: Vec<(String, f64)>,
    /// Whether to measure how long the kernel runs, for [`Device::take_elapsed`].
    pub timed: bool,
    /// On the interpreter, a limit on steps in place of the program's own.
    pub max_steps: Option<u64>,
    /// On the interpreter, whether the first [warning](Device::take_warnings) is an error instead.
    pub strict: bool,
}

impl Dispatch {
    /// A launch with no arguments so far.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        let (args, arrays, overrides) = Default::default();
        Self { grid, block, shared_bytes: 0, args, arrays, overrides, timed: false, max_steps: None, strict: false }
    }

    /// Adds an array as the next argument.
    pub fn push_array(&mut self, array: &Array) -> &mut Self {
        self.args.push(Arg::Buffer(self.arrays.len()));
        self.arrays.push(array.clone());
        self
    }

    /// Adds a texture as the next argument. Its texels are in the array, and what the kernel stores goes there.
    pub fn push_texture(&mut self, texture: Texture, texels: &Array) -> &mut Self {
        self.args.push(Arg::Texture { buffer: self.arrays.len(), texture });
        self.arrays.push(texels.clone());
        self
    }

    /// Adds a scalar or a struct as the next argument.
    pub fn push_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.args.push(Arg::Bytes(bytes.to_vec()));
        self
    }
}

/// One kernel of a program, which it keeps alive.
#[derive(Clone)]
pub struct Kernel {
    program: Program,
    position: usize,
}

impl Kernel {
    fn info(&self) -> &KernelInfo {
        &self.program.0.code.reflection.kernels[self.position]
    }

    /// The program that it is in.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Its name in the source.
    pub fn name(&self) -> &str {
        &self.info().name
    }

    /// Where it is in the source, if it was loaded from a module.
    pub fn place(&self) -> Option<Place> {
        let (module, _) = self.program.0.code.module.as_ref()?;
        module.symbol_place(module.function_named(self.name())?)
    }

    /// The parameters that a launch has arguments for.
    pub fn params(&self) -> &[ParamInfo] {
        supplied::explicit(&self.info().params)
    }

    /// The workgroup size that its source or its options state, given a launch's overrides.
    pub fn block(&self, overrides: &[(String, f64)]) -> Outcome<Option<[u32; 3]>> {
        let &[x, y, z] = &self.info().workgroup_size[..] else {
            return Ok(self.program.0.code.module.as_ref().and_then(|(_, options)| options.workgroup_size));
        };
        let values = Values::new(self.info(), overrides)?;
        let (x, y, z) = (values.of_setting(x)?, values.of_setting(y)?, values.of_setting(z)?);
        Ok(x.zip(y).zip(z).map(|((x, y), z)| [x, y, z]))
    }

    /// The size of dynamic shared memory that its options state, or 0.
    pub fn shared_bytes(&self) -> u32 {
        let stated = self.program.0.code.module.as_ref().map(|(_, options)| options.dynamic_shared_bytes);
        let fixed = || self.info().dynamic_shared_bytes.filter(|size| size.is_fixed()).map(|size| size.value);
        stated.unwrap_or_else(fixed).unwrap_or(0)
    }

    /// The type that it computes with behind a pointer parameter, if elements of type `given` are then a mistake beyond
    /// doubt. Pointers have no element type, so only a module's code can show that.
    pub fn other_element_type(&self, param: usize, given: Type, is_signed: bool) -> Option<Type> {
        let (module, _) = self.program.0.code.module.as_ref()?;
        let find =
            || module.function_named(self.name()).map_or_else(Vec::new, |func| usage::accesses(&module[func].body));
        self.program.0.accesses[self.position].get_or_init(find).get(param)?.as_ref()?.other_than(given, is_signed)
    }

    /// Checks a launch and queues it. A launch that is refused changes nothing. Its trap, and what it prints, arrive at
    /// the next [wait](Device::synchronize). This waits only if the queue is full.
    pub fn launch(&self, dispatch: &Dispatch) -> Outcome {
        let dispatch = &*self.with_contents_in_arrays(dispatch)?;
        let (request, values) = self.request(dispatch)?;
        self.program.0.loaded.launch(self.position, &request, &values, dispatch)
    }

    /// Only a shader can take a binding's contents among its commands.
    fn with_contents_in_arrays<'a>(&self, original: &'a Dispatch) -> Outcome<Cow<'a, Dispatch>> {
        let (device, mut dispatch) = (self.program.device(), Cow::Borrowed(original));
        if matches!(device.kind().target(), Target::Ptx | Target::Wir) {
            for (position, (param, arg)) in self.info().params.iter().zip(&original.args).enumerate() {
                if let Some(bytes) = supplied::inline_contents(param, arg) {
                    let Dispatch { args, arrays, .. } = dispatch.to_mut();
                    args[position] = Arg::Buffer(arrays.len());
                    arrays.push(device.array(bytes)?);
                }
            }
        }
        Ok(dispatch)
    }

    /// The code that this launch would run, which is made now and kept. The interpreter has none.
    pub fn compile(&self, dispatch: &Dispatch) -> Outcome<Option<Arc<Artifact>>> {
        self.program.0.loaded.compile(self.position, &self.request(dispatch)?.0)
    }

    fn request<'a>(&'a self, dispatch: &'a Dispatch) -> Outcome<(Request<'a>, Values)> {
        let (device, reflection) = (self.program.device(), &self.program.0.code.reflection);
        let request = Request {
            kernel: self.name(),
            grid: dispatch.grid,
            block: dispatch.block,
            shared_bytes: dispatch.shared_bytes,
            args: &dispatch.args,
            overrides: &dispatch.overrides,
            buffers: dispatch.arrays.iter().map(|array| array.extent(&dispatch.arrays)).collect(),
        };
        let values = check::launch(reflection.target, self.info(), &request)?;
        if let Some(foreign) = dispatch.arrays.iter().position(|array| array.device() != device) {
            let names_it = |arg: &Arg| addresses(arg).iter().any(|&(_, buffer)| buffer == foreign);
            let param = dispatch.args.iter().position(names_it).map(|position| &self.params()[position].name);
            let what = param.map_or("an array".into(), |name| format!("the array of parameter `{name}`"));
            let theirs = dispatch.arrays[foreign].device();
            let error = format!("{what} is on another device, {theirs:?}, than `{}`, on {device:?}", self.name());
            return Err(Diagnostic::error(error).help("make it with the device that loaded the kernel").into());
        }
        check::device(&device.0.description, reflection, self.info(), &request, &values)?;
        Ok((request, values))
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_list().entries(self.kernels()).finish()
    }
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "`{}` on {:?}", self.name(), self.program.device())
    }
}
