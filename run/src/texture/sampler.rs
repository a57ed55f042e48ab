//! How a texture is filtered, repeated and compared.

use std::str::FromStr;

/// What a sampler makes of a place between texels, or between levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Filter {
    /// It takes the nearest.
    #[default]
    Nearest,
    /// It mixes those on both sides.
    Linear,
}

/// What lies past a texture's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressMode {
    /// The texel at the edge.
    #[default]
    ClampToEdge,
    /// The texture again.
    Repeat,
    /// Its mirror image, and then the texture again.
    MirrorRepeat,
}

/// When a comparison gives 1. The reference is on the left, and the texel on the right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// Never.
    Never,
    /// `<`
    Less,
    /// `==`
    Equal,
    /// `<=`
    LessEqual,
    /// `>`
    Greater,
    /// `!=`
    NotEqual,
    /// `>=`
    GreaterEqual,
    /// Always.
    Always,
}

/// A sampler. The default is WebGPU's: the nearest texel of the nearest level, clamped to the edge.
///
/// It can be parsed from WebGPU's words, with commas between them: `linear,repeat`, or `mag=linear,u=repeat,less`.
/// The keys are `mag`, `min`, `mip`, `u`, `v`, `w`, `compare`, `lod-min` and `lod-max`. A filter or an address mode
/// with no key sets all three.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sampler {
    /// The filter where the level of detail is 0.
    pub mag_filter: Filter,
    /// The filter where it is greater.
    pub min_filter: Filter,
    /// The filter between mip levels.
    pub mipmap_filter: Filter,
    /// For each coordinate.
    pub address_modes: [AddressMode; 3],
    /// The least and the greatest level of detail.
    pub lod_clamp: [f32; 2],
    /// Present in a comparison sampler.
    pub compare: Option<Comparison>,
}

impl Default for Sampler {
    fn default() -> Self {
        let (mag_filter, min_filter, mipmap_filter, address_modes) = Default::default();
        Self { mag_filter, min_filter, mipmap_filter, address_modes, lod_clamp: [0.0, 32.0], compare: None }
    }
}

impl PartialEq for Sampler {
    fn eq(&self, other: &Self) -> bool {
        let key = |it: &Self| (it.filters(), it.address_modes, it.lod_clamp.map(f32::to_bits), it.compare);
        key(self) == key(other)
    }
}

impl Eq for Sampler {}

impl Sampler {
    fn filters(&self) -> [Filter; 3] {
        [self.mag_filter, self.min_filter, self.mipmap_filter]
    }

    /// Whether any of its filters mixes texels.
    pub fn is_filtering(&self) -> bool {
        self.filters().contains(&Filter::Linear)
    }

    /// Says why it cannot be bound to a parameter that is, or is not, a comparison sampler.
    pub fn check(&self, comparison: bool) -> Result<(), String> {
        let [least, greatest] = self.lod_clamp;
        match self.compare {
            None if comparison => Err("it has no comparison, such as `less`".into()),
            Some(_) if !comparison => Err("it has a comparison, which the shader does not make".into()),
            _ if (0.0..=greatest).contains(&least) && greatest.is_finite() => Ok(()),
            _ => Err(format!("its levels of detail are from {least} to {greatest}")),
        }
    }

    /// `None` if the key and the word do not go together.
    fn set(&mut self, key: Option<&str>, word: &str) -> Option<()> {
        let chosen = |name| key.is_none_or(|key| key == name);
        if let Some(filter) = find(&FILTERS, word) {
            let filters =
                [("mag", &mut self.mag_filter), ("min", &mut self.min_filter), ("mip", &mut self.mipmap_filter)];
            filters.into_iter().filter(|(name, _)| chosen(*name)).map(|(_, it)| *it = filter).reduce(|_, _| ())
        } else if let Some(mode) = find(&ADDRESS_MODES, word) {
            let modes = ["u", "v", "w"].into_iter().zip(&mut self.address_modes);
            modes.filter(|(name, _)| chosen(*name)).map(|(_, it)| *it = mode).reduce(|_, _| ())
        } else if let Some(comparison) = find(&COMPARISONS, word) {
            chosen("compare").then(|| self.compare = Some(comparison))
        } else {
            let end = ["lod-min", "lod-max"].iter().position(|&name| key == Some(name))?;
            word.parse().ok().map(|level| self.lod_clamp[end] = level)
        }
    }
}

const FILTERS: [(&str, Filter); 2] = [("nearest", Filter::Nearest), ("linear", Filter::Linear)];
const ADDRESS_MODES: [(&str, AddressMode); 3] = [
    ("clamp-to-edge", AddressMode::ClampToEdge),
    ("repeat", AddressMode::Repeat),
    ("mirror-repeat", AddressMode::MirrorRepeat),
];
const COMPARISONS: [(&str, Comparison); 8] = [
    ("never", Comparison::Never),
    ("less", Comparison::Less),
    ("equal", Comparison::Equal),
    ("less-equal", Comparison::LessEqual),
    ("greater", Comparison::Greater),
    ("not-equal", Comparison::NotEqual),
    ("greater-equal", Comparison::GreaterEqual),
    ("always", Comparison::Always),
];

fn find<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(name, _)| *name == word).map(|&(_, it)| it)
}

impl FromStr for Sampler {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut sampler = Self::default();
        for setting in text.split(',').map(str::trim) {
            let (key, word) = setting.split_once('=').map_or((None, setting), |(key, word)| (Some(key), word));
            sampler.set(key, word).ok_or_else(|| {
                format!("`{setting}` is no setting of a sampler, as `linear`, `repeat`, `mip=nearest` and `less` are")
            })?;
        }
        Ok(sampler)
    }
}
