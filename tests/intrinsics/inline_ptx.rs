//! Inline PTX, in the forms that NVIDIA's headers and Triton write, on every device.

use crate::common::tools::{command, output, scratch, write};
use crate::machine::{OWN_WORD, compile, expect};
use warpline::{Compiler, Options, Source, Target};

/// Each thread writes the result of a template whose operands are its number and its own word's address.
fn expect_of(template: &str, threads: u32, wanted: impl Fn(u32) -> u32) {
    let body = format!("{OWN_WORD}\n%r: i32 = asm {template:?}, \"=r,r,l\", %t, %own\nstore %own, %r\nreturn");
    let uses_warps = template.contains(".sync");
    expect(&body, threads, if uses_warps { |target| target == Target::Ptx } else { |_| true }, wanted);
}

#[test]
fn arithmetic_with_local_registers_and_comments() {
    expect_of(
        "{ .reg .b32 t<2>; /* twice */ shl.b32 t0, $1, 1; mad.lo.u32 t1, t0, 0x10U, -1; // all\n mov.u32 $0, t1; }",
        4,
        |t| (32 * t).wrapping_sub(1),
    );
    expect_of("{.reg.b32 x; mov.b32 x, 7; {.reg.b32 x; mov.b32 x, 9; } shr.u32 $0, x, $1;}", 40, |t| {
        7u32.checked_shr(t).unwrap_or(0)
    });
    expect_of("bfe.s32 $0, 0x80, $1, 4;", 8, |t| [0, 0, 0, 0, -8, 4, 2, 1i32][t as usize] as u32);
}

#[test]
fn halves_are_packed_and_unpacked() {
    let template =
        "{.reg .f16 low, high; .reg .b32 pair; .reg .f32 f; cvt.rn.f16.u32 low, $1; mov.b32 pair, {low, 0x4000};
        add.f16x2 pair, pair, pair; mov.b32 {_, high}, pair; mov.b32 {low, _}, pair; mul.f16 low, low, high;
        cvt.f32.f16 f, low; add.f32 f, f, 0f3F800000; cvt.rzi.u32.f32 $0, f;}";
    expect_of(template, 4, |t| 8 * t + 1);
}

#[test]
fn guards_select_results_and_skip_accesses() {
    let selected = "{ .reg .pred p, q; setp.gt.u32 p, $1, 0; setp.lt.and.u32 p|q, $1, 3, p; mov.u32 $0, 1;
        @p mov.u32 $0, 2; @q mov.u32 $0, 3; @!p add.u32 $0, $0, 10; }";
    expect_of(selected, 4, |t| [11, 2, 2, 13][t as usize]);
    let stored = "{ .reg .pred p; setp.eq.u32 p, $1, 1; @p st.global.wt.b8 [ $2 + 1 ], $1;
        mov.u32 $0, 5; @p ld.global.L2::128B.b32 { $0 }, [ $2 + 0 ]; }";
    expect_of(stored, 3, |t| if t == 1 { 0x100 } else { 5 });
}

#[test]
fn comparisons_give_numbers() {
    let float = "{ .reg .f32 x, y; cvt.rn.f32.u32 x, $1; set.ge.f32.f32 y, x, 0f40000000; mov.b32 $0, y; }";
    expect_of(float, 4, |t| f32::from(t >= 2).to_bits());
    let combined = "{ .reg .pred p; setp.eq.u32 p, $1, 3; set.lt.or.s32.u32 $0, $1, 1, p; }";
    expect_of(combined, 4, |t| if t < 1 || t == 3 { u32::MAX } else { 0 });
}

#[test]
fn a_fence_has_its_order_and_its_scope_either_way_round() {
    expect_of("fence.sc.gpu; fence.gpu.sc; fence.cta.acq_rel; mov.u32 $0, $1;", 2, |t| t);
}

#[test]
fn loops_atomics_and_carries() {
    let counted =
        "{ .reg .pred p; again: atom.global.gpu.relaxed.add.u32 $0, [$2], 2; setp.lt.u32 p, $0, $1; @p bra again; }";
    expect_of(counted, 6, |t| t.next_multiple_of(2));
    let body = format!(
        "{OWN_WORD}\n%low: i32 = asm \"add.cc.u32 $0, $1, -2;\", \"=r,r\", %t
%high: i32 = asm \"addc.u32 $0, 10, 0;\", \"=r\"\nstore %own, %high\nreturn"
    );
    expect(&body, 4, |_| true, |t| 10 + u32::from(t >= 2));
}

