//! The tools that reach an agent by other ways than its list: middleware, a run's arguments, and unknown options.

use super::explore::Explorer;
use super::tool_set::{KNOWN_AT_RUN_TIME, ToolBinding, ToolSet};
use crate::analysis::flow::{Closure, FUNCTION, FileSpan, Kind, LibraryUse, Limit, ObjectId, Value};
use crate::analysis::libraries::AgentModel;
use crate::model::facts::Provenance;
use crate::syntax::ir::{Expr, ExprKind, Operator};

impl<'a> Explorer<'a> {
    pub(super) fn gather_extras(
        &mut self,
        id: ObjectId,
        made: LibraryUse<'a>,
        spec: &'a AgentModel,
        into: &mut ToolSet<'a>,
    ) {
        for middleware in self.settings(id, &spec.middleware) {
            self.gather_middleware(middleware, ToolBinding::default(), into);
        }
        for run in self.runs_of(id) {
            for selector in spec.run_tools.iter() {
                let is_middleware = spec.middleware.contains(selector);
                for given in self.interpreter.select(run, std::slice::from_ref(selector)) {
                    if is_middleware {
                        self.gather_middleware(given, ToolBinding::default(), into);
                    } else {
                        self.gather(given, ToolBinding { is_whole_list: true, ..ToolBinding::default() }, into);
                    }
                }
            }
        }
        for given in self.settings(id, &spec.output_functions) {
            let is_list = given.objects().any(|id| self.interpreter.object(id).is_list());
            for output in if is_list { self.interpreter.items(given) } else { vec![given] } {
                // A marker may hold the function.
                let marker = output.object().and_then(|id| self.interpreter.object(id).library);
                let function = marker.and_then(|marker| marker.args.at(0)).unwrap_or(output);
                if matches!(function.kind, Kind::Function(_) | Kind::Partial(_)) {
                    self.gather(function, ToolBinding::default(), into);
                }
            }
        }
        for prepare in self.settings(id, &spec.prepared_by) {
            let own = self.settings(id, &spec.tools).pop().unwrap_or(Value::NONE);
            self.gather_prepared(prepare, own, made.site, into);
        }
        if spec.opaque_when.as_ref().is_some_and(|condition| self.interpreter.holds(made, condition)) {
            into.unresolved.insert(format!("`{}` gets some of its tools at run time", made.callee.last));
        }
        for name in self.unknown_options(id, made, spec) {
            into.unresolved.insert(format!("its option `{name}` is not known, and may bring tools"));
        }
    }

