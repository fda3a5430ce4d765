//! Makes gaps, records them, and looks once more for what they stand for.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::analysis::flow::budget::Limit;
use crate::analysis::flow::domain::{
    Args, Closure, EventKind, FileSpan, Gap, Kind, ObjectId, ObjectKind, Pointer, Value,
};
use crate::analysis::flow::frame::Frame;
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::AgentKind;
use crate::base::vocabulary::GapCause;
use crate::syntax::ir::{FunctionId, FunctionKind};

impl<'a> Interpreter<'a> {
    pub fn gap(&self, cause: GapCause, subject: &'a str, site: FileSpan) -> Value<'a> {
        Kind::Gap(self.arena.alloc(Gap { cause, subject, site, package: None }), None).into()
    }

    /// A value of which not even the type is known.
    pub fn unknown_value(&self, site: FileSpan) -> Value<'a> {
        self.gap(GapCause::UnknownValue, "a value of unknown type", site)
    }

    /// A variable or field that other code may set.
    pub fn set_elsewhere(&self, pointer: Pointer<'a>, name: &'a str, site: FileSpan) -> Value<'a> {
        let gap = self.arena.alloc(Gap { cause: GapCause::UnknownValue, subject: name, site, package: None });
        Kind::Gap(gap, Some(self.arena.alloc(pointer))).into()
    }

    /// Records that a call cannot be followed. The code behind it may change what it is given.
    pub fn log_gap(&mut self, gap: Gap<'a>, args: Args<'a>, site: FileSpan) {
        let gap = &*self.arena.alloc(gap);
        self.caches.watch.iter_mut().for_each(|watch| watch.note_gap(site));
        self.escape(gap, args);
        self.stack.history.may_have_changed_rows |= !self.is_muted();
        if gap.cause == GapCause::UnknownLibrary {
            let inner = args.values().flat_map(Value::objects).flat_map(|id| self.object(id).values());
            args.values().chain(inner).collect::<Vec<_>>().into_iter().for_each(|given| self.hand_out(given));
        }
        if !self.is_muted() {
            let taint = self.taint_of_all(args.values());
            self.log(EventKind::Gap(gap, taint), site);
        }
    }

    pub fn hand_out(&mut self, function: Value<'a>) {
        if let Kind::Function(closure) = function.kind {
            self.output.handed_out.insert(closure.original().site());
        }
    }

    /// Marks the agents, servers and lists of tools that code out of sight could add to.
    pub fn escape(&mut self, gap: &'a Gap<'a>, args: Args<'a>) {
        let servers = if gap.package.is_none() { self.servers_among(args) } else { Vec::new() };
        for id in args.values().flat_map(Value::objects).chain(servers) {
            let object = self.object(id);
            let can_take_tools = match object.kind {
                ObjectKind::List | ObjectKind::Table => {
                    object.len() == 0
                        || (gap.package.is_none()
                            && object.values().iter().flat_map(|item| item.objects()).any(|id| self.is_tool(id)))
                }
                // Code is handed an agent to run it, and a server to fill it.
                _ => self
                    .agent_model(id)
                    .is_some_and(|(_, spec)| spec.kind == AgentKind::McpServer || gap.cause == GapCause::UnreadCode),
            };
            if can_take_tools && self.object(id).escaped.is_none() && !self.ctx.in_tool {
                self.object_mut(id).escaped = Some(gap);
                self.note_changed(id);
            }
        }
    }

    /// A call whose code cannot be read adds no capability, and passes on what it is given with less certainty.
    /// `callee` is what is called, or the receiver of the method.
    pub fn call_unknown(&mut self, callee: Value<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let gap = self.log_unknown_call(callee, args, site);
        let given = self.computed_from(Some(callee), args, site);
        let given = self.filter_taint(given.flows, |flow| !flow.source.provenance.is_private());
        let returned = self.call_back(args, &[], Value { kind: gap.kind, flows: given }, site);
        let result = Value { kind: gap.kind, flows: self.merge_taint(given, returned) };
        let only_reads_data = !callee.flows.is_empty() && args.values().all(|value| value.flows.is_empty());
        if only_reads_data { result } else { self.blended(self.uncertain(result)) }
    }

    /// Returns the gap that the call's result is.
    pub fn log_unknown_call(&mut self, callee: Value<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let origin =
            callee.gap().copied().unwrap_or(Gap { cause: GapCause::UnknownValue, subject: "", site, package: None });
        let subject = if origin.cause == GapCause::Limit { origin.subject } else { self.callee_text(site) };
        self.log_gap(Gap { subject, ..origin }, args, site);
        self.note_dispatch(args, site);
        callee.gap().map_or_else(|| self.unknown_value(site), |gap| Kind::Gap(gap, None).into())
    }

    /// What a gap's variable, field or skipped call turns out to hold; else the gap.
    pub fn follow(&mut self, value: Value<'a>, gap: &'a Gap<'a>, pointer: Pointer<'a>) -> Value<'a> {
        let is_wanted =
            !matches!(pointer, Pointer::Call(_)) || self.is_thorough() || !(self.ctx.is_entry || self.is_muted());
        let mut held = self.held_at(pointer);
        let is_declared = |each: Value| each.is_placeholder() && matches!(pointer, Pointer::Slot(..));
        if (held.is_unset() || held.alternatives().all(is_declared))
            && is_wanted
            && self.caches.followed.insert(FxBuildHasher.hash_one(pointer))
        {
            held = self.written_at(pointer, gap.site);
        }
        if !held.alternatives().all(is_declared) {
            held = self.join_all(held.alternatives().filter(|each| !is_declared(*each)));
        }
        if held.is_unset() && self.is_thorough() {
            held = self.annotation_at(pointer).unwrap_or(held);
        }
        held = self.as_supplied(held, pointer);
        if held.is_unset() { Value { kind: Kind::Gap(gap, None), ..value } } else { self.with_taint(held, value.flows) }
    }

    fn held_at(&mut self, pointer: Pointer<'a>) -> Value<'a> {
        let held = match pointer {
            Pointer::Slot(frame, slot) => Some(self.outer_slot(frame, slot)),
            Pointer::Field(id, name) => self.contents(id).field(name),
            Pointer::Call(id) => self.contents(id).items.first().copied(),
        };
        let is_set = |each: &Value| {
            !matches!(each.kind, Kind::None | Kind::Unset)
                && !matches!(each.kind, Kind::Gap(_, Some(other)) if *other == pointer)
        };
        self.join_all(held.into_iter().flat_map(Value::alternatives).filter(is_set))
    }

    /// Runs the functions that assign a variable or a field, since the program must have run one before it uses that.
    fn run_writers(&mut self, pointer: Pointer<'a>, site: FileSpan) {
        let anything = self.any_args(self.unknown_value(site));
        match pointer {
            Pointer::Slot(frame, slot) => {
                let Frame { file, function, .. } = *self.heap.frame(frame);
                let module = self.module(file);
                let writes = module.outer_writes.iter().filter(|(variable, _)| *variable == (function, slot));
                let writes_it = |inner| module.outer_writes.contains(&((function, slot), inner));
                // A writer inside another function is reached by running that one.
                let outermost = |writer: FunctionId| {
                    std::iter::successors(Some(writer), |inner| module.function(*inner).parent)
                        .find(|inner| module.function(*inner).parent == Some(function))
                };
                let is_code = |writer: &FunctionId| module.function(*writer).kind != FunctionKind::Body;
                let mut writers: Vec<FunctionId> =
                    writes.filter_map(|(_, writer)| outermost(*writer)).filter(is_code).collect();
                writers.dedup();
                for writer in writers {
                    let result = self.call_closure(
                        self.arena.alloc(Closure::new(file, writer, module.function(writer), frame)),
                        anything,
                        site,
                    );
                    // The writer may be a decorator's wrapper.
                    if matches!(result.kind, Kind::Function(inner) if writes_it(inner.id) && inner.file == file) {
                        self.call(result, anything, site);
                    }
                }
            }
            Pointer::Field(id, name) => {
                let Some(class) = self.class_of(id) else { return };
                for writer in
                    self.writers_of(class, name).into_iter().filter(|writer| !writer.function.is_constructor())
                {
                    let receiver = Some(Kind::Object(id).into());
                    self.call_closure(self.arena.alloc(Closure { receiver, ..writer }), anything, site);
                }
            }
            Pointer::Call(id) => {
                if let Some((callee, args)) = self.object(id).generator {
                    let result = self.call(*callee, *args, site);
                    self.push(id, result);
                }
            }
        }
    }

    /// The methods of a class and its ancestors that assign a field of their receiver.
    pub fn writers_of(&mut self, class: ObjectId, field: &str) -> Vec<Closure<'a>> {
        let mut writers = Vec::new();
        for ancestor in self.ancestry(class) {
            let ObjectKind::Class(definition, frame) = self.object(*ancestor).kind else { continue };
            let file = self.heap.frame(frame).file;
            let assigning = definition.assignments.iter().filter(|(name, _)| name == field);
            writers.extend(
                assigning.map(|(_, method)| Closure::new(file, *method, self.module(file).function(*method), frame)),
            );
        }
        writers
    }

    /// The writers of a field are run for only a few of the objects that one place makes. The others get what those got.
    fn written_at(&mut self, pointer: Pointer<'a>, site: FileSpan) -> Value<'a> {
        let place = match pointer {
            Pointer::Field(id, name) => Some((self.object(id).site, name, self.is_thorough())),
            _ => None,
        };
        if let Some(place) = place {
            let (looks, found) = self.caches.written.entry(place).or_insert((0, Value::UNSET));
            *looks += 1;
            if *looks > Limit::Twins.value() {
                return *found;
            }
        }
        // The reader may be a writer too.
        let running =
            if matches!(pointer, Pointer::Call(_)) { Vec::new() } else { std::mem::take(&mut self.memo.running) };
        self.loading(|interpreter| {
            interpreter.ctx.depth = 0;
            interpreter.run_writers(pointer, site);
        });
        self.memo.running.extend(running);
        let held = self.held_at(pointer);
        place.into_iter().for_each(|place| _ = self.caches.written.entry(place).and_modify(|(_, found)| *found = held));
        held
    }
}
