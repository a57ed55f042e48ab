//! A kernel on its way to being a shader, as the pass runner sees it.

use super::abi::{Parameters, UNIFORMS};
use super::program::{Home, Length, RootData, Shader};
use super::raise;
use super::stages::INTERFACE;
use super::structure::Stmt;
use crate::reflection::KernelInfo;
use std::fmt::Write;
use warpline_ir::text::{self, Line};
use warpline_ir::{Allow, Diagnostics, Module};
use warpline_passes::runner::Unit;

/// What any shader may have.
const SHADER: Allow = Allow::INTERNAL_OPCODES.union(Allow::SHADER);

/// What the shader passes work on.
pub struct Kernel<'a> {
    /// The module, which lacks the kernel's body.
    pub module: &'a mut Module,
    pub shader: &'a mut Shader,
    /// What the host will be told.
    pub info: &'a mut KernelInfo,
    /// What it reads of its parameters, from when they are lowered until the uniform block is laid out.
    pub parameters: Parameters,
    /// What the verifier must allow of it by now.
    pub allow: Allow,
    /// Its statements, once it is structured. The body is then only their storage.
    pub stmts: Option<&'a [Stmt<'a>]>,
}

impl<'a> Kernel<'a> {
    pub fn new(module: &'a mut Module, shader: &'a mut Shader, info: &'a mut KernelInfo) -> Self {
        Self { module, shader, info, parameters: Parameters::default(), allow: SHADER, stmts: None }
    }
}

impl Unit for Kernel<'_> {
    fn print(&self) -> String {
        let Shader { func, body, roots, .. } = &*self.shader;
        let mut out = String::new();
        for (root, data) in roots {
            let _ = writeln!(out, "root({}) {}", root.as_u32(), describe(data));
        }
        let Some(stmts) = self.stmts else {
            let code = text::print_function(self.module, *func, body);
            let code = code.replace(&format!(" root({INTERFACE})\n"), " root(interface)\n");
            return out + &code.replace(&format!(" root({UNIFORMS})\n"), " root(uniforms)\n");
        };
        let mut lines = Vec::new();
        outline(stmts, 0, &mut lines);
        out + &text::print_outline(self.module, *func, body, &lines)
    }

    fn verify(&self) -> Result<(), Diagnostics> {
        let allow = if self.stmts.is_none() { self.allow } else { SHADER };
        warpline_ir::verify_body_with(self.module, self.shader.func, &raise::as_graph(self), allow)
    }

    fn to_module(&self) -> Option<Module> {
        raise::to_module(self)
    }
}

fn describe(root: &RootData) -> String {
    let length = match root.length {
        Length::Fixed(length) => length.to_string(),
        Length::Runtime => String::new(),
        Length::DynamicShared => "dynamic".into(),
        Length::Bytes(term) => format!("term {}", term.as_u32()),
    };
    let home = match &root.home {
        Home::Storage { binding, writable } => {
            format!("storage({binding}){}", if *writable { " writable" } else { "" })
        }
        Home::Uniforms { binding, fields } => {
            let fields = fields.iter().map(|field| format!("{}: {} at {}", field.name, field.ty, field.offset));
            return format!("{:?} uniforms({binding}) {{ {} }}", root.name, Vec::from_iter(fields).join(", "));
        }
        Home::UniformArray { binding } => format!("uniform({binding})"),
        Home::Override(constant) => format!("override({})", constant.id),
        Home::Input(_) => "input".into(),
        Home::Output(_) => "output".into(),
        Home::Addresses => "addresses".into(),
        Home::View(of) => format!("view({})", of.as_u32()),
        Home::Workgroup => "workgroup".into(),
        Home::Private => "private".into(),
        Home::Constant(bits) => format!("constant {bits:?}"),
    };
    format!("{:?}: {}[{length}] {home}{}", root.name, root.element, if root.atomic { " atomic" } else { "" })
}

/// The structuriser bounds how deeply statements nest.
fn outline(stmts: &[Stmt], depth: usize, lines: &mut Vec<(usize, Line)>) {
    let words = |text: &str| (depth, Line::Words(text.into(), None));
    for stmt in stmts {
        match *stmt {
            Stmt::Code(block) => lines.push((depth, Line::Code(block))),
            Stmt::If { condition, then, otherwise } => {
                lines.push((depth, Line::Words("if".into(), Some(condition))));
                outline(then, depth + 1, lines);
                if !otherwise.is_empty() {
                    lines.push(words("else"));
                    outline(otherwise, depth + 1, lines);
                }
            }
            Stmt::Switch { selector, cases } => {
                lines.push((depth, Line::Words("switch".into(), Some(selector))));
                for case in cases {
                    lines.push(if case.values.is_empty() {
                        words("default")
                    } else {
                        words(&format!("case {:?}", case.values))
                    });
                    outline(case.body, depth + 1, lines);
                }
            }
            Stmt::Loop { body, .. } => {
                lines.push(words("loop"));
                outline(body, depth + 1, lines);
            }
            Stmt::Break => lines.push(words("break")),
            Stmt::Continue => lines.push(words("continue")),
            Stmt::Return => lines.push(words("return")),
        }
    }
}
