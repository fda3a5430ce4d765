use crate::base::paths::is_test_path;
use crate::base::source::SourceFile;
use crate::base::source::secrets::{Secret, SecretKind};
use crate::base::vocabulary::{Confidence, Severity};
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "SEC001",
    title: "Hardcoded credential",
    category: "secret",
    severity: Severity::Critical,
    gates: true,
    cwe: Some("CWE-798"),
    canonical: None,
    label: "the credential",
    page: Page(include_str!("hardcoded_credential.md")),
};

pub fn check(file: &SourceFile, secret: &Secret) -> Diagnostic {
    let (what, in_tests) = match secret.kind {
        SecretKind::Token(issuer) => (format!("A credential in the {issuer} format"), Confidence::High),
        SecretKind::PrivateKey => ("A private key".into(), Confidence::Medium),
        SecretKind::NamedKey(Some(issuer)) => {
            (format!("A random value under the name of a key for {issuer}"), Confidence::Medium)
        }
        _ => ("A random value under the name of a key".into(), Confidence::Low),
    };
    let mut diagnostic = RULE.at(file.location(secret.at as u32), format!("{what} is written in the file."));
    diagnostic.confidence = if is_test_path(&file.path) { secret.confidence.min(in_tests) } else { secret.confidence };
    diagnostic
}
