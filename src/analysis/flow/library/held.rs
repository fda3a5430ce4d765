//! The repository's own code inside a library's objects, which a harmless call must not hide.

use rustc_hash::FxHashSet;

use crate::analysis::flow::budget::Limit;
use crate::analysis::flow::domain::{Args, Few, FileSpan, Kind, LibraryPath, LibraryUse, ObjectKind, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::Unlisted;

/// Which of a library's functions and attributes a search takes for code.
type Counts = fn(&LibraryPath) -> bool;

fn acts(path: &LibraryPath) -> bool {
    path.calls().any(|(_, spec)| spec.acts() && !spec.fallback)
}

/// As `client.shop.orders`, whose methods act although it does not.
fn acts_or_is_part_of_client(path: &LibraryPath) -> bool {
    acts(path) || (path.since_call.is_some() && !path.is_standard() && path.unlisted() != Unlisted::Harmless)
}

impl<'a> Interpreter<'a> {
    /// The functions, objects and clients that a value is or holds.
    pub fn code_in(&self, value: Value<'a>) -> Vec<Value<'a>> {
        self.find_code(value, usize::MAX, acts)
    }

    pub fn holds_code(&self, value: Value<'a>) -> bool {
        !self.find_code(value, 1, acts).is_empty()
    }

    fn find_code(&self, value: Value<'a>, wanted: usize, counts: Counts) -> Vec<Value<'a>> {
        if value.is_scalar() || value.is_unknown() {
            return Vec::new();
        }
        let (mut code, mut pending, mut opened) = (Vec::new(), Few::from_slice(&[value]), FxHashSet::default());
        let mut searched = 0;
        while let Some(value) = pending.pop().filter(|_| code.len() < wanted) {
            for each in value.alternatives().map(Value::unkeyed) {
                let is_code = match each.kind {
                    Kind::Function(_) | Kind::Partial(_) | Kind::Module(_) => true,
                    Kind::Library(path, _) => counts(path),
                    Kind::Object(id) => {
                        let object = self.object(id);
                        let is_container = object.is_list() || object.is_table();
                        if is_container && object.len() > 0 && !opened.contains(&id) {
                            searched += object.len();
                            if opened.is_empty() || self.allows(Limit::Contents, searched) {
                                opened.insert(id);
                                pending.extend(
                                    (0..object.len())
                                        .map(|index| object.value_at(index))
                                        .filter(|inner| !inner.is_scalar()),
                                );
                            }
                        }
                        let is_client = |made: LibraryUse| {
                            each.flows.is_empty() && !made.callee.is_standard() && made.result.is_named()
                        };
                        !is_container
                            && (!object.is_foreign()
                                || object.library.is_some_and(is_client)
                                || self.is_agent(id)
                                || self.is_tool(id))
                    }
                    _ => false,
                };
                code.extend(is_code.then_some(each));
            }
        }
        self.budget.searched.set(self.budget.searched.get() + searched as u64);
        code
    }

    /// The code that was given to the calls which made a library's value, where no model says what becomes of it.
    pub fn held(&mut self, value: Value<'a>) -> Vec<Value<'a>> {
        self.find_held(value, acts)
    }

    fn find_held(&mut self, value: Value<'a>, counts: Counts) -> Vec<Value<'a>> {
        let owner = value.owner();
        let Some(id) = owner.object().filter(|id| self.object(*id).is_foreign()) else { return Vec::new() };
        let Some(made) = self.object(id).library else { return Vec::new() };
        let mut held = self.contents(id).items.clone();
        for call in self
            .lineage(made)
            .into_iter()
            .take_while(|call| call.callee.calls().all(|(_, spec)| spec.is_silent()) && !call.callee.concerns_agents())
        {
            held.extend(call.args.positional.iter().flat_map(|given| self.find_code(*given, usize::MAX, counts)));
            held.extend(
                call.receiver
                    .and_then(Value::object)
                    .filter(|id| self.object(*id).is_foreign())
                    .into_iter()
                    .flat_map(|id| self.object(id).items.clone()),
            );
        }
        held
    }

    /// Calls a method on each held object that has it.
    pub fn call_held_method(
        &mut self,
        holder: Value<'a>,
        name: &'a str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let mut results = Vec::new();
        let mut held = self.find_held(holder, acts_or_is_part_of_client);
        held.extend(self.parts_named_by(holder, &held, site));
        for each in held {
            let has_method = match each.kind {
                Kind::Object(id) if let Some(class) = self.class_of(id) => {
                    self.object(id).field(name).or_else(|| self.class_attribute(class, name)).is_some()
                }
                Kind::Object(id) => self.object(id).library.is_some_and(|made| acts(self.extend(made.result, name))),
                Kind::Library(path, _) => !acts(path) && acts(self.extend(path, name)),
                _ => false,
            };
            results.extend(has_method.then(|| self.call_method(each, name, args, site)));
        }
        (!results.is_empty()).then(|| self.join_all(results))
    }

    /// In `box.unwrap().refunds`, the last names may be those of a part of a client that the box holds.
    fn parts_named_by(&mut self, holder: Value<'a>, held: &[Value<'a>], site: FileSpan) -> Vec<Value<'a>> {
        let Kind::Library(path, _) = holder.kind else { return Vec::new() };
        let names: Vec<&str> = path.text.rsplit('.').take(path.since_call.unwrap_or(0) as usize).collect();
        let mut parts = Vec::new();
        for client in
            held.iter().filter(|each| each.object().is_some_and(|id| self.object(id).is_foreign())).collect::<Vec<_>>()
        {
            for count in 1..=names.len() {
                let part = names[..count].iter().rfold(*client, |part, name| self.member(part, name, site));
                parts.push(part);
            }
        }
        parts
    }

    /// A container of a library keeps the code that it is given, and an item of it that is called may be that code.
    pub fn use_held(&mut self, call: LibraryUse<'a>) -> Option<Value<'a>> {
        let receiver = call.receiver?;
        let holder = receiver.object().filter(|id| self.object(*id).is_foreign() && !self.is_agent(*id))?;
        if call.callee.is_item || call.callee.since_call == Some(0) {
            let functions: Vec<Value> =
                self.held(receiver).into_iter().filter(|code| code.object().is_none()).collect();
            let any = self.join_all(functions);
            return (!any.is_unset()).then(|| self.call(any, call.args, call.site));
        }
        if call.callee.unlisted() == Unlisted::Harmless && !self.is_tool(holder) {
            call.args
                .values()
                .flat_map(|given| self.code_in(given))
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|code| self.push(holder, code));
        }
        None
    }

    /// Runs the functions that went into the making of a call's receiver, as a schema's refinements did.
    pub(super) fn run_held(&mut self, call: LibraryUse<'a>) {
        let (mut pending, mut seen, mut functions) = (Vec::from_iter(call.receiver), FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop().filter(|_| self.spend(0)) {
            for each in value.alternatives() {
                match each.kind {
                    Kind::Function(_) | Kind::Partial(_) => functions.push(each),
                    Kind::Library(_, Some(owner)) => pending.push(*owner),
                    Kind::Object(id) if seen.insert(id) => {
                        let object = self.object(id);
                        match (object.kind, object.library) {
                            (ObjectKind::List | ObjectKind::Table, _) => pending.extend(object.values()),
                            (ObjectKind::Foreign, Some(made)) if made.callee.package() == call.callee.package() => {
                                pending
                                    .extend(object.values().into_iter().chain(made.args.values()).chain(made.receiver));
                            }
                            (ObjectKind::Class(..), _) => functions.extend(self.class_attribute(id, "__call__")),
                            _ => {}
                        }
                    }
                    _ => {}
                }
            }
        }
        if !functions.is_empty() {
            let given = self.computed_from(None, call.args, call.site);
            let context = Value { kind: Kind::Library(self.extend(call.result, "given"), None), ..given };
            self.call_back(self.args(&functions), &[given], context, call.site);
        }
    }
}
