//! Where control goes in a graph: what its routers pick, and the interrupts on the way.

use super::explore::Explorer;
use super::graph::{END, Node, Nodes, START};
use crate::analysis::flow::{Args, Event, EventKind, FileSpan, Kind, PathCondition, Value};

impl<'a> Node<'a> {
    /// Notes which of the nodes that a choice may lead to are a model's to pick.
    pub(super) fn note_choice(&mut self, choice: Value<'a>, targets: &[&'a str], compared: &[&str]) {
        let is_models = choice.is_from_model() && !choice.alternatives().all(|each| each.constant().is_some());
        self.picks_any |= is_models && targets.iter().all(|target| *target == END);
        let is_picked = |target: &&str| is_models || compared.iter().any(|word| is_named_for(target, word));
        self.picked.extend(targets.iter().copied().filter(is_picked));
    }
}

impl<'a> Explorer<'a> {
    /// Also returns the words that the run compared a model's output with.
    pub(super) fn with_routed_words<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (T, Vec<&'a str>) {
        let outer = self.interpreter.output.routed_words.replace(Vec::new());
        let result = run(self);
        (result, std::mem::replace(&mut self.interpreter.output.routed_words, outer).unwrap_or_default())
    }

    pub(super) fn route(
        &mut self,
        router: Value<'a>,
        destinations: Option<Value<'a>>,
        args: Args<'a>,
        node: &mut Node<'a>,
    ) {
        let (choices, words) = self.with_routed_words(|explorer| match router.kind {
            Kind::Library(path, _) if path.last.starts_with("tools") => {
                vec![(Value::from(Kind::Str("tools")), PathCondition::ANY)]
            }
            _ => {
                explorer.run_action(router, args, node);
                std::mem::take(&mut explorer.interpreter.output.last_returns)
            }
        });
        node.has_unknown_edge |= choices.is_empty();
        for (choice, path) in choices {
            args.positional.iter().flat_map(|state| state.objects()).for_each(|state| self.apply_sent(choice, state));
            let table =
                destinations.filter(|table| table.object().is_some_and(|id| self.interpreter.object(id).is_table()));
            let chosen = table.map_or(choice, |table| {
                self.interpreter.muted(|interpreter| interpreter.index(table, choice, node.site))
            });
            let mut targets = self.node_names(chosen);
            if targets.is_empty() && !matches!(choice.kind, Kind::None | Kind::Library(..)) {
                targets = destinations.map(|all| self.node_names(all)).unwrap_or_default();
                node.has_unknown_edge |= targets.is_empty();
            }
            node.note_choice(choice, &targets, &words);
            node.next.extend(targets.into_iter().map(|target| (target, path)));
        }
    }
}

fn has_edge_in(nodes: &Nodes, name: &str) -> bool {
    nodes.values().any(|node| node.next.iter().any(|(next, _)| *next == name))
}

/// As `process_refund` is for the answer "refund".
fn is_named_for(node: &str, answer: &str) -> bool {
    answer.len() > 3 && node.to_lowercase().contains(&answer.to_lowercase())
}

/// Whether a model picks this node by its name, to do work of its own.
pub fn is_picked(nodes: &Nodes, name: &str) -> bool {
    let runs_tools = |event: &Event| matches!(event.kind, EventKind::Dispatch | EventKind::Compared(_));
    nodes.values().any(|other| other.picked.contains(&name) || (other.picks_any && !has_edge_in(nodes, name)))
        && !nodes[name].calls_model()
        && !nodes[name].trace.iter().any(runs_tools)
}

/// Where a person confirms, if one does on every way from the start or from a model to this node,
/// when the model has called this tool.
pub fn approval_before(nodes: &Nodes, target: &str, tool: &str) -> Option<FileSpan> {
    let stop =
        nodes.get(target)?.stops_before.or(nodes.values().find_map(|node| node.stops_after.or(node.stops_before)))?;
    let mut pending: Vec<&str> =
        nodes.iter().filter(|(name, node)| **name == START || node.calls_model()).map(|(name, _)| *name).collect();
    let mut reached = Vec::new();
    while let Some(node) = pending.pop().and_then(|name| nodes.get(name).or(nodes.get(START))) {
        let known =
            node.next.iter().filter(|(_, path)| tool.is_empty() || path.names.contains(tool)).map(|(name, _)| *name);
        let guessed = nodes.keys().copied().filter(|name| node.has_unknown_edge && !has_edge_in(nodes, name));
        for name in known.chain(guessed).filter(|_| !node.stops_for(tool)) {
            if nodes.get(name).is_some_and(|next| next.stops_before.is_none()) && !reached.contains(&name) {
                reached.push(name);
                pending.push(name);
            }
        }
    }
    let leads_here =
        nodes.values().find(|node| node.stops_after.is_some() && node.next.iter().any(|(next, _)| *next == target));
    let is_gated = nodes[target].stops_before.is_some() || has_edge_in(nodes, target);
    (is_gated && !reached.contains(&target))
        .then(|| nodes[target].stops_before.or(leads_here.and_then(|node| node.stops_after)).unwrap_or(stop))
}
