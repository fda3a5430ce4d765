//! Fills the values that a plan leaves out.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::configuration::ResourceConfig;
use super::literal;
use crate::base::document::{Data, Node};
use crate::discover::terraform::value::{Origin, Value};

/// The settings that join an agent to its tools and roles.
const LINKS: [&str; 9] = [
    "role",
    "roles",
    "role_arn",
    "agent_resource_role_arn",
    "agent_id",
    "lambda",
    "lambda_arn",
    "policy_arn",
    "parent",
];

/// What is said of one value, in each part of the plan and in the files.
pub struct Sources<'a> {
    pub known: Option<&'a Node>,
    /// From `after_unknown`.
    pub mark: Option<&'a Node>,
    pub expression: Option<&'a Node>,
    pub written: Option<Value>,
}

/// `unresolved_links` collects the links that could not be followed to one resource.
pub fn fill(site: &ResourceConfig, sources: Sources, name: &str, unresolved_links: &mut Vec<String>) -> Value {
    let Sources { known, mark, expression, written } = sources;
    // One expression may give a whole object or list, and then stands for each of its members.
    let whole = expression.filter(|expression| expression.get("references").is_some());
    match known.or(mark).map(|node| &node.data) {
        Some(Data::Table(_)) => {
            let tables = [known, mark, expression.filter(|_| whole.is_none())];
            let listed = tables.into_iter().flatten().flat_map(Node::members).map(|(key, _)| key.clone());
            let mut keys: BTreeSet<Rc<str>> = listed.filter(|key| &**key != "constant_value").collect();
            keys.extend(written.iter().flat_map(Value::items).flat_map(|item| item.entries()).map(|(key, _)| key));
            if !keys.is_empty() || whole.is_none() {
                return Value::object(keys.into_iter().map(|key| {
                    let member = Sources {
                        known: known
                            .and_then(|known| known.members().iter().find(|(name, _)| *name == key))
                            .map(|(_, node)| node),
                        mark: mark.and_then(|mark| mark.get(&key)),
                        expression: whole.or_else(|| expression?.get(&key)),
                        written: written.as_ref().map(|written| written.at(&key)),
                    };
                    let value = fill(site, member, &key, unresolved_links);
                    (key, value)
                }));
            }
        }
        Some(Data::List(items)) => {
            // A set's items may have been reordered, so the files' list cannot be laid over it.
            if let Some(written) =
                written.as_ref().filter(|written| items.len() > 1 && !written.is_null() && !written.is_known())
            {
                return written.clone();
            }
            let item = |at: usize| Sources {
                known: known.and_then(|known| known.items().get(at)).filter(|item| !matches!(item.data, Data::Null)),
                mark: mark.and_then(|mark| mark.items().get(at)),
                expression: whole.or_else(|| expression?.items().get(at)),
                written: written.clone().filter(|_| items.len() == 1),
            };
            return (0..items.len()).map(|at| fill(site, item(at), name, unresolved_links)).collect();
        }
        _ if known.is_some() && !mark.is_some_and(Node::is_true) => return known.map(literal).unwrap_or_default(),
        _ => {}
    }
    let label = format!("{}.{name}, which the plan knows only after apply", site.address);
    match (written, whole) {
        (Some(written), _) => written,
        (None, Some(expression)) => {
            let referred = site.referred(expression);
            unresolved_links.extend((referred.is_ambiguous && LINKS.contains(&name)).then(|| name.to_owned()));
            Value::unknown(label, Origin::Derived, referred.values)
        }
        // A `dynamic` block has no expressions. Anything else without one, the provider computes.
        (None, None) if mark.is_some_and(Node::is_true) && (LINKS.contains(&name) || name == "policy") => {
            Value::opaque(label)
        }
        (None, None) => Value::Null,
    }
}
