//! `warpline run`: its arguments, files and exit statuses.

use crate::folder::Folder;
use std::fs;

const KERNELS: &str = r#"wir 1
kernel @scale(%factor: f32, %x: ptr) {
  %t = local_id x
  %own = ptr_add %x, %t * 4
  %old: f32 = load %own
  %new = fmul %old, %factor
  store %own, %new
  return
}
kernel @scalars(%a: i8, %b: i64, %c: f16, %d: i1, %p: ptr) {
  print "%d %llx %g %d %p\n", %a, %b, %c, %d, %p
  return
}
kernel @last(%slice: ptr by_value(16, 8)) {
  %address: i64 = load %slice
  %count: i64 = load %slice + 8
  %start: ptr = int_to_ptr %address
  %end = ptr_add %start, %count * 4
  store %end - 4, i32 7
  return
}
kernel @pair(%pair: ptr by_value(16, 8)) {
  %a: i64 = load %pair
  %b: i64 = load %pair + 8
  print "%lld %lld\n", %a, %b
  return
}
global @seed size(4) align(4) externally_initialized = zero
kernel @copy(%to: ptr, %from: ptr) {
  %seed: i32 = load @seed
  %x: i32 = load %from
  %sum = add %x, %seed
  store %to + 4, %sum
  return
}
kernel @fail() {
  print "before\n"
  trap "on purpose"
}
kernel @indexed(%pair: ptr by_value(16, 8), %out: ptr) {
  %index: i64 = load %pair
  %own = ptr_add %out, %index
  store %own, i8 1
  return
}"#;

/// A folder with [`KERNELS`] in it.
struct Kernels(Folder);

impl Kernels {
    fn new() -> Self {
        let folder = Folder::new();
        folder.write("k.wir", KERNELS);
        Self(folder)
    }

    fn save(&self, name: &str, header: &str, data: &[u8]) {
        let length = (header.len() as u16 + 1).to_le_bytes();
        self.0.write(name, [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), b"\n", data].concat());
    }

    /// The exit status, and standard output followed by standard error. Words without a `--` are `--arg`s.
    fn run(&self, kernel: &str, threads: u32, words: &str) -> (i32, String) {
        let flags = words.split_whitespace().map(|w| if w.starts_with("--") { w.into() } else { format!("--arg={w}") });
        let mut command = self.0.command();
        command.args(["run", "k.wir", "--grid=1", "--kernel", kernel, &format!("--block={threads}")]).args(flags);
        let output = command.output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    #[track_caller]
    fn shows(&self, kernel: &str, threads: u32, words: &str, expected: &str) {
        assert_eq!(self.run(kernel, threads, words), (0, expected.into()));
    }

    #[track_caller]
    fn refuses(&self, kernel: &str, words: &str, phrase: &str) {
        let (status, text) = self.run(kernel, 1, words);
        assert!(status == 1 && text.contains(phrase), "status {status}, and no `{phrase}` in:\n{text}");
    }
}

#[test]
fn scalars_are_read_as_their_parameters_types() {
    let folder = Kernels::new();
    folder.shows("scalars", 1, "255 -0x10 -inf true null", "-1 fffffffffffffff0 -inf 1 (nil)\n");
    folder.refuses("scalars", "256 0 0 0 null", "256 is out of range for i8 (-128 to 255)");
    folder.refuses("scalars", "0 1.5 0 0 null", "`1.5` is not an integer");
    folder.refuses("scalars", "0 0 70000 0 null", "out of range for f16");
    folder.refuses("scalars", "x.npy 0 0 0 null", "it takes a number");
    folder.refuses("scalars", "0 0 0 0 5", "it takes a .npy file");
    folder.refuses("scale", "1", "`scale` takes 2 arguments, but got 1");
}

