//! A Mantis workspace: its state, and the findings of this pass and of earlier ones.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Snapshot;
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::model::facts::short_digest;

pub const STATE: &str = ".mantis_state.json";
pub const PROVENANCE: &str = "sast_provenance";
/// The key in a finding's provenance of the digest of the rest, as Stoa wrote it.
pub const SEED_DIGEST: &str = "seed_digest";

pub struct Workspace {
    pub folder: PathBuf,
    pub state: Value,
    /// This pass's first, then the archived ones from the latest pass back.
    pub records: Vec<Record>,
    pub warnings: Vec<String>,
}

/// A finding's file. One that cannot be read is null, and still keeps its name from being reused.
pub struct Record {
    pub path: PathBuf,
    pub is_archived: bool,
    pub finding: Value,
}

impl Record {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.finding[key].as_str().filter(|text| !text.is_empty())
    }

    pub fn fingerprint(&self) -> Option<&str> {
        self.finding[PROVENANCE]["fingerprint"].as_str()
    }

    pub fn is_as_seeded(&self) -> bool {
        self.finding[PROVENANCE][SEED_DIGEST].as_str().is_some_and(|digest| digest == seed_digest(&self.finding))
    }
}

pub fn seed_digest(finding: &Value) -> String {
    let mut finding = finding.clone();
    finding[PROVENANCE][SEED_DIGEST] = Value::Null;
    finding.sort_all_objects();
    short_digest(&finding.to_string(), 16)
}

impl Workspace {
    pub fn empty(folder: &Path) -> Self {
        Self { folder: folder.to_path_buf(), state: Value::Null, records: Vec::new(), warnings: Vec::new() }
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let mut workspace = Self::empty(folder);
        let state = inside(folder, folder.join(STATE))?;
        if state.exists() {
            workspace.state = read_object(&state)?;
        }
        for (path, is_archived) in finding_files(folder)? {
            let finding = read_object(&path).unwrap_or_else(|error| {
                workspace.warnings.push(format!("{error}; skipped"));
                Value::Null
            });
            workspace.records.push(Record { path, is_archived, finding });
        }
        Ok(workspace)
    }

    pub fn has_snapshot(&self) -> bool {
        !self.state["active_snapshot"].is_null()
    }

    /// Why Mantis forbids verdicts. A pin left from an earlier pass halts this pass, and not the finished ones.
    pub fn why_halted(&self, is_archived: bool) -> Option<&'static str> {
        let active = &self.state["active_snapshot"];
        let passes = active["pass"].as_f64().zip(self.state["pass_number"].as_f64());
        if self.has_snapshot() && active["snapshot_pinned"] != true {
            Some("the workspace is halted")
        } else if !is_archived && passes.is_some_and(|(pinned_for, now)| pinned_for != now) {
            Some("the workspace's snapshot was pinned for another pass")
        } else {
            None
        }
    }

    /// Why a finding seeded now gets no `discovery_commit`.
    pub fn why_unanchored(&self, snapshot: &Snapshot) -> Option<&'static str> {
        if !self.has_snapshot() {
            return Some("the workspace has no active snapshot");
        }
        let is_other = self.state["active_snapshot"]["snapshot_id"] != *snapshot.id;
        self.why_halted(false).or(is_other.then_some("the workspace is pinned to another snapshot"))
    }
}

fn read_object(path: &Path) -> Result<Value> {
    let object = serde_json::from_str(&disk::read_text(path)?).map_err(|error| {
        let problem = "not a JSON object (`stoa mantis check` says more)";
        Error::in_file(&path.display().to_string(), Some(error.line().max(1) as u32), problem)
    })?;
    Ok(Value::Object(object))
}

/// A workspace may be part of the repository, and so may hold links that the repository planted.
pub fn inside(workspace: &Path, path: PathBuf) -> Result<PathBuf> {
    if disk::leads_out(workspace, &path) {
        let problem = "a link leads out of the workspace; remove it";
        return Err(Error::in_file(&path.display().to_string(), None, problem));
    }
    Ok(path)
}

fn children(workspace: &Path, folder: PathBuf) -> Result<Vec<PathBuf>> {
    let entries = inside(workspace, folder)?.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

/// Each finding's file, and whether it is archived. Duplicates that Mantis set aside are in `.trash`.
pub fn finding_files(workspace: &Path) -> Result<Vec<(PathBuf, bool)>> {
    if !workspace.is_dir() {
        let problem = "no such folder; name Mantis's workspace, which holds findings/";
        return Err(Error::in_file(&workspace.display().to_string(), None, problem));
    }
    let pass_of = |folder: &Path| -> Option<u64> {
        let name = folder.file_name()?.to_str()?;
        let number =
            name.strip_prefix("findings_pass_").or_else(|| name.strip_prefix("loop")?.strip_suffix("_findings"))?;
        Some(number.parse().unwrap_or(0))
    };
    let mut passes: Vec<_> = children(workspace, workspace.join("archive"))?
        .into_iter()
        .filter_map(|path| Some((pass_of(&path)?, path)))
        .collect();
    passes.sort_by(|a, b| b.cmp(a));
    let folders =
        std::iter::once((workspace.join("findings"), false)).chain(passes.into_iter().map(|(_, path)| (path, true)));
    let mut files = Vec::new();
    for (folder, is_archived) in folders {
        let paths = [children(workspace, folder.clone())?, children(workspace, folder.join(".trash"))?].concat();
        let is_finding =
            |path: &PathBuf| path.is_file() && path.extension().is_some_and(|extension| extension == "json");
        for path in paths.into_iter().filter(is_finding) {
            files.push((inside(workspace, path)?, is_archived));
        }
    }
    Ok(files)
}
