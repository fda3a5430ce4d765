//! Databricks serving endpoints, supervisor agents and knowledge assistants.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::base::wording::{folded, some_of};

use super::record::{MAX_LISTED, Record, new_tool, provide};
use crate::discover::terraform::deployment::{Deployment, Kinds, Resource};
use crate::model::facts::WideGrant;
use crate::model::facts::{Bound, BoundKind, Effect, Reach};

use crate::base::vocabulary::Capability::{self, *};
use crate::base::vocabulary::{Control, PROVIDERS, ToolKind};
use crate::discover::terraform::value::{Position, Value};

const PRINCIPALS: Kinds = &["databricks_service_principal", "data.databricks_service_principal"];
const SERVED: &str = "config.served_entities|served_models";
const SECURABLES: [&str; 9] = [
    "metastore",
    "catalog",
    "schema",
    "table",
    "volume",
    "function",
    "model",
    "external_location",
    "foreign_connection",
];
#[rustfmt::skip]
const AGENT_WORDS: [&str; 16] = [
    "agent", "agents", "agentic", "assistant", "chat", "chatbot", "bot", "copilot", "llm", "rag", "genai", "gpt",
    "claude", "llama", "langchain", "langgraph",
];
/// The starts of words.
#[rustfmt::skip]
const CLASSICAL_WORDS: [&str; 24] = [
    "sklearn", "scikit", "xgb", "lightgbm", "lgbm", "catboost", "randomforest", "forest", "automl", "classif", "regress",
    "forecast", "predict", "churn", "propensity", "scoring", "scorer", "detector", "detection", "recommender", "embed",
    "rerank", "resnet", "prophet",
];

/// The word that shows an endpoint to serve a classical model, unless another shows an agent.
pub fn classical_model_word(resource: &Resource) -> Option<String> {
    if resource.kind != "databricks_model_serving" || resource.at("ai_gateway.guardrails").is_given() == Some(true) {
        return None;
    }
    let served = resource.at(SERVED);
    let names = [
        resource.name.as_str().into(),
        resource.at("name"),
        resource.at("description"),
        resource.at("tags"),
        served.at("entity_name|model_name"),
        served.at("external_model.task"),
    ];
    let text = names.iter().map(Value::shown).collect::<Vec<_>>().join(" ").to_lowercase();
    let words: Vec<&str> = text.split(|character: char| !character.is_ascii_alphabetic()).collect();
    if let Some(task) = served.at("external_model.task").text().filter(|task| task.ends_with("embeddings")) {
        return Some(task.to_owned());
    }
    let classical = words.iter().find(|word| CLASSICAL_WORDS.iter().any(|start| word.starts_with(start)))?;
    (!words.iter().any(|word| AGENT_WORDS.contains(word))).then(|| (*classical).to_owned())
}

pub fn endpoint(record: &mut Record) {
    let endpoint = record.resource;
    record.integration("databricks");
    for entity in endpoint.at(SERVED).items() {
        let location = entity.position().map_or_else(|| endpoint.location_of("config"), Position::location);
        let external = entity.at("external_model");
        if let Some(provider) = external.at("provider").text() {
            let known = match provider {
                "amazon-bedrock" => "bedrock",
                "google-cloud-vertex-ai" | "palm" => "google",
                "databricks-model-serving" => "databricks",
                "openai" if external.at("openai_config.openai_api_type").shown().starts_with("azure") => "azure_openai",
                other => other,
            };
            record.facts.providers.extend(PROVIDERS.contains(&known).then(|| known.to_owned()));
            record.facts.models.extend(external.at("name").text().map(str::to_owned));
            record.evidence(
                "IAC_MODEL_EGRESS",
                &location,
                format!("requests go to {} at {provider}", external.at("name").shown()),
            );
        } else {
            let name = entity.at("entity_name|model_name").shown();
            record
                .facts
                .unresolved_tools
                .insert(format!("the tools are inside the served model {name}").trim_end().to_owned());
        }
    }
    let mut reach = record.role(endpoint, &format!("{SERVED}.instance_profile_arn")).reach;
    for principal in principals(record) {
        grants(record, principal, &mut reach);
    }
    record.guardrail("ai_gateway.guardrails", &[(endpoint, "ai_gateway.guardrails")]);
    record.control_if_set(Control::RateLimit, endpoint, &["ai_gateway.rate_limits", "rate_limits"]);
    if let Some(location) = record.facts.controls.get(&Control::RateLimit) {
        for effect in &mut reach.effects {
            effect.bounds.push(Bound {
                guard: "the endpoint's rate limit".to_owned(),
                location: location.clone(),
                kind: BoundKind::RateLimit,
            });
        }
    }
    record.grant_to_agent(reach);
    record.control_if_set(
        Control::Observability,
        endpoint,
        &["ai_gateway.inference_table_config.enabled", "ai_gateway.usage_tracking_config.enabled"],
    );
    if endpoint.at("config.auto_capture_config.enabled").truth() != Some(false) {
        record.control_if_set(Control::Observability, endpoint, &["config.auto_capture_config"]);
    }
}

