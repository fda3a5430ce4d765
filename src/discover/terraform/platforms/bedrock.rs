//! Amazon Bedrock agents, from the `aws` and `awscc` providers.

use super::record::{Record, new_tool, parameters, provide};
use crate::base::source::Location;
use crate::base::vocabulary::{Capability, Control, ToolKind};
use crate::discover::context::Notices;
use crate::discover::terraform::deployment::{Deployment, Kinds, Resource};
use crate::discover::terraform::value::{Position, Value};
use crate::model::facts::ToolFacts;

const AGENTS: Kinds = &["aws_bedrockagent_agent", "awscc_bedrock_agent"];
const GROUPS: Kinds = &["aws_bedrockagent_agent_action_group"];
const ALIASES: Kinds = &["aws_bedrockagent_agent_alias", "awscc_bedrock_agent_alias"];
const PROFILES: Kinds = &[
    "aws_bedrock_inference_profile",
    "awscc_bedrock_application_inference_profile",
    "data.aws_bedrock_inference_profile",
    "data.aws_bedrock_foundation_model",
];

pub fn agent(record: &mut Record) {
    let agent = record.resource;
    record.integration("aws");
    record.provider("bedrock");
    model(record, &agent.at("foundation_model"), &agent.location_of("foundation_model"));
    record.instructions(agent, "instruction");
    let prompts = agent.at("prompt_override_configuration.prompt_configurations").items();
    for prompt in prompts.iter().filter(|prompt| prompt.at("prompt_type").text() == Some("ORCHESTRATION")) {
        record.facts.temperature = prompt.at("inference_configuration.temperature").number();
    }
    let inline = "action_groups|action_group";
    for group in record.tool_list(&agent.at(inline), &agent.location_of(inline)) {
        action_group(record, &group, &agent.location_of(inline));
    }
    for group in record.children(GROUPS, "agent_id") {
        action_group(record, &group.settings, &group.location());
    }
    for (base, location) in attached(record, "knowledge_bases", &["aws_bedrockagent_agent_knowledge_base_association"])
    {
        if base.at("knowledge_base_state").text() != Some("DISABLED") && !base.is_unknown() {
            record.knowledge(&location, format!("knowledge base {}", base.at("knowledge_base_id").shown()));
        }
    }
    for (collaborator, location) in attached(record, "agent_collaborators", &["aws_bedrockagent_agent_collaborator"]) {
        let alias = collaborator.at("agent_descriptor.alias_arn");
        let pointers: Value = record
            .deployment
            .find(&alias, ALIASES)
            .iter()
            .map(|alias| alias.at("agent_id"))
            .chain([alias.clone()])
            .collect();
        record.delegate(&record.deployment.find(&pointers, AGENTS), &alias, &location);
    }
    // Bedrock invokes only the functions that action groups name, so the role's others are not followed.
    let allowed = record.role(agent, "agent_resource_role_arn");
    let mut reach = allowed.reach;
    // Bedrock gives the model no way to use the role but its tools, so a gap in it hides no side effect.
    reach.gaps.clear();
    record.grant_to_agent(reach);
    record.guardrail("guardrail_configuration", &[(agent, "guardrail_configuration.guardrail_identifier")]);
    invocation_logging(record);
}

/// A group's tools are listed only on its agent, so one whose agent is not found must be mentioned.
pub fn report_unjoined_groups(deployment: &Deployment, notices: &mut Notices) {
    for group in deployment.of_kind(GROUPS).filter(|group| deployment.find(&group.at("agent_id"), AGENTS).is_empty()) {
        let agent = group.at("agent_id").shown();
        notices.warn(group.location(), format!("{} belongs to the agent {agent}, which is not defined in this configuration, so its tools are not listed", group.address));
    }
}

/// Settings that `awscc` lists in the agent, and `aws` in resources of their own.
fn attached(record: &Record, list: &str, kinds: Kinds) -> Vec<(Value, Location)> {
    let inline = record.resource.at(list).items().into_iter().map(|item| (item, record.resource.location_of(list)));
    inline
        .chain(record.children(kinds, "agent_id").iter().map(|child| (child.settings.clone(), child.location())))
        .collect()
}

/// A model's id, its ARN, or an inference profile that copies it.
pub fn model(record: &mut Record, written: &Value, location: &Location) {
    let profiles = record.deployment.find(written, PROFILES);
    let copied = profiles.first().map(|profile| profile.at("model_source|inference_profile_id|model_id"));
    let source = copied
        .map_or_else(|| written.clone(), |copied| if copied.text().is_some() { copied } else { copied.at("copy_from") })
        .shown();
    let name = source.rsplit('/').next().unwrap_or_default();
    if name.is_empty() || name.contains(['$', '}']) {
        return;
    }
    record.model(name, location);
    for vendor in name.split('.').filter(|vendor| ["anthropic", "cohere", "mistral", "openai"].contains(vendor)) {
        record.provider(vendor);
    }
}

