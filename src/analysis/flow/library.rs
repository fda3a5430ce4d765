//! Reading and calling into libraries, and what such a call returns.

use super::event::EventKind;
use super::heap::{LibraryUse, Object, ObjectId, ObjectKind};
use super::interpreter::Interpreter;
use super::library_path::LibraryPath;
use super::taint::{Taint, sanitized_by};
use super::value::{Args, FileSpan, Kind, Value};
use crate::analysis::libraries::{CALL, CallModel, LibraryFile, SourceKind};
use crate::model::facts::Provenance;

impl<'a> Interpreter<'a> {
    /// The models that apply to a call.
    pub fn models(&mut self, call: LibraryUse<'a>) -> Vec<(&'a LibraryFile, &'a CallModel)> {
        if !call.callee.has_models() {
            return Vec::new();
        }
        call.callee.calls().filter(|(_, spec)| !spec.property && self.applies(call, &spec.when, &spec.unless)).collect()
    }

    pub(super) fn library_use(
        &mut self,
        callee: &'a LibraryPath<'a>,
        receiver: Option<Value<'a>>,
        args: Args<'a>,
        site: FileSpan,
    ) -> LibraryUse<'a> {
        let mut call = LibraryUse { callee, result: self.extend(callee, CALL), receiver, args, site };
        let of_agents = callee.agents().map(|(_, spec)| &spec.returns);
        if let Some(returns) =
            self.models(call).into_iter().map(|(_, spec)| &spec.returns).chain(of_agents).flatten().next()
        {
            call.result = self.returned_path(call, returns);
        }
        call
    }

    /// A model's `returns`, with any `<selector>` replaced by that argument.
    fn returned_path(&mut self, call: LibraryUse<'a>, returns: &'a str) -> &'a LibraryPath<'a> {
        let Some((head, (selector, tail))) =
            returns.split_once('<').and_then(|(head, rest)| Some((head, rest.split_once('>')?)))
        else {
            return self.library_path(call.callee.language(), returns);
        };
        let argument = selector.split('|').find_map(|name| self.argument(call, name));
        let path =
            [head, argument.and_then(|argument| argument.constants().next()).unwrap_or("unknown"), tail].concat();
        self.library_path(call.callee.language(), self.arena.alloc_str(&path))
    }

    pub(super) fn foreign(&mut self, call: LibraryUse<'a>) -> ObjectId {
        self.allocate(Object {
            library: Some(call),
            origin: self.current_item,
            ..Object::new(ObjectKind::Foreign, call.site)
        })
    }

    pub(super) fn library_member(
        &mut self,
        path: &'a LibraryPath<'a>,
        receiver: Option<Value<'a>>,
        flows: &'a [Taint<'a>],
        name: &'a str,
        site: FileSpan,
    ) -> Value<'a> {
        let mut member = self.extend(path, name);
        let mut flows = self.member_taint(Value::tainted(flows), name);
        for (_, spec) in member.calls() {
            if spec.property
                && !spec.passes.is_empty()
                && let Some(receiver) = receiver
            {
                return receiver;
            }
            if let Some(returns) = spec.returns.as_ref().filter(|_| spec.property) {
                member = self.library_path(path.language(), returns);
            }
            let is_read = spec.property || matches!(spec.source, Some(SourceKind::Request | SourceKind::Environment));
            if let Some(source) = spec.source.filter(|_| is_read && site.span.end > 0) {
                flows = self.source(provenance(source, name), site, name).flows;
            }
        }
        let value = Value {
            kind: Kind::Library(member, receiver.map(|receiver| &*self.arena.alloc(Value::from(receiver.kind)))),
            flows,
        };
        if receiver.is_some() { self.personal(value, name, site) } else { value }
    }

    /// A member of a library's object, or of an instance whose class inherits from one.
    pub(super) fn foreign_member(&mut self, base: Value<'a>, id: ObjectId, name: &'a str, site: FileSpan) -> Value<'a> {
        let Some(made) = self.object(id).library else { return self.member(Value::tainted(base.flows), name, site) };
        let is_made_from_arguments = made.callee.last.starts_with(char::is_uppercase)
            || made.callee.tools().next().is_some()
            || self.is_agent(id);
        let given = self
            .object(id)
            .field(name)
            .or_else(|| if is_made_from_arguments { self.argument(made, name) } else { None });
        match self.framework_member(id, name, given) {
            Some(found) if is_made_from_arguments => found,
            Some(found) => self.with_taint(found, base.flows),
            None => self.library_member(made.result, Some(base), base.flows, name, site),
        }
    }

    pub(super) fn call_foreign_method(
        &mut self,
        receiver: Value<'a>,
        id: ObjectId,
        name: &'a str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Value<'a> {
        let Some(made) = self.object(id).library else { return self.call_unknown(Some((receiver, name)), args, site) };
        let callee = self.extend(made.result, name);
        if let Some(result) = self.framework_method(receiver, id, callee, args, site) {
            return result;
        }
        if !callee.has_models()
            && super::methods::is_text_method(name)
            && (!receiver.flows.is_empty() || name != "get")
            && let Some(result) = self.common_method(receiver, name, args, site)
        {
            return result;
        }
        self.call_library(callee, Some(receiver), args, site)
    }

    /// Calls what a library's call returned.
    pub(super) fn call_foreign(
        &mut self,
        callee: Value<'a>,
        id: ObjectId,
        args: Args<'a>,
        site: FileSpan,
    ) -> Value<'a> {
        let Some(made) = self.object(id).library else { return self.call_unknown(None, args, site) };
        if let Some(result) = self.framework_call(callee, id, args, site) {
            return result;
        }
        match (args.positional, made.args.at(0)) {
            ([function @ Value { kind: Kind::Function(_), .. }], _)
                if made.callee.is_python && !made.result.has_models() =>
            {
                self.decorated_by(made, *function)
            }
            // A wrapper that the data does not describe is taken to call what it wraps.
            (_, Some(wrapped @ Value { kind: Kind::Function(_) | Kind::Library(..), .. }))
                if !made.result.has_models() =>
            {
                let given = Args { positional: &made.args.positional[1..], ..made.args };
                let args = if made.callee.last == "partial" { self.with_given(given, args) } else { args };
                self.call(wrapped, args, site)
            }
            _ => self.call_library(made.result, Some(callee), args, site),
        }
    }

    pub(super) fn call_library(
        &mut self,
        callee: &'a LibraryPath<'a>,
        receiver: Option<Value<'a>>,
        args: Args<'a>,
        site: FileSpan,
    ) -> Value<'a> {
        self.steps += 2;
        if let Some(result) = self.call_builtin(callee, receiver, args, site) {
            return result;
        }
        let mut call = self.library_use(callee, receiver, args, site);
        let models = self.models(call);
        if let ([function @ Value { kind: Kind::Function(_), .. }], true) =
            (args.positional, callee.is_python && models.iter().any(|(_, spec)| spec.retry))
        {
            return self.decorated_by(call, *function);
        }
        let has_effect = self.apply_effects(call, &models);
        let source = self.result_source(call, &models);
        if let Some(bound) = receiver
            .and_then(|receiver| self.path_of(receiver))
            .filter(|_| models.iter().any(|(_, spec)| !spec.binds.is_empty()))
        {
            call.result = bound;
        } else if let Some(passed) = self.passed(call, &models) {
            return self.with_taint(passed, source.map_or(&[], |source| source.flows));
        }
        let id = self.foreign(call);
        let keeps_callbacks = self.note_made(id);
        let mut flows = match source {
            Some(source) => source.flows,
            None if has_effect || keeps_callbacks => &[],
            None => self.passed_on(call, &models),
        };
        if !keeps_callbacks || models.iter().any(|(_, spec)| !spec.yields.is_empty()) {
            let returned = self.run_callbacks(call, id, &models, flows);
            flows = self.merge_taint(flows, returned);
        }
        if !callee.is_known() {
            let is_data =
                receiver.is_some_and(|receiver| receiver.objects().next().is_none() && !receiver.flows.is_empty());
            self.log(
                EventKind::Unresolved {
                    callee: callee.text,
                    may_change_state: !is_data && !super::effects::is_reading_name(callee.last),
                },
                site,
            );
        }
        let result = Value { kind: Kind::Object(id), flows };
        // `getenv(name, default)`
        let default = args
            .at(1)
            .or(args.keyword("default"))
            .filter(|_| models.iter().any(|(_, spec)| spec.source == Some(SourceKind::Environment)));
        default.map_or(result, |default| self.join(Value::tainted(flows), default))
    }

    fn path_of(&self, value: Value<'a>) -> Option<&'a LibraryPath<'a>> {
        Some(self.object(value.object()?).library?.result)
    }

    fn passed(&mut self, call: LibraryUse<'a>, models: &[(&'a LibraryFile, &'a CallModel)]) -> Option<Value<'a>> {
        let passed: Vec<Value> = models.iter().flat_map(|(_, spec)| self.select(call, &spec.passes)).collect();
        if passed.is_empty() {
            return None;
        }
        let passed = self.join_all(passed);
        let is_marked = models.iter().any(|(_, spec)| spec.retry || !spec.control.is_empty());
        Some(if is_marked && matches!(passed.kind, Kind::Function(_)) {
            self.decorated_by(call, passed)
        } else {
            passed
        })
    }

    /// What the result of a call with no effect carries.
    fn passed_on(&mut self, call: LibraryUse<'a>, models: &[(&'a LibraryFile, &'a CallModel)]) -> &'a [Taint<'a>] {
        let computed = self.computed_from(call.receiver, call.args, call.site);
        if computed.flows.is_empty() {
            return &[];
        }
        // A client that is given a key does not put it in what it returns.
        let is_client = !call.callee.is_standard()
            && !call.callee.last.contains("Message")
            && !call.callee.text.contains("Template");
        let flows = self.filter_taint(computed.flows, |flow| !(is_client && flow.source.provenance.is_private()));
        let cleans =
            models.iter().flat_map(|(_, spec)| spec.cleans.iter()).fold(0, |all, word| all | sanitized_by(*word));
        let is_uncertain = !call.callee.is_known();
        self.map_taint(Value::tainted(flows), |flow| Taint {
            sanitized: flow.sanitized | cleans,
            is_uncertain: flow.is_uncertain || is_uncertain,
            ..flow
        })
        .flows
    }

    fn run_callbacks(
        &mut self,
        call: LibraryUse<'a>,
        result: ObjectId,
        models: &[(&'a LibraryFile, &'a CallModel)],
        flows: &'a [Taint<'a>],
    ) -> &'a [Taint<'a>] {
        let mut callbacks: Vec<Value> =
            call.args.values().filter(|value| matches!(value.kind, Kind::Function(_))).collect();
        for options in call.args.positional.iter().filter_map(|value| value.object()).filter(|_| !call.callee.is_python)
        {
            let handlers = self
                .object(options)
                .fields
                .iter()
                .filter(|field| field.name.starts_with("on") && matches!(field.value.kind, Kind::Function(_)));
            callbacks.extend(handlers.map(|field| field.value));
        }
        if callbacks.is_empty() || call.callee.last == "wraps" {
            return &[];
        }
        let mut typed = Vec::new();
        for path in models.iter().flat_map(|(_, spec)| spec.yields.iter()) {
            let path = self.library_path(call.callee.language(), path);
            let yielded = LibraryUse {
                callee: path,
                result: path,
                receiver: Some(Kind::Object(result).into()),
                args: Args::default(),
                site: call.site,
            };
            typed.push(Kind::Object(self.foreign(yielded)).into());
        }
        let retry = self.ctx.retry;
        if models.iter().any(|(_, spec)| spec.retry) {
            self.ctx.retry = Some(call.callee.text);
        }
        let returned = self.call_back(self.args(&callbacks), &typed, Value::tainted(flows), call.site);
        self.ctx.retry = retry;
        returned
    }

    /// The source that a call's result is, if it is one.
    fn result_source(
        &mut self,
        call: LibraryUse<'a>,
        models: &[(&'a LibraryFile, &'a CallModel)],
    ) -> Option<Value<'a>> {
        if let Some(output) = self.model_output(call, models) {
            return Some(output);
        }
        let (_, spec) = models.iter().find(|(_, spec)| spec.source.is_some())?;
        let label = call
            .args
            .at(0)
            .and_then(Value::constant)
            .filter(|_| spec.source == Some(SourceKind::Environment))
            .unwrap_or(call.callee.last);
        match spec.source? {
            SourceKind::Human => self.ask(spec, call.site),
            // A file whose name nobody outside chose is part of the program.
            SourceKind::File => {
                let chosen = self.computed_from(call.receiver, call.args, call.site);
                if chosen.flows.iter().all(|flow| flow.source.provenance == Provenance::Environment) {
                    return Some(Value::UNKNOWN);
                }
            }
            _ => {}
        }
        Some(self.source(provenance(spec.source?, label), call.site, label))
    }

    pub(super) fn ask(&mut self, spec: &CallModel, site: FileSpan) {
        self.log(EventKind::Asked, site);
        if spec.aborts {
            self.path = self.path.and(super::PathCondition::approved_at(site, self.arena), self.arena);
        }
    }
}

fn provenance(source: SourceKind, name: &str) -> Provenance {
    let is_secret = || {
        let name = name.to_uppercase();
        ["API_KEY", "APIKEY", "SECRET", "PASSWORD", "PRIVATE_KEY", "ACCESS_KEY"].iter().any(|word| name.contains(word))
            || name.ends_with("_TOKEN")
    };
    match source {
        SourceKind::Model => Provenance::Model,
        SourceKind::Human => Provenance::Human,
        SourceKind::Request => Provenance::Request,
        SourceKind::File => Provenance::File,
        SourceKind::Retrieved => Provenance::Retrieved,
        SourceKind::Environment if is_secret() => Provenance::Secret,
        SourceKind::Environment => Provenance::Environment,
    }
}