    /// The calls that run an agent, where a run can be given tools or a gate.
    pub(super) fn runs_of(&self, id: ObjectId) -> Vec<LibraryUse<'a>> {
        let calls = self.additions(id).into_iter().filter(|addition| !self.interpreter.is_tool(*addition));
        calls.filter_map(|call| self.interpreter.object(call).library).collect()
    }

    /// The tools that a function puts in the settings of each call.
    fn gather_prepared(&mut self, prepare: Value<'a>, own: Value<'a>, site: FileSpan, into: &mut ToolSet<'a>) {
        let prepared = self.interpreter.muted(|interpreter| {
            let settings = interpreter.table_of(&[("tools", own), ("options", interpreter.unknown_value(site))], site);
            let prepared = interpreter.call(prepare, interpreter.args(&[settings]), site);
            interpreter.force(prepared)
        });
        if prepared.objects().any(|id| self.interpreter.object(id).is_open) {
            into.unresolved.insert(KNOWN_AT_RUN_TIME.to_owned());
        }
        let tools = self.interpreter.muted(|interpreter| interpreter.member(prepared, "tools", site));
        self.gather(tools, ToolBinding::default(), into);
    }

    fn unknown_options(&mut self, id: ObjectId, made: LibraryUse<'a>, spec: &'a AgentModel) -> Vec<&'a str> {
        // A subclass has options of its own.
        let Some(options) = spec.options.as_ref().filter(|_| self.interpreter.class_of(id).is_none()) else {
            return Vec::new();
        };
        let mut given = made.args.keywords.to_vec();
        if !made.callee.is_python {
            let tables = made.args.values().flat_map(Value::objects).map(|id| self.interpreter.object(id));
            given.extend(tables.filter(|table| table.is_table()).flat_map(|table| table.entries()));
        }
        let is_plain = |value: Value| {
            let is_setting = value
                .flows
                .iter()
                .any(|flow| matches!(flow.source.provenance, Provenance::Environment | Provenance::Secret));
            value.alternatives().all(|each| match each.kind {
                Kind::Bool(truth) => !truth,
                Kind::Numeric | Kind::Unset => true,
                _ => each.is_scalar() || is_setting,
            })
        };
        given.retain(|(name, value)| {
            !name.starts_with(' ') && !options.matches(name) && !spec.reads(name) && !is_plain(*value)
        });
        given.into_iter().map(|(name, _)| name).collect()
    }

    pub(super) fn gather_middleware(&mut self, value: Value<'a>, binding: ToolBinding<'a>, into: &mut ToolSet<'a>) {
        if !self.interpreter.allows(Limit::Nesting, binding.depth as usize) || !self.interpreter.spend(1) {
            return;
        }
        for each in self.interpreter.force(value).alternatives().map(Value::unkeyed) {
            match each.kind {
                Kind::None | Kind::Unset | Kind::Bool(_) | Kind::Test(_) => {}
                // A library's decorator makes a hook of a function, and any other makes the middleware.
                Kind::Function(closure) if !closure.decorators.is_empty() => note_added_tools(closure, into),
                Kind::Function(closure) => {
                    let (site, unknown) = (closure.site(), self.interpreter.unknown_value(closure.site()));
                    let result = self
                        .interpreter
                        .muted(|interpreter| interpreter.call(each, interpreter.any_args(unknown), site));
                    self.gather_inner_middleware(result, binding.inner(), into);
                }
                Kind::Object(id) => self.gather_middleware_object(id, binding, into),
                Kind::Library(path, _) if path.tools().next().is_some() => self.gather(each, binding.inner(), into),
                Kind::Library(path, _) if path.has_models() => {}
                _ => _ = into.unresolved.insert("some of its middleware is only known at run time".to_owned()),
            }
        }
    }

    /// Middleware inside other middleware, or that a function makes. The agent's grants cannot see it there.
    pub(super) fn gather_inner_middleware(
        &mut self,
        value: Value<'a>,
        binding: ToolBinding<'a>,
        into: &mut ToolSet<'a>,
    ) {
        let is_table = value.object().is_some_and(|id| self.interpreter.object(id).is_table());
        let members = if is_table { self.interpreter.entries(value) } else { vec![(None, value)] };
        for (_, member) in members {
            for id in member.objects().filter(|id| !self.interpreter.is_tool(*id)) {
                let made = self.interpreter.object(id).library.filter(|_| self.interpreter.object(id).is_foreign());
                into.unresolved
                    .extend(made.map(|made| format!("what its `{}` gives it is not known", made.callee.last)));
            }
            self.gather_middleware(member, binding, into);
        }
    }

    fn gather_middleware_object(&mut self, id: ObjectId, binding: ToolBinding<'a>, into: &mut ToolSet<'a>) {
        let (value, object) = (Value::from(Kind::Object(id)), self.interpreter.object(id).clone());
        if object.is_list() {
            return self
                .interpreter
                .items(value)
                .into_iter()
                .for_each(|item| self.gather_middleware(item, binding.inner(), into));
        }
        let class = self.interpreter.class_of(id);
        let methods = class.map_or(value, |_| self.interpreter.methods_of(value, id, object.site));
        let holders =
            object.library.iter().flat_map(|made| made.args.values()).chain([methods]).flat_map(Value::objects);
        for hook in holders.flat_map(|id| self.interpreter.object(id).values()) {
            if let Kind::Function(closure) = hook.kind {
                note_added_tools(closure, into);
            }
        }
        if !self.interpreter.tool_models(id).is_empty() {
            return self.gather(value, binding.inner(), into);
        }
        let is_own = class.is_some() || object.is_table() || object.field(FUNCTION).is_some();
        let is_seen = match object.library {
            _ if object.is_assumed || class.is_some_and(|class| self.interpreter.unread_base(class).is_some()) => false,
            Some(made) if is_own => made.callee.is_known(),
            Some(made) => self.interpreter.models(made).iter().any(|(_, spec)| !spec.fallback && !spec.unknown),
            None => is_own,
        };
        if !is_seen {
            let name = object
                .library
                .map_or("some of its middleware".to_owned(), |made| format!("its middleware `{}`", made.callee.last));
            into.unresolved.insert(format!("{name} is not known, and may bring tools"));
        }
        let offered = ["getTools", "get_tools"].into_iter().find_map(|name| self.interpreter.setting(methods, name));
        let offered = offered.filter(|_| is_own).map(|method| {
            self.interpreter.muted(|interpreter| interpreter.call(method, interpreter.args(&[]), object.site))
        });
        for tools in self.interpreter.setting(value, "tools").filter(|_| is_own).into_iter().chain(offered) {
            self.gather(tools, binding.inner(), into);
        }
        if class.is_some() {
            self.gather_decorated_methods(id, binding, into);
        }
    }
}

/// A hook may give a request more tools than the agent has. One that only filters them adds none.
fn note_added_tools(hook: &Closure, into: &mut ToolSet) {
    let is_longer = |list: &Expr| match &list.kind {
        ExprKind::List(items) => !items.is_empty(),
        ExprKind::Chain(Operator::Add, _) => true,
        _ => false,
    };
    let mut adds = false;
    hook.function.each_expr(&mut |expr: &Expr| {
        adds |= match &expr.kind {
            ExprKind::Call(call) => {
                call.keywords.iter().any(|(name, value)| name.as_deref() == Some("tools") && is_longer(value))
            }
            ExprKind::Object(entries) => entries
                .iter()
                .any(|(key, value)| key.as_ref().and_then(Expr::as_str) == Some("tools") && is_longer(value)),
            ExprKind::Attr(list, method) => {
                &**method == "extend_tools"
                    || (matches!(&**method, "append" | "extend" | "push")
                        && matches!(&list.kind, ExprKind::Attr(_, name) if &**name == "tools"))
            }
            _ => false,
        };
        true
    });
    if adds {
        into.unresolved.insert("its middleware adds tools to a request".to_owned());
    }
}
