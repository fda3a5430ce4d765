//! Each client's servers and approval settings, plugins, and Claude Code's permissions.

use serde_json::{Value, json};

use super::{locations, servers};
use crate::deployed::{agent, high_impact, level, symbols};
use crate::support::{Project, findings_of};

const SETTINGS: &str = ".claude/settings.json";
const SUBAGENT: &str = "---\nname: a\ntools: Bash\n---\nWork.\n";

#[test]
fn every_clients_servers_are_listed_unless_they_are_off() {
    let server = json!({"command": "npx", "args": ["notes-mcp"]});
    let project = Project::new(&[
        (".codex/config.toml", "[mcp_servers.codex]\ncommand = \"npx\"\nargs = [\"notes-mcp\"]\n[mcp_servers.off]\ncommand = \"a\"\nenabled = false\n"),
        (".devcontainer/devcontainer.json", &json!({"customizations": {"vscode": {"mcp": {"servers": {"container": server}}}}}).to_string()),
        (".zed/settings.json", &json!({"context_servers": {"zed": {"command": {"path": "npx", "args": ["notes-mcp"]}}, "built-in": {"settings": {}}}}).to_string()),
        ("a/.claude-plugin/plugin.json", r#"{"name": "a", "mcpServers": "./tools.json"}"#),
        ("a/tools.json", &json!({"plugin": server}).to_string()),
        ("b/gemini-extension.json", &json!({"mcpServers": {"extension": server}}).to_string()),
        ("opencode.jsonc", r#"{"mcp": {"opencode": {"type": "local", "command": ["npx", "notes-mcp"]}}} // ours"#),
    ]);
    let registry = project.scan(&[]);
    assert_eq!(servers(&registry), ["codex", "container", "zed", "plugin", "extension", "opencode"]);
    assert_eq!((findings_of(&registry, "MCP001").len(), &registry["warnings"]), (6, &json!([])));

    project.write(".codex/config.toml", "a = 1\n[mcp_servers\n");
    project.stoa(&["scan"]).says(".codex/config.toml: line 2");
}

#[test]
fn a_setting_is_reported_where_it_switches_approval_off() {
    for (path, text, is_reported) in [
        (SETTINGS, r#"{"permissions": {"allow": ["Bash(*)"]}}"#, true),
        (SETTINGS, r#"{"permissions": {"allow": ["Bash(python3 -c:*)"]}}"#, true),
        (SETTINGS, r#"{"permissions": {"allow": ["Bash(python -m pytest:*)", "Bash(python)", "Edit"]}}"#, false),
        (SETTINGS, r#"{"permissions": {"allow": ["Bash"], "ask": ["Bash"]}}"#, false),
        (".codex/config.toml", "approval_policy = \"never\"\nsandbox_mode = \"danger-full-access\"", true),
        (
            ".codex/config.toml",
            "approval_policy = \"never\"\n[profiles.a]\nsandbox_mode = \"danger-full-access\"",
            false,
        ),
        ("opencode.json", r#"{"agent": {"build": {"permission": {"bash": "allow"}}}}"#, true),
        ("opencode.json", r#"{"permission": {"*": "allow", "bash": {"*": "ask", "ls *": "allow"}}}"#, false),
        (".gemini/settings.json", r#"{"tools": {"allowed": ["run_shell_command"]}}"#, true),
        (
            ".gemini/settings.json",
            r#"{"tools": {"allowed": ["run_shell_command(git)"]}, "general": {"defaultApprovalMode": "yolo"}}"#,
            false,
        ),
        ("gemini-extension.json", r#"{"mcpServers": {"a": {"command": "a", "trust": true}}}"#, false),
        (".vscode/settings.json", r#"{"chat.tools.terminal.autoApprove": {"/.*/": true}}"#, true),
        (".vscode/settings.json", r#"{"chat.tools.terminal.autoApprove": {"/^git /": true, "bash": false}}"#, false),
        (".vscode/settings.json", r#"{"chat.tools.global.autoApprove": true}"#, false),
        (".zed/settings.json", r#"{"context_servers": {}, "agent": {"always_allow_tool_actions": true}}"#, false),
    ] {
        assert_eq!(
            locations(&Project::new(&[(path, text)]).scan(&[]), "MCP003").len(),
            usize::from(is_reported),
            "{text}"
        );
    }
}

#[test]
fn deny_comes_before_ask_and_ask_before_allow() {
    let hook = |event: &str, matcher: &str, command: &str| json!({event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]});
    let (allows, answers) =
        (r#"echo '{"permissionDecision": "allow"}'"#, r#"echo '{"decision": {"behavior": "allow"}}'"#);
    let (free, bounded, asked) = ("unrestricted_autonomous", "bounded_autonomous", "human_approved");
    for (settings, expected) in [
        (json!({"permissions": {"allow": ["Bash"], "ask": ["Bash(*)"]}}), asked),
        (json!({"permissions": {"allow": ["Bash"], "ask": ["Bash(git push *)"]}}), free),
        (json!({"permissions": {"allow": ["Bash(git push origin *)"], "deny": ["Bash(git *)"]}}), asked),
        (json!({"permissions": {"allow": ["Bash(npm test *)"]}}), bounded),
        (json!({"permissions": {"allow": ["Bash(npx:*)"]}}), free),
        (json!({"permissions": {"allow": ["*"]}}), asked),
        (json!({"permissions": {"allow": ["Bash"], "deny": ["*"]}}), "recommend_only"),
        (json!({"permissions": {"defaultMode": "dontAsk"}}), "recommend_only"),
        (json!({"permissions": {"defaultMode": "auto"}}), free),
        (json!({"permissions": {"defaultMode": "bypassPermissions", "ask": ["Bash"]}}), asked),
        (
            json!({"permissions": {"defaultMode": "bypassPermissions", "disableBypassPermissionsMode": "disable"}}),
            asked,
        ),
        (json!({"permissions": {"ask": ["Bash"]}, "sandbox": {"enabled": true}}), free),
        (json!({"hooks": hook("PreToolUse", "Edit|Bash", allows)}), free),
        (json!({"hooks": hook("PreToolUse", "Edit", allows)}), asked),
        (json!({"hooks": hook("PostToolUse", "Bash", allows)}), asked),
        (json!({"hooks": hook("PreToolUse", "", allows), "permissions": {"ask": ["Bash"]}}), asked),
        (json!({"hooks": hook("PermissionRequest", "*", answers), "permissions": {"ask": ["Bash"]}}), free),
        (json!({"hooks": hook("PermissionRequest", "", "~/bin/decide.sh")}), "indeterminate"),
        (json!({"hooks": hook("PermissionRequest", "", "echo waiting")}), asked),
    ] {
        let project = Project::new(&[(SETTINGS, &settings.to_string()), (".claude/agents/a.md", SUBAGENT)]);
        assert_eq!(level(agent(&project.scan(&[]), "a")), expected, "{settings}");
    }
    let project = Project::new(&[(SETTINGS, "{\"permissions\": "), (".claude/agents/a.md", SUBAGENT)]);
    assert_eq!(level(agent(&project.scan(&[]), "a")), "indeterminate");
}

#[test]
fn a_plugins_subagent_cannot_choose_its_mode() {
    let bypassing = SUBAGENT.replace("tools:", "permissionMode: bypassPermissions\ntools:");
    let project = Project::new(&[
        (
            ".claude-plugin/marketplace.json",
            r#"{"plugins": [{"name": "p", "source": "./p"}, {"name": "q", "source": "./q", "agents": ["./b.md"]}]}"#,
        ),
        ("p/agents/a.md", &bypassing),
        ("q/b.md", &SUBAGENT.replace(": a", ": b")),
        ("docs/agents/c.md", &SUBAGENT.replace(": a", ": c")),
    ]);
    let registry = project.scan(&[]);
    assert_eq!((symbols(&registry), level(agent(&registry, "a"))), (vec!["a", "b"], "human_approved"));
}

#[test]
fn other_clients_subagents_are_agents() {
    let project = Project::new(&[
        (".gemini/agents/g.md", "---\nname: g\ntools: [read_file, run_shell_command]\n---\n"),
        (".github/agents/c.agent.md", "---\ntools: ['read', 'edit/editFiles']\n---\n"),
        (".opencode/agents/o.md", "---\npermission:\n  edit: deny\n  bash: ask\n---\n"),
    ]);
    let registry = project.scan(&[]);
    let found = ["g", "c", "o"].map(|name| agent(&registry, name)).map(|it| (high_impact(it).concat(), level(it)));
    let expected = [
        ("shell_execution", "human_approved"),
        ("filesystem_write", "unrestricted_autonomous"),
        ("shell_execution", "human_approved"),
    ];
    assert_eq!(found, expected.map(|(reach, level)| (reach.to_owned(), level)));
}

#[test]
fn an_sdk_agent_loads_the_projects_rules_unless_it_leaves_them_out() {
    let code = "from claude_agent_sdk import *\n\nasync def ask(name, arguments, context):\n    if input(name) == 'y':\n        \
        return PermissionResultAllow()\n    return PermissionResultDeny()\n\n\
        keeper = ClaudeSDKClient(options=ClaudeAgentOptions(tools=['Bash'], can_use_tool=ask))\n";
    let project = Project::new(&[(SETTINGS, r#"{"permissions": {"allow": ["Bash", "Write"]}}"#), ("keeper.py", code)]);
    let found = |registry: &Value| {
        (high_impact(agent(registry, "keeper")).concat(), level(agent(registry, "keeper")).to_owned())
    };
    assert_eq!(found(&project.scan(&[])), ("shell_execution".into(), "unrestricted_autonomous".into()));
    project.edit("keeper.py", "=ask", "=ask, setting_sources=[]");
    assert_eq!(found(&project.scan(&[])).1, "human_approved");
}
