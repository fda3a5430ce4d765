//! What goes in each area. A row is never filled from silence: no finding is not evidence of a control.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{AgentRows, Area, Row, Status};
use crate::base::wording::some_of;
use crate::model::registry::assessment::{Assessability, DECLARATIONS_FILE, Exposure};
use crate::model::registry::runtime::Window;
use crate::model::registry::{Agent, Finding, Registry};
use crate::report::answers::reach::{self, Guard};
use crate::report::answers::{AgentRow, Repository};

type Fields = Vec<(String, Row)>;

pub fn all(repository: Repository) -> Vec<(&'static str, Area)> {
    let (registry, agents) = (repository.registry, repository.agents(0));
    let mut title_counts: FxHashMap<&str, usize> = FxHashMap::default();
    registry.agents.iter().for_each(|agent| *title_counts.entry(agent.title()).or_default() += 1);
    let each_row = |fields: &dyn Fn(&AgentRow) -> Fields| {
        let rows = agents.iter().map(|row| {
            let (agent, title) = (row.agent, row.agent.title());
            let label = if title_counts[title] > 1 { format!("{title} ({})", agent.id) } else { title.into() };
            let mut fields = fields(row);
            fields.iter_mut().for_each(|(_, field)| field.is_gap &= !row.is_test);
            AgentRows { agent_id: agent.id.clone(), name: agent.name.clone(), fields, label }
        });
        (None, Some(rows.filter(|rows| !rows.fields.is_empty()).collect::<Vec<_>>()))
    };
    let each = |fields: fn(&Agent) -> Fields| each_row(&|row| fields(row.agent));
    let whole = |rows: Vec<Row>| (Some(rows), None);
    let pointers = |category| pointers(registry, category);
    let stated = |key| stated(registry, key);
    let area = |key, group, area_name, layers, (rows, agents)| {
        let note = (key == "societal_impact").then_some("An attestation by the owner. It is never scored.");
        (key, Area { group, area_name, layers, rows, agents, note })
    };
    let safety = [stated("governance.harmful_output_policy")].into_iter().chain(pointers("safety_testing")).collect();
    let accountability = ["governance.release_approval", "governance.incident_response", "governance.risk_acceptance"];
    let monitoring_rows = pointers("monitoring").into_iter().chain(traces(registry, "runtime_traces")).collect();
    let business =
        ["business.industries", "business.regulated_activities", "business.max_customer_dependency"].map(stated);
    let business = business.into_iter().chain(["revenue", "customers", "contract_sizes"].map(Row::not_applicable));
    vec![
        area("ai_inventory", "index", "AI inventory", "scanned + declared", each(inventory)),
        area("historical_evidence", "index", "Historical evidence", "ingested", whole(pointers("historical"))),
        area("data_access", "A", "Data access", "scanned + declared", each_row(&data_access)),
        area("permissions", "B", "Permissions", "scanned", each_row(&permissions)),
        area("dependencies", "B", "Dependencies", "scanned", each(dependencies)),
        area("technical_controls", "B", "Technical controls", "scanned", each(controls)),
        area("security_testing", "B", "Security testing", "ingested", whole(pointers("testing"))),
        area("autonomy", "C", "Autonomy", "scanned + declared", each(autonomy)),
        area("safety_evaluation", "C", "Safety evaluation", "declared + ingested", whole(safety)),
        area("reliability_scores", "D", "Reliability scores", "scanned + observed", each(reliability)),
        area("accountability", "E", "Accountability", "declared", whole(accountability.map(stated).into())),
        area(
            "monitoring",
            "E",
            "Monitoring",
            "scanned + ingested + observed",
            (Some(monitoring_rows), each(monitoring).1),
        ),
        area("contracts", "E", "Contracts", "ingested", whole(pointers("contracts"))),
        area("vendor_due_diligence", "E", "Vendor due diligence", "ingested", whole(pointers("vendor"))),
        area(
            "societal_impact",
            "F",
            "Societal impact",
            "declared",
            whole(vec![stated("business.societal_risk_flags")]),
        ),
        area("business_exposure", "G", "Business exposure", "declared", whole(business.collect())),
        area("economic_authority", "G", "Economic authority", "scanned + declared", each_row(&economic_authority)),
        area("claims_evidence", "G", "Claims evidence", "observed", whole(claims(registry))),
    ]
}

