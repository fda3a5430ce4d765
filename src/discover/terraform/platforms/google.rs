//! Dialogflow CX, Vertex AI and Customer Engagement Suite agents.

use super::record::{Record, new_tool, parameters, provide};
use crate::base::vocabulary::{Capability, Control, ToolKind};
use crate::discover::terraform::deployment::{Kinds, Resource};
use crate::discover::terraform::package::Package;
use crate::discover::terraform::value::Value;
use crate::model::facts::ToolFacts;

const CES_AGENTS: Kinds = &["google_ces_agent"];
const DIALOGFLOW_AGENTS: Kinds = &["google_dialogflow_cx_agent"];

fn on_google(record: &mut Record) {
    record.integration("gcp");
    record.provider("google");
}

fn model(record: &mut Record, resource: &Resource, path: &str) {
    if let Some(name) = resource.at(path).text().filter(|name| !name.is_empty()) {
        record.model(name, &resource.location_of(path));
    }
}

pub fn dialogflow(record: &mut Record) {
    let agent = record.resource;
    on_google(record);
    let settings = record.children(&["google_dialogflow_cx_generative_settings"], "parent");
    for resource in record.children(&["google_dialogflow_cx_playbook"], "parent").iter().chain(&settings) {
        model(record, resource, "llm_model_settings.model");
        for path in ["goal", "instruction.guidelines", "instruction.steps.text", "llm_model_settings.prompt_text"] {
            record.instructions(resource, path);
        }
    }
    for webhook in record.children(&["google_dialogflow_cx_webhook"], "parent") {
        if webhook.at("disabled").truth() != Some(true) {
            let mut tool =
                new_tool(&webhook.at("display_name"), ToolKind::Function, &webhook.settings, &webhook.location());
            let address: Value = ["generic_web_service.uri", "service_directory.generic_web_service.uri"]
                .map(|path| webhook.at(path))
                .into_iter()
                .collect();
            record.served_over_http(&mut tool, &address);
            record.tool(tool, "webhook");
        }
    }
    for written in record.children(&["google_dialogflow_cx_tool"], "parent") {
        let mut tool =
            new_tool(&written.at("display_name"), ToolKind::JsonSchema, &written.settings, &written.location());
        let has = |path| written.at(path).is_given() == Some(true);
        if has("data_store_spec") {
            provide(&mut tool, &[Capability::VectorSearch]);
        } else if has("open_api_spec") {
            record.served_over_http(&mut tool, &servers(&written.at("open_api_spec.text_schema")));
        }
        connector(&mut tool, &written.at("connector_spec.actions"));
        tool.params =
            parameters(&written.at("function_spec.input_schema").decoded().unwrap_or_default().at("properties"));
        record.tool(tool, "tool");
    }
    if agent.at("gen_app_builder_settings").is_given() == Some(true) {
        record.knowledge(
            &agent.location_of("gen_app_builder_settings"),
            format!("engine {}", agent.at("gen_app_builder_settings.engine").shown()),
        );
    }
    let safety = settings.iter().map(|settings| (*settings, "generative_safety_settings"));
    let candidates: Vec<_> = safety.chain([(agent, "security_settings")]).collect();
    record.guardrail("security_settings or generative_safety_settings", &candidates);
    let logging = [
        "enable_stackdriver_logging",
        "advanced_settings.logging_settings.enable_stackdriver_logging",
        "advanced_settings.logging_settings.enable_interaction_logging",
    ];
    record.control_if_set(Control::Observability, agent, &logging);
}

/// The addresses in an OpenAPI document.
fn servers(schema: &Value) -> Value {
    schema.decoded().map_or_else(|| schema.clone(), |document| document.at("servers.url"))
}

/// An Integration Connectors tool is resolved when all its actions are operations on entities.
fn connector(tool: &mut ToolFacts, actions: &Value) {
    let operations: Vec<String> =
        actions.items().iter().map(|action| action.at("entity_operation.operation").shown()).collect();
    for operation in &operations {
        match operation.as_str() {
            "LIST" | "GET" => provide(tool, &[Capability::DatabaseRead]),
            "CREATE" | "UPDATE" | "DELETE" => provide(tool, &[Capability::DatabaseWrite]),
            _ => {}
        }
    }
    tool.resolved &= !operations.iter().any(String::is_empty);
}

pub fn chat_engine(record: &mut Record) {
    let engine = record.resource;
    on_google(record);
    for store in engine.at("data_store_ids").items() {
        record.knowledge(&engine.location_of("data_store_ids"), format!("data store {}", store.shown()));
    }
}

