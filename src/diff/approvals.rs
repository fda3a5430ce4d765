//! `.stoa/approvals.toml`: the drift that a person has accepted.

use std::path::{Path, PathBuf};

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use super::change::ChangeKind;
use super::evidence;
use super::index::{AgentIndex, AgentKey};
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::source::Redacted;
use crate::input::tree::Tree;
use crate::model::registry::Agent;

pub const DEFAULT_PATH: &str = ".stoa/approvals.toml";
const HEADER: &str = "# Changes to agents that a person has accepted, written by `stoa approve`.\n\
    # An entry stops counting when the code that it approved changes. Give this file a code owner.\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    /// Where it is empty, the agent is found by name.
    #[serde(default)]
    pub agent_id: String,
    #[serde(default)]
    pub agent_name: String,
    pub kind: ChangeKind,
    #[serde(default)]
    pub value: String,
    #[serde(default, deserialize_with = "redacted")]
    pub reason: Redacted,
    #[serde(default, deserialize_with = "redacted")]
    pub approved_by: Redacted,
    /// The last day on which it counts, in UTC.
    #[serde(default, deserialize_with = "day", skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
    /// A digest of the approved code. The Python tool's approvals have none, and never go stale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    #[serde(default, rename = "evidence_fingerprint", skip_serializing)]
    pub foreign_evidence: Option<String>,
}

fn redacted<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Redacted, D::Error> {
    String::deserialize(deserializer).map(|text| Redacted::new(&text))
}

/// With or without quotes.
fn day<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<String>, D::Error> {
    let written = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) if text.trim().is_empty() => return Ok(None),
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    parse_day(&written).map(|day| Some(day.to_string())).map_err(serde::de::Error::custom)
}

pub fn parse_day(text: &str) -> std::result::Result<Date, String> {
    text.trim().parse().map_err(|_| format!("`{text}` is not a date; write it as YYYY-MM-DD"))
}

pub fn today() -> Date {
    jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Active,
    Stale,
    Expired,
}

/// The change that an approval is of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ChangeKey<'a>(ChangeKind, &'a str);

impl<'a> ChangeKey<'a> {
    /// A new agent's entry names the agent again in `value`, which adds nothing.
    pub fn new(kind: ChangeKind, value: &'a str) -> Self {
        Self(kind, if kind == ChangeKind::NewAgent { "" } else { value })
    }
}

impl Approval {
    pub(super) fn agent_key(&self) -> AgentKey<'_> {
        if self.agent_id.is_empty() { AgentKey::Name(&self.agent_name) } else { AgentKey::Id(&self.agent_id) }
    }

    pub(super) fn change_key(&self) -> ChangeKey<'_> {
        ChangeKey::new(self.kind, &self.value)
    }

    pub fn status(&self, head: &AgentIndex, today: Date) -> Status {
        let holds = |agent: &Agent| {
            evidence::digest(head, agent, self.kind, &self.value)
                .is_some_and(|now| self.evidence.as_ref().is_none_or(|then| *then == now))
        };
        match &self.expires {
            Some(day) if *day < today.to_string() => Status::Expired,
            _ if head.lookup(self.agent_key()).iter().copied().any(holds) => Status::Active,
            _ => Status::Stale,
        }
    }
}

impl std::fmt::Display for Approval {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { agent_name, kind, value, approved_by, reason, .. } = self;
        let until = self.expires.as_ref().map_or(String::new(), |day| format!(" until {day}"));
        write!(formatter, "{agent_name}: {kind} {value}, by {approved_by}{until} ({reason})")
    }
}

/// The file's entries, with its text, so that rewriting it keeps a user's comments.
#[derive(Default)]
pub struct Approvals {
    pub entries: Vec<Approval>,
    root: PathBuf,
    named: Option<PathBuf>,
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Approvals")]
struct File {
    #[serde(default)]
    approval: Vec<Approval>,
}

impl Approvals {
    /// The `named` file, else the default one in `root`. A file that does not exist is empty.
    pub fn load(root: &Path, named: Option<&Path>) -> Result<Self> {
        let text = match named {
            Some(path) => path.exists().then(|| disk::read_text(path)).transpose()?,
            None => Tree::on_disk(root).read_text(DEFAULT_PATH)?,
        };
        let mut approvals = Self {
            root: root.into(),
            named: named.map(Into::into),
            text: text.unwrap_or_default(),
            entries: Vec::new(),
        };
        approvals.entries = disk::parse_toml::<File>(&approvals.path(), &approvals.text)?.approval;
        Ok(approvals)
    }

    /// As the user named it, or from the scanned folder.
    pub fn path(&self) -> String {
        self.named.as_ref().map_or(DEFAULT_PATH.into(), |path| path.display().to_string())
    }

    /// Writes the file with these approvals, each in place of an earlier one of the same change.
    pub fn record(&self, fresh: &[Approval]) -> Result<()> {
        let error_in_file = |problem: String| Error::in_file(&self.path(), None, problem);
        let mut document: DocumentMut =
            self.text.parse().map_err(|error: toml_edit::TomlError| error_in_file(error.message().into()))?;
        // Comments with no entry after them would otherwise follow the new entries.
        let closing = document.trailing().as_str().unwrap_or("").to_owned();
        let mut prefix = if self.text.trim().is_empty() { HEADER.to_owned() } else { closing };
        document.set_trailing("");
        let tables = document.entry("approval").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        let tables = tables
            .as_array_of_tables_mut()
            .ok_or_else(|| error_in_file("write each entry under its own [[approval]]".into()))?;
        for approval in fresh {
            let is_same =
                |old: &Approval| old.agent_id == approval.agent_id && old.change_key() == approval.change_key();
            let index = self.entries.iter().position(is_same).unwrap_or_else(|| {
                let mut table = Table::new();
                table.decor_mut().set_prefix(format!("{}\n", std::mem::take(&mut prefix)));
                tables.push(table);
                tables.len() - 1
            });
            tables.get_mut(index).into_iter().for_each(|table| fill(table, approval));
        }
        let text = format!("{document}{prefix}");
        match &self.named {
            Some(path) => disk::write(path, text),
            None => disk::write_in(&self.root, Path::new(DEFAULT_PATH), text),
        }
    }
}

fn fill(table: &mut Table, approval: &Approval) {
    let kind = approval.kind.to_string();
    let fields: [(&str, Option<&str>); 8] = [
        ("agent_id", Some(&approval.agent_id)),
        ("agent_name", Some(&approval.agent_name)),
        ("kind", Some(&kind)),
        ("value", Some(&approval.value)),
        ("reason", Some(&approval.reason)),
        ("approved_by", Some(&approval.approved_by)),
        ("expires", approval.expires.as_deref()),
        ("evidence", approval.evidence.as_deref()),
    ];
    for (key, text) in fields {
        let Some(text) = text else {
            table.remove(key);
            continue;
        };
        let comment = table.get(key).and_then(Item::as_value).map(|old| old.decor().clone());
        table[key] = value(text);
        if let Some((written, comment)) = table[key].as_value_mut().zip(comment) {
            *written.decor_mut() = comment;
        }
    }
}

#[test]
fn the_schema_is_current() {
    crate::model::generated::check_schema::<File>("stoa-approvals.schema.json");
}
