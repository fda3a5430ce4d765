//! The order of a scan: read the head, read its bases, analyse them side by side, compare.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::analysis::{Analyser, Analysis, Version};
use super::assessed::{self, Assessed};
use super::baseline::{self, Baseline, Files, Settings};
use super::sources::{Reader, Sources};
use super::{Coverage, Input, Notes, Options, Scan, Uncompared, absent, overlay, summary};
use crate::analysis::libraries::Libraries;
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::source::Redacted;
use crate::diff::approvals;
use crate::input::config::{self, Config};
use crate::input::git::Git;
use crate::input::tree::{self, Selection, SkipCause, Tree};

/// A smaller scan ends before a progress bar could be read.
const MIN_FILES_FOR_PROGRESS: usize = 300;

pub struct Scanner<'a> {
    pub root: &'a Path,
    pub options: &'a Options,
    pub config: &'a Config,
    pub git: &'a std::result::Result<Option<Git>, String>,
    pub selection: Selection<'a>,
    pub progress: ProgressBar,
}

/// A tree whose files have been read.
struct LoadedTree {
    tree: Tree,
    sources: Sources,
    assessed: Assessed,
}

impl LoadedTree {
    fn files<'a>(&'a self, notes: &'a Notes) -> Files<'a> {
        Files { tree: &self.tree, sources: &self.sources, notes }
    }
}

/// A merge base whose files have been read.
struct Base<'a> {
    reference: &'a str,
    git: &'a Git,
    read: LoadedTree,
    notes: Notes,
}

impl<'a> Scanner<'a> {
    pub fn scan(&self) -> Result<Scan> {
        let mut notes = Notes::default();
        if let (Err(cause), false) = (self.git, self.options.no_git) {
            notes.warn(format!("no git metadata: {cause}"));
        }
        let (head, libraries) = rayon::join(|| self.read_head(&mut notes), || self.libraries());
        let (head, libraries) = (head?, libraries?);
        let mut bases = self.read_bases(&head, &mut notes);

        self.progress.set_message("Following calls");
        let differs: Vec<bool> =
            bases.iter().map(|base| !baseline::is_same(&base.read.files(&base.notes), &head.files(&notes))).collect();
        let changed = bases.iter_mut().zip(&differs).filter(|(_, differs)| **differs);
        let changed = changed.map(|(base, _)| self.version(&base.read, &mut base.notes));
        let versions = std::iter::once(self.version(&head, &mut notes)).chain(changed).collect();
        let mut outcomes = Analyser { options: self.options, libraries: &libraries }.analyse(versions).into_iter();
        let mut analysis = outcomes.next().expect("the head is analysed first")?;
        let mut baselines = Vec::new();
        for (base, differs) in bases.iter().zip(differs) {
            let outcome = if differs { outcomes.next() } else { None };
            match outcome.unwrap_or_else(|| Ok(analysis.clone())) {
                Ok(analysed) => baselines.push(self.baseline(base, analysed, &head.files(&notes))),
                Err(error) => notes.cannot_compare(base.reference, &error.to_string()),
            }
        }
        if let Some(base) = baselines.iter().find(|base| Some(&base.reference) == self.options.base.as_ref()) {
            base.mark(&mut analysis);
        }
        let baseline = baselines.into_iter().find(|base| Some(&base.reference) == self.options.diff_against.as_ref());
        self.finish(head, analysis, notes, baseline)
    }

    fn finish(
        &self,
        head: LoadedTree,
        analysis: Analysis,
        mut notes: Notes,
        baseline: Option<Baseline>,
    ) -> Result<Scan> {
        let (Analysis { mut registry, details }, LoadedTree { tree, sources, assessed }) = (analysis, head);
        summary::describe(&mut registry, &tree, self.config, self.metadata());
        summary::attribute(&mut registry, &tree, self.metadata());
        overlay::apply(&self.options.overlay, &self.input(&tree), &assessed, &mut registry, &mut notes)?;
        summary::summarise(&mut registry, &sources, &notes);
        let coverage = Coverage {
            source_files: sources.files.iter().filter(|file| file.kind != crate::base::source::FileKind::Data).count(),
            degraded: notes.degraded.into_iter().map(|(path, reason)| (path, Redacted::new(&reason))).collect(),
            skipped: sources.skipped.clone(),
            other_languages: sources.other_languages.clone(),
        };
        // A command scans once, and its exit frees the code far faster.
        std::mem::forget(sources);
        let prefix = crate::input::git::prefix_of(self.root);
        let uncompared = notes.uncompared.into_iter();
        let uncompared =
            uncompared.map(|(reference, problem)| Uncompared { reference, problem: Redacted::new(&problem) }).collect();
        let (root, config) = (self.root.into(), self.config.clone());
        Ok(Scan { root, prefix, config, registry, details, coverage, baseline, uncompared })
    }

