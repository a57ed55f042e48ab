//! Buffer addresses. Only a host or another language can make one, so a kernel in LLVM IR calls the code.

use super::{assemble, source};
use crate::{bytes, gpus, launch_of, words};
use warpline::run::interpret;
use warpline::{Compiler, Options, Source, Target};

/// A node has the address of the next, and then words. This follows the link, and copies words 1 and 2 of that node to
/// words 0 and 1 of the first, through a pair of words and through an integer.
const FOLLOW: &str = "OpCapability Shader | OpCapability Linkage | OpCapability Int64
    OpCapability PhysicalStorageBufferAddresses | OpMemoryModel PhysicalStorageBuffer64 GLSL450
    OpDecorate %follow LinkageAttributes \"follow\" Export | OpDecorate %array ArrayStride 4
    OpDecorate %node Block | OpMemberDecorate %node 0 Offset 0 | OpMemberDecorate %node 1 Offset 8
    %void = OpTypeVoid | %uint = OpTypeInt 32 0 | %long = OpTypeInt 64 0 | %pair = OpTypeVector %uint 2
    %n0 = OpConstant %uint 0 | %n1 = OpConstant %uint 1 | %four = OpConstant %long 4
    OpTypeForwardPointer %link PhysicalStorageBuffer | %array = OpTypeRuntimeArray %uint | %node = OpTypeStruct %link %array
    %link = OpTypePointer PhysicalStorageBuffer %node | %link_ptr = OpTypePointer PhysicalStorageBuffer %link
    %word_ptr = OpTypePointer PhysicalStorageBuffer %uint | %signature = OpTypeFunction %void %link
    %follow = OpFunction %void None %signature | %head = OpFunctionParameter %link | %start = OpLabel
    %next_at = OpAccessChain %link_ptr %head %n0 | %next = OpLoad %link %next_at Aligned 8
    %halves = OpBitcast %pair %next | %again = OpBitcast %link %halves
    %x_at = OpAccessChain %word_ptr %again %n1 %n1 | %x = OpLoad %uint %x_at Aligned 4
    %bits = OpConvertPtrToU %long %x_at | %further = OpIAdd %long %bits %four
    %y_at = OpConvertUToPtr %word_ptr %further | %y = OpLoad %uint %y_at Aligned 4
    %first = OpAccessChain %word_ptr %head %n1 %n0 | OpStore %first %x Aligned 4
    %second = OpAccessChain %word_ptr %head %n1 %n1 | OpStore %second %y Aligned 4 | OpReturn | OpFunctionEnd";

const KERNEL: &str = r#"target triple = "nvptx64-nvidia-cuda"
declare void @follow(ptr)
define ptx_kernel void @main(ptr %next, ptr %head) {
  store volatile ptr %next, ptr %head
  call void @follow(ptr %head)
  ret void
}"#;

#[test]
fn a_stored_address_is_followed() {
    let Some(binary) = assemble(FOLLOW, false) else { return };
    let sources = [source(binary), Source::new("main.ll", KERNEL)];
    let launch = launch_of(1, 1, [bytes([0, 0, 5, 6, 7]), bytes([0; 4])]);
    let (module, mut own) = (Compiler::new(Options::new(Target::Wir)).build(&sources).unoptimized(), launch.clone());
    interpret(&module.unwrap(), &mut own).unwrap();
    assert_eq!(words(&own.buffers[1])[2..], [6, 7]);
    for gpu in gpus().iter_mut().filter(|gpu| gpu.target_options().target == Target::SpirV) {
        let (mut options, mut own) = (Options::new(Target::SpirV), launch.clone());
        options.target = gpu.options_for(&launch);
        options.target.profile.buffer_addresses = true;
        gpu.launch(&Compiler::new(options).compile(&sources).unwrap(), &mut own).unwrap();
        assert_eq!(words(&own.buffers[1])[2..], [6, 7]);
    }
}
