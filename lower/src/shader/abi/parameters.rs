//! Turns a kernel's parameters into reads of the uniform block.

use crate::common::halves::join_halves;
use crate::describe;
use crate::shader::pointers::source_of;
use warpline_ir::analysis::pointers::Step;
use warpline_ir::analysis::use_counts;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{AtomicOp, Body, Builder, Flags, Function, Imm, Inst, Layout, Mem, Op, Type, Value};

/// The root that reads of the uniform block name until it is laid out. Their index is a position in `fields`.
pub const UNIFORMS: u32 = u32::MAX - 1;

/// Eight bytes of a parameter that may be an address.
#[derive(Clone, Copy)]
pub struct Word {
    /// The `i64` that the host wrote.
    pub value: Value,
    /// Its two `i32` halves, which a copy may move one by one.
    pub halves: [Value; 2],
    /// The parameter's position.
    pub param: u32,
    /// Where it is in the parameter.
    pub offset: u32,
}

/// Four bytes of a parameter that the kernel reads.
#[derive(Clone, Copy)]
pub(super) struct FieldRead {
    pub param: u32,
    pub offset: u32,
    pub ty: Type,
}

/// What a kernel reads of its parameters.
#[derive(Default)]
pub struct Parameters {
    /// In the order of the parameters.
    pub words: Vec<Word>,
    pub(super) fields: Vec<FieldRead>,
}

impl Parameters {
    /// The parameter, and the offset in it, that a read of the uniform block names by this index until it is laid out.
    pub fn place_of(&self, index: usize) -> Option<(u32, u32)> {
        self.fields.get(index).map(|field| (field.param, field.offset))
    }

    /// Leaves the entry block with no parameters. A pointer becomes `int_to_ptr` of its word.
    pub fn lower(function: &Function, body: &mut Body, scratch: &Bump) -> Self {
        let entry = body.entry();
        let values = scratch.alloc_slice_copy(body.params(entry));
        let mut unseen_uses = use_counts(body, scratch);
        let struct_loads = find_struct_loads(function, body, &mut unseen_uses, scratch);
        let mut is_copied = Table::new(0, false, scratch);
        if !struct_loads.is_empty() {
            body.placed().filter_map(|store| source_of(body, store)).for_each(|load| is_copied[load] = true);
        }
        // An anchor of our own, since the first instruction may be a load that is replaced.
        let anchor = body.create(Inst::new(Op::Barrier, Type::VOID, &[]), Default::default());
        body.insert_before(body.first(entry).unwrap_or_default(), anchor);

        let mut parameters = Self::default();
        let mut loads = struct_loads.as_slice();
        for (position, (param, &value)) in function.params.iter().zip(&*values).enumerate() {
            let own_loads;
            (own_loads, loads) = loads.split_at(loads.partition_point(|load| load.param as usize == position));
            let mut reader = Reader {
                b: Builder::before(body, anchor),
                parameters: &mut parameters,
                param: position as u32,
                known: Default::default(),
            };
            match param.by_value {
                None if unseen_uses[value] == 0 => {}
                None => {
                    let read = reader.read(0, param.ty);
                    body.replace(value, read);
                }
                Some(layout) if unseen_uses[value] != 0 => {
                    let copy = reader.copy_to_slot(layout);
                    body.replace(value, copy);
                }
                Some(layout) => {
                    for load in own_loads {
                        if is_copied[load.inst] {
                            reader.note_words(load.offset, reader.b.ty(load.inst), layout);
                        }
                        let read = reader.read(load.offset, reader.b.ty(load.inst));
                        reader.b.replace(load.inst, read);
                    }
                    let unused = body.undef(param.ty);
                    body.replace(value, unused);
                }
            }
        }
        body.remove(anchor);
        body.retain_params(entry, |_| false);
        body.resolve_aliases();
        parameters
    }
}

/// A load from a fixed place in a struct that is passed by value.
#[derive(Clone, Copy)]
struct StructLoad {
    param: u32,
    offset: u32,
    inst: Value,
}

