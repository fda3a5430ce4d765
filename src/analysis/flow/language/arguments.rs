//! A call's arguments, and binding them to a function's parameters.

use super::callers::is_untyped;
use crate::analysis::flow::domain::{Args, Closure, Few, FileSpan, Kind, ObjectId, Value};
use crate::analysis::flow::interpreter::Interpreter;

use crate::syntax::ir::{Call, ExprKind, FunctionKind, Name, Param, ParamKind, Target};

impl<'a> Interpreter<'a> {
    pub fn eval_args(&mut self, call: &'a Call) -> Args<'a> {
        let (mut positional, mut keywords, mut rest) = (Few::new(), Vec::new(), Value::UNSET);
        let module = self.module(self.active.file);
        for argument in &call.args {
            if module.has_sql && call.only_reads_text(module) {
                self.active.message = Some(argument.span);
            }
            let value = self.eval(argument);
            match (&argument.kind, value.object().filter(|id| self.object(*id).is_list())) {
                (ExprKind::Spread(_), Some(list)) => {
                    let (items, is_open) = (self.contents(list).items.clone(), self.object(list).is_open);
                    positional.extend(items.into_iter().map(|item| self.with_taint(item, value.flows)));
                    rest = if is_open { self.join(rest, Value::tainted(value.flows)) } else { rest };
                }
                (ExprKind::Spread(_), None) => {
                    let (first, items) = self.first_and_rest(value);
                    let item = self.join_all(items);
                    positional.extend(first.into_iter().chain((!item.is_unset()).then_some(item)));
                    rest = self.join(rest, item);
                }
                _ => positional.push(value),
            }
        }
        for (name, argument) in &call.keywords {
            let value = self.eval(argument);
            match name {
                Some(name) => keywords.push((&**name, value)),
                None => self.spread_keywords(value, &mut keywords, &mut rest),
            }
        }
        self.pack(&positional, &keywords, rest)
    }

    /// Of several command lines, each a list that begins with a constant: their programs, and their other words.
    fn first_and_rest(&mut self, lists: Value<'a>) -> (Option<Value<'a>>, Vec<Value<'a>>) {
        let first_of = |each: Value<'a>| {
            let list = self.object(each.object()?);
            list.items
                .first()
                .copied()
                .filter(|first| list.is_list() && list.first_length > 0 && first.constant().is_some())
        };
        let firsts: Option<Vec<Value>> = lists.alternatives().map(first_of).collect();
        (firsts.map(|firsts| self.join_all(firsts)), self.items(lists))
    }

    pub fn pack(&self, positional: &[Value<'a>], keywords: &[(&'a str, Value<'a>)], rest: Value<'a>) -> Args<'a> {
        let rest = (!rest.is_unset()).then(|| &*self.arena.alloc(rest));
        Args {
            positional: self.arena.alloc_slice_copy(positional),
            keywords: if keywords.is_empty() { &[] } else { self.arena.alloc_slice_copy(keywords) },
            rest,
        }
    }

    pub fn spread_keywords(
        &mut self,
        table: Value<'a>,
        keywords: &mut Vec<(&'a str, Value<'a>)>,
        rest: &mut Value<'a>,
    ) {
        let start = keywords.len();
        for each in table.alternatives().filter(|each| !matches!(each.kind, Kind::None)) {
            let Some(id) = each.object().filter(|id| self.object(*id).is_table()) else {
                self.run_implicit([each], self.entry.function);
                let flows = self.taint_of(each);
                *rest = self.join(*rest, each.part(flows));
                continue;
            };
            for (name, value) in self.contents(id).entries() {
                match keywords[start..].iter().position(|(known, _)| *known == name) {
                    Some(index) => keywords[start + index].1 = self.join(keywords[start + index].1, value),
                    None => keywords.push((name, value)),
                }
            }
            if self.object(id).is_open || !self.object(id).items.is_empty() {
                let unkeyed = self.taint_of_all(self.object(id).items.clone());
                *rest = self.join(*rest, Value::tainted(self.merge_taint(unkeyed, each.flows)));
            }
        }
    }

    /// Arguments of which nothing is known but what they carry.
    pub fn any_args(&self, each: Value<'a>) -> Args<'a> {
        self.pack(&[], &[], each)
    }

    pub fn keyword_args(&self, keywords: &[(&'a str, Value<'a>)]) -> Args<'a> {
        self.pack(&[], keywords, Value::UNSET)
    }

