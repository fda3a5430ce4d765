use rustc_hash::FxHashSet;

use super::flows;
use crate::base::vocabulary::Severity;
use crate::model::facts::{Destination, ObservedFlow};
use crate::rules::{Context, Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "AI001",
    title: "Untrusted text in a prompt's instructions",
    category: "ai-prompt",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-1427"),
    canonical: Some(("STOA-LLM01-PROMPT-EXPOSURE", "LLM01")),
    label: "sink",
    page: Page(include_str!("prompt_injection.md")),
};

pub fn check(context: &Context) -> Vec<Diagnostic> {
    let paths: FxHashSet<&str> = context.files.iter().map(|file| &*file.path).collect();
    let injected = context.observations.flows.iter().filter(|flow| flow.destination == Destination::Instructions);
    flows::most_severe(injected.filter(|flow| !is_framework_internal(flow, &paths)).map(|flow| {
        flows::diagnostic(
            &RULE,
            flow,
            &format!("is placed in the instructions given to {}", flows::callee(&flow.callee)),
        )
    }))
}

/// Whether the flow joins parts of the very library that defines its sink. A framework lets any text
/// reach any prompt, and only the program that uses it decides which does.
fn is_framework_internal(flow: &ObservedFlow, paths: &FxHashSet<&str>) -> bool {
    let sink = &*flow.sink().path;
    let Some((module, _)) = flow.callee.rsplit_once('.').filter(|(module, _)| module.contains('.')) else {
        return false;
    };
    let (package, module) = (module.split('.').next().unwrap_or(module), module.replace('.', "/"));
    let mut roots = sink.match_indices(package).map(|(at, _)| &sink[..at]);
    let defines =
        |root: &str| [".py", "/__init__.py"].iter().any(|end| paths.contains(&*format!("{root}{module}{end}")));
    *flow.steps[0].path != *sink && roots.any(defines)
}
