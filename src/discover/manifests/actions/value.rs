//! What an expression may be in a run that an outsider causes. Where it may be either, it is what the outsider needs.

use std::collections::BTreeSet;

use github_actions_expressions::Evaluation;

use crate::base::source::HOLE;

/// Stands in text for the outsider's name.
pub const OUTSIDER: char = '\u{4}';
/// The one doubt that holds whichever way a condition is put.
pub const MAY_CHECK: &str = "an earlier step may test who they are";
/// Inputs can double at each call.
const LONGEST_TEXT: usize = 1 << 20;
const MOST_ALTERNATIVES: usize = 32;

#[derive(Clone)]
pub enum Shape {
    Known(Evaluation),
    OneOf(Vec<Evaluation>),
    /// Any value. The text is what it may hold, with a pair of [`HOLE`]s for what is not known.
    Open(String),
    /// The outsider's name or fork, which no workflow lists.
    Outsider,
    /// This repository's name or owner.
    Ours,
    /// What a test of the actor's access gives. Whatever depends on it is taken to stop the outsider.
    Refused,
}

#[derive(Clone)]
pub struct Value {
    pub shape: Shape,
    /// The secrets that it may hold, by name.
    pub secrets: BTreeSet<String>,
    /// It comes from the event's payload.
    pub is_from_event: bool,
    /// Why the outsider may not be able to choose it, as a clause.
    pub doubt: Option<&'static str>,
}

impl From<Shape> for Value {
    fn from(shape: Shape) -> Self {
        Self { shape, secrets: BTreeSet::new(), is_from_event: false, doubt: None }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Shape::Known(Evaluation::Boolean(flag)).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Shape::Known(Evaluation::String(text.to_owned())).into()
    }
}

fn open() -> Shape {
    Shape::Open(format!("{HOLE}{HOLE}"))
}

impl Value {
    pub fn unknown() -> Self {
        open().into()
    }

    pub fn null() -> Self {
        Shape::Known(Evaluation::Null).into()
    }

    pub fn doubted(doubt: &'static str) -> Self {
        Self { doubt: Some(doubt), ..Self::unknown() }
    }

