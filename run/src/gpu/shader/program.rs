//! A program's shaders and pipelines, which are made when a launch first needs them, and launches of those.

use super::binder::Binder;
use super::handles::{Filtering, Handle};
use super::queue::{Queue, Records};
use super::state::State;
use super::{Allocation, Api, Resource, Shared};
use crate::gpu::layout::{self, Addressing, Layout};
use crate::request::Request;
use crate::runtime::driver::{Code, Loaded, Memory, Outcome, lock};
use crate::supplied::Values;
use crate::{Dispatch, check};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};
use warpline_lower::Artifact;
use warpline_lower::reflection::{BindingRole, KernelInfo};

/// A program that has this many variants, or a variant that has this many pipelines, starts again with none.
const MAX_KEPT: usize = 1024;

/// What a shader is compiled for.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Key {
    kernel: usize,
    block: [u32; 3],
    shared_bytes: u32,
    shared_bindings: Vec<Vec<u32>>,
}

/// A pipeline's constants, and which of its handles filter.
type PipelineKey = (Vec<(u32, u32)>, Vec<Filtering>);

/// A kernel as it is compiled for some launches.
struct Variant<A: Api> {
    artifact: Arc<Artifact>,
    /// The kernel's position in the artifact.
    kernel: usize,
    pipelines: FxHashMap<PipelineKey, A::Pipeline>,
    /// Its part in the program's state, once it has been launched with the buffer that holds that now.
    records: Option<Arc<Records<A>>>,
    /// What is bound in place of null, by binding.
    placeholders: FxHashMap<usize, A::Buffer>,
}

struct Kept<A: Api> {
    variants: FxHashMap<Key, Variant<A>>,
    state: State<A>,
}

pub struct Program<A: Api> {
    code: Arc<Code>,
    /// It is locked before the queue.
    kept: Mutex<Kept<A>>,
    device: Arc<Shared<A>>,
}

impl<A: Api> Program<A> {
    pub fn new(device: Arc<Shared<A>>, code: Arc<Code>) -> Self {
        Self { code, kept: Mutex::new(Kept { variants: FxHashMap::default(), state: State::new() }), device }
    }

    fn key(&self, kernel: usize, request: &Request) -> Key {
        if self.code.artifact.is_some() {
            return Key { kernel, ..Key::default() };
        }
        Key {
            kernel,
            block: request.block,
            shared_bytes: request.shared_bytes,
            shared_bindings: request.shared_bindings(),
        }
    }

    fn variant<'a>(&self, variants: &'a mut FxHashMap<Key, Variant<A>>, key: Key) -> Outcome<&'a mut Variant<A>> {
        if variants.len() >= MAX_KEPT + self.code.reflection.kernels.len() {
            variants.clear();
        }
        let entry = match variants.entry(key) {
            Entry::Occupied(entry) => return Ok(entry.into_mut()),
            Entry::Vacant(entry) => entry,
        };
        let key = entry.key();
        let (artifact, kernel) = match (&self.code.artifact, &self.code.module) {
            (Some(artifact), _) => (artifact.clone(), key.kernel),
            (None, Some((module, options))) => {
                let mut options = options.clone();
                options.only_kernel = Some(self.code.reflection.kernels[key.kernel].name.clone());
                options.workgroup_size = options.workgroup_size.or(Some(key.block));
                options.dynamic_shared_bytes = Some(key.shared_bytes);
                options.shared_bindings.extend_from_slice(&key.shared_bindings);
                (Arc::new(warpline_lower::lower(module.clone(), &options, &mut Default::default())?), 0)
            }
            (None, None) => unreachable!("a program is loaded from an artifact or from a module"),
        };
        let (pipelines, placeholders) = Default::default();
        Ok(entry.insert(Variant { artifact, kernel, pipelines, records: None, placeholders }))
    }

    /// Checks a launch against the code that it will run, and lays it out.
    fn lay_out(
        &self,
        artifact: &Artifact,
        kernel: &KernelInfo,
        request: &Request,
        dispatch: &Dispatch,
    ) -> Outcome<Layout> {
        let device = &self.device.description;
        let values = check::launch(artifact.reflection.target, kernel, request)?;
        check::device(device, &artifact.reflection, kernel, request, &values)?;
        let tag_of = |buffer: usize| dispatch.arrays[buffer].memory::<Allocation<A>>().tag;
        let address_of = |buffer: usize| dispatch.arrays[buffer].memory::<Allocation<A>>().address().unwrap_or(0);
        let addressing = if layout::takes_addresses(&artifact.reflection) {
            Addressing::Device(&address_of)
        } else {
            Addressing::Tags(&tag_of)
        };
        let layout =
            Layout::new(kernel, (request, &values), device.max_buffer_bytes & !(super::PADDING - 1), addressing)?;
        for (binding, parts) in kernel.bindings.iter().zip(&layout.parts) {
            let len = if binding.role == BindingRole::PushConstants { 0 } else { layout::span(parts) };
            check::binding(device, binding, layout::padded(kernel, binding, len))?;
        }
        Ok(layout)
    }
}

