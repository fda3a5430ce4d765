//! The pieces of wording that messages and documents share.

use crate::base::vocabulary::nearest;

/// The first few items, and how many more there are.
pub fn some_of<T: AsRef<str>>(items: &[T], most: usize) -> String {
    let shown = items.iter().take(most).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if items.len() > most { format!("{shown} and {} more", items.len() - most) } else { shown }
}

/// The help for a word that is not among the valid ones.
pub fn correction(word: &str, valid: &[&str]) -> String {
    match nearest(word, valid.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("use one of {}", valid.join(", ")),
    }
}

/// A name without case or separators.
pub fn folded(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