#[test]
fn a_shuffle_says_whether_its_source_was_in_range() {
    let scan =
        "{ .reg .u32 r0; .reg .pred p; shfl.sync.up.b32 r0|p, $1, 2, 0, -1; @p add.u32 r0, r0, $1; mov.u32 $0, r0;}";
    expect_of(scan, 32, |t| if t < 2 { t } else { 2 * t - 2 });
    expect_of("{ .reg .pred p; setp.lt.u32 p, $1, 3; vote.ballot.sync.b32 $0, p, 0xffffffff; }", 32, |_| 7);
}

#[test]
fn shared_memory_is_reached_by_offsets_of_32_bits() {
    let body = format!(
        "{OWN_WORD}\n%tile: i32 = ptr_to_offset ptr.shared @tile\n%cell: i32 = ptr_to_offset ptr.shared @cell
%bytes = shl %t, 3\n%mine = add %tile, %bytes\n%first = icmp eq %t, 0
asm \"st.shared.v2.b32 [$0], {{$1, 50}}; @$3 st.shared.b32 [$2], 900; bar.sync 0;\", \"r,r,r,b\", %mine, %t, %cell, %first
%next = add %mine, 8\n%from = select %first, %cell, %next\n%at: ptr.shared = offset_to_ptr %from
%word: i32 = load %at\n%last = icmp eq %t, 3\n%fifty: i32 = load @tile+4\n%r = select %last, %fifty, %word\nstore %own, %r\nreturn"
    );
    expect(&body, 4, |_| true, |t| [900, 2, 3, 50][t as usize]);
}

#[test]
fn ptx_keeps_hints_and_unknown_instructions_and_optimises_the_rest() {
    let with = |template: &str| {
        format!("%a: i32 = asm {template:?}, \"=r,l\", %out\n%b = add %a, 1\nstore %out+4, %b\nreturn")
    };
    for kept in ["ld.global.cg.u32 $0, [$1];", "{ .reg .b32 a; vmad.s32.u32.u32 $0, a, a, a; }", "// $0 $1"] {
        let text = compile(&with(kept), Target::Wir, 80).unwrap();
        assert!(text.contains(kept), "{text}");
    }
    let folded = compile(&with("{ .reg .b32 a; mov.b32 a, 20; add.s32 $0, a, 21; }"), Target::Wir, 80).unwrap();
    assert!(folded.contains("i32 42") && !folded.contains("asm"), "{folded}");
    let refusal = compile(&with("vmad.s32.u32.u32 $0, 1, 2, 3;"), Target::Wgsl, 80).unwrap_err();
    assert!(refusal.contains("inline PTX") && refusal.contains("k.wir:"), "{refusal}");
}

#[test]
fn damaged_templates_are_left_alone() {
    let whole = "{ .reg .pred p; .reg .b32 r<2>; top: setp.ne.b32 p, $0, 0; @!p ld.global.v2.b32 {r0, r1}, [$1+8]; \
        mov.b32 $0, {r0, 1}; shfl.sync.up.b32 r0|p, r1, 1, 0, -1; @p bra top; }";
    for (cut, _) in whole.char_indices() {
        for template in [&whole[..cut], &[&whole[..cut], &whole[cut + 1..]].concat()] {
            let body = format!("%a: i32 = asm {template:?}, \"=r,l\", %out\nstore %out, %a\nreturn");
            if let Err(refusal) = compile(&body, Target::Wgsl, 80) {
                assert!(refusal.contains("inline PTX"), "{template}: {refusal}");
            }
        }
    }
}

#[test]
fn operands_may_be_vectors_bytes_and_128_bits() {
    let source = r#"define ptx_kernel void @k(ptr %p, <2 x half> %pair, i8 %byte, i128 %wide) {
  %a = call { <4 x i8>, i8 } asm "vmad.s32.u32.u32 $0, $2, $3, $3; mov.b32 $1, $0;", "=r,=r,r,r"(<2 x half> %pair, i8 %byte)
  store { <4 x i8>, i8 } %a, ptr %p
  %b = call i128 asm sideeffect "atom.exch.b128 $0, [$1], $2;", "=q,l,0"(ptr %p, i128 %wide)
  store i128 %b, ptr %p
  ret void
}"#;
    let mut options = Options::new(Target::Ptx);
    options.target.profile.sm = 90;
    let artifact = Compiler::new(options).compile([&Source::new("k.ll", source)]).unwrap();
    assert_eq!(artifact.text().unwrap().matches("mov.b128").count(), 2);
    let folder = scratch();
    match command("ptxas", "-arch=sm_90 -o /dev/null") {
        Ok(mut ptxas) => _ = output(ptxas.arg(write(folder.path().join("k.ptx"), &artifact.code))).unwrap(),
        Err(missing) => crate::common::skip(missing),
    }
}
