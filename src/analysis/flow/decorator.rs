//! Decorators: the repository's own are run, and a library's are remembered on the function.

use super::event::EventKind;
use super::heap::LibraryUse;
use super::interpreter::Interpreter;
use super::scope::Scope;
use super::value::{Args, Closure, Kind, Value};
use crate::analysis::libraries::SourceKind;
use crate::syntax::ir::Expr;

impl<'a> Interpreter<'a> {
    pub(super) fn decorate(&mut self, decorator: &'a Expr, value: Value<'a>) -> Value<'a> {
        let site = self.site(decorator.span);
        let applied = self.eval(decorator);
        let (path, tools_before) = (self.path, self.tools.len());
        let result = self.map_alternatives(applied, |interpreter, each| {
            match (each.kind, each.object().and_then(|id| interpreter.object(id).library)) {
                (Kind::Library(callee, receiver), _) => {
                    let call = interpreter.library_use(callee, receiver.copied(), Args::default(), site);
                    interpreter.decorated_by(call, value)
                }
                (_, Some(call)) if each.object().is_some_and(|id| interpreter.class_of(id).is_none()) => {
                    interpreter.decorated_by(call, value)
                }
                (Kind::Function(_) | Kind::Object(_), _) if interpreter.is_python(site.file) => {
                    let result = interpreter.call(each, interpreter.args(&[value]), site);
                    interpreter.wrapping(result, value)
                }
                _ => value,
            }
        });
        self.path = path;
        let is_own =
            !applied.alternatives().any(|each| matches!(each.kind, Kind::Library(path, _) if path.has_models()));
        let makes_tools = decorator.last_name(self.module(site.file)).is_some_and(Scope::is_tool_maker);
        if makes_tools && is_own && self.tools.len() == tools_before && !self.is_muted() {
            self.presumed_tools.push(value);
        }
        result
    }

    /// What a decorator returned, as standing for the function inside it.
    fn wrapping(&mut self, result: Value<'a>, inner: Value<'a>) -> Value<'a> {
        let known = result.alternatives().filter(|each| matches!(each.kind, Kind::Function(_) | Kind::Object(_)));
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
    pub(super) fn decorated_by(&mut self, call: LibraryUse<'a>, value: Value<'a>) -> Value<'a> {
        if call.callee.tools().next().is_some() {
            return self.decorated_tool(call, value);
        }
        let Kind::Function(closure) = value.kind else { return value };
        if let (Some(Kind::Function(inner)), "wraps") = (call.args.at(0).map(|inner| inner.kind), call.callee.last) {
            return Kind::Function(self.arena.alloc(Closure { wraps: Some(inner), ..*closure })).into();
        }
        if call.callee.routes().next().is_some() && !self.is_muted() {
            self.routes.push((closure, call));
        }
        if call.callee.calls().next().is_none() {
            return value;
        }
        let decorators = self.arena.alloc_slice_copy(&[closure.decorators, &[call]].concat());
        Kind::Function(self.arena.alloc(Closure { decorators, ..*closure })).into()
    }

    /// Does what a function's decorators do when it is called.
    pub(super) fn apply_decorators(&mut self, closure: &'a Closure<'a>) {
        for call in closure.decorators {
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
                self.apply_controls(*call, spec);
            }
        }
    }
}
