//! The assurance packet: a registry, arranged as the 18 areas that an auditor asks about.

mod areas;
mod contradiction;
mod decisions;
mod markdown;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

pub use contradiction::{Contradiction, contradictions};
pub use decisions::Decisions;
use decisions::{ApprovedDrift, DismissedFinding, NamedFinding};

use super::answers::{Answers, Question, Repository};
use crate::base::vocabulary::Severity;
use crate::model::registry::{Extra, SeverityCounts};

const SCHEMA: &str = "assurance-packet/1.2";

/// Several repositories' packets.
#[derive(Serialize)]
pub struct Packets {
    schema: &'static str,
    packets: Vec<Packet>,
}

#[derive(Serialize, JsonSchema)]
pub struct Packet {
    schema: &'static str,
    header: Header,
    /// The most severe first.
    contradictions: Vec<Contradiction>,
    /// Contradictions that a comment in the code waves through.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    suppressed_contradictions: Vec<Contradiction>,
    /// Every unsuppressed one, those from traces too.
    #[schemars(default)]
    critical_findings: Vec<NamedFinding>,
    /// The entries of `.stoa/approvals.toml`. Null where that file was out of reach.
    approved_drift: Option<Vec<ApprovedDrift>>,
    /// Every suppressed finding.
    #[schemars(default)]
    dismissed_findings: Vec<DismissedFinding>,
    #[serde(serialize_with = "as_map")]
    #[schemars(with = "std::collections::BTreeMap<String, Area>")]
    areas: Vec<(&'static str, Area)>,
}

#[derive(Serialize, JsonSchema)]
struct Header {
    repository: String,
    git_sha: Option<String>,
    /// The scanned commit's date, so that the same commit gives the same packet.
    scan_timestamp: Option<String>,
    stoa_version: String,
    registry_schema_version: String,
    agent_count: usize,
    /// Those of them under test paths, which the next two counts leave out.
    #[schemars(default)]
    test_agent_count: usize,
    /// Agents with a side effect for which no approval was observed.
    #[schemars(default)]
    unapproved_agent_count: usize,
    #[schemars(default)]
    indeterminate_agent_count: usize,
    /// The scan's, without those from traces.
    findings_by_severity: SeverityCounts,
    contradiction_count: usize,
    /// Files that were not read in full.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    degraded_files: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Area {
    /// `index`, or a letter from A to G.
    group: &'static str,
    area_name: &'static str,
    /// Where the area's rows can come from.
    layers: &'static str,
    /// About the whole repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<Vec<Row>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agents: Option<Vec<AgentRows>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct AgentRows {
    agent_id: String,
    name: String,
    #[serde(serialize_with = "as_map")]
    #[schemars(with = "std::collections::BTreeMap<String, Row>")]
    fields: Vec<(String, Row)>,
    /// Tells the agent apart in print.
    #[serde(skip)]
    label: String,
}

#[derive(Serialize, JsonSchema)]
struct Row {
    field: String,
    status: Status,
    /// What the row rests on: a `value`, with a `path` and `line` in the code or a declaration's `key`.
    evidence: Option<Extra>,
    /// The evidence in print.
    #[serde(skip)]
    text: String,
    /// Whether somebody could supply what is not provided.
    #[serde(skip)]
    is_gap: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Status {
    /// Stoa read it from the code.
    Scanned,
    /// An owner says so.
    Declared,
    /// An owner points at evidence, which Stoa has not opened.
    Ingested,
    /// Traces show it.
    Observed,
    NotProvided,
}

impl Packets {
    pub fn new(packets: Vec<Packet>) -> Self {
        Self { schema: "stoa-assurance-packets/1.0", packets }
    }
}

impl Packet {
    pub fn of(repository: Repository, decisions: &Decisions) -> Self {
        let (registry, answers) = (repository.registry, Answers::of(vec![repository]));
        let (findings, question) = (answers.findings(), Question { unapproved: true, ..Question::default() });
        let (suppressed_contradictions, contradictions): (Vec<_>, Vec<_>) =
            contradictions(registry).into_iter().partition(|contradiction| contradiction.suppressed);
        let head = registry.repository.head_commit.as_ref();
        let header = Header {
            repository: repository.name.into(),
            git_sha: head.map(|commit| commit.hash.clone()).or_else(|| registry.repository.git_ref.clone()),
            scan_timestamp: head.map(|commit| commit.date.clone()),
            stoa_version: registry.tool.version.clone(),
            registry_schema_version: registry.schema_version.clone(),
            agent_count: registry.agents.len(),
            test_agent_count: answers.agents.iter().filter(|row| row.is_test).count(),
            unapproved_agent_count: answers.agents.iter().filter(|row| question.matches(row)).count(),
            indeterminate_agent_count: answers.agents.iter().filter(|row| question.cannot_judge(row)).count(),
            findings_by_severity: registry.summary.findings,
            contradiction_count: contradictions.len(),
            degraded_files: registry.unread_files(),
        };
        let critical = findings.iter().filter(|it| it.finding.severity == Severity::Critical && !it.finding.suppressed);
        Self {
            schema: SCHEMA,
            header,
            contradictions,
            suppressed_contradictions,
            critical_findings: critical.map(|row| NamedFinding::of(&answers, row)).collect(),
            approved_drift: decisions.approved_drift(registry),
            dismissed_findings: decisions.dismissed_findings(&answers, &findings),
            areas: areas::all(repository),
        }
    }
}

impl Row {
    fn new(field: &str, status: Status, evidence: Value, text: impl Into<String>) -> Self {
        let evidence = if let Value::Object(evidence) = evidence { Some(evidence) } else { None };
        Self { field: field.into(), status, evidence, text: text.into(), is_gap: status == Status::NotProvided }
    }

    fn missing(field: &str) -> Self {
        Self::new(field, Status::NotProvided, Value::Null, "")
    }

    /// A row that nobody could fill, and so is no gap.
    fn not_applicable(field: &str) -> Self {
        Self { is_gap: false, ..Self::missing(field) }
    }
}

fn as_map<K: Serialize, V: Serialize, S: serde::Serializer>(
    pairs: &[(K, V)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

#[test]
fn the_schema_is_current() {
    crate::model::generated::check_schema::<Packet>("assurance-packet.schema.json");
}
