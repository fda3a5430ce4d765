//! Graphs that are built node by node: their models, their tools, and the interrupts before them.

use std::collections::BTreeMap;

use bumpalo::Bump;

use super::candidate::{AgentCandidate, key};
use super::dispatch::Dispatch;
use super::explore::Explorer;
use super::graph_edges::{approval_before, is_picked};
use super::inner_calls::{is_in_tool, under_outer_choice};
use super::tool_set::{ToolBinding, ToolSet};
use crate::analysis::flow::{
    Args, Event, EventKind, FileSpan, Kind, LibraryUse, ObjectId, PathCondition, Trace, Value,
};

pub const START: &str = "__start__";
pub const END: &str = "__end__";

#[derive(Default)]
pub struct Node<'a> {
    pub action: Option<Value<'a>>,
    pub site: FileSpan,
    pub routers: Vec<(Value<'a>, Option<Value<'a>>)>,
    /// Where control may go next, each with the tool calls for which it does.
    pub next: Vec<(&'a str, PathCondition<'a>)>,
    pub has_unknown_edge: bool,
    /// Those of the next nodes that a model picks by their name.
    pub picked: Vec<&'a str>,
    /// A model's output is itself the name of the next node, which may be any.
    pub picks_any: bool,
    pub trace: Trace<'a>,
    /// Where the graph stops for a person before this node, and within or after it.
    pub stops_before: Option<FileSpan>,
    pub stops_after: Option<FileSpan>,
    /// On the start node, for the whole graph.
    pub is_compiled: bool,
    /// The tool calls for which its own code asks. With none, the graph stops whatever was called.
    pub asks_for: Option<PathCondition<'a>>,
}

impl<'a> Node<'a> {
    /// An empty name stands for every tool.
    pub(super) fn stops_for(&self, tool: &str) -> bool {
        let is_among =
            |path: PathCondition| path.names.contains(tool) && (!tool.is_empty() || path.names.mentioned().is_empty());
        self.stops_after.is_some() && self.asks_for.is_none_or(is_among)
    }

    /// Finds where the node asks a person after its last model call, and for which tool calls.
    fn read_prompts(&mut self, arena: &'a Bump) {
        let first = self.trace.iter().rposition(|event| matches!(event.kind, EventKind::ModelCall(_)));
        let (mut picked, mut asked, mut site) = (PathCondition::ANY, PathCondition::DEAD, None);
        for event in &self.trace[first.unwrap_or(0)..] {
            match event.kind {
                EventKind::Filtered => picked = picked.and(event.path.choice(arena), arena),
                EventKind::Asked if !event.path.is_for_some_arguments() => {
                    let is_narrowed = !event.path.names.mentioned().is_empty();
                    asked = asked.or(if is_narrowed { event.path.choice(arena) } else { picked }, arena);
                    site = Some(event.site);
                }
                _ => {}
            }
        }
        if self.stops_after.is_none() || self.asks_for.is_some() {
            (self.stops_after, self.asks_for) = (site, site.map(|_| asked));
        }
    }

    pub(super) fn calls_model(&self) -> bool {
        self.trace.iter().any(|event| matches!(event.kind, EventKind::ModelCall(_)))
    }
}

pub type Nodes<'a> = BTreeMap<&'a str, Node<'a>>;

