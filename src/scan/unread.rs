//! Code that a change puts where Stoa does not look seems to have been removed, or is never seen.

use std::collections::BTreeMap;

use super::absent;
use super::baseline::Files;
use crate::base::source::Redacted;
use crate::base::wording::some_of;
use crate::diff::compare::FileChanges;
use crate::diff::{ReviewItem, ReviewKind};
use crate::input::git::Git;
use crate::input::tree::{Skip, SkipCause, is_source};

/// The items for the reviewer, and the skipped source files that the change added or edited.
/// `once_read` are the files that the base's own settings chose, where those are not the head's.
pub fn newly_unread(
    base: &Files,
    head: &Files,
    once_read: &[String],
    changes: &FileChanges,
    git: &Git,
) -> (Vec<ReviewItem>, Vec<String>) {
    let skipped: BTreeMap<&str, &Skip> =
        head.sources.skipped.iter().filter(|skip| !absent::is_absent(skip)).map(|skip| (&*skip.path, skip)).collect();
    let skip_of = |path: &str| {
        skipped.range(..=&*format!("{path}/")).rev().take(64).map(|(_, skip)| *skip).find(|skip| skip.covers(path))
    };
    let is_part_of_change = |skip: &&Skip| !skip.path.ends_with('/') || git.tracks(skip.path.trim_end_matches('/'));
    let places: Vec<&str> = skipped.values().copied().filter(is_part_of_change).map(|skip| &*skip.path).collect();
    // An index that cannot be read has been reported as such.
    let changed = base.tree.snapshot().and_then(|commit| git.changed_below(commit, &places).ok()).unwrap_or_default();
    let is_submodule = |path: &String| git.checkout().submodules.iter().any(|(known, _)| known == path);
    let is_link = |path: &String| skipped.contains_key(&*format!("{path}/"));
    let changed: Vec<String> =
        changed.into_iter().filter(|path| is_source(path) || is_submodule(path) || is_link(path)).collect();

    let mut items = Vec::new();
    let mut item = |path: &str, description: String| {
        items.push(ReviewItem {
            kind: ReviewKind::Unread,
            path: path.into(),
            line: None,
            description: Redacted::new(&description),
        });
    };
    let hidden: Vec<&String> =
        once_read.iter().filter(|path| is_source(path) && changed.binary_search(path).is_err()).collect();
    for (paths, what) in [(changed.iter().collect(), "changed, and was not read"), (hidden, "is no longer read")] {
        let mut by_skip: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
        for (skip, path) in paths.into_iter().filter_map(|path| Some((skip_of(path)?, path))) {
            by_skip.entry(&skip.path).or_default().push(path);
        }
        for (place, files) in by_skip {
            let reason = &skipped[place].reason;
            match files[..] {
                [file] => item(file, format!("{what}: {reason}")),
                _ => item(place, format!("{what}: {reason} ({})", some_of(&files, 5))),
            }
        }
    }
    let was_skipped = |path: &str| base.sources.skipped.iter().any(|skip| skip.path == path);
    for skip in skipped.values().filter(|skip| skip.cause == SkipCause::Lost && !was_skipped(&skip.path)) {
        if changed.binary_search(&skip.path).is_err() {
            item(&skip.path, format!("was not read: {}", skip.reason));
        }
    }
    for (path, reason) in head.notes.degraded.iter().filter(|(path, _)| !changes.is_unchanged(path)) {
        item(path, format!("was not read in full: {reason}"));
    }
    (items, changed)
}