fn keyed(rows: impl IntoIterator<Item = Row>) -> Fields {
    rows.into_iter().map(|row| (row.field.clone(), row)).collect()
}

/// A list that the scan read from the agent.
fn scanned<T: AsRef<str>>(agent: &Agent, field: &str, value: impl IntoIterator<Item = T>) -> Row {
    let value: Vec<String> = value.into_iter().map(|word| word.as_ref().to_owned()).collect();
    let text = if value.is_empty() { "none observed".into() } else { value.join(", ") };
    Row::new(field, Status::Scanned, json!({"path": agent.path, "line": agent.first_line(), "value": value}), text)
}

fn declared(agent: &Agent, field: &str) -> Row {
    let declared = agent.assessment.declared.as_ref();
    let Some(text) = declared.and_then(|declared| declared.value_of(field)) else { return Row::missing(field) };
    let at = agent.declared_ref(field);
    Row::new(field, Status::Declared, json!({"path": at.path, "key": at.key, "value": json!(declared)[field]}), text)
}

/// A key of `[business]` or `[governance]`. An empty list is an answer; an empty text is not.
fn stated(registry: &Registry, key: &str) -> Row {
    let (table, field) = key.split_once('.').unwrap_or_default();
    let table =
        if table == "business" { json!(registry.assessment.business) } else { json!(registry.assessment.governance) };
    let texts = |values: Vec<&Value>| values.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ");
    let text = match &table[field] {
        // Before 1.9 an empty list was written whether or not one was declared.
        Value::Array(list) if list.is_empty() && registry.version() >= crate::model::registry::Version::GUARDS => {
            "none".into()
        }
        Value::Array(list) => texts(list.iter().collect()),
        Value::Object(parts) => texts(parts.values().collect()),
        other => texts(vec![other]),
    };
    if text.is_empty() {
        return Row::missing(field);
    }
    Row::new(field, Status::Declared, json!({"path": DECLARATIONS_FILE, "key": key, "value": table[field]}), text)
}

fn pointers(registry: &Registry, category: &str) -> Vec<Row> {
    let pointers = registry.assessment.evidence.iter().filter_map(|evidence| evidence.get(category)).flatten();
    let rows: Vec<Row> = pointers
        .map(|pointer| {
            let about: Vec<&str> =
                [&*pointer.kind].into_iter().chain(pointer.date.as_deref()).filter(|part| !part.is_empty()).collect();
            let about = if about.is_empty() { String::new() } else { format!(" ({})", about.join(", ")) };
            Row::new(category, Status::Ingested, json!(pointer), format!("{}{about}", pointer.reference))
        })
        .collect();
    if rows.is_empty() { vec![Row::missing(category)] } else { rows }
}

fn inventory(agent: &Agent) -> Fields {
    let (path, line) = (&agent.path, agent.first_line());
    let location = Row::new("agent", Status::Scanned, json!({"path": path, "line": line}), format!("{path}:{line}"));
    let model = match (&agent.models[..], &agent.providers[..]) {
        ([], []) => Row::not_applicable("model"),
        ([], providers) => scanned(agent, "model", providers),
        (models, _) => scanned(agent, "model", models.iter().map(|model| &**model)),
    };
    let version = agent.last_commit.as_ref().map_or(Row::not_applicable("version"), |commit| {
        Row::new(
            "version",
            Status::Scanned,
            json!({"value": commit.hash, "date": commit.date}),
            commit.hash.chars().take(7).collect::<String>(),
        )
    });
    let declared = ["owner", "purpose", "users", "geography", "production_status"].map(|field| declared(agent, field));
    keyed([location, model, version].into_iter().chain(declared))
}

