//! Amazon Bedrock AgentCore: runtimes, which host code, and harnesses, which are configured.

use super::bedrock;
use super::record::{Record, new_tool, parameters, provide};
use crate::analysis::libraries::wildcard_match;
use crate::base::source::Location;
use crate::base::vocabulary::{Capability, Control, ToolKind};
use crate::discover::terraform::deployment::{Deployment, Kinds, Resource};
use crate::discover::terraform::package::Package;
use crate::discover::terraform::value::Value;
use crate::model::facts::ToolFacts;

const RUNTIMES: Kinds = &["aws_bedrockagentcore_agent_runtime", "awscc_bedrockagentcore_runtime"];
const GATEWAYS: Kinds = &["aws_bedrockagentcore_gateway", "awscc_bedrockagentcore_gateway"];
const TARGETS: Kinds = &["aws_bedrockagentcore_gateway_target", "awscc_bedrockagentcore_gateway_target"];
const CODE: &str = "agent_runtime_artifact.code_configuration";
/// A harness has these unless `allowed_tools` leaves them out.
const BUILT_IN_TOOLS: [(&str, &[Capability]); 2] = [
    ("shell", &[Capability::ShellExecution]),
    ("file_operations", &[Capability::FilesystemRead, Capability::FilesystemWrite]),
];

/// A runtime that speaks MCP is a tool server.
pub fn serves_tools(resource: &Resource) -> bool {
    let protocol = resource.at("protocol_configuration");
    RUNTIMES.contains(&resource.kind.as_str())
        && [protocol.at("server_protocol"), protocol].iter().any(|protocol| protocol.text() == Some("MCP"))
}

pub fn runtime_count(deployment: &Deployment) -> usize {
    deployment.of_kind(RUNTIMES).filter(|runtime| !serves_tools(runtime)).count()
}

pub fn runtime(record: &mut Record) {
    let runtime = record.resource;
    let settings = [&format!("{CODE}.code.s3.prefix"), "agent_runtime_artifact.container_configuration.container_uri"];
    let mut package = Package::of(runtime, &settings, record.deployment, record.context.sources);
    let script = runtime.at(&format!("{CODE}.entry_point")).items().pop();
    let module = script.as_ref().and_then(|script| Some(script.text()?.rsplit_once('.')?.0));
    let mut entry = module.and_then(|module| package.module(module));
    if entry.is_none() && package.code().next().is_none() {
        let sign = if module.is_some() { "" } else { "BedrockAgentCoreApp(" };
        entry = package.presume(module, sign, record.context.runtimes == 1);
        entry.inspect(|file| record.presumed(file, &runtime.location()));
    }
    record.adopt_source(&package, entry);
    if record.facts.recognized_only {
        record.unresolved(
            &runtime.location(),
            "the runtime's code was not found in the scanned Python or TypeScript, so only its role is read",
        );
    }
    let allowed = record.role(runtime, "role_arn");
    let named: Value = allowed.resources.iter().cloned().chain([runtime.at("environment_variables")]).collect();
    for found in record.deployment.find(&named, GATEWAYS) {
        gateway(record, found);
    }
    let mut others = record.deployment.find(&named, RUNTIMES);
    others.retain(|other| other.address != runtime.address && !serves_tools(other));
    if !others.is_empty() {
        record.delegate(&others, &named, &runtime.location());
    }
    let reach = record.through(runtime, allowed);
    record.grant_to_agent(reach);
    shared_settings(record);
}

pub fn harness(record: &mut Record) {
    let harness = record.resource;
    let location = harness.location_of("model");
    for (provider, path) in [
        ("bedrock", "model.bedrock_model_config"),
        ("google", "model.gemini_model_config"),
        ("openai", "model.openai_model_config|open_ai_model_config"),
    ] {
        let model = harness.at(path);
        if model.is_given() == Some(true) {
            record.provider(provider);
            bedrock::model(record, &model.at("model_id"), &location);
            record.facts.temperature = model.at("temperature").number();
        }
    }
    record.instructions(harness, "system_prompt.text");
    let allowed = harness.at("allowed_tools").items();
    let is_allowed = |name: &Value| {
        // A pattern may name a server's tools as `@server` or `@server/tool`.
        let fits = |pattern: &str, name: &str| {
            wildcard_match(pattern.trim_start_matches('@').split('/').next().unwrap_or(pattern), name)
        };
        allowed.is_empty()
            || allowed
                .iter()
                .any(|pattern| pattern.text().zip(name.text()).is_none_or(|(pattern, name)| fits(pattern, name)))
    };
    let location = harness.location_of("tool|tools");
    for written in record.tool_list(&harness.at("tool|tools"), &location) {
        if is_allowed(&written.at("name")) {
            harness_tool(record, &written, &location);
        }
    }
    for (name, capabilities) in BUILT_IN_TOOLS {
        let may_allow = |pattern: &Value| pattern.text().is_none_or(|pattern| names_built_in(pattern, name));
        if allowed.is_empty() || allowed.iter().any(may_allow) {
            let mut tool = ToolFacts::new(name, ToolKind::LibraryTool, harness.location_of("allowed_tools"));
            provide(&mut tool, capabilities);
            record.tool(tool, "built-in tool");
        }
    }
    let reach = record.role(harness, "execution_role_arn").reach;
    record.grant_to_agent(reach);
    shared_settings(record);
}

