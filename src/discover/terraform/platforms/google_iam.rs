//! What Google service accounts may do, and the functions and services that run tools.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::record::{Record, provide};
use super::runtime::grant_to_tools;
use crate::analysis::libraries::wildcard_match;
use crate::base::vocabulary::Capability::{self, *};
use crate::discover::terraform::deployment::{Deployment, Kinds, Resource};
use crate::discover::terraform::package::Package;
use crate::discover::terraform::value::Value;
use crate::model::facts::WideGrant;
use crate::model::facts::{Effect, Reach, ToolFacts};

const ACCOUNTS: Kinds = &["google_service_account", "data.google_service_account"];
const SERVICES: Kinds = &[
    "google_cloudfunctions2_function",
    "google_cloudfunctions_function",
    "google_cloud_run_v2_service",
    "google_cloud_run_service",
];
const ACCOUNT_SETTINGS: [&str; 4] = [
    "service_config.service_account_email",
    "service_account_email",
    "template.service_account",
    "template.spec.service_account_name",
];
const BASIC_ROLES: [&str; 2] = ["owner", "editor"];

/// Predefined roles without `roles/`; the first pattern that fits decides.
#[rustfmt::skip]
const ROLES: &[(&[&str], &[Capability])] = &[
    (&BASIC_ROLES, &[CloudResourceAccess]),
    (&["bigquery.dataViewer", "datastore.viewer", "spanner.databaseReader", "bigtable.reader"], &[DatabaseRead]),
    (&["bigquery.dataEditor", "bigquery.dataOwner", "bigquery.admin", "datastore.user", "datastore.owner", "spanner.databaseUser",
       "spanner.databaseAdmin", "spanner.admin", "bigtable.user", "bigtable.admin", "cloudsql.client", "cloudsql.editor",
       "cloudsql.admin", "alloydb.client"], &[DatabaseRead, DatabaseWrite]),
    (&["storage.objectViewer", "storage.legacy*Reader"], &[FilesystemRead]),
    (&["storage.objectCreator"], &[FilesystemWrite]),
    (&["storage.objectUser", "storage.objectAdmin", "storage.admin", "storage.legacy*Writer", "storage.legacy*Owner"], &[FilesystemRead, FilesystemWrite]),
    (&["pubsub.publisher", "pubsub.editor", "pubsub.admin"], &[Messaging]),
    (&["cloudtasks.enqueuer", "pubsub.subscriber"], &[QueueAccess]),
    (&["run.invoker", "cloudfunctions.invoker", "workflows.invoker"], &[ToolCalling]),
    (&["source.writer", "source.admin"], &[SourceControl]),
    (&["discoveryengine.*"], &[VectorSearch]),
    (&["compute.*dmin*", "container.*dmin", "container.developer", "run.admin", "run.developer", "cloudfunctions.admin",
       "cloudfunctions.developer", "iam.*Admin", "resourcemanager.*Admin"], &[CloudResourceAccess]),
];

/// The indexes of the resources that grant a role, by the members that they name.
#[derive(Default)]
pub struct Bindings {
    by_identity: FxHashMap<String, Vec<usize>>,
    by_reference: FxHashMap<String, Vec<usize>>,
}

impl Bindings {
    pub fn of(deployment: &Deployment) -> Self {
        let is_binding = |kind: &str| {
            kind.starts_with("google_") && (kind.ends_with("_iam_member") || kind.ends_with("_iam_binding"))
        };
        let mut bindings = Self::default();
        for (index, binding) in
            deployment.resources.iter().enumerate().filter(|(_, resource)| is_binding(&resource.kind))
        {
            let members = binding.at("member|members");
            for identity in identities(deployment, &members) {
                bindings.by_identity.entry(identity).or_default().push(index);
            }
            for address in members.references() {
                bindings.by_reference.entry(address.to_owned()).or_default().push(index);
            }
        }
        bindings
    }
}

