//! `.stoa/history/`: a summary of each commit's scan, for the dashboard's trends.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::base::disk;
use crate::base::paths::is_test_path;
use crate::base::vocabulary::Autonomy;
use crate::model::facts::short_digest;
use crate::model::registry::assessment::Exposure;
use crate::model::registry::{Agent, Commit, Registry, SeverityCounts};

const FOLDER: &str = ".stoa/history";
const SCHEMA: &str = "stoa-history-entry/1.0";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    schema: String,
    repository: String,
    /// The scanned folder's path in the repository. Earlier versions recorded none.
    #[serde(skip_serializing_if = "Option::is_none")]
    folder: Option<String>,
    commit: String,
    date: String,
    /// Orders commits of the same second, as they were first recorded.
    sequence: u32,
    agents: usize,
    /// Agents with a side effect that nobody approves.
    unattended_agents: usize,
    contradictions: usize,
    findings: SeverityCounts,
    /// The highest exposure in each dimension.
    max_exposure: BTreeMap<String, Exposure>,
    /// Earlier versions counted only all agents together.
    #[serde(skip_serializing_if = "Option::is_none")]
    outside_tests: Option<AgentCounts>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct AgentCounts {
    agents: usize,
    unattended: usize,
    indeterminate: usize,
}

/// A commit on the page's charts.
#[derive(Serialize)]
pub struct Point<'a> {
    commit: &'a str,
    date: &'a str,
    agents: usize,
    unattended: usize,
    /// Absent where the other counts include agents under test paths.
    indeterminate: Option<usize>,
    serious_findings: usize,
    contradictions: usize,
}

impl Entry {
    fn of(registry: &Registry, head: &Commit, sequence: u32) -> Self {
        let dimensions = registry.assessment.dimension_summary.iter().flat_map(|summary| &summary.dimensions);
        let levels = || registry.agents.iter().filter(|agent| !is_test_path(&agent.path)).map(Agent::autonomy);
        let findings = registry.findings();
        Self {
            schema: SCHEMA.into(),
            repository: registry.repository.name.clone(),
            folder: Some(registry.repository.folder.clone().unwrap_or_default()),
            commit: head.hash.clone(),
            date: head.date.clone(),
            sequence,
            agents: registry.agents.len(),
            unattended_agents: registry.agents.iter().filter(|agent| agent.autonomy().is_unattended()).count(),
            contradictions: findings.iter().filter(|finding| finding.is_contradiction() && !finding.suppressed).count(),
            findings: registry.summary.findings,
            max_exposure: dimensions.map(|rollup| (rollup.id.clone(), rollup.max_exposure)).collect(),
            outside_tests: Some(AgentCounts {
                agents: levels().count(),
                unattended: levels().filter(|level| level.is_unattended()).count(),
                indeterminate: levels().filter(|level| *level == Autonomy::Indeterminate).count(),
            }),
        }
    }

    pub fn point(&self) -> Point<'_> {
        Point {
            commit: &self.commit,
            date: &self.date,
            agents: self.outside_tests.map_or(self.agents, |counts| counts.agents),
            unattended: self.outside_tests.map_or(self.unattended_agents, |counts| counts.unattended),
            indeterminate: self.outside_tests.map(|counts| counts.indeterminate),
            serious_findings: self.findings.critical.saturating_add(self.findings.high),
            contradictions: self.contradictions,
        }
    }
}

/// The history below one folder. It is read once, and locked until this is dropped.
pub struct History {
    root: PathBuf,
    warn: fn(String),
    opened: Option<Opened>,
}

/// A repository's name, and the scanned folder's path in it.
type Service = (String, Option<String>);

struct Opened {
    _lock: Option<std::fs::File>,
    stored: FxHashMap<Service, Vec<(PathBuf, Entry)>>,
}

impl History {
    /// Touches nothing until there is a commit to record.
    pub fn below(root: &Path, warn: fn(String)) -> Self {
        Self { root: root.into(), warn, opened: None }
    }

