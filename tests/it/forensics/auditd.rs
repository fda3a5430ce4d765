//! What an auditd log can contradict.

use serde_json::json;

use super::timeline;
use crate::support::Project;

const NOON: u32 = 1_782_900_000;

fn syscall(second: u32, serial: u32) -> String {
    let time = NOON + second;
    format!("type=SYSCALL msg=audit({time}.000:{serial}): arch=c000003e syscall=59 success=yes pid={serial}")
}

fn record(kind: &str, second: u32, serial: u32, fields: &str) -> String {
    format!("type={kind} msg=audit({}.000:{serial}): {fields}", NOON + second)
}

fn process(second: u32, serial: u32) -> String {
    format!("{}\n{}", syscall(second, serial), record("EXECVE", second, serial, r#"argc=1 a0="date""#))
}

fn project(log: &[String]) -> Project {
    let span = json!({
        "kind": "action", "span_id": "1", "agent_id": "a", "capability": "shell_execution", "start_ts": NOON + 50,
        "end_ts": NOON + 51, "attrs": {"command": "git push"},
    });
    Project::new(&[("spans.jsonl", &span.to_string()), ("audit.log", &log.join("\n"))])
}

/// The state of a `git push` in the 50th second.
fn state(log: &[String]) -> String {
    timeline(&project(log), &["spans.jsonl", "--witness", "audit.log"]).state("1").to_owned()
}

#[test]
fn a_log_contradicts_nothing_where_it_lost_records() {
    let around = |between: &[String], serial| state(&[&[process(10, 1)], between, &[process(90, serial)]].concat());
    assert_eq!(around(&[], 2), "CONTRADICTED");
    assert_eq!(around(&[], 3), "OBSERVED");
    // The loss is well after the call, and then too near it.
    assert_eq!(around(&[process(70, 2)], 9), "CONTRADICTED");
    assert_eq!(around(&[process(52, 2)], 9), "OBSERVED");
    // Only the record with the arguments is lost, or only the rest of them.
    assert_eq!(around(&[syscall(50, 2)], 3), "OBSERVED");
    assert_eq!(around(&[record("EXECVE", 50, 2, r#"argc=3 a0="sh" a1="-c""#)], 3), "OBSERVED");
}

#[test]
fn the_daemons_own_numbers_are_no_loss_and_a_change_of_rules_is_a_break() {
    let around = |between, serial| state(&[process(10, 1), between, process(90, serial)]);
    assert_eq!(around(record("DAEMON_ROTATE", 30, 7000, "op=rotate-logs"), 2), "CONTRADICTED");
    assert_eq!(around(record("USER_LOGIN", 30, 2, "res=success"), 3), "CONTRADICTED");
    assert_eq!(around(record("DAEMON_RESUME", 70, 7000, "op=resume-logging"), 2), "OBSERVED");
    let change = |second, serial, operation| record("CONFIG_CHANGE", second, serial, operation);
    let paused = format!("{}\n{}", change(30, 2, "op=remove_rule"), change(70, 3, "op=add_rule"));
    assert_eq!(around(paused, 4), "OBSERVED");
}

#[test]
fn records_may_be_out_of_order_and_among_those_of_other_events() {
    assert_eq!(state(&[process(10, 1), process(90, 3), process(80, 2)]), "CONTRADICTED");
    let log = [
        syscall(50, 1),
        syscall(50, 2),
        record("EXECVE", 50, 1, r#"argc=2 a0="git" a1_len=8 a1[0]=7075"#),
        record("EXECVE", 50, 2, r#"argc=1 a0="date""#),
        record("EXECVE", 50, 1, " a1[1]=7368"),
    ];
    let project = project(&log);
    assert_eq!(timeline(&project, &["spans.jsonl", "--witness", "audit.log"]).state("1"), "CORROBORATED");
    assert!(project.read("case/entities.jsonl").contains(r#""pid":"1""#));
}

#[test]
fn each_host_numbers_its_own_events() {
    let on = |host: &str, second, serial| process(second, serial).replace("type=", &format!("node={host} type="));
    let log = |last| [on("a", 10, 1), on("b", 11, 500), on("a", 90, 2), on("b", 91, last)];
    assert_eq!([501, 502].map(|last| state(&log(last))), ["CONTRADICTED", "OBSERVED"]);
}
