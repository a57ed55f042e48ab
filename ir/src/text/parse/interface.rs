//! Parsing what a shader declares: the roles of its parameters, its outputs, members and terms.

use super::{Parsed, Parser};
use crate::{
    Binding, BindingKind, BuiltIn, Expression, Function, Interpolation, Member, Operator, Output, Override,
    OverrideKind, Role, Sampling, Term, TexelFormat, TextureAccess, TextureKind, Varying,
};

impl Parser<'_> {
    /// A parameter's role, if that comes next.
    pub(super) fn role(&mut self) -> Parsed<Option<Role>> {
        let inside = if self.eat_word("binding") {
            Self::binding
        } else if self.eat_word("texture") {
            Self::texture
        } else if self.eat_word("sampler") {
            Self::sampler
        } else if self.eat_word("size_of") {
            |parser: &mut Self| parser.place().map(|(group, binding)| Role::SizeOf { group, binding })
        } else if self.eat_word("override") {
            Self::override_constant
        } else if self.eat_word("array") {
            |parser: &mut Self| Ok(Role::Array { bytes: parser.term()?, zeroed: parser.eat_word("zero") })
        } else if self.eat_word("input") {
            |parser: &mut Self| parser.varying().map(Role::Input)
        } else {
            return Ok(None);
        };
        self.in_parentheses(inside).map(Some)
    }

    /// What a result is, if that comes next.
    pub(super) fn output(&mut self) -> Parsed<Option<Output>> {
        let inside = |parser: &mut Self| Ok(Output { name: parser.name_and_comma()?, varying: parser.varying()? });
        self.eat_word("output").then(|| self.in_parentheses(inside)).transpose()
    }

    /// Whether there was one.
    pub(super) fn interface_attribute(&mut self, function: &mut Function) -> Parsed<bool> {
        let start = self.token;
        if self.eat_word("early_fragment_tests") {
            function.interface_mut().early_fragment_tests = true;
        } else if self.eat_word("workgroup_terms") {
            let [x, y, z] = self.numbers()?;
            let size = [self.as_term(x)?, self.as_term(y)?, self.as_term(z)?];
            self.state(start, &mut function.interface_mut().workgroup_size, size)?;
        } else if self.eat_word("dynamic_shared_term") {
            let bytes = self.in_parentheses(Self::term)?;
            self.state(start, &mut function.interface_mut().dynamic_shared_bytes, bytes)?;
        } else if self.eat_word("terms") {
            self.expect(b'(')?;
            self.list(b')', |parser| {
                let kind = parser.choice(OverrideKind::ALL, OverrideKind::name)?;
                parser.expression(kind).map(|expression| _ = function.interface_mut().terms.push(kind, expression))
            })?;
        } else if self.eat_word("members") {
            self.expect(b'(')?;
            self.list(b')', |parser| parser.member().map(|member| function.interface_mut().members.push(member)))?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn next_number<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        self.expect(b',').and_then(|()| self.number())
    }

    fn name_and_comma(&mut self) -> Parsed<String> {
        let name = self.string()?;
        self.expect(b',').map(|()| self.module[name].to_owned())
    }

    /// A group and a binding.
    fn place(&mut self) -> Parsed<(u32, u32)> {
        Ok((self.number()?, self.next_number()?))
    }

    fn next_place(&mut self) -> Parsed<(u32, u32)> {
        self.expect(b',').and_then(|()| self.place())
    }

    fn binding(&mut self) -> Parsed<Role> {
        let kind = self.choice(BindingKind::ALL, BindingKind::name)?;
        let (group, binding) = if kind.is_pushed() { Binding::PUSHED } else { self.next_place()? };
        Ok(Role::Binding(Binding { kind, group, binding, min_size: self.next_number()?, granule: self.next_number()? }))
    }

    fn texture(&mut self) -> Parsed<Role> {
        let kind = match self.eat_named(TextureAccess::from_name) {
            Some(access) => TextureKind::Storage(access, self.eat_named(TexelFormat::from_name)),
            None => {
                self.choice(&[TextureKind::Sampled, TextureKind::Depth, TextureKind::External], TextureKind::name)?
            }
        };
        self.next_place().map(|(group, binding)| Role::Texture { group, binding, kind })
    }

    fn sampler(&mut self) -> Parsed<Role> {
        let comparison = self.choice(&["filtering", "comparison"], |word| word)? == "comparison";
        self.next_place().map(|(group, binding)| Role::Sampler { group, binding, comparison })
    }

    fn override_constant(&mut self) -> Parsed<Role> {
        let kind = self.choice(OverrideKind::ALL, OverrideKind::name)?;
        let (id, by_name) = (self.next_number()?, self.eat_word("by_name"));
        let mut constant = Override { kind, id, by_name, default: None, derived: None };
        while self.eat(b',') {
            match self.eat_word("term") {
                true => constant.derived = Some(self.term()?),
                false => constant.default = Some(self.bits(kind)?),
            }
        }
        Ok(Role::Override(constant))
    }

    fn bits(&mut self, kind: OverrideKind) -> Parsed<u32> {
        let bits = self.constant(self.token, kind.ty())?;
        self.advance();
        Ok(bits as u32)
    }

    fn varying(&mut self) -> Parsed<Varying> {
        let mut varying = Varying { built_in: self.eat_named(BuiltIn::from_name), ..Varying::default() };
        if matches!(varying.built_in, None | Some(BuiltIn::ClipDistance)) {
            varying.location = self.number()?;
        }
        varying.blend_source = self.attribute("blend_source")?;
        varying.signed = self.eat_word("signed");
        varying.interpolation = self.eat_named(Interpolation::from_name).unwrap_or_default();
        varying.sampling = self.eat_named(Sampling::from_name).unwrap_or_default();
        varying.invariant = self.eat_word("invariant");
        Ok(varying)
    }

    /// As `(0, 1, "lights.color", f32x3, 16, 4, 32)`.
    fn member(&mut self) -> Parsed<Member> {
        self.in_parentheses(|parser| {
            let binding = if parser.eat_word("pushed") { Binding::PUSHED } else { parser.place()? };
            parser.expect(b',')?;
            let (name, ty, signed) = (parser.name_and_comma()?, parser.ty()?, parser.eat_word("signed"));
            let offset = parser.next_number()?;
            let (count, stride) = if parser.eat(b',') { (parser.number()?, parser.next_number()?) } else { (1, 0) };
            Ok(Member { binding, name, offset, ty, signed, count, stride })
        })
    }

    fn term(&mut self) -> Parsed<Term> {
        self.number().and_then(|number| self.as_term(number))
    }

    fn as_term(&mut self, number: u32) -> Parsed<Term> {
        if number == u32::MAX { self.fail(self.token, "there is no such term") } else { Ok(Term::from_u32(number)) }
    }

    fn expression(&mut self, kind: OverrideKind) -> Parsed<Expression> {
        Ok(if self.eat_word("override") {
            Expression::Override(self.number()?)
        } else if self.eat_word("convert") {
            Expression::Convert(self.term()?)
        } else if self.eat_word("select") {
            Expression::Select(self.term()?, self.term()?, self.term()?)
        } else if let Some(operator) = self.eat_named(Operator::from_name) {
            Expression::Binary(operator, self.term()?, self.term()?)
        } else {
            Expression::Number(self.bits(kind)?)
        })
    }
}
