//! A CycloneDX 1.6 bill of materials. It holds no clock reading, so one registry gives one document.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::model::facts::{short_digest, uuid};
use crate::model::registry::{Agent, LineRef, McpServer, Registry, Script, Tool, UnresolvedCall};

const ROOT: &str = "repository";
/// The version of a UUID that is a digest of one's own choosing.
const CUSTOM: u8 = 8;

#[derive(Default)]
struct Bom {
    components: BTreeMap<String, Value>,
    services: BTreeMap<String, Value>,
    dependencies: BTreeMap<String, BTreeSet<String>>,
}

pub fn document(registry: &Registry) -> Value {
    let mut bom = Bom::default();
    let ids: BTreeSet<&String> = registry.agents.iter().map(|agent| &agent.id).collect();
    let mut top: BTreeSet<String> = registry.agents.iter().map(|agent| bom.agent(agent, &ids)).collect();
    top.extend(registry.mcp_servers.iter().map(|server| bom.server(server)));
    top.extend(registry.skills.iter().map(|skill| {
        let tools = skill.allowed_tools.iter().map(|rule| property("allowed_tool", rule)).collect();
        bom.extension(
            ("skill", &skill.name, &skill.client),
            &skill.location,
            (&skill.capabilities, &skill.scripts),
            tools,
        )
    }));
    top.extend(registry.hooks.iter().map(|hook| {
        let own = vec![property("event", &hook.event), property("code_digest", &hook.code_digest)];
        bom.extension(("hook", &hook.name, &hook.client), &hook.location, (&hook.capabilities, &hook.scripts), own)
    }));
    bom.dependencies.insert(ROOT.into(), top);

    let head = registry.repository.head_commit.as_ref();
    let mut metadata = json!({
        "lifecycles": [{"phase": "pre-build"}],
        "tools": {"components": [{"type": "application", "name": "stoa", "version": registry.tool.version}]},
        "component": {"type": "application", "bom-ref": ROOT, "name": registry.repository.name},
    });
    if let Some(commit) = head {
        metadata["component"]["version"] = json!(commit.hash);
        if let Ok(timestamp) = commit.date.parse::<jiff::Timestamp>() {
            metadata["timestamp"] = json!(timestamp.to_string());
        }
    }
    let dependencies = bom.dependencies.iter().map(|(name, needs)| json!({"ref": name, "dependsOn": needs}));
    let incomplete = registry.agents.iter().filter(|agent| agent.gaps().next().is_some());
    let incomplete: BTreeSet<String> = incomplete.map(|agent| format!("agent:{}", agent.id)).collect();
    let mut document = json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": "",
        "version": 1,
        "metadata": metadata,
        "components": Vec::from_iter(bom.components.into_values()),
        "services": Vec::from_iter(bom.services.into_values()),
        "dependencies": Vec::from_iter(dependencies),
    });
    if !incomplete.is_empty() {
        document["compositions"] = json!([{"aggregate": "incomplete", "dependencies": incomplete}]);
    }
    document["serialNumber"] = json!(format!("urn:uuid:{}", uuid(CUSTOM, &document.to_string())));
    document
}

impl Bom {
    fn agent(&mut self, agent: &Agent, ids: &BTreeSet<&String>) -> String {
        let mut needs = BTreeSet::new();
        needs.extend(
            agent.delegates_to.iter().filter(|id| ids.contains(id) && **id != agent.id).map(|id| format!("agent:{id}")),
        );
        needs.extend(agent.tools.iter().map(|tool| self.tool(tool)));
        needs.extend(agent.mcp_servers.iter().map(|server| self.server(server)));
        needs.extend(agent.integrations.iter().map(|name| self.service("integration", name)));
        needs.extend(agent.providers.iter().map(|name| self.service("provider", name)));
        for (kind, component_type, name) in
            (agent.models.iter().map(|name| ("model", "machine-learning-model", &**name)))
                .chain(agent.frameworks.iter().map(|name| ("framework", "framework", &**name)))
                .chain(agent.platform.iter().map(|name| ("platform", "platform", &**name)))
        {
            let component = json!({"type": component_type, "name": name, "properties": [property("kind", kind)]});
            needs.insert(self.component(format!("{kind}:{name}"), component, BTreeSet::new()));
        }
        let mut properties =
            vec![property("kind", "agent"), property("id", &agent.id), property("autonomy", agent.autonomy())];
        properties.extend(agent.owner().map(|owner| property("owner", owner)));
        properties.extend(agent.capabilities.iter().map(|name| property("capability", name)));
        properties.extend(agent.assessment.triggers.iter().map(|trigger| property("trigger", trigger)));
        properties.extend(agent.assessment.token.iter().map(|token| property("token", token)));
        properties.extend(agent.own_gaps().map(|gap| gap_property(&gap)));
        let mut component = json!({
            "type": "application",
            "name": agent.title(),
            "evidence": occurrence(&agent.path, agent.first_line()),
            "properties": properties,
        });
        if let Some(purpose) = agent.assessment.declared.as_ref().and_then(|declared| declared.value_of("purpose")) {
            component["description"] = json!(purpose);
        }
        self.component(format!("agent:{}", agent.id), component, needs)
    }

