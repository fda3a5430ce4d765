use super::agent::{effects, for_agent, title};
use super::flows::Sinks;
use crate::base::source::Location;
use crate::base::vocabulary::{Capability, Confidence, Severity, ToolKind};
use crate::model::facts::{AgentFacts, Effect, ToolFacts};
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "AI009",
    title: "Untrusted content, private data and a way out in one agent",
    category: "ai-agency",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-1427"),
    canonical: None,
    label: "the agent",
    page: Page(include_str!("lethal_trifecta.md")),
};

/// Words in the names of libraries' ready-made tools that fetch any address that they are given.
#[rustfmt::skip]
const FETCHING_WORDS: &[&str] = &["fetch", "scrape", "crawl", "webpage", "website", "httprequest", "requests", "url"];
/// The same for those that read what others have sent.
const INBOX_WORDS: &[&str] = &["mail", "getmessage", "rss"];

pub fn check(agent: &AgentFacts, sinks: &Sinks) -> Option<Diagnostic> {
    let fetches_anything = |tool: &ToolFacts, effect: &Effect| {
        effect.capability == Capability::ExternalHttp
            && (sinks.open_requests.contains(effect.site()) || is_library_tool(tool, FETCHING_WORDS))
    };
    let is_untrusted = |tool: &ToolFacts, effect: &Effect| match effect.capability {
        Capability::WebSearch
        | Capability::BrowserAutomation
        | Capability::ComputerControl
        | Capability::CustomerSupport => true,
        Capability::ExternalHttp => fetches_anything(tool, effect) || is_library_tool(tool, INBOX_WORDS),
        _ => false,
    };
    let (reader, reads_at) = find_tool(agent, is_untrusted)?;
    // What a web tool reads from an index is what it has fetched, and what it reads from disk may be.
    let is_web_tool = |tool: &ToolFacts| tool.reach.effects.iter().any(|effect| is_untrusted(tool, effect));
    let private = find_tool(agent, |tool, effect| {
        let is_ready_made_search = tool.kind == ToolKind::LibraryTool && is_web_tool(tool);
        (matches!(effect.capability, Capability::DatabaseRead | Capability::PaymentRead) && !is_ready_made_search)
            || (effect.capability == Capability::FilesystemRead && !is_web_tool(tool))
    });
    let confidence = if private.is_some() && !agent.is_mcp_server() { Confidence::High } else { Confidence::Medium };
    // Data that may be public and a way out that is only a page's address are too little to report.
    let is_surely_private = private.is_some();
    let (private_reader, private_at) = private.or_else(|| {
        find_tool(agent, |tool, effect| {
            (effect.capability == Capability::FilesystemRead && tool.kind != ToolKind::LibraryTool)
                || (effect.capability == Capability::VectorSearch && !is_web_tool(tool))
        })
    })?;
    let (sender, sends_at) = find_tool(agent, |tool, effect| {
        let is_message = matches!(effect.capability, Capability::EmailSend | Capability::Messaging);
        effect.approval.is_none()
            && (is_message || effect.sends_out || (is_surely_private && fetches_anything(tool, effect)))
    })?;
    let message = format!(
        "{} reads untrusted content with {reader}, reads private data with {private_reader}, and can send data out with \
         {sender}, on which no approval was observed.",
        title(agent),
    );
    let diagnostic = for_agent(&RULE, agent, message)
        .with_related([reads_at], "reads untrusted content")
        .with_related([private_at], "reads private data")
        .with_related([sends_at], "can send data out");
    Some(Diagnostic { confidence, ..diagnostic })
}

/// The tool with the most direct effect that fits, described for a message, and the call that has the effect.
fn find_tool(agent: &AgentFacts, fits: impl Fn(&ToolFacts, &Effect) -> bool) -> Option<(String, &Location)> {
    let all = effects(agent).filter_map(|(tool, effect)| Some((tool?, effect)));
    let fitting = all.filter(|(tool, effect)| fits(tool, effect));
    let (tool, effect) = fitting.min_by_key(|(tool, effect)| (effect.capability, effect.chain.len(), &tool.name))?;
    Some((format!("`{}` ({})", tool.name, effect.capability), effect.site()))
}

fn is_library_tool(tool: &ToolFacts, words: &[&str]) -> bool {
    let name = || tool.name.to_lowercase().replace('_', "");
    tool.kind == ToolKind::LibraryTool && words.iter().any(|word| name().contains(word))
}
