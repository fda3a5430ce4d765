//! The functions that are given to a library's call, and what they are given in turn.

use crate::analysis::flow::domain::{Args, Kind, LibraryUse, ObjectId, Taint, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::{CallModel, LibraryFile, Unlisted};

impl<'a> Interpreter<'a> {
    pub fn run_callbacks(
        &mut self,
        call: LibraryUse<'a>,
        result: ObjectId,
        models: &[(&'a LibraryFile, &'a CallModel)],
        flows: &'a [Taint<'a>],
    ) -> &'a [Taint<'a>] {
        let is_thorough = self.is_thorough();
        let is_typed = models.iter().any(|(_, spec)| !spec.yields.is_empty());
        let mut callbacks: Vec<Value> = call
            .args
            .values()
            .filter(|value| {
                !value.is_scalar()
                    && !value.is_unknown()
                    && value.object().is_none_or(|id| self.object(id).is_instance())
            })
            .collect();
        let given = call.args.positional.iter().filter_map(|value| value.object());
        let given =
            given.flat_map(|id| self.object(id).field("callbacks").and_then(Value::object).into_iter().chain([id]));
        for options in given.filter(|id| !call.callee.is_python && self.class_definition(*id).is_none()) {
            let handlers = self.object(options).fields.iter().filter(|field| {
                (field.name.starts_with("on") || is_thorough || is_typed)
                    && matches!(field.value.kind, Kind::Function(_))
            });
            callbacks.extend(handlers.map(|field| field.value));
        }
        if callbacks.is_empty() || models.iter().any(|(_, spec)| spec.inspects) {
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
        let each =
            if models.iter().all(|(_, spec)| spec.is_blank()) { self.callback_argument(call) } else { Value::UNKNOWN };
        let each = match call.callee.is_known() {
            true if typed.is_empty() && self.gives_only_its_own(call, models) => {
                let given = self.extend(call.result, "given");
                Kind::Library(given, None).into()
            }
            true => each,
            false => self.join(each, self.unknown_value(call.site)),
        };
        let returned = self.call_back(self.args(&callbacks), &typed, self.with_taint(each, flows), call.site);
        self.ctx.retry = retry;
        returned
    }

    /// Whether a harmless library has nothing of the program's to give a callback, so that it gives an object of its own.
    fn gives_only_its_own(&mut self, call: LibraryUse<'a>, models: &[(&'a LibraryFile, &'a CallModel)]) -> bool {
        let is_setting = |given: Value<'a>| match given.kind {
            Kind::Object(id) => {
                self.object(id).is_table()
                    && self.object(id).values().iter().all(|inner| {
                        matches!(inner.kind, Kind::Function(_)) || (inner.gap().is_none() && !self.holds_code(*inner))
                    })
            }
            kind => given.is_scalar() || matches!(kind, Kind::Function(_)),
        };
        let has_settings_alone = call.args.values().all(is_setting);
        let is_on_result = call.callee.since_call.is_some()
            && call.receiver.is_some_and(|receiver| {
                !receiver.flows.is_empty()
                    || self.lineage(call).iter().skip(1).any(|maker| !maker.args.values().all(is_setting))
            });
        call.callee.unlisted() == Unlisted::Harmless
            && has_settings_alone
            && !is_on_result
            && models.iter().all(|(_, spec)| !spec.hands_on() && spec.source.is_none())
    }

    /// Whether only the repository's own code makes the receiver call its handlers.
    pub fn is_emitter(&self, call: LibraryUse<'a>) -> bool {
        call.callee.since_call == Some(1)
            && self.lineage(call).get(1).is_some_and(|maker| {
                maker.callee.last.contains("Event")
                    || maker.callee.last.contains("Emitter")
                    || maker.callee.last == "mitt"
            })
            || call.callee.calls().any(|(_, spec)| spec.channel.is_some())
    }
}
