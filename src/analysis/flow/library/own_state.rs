//! What a program keeps on a library's objects: a client in an application's state, or a method on a model's rows.

use crate::analysis::flow::domain::{Args, FileSpan, Gap, Kind, LibraryPath, LibraryUse, ObjectId, ObjectKind, Value};
use crate::analysis::flow::heap::GLOBALS;
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::CallModel;
use crate::base::vocabulary::GapCause;

const STATE: &str = " state";

impl<'a> Interpreter<'a> {
    /// The project's one table of this name. What it lacks may be put there by code that has not been run.
    pub(super) fn state_table(&mut self, name: &'a str, site: FileSpan) -> Value<'a> {
        let holder = self.hidden(GLOBALS, name, ObjectKind::Table);
        let table = self.contents(holder).field(STATE).and_then(Value::object).unwrap_or_else(|| {
            let table = self.table(site);
            let gap = Gap { cause: GapCause::UnknownValue, subject: name, site, package: None };
            self.object_mut(table).escaped = Some(self.arena.alloc(gap));
            self.put(holder, STATE, Kind::Object(table).into());
            table
        });
        Kind::Object(table).into()
    }

    /// A call that sets or gets one entry of such a table.
    pub(super) fn use_state(&mut self, call: LibraryUse<'a>, spec: &'a CallModel, name: &'a str) -> Option<Value<'a>> {
        let (table, key) = (self.state_table(name, call.site), self.selected(call, &spec.topic)?);
        let Some(value) = self.selected(call, &spec.stores) else { return Some(self.index(table, key, call.site)) };
        self.set_index(table, key, value, call.site);
        None
    }

    /// What the project has given every value of a library under a name.
    pub(super) fn added_member(&mut self, package: &str, name: &str) -> Option<Value<'a>> {
        let holder = self.contents(GLOBALS).field(package)?.object()?;
        let table = self.contents(holder).field(STATE)?.object()?;
        self.contents(table).field(name)
    }

    /// Calls a method that the project has given to a library's values, where no row describes the call.
    pub(super) fn call_added_method(
        &mut self,
        receiver: Value<'a>,
        callee: &'a LibraryPath<'a>,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        // An item of a query's result is a row too.
        let result = match receiver.kind {
            Kind::Library(path, Some(owner)) if path.is_item || path.since_call == Some(0) => *owner,
            _ => receiver,
        };
        let id = result
            .object()
            .filter(|_| self.is_thorough() && callee.calls().all(|(_, spec)| spec.fallback || spec.is_blank()))?;
        let is_listed = callee.calls().any(|(_, spec)| !spec.fallback);
        if let Some(method) = self.added_member(callee.package(), callee.last).filter(|_| !is_listed) {
            let method = self.map_alternatives(method, |interpreter, each| interpreter.with_this(each, receiver));
            return Some(self.call(method, args, site));
        }
        let class = self.queried_classes(id, true).into_iter().find(|class| {
            self.library_base(*class).is_some()
                && self.class_attribute(*class, callee.last).is_some_and(|own| matches!(own.kind, Kind::Function(_)))
        })?;
        let row = Kind::Object(self.assume(class)).into();
        // A result has a `close` too.
        Some(self.call_method(row, callee.last, args, site)).filter(|_| !is_listed)
    }

    /// The project's classes that the calls which made a value were on, or were given.
    fn queried_classes(&self, id: ObjectId, opens_statements: bool) -> Vec<ObjectId> {
        let calls = self.object(id).library.filter(|_| self.object(id).is_foreign()).map(|made| self.lineage(made));
        let named = calls
            .into_iter()
            .flatten()
            .flat_map(|call| call.receiver.into_iter().chain(call.args.at(0)).zip([false, true]));
        let classes = named.filter_map(|(value, is_argument)| Some((value.object()?, is_argument)));
        classes
            .flat_map(|(id, is_argument)| match self.class_definition(id) {
                Some(_) => vec![id],
                None if is_argument && opens_statements => self.queried_classes(id, false),
                None => Vec::new(),
            })
            .collect()
    }
}
