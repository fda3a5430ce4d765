//! The folder or file that the user named.

use std::path::{Path, PathBuf};

use crate::base::disk::cause;
use crate::base::error::{Error, Result};
use crate::input::tree::kind_of;

pub struct Target {
    pub root: PathBuf,
    /// The name of the one file to scan.
    pub file: Option<String>,
}

impl Target {
    pub fn of(path: &Path) -> Result<Self> {
        let error_at_path = |problem: &str| Error::in_file(&path.display().to_string(), None, problem);
        let unreadable =
            |error| error_at_path(&format!("{}; name a folder or a file that you can read", cause(&error)));
        let metadata = path.metadata().map_err(unreadable)?;
        if metadata.is_dir() {
            path.read_dir().map_err(unreadable)?;
            return Ok(Self { root: path.into(), file: None });
        }
        let name = path
            .file_name()
            .and_then(|name| name.to_str())
            .filter(|name| metadata.is_file() && kind_of(name).is_some());
        let name = name.ok_or_else(|| error_at_path("Stoa reads Python, notebooks, TypeScript, JavaScript, Terraform and settings files; name one, or a folder"))?;
        let root = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Ok(Self { root: root.into(), file: Some(name.into()) })
    }
}
