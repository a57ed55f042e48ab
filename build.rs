//! Gathers the functions that every compile runs at one end of the command's code.
//!
//! A compile is so short that mapping its code into a new process is a third of its time, and that cost is for each
//! 64 KiB touched. `scripts/order-functions` writes the list; a stale entry is harmless.

use std::env::var;

const ORDER: &str = "src/bin/warpline/order.ld";

fn main() {
    println!("cargo::rerun-if-changed={ORDER}");
    let is = |name, value| var(name).is_ok_and(|actual| actual == value);
    // This target's default linker reads linker scripts; one that the user chose may not.
    let chose_linker =
        var("RUSTC_LINKER").is_ok() || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    if is("TARGET", "x86_64-unknown-linux-gnu")
        && is("PROFILE", "release")
        && !chose_linker
        && let Ok(root) = var("CARGO_MANIFEST_DIR")
    {
        println!("cargo::rustc-link-arg-bins=-T{root}/{ORDER}");
    }
}
