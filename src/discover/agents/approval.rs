//! The flags, lists and tables with which a framework is told to ask a person.

use super::explore::Explorer;
use super::gate::{ANY_TOOL, Gate};
use super::tool_set::ToolSet;
use crate::analysis::flow::{Cap, FileSpan, Kind, LibraryUse, ObjectId, PathCondition, Role, Value};
use crate::analysis::libraries::{LibraryFile, ToolModel};
use crate::model::facts::Provenance;

/// Where a person is asked for every call; or, if only above some amount, that cap.
type Approval<'a> = (Option<FileSpan>, &'a [&'a Cap<'a>]);

impl<'a> Explorer<'a> {
    pub(super) fn approval_of_tool(
        &mut self,
        id: ObjectId,
        made: LibraryUse<'a>,
        models: &[(&'a LibraryFile, &'a ToolModel)],
    ) -> Approval<'a> {
        // A callback that answers in a person's place must ask one.
        for (_, spec) in models {
            for callback in self.settings(id, &spec.asks) {
                if !self.gates_in(callback).iter().any(|gate| gate.covers(ANY_TOOL)) {
                    return (None, &[]);
                }
            }
        }
        for (_, spec) in models {
            if spec.approved_when.as_ref().is_some_and(|condition| self.interpreter.always_holds(made, condition)) {
                return (Some(made.site), &[]);
            }
            if let Some(flag) = self.settings(id, &spec.approval).pop() {
                return self.approval_flag(flag, made.site);
            }
        }
        (None, &[])
    }

    /// The function that says which of a tool's calls wait for a person.
    pub(super) fn predicate_of_tool(
        &mut self,
        id: ObjectId,
        models: &[(&'a LibraryFile, &'a ToolModel)],
    ) -> Option<FileSpan> {
        let flag = models.iter().find_map(|(_, spec)| self.settings(id, &spec.approval).pop())?;
        self.predicate_in(flag)
    }

    pub(super) fn predicate_in(&mut self, flag: Value<'a>) -> Option<FileSpan> {
        let flag = if flag.object().is_some() { self.interpreter.setting(flag, "when")? } else { flag };
        if let Kind::Function(predicate) = flag.kind { Some(predicate.original().site()) } else { None }
    }

    pub(super) fn approval_flag(&mut self, flag: Value<'a>, site: FileSpan) -> Approval<'a> {
        if flag.object().is_some() {
            return self.configured_flag(flag, site);
        }
        let verdict = match flag.kind {
            Kind::Function(predicate) => self.interpreter.muted(|interpreter| {
                let arguments = interpreter.source(Provenance::ToolParameter, predicate.site(), "arguments");
                interpreter.call(flag, interpreter.any_args(interpreter.in_role(arguments, Role::Arguments)), site)
            }),
            _ => flag,
        };
        let verdict = self.interpreter.map_alternatives(verdict, |_, each| match each.constant() {
            Some(word) => Kind::Bool(!word.starts_with("never") && !word.is_empty()).into(),
            None => each,
        });
        let test = self.interpreter.truth(verdict);
        // What the program may leave unasked is no approval. A setting has its default.
        let is_setting = !verdict.flows.is_empty()
            && verdict.flows.iter().all(|flow| flow.source.provenance == Provenance::Environment);
        let always_asks = !test.no.is_live()
            || (test.no.is_opt_in && !test.yes.is_opt_in)
            || (is_setting && verdict.alternatives().any(|each| matches!(each.kind, Kind::Bool(true))));
        let is_configured = matches!(flag.kind, Kind::Library(..));
        ((test.yes.is_live() && (always_asks || is_configured)).then_some(site), test.no.caps)
    }

    /// An object of settings in a flag's place, which may say when to ask and which answers there are.
    fn configured_flag(&mut self, settings: Value<'a>, site: FileSpan) -> Approval<'a> {
        let decisions = ["allowed_decisions", "allowedDecisions"]
            .into_iter()
            .find_map(|key| self.interpreter.setting(settings, key));
        let cannot_refuse = decisions
            .is_some_and(|list| self.interpreter.items(list).iter().all(|word| word.constant() == Some("approve")));
        let made = settings.object().and_then(|id| self.interpreter.object(id).library);
        let policies = made.into_iter().flat_map(|made| made.args.values()).flat_map(Value::objects);
        let never_asks = policies
            .filter_map(|id| self.interpreter.object(id).library)
            .any(|policy| policy.callee.last.starts_with("Never"));
        match self.interpreter.setting(settings, "when") {
            _ if cannot_refuse || never_asks => (None, &[]),
            Some(when) if when.object().is_none() && !matches!(when.kind, Kind::None) => self.approval_flag(when, site),
            _ => (Some(site), &[]),
        }
    }

    pub(super) fn new_gate(&self, site: FileSpan) -> Gate<'a> {
        Gate { site, location: self.interpreter.location(site), ..Gate::default() }
    }

    pub(super) fn gate_for_all(&self, site: FileSpan) -> Gate<'a> {
        Gate { asks_on: vec![PathCondition::ANY], ..self.new_gate(site) }
    }

    /// A list of names, a table from names to flags, or one flag for every tool.
    pub(super) fn listed_gates(&mut self, names: Value<'a>, site: FileSpan) -> Vec<Gate<'a>> {
        if names.objects().nth(1).is_some() {
            let each: Vec<Vec<Gate>> = names.alternatives().map(|each| self.listed_gates(each, site)).collect();
            let mut listed: Vec<&str> = each.iter().flatten().flat_map(|gate| &gate.listed).copied().collect();
            listed.retain(|name| each.iter().all(|gates| gates.iter().any(|gate| gate.covers(name))));
            return vec![Gate { listed, ..self.new_gate(site) }];
        }
        let (mut whole, mut gates) = (self.new_gate(site), Vec::new());
        let entries = match names.object() {
            Some(id) if self.interpreter.object(id).is_list() => {
                whole.listed = self.interpreter.items(names).into_iter().filter_map(Value::constant).collect();
                Vec::new()
            }
            Some(_) => self.interpreter.entries(names),
            None => vec![(Some(ANY_TOOL), names)],
        };
        for (key, flag) in entries {
            let Some(name) = key else { continue };
            let one = if name == ANY_TOOL {
                self.gate_for_all(site)
            } else {
                Gate { listed: vec![name], ..self.new_gate(site) }
            };
            match self.approval_flag(flag, site) {
                (Some(_), _) if name != ANY_TOOL => whole.listed.push(name),
                (Some(_), _) => gates.push(one),
                (None, caps) => {
                    let decider = self.predicate_in(flag).map(|site| self.interpreter.location(site));
                    let passes_on = vec![PathCondition::capped(caps, self.interpreter.arena)];
                    gates.extend((!caps.is_empty() || decider.is_some()).then_some(Gate { passes_on, decider, ..one }));
                }
            }
        }
        gates.push(whole);
        gates
    }

    /// A table of statuses by tool, or one function for all, which replaces the tools' own flags.
    pub(super) fn override_approvals(&mut self, statuses: Value<'a>, site: FileSpan, tool_set: &mut ToolSet<'a>) {
        let is_table = statuses
            .object()
            .is_some_and(|id| self.interpreter.object(id).is_table() && !self.interpreter.object(id).is_open);
        let general = (!is_table).then(|| self.status_gate(statuses, site));
        for index in 0..tool_set.tools.len() {
            let name = tool_set.tools[index].name;
            let own = self.interpreter.setting(statuses, name).filter(|status| !matches!(status.kind, Kind::None));
            let Some(gate) = own.map(|status| self.status_gate(status, site)).or_else(|| general.clone()) else {
                continue;
            };
            let tool = &mut tool_set.tools[index];
            (tool.approval, tool.threshold) = (gate.covers(name).then_some(site), &[]);
            tool.decider = gate.decider.clone();
            gate.cap(tool, self.interpreter.arena);
            if gate.forbids(name) {
                (tool.function, tool.ready_made, tool.is_resolved) = (None, Vec::new(), true);
            }
        }
        general.iter().for_each(|gate| tool_set.servers.iter_mut().for_each(|server| gate.apply_to_server(server)));
    }

    fn status_gate(&mut self, status: Value<'a>, site: FileSpan) -> Gate<'a> {
        let outcomes = match status.kind {
            Kind::Function(closure) => self.run_hook(closure, true).returns,
            _ => vec![(status, PathCondition::ANY)],
        };
        let mut gate = self.new_gate(site);
        gate.decider = self.predicate_in(status).map(|site| self.interpreter.location(site));
        for (outcome, path) in outcomes {
            for each in outcome.alternatives() {
                let (each, path) = match each.kind {
                    Kind::Keyed(keyed) => (keyed.value, path.and(keyed.when, self.interpreter.arena)),
                    _ => (each, path),
                };
                match self.interpreter.setting(each, "type").unwrap_or(each).constant() {
                    Some("user-approval") => gate.asks_on.push(path),
                    Some("denied") => {}
                    _ => gate.passes_on.push(path),
                }
            }
        }
        if gate.asks_on.is_empty() && gate.passes_on.is_empty() && matches!(status.kind, Kind::Function(_)) {
            gate.passes_on.push(PathCondition::ANY);
        }
        gate
    }

    /// Applies a toolset's own lists to the tools and servers that it added: which it offers, and which wait.
    pub(super) fn apply_lists(
        &mut self,
        id: ObjectId,
        spec: &'a ToolModel,
        from: (usize, usize),
        into: &mut ToolSet<'a>,
    ) {
        let (site, (tools, servers)) = (self.interpreter.object(id).site, from);
        if let Some(only) = self.settings(id, &spec.only).pop().and_then(|list| self.all_names(list)) {
            let added = into.tools.split_off(tools);
            into.tools.extend(added.into_iter().filter(|tool| only.contains(&tool.name) || tool.function.is_none()));
            for server in &mut into.servers[servers..] {
                server.only = only.iter().map(|name| (*name).to_owned()).collect();
            }
        }
        let callbacks = self.settings(id, &spec.asks);
        if callbacks.into_iter().any(|callback| !self.gates_in(callback).iter().any(|gate| gate.covers(ANY_TOOL))) {
            return;
        }
        for names in self.settings(id, &spec.gates) {
            for gate in self.listed_gates(names, site) {
                for tool in &mut into.tools[tools..] {
                    tool.approval = tool.approval.or(gate.covers(tool.name).then_some(gate.site));
                    gate.cap(tool, self.interpreter.arena);
                }
                into.servers[servers..].iter_mut().for_each(|server| gate.apply_to_server(server));
            }
        }
    }

    /// The names in a list, if it is known in full.
    pub(super) fn all_names(&mut self, list: Value<'a>) -> Option<Vec<&'a str>> {
        list.alternatives().all(|each| each.object().is_some() || matches!(each.kind, Kind::None)).then_some(())?;
        let items = self.interpreter.items(list);
        items.into_iter().flat_map(Value::alternatives).map(|item| item.unkeyed().constant()).collect()
    }
}