fn data_access(row: &AgentRow) -> Fields {
    let agent = row.agent;
    let is_financial = |name: &String| matches!(&**name, "payment_access" | "payment_read");
    let mut fields = vec![("declared_data_classes".to_owned(), declared(agent, "data_classes"))];
    for class in ["authentication", "financial", "personal"] {
        let finding = agent.findings.iter().find(|finding| !finding.suppressed && finding.data_class() == Some(class));
        let location = if class == "financial" {
            let tool = agent.tools.iter().find(|tool| tool.capabilities.iter().any(is_financial));
            let own = || agent.capabilities.iter().any(is_financial).then(|| (&agent.path, agent.first_line()));
            let handed_off = || {
                let mut paths = row.reach.iter().filter(|path| is_financial(&path.capability.into()));
                paths.find_map(|path| path.site()).map(|site| (&site.path, site.line))
            };
            tool.map(|tool| (&tool.path, tool.line)).or_else(own).or_else(handed_off)
        } else {
            finding.map(|finding| (&finding.path, finding.line))
        };
        fields.extend(keyed(location.map(|(path, line)| {
            let field = format!("scanned_{class}_evidence");
            Row::new(&field, Status::Scanned, json!({"path": path, "line": line}), format!("{path}:{line}"))
        })));
    }
    fields
}

fn permissions(row: &AgentRow) -> Fields {
    let agent = row.agent;
    let mut rows = vec![scanned(agent, "permissions", agent.capabilities.iter().chain(&agent.permission_tags))];
    let unapproved = row.reach.iter().filter(|path| path.side_effect().is_unapproved());
    rows.push(scanned(agent, "with_no_approval", unapproved.map(|path| path.capability)));
    for field in rows.iter_mut().filter(|_| row.has_unapproved_gap) {
        field.text += "; not known in full";
    }
    if !agent.delegated_capabilities.is_empty() {
        rows.push(scanned(agent, "through_other_agents", &agent.delegated_capabilities));
    }
    let handoffs = row.unseen_handoffs.iter().map(|other| format!("gaps past the handoff to {}", other.title()));
    let gaps: IndexSet<String> = agent.gaps().map(|(_, gap)| gap.to_string()).chain(handoffs).collect();
    let gaps = Vec::from_iter(gaps);
    if !gaps.is_empty() {
        rows.push(Row::new("not_followed", Status::Scanned, json!({"value": gaps}), some_of(&gaps, 3)));
    }
    keyed(rows)
}

fn dependencies(agent: &Agent) -> Fields {
    let servers = agent.mcp_servers.iter().map(|server| format!("MCP {}", server.title()));
    let models = agent.models.iter().map(|model| &**model);
    keyed([
        scanned(agent, "foundation_models", agent.providers.iter().map(String::as_str).chain(models)),
        scanned(agent, "frameworks", agent.frameworks.iter().chain(&agent.platform)),
        scanned(agent, "external_tools_and_apis", agent.integrations.iter().cloned().chain(servers)),
    ])
}

fn controls(agent: &Agent) -> Fields {
    let rows = [
        ("authentication", "authentication", "CTRL001"),
        ("input_validation", "validation", "CTRL002"),
        ("rate_limits", "rate_limit", "CTRL003"),
        ("observability", "observability", "CTRL004"),
        ("loop_rate_limiting", "", "CTRL005"),
        ("sandboxing", "", "CTRL006"),
        ("kill_switch", "", "CTRL007"),
    ];
    keyed(rows.map(|(field, name, rule)| control(agent, field, name, rule)))
}

fn control(agent: &Agent, field: &str, name: &str, rule: &str) -> Row {
    let is_credited =
        || agent.dimensions().iter().flat_map(|dimension| &dimension.controls_observed).any(|known| known == name);
    if let Some(gap) =
        agent.findings.iter().filter(|finding| finding.rule_id == rule).min_by_key(|finding| finding.suppressed)
    {
        let evidence = json!({"gap_rule_id": rule, "path": gap.path, "line": gap.line, "suppressed": gap.suppressed});
        let text = if gap.suppressed { "not observed (suppressed)" } else { "not observed" };
        Row::new(field, Status::NotProvided, evidence, text)
    } else if name == "validation" && (agent.controls.contains_key(name) || is_credited()) {
        input_validation(agent, field)
    } else if let Some(at) = agent.controls.get(name) {
        Row::new(field, Status::Scanned, json!({"path": at.path, "line": at.line}), at.to_string())
    } else if is_credited() {
        Row::new(field, Status::Scanned, json!({"path": agent.path}), agent.path.clone())
    } else {
        Row::new(
            field,
            Status::Scanned,
            json!({"note": format!("{rule} raised no gap; no control was located")}),
            "no gap raised",
        )
    }
}

