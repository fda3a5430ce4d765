//! The patterns that choose files. All have gitignore syntax, and all come from the worktree, so
//! that a base is read by the same choice as the head and old code never seems new.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Tree, join, kinds};
use crate::base::error::{Error, Result};
use crate::base::source::FileKind;
use crate::input::config::Config;
use crate::input::git::Git;

pub struct Selection<'a> {
    pub(super) config: &'a Config,
    pub(super) git: Option<&'a Git>,
    /// The one file to scan, if the user named a file.
    pub(super) only: Option<String>,
    pub(super) excluded: Gitignore,
    pub(super) configured: Gitignore,
    included: Option<Gitignore>,
    /// The `.gitignore` files above the scanned folder, nearest first, each with the way down from it.
    above: Vec<(Gitignore, String)>,
    worktree: Tree,
}

impl<'a> Selection<'a> {
    pub fn new(
        root: &Path,
        config: &'a Config,
        git: Option<&'a Git>,
        include: &[String],
        exclude: &[String],
    ) -> Result<Self> {
        let compile = |patterns: &[String], origin: &str| {
            let spelt: Vec<String> = patterns.iter().map(|pattern| as_pattern(pattern, root)).collect();
            let (matcher, errors) = compile(spelt.iter().map(String::as_str));
            errors.first().map_or(Ok(matcher), |(_, error)| Err(Error::in_file(origin, None, error)))
        };
        Ok(Self {
            config,
            git,
            only: None,
            excluded: compile(exclude, "--exclude")?,
            configured: compile(&config.ignore_paths, "ignore_paths in stoa.toml")?,
            included: Some(compile(include, "--include")?).filter(|_| !include.is_empty()),
            above: git.map(gitignores_above).unwrap_or_default(),
            worktree: Tree::on_disk(root),
        })
    }

    pub fn only(self, file: Option<String>) -> Self {
        Self { only: file, ..self }
    }

    pub fn is_one_file(&self) -> bool {
        self.only.is_some()
    }

    /// Takes the ignore files from a commit, to learn what its own settings chose.
    pub fn with_ignore_files_of(self, commit: Tree) -> Self {
        Self { worktree: commit, ..self }
    }

    /// The patterns of an ignore file, and a warning for each line that is none.
    pub(super) fn ignore_file(&self, folder: &str, name: &str, warnings: &mut Vec<String>) -> Option<Gitignore> {
        let path = join(folder, name);
        let text = self.worktree.read_text_lossy(&path).map_err(|error| warnings.push(error.to_string())).ok()??;
        let is_ours = name == ".stoaignore";
        let lines: Vec<String> =
            text.lines().map(|line| if is_ours { as_pattern(line, Path::new("")) } else { line.into() }).collect();
        let (matcher, errors) = compile(lines.iter().map(String::as_str));
        if is_ours {
            warnings.extend(errors.iter().map(|(line, error)| format!("{path}:{line}: {error}")));
        }
        Some(matcher)
    }

    pub(super) fn is_ignored_above(&self, path: &str, is_folder: bool) -> bool {
        let verdicts = self.above.iter().map(|(matcher, down)| matcher.matched(format!("{down}{path}"), is_folder));
        verdicts.into_iter().find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    pub(super) fn includes(&self, path: &str) -> bool {
        self.included.as_ref().is_none_or(|included| included.matched_path_or_any_parents(path, false).is_ignore())
    }

    /// How to read a file; an error if `include_extensions` leaves this source file out.
    pub(super) fn kind_of(&self, path: &str) -> std::result::Result<Option<FileKind>, ()> {
        let kind = kinds::kind_of(path);
        let Some(extensions) = &self.config.include_extensions else { return Ok(kind) };
        let extension = kinds::extension(path);
        let is_listed =
            extensions.iter().any(|listed| listed.trim_start_matches(['*', '.']).eq_ignore_ascii_case(&extension));
        match kind {
            None if is_listed && !matches!(extension.as_str(), "ts" | "json" | "yaml") => Ok(Some(FileKind::Data)),
            Some(kind) if kind != FileKind::Data && !is_listed => Err(()),
            _ => Ok(kind),
        }
    }
}

fn compile<'a>(lines: impl Iterator<Item = &'a str>) -> (Gitignore, Vec<(usize, String)>) {
    let mut builder = GitignoreBuilder::new(".");
    let add =
        |(line, number): (&str, usize)| builder.add_line(None, line).err().map(|error| (number, error.to_string()));
    let mut errors: Vec<_> = lines.zip(1..).filter_map(add).collect();
    let matcher = builder.build().unwrap_or_else(|error| {
        errors.push((1, error.to_string()));
        Gitignore::empty()
    });
    (matcher, errors)
}

/// People also write a path as their shell completes it: `./drafts`, `drafts\old`, or from the working directory.
fn as_pattern(written: &str, root: &Path) -> String {
    let written = written.trim();
    let is_separator = |(at, _): (usize, &str)| written[at + 1..].starts_with(char::is_alphanumeric);
    let pattern =
        if written.match_indices('\\').any(is_separator) { written.replace('\\', "/") } else { written.to_owned() };
    if !root.as_os_str().is_empty() && (Path::new(&pattern).is_absolute() || !root.join(&pattern).exists()) {
        let real = Path::new(&pattern).canonicalize().ok().zip(root.canonicalize().ok());
        let below = real.as_ref().and_then(|(path, root)| path.strip_prefix(root).ok());
        let below = below.or_else(|| Path::new(&pattern).strip_prefix(root).ok().filter(|_| root != Path::new(".")));
        if let Some(below) = below.filter(|below| !below.as_os_str().is_empty()) {
            return format!("/{}", below.to_string_lossy());
        }
    }
    match pattern.as_str() {
        "." | "./" => "*".into(),
        _ => pattern.strip_prefix("./").map_or(pattern.clone(), |rest| format!("/{rest}")),
    }
}

/// None apply when they ignore the scanned folder itself: the user asked for it by name.
fn gitignores_above(git: &Git) -> Vec<(Gitignore, String)> {
    let (checkout, prefix) = (Tree::on_disk(git.workdir()), git.prefix());
    let starts =
        std::iter::once(0).chain(prefix.match_indices('/').map(|(at, _)| at + 1)).filter(|at| *at < prefix.len());
    let read = |at: usize| {
        let text = checkout.read_text_lossy(&format!("{}.gitignore", &prefix[..at])).ok()??;
        Some((compile(text.lines()).0, prefix[at..].to_owned()))
    };
    let mut above: Vec<(Gitignore, String)> = starts.filter_map(read).collect();
    above.reverse();
    let hides_all = |(matcher, down): &(Gitignore, String)| {
        matcher.matched_path_or_any_parents(format!("{down}any"), false).is_ignore()
    };
    if above.iter().any(hides_all) { Vec::new() } else { above }
}
