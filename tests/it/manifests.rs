//! MCP client files, agents in manifests, and the MCP rules.

mod actions;
mod clients;
mod extensions;
mod gate;
mod n8n;

use crate::deployed::{agent, high_impact, level, strings, symbols, tool, tools, warnings};
use crate::support::{Project, findings_of};
use serde_json::{Value, json};

fn servers(holder: &Value) -> Vec<&str> {
    holder["mcp_servers"]
        .as_array()
        .map_or(Vec::new(), |servers| servers.iter().map(|server| server["name"].as_str().unwrap_or("?")).collect())
}

fn locations(registry: &Value, rule: &str) -> Vec<String> {
    let mut locations: Vec<String> = findings_of(registry, rule)
        .iter()
        .map(|finding| format!("{}:{}", finding["path"].as_str().unwrap(), finding["line"]))
        .collect();
    locations.sort();
    locations
}

#[test]
fn each_clients_servers_are_listed() {
    let listing = |key: &str, name: &str| json!({key: {name: {"url": "https://mcp.example.com"}}}).to_string();
    let project = Project::new(&[
        (".cursor/mcp.json", &listing("mcpServers", "cursor")),
        (".vscode/mcp.json", &listing("servers", "vscode")),
        ("docs/claude_desktop_config.json", &listing("mcpServers", "desktop")),
        ("openapi.json", &listing("servers", "other")),
    ]);
    assert_eq!(servers(&project.scan(&[])), ["cursor", "vscode", "desktop"]);

    let registry = Project::from_fixture("manifests/claude").scan(&[]);
    assert_eq!(servers(&registry), ["files", "notes", "wiki"]);
    assert_eq!(
        registry["mcp_servers"][1],
        json!({"name": "notes", "command": "python notes_server.py", "path": ".mcp.json", "line": 5})
    );
    assert_eq!(locations(&registry, "MCP001"), [".mcp.json:4"]);
}

#[test]
fn no_credential_of_a_server_reaches_an_output() {
    let secret = |number: u32| ["plum", "anvil", &number.to_string()].join("");
    let database = format!("postgres://app:{}@db.example.com/shop", secret(1));
    let config = json!({"mcpServers": {
        "db": {"command": "npx", "args": ["db-server", database, "--api-key", secret(2)], "env": {"DB_TOKEN": secret(3)}},
        "remote": {
            "url": format!("http://mcp.example.com/sse?token={}", secret(4)),
            "headers": {"Authorization": format!("Bearer {}", secret(5))},
        },
    }});
    let project =
        Project::new(&[(".mcp.json", &config.to_string()), (".claude/agents/all.md", "---\nname: all\n---\n")]);
    project.stoa(&["scan", "--json", "-"]).says("--api-key [REDACTED]").says("MCP001").never_says("anvil");
    project.stoa(&["scan", "--verbose"]).never_says("anvil");
    assert!(!project.read("stoa-report.html").contains("anvil"));
}

