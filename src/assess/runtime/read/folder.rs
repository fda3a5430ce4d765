//! The files that a command is given, and those below its folders.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::assess::runtime::event::label;
use crate::base::disk::cause;
use crate::base::error::{Error, Result};

fn shown(path: &Path) -> String {
    label(&path.to_string_lossy().replace('\\', "/"))
}

/// Each file with the name by which it is cited. What cannot be listed goes to `skipped`, with the reason.
pub fn list(paths: &[PathBuf], skipped: &mut Vec<(String, String)>) -> Result<Vec<(PathBuf, String)>> {
    let mut files = Vec::new();
    let mut seen = BTreeSet::new();
    for given in paths {
        let metadata = given.metadata().map_err(|error| {
            Error::in_file(&shown(given), None, format!("{}; give a trace file or a folder of them", cause(&error)))
        })?;
        let base = if metadata.is_dir() { given } else { given.parent().unwrap_or(given) };
        let root = given.canonicalize().unwrap_or_else(|_| given.clone());
        for entry in ignore::WalkBuilder::new(given).standard_filters(false).sort_by_file_name(Ord::cmp).build() {
            let (is_named, path) = match entry {
                Ok(entry) => (entry.depth() == 0, entry.into_path()),
                Err(error) => {
                    skipped.push((shown(given), label(&error.to_string())));
                    continue;
                }
            };
            let (name, real) = (shown(path.strip_prefix(base).unwrap_or(&path)), path.canonicalize());
            if !is_named && path.is_symlink() && !real.as_ref().is_ok_and(|real| real.starts_with(&root)) {
                skipped.push((name, "a link that leads to nothing in this folder; name what it leads to".into()));
                continue;
            }
            // A pipe is read only where it was named.
            let is_read = if is_named {
                !metadata.is_dir()
            } else {
                path.is_file() && !path.to_string_lossy().ends_with(".meta.json")
            };
            if is_read && seen.insert(real.unwrap_or_else(|_| path.clone())) {
                files.push((path, name));
            }
        }
    }
    // Evidence is cited by name, so two files must not share one.
    let mut names = BTreeSet::new();
    if !files.iter().all(|(_, name)| names.insert(name)) {
        files.iter_mut().for_each(|(path, name)| *name = shown(path));
    }
    Ok(files)
}
