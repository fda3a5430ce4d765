//! The overlay: `stoa runtime analyze | map | merge | baseline | drift`, `scan --with-runtime` and `init runtime`.

mod approvals;
mod files;
mod frameworks;
mod layers;

use crate::support::{Project, assert_valid, findings_of, fixture};
use serde_json::{Value, json};

const BILLING: &str = "aaaaaaaaaaaa";
const OPERATOR: &str = "bbbbbbbbbbbb";
const CODER: &str = "cccccccccccc";

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// A `stoa-trace/1.0` file. Each span is by default an action of the billing agent, with its index as its id.
fn stoa_trace(spans: &[Value]) -> String {
    let mut records = vec![json!({"kind": "header", "schema": "stoa-trace/1.0"})];
    for (index, fields) in spans.iter().enumerate() {
        let mut span = json!({
            "kind": "action", "trace_id": "t", "span_id": index.to_string(), "agent_id": BILLING,
            "start_ts": "2026-07-01T10:00:00Z", "end_ts": "2026-07-01T10:00:01Z", "status": "ok",
        });
        span.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        records.push(span);
    }
    lines(&records)
}

fn payment(amount: f64, currency: &str, time: &str) -> Value {
    json!({"capability": "payment_access", "amount": {"amount": amount, "currency": currency}, "start_ts": time})
}

/// One OTLP batch of one span.
fn otlp(trace: &str, id: &str, parent: &str, attributes: Value) -> Value {
    let typed =
        |value: &Value| if value.is_string() { json!({"stringValue": value}) } else { json!({"doubleValue": value}) };
    let attributes =
        attributes.as_object().unwrap().iter().map(|(key, value)| json!({"key": key, "value": typed(value)}));
    json!({"resourceSpans": [{"scopeSpans": [{"spans": [{
        "traceId": trace, "spanId": id, "parentSpanId": parent, "name": "span", "attributes": attributes.collect::<Vec<_>>(),
        "startTimeUnixNano": "1782900000000000000", "endTimeUnixNano": 1782900001000000000u64, "status": {},
    }]}]}]})
}

fn tool(name: &str) -> Value {
    json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name})
}

fn run_of(name: &str) -> Value {
    json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name})
}

fn desk(traces: &str) -> Project {
    let project = Project::from_fixture("runtime/desk");
    project.write("traces/a.jsonl", traces);
    project
}

fn output(project: &Project, command: &str) -> Value {
    project.stoa(&["runtime", command, "traces", "--registry", "registry.json", "--out", "-"]).exits(0).json()
}

fn merged(traces: &str) -> Value {
    output(&desk(traces), "merge")
}

fn analysed(traces: &str) -> Value {
    let analysis = output(&desk(traces), "analyze");
    assert_valid("runtime-analysis.schema.json", &analysis);
    analysis
}

