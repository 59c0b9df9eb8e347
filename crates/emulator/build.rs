//! Gives the crate an `OUT_DIR`, where it keeps the library that it builds on first use.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
