//! The objects of agent frameworks: noting them when made, and what running them does.

use crate::analysis::flow::domain::{
    Args, Closure, FIXED, FUNCTION, FileSpan, Kind, LibraryPath, LibraryUse, ObjectId, ObjectKind, REGISTERED, Value,
};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::flow::language::class::is_abstract;
use crate::analysis::libraries::{AgentKind, AgentModel, LibraryFile, ToolModel};
use crate::base::source::HOLE;

/// The beginnings of the methods that run an agent or a tool, after any `a` for asynchronous.
#[rustfmt::skip]
const RUNS: &[&str] = &[
    "run", "invoke", "stream", "kickoff", "generate", "chat", "call", "__call__", "execute", "forward", "query",
    "print_response", "get_response", "initiate_chat", "on_messages", "on_invoke_tool", "iter", "batch", "network", "step",
];

/// The members in which frameworks keep a tool's own function.
const FUNCTIONS: &[&str] = &["func", "fn", "coroutine", "function", "entrypoint"];

fn runs(method: &str) -> bool {
    let plain = method.strip_prefix("a_").or(method.strip_prefix('a')).unwrap_or(method);
    RUNS.iter().any(|verb| method.starts_with(verb) || plain.starts_with(verb))
}

/// A name after a prefix that is a setting.
fn without_prefix<'a>(name: Value<'a>) -> Option<&'a str> {
    let Kind::Str(text) = name.kind else { return None };
    let rest = text.trim_start_matches([HOLE, FIXED]);
    // What follows a separator may be only the ending that several names share.
    Some(rest).filter(|rest| rest.starts_with(char::is_alphabetic) && !rest.contains(HOLE))
}

impl<'a> Interpreter<'a> {
    pub fn agent_model(&mut self, id: ObjectId) -> Option<(&'a LibraryFile, &'a AgentModel)> {
        let made = self.object(id).library?;
        made.callee.agents().find(|(_, spec)| self.applies(made, &spec.when, &spec.unless))
    }

    pub fn is_agent(&self, id: ObjectId) -> bool {
        self.object(id).library.is_some_and(|made| made.callee.agents().next().is_some())
    }

    pub fn is_tool(&self, id: ObjectId) -> bool {
        self.object(id).library.is_some_and(|made| made.callee.tools().next().is_some())
    }

    pub fn tool_models(&mut self, id: ObjectId) -> Vec<(&'a LibraryFile, &'a ToolModel)> {
        let Some(made) = self.object(id).library else { return Vec::new() };
        made.callee.tools().filter(|(_, spec)| self.applies(made, &spec.when, &spec.unless)).collect()
    }

    /// Notes a new object that is an agent, a tool or a route. Returns whether it keeps the functions
    /// that it was given for later.
    pub fn note_made(&mut self, id: ObjectId) -> bool {
        let Some(made) = self.object(id).library else { return false };
        self.note_changed(id);
        let models = self.tool_models(id);
        // In Python, `tool(name="x")` is a decorator that still waits for its function.
        let waits = made.callee.is_python
            && self.class_of(id).is_none()
            && models.iter().any(|(_, spec)| {
                !spec.function.is_empty()
                    && self.select(made, &spec.function).iter().all(|value| value.is_scalar())
                    && (spec.registers || !made.callee.last.starts_with(char::is_uppercase))
            });
        if !models.is_empty() && !waits {
            self.note_tool(id, &models);
        }
        let mut is_route = false;
        for spec in made.callee.routes() {
            is_route = true;
            for handler in self.select(made, &spec.function) {
                if let Kind::Function(handler) = handler.kind
                    && !self.is_muted()
                {
                    self.output.routes.push((handler, made));
                }
            }
        }
        is_route
            || !models.is_empty()
            || self.is_agent(id)
            || made.callee.calls().any(|(_, spec)| !spec.runs_tools.is_empty())
    }

