//! Turns the service's definition into Rust, with no need for `protoc`.

#[cfg(feature = "client")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use prost::Message;

    println!("cargo::rerun-if-changed=proto");
    let descriptors = protox::compile(["goalsum/v1/summarizer.proto"], ["proto"])?;
    // The reflection service hands these out.
    let path = std::path::Path::new(&std::env::var("OUT_DIR")?).join("descriptors.bin");
    std::fs::write(path, descriptors.encode_to_vec())?;
    Ok(tonic_prost_build::configure().compile_fds(descriptors)?)
}

#[cfg(not(feature = "client"))]
fn main() {}
