//! The answers that a program gives to a framework's requests for approval.

use rustc_hash::FxHashSet;

use crate::analysis::flow::domain::{
    Args, EventKind, FileSpan, Kind, LibraryUse, ObjectId, ObjectKind, PathCondition, Value,
};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::flow::language::condition::is_refusal;
use crate::analysis::libraries::{AgentKind, CallModel, SourceKind};
use crate::model::facts::{Provenance, Remark};
use crate::syntax::ir::{Expr, ExprKind};

const AGREEMENTS: &[&str] =
    &["allow", "approve", "approved", "accept", "accepted", "yes", "y", "ok", "confirm", "proceed"];

/// What the constants in a value say.
#[derive(Clone, Copy, Default)]
pub struct Verdict {
    pub agrees: bool,
    pub refuses: bool,
    /// It says so in words or by its class, and not only with a flag.
    pub is_worded: bool,
}

impl<'a> Interpreter<'a> {
    /// Words outweigh flags: `{"behavior": "deny", "interrupt": True}` refuses.
    pub fn verdict(&mut self, value: Value<'a>) -> Verdict {
        let (mut words, mut flags) = (Verdict { is_worded: true, ..Verdict::default() }, Verdict::default());
        let (mut pending, mut opened) = (vec![value], FxHashSet::default());
        while let Some(value) = pending.pop().filter(|_| self.spend(1)) {
            for each in value.alternatives().map(Value::unkeyed) {
                match each.kind {
                    Kind::Bool(truth) => *if truth { &mut flags.agrees } else { &mut flags.refuses } = true,
                    Kind::Test(_) => (flags.agrees, flags.refuses) = (true, true),
                    Kind::Str(word) => {
                        words.agrees |= AGREEMENTS.contains(&&*word.to_lowercase());
                        words.refuses |= word == "block" || is_refusal(word) == Some(true);
                    }
                    Kind::Object(id) if opened.insert(id) => {
                        let object = self.object(id);
                        let class = object.library.map_or("", |made| made.callee.last);
                        if ["Deny", "Denied", "Reject"].iter().any(|word| class.contains(word)) {
                            words.refuses = true;
                        } else if ["Allow", "Approved"].iter().any(|word| class.contains(word)) {
                            words.agrees = true;
                        } else if object.is_list() || object.is_table() {
                            pending.extend(object.values());
                        } else if class.starts_with(char::is_uppercase) {
                            pending.extend(object.library.iter().flat_map(|made| made.args.values()));
                        }
                    }
                    _ => {}
                }
            }
        }
        if words.agrees || words.refuses { words } else { flags }
    }

    /// Returns each arm of a conditional on its own path, since a hook is judged by what it says on which.
    pub fn return_each_way(&mut self, expr: &'a Expr) {
        if let ExprKind::Conditional(parts) = &expr.kind {
            let (test, start) = (self.test(&parts[0]), self.path);
            for (side, arm) in [(test.yes, &parts[1]), (test.no, &parts[2])] {
                let path = start.and(side, self.arena);
                if path.is_live() {
                    self.branch(path, |interpreter| interpreter.return_each_way(arm));
                }
            }
        } else {
            let value = self.eval(expr);
            self.active.returns.push((self.step(value, self.site(expr.span)), self.path));
        }
        self.path = PathCondition::DEAD;
    }