    /// An agent that the root file's code makes or changes is that file's to report.
    pub fn note_changed(&mut self, id: ObjectId) {
        // In the shared heap, the module that made an agent sees all that the others add to it.
        let is_reported = self.sharing.is_some() && self.object(id).is_noted;
        if self.is_agent(id)
            && !self.is_muted()
            && !self.object(id).is_assumed
            && !is_reported
            && self.output.noted_agents.insert(id)
        {
            self.object_mut(id).is_noted = true;
            self.output.agents.push((id, self.call_context()));
        }
    }

    fn note_tool(&mut self, id: ObjectId, models: &[(&'a LibraryFile, &'a ToolModel)]) {
        if !self.is_muted() {
            self.output.tools.push(Kind::Object(id).into());
        }
        for (made, (_, spec)) in
            self.object(id).library.into_iter().flat_map(|made| models.iter().map(move |spec| (made, spec)))
        {
            self.select(made, &spec.owner)
                .into_iter()
                .flat_map(Value::objects)
                .for_each(|owner| self.register(owner, id));
        }
        if models.iter().any(|(_, spec)| spec.registers) {
            for owner in self.owners(id) {
                self.register(owner, id);
            }
        }
    }

    /// The agents or toolsets that an object was obtained from.
    fn owners(&self, id: ObjectId) -> Vec<ObjectId> {
        let Some(made) = self.object(id).library else { return Vec::new() };
        let receivers = self.lineage(made).into_iter().filter_map(|call| call.receiver);
        receivers
            .map(|receiver| receiver.objects().filter(|id| self.is_agent(*id) || self.is_tool(*id)).collect::<Vec<_>>())
            .find(|agents| !agents.is_empty())
            .unwrap_or_default()
    }

    /// Whether a tool was added to an agent or a toolset that this interpreter made.
    pub fn is_owned(&self, tool: ObjectId) -> bool {
        self.owners(tool).iter().any(|owner| !self.object(*owner).is_assumed)
    }

    /// Whether a tool was added to something of which only the type is known.
    pub fn is_orphan(&self, tool: ObjectId) -> bool {
        !self.owners(tool).is_empty() && !self.is_owned(tool)
    }

    fn register(&mut self, agent: ObjectId, addition: ObjectId) {
        // The file that adds to an agent reports it, so no other needs to hear of the change.
        let (list, writes) =
            (self.hidden(agent, REGISTERED, ObjectKind::List), std::mem::take(&mut self.output.start_up.writes));
        self.push(list, Kind::Object(addition).into());
        self.output.start_up.writes = writes;
        self.note_changed(agent);
    }

    /// Keeps a call that runs an agent, where a run can be given tools, a gate or hooks.
    pub(super) fn note_run(&mut self, agent: ObjectId, call: LibraryUse<'a>) {
        let Some((_, spec)) = self.agent_model(agent).filter(|_| !self.object(agent).is_assumed) else { return };
        let is_hook = |id| {
            self.object(id).is_instance()
                && self.object(id).library.is_some_and(|base| base.callee.last.ends_with("Hooks"))
        };
        let has_handler = call
            .args
            .keywords
            .iter()
            .any(|(name, given)| name.starts_with("on_") && matches!(given.kind, Kind::Function(_)));
        if has_handler
            || call.args.values().flat_map(Value::objects).any(is_hook)
            || !spec.run_gates.is_empty()
            || !self.select(call, &spec.answered_by).is_empty()
            || !self.select(call, &spec.run_tools).is_empty()
        {
            let run = self.foreign(call);
            self.register(agent, run);
        }
    }

