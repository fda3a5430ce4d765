//! SEC001

use crate::base::paths::is_test_path;
use crate::base::source::SourceFile;
use crate::base::source::secrets::{Secret, SecretKind};
use crate::base::vocabulary::{Confidence, Severity};
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "SEC001",
    title: "Hardcoded credential",
    category: "secret",
    severity: Severity::Critical,
    gates: true,
    cwe: Some("CWE-798"),
    canonical: None,
    what: "An API key, a token or a private key written in source, a notebook or its outputs, Terraform, or a \
        settings file. A key in its issuer's format has high confidence. A random value that only a name such as \
        `api_key` marks has medium confidence, as have a private key under a test path, a Stripe test-mode key, and \
        a key that is public by design, such as Firebase's. Placeholders, masks and references are not reported.",
    why: "Everyone who can read the repository, or any copy of its history, can act as the key's owner. An agent \
        that reads files can also be talked into repeating it.",
    remediation: "Revoke the key, since git's history keeps it, and load the new one from the environment or a secret manager.",
    example_language: "python",
    bad: "client = OpenAI(api_key=\"sk-proj-…\")",
    good: "client = OpenAI(api_key=os.environ[\"OPENAI_API_KEY\"])",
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
