//! Entry points and their execution modes.

use super::binary::{Id, Instruction, after_string, string, take, variant};
use super::errors::{invalid, unsupported};
use super::pool::Size;
use super::{Reader, code};
use crate::shader::Outcome;
use crate::shader::entry::EntryPoint;
use rustc_hash::FxHashSet;
use spirv::{ExecutionMode, ExecutionModel};
use warpline_ir::{Imm, Op, Role, SecondaryMap, Stage, Str, TextureKind, Value};

/// An `OpEntryPoint`.
pub struct Declared<'a> {
    pub declaration: Instruction<'a>,
    pub function: Id,
    model: ExecutionModel,
    name: String,
    /// The variables that it lists.
    interface: &'a [Id],
}

/// What the code of an entry point needs to know of it.
pub struct Chosen<'a> {
    pub name: Str,
    pub function: usize,
    pub interface: &'a [Id],
    pub workgroup_size: Option<[Size; 3]>,
    pub entry: EntryPoint,
}

impl<'a> Reader<'a> {
    pub fn declare_entry_point(&mut self, declaration: Instruction<'a>) -> Outcome {
        let ([model, function], rest) = take(declaration.operands)?;
        let model = variant(model, ExecutionModel::from_u32, "execution model")?;
        self.entry_points.push(Declared {
            declaration,
            function,
            model,
            name: string(rest),
            interface: after_string(rest),
        });
        Ok(())
    }

    /// The positions and the names of those to import. SPIR-V lets stages share a name, and then all but the first have
    /// their stage added to it.
    pub fn choose_entry_points(&mut self) -> Vec<(usize, Str)> {
        let mut seen = FxHashSet::default();
        let names = Vec::from_iter(self.entry_points.iter().map(|it| match seen.insert(&it.name) {
            true => it.name.clone(),
            false => format!("{}_{}", it.name, stage(it.model).map_or("other", Stage::name)),
        }));
        let chosen = self.options.choose(&Vec::from_iter(names.iter().map(String::as_str)));
        let chosen = Vec::from_iter(chosen.into_iter().map(|at| (at, self.module.intern(&names[at]))));
        self.public_names.extend(chosen.iter().map(|&(_, name)| name));
        chosen
    }

    pub fn translate_entry_point(&mut self, position: usize, name: Str) -> Outcome {
        let Declared { function: id, model, interface, .. } = self.entry_points[position];
        let stage = stage(model).ok_or_else(|| unsupported(format_args!("the stage `{model:?}`")))?;
        let entry = EntryPoint { stage, may_share_bindings: true, ..EntryPoint::default() };
        let mut chosen = Chosen { name, function: self.function(id)?, interface, workgroup_size: None, entry };
        let modes = self.modes.get(&id).cloned().unwrap_or_default();
        self.spend(modes.len())?;
        for mode in modes {
            self.apply_mode(mode.operands, &mut chosen).map_err(|error| self.locate(error, mode, None))?;
        }
        if stage == Stage::Compute {
            chosen.workgroup_size = self.workgroup_size.or(chosen.workgroup_size);
            let [x, y, z] = chosen.workgroup_size.ok_or_else(|| invalid("the entry point has no workgroup size"))?;
            chosen.entry.workgroup_size = Some([self.term(x)?, self.term(y)?, self.term(z)?]);
        }
        self.translate_callees(chosen.function)?;
        code::entry_point(self, chosen)
    }

    fn apply_mode(&mut self, operands: &[u32], chosen: &mut Chosen) -> Outcome {
        use ExecutionMode::*;
        let ([_, mode], rest) = take(operands)?;
        match variant(mode, ExecutionMode::from_u32, "execution mode")? {
            LocalSize => chosen.workgroup_size = Some(take(rest)?.0.map(Size::Fixed)),
            LocalSizeId => {
                let [x, y, z] = take(rest)?.0;
                chosen.workgroup_size = Some([self.size(x)?, self.size(y)?, self.size(z)?]);
            }
            EarlyFragmentTests => chosen.entry.early_fragment_tests = true,
            // Promises that only help a driver, and what every target does anyway.
            OriginUpperLeft | DepthReplacing | DepthGreater | DepthLess | DepthUnchanged | LocalSizeHint
            | LocalSizeHintId => {}
            SubgroupUniformControlFlowKHR | FPFastMathDefault => {}
            // The target's features decide these.
            SignedZeroInfNanPreserve | RoundingModeRTE | DenormPreserve => {}
            mode => return Err(unsupported(format_args!("the execution mode `{mode:?}`"))),
        }
        Ok(())
    }

    /// SPIR-V's types do not say which samplers compare, and need not say which textures hold depths. Their uses do.
    pub fn mark_comparisons(&mut self) {
        let mut compared = SecondaryMap::<_, Vec<usize>>::new();
        for (func, function) in self.module.functions_mut() {
            if function.is_declaration() || !function.params.iter().any(|param| param.ty.is_handle()) {
                continue;
            }
            let (body, mut handles) = (&function.body, FxHashSet::<Value>::default());
            for value in body.placed() {
                match (body[value].op, body[value].imm, body.operands(value)) {
                    (_, Imm::Texture(mode), &[texture, sampler, ..]) if mode.compare => {
                        handles.extend([texture, sampler])
                    }
                    (Op::Call, Imm::Func(callee), args) => handles.extend(compared[callee].iter().map(|&at| args[at])),
                    _ => {}
                }
            }
            let params = body.params(body.entry());
            compared[func] = (0..params.len()).filter(|&at| handles.contains(&params[at])).collect();
            for &at in &compared[func] {
                match &mut function.params[at].role {
                    Some(Role::Texture { kind, .. }) => *kind = TextureKind::Depth,
                    Some(Role::Sampler { comparison, .. }) => *comparison = true,
                    _ => {}
                }
            }
        }
    }
}

fn stage(model: ExecutionModel) -> Option<Stage> {
    match model {
        ExecutionModel::GLCompute => Some(Stage::Compute),
        ExecutionModel::Vertex => Some(Stage::Vertex),
        ExecutionModel::Fragment => Some(Stage::Fragment),
        _ => None,
    }
}
