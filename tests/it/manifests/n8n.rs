//! Agents in n8n exports.

use serde_json::{Value, json};

use super::locations;
use crate::deployed::{agent, high_impact, level, strings, symbols, tool, tools};
use crate::support::{Project, findings_of};

fn link(kind: &str, to: &str) -> Value {
    json!({kind: [[{"node": to}]]})
}

/// An agent `A` with the tool `T`, or with `T` as the node after it.
fn export(connection: &str, kind: &str, version: f64, parameters: &Value) -> Value {
    let kind = if kind.contains('.') { kind.to_owned() } else { format!("n8n-nodes-base.{kind}") };
    let (from, to) = if connection == "main" { ("A", "T") } else { ("T", "A") };
    json!({
        "nodes": [
            {"name": "A", "type": "@n8n/n8n-nodes-langchain.agent"},
            {"name": "T", "type": kind, "typeVersion": version, "parameters": parameters},
        ],
        "connections": {from: link(connection, to)},
    })
}

fn scan(export: &Value) -> Value {
    Project::new(&[("flow.json", &export.to_string())]).scan(&[])
}

#[test]
fn a_tool_does_what_its_operation_or_the_default_does() {
    for (kind, version, parameters, reach) in [
        ("gmailTool", 2.1, json!({}), "email_send"),
        ("gmailTool", 1.0, json!({}), "service_write"),
        ("gmailTool", 2.1, json!({"resource": "thread"}), ""),
        ("discordTool", 2.0, json!({}), "service_write"),
        ("discordTool", 2.0, json!({"resource": "message"}), "messaging"),
        ("postgresTool", 2.6, json!({}), "database_write"),
        ("postgresTool", 2.6, json!({"operation": "executeQuery", "query": "select 'delete' from a;"}), ""),
        ("postgresTool", 2.6, json!({"operation": "executeQuery", "query": "{{ $fromAI('sql') }}"}), "database_write"),
        ("mongoDbTool", 1.0, json!({}), ""),
        ("githubTool", 1.1, json!({}), "source_control"),
        ("sshTool", 1.0, json!({}), "shell_execution"),
        ("stripeTool", 1.0, json!({}), ""),
        ("googleSheetsTool", 4.5, json!({"operation": "={{ $fromAI('operation') }}"}), "database_write"),
        (
            "httpRequestTool",
            4.2,
            json!({"method": "POST", "url": "https://api.stripe.com/v1/refunds"}),
            "payment_access",
        ),
        ("httpRequestTool", 4.2, json!({"url": "https://api.stripe.com/v1/refunds"}), ""),
        ("@n8n/n8n-nodes-langchain.toolCode", 1.0, json!({"jsCode": "return eval(query)"}), "code_execution"),
        ("@n8n/n8n-nodes-langchain.toolCode", 1.0, json!({"jsCode": "return query.length"}), ""),
    ] {
        let registry = scan(&export("ai_tool", kind, version, &parameters));
        let found = agent(&registry, "A");
        let expected = if reach.is_empty() { "recommend_only" } else { "unrestricted_autonomous" };
        assert_eq!((&*high_impact(found).join(" "), level(found)), (reach, expected), "{kind} {parameters}");
    }
}

#[test]
fn what_is_not_known_is_a_gap() {
    for (kind, parameters) in [
        ("n8n-nodes-garden.waterTool", json!({})),
        ("httpRequestTool", json!({"method": "POST", "url": "https://garden.example/water"})),
        ("@n8n/n8n-nodes-langchain.toolWorkflow", json!({"workflowId": "elsewhere"})),
        ("@n8n/n8n-nodes-langchain.mcpClientTool", json!({"endpointUrl": "https://garden.example/mcp"})),
    ] {
        let registry = scan(&export("ai_tool", kind, 1.0, &parameters));
        let found = agent(&registry, "A");
        assert_eq!((tools(found), level(found)), (vec!["T"], "indeterminate"), "{kind}");
    }
}

