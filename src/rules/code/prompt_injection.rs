use rustc_hash::FxHashSet;

use super::flows;
use crate::base::vocabulary::Severity;
use crate::model::facts::{Destination, ObservedFlow};
use crate::rules::{Context, Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "AI001",
    title: "Untrusted text in a prompt's instructions",
    category: "ai-prompt",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-1427"),
    canonical: Some(("STOA-LLM01-PROMPT-EXPOSURE", "LLM01")),
    what: "Text from a request, from a file that is chosen at run time, or from a search or a retriever reaches a \
        system prompt or an agent's instructions. A prompt read from a fixed file is not reported, nor is text in a \
        user message, nor text that a framework's own source hands from one of its files to another.",
    why: "A model gives its instructions the most weight, so whoever wrote that text speaks with your authority.",
    remediation: "Keep the instructions constant, and send the text in a user message or as a tool's result.",
    example_language: "python",
    bad: r#"topic = request.args["topic"]
client.messages.create(model=MODEL, system=f"Answer only about {topic}.", messages=history)"#,
    good: r#"topic = request.args["topic"]
client.messages.create(model=MODEL, system=RULES, messages=[{"role": "user", "content": topic}])"#,
};

pub fn check(context: &Context) -> Vec<Diagnostic> {
    let paths: FxHashSet<&str> = context.files.iter().map(|file| &*file.path).collect();
    let placed = context.observations.flows.iter().filter(|flow| flow.destination == Destination::Instructions);
    flows::most_severe(placed.filter(|flow| !is_plumbing(flow, &paths)).map(|flow| {
        flows::diagnostic(
            &RULE,
            flow,
            &format!("is placed in the instructions given to {}", flows::callee(&flow.callee)),
        )
    }))
}

/// Whether the flow joins parts of the very library that defines its sink. A framework lets any text
/// reach any prompt, and only the program that uses it decides which does.
fn is_plumbing(flow: &ObservedFlow, paths: &FxHashSet<&str>) -> bool {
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
