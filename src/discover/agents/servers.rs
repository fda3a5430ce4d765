//! The MCP servers that code attaches to an agent.

use super::explore::Explorer;
use super::tool_set::{KNOWN_AT_RUN_TIME, ToolBinding, ToolSet};
use crate::analysis::flow::{FileSpan, Kind, LibraryUse, ObjectId, Value};
use crate::analysis::libraries::{AgentKind, AgentModel};
use crate::base::source::HOLE;
use crate::model::facts::McpServerFacts;

impl<'a> Explorer<'a> {
    /// The value of an `mcp_servers` setting.
    pub(super) fn gather_servers(&mut self, value: Value<'a>, into: &mut ToolSet<'a>) {
        for each in value.alternatives().filter(|each| !matches!(each.kind, Kind::None)) {
            let is_collection = each
                .object()
                .is_some_and(|id| self.interpreter.object(id).library.is_none() && self.server_settings(id).is_none());
            let members = if is_collection { self.interpreter.entries(each) } else { vec![(None, each)] };
            for (name, member) in members {
                match member.object() {
                    Some(id) if self.interpreter.is_agent(id) || self.interpreter.is_tool(id) => {
                        self.gather(member, ToolBinding::default(), into)
                    }
                    _ => self.add_servers(member, name, None, into),
                }
            }
        }
    }

    /// What a call to a model says of its tools, besides their list.
    pub(super) fn gather_call_settings(&mut self, call: LibraryUse<'a>, into: &mut ToolSet<'a>) {
        for (_, spec) in self.interpreter.models(call) {
            for servers in self.interpreter.select(call, &spec.mcp_servers) {
                self.gather_servers(servers, into);
            }
            let statuses = self.interpreter.selected(call, &spec.statuses);
            if let Some(statuses) = statuses.filter(|statuses| !matches!(statuses.kind, Kind::None)) {
                self.override_approvals(statuses, call.site, into);
            }
        }
    }

    /// The handlers that a low-level server is made with.
    pub(super) fn gather_handlers(&mut self, id: ObjectId, spec: &'a AgentModel, into: &mut ToolSet<'a>) {
        for function in self.settings(id, &spec.lists) {
            self.gather_listed(function, ToolBinding::default(), into);
        }
        for function in self.settings(id, &spec.dispatches) {
            if !matches!(function.kind, Kind::Function(_)) {
                into.unresolved.insert("the function that runs its tools is not known".to_owned());
            }
            into.dispatchers.push(function);
        }
    }

    /// The tools that a function returns.
    pub(super) fn gather_listed(&mut self, function: Value<'a>, binding: ToolBinding<'a>, into: &mut ToolSet<'a>) {
        let (site, unknown) = (into.site, self.interpreter.unknown_value(into.site));
        let listed =
            self.interpreter.muted(|interpreter| interpreter.call(function, interpreter.any_args(unknown), site));
        self.gather(listed, binding.inner(), into);
    }

    /// An object whose tools are only known at run time.
    pub(super) fn gather_remote(&mut self, id: ObjectId, binding: ToolBinding<'a>, into: &mut ToolSet<'a>) {
        self.add_servers(Kind::Object(id).into(), binding.key, binding.approval, into);
    }

    fn add_servers(
        &mut self,
        value: Value<'a>,
        name: Option<&'a str>,
        approval: Option<FileSpan>,
        into: &mut ToolSet<'a>,
    ) {
        let (found, in_process) = self.find_servers(value, name);
        for server in in_process.iter().copied().filter(|_| found.is_empty()) {
            self.gather_object(server, ToolBinding { approval, ..ToolBinding::default() }, into);
        }
        if found.is_empty() && in_process.is_empty() {
            let source = value.object().and_then(|id| self.interpreter.object(id).library).map(|made| made.callee.last);
            into.unresolved.insert(source.map_or(KNOWN_AT_RUN_TIME.to_owned(), |source| {
                format!("the tools from `{source}` are only known at run time")
            }));
        }
        for server in found {
            let server = McpServerFacts {
                approval: approval.map(|site| self.interpreter.location(site)).or(server.approval),
                ..server
            };
            if !into.servers.contains(&server) {
                into.servers.push(server);
            }
        }
    }

