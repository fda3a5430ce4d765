//! The routes to an agent, and where each refuses a caller whom it does not know.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::names::{Code, Meaning, Names};
use crate::analysis::resolve::{FileId, Resolved};
use crate::base::paths::is_test_path;
use crate::base::source::{Location, Redacted};
use crate::base::vocabulary::Control;
use crate::model::facts::{self, AgentFacts};
use crate::model::registry::{LineRef, Route};
use crate::syntax::ir::{Call, Expr, ExprKind, FunctionId};

/// How many names are followed from what stands before a route, and from its own body.
const HOPS_BEFORE: u32 = 4;
const HOPS_WITHIN: u32 = 2;
/// How many imports may lie between a route and an agent that it is presumed to run.
const IMPORTS: usize = 3;

/// A route as it is written.
struct Written<'a> {
    file: FileId,
    /// The call that registers it, unless its file exports it.
    call: Option<(Code<'a>, &'a Call)>,
    decorators: &'a [Expr],
    handler: Option<(FileId, FunctionId)>,
    /// The definition of the application or the router that it is added to.
    router: Option<Code<'a>>,
}

pub struct Routes<'n, 'a> {
    names: &'n Names<'a>,
    all: Vec<(&'n facts::Route, Written<'a>)>,
    /// The files that import each file.
    importers: FxHashMap<FileId, Vec<FileId>>,
    described: FxHashMap<Location, Route>,
}

fn receiver_of(call: &Call) -> Option<&Expr> {
    if let ExprKind::Attr(receiver, _) = &call.callee.kind { Some(receiver) } else { None }
}

fn path_of(call: &Call) -> Option<&str> {
    call.args.first()?.as_str()
}

impl<'n, 'a> Routes<'n, 'a> {
    pub fn new(names: &'n Names<'a>, routes: &'n [facts::Route]) -> Self {
        let mut routes: Vec<&facts::Route> =
            routes.iter().filter(|route| !is_test_path(&route.location.path)).collect();
        routes.sort();
        routes.dedup();
        let mut importers: FxHashMap<FileId, Vec<FileId>> = FxHashMap::default();
        for (file, _) in names.project.modules().filter(|(file, _)| !routes.is_empty() && !names.project.is_test(*file))
        {
            for (resolved, import) in names.project.imports(file).iter().zip(&names.module(file).imports) {
                let Resolved::Local { file: direct, folder } = resolved else { continue };
                let inner = folder
                    .as_ref()
                    .zip(import.member.as_ref())
                    .and_then(|(folder, name)| names.project.submodule(folder, name));
                let inner = if let Some(Resolved::Local { file, .. }) = inner { file } else { None };
                direct.iter().chain(&inner).for_each(|imported| importers.entry(*imported).or_default().push(file));
            }
        }
        let all = routes.into_iter().filter_map(|route| Some((route, written(names, &route.location)?))).collect();
        Self { names, all, importers, described: FxHashMap::default() }
    }

    pub fn of(&mut self, agent: &AgentFacts) -> Vec<Route> {
        let is_seen = |index: &usize| agent.routes.iter().any(|route| route.location == self.all[*index].0.location);
        let presumed = agent.routes.is_empty();
        let found: Vec<usize> =
            if presumed { self.presumed(agent) } else { (0..self.all.len()).filter(is_seen).collect() };
        let mut routes: Vec<Route> = Vec::new();
        for index in found {
            let location = &self.all[index].0.location;
            if !self.described.contains_key(location) {
                self.described.insert(location.clone(), self.describe(index));
            }
            routes.push(Route { presumed, ..self.described[location].clone() });
        }
        routes.dedup();
        routes
    }

    /// An agent that is kept in an application's state, or injected, is often not seen from its routes. Those are taken
    /// to be the ones that call, by name, a function of the agent's file or of a file that leads to it.
    fn presumed(&self, agent: &AgentFacts) -> Vec<usize> {
        let Some((own, _)) = self.names.find(&agent.location).filter(|_| !self.all.is_empty()) else {
            return Vec::new();
        };
        let mut leading = BTreeSet::from([own]);
        for _ in 1..IMPORTS {
            leading.extend(
                leading.iter().filter_map(|file| self.importers.get(file)).flatten().copied().collect::<Vec<_>>(),
            );
        }
        let calls_into = |index: &usize| {
            let Some((file, handler)) = self.all[*index].1.handler else { return false };
            let is_used = |other: &&FileId| {
                (**other == own && own == file) || self.importers.get(other).is_some_and(|all| all.contains(&file))
            };
            let defined = leading.iter().filter(is_used).flat_map(|other| &self.names.module(*other).functions);
            let defined: BTreeSet<&str> = defined.filter_map(|function| function.name.as_deref()).collect();
            let (module, mut calls) = (self.names.module(file), false);
            let span = module.function(handler).span;
            for function in module
                .functions
                .iter()
                .filter(|inner| !defined.is_empty() && span.start <= inner.span.start && inner.span.end <= span.end)
            {
                function.each_expr(&mut |expr: &Expr| {
                    calls |= matches!(&expr.kind, ExprKind::Call(call) if call.callee.last_name(module).is_some_and(|name| defined.contains(name)));
                    !calls
                });
            }
            calls
        };
        (0..self.all.len()).filter(calls_into).collect()
    }

