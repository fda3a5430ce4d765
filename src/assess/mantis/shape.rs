//! The shapes that a JSON value can be asked to have, and where one falls short.

use serde_json::Value;

use crate::base::vocabulary::nearest;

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
    pub fn faults(&self, value: &Value) -> Vec<Fault> {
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
