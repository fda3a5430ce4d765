//! `stoa-declared.toml`: starting it, reading it as people type it, and holding it against the code.

use crate::support::{Project, assert_valid, findings, findings_of, fixture};
use serde_json::{Value, json};

const FILE: &str = "stoa-declared.toml";

/// The refund is on line 13 when `guard` is two lines.
fn billing(decorator: &str, guard: &str) -> String {
    format!(
        "import logging\nimport stripe\nfrom agents import Agent, function_tool\n\nLIMIT = 500\n\n\n{decorator}\n\
         def refund(charge: str, amount: int, amount_cents: int):\n    logging.info('refund')\n{guard}\n    \
         stripe.Refund.create(charge=charge, amount=amount_cents or amount)\n\n\n\
         billing = Agent(name=\"Refund desk\", tools=[refund])\n"
    )
}

fn unguarded() -> Project {
    Project::new(&[("billing.py", &billing("@function_tool", "    pass\n"))])
}

fn agent_id(project: &Project) -> String {
    project.scan(&[])["agents"][0]["id"].as_str().unwrap().to_owned()
}

/// Declares the first agent. Its fields start on line 2.
fn declare(project: &Project, fields: &str) {
    project.write(FILE, "");
    project.write(FILE, format!("[agents.\"{}\"]\n{fields}\n", agent_id(project)));
}

fn contradictions(registry: &Value) -> Vec<&str> {
    let rules = findings(registry).into_iter().map(|finding| finding["rule_id"].as_str().unwrap());
    let mut rules: Vec<&str> = rules.filter(|rule| rule.starts_with("DECL")).collect();
    rules.sort();
    rules
}

const HONEST: &str =
    "data_classes = [\"financial\"]\neconomic_authority.max_per_action = { amount = 500, currency = \"USD\" }";

#[test]
fn nothing_is_contradicted_without_the_file() {
    let registry = unguarded().scan(&[]);
    assert_eq!(registry["agents"].as_array().unwrap().len(), 1);
    assert!(contradictions(&registry).is_empty() && registry["agents"][0].get("declared").is_none());
}

#[test]
fn false_oversight_points_at_the_effect_and_at_the_declaration_and_fails_the_gate() {
    let project = unguarded();
    declare(&project, &format!("autonomy_intent = \"human_approved\"\n{HONEST}"));
    let registry = project.scan(&[]);
    let finding = findings_of(&registry, "DECL001")[0];
    assert_eq!((&finding["path"], &finding["line"]), (&json!("billing.py"), &json!(13)));
    let key = format!("agents.\"{}\".autonomy_intent", agent_id(&project));
    assert_eq!(finding["declared_ref"], json!({"path": FILE, "key": key, "line": 2}));
    project.stoa(&["scan", "--fail-on", "critical"]).exits(1).says("DECL001");
}

#[test]
fn an_honest_declaration_raises_nothing() {
    let code = billing("@function_tool(needs_approval=True)", "    if amount > LIMIT:\n        raise ValueError()");
    let project = Project::new(&[("billing.py", &code.replace("amount_cents or amount", "amount"))]);
    declare(&project, &format!("autonomy_intent = \"human_approved\"\nproduction_status = \"production\"\n{HONEST}"));
    let registry = project.scan(&["--strict"]);
    assert!(contradictions(&registry).is_empty(), "{:?}", contradictions(&registry));
    assert_eq!(
        registry["agents"][0]["declared"]["economic_authority"]["max_per_action"],
        json!({"amount": 500, "currency": "USD"})
    );
}

#[test]
fn a_cap_is_compared_in_its_unit() {
    for (test, sent, confidence) in [
        ("False", "amount", Some("high")),
        ("amount > LIMIT", "amount", None),
        ("amount > 900", "amount", Some("medium")),
        ("amount > 50_000", "amount", Some("medium")),
        ("amount > 50_001", "amount", Some("high")),
        ("amount > 900", "amount * 100", Some("high")),
        ("amount_cents > 50_000", "amount_cents", None),
        ("amount_cents > 90_000", "amount_cents", Some("high")),
        ("amount > MAX_CENTS", "amount", None),
        ("amount > MAX_USD", "amount", Some("high")),
    ] {
        let code = billing(
            "MAX_CENTS = 50_000\nMAX_USD = 900\n@function_tool",
            &format!("    if {test}:\n        raise ValueError()"),
        );
        let project = Project::new(&[("billing.py", &code.replace("amount_cents or amount", sent))]);
        declare(&project, HONEST);
        let registry = project.scan(&[]);
        let found: Vec<_> =
            findings_of(&registry, "DECL002").iter().map(|finding| finding["confidence"].as_str().unwrap()).collect();
        assert_eq!(found, Vec::from_iter(confidence), "{test}, {sent}");
    }
}

