//! One parallel walk for the disk and for a commit, so that both yield the same files.

use std::collections::BTreeMap;

use ignore::gitignore::Gitignore;
use rayon::prelude::*;

use super::{EntryKind, Selection, Tree, join, kinds};
use crate::base::disk::cause;
use crate::base::source::FileKind;

pub struct Found {
    pub path: String,
    /// Where the bytes are, when the path goes through a link.
    pub target: Option<String>,
    pub kind: FileKind,
    /// Outside `--include`, and read only so that imports resolve.
    pub is_context: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkipCause {
    /// A default or a setting leaves it out, or it holds no source.
    Chosen,
    /// Source code that should have been read, and could not be.
    Lost,
}

#[derive(Clone, Debug)]
pub struct Skip {
    /// A folder's ends in `/`.
    pub path: String,
    pub reason: String,
    pub cause: SkipCause,
}

impl Skip {
    pub fn chosen(path: &str, reason: impl Into<String>) -> Self {
        Self { path: path.to_owned(), reason: reason.into(), cause: SkipCause::Chosen }
    }

    /// A loss, unless the file is only data.
    pub fn unread(path: &str, reason: impl Into<String>) -> Self {
        let is_data = kinds::kind_of(path) == Some(FileKind::Data) && !kinds::configures_agents(path);
        Self { cause: if is_data { SkipCause::Chosen } else { SkipCause::Lost }, ..Self::chosen(path, reason) }
    }

    /// Whether it is this file or folder, or a folder above it.
    pub fn covers(&self, path: &str) -> bool {
        crate::base::paths::is_at_or_under(path, &self.path)
    }
}

#[derive(Default)]
pub struct Listing {
    /// Sorted by path.
    pub files: Vec<Found>,
    pub skipped: Vec<Skip>,
    pub warnings: Vec<String>,
    /// The path of each `.stoaignore`.
    pub ignore_files: Vec<String>,
    /// How many files there are in each language that Stoa cannot analyse.
    pub other_languages: BTreeMap<&'static str, usize>,
}

impl Listing {
    fn merge(mut self, other: Self) -> Self {
        self.files.extend(other.files);
        self.skipped.extend(other.skipped);
        self.warnings.extend(other.warnings);
        self.ignore_files.extend(other.ignore_files);
        for (language, count) in other.other_languages {
            *self.other_languages.entry(language).or_default() += count;
        }
        self
    }
}

pub fn walk(tree: &Tree, selection: &Selection) -> Listing {
    if let Some(path) = &selection.only {
        let is_there = tree.snapshot().is_none_or(|snapshot| snapshot.is_file(path));
        let kind = kinds::kind_of(path).filter(|_| is_there);
        let file = kind.map(|kind| Found { path: path.clone(), target: None, kind, is_context: false });
        return Listing { files: file.into_iter().collect(), ..Listing::default() };
    }
    let mut listing = Walk { tree, selection }.folder("", None, None);
    listing.files.sort_by(|first, second| first.path.cmp(&second.path));
    listing.warnings.sort();
    listing
}

/// The ignore files of one folder.
struct Scope<'a> {
    folder: &'a str,
    stoaignore: Option<Gitignore>,
    gitignore: Option<Gitignore>,
    /// The folder is, or lies in, a plugin or a skill.
    is_in_bundle: bool,
    outer: Option<&'a Scope<'a>>,
}

impl Scope<'_> {
    /// Whether the nearest file with an opinion ignores the path.
    fn ignores(
        &self,
        path: &str,
        is_folder: bool,
        file: for<'s> fn(&'s Scope<'s>) -> &'s Option<Gitignore>,
    ) -> Option<bool> {
        std::iter::successors(Some(self), |scope| scope.outer).find_map(|scope| {
            verdict(file(scope).as_ref()?, path[scope.folder.len()..].trim_start_matches('/'), is_folder)
        })
    }
}

fn verdict(matcher: &Gitignore, path: &str, is_folder: bool) -> Option<bool> {
    let found = matcher.matched(path, is_folder);
    (!found.is_none()).then(|| found.is_ignore())
}

