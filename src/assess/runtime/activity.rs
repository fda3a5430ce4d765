//! What one agent's spans add up to, with each tool's capabilities taken from the scan.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::binder::{Binder, Owner};
use super::event::{Approval, Kind, Outcome, label};
use super::read::ReadSummary;
use super::read::coding_agents::CODING_AGENTS;
use super::span_refs::Approved;
use super::tally::{Bucket, BucketKey, Citation, Shape, Sum};
use super::timestamp::{Period, Timestamp};
use crate::base::source::Redacted;
use crate::base::vocabulary::{Confidence, is_high_impact};
use crate::model::registry::runtime::{ObservedAmount, RuntimeEvidence, TraceRef, Window};
use crate::model::registry::{Extra, Tool};
use crate::rules::runtime::{Behaviour, Payment, Unapproved};

/// The key of amounts that name no currency.
const NO_CURRENCY: &str = "unspecified";

/// One agent's entry in `runtime-analysis/1.0`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Summary {
    #[serde(flatten)]
    pub evidence: RuntimeEvidence,
    status_counts: BTreeMap<String, u64>,
    approval_spans: u64,
    first_ts: Option<String>,
    last_ts: Option<String>,
    /// By UTC day, then by currency.
    daily_total_amounts: BTreeMap<String, BTreeMap<String, f64>>,
    trace_refs: TraceRefs,
}

#[derive(Debug, Serialize, JsonSchema)]
struct TraceRefs {
    first_capability_span: BTreeMap<String, TraceRef>,
    first_unapproved_high_impact: Option<TraceRef>,
    max_amount_span: Option<TraceRef>,
}

struct Total<T> {
    amount: T,
    citation: Citation,
    is_inferred: bool,
}

#[derive(Default)]
pub struct Activity {
    evidence: RuntimeEvidence,
    period: Period,
    statuses: BTreeMap<String, u64>,
    providers: BTreeSet<String>,
    models: BTreeSet<String>,
    qualities: BTreeSet<&'static str>,
    files: BTreeSet<u32>,
    pub delegations: BTreeSet<String>,
    first_use: BTreeMap<String, Citation>,
    first_approved: Option<Citation>,
    /// The first unapproved high-impact action, by how much the missing approval says.
    first_unapproved: BTreeMap<Confidence, Citation>,
    records_approval: bool,
    unresolved_approvals: u64,
    largest: BTreeMap<Option<String>, Total<f64>>,
    days: BTreeMap<(Option<Timestamp>, Option<String>), Total<Sum>>,
}

fn count(counts: &mut BTreeMap<String, u64>, word: &str, more: u64) {
    *counts.entry(word.to_owned()).or_default() += more;
}

fn keep_first(first: &mut Citation, other: &Citation) {
    if other < first {
        first.clone_from(other);
    }
}

pub fn rate(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| (part as f64 / whole as f64 * 1e4).round() / 1e4)
}

pub fn window(period: Period) -> Window {
    let [start, end] = [period.start(), period.end()].map(|timestamp| timestamp.map(|timestamp| timestamp.to_string()));
    Window { start, end, extra: Extra::new() }
}

impl Activity {
    pub fn add(&mut self, bucket_key: BucketKey, shape: &Shape, bucket: &Bucket, binder: &Binder) {
        self.evidence.span_count += bucket.count;
        count(&mut self.evidence.spans_by_kind, shape.kind.into(), bucket.count);
        count(&mut self.statuses, bucket_key.outcome.into(), bucket.count);
        self.period.extend(bucket.period);
        self.files.extend(&bucket.files);
        self.qualities.insert(if shape.holds_content { "content" } else { "redacted" });
        self.providers.extend(shape.provider.clone());
        self.models.extend(shape.model.clone());
        self.records_approval |= shape.kind == Kind::Approval || bucket_key.approved == Approved::Yes;
        // An approval repeats the capability and the amount of the action that it allows.
        if shape.kind == Kind::Approval || bucket_key.outcome == Outcome::NotRun {
            return;
        }
        if let Some(target) = &shape.target {
            let scanned = binder.target_agent(target).map(|agent| &binder.agent_index.agents[agent].id);
            self.delegations.insert(scanned.unwrap_or(target).clone());
        }
        let tool = match (bucket_key.owner, &shape.tool) {
            (Owner::Agent(agent), Some(name)) => binder.agent_index.tool(agent as usize, name),
            _ => None,
        };
        if let Some(called) = shape.tool.as_deref().filter(|_| shape.kind != Kind::Delegation) {
            count(&mut self.evidence.tool_counts, tool.map_or(called, |tool| &tool.name), bucket.count);
        }
        let tool = tool.filter(|_| !bucket_key.is_restated);
        self.add_reach(bucket_key, shape, bucket, tool);
        // A call that failed may have met a cap.
        let has_paid = bucket_key.outcome == Outcome::Ok && tool.is_some_and(|tool| tool.money_action);
        if !shape.is_amount_inferred || has_paid {
            self.add_amounts(shape, bucket);
        }
    }

