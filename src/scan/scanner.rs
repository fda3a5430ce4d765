//! The order of a scan: read the head, read its bases, analyse them side by side, compare.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::analysis::{Analyser, Analysis, Version};
use super::assessed::{self, Assessed};
use super::baseline::{self, Baseline, Files};
use super::sources::{Reader, Sources};
use super::{Coverage, Input, Notes, Options, Scan, overlay, summary};
use crate::analysis::libraries::Libraries;
use crate::base::disk;
use crate::base::error::{Error, Result};
use crate::base::source::Redacted;
use crate::input::config::Config;
use crate::input::git::Git;
use crate::input::tree::{self, Selection, Tree};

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
        let mut bases = self.read_bases(&head, &mut notes)?;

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
                Err(error) => self.without_base(base.reference, &error.to_string(), &mut notes)?,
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
        Ok(Scan { root: self.root.into(), prefix, config: self.config.clone(), registry, details, coverage, baseline })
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

    /// The named files that configure the scan, where they lie in the scanned folder.
    fn settings_files(&self) -> Vec<String> {
        let named = [&self.options.config, &self.config.dimensions.taxonomy, &self.config.crosswalk.path];
        let named =
            named.into_iter().flatten().map(PathBuf::as_path).chain(self.config.libraries.paths.iter().map(Path::new));
        let below = |path: &Path| {
            Some(path.canonicalize().ok()?.strip_prefix(self.root.canonicalize().ok()?).ok()?.to_str()?.to_owned())
        };
        named.filter_map(below).collect()
    }

    fn read_head(&self, notes: &mut Notes) -> Result<LoadedTree> {
        let tree = Tree::on_disk(self.root);
        let assessed = assessed::load(&self.options.assessed, &self.input(&tree))?;
        let listing = tree::walk(&tree, &self.selection);
        if listing.files.is_empty() && !self.options.include.is_empty() {
            notes.warn(format!("--include matches no file: {}", self.options.include.join(", ")));
        }
        self.show_progress(listing.files.len());
        let reader =
            Reader { tree: &tree, max_file_bytes: self.config.max_file_bytes, shared: None, progress: &self.progress };
        let sources = reader.read(listing, notes).map_err(Error::Failed)?;
        Ok(LoadedTree { tree, sources, assessed })
    }

    fn read_bases(&self, head: &LoadedTree, notes: &mut Notes) -> Result<Vec<Base<'a>>> {
        let mut references: Vec<&String> = self.options.base.iter().chain(&self.options.diff_against).collect();
        references.dedup();
        let mut bases = Vec::new();
        for reference in references {
            match self.read_base(reference, head, notes) {
                Ok(base) => bases.push(base),
                Err(cause) => self.without_base(reference, &cause, notes)?,
            }
        }
        if !bases.is_empty() && self.options.deployed.tf_plan.is_some() {
            notes.warn("the base is read with the same --tf-plan, so changes to Terraform's agents are not compared");
        }
        Ok(bases)
    }

    fn baseline(&self, base: &Base, mut analysis: Analysis, head: &Files) -> Baseline {
        summary::describe(&mut analysis.registry, &base.read.tree, self.config, self.metadata());
        summary::summarise(&mut analysis.registry, &base.read.sources, &base.notes);
        Baseline::new(base.reference, analysis, &base.read.files(&base.notes), head, &self.settings_files(), base.git)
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
        let sources = reader.read(tree::walk(&tree, &self.selection), &mut notes)?;
        Ok(Base { reference, git, read: LoadedTree { tree, sources, assessed }, notes })
    }

    fn without_base(&self, reference: &str, cause: &str, notes: &mut Notes) -> Result<()> {
        let problem = format!("cannot compare with `{reference}`: {cause}");
        if self.options.require_base {
            return Err(Error::Usage(problem));
        }
        notes.warn(format!("{problem}. Nothing was gated against it; --require-base makes this an error"));
        Ok(())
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
