//! Runs everything in one file, and describes the agents that it makes.

use std::collections::BTreeMap;

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::{Report, Use, key};
use crate::analysis::flow::{
    CallLink, Closure, EventKind, FileSpan, Interpreter, Kind, ObjectId, Pending, Scope, Trace, Value,
};
use crate::analysis::resolve::FileId;
use crate::base::error::contain;
use crate::base::vocabulary::Control;
use crate::model::facts::{Reach, Route};
use crate::syntax::ir::FunctionKind;

/// How many agents or tools one place may make inside tools. A tool that makes its own kind never stops.
const MAX_REMADE: u32 = 512;

/// Enough for most files, so that the allocator hands each the same warm memory.
const ARENA_BYTES: usize = 256 << 10;

pub struct Explorer<'a> {
    pub interpreter: Interpreter<'a>,
    pub report: Report,
    /// The controls that the file's top-level code sets up.
    pub setup: Vec<(Control, &'a str, FileSpan)>,
    /// The reach of the tools that have been run, by their function and their place.
    pub described: FxHashMap<(u64, FileSpan), Reach>,
    pub tools_in_progress: Vec<FileSpan>,
    /// The wrappers round each agent.
    pub wrappers: FxHashMap<ObjectId, Vec<ObjectId>>,
    pub routes_run: usize,
}

pub fn explore(scope: &Scope, root: FileId) -> Report {
    let explored = contain(|| {
        let arena = Bump::with_capacity(ARENA_BYTES);
        let mut explorer = Explorer::new(scope, &arena, root);
        explorer.run_file();
        explorer.finish()
    });
    explored.unwrap_or_else(|error| Report {
        unfinished: Some((scope.project.file(root).path.to_string(), error)),
        ..Report::default()
    })
}

impl<'a> Explorer<'a> {
    pub fn new(scope: &'a Scope<'a>, arena: &'a Bump, root: FileId) -> Self {
        let interpreter = Interpreter::new(scope, arena, root);
        Self {
            interpreter,
            report: Report::default(),
            setup: Vec::new(),
            described: FxHashMap::default(),
            tools_in_progress: Vec::new(),
            wrappers: FxHashMap::default(),
            routes_run: 0,
        }
    }