    pub fn decorated_tool(&mut self, call: LibraryUse<'a>, function: Value<'a>) -> Value<'a> {
        let id = self.foreign(call);
        self.put(id, FUNCTION, function);
        let models = self.tool_models(id);
        self.note_tool(id, &models);
        // A decorator that registers leaves the function as it was.
        if models.iter().any(|(_, spec)| spec.registers) { function } else { Kind::Object(id).into() }
    }

    /// The code that a tool's object runs.
    pub fn implementation(&mut self, id: ObjectId) -> Option<Value<'a>> {
        if let Some(function) = self.object(id).field(FUNCTION) {
            return Some(function);
        }
        let made = self.object(id).library?;
        let mut found = Vec::new();
        for (_, spec) in self.tool_models(id) {
            if let Some(class) = self.class_of(id) {
                for name in spec.methods.iter() {
                    let method = self.instance_member(Kind::Object(id).into(), id, class, name, made.site);
                    found.extend(
                        method.filter(|method| matches!(method.kind, Kind::Function(_)) && !is_abstract(*method)),
                    );
                }
            }
            let later = self
                .object(id)
                .entries()
                .into_iter()
                .filter(|(name, _)| spec.function.iter().any(|selector| selector.names(name)));
            let given = later.map(|(_, value)| value).chain(self.select(made, &spec.function));
            found.extend(given.flat_map(Value::alternatives).filter(|value| !value.is_scalar()));
        }
        (!found.is_empty()).then(|| self.join_all(found))
    }

    /// A function's name, which code may have replaced.
    pub fn function_name(&mut self, closure: &'a Closure<'a>) -> Option<&'a str> {
        let assigned = self.attached(Kind::Function(closure), "__name__").and_then(Value::constant);
        assigned.or(closure.original().function.name.as_deref())
    }

    /// The members that frameworks give their tools and agents. `given` is what the object was given under the name.
    pub fn framework_member(&mut self, id: ObjectId, name: &'a str, given: Option<Value<'a>>) -> Option<Value<'a>> {
        if let Some((_, spec)) = self.agent_model(id) {
            let is_list = [&spec.tools, &spec.delegates, &spec.mcp_servers]
                .iter()
                .flat_map(|selectors| selectors.iter())
                .any(|selector| selector.names(name));
            if !is_list {
                return given;
            }
            self.note_changed(id);
            let list = given.unwrap_or_else(|| self.list(Vec::new(), self.object(id).site));
            self.put(id, name, list);
            return Some(list);
        }
        let models = self.tool_models(id);
        if given.is_some() || models.is_empty() {
            return given.or_else(|| self.table_of_answers(id, name));
        }
        match name {
            "name" => self.tool_name(id).map(|name| Kind::Str(name).into()),
            _ if FUNCTIONS.contains(&name) => self.implementation(id),
            _ => None,
        }
    }

    /// A tool's name as the model sees it, where the code gives one.
    pub fn tool_name(&mut self, id: ObjectId) -> Option<&'a str> {
        let (made, models) = (self.object(id).library?, self.tool_models(id));
        let names: Vec<Value> = models.iter().flat_map(|(_, spec)| self.select(made, &spec.name)).collect();
        let given = names.iter().flat_map(|name| name.constants()).next();
        let given = given.or_else(|| names.iter().flat_map(|name| name.alternatives()).find_map(without_prefix));
        let inherited =
            || self.class_of(id).and_then(|_| self.setting(Kind::Object(id).into(), "name")?.constants().next());
        given.or_else(inherited).or_else(|| models.iter().find_map(|(_, spec)| spec.called.as_deref())).or_else(|| {
            // A function may be there both wrapped and bare.
            let author = |each: Value| {
                if let Kind::Function(closure) = each.kind { Some(closure.original().site()) } else { None }
            };
            let mut functions = self.implementation(id)?.alternatives();
            match functions.next().filter(|first| functions.all(|other| author(other) == author(*first)))?.kind {
                Kind::Function(closure) if self.class_of(id).is_none() && made.callee.is_python => {
                    self.function_name(closure)
                }
                Kind::Object(class) => Some(&self.class_definition(class)?.name),
                _ => None,
            }
        })
    }

    pub fn framework_method(
        &mut self,
        receiver: Value<'a>,
        id: ObjectId,
        callee: &'a LibraryPath<'a>,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let name = callee.last;
        // A library's list of tools is still a list.
        if self.is_tool(id) && matches!(name, "append" | "push" | "extend" | "insert" | "unshift") {
            args.values().filter(|added| !added.is_scalar()).for_each(|added| self.push(id, added));
            return Some(Value::NONE);
        }
        let Some((_, spec)) = self.agent_model(id) else {
            return if self.is_tool(id) && (runs(name) || name == "handler" || FUNCTIONS.contains(&name)) {
                self.use_tool(id, callee, args, site)
            } else {
                self.look_up(callee, receiver, args, site)
            };
        };
        // A client that is given the transport's other end finds the server there.
        if spec.kind == AgentKind::McpServer
            && let Some(Kind::Library(_, Some(pair))) = args.at(0).filter(|_| name == "connect").map(|end| end.kind)
        {
            pair.objects().for_each(|pair| self.push(pair, receiver));
        }
        if spec.kind == AgentKind::Agent && matches!(name, "on" | "once" | "subscribe") && !self.object(id).is_assumed {
            let output = self.new_output(Some(self.object(id).site), "event", site);
            self.call_back(args, &[], self.uncertain(output), site);
        }
        let builds = spec.kind == AgentKind::Graph && ["add", "set"].iter().any(|verb| name.starts_with(verb));
        if builds || matches!(name, "compile" | "with_config" | "withConfig") {
            let call = self.library_use(callee, Some(receiver), args, site);
            let step = self.foreign(call);
            self.register(id, step);
            return Some(receiver);
        }
        let is_described = callee.tools().next().is_some()
            || callee.calls().any(|(_, spec)| !spec.runs.is_empty() || !spec.passes.is_empty());
        if (runs(name) || name == "override") && !is_described {
            let call = self.library_use(callee, Some(receiver), args, site);
            self.note_run(id, call);
        }
        (runs(name) && !is_described && spec.kind != AgentKind::McpServer)
            .then(|| self.run_agents(receiver, args, site))
    }

    /// Calls an agent or a tool as a function.
    pub fn framework_call(
        &mut self,
        callee: Value<'a>,
        id: ObjectId,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        if let Some(made) = self.object(id).library.filter(|_| self.is_agent(id)) {
            let call = self.library_use(made.result, Some(callee), args, site);
            self.note_run(id, call);
            return Some(self.run_agents(callee, args, site));
        }
        let made = self.object(id).library.filter(|made| made.callee.tools().next().is_some())?;
        match args.positional {
            [function @ Value { kind: Kind::Function(_), .. }] if self.implementation(id).is_none() => {
                Some(self.decorated_tool(made, *function))
            }
            _ => match self.implementation(id) {
                Some(function) => Some(self.call(function, args, site)),
                None => self.use_tool(id, made.result, args, site),
            },
        }
    }

    /// Invokes a tool the way its framework does, with one table of arguments.
    fn use_tool(
        &mut self,
        id: ObjectId,
        callee: &'a LibraryPath<'a>,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let Some(function) = self.implementation(id) else {
            let (made, models) = (self.object(id).library?, self.tool_models(id));
            if let Some(agent) = models.iter().find_map(|(_, spec)| self.selected(made, &spec.agent)) {
                return Some(self.run_agents(agent, args, site));
            }
            if callee.calls().next().is_some() || models.iter().all(|(_, spec)| spec.effect.is_empty()) {
                return None;
            }
            let given = self.taint_of_all(args.values());
            models.iter().for_each(|(_, spec)| self.log_ready_made(spec, given, site));
            return Some(Value::UNKNOWN);
        };
        let spreads = self.is_python(site.file) && !FUNCTIONS.contains(&callee.last);
        let args = match args.at(0) {
            Some(input) if spreads && !matches!(input.kind, Kind::Str(_)) => {
                let (mut keywords, mut rest) = (Vec::new(), Value::UNSET);
                self.spread_keywords(input, &mut keywords, &mut rest);
                self.pack(&[], &keywords, rest)
            }
            _ => args,
        };
        Some(self.call(function, args, site))
    }
}
