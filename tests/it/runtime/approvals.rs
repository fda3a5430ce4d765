//! What is an approval, and what only looks like one.

use serde_json::{Value, json};

use super::{BILLING, analysed, lines, otlp, stoa_trace, tool};

fn approved(traces: &str) -> u64 {
    let billing = &analysed(traces)["agents"][BILLING];
    assert_ne!(billing["high_impact_actions"], 0);
    billing["high_impact_approved"].as_u64().unwrap()
}

fn naming(id: &str) -> Value {
    json!({"capability": "payment_access", "approval_span_id": id})
}

#[test]
fn an_approval_that_states_a_no_or_names_nobody_is_none() {
    let statements = [
        (json!({"approved_by": "on-call"}), 1),
        (json!({"method": "chat"}), 1),
        (json!({"approved": true, "approved_by": null}), 1),
        (json!({"approved": false, "method": "chat"}), 0),
        (json!({"approved_by": "on-call", "decision": "Rejected"}), 0),
        (json!({"approved_by": "on-call", "status": "pending"}), 0),
        (json!({"approved_by": null, "method": "chat"}), 0),
        (json!({"approved_by": "service", "method": "auto"}), 0),
        (json!({"approved_by": "none"}), 0),
    ];
    for (statement, expected) in statements {
        let own = json!({"capability": "payment_access", "approval": statement});
        let apart = [naming("1"), json!({"kind": "approval", "approval": statement})];
        let mut flat = json!({"stoa.agent_id": BILLING, "stoa.capability": "payment_access"});
        let mut whole = flat.clone();
        whole["stoa.approval"] = json!(statement.to_string());
        for (key, value) in statement.as_object().unwrap() {
            flat[format!("stoa.approval.{key}")] = if value.is_null() { json!("") } else { value.clone() };
        }
        let [flat, whole] = [flat, whole].map(|attributes| lines(&[otlp("t", "1", "", attributes)]));
        let forms = [stoa_trace(&[own]), stoa_trace(&apart), flat, whole];
        assert_eq!(forms.map(|traces| approved(&traces)), [expected; 4], "{statement}");
    }
}

#[test]
fn an_approval_span_counts_only_with_a_status_that_says_yes() {
    for (status, expected) in [("Approved", 1), ("refused", 0), ("pending", 0), ("expired", 0), ("escalated", 0)] {
        let named = [naming("1"), json!({"kind": "approval", "status": status})];
        let child = [json!({"tool": "refund"}), json!({"kind": "approval", "status": status, "parent_span_id": "0"})];
        assert_eq!([named, child].map(|spans| approved(&stoa_trace(&spans))), [expected; 2], "{status}");
    }
}

#[test]
fn a_span_that_states_an_approval_is_one_though_it_names_its_agent() {
    let approval = json!({"gen_ai.agent.name": "billing", "stoa.approval.approved_by": "on-call"});
    assert_eq!(approved(&lines(&[otlp("t", "1", "", tool("refund")), otlp("t", "2", "1", approval)])), 1);
}

#[test]
fn an_action_is_not_approved_by_itself_by_another_action_or_by_a_refusal_in_another_trace() {
    assert_eq!(approved(&stoa_trace(&[naming("0")])), 0);
    assert_eq!(approved(&stoa_trace(&[naming("1"), naming("0")])), 0);
    let elsewhere = |status| [naming("1"), json!({"kind": "approval", "trace_id": "u", "status": status})];
    assert_eq!(["ok", "denied"].map(|status| approved(&stoa_trace(&elsewhere(status)))), [1, 0]);
}
