//! The demo gives the same answers on every device that is present.

use super::*;

fn check_demo(device: &str) {
    let mut gpu = match open(device) {
        Ok(gpu) => gpu,
        Err(why) if device == "cuda" || std::env::var("CI").as_deref() != Ok("true") => {
            return eprintln!("skipped: {why}");
        }
        Err(why) => panic!("{why}"),
    };
    let program = syntax::parse("demo.arr", DEMO).unwrap();
    let blurred = map(&program, "blur", &[0.0, 4.0, 8.0, 100.0], 0, gpu.as_mut()).unwrap();
    assert_eq!(blurred, [1.0, 4.0, 30.0, 40.0]);

    let zeros = [0.0; 200];
    let noise = map(&program, "jitter", &zeros, 7, gpu.as_mut()).unwrap();
    assert_eq!(noise, map(&program, "jitter", &zeros, 7, None).unwrap());
    assert_ne!(noise, map(&program, "jitter", &zeros, 8, gpu.as_mut()).unwrap());
    assert!(noise.iter().all(|x| x.abs() < 1.0 && *x != 0.0), "each draw differs from the last");
    assert!(noise.windows(2).all(|pair| pair[0] != pair[1]), "each thread has its own stream");

    let error = map(&program, "ahead", &[1.0; 5], 0, gpu.as_mut()).unwrap_err().to_string();
    assert!(error.contains("BoundsError in element 4: index 5 is outside `xs`, which has 5 elements"), "{error}");
    assert!(error.contains("demo.arr:8:16"), "{error}");
}

#[test]
fn on_the_interpreter() {
    check_demo("interp");
}

#[test]
fn on_vulkan() {
    check_demo("vulkan");
}

#[test]
fn on_webgpu() {
    check_demo("webgpu");
}

#[test]
fn on_cuda() {
    check_demo("cuda");
}

#[test]
fn a_type_error_names_its_place_and_its_instance() {
    let program = syntax::parse("bad.arr", "f(xs, i) = xs[0.5];").unwrap();
    let error = map(&program, "f", &[0.0], 0, None).unwrap_err().to_string();
    assert!(
        error.contains("bad.arr:1:12: error: expected int, found float") && error.contains("f(array,int)"),
        "{error}"
    );
}
