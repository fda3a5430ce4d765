//! The work on each file, in parallel: read, decode, find secrets, parse.

use std::collections::BTreeMap;
use std::sync::Arc;

use indicatif::ProgressBar;
use rayon::prelude::*;

use super::Notes;
use crate::base::disk::is_own_output;
use crate::base::error::contain;
use crate::base::source::secrets::{self, Secret, Syntax};
use crate::base::source::{FileKind, SourceFile, decode_source, notebook, remember};
use crate::discover::manifests::begins_like_export;
use crate::input::tree::{Found, Listing, Skip, SkipCause, Tree, is_binary, kind_of};
use crate::syntax::ir::Module;

/// A notebook's pictures outweigh its code, so `max_file_bytes` applies to the code, and this many
/// times as much to the file.
const NOTEBOOK_ALLOWANCE: u64 = 32;

/// The files of one tree, sorted by path. The first three lists share their indexes.
#[derive(Default)]
pub struct Sources {
    pub files: Vec<Arc<SourceFile>>,
    pub modules: Vec<Option<Arc<Module>>>,
    pub secrets: Vec<Arc<[Secret]>>,
    /// The indexes of files that are read only because others may import or run them.
    pub context: Vec<usize>,
    pub skipped: Vec<Skip>,
    pub ignore_files: Vec<String>,
    pub other_languages: BTreeMap<&'static str, usize>,
}

#[derive(Clone)]
struct Loaded {
    file: Arc<SourceFile>,
    module: Option<Arc<Module>>,
    secrets: Arc<[Secret]>,
    loss: Option<String>,
}

enum Unread {
    Skipped(Skip),
    /// A commit's object is missing, and so the whole tree is in doubt.
    Absent(String),
    OwnOutput,
}

pub struct Reader<'a> {
    pub tree: &'a Tree,
    pub max_file_bytes: u64,
    /// The head, whose work a base shares wherever a file is the same.
    pub shared: Option<&'a Sources>,
    pub progress: &'a ProgressBar,
}

impl Sources {
    pub fn index_of(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| (*file.path).cmp(path)).ok()
    }

    pub fn is_scanned(&self, index: usize) -> bool {
        self.context.binary_search(&index).is_err()
    }

    fn loaded(&self, index: usize) -> Loaded {
        let (file, module) = (self.files[index].clone(), self.modules[index].clone());
        Loaded { loss: first_loss(&file, module.as_deref()), file, module, secrets: self.secrets[index].clone() }
    }
}

