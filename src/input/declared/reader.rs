//! Reads TOML against the format into normalised JSON, forgiving how people type.
//!
//! Nothing is dropped without a warning, since a dropped value can turn a contradiction off.
//! serde will not do: it stops at the first bad value, and this reports each at its line and reads on.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Map, Number, Value, json};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::format::{FILE, Field, Shape};
use super::money;
use crate::base::error::{Error, Result};
use crate::base::source::{LineIndex, Redacted};
use crate::base::wording::correction;
use crate::model::registry::assessment::DECLARATIONS_FILE;

/// A name that the user chooses is repeated in the path of everything under it.
const LONGEST_NAME: usize = 256;

type Key<'a> = Spanned<DeString<'a>>;
type Item<'a> = Spanned<DeValue<'a>>;
type Pair<'a> = (&'a Key<'a>, &'a Item<'a>);

pub struct Reader {
    lines: LineIndex,
    /// Where each key was written, by its dotted path: `agents.66d8239dad0b.owner`, `risk_register.0`.
    spans: BTreeMap<String, Range<usize>>,
    pub warnings: Vec<(u32, String)>,
}

impl Reader {
    pub fn new(text: &str) -> Self {
        Self { lines: LineIndex::new(text), spans: BTreeMap::new(), warnings: Vec::new() }
    }

    pub fn read(&mut self, text: &str) -> Result<Map<String, Value>> {
        let document = DeTable::parse(text).map_err(|error| {
            let line = error.span().map(|span| self.lines.line_at(span.start));
            let written = line.and_then(|line| text.lines().nth(line as usize - 1)).unwrap_or_default();
            let help = match written {
                _ if written.contains(['“', '”', '‘', '’']) => "; use straight quotes",
                _ if written.contains('\u{a0}') => "; replace the no-break space with a plain one",
                _ if written.starts_with("```") => "; remove the Markdown fence",
                _ => "",
            };
            Error::in_file(DECLARATIONS_FILE, line, format!("this is not valid TOML: {}{help}", error.message().trim()))
        })?;
        self.table(document.get_ref().iter().collect(), FILE, "")
    }

    pub fn line_of(&self, path: &str) -> Option<u32> {
        self.spans.get(path).map(|span| self.lines.line_at(span.start))
    }

    fn warn(&mut self, at: Range<usize>, message: String) {
        self.warnings.push((self.lines.line_at(at.start), message));
    }

    fn wrong_shape(&self, item: &Item, path: &str, wanted: &str) -> Error {
        let found = match item.get_ref() {
            DeValue::Table(_) => "a table",
            DeValue::Array(_) => "a list",
            _ => "a single value",
        };
        let problem = format!("`{path}` must be {wanted}, and is {found}");
        Error::in_file(DECLARATIONS_FILE, Some(self.lines.line_at(item.span().start)), problem)
    }

    fn pairs<'a>(&self, item: &'a Item<'a>, path: &str) -> Result<Vec<Pair<'a>>> {
        let table = item.get_ref().as_table().ok_or_else(|| self.wrong_shape(item, path, "a table"))?;
        Ok(table.iter().collect())
    }

