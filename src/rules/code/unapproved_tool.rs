use super::agent::{effect_name, for_agent, join_list, title};
use crate::base::vocabulary::Severity;
use crate::model::facts::{AgentFacts, Effect, ToolFacts};
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "AI003",
    title: "No approval observed on a high-impact tool",
    category: "ai-agency",
    severity: Severity::Info,
    gates: false,
    cwe: Some("CWE-862"),
    canonical: Some(("STOA-LLM08-UNOBSERVED-APPROVAL", "LLM08")),
    label: "the agent",
    page: Page(include_str!("unapproved_tool.md")),
};

pub fn check(agent: &AgentFacts) -> Option<Diagnostic> {
    let describe =
        |tool: &ToolFacts| Some(format!("`{}` ({})", tool.name, join_list(unapproved(tool).map(effect_name))?));
    let delegated = || agent.delegated.effects.iter().filter(|(_, effect)| effect.approval.is_none());
    let delegates = delegated().map(|(symbol, effect)| format!("its delegate `{symbol}` ({})", effect_name(effect)));
    let tools = join_list(agent.tools.iter().filter_map(describe).chain(delegates))?;
    let client = if agent.is_mcp_server() { " Its clients may ask, or may not." } else { "" };
    let message = format!("No approval was observed before {} runs {tools}.{client}", title(agent));
    let calls = agent.tools.iter().flat_map(unapproved).chain(delegated().map(|(_, effect)| effect)).map(Effect::site);
    Some(for_agent(&RULE, agent, message).with_related(calls, "no approval observed"))
}

fn unapproved(tool: &ToolFacts) -> impl Iterator<Item = &Effect> {
    tool.reach.effects.iter().filter(|effect| effect.is_side_effect() && effect.approval.is_none())
}
