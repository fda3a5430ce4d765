//! `stoa export --cyclonedx`

use crate::base::disk;
use crate::base::error::Result;
use crate::model::registry::Registry;
use crate::report::pages::cyclonedx;

/// The bill of materials' text.
pub fn run(registry: &Registry) -> Result<String> {
    Ok(disk::to_json(&cyclonedx::document(registry)))
}