pub fn reasoning_engine(record: &mut Record) {
    let engine = record.resource;
    on_google(record);
    let settings = [
        "spec.source_code_spec.inline_source.source_archive",
        "spec.package_spec.dependency_files_gcs_uri",
        "spec.container_spec.image_uri",
    ];
    let mut package = Package::of(engine, &settings, record.deployment, record.context.sources);
    let module = engine.at("spec.source_code_spec.python_spec.entrypoint_module");
    let entry = module.text().and_then(|module| {
        let is_only_user = record.deployment.count_of(&engine.kind) == 1;
        let packaged = package.module(module);
        packaged.or_else(|| {
            package.presume(Some(module), "", is_only_user).inspect(|file| record.presumed(file, &engine.location()))
        })
    });
    record.adopt_source(&package, entry);
    if record.facts.recognized_only {
        record.unresolved(
            &engine.location(),
            "the engine's code was not found in the scanned Python, so only its roles are read",
        );
    }
    let reach = record.google_roles(engine, "spec.service_account");
    record.grant_to_agent(reach);
}

pub fn ces(record: &mut Record) {
    let (agent, deployment) = (record.resource, record.deployment);
    on_google(record);
    let app = deployment.find(&agent.at("app"), &["google_ces_app"]).pop();
    let configured = app.filter(|_| agent.at("model_settings").is_given() == Some(false)).unwrap_or(agent);
    model(record, configured, "model_settings.model");
    record.facts.temperature = configured.at("model_settings.temperature").number();
    record.instructions(agent, "instruction");
    for path in ["tools", "toolsets.toolset"] {
        for pointer in agent.at(path).items() {
            let found = deployment.find(&pointer, &["google_ces_tool", "google_ces_toolset"]);
            if found.is_empty() && pointer.is_unknown() {
                record.unresolved_tools(&agent.location_of(path), &pointer);
            } else if found.is_empty() {
                let name = pointer.shown();
                record.tool(
                    new_tool(
                        &name.rsplit('/').next().unwrap_or_default().into(),
                        ToolKind::JsonSchema,
                        &Value::Null,
                        &agent.location_of(path),
                    ),
                    "tool",
                );
            }
            for written in found {
                ces_tool(record, written);
            }
        }
    }
    for (path, kinds) in [("child_agents", CES_AGENTS), ("remote_dialogflow_agent.agent", DIALOGFLOW_AGENTS)] {
        for pointer in agent.at(path).items() {
            record.delegate(&deployment.find(&pointer, kinds), &pointer, &agent.location_of(path));
        }
    }
    let candidates: Vec<_> = [agent].into_iter().chain(app).map(|holder| (holder, "guardrails")).collect();
    record.guardrail("guardrails", &candidates);
    if let Some(app) = app {
        let logging = [
            "logging_settings.cloud_logging_settings.enable_cloud_logging",
            "logging_settings.bigquery_export_settings.enabled",
        ];
        record.control_if_set(Control::Observability, app, &logging);
    }
}

fn ces_tool(record: &mut Record, written: &Resource) {
    #[rustfmt::skip]
    const KINDS: [&str; 10] = [
        "agent_tool", "client_function", "data_store_tool", "file_search_tool", "google_search_tool", "python_function",
        "widget_tool", "connector_toolset", "open_api_toolset", "mcp_toolset",
    ];
    let kind = KINDS.into_iter().find(|kind| written.at(kind).is_given() == Some(true)).unwrap_or("tool");
    let (settings, location) = (written.at(kind), written.location());
    let name = Some(settings.at("name"))
        .filter(|name| name.text().is_some())
        .unwrap_or_else(|| written.at("tool_id|toolset_id"));
    let mut tool = new_tool(&name, ToolKind::JsonSchema, &Value::Null, &location);
    tool.description = settings.at("description").text().map(str::to_owned);
    match kind {
        "agent_tool" => {
            return record.delegate(
                &record.deployment.find(&settings.at("agent"), CES_AGENTS),
                &settings.at("agent"),
                &location,
            );
        }
        "mcp_toolset" => return record.mcp_server(&name, &settings.at("server_address"), &location),
        "data_store_tool" | "file_search_tool" => provide(&mut tool, &[Capability::VectorSearch]),
        "google_search_tool" => provide(&mut tool, &[Capability::WebSearch]),
        "widget_tool" => provide(&mut tool, &[]),
        "connector_toolset" => connector(&mut tool, &settings.at("connector_actions")),
        "open_api_toolset" => record.served_over_http(&mut tool, &servers(&settings.at("open_api_schema"))),
        _ => {}
    }
    record.tool(tool, kind);
}
