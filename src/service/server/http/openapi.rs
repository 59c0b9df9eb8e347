//! The OpenAPI description. Its schemas and their wording are made from `summarizer.proto`, so the
//! two cannot differ.

use std::sync::LazyLock;

use axum::response::Response;
use prost::Message;
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, FieldDescriptorProto, FileDescriptorProto, FileDescriptorSet};
use serde_json::{Map, Value, json};

use super::super::method::Method;
use super::query::parameters;
use super::reply::{self, FAILURES, JSON, JSON_LINES};
use crate::service::protocol::DESCRIPTORS;

/// The steps to a comment, which are tags of `descriptor.proto`.
const MESSAGES: i32 = 4;
const FIELDS: i32 = 2;

pub async fn serve() -> Response {
    static TEXT: LazyLock<String> = LazyLock::new(|| format!("{:#}\n", description()));
    reply::file(JSON, TEXT.clone().into())
}

fn description() -> Value {
    let files = FileDescriptorSet::decode(DESCRIPTORS).expect("the build wrote it").file;
    let schemas = schemas(files.last().expect("there is one"));
    let report = "We brought clean drinking water to 40 villages.";
    let text = json!({"schema": {"type": "string"}, "example": report});
    let file = json!({"type": "string", "format": "binary"});
    let message = |name, example| json!({"schema": reference(name), "example": example});
    let operation = |method, summary: &str, body: Value, (media_type, reply): (&str, &str)| {
        let mut operation = json!({
            "operationId": <&str>::from(method),
            "summary": summary,
            "parameters": Vec::from_iter(parameters(method).map(|it| parameter(it, &schemas))),
            "responses": responses(media_type, reply),
        });
        if !body.is_null() {
            operation["requestBody"] = json!({"required": true, "content": body});
        }
        operation
    };
    let paths = json!({
        "/v1/summarize": {"post": operation(
            Method::Summarize,
            "Each goal's ranked passages and selected sentences, of a text or a file",
            json!({
                JSON: message("SummarizeRequest", json!({"text": report})),
                "text/plain": text,
                "application/octet-stream": {"schema": file},
                "multipart/form-data": {"schema": object(json!({"file": file}), json!(["file"]))},
            }),
            (JSON, "SummarizeResponse"),
        )},
        "/v1/classify": {"post": operation(
            Method::Classify,
            "The scores and goals of texts that have nothing to do with each other",
            json!({JSON: message("ClassifyRequest", json!({"texts": [report]}))}),
            (JSON, "ClassifyResponse"),
        )},
        "/v1/score": {"post": operation(
            Method::Score,
            "Every sentence's scores, while a document of any length arrives",
            json!({
                "text/plain": text,
                JSON: message("ScoreRequest", json!({"sentences": [report]})),
                JSON_LINES: {"schema": {"type": "string", "description": "A ScoreRequest a line."}},
            }),
            (JSON_LINES, "ScoreResponse"),
        )},
        "/v1/answer": {"post": operation(
            Method::Answer,
            "Answers to queries about a meeting, each once it is written",
            json!({JSON: message("AnswerRequest", json!({
                "transcript": "Chair: We agreed on a rubber case.",
                "queries": ["What was agreed?"],
            }))}),
            (JSON_LINES, "AnswerResponse"),
        )},
        "/v1/model": {"get": operation(
            Method::GetModel,
            "A model's labels and device, the other models' names, and the server's limits",
            Value::Null,
            (JSON, "GetModelResponse"),
        )},
    });
    json!({
        "openapi": "3.0.3",
        "info": {
            "title": "goalsum",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Says, sentence by sentence, which goals a document speaks on.",
        },
        "security": [{"key": []}, {}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas,
        },
    })
}

fn responses(media_type: &str, reply: &str) -> Map<String, Value> {
    let response = |description: &str, media_type: &str, schema: Value| {
        let content = json!({media_type: {"schema": schema}});
        json!({"description": description, "content": content})
    };
    let success = match media_type {
        JSON => response("The reply", JSON, reference(reply)),
        _ => response(
            "One object a line. A failure after the first line is the last line.",
            media_type,
            json!({"anyOf": [reference(reply), reference("Failure")]}),
        ),
    };
    let failures = FAILURES.map(|(_, status, meaning)| {
        (status.to_string(), response(meaning, JSON, reference("Failure")))
    });
    [("200".into(), success)].into_iter().chain(failures).collect()
}

