//! Callbacks and middleware that run before a tool, and whether they ask a person who can refuse.

use rustc_hash::FxHashSet;

use super::explore::Explorer;
use super::gate::Gate;
use crate::analysis::flow::{
    Closure, EventKind, FUNCTION, FileSpan, Kind, LibraryUse, Limit, ObjectId, PathCondition, Trace, Value,
};
use crate::analysis::libraries::SourceKind;
use crate::model::facts::Provenance;

/// One run of a callback on a tool call.
pub struct HookRun<'a> {
    pub returns: Vec<(Value<'a>, PathCondition<'a>)>,
    pub trace: Trace<'a>,
}

#[derive(Default)]
struct Search<'a> {
    /// Each with the function that it is, if it is one.
    gates: Vec<(Gate<'a>, Option<FileSpan>)>,
    /// The functions that hooks call. They are parts of those hooks, and not hooks themselves.
    helpers: FxHashSet<FileSpan>,
    opened: FxHashSet<ObjectId>,
}

/// Whether a hook of this name is run when a tool can still be stopped.
fn precedes_tools(name: &str) -> bool {
    let plain = name.to_lowercase().replace('_', "");
    let has = |words: &[&str]| words.iter().any(|word| plain.contains(word));
    let is_late = has(&["after", "post"]) && !has(&["model"]) || plain.ends_with("end") || plain.ends_with("error");
    let is_early = has(&["beforeagent", "beforemodel", "beforerun", "wrapmodel", "agentstart"]);
    !is_late && !is_early && !plain.starts_with("register")
}

