//! A team's own library files: the stub, and the warnings about a file that does less than it seems to.

use crate::deployed::{level, warnings};
use crate::support::Project;

const APP: &str = r#"from ledger import Client
from agents import Agent, function_tool

@function_tool
def pay(to: str, amount: int):
    return Client().transfer(to, amount).get("id")

desk = Agent(name="Desk", tools=[pay])
"#;
const STUB: &str = "stoa-libraries/ledger.toml";

fn described(header: &str, paths: &[&str]) -> Project {
    let rows: String =
        paths.iter().map(|path| format!("[[call]]\npath = \"{path}\"\neffect = \"payment_access\"\n")).collect();
    let file = format!("name = \"Ledger\"\nlanguage = \"python\"\n{header}\n{rows}");
    Project::new(&[("app.py", APP), ("stoa.toml", "[libraries]\npaths = \"ledger.toml\"\n"), ("ledger.toml", &file)])
}

#[test]
fn a_stub_closes_no_gap_until_someone_says_what_a_call_does() {
    let project = Project::new(&[("app.py", APP), ("stoa.toml", "# Ours.\nfail_on = \"none\"\n")]);
    let gaps = || project.stoa(&["gaps", "--format", "json"]).exits(0).json()["summary"]["gaps"].clone();
    let before = gaps();
    project.stoa(&["init", "library", "ledger"]).exits(0).says("3 observed calls");
    assert!(project.read("stoa.toml").starts_with("# Ours.\n"));
    let registry = project.scan(&[]);
    assert_eq!((level(&registry["agents"][0]), warnings(&registry), gaps()), ("indeterminate", String::new(), before));

    project.edit(STUB, "transfer\"\nunknown = true", "transfer\"\neffect = \"payment_access\"");
    project.edit(STUB, "\nunknown = true", "");
    assert_eq!((level(&project.scan(&[])["agents"][0]), gaps()), ("unrestricted_autonomous", 0.into()));
}

#[test]
fn a_stub_replaces_no_file_and_needs_an_observed_call() {
    let project = Project::new(&[("app.py", APP), (STUB, "ours")]);
    project.stoa(&["init", "library", "ledger"]).exits(2).says("--force");
    project.stoa(&["init", "library", "ledger", "--out", "-"]).exits(0).says("path = \"ledger.Client().transfer\"");
    assert_eq!(project.read(STUB), "ours");
    project.stoa(&["init", "library", "leger"]).exits(2).says("did you mean `ledger`?");
    project.stoa(&["init", "library", "led"]).exits(2).says("no call into `led`");
    project.stoa(&["init", "library", ""]).exits(2);
}

#[test]
fn stubs_are_written_for_either_language_and_for_a_host() {
    let chat = "import ledger from 'ledger';\nimport { generateText, tool } from 'ai';\n\
        const pay = tool({ execute: ({ to }) => ledger.pay(to) });\n\
        const file = tool({ execute: ({ to }) => fetch('https://api.example.com/x', { method: 'POST', body: to }) });\n\
        export const chat = (prompt) => generateText({ prompt, tools: { pay, file } });\n";
    let project = Project::new(&[("app.py", APP), ("chat.ts", chat)]);
    project.stoa(&["init", "library", "ledger"]).exits(2).says("--language");
    project.stoa(&["init", "library", "ledger", "--language", "typescript"]).exits(0).says("1 observed call");
    project.stoa(&["init", "library", "api.example.com"]).exits(0).never_says("[libraries]");
    project.stoa(&["show", "chat", "."]).exits(0).says("service_write").says("ledger.pay").never_says("warning");
}

#[test]
fn a_row_that_matches_nothing_is_a_warning_with_the_nearest_call() {
    let warned = |paths: &[&str]| warnings(&described("packages = \"ledger\"", paths).scan(&[]));
    let nearest = "matches no observed call; the nearest is `ledger.Client().transfer`";
    assert!(
        warned(&["ledger.Client.transfer"]).starts_with(&format!("ledger.toml:5: `ledger.Client.transfer` {nearest}"))
    );
    assert!(warned(&["ledger.Client().{tranfser,refund}"]).contains(&format!("`ledger.Client().tranfser` {nearest}")));
    assert!(warned(&["ledger.send", "ledger.wire"]).ends_with("Other paths that match nothing: 1."));
    // The project need not use all of its library.
    assert_eq!(warned(&["ledger.Client().{transfer,refund}", "ledger.Client().close_account"]), "");
}

#[test]
fn a_file_that_is_not_applied_says_why() {
    let misnamed = described("packages = \"acme_ledger\"", &[]).scan(&[]);
    assert!(warnings(&misnamed).starts_with("ledger.toml:3: no scanned file imports `acme_ledger`"));

    let project = described("packages = \"ledger\"", &["ledger.Client().transfer"]);
    project.write("pyproject.toml", "[project]\nname = \"acme-ledger\"\n");
    project.write("ledger/__init__.py", "class Client:\n    def transfer(self, to, amount):\n        return {}\n");
    assert!(
        warnings(&project.scan(&[])).contains("`ledger` is read from ledger/__init__.py as this project's own code")
    );
    project.edit("ledger.toml", "packages", "distributions = \"acme-ledger\"\npackages");
    let registry = project.scan(&[]);
    assert_eq!((level(&registry["agents"][0]), &*warnings(&registry)), ("unrestricted_autonomous", ""));
}
