//! A subclass or a caller that gives its own tools to one of the project's loops makes an agent, whoever runs it.

use rustc_hash::FxHashSet;

use super::explore::Explorer;
use crate::analysis::flow::{Kind, ObjectId, Value, is_about_tools, passes_tools};
use crate::syntax::ir::{ExprKind, Function};

impl<'a> Explorer<'a> {
    /// Runs the inherited methods that lead to a call with tools, on an instance of a class that names some.
    pub(super) fn run_inherited_loop(&mut self, class: ObjectId) {
        let (site, ancestry) = (self.interpreter.object(class).site, self.interpreter.ancestry(class));
        if ancestry.len() < 2 || !self.interpreter.is_deployed() || self.interpreter.is_tool_class(class) {
            return;
        }
        let sets_tools = |(name, value): (&str, Value)| match value.kind {
            Kind::Function(method) if method.function.is_constructor() => passes_tools(method.original().function),
            _ => is_about_tools(name),
        };
        let mut assigned = self.interpreter.class_definition(class).into_iter().flat_map(|class| &class.assignments);
        let own = self.interpreter.object(class).entries();
        if !own.into_iter().any(sets_tools) && !assigned.any(|(name, _)| is_about_tools(name)) {
            return;
        }
        for name in self.entries_to_model(ancestry) {
            // The class's own methods are run in any case.
            if self.interpreter.object(class).field(name).is_some() {
                continue;
            }
            let trace = self.interpreter.run_entry(site, |interpreter| {
                let instance = Kind::Object(interpreter.assume(class)).into();
                interpreter.call_method(instance, name, interpreter.any_args(interpreter.unknown_value(site)), site);
            });
            self.read_entry(&trace, None);
        }
    }

    /// Runs what the file has made with tools, if none of its code was seen to.
    pub(super) fn run_equipped(&mut self) {
        let equipped = std::mem::take(&mut self.interpreter.output.equipped);
        if self.report.candidates.iter().any(|agent| agent.is_hand_written && !agent.facts.tools.is_empty()) {
            return;
        }
        let mut seen = FxHashSet::default();
        for (made, site) in equipped.into_iter().filter(|(_, site)| seen.insert(*site)) {
            for runner in self.runners_in(made) {
                let trace = self.interpreter.run_entry(site, |interpreter| {
                    interpreter.call(runner, interpreter.any_args(interpreter.unknown_value(site)), site);
                });
                self.read_entry(&trace, None);
            }
        }
    }

    /// An instance's methods that lead to a call with tools, or such functions that a factory has returned.
    fn runners_in(&mut self, made: Value<'a>) -> Vec<Value<'a>> {
        if let Some((id, class)) = made.object().and_then(|id| Some((id, self.interpreter.class_of(id)?))) {
            let (site, ancestry) = (self.interpreter.object(id).site, self.interpreter.ancestry(class));
            let names = self.entries_to_model(ancestry).into_iter();
            return names.filter_map(|name| self.interpreter.own_method(made, name, site)).collect();
        }
        let held = made.objects().flat_map(|id| self.interpreter.object(id).values());
        held.chain([made]).filter(|it| matches!(it.kind, Kind::Function(it) if passes_tools(it.function))).collect()
    }

    /// The methods that pass tools on, or call one that does, and that no other of them calls.
    /// Names only choose what is run: whether it is an agent is then seen as for any code.
    fn entries_to_model(&self, ancestry: &[ObjectId]) -> Vec<&'a str> {
        let attributes = ancestry.iter().flat_map(|id| self.interpreter.object(*id).entries());
        let methods = attributes.filter_map(|(name, value)| match value.kind {
            Kind::Function(method) if !method.function.is_constructor() => Some((name, method.original().function)),
            _ => None,
        });
        let (mut leading, mut others): (Vec<_>, Vec<_>) = methods.partition(|(_, method)| passes_tools(method));
        let mut next = 0;
        while let Some((name, _)) = leading.get(next).copied() {
            leading.extend(others.extract_if(.., |(_, method)| calls(method, name)));
            next += 1;
        }
        let is_called = |name: &str| leading.iter().any(|(caller, method)| *caller != name && calls(method, name));
        let mut entries: Vec<&str> = leading.iter().map(|(name, _)| *name).filter(|name| !is_called(name)).collect();
        entries.sort_unstable();
        entries.dedup();
        entries
    }
}

fn calls(function: &Function, method: &str) -> bool {
    function.has_expr(|expr| {
        let ExprKind::Call(call) = expr else { return false };
        matches!(&call.callee.kind, ExprKind::Attr(owner, name) if name == method && matches!(owner.kind, ExprKind::Var(_)))
    })
}
