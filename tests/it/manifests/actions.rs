//! Agents in GitHub Actions, and CI001.

use serde_json::{Value, json};

use crate::deployed::{agent, high_impact, level, strings, symbols, tools, warnings};
use crate::support::{Project, findings_of};

const PATH: &str = ".github/workflows/a.yml";
const GEMINI: &str = "{uses: google-github-actions/run-gemini-cli@v0, with: {prompt: '${{ github.event.issue.number }}${{ github.event.number }}'}}";

/// A workflow with one job, `a`. `job` is more of that job's keys, and `steps` are written in flow style.
fn workflow(on: &str, job: &str, steps: &[&str]) -> String {
    let steps: String = steps.iter().map(|step| format!("      - {step}\n")).collect();
    format!("on: {on}\njobs:\n  a:\n    runs-on: ubuntu-latest\n    {job}\n    steps:\n{steps}")
}

fn scan(on: &str, job: &str, steps: &[&str]) -> Value {
    let registry = Project::new(&[(PATH, &workflow(on, job, steps))]).scan(&[]);
    assert_eq!(registry["degraded_files"], Value::Null, "{job} {steps:?}");
    registry
}

/// The severity and the confidence of CI001, or nothing.
fn opening(registry: &Value) -> String {
    let describe = |it: &&Value| format!("{} {}", it["severity"].as_str().unwrap(), it["confidence"].as_str().unwrap());
    findings_of(registry, "CI001").iter().map(describe).collect()
}

#[test]
fn each_product_has_the_reach_that_its_step_gives() {
    let (shell, edits, all) =
        ("shell_execution", "filesystem_write shell_execution", "filesystem_write shell_execution source_control");
    for (step, reach) in [
        ("uses: anthropics/claude-code-action@v1", all),
        ("{uses: anthropics/claude-code-action@v1, with: {prompt: Review, allowed_tools: Bash}}", ""),
        ("{uses: anthropics/claude-code-action@v1, with: {prompt: Review, track_progress: true}}", all),
        ("{uses: anthropics/claude-code-action@beta, with: {direct_prompt: Review}}", all),
        (
            "{uses: anthropics/claude-code-action@v1, with: {prompt: Go, claude_args: '--allowedTools \"Bash(gh pr view:*)\"'}}",
            shell,
        ),
        (
            "{uses: anthropics/claude-code-action@v1, with: {prompt: Go, claude_args: --allowedTools mcp__github__create_issue}}",
            "source_control",
        ),
        (
            "{uses: anthropics/claude-code-base-action@beta, with: {prompt: Go, allowed_tools: 'Edit,Read'}}",
            "filesystem_write",
        ),
        ("{uses: openai/codex-action@v1, with: {prompt: Go}}", edits),
        ("{uses: openai/codex-action@v1, with: {prompt: Go, safety-strategy: read-only}}", shell),
        ("{uses: google-github-actions/run-gemini-cli@v0, with: {settings: '{\"coreTools\": [\"glob\"]}'}}", edits),
        (
            "{uses: google-github-actions/run-gemini-cli@v0, with: {settings: '{\"tools\": {\"core\": [\"glob\"]}}'}}",
            "",
        ),
        ("uses: anomalyco/opencode/github@latest", all),
        (
            "{run: opencode run go, env: {OPENCODE_PERMISSION: '{\"bash\": {\"*\": \"deny\", \"ls *\": \"allow\"}, \"edit\": \"ask\"}'}}",
            shell,
        ),
        ("run: cat task | npx -y @anthropic-ai/claude-code@2 --dangerously-skip-permissions", edits),
        ("run: claude -p go --permission-mode acceptEdits --disallowedTools Write Edit NotebookEdit", ""),
        ("run: codex exec go", shell),
        ("run: codex exec --full-auto go", edits),
        ("run: gemini -p go", ""),
        ("run: copilot -p go --allow-tool write --allow-tool 'shell(git commit)'", all),
        ("{run: copilot -p go, env: {COPILOT_ALLOW_ALL: true}}", edits),
        ("run: sudo bash -c '\"$NODE\" harness.cjs /usr/bin/copilot --allow-all-tools'", edits),
    ] {
        assert_eq!(high_impact(agent(&scan("push", "", &[step]), "a")).join(" "), reach, "{step}");
    }
}