    /// A hook is judged under default settings, where a variable that the program does not set has its default.
    pub fn eval_tested(&mut self, expr: &'a Expr) -> Value<'a> {
        let value = self.eval(expr);
        self.note_tested(value);
        let (true, [flow]) = (self.ctx.presumes_consent, value.flows) else { return value };
        let (read, site) = (flow.source.site, self.site(expr.span));
        let is_lookup = matches!(&expr.kind, ExprKind::Call(call)
            if matches!(&call.callee.kind, ExprKind::Attr(owner, name) if &**name == "get" && owner.span.start == read.span.start));
        let is_set =
            |(_, remark): &(_, Remark)| matches!(remark, Remark::SetsVariable(name) if name == flow.source.label);
        if flow.source.provenance != Provenance::Environment
            || (read != site && !is_lookup)
            || self.output.remarks.iter().any(is_set)
        {
            return value;
        }
        value.alternatives().find(|each| each.is_scalar()).map_or(Value::NONE, |default| default.kind.into())
    }

    /// Logs what a call answers, and notes the prompts that no other code can answer.
    pub fn note_answers(&mut self, call: LibraryUse<'a>, spec: &'a CallModel) {
        if spec.source == Some(SourceKind::Human) && !spec.pauses {
            self.remark(Remark::Prompt, call.site);
        }
        self.memo.called_async |= spec.promises;
        if let Some(approves) = spec.approves {
            self.log(EventKind::Answered(Some(approves)), call.site);
        }
        if let Some(answer) = self.selected(call, &spec.answers) {
            self.log_answer(answer, call.site);
        }
        let value = self.selected(call, &spec.sets_to);
        if let Some((name, value)) = self.selected(call, &spec.sets_variable).and_then(Value::constant).zip(value) {
            self.note_variable(name, value, call.site);
        }
    }

    /// The answers that come with a run: those stored in an object after it was made, or a graph's empty input.
    pub fn note_resumption(&mut self, agent: ObjectId, args: Args<'a>, site: FileSpan) {
        if let Some(input) = args.at(0)
            && let Some((_, when)) = input.cases().find(|(each, _)| matches!(each.kind, Kind::None))
            && self
                .agent_model(agent)
                .is_some_and(|(_, spec)| spec.kind == AgentKind::Graph || spec.gated_when.is_some())
        {
            // An input that is only sometimes empty resumes the run where a loop has emptied it.
            let is_certain = matches!(input.kind, Kind::None);
            if is_certain || (self.ctx.in_open_loop && when.full_approval().is_none()) {
                let is_unasked = is_certain || !self.was_asked_since_run();
                self.log(EventKind::Answered(is_unasked.then_some(true)), site);
            }
        }
        for id in args.values().flat_map(Value::objects) {
            for (name, answer) in self.object(id).entries() {
                if self.holds_answers(id, name) {
                    self.log_answer(answer, site);
                }
            }
        }
    }

    /// An answer that is written into a paused run's own record, as in `call.confirmed = True`.
    pub fn note_assigned_answer(&mut self, holder: Value<'a>, name: &str, answer: Value<'a>, site: FileSpan) {
        if !holder.is_from_model() && !matches!(holder.kind, Kind::Library(_, Some(_))) {
            return;
        }
        let mut earlier = self.output.events.iter().rev();
        let running = earlier.find_map(|event| if let EventKind::Run(id) = event.kind { Some(id) } else { None });
        if running.and_then(|id| self.agent_model(id)).is_some_and(|(_, spec)| spec.answer_fields.matches(name)) {
            self.log_answer(answer, site);
        }
    }

    /// An answer that is sent back as a part of a message.
    pub fn note_answer_record(&mut self, record: ObjectId, site: FileSpan) {
        let Some(kind) = self.object(record).field("type").and_then(Value::constant) else { return };
        let mut files = self.project.libraries.presuming(self.project.language(site.file), kind);
        if let Some(answer) = files.find_map(|file| self.object(record).field(file.answer_records.get(kind)?)) {
            self.log_answer(answer, site);
        }
    }

    fn was_asked_since_run(&self) -> bool {
        let mut since_run =
            self.output.events.iter().rev().take_while(|event| !matches!(event.kind, EventKind::Run(_)));
        since_run.any(|event| matches!(event.kind, EventKind::Asked))
    }

    fn holds_answers(&self, id: ObjectId, name: &str) -> bool {
        let mut models = self.object(id).library.into_iter().flat_map(|made| made.callee.calls());
        models.any(|(_, spec)| spec.answers.iter().any(|selector| selector.names(name)))
    }

    /// The table that a program fills with its answers, as in `results.approvals[id] = True`.
    pub fn table_of_answers(&mut self, id: ObjectId, name: &'a str) -> Option<Value<'a>> {
        self.holds_answers(id, name).then(|| Kind::Object(self.hidden(id, name, ObjectKind::Table)).into())
    }

    fn log_answer(&mut self, answer: Value<'a>, site: FileSpan) {
        let (verdict, flows) = (self.verdict(answer), self.taint_of(answer));
        if flows.iter().any(|flow| matches!(flow.source.provenance, Provenance::Human | Provenance::Request)) {
            return;
        }
        // An answer may have been put in the value on the branch where a person agreed.
        let was_asked = self.path.was_asked() || (!answer.is_scalar() && self.was_asked_since_run());
        let may_differ = verdict.agrees && (verdict.refuses || was_asked);
        if verdict.agrees || verdict.refuses {
            self.log(EventKind::Answered((!may_differ).then_some(verdict.agrees)), site);
        }
    }

    /// Notes that the program turns on a variable of its own environment.
    pub fn note_variable(&mut self, name: &str, value: Value<'a>, site: FileSpan) {
        let is_off =
            |each: Value| each.constant().is_some_and(|word| word.is_empty() || is_refusal(word) == Some(true));
        if !value.alternatives().all(is_off) {
            self.remark(Remark::SetsVariable(name.to_owned()), site);
        }
    }

    /// A promise whose `resolve` goes into an interface's state waits for what a person does there.
    pub(super) fn hand_to_person(&mut self, call: LibraryUse<'a>) {
        // The state and its setter are items of one pair, and the state may be any function.
        if !self.callee_text(call.site).starts_with("set") {
            return self.log_unlisted(call, call.args, call.site);
        }
        let fields = call.args.values().flat_map(Value::objects).flat_map(|id| self.object(id).entries());
        let given: Vec<(&str, Value)> = fields.chain(call.args.values().map(|given| ("", given))).collect();
        for (name, settle) in given {
            if matches!(settle.kind, Kind::Resolver(_))
                || (name == "resolve" && matches!(settle.kind, Kind::Function(_)))
            {
                self.log(EventKind::Asked, call.site);
                let answer = self.source(Provenance::Human, call.site, "answer");
                self.call(settle, self.args(&[answer]), call.site);
            }
        }
    }
}
