//! The output of `terraform show -json`, for a plan or a state.
//!
//! A plan leaves out what is known only after apply, such as a new role's ARN, and so any policy
//! that holds one. Those gaps are filled from the files when they are scanned too, and otherwise
//! from the references that the plan lists.

mod address;
mod configuration;
mod gaps;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::deployment::Resource;
use super::evaluate::Inputs;
use super::value::{Position, Value};
use crate::base::document::{self, Node};
use crate::base::error::{Error, Result};
use crate::base::source::{FileKind, SourceFile, line_at};
use crate::discover::context::Notices;
use crate::discover::masking::mask_everywhere;
use configuration::Configuration;
use gaps::Sources;

const HELP: &str = "write it with `terraform show -json PLANFILE > plan.json`";

pub struct Plan {
    /// Everything in a plan is placed at its first line. The text is dropped, as it holds secrets.
    start: Position,
    document: Node,
}

impl Plan {
    pub fn parse(path: &str, text: &str) -> Result<Self> {
        let document = document::json(text).map_err(|error| {
            let line = line_at(text, error.offset as usize);
            Error::in_file(path, Some(line), format!("not a plan in JSON ({}); {HELP}", error.problem))
        })?;
        let version = document.text_at("format_version");
        if version.is_none() || document.get("planned_values").or(document.get("values")).is_none() {
            return Err(Error::in_file(
                path,
                None,
                format!("not a Terraform plan, as it lacks format_version or planned_values; {HELP}"),
            ));
        }
        if let Some(version) = version.filter(|version| !version.starts_with(['0', '1'])) {
            return Err(Error::in_file(
                path,
                None,
                format!("the plan's format is {version}, and Stoa reads 1.x; upgrade Stoa"),
            ));
        }
        let declared = document.members_at("configuration.root_module.variables").iter();
        for (name, _) in declared.filter(|(_, variable)| variable.get("sensitive").is_some_and(Node::is_true)) {
            let value = document.get("variables").and_then(|values| values.get(name)).map(literal).unwrap_or_default();
            value.leaves().into_iter().filter_map(Value::text).for_each(mask_everywhere);
        }
        Ok(Self { start: Position(Arc::new(SourceFile::new(path, FileKind::Data, String::new())), 0), document })
    }

    pub fn path(&self) -> &str {
        &self.start.0.path
    }

    pub fn start(&self) -> &Position {
        &self.start
    }

    /// Whether planning stopped at an error, which leaves resources out.
    pub fn has_errored(&self) -> bool {
        self.document.get("errored").is_some_and(Node::is_true)
    }

    pub fn variables(&self) -> Inputs {
        let values = self.document.members_at("variables").iter();
        values
            .map(|(name, variable)| (name.to_string(), variable.get("value").map(literal).unwrap_or_default()))
            .collect()
    }

    /// The planned instances, then the data sources that were read while planning.
    fn instances(&self) -> Vec<&Node> {
        let planned = self.document.at("planned_values.root_module").or(self.document.at("values.root_module"));
        let read = self.document.at("prior_state.values.root_module").into_iter().flat_map(instances_in);
        planned
            .into_iter()
            .flat_map(instances_in)
            .chain(read.filter(|node| node.text_at("mode") == Some("data")))
            .collect()
    }

    pub fn addresses(&self) -> Vec<&str> {
        self.instances().into_iter().filter_map(|node| node.text_at("address")).collect()
    }

    /// `written` is what the files evaluate to, if they were scanned.
    pub fn resources(&self, written: Vec<Resource>, notices: &mut Notices) -> Vec<Resource> {
        // A published module's stand-ins have no positions. They say more than its real resources.
        let (written, mut resources): (Vec<Resource>, Vec<Resource>) =
            written.into_iter().partition(|resource| resource.settings.position().is_some());
        let written: FxHashMap<&str, &Value> =
            written.iter().map(|resource| (&*resource.address, &resource.settings)).collect();
        let changes = self.document.items_at("resource_changes").iter();
        let marks: FxHashMap<&str, &Node> =
            changes.filter_map(|change| change.text_at("address").zip(change.at("change.after_unknown"))).collect();
        let configuration = Configuration::new(self.document.at("configuration.root_module"), self.addresses());
        for node in self.instances() {
            let [Some(address), Some(kind), Some(name)] = ["address", "type", "name"].map(|key| node.text_at(key))
            else {
                continue;
            };
            let site = configuration.site(address);
            let sources = Sources {
                known: node.get("values"),
                mark: marks.get(address).copied(),
                expression: site.block.and_then(|block| block.get("expressions")),
                written: written.get(address).map(|settings| (*settings).clone()),
            };
            let mut unresolved_links = Vec::new();
            resources.push(Resource {
                address: address.into(),
                kind: if node.text_at("mode") == Some("data") { format!("data.{kind}") } else { kind.to_owned() },
                name: name.to_owned(),
                position: self.start.clone(),
                provider_alias: site.provider_alias(),
                uncounted: None,
                settings: gaps::fill(&site, sources, "", &mut unresolved_links),
            });
            for setting in unresolved_links {
                notices.warn(self.start.location(), format!("the plan does not say which resource {address}.{setting} names; scan the folder that holds the .tf files"));
            }
        }
        resources.sort_by(|a, b| a.address.cmp(&b.address));
        resources.dedup_by(|later, first| later.address == first.address);
        resources
    }
}

fn instances_in(module: &Node) -> Vec<&Node> {
    module.items_at("resources").iter().chain(module.items_at("child_modules").iter().flat_map(instances_in)).collect()
}

fn literal(node: &Node) -> Value {
    Value::from_node(node, None, &|text| Value::Text(text.clone()))
}
