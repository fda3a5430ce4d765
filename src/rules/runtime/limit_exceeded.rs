use super::{Behaviour, CATEGORY, Observation, Payment};
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::registry::Agent;
use crate::model::registry::assessment::Money;
use crate::rules::{Page, Rule};

pub const RULE: Rule = Rule {
    id: "RT002",
    title: "Observed amount above the declared limit",
    category: CATEGORY,
    severity: Severity::High,
    gates: false,
    cwe: None,
    canonical: None,
    label: "the agent",
    page: Page(include_str!("limit_exceeded.md")),
};

pub fn check(agent: &Agent, behaviour: &Behaviour) -> Vec<Observation> {
    let Some(authority) = agent.assessment.declared.as_ref().and_then(|declared| declared.economic_authority.as_ref())
    else {
        return Vec::new();
    };
    let limits = [
        ("max_per_action", &authority.max_per_action, &behaviour.largest_payments),
        ("daily_aggregate", &authority.daily_aggregate, &behaviour.daily_totals),
    ];
    limits.into_iter().filter_map(|(key, limit, payments)| breach(agent, key, limit.as_ref()?, payments)).collect()
}

fn breach(agent: &Agent, key: &str, limit: &Money, payments: &[Payment]) -> Option<Observation> {
    let is_comparable = |code: &String| limit.currency.is_empty() || code.eq_ignore_ascii_case(limit.currency.trim());
    let is_above =
        |payment: &&Payment| payment.amount > limit.value() && payment.currency.as_ref().is_none_or(is_comparable);
    let above: Vec<&Payment> = payments.iter().filter(is_above).collect();
    let worst = above.iter().max_by(|a, b| confidence(a).cmp(&confidence(b)).then(a.amount.total_cmp(&b.amount)))?;

    let amount =
        format!("{}{}", worst.amount, worst.currency.as_ref().map_or(String::new(), |code| format!(" {code}")));
    let when = worst.day.as_ref().map_or("in one action".into(), |day| format!("on {day} (UTC)"));
    let mut message = format!("`{}` was observed to move {amount} {when}, above its {key} of {limit}.", agent.title());
    if worst.day.is_some() && above.len() > 1 {
        message += &format!(" {} days were above it.", above.len());
    }
    if worst.is_inferred {
        message += " The amount is the tool's `amount` argument, taken as whole units and not cents.";
    }
    if worst.currency.is_none() {
        message += " The trace names no currency.";
    }
    let mut found = Observation::new(&RULE, agent, format!("{amount} {when} > {limit}"), message, Some(&worst.span));
    found.diagnostic.confidence = confidence(worst);
    found.diagnostic.distinguisher = Some(key.to_owned());
    found.diagnostic.assessment.declared_ref = Some(agent.declared_ref(&format!("economic_authority.{key}")));
    Some(found)
}

fn confidence(payment: &Payment) -> Confidence {
    match (payment.is_inferred, &payment.currency) {
        (false, Some(_)) => Confidence::High,
        (true, None) => Confidence::Low,
        _ => Confidence::Medium,
    }
}
