//! Which files were renamed, and which lines were added.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::pairing::Pairing;
use crate::base::paths::file_name;
use crate::base::source::SourceFile;

/// A line that more removed files than this share says nothing about which one was renamed.
const COMMON_LINE: usize = 32;

/// The default knows of no change, as when two registries are compared.
#[derive(Clone, Default)]
pub struct FileChanges {
    /// From the base's path to the head's.
    renames: FxHashMap<Arc<str>, Arc<str>>,
    /// Every file of the head.
    head: FxHashMap<Arc<str>, HeadFile>,
    /// The source files that were added or edited where the scan does not read.
    pub unread: Vec<String>,
}

#[derive(Clone)]
struct HeadFile {
    file: Arc<SourceFile>,
    /// `None` if the file is unchanged.
    added: Option<AddedLines>,
    defined: OnceLock<FxHashSet<String>>,
}

impl HeadFile {
    fn entry(file: &Arc<SourceFile>, added: Option<AddedLines>) -> (Arc<str>, Self) {
        (file.path.clone(), Self { file: file.clone(), added, defined: OnceLock::new() })
    }
}

#[derive(Clone)]
enum AddedLines {
    All,
    These(FxHashSet<u32>),
}

impl FileChanges {
    pub fn between(base: &[Arc<SourceFile>], head: &[Arc<SourceFile>]) -> Self {
        let mut files = Pairing::of(base, head);
        files
            .by(|file| Some(&file.path))
            .by(|file| Some((file_name(&file.path), file.text())))
            .by(|file| Some(file.text()));
        let similar = most_similar(&files.removed, &files.added);
        files.pairs.extend(similar);

        let mut changes = Self::default();
        changes.head.extend(files.added.iter().map(|file| HeadFile::entry(file, Some(AddedLines::All))));
        let compare = |(old, new): &Pair| HeadFile::entry(new, (!Arc::ptr_eq(old, new)).then(|| added_lines(old, new)));
        changes.head.extend(files.pairs.par_iter().map(compare).collect::<Vec<_>>());
        let renamed = files.pairs.iter().filter(|(old, new)| old.path != new.path);
        changes.renames.extend(renamed.map(|(old, new)| (old.path.clone(), new.path.clone())));
        changes
    }

    /// Where a base's file is now.
    pub fn head_path<'a>(&'a self, base_path: &'a str) -> &'a str {
        self.renames.get(base_path).map_or(base_path, |path| path)
    }

    pub fn is_read(&self, path: &str) -> bool {
        self.head.contains_key(path)
    }

    pub fn is_unchanged(&self, path: &str) -> bool {
        self.head.get(path).is_some_and(|head| head.added.is_none())
    }

    pub fn is_added(&self, path: &str, line: u32) -> bool {
        match self.head.get(path).and_then(|head| head.added.as_ref()) {
            Some(AddedLines::All) => true,
            Some(AddedLines::These(lines)) => lines.contains(&line),
            None => false,
        }
    }

    /// Whether what a base's file defined under this name is still defined in it.
    pub fn still_defines(&self, base_path: &str, name: &str) -> bool {
        let name = name.rsplit('.').next().unwrap_or(name);
        let head = self.head.get(self.head_path(base_path));
        head.is_some_and(|head| head.defined.get_or_init(|| defined_names(head.file.code())).contains(name))
    }
}

fn defined_names(code: &str) -> FxHashSet<String> {
    let keywords =
        ["def ", "function ", "const ", "async "].into_iter().flat_map(|keyword| code.match_indices(keyword));
    let ends_name = |letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | '$' | '#');
    let names = keywords.filter_map(|(at, keyword)| code[at + keyword.len()..].split(ends_name).next());
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

type Pair<'a> = (&'a Arc<SourceFile>, &'a Arc<SourceFile>);

/// As in git, a removed and an added file that share half of their lines are one file.
fn most_similar<'a>(removed: &[&'a Arc<SourceFile>], added: &[&'a Arc<SourceFile>]) -> Vec<Pair<'a>> {
    if removed.is_empty() || added.is_empty() {
        return Vec::new();
    }
    let lines = |file: &'a SourceFile| -> FxHashSet<&'a str> {
        file.code().lines().map(str::trim).filter(|line| !line.is_empty()).collect()
    };
    let (mut files_by_line, mut sizes) = (FxHashMap::<&str, Vec<usize>>::default(), Vec::new());
    for (index, file) in removed.iter().enumerate() {
        let lines = lines(file);
        sizes.push(lines.len());
        lines.into_iter().for_each(|line| files_by_line.entry(line).or_default().push(index));
    }
    let mut candidates = Vec::new();
    for (new, file) in added.iter().enumerate() {
        let (lines, mut shared) = (lines(file), FxHashMap::<usize, usize>::default());
        for old in
            lines.iter().filter_map(|line| files_by_line.get(line)).filter(|files| files.len() <= COMMON_LINE).flatten()
        {
            *shared.entry(*old).or_default() += 1;
        }
        let percents = shared.into_iter().map(|(old, count)| (count * 100 / sizes[old].max(lines.len()), old));
        candidates
            .extend(percents.filter(|(percent, _)| *percent >= 50).map(|(percent, old)| (100 - percent, old, new)));
    }
    candidates.sort();
    let (mut olds, mut news) = (FxHashSet::default(), FxHashSet::default());
    candidates.retain(|(_, old, new)| !olds.contains(old) && news.insert(*new) && olds.insert(*old));
    candidates.into_iter().map(|(_, old, new)| (removed[old], added[new])).collect()
}

fn added_lines(old: &SourceFile, new: &SourceFile) -> AddedLines {
    let mut options = git2::DiffOptions::new();
    options.context_lines(0).force_text(true);
    let Ok(patch) =
        git2::Patch::from_buffers(old.text().as_bytes(), None, new.text().as_bytes(), None, Some(&mut options))
    else {
        return AddedLines::All;
    };
    // A notebook's text is not its file, so a line of the one is looked up in the other.
    let hunks = (0..patch.num_hunks()).filter_map(|index| patch.hunk(index).ok());
    let numbers = hunks.flat_map(|(hunk, _)| hunk.new_start()..hunk.new_start() + hunk.new_lines());
    AddedLines::These(
        numbers.filter_map(|number| Some(new.location(new.lines().start_of(number)? as u32).line)).collect(),
    )
}