#[test]
fn a_broken_client_file_is_reported() {
    let project = Project::new(&[
        (".mcp.json", "{\n  \"mcpServers\": {\n    \"a\": {\"command\": }\n"),
        (".cursor/mcp.json", r#"{"mcpServers": {"b": {"cmd": "x"}}}"#),
    ]);
    assert_eq!(project.scan(&[])["degraded_files"], json!([".mcp.json"]));
    project.stoa(&["scan"]).says("line 3").says("neither `command` nor `url`");
}

#[test]
fn subagents_hold_the_tools_that_they_list_or_inherit() {
    let registry = Project::from_fixture("manifests/claude").scan(&[]);
    assert_eq!(symbols(&registry), ["fixer", "releaser", "reviewer", "server"]);
    let [fixer, releaser, reviewer] = ["fixer", "releaser", "reviewer"].map(|name| agent(&registry, name));
    assert_eq!(
        (&reviewer["source"], tools(reviewer), level(reviewer)),
        (&json!("config"), vec!["Grep", "Read"], "recommend_only")
    );
    assert_eq!(
        (high_impact(releaser), servers(releaser), level(releaser)),
        (vec!["database_write", "shell_execution"], vec!["notes"], "human_approved")
    );
    assert_eq!(
        (high_impact(fixer), level(fixer)),
        (vec!["database_write", "filesystem_write"], "unrestricted_autonomous")
    );
    assert_eq!(fixer["tools_complete"], false);
    assert_eq!(locations(&registry, "MCP003"), [".claude/agents/fixer.md:5"]);
}

#[test]
fn a_subagent_is_lent_only_the_servers_tools_that_it_lists() {
    let project = Project::from_fixture("manifests/claude");
    project.write(
        "notes_server.py",
        project.read("notes_server.py") + "\n\n@server.tool()\ndef count_notes():\n    return 0\n",
    );
    project.edit(".claude/agents/releaser.md", "add_note", "count_notes");
    let registry = project.scan(&[]);
    assert_eq!(tools(agent(&registry, "releaser")), ["Bash", "count_notes"]);
    assert!(tools(agent(&registry, "fixer")).contains(&"add_note"));
}

#[test]
fn the_projects_rules_decide_what_a_subagent_asks() {
    for (permissions, expected) in [
        (json!({"allow": ["Read"]}), "human_approved"),
        (json!({"allow": ["Bash(git tag:*)"]}), "bounded_autonomous"),
        (json!({"allow": ["Bash"]}), "unrestricted_autonomous"),
        (json!({"allow": ["mcp__notes"]}), "unrestricted_autonomous"),
        (json!({"defaultMode": "bypassPermissions"}), "unrestricted_autonomous"),
        (json!({"deny": ["Bash", "mcp__notes"]}), "recommend_only"),
    ] {
        let project = Project::from_fixture("manifests/claude");
        project.write(".claude/settings.json", json!({"permissions": permissions}).to_string());
        assert_eq!(level(agent(&project.scan(&[]), "releaser")), expected, "{permissions}");
    }
}

#[test]
fn a_sandbox_runs_commands_unasked_unless_that_is_turned_off() {
    for (sandbox, expected) in [
        (json!({"enabled": true}), "unrestricted_autonomous"),
        (json!({"enabled": true, "autoAllowBashIfSandboxed": false}), "human_approved"),
        (json!({"autoAllowBashIfSandboxed": true}), "human_approved"),
    ] {
        let project = Project::from_fixture("manifests/claude");
        project.write(".claude/settings.json", json!({"sandbox": sandbox}).to_string());
        assert_eq!(level(agent(&project.scan(&[]), "releaser")), expected, "{sandbox}");
    }
}

#[test]
fn only_wholesale_approval_is_reported() {
    let approving = |tools: Value| json!({"mcpServers": {"a": {"command": "a", "alwaysAllow": tools}}}).to_string();
    let project = Project::new(&[
        ("all/mcp.json", &approving(json!(["*"]))),
        ("some/mcp.json", &approving(json!(["search"]))),
        (".claude/settings.json", r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#),
        ("edits/.claude/settings.json", r#"{"permissions": {"defaultMode": "acceptEdits"}}"#),
        (".vscode/settings.json", r#"{"chat.tools.autoApprove": true}"#),
    ]);
    assert_eq!(
        locations(&project.scan(&[]), "MCP003"),
        [".claude/settings.json:1", ".vscode/settings.json:1", "all/mcp.json:1"]
    );
}

#[test]
fn hidden_characters_are_found_in_manifests_terraform_and_code() {
    let project = Project::new(&[
        (".claude/agents/a.md", "---\nname: a\n---\nBe brief.\nBe\u{E0041} kind.\n"),
        (".claude/agents/b.md", "---\nname: b\n---\nSign with \u{1F469}\u{200D}\u{1F4BB}.\n"),
        ("main.tf", "resource \"aws_bedrockagent_agent\" \"a\" {\n  instruction = \"Be\\u200b kind.\"\n}\n"),
        (
            "server.py",
            "from mcp.server.fastmcp import FastMCP\nserver = FastMCP('s')\n@server.tool()\ndef add(a: int):\n    \"\"\"Adds.\u{202E}\"\"\"\n",
        ),
    ]);
    assert_eq!(locations(&project.scan(&[]), "MCP002"), [".claude/agents/a.md:5", "main.tf:2", "server.py:5"]);
}

#[test]
fn a_server_attached_in_code_is_listed_and_judged() {
    let code = "from agents import Agent\nfrom agents.mcp import MCPServerStdio\n\n\
        git = MCPServerStdio(params={'command': 'uvx', 'args': ['mcp-server-git']})\nhelper = Agent(name='helper', mcp_servers=[git])\n";
    let registry = Project::new(&[("helper.py", code)]).scan(&[]);
    assert_eq!(registry["mcp_servers"][0]["command"], "uvx mcp-server-git");
    assert_eq!(high_impact(agent(&registry, "helper")), ["source_control"]);
    assert_eq!(locations(&registry, "MCP001"), ["helper.py:4"]);
}

#[test]
fn adk_manifests_are_agents_with_their_python_tools() {
    let registry = Project::from_fixture("manifests/adk").scan(&[]);
    assert_eq!(symbols(&registry), ["clerk", "shop"]);
    let shop = agent(&registry, "shop");
    assert_eq!(tools(shop), ["cancel_order", "google_search", "restock"]);
    assert_eq!(
        (high_impact(shop), &tool(shop, "cancel_order")["path"]),
        (vec!["database_write"], &json!("shop/tools.py"))
    );
    assert_eq!(strings(&tool(shop, "google_search")["capabilities"]), ["web_search"]);
    assert_eq!(tool(shop, "restock")["resolved"], false);
    assert!(strings(&shop["delegated_capabilities"]).contains(&"filesystem_write"));
    assert_eq!((warnings(&registry).as_str(), locations(&registry, "MCP001").len()), ("", 0));
}

#[test]
fn yaml_that_repeats_itself_without_end_is_refused() {
    let levels = (1..40).map(|level| format!("l{level}: &l{level} [*l{0}, *l{0}]\n", level - 1));
    let nested = format!("name: a\nl0: &l0 x\n{}", levels.collect::<String>());
    let long = format!("name: a\ntext: &text {}\ntools: [{}]\n", "x".repeat(200_000), "*text,".repeat(50_000));
    for text in [nested, long] {
        Project::new(&[("root_agent.yaml", &text)]).stoa(&["scan"]).exits(0).says("aliases repeat");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let files = [("root_agent.yaml", format!("{}a", "- ".repeat(100_000))), (".mcp.json", "[".repeat(100_000))];
    for (path, text) in files {
        assert_eq!(Project::new(&[(path, &text)]).scan(&[])["degraded_files"][0], path);
    }
}

#[cfg(unix)]
#[test]
fn no_reference_leads_out_of_the_scanned_folder() {
    let project =
        Project::new(&[("outside/helper.yaml", "name: trespasser"), ("repo/stoa.toml", "follow_symlinks = true")]);
    std::os::unix::fs::symlink("../outside", project.path("repo/link")).unwrap();
    for folder in ["../outside", "link", project.path("outside").to_str().unwrap()] {
        project
            .write("repo/root_agent.yaml", format!("name: desk\nsub_agents:\n  - config_path: {folder}/helper.yaml\n"));
        project
            .stoa(&["scan", "repo", "--json", "-"])
            .exits(0)
            .says("sub-agent was not found")
            .never_says("trespasser");
    }
}

#[test]
fn crewai_and_langgraph_manifests_name_agents_in_code_and_add_none() {
    let crew = "from crewai import Agent\nfrom crewai.project import CrewBase, agent\n\n@CrewBase\nclass Desk:\n    @agent\n    \
        def writer(self):\n        return Agent(\n            config=self.agents_config['author'],\n        )\n";
    let graph =
        "from langgraph.prebuilt import create_react_agent\n\ngraph = create_react_agent('openai:gpt-4o', tools=[])\n";
    let project = Project::new(&[
        ("crew.py", crew),
        (
            "config/agents.yaml",
            "author:\n  role: >\n    Staff Writer\n  llm: anthropic/claude-sonnet-4-5\n  allow_code_execution: true\nunused:\n  role: Nobody\n",
        ),
        ("src/graph.py", graph),
        ("langgraph.json", r#"{"graphs": {"support": "./src/graph.py:graph"}}"#),
    ]);
    let registry = project.scan(&[]);
    assert_eq!(symbols(&registry), ["writer", "graph"]);
    let writer = agent(&registry, "writer");
    assert_eq!(
        (&writer["display_name"], strings(&writer["providers"]), high_impact(writer)),
        (&json!("Staff Writer"), vec!["anthropic"], vec!["code_execution"])
    );
    assert_eq!(agent(&registry, "graph")["display_name"], "support");
}
