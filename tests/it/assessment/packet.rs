//! What the packet says of decisions, of several repositories, and of things that it once said two ways.

use serde_json::{Value, json};

use super::AGENTS;
use crate::support::{Project, assert_valid, findings_of};

fn packet(project: &Project, inputs: &[&str]) -> Value {
    project.stoa(&[&["export", "--assurance", "--format", "json"], inputs].concat()).exits(0).json()
}

#[test]
fn it_names_each_critical_finding_and_who_accepted_what_and_why() {
    let project = Project::new(&[("shop/team.py", AGENTS), ("idle/plain.py", "total = 1\n")]);
    let fingerprint = findings_of(&project.scan(&["shop"]), "AI002")[0]["fingerprint"].clone();
    let critical = &packet(&project, &["shop"])["critical_findings"];
    assert_eq!(
        json!([critical[0]["fingerprint"], critical[0]["agents"], critical[1]]),
        json!([fingerprint, ["Ops"], null])
    );

    let dismiss = ["dismiss", fingerprint.as_str().unwrap(), "--path", "shop", "--expires", "2999-01-31"];
    project.stoa(&[&dismiss[..], &["--by", "Ann", "--reason", "Sandboxed: see the runbook"]].concat()).exits(0);
    let approve = ["approve", "shop", "--agent", "ops", "--capability", "shell_execution"];
    project.stoa(&[&approve[..], &["--by", "Bo", "--reason", "On-call needs it"]].concat()).exits(0);
    let page = project.stoa(&["export", "--assurance", "shop", "idle"]).exits(0);
    let page =
        page.says("# Assurance packet: 2 repositories").says("| shop | not recorded | 2 | 1 | 0 | 0 | 0 | 1 | 1 |");
    let page = page.says("| Ops | capability shell_execution | Bo | ").says(" | On-call needs it | active |");
    page.says("| team.py:10 | Ann | ").says(" until 2999-01-31 | Sandboxed: see the runbook |").says("packet: idle");

    // A registry holds its dismissals, and no approvals.
    project.stoa(&["scan", "shop", "--no-html", "--json", "shop.json"]).exits(0);
    let both = packet(&project, &["shop.json", "idle"]);
    both["packets"].as_array().unwrap().iter().for_each(|one| assert_valid("assurance-packet.schema.json", one));
    let dismissed = ["dismissed_by", "expires", "reason"].map(|key| &both["packets"][0]["dismissed_findings"][0][key]);
    assert_eq!(json!(dismissed), json!(["Ann", "2999-01-31", "Sandboxed: see the runbook"]));
    assert_eq!(json!([0, 1].map(|at| &both["packets"][at]["approved_drift"])), json!([null, []]));

    project.edit("shop/team.py", "shell=True", "shell=True, cwd=\"/\"");
    assert_eq!(packet(&project, &["shop"])["approved_drift"][0]["status"], "stale");
}

#[test]
fn a_named_model_is_a_foundation_model_and_parsing_a_response_is_no_input_validation() {
    let code = r#"
import requests
from agents import Agent, function_tool
from checks import on_topic
from pydantic import BaseModel

class Forecast(BaseModel):
    degrees: int

@function_tool
def weather(city: str):
    return Forecast.model_validate(requests.get("https://weather.example.com", timeout=5).json())

checked = Agent(name="Checked", model="house-model", tools=[weather], input_guardrails=[on_topic])
plain = Agent(name="Plain", model="house-model", tools=[weather])
"#;
    let areas = &packet(&Project::new(&[("app.py", code)]), &[])["areas"];
    let models = &areas["dependencies"]["agents"][0]["fields"]["foundation_models"]["evidence"]["value"];
    assert!(models.as_array().unwrap().contains(&json!("house-model")));
    let statuses = [0, 1].map(|at| &areas["technical_controls"]["agents"][at]["fields"]["input_validation"]["status"]);
    assert_eq!(statuses, ["scanned", "not_provided"]);
}

#[test]
fn an_agent_that_hands_off_to_a_payment_has_that_money_action() {
    let packet = packet(&Project::from_fixture("example-service"), &[]);
    let agents = packet["areas"]["economic_authority"]["agents"].as_array().unwrap();
    let triage = agents.iter().find(|agent| agent["name"] == "triage_agent").unwrap();
    let action = triage["fields"]["money_actions"]["evidence"]["value"][0].as_str().unwrap();
    assert!(action.starts_with("through Refunds (guard amount_usd > ") && action.ends_with("no approval observed)"));
}
