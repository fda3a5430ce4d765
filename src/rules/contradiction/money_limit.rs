use super::Subject;
use crate::base::source::Location;
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::facts::{Bound, BoundKind, Effect};
use crate::model::registry::assessment::Money;
use crate::rules::{Context, Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "DECL002",
    title: "A declared money limit that the code does not enforce",
    category: "contradiction",
    severity: Severity::High,
    gates: true,
    cwe: None,
    canonical: None,
    label: "no cap observed",
    page: Page(include_str!("money_limit.md")),
};

const FIELD: &str = "economic_authority.max_per_action";
const MINOR_UNITS: &[&str] = &["cent", "cents", "pence", "pennies", "paise", "minor"];
const WHOLE_UNITS: &[&str] = &["dollar", "dollars", "usd", "euro", "euros", "eur", "pounds", "gbp", "major"];
const AMOUNT_WORDS: &[&str] =
    &["amount", "amt", "total", "sum", "price", "cost", "value", "refund", "payout", "credit"];
/// ISO 4217 gives these no minor unit.
const NO_MINOR_UNIT: &[&str] = &["CLP", "ISK", "JPY", "KRW", "PYG", "UGX", "VND", "XAF", "XOF"];

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Minor,
    Whole,
    Unknown,
}

pub fn check(subject: &Subject, context: &Context) -> Vec<Diagnostic> {
    let authority = subject.declared().and_then(|declared| declared.economic_authority.as_ref());
    let Some(limit) = authority.and_then(|authority| authority.max_per_action.as_ref()) else { return Vec::new() };
    let claim = format!("`{}` is declared to move at most {limit} in one action", subject.agent.title());
    let (mut diagnostics, mut locations) = (Vec::new(), rustc_hash::FxHashSet::default());
    for (owner, effect) in subject.effects().filter(|(_, effect)| effect.is_money_action()) {
        let caps = caps(effect, limit, context);
        // Every cap is on every path, so the tightest decides. One of unknown size may be tight enough.
        let tightest = caps.iter().min_by(|one, other| one.max_amount().total_cmp(&other.max_amount()));
        let diagnostic = match tightest {
            None => {
                let message = format!("{claim}, but no cap on the amount was observed in {owner}.");
                subject.contradiction(&RULE, effect.site(), FIELD, message)
            }
            Some(cap) if cap.max_amount() > limit.value() => {
                let is_sure = cap.is_on_money && cap.min_amount() > limit.value();
                let caveat = match (is_sure, cap.is_on_money) {
                    (true, _) => "",
                    (false, true) => " If that is in cents it is within the limit; the code does not say.",
                    (false, false) => " That may not be a cap on money.",
                };
                let allowed = match cap.unit {
                    Unit::Unknown => cap.max_amount().to_string(),
                    _ => Money {
                        amount: serde_json::Number::from_f64(cap.max_amount()).unwrap_or(0.into()),
                        ..limit.clone()
                    }
                    .to_string(),
                };
                let message =
                    format!("{claim}, but the cap in {owner}, `{}`, allows {allowed}.{caveat}", cap.bound.guard);
                let mut diagnostic = subject.contradiction(&RULE, &cap.bound.location, FIELD, message);
                diagnostic.confidence =
                    diagnostic.confidence.min(if is_sure { Confidence::High } else { Confidence::Medium });
                diagnostic.primary.text = "the cap";
                diagnostic.with_related([effect.site()], "the money action")
            }
            Some(_) => continue,
        };
        if locations.insert(diagnostic.primary.location.clone()) {
            diagnostics.push(diagnostic);
        }
    }
    diagnostics
}

struct Cap<'a> {
    bound: &'a Bound,
    /// Zero where it is not a constant.
    limit: f64,
    unit: Unit,
    is_on_money: bool,
}

impl Cap<'_> {
    /// In whole units, on the more generous reading.
    fn max_amount(&self) -> f64 {
        if self.unit == Unit::Minor { self.limit / 100.0 } else { self.limit }
    }

    fn min_amount(&self) -> f64 {
        if self.unit == Unit::Whole { self.limit } else { self.limit / 100.0 }
    }
}

/// The caps on a sum of money; failing those, the caps on anything else.
fn caps<'a>(effect: &'a Effect, declared: &Money, context: &Context) -> Vec<Cap<'a>> {
    let mut caps = Vec::new();
    for bound in &effect.bounds {
        let BoundKind::Cap { subject, limit } = &bound.kind else { continue };
        let limit = limit.filter(|limit| limit.is_finite()).unwrap_or_default();
        let subject = words(subject);
        // The line as written still has the constant's name, such as MAX_REFUND_CENTS.
        let named =
            named_unit(&subject, declared).or_else(|| named_unit(&words(test_at(context, &bound.location)), declared));
        let is_whole = || {
            NO_MINOR_UNIT.contains(&&*declared.currency)
                || limit.fract() != 0.0
                || effect.chain.iter().any(|call| multiplies_by_100(line_at(context, call)))
        };
        let unit = named.unwrap_or_else(|| if is_whole() { Unit::Whole } else { Unit::Unknown });
        let is_on_money = named.is_some() || subject.iter().any(|word| AMOUNT_WORDS.contains(&&**word));
        caps.push(Cap { bound, limit, unit, is_on_money });
    }
    if caps.iter().any(|cap| cap.is_on_money) {
        caps.retain(|cap| cap.is_on_money);
    }
    caps
}

fn named_unit(words: &[String], declared: &Money) -> Option<Unit> {
    let is_whole = |word: &String| WHOLE_UNITS.contains(&&**word) || word.eq_ignore_ascii_case(&declared.currency);
    if words.iter().any(|word| MINOR_UNITS.contains(&&**word)) {
        return Some(Unit::Minor);
    }
    words.iter().any(is_whole).then_some(Unit::Whole)
}

/// The words of snake-case and camel-case names, in lower case.
fn words(code: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in code.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(String::from).collect()
}

fn multiplies_by_100(code: &str) -> bool {
    let factors: Vec<&str> = code.split('*').map(str::trim).collect();
    let is_part = |letter: char| letter.is_alphanumeric() || letter == '_';
    factors.windows(2).any(|pair| {
        pair[0].rsplit(|letter| !is_part(letter)).next() == Some("100")
            || pair[1].split(|letter| !is_part(letter)).next() == Some("100")
    })
}

/// A guard's line up to any comment or message, whose "500 USD" says nothing of the unit compared.
/// A quoted key, as in `args["amount"]`, ends it early too, which only leaves the unit unknown.
fn test_at<'a>(context: &'a Context, location: &Location) -> &'a str {
    let line = line_at(context, location);
    let test = line.split(['#', '"', '\'', '`']).next().and_then(|code| code.split("//").next()).unwrap_or(line);
    // `amount > MAX_USD * 100` names one unit and compares another.
    if test.contains(['*', '/']) { "" } else { test }
}

fn line_at<'a>(context: &'a Context, location: &Location) -> &'a str {
    context.lines_from(location).next().unwrap_or_default()
}