    pub fn run_top_level(&mut self) -> Trace<'a> {
        let root = self.interpreter.root;
        self.interpreter
            .run_entry(FileSpan { file: root, ..FileSpan::default() }, |interpreter| _ = interpreter.load(root))
    }

    fn run_file(&mut self) {
        let trace = self.run_top_level();
        for event in &trace {
            if let EventKind::Control(control, name) = event.kind {
                let outermost = CallLink::unwind(event.chain).last().map_or(event.site, |link| link.site);
                self.setup.push((control, name, outermost));
            }
        }
        self.read_entry(&trace, None);
        self.run_exported_handlers();
        let (mut agents_done, mut tools_done, mut presumed_done) = (0, 0, 0);
        let mut remade = FxHashMap::default();
        loop {
            self.run_pending();
            let is_first = agents_done + tools_done + presumed_done == 0;
            let mut agents = self.interpreter.agents[agents_done..].to_vec();
            let mut tools = self.interpreter.tools[tools_done..].to_vec();
            let mut presumed = self.interpreter.presumed_tools[presumed_done..].to_vec();
            if agents.is_empty() && tools.is_empty() && presumed.is_empty() {
                break;
            }
            (agents_done, tools_done, presumed_done) =
                (agents_done + agents.len(), tools_done + tools.len(), presumed_done + presumed.len());
            if !is_first {
                agents.retain(|(id, _)| self.may_remake(Kind::Object(*id).into(), &mut remade));
                tools.retain(|tool| self.may_remake(*tool, &mut remade));
                presumed.retain(|tool| self.may_remake(*tool, &mut remade));
            }
            self.describe_agents(agents);
            // A tool that no agent here binds still takes its parameters from a model.
            let own = tools.into_iter().filter(|tool| {
                tool.object().is_some_and(|id| self.interpreter.object(id).site.file == self.interpreter.root)
            });
            for (tool, is_presumed) in own
                .collect::<Vec<_>>()
                .into_iter()
                .map(|tool| (tool, false))
                .chain(presumed.into_iter().map(|tool| (tool, true)))
            {
                self.run_unbound(tool, is_presumed);
            }
        }
    }

    /// Counts an agent or a tool that a tool has made.
    fn may_remake(&mut self, made: Value<'a>, remade: &mut FxHashMap<FileSpan, u32>) -> bool {
        let site = match made.kind {
            Kind::Function(closure) => closure.original().site(),
            _ => made.object().map_or(FileSpan::default(), |id| self.interpreter.object(id).site),
        };
        let count = remade.entry(site).and_modify(|count| *count += 1).or_default();
        self.interpreter.cut_short = self.interpreter.cut_short.or((*count == MAX_REMADE).then_some(site));
        *count < MAX_REMADE
    }

    /// Runs what has not been run, starting with what nothing in the file calls.
    fn run_pending(&mut self) {
        let called = &self.interpreter.module(self.interpreter.root).called;
        let is_called =
            |closure: &Closure| closure.original().function.name.as_ref().is_some_and(|name| called.contains(name));
        let mut later = std::collections::VecDeque::new();
        loop {
            self.run_routes();
            match self.interpreter.pending.pop_front() {
                Some(Pending::Class(class)) => {
                    let methods = self.methods_to_run(class);
                    methods
                        .into_iter()
                        .rev()
                        .for_each(|method| self.interpreter.pending.push_front(Pending::Function(method)));
                }
                Some(Pending::Function(closure)) if is_called(closure) => later.push_back(closure),
                Some(Pending::Function(closure)) => self.run_function(closure),
                None => match later.pop_front() {
                    Some(closure) => self.run_function(closure),
                    None => return,
                },
            }
        }
    }

    fn run_function(&mut self, closure: &'a Closure<'a>) {
        let site = closure.original().site();
        if self.interpreter.covered.insert(site) {
            let trace = self.interpreter.run_entry(site, |interpreter| {
                _ = interpreter.call_closure(closure, interpreter.any_args(Value::UNKNOWN), site)
            });
            self.read_entry(&trace, None);
        }
    }

    /// Makes an instance of a class, and returns the class's own methods bound to it.
    fn methods_to_run(&mut self, class: ObjectId) -> Vec<&'a Closure<'a>> {
        let attributes = self.interpreter.object(class).entries();
        let functions = attributes.iter().filter_map(|(name, attribute)| {
            let function = attribute
                .object()
                .and_then(|id| self.interpreter.object(id).field(crate::analysis::flow::FUNCTION))
                .unwrap_or(*attribute);
            if let Kind::Function(closure) = function.kind { Some((*name, closure)) } else { None }
        });
        let (constructors, methods): (Vec<_>, Vec<_>) =
            functions.partition(|(name, _)| matches!(*name, "__init__" | "constructor"));
        let has_initializer = self.interpreter.class_definition(class).is_some_and(|class| class.initializer.is_some());
        if constructors.is_empty() && !has_initializer && methods.iter().all(|(_, method)| method.function.is_abstract)
        {
            return Vec::new();
        }
        let entry =
            constructors.first().map_or(self.interpreter.object(class).site, |(_, constructor)| constructor.site());
        let mut instance = 0;
        let trace = self.interpreter.run_entry(entry, |interpreter| instance = interpreter.any_instance(class));
        self.read_entry(&trace, None);
        let ancestry = self.interpreter.ancestry(class);
        if self.interpreter.is_tool(instance) {
            self.interpreter.tools.push(Kind::Object(instance).into());
        } else if ancestry[1..]
            .iter()
            .filter_map(|id| self.interpreter.class_definition(*id))
            .any(|base| Scope::is_tool_maker(&base.name))
        {
            self.interpreter.presumed_tools.push(Kind::Object(instance).into());
        }
        let bind = |(_, method): (&str, &'a Closure<'a>)| {
            let receiver = match method.original().function.kind {
                FunctionKind::Method | FunctionKind::Getter => Some(instance),
                FunctionKind::ClassMethod => Some(class),
                _ => None,
            };
            &*self.interpreter.arena.alloc(Closure { receiver: receiver.map(|id| Kind::Object(id).into()), ..*method })
        };
        methods.into_iter().filter(|(_, method)| !method.function.is_abstract).map(bind).collect()
    }

    /// Finds the hand-written agents in a run, and what it does with other agents.
    pub fn read_entry(&mut self, trace: &Trace<'a>, mut route: Option<Route>) {
        let mut decided: BTreeMap<FileSpan, Vec<_>> = BTreeMap::new();
        let mut seen = FxHashSet::default();
        let loops = self.describe_loops(trace);
        for event in trace {
            let agents = match event.kind {
                EventKind::Control(control, _) if let Some(route) = &mut route => {
                    route.controls.entry(control).or_insert_with(|| self.interpreter.location(event.site));
                    continue;
                }
                EventKind::Effect(effect) => {
                    effect
                        .chosen_by
                        .iter()
                        .filter_map(|flow| flow.source.agent)
                        .for_each(|agent| decided.entry(agent).or_default().push(*event));
                    continue;
                }
                EventKind::Run(id) if route.is_some() || event.path.switch.is_some() => self.agents_run_by(id),
                EventKind::ModelCall(_) => loops.get(&event.site).copied().into_iter().collect(),
                _ => continue,
            };
            for agent in agents.into_iter().filter(|agent| seen.insert(*agent)) {
                let route = route.clone();
                let kill_switch = event.path.switch.map(|site| self.interpreter.location(site));
                self.report.uses.push(Use { agent: key(agent), route, kill_switch, reach: Reach::default() });
            }
        }
        for (agent, events) in decided {
            let reach = self.reach(&events, None, None);
            self.report.uses.push(Use { agent: key(agent), route: None, kill_switch: None, reach });
        }
    }

    pub fn finish(mut self) -> Report {
        let traces_everything =
            |name: &str| ["instrument", "autolog", "trac"].iter().any(|word| name.to_lowercase().contains(word));
        let tracing =
            self.setup.iter().find(|(control, name, _)| *control == Control::Observability && traces_everything(name));
        for candidate in &mut self.report.candidates {
            if let Some((control, _, site)) = tracing {
                candidate.facts.controls.entry(*control).or_insert_with(|| self.interpreter.location(*site));
            }
        }
        let unfinished = self.interpreter.cut_short.map(|entry| {
            let path = self.interpreter.project.file(self.interpreter.root).path.to_string();
            let location = self.interpreter.location(entry);
            (path, format!("evaluation passed its limit in the code at {}:{}", location.path, location.line))
        });
        let is_common = !self.interpreter.met_difference.get();
        Report {
            is_common,
            flows: self.interpreter.observed,
            remarks: self.interpreter.remarks,
            unfinished,
            ..self.report
        }
    }
}
