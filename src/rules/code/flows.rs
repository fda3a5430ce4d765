//! What the rules on flows share.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::base::source::Location;
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::facts::{Destination, Observations, ObservedFlow, Provenance};
use crate::rules::{Diagnostic, Rule};

/// A finding at the flow's sink. `rest` ends the sentence that the source begins.
pub fn diagnostic(rule: &'static Rule, flow: &ObservedFlow, rest: &str) -> Diagnostic {
    let caveat = if flow.is_uncertain { " Part of the way could not be read, and is inferred." } else { "" };
    let diagnostic = Diagnostic {
        confidence: if flow.is_uncertain { Confidence::Medium } else { Confidence::High },
        distinguisher: Some(flow.source_function.clone()),
        ..rule.at(flow.sink().clone(), format!("{} {rest}.{caveat}", source(flow)))
    };
    diagnostic.with_flow(&flow.steps, "source")
}

/// The same for a secret or for personal data, which sets the variant and the severity.
pub fn disclosure(rule: &'static Rule, flow: &ObservedFlow, rest: &str) -> Diagnostic {
    let (variant, severity) =
        if flow.provenance == Provenance::Secret { ("secret", Severity::High) } else { ("pii", Severity::Medium) };
    Diagnostic { variant: Some(variant), severity, ..diagnostic(rule, flow, rest) }
}

/// Keeps the most severe finding of each variant for one sink and source function.
pub fn most_severe(diagnostics: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let weight = |diagnostic: &Diagnostic| (diagnostic.confidence, diagnostic.gates, diagnostic.severity);
    let mut kept: BTreeMap<_, Diagnostic> = BTreeMap::new();
    for diagnostic in diagnostics {
        let key = (
            diagnostic.primary.location.clone(),
            diagnostic.variant,
            diagnostic.flow().next().map(|source| source.path.clone()),
            diagnostic.distinguisher.clone(),
        );
        if kept.get(&key).is_none_or(|known| weight(known) < weight(&diagnostic)) {
            kept.insert(key, diagnostic);
        }
    }
    kept.into_values().collect()
}

fn source(flow: &ObservedFlow) -> String {
    let label = &flow.label;
    let what = match flow.provenance {
        Provenance::Model if label == "agent" => "An agent's reply".to_owned(),
        Provenance::Model => format!("The model's output from `{label}`"),
        Provenance::ToolParameter if label.is_empty() => "A tool's input".to_owned(),
        Provenance::ToolParameter => format!("The tool parameter `{label}`"),
        Provenance::Request => "Text from a request".to_owned(),
        Provenance::File => format!("Text read from a file by `{label}`"),
        Provenance::Retrieved => format!("Text retrieved by `{label}`"),
        Provenance::Secret => format!("The secret `{label}`"),
        Provenance::Personal => format!("The personal data `{label}`"),
        Provenance::Human | Provenance::Environment | Provenance::Address | Provenance::Caller => format!("`{label}`"),
    };
    let (source, sink) = (&flow.steps[0], flow.sink());
    if source.path == sink.path {
        format!("{what} (line {})", source.line)
    } else {
        format!("{what} ({}:{})", source.path, source.line)
    }
}

/// The library call at the end of a flow, for use in a message.
pub fn callee(name: &str) -> String {
    if name.contains(' ') { name.to_owned() } else { format!("`{}`", name.trim_start_matches("builtins.")) }
}

/// The calls that a model's output reaches, for joining flows to the effects of an agent.
pub struct Sinks<'a> {
    pub executing: FxHashSet<&'a Location>,
    /// Requests whose host the model chooses.
    pub open_requests: FxHashSet<&'a Location>,
}

impl<'a> Sinks<'a> {
    pub fn of(observations: &'a Observations) -> Self {
        let at = |destinations: &[Destination]| {
            let flows = observations.flows.iter().filter(|flow| destinations.contains(&flow.destination));
            flows.filter(|flow| !flow.is_uncertain).map(ObservedFlow::sink).collect()
        };
        Self {
            executing: at(&[Destination::Shell, Destination::Code]),
            open_requests: at(&[Destination::Request, Destination::CheckedRequest]),
        }
    }
}
