//! Secrets, redaction, fingerprints, suppression and the gate.

use crate::support::{Project, assert_valid, findings, leak, noise};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const PASSWORD: &str = concat!("Lark6", "-Cobble2-Fen");

fn digest(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn column(registry: &Value, field: &str) -> Value {
    findings(registry).iter().map(|finding| finding[field].clone()).collect()
}

#[test]
fn secrets_are_found_in_every_kind_of_file() {
    let key = format!("sk-proj-{}", noise(1, 48));
    let notebook = json!({"cells": [{"cell_type": "code", "source": ["1"]}, {"cell_type": "code", "source": [], "outputs": [{"text": [key]}]}]});
    let project = Project::new(&[
        (".env.production", &format!("DB_PASSWORD={PASSWORD}\n")),
        ("a.ipynb", &serde_json::to_string_pretty(&notebook).unwrap()),
        ("b.json", &json!({"env": {"KEY": key}}).to_string()),
        ("c.yaml", &format!("db:\n  password: {PASSWORD}\n")),
        ("d.toml", &format!("url = \"mysql://app:{PASSWORD}@db.internal/app\"\n")),
        ("e.tf", &format!("variable \"db_password\" {{\n  default = \"{PASSWORD}\"\n}}\n")),
        ("package-lock.json", &leak()),
    ]);
    let registry = project.scan(&[]);
    assert_valid("stoa-registry.schema.json", &registry);
    assert_eq!(column(&registry, "rule_id"), json!(["SEC002", "SEC001", "SEC001", "SEC002", "SEC002", "SEC002"]));
    assert_eq!(column(&registry, "line"), json!([1, 15, 1, 2, 1, 2]));
    assert_eq!(findings(&registry)[1]["cell"], 2);
    assert_eq!(registry["summary"]["findings"]["critical"], 6);
}

#[test]
fn a_fingerprint_is_of_the_redacted_line_and_survives_moving() {
    let project = Project::new(&[("a.py", &format!("{0}{0}password  =  '{PASSWORD}'\n", leak()))]);
    let key = leak().split('"').nth(1).unwrap().to_owned();
    let line = format!("token = \"{}…[REDACTED:{}]\"", &key[..6], &digest(&key)[..12]);
    let contexts =
        [format!("SEC001:a.py:{line}"), format!("SEC001:a.py:{line}#1"), "SEC002:a.py:password = '[REDACTED]'".into()];
    let expected = json!(contexts.map(|context| digest(&context)[..16].to_owned()));
    assert_eq!(column(&project.scan(&[]), "fingerprint"), expected);
    project.write("a.py", format!("\n\n{}", project.read("a.py")));
    assert_eq!(column(&project.scan(&[]), "fingerprint"), expected);
}

#[test]
fn under_a_test_path_only_a_providers_token_fails_a_build() {
    let body = [1, 2, 3].map(|seed| noise(seed, 64)).join("\n");
    let project = Project::new(&[
        ("tests/server.key", &format!("-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n")),
        ("tests/login.py", &format!("password = '{PASSWORD}'\naws_secret_access_key = '{}'\n", noise(4, 40))),
        (".env.example", &format!("DB_PASSWORD={PASSWORD}\n")),
        ("usage.py", &format!("def connect():\n    \"\"\"\n    connect(password='{PASSWORD}')\n    \"\"\"\n")),
    ]);
    assert_eq!(column(&project.scan(&["--fail-on", "high"]), "confidence"), json!(vec!["medium"; 5]));
    project.write("tests/real.py", leak());
    project.stoa(&["scan", "--strict"]).exits(1).says("critical[SEC001]").says("tests/real.py:1").says("help: Revoke");
}

#[test]
fn a_comment_suppresses_its_own_statement_or_the_next_and_nothing_else() {
    let (leak, ignore) = (leak(), "stoa: ignore[SEC001] revoked");
    let leak = leak.trim();
    let cases = [
        ("a.py", format!("# {ignore}\n{leak}\n{leak}\n"), vec![true, false]),
        ("a.py", format!("{leak}  # {ignore}\n{leak}\n"), vec![true, false]),
        ("a.py", format!("# {ignore}\n\n{leak}\n"), vec![false]),
        ("a.py", format!("# {ignore}\nconnect(\n    {leak},\n    {leak},\n)\n"), vec![true, true]),
        ("a.py", format!("connect(\n    {leak},\n)  # {ignore}\n"), vec![true]),
        ("a.py", format!("connect(\n    {leak},  # {ignore}\n    {leak},\n)\n"), vec![true, false]),
        ("a.py", format!("note = '# {ignore}'; {leak}\n"), vec![false]),
        ("a.py", format!("\"\"\"\n# stoa: ignore-file[SEC001]\n\"\"\"\n{leak}\n"), vec![false]),
        ("a.py", format!("{leak}\n{leak}\n# stoa: ignore-file[SEC002, sec001]\n"), vec![true, true]),
        ("a.py", format!("{leak}  # stoa: ignore[SEC002]\n"), vec![false]),
        ("a.ts", format!("/* {ignore} */\nconst {leak};\nvar {leak}; // {ignore}\n"), vec![true, true]),
        ("a.toml", format!("# {ignore}\n{leak}\nnote = ' # {ignore}'\n{leak}\n"), vec![true, false]),
        ("a.tf", format!("locals {{\n  {leak} // {ignore}\n}}\n"), vec![true]),
    ];
    for (path, text, expected) in cases {
        let registry = Project::new(&[(path, &text)]).scan(&[]);
        assert_eq!(column(&registry, "suppressed"), json!(expected), "{text}");
        assert_eq!(registry["summary"]["suppressed_findings"], expected.iter().filter(|is| **is).count());
    }
    let project = Project::new(&[("a.ts", &format!("/* {ignore} */\nconst {leak};\n"))]);
    assert_eq!(column(&project.scan(&["--strict"]), "suppression_reason"), json!(["revoked"]));
}

#[test]
fn a_mistake_in_a_comment_is_named_and_suppresses_nothing() {
    let project = Project::new(&[("a.yaml", &format!("# stoa: ignore[SEC01]\n{0}# stoa: ignore\n{0}", leak()))]);
    let run = project.stoa(&["scan", "--strict"]).exits(1).says("2 gating findings");
    run.says("a.yaml:1: unknown rule `SEC01`; did you mean `SEC001`?")
        .says("a.yaml:3: this comment suppresses nothing");
}

/// A secret is named once, and then used in every kind of position that an output quotes.
#[test]
fn no_secret_reaches_any_output() {
    const AGENT: &str = r#"
import requests, stripe, subprocess
from agents import Agent, function_tool

@function_tool(name_override="pay_SECRET")
def pay(amount: int, code: str = "SECRET"):
    if code != "SECRET" or amount > 500:
        return "no"
    subprocess.run(f"PADDING login SECRET {code}", shell=True)
    requests.get("http://billing.corp-host.net/SECRET")  # stoa: ignore[NET002] uses SECRET
    stripe.Refund.create(amount=amount)

desk = Agent(name="Desk SECRET", model="SECRET", tools=[pay])  # stoa: ignore[SECRET]
"#;
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (name, secret) = match seed % 4 {
            0 => ("key", format!("sk-ant-api03-{}", noise(seed, 80))),
            1 => ("aws_secret_access_key", noise(seed, 40)),
            2 => ("search_api_key", format!("{}7", noise(seed, 31))),
            _ => ("db_password", format!("{}-7aZ", noise(seed, 12))),
        };
        let project = Project::new(&[("README.md", "")]);
        project.commit();
        project.write("settings.py", format!("{name} = '{secret}'\n"));
        project.write("desk.py", AGENT.replace("SECRET", &secret).replace("PADDING", &"x".repeat(random.usize(..600))));
        project.write(
            ".mcp.json",
            json!({"mcpServers": {"db": {"command": "npx", "args": ["server", secret]}}}).to_string(),
        );
        let outputs = "--sarif out.sarif --summary-file summary.md --diff-md diff.md --diff-json diff.json --github-annotations --dashboard";
        let run = project
            .stoa(&format!("scan --verbose --base main --fail-on-drift low {outputs}").split(' ').collect::<Vec<_>>())
            .exits(1);
        let files = [
            "stoa-registry.json",
            "stoa-report.html",
            "stoa-dashboard.html",
            "out.sarif",
            "summary.md",
            "diff.md",
            "diff.json",
        ];
        let shown = project.stoa(&["show", "desk"]).exits(0).stdout;
        for output in files.iter().map(|file| project.read(file)).chain([run.stdout, run.stderr, shown]) {
            let pieces = secret.as_bytes().windows(10).map(|piece| std::str::from_utf8(piece).unwrap());
            assert_eq!(pieces.into_iter().find(|piece| output.contains(piece)), None, "seed {seed}:\n{output}");
        }
    }
}