impl<'a> Explorer<'a> {
    pub(super) fn gates_in(&mut self, hooks: Value<'a>) -> Vec<Gate<'a>> {
        let mut search = Search::default();
        self.find_gates(hooks, 0, &mut search);
        let Search { gates, helpers, .. } = search;
        let is_hook = |function: &Option<FileSpan>| function.is_none_or(|site| !helpers.contains(&site));
        gates.into_iter().filter(|(_, function)| is_hook(function)).map(|(gate, _)| gate).collect()
    }

    fn find_gates(&mut self, hooks: Value<'a>, depth: usize, search: &mut Search<'a>) {
        let (first, mut may_be_missing) = (search.gates.len(), false);
        for each in hooks.alternatives() {
            let before = search.gates.len();
            match each.kind {
                Kind::Function(closure) => {
                    let gate = self.judge_hook(closure, &mut search.helpers);
                    search.gates.extend(gate.map(|gate| (gate, Some(closure.original().site()))));
                }
                Kind::Partial((callee, _)) => self.find_gates(*callee, depth + 1, search),
                Kind::Object(id)
                    if search.opened.insert(id)
                        && self.interpreter.allows(Limit::Nesting, depth)
                        && self.interpreter.spend(self.interpreter.object(id).len()) =>
                {
                    self.find_gates_of_object(id, depth, search)
                }
                Kind::None | Kind::Bool(false) => {}
                // What was read before, or is not known, may ask.
                _ => continue,
            }
            may_be_missing |= !search.gates[before..].iter().any(|(gate, _)| gate.asks());
        }
        if may_be_missing && matches!(hooks.kind, Kind::Either(_)) {
            search.gates[first..].iter_mut().for_each(|(gate, _)| gate.passes_on.push(PathCondition::ANY));
        }
    }

    fn find_gates_of_object(&mut self, id: ObjectId, depth: usize, search: &mut Search<'a>) {
        let (value, object) = (Value::from(Kind::Object(id)), self.interpreter.object(id).clone());
        let first = search.gates.len();
        let mut inner: Vec<(Option<&str>, Value)> = match object.field(FUNCTION) {
            _ if self.interpreter.class_of(id).is_some() => {
                let methods = self.interpreter.methods_of(value, id, object.site);
                self.interpreter.entries(methods)
            }
            Some(function) => vec![(None, function)],
            None if object.library.is_none() => self.interpreter.entries(value),
            None => Vec::new(),
        };
        // What a hook holds is not run by it if it is a tool, an agent or a model's reply.
        inner.retain(|(name, _)| *name != Some("tools"));
        if let Some(made) = object.library {
            match self.library_gates(made) {
                Some(gates) => search.gates.extend(gates.into_iter().map(|gate| (gate, None))),
                None if self.interpreter.is_agent(id)
                    || !self.interpreter.tool_models(id).iter().all(|(_, spec)| spec.function.is_empty()) => {}
                None => {
                    inner.extend(made.args.positional.iter().map(|value| (None, *value)));
                    let keywords = made.args.keywords.iter().filter(|(name, _)| *name != "tools");
                    inner.extend(keywords.map(|(name, value)| (Some(*name), *value)));
                }
            }
        }
        for (_, inner) in inner.into_iter().filter(|(name, _)| name.is_none_or(precedes_tools)) {
            self.find_gates(inner, depth + 1, search);
        }
        // A hook's `matcher` names the tools that it runs for.
        let matcher = self.interpreter.setting(value, "matcher").and_then(Value::constant);
        if let Some(matcher) = matcher.filter(|matcher| !matches!(*matcher, "" | "*" | ".*")) {
            let rule = |part: &str| {
                &*self.interpreter.arena.alloc_str(&part.trim_matches(['^', '$', '(', ')']).replace(".*", "*"))
            };
            let rules: Vec<&str> = matcher.split('|').map(rule).collect();
            search.gates[first..].iter_mut().for_each(|(gate, _)| gate.matcher = Some(rules.clone()));
        }
    }

    /// The gates that a library's own middleware is, if its data speaks of any.
    fn library_gates(&mut self, made: LibraryUse<'a>) -> Option<Vec<Gate<'a>>> {
        made.callee.calls().find(|(_, spec)| {
            spec.source == Some(SourceKind::Human) || !spec.gates.is_empty() || spec.approves.is_some()
        })?;
        let mut gates = Vec::new();
        for (_, spec) in self.interpreter.models(made) {
            for names in self.interpreter.select(made, &spec.gates) {
                gates.extend(self.listed_gates(names, made.site));
            }
            let callback = self.interpreter.selected(made, &spec.asks).filter(|callback| !callback.is_scalar());
            let mut own = match callback {
                Some(callback) => self.gates_in(callback),
                None => Vec::from_iter((spec.source == Some(SourceKind::Human)).then(|| self.gate_for_all(made.site))),
            };
            for list in self.interpreter.select(made, &spec.preapproved) {
                let names = self.all_names(list).unwrap_or(vec!["*"]);
                for gate in &mut own {
                    gate.unexempt.extend(names.iter().filter_map(|name| name.strip_prefix('!')));
                    gate.exempt.extend(names.iter().filter(|name| !name.starts_with('!')));
                }
            }
            gates.extend(own);
            gates.extend(
                (spec.approves == Some(true)).then(|| Gate { answers_itself: true, ..self.new_gate(made.site) }),
            );
        }
        Some(gates)
    }

    /// With `presumes_consent` the path is approved from each prompt on, so what is left unapproved was never asked.
    pub(super) fn run_hook(&mut self, closure: &'a Closure<'a>, presumes_consent: bool) -> HookRun<'a> {
        let (flows, site) = (self.interpreter.output.observed.len(), closure.site());
        let ((result, end), trace) = self.interpreter.run_tool(site, |interpreter| {
            interpreter.ctx.presumes_consent = presumes_consent;
            let args = super::parameters::tool_call_arguments(interpreter, closure);
            (interpreter.call(Kind::Function(closure).into(), args, site), interpreter.path)
        });
        self.interpreter.output.observed.truncate(flows);
        let mut returns = std::mem::take(&mut self.interpreter.output.last_returns);
        returns.extend((returns.is_empty() && end.is_live()).then_some((result, end)));
        HookRun { returns, trace }
    }

    fn judge_hook(&mut self, closure: &'a Closure<'a>, helpers: &mut FxHashSet<FileSpan>) -> Option<Gate<'a>> {
        if closure.decorators.iter().any(|decorator| !precedes_tools(decorator.callee.last)) {
            return None;
        }
        let (run, own) = (self.run_hook(closure, false), closure.original().site());
        let entered = run.trace.iter().filter(|event| matches!(event.kind, EventKind::Entered));
        helpers.extend(entered.map(|event| event.site).filter(|site| *site != own));
        let asked: Vec<_> = run.trace.iter().filter(|event| matches!(event.kind, EventKind::Asked)).collect();
        let mut gate = self.new_gate(asked.first().map_or(own, |event| event.site));
        gate.decider = Some(self.interpreter.location(own));
        gate.prompts = asked.iter().map(|event| self.interpreter.location(event.site)).collect();
        gate.answers_itself =
            asked.is_empty() && run.trace.iter().any(|event| matches!(event.kind, EventKind::Answered(Some(true))));
        if !asked.is_empty() && self.heeds_answer(&run) {
            gate.asks_on = asked.iter().map(|event| event.path).collect();
        }
        let returns = if gate.asks_on.is_empty() { run.returns } else { self.run_hook(closure, true).returns };
        // A hook on a whole reply has nothing to ask about where the reply calls no tool.
        let sees_reply = closure.original().function.params.iter().any(|param| &*param.name == "state");
        for (value, path) in returns.into_iter().filter(|_| !sees_reply || gate.asks_on.is_empty()) {
            for each in value.alternatives() {
                let (each, path) = match self.flag_in(each).unwrap_or(each).kind {
                    Kind::Keyed(keyed) => (keyed.value, path.and(keyed.when, self.interpreter.arena)),
                    // `is_small or ask()`: only where it holds does the call go on.
                    Kind::Test(test) => (Kind::Bool(true).into(), path.and(test.yes, self.interpreter.arena)),
                    _ => (each, path),
                };
                let verdict = self.interpreter.verdict(each);
                // A hook that returns a message or a result stands in for the tool.
                let is_result = matches!(each.kind, Kind::Str(_))
                    || each.object().map(|id| self.interpreter.object(id)).is_some_and(|object| {
                        object.library.map_or(object.len() > 0, |made| made.callee.last.ends_with("Message"))
                    });
                if verdict.agrees || !(verdict.refuses || is_result) {
                    gate.passes_on.push(path);
                }
                gate.refuses_on.extend((verdict.refuses || (is_result && path.exceeded.is_some())).then_some(path));
                gate.allows_on
                    .extend((verdict.agrees && verdict.is_worded && path.full_approval().is_none()).then_some(path));
            }
        }
        Some(gate)
    }