    fn name(&self, index: usize) -> Redacted {
        let Written { file, call, handler, .. } = &self.all[index].1;
        let method = |call: &Call| call.callee.last_name(self.names.module(*file)).unwrap_or("").to_uppercase();
        let by_path = call.and_then(|(_, call)| Some(format!("{} {}", method(call), path_of(call)?)));
        let own = handler.and_then(|(file, function)| Names::called_as(self.names.module(file).function(function)));
        Redacted::new(by_path.as_deref().or(own).unwrap_or("a route").trim())
    }

    fn describe(&self, index: usize) -> Route {
        let (route, written) = &self.all[index];
        // Each function that one call registers is a route of its own to the evaluator.
        let mut views = self.all.iter().filter(|(other, _)| other.location == route.location);
        let observed = views.find_map(|(view, _)| view.controls.get(&Control::Authentication));
        let callee = |at: &Location| {
            let (file, offset) = self.names.find(at)?;
            let call = self.names.expr_at(file, offset, &|expr| matches!(expr.kind, ExprKind::Call(_)))?;
            call.expr.last_name(self.names.module(file)).map(Redacted::new)
        };
        let refusal = self.refusal(written);
        Route {
            name: self.name(index),
            authentication: refusal.as_ref().or(observed).map(LineRef::from),
            identified_by: observed.and_then(callee),
            refuses: refusal.is_some(),
            presumed: false,
            location: (&route.location).into(),
        }
    }

    fn refusal(&self, written: &Written<'a>) -> Option<Location> {
        let mut before: Vec<Code> = written.decorators.iter().map(|expr| Code { file: written.file, expr }).collect();
        if let Some((code, call)) = written.call.filter(|_| written.decorators.is_empty()) {
            let given = call.args.split_last().map_or(&[][..], |(_, others)| others).iter();
            before.extend(given.chain(call.keywords.iter().map(|(_, value)| value)).map(|expr| code.with(expr)));
        }
        if let Some((file, handler)) = written.handler {
            let params = self.names.module(file).function(handler).params.iter();
            before.extend(
                params.flat_map(|param| param.default.iter().chain(&param.annotation)).map(|expr| Code { file, expr }),
            );
        }
        if let Some(router) = written.router {
            self.shared(router, written.call.and_then(|(_, call)| path_of(call)), 2, &mut before);
        }
        let mut search = Search { names: self.names, seen: BTreeSet::new(), takes_forbidden: true };
        let found = before.into_iter().find_map(|code| search.in_expr(code, HOPS_BEFORE));
        // In a handler's own code, "forbidden" is as likely about what was asked for as about who asks.
        let mut search = Search { seen: BTreeSet::new(), takes_forbidden: false, ..search };
        let found = found.or_else(|| search.in_function(written.handler?, HOPS_WITHIN))?;
        Some(self.names.project.file(found.file).location(found.expr.span.start))
    }

    /// What stands before every route of a router: its own arguments, its middleware, and the call that mounts it.
    fn shared(&self, router: Code<'a>, path: Option<&str>, mounts: u32, into: &mut Vec<Code<'a>>) {
        let names = self.names;
        let is_router = |code: Code<'a>| names.definition(code).is_some_and(|found| found.is(router));
        let is_other_router = |code: Code<'a>| {
            names.definition(code).is_some_and(|found| {
                self.all.iter().any(|(_, route)| route.router.is_some_and(|other| other.is(found)))
            })
        };
        into.push(router);
        let importers = self.importers.get(&router.file).into_iter().flatten().copied();
        for file in importers.chain([router.file]).collect::<BTreeSet<_>>() {
            names.module(file).each_expr(&mut |whole: &'a Expr| {
                let first =
                    if let ExprKind::Decorated(decorators, _) = &whole.kind { decorators.first() } else { None };
                let (expr, is_decorator) = (first.unwrap_or(whole), first.is_some());
                let (call, code) =
                    (if let ExprKind::Call(call) = &expr.kind { Some(&**call) } else { None }, Code { file, expr });
                let receiver = match &expr.kind {
                    ExprKind::Attr(receiver, _) if is_decorator => Some(&**receiver),
                    _ => call.and_then(receiver_of),
                };
                let Some(receiver) = receiver.map(|receiver| code.with(receiver)) else { return true };
                let given = || call.into_iter().flat_map(|call| &call.args).map(|value| code.with(value));
                let is_route = || self.all.iter().any(|(_, route)| route.call.is_some_and(|(known, _)| known.is(code)));
                let prefix = call.and_then(path_of).filter(|prefix| prefix.starts_with('/'));
                let applies =
                    prefix.zip(path).is_none_or(|(prefix, path)| path.starts_with(prefix.trim_end_matches('*')));
                if is_router(receiver) {
                    into.extend((applies && !is_route() && !given().any(is_other_router)).then_some(code.with(whole)));
                } else if given().any(is_router) {
                    into.push(code);
                    if let Some((outer, mounts)) = names.definition(receiver).zip(mounts.checked_sub(1)) {
                        self.shared(outer, prefix, mounts, into);
                    }
                }
                !is_decorator
            });
        }
    }
}

