//! Printing what a shader declares: the roles of its parameters, its outputs, members and terms.

use super::Printer;
use crate::text::literal::{Constant, Quoted};
use crate::{
    Binding, BuiltIn, Expression, Interface, Member, Output, Override, OverrideKind, Role, TextureKind, Varying,
};
use std::fmt::{self, Write};

impl Printer<'_> {
    pub(super) fn role(&mut self, role: Role) -> fmt::Result {
        match role {
            Role::Binding(Binding { kind, min_size, granule, .. }) if kind.is_pushed() => {
                write!(self.out, " binding({}, {min_size}, {granule}", kind.name())
            }
            Role::Binding(Binding { group, binding, kind, min_size, granule }) => {
                write!(self.out, " binding({}, {group}, {binding}, {min_size}, {granule}", kind.name())
            }
            Role::Texture { group, binding, kind } => {
                write!(self.out, " texture({}", kind.name())?;
                if let TextureKind::Storage(_, Some(format)) = kind {
                    self.word_if(true, format.name());
                }
                write!(self.out, ", {group}, {binding}")
            }
            Role::Sampler { group, binding, comparison } => {
                write!(self.out, " sampler({}, {group}, {binding}", if comparison { "comparison" } else { "filtering" })
            }
            Role::SizeOf { group, binding } => write!(self.out, " size_of({group}, {binding}"),
            Role::Override(Override { kind, id, by_name, default, derived }) => {
                write!(self.out, " override({}, {id}", kind.name())?;
                self.word_if(by_name, "by_name");
                default.map_or(Ok(()), |bits| write!(self.out, ", {}", Constant(kind.ty(), bits.into())))?;
                derived.map_or(Ok(()), |term| write!(self.out, ", term {}", term.as_u32()))
            }
            Role::Array { bytes, zeroed } => {
                write!(self.out, " array({}{}", bytes.as_u32(), if zeroed { " zero" } else { "" })
            }
            Role::Input(varying) => self.out.write_str(" input(").and(self.varying(varying)),
        }?;
        self.out.write_char(')')
    }

    pub(super) fn output(&mut self, Output { name, varying }: &Output) -> fmt::Result {
        write!(self.out, " output({}, ", Quoted(name.as_bytes()))?;
        self.varying(*varying)?;
        self.out.write_char(')')
    }

    fn varying(&mut self, varying: Varying) -> fmt::Result {
        let Varying { built_in, location, blend_source, signed, interpolation, sampling, invariant } = varying;
        match built_in {
            None => write!(self.out, "{location}"),
            Some(it @ BuiltIn::ClipDistance) => write!(self.out, "{} {location}", it.name()),
            Some(it) => self.out.write_str(it.name()),
        }?;
        blend_source.map_or(Ok(()), |source| write!(self.out, " blend_source({source})"))?;
        self.word_if(signed, "signed");
        self.word_if(interpolation != Default::default(), interpolation.name());
        self.word_if(sampling != Default::default(), sampling.name());
        self.word_if(invariant, "invariant");
        Ok(())
    }

    pub(super) fn interface(&mut self, interface: &Interface) -> fmt::Result {
        let Interface { outputs: _, members, terms, workgroup_size, dynamic_shared_bytes, early_fragment_tests } =
            interface;
        self.word_if(*early_fragment_tests, "early_fragment_tests");
        if let Some([x, y, z]) = workgroup_size.map(|size| size.map(|term| term.as_u32())) {
            write!(self.out, " workgroup_terms({x}, {y}, {z})")?;
        }
        dynamic_shared_bytes.map_or(Ok(()), |bytes| write!(self.out, " dynamic_shared_term({})", bytes.as_u32()))?;
        self.lines("terms", terms.iter(), |printer, (_, kind, expression)| printer.term(kind, expression))?;
        self.lines("members", members.iter(), Self::member)
    }

    /// An attribute that lists these items, one on each line, if there are any.
    fn lines<T>(
        &mut self,
        name: &str,
        items: impl ExactSizeIterator<Item = T>,
        print: impl Fn(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        if items.len() == 0 {
            return Ok(());
        }
        write!(self.out, " {name}(")?;
        for item in items {
            self.out.push_str("\n  ");
            print(self, item)?;
            self.out.push(',');
        }
        self.out.write_str("\n)")
    }

    fn term(&mut self, kind: OverrideKind, expression: Expression) -> fmt::Result {
        write!(self.out, "{} ", kind.name())?;
        match expression {
            Expression::Number(bits) => write!(self.out, "{}", Constant(kind.ty(), bits.into())),
            Expression::Override(id) => write!(self.out, "override {id}"),
            Expression::Convert(_) => self.out.write_str("convert"),
            Expression::Binary(operator, ..) => self.out.write_str(operator.name()),
            Expression::Select(..) => self.out.write_str("select"),
        }?;
        expression.operands().try_for_each(|operand| write!(self.out, " {}", operand.as_u32()))
    }

    fn member(&mut self, member: &Member) -> fmt::Result {
        let Member { binding, name, offset, ty, signed, count, stride } = member;
        match *binding {
            Binding::PUSHED => self.out.write_str("(pushed"),
            (group, binding) => write!(self.out, "({group}, {binding}"),
        }?;
        write!(self.out, ", {}, {ty}", Quoted(name.as_bytes()))?;
        self.word_if(*signed, "signed");
        write!(self.out, ", {offset}")?;
        if (*count, *stride) != (1, 0) {
            write!(self.out, ", {count}, {stride}")?;
        }
        self.out.write_char(')')
    }
}