    /// Records the registry under its commit, and gives that repository's last `keep` entries, the oldest
    /// first. Older ones are deleted; a file that is no entry is never touched. Call it once for a repository.
    pub fn record(&mut self, registry: &Registry, keep: usize) -> Vec<Entry> {
        // The hash names a file, and a registry from elsewhere could hold anything there.
        let is_hash = |hash: &str| (4..=64).contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        let Some(head) = registry.repository.head_commit.as_ref().filter(|head| is_hash(&head.hash) && keep > 0) else {
            return Vec::new();
        };
        let (root, warn) = (&*self.root, self.warn);
        let all = &mut self.opened.get_or_insert_with(|| Opened::below(root, warn)).stored;
        let (name, folder) = (&registry.repository.name, registry.repository.folder.clone().unwrap_or_default());
        let folders = [None, Some(folder.clone())].into_iter();
        let mut stored: Vec<_> = folders.filter_map(|folder| all.remove(&(name.clone(), folder))).flatten().collect();
        let next = stored.iter().map(|(_, entry)| entry.sequence.saturating_add(1)).max().unwrap_or(0);
        let earlier = stored.extract_if(.., |(_, entry)| entry.commit == head.hash).last();
        // Another service of the repository may have taken the commit's name.
        let plain = Path::new(FOLDER).join(format!("{}.json", head.hash));
        let path = match earlier.as_ref().and_then(|(path, _)| path.file_name()) {
            Some(name) => plain.with_file_name(name),
            None if root.join(&plain).symlink_metadata().is_err() => plain,
            None => {
                plain.with_file_name(format!("{}-{}.json", head.hash, short_digest(&format!("{name}\n{folder}"), 8)))
            }
        };
        let entry = Entry::of(registry, head, earlier.as_ref().map_or(next, |(_, entry)| entry.sequence));
        // Nothing is read or written through a link out of the root, so nothing below deletes through one.
        if earlier.is_none_or(|(_, earlier)| earlier != entry)
            && let Err(error) = disk::write_in(root, &path, disk::to_json(&entry))
        {
            warn(format!("the trends show only this commit: {error}"));
            return vec![entry];
        }

        let order = |entry: &Entry| (entry.date.parse::<jiff::Timestamp>().ok(), entry.sequence, entry.commit.clone());
        stored.sort_by_cached_key(|(_, entry)| order(entry));
        for (path, _) in stored.drain(..stored.len().saturating_sub(keep - 1)) {
            if let Err(error) = std::fs::remove_file(&path) {
                warn(format!("cannot delete {}: {}", path.display(), disk::cause(&error)));
            }
        }
        let mut entries: Vec<Entry> = stored.into_iter().map(|(_, entry)| entry).chain([entry]).collect();
        entries.sort_by_cached_key(order);
        entries
    }
}

impl Opened {
    fn below(root: &Path, warn: fn(String)) -> Self {
        // Where this fails so does the write, which says why.
        let mut opened = Self { _lock: disk::lock(root, Path::new(FOLDER)).ok(), stored: FxHashMap::default() };
        for (path, entry) in read(root, warn) {
            opened.stored.entry((entry.repository.clone(), entry.folder.clone())).or_default().push((path, entry));
        }
        opened
    }
}

fn read(root: &Path, warn: fn(String)) -> Vec<(PathBuf, Entry)> {
    if disk::leads_out(root, &root.join(FOLDER)) {
        return Vec::new();
    }
    let files = std::fs::read_dir(root.join(FOLDER)).into_iter().flatten().flatten();
    let files = files.filter(|file| file.file_type().is_ok_and(|kind| kind.is_file()));
    let mut paths: Vec<PathBuf> =
        files.map(|file| file.path()).filter(|path| path.extension().is_some_and(|end| end == "json")).collect();
    paths.sort();
    let entry = |path: PathBuf| {
        let entry: Option<Entry> = disk::read_text(&path).ok().and_then(|text| serde_json::from_str(&text).ok());
        let entry = entry.filter(|entry| entry.schema.starts_with("stoa-history-entry/1.") && !entry.commit.is_empty());
        if entry.is_none() {
            warn(format!(
                "{}: not a history entry that Stoa can read, so the trends leave it out; delete it",
                path.display()
            ));
        }
        Some((path, entry?))
    };
    paths.into_iter().filter_map(entry).collect()
}
