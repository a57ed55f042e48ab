//! The reader of PTX files and of inline PTX, and all that follows it.

#![no_main]

/// An input with no `.version` is the template. It has an operand of each kind of register, and a result of most.
const KERNEL: &str = r#"
define ptx_kernel void @k(ptr %out, i32 %r, i64 %l, float %f, double %d, i16 %h, i1 %b) {
  %all = call { i32, i64, float, i16 } asm sideeffect "TEMPLATE", "=r,=l,=f,=h,0,r,l,l,f,d,h,b,n"
      (i32 %r, i32 %r, i64 %l, ptr %out, float %f, double %d, i16 %h, i1 %b, i32 3)
  store { i32, i64, float, i16 } %all, ptr %out
  ret void
}"#;

libfuzzer_sys::fuzz_target!(|template: &[u8]| {
    if template.windows(8).any(|word| word == b".version") {
        return warpline_fuzz::read_and_compile("input.ptx", template);
    }
    let escaped = String::from_iter(template.iter().map(|byte| format!("\\{byte:02X}")));
    let source = warpline::Source::new("input.ll", KERNEL.replace("TEMPLATE", &escaped));
    _ = warpline_fuzz::compiler(template.len()).compile([&source]);
});