/// The address of each account that is defined here, and the email address of any other.
fn identities(deployment: &Deployment, accounts: &Value) -> Vec<String> {
    let identity = |item: &Value| match deployment.find(item, ACCOUNTS).first() {
        Some(account) => account.address.to_string(),
        None => item.identity().replace("serviceAccount:", ""),
    };
    accounts.items().iter().map(identity).collect()
}

impl Record<'_> {
    /// What the service account in a resource's setting is granted.
    pub fn google_roles(&mut self, holder: &Resource, path: &str) -> Reach {
        let (deployment, account, mut reach) = (self.deployment, holder.at(path), Reach::default());
        let own = identities(deployment, &account);
        if !own.is_empty() && deployment.find(&account, &ACCOUNTS[..1]).is_empty() {
            self.unresolved_reach(
                &holder.location_of(path),
                &format!("the service account {} is not defined in this configuration", account.shown()),
                &mut reach,
            );
        }
        let Bindings { by_identity, by_reference } = &self.context.google_bindings;
        // An engine with an identity of its own is named by its `effective_identity`.
        let found =
            own.iter().filter_map(|identity| by_identity.get(identity)).chain(by_reference.get(&*holder.address));
        for index in found.flatten().collect::<BTreeSet<_>>() {
            let binding = &deployment.resources[*index];
            for role in binding.at("role").items() {
                self.google_role(&role, binding, holder, &mut reach);
            }
        }
        reach
    }

    fn google_role(&mut self, role: &Value, binding: &Resource, holder: &Resource, reach: &mut Reach) {
        let location = binding.location_of("role");
        let Some(name) = role.text().and_then(|role| role.strip_prefix("roles/")) else {
            return self.unresolved_reach(
                &location,
                &format!("the permissions of the role {} are unknown", role.shown()),
                reach,
            );
        };
        let Some((_, capabilities)) =
            ROLES.iter().find(|(patterns, _)| patterns.iter().any(|pattern| wildcard_match(pattern, name)))
        else {
            return;
        };
        for capability in *capabilities {
            reach.add_effect(Effect::new(*capability, vec![location.clone()]));
        }
        if name.starts_with("bigquery.") {
            reach.integrations.entry("bigquery".to_owned()).or_default().insert(location.clone());
        }
        let description = format!("the identity of {} has roles/{name}", holder.address);
        self.evidence("IAC_IAM_POLICY", &location, description.clone());
        let covers_project = ["google_project_", "google_folder_", "google_organization_"]
            .iter()
            .any(|scope| binding.kind.starts_with(scope));
        if covers_project && (BASIC_ROLES.contains(&name) || name.ends_with(".admin")) {
            self.wide_grant(WideGrant {
                location,
                description: format!("{description} on every resource of its project"),
                gives_reach: true,
            });
        }
    }

    /// Gives a tool the reach of the function or service at an address.
    pub fn served_over_http(&mut self, tool: &mut ToolFacts, address: &Value) {
        let services = self.deployment.find(address, SERVICES);
        provide(tool, if services.is_empty() { &[ExternalHttp] } else { &[] });
        tool.resolved = !services.is_empty();
        for service in services {
            let settings = ["build_config.source.storage_source.object", "source_archive_object"];
            let package = Package::of(service, &settings, self.deployment, self.context.sources);
            let function = [service.at("build_config.entry_point"), service.at("entry_point")]
                .into_iter()
                .find(|name| !name.is_null());
            let code =
                function.as_ref().and_then(Value::text).zip(package.module("main").or_else(|| package.module("index")));
            match code.and_then(|(function, file)| self.handler(file, function, &[&tool.name], &service.location())) {
                Some(reaches) => reaches.into_iter().for_each(|reach| tool.reach.merge(reach)),
                None => {
                    tool.resolved = false;
                    self.unresolved(&service.location(), "the service's code was not found in the scanned Python or TypeScript, so only its roles are read");
                }
            }
            if let Some(path) = ACCOUNT_SETTINGS.into_iter().find(|path| !service.at(path).is_null()) {
                grant_to_tools(std::slice::from_mut(tool), &self.google_roles(service, path));
            }
        }
    }
}
