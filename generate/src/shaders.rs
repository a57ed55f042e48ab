//! Entry points with bindings: compute, vertex and fragment stages.
//!
//! A fragment stage has a thread for each pixel of a small picture. The same bytes also give it as a compute stage, in
//! which shuffles stand for derivatives, so that the interpreter can say what the picture must be.

use crate::calls::Form;
use crate::objects::ROW;
use crate::pointers::{Class, Content, Pointer};
use crate::writer::{I1, I32, Kind, PTR, Role, Writer};
use crate::{Argument, COVER, PICTURE, THREADS};
use warpline_ir::{Space, Stage, Type};

const F32: Type = Type::F32;
/// Where each thread's digest is in `%out`, and after those the word that it may log.
const DIGESTS: u32 = 32;
const LOGS: u32 = DIGESTS + 4 * THREADS;

/// A value that goes from a vertex to a fragment.
struct Varying {
    ty: Type,
    /// Its location and its qualifiers.
    text: String,
    is_flat: bool,
}

impl Writer<'_> {
    /// Whether this is a vertex or a fragment stage, which has no workgroup and no memory to write but its own.
    pub fn is_graphics(&self) -> bool {
        self.stage.is_some_and(|stage| stage != Stage::Compute)
    }

    /// Whether all four fragments of a quad are here together.
    pub fn has_quads(&self) -> bool {
        self.stage == Some(Stage::Fragment) && self.draft.scope.uniform
    }

    /// Writes what the fragment stage has, or else what stands for it in the compute stage. Neither may make a choice.
    fn either<R>(&mut self, fragment: impl FnOnce(&mut Self) -> R, compute: impl FnOnce(&mut Self) -> R) -> R {
        let cost = self.draft.cost;
        let result = if self.as_compute { compute(self) } else { fragment(self) };
        self.draft.cost = cost;
        result
    }

    /// Writes what a discarded fragment does not do.
    fn unless_discarded(&mut self, text: &str) {
        self.either(
            |writer| writer.line(text),
            |writer| {
                let is_alive = emit!(writer, I1, "icmp eq {}, 0", emit!(writer, I32, "load @discarded"));
                writer.when(&is_alive, |writer| writer.line(text));
            },
        );
    }

    pub fn shader_parameters(&mut self, stage: Stage) -> Vec<String> {
        let threads = THREADS * self.inputs.groups;
        let mut params = Vec::new();
        if stage != Stage::Vertex {
            params.push("%out: ptr noalias binding(read_write, 0, 1, 32, 4)".into());
            self.add_buffer(vec![0; (DIGESTS + 8 * threads) as usize]);
        }
        let kind = self.word("push_constants immediates uniform");
        let place = if kind == "uniform" { "2, 0, " } else { "" };
        params.push(format!("%settings: ptr noalias binding({kind}, {place}16, 4)"));
        let settings = self.data(&Content::Raw, 16);
        self.add_buffer(settings);
        let (content, writable) = (self.content(), stage == Stage::Compute && self.one_in(2));
        params.push(format!(
            "%rows: ptr noalias binding({}, 0, 0, {ROW}, 32)",
            if writable { "read_write" } else { "read" }
        ));
        let rows = self.data(&content, ROW * threads);
        self.add_buffer(rows);
        (0..1 + self.below(3)).for_each(|_| self.declare_texture(&mut params));

        match stage {
            Stage::Vertex => {
                params.extend(
                    ["%vertex: i32 input(vertex_index)", "%instance: i32 input(instance_index)"].map(String::from),
                );
                put!(self, "%thread = and {}, {}", emit!(self, I32, "add %vertex, %instance"), THREADS - 1);
            }
            Stage::Fragment => self.find_pixel(&mut params),
            _ => {
                let local = emit!(self, I32, "local_id x");
                put!(self, "%thread = add {}, 0", self.in_grid(&local));
            }
        }
        put!(self, "%n: i32 = load %settings + {}", 4 * self.below(4));
        let start = emit!(self, I32, "mul {}, 0x2545f491", emit!(self, I32, "add %thread, %n"));
        self.keep(start, Kind::Number(I32), Role::Variable);
        self.keep("%n".into(), Kind::Number(I32), Role::Fixed);
        self.scope().common.push("%n".into());
        if stage != Stage::Vertex {
            put!(self, "%result = ptr_add {}, %thread * 4", emit!(self, PTR, "ptr_add %out, {DIGESTS}"));
        }
        let class = Class { writable, ..Class::new(Some(Space::Global), content, ROW, 32, 0) };
        let name = emit!(self, PTR, "ptr_add %rows, %thread * {ROW}");
        self.keep_pointer(Pointer { name, class });
        match stage {
            Stage::Vertex => self.attributes(&mut params),
            Stage::Fragment => self.fragment_inputs(&mut params),
            _ => {}
        }
        params
    }

    fn add_buffer(&mut self, bytes: Vec<u8>) {
        self.inputs.arguments.push(Argument::Buffer(self.inputs.buffers.len()));
        self.inputs.buffers.push(bytes);
    }

    fn varying(&mut self, location: u32, is_interpolated: bool) -> Varying {
        let ty = self.pick(&[F32, I32, F32, Type::F16]).with_lanes(1 + self.below(4)).expect("a number");
        let signed = if ty.is_int() { self.word("_ signed") } else { "" };
        let is_flat = is_interpolated && (ty.is_int() || self.one_in(4));
        let qualifiers = match (is_interpolated, is_flat) {
            (false, _) => String::new(),
            (_, true) => self.word("flat flat_either").into(),
            (_, false) => format!("{} {}", self.word("_ linear"), self.word("_ _ centroid sample")),
        };
        Varying { ty, text: format!("{location} {signed} {qualifiers}"), is_flat }
    }

    fn attributes(&mut self, params: &mut Vec<String>) {
        for location in 0..self.below(4) {
            let (name, Varying { ty, text, .. }) = (self.fresh("%in"), self.varying(location, false));
            params.push(format!("{name}: {ty} input({text})"));
            self.observe(name, ty);
        }
    }

    /// Defines `%column`, `%row` and `%thread`.
    fn find_pixel(&mut self, params: &mut Vec<String>) {
        params.extend((!self.as_compute).then(|| "%place: f32x4 input(position)".into()));
        self.either(
            |writer| {
                for (lane, name) in ["column", "row"].into_iter().enumerate() {
                    put!(writer, "%{name}: i32 = fptosi {}", emit!(writer, F32, "extract %place, {lane}"));
                }
                put!(writer, "%thread = add %column, {}", emit!(writer, I32, "mul %row, {}", PICTURE[0]));
            },
            |writer| {
                put!(
                    writer,
                    "%thread = local_id x\n  %column = urem %thread, {0}\n  %row = udiv %thread, {0}",
                    PICTURE[0]
                )
            },
        );
    }

    /// Also writes the vertex stage that gives them. It covers the picture with one triangle, and each varying that is
    /// not flat is its location plus the place along a row.
    fn fragment_inputs(&mut self, params: &mut Vec<String>) {
        let built_ins = [("front_facing", I1, 1), ("sample_mask", I32, 1), ("sample_index", I32, 0)];
        for (built_in, ty, value) in built_ins {
            if self.one_in(3) {
                params.extend((!self.as_compute).then(|| format!("%{built_in}: {ty} input({built_in})")));
                self.observe(if self.as_compute { format!("{ty} {value}") } else { format!("%{built_in}") }, ty);
            }
        }
        let (mut outputs, mut code, mut results) = (String::new(), String::new(), String::new());
        for location in 0..self.below(4) {
            let Varying { ty, text, is_flat } = self.varying(location, true);
            let (name, lane) = (format!("%in{location}"), ty.lane());
            params.extend((!self.as_compute).then(|| format!("{name}: {ty} input({text})")));
            outputs += &format!(", {ty} output(\"\", {text})");
            results += &format!(", {}", if is_flat { format!("{ty} {location}") } else { name.clone() });
            if !is_flat {
                let lanes = vec![format!("{name}_lane"); ty.lanes() as usize].join(", ");
                code += &format!("  {name}_x: {lane} = select %is_right, {lane} {}.0, {lane} 0.0\n", 2 * PICTURE[0]);
                code += &format!("  {name}_lane = fadd {name}_x, {location}.0\n");
                code += &if ty.is_vector() {
                    format!("  {name} = vector {lanes}\n")
                } else {
                    format!("  {name} = fmul {lanes}, 1.0\n")
                };
            }
            let chosen = self.below(ty.lanes());
            let halves = self.either(
                |writer| {
                    let value =
                        if ty.is_vector() { emit!(writer, lane, "extract {name}, {chosen}") } else { name.clone() };
                    if ty.is_int() {
                        return emit!(writer, I32, "mul {value}, 2");
                    }
                    let whole = emit!(writer, lane, "round_even {}", emit!(writer, lane, "fmul {value}, 2.0"));
                    emit!(writer, I32, "fptosi {whole}")
                },
                |writer| {
                    let along = emit!(writer, I32, "mul %column, {}", if is_flat { 0 } else { 2 });
                    emit!(writer, I32, "add {along}, {}", 2 * location + u32::from(!is_flat))
                },
            );
            self.observe(halves, I32);
        }
        self.appendix = if self.as_compute {
            "internal global @discarded private size(4) = zero".into()
        } else {
            format!(
                "kernel @{COVER}(%vertex: i32 input(vertex_index)) -> f32x4 output(\"\", position){outputs} stage(vertex) {{
  %is_right = icmp eq %vertex, 2
  %is_low = icmp eq %vertex, 1
  %x = select %is_right, f32 3.0, f32 -1.0
  %y = select %is_low, f32 -3.0, f32 1.0
  %place = vector %x, %y, 0.25, 1.0
{code}  return %place{results}
}}"
            )
        };
    }

    /// A statement that only a shader can have.
    pub fn shader_statement(&mut self) -> Option<()> {
        match self.below(8) {
            4 | 5 if self.has_quads() => self.derivative(),
            6 if self.stage == Some(Stage::Fragment) => {
                let mask = emit!(self, I32, "and {}, {}", self.digest(), self.pick(&[0x700, 0x30, 0x1f00]));
                let is_dropped = emit!(self, I1, "icmp eq {mask}, 0");
                let text = if self.as_compute { "store @discarded, i32 1" } else { "discard" };
                self.when(&is_dropped, |writer| writer.line(text));
            }
            7 if self.stage == Some(Stage::Fragment) && self.draft.form == Form::Kernel => {
                let text = match self.one_in(2) {
                    true => format!("{} = atomic_rmw add %out, {}", self.fresh("%v"), self.digest()),
                    false => format!("store %result + {}, {}", LOGS - DIGESTS, self.digest()),
                };
                self.unless_discarded(&text);
            }
            _ => self.use_texture()?,
        }
        Some(())
    }

    /// A fine derivative is the same on both sides of its axis, so that any derivative of it across that is defined.
    fn derivative(&mut self) {
        let (value, axis) = (self.number(F32, 1), self.below(2) as usize);
        let mut change = self.difference(&value, axis, "fine");
        if self.one_in(2) {
            let precision = self.word("_ coarse fine");
            change = self.difference(&change, 1 - axis, precision);
        }
        let halves = emit!(self, I32, "fptosi {}", emit!(self, F32, "fmul {change}, 2.0"));
        self.observe(halves, I32);
    }

    fn difference(&mut self, value: &str, axis: usize, precision: &str) -> String {
        self.either(
            |writer| emit!(writer, F32, "derivative {} {precision} {value}", ["x", "y"][axis]),
            |writer| {
                let (thread, step) = (emit!(writer, I32, "local_id x"), [1, PICTURE[0] as i32][axis]);
                let [after, before] = [("or", step), ("and", !step)].map(|(op, mask)| {
                    emit!(
                        writer,
                        F32,
                        "shuffle {value}, {}, {THREADS}, 255",
                        emit!(writer, I32, "{op} {thread}, {mask}")
                    )
                });
                emit!(writer, F32, "fsub {after}, {before}")
            },
        )
    }

    /// Ends the entry point, and gives the text between its parameters and its body.
    pub fn finish_stage(&mut self, stage: Stage) -> String {
        let mut outputs = Vec::<(Type, String, String)>::new();
        if stage == Stage::Vertex {
            let position = F32.with_lanes(4).expect("a number");
            outputs.push((position, format!("position {}", self.word("_ invariant")), self.number(position, 2)));
            for location in 0..self.below(4) {
                let Varying { ty, text, .. } = self.varying(location, true);
                outputs.push((ty, text, self.number(ty, 1)));
            }
            if self.one_in(4) {
                outputs.push((F32, format!("clip_distance {}", self.below(3)), self.number(F32, 1)));
            }
            outputs.push((I32, "7 flat".into(), self.digest()));
        } else {
            let color = I32.with_lanes(4).expect("a number");
            outputs.push((color, "0".into(), emit!(self, color, "vector {0}, {0}, {0}, {0}", self.digest())));
            // The depth test passes below a half.
            let mut is_drawn = "true".to_owned();
            for (built_in, ty, choices) in
                [("frag_depth", F32, "f32 0.25, f32 0.75"), ("sample_mask", I32, "i32 -1, i32 0")]
            {
                if self.one_in(4) {
                    let passes = emit!(self, I1, "icmp ugt {}, {}", self.digest(), 0x2000_0000 * outputs.len());
                    outputs.push((ty, built_in.into(), emit!(self, ty, "select {passes}, {choices}")));
                    is_drawn = emit!(self, I1, "and {passes}, {is_drawn}");
                }
            }
            if self.as_compute {
                let pixel = emit!(self, I32, "select {is_drawn}, {}, 0", self.digest());
                self.unless_discarded(&format!("store %result, {pixel}"));
                put!(self, "return");
                return String::new();
            }
        }
        put!(self, "return {}", Vec::from_iter(outputs.iter().map(|(.., value)| value.as_str())).join(", "));
        let results = Vec::from_iter(outputs.iter().map(|(ty, varying, _)| format!("{ty} output(\"\", {varying})")));
        format!("-> {} stage({})", results.join(", "), stage.name())
    }
}