/// Finds the loads that can read the uniform block directly, sorted by place. A struct's entry in `unseen_uses` ends
/// as zero if nothing else is done with it.
fn find_struct_loads<'a>(
    function: &Function,
    body: &Body,
    unseen_uses: &mut Table<Value, u32>,
    scratch: &'a Bump,
) -> List<'a, StructLoad> {
    let mut loads = List::new_in(scratch);
    if function.params.iter().all(|param| param.by_value.is_none()) {
        return loads;
    }
    let params = body.params(body.entry());
    let mut places = Table::<Value, Option<(u32, i64)>>::new(body.num_values(), None, scratch);
    for (position, _) in function.params.iter().enumerate().filter(|(_, param)| param.by_value.is_some()) {
        places[params[position]] = Some((position as u32, 0));
    }
    let cfg = warpline_ir::analysis::Cfg::new(body, scratch);
    for value in cfg.order().iter().flat_map(|&block| body.insts(block)) {
        let inst = body[value];
        let Some((param, offset)) = places[inst.args[0]] else { continue };
        let step = Step::of(body, value).and_then(|step| step.bytes(body));
        let root = params[param as usize];
        if let Some(step) = step {
            places[value] = Some((param, offset.wrapping_add(step)));
            unseen_uses[root] = unseen_uses[root] + unseen_uses[value] - 1;
        } else if inst.op == Op::Load
            && let Ok(offset) = u32::try_from(offset.wrapping_add(inst.mem().offset.into()))
            && offset.is_multiple_of(inst.ty.lane().bytes().min(4))
            && offset.saturating_add(inst.ty.bytes()) <= describe::param_layout(&function.params[param as usize]).size
        {
            loads.push(StructLoad { param, offset, inst: value });
            unseen_uses[root] -= 1;
        }
    }
    loads.sort_unstable_by_key(|load| (load.param, load.offset, load.inst));
    loads
}

/// Reads parts of one parameter, each only once.
struct Reader<'a> {
    b: Builder<'a>,
    parameters: &'a mut Parameters,
    param: u32,
    /// What has been read, by offset and size. Reads come in order of offset, so a match is among the last.
    known: smallvec::SmallVec<[(u32, u32, Value); 8]>,
}

impl Reader<'_> {
    fn read(&mut self, offset: u32, ty: Type) -> Value {
        if ty.is_vector() {
            let lane = ty.lane();
            let lanes: smallvec::SmallVec<[Value; 4]> =
                (0..ty.lanes()).map(|i| self.read(offset + i * lane.bytes(), lane)).collect();
            return self.b.vector(&lanes);
        }
        let bits = match ty.bytes() {
            8 => self.word(offset),
            4 => self.field(offset, ty),
            _ => {
                let mut bits = self.int_field(offset & !3);
                if offset & 3 != 0 {
                    bits = self.b.lshr(bits, i64::from(offset & 3) * 8);
                }
                self.b.convert(Op::Trunc, ty.as_int(), bits)
            }
        };
        self.b.reinterpret(ty, bits)
    }

    /// Notes each word that an integer at `offset` is part of, since copying the parts copies any address in it.
    fn note_words(&mut self, offset: u32, ty: Type, layout: Layout) {
        if ty.lane() == Type::I32 {
            for start in (offset & !7..offset + ty.bytes()).step_by(8).filter(|start| start + 8 <= layout.size) {
                self.word(start);
            }
        }
    }

    fn recall(&self, offset: u32, size: u32) -> Option<Value> {
        // The widest read spans eight fields, and as many words can start among those.
        let mut recent = self.known.iter().rev().take(32);
        recent.find(|known| (known.0, known.1) == (offset, size)).map(|known| known.2)
    }

    fn word(&mut self, offset: u32) -> Value {
        self.recall(offset, 8).unwrap_or_else(|| {
            let (low, high) = (self.int_field(offset), self.int_field(offset + 4));
            let value = join_halves(&mut self.b, low, high);
            self.parameters.words.push(Word { value, halves: [low, high], param: self.param, offset });
            self.known.push((offset, 8, value));
            value
        })
    }

    fn int_field(&mut self, offset: u32) -> Value {
        let field = self.field(offset, Type::I32);
        self.b.reinterpret(Type::I32, field)
    }

    /// The field at `offset`, which has type `ty` unless it was read before.
    fn field(&mut self, offset: u32, ty: Type) -> Value {
        self.recall(offset, 4).unwrap_or_else(|| {
            let index = self.b.int(Type::I32, self.parameters.fields.len() as i64);
            self.parameters.fields.push(FieldRead { param: self.param, offset, ty });
            let element = Imm::Element { root: UNIFORMS, lane: None, op: AtomicOp::Exchange };
            let value =
                self.b.inst(Inst::new(Op::ElemLoad, ty, &[index]).with_imm(element).with_flags(Flags::INVARIANT));
            self.known.push((offset, 4, value));
            value
        })
    }

    /// Makes the thread's own copy of a struct, and returns its address.
    fn copy_to_slot(&mut self, layout: Layout) -> Value {
        let size = layout.size.next_multiple_of(4);
        let slot = self.b.slot(size, layout.align.max(8));
        for offset in (0..size).step_by(8) {
            let part = if size - offset >= 8 { self.word(offset) } else { self.int_field(offset) };
            let mem = Mem::natural(self.b.ty(part)).with_offset(offset as i32);
            self.b.store_with(slot, part, mem);
        }
        slot
    }
}