    /// A value that is computed from others, and carries what they carry.
    pub fn derived<'a>(shape: Shape, from: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut value = Self::from(shape);
        for part in from {
            value.secrets.extend(part.secrets.iter().cloned());
            value.is_from_event |= part.is_from_event;
            value.doubt = value.doubt.or(part.doubt);
        }
        value
    }

    /// Any value that depends on these.
    pub fn depending_on(parts: &[Self]) -> Self {
        Self::derived(if parts.iter().any(Self::is_refused) { Shape::Refused } else { open() }, parts)
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.shape, Shape::Refused)
    }

    fn alternatives(&self) -> Option<&[Evaluation]> {
        match &self.shape {
            Shape::Known(value) => Some(std::slice::from_ref(value)),
            Shape::OneOf(values) => Some(values),
            _ => None,
        }
    }

    /// `None` where it may be either.
    pub fn truth(&self) -> Option<bool> {
        match self.alternatives() {
            Some(values) => agreed(values.iter().map(Evaluation::as_boolean)),
            None => matches!(self.shape, Shape::Outsider | Shape::Ours).then_some(true),
        }
    }

    /// Whether a job or a step with this condition may run.
    pub fn lets_pass(&self) -> bool {
        self.truth() != Some(false) && !self.is_refused()
    }

    pub fn text(&self) -> String {
        match &self.shape {
            Shape::Known(value) => value.sema().to_string(),
            Shape::OneOf(values) => {
                values.iter().map(|it| format!("{} ", it.sema())).chain([format!("{HOLE}{HOLE}")]).collect()
            }
            Shape::Open(text) => text.clone(),
            Shape::Outsider => OUTSIDER.into(),
            Shape::Ours | Shape::Refused => format!("{HOLE}{HOLE}"),
        }
    }

    pub fn joined(parts: &[Self]) -> Self {
        let text: String = parts.iter().map(Self::text).collect();
        let shape = match parts {
            [only] => only.shape.clone(),
            _ if text.len() > LONGEST_TEXT => open(),
            _ if text.contains([HOLE, OUTSIDER]) => Shape::Open(text),
            _ => Shape::Known(Evaluation::String(text)),
        };
        Self::derived(shape, parts)
    }

    pub fn either(&self, other: &Self) -> Self {
        let shape = match (self.alternatives(), other.alternatives()) {
            (Some(some), Some(more)) if some.len() + more.len() <= MOST_ALTERNATIVES => {
                Shape::OneOf([some, more].concat())
            }
            _ => Self::joined(&[self.clone(), " ".into(), other.clone(), Self::unknown()]).shape,
        };
        Self::derived(shape, [self, other])
    }

    pub fn and(self, other: Self) -> Self {
        match self.truth() {
            Some(true) => other,
            Some(false) => self,
            None if self.is_refused() => self,
            None if !other.lets_pass() => other,
            None => {
                Self::derived(other.either(&Self::null()).shape, [&Self { secrets: BTreeSet::new(), ..self }, &other])
            }
        }
    }

    pub fn or(self, other: Self) -> Self {
        match self.truth() {
            Some(true) => self,
            Some(false) => other,
            None if self.is_refused() => {
                if other.lets_pass() {
                    other
                } else {
                    self
                }
            }
            None if !other.lets_pass() => self,
            // One sure way through is enough.
            None => Self { doubt: self.doubt.and(other.doubt), ..self.either(&other) },
        }
    }

    pub fn negated(&self) -> Self {
        match self.truth() {
            Some(truth) => (!truth).into(),
            // What a maintainer has not done stops nobody.
            None => Self {
                doubt: self.doubt.filter(|doubt| *doubt == MAY_CHECK),
                ..Self::depending_on(std::slice::from_ref(self))
            },
        }
    }

    /// A test of two values, such as equality.
    pub fn test(&self, other: &Self, holds: fn(&Evaluation, &Evaluation) -> bool) -> Self {
        let is_outsider = |value: &Self| matches!(value.shape, Shape::Outsider);
        let may_be_theirs = |value: &Self| value.is_from_event && matches!(value.shape, Shape::Open(_));
        let truth = match self.alternatives().zip(other.alternatives()) {
            Some((left, right)) => {
                agreed(left.iter().flat_map(|left| right.iter().map(move |right| holds(left, right))))
            }
            None if is_outsider(self) && is_outsider(other) => Some(true),
            None if matches!((&self.shape, &other.shape), (Shape::Ours, Shape::Ours)) => Some(true),
            None => ((is_outsider(self) && !may_be_theirs(other)) || (is_outsider(other) && !may_be_theirs(self)))
                .then_some(false),
        };
        let undecided = || Self { secrets: BTreeSet::new(), ..Self::depending_on(&[self.clone(), other.clone()]) };
        truth.map_or_else(undecided, Self::from)
    }
}

fn agreed(mut truths: impl Iterator<Item = bool>) -> Option<bool> {
    let first = truths.next()?;
    truths.all(|truth| truth == first).then_some(first)
}

fn folded(value: &Evaluation) -> String {
    value.sema().to_string().to_lowercase()
}

pub fn equals(left: &Evaluation, right: &Evaluation) -> bool {
    left.sema() == right.sema()
}

pub fn contains(whole: &Evaluation, part: &Evaluation) -> bool {
    match whole {
        Evaluation::Array(items) => items.iter().any(|item| equals(item, part)),
        _ => folded(whole).contains(&folded(part)),
    }
}

pub fn starts_with(whole: &Evaluation, part: &Evaluation) -> bool {
    folded(whole).starts_with(&folded(part))
}

pub fn ends_with(whole: &Evaluation, part: &Evaluation) -> bool {
    folded(whole).ends_with(&folded(part))
}