    /// Agents that hold a tool in the same way share one component.
    fn tool(&mut self, tool: &Tool) -> String {
        let approval = if tool.approval.is_some() { "observed" } else { "not observed" };
        let mut properties = vec![
            property("kind", "tool"),
            property("resolved", tool.resolved),
            property("high_impact", tool.high_impact),
            property("money_action", tool.money_action),
            property("approval", approval),
        ];
        properties.extend(tool.capabilities.iter().map(|name| property("capability", name)));
        properties.extend(tool.gaps().map(|gap| gap_property(&gap)));
        let needs = tool.integrations.iter().map(|name| self.service("integration", name)).collect();
        let component = json!({"type": "library", "name": tool.name, "evidence": occurrence(&tool.path, tool.line), "properties": properties});
        let identity = format!("{}:{}:{}:{approval}:{:?}", tool.path, tool.line, tool.name, tool.capabilities);
        self.component(format!("tool:{}", short_digest(&identity, 12)), component, needs)
    }

    /// A skill or a hook, which depends on its scripts.
    fn extension(
        &mut self,
        (kind, name, client): (&str, &str, &str),
        at: &LineRef,
        (capabilities, scripts): (&[String], &[Script]),
        own: Vec<Value>,
    ) -> String {
        let listed = |capabilities: &[String]| capabilities.iter().map(|name| property("capability", name)).collect();
        let script = |Script { path, capabilities, .. }: &Script| {
            let properties = [vec![property("kind", "script")], listed(capabilities)].concat();
            self.component(
                format!("script:{path}"),
                json!({"type": "file", "name": path, "properties": properties}),
                BTreeSet::new(),
            )
        };
        let needs = scripts.iter().map(script).collect();
        let properties = [vec![property("kind", kind), property("client", client)], own, listed(capabilities)].concat();
        let component = json!({"type": "library", "name": name, "evidence": occurrence(&at.path, at.line), "properties": properties});
        self.component(format!("{kind}:{}", short_digest(&component.to_string(), 12)), component, needs)
    }

    fn server(&mut self, server: &McpServer) -> String {
        let mut properties = vec![property("kind", "mcp_server")];
        properties.extend(server.command.iter().map(|command| property("command", command)));
        properties.extend(server.url.iter().map(|url| property("url", url)));
        let mut service = json!({"name": server.title(), "properties": properties});
        // A template or a redacted address is no valid endpoint; the property still has it.
        let is_plain = |url: &&str| {
            url.starts_with("http")
                && url.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~:/?&=".contains(&byte))
        };
        if let Some(url) = server.url.as_deref().filter(is_plain) {
            service["endpoints"] = json!([url]);
        }
        let name = format!("mcp:{}", short_digest(&service.to_string(), 12));
        self.dependencies.entry(name.clone()).or_default();
        self.services.insert(name.clone(), with_reference(&name, service));
        name
    }

    fn service(&mut self, kind: &str, name: &str) -> String {
        let reference = format!("{kind}:{name}");
        self.dependencies.entry(reference.clone()).or_default();
        self.services.insert(
            reference.clone(),
            json!({"bom-ref": reference, "name": name, "properties": [property("kind", kind)]}),
        );
        reference
    }

    fn component(&mut self, reference: String, component: Value, needs: BTreeSet<String>) -> String {
        self.dependencies.entry(reference.clone()).or_default().extend(needs);
        self.components.insert(reference.clone(), with_reference(&reference, component));
        reference
    }
}

fn with_reference(reference: &str, mut entry: Value) -> Value {
    if let Value::Object(fields) = &mut entry {
        fields.shift_insert(0, "bom-ref".into(), reference.into());
    }
    entry
}

fn property(name: &str, value: impl ToString) -> Value {
    json!({"name": format!("stoa:{name}"), "value": value.to_string()})
}

fn gap_property(gap: &UnresolvedCall) -> Value {
    property("gap", format!("{gap} ({})", gap.why()))
}

fn occurrence(path: &str, line: u32) -> Value {
    json!({"occurrences": [{"location": path, "line": line}]})
}