    /// Looks for commands, addresses and the program's own servers in a client and in everything that it was made from.
    fn find_servers(&mut self, client: Value<'a>, name: Option<&'a str>) -> (Vec<McpServerFacts>, Vec<ObjectId>) {
        let mut in_process = Vec::new();
        let (mut found, mut pending) = (Vec::new(), std::collections::VecDeque::from([(name, client)]));
        let mut opened = rustc_hash::FxHashSet::default();
        while let Some((name, value)) = pending.pop_front().filter(|_| self.interpreter.spend(1)) {
            if !opened.insert(value.kind.digest()) {
                continue;
            }
            match value.kind {
                Kind::Either(_) => pending.extend(value.alternatives().map(|each| (name, each))),
                Kind::Library(_, Some(receiver)) => pending.push_back((name, *receiver)),
                Kind::Function(closure) if closure.function.params.is_empty() => {
                    pending.push_back((
                        name,
                        self.interpreter
                            .muted(|interpreter| interpreter.call(value, interpreter.args(&[]), closure.site())),
                    ));
                }
                Kind::Object(id) if self.is_own_server(id) => in_process.push(id),
                Kind::Object(id) => match self.server(id, name) {
                    Some(server) => found.push(server),
                    None => {
                        let object = self.interpreter.object(id);
                        let made = object.library.iter().flat_map(|made| made.args.values().chain(made.receiver));
                        pending.extend(made.chain(object.items.iter().copied()).map(|inner| (name, inner)));
                        pending.extend(
                            object
                                .entries()
                                .into_iter()
                                .filter(|_| object.is_table())
                                .map(|(key, inner)| (Some(key), inner)),
                        );
                    }
                },
                _ => {}
            }
        }
        (found, in_process)
    }

    fn is_own_server(&mut self, id: ObjectId) -> bool {
        let is_server = self.interpreter.agent_model(id).is_some_and(|(_, spec)| spec.kind == AgentKind::McpServer);
        is_server && !self.interpreter.object(id).is_assumed
    }

    /// The words of the command, and the address, that a table gives.
    fn server_settings(&self, id: ObjectId) -> Option<(Vec<Value<'a>>, Option<Value<'a>>)> {
        let table = Some(self.interpreter.object(id)).filter(|table| table.is_table())?;
        let url = ["url", "server_url", "serverUrl"].iter().find_map(|key| table.field(key));
        let command: Vec<Value> = table
            .field("command")
            .into_iter()
            .flat_map(|program| [Some(program), table.field("args")])
            .flatten()
            .collect();
        (url.is_some() || !command.is_empty()).then_some((command, url))
    }

    fn server(&mut self, id: ObjectId, name: Option<&'a str>) -> Option<McpServerFacts> {
        let (mut command, mut url) = self.server_settings(id).unwrap_or_default();
        let mut name = self.interpreter.object(id).field("server_label").and_then(Value::constant).or(name);
        if let Some(made) = self.interpreter.object(id).library {
            for (_, spec) in self.interpreter.tool_models(id) {
                command.extend(self.interpreter.select(made, &spec.command));
                url = url.or(self.interpreter.selected(made, &spec.url));
                name = self.interpreter.selected(made, &spec.name).and_then(Value::constant).or(name);
            }
        }
        let parts = command.into_iter().flat_map(|part| {
            if part.objects().any(|id| self.interpreter.object(id).is_list()) {
                self.interpreter.items(part)
            } else {
                vec![part]
            }
        });
        let parts: Vec<Value> = parts.collect();
        let mut written = |value| self.interpreter.spellings(value).pop().unwrap_or("").replace(HOLE, "${…}");
        let mut command: Vec<String> = parts.into_iter().map(&mut written).collect();
        if let [line] = command.as_slice() {
            command = line.split_whitespace().map(str::to_owned).collect();
        }
        let url = url.map(written);
        let location = self.interpreter.location(self.interpreter.object(id).site);
        let asks = self.interpreter.object(id).field("require_approval").and_then(Value::constant) == Some("always");
        (url.is_some() || !command.is_empty()).then(|| McpServerFacts {
            name: name.map(str::to_owned),
            command,
            url,
            only: Vec::new(),
            partial_approvals: Vec::new(),
            approval: asks.then(|| location.clone()),
            location,
        })
    }
}