fn written<'a>(names: &Names<'a>, location: &Location) -> Option<Written<'a>> {
    let (file, offset) = names.find(location)?;
    let function_of = |code: Code<'a>| match names.definition(code).unwrap_or(code.bare()) {
        Code { file, expr: Expr { kind: ExprKind::Function(function), .. } } => Some((file, *function)),
        _ => None,
    };
    let mut written = Written { file, call: None, decorators: &[], handler: None, router: None };
    let Some(code) = names.expr_at(file, offset, &|expr| matches!(expr.kind, ExprKind::Call(_))) else {
        return Some(Written { handler: Some((file, names.function_at(file, offset))), ..written });
    };
    let ExprKind::Call(call) = &code.expr.kind else { return None };
    written.call = Some((code, call));
    written.router = receiver_of(call).and_then(|receiver| names.definition(code.with(receiver)));
    written.handler = call.args.last().and_then(|last| function_of(code.with(last)));
    for function in
        names.module(file).functions.iter().filter(|it| it.parent.is_none() || super::names::holds(it.span, offset))
    {
        function.each_expr(&mut |expr: &'a Expr| {
            if let ExprKind::Decorated(decorators, inner) = &expr.kind
                && decorators.iter().any(|decorator| code.with(decorator).is(code))
            {
                (written.decorators, written.handler) = (decorators, function_of(code.with(inner)));
            }
            true
        });
    }
    Some(written)
}

/// A search for code that answers with HTTP's status for an unknown caller.
struct Search<'n, 'a> {
    names: &'n Names<'a>,
    seen: BTreeSet<(FileId, u32, u32)>,
    takes_forbidden: bool,
}

impl<'a> Search<'_, 'a> {
    fn is_refusal(&self, code: Code<'a>) -> bool {
        let statuses = &[(401.0, "unauthorized"), (403.0, "forbidden")][..1 + usize::from(self.takes_forbidden)];
        let name = matches!(code.expr.kind, ExprKind::Var(_) | ExprKind::Attr(..))
            .then(|| code.expr.last_name(self.names.module(code.file)));
        let name = name.flatten().unwrap_or("").to_lowercase();
        statuses.iter().any(|(status, word)| {
            matches!(code.expr.kind, ExprKind::Number(number) if number == *status) || name.contains(word)
        })
    }

    fn in_function(&mut self, (file, function): (FileId, FunctionId), hops: u32) -> Option<Code<'a>> {
        let function = self.names.module(file).function(function);
        let mut parts: Vec<&'a Expr> =
            function.params.iter().flat_map(|param| param.default.iter().chain(&param.annotation)).collect();
        function.each_expr(&mut |expr| {
            parts.push(expr);
            false
        });
        parts.into_iter().find_map(|expr| self.in_expr(Code { file, expr }, hops))
    }

    fn in_expr(&mut self, code: Code<'a>, hops: u32) -> Option<Code<'a>> {
        let (mut found, Code { file, expr: whole }) = (None, code);
        if !self.seen.insert((file, whole.span.start, whole.span.end)) {
            return None;
        }
        whole.walk(&mut |expr: &'a Expr| {
            let code = code.with(expr);
            found = found.or_else(|| match &expr.kind {
                _ if self.is_refusal(code) => Some(code),
                ExprKind::Function(function) => self.in_function((file, *function), hops),
                ExprKind::Class(class) => self.in_function((file, class.body), hops),
                ExprKind::Var(_) | ExprKind::Attr(..) => match (self.names.meaning(code), hops.checked_sub(1)) {
                    (Meaning::Values(values), Some(hops)) => {
                        values.into_iter().find_map(|value| self.in_expr(value, hops))
                    }
                    _ => None,
                },
                _ => None,
            });
            // A status that is compared is another service's answer.
            found.is_none() && !matches!(expr.kind, ExprKind::Compare(..))
        });
        found
    }
}
