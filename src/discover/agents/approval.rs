//! The ways in which a framework is told to ask a person: flags, middleware and callbacks.

use super::explore::Explorer;
use crate::analysis::flow::{Cap, EventKind, FileSpan, Kind, LibraryUse, ObjectId, PathCondition, Role, Value};
use crate::analysis::libraries::{AgentModel, LibraryFile, SourceKind, ToolModel};
use crate::base::source::Location;
use crate::model::facts::{AgentFacts, Provenance};

/// A gate that lies deeper in middleware is not credited.
const MAX_NESTING: u32 = 5;

/// Something that asks a person before some of an agent's tools.
pub struct Gate<'a> {
    location: Location,
    /// The paths on which it asks, or else the names that it lists.
    asks_on: Vec<PathCondition<'a>>,
    listed: Vec<&'a str>,
    exempt: Vec<&'a str>,
    pub survives_bypass: bool,
}

impl Gate<'_> {
    fn covers(&self, name: &str) -> bool {
        let is_named =
            |names: &[&str]| names.iter().any(|listed| listed.rsplit("__").next() == Some(name) || *listed == name);
        !is_named(&self.exempt) && (is_named(&self.listed) || self.asks_on.iter().any(|path| path.names.contains(name)))
    }

    pub fn apply(&self, agent: &mut AgentFacts) {
        for tool in agent.tools.iter_mut().filter(|tool| self.covers(&tool.name)) {
            tool.approve(&self.location);
        }
        if self.covers("") {
            agent.own.approve(&self.location);
            agent
                .mcp_servers
                .iter_mut()
                .for_each(|server| _ = server.approval.get_or_insert_with(|| self.location.clone()));
        }
    }
}

impl<'a> Explorer<'a> {
    /// Where a tool asks for approval; or, if it only asks above some amount, that cap.
    pub(super) fn approval_of_tool(
        &mut self,
        id: ObjectId,
        made: LibraryUse<'a>,
        models: &[(&'a LibraryFile, &'a ToolModel)],
    ) -> (Option<FileSpan>, &'a [&'a Cap<'a>]) {
        for (_, spec) in models {
            if spec.approved_when.as_ref().is_some_and(|condition| self.interpreter.holds(made, condition)) {
                return (Some(made.site), &[]);
            }
            if let Some(flag) = self.settings(id, &spec.approval).pop() {
                return self.approval_flag(flag, made.site);
            }
        }
        (None, &[])
    }

    pub(super) fn approval_flag(&mut self, flag: Value<'a>, site: FileSpan) -> (Option<FileSpan>, &'a [&'a Cap<'a>]) {
        let verdict = match flag.kind {
            Kind::Function(predicate) => self.interpreter.muted(|interpreter| {
                let arguments = interpreter.source(Provenance::ToolParameter, predicate.site(), "arguments");
                interpreter.call(flag, interpreter.any_args(interpreter.in_role(arguments, Role::Arguments)), site)
            }),
            Kind::Str(word) => Kind::Bool(!word.starts_with("never") && !word.is_empty()).into(),
            _ => flag,
        };
        let test = self.interpreter.truth(verdict);
        // What the program may leave unasked is no approval. A setting has its default.
        let is_setting = !verdict.flows.is_empty()
            && verdict.flows.iter().all(|flow| flow.source.provenance == Provenance::Environment);
        let always_asks = !test.no.is_live()
            || (is_setting && verdict.alternatives().any(|each| matches!(each.kind, Kind::Bool(true))));
        let is_configured = flag.object().is_some() || matches!(flag.kind, Kind::Library(..));
        ((test.yes.is_live() && (always_asks || is_configured)).then_some(site), test.no.caps)
    }

