//! Rules on secrets in any file.

mod hardcoded_credential;
mod hardcoded_password;

use super::{Diagnostic, Rule};
use crate::base::paths::is_test_path;
use crate::base::source::SourceFile;
use crate::base::source::secrets::{Secret, SecretKind};
use crate::base::vocabulary::Confidence;
use crate::syntax::ir::Module;

pub const RULES: &[&Rule] = &[&hardcoded_credential::RULE, &hardcoded_password::RULE];

pub fn check(file: &SourceFile, module: Option<&Module>, secrets: &[Secret]) -> Vec<Diagnostic> {
    if secrets.is_empty() {
        return Vec::new();
    }
    let examples = hardcoded_password::ExampleRegions::of(file, module);
    let diagnostic = |secret: &Secret| match secret.kind {
        SecretKind::Password => hardcoded_password::check(file, &examples, secret),
        _ => hardcoded_credential::check(file, secret),
    };
    // Tests are full of made-up values, which are still redacted.
    let is_dummy = |secret: &&Secret| secret.confidence == Confidence::Low && is_test_path(&file.path);
    secrets.iter().filter(|secret| !is_dummy(secret)).map(diagnostic).collect()
}
