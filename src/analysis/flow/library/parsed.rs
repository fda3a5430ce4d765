//! The project's own classes into which a library parses a model's reply. Their methods act on it.

use crate::analysis::flow::budget::Limit;
use crate::analysis::flow::domain::{Args, FileSpan, Kind, ObjectId, Value};
use crate::analysis::flow::interpreter::Interpreter;

impl<'a> Interpreter<'a> {
    /// Calls a method of each such class that has it.
    pub fn call_parsed_method(
        &mut self,
        reply: Value<'a>,
        name: &'a str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        if !reply.is_from_model() || self.classes_with(site.file, name).is_empty() {
            return None;
        }
        let agents = reply.flows.iter().filter_map(|flow| self.caches.agents_run.get(&flow.source.agent?).copied());
        let makers = agents.chain(reply.owner().object()).filter_map(|id| self.object(id).library);
        let calls = makers.flat_map(|made| self.lineage(made));
        let named = calls.flat_map(|call| call.args.values().chain(call.receiver)).filter_map(Value::object).collect();
        let mut classes = self.with_field_classes(named);
        classes.retain(|class| {
            self.class_attribute(*class, name).is_some_and(|own| matches!(own.kind, Kind::Function(_)))
        });
        let parsed: Vec<Value> =
            classes.into_iter().map(|class| Value { kind: Kind::Object(self.assume(class)), ..reply }).collect();
        let any = self.join_all(parsed);
        (!any.is_unset()).then(|| self.call_method(any, name, args, site))
    }

    /// The classes among some objects, and those that their fields are declared to hold.
    fn with_field_classes(&mut self, mut classes: Vec<ObjectId>) -> Vec<ObjectId> {
        classes.retain(|class| self.class_definition(*class).is_some());
        let mut next = 0;
        while let Some(class) = classes.get(next).copied().filter(|_| self.allows(Limit::Subclasses, next)) {
            next += 1;
            for (_, annotation, frame) in self.declared_fields(class) {
                let typed = self.force(Kind::Declared(annotation, frame).into());
                let items: Vec<Value> = typed.objects().flat_map(|id| self.object(id).items.clone()).collect();
                for id in
                    items.into_iter().chain([typed]).flat_map(|each| self.force(each).objects()).collect::<Vec<_>>()
                {
                    classes.extend(self.class_of(id).filter(|inner| !classes.contains(inner)));
                }
            }
        }
        classes
    }
}