#[test]
fn an_agent_that_shares_a_sink_does_not_carry_another_agents_flow_into_it() {
    let agent = |argument: &str| {
        "from agents import Agent, function_tool\nfrom shell import run\n\n@function_tool\ndef act(text: str):\n"
            .to_owned()
            + &format!("    run({argument})\n\ndesk = Agent(tools=[act])\n")
    };
    let shell = "import os\n\ndef run(line):\n    try:\n        os.system(line)\n    except Exception:\n        pass\n";
    let project = Project::new(&[("fixed.py", &agent("'uptime'")), ("open.py", &agent("text")), ("shell.py", shell)]);
    let registry = project.scan(&[]);
    let in_helper = |agent: &Value| -> Value {
        let carried = agent["findings"].as_array().unwrap().iter().filter(|finding| finding["path"] == "shell.py");
        carried.map(|finding| finding["rule_id"].clone()).collect()
    };
    let carried: Value = registry["agents"].as_array().unwrap().iter().map(in_helper).collect();
    assert_eq!(carried, json!([["REL001"], ["AI002", "CTRL006", "REL001"]]));
}

#[test]
fn among_more_than_twenty_agents_in_a_file_each_carries_only_what_it_reaches() {
    let scan = |count: usize| {
        let agent = |n| format!("@function_tool\ndef t{n}(x: str):\n    os.system(x)\na{n} = Agent(tools=[t{n}])\n");
        let agents: String = (0..count).map(agent).collect();
        let code = format!("import os\nfrom agents import Agent, function_tool\n{}{agents}", leak());
        Project::new(&[("team.py", &code)]).scan(&["--no-html"])
    };
    let lines = |findings: &Value, rule: &str| -> Vec<Value> {
        let of_rule = findings.as_array().unwrap().iter().filter(|finding| finding["rule_id"] == rule);
        of_rule.map(|finding| finding["line"].clone()).collect()
    };
    let (twenty, more) = (scan(20), scan(21));
    let first = &twenty["agents"][0]["findings"];
    assert_eq!((lines(first, "AI002").len(), lines(first, "SEC001")), (20, vec![json!(3)]));
    assert_eq!(twenty["repository_findings"], json!([]));
    let first = &more["agents"][0]["findings"];
    assert_eq!((lines(first, "AI002"), lines(first, "SEC001")), (vec![json!(6)], vec![]));
    assert_eq!(lines(&more["repository_findings"], "SEC001"), [3]);
    assert!(lines(&more["repository_findings"], "AI002").is_empty());
    assert_eq!(crate::support::findings_of(&more, "AI002").len(), 21);
}

#[test]
fn a_password_that_is_a_word_is_masked_where_it_stands_and_nowhere_else() {
    let desk = "import os\nfrom agents import Agent, function_tool\n@function_tool\ndef look(text: str):\n    \
        os.system('list ' + text + 'payments')\ndesk = Agent(name='authentication', tools=[look])\n";
    let server = json!({"command": "npx", "args": ["db", "--password", "authentication"]});
    let project = Project::new(&[
        ("desk.py", desk),
        ("settings.py", "db_password = 'payments'\n"),
        (".mcp.json", &json!({"mcpServers": {"db": server}}).to_string()),
    ]);
    let run = project.stoa(&["scan", "--json", "-"]).says("+ 'payments')").says("\"display_name\": \"authentication\"");
    run.says("db_password = '[REDACTED]'").says("db --password [REDACTED]").never_says("\\\"authentication\\\"");
}
