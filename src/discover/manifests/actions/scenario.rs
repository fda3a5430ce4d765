//! The runs of a workflow that an outsider can cause, and the `github` context in each.

use super::value::{Shape, Value};
use super::vocabulary::{EVENTS, Event, Meaning};
use super::{Workflow, events_of};
use crate::analysis::libraries::wildcard_match;
use crate::base::document::Node;
use crate::base::source::Location;

const FOLLOWS: &str = "workflow_run";

pub struct Scenario {
    pub event: &'static Event,
    action: &'static str,
    association: &'static str,
    /// For a `workflow_run`, the event of the run that it follows.
    cause: Option<String>,
    pub location: Location,
}

/// `siblings` are the workflows of the same folder.
pub fn scenarios(workflow: &Workflow, siblings: &[&Workflow]) -> Vec<Scenario> {
    let mut found = Vec::new();
    for (name, node) in events_of(&workflow.root) {
        let Some((event, actions)) = caused(name, node) else { continue };
        let causes =
            if name == FOLLOWS { causes_of(node, siblings).into_iter().map(Some).collect() } else { vec![None] };
        for (cause, action) in causes.iter().flat_map(|cause| actions.iter().map(move |action| (cause, *action))) {
            let location = workflow.file.location(node.offset);
            let scenario = |association: &'static String| Scenario {
                event,
                action,
                association,
                cause: cause.clone(),
                location: location.clone(),
            };
            found.extend(EVENTS.associations.iter().map(scenario));
        }
    }
    found
}

/// The event, with those of its listed activity types that an outsider causes.
fn caused(name: &str, node: &Node) -> Option<(&'static Event, Vec<&'static str>)> {
    let event = EVENTS.event.iter().find(|event| event.name == name)?;
    let is_listed = |action: &&String| match node.get("types") {
        Some(types) => types.items().iter().any(|item| item.text() == Some(action)),
        None => event.defaults.as_ref().is_none_or(|defaults| defaults.contains(action)),
    };
    let actions: Vec<&str> = event.actions.iter().filter(is_listed).map(String::as_str).collect();
    (!actions.is_empty()).then_some((event, actions))
}

/// The events by which an outsider starts a workflow that this one follows.
fn causes_of(follows: &Node, siblings: &[&Workflow]) -> Vec<String> {
    let is_followed = |workflow: &&&Workflow| {
        let name = workflow.root.text_at("name").unwrap_or(&workflow.file.path);
        follows.items_at("workflows").iter().filter_map(Node::text).any(|pattern| wildcard_match(pattern, name))
    };
    let events = siblings.iter().filter(is_followed).flat_map(|workflow| events_of(&workflow.root));
    let is_open = |(name, node): &(&str, &Node)| {
        EVENTS.fork_events.iter().any(|event| event == name) || (*name != FOLLOWS && caused(name, node).is_some())
    };
    let mut causes: Vec<String> = events.filter(is_open).map(|(name, _)| name.to_owned()).collect();
    causes.sort();
    causes.dedup();
    causes
}

impl Scenario {
    pub fn follows_another(&self) -> bool {
        self.cause.is_some()
    }

    /// A member of the `github` context.
    pub fn lookup(&self, path: &[String]) -> Value {
        let names: Vec<&str> = path.iter().map(String::as_str).collect();
        let is_theirs = |object: &str| self.event.wrote.as_deref() == Some(object);
        let lacks = |object: &str| {
            EVENTS.objects.iter().any(|it| it == object) && !self.event.holds.iter().any(|it| it == object)
        };
        let whole = path.join(".");
        let mut contexts = self.event.contexts.iter().chain(&EVENTS.contexts);
        let value = match (&names[1..], contexts.find(|(_, paths)| paths.matches(&whole)).map(|(meaning, _)| meaning)) {
            (["event_name"], _) => return (&*self.event.name).into(),
            (["event", "action"], _) => return self.action.into(),
            (["event", object, ..], _) if lacks(object) => return Value::null(),
            (["event", FOLLOWS, "event"], _) => return self.cause.as_deref().unwrap_or_default().into(),
            (["event", object, "author_association"], _) if is_theirs(object) => return self.association.into(),
            (["event", object, "user", "login" | "id"], _) if is_theirs(object) => return Shape::Outsider.into(),
            (["event", object, "user", "type"], _) if is_theirs(object) => return "User".into(),
            (_, Some(Meaning::Outsider)) => return Shape::Outsider.into(),
            (_, Some(Meaning::Ours)) => return Shape::Ours.into(),
            (_, Some(Meaning::User)) => return "User".into(),
            (_, Some(Meaning::Yes)) => return true.into(),
            (_, Some(Meaning::No)) => return false.into(),
            (_, Some(Meaning::Null)) => return Value::null(),
            (_, Some(Meaning::Doubted)) => {
                Value::doubted("it depends on a label or an assignee, which they may be unable to set")
            }
            (_, None) => Value::unknown(),
        };
        Value { is_from_event: matches!(names[1..], ["event" | "event_path" | "head_ref", ..]), ..value }
    }
}
