//! Buffer device addresses, and the views that give each access an element of its own size.

use crate::common::{skip, tools};
use crate::{agrees_with_interpreter, bytes, compile_with, words};
use warpline::run::{Device, Dispatch, GpuKind, Launch};
use warpline::{Compiler, OptLevel, Options, Source, Target, TargetOptions};

/// Sums a list whose nodes the host linked, and notes the last node's address and a shared variable's value.
const LIST: &str = "wir 1
internal global @own shared size(4)
kernel @walk(%head: ptr, %out: ptr) {
  store @own, i32 100
  store %out + 16, @own
  jump node(%head, 0)
node(%at: ptr, %sum: i32):
  %value: i16 = load %at + 10
  %wide: i32 = zext %value
  %total = add %sum, %wide
  store %at + 9, i8 1
  %next: ptr = load %at
  %more = icmp ne %next, null
  branch %more, node(%next, %total), done
done:
  %back: ptr = load volatile %out + 16
  %extra: i32 = load %back
  %all = add %total, %extra
  store %out, %all
  store %out + 8, %at
  return
}";

/// Accesses of every size to one buffer and to one shared variable.
const MIXED: &str = "wir 1
internal global @count shared size(4) = zero
internal global @tile shared size(32) align(16)
kernel @mixed(%data: ptr) {
  %t = local_id x
  %cell = ptr_add @tile, %t * 2
  %byte_at = ptr_add %data, %t
  %byte: i8 = load %byte_at
  %half: i16 = zext %byte
  store %cell, %half
  %seen = atomic_rmw add @count, i32 1
  %sum = atomic_rmw fadd %data + 48, f32 0.5
  barrier
  %quad: i32x4 = load @tile + 16 align(16)
  store %data + 32, %quad align(16)
  %low: i8 = load %cell
  store %byte_at + 16, %low
  %threads: i32 = load @count
  store %data + 52, %threads
  return
}";

#[test]
fn a_kernel_follows_pointers_that_the_host_stored() {
    let Ok(device) = Device::open(GpuKind::Vulkan).map_err(skip) else { return };
    for has_narrow_storage in [false, true] {
        let mut options = Options::new(Target::SpirV);
        options.target = device.target_options();
        let profile = &mut options.target.profile;
        [profile.buffer_addresses, profile.storage_8, profile.storage_16] =
            [true, has_narrow_storage, has_narrow_storage];
        let artifact = Compiler::new(options).build([&Source::new("list.wir", LIST)]).compile().unwrap();
        assert_eq!(artifact.reflection.kernels[0].bindings.len(), 1);

        let mut nodes = Vec::<warpline::run::Array>::new();
        for value in 1..=40u32 {
            let next = nodes.last().map_or(0, |node| node.address().unwrap());
            nodes.push(device.array(&bytes([next as u32, (next >> 32) as u32, value << 16 | 7])).unwrap());
        }
        let out = device.zeros(24).unwrap();
        let mut dispatch = Dispatch::new([1; 3], [1; 3]);
        [&nodes[39], &out].into_iter().for_each(|array| _ = dispatch.push_array(array));
        device.load_artifact(artifact).unwrap().kernel("walk").unwrap().launch(&dispatch).unwrap();
        let (result, last) = (words(&out.read().unwrap()), nodes[0].address().unwrap());
        assert_eq!(result[..4], [920, 0, last as u32, (last >> 32) as u32]);
        assert_eq!(words(&nodes[2].read().unwrap())[2], 3 << 16 | 0x107);
    }
}

#[test]
fn views_of_one_memory_agree() {
    let mut launch = Launch::new("mixed", [1; 3], [16, 1, 1]);
    launch.push_buffer((1..=48).chain([0; 8]).collect());
    agrees_with_interpreter(MIXED, &launch);
}

#[test]
fn each_feature_gives_valid_code_and_is_stated() {
    let folder = tools::scratch();
    for (source, has_addresses) in [(LIST, true), (MIXED, true), (MIXED, false)] {
        let mut options = TargetOptions::new(Target::SpirV);
        let profile = &mut options.profile;
        [profile.storage_8, profile.storage_16, profile.float_atomics, profile.shared_layout] = [true; 4];
        profile.buffer_addresses = has_addresses;
        let artifact = compile_with(source, options, OptLevel::O2).unwrap();
        let has = |feature: &str| artifact.reflection.requires.iter().any(|it| it == feature);
        assert_eq!([has("8-bit-storage"), has("buffer-addresses")], [true, has_addresses]);
        assert_eq!([has("float-atomics"), has("shared-layout")], [source == MIXED, true]);
        let Ok(mut validator) = tools::command("spirv-val", "--target-env vulkan1.2").map_err(skip) else { return };
        tools::output(validator.arg(tools::write(folder.path().join("a.spv"), artifact.code))).unwrap();
    }
}
