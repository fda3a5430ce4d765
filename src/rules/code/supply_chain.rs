use rustc_hash::FxHashMap;

use super::plain_http::{self, Address};
use crate::base::source::Location;
use crate::base::vocabulary::Severity;
use crate::base::vocabulary::is_pinned_model;
use crate::model::facts::{Observations, Remark};
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "AI005",
    title: "Model or artifact that can change unseen",
    category: "ai-supplychain",
    severity: Severity::Medium,
    gates: false,
    cwe: Some("CWE-1357"),
    canonical: Some(("STOA-LLM05-UNPINNED-MODEL", "LLM05")),
    label: "named here",
    page: Page(include_str!("supply_chain.md")),
};

pub fn check(observations: &Observations, addresses: &[Address]) -> Vec<Diagnostic> {
    let mut written: FxHashMap<&str, Vec<&Location>> = FxHashMap::default();
    addresses
        .iter()
        .for_each(|address| written.entry(&address.url).or_default().push(&address.diagnostic.primary.location));
    let is_artifact = |location: &Location, name: &String| {
        observations.remarks.contains(&(location.clone(), Remark::UnpinnedArtifact(name.clone())))
    };
    let diagnostic = |(location, remark): &(Location, Remark)| {
        let found = |variant, severity, message| Diagnostic {
            variant: Some(variant),
            severity,
            ..RULE.at(location.clone(), message)
        };
        match remark {
            Remark::TrustsRemoteCode => {
                let message = "`trust_remote_code=True` runs whatever code the model's repository holds.".to_owned();
                Some(found("trust-remote-code", Severity::High, message))
            }
            Remark::UnpinnedArtifact(name) => {
                Some(found("unpinned-artifact", Severity::Medium, format!("`{name}` is fetched with no revision.")))
            }
            Remark::Endpoint(url) => {
                let message = format!("The model at {} is reached over plain HTTP.", plain_http::public_host(url)?);
                let supersedes = vec![(plain_http::RULE.id, location.clone())];
                Some(Diagnostic { supersedes, ..found("insecure-endpoint", Severity::Medium, message) })
            }
            Remark::Model(name) if is_floating(name) && !is_artifact(location, name) => {
                let message = format!("`{name}` names no dated snapshot, so the model behind it can change.");
                Some(found("floating-alias", Severity::Low, message))
            }
            _ => None,
        }
    };
    let remarks = observations.remarks.iter();
    let mut diagnostics: Vec<(Diagnostic, &Remark)> =
        remarks.filter_map(|remarked| Some((diagnostic(remarked)?, &remarked.1))).collect();
    diagnostics.dedup_by(|(later, _), (earlier, _)| {
        (&later.primary.location, later.variant) == (&earlier.primary.location, earlier.variant)
    });
    for (diagnostic, remark) in &mut diagnostics {
        // It is enough for one finding to supersede the locations where an address is written.
        if let Remark::Endpoint(url) = remark {
            let literals = written.remove(url.as_str()).unwrap_or_default();
            diagnostic.supersedes.extend(literals.into_iter().map(|literal| (plain_http::RULE.id, literal.clone())));
        }
    }
    diagnostics.into_iter().map(|(diagnostic, _)| diagnostic).collect()
}

/// A path, a file or a placeholder names no hosted model, and a name with a size stands for one set of weights.
fn is_floating(name: &str) -> bool {
    let is_name = name.starts_with(char::is_alphanumeric) && !name.contains([' ', '<', '{']);
    let is_file = [".gguf", ".bin", ".onnx", ".pt", ".safetensors"].iter().any(|extension| name.ends_with(extension));
    let is_size = |word: &str| word.strip_suffix(['b', 'B']).is_some_and(|count| count.parse::<f32>().is_ok());
    let is_weights = name.contains("embed") || name.split(['-', '_', ':']).any(is_size);
    is_name && !is_file && (name.ends_with("latest") || !(is_weights || is_pinned_model(name)))
}
