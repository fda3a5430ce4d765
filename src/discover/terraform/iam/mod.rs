//! The statements that apply to an AWS role, however its policies are written and attached.

pub mod actions;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::deployment::{Deployment, Kinds, Resource, last_segment};
use super::value::{Position, Value};
use crate::analysis::libraries::wildcard_match;
use crate::base::source::Location;

const ROLES: Kinds = &["aws_iam_role", "awscc_iam_role"];
const PROFILES: Kinds = &["aws_iam_instance_profile", "awscc_iam_instance_profile"];
const DOCUMENTS: Kinds = &["data.aws_iam_policy_document"];
const POLICIES: Kinds = &["aws_iam_policy", "awscc_iam_managed_policy", "data.aws_iam_policy"];
const ATTACHMENTS: Kinds = &[
    "aws_iam_role_policy",
    "aws_iam_role_policy_attachment",
    "aws_iam_policy_attachment",
    "aws_iam_role_policy_attachments_exclusive",
    "awscc_iam_role_policy",
    "awscc_iam_managed_policy",
];
/// How many documents may be merged into one another, or policies named by one another.
const MAX_NESTING: usize = 16;

#[derive(Clone)]
pub struct Statement {
    /// As written.
    pub actions: Vec<String>,
    /// What the statement allows once denials are taken off, in lower case and without wildcards.
    pub allowed: Vec<String>,
    pub resources: Value,
    pub managed_policy: Option<String>,
    pub location: Location,
    sid: Option<String>,
    denies: bool,
    has_condition: bool,
}

impl Statement {
    /// The actions that cover a whole service, or all services.
    pub fn wildcards(&self) -> Vec<&str> {
        self.actions
            .iter()
            .map(String::as_str)
            .filter(|action| action.starts_with('*') || action.ends_with(":*"))
            .collect()
    }

    /// Whether this denial holds whenever the other statement would apply.
    fn always_overrides(&self, other: &Self) -> bool {
        let own: Vec<String> = self.resources.items().iter().map(Value::identity).collect();
        let is_covered = |resource: &Value| own.iter().any(|pattern| wildcard_match(pattern, &resource.identity()));
        self.denies && !self.has_condition && !own.is_empty() && other.resources.items().iter().all(is_covered)
    }
}

#[derive(Default)]
pub struct Role {
    pub name: String,
    /// Only those that allow.
    pub statements: Vec<Statement>,
    /// What could not be read, each with where it is named.
    pub gaps: Vec<(Location, String)>,
}

pub struct Iam<'a> {
    deployment: &'a Deployment,
    /// By a role's address, or by its name if it is managed elsewhere.
    attachments: FxHashMap<String, Vec<&'a Resource>>,
}

impl<'a> Iam<'a> {
    pub fn new(deployment: &'a Deployment) -> Self {
        let mut iam = Self { deployment, attachments: FxHashMap::default() };
        for attachment in deployment.of_kind(ATTACHMENTS) {
            for (key, _) in iam.identify(&attachment.at("role|roles|role_name")) {
                iam.attachments.entry(key).or_default().push(attachment);
            }
        }
        iam
    }

    /// The roles that a name, an ARN or an instance profile may stand for.
    fn identify(&self, value: &Value) -> Vec<(String, Result<&'a Resource, Value>)> {
        let through = |items: Vec<Value>, kinds, path| -> Vec<Value> {
            let step = |item: Value| match self.deployment.find(&item, kinds).as_slice() {
                [first, ..] if item.references().iter().all(|address| **address == *first.address) => {
                    first.at(path).items()
                }
                _ => vec![item],
            };
            items.into_iter().flat_map(step).collect()
        };
        let named = through(through(value.items(), PROFILES, "role|roles"), &["data.aws_iam_role"], "name");
        let mut roles = Vec::new();
        for item in named {
            let found = self.deployment.find(&item, ROLES);
            if found.is_empty() {
                roles.push((last_segment(&item.identity()).to_owned(), Err(item)));
            }
            roles.extend(found.into_iter().map(|role| (role.address.to_string(), Ok(role))));
        }
        roles
    }

