//! Reading the files that a user names, and writing results.

mod interrupts;
mod ours;
mod output;
mod read;
mod update;
mod write;

pub use ours::{is_own_output, is_replaceable};
pub use output::{append, check_output, write_or_print, write_output};
pub use read::{parse_toml, read_text};
pub use update::{lock, update};
pub use write::{is_standard_output, print, to_json, to_json_lines, write, write_in};

/// Whether two paths lead to one file that exists.
pub fn is_same_file(one: &std::path::Path, other: &std::path::Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// Whether a path, once links are followed, is there and lies outside a folder.
pub fn leads_out(folder: &std::path::Path, path: &std::path::Path) -> bool {
    path.canonicalize().is_ok_and(|real| !folder.canonicalize().is_ok_and(|folder| real.starts_with(folder)))
}

/// The system's words for a failure, without its error number.
pub fn cause(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_lowercase()
}
