//! `.file` and `.loc` in PTX.

use crate::support::{Program, assert_has};
use warpline::Source;

/// `main` calls `outer`, into which the front end has inlined `inner`, which calls the math library.
const PROGRAM: &str = r#"
define internal float @outer(float %x) !dbg !11 {
  %square = fmul float %x, %x, !dbg !22
  %power = call float @__nv_expf(float %square), !dbg !23
  ret float %power, !dbg !21
}
define ptx_kernel void @main(float %x, ptr %out) !dbg !10 {
  %y = call float @outer(float %x), !dbg !20
  store float %y, ptr %out, !dbg !24
  ret void, !dbg !24
}
declare float @__nv_expf(float)
!0 = !DIFile(filename: "main.cu", directory: "/src")
!1 = !DIFile(filename: "/\C3\A9\22\0Atrap; \5C", directory: "")
!10 = distinct !DISubprogram(name: "main", file: !0, line: 10)
!11 = distinct !DISubprogram(name: "outer", file: !0, line: 3)
!12 = distinct !DISubprogram(name: "inner", file: !1, line: 70)
!20 = !DILocation(line: 11, column: 5, scope: !10)
!21 = !DILocation(line: 4, column: 9, scope: !11)
!22 = !DILocation(line: 71, column: 2, scope: !12, inlinedAt: !21)
!23 = !DILocation(line: 72, column: 2, scope: !12, inlinedAt: !21)
!24 = !DILocation(line: 12, column: 3, scope: !10)
"#;

fn ptx(line_tables: bool) -> String {
    Program::of(vec![Source::new("k.ll", PROGRAM)]).with(|options| options.target.line_tables = line_tables).ptx()
}

#[test]
fn instructions_name_their_lines_through_inlining() {
    let calls = "\t.loc 1 11 5\n\t.loc 1 4 9, function_name $inlined1, inlined_at 1 11 5\n\
        \t.loc 2 71 2, function_name $inlined2, inlined_at 1 4 9\n";
    let files = ".file 1 \"/src/main.cu\"\n.file 2 \"/%C3%A9%22%0Atrap; \\\"\n";
    let outer = "$inlined1:\n.b8 111,117,116,101,114,0\n";
    assert_has(
        &ptx(true),
        &[calls, "72 2, function_name $inlined2, inlined_at 1 4 9\n\tfma", "\t.loc 1 12 3\n\tst.", files, outer],
    );
}

#[test]
fn the_tables_change_no_instruction() {
    let with = ptx(true);
    let code = with.lines().take_while(|line| !line.starts_with(".file")).filter(|line| !line.starts_with("\t.loc "));
    assert_eq!(Vec::from_iter(code), Vec::from_iter(ptx(false).lines()));
}
