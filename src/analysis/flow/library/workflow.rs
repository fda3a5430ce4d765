//! What a framework does with the agents that it is given: looks one up, or passes its reply on.

use rustc_hash::FxHashMap;

use crate::analysis::flow::domain::{Args, Closure, FileSpan, Kind, LibraryPath, LibraryUse, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::CallModel;

impl<'a> Interpreter<'a> {
    /// The entry of a registry that a call's first argument names, by its key or by its own id or name.
    pub(super) fn look_up(
        &mut self,
        callee: &'a LibraryPath<'a>,
        receiver: Value<'a>,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let (_, spec) = callee.calls().find(|(_, spec)| !spec.looks_up.is_empty())?;
        let call = self.library_use(callee, Some(receiver), args, site);
        let (registry, wanted) = (self.selected(call, &spec.looks_up)?, args.at(0)?);
        let is_known = wanted.alternatives().all(|each| each.constant().is_some());
        let mut found = Vec::new();
        for (key, entry) in self.entries(registry) {
            let own = ["id", "name"].map(|name| self.setting(entry, name).and_then(Value::constant));
            let is_named = wanted.constants().any(|name| key == Some(name) || own.contains(&Some(name)));
            found.extend((is_named || !is_known || key.is_none()).then_some(entry));
        }
        let is_clear =
            !found.is_empty() && found.iter().all(|entry| entry.alternatives().all(|each| each.object().is_some()));
        is_clear.then(|| self.join_all(found))
    }

    /// Runs chains of nodes, in each of which a node is given what the one before it returned.
    pub(super) fn run_chains(&mut self, call: LibraryUse<'a>, spec: &'a CallModel) {
        let Some(chains) = self.selected(call, &spec.chains) else { return };
        // A chain may start at a node that another has run.
        let mut outputs = FxHashMap::default();
        let mut items = self.items(chains);
        if items.iter().flat_map(|item| item.objects()).all(|id| !self.object(id).is_list()) {
            items = vec![chains];
        }
        for chain in items {
            let mut input = None;
            for step in self.members(chain) {
                let mut results = Vec::new();
                for node in self.members(step) {
                    let known = outputs.get(&node.kind.digest()).copied().filter(|_| input.is_none());
                    let output = known.unwrap_or_else(|| self.run_step(node, input.unwrap_or_default(), call.site));
                    outputs.insert(node.kind.digest(), output);
                    results.push(output);
                }
                input = Some(self.join_all(results));
            }
        }
    }

    /// What a flow's method is given: the result of the methods that its decorator says it follows.
    pub fn result_before(&mut self, step: &'a Closure<'a>) -> Option<Value<'a>> {
        let rows = step.decorators.iter().flat_map(|call| call.callee.calls().map(move |(_, spec)| (call, spec)));
        let earlier: Vec<Value> = rows.flat_map(|(call, spec)| self.select(*call, &spec.follows)).collect();
        let (anything, mut results) = (self.unknown_value(step.site()), Vec::new());
        for each in earlier.into_iter().flat_map(Value::alternatives) {
            let Kind::Function(method) = each.kind else { continue };
            let method = self.arena.alloc(Closure { receiver: step.receiver, ..*method });
            results.push(self.call_closure(method, self.any_args(anything), step.site()));
        }
        (!results.is_empty()).then(|| self.join_all(results))
    }

    /// The nodes of a chain, a fan-out or a table of routes. A node stands for itself.
    fn members(&mut self, group: Value<'a>) -> Vec<Value<'a>> {
        match group.object().map(|id| self.object(id)) {
            Some(object) if object.is_list() || object.is_table() => object.values(),
            _ => vec![group],
        }
    }

    fn run_step(&mut self, node: Value<'a>, input: Value<'a>, site: FileSpan) -> Value<'a> {
        match node.kind {
            Kind::Object(id) if self.is_agent(id) => self.run_agents(node, Args::default(), site),
            Kind::Function(_) | Kind::Partial(_) => self.call(node, self.any_args(input), site),
            // A node's wrapper holds its function or its agent.
            Kind::Object(id) => {
                let given = self.object(id).library.into_iter().flat_map(|made| made.args.values());
                let inner = given.chain(self.implementation(id)).find(|each| {
                    matches!(each.kind, Kind::Function(_)) || each.object().is_some_and(|id| self.is_agent(id))
                });
                inner.map_or(input, |inner| self.run_step(inner, input, site))
            }
            _ => input,
        }
    }
}
