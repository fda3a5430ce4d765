//! The arguments of commands that work on a registry, and scan when none is given.

use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::base::wording::some_of;
use crate::model::registry::Registry;
use crate::scan;

#[derive(Debug, Default, clap::Args)]
#[group(skip)]
pub struct RegistrySource {
    /// A registry, or a folder to scan [default: scan the working directory]
    pub registry: Option<PathBuf>,
    /// The configuration file, when scanning [default: stoa.toml in the scanned folder]
    #[arg(long, value_name = "PATH")]
    pub config: Option<PathBuf>,
    /// Leave out git metadata, when scanning
    #[arg(long)]
    pub no_git: bool,
}

impl RegistrySource {
    /// For a command that names its registry in another way.
    pub fn new(registry: Option<PathBuf>) -> Self {
        Self { registry, ..Self::default() }
    }

    pub fn load(&self) -> Result<Registry> {
        let path = self.registry.as_deref().unwrap_or(Path::new("."));
        if !path.is_dir() {
            return crate::model::registry::read_registry(path);
        }
        let options = scan::Options { config: self.config.clone(), no_git: self.no_git, ..Default::default() };
        Ok(scan_with_warnings(path, &options)?.registry)
    }
}

/// Scans for a command that prints no scan's report, and still says what was not read.
pub fn scan_with_warnings(path: &Path, options: &scan::Options) -> Result<scan::Scan> {
    let scan = scan::run(path, options)?;
    super::warn_of(&scan.registry.warnings, false);
    let unread: Vec<&str> = scan.coverage.incomplete().into_iter().map(|(path, _)| path).collect();
    if !unread.is_empty() {
        super::warn(format!("not read in full: {}; `stoa scan` gives the reasons", some_of(&unread, 3)));
    }
    Ok(scan)
}
