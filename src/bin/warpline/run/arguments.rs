//! Reads `--arg` and `--global` against what the kernel takes.

use super::array::{Array, Loader};
use super::scalar::{Element, parse_parameter};
use super::texture;
use warpline::ir::{Body, FuncId, Layout, Module, Param, Role, Type};
use warpline::run::{Arg, Launch, Texture};
use warpline::{Diagnostic, Diagnostics};
use warpline_run::usage;

/// A pointer and an element count, as rustc passes a slice.
const SLICE: Layout = Layout { size: 16, align: 8 };

/// One buffer of a launch. The launch has its bytes meanwhile.
pub struct Buffer {
    /// `argN`, or `argN_K` for a struct's later buffers.
    pub name: String,
    pub array: Array,
    pub texture: Option<Texture>,
}

/// Gives the launch its arguments, and describes its buffers.
pub fn bind(
    module: &Module,
    kernel: FuncId,
    texts: &[String],
    loader: &mut Loader,
    launch: &mut Launch,
) -> Result<Vec<Buffer>, Diagnostics> {
    let (params, name, place) =
        (usage::explicit_params(&module[kernel]), module.name(kernel), module.symbol_place(kernel));
    let describe = |param: &Param| {
        let name = module.get_str(param.name).map(|name| format!("{name}: ")).unwrap_or_default();
        name + &param.by_value.map_or(param.ty.to_string(), |layout| format!("struct of {} bytes", layout.size))
    };
    if texts.len() != params.len() {
        let (wanted, plural) = (params.len(), if params.len() == 1 { "" } else { "s" });
        let error = Diagnostic::error(format!("`{name}` takes {wanted} argument{plural}, but got {}", texts.len()));
        let list: Vec<_> = params.iter().map(describe).collect();
        return Err(error.at(place).help(format!("give one --arg for each of ({})", list.join(", "))).into());
    }
    let mut binder = Binder { kernel: &module[kernel].body, loader, buffers: Vec::new(), position: 0 };
    let mut errors = Diagnostics::default();
    for (position, (param, text)) in params.iter().zip(texts).enumerate() {
        binder.position = position;
        match binder.argument(param, text) {
            Ok(arg) => launch.args.push(arg),
            Err(cause) => {
                errors
                    .push(Diagnostic::error(format!("argument {position} of `{name}` ({}): {cause}", describe(param))));
            }
        }
    }
    launch.buffers = binder.buffers.iter_mut().map(|buffer| std::mem::take(&mut buffer.array.bytes)).collect();
    errors.into_result().map(|()| binder.buffers)
}

/// The bytes for `--global name=text`.
pub fn global(module: &Module, name: &str, text: &str, loader: &mut Loader) -> Result<Vec<u8>, Diagnostics> {
    let refuse = |cause: String| Diagnostic::error(format!("--global {name}: {cause}"));
    let global = module.global_named(name).ok_or_else(|| refuse("the inputs have no such global".into()))?;
    let (bytes, size) = (loader.load(text).map_err(refuse)?.bytes, module[global].size);
    if bytes.len() as u64 > size {
        let error = refuse(format!("the global has {size} bytes, but the array has {}", bytes.len()));
        return Err(error.at(module.symbol_place(global)).help("check the array's dtype and shape").into());
    }
    Ok(bytes)
}

struct Binder<'a> {
    kernel: &'a Body,
    loader: &'a mut Loader,
    buffers: Vec<Buffer>,
    /// The argument that is being read.
    position: usize,
}