#[test]
fn a_value_that_the_model_chooses_is_followed_to_its_sink() {
    let query = |query: &str| json!({"operation": "executeQuery", "query": query, "options": {"queryReplacement": "={{ $fromAI('id') }}"}});
    for (connection, kind, parameters, variant) in [
        ("ai_tool", "executeCommandTool", json!({"command": "=ls {{ $fromai(\"folder\") }}"}), "exec"),
        ("ai_tool", "postgresTool", query("select * from a where id = {{ $fromAI('id') }}"), "sql"),
        ("ai_tool", "postgresTool", query("select * from a where id = {{ $fromAI('id', 'The id', 'number') }}"), ""),
        ("ai_tool", "postgresTool", query("select * from a where id = $1"), ""),
        ("ai_tool", "httpRequestTool", json!({"url": "={{ $fromAI('url') }}"}), "request"),
        ("ai_tool", "httpRequestTool", json!({"url": "=https://garden.example/{{ $fromAI('page') }}"}), ""),
        ("ai_tool", "@n8n/n8n-nodes-langchain.toolHttpRequest", json!({"url": "{address}"}), "request"),
        ("main", "executeCommand", json!({"command": "={{ $json.output }}"}), "exec"),
        ("main", "executeCommand", json!({"command": "=ls {{ $('Form').item.json.folder }}"}), ""),
    ] {
        let registry = scan(&export(connection, kind, 2.0, &parameters));
        let found: String = findings_of(&registry, "AI002").iter().filter_map(|it| it["variant"].as_str()).collect();
        assert_eq!(found, variant, "{parameters}");
    }
}

#[test]
fn a_reply_that_is_only_sent_on_is_no_side_effect() {
    for (recipient, expected) in
        [("desk@garden.example", "recommend_only"), ("={{ $json.output.to }}", "unrestricted_autonomous")]
    {
        let parameters = json!({"sendTo": recipient, "message": "={{ $json.output }}"});
        assert_eq!(level(agent(&scan(&export("main", "gmail", 2.1, &parameters)), "A")), expected);
    }
}

#[test]
fn an_agent_has_its_tools_delegates_approvals_and_triggers() {
    let registry = Project::from_fixture("manifests/n8n").scan(&[]);
    assert_eq!(symbols(&registry), ["Buyer", "Desk"]);
    let desk = agent(&registry, "Desk");
    assert_eq!(tools(desk), ["Clear bed", "Find plant", "Mail"]);
    assert_eq!(high_impact(desk), ["email_send", "messaging", "shell_execution"]);
    assert_eq!(strings(&desk["delegated_capabilities"]), ["payment_access"]);
    assert_eq!([&desk["providers"], &desk["models"]], [&json!(["openai"]), &json!(["gpt-4o"])]);
    assert_eq!([&tool(desk, "Mail")["approval"]["line"], &tool(desk, "Clear bed")["approval"]["line"]], [8, 4]);
    assert_eq!([&desk["triggers"][0]["who"], &desk["routes"][0]["name"]], ["anyone", "/desk"]);
    assert_eq!(locations(&registry, "AI002"), ["clear_a_bed.json:6", "desk.json:7"]);
    assert_eq!(locations(&registry, "CTRL001"), ["desk.json:5"]);
}

#[test]
fn a_question_approves_only_what_follows_a_yes() {
    for (old, new) in [
        (r#""operation": "true""#, r#""operation": "false""#),
        (r#""name": "Ask","#, r#""name": "Ask", "disabled": true,"#),
        (r#""Ask": {"main": [[{"node": "Approved""#, r#""Ask": {"main": [[{"node": "Remove""#),
    ] {
        let project = Project::from_fixture("manifests/n8n");
        project.edit("clear_a_bed.json", old, new);
        assert_eq!(tool(agent(&project.scan(&[]), "Desk"), "Clear bed")["approval"], Value::Null, "{new}");
    }
}

#[test]
fn every_shape_of_export_is_read_and_a_broken_one_is_named() {
    let one = export("ai_tool", "gmailTool", 2.0, &json!({}));
    let project = Project::new(&[
        ("list.json", &json!([one, one]).to_string()),
        ("api.json", &json!({"data": [one]}).to_string()),
        ("pasted.json", &format!("{one}\nDownload more here")),
        ("cut.json", &one.to_string()[..150]),
        ("graph.json", r#"{"nodes": [{"type": "agent"}], "connections": {}"#),
        ("large.json", &format!("{one}{}", " ".repeat(1_000_000))),
    ]);
    let registry = project.scan(&[]);
    assert_eq!(symbols(&registry), ["A", "A", "A#2", "A"]);
    assert_eq!(registry["degraded_files"], json!(["cut.json", "pasted.json"]));
    assert_eq!(
        [&registry["skipped_files"][0]["path"], &registry["skipped_files"][0]["unread"]],
        [&json!("large.json"), &json!(true)]
    );
}