/// The service principals of a deployment.
#[derive(Default)]
pub struct Principals<'a> {
    by_name: FxHashMap<String, Vec<&'a Resource>>,
    /// By a principal's address: each grant, with the resource that holds it.
    grants: FxHashMap<&'a str, Vec<(&'a Resource, Value)>>,
}

impl<'a> Principals<'a> {
    pub fn of(deployment: &'a Deployment) -> Self {
        let mut principals = Self::default();
        for principal in deployment.of_kind(PRINCIPALS) {
            names(principal, "display_name")
                .for_each(|name| principals.by_name.entry(name).or_default().push(principal));
        }
        let several = deployment
            .of_kind(&["databricks_grants"])
            .flat_map(|resource| resource.at("grant").items().into_iter().map(move |grant| (resource, grant)));
        let single = deployment.of_kind(&["databricks_grant"]).map(|resource| (resource, resource.settings.clone()));
        for (resource, grant) in several.chain(single) {
            for principal in deployment.find(&grant.at("principal"), PRINCIPALS) {
                principals.grants.entry(&principal.address).or_default().push((resource, grant.clone()));
            }
        }
        principals
    }
}

/// What a resource is called, in its address and in a setting, without the words that only say what it is.
fn names(resource: &Resource, setting: &str) -> impl Iterator<Item = String> {
    let core = |name: &str| {
        let words = name.split(['_', '-', ' ']).filter(|word| {
            !["sp", "spn", "service", "principal", "agent", "endpoint", "serving"]
                .contains(&word.to_lowercase().as_str())
        });
        folded(&words.collect::<String>())
    };
    // The address holds the module and the key, so that instances of one block are told apart.
    let (module, rest) =
        resource.address.rsplit_once(&format!("{}.{}", resource.kind, resource.name)).unwrap_or_default();
    let given = Some(core(&resource.at(setting).shown())).filter(|name| !name.is_empty());
    std::iter::once(format!("{module}{}{rest}", core(&resource.name))).chain(given)
}

/// An endpoint names no principal. Its own are those that its settings refer to, else its namesakes.
fn principals<'a>(record: &Record<'a>) -> Vec<&'a Resource> {
    let (deployment, endpoint) = (record.deployment, record.resource);
    let secrets = deployment.find(
        &endpoint.settings,
        &["databricks_secret", "databricks_service_principal_secret", "databricks_obo_token"],
    );
    let named: Value = secrets
        .iter()
        .map(|secret| secret.settings.clone())
        .chain([endpoint.at(&format!("{SERVED}.environment_vars"))])
        .collect();
    let referred = deployment.find(&named, PRINCIPALS);
    if !referred.is_empty() {
        return referred;
    }
    let by_name = &record.context.databricks_principals.by_name;
    let namesakes = names(endpoint, "name").filter_map(|name| by_name.get(&name)).flatten();
    namesakes.map(|principal| (&principal.address, *principal)).collect::<BTreeMap<_, _>>().into_values().collect()
}

