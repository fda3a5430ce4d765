//! The arguments of commands that take several registries or folders.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::scan::REGISTRY_FILE;
use super::{RegistrySource, warn};
use crate::base::error::{Error, Result};
use crate::diff::approvals::{self, Approvals};
use crate::input::dismissed;
use crate::input::tree::Tree;
use crate::model::registry::{Registry, Version, read_registry};
use crate::report::answers::{Answers, Repository};
use crate::report::packet::Decisions;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Inputs {
    /// Registries, or folders to scan [default: scan the working directory]
    #[arg(value_name = "REGISTRY|FOLDER")]
    pub inputs: Vec<PathBuf>,
    /// The configuration file, when scanning [default: stoa.toml in the scanned folder]
    #[arg(long, value_name = "PATH")]
    pub config: Option<PathBuf>,
    /// Leave out git metadata, when scanning
    #[arg(long)]
    no_git: bool,
}

pub struct Loaded {
    pub path: PathBuf,
    /// The repository's, with what tells it from a namesake.
    name: String,
    pub registry: Registry,
    /// The folder whose `.stoa/` is this repository's, where that is known.
    pub root: Option<PathBuf>,
}

impl Inputs {
    /// Each once, however it is spelt.
    pub fn paths(&self) -> Vec<&Path> {
        let mut seen = HashSet::new();
        let paths = self.inputs.iter().filter(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())));
        paths.map(PathBuf::as_path).chain(self.inputs.is_empty().then_some(Path::new("."))).collect()
    }

    pub fn load_one(&self, path: &Path) -> Result<Registry> {
        let source = RegistrySource { registry: Some(path.into()), config: self.config.clone(), no_git: self.no_git };
        let registry = source.load()?;
        // Scanning a folder of registries would answer that there are no agents.
        if path.is_dir() && registry.summary.files_scanned == 0 && holds_registries(path) {
            let pattern = path.join("*.json");
            let (shown, pattern) = (path.display(), pattern.display());
            return Err(Error::Usage(format!("{shown} holds registries and no code; name them, as in {pattern}")));
        }
        Ok(registry)
    }

    pub fn load(&self) -> Result<Vec<Loaded>> {
        let paths = self.paths();
        let folder_of = |path: &Path| path.canonicalize().ok()?.parent().map(Path::to_owned);
        let neighbours = counts(paths.iter().map(|path| folder_of(path)));
        let load = |path: &&Path| {
            let beside = folder_of(path).filter(|folder| neighbours[&Some(folder.clone())] == 1);
            let here = (paths.len() == 1).then(|| PathBuf::from("."));
            // One folder's approvals are one repository's, and say nothing of the others.
            let root = match path.is_dir() {
                true => Some(path.into()),
                false => beside.into_iter().chain(here).find(|folder| holds_decisions(folder)),
            };
            let registry = self.load_one(path)?;
            Ok(Loaded { path: path.into(), name: registry.repository.name.clone(), registry, root })
        };
        let mut loaded: Vec<Loaded> = paths.iter().map(load).collect::<Result<_>>()?;
        let qualifiers: [fn(&Loaded) -> Option<String>; 3] = [
            |it| Some(format!("{}/{}", it.service().0, it.service().1?)),
            |it| Some(format!("{} ({})", it.service().0, short_name(&it.path)?)),
            |it| Some(format!("{} ({})", it.service().0, it.path.display())),
        ];
        for qualified in qualifiers {
            let namesakes = counts(loaded.iter().map(|it| it.name.clone()));
            for it in loaded.iter_mut().filter(|it| namesakes[&it.name] > 1) {
                it.name = qualified(it).unwrap_or_else(|| it.name.clone());
            }
        }
        Ok(loaded)
    }
}

impl Loaded {
    pub fn repository(&self) -> Repository<'_> {
        Repository { name: &self.name, registry: &self.registry }
    }

    /// The repository's own name, and the scanned folder's path in it.
    pub fn service(&self) -> (&str, Option<&str>) {
        (&self.registry.repository.name, self.registry.repository.folder.as_deref())
    }

    pub fn decisions(&self) -> Result<Decisions> {
        self.root.as_deref().map_or_else(|| Ok(Decisions::default()), decisions_in)
    }
}

pub fn answers(loaded: &[Loaded]) -> Answers<'_> {
    Answers::of(loaded.iter().map(Loaded::repository).collect())
}

pub fn decisions_in(root: &Path) -> Result<Decisions> {
    let (approvals, dismissals) = (Approvals::load(root, None)?.entries, dismissed::load(&Tree::on_disk(root))?);
    Ok(Decisions { approvals: Some(approvals), dismissals: Some(dismissals) })
}

/// For a command whose answer rests on knowing every gap.
pub fn warn_if_old(path: &Path, registry: &Registry) {
    if registry.version() < Version::GAPS {
        let (path, version) = (path.display(), &registry.schema_version);
        warn(format!("{path}: registry {version} does not record every gap; scan again for a true count"));
    }
}

pub fn counts<T: std::hash::Hash + Eq>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

/// The name of a folder, of a registry's file, or of the folder that has a registry under the default name.
fn short_name(path: &Path) -> Option<String> {
    let name = match path.is_dir() {
        true => path.file_name(),
        false if path.ends_with(REGISTRY_FILE) => path.parent()?.file_name(),
        false => path.file_stem(),
    };
    Some(name?.to_string_lossy().into_owned())
}

fn holds_decisions(folder: &Path) -> bool {
    [approvals::DEFAULT_PATH, dismissed::PATH].iter().any(|file| folder.join(file).is_file())
}

/// Besides the one that a scan of the folder itself would write. CI keeps each job's in a folder of its own.
fn holds_registries(folder: &Path) -> bool {
    let files = ignore::WalkBuilder::new(folder).standard_filters(false).max_depth(Some(2)).build().flatten();
    let is_json = |path: &PathBuf| path.extension().is_some_and(|end| end == "json") && path.is_file();
    let mut paths = files.map(ignore::DirEntry::into_path).filter(is_json);
    paths.any(|path| path != folder.join(REGISTRY_FILE) && read_registry(&path).is_ok())
}