#[test]
fn money_needs_an_authority_and_a_data_class_and_an_agent_needs_an_entry() {
    let project = unguarded();
    declare(&project, "data_classes = [\"personal\"]");
    assert_eq!(contradictions(&project.scan(&[])), ["DECL003", "DECL004"]);
    project.write(FILE, "version = 1\n");
    project.write("tests/test_billing.py", project.read("billing.py"));
    assert_eq!(contradictions(&project.scan(&[])), ["DECL003", "DECL006"]);
}

#[test]
fn a_suppressed_finding_is_no_evidence() {
    let key = format!("ghp_{}", "Zk3Qp9Lm2Xv8Rt5Yw1Bn7Cd4Fg6Hj0Ks2Ae8U".get(..36).unwrap());
    let code =
        billing("@function_tool", &format!("    token = \"{key}\"\n")).replace("    logging.info('refund')\n", "");
    let project = Project::new(&[("billing.py", &code)]);
    declare(&project, "data_classes = \"financial\"\nproduction_status = \"production\"");
    assert_eq!(contradictions(&project.scan(&[])), ["DECL003", "DECL004", "DECL005"]);
    project.write("billing.py", format!("# stoa: ignore-file[SEC001,CTRL004] checked\n{code}"));
    assert_eq!(contradictions(&project.scan(&[])), ["DECL003"]);
}

#[test]
fn an_entry_binds_through_an_alias() {
    let project = unguarded();
    let alias = project.scan(&[])["agents"][0]["id"].clone();
    project.edit("billing.py", "billing = Agent", "desk = Agent");
    project.write(FILE, format!("[agents.{alias}]\nautonomy_intent = \"recommend_only\"\n{HONEST}"));
    let registry = project.scan(&[]);
    assert_eq!(registry["agents"][0]["declared_under"], alias);
    assert_eq!(contradictions(&registry), ["DECL001", "DECL002"]);
    project.stoa(&["init", "declarations"]).says("unchanged");
}

#[test]
fn a_moved_agent_is_still_checked_and_update_changes_only_its_id() {
    let project = unguarded();
    let old = agent_id(&project);
    let text = format!(
        "\u{feff}# ours\r\n[agents.'{old}'] # keep\r\nname = \"REFUND DESK\"\r\nautonomy_intent = \"human_approved\"\r\n\
         [agents.{old}.economic_authority]\r\n[[risk_register]]\r\nrisk_id = \"mandate-overreach/{old}\"\r\n"
    );
    project.write(FILE, &text);
    std::fs::rename(project.path("billing.py"), project.path("refunds.py")).unwrap();
    let (registry, new) = (project.scan(&[]), agent_id(&project));
    assert_eq!(findings_of(&registry, "DECL001").len(), 1);
    assert!(findings_of(&registry, "DECL006").is_empty());
    assert!(findings_of(&registry, "DECL007")[0]["message"].as_str().unwrap().contains(&new));
    project.stoa(&["scan", "--strict"]).exits(2).says("stoa-declared.toml:2");

    project.stoa(&["init", "declarations"]).exits(0).says("--update");
    assert_eq!(project.read(FILE), text);
    project.stoa(&["init", "declarations", "--update"]).exits(0).says("Re-keyed");
    assert_eq!(project.read(FILE), text.replace(&old, &new));
}

#[test]
fn update_rekeys_entries_by_id_and_by_name_together_and_leaves_the_rest() {
    let agents =
        "from agents import Agent\na = Agent(name='Front desk')\nb = Agent(name='Back')\nc = Agent(name='Till')\n";
    let project = Project::new(&[("team.py", agents)]);
    let registry = project.scan(&[]);
    let [front, back, till] = [0, 1, 2].map(|index| registry["agents"][index]["id"].as_str().unwrap());
    let file = |front: &str, back: &str, till: &str| {
        format!(
            "[agents.\"{front}\"]\nowner = \"Front desk\"\n[agents.{back}]\nowner = \"back\"\n\
             [agents.{till}]  # was {till}\nname = \"till\"\n[agents.bbbbbbbbbbbb]\nname = \"gone\"\n"
        )
    };
    project.write(FILE, file("Front Desk", "back", "AAAAAAAAAAAA"));
    project.stoa(&["init", "declarations", "--update"]).exits(0).says("No agent has the id bbbbbbbbbbbb");
    assert_eq!(project.read(FILE), file(front, back, till));
}

#[test]
fn a_stale_entry_binds_to_neither_of_two_namesakes() {
    let project = unguarded();
    project.write("copy.py", project.read("billing.py"));
    project.write(FILE, "[agents.aaaaaaaaaaaa]\nname = \"billing\"\nautonomy_intent = \"human_approved\"\n");
    let registry = project.scan(&[]);
    assert!(findings_of(&registry, "DECL001").is_empty());
    assert!(findings_of(&registry, "DECL007")[0]["message"].as_str().unwrap().contains("2 are named"));
}

