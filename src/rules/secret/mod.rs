//! Rules on secrets in any file.

mod hardcoded_credential;
mod hardcoded_password;

use super::{Diagnostic, Rule};
use crate::base::paths::{file_name, is_test_path};
use crate::base::source::SourceFile;
use crate::base::source::secrets::{Secret, SecretKind};
use crate::base::vocabulary::Confidence;
use crate::syntax::ir::Module;

pub const RULES: &[&Rule] = &[&hardcoded_credential::RULE, &hardcoded_password::RULE];

#[rustfmt::skip]
const TRANSLATION_FOLDERS: &[&str] = &["locale", "locales", "i18n", "l10n", "lang", "langs", "translations", "_locales"];

pub fn check(file: &SourceFile, module: Option<&Module>, secrets: &[Secret]) -> Vec<Diagnostic> {
    if secrets.iter().all(|secret| secret.kind == SecretKind::Placed) {
        return Vec::new();
    }
    let examples = hardcoded_password::ExampleRegions::of(file, module);
    let diagnostic = |secret: &Secret| match secret.kind {
        SecretKind::Password => hardcoded_password::check(file, &examples, secret),
        _ => hardcoded_credential::check(file, secret),
    };
    let is_translation = file.path.split(['/', '.']).any(|part| TRANSLATION_FOLDERS.contains(&part));
    let is_test = is_test_path(&file.path);
    // What is not reported is still redacted.
    let is_reported = |secret: &&Secret| match secret.kind {
        SecretKind::Placed => false,
        SecretKind::Password if is_test || is_translation => secret.confidence == Confidence::High,
        SecretKind::Password => secret.confidence > Confidence::Low || !examples.contains(file, secret.at),
        SecretKind::NamedKey(None) => !is_test && !is_example(file, secret.at),
        _ => secret.confidence > Confidence::Low || !(is_test || is_example(file, secret.at)),
    };
    secrets.iter().filter(is_reported).map(diagnostic).collect()
}

/// Whether a value lies in a template of settings, or under a key such as `example` in the description of an API.
fn is_example(file: &SourceFile, at: usize) -> bool {
    const LINES_SEARCHED: usize = 400;
    let is_word = |word: &str| matches!(word, "example" | "examples" | "sample" | "template" | "openapi" | "swagger");
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut deepest = usize::MAX;
    let mut holders = file.text()[..at].rsplit('\n').take(LINES_SEARCHED).filter(|line| {
        let holds = !line.trim().is_empty() && indent(line) < deepest;
        deepest = if holds { indent(line) } else { deepest };
        holds
    });
    let is_key = |line: &str| {
        line.split_once([':', '='])
            .is_some_and(|(key, _)| matches!(key.trim_matches([' ', '\t', '"', '\'']), "example" | "examples"))
    };
    (!file.kind.is_code() && file_name(&file.path).split(['.', '-', '_']).any(is_word)) || holders.any(is_key)
}
