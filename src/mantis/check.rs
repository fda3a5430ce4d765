//! Checks a workspace's files against the shapes in `contract`.

use std::path::Path;

use serde_json::Value;

use super::contract;
use super::workspace::{STATE, finding_files, inside};
use crate::disk;
use crate::error::{Error, Result};
use crate::source::Redacted;
use crate::vocabulary::nearest;

#[derive(Default)]
pub struct Report {
    pub files: usize,
    /// Each as `file: field: problem`.
    pub faults: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn check(workspace: &Path) -> Result<Report> {
    let others = [
        (STATE, &contract::STATE),
        ("plan.json", &contract::PLAN),
        ("learnings.jsonl", &contract::LEARNING),
        ("historical_learnings.jsonl", &contract::LEARNING),
        (".tx_log.jsonl", &contract::TRANSACTION),
        ("archive/.repro_attempts.json", &contract::ATTEMPTS),
        (".repro_attempts.json", &contract::ATTEMPTS),
    ];
    let others =
        others.into_iter().map(|(name, shape)| (workspace.join(name), shape)).filter(|(path, _)| path.exists());
    let findings = finding_files(workspace)?.into_iter().map(|(path, _)| (path, &contract::FINDING));
    let mut report = Report::default();
    for (path, shape) in others.chain(findings) {
        let path = inside(workspace, path)?;
        let shown = path.display().to_string();
        report.files += 1;
        match disk::read_text(&path) {
            Err(error) => report.faults.push(error.to_string()),
            Ok(text) if shown.ends_with(".jsonl") => {
                for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
                    report.add(&format!("{shown}:{}", index + 1), line, shape);
                }
            }
            Ok(text) => {
                let document = report.add(&shown, &text, shape);
                let id = document["id"].as_str().filter(|_| std::ptr::eq(shape, &contract::FINDING));
                if id.is_some_and(|id| path.file_stem().is_some_and(|stem| stem != id)) {
                    report
                        .warnings
                        .push(format!("{shown}: id: differs from the file's name, by which Mantis looks it up"));
                }
            }
        }
    }
    if report.files == 0 && !workspace.join("findings").is_dir() {
        let problem = format!("holds no findings/, plan.json or {STATE}; name Mantis's workspace");
        return Err(Error::in_file(&workspace.display().to_string(), None, problem));
    }
    Ok(report)
}

impl Report {
    fn add(&mut self, place: &str, text: &str, shape: &Shape) -> Value {
        let parsed = serde_json::from_str(text);
        let faults = match &parsed {
            Ok(document) => shape.faults(document),
            Err(error) => vec![(String::new(), format!("is not JSON: {error}"))],
        };
        for (field, problem) in faults {
            let field = if field.is_empty() { field } else { format!("{}: ", field.trim_start_matches('.')) };
            self.faults.push(Redacted::new(&format!("{place}: {field}{problem}")).to_string());
        }
        parsed.unwrap_or_default()
    }
}

/// A field's path, such as `.history[0].stage`, and what is wrong with it.
pub type Fault = (String, String);
/// Names, separated by spaces, that share a shape. One that ends in `?` may be absent.
pub type Fields = &'static [(&'static str, Shape)];

