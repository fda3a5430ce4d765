//! Who last changed each of some files, from one walk of the history.

use std::collections::BTreeMap;

use git2::Repository;

use super::trees::{Trees, Wanted};
use super::{Git, record, short};
use crate::model::registry::Commit;

#[derive(Clone, Default)]
pub struct LastChange {
    pub commit: Option<Commit>,
    /// The latest author who is not a bot.
    pub author: Option<String>,
}

impl Git {
    /// For each path, what `git log -1 -- <path>` shows. A file that history does not reach has nothing.
    pub fn last_changes(&self, paths: &[String]) -> Vec<LastChange> {
        let full: Vec<String> = paths.iter().map(|path| format!("{}{path}", self.prefix)).collect();
        let mut changes = vec![LastChange::default(); paths.len()];
        // An object that a partial clone lacks ends the walk, and what it found so far stands.
        let _ = walk(&self.repository(), &full, &mut changes);
        changes
    }
}

fn walk(repository: &Repository, paths: &[String], changes: &mut [LastChange]) -> Result<(), git2::Error> {
    let head = repository.head()?.peel_to_commit()?;
    let tree = head.tree()?;
    let is_committed = |(path, _): &Wanted| tree.get_path(path.as_ref()).is_ok();
    let mut wanted: Vec<Wanted> = paths.iter().map(String::as_str).zip(0..).filter(is_committed).collect();
    wanted.sort();
    // Each path follows one line of parents. Newest first lets lines that rejoin be walked together.
    let mut queue = BTreeMap::from([((head.time().seconds(), head.id()), (head, wanted))]);
    let objects = repository.odb()?;
    let mut trees = Trees::new(&objects);
    while let Some((_, (commit, mut wanted))) = queue.pop_last() {
        let mut handed: Vec<(git2::Commit, Vec<Wanted>)> = Vec::new();
        for parent in commit.parents() {
            let mut differing = Vec::new();
            trees.find_differing([commit.tree_id(), parent.tree_id()], &wanted, 0, &mut differing)?;
            let mut same = std::mem::replace(&mut wanted, differing);
            if !wanted.is_empty() {
                same.retain(|path| wanted.binary_search(path).is_err());
            }
            handed.push((parent, same));
            if wanted.is_empty() {
                break;
            }
        }
        // The oldest commit of a shallow clone only seems to have added every file.
        let is_cut_off = handed.is_empty() && repository.is_shallow();
        if !wanted.is_empty() && !is_cut_off {
            let author = person(&commit.author());
            let found = record(&commit);
            for (_, index) in &wanted {
                changes[*index].commit.get_or_insert_with(|| Commit { hash: short(&found.hash), ..found.clone() });
                changes[*index].author.clone_from(&author);
            }
            if let (None, Some((parent, same))) = (author, handed.first_mut()) {
                let tree = parent.tree()?;
                same.extend(wanted.iter().filter(|(path, _)| tree.get_path(path.as_ref()).is_ok()));
                same.sort();
            }
        }
        for (parent, mut paths) in handed.into_iter().filter(|(_, paths)| !paths.is_empty()) {
            let key = (parent.time().seconds(), parent.id());
            if let Some((_, waiting)) = queue.remove(&key) {
                paths.extend(waiting);
                paths.sort();
            }
            queue.insert(key, (parent, paths));
        }
    }
    Ok(())
}

/// A name that is an address is cut to its first part.
fn person(author: &git2::Signature) -> Option<String> {
    let name = String::from_utf8_lossy(author.name_bytes());
    let lower = name.to_lowercase();
    let is_bot = ["[bot]", "-bot", " bot"].iter().any(|ending| lower.ends_with(ending))
        || ["dependabot", "renovate", "github-actions", "github actions"].contains(&lower.as_str());
    name.split('@').next().filter(|name| !is_bot && !name.is_empty()).map(str::to_owned)
}
