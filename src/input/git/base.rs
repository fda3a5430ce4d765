//! From a ref to its merge base with HEAD, or to the true reason that there is none.

use git2::{Oid, Repository};

use super::{Git, Snapshot};
use crate::base::vocabulary::nearest;

const DEEPEN: &str =
    "run `git fetch --unshallow`, or check out with `fetch-depth: 0` (GitHub) or `GIT_DEPTH: 0` (GitLab)";

impl Git {
    /// The scanned folder as it was at the merge base of `reference` and HEAD.
    pub fn merge_base(&self, reference: &str) -> Result<Snapshot, String> {
        let commit = merge_base(&self.repository(), reference)?;
        Snapshot::of(&self.workdir, &self.prefix, commit)
    }
}

fn merge_base(repository: &Repository, reference: &str) -> Result<Option<Oid>, String> {
    let Ok(head) = repository.head().and_then(|head| head.peel_to_commit()) else {
        // A hook that runs before the first commit compares with nothing.
        return if reference == "HEAD" { Ok(None) } else { Err("HEAD has no commit yet; commit first".into()) };
    };
    let named = repository.revparse_single(reference).and_then(|object| object.peel_to_commit());
    let named = named.map_err(|_| why_unknown(repository, reference))?;
    // While a merge is being committed, the worktree already holds the other side's changes.
    let merging = std::fs::read_to_string(repository.path().join("MERGE_HEAD")).unwrap_or_default();
    let mut commits = vec![named.id(), head.id()];
    commits.extend(merging.lines().filter_map(|line| line.parse::<Oid>().ok()));
    repository.merge_base_many(&commits).map(Some).map_err(|_| match repository.is_shallow() {
        true => format!("this clone is shallow, and its history stops before `{reference}` meets HEAD; {DEEPEN}"),
        false => format!("`{reference}` and HEAD share no history; name the branch that this one started from"),
    })
}

fn why_unknown(repository: &Repository, reference: &str) -> String {
    let references = repository.references().into_iter().flatten().flatten();
    let names: Vec<String> = references.filter_map(|found| Some(found.shorthand().ok()?.to_owned())).collect();
    let on_remote = names.iter().find(|name| name.split_once('/').is_some_and(|(_, branch)| branch == reference));
    if let Some(name) = on_remote {
        return format!("`{reference}` is not a local ref; did you mean `{name}`?");
    }
    if repository.is_shallow() {
        return format!("this clone is shallow and lacks `{reference}`; fetch that branch, and {DEEPEN}");
    }
    match nearest(reference, names.iter().map(String::as_str)) {
        Some(name) => format!("`{reference}` is an unknown ref; fetch it, or did you mean `{name}`?"),
        None => format!("`{reference}` is an unknown ref; fetch it first (`git branch -a` lists what is here)"),
    }
}