    /// The test whose result a reply such as `{"approve": answer}` holds.
    fn flag_in(&self, reply: Value<'a>) -> Option<Value<'a>> {
        let object = self.interpreter.object(reply.object()?);
        let keywords = object.library.into_iter().flat_map(|made| made.args.keywords.iter().copied());
        let mut fields = object.entries().into_iter().chain(keywords);
        fields
            .find(|(name, flag)| name.starts_with("approve") && matches!(flag.kind, Kind::Test(_)))
            .map(|(_, flag)| flag)
    }

    /// Whether what a hook does depends on what the person says.
    pub(super) fn heeds_answer(&mut self, run: &HookRun<'a>) -> bool {
        let is_tested = |value: Value<'a>| {
            value
                .alternatives()
                .any(|each| matches!(each.kind, Kind::Test(test) if test.yes.was_asked() || test.no.was_asked()))
        };
        run.trace.iter().any(|event| event.path.was_asked())
            || run.returns.iter().any(|(value, path)| {
                let inner = value.objects().flat_map(|id| {
                    let object = self.interpreter.object(id);
                    object.values().into_iter().chain(object.library.into_iter().flat_map(|made| made.args.values()))
                });
                path.was_asked()
                    || inner.chain([*value]).any(is_tested)
                    || self.interpreter.taint_of(*value).iter().any(|flow| flow.source.provenance == Provenance::Human)
            })
    }
}