impl<'a> Explorer<'a> {
    /// Returns whether the graph may be an agent.
    pub(super) fn describe_graph(&mut self, id: ObjectId, candidate: &mut AgentCandidate) -> bool {
        let mut nodes = Nodes::new();
        for call in
            self.additions(id).into_iter().filter_map(|step| self.interpreter.object(step).library).collect::<Vec<_>>()
        {
            self.read_step(call, &mut nodes);
        }
        let state = self.interpreter.table(candidate.site);
        self.interpreter.object_mut(state).is_open = true;
        self.add_typed_fields(id, state);
        self.add_tools_updates(&nodes, state);
        // A node may read what a later one wrote. Each round adds a field that holds the model's words, or is the last.
        let mut reached = 0;
        loop {
            self.run_nodes(&mut nodes, state);
            let fields = self.interpreter.object(state).values().into_iter();
            let now = fields.filter(|field| Value::tainted(self.interpreter.taint_of(*field)).is_from_model()).count();
            if now <= std::mem::replace(&mut reached, now) {
                break;
            }
        }

        let mut tool_set = ToolSet::new(candidate.site, None);
        let (mut events, mut run_by, mut picked) = (Trace::new(), Vec::new(), Vec::new());
        let mut is_agent = false;
        for (name, node) in &nodes {
            let approval = approval_before(&nodes, name, "");
            // A node to which only some tool calls are routed is those tools' code.
            let ways_in = nodes.values().flat_map(|other| &other.next).filter(|(next, _)| next == name);
            let choice = ways_in.fold(PathCondition::DEAD, |all, (_, path)| {
                all.or(path.choice(self.interpreter.arena), self.interpreter.arena)
            });
            let is_chosen = choice.selector.is_some() && choice.names.only().is_some() && !node.calls_model();
            for mut event in under_outer_choice(&node.trace, |_| true, self.interpreter.arena).iter().copied() {
                match event.kind {
                    EventKind::ModelCall(call) if call.tools.is_empty() || !is_in_tool(&event) => {
                        is_agent = true;
                        tool_set.library = call.library;
                        call.tools.iter().for_each(|tools| {
                            self.gather(
                                *tools,
                                ToolBinding { is_whole_list: true, ..ToolBinding::default() },
                                &mut tool_set,
                            )
                        });
                        candidate.uses_model(call.settings);
                        candidate.absorbs.push(event.site);
                    }
                    EventKind::Run(agent) if event.path.selector.is_none() => {
                        is_agent |= self
                            .interpreter
                            .agent_model(agent)
                            .is_some_and(|(_, spec)| spec.kind != crate::analysis::libraries::AgentKind::Graph);
                        for agent in self.agents_run_by(agent) {
                            tool_set.add_delegate(key(agent), approval.or(event.path.full_approval()));
                        }
                    }
                    // A runnable that could not be traced to its model.
                    EventKind::Gap(gap, _)
                        if gap.package.is_none()
                            && matches!(gap.subject.rsplit('.').next(), Some("invoke" | "ainvoke" | "astream")) =>
                    {
                        is_agent = true;
                        tool_set
                            .unresolved
                            .insert(format!("`{}` could not be traced to its model and tools", gap.subject));
                    }
                    _ => {}
                }
                event.path = approval.filter(|_| !node.calls_model()).map_or(event.path, |site| {
                    event.path.and(PathCondition::approved_at(site, self.interpreter.arena), self.interpreter.arena)
                });
                if is_chosen && !matches!(event.kind, EventKind::Run(_)) {
                    event.path = event.path.and(choice, self.interpreter.arena);
                }
                events.push(event);
            }
            picked.resize(events.len(), is_picked(&nodes, name));
            for tools in node.action.map(|action| self.tool_node_tools(action)).unwrap_or_default() {
                let mut own = ToolSet::new(candidate.site, None);
                self.gather(tools, ToolBinding::default(), &mut own);
                run_by.extend(own.tools.iter().map(|tool| (tool.name, approval_before(&nodes, name, tool.name))));
                self.gather(tools, ToolBinding::default(), &mut tool_set);
            }
        }
        is_agent |= !tool_set.tools.is_empty();
        candidate.needs_delegate = !is_agent;
        // All of a graph's code has been run, so a declaration that nothing dispatches only shapes the model's answer.
        if !events.iter().any(|event| matches!(event.kind, EventKind::Dispatch)) {
            tool_set
                .tools
                .iter_mut()
                .for_each(|tool| tool.is_resolved |= tool.kind == crate::base::vocabulary::ToolKind::JsonSchema);
        }
        let claimed = self.equip(candidate, tool_set, Dispatch { events: &events, from: None, is_handler: false });
        candidate.facts.own = self.reach(&Self::unclaimed(&events, &claimed, &picked), None, None);
        for tool in &mut candidate.facts.tools {
            let runs_it =
                |event: &Event| matches!(event.kind, EventKind::Dispatch) && event.path.names.contains(&tool.name);
            let by_hand = nodes.iter().filter(|(_, node)| node.trace.iter().any(runs_it));
            let mut approvals: Vec<Option<FileSpan>> =
                run_by.iter().filter(|(name, _)| *name == tool.name).map(|(_, approval)| *approval).collect();
            if approvals.is_empty() {
                approvals.extend(
                    by_hand
                        .map(|(name, node)| approval_before(&nodes, name, &tool.name).filter(|_| !node.calls_model())),
                );
            }
            if let Some(Some(site)) = approvals.first().filter(|_| approvals.iter().all(Option::is_some)) {
                tool.approve(&self.interpreter.location(*site));
            }
        }
        if is_agent {
            candidate.note("AGENT_PROVIDER_CALL", 2, "A node calls a model or runs an agent".to_owned());
        }
        is_agent || !candidate.facts.delegates.is_empty()
    }

    /// Whoever runs the graph may put a client in its state, and the state's class says of which type.
    fn add_typed_fields(&mut self, graph: ObjectId, state: ObjectId) {
        let schema = self.interpreter.object(graph).library.and_then(|made| made.args.values().next()?.object());
        let Some(class) = schema.filter(|id| self.interpreter.class_definition(*id).is_some()) else { return };
        for (name, annotation, frame) in self.interpreter.declared_fields(class) {
            let typed = self.interpreter.force(Kind::Declared(annotation, frame).into());
            if typed
                .objects()
                .any(|id| self.interpreter.object(id).is_assumed && !self.interpreter.object(id).is_record)
            {
                self.interpreter.put(state, name, typed);
            }
        }
    }

