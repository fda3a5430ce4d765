//! Decorators: the repository's own are run, and a library's are remembered on the function.

use crate::analysis::flow::domain::{Args, Closure, EventKind, FUNCTION, FileSpan, Gap, Kind, LibraryUse, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::flow::program::Program;
use crate::analysis::libraries::{CallModel, Language, LibraryFile, SourceKind};
use crate::base::vocabulary::GapCause;
use crate::syntax::ir::Expr;

const CONTEXT_DECORATOR: &str = "contextlib.ContextDecorator";

impl<'a> Interpreter<'a> {
    pub fn decorate(&mut self, decorator: &'a Expr, value: Value<'a>) -> Value<'a> {
        let site = self.site(decorator.span);
        let applied = self.eval(decorator);
        let applied = self.force(applied);
        let (path, tools_before) = (self.path, self.output.tools.len());
        let result = self.map_alternatives(applied, |interpreter, each| {
            match (each.kind, each.object().and_then(|id| interpreter.object(id).library)) {
                (Kind::Library(callee, receiver), _) => {
                    let built_in =
                        interpreter.function_builtin(callee, receiver.copied(), interpreter.args(&[value]), site);
                    built_in.unwrap_or_else(|| {
                        let call = interpreter.library_use(callee, receiver.copied(), Args::default(), site);
                        interpreter.decorated_by(call, value)
                    })
                }
                _ if interpreter.is_context_decorator(each) => {
                    let callee = interpreter.library_path(Language::Python, CONTEXT_DECORATOR);
                    let call = interpreter.library_use(callee, Some(each), Args::default(), site);
                    interpreter.decorated_by(call, value)
                }
                (_, Some(call)) if each.object().is_some_and(|id| interpreter.class_of(id).is_none()) => {
                    interpreter.decorated_by(call, value)
                }
                (Kind::Function(_) | Kind::Partial(_) | Kind::Object(_), _) => {
                    let result = interpreter.apply_own_decorator(each, value, site);
                    interpreter.wrapping(result, value)
                }
                (Kind::None, _) => Value::UNSET,
                _ => {
                    let gap = each.gap().copied().unwrap_or(Gap {
                        cause: GapCause::UnknownValue,
                        subject: "",
                        site,
                        package: None,
                    });
                    interpreter.losing(value, Gap { subject: interpreter.callee_text(site), site, ..gap })
                }
            }
        });
        self.path = path;
        let is_own =
            !applied.alternatives().any(|each| matches!(each.kind, Kind::Library(path, _) if path.has_models()));
        let makes_tools = decorator.last_name(self.module(site.file)).is_some_and(Program::is_tool_maker);
        if makes_tools && is_own && self.output.tools.len() == tools_before && !self.is_muted() {
            self.output.presumed_tools.push(value);
        }
        if result.is_unset() { value } else { result }
    }

    fn apply_own_decorator(&mut self, decorator: Value<'a>, value: Value<'a>, site: FileSpan) -> Value<'a> {
        let name = match value.kind {
            _ if self.is_python(site.file) => return self.call(decorator, self.args(&[value]), site),
            Kind::Function(method) => {
                method.original().function.name.as_deref().map_or(Value::UNKNOWN, |name| Kind::Str(name).into())
            }
            _ => return self.call(decorator, self.args(&[value, self.unknown_value(site)]), site),
        };
        // TypeScript's older decorators take the class, the method's name and its descriptor.
        let takes_descriptor = matches!(decorator.kind, Kind::Function(closure) if closure.function.params.len() > 2 || closure.function.params.get(1).and_then(|param| param.annotation.as_ref()?.last_name(self.module(closure.file))) == Some("string"));
        if !takes_descriptor {
            let context = self.table_of(&[("name", name), ("kind", Kind::Str("method").into())], site);
            context.objects().for_each(|id| self.object_mut(id).is_open = true);
            return self.call(decorator, self.args(&[value, context]), site);
        }
        let class = self.heap.frame(self.active.frame).class.map_or(Value::UNKNOWN, |class| Kind::Object(class).into());
        let descriptor = self.table_of(&[("value", value)], site);
        let returned = self.call(decorator, self.args(&[class, name, descriptor]), site);
        let methods: Vec<Value> = [descriptor, returned]
            .iter()
            .flat_map(|held| held.objects())
            .filter_map(|id| self.object(id).field("value"))
            .collect();
        let replaced = |each: &Value| !each.kind.is_like(&value.kind);
        self.join_all(methods.into_iter().flat_map(Value::alternatives).filter(replaced))
    }

    /// A function that a decorator out of sight may have replaced.
    fn losing(&mut self, value: Value<'a>, gap: Gap<'a>) -> Value<'a> {
        match (value.kind, value.object().and_then(|id| self.object(id).field(FUNCTION))) {
            (Kind::Function(closure), _) => {
                Kind::Function(self.arena.alloc(Closure { lost: Some(self.arena.alloc(gap)), ..*closure })).into()
            }
            (Kind::Object(tool), Some(function)) => {
                let function = self.losing(function, gap);
                self.put(tool, FUNCTION, function);
                value
            }
            _ => value,
        }
    }

    /// What a decorator returned, as standing for the function inside it.
    fn wrapping(&mut self, result: Value<'a>, inner: Value<'a>) -> Value<'a> {
        if let Some(gap) = result.alternatives().find_map(Value::gap).filter(|gap| gap.cause != GapCause::Limit) {
            return self.losing(inner, *gap);
        }
        let known = result
            .alternatives()
            .filter(|each| matches!(each.kind, Kind::Function(_) | Kind::Partial(_) | Kind::Object(_)));
        let wrapped: Vec<Value> = known
            .map(|each| match (each.kind, inner.kind) {
                (Kind::Function(wrapper), Kind::Function(inner))
                    if wrapper.original().site() != inner.original().site() =>
                {
                    Kind::Function(self.arena.alloc(Closure { wraps: Some(inner), ..*wrapper })).into()
                }
                _ => each,
            })
            .collect();
        if wrapped.is_empty() { inner } else { self.join_all(wrapped) }
    }

    /// Applies a library's decorator to a function or a class.
    pub fn decorated_by(&mut self, call: LibraryUse<'a>, value: Value<'a>) -> Value<'a> {
        if call.callee.tools().next().is_some() {
            return self.decorated_tool(call, value);
        }
        if let Some(result) = self.decorated_by_builtin(call, value) {
            return result;
        }
        if !call.callee.is_known() {
            self.hand_out(value);
            let package = Some(call.callee.package());
            return self.losing(
                value,
                Gap { cause: GapCause::UnknownLibrary, subject: call.callee.text, site: call.site, package },
            );
        }
        let models = self.models(call);
        self.mark_decorated(call, &models, value);
        for (_, spec) in models.iter().filter(|(_, spec)| !spec.listens.is_empty()) {
            let mut methods = value.object().map(|class| self.object(class).entries()).unwrap_or_default();
            methods.retain(|(name, _)| spec.listens.iter().any(|selector| selector.names(name)));
            methods.into_iter().for_each(|(_, method)| self.listen(call, spec, method));
        }
        let Kind::Function(closure) = value.kind else { return value };
        if let (Some(Kind::Function(inner)), "wraps") = (call.args.at(0).map(|inner| inner.kind), call.callee.last) {
            return Kind::Function(self.arena.alloc(Closure { wraps: Some(inner), ..*closure })).into();
        }
        if call.callee.routes().next().is_some() && !self.is_muted() {
            self.output.routes.push((closure, call));
        }
        let decorators = self.arena.alloc_slice_copy(&[closure.decorators, &[call]].concat());
        let decorated = Kind::Function(self.arena.alloc(Closure { decorators, ..*closure })).into();
        models
            .iter()
            .filter(|(_, spec)| !spec.listens.is_empty())
            .for_each(|(_, spec)| self.listen(call, spec, decorated));
        decorated
    }

    /// Does what a function's decorators do when it is called.
    pub fn apply_decorators(&mut self, closure: &'a Closure<'a>, args: Args<'a>) {
        if let Some(gap) = closure.lost {
            self.log_gap(*gap, args, gap.site);
        }
        for call in closure.decorators {
            if let Some(manager) = call.receiver.filter(|_| call.callee.text == CONTEXT_DECORATOR) {
                self.run_context(manager, call.site);
            }
            for (_, spec) in self.models(*call) {
                if spec.retry {
                    self.ctx.retry = Some(call.callee.text);
                }
                if spec.source == Some(SourceKind::Human) {
                    self.ask(spec, call.site);
                }
                if spec.delays {
                    self.log(EventKind::Delay, call.site);
                }
                self.apply_controls(*call, spec, true);
            }
        }
    }

    fn is_context_decorator(&self, decorator: Value<'a>) -> bool {
        decorator.object().map(|id| self.object(id)).is_some_and(|object| {
            object.generator.is_some()
                || object
                    .library
                    .is_some_and(|base| object.is_instance() && base.callee.last.ends_with("ContextDecorator"))
        })
    }

    /// Enters and leaves a context, whose generator is made anew for each call.
    fn run_context(&mut self, manager: Value<'a>, site: FileSpan) {
        if let Some((generator, args)) = manager.object().and_then(|id| self.object(id).generator) {
            self.call(*generator, *args, site);
        }
        self.enter(manager, site);
        self.special("__exit__", &[manager], site);
    }

    /// A library's decorator on a tool or a class, which stays what it is.
    fn mark_decorated(&mut self, call: LibraryUse<'a>, models: &[(&'a LibraryFile, &'a CallModel)], value: Value<'a>) {
        if let Some((tool, function)) =
            value.object().and_then(|id| Some((id, self.object(id).field(FUNCTION)?))).filter(|_| !models.is_empty())
        {
            let function = self.decorated_by(call, function);
            self.put(tool, FUNCTION, function);
        }
    }
}
