//! The documents of the forensic record. Their fields and vocabularies are a published format's.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use strum::Display;

pub const SCHEMA_VERSION: &str = "0.1";

/// How well a claim is backed. Where several apply, the last in this order wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    #[default]
    Unknown,
    Requested,
    Reported,
    Observed,
    PartiallyCorroborated,
    Corroborated,
    Contradicted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventType {
    HumanPrompt,
    ModelResponse,
    ToolCall,
    ToolResult,
    AgentSpawn,
    AgentMessage,
    #[default]
    SessionMeta,
    TraceGap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActorType {
    Human,
    Model,
    Agent,
    #[default]
    System,
}

/// Declares a struct whose `optional` texts are left out of the document when they are absent.
macro_rules! document {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)+ } optional { $($optional:ident),+ }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, Serialize, JsonSchema)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)+
            $(#[serde(skip_serializing_if = "Option::is_none")] pub $optional: Option<String>,)+
        }
    };
}

document! {
    /// A line of `events.jsonl`.
    Event {
        event_id: String,
        case_id: String,
        schema_version: &'static str,
        sequence: usize,
        event_type: EventType,
        actor_type: ActorType,
        corroboration_state: State,
        /// The SHA-256 of the trace file.
        source_artifact: String,
        source_logical_path: String,
        /// The byte at which the line starts.
        source_offset: u64,
        source_line: u32,
    } optional {
        timestamp, timestamp_source, host, vendor, product, product_version, session_id, agent_id, parent_agent_id,
        task_id, model, tool, tool_call_id, mcp_server, mcp_tool, command, file, network_destination, action, result,
        summary
    }
}

document! {
    /// A line of `entities.jsonl`.
    Entity {
        entity_id: String,
        /// `session`, `agent`, `tool`, `mcp_server`, `process`, `file` or `network`.
        kind: &'static str,
        label: String,
        #[serde(skip_serializing_if = "BTreeMap::is_empty", default)]
        attributes: BTreeMap<&'static str, String>,
    } optional { product }
}

/// A line of `relationships.jsonl`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Relationship {
    pub from: String,
    pub to: String,
    /// `spawned`, `sent_message`, `invoked`, `belongs_to` or `resumed`.
    #[serde(rename = "type")]
    pub relation: &'static str,
    /// The ids of the events that prove it.
    #[schemars(length(min = 1))]
    pub derived_from: Vec<String>,
    pub corroboration_state: State,
}

document! {
    /// An item of `findings.json`.
    Finding {
        rule_id: &'static str,
        /// `INFO`, `LOW`, `MEDIUM`, `HIGH` or `CRITICAL`.
        severity: &'static str,
        title: &'static str,
        description: String,
        /// The ids of the events that it rests on.
        related: Vec<String>,
        /// Each as `path:line (artifact <SHA-256>)`.
        evidence_refs: Vec<String>,
        status: State,
        /// What a witness says of those events; `UNKNOWN` without one.
        endpoint_corroboration: State,
        false_positive_notes: &'static str,
    } optional { session_id, agent_id, parent_agent_id, mitre_atlas }
}

pub fn evidence_ref(path: &str, line: u32, sha256: &str) -> String {
    format!("{path}:{line} (artifact {sha256})")
}

#[test]
fn the_schemas_are_current() {
    use crate::model::generated::check_schema;
    check_schema::<Event>("forensic-event.schema.json");
    check_schema::<Entity>("forensic-entity.schema.json");
    check_schema::<Relationship>("forensic-relationship.schema.json");
    check_schema::<Vec<Finding>>("forensic-findings.schema.json");
}