    /// The tools of a library's node that runs them, or of a project's subclass of one.
    pub(super) fn tool_node_tools(&mut self, action: Value<'a>) -> Vec<Value<'a>> {
        let made = action.objects().filter_map(|id| self.interpreter.object(id).library);
        let calls: Vec<LibraryUse> = made.flat_map(|made| self.interpreter.lineage(made)).collect();
        let rows = calls.into_iter().flat_map(|call| call.callee.calls().map(move |(_, spec)| (call, spec)));
        rows.flat_map(|(call, spec)| self.interpreter.select(call, &spec.runs_tools)).collect()
    }

    /// A tool may write the model's words into the state, for a later node to act on.
    fn add_tools_updates(&mut self, nodes: &Nodes<'a>, state: ObjectId) {
        for node in nodes.values() {
            let tools = node.action.map(|action| self.tool_node_tools(action)).unwrap_or_default();
            if tools.is_empty() {
                continue;
            }
            let (updates, _) = self.interpreter.run_node(node.site, |interpreter| {
                let commands = interpreter.commands_of(&tools, node.site);
                let updates: Vec<Value> =
                    commands.into_iter().filter_map(|each| interpreter.setting(each, "update")).collect();
                interpreter.join_all(updates)
            });
            self.add_to_state(updates, state);
        }
    }

    fn run_nodes(&mut self, nodes: &mut Nodes<'a>, state: ObjectId) {
        let args = self.interpreter.args(&[Kind::Object(state).into()]);
        let args = Args {
            rest: Some(
                self.interpreter.arena.alloc(self.interpreter.unknown_value(self.interpreter.object(state).site)),
            ),
            ..args
        };
        for node in nodes.values_mut() {
            node.trace.clear();
            if let Some(action) = node.action.filter(|action| self.tool_node_tools(*action).is_empty()) {
                let (update, words) = self.with_routed_words(|explorer| explorer.run_action(action, args, node));
                self.apply_update(update, state, &words, node);
            }
            for (router, destinations) in node.routers.clone() {
                self.route(router, destinations, args, node);
            }
            node.read_prompts(self.interpreter.arena);
        }
    }

    pub(super) fn run_action(&mut self, action: Value<'a>, args: Args<'a>, node: &mut Node<'a>) -> Value<'a> {
        let site = if let Kind::Function(closure) = action.kind { closure.original().site() } else { node.site };
        let (result, trace) = self.interpreter.run_node(site, |interpreter| {
            let is_runnable = action
                .objects()
                .any(|id| interpreter.object(id).library.is_some() && interpreter.class_of(id).is_none());
            if is_runnable {
                interpreter.call_method(action, "invoke", args, site)
            } else {
                interpreter.call(action, args, site)
            }
        });
        node.trace.extend(trace);
        result
    }

    /// Writes what a node returned into the state, and notes where a `Command` sends control.
    fn apply_update(&mut self, update: Value<'a>, state: ObjectId, words: &[&str], node: &mut Node<'a>) {
        for each in update.alternatives().map(Value::unkeyed) {
            let is_command = each
                .object()
                .and_then(|id| self.interpreter.object(id).library)
                .is_some_and(|made| made.callee.last == "Command");
            let mut changes = each;
            if is_command {
                let goto = self.interpreter.setting(each, "goto").unwrap_or(Value::NONE);
                let targets = self.node_names(goto);
                self.apply_sent(goto, state);
                node.note_choice(goto, &targets, words);
                node.next.extend(targets.into_iter().map(|target| (target, PathCondition::ANY)));
                changes = self.interpreter.setting(each, "update").unwrap_or(Value::NONE);
            }
            self.add_to_state(changes, state);
        }
    }

    pub(super) fn apply_sent(&mut self, choice: Value<'a>, state: ObjectId) {
        let listed = choice.objects().flat_map(|id| self.interpreter.object(id).items.clone());
        let sends = listed.chain([choice]).flat_map(Value::objects).filter_map(|id| self.sent(id));
        for given in sends.filter_map(|send| send.args.at(1).or(send.args.keyword("arg"))).collect::<Vec<_>>() {
            self.add_to_state(given, state);
        }
    }

    fn add_to_state(&mut self, changes: Value<'a>, state: ObjectId) {
        for id in changes.objects().filter(|id| *id != state) {
            for (name, value) in self.interpreter.object(id).entries() {
                let joined =
                    self.interpreter.join(self.interpreter.object(state).field(name).unwrap_or_default(), value);
                self.interpreter.put(state, name, joined);
            }
        }
    }
}
