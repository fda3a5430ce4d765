//! Calls and runs that several spans describe.

use serde_json::{Value, json};

use super::{BILLING, OPERATOR, analysed, lines, otlp, run_of, tool};

fn with(mut attributes: Value, key: &str, value: &str) -> Value {
    attributes[key] = json!(value);
    attributes
}

/// The billing agent's summary, for spans below its run. Each has its number from 2 as its id, and is given its parent's.
fn below_run(spans: &[(usize, Value)]) -> Value {
    let span = |(index, (parent, attributes)): (usize, &(usize, Value))| {
        otlp("t", &(index + 2).to_string(), &parent.to_string(), attributes.clone())
    };
    let spans: Vec<Value> = spans.iter().enumerate().map(span).chain([otlp("t", "1", "", run_of("billing"))]).collect();
    analysed(&lines(&spans))["agents"][BILLING].take()
}

#[test]
fn the_layers_of_one_call_count_once_and_pool_what_they_know() {
    let billing = below_run(&[
        (1, with(tool("mcp__bank__refund"), "stoa.approval.approved_by", "on-call")),
        (2, json!({"http.route": "/mcp"})),
        (3, with(tool("refund"), "gen_ai.tool.call.arguments", r#"{"amount": 7, "currency": "USD"}"#)),
        (4, tool("refund")),
    ]);
    assert_eq!([&billing["high_impact_actions"], &billing["high_impact_approved"]], [1, 1]);
    assert_eq!(billing["window_total_amounts"], json!({"USD": 7.0}));
}

#[test]
fn a_second_inner_call_another_tool_and_a_loop_of_parents_lose_no_action() {
    let actions = |spans: &[(usize, Value)]| below_run(spans)["high_impact_actions"].clone();
    assert_eq!(actions(&[(1, tool("refund")), (2, tool("refund")), (2, tool("refund"))]), 2);
    assert_eq!(actions(&[(1, tool("search")), (2, tool("refund"))]), 1);
    assert_eq!(actions(&[(1, tool("refund")), (2, run_of("billing")), (3, tool("refund"))]), 2);
    assert_eq!(actions(&[(3, tool("refund")), (2, tool("refund"))]), 2);
}

#[test]
fn a_workflow_is_no_agent_but_a_run_with_no_agent_inside_stays_unbound() {
    let workflow = otlp("t", "1", "", json!({"openinference.span.kind": "AGENT"}));
    let unbound = |spans: &[Value]| analysed(&lines(spans))["unmatched_agents"].as_array().unwrap().len();
    assert_eq!(unbound(&[workflow.clone(), otlp("t", "2", "1", run_of("billing"))]), 0);
    assert_eq!(unbound(&[workflow]), 1);
}

#[test]
fn an_agent_inside_a_tool_is_known_by_its_own_tools() {
    let inherited = |name| with(tool(name), "metadata", r#"{"lc_agent_name": "billing"}"#);
    let restarts = |parent| {
        let spans = [otlp("t", "1", "", inherited("search")), otlp("t", "2", parent, inherited("restart"))];
        let analysis = analysed(&lines(&spans));
        [BILLING, OPERATOR].map(|id| analysis["agents"][id]["tool_counts"]["restart"].as_u64())
    };
    assert_eq!([restarts("1"), restarts("")], [[None, Some(1)], [Some(1), None]]);
}

#[test]
fn arguments_may_be_a_map() {
    let mut batch = otlp("t", "1", "", tool("refund"));
    let members = json!([
        {"key": "items", "value": {"arrayValue": {"values": [{"kvlistValue": {"values": [{"key": "amount", "value": {"intValue": 1}}]}}]}}},
        {"key": "amount", "value": {"doubleValue": 9.5}},
        {"key": "currency", "value": {"stringValue": "eur"}},
    ]);
    let attributes = batch["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["attributes"].as_array_mut().unwrap();
    attributes.push(json!({"key": "gen_ai.tool.call.arguments", "value": {"kvlistValue": {"values": members}}}));
    assert_eq!(analysed(&lines(&[batch]))["agents"][BILLING]["window_total_amounts"], json!({"EUR": 9.5}));
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let analysis = analysed(&lines(&[otlp("t", "1", "", run_of("opperator"))]));
    assert_eq!(analysis["unmatched_agents"][0]["suggested_matches"][0]["agent_id"], OPERATOR);
}