fn grants(record: &mut Record, principal: &Resource, reach: &mut Reach) {
    for (resource, grant) in record.context.databricks_principals.grants.get(&*principal.address).into_iter().flatten()
    {
        let location = grant.position_of("privileges").map_or_else(|| resource.location(), Position::location);
        let (known, unknown): (Vec<Value>, Vec<Value>) =
            grant.at("privileges").items().into_iter().partition(Value::is_known);
        if let Some(privilege) = unknown.first() {
            record.unresolved_reach(&location, &format!("a grant's privileges depend on {}", privilege.cause()), reach);
        }
        let privileges: Vec<String> =
            known.iter().map(|privilege| privilege.shown().to_uppercase().replace(' ', "_")).collect();
        let securable = SECURABLES
            .into_iter()
            .find(|securable| resource.at(securable).is_given() != Some(false))
            .unwrap_or("object");
        let capabilities: Vec<Capability> =
            privileges.iter().flat_map(|privilege| privilege_capabilities(privilege, securable)).copied().collect();
        for capability in &capabilities {
            reach.add_effect(Effect::new(*capability, vec![location.clone()]));
        }
        let description = format!(
            "{} has {} on the {securable} {}",
            principal.address,
            some_of(&privileges, MAX_LISTED),
            resource.at(securable).shown()
        );
        record.evidence("IAC_GRANT", &location, description.clone());
        if matches!(securable, "catalog" | "metastore") && !capabilities.is_empty() {
            record.wide_grant(WideGrant { location, description, gives_reach: true });
        }
    }
}

fn privilege_capabilities(privilege: &str, securable: &str) -> &'static [Capability] {
    match (privilege, securable) {
        ("ALL_PRIVILEGES", "volume" | "external_location") => &[FilesystemRead, FilesystemWrite],
        ("ALL_PRIVILEGES", "function") | ("EXECUTE", "function" | "schema" | "catalog") => &[ToolCalling],
        ("ALL_PRIVILEGES", "model" | "foreign_connection") => &[],
        ("SELECT", _) => &[DatabaseRead],
        ("MODIFY" | "ALL_PRIVILEGES", _) => &[DatabaseRead, DatabaseWrite],
        ("READ_VOLUME" | "READ_FILES", _) => &[FilesystemRead],
        ("WRITE_VOLUME" | "WRITE_FILES", _) => &[FilesystemWrite],
        _ => &[],
    }
}

pub fn supervisor(record: &mut Record) {
    managed_agent(record);
    for written in record.children(&["databricks_supervisor_agent_tool"], "parent") {
        let kind = written.at("tool_type").shown();
        let mut tool = new_tool(&written.at("tool_id"), ToolKind::LibraryTool, &written.settings, &written.location());
        match kind.as_str() {
            "knowledge_assistant" | "supervisor_agent" | "serving_endpoint" => {
                let agents = record.deployment.find(
                    &written.at(&kind),
                    &["databricks_knowledge_assistant", "databricks_supervisor_agent", "databricks_model_serving"],
                );
                if !agents.is_empty() {
                    record.delegate(&agents, &Value::Null, &tool.location);
                    continue;
                }
                if kind == "knowledge_assistant" {
                    provide(&mut tool, &[VectorSearch]);
                }
            }
            "genie_space" | "table" | "uc_table" | "dashboard" | "lakeview_dashboard" | "catalog" | "schema" => {
                provide(&mut tool, &[DatabaseRead])
            }
            "vector_search_index" => provide(&mut tool, &[VectorSearch]),
            "volume" => provide(&mut tool, &[FilesystemRead]),
            "web_search" | "databricks_web_search" => provide(&mut tool, &[WebSearch]),
            "uc_function" => {
                tool.kind = ToolKind::UcFunction;
                tool.symbol = written.at("uc_function.name").text().map(str::to_owned);
            }
            _ => {}
        }
        record.tool(tool, &format!("{kind} tool"));
    }
}

pub fn knowledge_assistant(record: &mut Record) {
    managed_agent(record);
    for source in record.children(&["databricks_knowledge_assistant_knowledge_source"], "parent") {
        record.knowledge(&source.location(), format!("knowledge source \"{}\"", source.at("display_name").shown()));
    }
}

fn managed_agent(record: &mut Record) {
    record.integration("databricks");
    record.provider("databricks");
    record.instructions(record.resource, "instructions");
}
