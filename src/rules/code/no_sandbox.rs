use super::agent::{about, effects, title};
use super::flows::Sinks;
use crate::base::vocabulary::{Capability, Severity};
use crate::model::facts::AgentFacts;
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "CTRL006",
    title: "No sandbox observed around what the model executes",
    category: "control",
    severity: Severity::Low,
    gates: false,
    cwe: Some("CWE-653"),
    canonical: None,
    what: "An agent's output, or a parameter of one of its tools, is run as a command or as code (AI002 `exec`), and \
        it runs beside the agent and not in a sandbox. An approval does not remove this finding. There is one for \
        the agent, at the first such call.",
    why: "The code has the agent's files, network and credentials.",
    remediation: "Run it in a remote sandbox, or in a container that holds no credentials.",
    example_language: "python",
    bad: r#"@tool
def calculate(code: str):
    exec(code)"#,
    good: r#"@tool
def calculate(code: str):
    return Sandbox.create().run_code(code).text"#,
};

pub fn check(agent: &AgentFacts, sinks: &Sinks) -> Option<Diagnostic> {
    let executed = effects(agent).filter(|(_, effect)| {
        let runs_text = matches!(effect.capability, Capability::ShellExecution | Capability::CodeExecution);
        runs_text && !effect.sandboxed && sinks.executing.contains(effect.site())
    });
    let (tool, effect) = executed.min_by_key(|(_, effect)| effect.site())?;
    let what = tool.map_or("its output".to_owned(), |tool| format!("the input of `{}`", tool.name));
    let message = format!("No sandbox was observed where {} executes {what}.", title(agent));
    Some(Diagnostic { location: effect.site().clone(), ..about(&RULE, agent, message) })
}