/// A scan credits any validating call on an agent's paths, such as one that parses a service's response. Only a
/// guardrail on the agent, or a cap on what a tool is given, is known to check input.
fn input_validation(agent: &Agent, field: &str) -> Row {
    let effects = agent.tools.iter().flat_map(|tool| &tool.effects).chain(&agent.effects);
    let cap = effects.flat_map(|effect| &effect.bounds).find(|bound| bound.subject.is_some());
    let known = agent.guardrail.as_ref().map(|at| ("guardrail", at)).or(cap.map(|cap| ("cap", &cap.location)));
    if let Some((kind, at)) = known {
        let evidence = json!({"path": at.path, "line": at.line, "kind": kind});
        return Row::new(field, Status::Scanned, evidence, format!("{kind} at {at}"));
    }
    let at = agent.controls.get("validation").map_or_else(|| agent.path.clone(), ToString::to_string);
    let note = format!("not shown: a check at {at} may be of a response");
    Row::new(field, Status::NotProvided, json!({"note": note}), note)
}

fn autonomy(agent: &Agent) -> Fields {
    let inferred = agent.autonomy_level.as_ref().map_or(Row::not_applicable("inferred_level"), |autonomy| {
        let first_signal =
            || autonomy.signals.first().map(|signal| format!("{} at {}", signal.signal, signal.location));
        let why = autonomy.reason.as_ref().map(ToString::to_string).or_else(first_signal);
        let text = why.map_or(autonomy.level.to_string(), |why| format!("{}: {why}", autonomy.level));
        let evidence = json!({"value": autonomy.level, "signals": autonomy.signals, "reason": autonomy.reason});
        Row::new("inferred_level", Status::Scanned, evidence, text)
    });
    vec![("declared_intent".into(), declared(agent, "autonomy_intent")), ("inferred_level".into(), inferred)]
}

fn reliability(agent: &Agent) -> Fields {
    keyed(["output-fidelity", "conduct-variability", "dependency-drift"].map(|id| {
        let dimensions = agent.dimensions().iter();
        let mut assessed = dimensions.filter(|dimension| dimension.exposure != Exposure::NotAssessable);
        let Some(dimension) = assessed.find(|dimension| dimension.id == id) else { return Row::not_applicable(id) };
        let evidence = json!({"value": dimension.exposure, "score": dimension.score});
        match dimension.assessability {
            Assessability::Runtime => Row::new(id, Status::Observed, evidence, dimension.exposure.to_string()),
            _ => Row::new(id, Status::Scanned, evidence, format!("{} ({})", dimension.exposure, dimension.score)),
        }
    }))
}

fn spans(field: &str, window: &Window, span_count: u64) -> Row {
    let evidence = json!({"window_start": window.start, "window_end": window.end, "span_count": span_count});
    Row::new(
        field,
        Status::Observed,
        evidence,
        format!("{span_count} span{}, {window}", if span_count == 1 { "" } else { "s" }),
    )
}

fn traces(registry: &Registry, field: &str) -> Option<Row> {
    let runtime = registry.runtime.as_ref().filter(|runtime| runtime.span_count > 0)?;
    let mut row = spans(field, &runtime.window, runtime.span_count);
    row.text += &format!(", covering {} of {} agents", runtime.agents_covered, runtime.agents_total);
    row.evidence.get_or_insert_default().extend([
        ("agents_covered".into(), json!(runtime.agents_covered)),
        ("agents_total".into(), json!(runtime.agents_total)),
        ("evidence_quality".into(), json!(runtime.evidence_quality)),
    ]);
    Some(row)
}

fn monitoring(agent: &Agent) -> Fields {
    let evidence = agent.runtime.runtime_evidence.as_ref().filter(|evidence| evidence.span_count > 0);
    let traced = agent.runtime.liveness_state.as_ref().map(|_| Row::missing("runtime_traces"));
    let traced = evidence.map(|evidence| spans("runtime_traces", &evidence.window, evidence.span_count)).or(traced);
    // The gap is listed once, under technical controls.
    let logging = Row { is_gap: false, ..control(agent, "observability", "observability", "CTRL004") };
    keyed([logging].into_iter().chain(traced))
}

