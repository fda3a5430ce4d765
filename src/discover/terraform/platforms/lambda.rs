//! What AWS roles allow, and the Lambda functions that run tools.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::record::{MAX_LISTED, Record};
use super::runtime::grant_to_tools;
use crate::base::source::Location;
use crate::base::vocabulary::{Capability, PermissionTag};
use crate::base::wording::some_of;
use crate::discover::terraform::deployment::{Deployment, Kinds, Resource};
use crate::discover::terraform::iam::{Statement, actions};
use crate::discover::terraform::package::Package;
use crate::discover::terraform::value::Value;
use crate::model::facts::WideGrant;
use crate::model::facts::{Effect, Reach, ToolFacts};

const FUNCTIONS: Kinds = &["aws_lambda_function", "awscc_lambda_function"];
const CODE_SETTINGS: &[&str] =
    &["source_code_hash", "filename", "s3_key", "code.s3_key", "image_uri", "code.image_uri"];

pub fn handler_uses(deployment: &Deployment) -> FxHashMap<String, usize> {
    let mut uses = FxHashMap::default();
    for function in deployment.of_kind(FUNCTIONS) {
        *uses.entry(function.at("handler").shown()).or_default() += 1;
    }
    uses
}

/// What a role allows, and where code that holds it can go next.
#[derive(Default)]
pub struct Allowed<'a> {
    pub reach: Reach,
    /// Every resource that its statements name.
    pub resources: Vec<Value>,
    functions: Vec<&'a Resource>,
    assumed_roles: Vec<(Value, Location)>,
}

