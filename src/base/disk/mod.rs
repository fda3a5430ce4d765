//! Reading the files that a user names, and writing results.

mod interrupts;
mod read;
mod write;

pub use read::{parse_toml, read_text};
pub use write::{is_standard_output, print, to_json, to_json_lines, write, write_in, write_or_print};

/// Whether a path, once links are followed, is there and lies outside a folder.
pub fn leads_out(folder: &std::path::Path, path: &std::path::Path) -> bool {
    path.canonicalize().is_ok_and(|real| !folder.canonicalize().is_ok_and(|folder| real.starts_with(folder)))
}

/// The system's words for a failure, without its error number.
pub fn cause(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_lowercase()
}
