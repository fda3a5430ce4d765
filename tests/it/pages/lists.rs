//! `stoa agents`, `stoa findings` and `stoa show`, on `fixtures/pages/desk`.

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::support::{Project, Run, assert_valid, findings};

/// With its registry, in which the long name is `Ops`.
fn desk() -> Project {
    let project = Project::from_fixture("pages/desk");
    project.edit("desk.py", "Operations for the European warehouses and their night shift", "Ops");
    project.stoa(&["scan", "--no-html", "--json", "desk.json"]).exits(0);
    project
}

fn run(project: &Project, command: &str) -> Run {
    project.stoa(&command.split(' ').collect::<Vec<_>>())
}

fn ask(project: &Project, command: &str) -> Value {
    run(project, &format!("{command} desk.json --format json")).exits(0).json()
}

fn names(project: &Project, flags: &str) -> String {
    let listing = ask(project, &format!("agents {flags}"));
    let rows = listing["agents"].as_array().unwrap();
    let mut names: Vec<&str> = rows.iter().map(|row| row["agent"].as_str().unwrap()).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn approval_is_judged_on_the_capabilitys_own_paths_and_handoffs_count() {
    let project = desk();
    for (flags, expected) in [
        ("--can shell_execution", "Front Guarded Lobby Mixed Ops"),
        ("--can shell_execution --unapproved", "Front Lobby Ops"),
        ("--can Shell,payment-access --unapproved", "Front Lobby Ops Refunds"),
        ("--can shell --unapproved --include-tests", "Double Front Lobby Ops"),
        ("--can email_send --unapproved", "Depot Guarded Mixed"),
        ("--unapproved", "Depot Front Guarded Lobby Mixed Ops Refunds"),
        ("--level bounded,recommend-only", "Quiet Refunds"),
        ("--owner Payments", "Refunds"),
        ("--owner platform --level indeterminate", "Parcels"),
        ("--unjudged", "Parcels"),
        ("--can shell --unapproved --unjudged", "Depot Parcels"),
        ("--can email_send --unapproved --unjudged", "Parcels"),
    ] {
        assert_eq!(names(&project, flags), expected, "{flags}");
    }
}

#[test]
fn a_row_has_the_cap_and_the_approver_of_the_capability_that_was_asked_about() {
    let project = desk();
    let row = |flags: &str, name: &str| {
        let listing = ask(&project, &format!("agents {flags}"));
        assert_valid("stoa-agents.schema.json", &listing);
        listing["agents"].as_array().unwrap().iter().find(|row| row["agent"] == name).unwrap().clone()
    };
    let refunds = row("--unapproved", "Refunds");
    let fields = ["repository", "path", "line", "owner", "level", "cap", "approver", "gaps"].map(|key| &refunds[key]);
    let cap = "payment_access: amount > 500";
    assert_eq!(json!(fields), json!(["desk", "desk.py", 45, "payments", "bounded_autonomous", cap, null, 0]));
    assert_eq!(row("--can shell", "Guarded")["approver"], "shell_execution: desk.py:44");
    assert_eq!(row("--can email_send", "Guarded")["approver"], Value::Null);
    let path = &row("--can shell", "Lobby")["paths"][0];
    assert_eq!(json!([path["through"], path["tool"], path["site"]]), json!(["Ops", "run", "desk.py:10"]));
    assert_eq!(row("--unapproved", "Depot")["gaps"], 1);
}

#[test]
fn an_approved_handoff_hides_no_other_way_to_the_same_capability() {
    let project = desk();
    let more = r#"
second = Agent(name="Second", tools=[run])
confirmed = [ops.as_tool("a", "A", needs_approval=True), second.as_tool("b", "B", needs_approval=True)]
both = Agent(name="Both", tools=confirmed, handoffs=[depot])
round_about = Agent(name="RoundAbout", tools=[ops.as_tool("a", "A", needs_approval=True)], handoffs=[front])
either = Agent(name="Either", tools=[ops.as_tool("a", "A", needs_approval=True)], handoffs=[second])

@function_tool
def pay(charge: str):
    stripe.Refund.create(charge=charge)

payer = Agent(name="Payer", tools=[pay])
till = Agent(name="Till", tools=[payer.as_tool("p", "P", needs_approval=True)], handoffs=[refunds])
"#;
    project.write("desk.py", project.read("desk.py") + more);
    project.stoa(&["scan", "--no-html", "--json", "desk.json"]).exits(0);
    assert_eq!(names(&project, "--can shell --unapproved"), "Either Front Lobby Ops RoundAbout Second");
    let listing = ask(&project, "agents --unapproved");
    let path = |name: &str| {
        let path = &listing["agents"].as_array().unwrap().iter().find(|row| row["agent"] == name).unwrap()["paths"][0];
        json!([path["through"], path["guard"]])
    };
    assert_eq!([path("Either"), path("Till")], [json!(["Second", "unapproved"]), json!(["Refunds", "bounded"])]);
}

#[test]
fn the_table_ends_with_how_many_could_not_be_judged() {
    let project = desk();
    let table =
        run(&project, "agents desk.json --can shell --unapproved").says("1 agent under test paths left out").stdout;
    assert_eq!(table.lines().last(), Some("2 agents could not be judged; --unjudged lists them."));
    run(&project, "agents desk.json --can shell --format csv").says("2 agents could not be judged");
}

#[test]
fn a_slip_is_named_and_is_never_an_empty_answer() {
    let project = desk();
    run(&project, "agents --can shel_execution").exits(2).says("did you mean `shell_execution`?");
    run(&project, "agents --can payment").exits(2).says("payment_access or payment_read");
    run(&project, "agents desk.json --owner paymnets").says("did you mean `payments`?");
    run(&project, "findings desk.json --rule AI02").exits(2).says("unknown rule `AI02`");
    run(&project, "findings desk.json --agent Refnds").exits(2).says("did you mean");
    run(&project, "show 0123456789abcdef desk.json").exits(2).says("no finding or agent has the id");
    ["all/one.json", "all/two.json"].iter().for_each(|path| project.write(path, project.read("desk.json")));
    run(&project, "agents all").exits(2).says("all/*.json");
}

#[test]
fn repositories_of_one_name_are_told_apart_and_one_input_counts_once() {
    let project = desk();
    project.write("copy.json", project.read("desk.json"));
    let listing = ask(&project, "agents --owner payments copy.json ./desk.json");
    let rows = listing["agents"].as_array().unwrap();
    assert_eq!(json!(Vec::from_iter(rows.iter().map(|row| &row["repository"]))), json!(["desk (copy)", "desk (desk)"]));
    run(&project, "show Refunds desk.json copy.json").exits(0).says("In desk (copy):").says("In desk (desk):");
}

#[test]
fn findings_are_the_registrys_once_each_and_show_draws_one() {
    let project = desk();
    let all = ask(&project, "findings");
    assert_valid("stoa-findings.schema.json", &all);
    assert_eq!(all["findings"].as_array().unwrap().len(), findings(&project.read_json("desk.json")).len());
    let column = |flags: &str, key: &str| {
        let listing = ask(&project, &format!("findings {flags}"));
        let mut values = Vec::from_iter(listing["findings"].as_array().unwrap().iter().map(|row| row[key].to_string()));
        values.sort();
        values.dedup();
        values.join(" ").replace('"', "")
    };
    assert_eq!(column("--severity high", "severity"), "critical high");
    assert_eq!(column("--rule decl001,AI002 --agent Double", "path"), "tests/test_desk.py");
    assert_eq!(column("--rule DECL001", "agents"), "[Refunds]");

    let flow = &ask(&project, "findings --rule AI002 --agent Ops")["findings"][0];
    let fingerprint = flow["fingerprint"].as_str().unwrap();
    assert!(flow["agents_in_same_file"].as_array().unwrap().contains(&json!("Quiet")));
    let shown = run(&project, &format!("show {} desk.json", &fingerprint[..8])).exits(0);
    shown.says("critical[AI002]").says("def run(command: str):").says("^^ sink").says(fingerprint);

    project.stoa(&["dismiss", fingerprint, "--reason", "Reviewed", "--by", "Ann"]).exits(0);
    run(&project, "findings").never_says(fingerprint).says("1 suppressed finding left out");
    run(&project, "findings --include-suppressed").says(fingerprint);
    run(&project, &format!("show {fingerprint} .")).says("suppressed: dismissed by Ann: Reviewed");
}

#[test]
fn output_fits_the_terminals_width() {
    let project = desk();
    let fingerprint = ask(&project, "findings --rule AI002")["findings"][0]["fingerprint"].clone();
    for width in [40, 80, 200] {
        for command in [&["agents"][..], &["findings"], &["show", "Depot"], &["show", fingerprint.as_str().unwrap()]] {
            let mut command = project.command(&[command, &["desk.json"]].concat());
            let text = Run::of(command.env("COLUMNS", width.to_string())).exits(0).stdout;
            assert!(text.contains("desk.py:") && text.lines().all(|line| line.width() <= width), "{text}");
        }
    }
}

#[test]
fn text_stays_text_in_a_spreadsheet_and_a_terminal() {
    let project = desk();
    let mut registry = project.read_json("desk.json");
    registry["agents"][0]["label"] = json!("=cmd|'/c calc'!A1,\"é\"\n\u{1b}[2J");
    project.write("desk.json", registry.to_string());
    let csv = run(&project, "agents desk.json --format csv").exits(0).stdout;
    assert!(csv.starts_with("\u{feff}repository,agent,path,line,owner,level,reach,") && csv.lines().count() == 10);
    assert!(csv.contains(r#"desk,"'=cmd|'/c calc'!A1,""é"" \u{1b}[2J",desk.py,47,"'@platform","#), "{csv}");
    for command in ["agents", "findings", "findings --format csv", "show depot"] {
        let mut command = project.command(&[command.split(' ').collect(), vec!["desk.json"]].concat());
        Run::of(command.env("CLICOLOR_FORCE", "1")).exits(0).never_says("\u{1b}[2J");
    }
}

#[test]
fn an_agent_in_ci_says_who_can_start_it() {
    let workflow = r#"
on: issues
permissions: {contents: write}
jobs:
  triage:
    runs-on: ubuntu-latest
    steps:
      - uses: anthropics/claude-code-action@v1
        with:
          prompt: "Triage ${{ github.event.issue.body }}"
          github_token: ${{ secrets.GITHUB_TOKEN }}
          allowed_non_write_users: "*"
          claude_args: --allowedTools Bash
"#;
    let project = Project::new(&[(".github/workflows/triage.yml", workflow)]);
    let row = &run(&project, "agents --can shell --unapproved --format json").exits(0).json()["agents"][0];
    assert_eq!(row["anyone_can_start"], true);
    run(&project, &format!("show {}", row["id"].as_str().unwrap()))
        .says("anyone, through issues")
        .says("writes contents");
    project.edit(".github/workflows/triage.yml", "allowed_non_write_users: \"*\"", "");
    assert_eq!(run(&project, "agents --format json").json()["agents"][0]["anyone_can_start"], false);
}