#[test]
fn generated_arrays_are_previewed() {
    let folder = Kernels::new();
    folder.shows("scale", 16, "2 iota:f32:4x4", "arg1: f32[4, 4] = 0.0 2.0 4.0 6.0 8.0 10.0 12.0 14.0 ... 28.0 30.0\n");
    folder.shows(
        "copy",
        1,
        "fill:i32:2:-3 list:u32:9 --global=seed=list:i32:1",
        "arg0: i32[2] = -3 10\narg1: u32[1] = 9\n",
    );
    folder.shows("copy", 1, "list:u32:4,5 @0", "arg0: u32[2] = 4 4\n");
    let random = |seed| folder.run("scale", 1, &format!("1 random:f32:4:{seed}"));
    assert!(random(1) == random(1) && random(1) != random(2));
    folder.refuses("scale", "1 zeros:f32:99999999999", "at most 4 GiB");
    folder.refuses("copy", "zeros:u32:2 @0 --global=seed=zeros:u64:1", "the global has 4 bytes");
}

#[test]
fn a_big_endian_fortran_array_is_seen_in_c_order_and_keeps_its_dtype() {
    let folder = Kernels::new();
    let big_endian = |numbers: [f32; 6]| numbers.map(f32::to_be_bytes).concat();
    let header = "{'descr': '>f4', 'fortran_order': True, 'shape': (2, 3), }";
    folder.save("x.NPY", header, &big_endian([1.0, 4.0, 2.0, 5.0, 3.0, 6.0]));
    folder.shows("scale", 2, "10 x.NPY --out-dir=a/b", "");
    let written = fs::read(folder.0.path().join("a/b/arg1.npy")).unwrap();
    assert!(written[10..].starts_with(b"{'descr': '>f4', 'fortran_order': False, 'shape': (2, 3, ), }"));
    assert_eq!(written[128..], big_endian([10.0, 20.0, 3.0, 4.0, 5.0, 6.0]));
}

#[test]
fn records_keep_their_dtype_and_each_field_has_its_own_byte_order() {
    let folder = Kernels::new();
    let descr = r#"[('it\'s', '>f4', (2,)), ('b]', [('c', '<f4'), ('', '|V0'), ]), ('d', '>f4'), ]"#;
    let record = |[a, b, c, d]: [f32; 4]| [a.to_be_bytes(), b.to_be_bytes(), c.to_le_bytes(), d.to_be_bytes()].concat();
    let header = format!("{{'shape': (1,), 'fortran_order': False, 'descr': {descr}}}");
    folder.save("x.npy", &header, &record([1.0, 2.0, 3.0, 4.0]));
    folder.shows("scale", 4, "10 x.npy --out-dir=out", "");
    let written = fs::read(folder.0.path().join("out/arg1.npy")).unwrap();
    assert!(written[10..].starts_with(format!("{{'descr': {descr}, ").as_bytes()));
    assert!(written.ends_with(&record([10.0, 20.0, 30.0, 40.0])));
}

#[test]
fn a_record_can_have_as_long_a_header_as_numpy_reads() {
    let folder = Kernels::new();
    let fields = String::from_iter((0..600).map(|field| format!("('f{field}', '<f4'), ")));
    folder.save("x.npy", &format!("{{'descr': [{fields}], 'fortran_order': False, 'shape': ()}}"), &[0; 2400]);
    folder.shows("scale", 1, "1 x.npy --out-dir=out", "");
}

#[test]
fn damaged_files_and_wrong_dtypes_are_refused() {
    let folder = Kernels::new();
    let header = |descr: &str, shape: &str| format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}");
    for (header, phrase) in [
        (header("'<f4'", "(3,)"), "promises 12 bytes of data, but 8 follow"),
        (header("'|O'", "(1,)"), "Python objects"),
        (header("'<f4'", "(99999999999, 99999999999)"), "absurdly large"),
        (header(&"[".repeat(60_000), "()"), "not a .npy file"),
        (header(&("[".repeat(50) + &"]".repeat(50)), "()"), "not a .npy file"),
        (header("[('a', '<f4', (4294967296, 4294967295))]", "()"), "dtype is larger"),
        (header("'<é4'", "(2,)"), "not a .npy file"),
        (header("'<f4'", "(2 1)"), "not a .npy file"),
        ("{".into(), "not a .npy file"),
        (header("'<f8'", "(1,)"), "the kernel uses f32 elements, but the dtype of `x.npy` is f64"),
        (header("'<i4'", "(2,)"), "is i32"),
    ] {
        folder.save("x.npy", &header, &[0; 8]);
        folder.refuses("scale", "1 x.npy", phrase);
    }
    folder.refuses("scale", "1 k.wir", "not a .npy file");
    folder.refuses("scale", "1 absent.npy", "cannot read `absent.npy`");
    folder.shows("scale", 1, "1 zeros:u8:4", "arg1: u8[4] = 0 0 0 0\n");
}