/// Push constants that were given as an array must come back to the host, which waits for them.
fn fetch_push_constants<A: Api>(
    queue: &mut Queue<A>,
    kernel: &KernelInfo,
    layout: &mut Layout,
    dispatch: &Dispatch,
) -> Outcome {
    for (position, binding) in kernel.bindings.iter().enumerate() {
        if let (BindingRole::PushConstants, [part]) = (binding.role, &layout.parts[position][..]) {
            let mut bytes = vec![0; layout::padded(kernel, binding, 0) as usize];
            queue.read(&dispatch.arrays[part.allocation].memory::<Allocation<A>>().buffer, part.start, &mut bytes)?;
            layout.inline.push((position, bytes));
        }
    }
    Ok(())
}

/// Gives a variant its part in the program's state.
fn attach<A: Api>(kept: &mut Kept<A>, queue: &mut Queue<A>, key: &Key) -> Outcome {
    let Some(Variant { artifact, kernel, records: None, .. }) = kept.variants.get(key) else { return Ok(()) };
    let (artifact, position) = (artifact.clone(), *kernel);
    let kernel = &artifact.reflection.kernels[position];
    let binding = kernel.bindings.iter().find(|binding| binding.role == BindingRole::State);
    let (Some(binding), Some(state)) = (binding, &kernel.state) else { return Ok(()) };
    let size = layout::padded(kernel, binding, 0);
    if kept.state.must_grow(size) {
        kept.variants.values_mut().for_each(|variant| variant.records = None);
    }
    let records = kept.state.attach(queue, &artifact, &state.globals, size)?;
    kept.variants.get_mut(key).into_iter().for_each(|variant| variant.records = Some(records.clone()));
    Ok(())
}

impl<A: Api> Loaded for Program<A> {
    fn launch(&self, kernel: usize, request: &Request, _: &Values, dispatch: &Dispatch) -> Outcome {
        let (key, kept) = (self.key(kernel, request), &mut *lock(&self.kept));
        let variant = self.variant(&mut kept.variants, key.clone())?;
        let artifact = variant.artifact.clone();
        let kernel = &artifact.reflection.kernels[variant.kernel];
        let mut layout = self.lay_out(&artifact, kernel, request, dispatch)?;

        let queue = &mut *lock(&self.device.queue);
        fetch_push_constants(queue, kernel, &mut layout, dispatch)?;
        attach(kept, queue, &key)?;
        let Variant { pipelines, records, placeholders, .. } = kept.variants.get_mut(&key).expect("it was just made");
        if pipelines.len() >= MAX_KEPT {
            pipelines.clear();
        }
        let mut binder = Binder::new(queue, dispatch, self.device.description.binding_alignment);
        let handles =
            kernel.handles.iter().map(|info| binder.handle(kernel, info, request)).collect::<Outcome<Vec<_>>>()?;
        let pipeline =
            match pipelines.entry((layout.constants.by_id.clone(), handles.iter().map(Handle::filtering).collect())) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(binder.queue.api()?.pipeline(&artifact, kernel, &layout.constants, &handles)?)
                }
            };

        let mut resources = SmallVec::<[_; 8]>::new();
        for (position, (binding, parts)) in kernel.bindings.iter().zip(&layout.parts).enumerate() {
            let size = layout::padded(kernel, binding, layout::span(parts));
            resources.push(match (binding.role, &*records) {
                _ if let Some((_, bytes)) = layout.inline.iter().find(|it| it.0 == position) => Resource::Bytes(bytes),
                (BindingRole::State, Some(records)) => Resource::Buffer(records.state.clone(), 0..size),
                _ if parts.is_empty() => match placeholders.entry(position) {
                    Entry::Occupied(entry) => Resource::Buffer(entry.get().clone(), 0..size),
                    Entry::Vacant(entry) => Resource::Buffer(entry.insert(binder.queue.buffer(size)?).clone(), 0..size),
                },
                _ => binder.bind(parts, size, !binding.read_only)?,
            });
        }
        if let Some(records) = records.as_ref().filter(|records| records.ranges != [None, None]) {
            binder.queue.expect(records)?;
        }
        let size =
            |handle: &Handle<A>| if let Handle::Image(image) = handle { image.texture.bytes() as u64 } else { 0 };
        let launch = |api: &mut A| api.dispatch(pipeline, kernel, &resources, &handles, request.grid, dispatch.timed);
        let ticks = binder.queue.record(handles.iter().map(size).sum(), launch)?;
        binder.copy_back()?;
        queue.launched(ticks)
    }

    fn compile(&self, kernel: usize, request: &Request) -> Outcome<Option<Arc<Artifact>>> {
        Ok(Some(self.variant(&mut lock(&self.kept).variants, self.key(kernel, request))?.artifact.clone()))
    }

    fn write_global(&self, name: &str, bytes: &[u8]) -> Outcome {
        let global = check::writable(&self.code.reflection, name, bytes)?;
        lock(&self.kept).state.write(&mut lock(&self.device.queue), global, bytes)
    }

    fn read_global(&self, name: &str) -> Outcome<Vec<u8>> {
        let global = check::readable(&self.code.reflection, name)?;
        lock(&self.kept).state.read(&mut lock(&self.device.queue), &self.code, global)
    }

    fn reset(&self) {
        let kept = &mut *lock(&self.kept);
        kept.state = State::new();
        kept.variants.values_mut().for_each(|variant| variant.records = None);
    }
}