    /// A header that is left commented out, or a line added below one, puts a key one table away
    /// from its own. Such keys are read where they belong.
    fn table<'a>(&mut self, mut pairs: Vec<Pair<'a>>, fields: &[Field], path: &str) -> Result<Map<String, Value>> {
        let mut read = Map::new();
        for field in fields {
            let Shape::Table(inner_fields) = field.shape else { continue };
            let inner_path = dotted(path, field.key);
            let mut inner = Vec::new();
            let headers: Vec<Pair> = pairs.extract_if(.., |(key, _)| normalise(key.get_ref()) == field.key).collect();
            for (key, item) in &headers {
                self.spans.insert(inner_path.clone(), key.span());
                inner.extend(self.pairs(item, &inner_path)?);
            }
            let outward = self.misplaced(&mut inner, inner_fields, fields, path);
            inner.extend(self.misplaced(&mut pairs, fields, inner_fields, &inner_path));
            pairs.extend(outward);
            if !headers.is_empty() || !inner.is_empty() {
                read.insert(field.key.into(), self.table(inner, inner_fields, &inner_path)?.into());
            }
        }
        for (key, item) in pairs {
            let Some(field) = find(fields, key) else {
                self.unknown_key(key, fields);
                continue;
            };
            let path = dotted(path, field.key);
            if self.claim(key, &path)
                && let Some(value) = self.value(item, &field.shape, &path)?
            {
                read.insert(field.key.into(), value);
            }
        }
        Ok(read)
    }

    fn misplaced<'a>(
        &mut self,
        pairs: &mut Vec<Pair<'a>>,
        here: &[Field],
        there: &[Field],
        home: &str,
    ) -> Vec<Pair<'a>> {
        if home.is_empty() {
            return Vec::new();
        }
        let belongs_there = |(key, _): &mut Pair| find(here, key).is_none() && find(there, key).is_some();
        let moved: Vec<Pair> = pairs.extract_if(.., belongs_there).collect();
        for (key, _) in &moved {
            self.warn(
                key.span(),
                format!("`{}` belongs under [{home}], and was read as if it stood there", key.get_ref()),
            );
        }
        moved
    }

    /// False for a key that another spelling has already set.
    fn claim(&mut self, key: &Key, path: &str) -> bool {
        if let Some(line) = self.line_of(path) {
            self.warn(key.span(), format!("`{}` is also set on line {line}; this one is ignored", key.get_ref()));
            return false;
        }
        self.spans.insert(path.into(), key.span());
        true
    }

    fn unknown_key(&mut self, key: &Key, fields: &[Field]) {
        let keys: Vec<&str> = fields.iter().map(|field| field.key).collect();
        let help = match home_of(key, FILE, "") {
            Some(home) if home.is_empty() => "it belongs at the top of the file".into(),
            Some(home) => format!("it belongs under [{home}]"),
            None => suggest(&normalise(key.get_ref()), &keys),
        };
        self.warn(key.span(), format!("`{}` is not a key here, and is ignored; {help}", key.get_ref()));
    }

    fn value<'a>(&mut self, item: &'a Item<'a>, shape: &Shape, path: &str) -> Result<Option<Value>> {
        let name = path.rsplit('.').next().unwrap_or(path);
        Ok(match shape {
            Shape::Version => {
                if self.texts(item, path)?.iter().any(|(text, _)| !matches!(text.as_str(), "1" | "1.0")) {
                    self.warn(
                        item.span(),
                        "`version` is not 1, the only version; the file was read as version 1".into(),
                    );
                }
                None
            }
            Shape::Text => {
                let parts: Vec<String> = self.texts(item, path)?.into_iter().map(|(text, _)| text).collect();
                (!parts.is_empty()).then(|| json!(Redacted::new(&parts.join(", "))))
            }
            Shape::Texts => Some(self.texts(item, path)?.iter().map(|(text, _)| json!(Redacted::new(text))).collect()),
            Shape::Word(valid) => match &self.texts(item, path)?[..] {
                [] => None,
                [(text, at)] => self.word(text, at, valid, name).map(Value::from),
                _ => return Err(self.wrong_shape(item, path, "one word")),
            },
            Shape::Words(valid) => {
                let mut words = Vec::new();
                for (text, at) in self.texts(item, path)? {
                    for part in text.split([',', ';']).filter(|part| !part.trim().is_empty()) {
                        let word = self.word(part.trim(), &at, valid, name).filter(|word| !words.contains(word));
                        words.extend(word);
                    }
                }
                Some(words.into())
            }
            Shape::Date => self.texts(item, path)?.first().and_then(|(text, at)| self.date(text, at, name)),
            Shape::Money => self.money(item, name),
            Shape::Table(fields) => Some(self.table(self.pairs(item, path)?, fields, path)?.into()),
            Shape::Tables(fields) => {
                let mut rows = Vec::new();
                for (index, row) in items(item).iter().enumerate() {
                    let table = row.get_ref().as_table();
                    let table = table.ok_or_else(|| self.wrong_shape(row, path, &format!("written [[{path}]]")))?;
                    let path = format!("{path}.{index}");
                    self.spans.insert(path.clone(), row.span());
                    rows.push(Value::from(self.table(table.iter().collect(), fields, &path)?));
                }
                Some(rows.into())
            }
            Shape::Keyed(shape) => {
                let mut entries = Map::new();
                for (key, item) in self.pairs(item, path)? {
                    if key.get_ref().len() > LONGEST_NAME {
                        self.warn(key.span(), format!("a name of more than {LONGEST_NAME} bytes is ignored"));
                        continue;
                    }
                    let name = Redacted::new(key.get_ref().trim()).to_lowercase();
                    let path = dotted(path, &name);
                    if self.claim(key, &path) {
                        entries.extend(self.value(item, shape, &path)?.map(|value| (name, value)));
                    }
                }
                Some(entries.into())
            }
        })
    }

    /// One value or a list of them, as text, without the blank ones.
    fn texts(&self, item: &Item, path: &str) -> Result<Vec<(String, Range<usize>)>> {
        let mut texts = Vec::new();
        for item in items(item) {
            let text = scalar(item).ok_or_else(|| self.wrong_shape(item, path, "text in quotes"))?;
            texts.extend((!text.is_empty()).then(|| (text, item.span())));
        }
        Ok(texts)
    }

    fn word(&mut self, text: &str, at: &Range<usize>, valid: &[&'static str], name: &str) -> Option<&'static str> {
        let compact = normalise(text).replace('_', "");
        let word = valid.iter().copied().find(|word| word.replace('_', "") == compact);
        if word.is_none() {
            let help = suggest(&normalise(text), valid);
            self.warn(at.clone(), format!("`{name}` cannot be \"{text}\", so that value is ignored; {help}"));
        }
        word
    }

    fn date(&mut self, text: &str, at: &Range<usize>, name: &str) -> Option<Value> {
        let day = text.split(['T', 't', ' ']).next().unwrap_or(text);
        let date = match day.split(['-', '/', '.']).collect::<Vec<_>>()[..] {
            [year, month, day] if year.len() == 4 => (year.parse().ok().zip(month.parse().ok()).zip(day.parse().ok()))
                .and_then(|((year, month), day)| jiff::civil::Date::new(year, month, day).ok()),
            _ => None,
        };
        if date.is_none() {
            self.warn(at.clone(), format!("`{name}` is \"{text}\", which is ignored; write a date as 2026-07-31"));
        }
        date.map(|date| date.to_string().into())
    }

    fn money(&mut self, item: &Item, name: &str) -> Option<Value> {
        const FORM: &str = "write { amount = 500, currency = \"USD\" }";
        let (mut written, mut currency) = (Some(item), None);
        if let Some(table) = item.get_ref().as_table() {
            written = None;
            for (key, value) in table {
                match normalise(key.get_ref()).as_str() {
                    "amount" => written = Some(value),
                    "currency" => currency = scalar(value).filter(|text| !text.is_empty()),
                    other => {
                        let help = suggest(other, &["amount", "currency"]);
                        self.warn(key.span(), format!("`{other}` is not a key of `{name}`, and is ignored; {help}"));
                    }
                }
            }
        }
        let read = written.ok_or("is missing").and_then(amount).and_then(|(amount, named)| match currency {
            Some(currency) => Ok((amount, Some(money::currency(&currency).ok_or("has no currency code such as USD")?))),
            None => Ok((amount, named)),
        });
        let (amount, currency) = read
            .map_err(|why| self.warn(item.span(), format!("`{name}` is ignored, because its amount {why}; {FORM}")))
            .ok()?;
        if currency.is_none() {
            self.warn(item.span(), format!("`{name}` names no currency; {FORM}"));
        }
        let is_whole = amount.fract() == 0.0 && amount < 1e15;
        let amount = if is_whole { Some(Number::from(amount as u64)) } else { Number::from_f64(amount) };
        Some(json!({"amount": amount?, "currency": currency.unwrap_or_default()}))
    }
}

fn amount(item: &Item) -> std::result::Result<(f64, Option<String>), &'static str> {
    let number = match item.get_ref() {
        DeValue::String(text) => return money::parse(text),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).ok().map(|whole| whole as f64),
        DeValue::Float(number) => number.as_str().parse().ok(),
        _ => None,
    };
    let number = number.filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.map(|number| (number, None)).ok_or("is not a number from 0 up")
}

