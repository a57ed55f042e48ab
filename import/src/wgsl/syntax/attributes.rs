//! Attributes and directives.

use super::conditions::Chain;
use super::lexer::Token;
use super::parser::Parser;
use super::words::Keyword;
use super::{Attribute, Kind, Numeric};
use crate::wgsl::error::{Outcome, Position, fail};
use warpline_ir::{Interpolation, Sampling, Stage};

/// The language extensions that `requires` may name.
const LANGUAGE_EXTENSIONS: &str = "buffer_view fragment_depth immediate_address_space linear_indexing \
    packed_4x8_integer_dot_product pointer_composite_access readonly_and_readwrite_storage_textures subgroup_id \
    subgroup_uniformity swizzle_assignment texture_and_sampler_let texture_formats_tier1 \
    uniform_buffer_standard_layout unrestricted_pointer_parameters";

/// What attributes say that no node records.
pub struct Prefix {
    /// Whether WESL's conditions keep what follows.
    pub is_kept: bool,
    /// Whether there is such a condition. Braces that follow one only group, and open no scope.
    pub is_conditional: bool,
    /// Where a diagnostic filter is among them.
    filter: Option<Position>,
    /// Where the first is that has become a node.
    other: Option<Position>,
}

/// The diagnostic filters of one place: each rule's name in one or two parts, and its severity.
pub type Filters<'a> = rustc_hash::FxHashMap<(&'a str, &'a str), &'a str>;

impl Prefix {
    pub fn forbid_filter(&self) -> Outcome {
        let Some(at) = self.filter else { return Ok(()) };
        fail!(at, "`@diagnostic` applies only to a function, or to a statement with braces")
    }

    pub fn forbid_others(&self) -> Outcome {
        let Some(at) = self.other else { return Ok(()) };
        fail!(at, "this attribute does not apply here")
    }
}

impl<'a> Parser<'a, '_> {
    pub fn attributes(&mut self, chain: &mut Chain) -> Outcome<Prefix> {
        let (mut prefix, before) =
            (Prefix { is_kept: true, is_conditional: false, filter: None, other: None }, std::mem::take(chain));
        let mut filters = Filters::default();
        while let (at, true) = (self.at(), self.accept_sign(b'@')) {
            match self.word()? {
                "diagnostic" => {
                    prefix.filter = Some(at);
                    self.filter(&mut filters)?;
                }
                word @ ("if" | "elif" | "else") => {
                    prefix.is_kept &= self.condition(word, before, chain, at)?;
                    prefix.is_conditional = true;
                }
                word => {
                    let attribute = self.attribute(word, at)?;
                    prefix.other.get_or_insert(at);
                    self.push(Kind::Attribute(attribute), at);
                }
            }
        }
        Ok(prefix)
    }

    fn attribute(&mut self, name: &str, at: Position) -> Outcome<Attribute> {
        let end = Token::Sign(b')');
        let mut count = |most| {
            self.expect(b'(')?;
            let count = self.arguments(end)?;
            if count > most {
                fail!(at, "`@{name}` has too many arguments");
            }
            Ok(count as u8)
        };
        Ok(match name {
            "invariant" => Attribute::Invariant,
            "must_use" => Attribute::MustUse,
            "volatile" => Attribute::Volatile,
            "coherent" => Attribute::Coherent,
            "workgroup_size" => Attribute::WorkgroupSize(count(3)?),
            "builtin" => {
                self.expect(b'(')?;
                let value = self.identifier()?;
                // A bound on the depth only lets a driver test early.
                if !self.list_ends(end)? {
                    let is_bound = &self.syntax.symbols[value] == "frag_depth";
                    if !(is_bound && matches!(self.word()?, "less" | "greater") && self.list_ends(end)?) {
                        fail!(at, "only `frag_depth` takes a second name, which is `less` or `greater`");
                    }
                }
                Attribute::BuiltIn(value)
            }
            "interpolate" => self.interpolation(at)?,
            _ if let Some(stage) = Stage::from_name(name) => Attribute::Stage(stage),
            _ if let Some(&(which, _)) = Numeric::ALL.iter().find(|known| known.1 == name) => {
                count(1)?;
                Attribute::Number(which)
            }
            _ => fail!(at, "there is no attribute `@{name}`"),
        })
    }

    fn interpolation(&mut self, at: Position) -> Outcome<Attribute> {
        self.expect(b'(')?;
        let (kind, mut sampling) = (self.word()?, None);
        if !self.list_ends(Token::Sign(b')'))? {
            sampling = Some(self.word()?);
            self.accept_sign(b',');
            self.expect(b')')?;
        }
        let smooth = sampling.map_or(Some(Sampling::Center), Sampling::from_name);
        Ok(match (kind, sampling, smooth) {
            ("flat", None | Some("first"), _) => Attribute::Interpolate(Interpolation::Flat, Sampling::Center),
            ("flat", Some("either"), _) => Attribute::Interpolate(Interpolation::FlatEither, Sampling::Center),
            ("perspective", _, Some(sampling)) => Attribute::Interpolate(Interpolation::Perspective, sampling),
            ("linear", _, Some(sampling)) => Attribute::Interpolate(Interpolation::Linear, sampling),
            _ => fail!(at, "there is no such interpolation";
                "give `perspective` or `linear` with `center`, `centroid` or `sample`, or `flat` with `first` or `either`"),
        })
    }

    /// The arguments of `diagnostic`. Warpline has no warnings, so any severity but `error` turns a rule off.
    fn filter(&mut self, earlier: &mut Filters<'a>) -> Outcome {
        self.expect(b'(')?;
        let (at, severity) = (self.at(), self.word()?);
        if !matches!(severity, "off" | "info" | "warning" | "error") {
            fail!(at, "there is no severity `{severity}`"; "give `off`, `info`, `warning` or `error`");
        }
        self.expect(b',')?;
        let rule = (self.word()?, if self.accept_sign(b'.') { self.word()? } else { "" });
        if earlier.insert(rule, severity).is_some_and(|before| before != severity) {
            fail!(at, "the rule `{}` is given two severities", rule.0);
        }
        if rule == ("derivative_uniformity", "") {
            self.allows_derivatives = severity != "error";
        }
        self.accept_sign(b',');
        self.expect(b')')
    }

    pub fn directive(&mut self, keyword: Keyword, filters: &mut Filters<'a>) -> Outcome {
        self.next += 1;
        if keyword == Keyword::Diagnostic {
            self.filter(filters)?;
            return self.expect(b';');
        }
        loop {
            let (at, name) = (self.at(), self.word()?);
            let extensions = &mut self.syntax.extensions;
            match (keyword, name) {
                (Keyword::Requires, _) if LANGUAGE_EXTENSIONS.split(' ').any(|known| known == name) => {}
                (Keyword::Enable, "f16") => extensions.f16 = true,
                (Keyword::Enable, "clip_distances") => extensions.clip_distances = true,
                (Keyword::Enable, "dual_source_blending") => extensions.dual_source_blending = true,
                (Keyword::Enable, "primitive_index") => extensions.primitive_index = true,
                (Keyword::Enable, "atomic_vec2u_min_max") => extensions.atomic_vectors = true,
                // Shaders for wgpu use subgroups without saying so.
                (Keyword::Enable, "subgroups" | "subgroup_size_control" | "wgpu_int16" | "wgpu_binding_array") => {}
                _ => fail!(at, "Warpline does not have the extension `{name}`"),
            }
            if self.list_ends(Token::Sign(b';'))? {
                return Ok(());
            }
        }
    }
}