fn economic_authority(row: &AgentRow) -> Fields {
    let agent = row.agent;
    let pays = row.reach.iter().find(|path| path.capability == "payment_access");
    let authority = declared(agent, "economic_authority");
    let money_tools: Vec<_> = agent.tools.iter().filter(|tool| tool.money_action).collect();
    let is_binding = |tag: &String| matches!(&**tag, "move_funds" | "approve_transactions" | "sign_contracts");
    if authority.status == Status::NotProvided
        && money_tools.is_empty()
        && pays.is_none()
        && !agent.permission_tags.iter().any(is_binding)
    {
        return Vec::new();
    }
    let action = |name: &str, guards: BTreeSet<&str>, is_approved: bool| {
        let guards = if guards.is_empty() {
            "no cap observed".into()
        } else {
            format!("guard {}", Vec::from_iter(guards).join(", "))
        };
        format!("{name} ({guards}; {}approval observed)", if is_approved { "" } else { "no " })
    };
    let actions = money_tools.iter().filter_map(|tool| {
        let path = reach::of_tool(agent, tool).into_iter().find(|path| path.capability == "payment_access")?;
        // A registry from before 1.9 has no effects, and so does not say which one a guard is on.
        let of_tool = tool.guards.iter().filter(|_| path.effect.is_none()).map(|guard| &**guard);
        let guards = path.bounds().iter().map(|bound| &*bound.guard).chain(of_tool).collect();
        Some(action(&tool.name, guards, path.guard == Guard::Approved))
    });
    let elsewhere = pays.filter(|path| path.handoff.is_some() || money_tools.is_empty()).map(|path| {
        let name = match (path.handoff, path.tool) {
            (Some(handoff), _) => format!("through {}", handoff.holder.title()),
            (None, tool) => tool.map_or("outside its tools", |tool| &tool.name).into(),
        };
        action(&name, path.bounds().iter().map(|bound| &*bound.guard).collect(), path.guard == Guard::Approved)
    });
    let actions = actions.chain(elsewhere);
    let largest = agent.runtime.runtime_evidence.as_ref().and_then(|evidence| evidence.max_observed_amount.as_ref());
    let largest = largest.map(|money| {
        let text = format!("{} {}", money.amount, money.currency.as_deref().unwrap_or_default());
        Row::new("largest_action", Status::Observed, json!({"value": money}), text.trim_end())
    });
    keyed([authority, scanned(agent, "money_actions", actions)].into_iter().chain(largest))
}

fn claims(registry: &Registry) -> Vec<Row> {
    const FIELD: &str = "traces_and_runtime_evidence";
    let mut rows = vec![traces(registry, FIELD).unwrap_or_else(|| Row::missing(FIELD))];
    for agent in &registry.agents {
        let is_traced = |finding: &&Finding| finding.rule_id.starts_with("RT") && !finding.suppressed;
        rows.extend(agent.findings.iter().filter(is_traced).map(|finding| {
            let evidence = json!({"agent_id": agent.id, "title": finding.title, "trace_ref": finding.trace_ref});
            let at = finding.trace_ref.as_ref().map(|at| format!(" ({at})")).unwrap_or_default();
            Row::new(&finding.rule_id, Status::Observed, evidence, format!("{}: {}{at}", agent.title(), finding.title))
        }));
        let evidence = agent.runtime.runtime_evidence.iter().filter(|evidence| evidence.high_impact_actions > 0);
        rows.extend(evidence.map(|evidence| {
            let (actions, approved) = (evidence.high_impact_actions, evidence.high_impact_approved);
            let rate = evidence.approval_rate_high_impact;
            let evidence = json!({"agent_id": agent.id, "high_impact_actions": actions, "approved": approved, "approval_rate": rate});
            let text = format!("{}: {approved} of {actions} high-impact actions approved", agent.title());
            Row::new("approval_gate_log", Status::Observed, evidence, text)
        }));
    }
    rows
}