fn items<'a, 'text>(item: &'a Item<'text>) -> &'a [Item<'text>] {
    item.get_ref().as_array().map_or(std::slice::from_ref(item), |array| array)
}

fn scalar(item: &Item) -> Option<String> {
    match item.get_ref() {
        DeValue::String(text) => Some(text.trim().into()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        DeValue::Boolean(truth) => Some(truth.to_string()),
        DeValue::Datetime(timestamp) => Some(timestamp.to_string()),
        DeValue::Array(_) | DeValue::Table(_) => None,
    }
}

/// `Human-Approved` and `human approved` are both `human_approved`.
pub fn normalise(word: &str) -> String {
    word.trim().to_lowercase().replace(['-', '–', ' ', '\u{a0}'], "_")
}

pub fn suggest(word: &str, valid: &[&str]) -> String {
    let begun = valid.iter().find(|valid| word.len() >= 3 && valid.starts_with(word));
    begun.map_or_else(|| correction(word, valid), |meant| format!("did you mean `{meant}`?"))
}

fn find<'f>(fields: &'f [Field], key: &Key) -> Option<&'f Field> {
    let key = normalise(key.get_ref());
    fields.iter().find(|field| field.key == key)
}

fn dotted(path: &str, key: &str) -> String {
    if path.is_empty() { key.into() } else { format!("{path}.{key}") }
}

/// The header of a table that has this key. Later tables come first, so that `owner` is an agent's.
fn home_of(key: &Key, fields: &[Field], path: &str) -> Option<String> {
    if find(fields, key).is_some() {
        return Some(path.into());
    }
    fields.iter().rev().find_map(|field| {
        let path = dotted(path, field.key);
        match field.shape {
            Shape::Table(inner) => home_of(key, inner, &path),
            Shape::Keyed(Shape::Table(inner)) => home_of(key, inner, &format!("{path}.\"<id>\"")),
            Shape::Tables(inner) => home_of(key, inner, &format!("[{path}]")),
            Shape::Keyed(Shape::Tables(inner)) => home_of(key, inner, &format!("[{path}.<category>]")),
            _ => None,
        }
    })
}
