//! What one node does when it runs.

use super::values::{Sources, with_holes};
use super::vocabulary::{NODES, NodeRow, has_defaults};
use crate::analysis::libraries::{HostModel, Libraries, Many, wildcard_match};
use crate::base::document::Node;
use crate::base::source::{HOLE, Location, SourceFile};
use crate::base::sql::first_statement;
use crate::base::url::split_url;
use crate::base::vocabulary::{Capability, GapCause, PermissionTag};
use crate::model::facts::{Destination, Effect, Gap, Reach};

const READING_STATEMENTS: [&str; 7] = ["select", "with", "show", "describe", "desc", "explain", "pragma"];
const WRITING_WORDS: [&str; 5] = ["insert", "update", "delete", "merge", "into"];

/// A parameter by which whoever chooses it chooses what is done.
pub struct Sink {
    /// `None` for a recipient, a path or an amount.
    pub destination: Option<Destination>,
    pub sources: Sources,
    pub location: Location,
}

#[derive(Default)]
pub struct Behaviour {
    pub reach: Reach,
    pub sinks: Vec<Sink>,
}

/// A node as it is written.
pub struct Written<'a> {
    pub file: &'a SourceFile,
    pub node_type: &'a str,
    pub kind: &'a str,
    pub parameters: &'a Node,
    pub resource: &'a str,
    pub operation: &'a str,
    /// Where its effects are placed.
    pub location: &'a Location,
}

pub fn behaviour(node: &Written, libraries: &Libraries) -> Behaviour {
    let mut behaviour = Behaviour::default();
    let fits = |names: &Many<String>, name: &str| names.is_empty() || name.starts_with('=') || names.matches(name);
    let kind = node.kind;
    let is_for = |row: &&NodeRow| {
        row.types.iter().any(|name| name.contains('.') == kind.contains('.') && wildcard_match(name, kind))
            && fits(&row.resources, node.resource)
            && fits(&row.operations, node.operation)
            && row.when.iter().all(|(key, values)| node.parameters.text_at(key).is_some_and(|it| values.matches(it)))
    };
    // An operation that an expression chooses may be any.
    let only_reads = NODES.reads.matches(node.operation);
    match NODES.node.iter().find(is_for) {
        _ if NODES.requests.matches(kind) => behaviour.request(node, libraries),
        _ if NODES.code.matches(kind) => behaviour.code(node),
        Some(row) => behaviour.by_row(node, row, only_reads),
        None if has_defaults(kind) => {
            behaviour.add(if only_reads { Capability::ExternalHttp } else { Capability::ServiceWrite }, node.location)
        }
        None => {
            let package = node.node_type.rsplit_once('.').map(|(package, _)| package.to_owned());
            let gap = Gap::new(GapCause::UnknownTool, node.node_type, node.location.clone());
            behaviour.reach.gaps.insert(Gap { package, ..gap });
        }
    }
    for (integration, _) in NODES.integrations.iter().filter(|(_, kinds)| kinds.matches(kind)) {
        behaviour.reach.integrations.entry(integration.clone()).or_default().insert(node.location.clone());
    }
    if NODES.deletes.matches(node.operation) {
        behaviour.reach.effects.iter_mut().for_each(|effect| _ = effect.tags.insert(PermissionTag::Delete));
    }
    behaviour
}

impl Behaviour {
    fn add(&mut self, capability: Capability, at: &Location) {
        self.reach.add_effect(Effect::new(capability, vec![at.clone()]));
    }

