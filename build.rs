//! Generates what the crate includes from `OUT_DIR`.

#[path = "build/proto.rs"]
mod proto;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    proto::compile()?;
    Ok(())
}
