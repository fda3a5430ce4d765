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
use crate::input::git::Git;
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
    /// The day on which it was given, in UTC.
    #[serde(default, deserialize_with = "day", skip_serializing_if = "Option::is_none")]
    pub approved_on: Option<String>,
    /// The last day on which it counts, in UTC.
    #[serde(default, deserialize_with = "day", skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
    /// A digest of the approved code. An entry with none, such as the Python tool's, is stale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    #[serde(default, rename = "evidence_fingerprint", skip_serializing)]
    pub foreign_evidence: Option<String>,
    /// In a diff: whether the base lacks this entry. Absent where the base's file is not known.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub is_new: Option<bool>,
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

    /// Who gave it, when and why.
    pub fn signature(&self) -> String {
        let on = self.approved_on.as_ref().map_or(String::new(), |day| format!(" on {day}"));
        let until = self.expires.as_ref().map_or(String::new(), |day| format!(" until {day}"));
        format!("by {}{on}{until} ({})", self.approved_by, self.reason)
    }

    pub fn status(&self, head: &AgentIndex, today: Date) -> Status {
        let holds = |now: Option<String>| now.is_some() && now == self.evidence;
        let holds_for = |agent: &&Agent| holds(evidence::digest(head, agent, self.kind, &self.value));
        match &self.expires {
            Some(day) if *day < today.to_string() => Status::Expired,
            _ if head.lookup(self.agent_key()).iter().any(holds_for) => Status::Active,
            _ if holds(evidence::digest_of_unlisted(head, &self.agent_id, self.kind, &self.value)) => Status::Active,
            _ => Status::Stale,
        }
    }
}

impl std::fmt::Display for Approval {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { agent_name, kind, value, .. } = self;
        write!(formatter, "{agent_name}: {kind} {value}, {}", self.signature())?;
        self.evidence
            .as_ref()
            .map_or_else(|| write!(formatter, "; it has no digest of the code, so approve it again"), |_| Ok(()))
    }
}

/// The file's entries, and what is known of the file.
#[derive(Clone, Default)]
pub struct Approvals {
    pub entries: Vec<Approval>,
    /// The base's entries, where they are known.
    earlier: Option<Vec<Approval>>,
    pub owners: Option<Vec<String>>,
    root: PathBuf,
    named: Option<PathBuf>,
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
        let mut approvals = Self { root: root.into(), named: named.map(Into::into), ..Self::default() };
        approvals.entries = approvals.parse(&text.unwrap_or_default())?;
        Ok(approvals)
    }

    fn parse(&self, text: &str) -> Result<Vec<Approval>> {
        Ok(disk::parse_toml::<File>(&self.path(), text)?.approval)
    }

    /// A change must be able to repair the file, so a base's that cannot be read is empty.
    pub fn with_base(self, text: &str, owners: &[String]) -> Self {
        Self { earlier: Some(self.parse(text).unwrap_or_default()), owners: Some(owners.into()), ..self }
    }

    /// For two registries, which have no base branch.
    pub fn with_owners_at_head(self) -> Self {
        let git = Git::open(&self.root).ok().flatten().filter(|_| self.named.is_none());
        Self { owners: git.map(|git| git.owners_at("HEAD", DEFAULT_PATH)), ..self }
    }

    pub(super) fn is_new(&self, entry: &Approval) -> Option<bool> {
        self.earlier.as_ref().map(|earlier| !earlier.contains(entry))
    }

    /// As the user named it, or from the scanned folder.
    pub fn path(&self) -> String {
        self.named.as_ref().map_or(DEFAULT_PATH.into(), |path| path.display().to_string())
    }

    /// Adds these approvals, each in place of an earlier one of the same change, whose end date it takes if it has none.
    pub fn record(&self, fresh: &mut [Approval]) -> Result<()> {
        let (root, path) = match &self.named {
            Some(path) => (std::env::current_dir().unwrap_or_default(), path.as_path()),
            None => (self.root.clone(), Path::new(DEFAULT_PATH)),
        };
        // Another run may have written since this one read.
        disk::update(&root, path, &mut |text| self.with_entries(text, fresh))
    }

    fn with_entries(&self, text: &str, fresh: &mut [Approval]) -> Result<String> {
        let error_in_file = |problem: String| Error::in_file(&self.path(), None, problem);
        let entries = self.parse(text)?;
        let mut document: DocumentMut =
            text.parse().map_err(|error: toml_edit::TomlError| error_in_file(error.message().into()))?;
        // Comments with no entry after them would otherwise follow the new entries.
        let closing = document.trailing().as_str().unwrap_or("").to_owned();
        let mut prefix = if text.trim().is_empty() { HEADER.to_owned() } else { closing };
        document.set_trailing("");
        let tables = document.entry("approval").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        let tables = tables
            .as_array_of_tables_mut()
            .ok_or_else(|| error_in_file("write each entry under its own [[approval]]".into()))?;
        for approval in fresh {
            let is_same = |old: &Approval| {
                old.change_key() == approval.change_key()
                    && if old.agent_id.is_empty() {
                        old.agent_name == approval.agent_name
                    } else {
                        old.agent_id == approval.agent_id
                    }
            };
            let Some((old, table)) = entries.iter().zip(tables.iter_mut()).find(|(old, _)| is_same(old)) else {
                let mut table = Table::new();
                table.decor_mut().set_prefix(format!("{}\n", std::mem::take(&mut prefix)));
                fill(&mut table, approval);
                tables.push(table);
                continue;
            };
            if let Some(day) =
                old.expires.as_ref().filter(|day| approval.expires.is_none() && **day < today().to_string())
            {
                return Err(error_in_file(format!(
                    "the earlier approval of {} `{}` expired on {day}; give a new day with --expires, or delete that entry",
                    old.kind, old.value
                )));
            }
            approval.expires = approval.expires.take().or(old.expires.clone());
            if (&old.evidence, &old.reason, &old.approved_by, &old.expires)
                == (&approval.evidence, &approval.reason, &approval.approved_by, &approval.expires)
            {
                approval.approved_on.clone_from(&old.approved_on);
                continue;
            }
            let above = table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or("\n").to_owned();
            table
                .decor_mut()
                .set_prefix(format!("{above}# Earlier: {}\n", old.signature().replace(char::is_control, " ")));
            fill(table, approval);
        }
        Ok(format!("{document}{prefix}"))
    }
}

fn fill(table: &mut Table, approval: &Approval) {
    let kind = approval.kind.to_string();
    let fields: [(&str, Option<&str>); 9] = [
        ("agent_id", Some(&approval.agent_id)),
        ("agent_name", Some(&approval.agent_name)),
        ("kind", Some(&kind)),
        ("value", Some(&approval.value)),
        ("reason", Some(&approval.reason)),
        ("approved_by", Some(&approval.approved_by)),
        ("approved_on", approval.approved_on.as_deref()),
        ("expires", approval.expires.as_deref()),
        ("evidence", approval.evidence.as_deref()),
    ];
    for (key, text) in fields {
        let Some(text) = text else { continue };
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