impl Binder<'_> {
    fn argument(&mut self, param: &Param, text: &str) -> Result<Arg, String> {
        if let (Some(Role::Texture { kind, .. }), Some(ty)) = (param.role, param.ty.as_texture()) {
            if text.starts_with('@') {
                let buffer = self.buffer(text)?;
                let texture = self.buffers[buffer].texture.ok_or_else(|| format!("`{text}` is no texture"))?;
                return Ok(Arg::Texture { buffer, texture });
            }
            let (texture, array) = texture::load(text, ty, kind, self.loader)?;
            let buffer = self.add(array);
            self.buffers[buffer].texture = Some(texture);
            return Ok(Arg::Texture { buffer, texture });
        }
        if param.ty == Type::SAMPLER {
            return text.parse().map(Arg::Sampler);
        }
        let size = param.by_value.map_or(param.ty.bytes(), |layout| layout.size);
        if let Some(fields) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            return self.structure(fields, param.by_value.unwrap_or(Layout { size, align: 1 }));
        }
        match param.ty {
            _ if let Some(layout) = param.by_value => self.by_value(text, layout),
            // What a binding holds is often a struct, which any dtype may stand for.
            _ if param.role.is_some() && names_buffer(text) => self.buffer(text).map(Arg::Buffer),
            ty if ty.is_ptr() || ty == Type::I64 && (names_buffer(text) || text == "null") => self.pointer(text),
            _ if names_buffer(text) => Err(format!("it takes a number, not the array `{text}`")),
            ty if text.split(',').count() != ty.lanes() as usize && ty.is_vector() => {
                Err(format!("it takes {} numbers, with commas between them", ty.lanes()))
            }
            ty => {
                let lanes = text.splitn(ty.lanes() as usize, ',').map(|lane| parse_parameter(ty.lane(), lane));
                Ok(Arg::Bytes(lanes.collect::<Result<Vec<_>, _>>()?.concat()))
            }
        }
    }

    fn pointer(&mut self, text: &str) -> Result<Arg, String> {
        if text == "null" || text == "0" {
            return Ok(Arg::Bytes(vec![0; 8]));
        }
        if !names_buffer(text) {
            return Err(format!("it takes a .npy file, an array such as zeros:f32:1024, or null; not `{text}`"));
        }
        let buffer = self.buffer(text)?;
        let given = self.buffers[buffer].array.element();
        let used =
            given.and_then(|given| usage::other_element_type(self.kernel, self.position, given.ty, given.signed));
        match used.zip(given) {
            Some((used, given)) => Err(format!(
                "the kernel uses {used} elements, but the dtype of `{text}` is {given}; convert it with `astype`, or \
                 pass its raw bytes with `view(\"u1\")`"
            )),
            _ => Ok(Arg::Buffer(buffer)),
        }
    }

    /// The position of a new buffer, or for `@N` of an earlier one.
    fn buffer(&mut self, text: &str) -> Result<usize, String> {
        let Some(earlier) = text.strip_prefix('@') else { return self.loader.load(text).map(|array| self.add(array)) };
        let found = self.buffers.iter().position(|buffer| buffer.name.strip_prefix("arg") == Some(earlier));
        found.ok_or_else(|| format!("`{text}` names no earlier argument that is a buffer"))
    }

    fn add(&mut self, array: Array) -> usize {
        let first = format!("arg{}", self.position);
        let name = match self.buffers.iter().position(|buffer| buffer.name == first) {
            Some(start) => format!("{first}_{}", self.buffers.len() - start),
            None => first,
        };
        self.buffers.push(Buffer { name, array, texture: None });
        self.buffers.len() - 1
    }

    fn by_value(&mut self, text: &str, layout: Layout) -> Result<Arg, String> {
        let advice = "give its bytes as a .npy file, or its fields as {x.npy,u32:5}";
        if !names_buffer(text) {
            return Err(format!("`{text}` is no struct; {advice}"));
        }
        let buffer = self.buffer(text)?;
        let array = &self.buffers[buffer].array;
        let fits = array.bytes.len() == layout.size as usize;
        if layout == SLICE && usage::starts_with_address(self.kernel, self.position).unwrap_or(!fits) {
            return Ok(Arg::Struct {
                bytes: [0, array.len()].map(u64::to_le_bytes).concat(),
                buffers: vec![(0, buffer)],
            });
        }
        if !fits {
            return Err(format!("`{text}` has {} bytes; {advice}", array.bytes.len()));
        }
        let bytes = array.bytes.clone();
        self.buffers.truncate(self.buffers.len() - usize::from(!text.starts_with('@')));
        Ok(Arg::Bytes(bytes))
    }

    fn structure(&mut self, fields: &str, layout: Layout) -> Result<Arg, String> {
        let (mut bytes, mut buffers) = (Vec::new(), Vec::new());
        let mut push = |element: Element, bits| {
            let offset = bytes.len().next_multiple_of(element.ty.bytes() as usize);
            bytes.resize(offset, 0);
            bytes.extend(element.bytes(bits));
            offset as u32
        };
        let address = Element { ty: Type::I64, signed: false };
        for field in fields.split(',').map(str::trim).filter(|field| !field.is_empty()) {
            match field.split_once(':') {
                _ if field == "null" => _ = push(address, 0),
                _ if names_buffer(field) => buffers.push((push(address, 0), self.buffer(field)?)),
                Some((ty, number)) => {
                    let element = Element::from_name(ty)?;
                    push(element, element.parse(number)?);
                }
                None => return Err(format!("the field `{field}` needs a type, as in u32:5")),
            }
        }
        if bytes.len().next_multiple_of(layout.align as usize) != layout.size as usize
            && bytes.len() != layout.size as usize
        {
            return Err(format!("the fields take {} bytes, not {}", bytes.len(), layout.size));
        }
        bytes.resize(layout.size as usize, 0);
        Ok(if buffers.is_empty() { Arg::Bytes(bytes) } else { Arg::Struct { bytes, buffers } })
    }
}

fn names_buffer(text: &str) -> bool {
    text.starts_with('@') || Array::is_named_by(text)
}