    pub(super) fn gates_of(&mut self, id: ObjectId, spec: &'a AgentModel) -> Vec<Gate<'a>> {
        let mut gates = Vec::new();
        for callback in self.settings(id, &spec.asks) {
            self.find_gates(callback, 0, &mut gates);
        }
        let exempt: Vec<&str> = self
            .settings(id, &spec.preapproved)
            .into_iter()
            .flat_map(|list| self.interpreter.items(list))
            .flat_map(Value::constants)
            .collect();
        for gate in &mut gates {
            (gate.exempt, gate.survives_bypass) = (exempt.clone(), false);
        }
        for hooks in self.settings(id, &spec.hooks) {
            self.find_gates(hooks, 0, &mut gates);
        }
        let site = self.interpreter.object(id).site;
        gates.extend(self.settings(id, &spec.gates).into_iter().map(|names| self.listed_gate(names, site)));
        gates
    }

    /// An agent's default tools wait for a permission. With no list, mode or callback, only a person's own settings give it.
    pub(super) fn needs_permission_that_nothing_gives(&mut self, id: ObjectId, spec: &'a AgentModel) -> bool {
        let Some(made) = self
            .interpreter
            .object(id)
            .library
            .filter(|_| !spec.default_tools.is_empty() && !spec.preapproved.is_empty())
        else {
            return false;
        };
        let modes = spec.bypass.iter().flat_map(|condition| condition.keys()).map(std::slice::from_ref);
        let mut grants = [&spec.tools[..], &spec.preapproved, &spec.asks, &spec.hooks].into_iter().chain(modes);
        !self.interpreter.has_unresolved_arguments(made)
            && grants.all(|selectors| self.settings(id, selectors).is_empty())
    }

    /// A list of names, a table from names to flags, or one flag for every tool.
    pub(super) fn listed_gate(&mut self, names: Value<'a>, site: FileSpan) -> Gate<'a> {
        let mut gate = Gate {
            location: self.interpreter.location(site),
            asks_on: Vec::new(),
            listed: Vec::new(),
            exempt: Vec::new(),
            survives_bypass: true,
        };
        if names.object().is_none() && self.approval_flag(names, site).0.is_some() {
            gate.asks_on.push(PathCondition::ANY);
        }
        for (key, value) in self.interpreter.entries(names).into_iter().filter(|_| names.object().is_some()) {
            match key {
                Some(name) if self.approval_flag(value, site).0.is_some() => gate.listed.push(name),
                Some(_) => {}
                None => gate.listed.extend(value.constants()),
            }
        }
        gate
    }

    fn find_gates(&mut self, hooks: Value<'a>, depth: u32, gates: &mut Vec<Gate<'a>>) {
        for each in hooks.alternatives().filter(|_| depth < MAX_NESTING) {
            let Kind::Object(id) = each.kind else {
                gates.extend(self.asking_gate(each));
                continue;
            };
            if !self.interpreter.spend(self.interpreter.object(id).len()) {
                return;
            }
            let object = self.interpreter.object(id).clone();
            let mut inner = if object.library.is_none() || object.field(crate::analysis::flow::FUNCTION).is_some() {
                object.values()
            } else {
                Vec::new()
            };
            if self.interpreter.class_of(id).is_some() {
                inner = vec![self.interpreter.methods_of(each, id, object.site)];
            }
            let first = gates.len();
            if let Some(made) = object.library {
                for (_, spec) in self.interpreter.models(made) {
                    gates.extend(
                        self.interpreter
                            .select(made, &spec.gates)
                            .into_iter()
                            .map(|names| self.listed_gate(names, made.site)),
                    );
                    if spec.source == Some(SourceKind::Human) {
                        gates.push(self.listed_gate(Kind::Bool(true).into(), made.site));
                    }
                }
                inner.extend(made.args.values());
            }
            inner.into_iter().for_each(|inner| self.find_gates(inner, depth + 1, gates));
            // A hook's `matcher` names the tools that it runs for.
            if let Some(matcher) = self
                .interpreter
                .setting(each, "matcher")
                .and_then(Value::constant)
                .filter(|matcher| !matcher.contains('*'))
            {
                for gate in &mut gates[first..] {
                    gate.listed = matcher.split('|').filter(|name| gate.covers(name)).collect();
                    gate.asks_on.clear();
                }
            }
        }
    }

    /// Runs a callback on a tool call, to see for which tools it prompts a person.
    fn asking_gate(&mut self, callback: Value<'a>) -> Option<Gate<'a>> {
        let Kind::Function(closure) = callback.kind else { return None };
        let (flows, site) = (self.interpreter.output.observed.len(), closure.site());
        let (_, trace) = self.interpreter.run_tool(site, |interpreter| {
            let args = super::parameters::tool_call_arguments(interpreter, closure);
            interpreter.call(callback, args, site)
        });
        self.interpreter.output.observed.truncate(flows);
        let asked: Vec<_> = trace.iter().filter(|event| matches!(event.kind, EventKind::Asked)).collect();
        let asks_on = asked.iter().map(|event| event.path).collect();
        Some(Gate {
            location: self.interpreter.location(asked.first()?.site),
            asks_on,
            listed: Vec::new(),
            exempt: Vec::new(),
            survives_bypass: true,
        })
    }
}
