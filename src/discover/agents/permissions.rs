//! All that decides whether one agent asks: its hooks and lists, and a permission callback with its modes and rules.

use super::candidate::AgentCandidate;
use super::explore::Explorer;
use super::gate::{ANY_TOOL, Gate};
use crate::analysis::flow::{Kind, LibraryUse, ObjectId, Value};
use crate::analysis::libraries::{AgentModel, PerToolModel};
use crate::model::facts::Effect;

impl<'a> Explorer<'a> {
    pub(super) fn gates_of(&mut self, id: ObjectId, spec: &'a AgentModel) -> Vec<Gate<'a>> {
        let Some(made) = self.interpreter.object(id).library else { return Vec::new() };
        let mut gates = Vec::new();
        for hooks in self.settings(id, &spec.hooks) {
            gates.extend(self.gates_in(hooks));
        }
        for names in self.settings(id, &spec.gates) {
            gates.extend(self.listed_gates(names, made.site));
        }
        if spec.gated_when.as_ref().is_some_and(|condition| self.interpreter.always_holds(made, condition)) {
            gates.push(self.gate_for_all(made.site));
        }
        // A gate that is given to a run counts only if every run is given one.
        let runs = self.runs_of(id);
        let given: Option<Vec<Value>> =
            runs.iter().map(|run| self.interpreter.selected(*run, &spec.run_gates)).collect();
        let mut of_runs: Vec<Vec<Gate>> =
            given.into_iter().flatten().zip(&runs).map(|(flag, run)| self.listed_gates(flag, run.site)).collect();
        if of_runs.iter().all(|gates| gates.iter().any(|gate| gate.covers(ANY_TOOL))) {
            gates.extend(of_runs.pop().into_iter().flatten());
        }
        if !self.is_bypassed(made, spec) {
            let permissions = self.permission_gates(id, made, spec, &gates);
            gates.extend(permissions);
        }
        gates
    }

    pub(super) fn is_bypassed(&mut self, made: LibraryUse<'a>, spec: &'a AgentModel) -> bool {
        spec.bypass.as_ref().is_some_and(|condition| self.interpreter.holds(made, condition))
    }

    fn permission_gates(
        &mut self,
        id: ObjectId,
        made: LibraryUse<'a>,
        spec: &'a AgentModel,
        hooks: &[Gate<'a>],
    ) -> Vec<Gate<'a>> {
        let mut gates = Vec::new();
        for callback in self.settings(id, &spec.asks) {
            gates.extend(self.gates_in(callback));
        }
        if self.needs_permission_that_nothing_gives(id, spec) {
            gates.push(self.gate_for_all(made.site));
        }
        let mut exempt = Vec::new();
        for list in self.settings(id, &spec.preapproved) {
            exempt.extend(self.all_names(list).unwrap_or(vec!["*"]));
        }
        for rule in &spec.exempts {
            if self.interpreter.applies(made, &rule.when, &rule.unless) {
                exempt.extend(rule.tools.iter().map(String::as_str));
            }
        }
        // A hook that allows a call settles it before the callback is reached.
        for hook in hooks.iter().filter(|hook| !hook.allows_on.is_empty()) {
            let mentioned =
                hook.allows_on.iter().flat_map(|path| path.names.mentioned()).chain(hook.matcher.iter().flatten());
            let (allowed, spared): (Vec<&str>, Vec<&str>) = mentioned.partition(|name| hook.allows(name));
            if hook.allows(ANY_TOOL) {
                let spared: Vec<&str> = spared.into_iter().filter(|name| !exempt.contains(name)).collect();
                gates.iter_mut().for_each(|gate| gate.unexempt.extend(&spared));
                exempt.push("*");
            }
            exempt.extend(allowed);
        }
        for gate in &mut gates {
            (gate.exempt, gate.is_permission) = (exempt.clone(), true);
        }
        gates
    }

    /// An agent's default tools wait for a permission. With no list, mode or callback, only a person's own settings give it.
    fn needs_permission_that_nothing_gives(&mut self, id: ObjectId, spec: &'a AgentModel) -> bool {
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

    /// What a tool's flag may be: its own or else the general one, and that of any entry whose key is not known.
    fn flags_of(
        &mut self,
        made: LibraryUse<'a>,
        spec: &'a PerToolModel,
        tool: &'a str,
        flag: &'a str,
    ) -> Vec<Value<'a>> {
        let Some(table) = self.interpreter.selected(made, &spec.from) else { return vec![Value::NONE] };
        let own = self.interpreter.setting(table, tool).and_then(|own| self.interpreter.setting(own, flag));
        let mut flags = vec![own.or_else(|| self.interpreter.setting(table, flag)).unwrap_or(Value::NONE)];
        for (_, entry) in self.interpreter.entries(table).into_iter().filter(|(key, _)| key.is_none()) {
            flags.extend(self.interpreter.setting(entry, flag));
        }
        flags
    }

    /// Adds what an agent can do with no tool in its list.
    pub(super) fn add_grants(
        &mut self,
        made: LibraryUse<'a>,
        spec: &'a AgentModel,
        gates: &[Gate<'a>],
        candidate: &mut AgentCandidate,
    ) {
        for grant in &spec.grants {
            let is_forbidden = |name: &&str| gates.iter().any(|gate| gate.is_permission && gate.forbids(name));
            let called = grant.called.iter().map(String::as_str).chain(grant.called.is_empty().then_some(ANY_TOOL));
            let mut names: Vec<&str> = called.filter(|name| grant.called.is_empty() || !is_forbidden(name)).collect();
            let mut is_flagged = false;
            if let Some(per_tool) = &grant.per_tool {
                names.retain(|name| {
                    let flags = self.flags_of(made, per_tool, name, &per_tool.enabled);
                    !flags.iter().all(|flag| matches!(flag.kind, Kind::Bool(false)))
                });
                is_flagged = names.iter().all(|name| {
                    let flags = self.flags_of(made, per_tool, name, &per_tool.approval);
                    flags.into_iter().all(|flag| self.approval_flag(flag, made.site).0.is_some())
                });
            }
            if names.is_empty() || !self.interpreter.applies(made, &grant.when, &grant.unless) {
                continue;
            }
            let covering: Option<Vec<&Gate>> =
                names.iter().map(|name| gates.iter().find(|gate| gate.covers(name))).collect();
            let is_approved = is_flagged
                || grant.approved_when.as_ref().is_some_and(|condition| self.interpreter.always_holds(made, condition));
            let location = &candidate.facts.location;
            let approval = is_approved.then_some(location).or(covering.map(|gates| &gates[0].location)).cloned();
            let chain = vec![location.clone()];
            for capability in grant.effect.iter() {
                let effect = Effect::new(*capability, chain.clone());
                candidate.facts.own.add_effect(Effect {
                    approval: approval.clone(),
                    sandboxed: grant.sandboxed,
                    ..effect
                });
            }
        }
    }
}