pub enum Shape {
    Text,
    Flag,
    Uuid,
    Time,
    Integer(f64, f64),
    Number(f64, f64),
    /// Separated by spaces.
    Word(&'static str),
    OrNull(&'static Shape),
    List(&'static Shape),
    Map(&'static Shape),
    Object(Fields),
    /// An object that allows no other field.
    Closed(Fields),
    /// A shape, and conditions between its fields.
    Gated(&'static Shape, fn(&Value) -> Vec<Fault>),
    /// Exactly one of these.
    OneOf(&'static [Shape]),
}

impl Shape {
    fn faults(&self, value: &Value) -> Vec<Fault> {
        let expect =
            |holds: bool, what: &str| if holds { Vec::new() } else { vec![(String::new(), format!("must be {what}"))] };
        let within = |low: f64, high: f64| value.as_f64().filter(|number| (low..=high).contains(number));
        match (self, value) {
            (Self::Text, _) => expect(value.is_string(), "a string"),
            (Self::Flag, _) => expect(value.is_boolean(), "true or false"),
            (Self::Uuid, _) => expect(value.as_str().is_some_and(is_uuid), "a UUID"),
            (Self::Time, _) => expect(value.as_str().is_some_and(is_time), "a time such as 2026-01-31T09:00:00Z"),
            (Self::Integer(low, high), _) => {
                let range = match (low.is_finite(), high.is_finite()) {
                    (true, true) => format!(" from {low} to {high}"),
                    (true, false) => format!(" of at least {low}"),
                    _ => String::new(),
                };
                expect(
                    within(*low, *high).is_some_and(|number| number.fract() == 0.0),
                    &format!("a whole number{range}"),
                )
            }
            (Self::Number(low, high), _) => {
                expect(within(*low, *high).is_some(), &format!("a number from {low} to {high}"))
            }
            (Self::Word(words), _) => {
                let meant = value.as_str().and_then(|word| nearest(word, words.split_whitespace()));
                let mend = meant.map_or(String::new(), |meant| format!("; did you mean {meant}?"));
                let all: Vec<&str> = words.split_whitespace().collect();
                expect(all.iter().any(|word| value == word), &format!("one of {}{mend}", all.join(", ")))
            }
            (Self::OrNull(_), Value::Null) => Vec::new(),
            (Self::OrNull(shape), _) => shape.faults(value),
            (Self::List(shape), Value::Array(items)) => {
                items.iter().enumerate().flat_map(|(index, item)| shape.faults_at(format!("[{index}]"), item)).collect()
            }
            (Self::List(_), _) => expect(false, "a list"),
            (Self::Map(shape), Value::Object(map)) => {
                map.iter().flat_map(|(key, item)| shape.faults_at(format!(".{key}"), item)).collect()
            }
            (Self::Object(fields) | Self::Closed(fields), Value::Object(map)) => {
                let fields =
                    || fields.iter().flat_map(|(names, shape)| names.split_whitespace().map(move |name| (name, shape)));
                let mut faults = Vec::new();
                for (written, shape) in fields() {
                    let name = written.trim_end_matches('?');
                    match map.get(name) {
                        Some(item) => faults.extend(shape.faults_at(format!(".{name}"), item)),
                        None if name == written => faults.push((format!(".{name}"), "is missing".into())),
                        None => {}
                    }
                }
                let is_unknown = |key: &&String| !fields().any(|(name, _)| name.trim_end_matches('?') == *key);
                let unknown = map.keys().filter(|_| matches!(self, Self::Closed(_))).filter(is_unknown);
                faults.extend(unknown.map(|key| (format!(".{key}"), "is not allowed here".into())));
                faults
            }
            (Self::Map(_) | Self::Object(_) | Self::Closed(_), _) => expect(false, "an object"),
            (Self::Gated(shape, gates), Value::Object(_)) => [shape.faults(value), gates(value)].concat(),
            (Self::Gated(shape, _), _) => shape.faults(value),
            (Self::OneOf(shapes), _) => {
                let tries: Vec<Vec<Fault>> = shapes.iter().map(|shape| shape.faults(value)).collect();
                let is_ambiguous = tries.iter().filter(|faults| faults.is_empty()).count() > 1;
                // The form that was meant is the one of the right type with the fewest faults.
                let nearest = tries
                    .into_iter()
                    .min_by_key(|faults| (faults.iter().any(|(field, _)| field.is_empty()), faults.len()));
                [nearest.unwrap_or_default(), expect(!is_ambiguous, "one kind of entry, and has the fields of several")]
                    .concat()
            }
        }
    }

    fn faults_at(&self, step: String, value: &Value) -> impl Iterator<Item = Fault> + use<> {
        self.faults(value).into_iter().map(move |(field, problem)| (format!("{step}{field}"), problem))
    }
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// RFC 3339, which allows fewer spellings than the parser does.
fn is_time(text: &str) -> bool {
    let outline: String =
        text.to_uppercase().chars().map(|letter| if letter.is_ascii_digit() { '0' } else { letter }).collect();
    let Some(rest) = outline.strip_prefix("0000-00-00T00:00:00") else { return false };
    let offset = rest.strip_prefix(".0").map_or(rest, |digits| digits.trim_start_matches('0'));
    matches!(offset, "Z" | "+00:00" | "-00:00") && text.parse::<jiff::Timestamp>().is_ok()
}