    fn input<'t>(&'t self, tree: &'t Tree) -> Input<'t> {
        Input { tree, config: self.config, strict: self.options.strict && tree.snapshot().is_none() }
    }

    fn version<'t>(&'t self, read: &'t LoadedTree, notes: &'t mut Notes) -> Version<'t> {
        Version { input: self.input(&read.tree), sources: &read.sources, assessed: &read.assessed, notes }
    }

    fn metadata(&self) -> Option<&Git> {
        self.git.as_ref().ok()?.as_ref().filter(|_| !self.options.no_git)
    }

    fn libraries(&self) -> Result<Libraries> {
        let read = |path: &String| Ok((path.clone(), disk::read_text(Path::new(path))?));
        Libraries::load(&self.config.libraries.paths.iter().map(read).collect::<Result<Vec<_>>>()?)
    }

    /// The path of a file, which need not exist, if it lies in the scanned folder.
    fn below_root(&self, path: &Path) -> Option<String> {
        let real = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
        Some(real.strip_prefix(self.root.canonicalize().ok()?).ok()?.to_str()?.replace('\\', "/"))
    }

    fn settings(&self, base: &Base, head: &Files) -> Settings {
        let Options { config, approvals_file, .. } = self.options;
        let named = [config, approvals_file, &self.config.dimensions.taxonomy, &self.config.crosswalk.path];
        let named =
            named.into_iter().flatten().map(PathBuf::as_path).chain(self.config.libraries.paths.iter().map(Path::new));
        let named: Vec<String> = named.filter_map(|path| self.below_root(path)).collect();
        let has_changed = !baseline::changed_settings(&base.read.files(&base.notes), head, &named).is_empty();
        Settings {
            approvals: approvals_file
                .as_ref()
                .map_or(Some(approvals::DEFAULT_PATH.into()), |path| self.below_root(path)),
            once_read: has_changed.then(|| self.once_read(base)).flatten().unwrap_or_default(),
            named,
        }
    }

    /// The files that a scan of the base with its own settings would read.
    fn once_read(&self, base: &Base) -> Option<Vec<String>> {
        let (tree, Options { config, include, exclude, .. }) = (&base.read.tree, self.options);
        let path = config.as_ref().map_or(Some(config::FILE_NAME.into()), |path| self.below_root(path));
        let own = path.and_then(|path| disk::parse_toml(&path, &tree.read_text(&path).ok()?.unwrap_or_default()).ok());
        let own: &Config = own.as_ref().unwrap_or(self.config);
        let commit = Tree::in_commit(self.root, base.git.merge_base(base.reference).ok()?);
        let selection = Selection::new(self.root, own, Some(base.git), include, exclude).ok()?;
        let files = tree::walk(tree, &selection.with_ignore_files_of(commit)).files;
        // A file that both settings choose was skipped for what it holds, which only a lower limit changes.
        let has_lower_limit = self.config.max_file_bytes < own.max_file_bytes;
        let is_lost = |path: &String| {
            base.read.sources.skipped.iter().any(|skip| skip.path == *path && skip.cause == SkipCause::Lost)
        };
        Some(files.into_iter().map(|file| file.path).filter(|path| has_lower_limit || !is_lost(path)).collect())
    }

    fn read_head(&self, notes: &mut Notes) -> Result<LoadedTree> {
        let tree = Tree::on_disk(self.root);
        let assessed = assessed::load(&self.options.assessed, &self.input(&tree))?;
        let mut listing = tree::walk(&tree, &self.selection);
        if let Ok(Some(git)) = self.git {
            listing.skipped.extend(absent::skips(git, &tree, &self.selection, &listing.skipped));
            let is_plain = self.options.base.is_none() && self.options.diff_against.is_none();
            notes.warnings.extend(git.checkout().problem.clone().filter(|_| is_plain));
        }
        if listing.files.is_empty() && !self.options.include.is_empty() {
            notes.warn(format!("--include matches no file: {}", self.options.include.join(", ")));
        }
        self.show_progress(listing.files.len());
        let reader =
            Reader { tree: &tree, max_file_bytes: self.config.max_file_bytes, shared: None, progress: &self.progress };
        let sources = reader.read(listing, notes).map_err(Error::Failed)?;
        Ok(LoadedTree { tree, sources, assessed })
    }

    fn read_bases(&self, head: &LoadedTree, notes: &mut Notes) -> Vec<Base<'a>> {
        let mut references: Vec<&String> = self.options.base.iter().chain(&self.options.diff_against).collect();
        references.dedup();
        let mut bases = Vec::new();
        for reference in references {
            match self.read_base(reference, head, notes) {
                Ok(base) => bases.push(base),
                Err(cause) => notes.cannot_compare(reference, &cause),
            }
        }
        if !bases.is_empty() && self.options.deployed.tf_plan.is_some() {
            notes.warn("the base is read with the same --tf-plan, so changes to Terraform's agents are not compared");
        }
        bases
    }

    fn baseline(&self, base: &Base, mut analysis: Analysis, head: &Files) -> Baseline {
        summary::describe(&mut analysis.registry, &base.read.tree, self.config, self.metadata());
        summary::summarise(&mut analysis.registry, &base.read.sources, &base.notes);
        Baseline::new(
            base.reference,
            analysis,
            &base.read.files(&base.notes),
            head,
            &self.settings(base, head),
            base.git,
        )
    }

    /// A base is read with the head's configuration, so that a change of settings makes no old finding new.
    fn read_base(
        &self,
        reference: &'a str,
        head: &LoadedTree,
        head_notes: &mut Notes,
    ) -> std::result::Result<Base<'a>, String> {
        let git = self.git.as_ref()?.as_ref().ok_or("the scanned folder is in no git repository; scan a checkout")?;
        let snapshot = git.merge_base(reference)?;
        if let Some(path) = snapshot.absent_submodules.first() {
            return Err(format!(
                "the submodule {path} lacks its commit at the base; run `git -C {path} fetch --unshallow`"
            ));
        }
        for obstacle in absent::obstacles(git, &snapshot, &self.selection, &head.sources.skipped) {
            head_notes.cannot_compare(reference, &obstacle);
        }
        let (tree, mut notes) = (Tree::in_commit(self.root, snapshot), Notes::default());
        let input = self.input(&tree);
        // A pull request must be able to fix broken declarations.
        let assessed = assessed::load(&self.options.assessed, &input).or_else(|error| {
            head_notes.warn(format!("the base's declarations are left out: {error}"));
            assessed::load(&assessed::Args { no_declarations: true, ..self.options.assessed.clone() }, &input)
        });
        let assessed = assessed.map_err(|error| error.to_string())?;
        let progress = ProgressBar::hidden();
        let reader = Reader {
            tree: &tree,
            max_file_bytes: self.config.max_file_bytes,
            shared: Some(&head.sources),
            progress: &progress,
        };
        // What the disk lacks is left out of both trees, so that it does not seem to be removed.
        let mut listing = tree::walk(&tree, &self.selection);
        let absent: Vec<_> = head.sources.skipped.iter().filter(|skip| absent::is_absent(skip)).cloned().collect();
        listing.files.retain(|file| !absent.iter().any(|skip| skip.covers(&file.path)));
        listing.skipped.extend(absent);
        let sources = reader.read(listing, &mut notes)?;
        Ok(Base { reference, git, read: LoadedTree { tree, sources, assessed }, notes })
    }

    /// indicatif draws only on a terminal.
    fn show_progress(&self, files: usize) {
        if files < MIN_FILES_FOR_PROGRESS || self.options.quiet {
            return;
        }
        self.progress.set_style(
            ProgressStyle::with_template("{spinner} {msg} {bar:24} {pos}/{len} files").expect("the template is valid"),
        );
        self.progress.set_length(files as u64);
        self.progress.set_message("Reading");
        self.progress.set_draw_target(ProgressDrawTarget::stderr());
        if !self.progress.is_hidden() {
            self.progress.enable_steady_tick(Duration::from_millis(120));
        }
    }
}