/// Invocation logging covers a whole region, so it counts for the agents of its provider and region.
pub fn invocation_logging(record: &mut Record) {
    let region =
        |resource: &Resource| (resource.provider_alias.clone(), resource.at("region").text().map(str::to_owned));
    let (alias, own) = region(record.resource);
    let covers = |logging: &&&Resource| match region(logging) {
        (_, Some(region)) if own.is_some() => own == Some(region),
        (other, _) => other == alias,
    };
    if let Some(logging) =
        record.context.invocation_logs.iter().filter(|logging| logging.uncounted.is_none()).find(covers)
    {
        record.control(Control::Observability, &logging.location(), "model invocation logging is set for the region");
    }
}

fn action_group(record: &mut Record, group: &Value, fallback: &Location) {
    if group.at("action_group_state").text() == Some("DISABLED") {
        return;
    }
    let name = group.at("action_group_name");
    let mut whole = new_tool(&name, ToolKind::BedrockActionGroup, group, fallback);
    let location = whole.location.clone();
    if let Some(signature) = group.at("parent_action_group_signature").text().filter(|signature| !signature.is_empty())
    {
        match signature {
            "AMAZON.UserInput" => return,
            "AMAZON.CodeInterpreter" => provide(&mut whole, &[Capability::CodeExecution]),
            "ANTHROPIC.Bash" => provide(&mut whole, &[Capability::ShellExecution]),
            "ANTHROPIC.TextEditor" => provide(&mut whole, &[Capability::FilesystemRead, Capability::FilesystemWrite]),
            "ANTHROPIC.Computer" => provide(&mut whole, &[Capability::BrowserAutomation, Capability::ComputerControl]),
            _ => {}
        }
        return record.tool(whole, &format!("{signature} action group"));
    }
    let schema = group.at("function_schema");
    let written = Some(schema.at("member_functions.functions"))
        .filter(|functions| !functions.is_null())
        .unwrap_or_else(|| schema.at("functions"));
    let mut functions = record.tool_list(&written, &location);
    if let Some(nameless) = functions.iter().map(|function| function.at("name")).find(Value::is_unknown) {
        record.unresolved_tools(&location, &nameless);
        functions.retain(|function| !function.at("name").is_unknown());
    }
    let function_tool = |function: &Value| ToolFacts {
        params: parameters(&function.at("parameters")),
        ..new_tool(&function.at("name"), ToolKind::BedrockActionGroup, function, &location)
    };
    let mut tools: Vec<ToolFacts> =
        if functions.is_empty() { vec![whole] } else { functions.iter().map(function_tool).collect() };
    let executor = group.at("action_group_executor.lambda");
    // With `custom_control` there is no function: the caller runs the tool, in code that is not joined.
    if executor.is_given() != Some(false) {
        let executor = if executor.references().is_empty() && !executor.at("lambda_arn").is_null() {
            executor.at("lambda_arn")
        } else {
            executor
        };
        record.run_by_lambda(&mut tools, &executor, &location);
    }
    let confirmations = if functions.is_empty() {
        vec![confirmed_operations(group, &location)]
    } else {
        functions.iter().map(|function| confirmation(function, "require_confirmation", &location)).collect()
    };
    for (mut tool, confirmation) in tools.into_iter().zip(confirmations) {
        if let Some(location) = confirmation {
            tool.approve(&location);
            record.evidence("IAC_CONTROL_APPROVAL", &location, format!("the user confirms \"{}\"", tool.name));
        }
        record.tool(
            tool,
            &if functions.is_empty() {
                "action group".to_owned()
            } else {
                format!("action group \"{}\" has the function", name.shown())
            },
        );
    }
}

fn confirmation(definition: &Value, key: &str, fallback: &Location) -> Option<Location> {
    (definition.at(key).text() == Some("ENABLED"))
        .then(|| definition.position_of(key).map_or_else(|| fallback.clone(), Position::location))
}

/// A group with an OpenAPI schema is one tool, so it is approved only if every operation asks.
fn confirmed_operations(group: &Value, location: &Location) -> Option<Location> {
    let paths = group.at("api_schema.payload").decoded()?.at("paths").entries();
    let operations = paths
        .iter()
        .flat_map(|(_, path)| path.entries())
        .filter(|(method, _)| ["get", "put", "post", "patch", "delete"].contains(&&**method));
    let confirmations: Option<Vec<Location>> =
        operations.map(|(_, operation)| confirmation(&operation, "x-requireConfirmation", location)).collect();
    confirmations?.into_iter().next()
}