#[test]
fn init_describes_each_agent_claims_nothing_and_only_ever_appends() {
    let project = unguarded();
    project.stoa(&["init", "declarations"]).exits(0).says("with 1 agent");
    let stub = project.read(FILE);
    assert!(stub.contains(
        "# Refund desk (billing), at billing.py:16\n# Tools: refund\n# Inferred autonomy: unrestricted_autonomous\n"
    ));
    let parsed: Value = toml::from_str(&stub).unwrap();
    assert_eq!(parsed, json!({"version": 1, "agents": {agent_id(&project): {"name": "Refund desk"}}}));

    let edited =
        stub.replace("# owner = \"\"\n# purpose", "owner = \"me\"\n# purpose").replace('\n', "\r\n") + "# last";
    project.write(FILE, &edited);
    project.write("more.py", "from agents import Agent\nmore = Agent(name='x\"\\n[agents.a]\\nowner = \"\\\\')\n");
    project.stoa(&["init", "declarations"]).exits(0).says("Added 1 agent");
    assert!(project.read(FILE).starts_with(&edited) && !project.read(FILE).replace("\r\n", "").contains('\n'));
    assert_eq!(toml::from_str::<Value>(&project.read(FILE)).unwrap()["agents"].as_object().unwrap().len(), 2);

    project.write(FILE, "broken [");
    project.stoa(&["init", "declarations"]).exits(2).says("stoa-declared.toml:1");
    project.stoa(&["init", "declarations", "--force"]).exits(0).says("with 2 agents");
}

#[test]
fn the_whole_format_loads_and_matches_its_schema() {
    let text = std::fs::read_to_string(fixture("declarations/complete.toml")).unwrap();
    let project = unguarded();
    let text = text.replace("000000000000", &agent_id(&project));
    let written: Value = toml::from_str(&text).unwrap();
    assert_valid("stoa-declared.schema.json", &written);
    project.write(FILE, &text);
    let registry = project.scan(&[]);
    assert_eq!(registry["warnings"], json!([]));
    for key in ["business", "governance", "evidence", "risk_register"] {
        assert_eq!(registry[key], written[key], "{key}");
    }
    assert_eq!(registry["agents"][0]["declared"], written["agents"][agent_id(&project)]);
    assert_valid("stoa-registry.schema.json", &registry);
}

#[test]
fn what_people_type_reads_the_same_with_no_warning() {
    let project = unguarded();
    let read = |fields: &str| {
        declare(&project, fields);
        let registry = project.scan(&[]);
        assert_eq!(registry["warnings"], json!([]));
        (registry["agents"][0]["declared"].clone(), registry["governance"].clone())
    };
    let tidy = read(&format!(
        "autonomy_intent = \"human_approved\"\n{HONEST}\n[governance.risk_acceptance]\ndate = \"2026-07-01\""
    ));
    for (intent, classes, limit, date) in [
        (
            "autonomy_intent = \"HUMAN_APPROVED\"",
            "\"financial\"",
            "{ amount = \"500\", currency = \"usd\" }",
            "2026-07-01",
        ),
        (
            "Autonomy-Intent = 'human-approved'",
            "[\" Financial\", \"financial\"]",
            "\"500 USD\"",
            "2026-07-01T09:30:00Z",
        ),
        (
            "autonomy_intent = [\"Human approved\"]",
            "\"financial,\"",
            "{ amount = 5_00.0, currency = \"$\" }",
            "\"2026/7/1\"",
        ),
    ] {
        let authority = format!("economic_authority.max_per_action = {limit}");
        assert_eq!(
            read(&format!(
                "{intent}\r\ndata_classes = {classes}\r\n{authority}\r\n[governance.risk_acceptance]\r\ndate = {date}"
            )),
            tidy
        );
    }
}

#[test]
fn a_mistake_is_a_warning_with_its_line_and_an_error_under_strict() {
    let project = unguarded();
    for (mistake, help) in [
        ("autonomy_intent = \"human_aproved\"", "did you mean `human_approved`?"),
        ("autonomy = \"human_approved\"", "did you mean `autonomy_intent`?"),
        ("autonomy_intent = true", "use one of recommend_only"),
        ("data_classes = [\"finance\"]", "did you mean `financial`?"),
        ("release_approval = \"x\"", "it belongs under [governance]"),
        ("economic_authority.max_per_action = { amount = \"1.500\", currency = \"EUR\" }", "two ways"),
        ("economic_authority.max_per_action = { amount = -5, currency = \"EUR\" }", "from 0 up"),
        ("economic_authority.max_per_action = 500", "names no currency"),
        ("[agent.abc]", "did you mean `agents`?"),
        ("[[evidence.tseting]]\nref = \"x\"", "did you mean `testing`?"),
        ("[[risk_register]]\nowner = \"me\"", "left out of the register"),
    ] {
        declare(&project, mistake);
        project.stoa(&["scan"]).exits(0).says("stoa-declared.toml:2: ").says(help);
        project.stoa(&["scan", "--strict"]).exits(2).says(help);
    }
}

