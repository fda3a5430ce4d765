//! The merge base, scanned from git's objects, and how the head differs from it.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Notes;
use super::analysis::Analysis;
use super::findings::suppression::{self, Suppression};
use super::sources::Sources;
use super::unread::newly_unread;
use crate::base::source::Redacted;
use crate::diff::compare::{self, Details, FileChanges, Side};
use crate::diff::{ReviewItem, ReviewKind, approvals};
use crate::input::git::Git;
use crate::input::tree::Tree;
use crate::input::{config, dismissed};
use crate::model::registry::Registry;
use crate::model::registry::assessment::DECLARATIONS_FILE;

const SETTINGS_FILES: [&str; 4] = [config::FILE_NAME, DECLARATIONS_FILE, approvals::DEFAULT_PATH, dismissed::PATH];

#[derive(Clone)]
pub struct Baseline {
    pub reference: String,
    pub registry: Registry,
    pub details: Details,
    pub changes: FileChanges,
    /// Changes that alter what Stoa reports, and that only a person can assess.
    pub review: Vec<ReviewItem>,
    /// `None` where the approvals file lies outside the scanned folder.
    pub approvals: Option<EarlierApprovals>,
}

/// The approvals file as the base has it.
#[derive(Clone)]
pub struct EarlierApprovals {
    pub text: String,
    pub owners: Vec<String>,
}

/// The files that configure a scan.
pub struct Settings {
    /// The paths of those with no fixed name.
    pub named: Vec<String>,
    pub approvals: Option<String>,
    /// The files that the base's own settings chose, where those are not the head's.
    pub once_read: Vec<String>,
}

/// One side's files.
pub struct Files<'a> {
    pub tree: &'a Tree,
    pub sources: &'a Sources,
    pub notes: &'a Notes,
}

impl Baseline {
    pub fn new(
        reference: &str,
        analysis: Analysis,
        base: &Files,
        head: &Files,
        settings: &Settings,
        git: &Git,
    ) -> Self {
        let mut changes = FileChanges::between(&base.sources.files, &head.sources.files);
        let mut review = changed_settings(base, head, &settings.named);
        review.extend(new_suppressions(base.sources, head.sources, &changes));
        let (unread, unread_files) = newly_unread(base, head, &settings.once_read, &changes, git);
        review.extend(unread);
        changes.unread = unread_files;
        let approvals = settings.approvals.as_ref().map(|path| EarlierApprovals {
            text: base.tree.read_text(path).ok().flatten().unwrap_or_default(),
            owners: git.owners_at(reference, path),
        });
        let Analysis { registry, details } = analysis;
        Self { reference: reference.into(), registry, details, changes, review, approvals }
    }

    pub fn side(&self) -> Side<'_> {
        Side { registry: &self.registry, details: Some(&self.details) }
    }

    /// Sets `is_new` and `introduced` on the head's findings.
    pub fn mark(&self, head: &mut Analysis) {
        let side = Side { registry: &head.registry, details: Some(&head.details) };
        let agents = compare::pair_agents(&self.registry, &head.registry, &self.changes);
        let delta = compare::pair_findings(self.side(), side, &agents, &self.changes);
        let introduced: FxHashSet<String> =
            delta.introduced.iter().map(|finding| finding.fingerprint.clone()).collect();
        for finding in head.registry.findings_mut() {
            finding.is_new = self.changes.is_added(&finding.path, finding.line);
            finding.introduced = Some(introduced.contains(&finding.fingerprint));
        }
        head.registry.repository.base_ref = Some(self.reference.clone());
    }
}

/// Whether a base needs no analysis of its own.
pub fn is_same(base: &Files, head: &Files) -> bool {
    let (old, new) = (&base.sources.files, &head.sources.files);
    old.len() == new.len()
        && old.iter().zip(new).all(|(old, new)| Arc::ptr_eq(old, new))
        && [DECLARATIONS_FILE, dismissed::PATH]
            .iter()
            .all(|path| base.tree.read_text(path).ok() == head.tree.read_text(path).ok())
}

pub fn changed_settings(base: &Files, head: &Files, more: &[String]) -> Vec<ReviewItem> {
    let named = base.sources.ignore_files.iter().chain(&head.sources.ignore_files).chain(more);
    let paths: BTreeSet<&str> = named.map(String::as_str).chain(SETTINGS_FILES).collect();
    let item = |path: &str| {
        let what = match (base.tree.read_text_lossy(path).ok()?, head.tree.read_text_lossy(path).ok()?) {
            (old, new) if old == new => return None,
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        Some(ReviewItem { kind: ReviewKind::Settings, path: path.into(), line: None, description: Redacted::new(what) })
    };
    paths.into_iter().filter_map(item).collect()
}

fn new_suppressions(base: &Sources, head: &Sources, changes: &FileChanges) -> Vec<ReviewItem> {
    let in_files = |sources: &Sources, other: &Sources| -> Vec<(Arc<str>, Suppression)> {
        let is_changed = |index: &usize| {
            let file = &sources.files[*index];
            other.index_of(&file.path).is_none_or(|counterpart| !Arc::ptr_eq(file, &other.files[counterpart]))
        };
        let found = |index| {
            suppression::find(sources.text(index))
                .0
                .into_iter()
                .map(move |comment| (sources.files[index].path.clone(), comment))
        };
        (0..sources.files.len()).filter(is_changed).flat_map(found).collect()
    };
    let key = |path: &str, comment: &Suppression| {
        (path.to_owned(), comment.rules.clone(), comment.reason.clone(), comment.is_for_file())
    };
    let mut old: FxHashMap<_, usize> = FxHashMap::default();
    for (path, comment) in in_files(base, head) {
        *old.entry(key(changes.head_path(&path), &comment)).or_default() += 1;
    }
    let mut comments = in_files(head, base);
    // Among equal comments, those on old lines are the old ones.
    comments.sort_by_key(|(path, comment)| changes.is_added(path, comment.line));
    comments.retain(|(path, comment)| {
        old.get_mut(&key(path, comment)).filter(|left| **left > 0).map(|left| *left -= 1).is_none()
    });
    let item = |(path, comment): (Arc<str>, Suppression)| {
        let scope = if comment.is_for_file() { " in the whole file" } else { "" };
        let reason = comment.reason.as_deref().unwrap_or("no reason given");
        let description = Redacted::new(&format!("suppresses {}{scope}: {reason}", comment.rules.join(", ")));
        ReviewItem { kind: ReviewKind::Suppression, path: path.to_string(), line: Some(comment.line), description }
    };
    comments.into_iter().map(item).collect()
}