    /// `location` is where the value is written.
    pub fn roles(&self, value: &Value, location: &Location) -> Vec<Role> {
        let read = |(key, role): (String, Result<&Resource, Value>)| {
            let mut reader =
                PolicyReader { deployment: self.deployment, gaps: Vec::new(), open: Vec::new(), budget: 1000 };
            let name = role.as_ref().map_or_else(Value::shown, |role| role.address.to_string());
            if role.is_err() {
                reader.gaps.push((location.clone(), format!("the role {name} is not defined in this configuration")));
            }
            let holders = role.ok().into_iter().chain(self.attachments.get(&key).into_iter().flatten().copied());
            let statements = holders.flat_map(|holder| reader.statements_of(holder)).collect();
            Role { name, statements: after_denials(statements), gaps: reader.gaps }
        };
        self.identify(value).into_iter().map(read).collect()
    }
}

fn after_denials(statements: Vec<Statement>) -> Vec<Statement> {
    let (denials, mut allowances): (Vec<Statement>, Vec<Statement>) =
        statements.into_iter().partition(|statement| statement.denies);
    for allowance in &mut allowances {
        let overriding = denials.iter().filter(|denial| denial.always_overrides(allowance));
        let denied: Vec<String> = overriding.flat_map(|denial| &denial.allowed).cloned().collect();
        allowance.allowed.retain(|action| !denied.iter().any(|pattern| wildcard_match(pattern, action)));
    }
    allowances
}

struct PolicyReader<'a> {
    deployment: &'a Deployment,
    gaps: Vec<(Location, String)>,
    /// The documents and policies that are being read, one inside another.
    open: Vec<&'a str>,
    /// How many more may be read for this role.
    budget: usize,
}

impl<'a> PolicyReader<'a> {
    /// The statements of a role's own policies, or of an attachment's.
    fn statements_of(&mut self, holder: &Resource) -> Vec<Statement> {
        let mut statements = Vec::new();
        for path in ["policy|policy_document", "inline_policy.policy", "policies.policy_document"] {
            statements.extend(self.documents(&holder.at(path), &holder.location_of(path)));
        }
        let path = "policy_arn|policy_arns|managed_policy_arns";
        for arn in holder.at(path).items() {
            statements.extend(self.attached(&arn, &holder.location_of(path)));
        }
        statements
    }

    fn attached(&mut self, arn: &Value, location: &Location) -> Vec<Statement> {
        let written = arn.shown();
        let policies = if written.contains(":aws:policy/") { Vec::new() } else { self.deployment.find(arn, POLICIES) };
        if policies.is_empty() {
            return self.managed(&written, location);
        }
        policies.into_iter().flat_map(|policy| self.of_resource(policy, location)).collect()
    }

    fn managed(&mut self, arn_or_name: &str, location: &Location) -> Vec<Statement> {
        let name = last_segment(arn_or_name);
        let is_from_aws = name == arn_or_name || arn_or_name.contains(":aws:policy/") || arn_or_name.starts_with("${");
        let Some(granted) = actions::managed_policy(name).filter(|_| is_from_aws && !name.contains('$')) else {
            self.gaps.push((location.clone(), format!("the actions of the policy {name} are unknown")));
            return Vec::new();
        };
        let written = Value::object([
            ("Action", granted.iter().map(|action| Value::from(*action)).collect()),
            ("Resource", "*".into()),
        ]);
        let statement = self.statement(&written, location);
        statement
            .map(|statement| Statement { managed_policy: Some(name.to_owned()), ..statement })
            .into_iter()
            .collect()
    }

