//! Options that no device can have, and options that overlap.

use crate::support::{Program, assert_has, text_storing};
use warpline::reflection::BindingRole;
use warpline::{Options, Target};

#[test]
fn impossible_options_are_refused_by_name() {
    type Change = fn(&mut Options);
    let cases: [(&str, Change); 4] = [
        ("`sm` is 52", |options| options.target.profile.sm = 52),
        ("`vulkan`", |options| options.target.profile.vulkan = (1, 0)),
        ("`subgroup_size`", |options| options.target.profile.subgroup_size = Some(0)),
        ("`workgroup_size`", |options| options.target.workgroup_size = Some([8, 0, 1])),
    ];
    for (name, change) in cases {
        assert_has(&Program::new(&[&text_storing(1)]).with(change).errors(), &["invalid options", name]);
    }
}

#[test]
fn groups_with_a_parameter_in_common_share_one_binding() {
    let stores = String::from_iter(["a", "b", "c", "d", "e"].map(|name| format!("store %{name}, i32 1\n")));
    let text = format!("kernel @main(%a: ptr, %b: ptr, %c: ptr, %d: ptr, %e: ptr) {{\n{stores}return\n}}");
    let mut options = Options::new(Target::Wgsl);
    options.target.shared_bindings = vec![vec![0, 1], vec![2, 3], vec![1, 2]];
    let reflection = Program::new(&[&text]).build(options, |build| build.compile()).unwrap().reflection;
    let kernel = &reflection.kernels[0];
    assert_eq!(Vec::from_iter(kernel.params.iter().map(|param| param.addresses[0].binding)), [0, 0, 0, 0, 1]);
    assert_eq!(kernel.bindings.iter().filter(|binding| binding.role == BindingRole::Buffer).count(), 2);
}
