//! Reads the calls that build a graph: its nodes, its edges and its interrupts.

use super::explore::Explorer;
use super::graph::{END, Node, Nodes, START};
use crate::analysis::flow::{Kind, LibraryUse, ObjectId, PathCondition, Value};

impl<'a> Explorer<'a> {
    pub(super) fn node_names(&mut self, value: Value<'a>) -> Vec<&'a str> {
        let values = if value.object().is_some() {
            self.interpreter.entries(value).into_iter().map(|(_, value)| value).collect()
        } else {
            vec![value]
        };
        let name = |each: Value<'a>| match each.kind {
            Kind::Library(path, _) if path.last == "START" => Some(START),
            Kind::Library(path, _) if path.last == "END" => Some(END),
            Kind::Object(id) => {
                self.sent(id).and_then(|send| send.args.at(0).or(send.args.keyword("node"))?.constant())
            }
            Kind::Function(closure) => closure.original().function.name.as_deref(),
            _ => each.constant(),
        };
        values.into_iter().flat_map(Value::alternatives).filter_map(name).collect()
    }

    /// The call that made a `Send`, which names a node and gives it a state of its own.
    pub(super) fn sent(&self, id: ObjectId) -> Option<LibraryUse<'a>> {
        self.interpreter.object(id).library.filter(|made| made.callee.last == "Send")
    }

    pub(super) fn read_step(&mut self, call: LibraryUse<'a>, nodes: &mut Nodes<'a>) {
        let argument = |position: usize, name: &str| call.args.at(position).or(call.args.keyword(name));
        let first =
            argument(0, "node").or(call.args.keyword("source")).or(call.args.keyword("start_key")).unwrap_or_default();
        match call.callee.last.replace('_', "").to_lowercase().as_str() {
            "addnode" => {
                let action = argument(1, "action").unwrap_or(first);
                let unnamed = if self.tool_node_tools(action).is_empty() {
                    self.interpreter.source_text(call.site)
                } else {
                    "tools"
                };
                let name = if first.object().is_none() { self.node_names(first).pop() } else { None };
                let node = nodes.entry(name.unwrap_or(unnamed)).or_default();
                (node.action, node.site) =
                    (Some(self.interpreter.join(node.action.unwrap_or(Value::UNSET), action)), call.site);
            }
            "addsequence" => {
                let mut previous = None;
                for step in self.interpreter.items(first) {
                    let parts = if step.object().is_some() { self.interpreter.items(step) } else { vec![step] };
                    let Some(name) = parts.first().and_then(|part| self.node_names(*part).pop()) else { continue };
                    nodes.insert(name, Node { action: parts.last().copied(), site: call.site, ..Node::default() });
                    previous
                        .replace(name)
                        .and_then(|previous| nodes.get_mut(previous))
                        .into_iter()
                        .for_each(|previous| previous.next.push((name, PathCondition::ANY)));
                }
            }
            "addedge" => {
                let targets = self.node_names(argument(1, "end_key").unwrap_or_default());
                for source in self.node_names(first) {
                    nodes
                        .entry(source)
                        .or_default()
                        .next
                        .extend(targets.iter().map(|target| (*target, PathCondition::ANY)));
                }
            }
            "setentrypoint" => nodes
                .entry(START)
                .or_default()
                .next
                .extend(self.node_names(first).into_iter().map(|target| (target, PathCondition::ANY))),
            "addconditionaledges" => {
                for source in self.node_names(first) {
                    nodes
                        .entry(source)
                        .or_default()
                        .routers
                        .push((argument(1, "path").unwrap_or_default(), argument(2, "path_map")));
                }
            }
            "compile" => {
                // A graph that is compiled more than once stops only where each says so.
                let is_first = !std::mem::replace(&mut nodes.entry(START).or_default().is_compiled, true);
                let [before, after] = [["interrupt_before", "interruptBefore"], ["interrupt_after", "interruptAfter"]]
                    .map(|settings| {
                        let names = settings.into_iter().find_map(|setting| self.interpreter.argument(call, setting));
                        names.map(|names| self.node_names(names)).unwrap_or_default()
                    });
                before.iter().chain(&after).for_each(|name| _ = nodes.entry(name).or_default());
                for (name, node) in nodes.iter_mut() {
                    for (stop, names) in [(&mut node.stops_before, &before), (&mut node.stops_after, &after)] {
                        *stop = stop.or(is_first.then_some(call.site)).filter(|_| names.contains(name));
                    }
                }
            }
            _ => {}
        }
    }
}
