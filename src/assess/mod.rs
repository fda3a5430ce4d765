//! What is added to a registry: exposure scores, the crosswalk, runtime evidence and review verdicts.
//!
//! Invariant: it reads a registry and never the scanned code, and scoring never reads the crosswalk.

mod crosswalk;
mod frameworks;
pub mod mantis;
pub mod runtime;
mod score;
mod taxonomy;

pub use crosswalk::Crosswalk;
pub use frameworks::{ARTICLES, OWASP_AGENTIC, OWASP_LLM, class_name};
pub use score::{exposure, itemise, score, summarise};
pub use taxonomy::Taxonomy;

use crate::base::error::{Error, Result};
use crate::base::source::line_at;
use crate::base::wording::correction;

/// A user's taxonomy or crosswalk, while it is being checked.
struct File<'a> {
    path: &'a str,
    text: &'a str,
}

impl File<'_> {
    fn error<T>(&self, at: &toml::Spanned<T>, problem: impl std::fmt::Display) -> Error {
        Error::in_file(self.path, Some(line_at(self.text, at.span().start)), problem)
    }

    /// The valid word that was written, in any case.
    fn word<'v>(&self, at: &toml::Spanned<String>, word: &str, what: &str, valid: &[&'v str]) -> Result<&'v str> {
        valid
            .iter()
            .copied()
            .find(|valid| valid.eq_ignore_ascii_case(word.trim()))
            .ok_or_else(|| self.error(at, format!("unknown {what} `{word}`; {}", correction(word, valid))))
    }

    /// `AI005`, or `AI005/floating-alias` for one variant. With no `rules`, any id is taken.
    fn rule_key(&self, key: &toml::Spanned<String>, rules: Option<&[&str]>) -> Result<String> {
        let (rule, variant) = key.get_ref().split_at(key.get_ref().find('/').unwrap_or(key.get_ref().len()));
        let rule = rules.map_or(Ok(rule), |rules| self.word(key, rule, "rule", rules))?;
        Ok(format!("{rule}{variant}"))
    }
}

/// A version is as often written `1.0` as `"1.0"`.
fn version_text(version: &toml::Value) -> String {
    version.as_str().map_or_else(|| version.to_string(), String::from)
}

#[test]
fn every_rule_has_its_classes_and_every_static_rule_a_dimension() {
    for rule in crate::rules::all() {
        let row = Crosswalk::built_in().for_rule(rule.id, None).unwrap_or_else(|| panic!("{} has no row", rule.id));
        assert!(!row.so_what.is_empty() && row.classes().all(|class| class_name(class).is_some()), "{}", rule.id);
        assert_eq!(
            Taxonomy::built_in().dimensions_of(rule.id, None).is_empty(),
            rule.category == "runtime",
            "{}",
            rule.id
        );
    }
}
