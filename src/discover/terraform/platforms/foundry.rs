//! Microsoft Foundry agents, which the `azapi` provider creates from a request body that it does
//! not document. Only the name, the model and the instructions are read.

use super::record::Record;
use crate::discover::terraform::deployment::Resource;

pub const KIND: &str = "azapi_data_plane_resource";

pub fn is_another_resource(resource: &Resource) -> bool {
    resource.kind == KIND && !resource.at("type").shown().starts_with("Microsoft.Foundry/agents@")
}

pub fn agent(record: &mut Record) {
    let agent = record.resource;
    record.integration("azure");
    if let Some(model) = agent.at("body.definition.model").text() {
        record.model(model, &agent.location_of("body"));
    }
    record.instructions(agent, "body.definition.instructions");
    // Only a prompt agent's tools are all in its definition. A hosted one runs an image, and a workflow other agents.
    let kind = agent.at("body.definition.kind");
    let is_prompt = kind.text() == Some("prompt") || (kind.is_null() && !agent.at("body.definition.model").is_null());
    let problem = match agent.at("body.definition.tools").is_given() {
        Some(false) if is_prompt => return,
        Some(false) => "the Foundry agent is not of the kind `prompt`, so its tools are not in its definition",
        _ => "the tools of a Foundry agent are not read",
    };
    record.unresolved(&agent.location_of("body"), problem);
    record.facts.unresolved_tools.insert(problem.to_owned());
}
