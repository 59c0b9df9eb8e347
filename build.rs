//! Generates what the crate includes from `OUT_DIR`.

#[path = "build/kernels.rs"]
mod kernels;
#[path = "build/proto.rs"]
mod proto;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    kernels::compile()?;
    proto::compile()?;
    Ok(())
}
