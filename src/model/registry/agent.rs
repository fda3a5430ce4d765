//! An agent's record.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Check, Commit, Extra, Finding, LineRef, Route, Stated, UnresolvedCall, assessment, runtime};
use crate::base::source::Redacted;
use crate::base::vocabulary::{Autonomy, Confidence, Severity};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Agent {
    /// The first 12 digits of the SHA-256 of `<path>:<symbol>`.
    pub id: String,
    /// Other ids under which a declaration binds to this agent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub id_aliases: Vec<String>,
    pub name: String,
    /// The name given to the framework.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub display_name: Option<Redacted>,
    /// What every output calls it, unique in the registry. It may change when another agent is added. Absent before 1.10.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<Redacted>,
    pub symbol: String,
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell: Option<u32>,
    pub language: String,
    /// `iac` or `config`; absent for code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// `recognized` where the agent's code was not found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discovery_tier: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    pub confidence: Confidence,
    pub detection_score: u32,
    pub evidence: Vec<Evidence>,
    pub providers: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<Redacted>,
    pub frameworks: Vec<String>,
    pub integrations: Vec<String>,
    pub capabilities: Vec<String>,
    #[serde(default)]
    pub permission_tags: Vec<String>,
    /// Call sites in the source, by integration.
    #[serde(default)]
    pub call_sites: BTreeMap<String, usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Tool>,
    /// False where part of the list cannot be known from the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools_complete: Option<bool>,
    /// Where sight is lost outside any one tool: in the list of tools, or in what the agent does itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unresolved_calls: Vec<UnresolvedCall>,
    /// What the agent does outside its tools.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mcp_servers: Vec<McpServer>,
    /// The ids of sub-agents and handoffs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub delegates_to: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub delegated_capabilities: Vec<String>,
    /// The comments on which its record rests, its delegates' included.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stated: Vec<Stated>,
    /// Where each control was observed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub controls: BTreeMap<String, LineRef>,
    /// The validation that is the agent's own, and not a tool's or a route's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guardrail: Option<LineRef>,
    /// A digest of the code behind `effects`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code_digest: Option<String>,
    /// The code that decides the approvals and caps of `effects`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// Of an agent with a side effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<Route>,
    /// A digest of the instructions that the source shows, whatever their layout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions_digest: Option<String>,
    /// Absent only in documents before 1.2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub autonomy_level: Option<AutonomyLevel>,
    pub last_touched_by: Option<String>,
    pub last_commit: Option<Commit>,
    #[serde(default)]
    pub codeowners: Vec<String>,
    pub findings: Vec<Finding>,
    pub highest_severity: Option<Severity>,
    #[serde(flatten)]
    pub assessment: assessment::AgentAssessment,
    #[serde(flatten)]
    pub runtime: runtime::AgentRuntime,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Agent {
    pub fn autonomy(&self) -> Autonomy {
        self.autonomy_level.as_ref().map_or(Autonomy::Indeterminate, |autonomy| autonomy.level)
    }

    /// Whether its own reach or its delegates' accounts for a capability that a trace states.
    pub fn accounts_for(&self, observed: &str) -> bool {
        let covers = |found: &String| match (&**found, observed) {
            ("payment_access", "payment_read")
            | ("computer_control", "browser_automation")
            | ("service_write", "external_http") => true,
            (found, observed) => found == observed,
        };
        self.capabilities.iter().chain(&self.delegated_capabilities).any(covers)
    }

    /// The name that people know the agent by.
    pub fn title(&self) -> &str {
        self.label.as_deref().unwrap_or_else(|| self.plain_title())
    }

    /// The title without what tells it from its namesakes, which depends on where each of them is.
    pub fn plain_title(&self) -> &str {
        let given = self.display_name.as_deref().map(str::trim).filter(|name| !name.is_empty());
        given.or_else(|| self.label.as_deref()?.split(" (").next()).unwrap_or(&self.name)
    }

    /// The symbol without the scope or the number that is added when it repeats in its file.
    pub fn plain_symbol(&self) -> &str {
        let symbol = self.symbol.split('#').next().unwrap_or(&self.symbol);
        symbol.rsplit('.').next().unwrap_or(symbol)
    }

    /// `path:line`
    pub fn location(&self) -> String {
        format!("{}:{}", self.path, self.first_line())
    }

    /// Documents before 1.9 give the line only in their evidence.
    pub fn first_line(&self) -> u32 {
        self.line.or(self.evidence.first().map(|evidence| evidence.line)).unwrap_or(1)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub rule_id: String,
    pub line: u32,
    pub description: Redacted,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AutonomyLevel {
    pub level: Autonomy,
    /// The evidence for the level, the least guarded first.
    pub signals: Vec<Signal>,
    /// What could not be seen, when the level is `indeterminate`.
    pub reason: Option<Redacted>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Signal {
    pub signal: Redacted,
    #[serde(flatten)]
    pub location: LineRef,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tool {
    /// As the model sees it.
    pub name: Redacted,
    /// As the source names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<Redacted>,
    pub path: String,
    pub line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cell: Option<u32>,
    pub kind: String,
    pub params: Vec<Param>,
    pub capabilities: Vec<String>,
    pub integrations: Vec<String>,
    pub high_impact: bool,
    pub money_action: bool,
    /// Tests that stop the tool's effects, such as `amount > 500`.
    pub guards: Vec<Redacted>,
    pub retry: Option<Redacted>,
    pub idempotency_key: bool,
    /// Whether the implementation was found.
    pub resolved: bool,
    /// Where a person confirms, if one does on every path to each side effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<LineRef>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unresolved_calls: Vec<UnresolvedCall>,
    /// Appends to a log or an audit table, which give no capability.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub incidental_effects: Vec<Effect>,
    /// The comments on which its record rests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stated: Vec<Stated>,
    /// A digest of the code behind `effects`, to which approvals are bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_digest: Option<String>,
    /// The code that decides its approvals and caps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Param {
    pub name: Redacted,
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub type_name: Option<Redacted>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// One capability, by its least guarded path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Effect {
    pub capability: String,
    /// The calls that lead to the effect; the last one has it.
    pub chain: Vec<LineRef>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<LineRef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bounds: Vec<Bound>,
    /// For a side effect: the names of all the calls that have it with neither approval nor a bound.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unguarded_calls: Vec<Redacted>,
    /// For a side effect: the line of the last call in `chain`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snippet: Option<Redacted>,
    /// A digest of each unguarded call that does the same whichever tool makes it, such as the renewal of a token.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fixed_calls: Vec<String>,
    /// No other call has the capability.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_fixed_calls: bool,
    #[serde(flatten)]
    pub extra: Extra,
}

/// A cap or a rate limit on every path to an effect.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bound {
    pub guard: Redacted,
    /// What a cap limits. Absent on a rate limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Redacted>,
    /// A cap's value, where it is a constant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<f64>,
    #[serde(flatten)]
    pub location: LineRef,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct McpServer {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Redacted>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Redacted>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<Redacted>,
    /// Where a person confirms each of the server's calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<LineRef>,
    #[serde(flatten)]
    pub location: LineRef,
}

impl Bound {
    /// The `subject` of a bound that is one rule of an allow list. More such bounds allow more.
    pub const ALLOW_LIST: &str = "allow list";
    /// The `guard` of such a bound, before its rule.
    pub const OUTSIDE: &str = "outside the allow list, which has ";
}

impl McpServer {
    pub fn title(&self) -> &str {
        [&self.name, &self.url, &self.command].into_iter().find_map(Option::as_deref).unwrap_or("unnamed server")
    }
}
