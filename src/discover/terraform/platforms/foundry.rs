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
    if agent.at("body.definition.tools").is_given() != Some(false) {
        record.unresolved(&agent.location_of("body"), "the tools of a Foundry agent are not read");
        record.facts.unresolved_tools.insert("the tools of a Foundry agent are not read".to_owned());
    }
}