impl<'a> Record<'a> {
    /// Reads the role in a resource's setting.
    pub fn role(&mut self, holder: &Resource, path: &str) -> Allowed<'a> {
        self.role_of(holder, &holder.at(path), &holder.location_of(path))
    }

    fn role_of(&mut self, holder: &Resource, role: &Value, location: &Location) -> Allowed<'a> {
        let mut allowed = Allowed::default();
        for role in self.context.iam.roles(role, location) {
            let owner = if holder.address == self.resource.address {
                format!("its role {}", role.name)
            } else {
                format!("the role {} of {}", role.name, holder.address)
            };
            for (location, problem) in &role.gaps {
                self.unresolved_reach(location, problem, &mut allowed.reach);
            }
            for statement in &role.statements {
                self.statement(statement, &owner, location, &mut allowed.reach);
                let allows = |wanted: &str| statement.allowed.iter().any(|action| action == wanted);
                if allows("lambda:invokefunction") {
                    allowed.functions.extend(self.functions(&statement.resources));
                    // A pattern could fit any function, so only those that the code is told of are followed.
                    if statement
                        .resources
                        .items()
                        .iter()
                        .any(|resource| resource.shown().ends_with('*') && self.functions(resource).is_empty())
                    {
                        allowed.functions.extend(self.functions(&holder.at("environment.variables")));
                        allowed.functions.extend(self.functions(&holder.at("environment_variables")));
                    }
                }
                if allows("sts:assumerole") {
                    let named = statement
                        .resources
                        .items()
                        .into_iter()
                        .filter(|role| !role.references().is_empty() && role.is_unknown());
                    allowed.assumed_roles.extend(named.map(|role| (role, statement.location.clone())));
                }
                allowed.resources.push(statement.resources.clone());
            }
        }
        allowed
    }

    fn statement(&mut self, statement: &Statement, owner: &str, role_location: &Location, reach: &mut Reach) {
        let mut gives_reach = false;
        for action in &statement.allowed {
            for &capability in actions::capabilities(action) {
                gives_reach = true;
                let mut effect = Effect::new(capability, vec![role_location.clone(), statement.location.clone()]);
                effect.chain.dedup();
                effect.sandboxed = capability == Capability::CodeExecution;
                effect.tags.extend(
                    (action.contains(":delete") && capability.is_high_impact()).then_some(PermissionTag::Delete),
                );
                reach.add_effect(effect);
                if capability == Capability::EmailSend {
                    reach.integrations.entry("ses".to_owned()).or_default().insert(statement.location.clone());
                }
            }
        }
        let through = statement.managed_policy.as_ref().map(|name| format!(" through {name}")).unwrap_or_default();
        if gives_reach {
            let resources: Vec<String> = statement.resources.items().iter().map(Value::shown).collect();
            let on =
                if resources.is_empty() { String::new() } else { format!(" on {}", some_of(&resources, MAX_LISTED)) };
            self.evidence(
                "IAC_IAM_POLICY",
                &statement.location,
                format!("{owner} allows {}{on}{through}", some_of(&statement.actions, MAX_LISTED)),
            );
        }
        let wildcards = statement.wildcards();
        if !wildcards.is_empty() {
            let description = format!("{owner} allows {}{through}", some_of(&wildcards, MAX_LISTED));
            self.wide_grant(WideGrant { location: statement.location.clone(), description, gives_reach });
        }
    }

    fn functions(&self, value: &Value) -> Vec<&'a Resource> {
        let aliases = self.deployment.find(value, &["aws_lambda_alias", "data.aws_lambda_function"]);
        let values: Value = aliases.iter().map(|alias| alias.at("function_name")).chain([value.clone()]).collect();
        self.deployment.find(&values, FUNCTIONS)
    }

    /// Everything that code with this role can do, through the functions that it may invoke and
    /// the roles that it may assume.
    pub fn through(&mut self, holder: &Resource, allowed: Allowed<'a>) -> Reach {
        let mut seen = BTreeSet::from([holder.address.to_string()]);
        let (mut reach, mut pending) = (Reach::default(), vec![allowed]);
        while let Some(allowed) = pending.pop() {
            reach.merge(allowed.reach);
            for function in allowed.functions.into_iter().filter(|function| seen.insert(function.address.to_string())) {
                reach.merge(
                    self.function_code(function, &[&function.name]).into_iter().flatten().next().unwrap_or_default(),
                );
                pending.push(self.role(function, "role"));
            }
            for (role, location) in allowed.assumed_roles.iter().filter(|(role, _)| seen.insert(role.identity())) {
                pending.push(self.role_of(holder, role, location));
            }
        }
        reach
    }

    fn function_code(&mut self, function: &Resource, tools: &[&str]) -> Option<Vec<Reach>> {
        let handler =
            function.at("handler").items().pop().or_else(|| function.at("image_config.command").items().pop())?;
        let (module, name) = handler.text()?.rsplit_once('.')?;
        let mut package = Package::of(function, CODE_SETTINGS, self.deployment, self.context.sources);
        if let Some(file) = package.module(module) {
            return self.handler(file, name, tools, &function.location());
        }
        let is_only_user = self.context.handler_uses.get(&handler.shown()).is_none_or(|uses| *uses == 1);
        let file = package.presume(Some(module), name, is_only_user)?;
        let reaches = self.handler(file, name, tools, &function.location())?;
        self.presumed(file, &function.location());
        Some(reaches)
    }

    /// Gives tools the reach of the function that `executor` names: its code's and its role's.
    pub fn run_by_lambda(&mut self, tools: &mut [ToolFacts], executor: &Value, location: &Location) {
        let functions = self.functions(executor);
        if functions.is_empty() {
            self.unresolved(
                location,
                &format!(
                    "the Lambda function {} is not defined in this configuration, so reach may be missing",
                    executor.shown()
                ),
            );
        }
        let mut is_resolved = !functions.is_empty();
        for function in functions {
            let names: Vec<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
            let reaches = self.function_code(function, &names);
            if reaches.is_none() {
                is_resolved = false;
                self.unresolved(&function.location(), "the function's handler was not found in the scanned Python or TypeScript, so only its role is read");
            }
            for (tool, reach) in tools.iter_mut().zip(reaches.into_iter().flatten()) {
                tool.reach.merge(reach);
            }
            let allowed = self.role(function, "role");
            grant_to_tools(tools, &self.through(function, allowed));
        }
        for tool in tools {
            tool.resolved = is_resolved;
        }
    }
}
