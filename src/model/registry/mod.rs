//! The types of `stoa-registry.json`. Every 1.x document opens, and fields that this version does
//! not know are kept in `extra`, so that rewriting a document loses nothing.

mod agent;
pub mod assessment;
mod client;
mod finding;
mod gap;
mod guard;
mod launch;
mod read;
pub mod review;
pub mod runtime;
mod stated;
mod version;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use agent::*;
pub use client::{Hook, Script, Skill};
pub use finding::*;
pub use gap::UnresolvedCall;
pub use guard::{Check, Route};
pub use launch::{Token, Trigger};
pub use read::read_registry;
pub use stated::Stated;
pub use version::{SCHEMA_VERSION, Version};

use crate::base::source::Redacted;

pub type Extra = serde_json::Map<String, serde_json::Value>;

/// A repository's agents and findings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Registry {
    pub schema_version: String,
    pub tool: Producer,
    pub repository: Repository,
    pub summary: Summary,
    pub agents: Vec<Agent>,
    /// The findings in files without agents.
    #[serde(default)]
    pub repository_findings: Vec<Finding>,
    #[serde(default)]
    pub skipped_files: Vec<SkippedFile>,
    /// Files of which some code was lost to a syntax error or a limit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub degraded_files: Vec<String>,
    #[serde(default)]
    pub warnings: Vec<Redacted>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mcp_servers: Vec<McpServer>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hooks: Vec<Hook>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<Skill>,
    /// Every comment that states what a function does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stated: Vec<Stated>,
    #[serde(flatten)]
    pub assessment: assessment::RegistryAssessment,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime: Option<runtime::RuntimeSummary>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Registry {
    pub fn version(&self) -> Version {
        Version::of(&self.schema_version)
    }

    pub fn agents_by_id(&self) -> rustc_hash::FxHashMap<&str, &Agent> {
        self.agents.iter().map(|agent| (&*agent.id, agent)).collect()
    }

    /// Each finding once, though several agents may carry it.
    pub fn findings(&self) -> Vec<&Finding> {
        let mut seen = rustc_hash::FxHashSet::default();
        let on_agents = self.agents.iter().flat_map(|agent| &agent.findings);
        on_agents.chain(&self.repository_findings).filter(|finding| seen.insert(&finding.fingerprint)).collect()
    }

    /// Source files of which some or all code went unread, though nobody excluded them.
    pub fn unread_files(&self) -> Vec<String> {
        let lost = self.skipped_files.iter().filter(|file| file.unread);
        self.degraded_files.iter().chain(lost.map(|file| &file.path)).cloned().collect()
    }

    /// Why a file was skipped, or not read in full.
    pub fn why_unread(&self, path: &str) -> Option<&str> {
        let skipped = self.skipped_files.iter().find(|file| crate::base::paths::is_at_or_under(path, &file.path));
        let degraded = || self.degraded_files.iter().any(|file| file == path).then_some("some of its code was lost");
        skipped.map(|file| &*file.reason).or_else(degraded)
    }

    /// Every copy of every finding.
    pub fn findings_mut(&mut self) -> impl Iterator<Item = &mut Finding> {
        let on_agents = self.agents.iter_mut().flat_map(|agent| &mut agent.findings);
        on_agents.chain(&mut self.repository_findings)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Producer {
    pub name: String,
    pub version: String,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Repository {
    pub name: String,
    pub root: String,
    /// The scanned folder's path in its git repository, where it is not the top.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    pub git_ref: Option<String>,
    pub base_ref: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head_commit: Option<Commit>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Repository {
    /// Services of one repository share its name, unless they are given their own.
    pub fn is_same_service(&self, other: &Self) -> bool {
        (&self.name, &self.folder) == (&other.name, &other.folder)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub hash: String,
    pub date: String,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Summary {
    pub files_scanned: usize,
    pub agent_candidates: usize,
    pub high_confidence_candidates: usize,
    pub integrations: usize,
    /// Unsuppressed findings.
    pub findings: SeverityCounts,
    /// Unsuppressed findings on lines added since the base.
    pub new_findings: SeverityCounts,
    /// Unsuppressed findings that the base lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub introduced_findings: Option<SeverityCounts>,
    pub suppressed_findings: usize,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SeverityCounts {
    pub critical: usize,
    pub high: usize,
    pub medium: usize,
    pub low: usize,
    pub info: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SkippedFile {
    pub path: String,
    pub reason: String,
    /// A source file that should have been read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unread: bool,
    #[serde(flatten)]
    pub extra: Extra,
}

/// A line of a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Location")]
pub struct LineRef {
    pub path: String,
    pub line: u32,
    /// In a notebook, the cell, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell: Option<u32>,
    /// The effect or the approval here is the owner's word, and was not observed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stated: bool,
    #[serde(flatten)]
    pub extra: Extra,
}

impl From<&crate::base::source::Location> for LineRef {
    fn from(location: &crate::base::source::Location) -> Self {
        Self { path: location.path.to_string(), line: location.line, cell: location.cell, ..Self::default() }
    }
}

impl std::fmt::Display for LineRef {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}{}", self.path, self.line, if self.stated { " (stated)" } else { "" })
    }
}