    fn add_reach(&mut self, bucket_key: BucketKey, shape: &Shape, bucket: &Bucket, tool: Option<&Tool>) {
        let built_in = || {
            shape.tool.as_deref().filter(|_| shape.is_of_coding_agent).and_then(|name| CODING_AGENTS.capability(name))
        };
        let capabilities = match (&shape.capability, tool) {
            (Some(stated), _) => vec![stated.clone()],
            (None, Some(tool)) if !tool.capabilities.is_empty() => tool.capabilities.clone(),
            (None, _) => built_in().iter().map(ToString::to_string).collect(),
        };
        for capability in &capabilities {
            count(&mut self.evidence.capability_counts, capability, bucket.count);
            keep_first(self.first_use.entry(capability.clone()).or_insert_with(|| bucket.first.clone()), &bucket.first);
        }
        let scanned = tool.filter(|_| shape.integration.is_none()).into_iter().flat_map(|tool| &tool.integrations);
        for integration in shape.integration.iter().chain(scanned) {
            count(&mut self.evidence.integration_counts, integration, bucket.count);
        }
        let is_money_action = shape.capability.is_none() && tool.is_some_and(|tool| tool.money_action);
        if !is_money_action && !capabilities.iter().any(|capability| is_high_impact(capability)) {
            return;
        }
        self.evidence.high_impact_actions += bucket.count;
        let first = if bucket_key.approved != Approved::No {
            self.evidence.high_impact_approved += bucket.count;
            self.unresolved_approvals += if bucket_key.approved == Approved::Unread { bucket.count } else { 0 };
            self.first_approved.get_or_insert_with(|| bucket.first.clone())
        } else {
            let confidence = match shape.approval {
                Approval::Unrecordable if tool.is_some_and(|tool| tool.approval.is_some()) => Confidence::Low,
                Approval::Unrecordable => Confidence::Medium,
                _ => Confidence::High,
            };
            self.first_unapproved.entry(confidence).or_insert_with(|| bucket.first.clone())
        };
        keep_first(first, &bucket.first);
    }

    fn add_amounts(&mut self, shape: &Shape, bucket: &Bucket) {
        let is_inferred = shape.is_amount_inferred;
        if let Some((amount, citation)) = bucket.largest.clone()
            && self.largest.get(&shape.currency).is_none_or(|largest| amount > largest.amount)
        {
            self.largest.insert(shape.currency.clone(), Total { amount, citation, is_inferred });
        }
        for (day, (sum, citation)) in &bucket.days {
            let empty = || Total { amount: Sum::default(), citation: citation.clone(), is_inferred };
            let total = self.days.entry((*day, shape.currency.clone())).or_insert_with(empty);
            total.amount.0 += sum.0;
            total.is_inferred |= is_inferred;
            keep_first(&mut total.citation, citation);
        }
    }

