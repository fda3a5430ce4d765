//! Keeps `schemas/stoa-declared.schema.json` in step with the format.

use serde_json::{Value, json};

use super::format::{EVIDENCE_CATEGORIES, FILE, POINTER, Shape};

/// The JSON Schema of the file as it is best written. Loading accepts more.
fn schema() -> Value {
    let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "stoa-declared.toml"});
    extend(&mut schema, Shape::Table(FILE).schema());
    schema["properties"]["agents"]["propertyNames"] = json!({"pattern": "^[0-9a-f]{12}$"});
    let categories = EVIDENCE_CATEGORIES.iter().map(|name| ((*name).to_owned(), Shape::Tables(POINTER).schema()));
    schema["properties"]["evidence"]["properties"] = Value::Object(categories.collect());
    schema
}

impl Shape {
    fn schema(&self) -> Value {
        match self {
            Self::Version => json!({"const": 1}),
            Self::Text => json!({"type": "string"}),
            Self::Texts => json!({"type": "array", "items": {"type": "string"}}),
            Self::Word(words) => json!({"type": "string", "enum": words}),
            Self::Words(words) => json!({"type": "array", "items": Self::Word(words).schema()}),
            Self::Date => json!({"type": "string", "format": "date"}),
            Self::Money => json!({
                "type": "object",
                "properties": {
                    "amount": {"type": "number", "minimum": 0},
                    "currency": {"type": "string", "pattern": "^[A-Za-z]{3,5}$"},
                },
                "required": ["amount", "currency"],
                "additionalProperties": false,
            }),
            Self::Table(fields) => {
                let properties = fields.iter().map(|field| {
                    let mut schema = json!({"description": field.help});
                    extend(&mut schema, field.shape.schema());
                    (field.key.to_owned(), schema)
                });
                let properties = Value::Object(properties.collect());
                json!({"type": "object", "properties": properties, "additionalProperties": false})
            }
            Self::Tables(fields) => json!({"type": "array", "items": Self::Table(fields).schema()}),
            Self::Keyed(shape) => json!({"type": "object", "additionalProperties": shape.schema()}),
        }
    }
}

fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}

#[test]
fn the_schema_is_current() {
    crate::model::generated::check("schemas/stoa-declared.schema.json", &crate::base::disk::to_json(&schema()));
}
