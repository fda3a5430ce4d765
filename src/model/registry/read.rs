//! Opens a stored registry.

use std::path::Path;

use super::{Registry, Version};
use crate::base::disk::read_text;
use crate::base::error::{Error, Result};

/// Opens a registry of any 1.x version.
pub fn read_registry(path: &Path) -> Result<Registry> {
    const HELP: &str = "`stoa scan` writes one";
    let shown = path.display().to_string();
    if !path.exists() {
        return Err(Error::in_file(&shown, None, format!("no such registry; {HELP}")));
    }
    let text = read_text(path)?;
    let located = |error: serde_json::Error, what: &str| {
        let message = error.to_string();
        let problem = message.split(" at line ").next().unwrap_or(&message);
        Error::in_file(&shown, Some(error.line().max(1) as u32), format!("{what}: {problem}; {HELP}"))
    };

    #[derive(serde::Deserialize)]
    struct Header {
        schema_version: Option<String>,
        schema: Option<String>,
    }
    let header: Header = serde_json::from_str(&text).map_err(|error| located(error, "not a registry"))?;
    let problem = match (header.schema_version, header.schema) {
        (Some(version), _) if Version::of(&version).major == 1 => {
            return serde_json::from_str(&text).map_err(|error| located(error, "a damaged registry"));
        }
        (Some(version), _) => format!("schema_version is {version}, and this Stoa reads 1.x; upgrade Stoa"),
        (None, Some(schema)) => format!("this is a {schema} document, not a registry; {HELP}"),
        (None, None) => format!("not a registry: it has no schema_version; {HELP}"),
    };
    Err(Error::in_file(&shown, None, problem))
}
