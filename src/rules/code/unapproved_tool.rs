use super::agent::{about, deed, listed, title};
use crate::base::vocabulary::Severity;
use crate::model::facts::{AgentFacts, ToolFacts};
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "AI003",
    title: "No approval observed on a high-impact tool",
    category: "ai-agency",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-862"),
    canonical: Some(("STOA-LLM08-UNOBSERVED-APPROVAL", "LLM08")),
    what: "An agent holds a tool that reaches a high-impact capability or a money action, and on some path to it no \
        person confirms. There is one finding for the agent, which names the tools.",
    why: "The model alone then decides when to act, and text that it reads can decide for it.",
    remediation: "Have a person confirm the call, by the framework's approval setting or by a prompt on the way to it.",
    example_language: "python",
    bad: "@function_tool\ndef refund(charge: str):\n    stripe.Refund.create(charge=charge)",
    good: "@function_tool(needs_approval=True)\ndef refund(charge: str):\n    stripe.Refund.create(charge=charge)",
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let unapproved = |tool: &ToolFacts| {
        let effects = tool.reach.effects.iter().filter(|effect| effect.is_side_effect() && effect.approval.is_none());
        Some(format!("`{}` ({})", tool.name, listed(effects.map(deed))?))
    };
    let tools = listed(agent.tools.iter().filter_map(unapproved))?;
    let client = if agent.is_mcp_server() { " Its clients may ask, or may not." } else { "" };
    Some(about(&RULE, agent, format!("No approval was observed before {} runs {tools}.{client}", title(agent))))
}
