//! Turns the service's definition into Rust, with no need for `protoc`.

#[cfg(feature = "client")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use prost::Message;

    println!("cargo::rerun-if-changed=proto");
    let descriptors = protox::compile(["goalsum/v1/summarizer.proto"], ["proto"])?;
    // The reflection service hands these out, and the OpenAPI description is made of them.
    let path = std::path::Path::new(&std::env::var("OUT_DIR")?).join("descriptors.bin");
    std::fs::write(path, descriptors.encode_to_vec())?;

    // Over HTTP the same messages are JSON, but for the one that holds a file's bytes.
    let mut builder = tonic_prost_build::configure();
    let messages = descriptors.file.iter().flat_map(|file| &file.message_type);
    for message in messages.filter(|it| cfg!(feature = "cli") && it.name() != "SummarizeRequest") {
        let path = format!(".goalsum.v1.{}", message.name());
        builder = builder
            .message_attribute(&path, "#[derive(serde::Serialize, serde::Deserialize)]")
            .message_attribute(&path, "#[serde(default, deny_unknown_fields)]");
        for field in &message.field {
            // Empty fields would be most of a stream's bytes.
            let is_sparse = message.name() == "ScoredSentence"
                && !["index", "scores", "goals"].contains(&field.name());
            let is_single = field.label().as_str_name() != "LABEL_REPEATED";
            if is_sparse || field.proto3_optional() || is_single && field.type_name.is_some() {
                let skip = r#"#[serde(skip_serializing_if = "is_unset")]"#;
                builder = builder.field_attribute(format!("{path}.{}", field.name()), skip);
            }
        }
    }
    Ok(builder.compile_fds(descriptors)?)
}

#[cfg(not(feature = "client"))]
fn main() {}