/// It is the field of that name, but for lists of numbers, which have commas.
fn parameter(name: &str, schemas: &Map<String, Value>) -> Value {
    let message = if name == "file_name" { "SummarizeRequest" } else { "Options" };
    let mut schema = schemas[message]["properties"][name].clone();
    let description = schema.as_object_mut().and_then(|it| it.shift_remove("description"));
    if name == "thresholds" {
        let pair = r"[0-9]+:[0-9.]+";
        let pattern = format!("^{pair}(,{pair})*$");
        schema = json!({"type": "string", "pattern": pattern, "example": "6:0.5,13:0.3"});
    }
    json!({
        "name": name,
        "in": "query",
        "description": description.unwrap_or("".into()),
        "explode": name != "goals",
        "schema": schema,
    })
}

fn schemas(file: &FileDescriptorProto) -> Map<String, Value> {
    let described = |mut schema: Value, path: &[i32]| {
        let mut places = file.source_code_info.iter().flat_map(|info| &info.location);
        let comment = places.find(|place| place.path == path).map(|it| it.leading_comments());
        let words = Vec::from_iter(comment.unwrap_or_default().split_whitespace()).join(" ");
        if !words.is_empty() {
            // What stands beside a reference is ignored.
            if schema.get("$ref").is_some() {
                schema = json!({"allOf": [schema]});
            }
            schema["description"] = words.into();
        }
        schema
    };
    let mut schemas = Map::new();
    for (nth, message) in (0..).zip(&file.message_type) {
        let fields = (0..).zip(&message.field);
        let fields = fields.filter(|(_, field)| field.r#type() != Type::Bytes);
        let properties = fields.map(|(at, field)| {
            let schema = described(field_schema(message, field), &[MESSAGES, nth, FIELDS, at]);
            (field.name().to_owned(), schema)
        });
        let schema = object(Value::Object(properties.collect()), required(message).into());
        schemas.insert(message.name().into(), described(schema, &[MESSAGES, nth]));
    }
    schemas.shift_remove("GetModelRequest");
    let error = json!({
        "code": {"type": "string", "description": "As gRPC names it, such as INVALID_ARGUMENT."},
        "message": {"type": "string"},
    });
    let error = object(error, json!(["code", "message"]));
    schemas.insert("Failure".into(), object(json!({"error": error}), json!(["error"])));
    schemas
}

/// The fields that are always there. `build.rs` decides which a reply leaves out.
fn required(message: &DescriptorProto) -> Vec<&str> {
    let is_always_sent = |field: &&FieldDescriptorProto| {
        field.label() == Label::Repeated || !field.proto3_optional() && field.type_name.is_none()
    };
    match message.name() {
        "SummarizeRequest" => vec!["text"],
        "ScoredSentence" => vec!["index", "scores", "goals"],
        "Options" | "ResumePoint" | "Turn" => Vec::new(),
        name if name.ends_with("Request") => Vec::new(),
        _ => message.field.iter().filter(is_always_sent).map(|field| field.name()).collect(),
    }
}

fn field_schema(message: &DescriptorProto, field: &FieldDescriptorProto) -> Value {
    let type_name = field.type_name().rsplit('.').next().unwrap_or_default();
    // Only a map makes a type within a message. Its keys here are numbers.
    if let Some(entry) = message.nested_type.iter().find(|entry| entry.name() == type_name) {
        let values = field_schema(entry, &entry.field[1]);
        return json!({"type": "object", "additionalProperties": values});
    }
    let item = match field.r#type() {
        Type::Message => reference(type_name),
        Type::String => json!({"type": "string"}),
        Type::Bool => json!({"type": "boolean"}),
        Type::Float => json!({"type": "number", "format": "float"}),
        Type::Double => json!({"type": "number", "format": "double"}),
        Type::Uint32 => json!({"type": "integer", "minimum": 0, "maximum": u32::MAX}),
        Type::Uint64 => json!({"type": "integer", "format": "int64", "minimum": 0}),
        other => unreachable!("the protocol has no {other:?}"),
    };
    match field.label() {
        Label::Repeated => json!({"type": "array", "items": item}),
        _ => item,
    }
}

fn object(properties: Value, required: Value) -> Value {
    let mut object =
        json!({"type": "object", "properties": properties, "additionalProperties": false});
    if required != json!([]) {
        object["required"] = required;
    }
    object
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}
