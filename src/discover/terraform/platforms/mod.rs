//! Each platform's agents. A reader follows references out from one agent, so that nothing is
//! credited to it, or held against it, for only being in the same module.

mod agentcore;
mod bedrock;
mod databricks;
mod foundry;
mod google;
mod google_iam;
mod lambda;
mod record;
mod runtime;

use super::DeployedAgent;
use super::deployment::{Deployment, Resource};
use super::iam::Iam;
use super::source_index::SourceIndex;
use crate::discover::context::{Code, Notices};
use crate::model::facts::Evidence;
use record::Record;

struct AgentType {
    kind: &'static str,
    platform: &'static str,
    evidence: &'static str,
    title: &'static str,
    /// The setting that names the agent.
    name: &'static str,
    read: fn(&mut Record),
}

const fn agent_type(
    kind: &'static str,
    platform: &'static str,
    [evidence, title, name]: [&'static str; 3],
    read: fn(&mut Record),
) -> AgentType {
    AgentType { kind, platform, evidence, title, name, read }
}

const BEDROCK_AGENT: [&str; 3] = ["AGENT_IAC_BEDROCK_AGENT", "Amazon Bedrock agent", "agent_name"];
const RUNTIME: [&str; 3] = ["AGENT_IAC_AGENTCORE_RUNTIME", "AgentCore runtime", "agent_runtime_name"];
const HARNESS: [&str; 3] = ["AGENT_IAC_AGENTCORE_HARNESS", "AgentCore harness", "harness_name"];

const AGENT_TYPES: &[AgentType] = &[
    agent_type("aws_bedrockagent_agent", "bedrock", BEDROCK_AGENT, bedrock::agent),
    agent_type("awscc_bedrock_agent", "bedrock", BEDROCK_AGENT, bedrock::agent),
    agent_type("aws_bedrockagentcore_agent_runtime", "bedrock_agentcore", RUNTIME, agentcore::runtime),
    agent_type("awscc_bedrockagentcore_runtime", "bedrock_agentcore", RUNTIME, agentcore::runtime),
    agent_type("aws_bedrockagentcore_harness", "bedrock_agentcore", HARNESS, agentcore::harness),
    agent_type("awscc_bedrockagentcore_harness", "bedrock_agentcore", HARNESS, agentcore::harness),
    agent_type(
        "databricks_model_serving",
        "databricks",
        ["AGENT_IAC_SERVING_ENDPOINT", "Databricks serving endpoint", "name"],
        databricks::endpoint,
    ),
    agent_type(
        "databricks_supervisor_agent",
        "databricks",
        ["AGENT_IAC_SUPERVISOR_AGENT", "Databricks supervisor agent", "display_name"],
        databricks::supervisor,
    ),
    agent_type(
        "databricks_knowledge_assistant",
        "databricks",
        ["AGENT_IAC_KNOWLEDGE_ASSISTANT", "Databricks knowledge assistant", "display_name"],
        databricks::knowledge_assistant,
    ),
    agent_type(
        "google_dialogflow_cx_agent",
        "dialogflow_cx",
        ["AGENT_IAC_DIALOGFLOW_AGENT", "Dialogflow CX agent", "display_name"],
        google::dialogflow,
    ),
    agent_type(
        "google_discovery_engine_chat_engine",
        "vertex_ai_agent_builder",
        ["AGENT_IAC_CHAT_ENGINE", "Vertex AI chat engine", "display_name"],
        google::chat_engine,
    ),
    agent_type(
        "google_vertex_ai_reasoning_engine",
        "vertex_ai_agent_engine",
        ["AGENT_IAC_REASONING_ENGINE", "Vertex AI reasoning engine", "display_name"],
        google::reasoning_engine,
    ),
    agent_type(
        "google_ces_agent",
        "google_ces",
        ["AGENT_IAC_CES_AGENT", "Customer Engagement Suite agent", "display_name"],
        google::ces,
    ),
    agent_type(
        foundry::KIND,
        "microsoft_foundry",
        ["AGENT_IAC_FOUNDRY_AGENT", "Microsoft Foundry agent", "name"],
        foundry::agent,
    ),
];

/// What a module's source holds when it is a remote one that deploys agents.
const AGENT_MODULES: [&str; 5] = ["bedrock", "agentcore", "agent-engine", "dialogflow", "ai-agent"];

pub fn is_agent_type(kind: &str) -> bool {
    AGENT_TYPES.iter().any(|agent_type| agent_type.kind == kind)
}

pub fn suggests_agents(module_source: &str) -> bool {
    AGENT_MODULES.iter().any(|word| module_source.contains(word))
}

pub fn may_hold_agents(text: &str) -> bool {
    AGENT_TYPES.iter().any(|agent_type| text.contains(agent_type.kind))
        || text.match_indices("source").any(|(at, _)| {
            let value = text[at + "source".len()..].trim_start_matches(['"', ' ', '\t']).strip_prefix(['=', ':']);
            value.and_then(|value| value.split('"').nth(1)).is_some_and(suggests_agents)
        })
}

/// What every reader looks things up in.
struct PlatformContext<'a> {
    deployment: &'a Deployment,
    iam: Iam<'a>,
    google_bindings: google_iam::Bindings,
    databricks_principals: databricks::Principals<'a>,
    sources: &'a SourceIndex<'a>,
    /// How many AgentCore runtimes host agents.
    runtimes: usize,
    invocation_logs: Vec<&'a Resource>,
    /// How many Lambda functions have each handler.
    handler_uses: rustc_hash::FxHashMap<String, usize>,
}

pub fn agents(
    deployment: &Deployment,
    sources: &SourceIndex,
    code: &mut dyn Code,
    notices: &mut Notices,
) -> Vec<DeployedAgent> {
    let invocation_logs = deployment.of_kind(&["aws_bedrock_model_invocation_logging_configuration"]).collect();
    let context = PlatformContext {
        deployment,
        iam: Iam::new(deployment),
        google_bindings: google_iam::Bindings::of(deployment),
        databricks_principals: databricks::Principals::of(deployment),
        sources,
        runtimes: agentcore::runtime_count(deployment),
        invocation_logs,
        handler_uses: lambda::handler_uses(deployment),
    };
    let read = |resource: &Resource| {
        let agent_type = AGENT_TYPES.iter().find(|agent_type| agent_type.kind == resource.kind)?;
        if agentcore::serves_tools(resource) || foundry::is_another_resource(resource) {
            return None;
        }
        if let Some(word) = databricks::classical_model_word(resource) {
            let message = format!(
                "{} is not listed as an agent, because \"{word}\" marks what it serves as a classical model; \
                 tag it `agent` if it is one",
                resource.address
            );
            notices.warn(resource.location(), message);
            return None;
        }
        let mut record = Record::new(resource, agent_type, &context, code, notices);
        (agent_type.read)(&mut record);
        Some(record.finish())
    };
    let agents = deployment.resources.iter().filter_map(read).collect();
    bedrock::report_unjoined_groups(deployment, notices);
    agents
}

pub fn note_plan_source(agent: &mut DeployedAgent) {
    for evidence in &mut agent.facts.evidence {
        evidence.line = 1;
    }
    let description = "read from a Terraform plan".to_owned();
    agent.facts.evidence.push(Evidence { id: "IAC_PLAN_SOURCE".to_owned(), line: 1, description, weight: 0 });
}