    pub fn with_given(&self, given: Args<'a>, args: Args<'a>) -> Args<'a> {
        if given.values().next().is_none() {
            return args;
        }
        let rest = args.rest.or(given.rest).copied().unwrap_or(Value::UNSET);
        self.pack(&[given.positional, args.positional].concat(), &[given.keywords, args.keywords].concat(), rest)
    }

    pub fn bind(&mut self, closure: &'a Closure<'a>, args: Args<'a>, site: FileSpan) {
        let (function, is_python) = (closure.function, self.is_python(closure.file));
        let mut positional = Few::from_slice(args.positional);
        // `staticmethod` leaves a receiver that is unset, so that none is bound.
        let mut receiver = closure.receiver.filter(|receiver| !receiver.is_unset());
        match (function.receiver, receiver) {
            (Some(_), None) if is_python && !positional.is_empty() => receiver = Some(positional.remove(0)),
            // A decorator's wrapper takes the receiver as its first argument.
            (None, Some(receiver)) if is_python && function.kind == FunctionKind::Plain => {
                positional.insert(0, receiver)
            }
            _ => {}
        }
        self.heap.frame_mut(self.active.frame).receiver = receiver;
        if let Some(slot) = function.arguments {
            let all = self.list(positional.iter().chain(args.rest).copied().collect(), site);
            self.set_slot(slot, all);
        }
        if let Some(slot) = function.receiver {
            self.set_slot(slot, receiver.unwrap_or_else(|| self.unknown_value(site)));
        }
        let mut positional = positional.into_iter();
        for param in &function.params {
            let here = self.site(param.span);
            let given = match param.kind {
                ParamKind::Positional => positional.next().or_else(|| args.keyword(&param.name)),
                ParamKind::KeywordOnly => args.keyword(&param.name),
                ParamKind::Rest => {
                    let items = positional.by_ref().chain(args.rest.filter(|_| !is_python).copied()).collect();
                    Some(self.list(items, here))
                }
                ParamKind::KeywordRest => Some(self.unclaimed_keywords(closure, args, here)),
            };
            let given = given.filter(|value| is_python || param.default.is_none() || !matches!(value.kind, Kind::None));
            let mut value = match (given, args.rest) {
                (Some(value), _) => self.step(value, site),
                (None, Some(_)) if let Some(switch) = self.command_switch(param) => switch,
                (None, Some(rest)) => {
                    let default = self.default_of(closure, param).unwrap_or(Value::UNSET);
                    self.unknown_parameter(param, default, *rest, site)
                }
                (None, None) => {
                    let default = self.default_of(closure, param);
                    default.map_or(Value::NONE, |default| self.field_default(default))
                }
            };
            if let Some(annotation) = &param.annotation {
                value = self.declared(value, annotation, closure.frame);
            }
            self.assign(&param.target, value, None);
            if let (Target::Object(targets), Some(annotation), Some(given)) =
                (&param.target, &param.annotation, value.object())
            {
                self.declare_properties(targets, given, Kind::Declared(annotation, closure.frame).into(), here);
            }
        }
    }

    /// In `({ db }: Options)`, a property of unknown type has the one that the annotation gives it.
    fn declare_properties(
        &mut self,
        targets: &'a [(Name, Target)],
        given: ObjectId,
        options: Value<'a>,
        site: FileSpan,
    ) {
        for (name, target) in targets {
            let Some(held) = self.object(given).field(name).filter(|held| is_untyped(*held)) else { continue };
            let declared = self.member(options, name, site);
            if matches!(declared.kind, Kind::Declared(..)) {
                self.assign(target, Value { kind: declared.kind, ..held }, None);
            }
        }
    }

    fn unknown_parameter(
        &mut self,
        param: &'a Param,
        default: Value<'a>,
        rest: Value<'a>,
        call: FileSpan,
    ) -> Value<'a> {
        // What a framework injects is not the caller's to choose.
        if let Some(injected) = self.injected(default) {
            return injected;
        }
        let value = self.map_taint(rest, |flow| flow.derived(&param.name));
        let value = self.step(value, call);
        let value = self.personal(value, &param.name, self.site(param.span));
        let default = self.field_default(default);
        self.join(value, default)
    }

    fn unclaimed_keywords(&mut self, closure: &'a Closure<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let table = self.table(site);
        for (name, value) in args.keywords {
            if !closure
                .function
                .params
                .iter()
                .any(|param| *param.name == **name && param.kind != ParamKind::KeywordRest)
            {
                self.put(table, name, *value);
            }
        }
        self.object_mut(table).is_open = args.rest.is_some();
        self.object_mut(table).escaped = args.rest.and_then(|rest| rest.gap());
        Value { kind: Kind::Object(table), flows: args.rest.map_or(&[], |rest| rest.flows) }
    }
}