#[test]
fn naming_a_product_is_no_agent() {
    let steps = [
        "run: sudo npm install -g @anthropic-ai/claude-code --silent",
        "run: claude mcp add notes -- notes-mcp",
        "run: command -v codex && codex --version",
        "run: echo 'claude -p go'",
        "run: uv run bench.py gemini --model flash",
        "{uses: openai/codex-action@v1, with: {openai-api-key: k}}",
    ];
    assert_eq!(symbols(&scan("push", "", &steps)), [""; 0]);
}

#[test]
fn an_outsider_gets_through_only_where_every_test_lets_them() {
    let member = "contains(fromJSON('[\"OWNER\",\"MEMBER\"]'), github.event.comment.author_association)";
    for (on, condition, expected) in [
        ("issues", "true", "high high"),
        ("{issues: {types: [labeled]}}", "true", ""),
        ("issues", "github.event.label.name == 'agent'", ""),
        ("[push, schedule, workflow_dispatch, pull_request]", "true", ""),
        ("issue_comment", member, ""),
        ("[issue_comment, issues]", &format!("{member} || github.event_name == 'issues'"), "high high"),
        ("issue_comment", "github.event.issue.author_association == 'OWNER'", "high high"),
        ("issue_comment", "github.event.comment.author_association != 'NONE'", "high high"),
        ("issue_comment", "github.actor == github.repository_owner || contains(vars.TEAM, github.actor)", ""),
        ("issue_comment", "github.repository == 'a/b' && !endsWith(github.actor, '[bot]')", "high high"),
        ("issue_comment", "contains(github.event.issue.labels.*.name, 'agent')", "high medium"),
        ("issue_comment", "${{ github.actor == 'a' }} && true", "high high"),
        ("pull_request_target", "true", "high high"),
        ("pull_request_target", "github.event.pull_request.head.repo.full_name == github.repository", ""),
        ("pull_request_target", "contains(github.event.pull_request.labels.*.name, 'agent')", ""),
    ] {
        assert_eq!(opening(&scan(on, &format!("if: |\n      {condition}"), &[GEMINI])), expected, "{on}: {condition}");
    }
}

#[test]
fn an_earlier_step_may_turn_an_outsider_away() {
    let guarded = GEMINI.replacen('{', "{if: steps.who.outputs.ok == 'yes', ", 1);
    let asks = "gh api repos/$R/collaborators/$A/permission";
    for (first, second, expected) in [
        (format!("run: {asks} | grep -q write || exit 1"), GEMINI, ""),
        (format!("{{id: who, run: '{asks} >> $GITHUB_OUTPUT'}}"), &guarded, ""),
        (format!("{{id: who, run: '{asks} >> $GITHUB_OUTPUT'}}"), GEMINI, "high high"),
        ("{if: github.actor != 'owner', run: exit 1}".to_owned(), GEMINI, ""),
        ("{if: github.actor == 'pest', run: exit 1}".to_owned(), GEMINI, "high high"),
        ("run: grep -q $GITHUB_ACTOR team.txt || exit 1".to_owned(), GEMINI, "high medium"),
        (
            "{id: who, run: 'echo ok=$(grep -c $GITHUB_ACTOR team.txt) >> $GITHUB_OUTPUT'}".to_owned(),
            &guarded,
            "high medium",
        ),
        ("uses: someone/check-user-permission@v1".to_owned(), GEMINI, ""),
    ] {
        assert_eq!(opening(&scan("issues", "", &[&first, second])), expected, "{first}");
    }
}

#[test]
fn an_action_checks_the_actor_unless_it_is_told_not_to() {
    let claude = |with: &str| format!("{{uses: anthropics/claude-code-action@v1, with: {{{with}}}}}");
    let codex = |with: &str| {
        format!("{{uses: openai/codex-action@v1, with: {{prompt: '${{{{ github.event.issue.body }}}}', {with}}}}}")
    };
    for (step, expected) in [
        (claude(""), ""),
        (claude("allowed_non_write_users: '*'"), ""),
        (claude("allowed_non_write_users: '*', github_token: '${{ github.token }}'"), "high high"),
        (claude("allowed_non_write_users: friend, github_token: '${{ github.token }}'"), ""),
        (claude("allowed_non_write_users: '*', github_token: '${{ github.token }}', prompt: Read"), ""),
        (claude("allowed_bots: '*'"), "critical medium"),
        (codex(""), ""),
        (codex("allow-users: '*'"), "high high"),
    ] {
        assert_eq!(opening(&scan("issues", "permissions: {contents: read}", &[&step])), expected, "{step}");
    }
}

