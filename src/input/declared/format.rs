//! The shape of `stoa-declared.toml`, once. Reading, the stub and the JSON Schema all follow it.

pub struct Field {
    pub key: &'static str,
    pub shape: Shape,
    pub help: &'static str,
}

pub enum Shape {
    Version,
    Text,
    Texts,
    Word(&'static [&'static str]),
    Words(&'static [&'static str]),
    Date,
    Money,
    Table(&'static [Field]),
    Tables(&'static [Field]),
    /// A table whose keys the user chooses.
    Keyed(&'static Shape),
}

const fn field(key: &'static str, shape: Shape, help: &'static str) -> Field {
    Field { key, shape, help }
}

pub const FILE: &[Field] = &[
    field("version", Shape::Version, "The version of this format."),
    field("business", Shape::Table(BUSINESS), "The setting that the agents work in."),
    field("governance", Shape::Table(GOVERNANCE), "Where the organisation's procedures are written."),
    field("evidence", Shape::Keyed(&Shape::Tables(POINTER)), "Pointers to evidence, by category."),
    field("risk_register", Shape::Tables(RISK), "How scored exposures are treated."),
    field("agents", Shape::Keyed(&Shape::Table(AGENT)), "One entry for each agent, keyed by its id."),
];

pub const EVIDENCE_CATEGORIES: &[&str] =
    &["testing", "safety_testing", "monitoring", "contracts", "historical", "vendor"];

pub const BUSINESS: &[Field] = &[
    field("industries", Shape::Texts, "The industries served."),
    field("regulated_activities", Shape::Texts, "Regulated activities that the agents take part in."),
    field(
        "max_customer_dependency",
        Shape::Word(&["low", "medium", "high", "critical"]),
        "How much the most dependent customer relies on the agents.",
    ),
    field(
        "societal_risk_flags",
        Shape::Words(&["critical_infrastructure", "biosecurity_adjacent", "mass_influence"]),
        "An attestation, never scored.",
    ),
];

pub const GOVERNANCE: &[Field] = &[
    field("release_approval", Shape::Text, "How releases are approved, or where that is written."),
    field("incident_response", Shape::Text, "Where the incident procedure is written."),
    field("harmful_output_policy", Shape::Text, "Where the policy on harmful output is written."),
    field("risk_acceptance", Shape::Table(RISK_ACCEPTANCE), "Who accepted the remaining risk."),
];

const RISK_ACCEPTANCE: &[Field] =
    &[field("owner", Shape::Text, "Who accepted it."), field("date", Shape::Date, "When it was accepted.")];

pub const POINTER: &[Field] = &[
    field("kind", Shape::Text, "What sort of evidence it is."),
    field("ref", Shape::Text, "A path or an address. Stoa never opens it."),
    field("date", Shape::Date, "When it was produced."),
];

pub const RISK: &[Field] = &[
    field("risk_id", Shape::Text, "<dimension>/<agent id>"),
    field("owner", Shape::Text, "Who answers for the risk."),
    field("treatment", Shape::Word(&["accept", "mitigate", "avoid", "transfer"]), "What is done about it."),
    field("rationale", Shape::Text, "Why it is treated so."),
    field("review_by", Shape::Date, "When to look at it again."),
    field("status", Shape::Word(&["open", "in_progress", "closed"]), "How far the treatment has come."),
];

pub const AGENT: &[Field] = &[
    field("name", Shape::Text, "The agent's name, by which the entry finds it again if its id changes."),
    field("owner", Shape::Text, "Who answers for the agent."),
    field("purpose", Shape::Text, "What it is for."),
    field("users", Shape::Word(&["internal", "customers", "public"]), "Who can talk to it."),
    field("geography", Shape::Texts, "Where it is used."),
    field("production_status", Shape::Word(&["dev", "staging", "production", "deprecated"]), "Where it runs."),
    field(
        "autonomy_intent",
        Shape::Word(&["recommend_only", "human_approved", "bounded_autonomous", "unrestricted_autonomous"]),
        "How unattended its side effects are meant to be.",
    ),
    field(
        "data_classes",
        Shape::Words(&["personal", "financial", "health", "confidential", "ip", "authentication"]),
        "The kinds of data that it handles.",
    ),
    field("economic_authority", Shape::Table(AUTHORITY), "How much money it may move, in whole units."),
];

const AUTHORITY: &[Field] = &[
    field("max_per_action", Shape::Money, "The most that one action may move."),
    field("daily_aggregate", Shape::Money, "The most that a day's actions may move."),
    field("worst_case_customer_loss", Shape::Money, "The most that one customer could lose."),
];