impl Reader<'_> {
    /// Fails only for a commit whose objects cannot be read.
    pub fn read(&self, listing: Listing, notes: &mut Notes) -> Result<Sources, String> {
        let Listing { files, skipped, warnings, ignore_files, other_languages } = listing;
        notes.warnings.extend(warnings);
        let load = |found: &Found| {
            let loaded = contain(|| self.load(found));
            self.progress.inc(1);
            loaded.unwrap_or_else(|error| Err(Unread::Skipped(Skip::unread(&found.path, error))))
        };
        let outcomes: Vec<_> = files.par_iter().with_max_len(4).map(load).collect();

        let mut sources = Sources { skipped, ignore_files, other_languages, ..Sources::default() };
        for (found, outcome) in files.iter().zip(outcomes) {
            match outcome {
                Ok(Loaded { file, module, secrets, loss }) => {
                    loss.into_iter().for_each(|loss| notes.degrade(&file.path, loss));
                    sources.context.extend(found.is_context.then_some(sources.files.len()));
                    sources.files.push(file);
                    sources.modules.push(module);
                    sources.secrets.push(secrets);
                }
                // Whatever refers to such a file says that it was not read.
                Err(Unread::Skipped(_)) if found.is_context && kind_of(&found.path).is_none() => {}
                Err(Unread::Skipped(skip)) => sources.skipped.push(skip),
                Err(Unread::Absent(cause)) => return Err(cause),
                Err(Unread::OwnOutput) => {}
            }
        }
        sources.skipped.sort_by(|first, second| first.path.cmp(&second.path));
        // A file that is only referred to changes no other file's snippets, and so no fingerprint.
        let is_referred_to = |index: usize| !sources.is_scanned(index) && kind_of(&sources.files[index].path).is_none();
        let by_file =
            sources.files.iter().zip(&sources.secrets).enumerate().filter(|(index, _)| !is_referred_to(*index));
        remember(by_file.flat_map(|(_, (file, secrets))| secrets.iter().map(|secret| (file.text(), secret))));
        Ok(sources)
    }

    fn load(&self, found: &Found) -> Result<Loaded, Unread> {
        let stored_at = found.target.as_deref().unwrap_or(&found.path);
        let counterpart =
            self.shared.and_then(|head| Some(head.loaded(head.index_of(&found.path)?))).zip(self.tree.snapshot());
        if let Some((counterpart, commit)) = &counterpart
            && commit.holds(stored_at, counterpart.file.text().as_bytes())
        {
            return Ok(counterpart.clone());
        }
        let decoded = self.decode(found, stored_at);
        if let Some((counterpart, commit)) = counterpart
            && (decoded.as_ref().is_ok_and(|(file, _)| file.reads_as(&counterpart.file))
                || commit.is_unchanged_behind_filter(stored_at))
        {
            return Ok(counterpart);
        }
        let (file, loss) = decoded?;
        let secrets = secrets::find(file.text(), Syntax::of(&file.path, file.kind)).into();
        let lowered = file.kind.is_code().then(|| contain(|| Arc::new(crate::syntax::lower::lower(&file)))).transpose();
        let module = lowered.clone().ok().flatten();
        let loss = loss.or(lowered.err()).or_else(|| first_loss(&file, module.as_deref()));
        Ok(Loaded { file: Arc::new(file), module, secrets, loss })
    }

    /// The file, and what was lost in decoding it.
    fn decode(&self, found: &Found, stored_at: &str) -> Result<(SourceFile, Option<String>), Unread> {
        let Found { path, kind, .. } = found;
        let unread = |reason: String| Unread::Skipped(Skip::unread(path, reason));
        let over_limit = format!("larger than max_file_bytes ({})", self.max_file_bytes);
        let too_large = || unread(over_limit.clone());
        let allowance = if *kind == FileKind::Notebook { NOTEBOOK_ALLOWANCE } else { 1 };
        let bytes = match self.tree.read(stored_at, (self.max_file_bytes * allowance).min(u64::from(u32::MAX / 4))) {
            Ok(Some(bytes)) => bytes,
            Ok(None) if *kind == FileKind::Data && is_own_output(&self.tree.start_of(stored_at)) => {
                return Err(Unread::OwnOutput);
            }
            Ok(None) if path.ends_with(".json") && begins_like_export(&self.tree.start_of(stored_at)) => {
                return Err(Unread::Skipped(Skip { cause: SkipCause::Lost, ..Skip::unread(path, &over_limit) }));
            }
            Ok(None) => return Err(too_large()),
            Err(cause) if self.tree.snapshot().is_some() => return Err(Unread::Absent(cause)),
            Err(cause) => return Err(unread(format!("unreadable: {cause}"))),
        };
        if *kind == FileKind::Data && is_own_output(&bytes) {
            return Err(Unread::OwnOutput);
        }
        let text = decode_source(&bytes, *kind).map_err(unread)?;
        if is_binary(&text) {
            return Err(unread("binary data, or UTF-16 with no byte-order mark".into()));
        }
        if *kind != FileKind::Notebook || text.trim().is_empty() {
            return Ok((SourceFile::new(path, *kind, text), None));
        }
        match notebook::read(path, &text) {
            Ok(notebook) if notebook.file.code().len() as u64 > self.max_file_bytes => Err(too_large()),
            Ok(notebook) => Ok((
                notebook.file,
                notebook.foreign_language.map(|name| format!("its cells are in {name}, not Python")),
            )),
            // Its text can still be searched for secrets.
            Err(problem) => Ok((SourceFile::new(path, FileKind::Data, text), Some(problem))),
        }
    }
}

fn first_loss(file: &SourceFile, module: Option<&Module>) -> Option<String> {
    let (span, reason) = module?.losses.first()?;
    Some(format!("line {}: {reason}", file.location(span.start).line))
}