    fn of_resource(&mut self, resource: &'a Resource, location: &Location) -> Vec<Statement> {
        if self.open.contains(&&*resource.address) || self.open.len() >= MAX_NESTING || self.budget == 0 {
            self.gaps.push((location.clone(), format!("{} is merged into itself or too deeply", resource.address)));
            return Vec::new();
        }
        self.budget -= 1;
        self.open.push(&resource.address);
        let statements = match resource.kind.as_str() {
            "data.aws_iam_policy_document" => self.document(&resource.settings, &resource.location()),
            "data.aws_iam_policy" if resource.at("policy").is_null() => {
                self.managed(&resource.at("arn|name").shown(), location)
            }
            _ => {
                self.documents(&resource.at("policy|policy_document"), &resource.location_of("policy|policy_document"))
            }
        };
        self.open.pop();
        statements
    }

    /// Each item is JSON text, an object, or a reference to a policy or a document.
    fn documents(&mut self, value: &Value, location: &Location) -> Vec<Statement> {
        let mut statements = Vec::new();
        for item in value.items().iter().filter(|item| item.text() != Some("")) {
            match item.decoded().filter(|document| !document.entries().is_empty() || document.is_unknown()) {
                Some(document) => statements.extend(self.document(&document, location)),
                None => statements.extend(self.referred(item, location)),
            }
        }
        statements
    }

    fn referred(&mut self, value: &Value, location: &Location) -> Vec<Statement> {
        let found = self.deployment.find(value, &[DOCUMENTS, POLICIES].concat());
        if found.is_empty() {
            let problem = if value.is_known() {
                "a policy is not valid JSON".to_owned()
            } else {
                format!("a policy depends on {}", value.cause())
            };
            self.gaps.push((location.clone(), problem));
        }
        found.into_iter().flat_map(|resource| self.of_resource(resource, location)).collect()
    }

    /// A policy as IAM spells it, or as `aws_iam_policy_document` does.
    fn document(&mut self, document: &Value, location: &Location) -> Vec<Statement> {
        let written = document.at("Statement|statement").items();
        if document.is_unknown() && written.iter().all(Value::is_unknown) {
            return self.referred(document, location);
        }
        let mut statements = self.documents(&document.at("source_policy_documents|source_json"), location);
        let mut own = Vec::new();
        for item in written {
            match item {
                Value::Map(_) => own.extend(self.statement(&item, location)),
                _ => own.extend(self.referred(&item, location)),
            }
        }
        for later in [own, self.documents(&document.at("override_policy_documents|override_json"), location)] {
            let replaced: BTreeSet<&String> = later.iter().filter_map(|statement| statement.sid.as_ref()).collect();
            statements.retain(|statement| statement.sid.as_ref().is_none_or(|sid| !replaced.contains(sid)));
            statements.extend(later);
        }
        statements
    }

    fn statement(&mut self, written: &Value, fallback: &Location) -> Option<Statement> {
        const ACTION: &str = "Action|actions|NotAction|not_actions";
        let location = written.position_of(ACTION).map_or_else(|| fallback.clone(), Position::location);
        let denies = written.at("Effect|effect").text().is_some_and(|effect| effect.eq_ignore_ascii_case("deny"));
        let (known, unknown): (Vec<Value>, Vec<Value>) =
            written.at("Action|actions").items().into_iter().partition(Value::is_known);
        if let Some(action) = unknown.first().filter(|_| !denies) {
            self.gaps.push((location.clone(), format!("a policy's actions depend on {}", action.cause())));
        }
        let mut actions: Vec<String> = known.iter().map(Value::shown).collect();
        let patterns = actions.iter().map(|action| action.to_lowercase());
        let mut allowed: Vec<String> =
            if denies { patterns.collect() } else { patterns.flat_map(|pattern| actions::expand(&pattern)).collect() };
        let excepted: Vec<String> = written.at("NotAction|not_actions").items().iter().map(Value::shown).collect();
        if !excepted.is_empty() && !denies {
            actions.push(format!("* except {}", excepted.join(" and ")));
            allowed.push("*".to_owned());
        }
        (!actions.is_empty()).then(|| Statement {
            actions,
            allowed,
            resources: written.at("Resource|resources"),
            managed_policy: None,
            location,
            sid: written.at("Sid|sid").text().filter(|sid| !sid.is_empty()).map(str::to_owned),
            denies,
            has_condition: written.at("Condition|condition").is_given() != Some(false),
        })
    }
}
