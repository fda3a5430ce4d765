//! Calls that do the same whichever tool makes them, so that one more such tool gives its agent nothing new.

use std::collections::BTreeSet;

use super::explore::Explorer;
use crate::analysis::flow::{Args, Effect, Event, EventKind, Kind, Value};
use crate::base::source::Redacted;
use crate::base::vocabulary::Capability;
use crate::model::facts::short_digest;

/// The fields of a message that say what is sent, and not to whom.
const WORDING: &[&str] = &["text", "content", "blocks"];

/// The events that record a tool's use.
pub fn tool_records<'e, 'a>(events: &'e [Event<'a>]) -> Vec<&'e Event<'a>> {
    events.iter().filter(|event| matches!(event.kind, EventKind::Effect(effect) if effect.record.is_some())).collect()
}

impl<'a> Explorer<'a> {
    /// A digest of a fixed call: its function, its text and its constants, but not its line.
    pub(super) fn fixed_call(&self, effect: &Effect<'a>, event: &Event<'a>, records: &[&Event<'a>]) -> Option<String> {
        let given = effect.given.filter(|_| effect.capability.is_high_impact())?;
        let is_beside = |record: &&Event<'a>| record.chain.zip(event.chain).is_some_and(|(a, b)| std::ptr::eq(a, b));
        let is_notice = effect.capability == Capability::Messaging && records.iter().any(is_beside);
        let constants = if is_notice && self.has_fixed_recipient(given) {
            // A notice of progress, which the function that records the tool's use sends to a place of its own.
            self.constants(given, WORDING)
        } else if Value::tainted(effect.taint).is_from_model() || Value::tainted(effect.chosen_by).is_from_model() {
            return None;
        } else {
            self.constants(given, &[])
        };
        let call: String = self.interpreter.source_text(event.site).split_whitespace().collect();
        let (function, call) = (self.interpreter.function_name_at(event.site), Redacted::new(&call));
        Some(short_digest(&format!("{function} {call} {constants:?}"), 12))
    }

    fn has_fixed_recipient(&self, given: Args<'a>) -> bool {
        self.parts(given, WORDING).iter().all(|part| !part.is_from_model())
    }

    fn constants(&self, given: Args<'a>, except: &[&str]) -> BTreeSet<String> {
        let text = |value: Value| match value.kind {
            Kind::Str(text) => Some(Redacted::new(text).to_string()),
            Kind::Number(number) => Some(number.to_string()),
            Kind::Bool(truth) => Some(truth.to_string()),
            _ => None,
        };
        self.parts(given, except).into_iter().flat_map(Value::alternatives).filter_map(text).collect()
    }

    /// A call's arguments, with two levels of lists and tables opened, but for the fields and keywords named.
    fn parts(&self, given: Args<'a>, except: &[&str]) -> Vec<Value<'a>> {
        let kept = |(name, value): (&str, Value<'a>)| (!except.contains(&name)).then_some(value);
        let opened = |value: Value<'a>| match value.object().map(|id| self.interpreter.object(id)) {
            Some(object) if object.is_list() || object.is_table() => {
                object.entries().into_iter().filter_map(kept).chain(object.items.iter().copied()).collect()
            }
            _ => vec![value],
        };
        let named = given.keywords.iter().copied().filter_map(kept);
        given.positional.iter().chain(given.rest).copied().chain(named).flat_map(opened).flat_map(opened).collect()
    }
}
