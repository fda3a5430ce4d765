//! Validates documents against `contract.schema.json`, which states Mantis's state contract.
//!
//! A rule of that schema may word its own error, in the keyword `errorMessage`.

use std::sync::LazyLock;

use indexmap::IndexSet;
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::paths::LocationSegment;
use jsonschema::{ValidationError, Validator};
use serde_json::{Value, json};

use crate::base::vocabulary::nearest;

static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("contract.schema.json")).expect("the schema is JSON"));

/// The contract of one kind of document.
pub struct Contract(Validator);

impl Contract {
    /// `definition` is a key of the schema's `definitions`.
    pub fn of(definition: &str) -> Self {
        let mut schema = SCHEMA.clone();
        schema["allOf"] = json!([{"$ref": format!("#/definitions/{definition}")}]);
        Self(jsonschema::draft7::new(&schema).expect("the schema is valid"))
    }

    /// Each as `history[0].stage: is missing`.
    pub fn errors(&self, document: &Value) -> IndexSet<String> {
        self.0.iter_errors(document).flat_map(|error| describe(&error)).collect()
    }
}

fn describe(error: &ValidationError) -> Vec<String> {
    let step = |segment| match segment {
        LocationSegment::Property(name) => format!(".{name}"),
        LocationSegment::Index(index) => format!("[{index}]"),
    };
    let path: String = error.instance_path().segments().map(step).collect();
    let line = |member: &str, problem: &str| match format!("{path}.{member}").trim_matches('.') {
        "" => problem.to_owned(),
        field => format!("{field}: {problem}"),
    };
    let rule = error.schema_path().as_str().rsplit_once('/').and_then(|(rule, _keyword)| SCHEMA.pointer(rule));
    match (error.kind(), rule.and_then(|rule| rule["errorMessage"].as_str())) {
        (Kind::Required { property }, message) => {
            vec![line(property.as_str().unwrap_or_default(), message.unwrap_or("is missing"))]
        }
        (_, Some(message)) => vec![line("", message)],
        (Kind::AdditionalProperties { unexpected }, _) => {
            unexpected.iter().map(|member| line(member, "is not allowed here")).collect()
        }
        (Kind::Enum { options }, _) => vec![line("", &one_of(options, error.instance()))],
        // The form that was meant is the one with the fewest errors.
        (Kind::OneOfNotValid { context }, _) => {
            context.iter().min_by_key(|errors| errors.len()).into_iter().flatten().flat_map(describe).collect()
        }
        (Kind::OneOfMultipleValid { .. }, _) => vec![line("", "has the fields of several kinds of entry")],
        // The value may be a secret.
        _ => vec![line("", &error.masked().to_string())],
    }
}

fn one_of(options: &Value, found: &Value) -> String {
    let words: Vec<&str> = options.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let meant = found.as_str().and_then(|word| nearest(word, words.iter().copied()));
    let help = meant.map_or(String::new(), |meant| format!("; did you mean {meant}?"));
    format!("must be one of {}{help}", words.join(", "))
}
