use super::agent::{about, effects, title};
use super::flows::Sinks;
use crate::base::vocabulary::{Capability, Confidence, Severity, ToolKind};
use crate::model::facts::{AgentFacts, Effect, ToolFacts};
use crate::rules::{Diagnostic, Rule};

pub const RULE: Rule = Rule {
    id: "AI009",
    title: "Untrusted content, private data and a way out in one agent",
    category: "ai-agency",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-1427"),
    canonical: None,
    what: "One agent's tools do three things. They read what outsiders write: a web search, a browser, a page of the \
        model's choosing, a ready-made mail tool, or support tickets. They read private data: a database, files or a \
        vector store. And with no approval they send data out: by email, in a message, or in a request whose host or \
        body the model chooses. Confidence is medium where the data may be public (a vector store, or files that \
        only a web tool reads), and for an MCP server, whose client may ask first.",
    why: "Instructions hidden in the content can tell the agent to fetch the private data and send it to their author.",
    remediation: "Take one of the three away: split the tools between agents, fix the hosts and recipients, or have a \
        person approve what is sent.",
    example_language: "python",
    bad: "assistant = Agent(name=\"assistant\", tools=[fetch_page, find_customer, send_email])",
    good: "researcher = Agent(name=\"researcher\", tools=[fetch_page])\n\
        assistant = Agent(name=\"assistant\", tools=[find_customer, send_email])",
};

/// Words in the names of libraries' ready-made tools that fetch any address that they are given.
#[rustfmt::skip]
const FETCHING_WORDS: &[&str] = &["fetch", "scrape", "crawl", "webpage", "website", "httprequest", "requests", "url"];
/// The same for those that read what others have sent.
const INBOX_WORDS: &[&str] = &["mail", "getmessage", "rss"];

pub fn check(agent: &AgentFacts, sinks: &Sinks) -> Option<Diagnostic> {
    let fetches_anything = |tool: &ToolFacts, effect: &Effect| {
        effect.capability == Capability::ExternalHttp
            && (sinks.steered.contains(effect.site()) || is_ready_made(tool, FETCHING_WORDS))
    };
    let is_untrusted = |tool: &ToolFacts, effect: &Effect| match effect.capability {
        Capability::WebSearch | Capability::BrowserAutomation | Capability::CustomerSupport => true,
        Capability::ExternalHttp => fetches_anything(tool, effect) || is_ready_made(tool, INBOX_WORDS),
        _ => false,
    };
    let reader = holder(agent, is_untrusted)?;
    // What a tool of the web reads from an index is what it has fetched, and what it reads from disk may be.
    let is_of_web = |tool: &ToolFacts| tool.reach.effects.iter().any(|effect| is_untrusted(tool, effect));
    let private = holder(agent, |tool, effect| {
        effect.capability == Capability::DatabaseRead
            || (effect.capability == Capability::FilesystemRead && !is_of_web(tool))
    });
    let confidence = if private.is_some() && !agent.is_mcp_server() { Confidence::High } else { Confidence::Medium };
    // Data that may be public and a way out that is only a page's address are too little to report.
    let is_surely_private = private.is_some();
    let keeper = private.or_else(|| {
        holder(agent, |tool, effect| {
            effect.capability == Capability::FilesystemRead
                || (effect.capability == Capability::VectorSearch && !is_of_web(tool))
        })
    })?;
    let sender = holder(agent, |tool, effect| {
        let is_message = matches!(effect.capability, Capability::EmailSend | Capability::Messaging);
        effect.approval.is_none()
            && (is_message || effect.sends_out || (is_surely_private && fetches_anything(tool, effect)))
    })?;
    let message = format!(
        "{} reads untrusted content with {reader}, reads private data with {keeper}, and can send data out with \
         {sender}, on which no approval was observed.",
        title(agent),
    );
    Some(Diagnostic { confidence, ..about(&RULE, agent, message) })
}

/// The plainest tool with an effect that fits, as it reads in a sentence.
fn holder(agent: &AgentFacts, fits: impl Fn(&ToolFacts, &Effect) -> bool) -> Option<String> {
    let held = effects(agent).filter_map(|(tool, effect)| Some((tool?, effect)));
    let fitting = held.filter(|(tool, effect)| fits(tool, effect));
    let (tool, effect) = fitting.min_by_key(|(tool, effect)| (effect.capability, effect.chain.len(), &tool.name))?;
    Some(format!("`{}` ({})", tool.name, effect.capability))
}

fn is_ready_made(tool: &ToolFacts, words: &[&str]) -> bool {
    let name = || tool.name.to_lowercase().replace('_', "");
    tool.kind == ToolKind::LibraryTool && words.iter().any(|word| name().contains(word))
}
