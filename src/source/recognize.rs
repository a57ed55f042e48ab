//! Telling a file's language and encoding from its name and its first bytes.

use super::Format;
use std::path::Path;

/// The extension decides, or else the first line outside comments does.
pub fn language(name: &str, text: &str) -> Format {
    match extension(name).as_str() {
        "ll" => Format::Llvm,
        "ptx" => Format::Ptx,
        "wir" => Format::Wir,
        "wgsl" => Format::Wgsl,
        "wesl" => Format::Wesl,
        _ => {
            let is_code = |line: &&str| !line.is_empty() && !line.starts_with(';') && !line.starts_with("//");
            language_of_line(text.lines().map(str::trim).find(is_code).unwrap_or_default())
        }
    }
}

fn language_of_line(line: &str) -> Format {
    let (word, rest) = line.split_at(line.find(|c: char| !c.is_alphabetic() && c != '_').unwrap_or(line.len()));
    match word {
        "wir" => Format::Wir,
        "import" => Format::Wesl,
        "alias" | "const" | "const_assert" | "diagnostic" | "enable" | "fn" | "override" | "requires" | "struct"
        | "var" => Format::Wgsl,
        "" if rest.starts_with(".version") => Format::Ptx,
        // LLVM IR has block comments too, but no compiler writes one.
        "" if rest.starts_with("/*") => Format::Wgsl,
        "" if rest.strip_prefix('@').is_some_and(|rest| !defines_llvm_global(rest)) => Format::Wgsl,
        _ => Format::Llvm,
    }
}

/// Whether what follows an `@` is a name and `=`, rather than an attribute of WGSL.
fn defines_llvm_global(rest: &str) -> bool {
    let after_name = rest.trim_start_matches(|c: char| c.is_alphanumeric() || "_.$-".contains(c));
    rest.starts_with('"') || after_name.trim_start().starts_with('=')
}

fn extension(name: &str) -> String {
    Path::new(name).extension().map(|extension| extension.to_string_lossy().to_ascii_lowercase()).unwrap_or_default()
}

/// What a file is that people give by mistake, and the way out.
pub fn foreign_format(name: &str, bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    const INPUTS: &str = "give LLVM IR (.ll or .bc), PTX (.ptx), Warpline IR (.wir), WGSL (.wgsl) or SPIR-V (.spv)";
    Some(match (bytes, extension(name).as_str()) {
        ([0x7f, b'E', b'L', b'F', ..], _) => ("an object file or a program", INPUTS),
        ([0x93, b'N', b'U', b'M', b'P', b'Y', ..], _) => ("a NumPy array", INPUTS),
        ([0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..], _) => ("compressed", "unpack it first"),
        ([0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..], _) => ("UTF-32 text", "save it as UTF-8"),
        ([0xff, 0xfe, 3, 0, 2, 0, ..] | [0xef, 0xbb, 0xbf, 3, 2, ..], _) => {
            ("SPIR-V that was saved as text", "PowerShell's `>` damages binaries: have the compiler write the file")
        }
        _ if bytes.starts_with(b"; SPIR-V") => ("SPIR-V assembly, not a binary", "assemble it with `spirv-as`"),
        (_, "bc") => ("no LLVM bitcode", "such a file starts with `BC` and the bytes 0xC0 and 0xDE"),
        (_, "spv") => ("no SPIR-V binary", "such a file starts with the number 0x07230203"),
        (_, "comp" | "glsl" | "hlsl") => {
            ("GLSL or HLSL", "compile it to SPIR-V first, with `glslang -V` or `dxc -spirv`")
        }
        (_, "cu" | "cuh" | "c" | "cc" | "cpp") => (
            "C or CUDA source",
            "compile it first, with `clang++ -x cuda --cuda-device-only -S -emit-llvm` or `nvcc --ptx`",
        ),
        (_, "metal" | "msl") => ("in a language that Warpline writes but does not read", INPUTS),
        _ => return None,
    })
}

/// The text, or the line on which it goes wrong.
pub fn decode(bytes: Vec<u8>) -> Result<String, u32> {
    let last_line = |good: &[u8]| good.iter().filter(|&&byte| byte == b'\n').count() as u32 + 1;
    let unit: fn([u8; 2]) -> u16 = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).map_err(|e| last_line(&e.as_bytes()[..e.utf8_error().valid_up_to()])),
    };
    let (pairs, rest) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| last_line(text.as_bytes()))?);
    }
    if rest.is_empty() { Ok(text) } else { Err(last_line(text.as_bytes())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_tells_the_language() {
        let samples: [(Format, &[&str]); 4] = [
            (Format::Ptx, &["// Generated\n.version 8.8"]),
            (Format::Wir, &["; note\n\nwir 1"]),
            (Format::Wgsl, &["@compute@workgroup_size(1)fn f(){}", "@group (0)", "var <private> x = 1;", "/* */"]),
            (Format::Llvm, &["@compute = global i32 0", "@\"a b\" = global i8 0", "source_filename = \"\"", ""]),
        ];
        for (format, texts) in samples {
            texts.iter().for_each(|text| assert_eq!(language("<stdin>", text), format, "{text}"));
        }
    }
}