fn rules(registry: &Value, agent: usize) -> Vec<&str> {
    registry["agents"][agent]["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["rule_id"].as_str().unwrap())
        .collect()
}

#[test]
fn each_rule_cites_its_span_and_its_declaration() {
    let registry =
        merged(&stoa_trace(&[payment(900.0, "usd", "2026-07-01T10:00:00Z"), json!({"capability": "email_send"})]));
    assert_valid("stoa-registry.schema.json", &registry);
    assert_eq!(rules(&registry, 0), ["RT001", "RT002", "RT003"]);
    assert_eq!(rules(&registry, 1), ["RT004"]);
    assert_eq!(rules(&registry, 2), [""; 0]);
    let oversight = findings_of(&registry, "RT001")[0];
    assert_eq!(oversight["trace_ref"], json!({"file": "a.jsonl", "line": 2, "span_id": "0"}));
    assert_eq!(oversight["declared_ref"]["key"], format!("agents.\"{BILLING}\".autonomy_intent"));
    assert_eq!((&oversight["confidence"], &oversight["crosswalk"]["eu_ai_act"]), (&json!("high"), &json!("Art. 14")));
    assert_eq!(findings_of(&registry, "RT003")[0]["trace_ref"]["line"], 3);
    assert_eq!([0, 1].map(|agent| &registry["agents"][agent]["liveness_state"]), ["active", "idle"]);
    assert_eq!(
        (&registry["runtime"]["rt_findings"], &registry["summary"]["findings"]["critical"]),
        (&json!(4), &json!(0))
    );
}

#[test]
fn an_approval_counts_in_every_form_unless_it_was_denied() {
    let approved = [
        json!({"capability": "payment_access", "approval_span_id": "1"}),
        json!({"kind": "approval", "capability": "payment_access", "amount": {"amount": 900, "currency": "USD"}}),
        json!({"capability": "payment_access", "approval": {"approved_by": "on-call", "method": "chat"}}),
        json!({"kind": "tool_call", "tool": "refund"}),
        json!({"kind": "approval", "parent_span_id": "3"}),
        json!({"kind": "tool_call", "tool": "refund"}),
        json!({"capability": "payment_access", "parent_span_id": "5", "approval_span_id": "1"}),
    ];
    let registry = merged(&stoa_trace(&approved));
    assert_eq!(rules(&registry, 0), ["RT005"]);
    assert_eq!(registry["agents"][0]["runtime_evidence"]["high_impact_actions"], 4);

    let dangling = merged(&stoa_trace(&approved[..1]));
    assert_eq!(
        [&registry, &dangling].map(|registry| &findings_of(registry, "RT005")[0]["confidence"]),
        ["high", "medium"]
    );

    let denied = [approved[0].clone(), json!({"kind": "approval", "status": "denied"})];
    assert_eq!(rules(&merged(&stoa_trace(&denied)), 0), ["RT001"]);
}

#[test]
fn amounts_are_summed_exactly_per_currency_and_utc_day() {
    let breaches = |payments: &[Value]| findings_of(&merged(&stoa_trace(payments)), "RT002").len();
    let at = |time| payment(400.0, "USD", time);
    let (morning, next_day) = ("2026-07-01T08:00:00Z", "2026-07-01T23:30:00-02:00");
    assert_eq!(breaches(&[at(morning), at(morning), at(next_day), payment(900.0, "EUR", morning)]), 0);
    assert_eq!(breaches(&[at(morning), at(morning), at("2026-07-02T01:30:00+02:00")]), 1);
    assert_eq!(breaches(&vec![payment(0.1, "USD", morning); 10_000]), 0);
    assert_eq!(breaches(&[payment(501.0, "USD", morning), payment(900.0, "EUR", morning)]), 1);
}

#[test]
fn ordinary_spans_bind_by_an_ancestors_name_and_take_capabilities_from_the_scan() {
    let mut refund = tool("refund");
    refund["gen_ai.tool.call.arguments"] = json!(r#"{"note": "PRIVATE", "amount": 900, "currency": "usd"}"#);
    let registry = merged(&lines(&[
        otlp("t", "4", "3", tool("search")),
        otlp("t", "3", "2", json!({"http.route": "/"})),
        otlp("t", "5", "1", refund),
        otlp("t", "2", "1", run_of("operator")),
        otlp("t", "1", "", run_of("billing-desk")),
    ]));
    let evidence = &registry["agents"][0]["runtime_evidence"];
    assert_eq!(evidence["capability_counts"], json!({"payment_access": 1}));
    assert_eq!(evidence["observed_integrations"], json!(["stripe"]));
    assert_eq!(evidence["delegations_to"], json!([OPERATOR]));
    assert_eq!(registry["agents"][1]["runtime_evidence"]["tool_counts"], json!({"search": 1}));
    let oversight = findings_of(&registry, "RT001")[0];
    assert_eq!(oversight["confidence"], "medium");
    assert!(oversight["message"].as_str().unwrap().contains("cannot show approval"));
    assert_eq!(findings_of(&registry, "RT002")[0]["confidence"], "medium");
    assert!(!registry.to_string().contains("PRIVATE"));
}

#[test]
fn a_tool_binds_its_trace_only_when_one_agent_holds_it() {
    let chat = json!({"openinference.span.kind": "LLM", "llm.model_name": "m", "llm.provider": "aws"});
    let traces = lines(&[
        otlp("t", "1", "", chat),
        otlp("t", "2", "", json!({"openinference.span.kind": "TOOL", "tool.name": "restart"})),
        otlp("t", "3", "", tool("search")),
        otlp("u", "1", "", tool("search")),
        otlp("v", "1", "2", tool("refund")),
        otlp("v", "2", "", run_of("another service")),
    ]);
    let analysis = analysed(&traces);
    assert_eq!(analysis["agents"][OPERATOR]["span_count"], 3);
    assert_eq!(analysis["agents"][OPERATOR]["observed_providers"], json!(["bedrock"]));
    assert_eq!(analysis["no_runtime_evidence"], json!([BILLING, CODER]));
    assert_eq!([0, 1].map(|group| &analysis["unmatched_agents"][group]["key"]), ["name:another service", "unnamed"]);
    desk(&traces)
        .stoa(&["runtime", "map", "traces", "--registry", "registry.json"])
        .exits(0)
        .says("may be aaaaaaaaaaaa");
    assert_eq!(findings_of(&merged(&traces), "RT001")[0]["confidence"], "low");
}

#[test]
fn ids_aliases_and_hints_bind_and_an_unknown_id_does_not() {
    let hint = |module| json!({"agent_id": null, "agent_hint": {"module": module, "qualname": "operator"}});
    let analysis = analysed(&stoa_trace(&[
        json!({"agent_id": "000000000000"}),
        hint("desk"),
        json!({"agent_id": null, "parent_span_id": "1"}),
        hint("elsewhere"),
        json!({"agent_id": "ffffffffffff", "tool": "refund"}),
    ]));
    assert_eq!([BILLING, OPERATOR].map(|id| &analysis["agents"][id]["span_count"]), [1, 2]);
    assert_eq!(
        [0, 1].map(|group| &analysis["unmatched_agents"][group]["key"]),
        ["elsewhere:operator", "unknown-id:ffffffffffff"]
    );
}

#[test]
fn stoa_attributes_mean_what_the_fields_mean_in_an_indented_file_too() {
    let attributes = json!({
        "stoa.agent_id": BILLING, "stoa.capability": "payment_access", "stoa.amount.amount": 900, "stoa.amount.currency": "USD",
    });
    let indented = format!("\u{feff}{:#}", otlp("t", "1", "", attributes)).replace('\n', "\r\n");
    let registry = merged(&indented);
    assert_eq!(rules(&registry, 0), ["RT001", "RT002"]);
    let oversight = findings_of(&registry, "RT001")[0];
    assert_eq!(oversight["confidence"], "high");
    assert!(
        indented.lines().nth(oversight["trace_ref"]["line"].as_u64().unwrap() as usize - 1).unwrap().contains("spanId")
    );
}

#[test]
fn bad_lines_are_located_and_a_repeated_span_counts_once() {
    let trace = stoa_trace(&[json!({}), json!({"amount": {"amount": "1.200,50", "currency": "EUR"}})]);
    let project = desk("");
    project.write(
        "traces/a.jsonl",
        [b"{\"kind\": \"act\n\xff\n\n", trace.as_bytes(), b"[1]\n{\"kind\": \"dance\"}"].concat(),
    );
    project.write("traces/deeper/again", &trace);
    project.write("traces/notes.txt", "no trace");
    project.write("traces/old.jsonl.zst", b"\x28\xb5\x2f\xfd");
    let header = &output(&project, "analyze")["header"];
    assert_eq!(["files_read", "files_skipped", "bad_lines", "duplicate_spans"].map(|key| &header[key]), [2, 2, 4, 2]);
    assert_eq!([0, 1, 2, 3].map(|index| &header["bad_line_locations"][index]["line"]), [1, 2, 7, 8]);
    project
        .stoa(&["runtime", "analyze", "traces"])
        .exits(0)
        .says("2 spans")
        .says("a.jsonl:7")
        .says("unpack it")
        .says("a.jsonl:6: the amount");
    project.stoa(&["runtime", "analyze", "nowhere"]).exits(2).says("nowhere");
}

#[test]
fn transcripts_bind_to_the_agent_built_on_their_sdk() {
    let transcripts = fixture("runtime/transcripts");
    let arguments = ["runtime", "merge", transcripts.to_str().unwrap(), "--registry", "registry.json", "--out", "-"];
    let registry = desk("").stoa(&arguments).exits(0).never_says("PRIVATE").json();
    // One of the five commands was refused.
    assert_eq!(
        registry["agents"][2]["runtime_evidence"]["capability_counts"],
        json!({"filesystem_write": 1, "shell_execution": 4})
    );
    assert_eq!(rules(&registry, 2), ["RT003"]);
    assert_eq!(registry["runtime"]["unmatched_agents"], 1);
}

#[test]
fn the_proxy_dimensions_are_judged_from_the_spans() {
    let exposures = |models: &[&str], errors: usize| {
        let call = |index: usize| json!({"kind": "llm_call", "model": models.get(index), "status": if index < errors { "error" } else { "ok" }});
        let registry = merged(&stoa_trace(&(0..50).map(call).collect::<Vec<_>>()));
        let dimensions = &registry["agents"][0]["dimension_assessment"]["dimensions"];
        assert_eq!(
            (&dimensions[0]["assessability"], &dimensions[1]["evidence_window"]["span_count"]),
            (&json!("runtime"), &json!(50))
        );
        assert_eq!(registry["agents"][1]["dimension_assessment"]["dimensions"][0]["assessability"], "proxy");
        [0, 1].map(|index| dimensions[index]["exposure"].as_str().unwrap().to_owned())
    };
    assert_eq!(exposures(&["gpt-4o-2024-08-06"], 0), ["low", "low"]);
    assert_eq!(exposures(&["gpt-4o"], 1), ["moderate", "moderate"]);
    assert_eq!(exposures(&["gpt-4o", "o3"], 5), ["elevated", "elevated"]);
}

#[test]
fn a_merge_replaces_the_one_before() {
    let project = desk(&stoa_trace(&[payment(900.0, "USD", "2026-07-01T10:00:00Z")]));
    project.write("other/a.jsonl", stoa_trace(&[json!({"agent_id": OPERATOR})]));
    let once = output(&project, "merge");
    assert_eq!(once["agents"][0]["from_a_later_version"], 1);
    let other_alone = project.stoa(&["runtime", "merge", "other", "--registry", "registry.json", "--out", "-"]).json();
    let merge = |traces| {
        project.stoa(&["runtime", "merge", traces, "--registry", "registry.json", "--in-place"]).exits(0);
        project.read("registry.json")
    };
    assert_eq!(merge("traces"), merge("traces"));
    merge("other");
    assert_eq!(project.read_json("registry.json"), other_alone);
}

#[test]
fn the_configuration_suppresses_disables_and_reweighs() {
    let project = desk(&stoa_trace(&[payment(900.0, "USD", "2026-07-01T10:00:00Z")]));
    let config =
        format!("[rules]\nRT004 = false\n[severity]\nRT001 = \"low\"\n[runtime]\nsuppress = [\"RT002:{BILLING}\"]\n");
    project.write("stoa.toml", config);
    let registry = output(&project, "merge");
    assert_eq!(findings_of(&registry, "RT002")[0]["suppressed"], true);
    assert_eq!(
        (&registry["agents"][0]["highest_severity"], &registry["runtime"]["rt_findings"]),
        (&json!("low"), &json!(1))
    );
}

#[test]
fn drift_is_classed_and_gates_only_on_request() {
    let approved = json!({"capability": "payment_access", "approval": {"approved_by": "on-call"}});
    let usual =
        [vec![approved.clone(); 10], vec![json!({"kind": "llm_call"}); 89], vec![json!({"capability": "web_search"})]];
    let project = desk(&stoa_trace(&usual.concat()));
    project.stoa(&["runtime", "drift", "traces"]).exits(2).says("stoa runtime baseline");
    project.stoa(&["runtime", "baseline", "traces"]).exits(0);
    assert_valid("runtime-baseline.schema.json", &project.read_json(".stoa/baseline.json"));
    project.stoa(&["runtime", "drift", "traces", "--fail-on-drift", "info"]).exits(0).says("0 changes");

    let unusual =
        [json!({"capability": "payment_access", "integration": "slack"}), json!({"capability": "email_send"})];
    project.write("traces/a.jsonl", stoa_trace(&[vec![approved; 18], unusual.to_vec()].concat()));
    let drift = output(&project, "drift");
    assert_valid("runtime-drift.schema.json", &drift);
    let kinds: Vec<_> = drift["events"].as_array().unwrap().iter().map(|event| &event["kind"]).collect();
    assert_eq!(
        kinds,
        [
            "new_high_impact_capability",
            "approval_rate_drop",
            "new_integration",
            "frequency_shift",
            "capability_no_longer_observed"
        ]
    );
    project.stoa(&["runtime", "drift", "traces", "--fail-on-drift", "high"]).exits(1).says("from 100% to 90%");
    project.stoa(&["runtime", "drift", "traces", "--baseline", "registry.json"]).exits(2).says("not a baseline");
}

#[test]
fn init_adds_its_settings_once_and_keeps_the_users() {
    let project = Project::new(&[("stoa.toml", "# ours\nfail_on = \"high\""), ("app.py", "")]);
    project.stoa(&["init", "runtime"]).exits(0);
    let config = project.read("stoa.toml");
    assert!(config.starts_with("# ours\nfail_on = \"high\"\n\n[runtime]"));
    project.write("stoa-otel-collector.yaml", "edited");
    project.stoa(&["init", "runtime"]).exits(0).says("Kept");
    assert_eq!((project.read("stoa.toml"), project.read("stoa-otel-collector.yaml")), (config, "edited".into()));
    project.scan(&[]);
}

/// Pydantic AI 2.82, and the OpenAI Agents SDK 0.28 through OpenInference, emitted these spans when the fixture's
/// code ran with a scripted model. Attributes that Stoa does not read were removed.
#[test]
fn the_spans_of_real_frameworks_bind_to_the_scanned_agents() {
    let project = Project::from_fixture("runtime/frameworks");
    let registry = project.scan(&["--with-runtime", "traces"]);
    let observed = |index: usize| {
        let mut raised = rules(&registry, index);
        raised.retain(|rule| rule.starts_with("RT"));
        format!("{}: {}", registry["agents"][index]["name"].as_str().unwrap(), raised.join(" "))
    };
    assert_eq!(
        [0, 1, 2, 3, 4].map(observed),
        ["billing: RT001 RT002", "nightly: RT004", "operator: RT005", "fixer: RT001", "front: "]
    );
    // The call whose arguments were rejected is no action.
    assert_eq!(registry["agents"][0]["runtime_evidence"]["high_impact_actions"], 1);
    assert_eq!(registry["agents"][4]["runtime_evidence"]["delegations_to"], json!([registry["agents"][3]["id"]]));

    project.write("stoa.toml", "[rules]\nDECL001 = false\n");
    project.stoa(&["scan", "--with-runtime", "traces", "--fail-on", "critical"]).exits(0).says("RT001");
}