#[test]
fn a_write_token_or_another_secret_makes_it_critical() {
    for (job, expected) in [
        ("permissions: {contents: read, id-token: write}", "high high"),
        ("permissions: write-all", "critical high"),
        ("env: {GEMINI_API_KEY: '${{ secrets.KEY }}'}", "high high"),
        ("env: {DEPLOY: '${{ secrets.DEPLOY_KEY }}'}", "critical high"),
        ("environment: reviewed", "high medium"),
    ] {
        assert_eq!(opening(&scan("issues", job, &[GEMINI])), expected, "{job}");
    }
}

#[test]
fn calls_and_local_actions_are_followed_with_their_inputs() {
    let registry = Project::from_fixture("manifests/actions").scan(&[]);
    let (labeller, fix) = (agent(&registry, "labeller"), agent(&registry, "fix"));
    assert_eq!(
        (high_impact(labeller), level(labeller)),
        (vec!["shell_execution", "source_control"], "bounded_autonomous")
    );
    assert_eq!((strings(&labeller["token"]["writes"]), &labeller["secrets"]), (vec!["issues"], &Value::Null));
    assert_eq!(
        labeller["triggers"][0],
        json!({"event": "issues", "who": "anyone", "path": ".github/workflows/dispatch.yml", "line": 3})
    );
    assert_eq!(labeller["triggers"][1]["who"], "writers");
    assert_eq!((&fix["path"], high_impact(fix).len()), (&json!(".github/workflows/dispatch.yml"), 3));

    let [finding] = findings_of(&registry, "CI001")[..] else { panic!("only the labeller is open") };
    let lines: Vec<&Value> = finding["flow"].as_array().unwrap().iter().map(|step| &step["line"]).collect();
    assert_eq!((opening(&registry), lines), ("critical high".into(), vec![&json!(3), &json!(28), &json!(13)]));
}

#[test]
fn the_checkouts_settings_and_skills_add_to_a_steps_tools() {
    let step = |arguments: &str| {
        workflow("push", "", &[&format!("{{uses: anthropics/claude-code-action@v1, with: {{{arguments}}}}}")])
    };
    let project = Project::new(&[
        (".claude/settings.json", r#"{"permissions": {"allow": ["Write"]}}"#),
        (".claude/commands/tidy.md", "---\nallowed-tools: Bash(./tidy.sh:*)\n---\nTidy.\n"),
        ("tidy.sh", "gh issue close \"$1\"\n"),
    ]);
    for (arguments, reach) in [
        ("prompt: Go", "filesystem_write"),
        ("prompt: /tidy now, claude_args: --setting-sources user", "shell_execution source_control"),
    ] {
        project.write(PATH, step(arguments));
        assert_eq!(high_impact(agent(&project.scan(&[]), "a")).join(" "), reach);
    }
}

#[test]
fn what_is_not_known_never_reads_as_harmless() {
    for step in [
        "run: claude -p go $FLAGS",
        "run: claude -p go --allowedTools \"${{ vars.TOOLS }}\"",
        "run: cursor-agent -p go",
    ] {
        let registry = scan("push", "", &[step]);
        assert_eq!(level(agent(&registry, "a")), "indeterminate", "{step}");
    }
    let registry = scan(
        "push",
        "",
        &["{run: opencode run go, env: {OPENCODE_PERMISSION: '{\"bash\": \"deny\" \"edit\": \"deny\"}'}}"],
    );
    assert!(tools(agent(&registry, "a")).contains(&"bash") && warnings(&registry).contains("not valid JSON"));

    let project = Project::new(&[(PATH, &workflow("issues", "if: [", &[GEMINI]))]);
    project.stoa(&["scan"]).says("a.yml: line").says("its agents are not listed");
    project.write(PATH, workflow("Issues", "", &[GEMINI]));
    project.stoa(&["scan"]).says("did you mean `issues`?");
}

#[test]
fn calls_that_multiply_or_loop_end() {
    let calls: String = (0..9).map(|index| format!("  j{index}: {{uses: ./{PATH}}}\n")).collect();
    let project = Project::new(&[(PATH, &(workflow("[push, workflow_call]", "needs: a", &[GEMINI]) + &calls))]);
    let registry = project.scan(&[]);
    assert_eq!((symbols(&registry), &registry["degraded_files"]), (vec!["a"], &json!([PATH])));
}

#[test]
fn only_a_file_that_github_runs_is_a_workflow() {
    let text = workflow("issues", "", &[GEMINI]);
    let project = Project::new(&[(PATH, &text), ("workflows/example.yml", &text)]);
    for folder in [".", ".github", ".github/workflows", PATH] {
        assert_eq!(symbols(&project.scan(&[folder])), ["a"], "{folder}");
    }
}