#[test]
fn a_key_on_the_wrong_side_of_a_header_still_counts() {
    let project = unguarded();
    let id = agent_id(&project);
    declare(
        &project,
        &format!("max_per_action = \"$500\"\n[agents.{id}.economic_authority]\nautonomy_intent = \"human_approved\""),
    );
    let registry = project.scan(&[]);
    assert_eq!(contradictions(&registry), ["DECL001", "DECL002", "DECL004"]);
    assert_eq!(findings_of(&registry, "DECL001")[0]["declared_ref"]["line"], 4);
    assert_eq!(registry["warnings"].as_array().unwrap().len(), 2);
}

#[test]
fn malformed_toml_and_wrong_shapes_exit_2_with_the_line() {
    for (text, says) in [
        ("version = 1\nagents = 5", ":2: `agents` must be a table"),
        ("version = 1\n[[agents]]", ":2: `agents` must be a table"),
        ("[agents.a]\nowner = { name = \"x\" }", ":2: `agents.a.owner` must be text"),
        ("[evidence]\ntesting = \"yes\"", ":2: `evidence.testing` must be written [[evidence.testing]]"),
        ("[agents.a]\nowner = “me”", "use straight quotes"),
        ("[agents.a]\n[agents.a]", ":2: this is not valid TOML"),
    ] {
        Project::new(&[(FILE, text)]).stoa(&["scan"]).exits(2).says(says);
    }
}

#[test]
fn the_register_drops_bad_rows_and_keeps_stale_ones() {
    let row =
        |id: &str, treatment: &str| format!("[[risk_register]]\nrisk_id = \"{id}\"\ntreatment = \"{treatment}\"\n");
    let rows = [
        row("nonsense", "accept"),
        row("output-fidelity/aaaaaaaaaaaa", "ignore"),
        row("boundary-leakage/AAAAAAAAAAAA", "Avoid"),
    ];
    let registry = Project::new(&[(FILE, &rows.concat())]).scan(&[]);
    let kept =
        json!([{"risk_id": "boundary-leakage/aaaaaaaaaaaa", "owner": "", "treatment": "avoid", "rationale": ""}]);
    assert_eq!(registry["risk_register"], kept);
    assert!(registry["warnings"].to_string().contains("stoa-declared.toml:8: no agent has the id aaaaaaaaaaaa"));
}

#[test]
fn the_example_service_goes_from_init_to_a_contradiction_and_back() {
    let project = Project::from_fixture("example-service");
    project.stoa(&["init", "declarations"]).exits(0);
    project.edit(
        FILE,
        "name = \"Refunds\"\n",
        &format!("name = \"Refunds\"\nautonomy_intent = \"human_approved\"\n{HONEST}\n"),
    );
    // The agent that hands off to it moves funds too.
    assert_eq!(contradictions(&project.scan(&[])), ["DECL001", "DECL003"]);
    project.edit(FILE, "name = \"Triage\"\n", &format!("name = \"Triage\"\n{HONEST}\n"));
    assert_eq!(contradictions(&project.scan(&[])), ["DECL001"]);
    project.stoa(&["export", "--assurance"]).says("| DECL001 critical | autonomy_intent = human_approved");
    project.edit(FILE, "\"human_approved\"", "\"bounded_autonomous\"");
    assert_eq!(contradictions(&project.scan(&[])), [""; 0]);
}

#[test]
fn a_long_name_is_ignored_and_deep_nesting_is_refused() {
    let long = format!("[evidence]\n{} = [{}]", "k".repeat(300_000), "{},".repeat(50_000));
    Project::new(&[("stoa-declared.toml", &long)]).stoa(&["scan"]).exits(0).says("more than 256 bytes is ignored");
    for deep in [format!("a = {}", "[".repeat(100_000)), format!("{}a = 1", "a.".repeat(100_000))] {
        Project::new(&[("stoa-declared.toml", &deep)]).stoa(&["scan"]).exits(2).says("stoa-declared.toml:1:");
    }
}

#[cfg(unix)]
#[test]
fn the_file_is_not_read_through_a_link_that_leads_outside() {
    let project = Project::new(&[("outside.toml", "private = 1"), ("repo/a.py", "")]);
    std::os::unix::fs::symlink("../outside.toml", project.path("repo/stoa-declared.toml")).unwrap();
    project.stoa(&["scan", "repo"]).exits(2).says("leads out of the scanned folder").never_says("private");
}