#[test]
fn an_array_for_a_struct_is_a_slice_only_where_the_kernel_wants_an_address() {
    let folder = Kernels::new();
    folder.shows("last", 1, "zeros:u32:4", "arg0: u32[4] = 0 0 0 7\n");
    folder.shows("last", 1, "{zeros:u32:3,u64:2}", "arg0: u32[3] = 0 7 0\n");
    folder.shows("pair", 1, "list:i64:-5,6", "-5 6\n");
    folder.shows("pair", 1, "{u8:1,i64:-2}", "1 -2\n");
    folder.shows("indexed", 1, "list:i64:1,0 zeros:u8:2", "arg1: u8[2] = 0 1\n");
    folder.refuses("pair", "zeros:i64:3", "has 24 bytes");
    folder.refuses("pair", "{u32:1}", "the fields take 4 bytes, not 16");
}

#[test]
fn a_trap_keeps_the_output_and_writes_no_files() {
    let folder = Kernels::new();
    folder.refuses("fail", "--out-dir=out", "before\nk.wir:38:3: error: the kernel trapped: on purpose");
    assert!(!folder.0.path().join("out").exists());
    folder.refuses("scale", "1 zeros:f32:1 --max-steps=2", "over 2 steps");
    folder.refuses("scale", "1 zeros:f32:1 --max-steps=2", "raise the limit (`--max-steps`)");
    assert_eq!(folder.run("fail", 0, "").0, 2);
}

#[test]
fn a_buffer_is_written_as_a_picture() {
    use png::ColorType::{Grayscale, Rgb, Rgba};
    let folder = Kernels::new();
    let drawn = |kernel, threads, words: &str| {
        folder.shows(kernel, threads, words, "");
        let file = std::io::Cursor::new(fs::read(folder.0.path().join("out.png")).unwrap());
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut samples = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut samples).unwrap();
        (frame.width, frame.height, frame.color_type, samples)
    };
    let stretched = drawn("scale", 6, "-2 iota:f32:2x3 --png=1=out.png");
    assert_eq!(stretched, (3, 2, Grayscale, vec![255, 204, 153, 102, 51, 0]));
    let clamped = drawn("scale", 6, "0.25 iota:f32:1x2x3 --png=1=out.png --out-dir=arrays");
    assert_eq!(clamped, (2, 1, Rgb, vec![0, 64, 128, 191, 255, 255]));
    assert!(folder.0.path().join("arrays/arg1.npy").exists());
    let packed = drawn("copy", 1, "zeros:u8:2x1x4 list:u8:9,8,7,6 --png=0=out.png");
    assert_eq!(packed, (1, 2, Rgba, vec![0, 0, 0, 0, 9, 8, 7, 6]));

    folder.refuses("scale", "2 iota:f32:4 --png=1=out.png", "its shape is [4]");
    folder.refuses("scale", "2 iota:f32:2x2 --png=0=out.png", "`arg0` as a picture: it is no buffer");
}

#[test]
fn the_block_is_the_kernel_s_own_unless_it_is_given() {
    let folder = Folder::new();
    let code = "var<storage, read_write> o: array<u32>;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) { o[i] = 7u; }";
    folder.write("two.wgsl", format!("@group(0) @binding(0) {code}"));
    assert_eq!(folder.run("run two.wgsl --grid 1 --arg zeros:u32:3", 0), "arg0: u32[3] = 7 7 0\n");
    assert!(folder.run("run two.wgsl --grid 1 --block 3 --arg zeros:u32:3", 1).contains("needs a workgroup of"));
    assert!(folder.run("run main.wir --grid 1 --arg zeros:u32:1", 2).contains("give --block"));
    folder.run("run main.wir --grid 1 --workgroup-size 4 --arg zeros:u32:1", 0);
}