    /// Adds the first of these parameters that is given, and returns it with its place.
    fn sink<'a>(
        &mut self,
        node: &Written<'a>,
        names: &[String],
        destination: Option<Destination>,
    ) -> Option<(&'a Node, Location)> {
        let parameter = names.iter().find_map(|name| node.parameters.get(name))?;
        let location = node.file.location(parameter.offset);
        self.sinks.push(Sink { destination, sources: Sources::of(parameter), location: location.clone() });
        Some((parameter, location))
    }

    fn by_row(&mut self, node: &Written, row: &NodeRow, only_reads: bool) {
        let command = self.sink(node, &row.command, Some(Destination::Shell));
        let at = command.as_ref().map_or(node.location, |(_, location)| location);
        for capability in row.always.iter().chain(if only_reads { row.read.iter() } else { row.write.iter() }) {
            let effect = Effect::new(*capability, vec![at.clone()]);
            self.reach.add_effect(Effect {
                tags: row.tags.iter().copied().collect(),
                runs_model_text: command.is_some(),
                ..effect
            });
        }
        if !only_reads {
            self.sink(node, &row.target, None);
        }
        if let Some((query, at)) = self.sink(node, &row.query, Some(Destination::Sql)) {
            self.add(Capability::DatabaseRead, &at);
            if may_write(&with_holes(query.text().unwrap_or_default()).0) {
                self.add(Capability::DatabaseWrite, &at);
            }
        }
    }

    fn request(&mut self, node: &Written, libraries: &Libraries) {
        let parameter = node.parameters.get("url");
        let at = parameter.map_or(node.location.clone(), |url| node.file.location(url.offset));
        let written = parameter.and_then(Node::text).unwrap_or_default();
        let (url, expressions) = with_holes(written);
        let after_scheme = url.split_once("://").map_or(&*url, |(_, rest)| rest);
        // The older tool writes the model's values as `{name}`.
        let placeholder = after_scheme.strip_prefix('{').and_then(|rest| rest.split_once('}')).map(|(name, _)| name);
        let mut sources = expressions
            .first()
            .filter(|_| after_scheme.starts_with(HOLE))
            .map_or_else(Sources::default, |it| Sources::of_text(it));
        sources
            .from_model
            .extend(placeholder.filter(|_| node.node_type.contains(".tool")).map(|name| (name.to_owned(), None)));
        let is_open = sources.model_text().is_some();
        self.sinks.push(Sink { destination: Some(Destination::Request), sources, location: at.clone() });

        let method =
            ["method", "requestMethod"].into_iter().find_map(|key| node.parameters.text_at(key)).unwrap_or("GET");
        let (host, path) = split_url(&url);
        let path = path.split('?').next().unwrap_or(path);
        let is_for = |spec: &&HostModel| {
            spec.host.matches(host.unwrap_or_default()) && (spec.under.is_empty() || spec.under.matches(path))
        };
        let hosts: Vec<&HostModel> = libraries.hosts().filter(is_for).collect();
        let changes = matches!(method, "PUT" | "PATCH" | "DELETE");
        let is_mutation =
            || node.parameters.leaves().iter().filter_map(|leaf| leaf.text()).any(|text| text.contains("mutation"));
        let only_asks = |spec: &&HostModel| {
            spec.provider.is_some() || spec.reads.matches(path) || (spec.graphql.matches(path) && !is_mutation())
        };
        let writes = changes || (!matches!(method, "GET" | "HEAD" | "OPTIONS") && !hosts.iter().any(only_asks));
        let sends_out = is_open || (writes && hosts.is_empty() && !Sources::of(node.parameters).from_model.is_empty());
        self.reach.add_effect(Effect { sends_out, ..Effect::new(Capability::ExternalHttp, vec![at.clone()]) });
        for spec in &hosts {
            for capability in spec.effect.iter().chain(spec.write_effect.iter().filter(|_| writes)) {
                let tags = spec.tags.iter().copied().filter(|_| writes).collect();
                self.reach.add_effect(Effect { tags, ..Effect::new(*capability, vec![at.clone()]) });
            }
            self.reach.integrations.extend(spec.integration.map(|name| (name.0.to_owned(), [at.clone()].into())));
        }
        if writes && hosts.is_empty() && !changes {
            let host = host.filter(|host| !host.contains([HOLE, '{']));
            let subject = format!("a write to {}", host.unwrap_or("an address that is not known"));
            self.reach
                .gaps
                .insert(Gap { package: host.map(str::to_owned), ..Gap::new(GapCause::UnknownHost, subject, at) });
        } else if writes && !self.reach.effects.iter().any(Effect::is_side_effect) {
            self.add(Capability::ServiceWrite, &at);
        }
    }

    fn code(&mut self, node: &Written) {
        let is_code = |(name, _): &&(std::rc::Rc<str>, Node)| name.to_lowercase().contains("code");
        let parts = node.parameters.members().iter().filter(is_code).flat_map(|(_, value)| value.leaves());
        for (code, at) in parts.filter_map(|leaf| Some((leaf.text()?, node.file.location(leaf.offset)))) {
            let lines: Vec<&str> =
                code.lines().filter(|line| !line.trim_start().starts_with(['/', '#', '*'])).collect();
            for sign in &NODES.code_sign {
                let Some(text) = sign.text.iter().find(|text| lines.iter().any(|line| has_word(line, text))) else {
                    continue;
                };
                match sign.effect {
                    Some(capability) => self.add(capability, &at),
                    None => {
                        let subject = format!("the call of `{}` in a node's code", text.trim_end_matches('('));
                        self.reach.gaps.insert(Gap::new(GapCause::UnreadCode, subject, at.clone()));
                    }
                }
            }
            // The code is itself an expression.
            if code.starts_with('=') && code.contains("{{") {
                self.add(Capability::CodeExecution, &at);
                self.sinks.push(Sink {
                    destination: Some(Destination::Code),
                    sources: Sources::of_text(&with_holes(code).1.join("\n")),
                    location: at,
                });
            }
        }
    }
}

fn has_word(line: &str, word: &str) -> bool {
    line.match_indices(word)
        .any(|(at, _)| !line[..at].ends_with(|letter: char| letter.is_alphanumeric() || letter == '_'))
}

/// Whether some statement of a query is not shown only to read.
fn may_write(query: &str) -> bool {
    let unquoted: String = query.split('\'').step_by(2).collect::<Vec<_>>().join(" ").to_lowercase();
    unquoted.split(';').map(first_statement).filter(|statement| !statement.trim().is_empty()).any(|statement| {
        let code = statement.lines().map(|line| line.split("--").next().unwrap_or(line));
        let mut words = code.flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
        !words.next().is_some_and(|verb| READING_STATEMENTS.contains(&verb))
            || words.any(|word| WRITING_WORDS.contains(&word))
    })
}
