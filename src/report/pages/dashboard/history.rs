//! `.stoa/history/`: a summary of each commit's scan, for the dashboard's trends.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::disk;
use crate::model::facts::short_digest;
use crate::model::registry::assessment::Exposure;
use crate::model::registry::{Registry, SeverityCounts};

const FOLDER: &str = ".stoa/history";
const SCHEMA: &str = "stoa-history-entry/1.0";

#[derive(Clone, Default, Serialize, Deserialize)]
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
}

/// Records the registry under its commit below `root`, and gives that repository's last `keep`
/// entries, the oldest first. Older ones are deleted; a file that is no entry is never touched.
pub fn record(root: &Path, registry: &Registry, keep: usize, warn: fn(String)) -> Vec<Entry> {
    // The hash names a file, and a registry from elsewhere could hold anything there.
    let is_hash = |hash: &str| (4..=64).contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    let Some(head) = registry.repository.head_commit.as_ref().filter(|head| is_hash(&head.hash) && keep > 0) else {
        return Vec::new();
    };
    let (name, folder) = (&registry.repository.name, registry.repository.folder.clone().unwrap_or_default());
    // Where this fails so does the write, which says why.
    let _lock = disk::lock(root, Path::new(FOLDER));
    let mut stored = read(root, warn);
    stored.retain(|(_, entry)| entry.repository == *name && entry.folder.as_ref().is_none_or(|own| *own == folder));
    let next = stored.iter().map(|(_, entry)| entry.sequence.saturating_add(1)).max().unwrap_or(0);
    let earlier = stored.extract_if(.., |(_, entry)| entry.commit == head.hash).last();
    // Another service of the repository may have taken the commit's name.
    let plain = Path::new(FOLDER).join(format!("{}.json", head.hash));
    let path = match earlier.as_ref().and_then(|(path, _)| path.file_name()) {
        Some(name) => plain.with_file_name(name),
        None if root.join(&plain).symlink_metadata().is_err() => plain,
        None => plain.with_file_name(format!("{}-{}.json", head.hash, short_digest(&format!("{name}\n{folder}"), 8))),
    };
    let dimensions = registry.assessment.dimension_summary.iter().flat_map(|summary| &summary.dimensions);
    let entry = Entry {
        schema: SCHEMA.into(),
        repository: name.clone(),
        folder: Some(folder),
        commit: head.hash.clone(),
        date: head.date.clone(),
        sequence: earlier.map_or(next, |(_, entry)| entry.sequence),
        agents: registry.agents.len(),
        unattended_agents: registry.agents.iter().filter(|agent| agent.autonomy().is_unattended()).count(),
        contradictions: registry
            .findings()
            .iter()
            .filter(|finding| finding.is_contradiction() && !finding.suppressed)
            .count(),
        findings: registry.summary.findings,
        max_exposure: dimensions.map(|rollup| (rollup.id.clone(), rollup.max_exposure)).collect(),
    };
    // This refuses a folder that is a link out of the root, so nothing below deletes through one.
    if let Err(error) = disk::write_in(root, &path, disk::to_json(&entry)) {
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