/// A built-in tool is named plainly, or as one of the server `builtin`.
fn names_built_in(pattern: &str, name: &str) -> bool {
    let Some(served) = pattern.strip_prefix('@') else { return wildcard_match(pattern, name) };
    let (server, tool) = served.split_once('/').unwrap_or((served, "*"));
    wildcard_match(server, "builtin") && wildcard_match(tool, name)
}

fn shared_settings(record: &mut Record) {
    record.integration("aws");
    record.control_if_set(
        Control::Authentication,
        record.resource,
        &["authorizer_configuration.custom_jwt_authorizer"],
    );
    if record.facts.providers.contains("bedrock") {
        bedrock::invocation_logging(record);
    }
}

fn harness_tool(record: &mut Record, written: &Value, fallback: &Location) {
    let (name, kind) = (written.at("name|type"), written.at("type").shown());
    let mut tool = new_tool(&name, ToolKind::LibraryTool, written, fallback);
    match kind.as_str() {
        "remote_mcp" => return record.mcp_server(&name, &written.at("config.remote_mcp.url"), &tool.location),
        "agentcore_code_interpreter" => provide(&mut tool, &[Capability::CodeExecution]),
        "agentcore_browser" => provide(&mut tool, &[Capability::BrowserAutomation, Capability::ComputerControl]),
        "agentcore_gateway" => {
            let gateways = record
                .deployment
                .find(&written.at("config.agentcore_gateway|agent_core_gateway.gateway_arn"), GATEWAYS);
            if !gateways.is_empty() {
                return gateways.into_iter().for_each(|found| gateway(record, found));
            }
            record.unresolved(
                &tool.location,
                "the gateway is not defined in this configuration, so its tools are not listed",
            );
            record.facts.unresolved_tools.insert(format!("the gateway of \"{}\" is defined elsewhere", tool.name));
        }
        _ => {
            let function = written.at("config.inline_function");
            tool.kind = ToolKind::JsonSchema;
            tool.description = function.at("description").text().map(str::to_owned);
            tool.params = parameters(&function.at("input_schema").decoded().unwrap_or_default().at("properties"));
        }
    }
    record.tool(tool, &format!("{kind} tool"));
}

fn gateway(record: &mut Record, gateway: &Resource) {
    for target in record.deployment.children(gateway, TARGETS, "gateway_identifier") {
        let (name, served, location) = (target.at("name"), target.at("target_configuration.mcp"), target.location());
        if served.at("mcp_server").is_given() == Some(true) {
            record.mcp_server(&name, &served.at("mcp_server.endpoint"), &location);
            continue;
        }
        let function_tool = |written: &Value| ToolFacts {
            params: parameters(&written.at("input_schema.property|properties")),
            ..new_tool(&written.at("name"), ToolKind::McpTool, written, &location)
        };
        let mut tools: Vec<ToolFacts> = record
            .tool_list(&served.at("lambda.tool_schema.inline_payload"), &location)
            .iter()
            .filter(|written| !written.at("name").is_unknown())
            .map(function_tool)
            .collect();
        if tools.is_empty() {
            tools.push(new_tool(&name, ToolKind::McpTool, &target.settings, &location));
        }
        match served.at("lambda.lambda_arn") {
            Value::Null => {
                provide(&mut tools[0], &[Capability::ExternalHttp]);
                tools[0].resolved = false;
            }
            function => record.run_by_lambda(&mut tools, &function, &location),
        }
        for tool in tools {
            record.tool(tool, &format!("{} offers", gateway.address));
        }
    }
}