struct Walk<'a> {
    tree: &'a Tree,
    selection: &'a Selection<'a>,
}

impl Walk<'_> {
    fn folder(&self, folder: &str, target: Option<&str>, outer: Option<&Scope>) -> Listing {
        let mut listing = Listing::default();
        let entries = self.tree.entries(target.unwrap_or(folder)).unwrap_or_else(|error| {
            listing.skipped.push(Skip::unread(&format!("{folder}/"), format!("unreadable: {}", cause(&error))));
            Vec::new()
        });
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if has("pyvenv.cfg") && !has("pyproject.toml") && (has("lib") || has("Lib")) && !folder.is_empty() {
            listing.skipped.push(Skip::chosen(&format!("{folder}/"), "a virtual environment"));
            return listing;
        }
        listing.ignore_files.extend(has(".stoaignore").then(|| join(folder, ".stoaignore")));
        let is_commit = self.tree.snapshot().is_some();
        let mut ignore_file =
            |name, applies: bool| applies.then(|| self.selection.ignore_file(folder, name, &mut listing.warnings))?;
        let stoaignore = ignore_file(".stoaignore", is_commit || has(".stoaignore"));
        let gitignore = ignore_file(".gitignore", !is_commit && has(".gitignore"));
        let is_in_bundle = outer.is_some_and(|outer| outer.is_in_bundle)
            || entries.iter().any(|(name, _)| super::clients::marks_bundle(name));
        let scope = Scope { folder, stoaignore, gitignore, is_in_bundle, outer };

        let mut folders = Vec::new();
        for (name, kind) in &entries {
            if kinds::is_cache(name) {
                let (path, is_ours) = (join(folder, name), matches!(&**name, ".git" | ".stoa"));
                let is_committed = !is_ours && (is_commit || self.selection.git.is_some_and(|git| git.tracks(&path)));
                listing.skipped.extend(is_committed.then(|| Skip::chosen(&format!("{path}/"), "a tool's cache")));
                continue;
            }
            let entry = (join(folder, name), target.map(|target| join(target, name)));
            folders.extend(self.entry(entry, *kind, &scope, &mut listing));
        }
        let below = folders.par_iter().map(|(path, target)| self.folder(path, target.as_deref(), Some(&scope)));
        listing.merge(below.reduce(Listing::default, Listing::merge))
    }

    /// Lists or skips one entry, and gives it back if it is a folder to enter.
    fn entry(
        &self,
        (path, mut target): (String, Option<String>),
        kind: EntryKind,
        scope: &Scope,
        listing: &mut Listing,
    ) -> Option<(String, Option<String>)> {
        let may_be_folder = matches!(kind, EntryKind::Link | EntryKind::Misnamed);
        let is_folder = kind == EntryKind::Folder || (may_be_folder && self.tree.root().join(&path).is_dir());
        let file_kind = if is_folder { Ok(None) } else { self.selection.kind_of(&path) };
        let shown = if is_folder { format!("{path}/") } else { path.clone() };
        let is_included = is_folder || self.selection.includes(&path);
        if !is_included && !kinds::is_project_manifest(&path) {
            return None;
        }
        let exclusion = || self.exclusion(&path, is_folder, scope);
        // A folder's lossy name cannot be looked up, so it is known only by having no extension.
        let is_misnamed_folder = kind == EntryKind::Misnamed && kinds::extension(&path).is_empty();
        if file_kind == Ok(None) && !is_folder && !is_misnamed_folder {
            if kind == EntryKind::File && kinds::may_be_referred_to(&path, scope.is_in_bundle) && exclusion().is_none()
            {
                listing.files.push(Found { path, target, kind: FileKind::Data, is_context: true });
            } else if let Some(language) = kinds::other_language(&path).filter(|_| exclusion().is_none()) {
                *listing.other_languages.entry(language).or_default() += 1;
            }
            return None;
        }
        if let Some(reason) = exclusion() {
            // Ignored data comes and goes with every build, Stoa's own outputs included.
            if file_kind != Ok(Some(FileKind::Data)) || reason != GITIGNORED {
                listing.skipped.push(Skip::chosen(&shown, reason));
            }
            return None;
        }
        let skip = match kind {
            _ if file_kind.is_err() => Some(Skip::chosen(&shown, "not in include_extensions")),
            EntryKind::Misnamed => Some(Skip::unread(&shown, "its name is not UTF-8")),
            EntryKind::Special => Some(Skip::chosen(&shown, "not a regular file")),
            EntryKind::Link => {
                let followed = self.follow(&path, target.is_some());
                target = followed.clone().ok();
                followed.err().map(|reason| Skip::chosen(&shown, reason))
            }
            EntryKind::File | EntryKind::Folder => None,
        };
        match (skip, file_kind) {
            (Some(skip), _) => listing.skipped.push(skip),
            (None, Ok(Some(kind))) => listing.files.push(Found { path, target, kind, is_context: !is_included }),
            _ => return Some((path, target)),
        }
        None
    }

    /// One link is followed on the way to a file, which keeps the walk finite.
    fn follow(&self, path: &str, is_behind_link: bool) -> Result<String, &'static str> {
        if !self.selection.config.follow_symlinks {
            return Err("a link, and follow_symlinks is off");
        }
        let target = self.tree.resolve(path)?;
        let is_loop = target.is_empty() || path.starts_with(&format!("{target}/"));
        let is_there =
            self.tree.snapshot().is_none_or(|commit| commit.is_file(&target) || !commit.names_in(&target).is_empty());
        if is_loop || is_behind_link || !is_there {
            Err("a link that loops, or lies behind another link")
        } else {
            Ok(target)
        }
    }

    /// Why a path is left out. A `!` pattern takes back what a later source would skip.
    fn exclusion(&self, path: &str, is_folder: bool, scope: &Scope) -> Option<&'static str> {
        let selection = self.selection;
        let chosen = verdict(&selection.excluded, path, is_folder)
            .map(|ignores| (ignores, "excluded by --exclude"))
            .or_else(|| Some((scope.ignores(path, is_folder, |scope| &scope.stoaignore)?, "excluded by .stoaignore")))
            .or_else(|| Some((verdict(&selection.configured, path, is_folder)?, "excluded by ignore_paths")));
        if let Some((ignores, reason)) = chosen {
            return ignores.then_some(reason);
        }
        let name = path.rsplit('/').next().unwrap_or(path);
        if kinds::is_skipped_by_default(name, is_folder) && !(name == "env" && self.holds_terraform(path, 2)) {
            return Some("excluded by default");
        }
        let is_gitignored = selection.config.respect_gitignore
            && self.tree.snapshot().is_none()
            && self.is_gitignored(path, is_folder, scope);
        is_gitignored.then_some(GITIGNORED)
    }

    /// `env` is a virtual environment to Python's users, and a folder of deployments to Terraform's.
    fn holds_terraform(&self, folder: &str, levels: u32) -> bool {
        self.tree.entries(folder).unwrap_or_default().iter().any(|(name, kind)| match kind {
            EntryKind::Folder => levels > 1 && self.holds_terraform(&join(folder, name), levels - 1),
            _ => kinds::kind_of(name) == Some(FileKind::Terraform),
        })
    }

    /// As in git, a tracked file is never ignored, and the untracked rest of its ignored folder still is.
    fn is_gitignored(&self, path: &str, is_folder: bool, scope: &Scope) -> bool {
        let matches = |path: &str, is_folder, scope: &Scope| {
            scope
                .ignores(path, is_folder, |scope| &scope.gitignore)
                .unwrap_or_else(|| self.selection.is_ignored_above(path, is_folder))
        };
        let Some(git) = self.selection.git else { return matches(path, is_folder, scope) };
        let is_in_ignored_folder = || {
            let mut scopes = std::iter::successors(Some(scope), |scope| scope.outer);
            scopes.any(|scope| {
                scope.outer.is_some_and(|outer| matches(scope.folder, true, outer) && git.tracks(scope.folder))
            })
        };
        (matches(path, is_folder, scope) || is_in_ignored_folder()) && !git.tracks(path)
    }
}

const GITIGNORED: &str = "excluded by .gitignore";