    /// What the runtime rules read.
    pub fn behaviour(&self, reading: &ReadSummary) -> Behaviour {
        let cite = |citation| trace_ref(citation, reading);
        let payment = |amount, currency: &Option<String>, day, citation, is_inferred| Payment {
            amount,
            currency: currency.clone(),
            day,
            span: cite(citation),
            is_inferred,
        };
        let daily = self.days.iter().filter_map(|((day, currency), total)| {
            Some(payment(total.amount.value(), currency, Some((*day)?.date()), &total.citation, total.is_inferred))
        });
        let largest = self.largest.iter();
        Behaviour {
            high_impact_actions: self.evidence.high_impact_actions,
            unapproved: self.first_unapproved.last_key_value().map(|(confidence, first)| Unapproved {
                count: self.evidence.high_impact_actions - self.evidence.high_impact_approved,
                span: cite(first),
                // These traces did record an approval, so they could have recorded this one.
                confidence: match confidence {
                    Confidence::Medium if self.records_approval => Confidence::High,
                    other => *other,
                },
            }),
            unresolved_approvals: self.unresolved_approvals,
            first_approved: self.first_approved.as_ref().map(cite),
            capabilities: self.first_use.iter().map(|(capability, first)| (capability.clone(), cite(first))).collect(),
            largest_payments: largest
                .map(|(currency, total)| payment(total.amount, currency, None, &total.citation, total.is_inferred))
                .collect(),
            daily_totals: daily.collect(),
        }
    }

    pub fn summary(&self, reading: &ReadSummary) -> Summary {
        let behaviour = self.behaviour(reading);
        let largest = behaviour.largest_payments.into_iter().max_by(|a, b| a.amount.total_cmp(&b.amount));
        let mut totals = BTreeMap::<String, Sum>::new();
        let mut daily_total_amounts = BTreeMap::<String, BTreeMap<_, _>>::new();
        for ((day, currency), total) in &self.days {
            let currency = currency.as_deref().unwrap_or(NO_CURRENCY);
            totals.entry(currency.to_owned()).or_default().0 += total.amount.0;
            if let Some(day) = day {
                daily_total_amounts.entry(day.date()).or_default().insert(currency.to_owned(), total.amount.value());
            }
        }
        let counted = &self.evidence;
        let errors = self.statuses.get("error").copied().unwrap_or(0);
        let evidence = RuntimeEvidence {
            window: window(self.period),
            error_rate: rate(errors, counted.span_count).unwrap_or(0.0),
            observed_capabilities: counted.capability_counts.keys().cloned().collect(),
            observed_integrations: counted.integration_counts.keys().cloned().collect(),
            observed_providers: self.providers.iter().cloned().collect(),
            observed_models: self.models.iter().map(|model| Redacted::new(model)).collect(),
            approval_rate_high_impact: rate(counted.high_impact_approved, counted.high_impact_actions),
            max_observed_amount: largest.as_ref().map(|payment| ObservedAmount {
                amount: payment.amount,
                currency: payment.currency.clone(),
                extra: Extra::new(),
            }),
            window_total_amounts: totals.into_iter().map(|(currency, sum)| (currency, sum.value())).collect(),
            evidence_quality: self
                .qualities
                .first()
                .filter(|_| self.qualities.len() == 1)
                .unwrap_or(&"mixed")
                .to_string(),
            delegations_to: self.delegations.iter().cloned().collect(),
            trace_files: self.files.iter().map(|file| reading.name(*file).to_owned()).collect(),
            ..counted.clone()
        };
        Summary {
            status_counts: self.statuses.clone(),
            approval_spans: counted.spans_by_kind.get("approval").copied().unwrap_or(0),
            first_ts: evidence.window.start.clone(),
            last_ts: evidence.window.end.clone(),
            daily_total_amounts,
            trace_refs: TraceRefs {
                first_capability_span: behaviour.capabilities,
                first_unapproved_high_impact: behaviour.unapproved.map(|unapproved| unapproved.span),
                max_amount_span: largest.map(|payment| payment.span),
            },
            evidence,
        }
    }
}

fn trace_ref(citation: &Citation, reading: &ReadSummary) -> TraceRef {
    TraceRef {
        file: reading.name(citation.file).to_owned(),
        line: citation.line.into(),
        span_id: (!citation.span_id.is_empty()).then(|| label(&citation.span_id)),
        extra: Extra::new(),
    }
}
