//! `.stoa/dismissed.toml`: the findings that a person has set aside, with no edit to their files.

use std::path::Path;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use super::tree::Tree;
use crate::base::disk;
use crate::base::error::{Error, Result};

pub const PATH: &str = ".stoa/dismissed.toml";
pub const FINGERPRINT_LENGTH: usize = 16;
const HEADER: &str = "# Findings that a person has dismissed, written by `stoa dismiss`.\n\
    # Delete an entry to bring its finding back. Give this file a code owner.\n";

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dismissal {
    /// It alone decides which finding is dismissed.
    #[serde(deserialize_with = "fingerprint")]
    pub fingerprint: String,
    /// The finding's rule and file, for the reader.
    #[serde(default)]
    pub rule: String,
    #[serde(default)]
    pub path: String,
    #[serde(deserialize_with = "reason")]
    pub reason: String,
    #[serde(default)]
    pub dismissed_by: String,
    #[serde(default, deserialize_with = "day")]
    #[schemars(with = "Option<String>")]
    pub dismissed_on: Option<Date>,
    /// The last day on which it counts, in UTC.
    #[serde(default, deserialize_with = "day")]
    #[schemars(with = "Option<String>")]
    pub expires: Option<Date>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Dismissals")]
struct File {
    #[serde(default)]
    dismissal: Vec<Dismissal>,
}

fn fingerprint<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<String, D::Error> {
    let text = String::deserialize(deserializer)?.trim().to_lowercase();
    if text.len() == FINGERPRINT_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(text);
    }
    Err(serde::de::Error::custom(format!(
        "`{text}` is not a fingerprint; copy all 16 digits from `stoa scan --verbose`"
    )))
}

fn reason<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<String, D::Error> {
    let text = Some(String::deserialize(deserializer)?).filter(|text| !text.trim().is_empty());
    text.ok_or_else(|| serde::de::Error::custom("the reason is empty; say why the finding needs no fix"))
}

/// With or without quotes.
fn day<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<Date>, D::Error> {
    let written = toml::Value::deserialize(deserializer)?;
    let text = written.as_str().map_or_else(|| written.to_string(), |text| text.trim().to_owned());
    let day = (!text.is_empty()).then(|| text.parse()).transpose();
    day.map_err(|_| serde::de::Error::custom(format!("`{text}` is not a date; write it as YYYY-MM-DD")))
}

impl Dismissal {
    pub fn has_expired(&self, today: Date) -> bool {
        self.expires.is_some_and(|day| day < today)
    }

    /// Who dismissed it, until when, and why.
    pub fn signature(&self) -> String {
        let by = Some(&self.dismissed_by).filter(|by| !by.is_empty()).map(|by| format!(" by {by}")).unwrap_or_default();
        let until = self.expires.map(|day| format!(" until {day}")).unwrap_or_default();
        format!("dismissed{by}{until}: {}", self.reason)
    }

    fn fill(&self, table: &mut Table) {
        let fields = [
            ("fingerprint", Some(self.fingerprint.clone())),
            ("rule", Some(self.rule.clone())),
            ("path", Some(self.path.clone())),
            ("reason", Some(self.reason.clone())),
            ("dismissed_by", Some(self.dismissed_by.clone()).filter(|by| !by.is_empty())),
            ("dismissed_on", self.dismissed_on.map(|day| day.to_string())),
            ("expires", self.expires.map(|day| day.to_string())),
        ];
        for (key, text) in fields {
            let Some(mut item) = text.map(value) else { continue };
            if let Some((new, old)) = item.as_value_mut().zip(table.get(key).and_then(Item::as_value)) {
                *new.decor_mut() = old.decor().clone();
            }
            table[key] = item;
        }
    }
}

fn parse(text: &str) -> Result<Vec<Dismissal>> {
    Ok(disk::parse_toml::<File>(PATH, text)?.dismissal)
}

/// A tree with no such file has none.
pub fn load(tree: &Tree) -> Result<Vec<Dismissal>> {
    parse(&tree.read_text(PATH)?.unwrap_or_default())
}

/// Adds entries, each in place of an earlier one for its finding, whose end date it takes if it has none.
pub fn record(root: &Path, fresh: &mut [Dismissal], today: Date) -> Result<()> {
    disk::update(root, Path::new(PATH), &mut |text| with_entries(text, fresh, today))
}

fn with_entries(text: &str, fresh: &mut [Dismissal], today: Date) -> Result<String> {
    let error = |problem: String| Error::in_file(PATH, None, problem);
    let entries = parse(text)?;
    let mut document: DocumentMut =
        text.parse().map_err(|cause: toml_edit::TomlError| error(cause.message().into()))?;
    // Comments with no entry after them would otherwise follow the new entries.
    let mut prefix =
        if text.trim().is_empty() { HEADER } else { document.trailing().as_str().unwrap_or("") }.to_owned();
    document.set_trailing("");
    let tables =
        document.entry("dismissal").or_insert(Item::ArrayOfTables(ArrayOfTables::new())).as_array_of_tables_mut();
    let tables = tables.ok_or_else(|| error("write each entry under its own [[dismissal]]".into()))?;
    for entry in fresh {
        let earlier = entries.iter().zip(tables.iter_mut()).find(|(old, _)| old.fingerprint == entry.fingerprint);
        let Some((old, table)) = earlier else {
            let mut table = Table::new();
            table.decor_mut().set_prefix(format!("{}\n", std::mem::take(&mut prefix)));
            entry.fill(&mut table);
            tables.push(table);
            continue;
        };
        entry.expires = entry.expires.or(old.expires);
        if entry.has_expired(today) {
            let fingerprint = &entry.fingerprint;
            return Err(error(format!(
                "the dismissal of {fingerprint} has expired; give a new day with --expires, or delete that entry"
            )));
        }
        if old.signature() != entry.signature() {
            let above = table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or("\n").to_owned();
            table
                .decor_mut()
                .set_prefix(format!("{above}# Earlier {}\n", old.signature().replace(char::is_control, " ")));
            entry.fill(table);
        }
    }
    Ok(format!("{document}{prefix}"))
}

#[test]
fn the_schema_is_current() {
    crate::model::generated::check_schema::<File>("stoa-dismissed.schema.json");
}
