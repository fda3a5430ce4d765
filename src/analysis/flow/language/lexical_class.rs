//! What depends on the class in which code is written: `super`, and private methods.

use crate::analysis::flow::domain::{Args, FileSpan, Kind, ObjectId, PROTOTYPE, Value};
use crate::analysis::flow::frame::Frame;
use crate::analysis::flow::interpreter::Interpreter;
use crate::syntax::ir::{Expr, SETTER};

impl<'a> Interpreter<'a> {
    fn enclosing<T>(&self, find: impl Fn(&Frame<'a>) -> Option<T>) -> Option<T> {
        let mut frames = std::iter::successors(Some(self.active.frame), |frame| self.heap.frame(*frame).parent);
        frames.find_map(|frame| find(self.heap.frame(frame)))
    }

    /// `#name` and `__name` are the enclosing class's, whatever a subclass calls its own.
    pub(super) fn private_method(&mut self, receiver: Value<'a>, name: &'a str, site: FileSpan) -> Option<Value<'a>> {
        let is_private =
            name.starts_with('#') || (name.starts_with("__") && !name.ends_with("__") && self.is_python(site.file));
        let class = self.class_of(receiver.object().filter(|_| is_private)?)?;
        let method = self.object(self.enclosing(|frame| frame.class).filter(|owner| *owner != class)?).field(name)?;
        Some(self.bound(method, receiver, class, site))
    }

    /// `super.name = value`
    pub(super) fn set_super(&mut self, name: &'a str, value: Value<'a>, site: FileSpan) {
        let setter = self.super_member(None, self.arena.alloc_str(&[SETTER, name].concat()), site);
        match self.enclosing(|frame| frame.receiver).and_then(Value::object) {
            Some(id) if setter.is_unknown() => self.store(id, name, value),
            _ => _ = self.call(setter, self.args(&[value]), site),
        }
    }

    /// The receiver of the method in progress, its class, and the classes after the method's own.
    fn super_context(&mut self, after: Option<&'a Expr>) -> Option<(Value<'a>, ObjectId, &'a [ObjectId])> {
        let first = self.active.call.and_then(|(_, args)| args.at(0));
        let receiver = self.enclosing(|frame| frame.receiver).or(first)?;
        let owner = match after {
            Some(class) => self.eval(class).object(),
            None => self.enclosing(|frame| frame.class),
        }?;
        let class = receiver
            .object()
            .map(|id| self.class_of(id).unwrap_or(id))
            .filter(|class| self.ancestry(*class).contains(&owner))
            .unwrap_or(owner);
        let ancestry = self.ancestry(class);
        Some((receiver, class, &ancestry[ancestry.iter().position(|id| *id == owner)? + 1..]))
    }

    pub fn super_member(&mut self, after: Option<&'a Expr>, name: &'a str, site: FileSpan) -> Value<'a> {
        let found = self.super_context(after).and_then(|(receiver, class, later)| {
            let attribute = self.attribute_among(later, name)?;
            Some(self.bound(attribute, receiver, class, site))
        });
        found.unwrap_or_else(|| self.unknown_value(site))
    }

    pub fn call_super(&mut self, after: Option<&'a Expr>, name: &'a str, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let Some((receiver, class, later)) = self.super_context(after) else {
            // In an object literal it is the prototype.
            let this = self.enclosing(|frame| frame.receiver).unwrap_or_default();
            let prototype = this.object().and_then(|id| self.object(id).field(PROTOTYPE)).unwrap_or_default();
            let method = self.member(prototype, name, site);
            let method = self.with_this(method, this);
            return self.call(method, args, site);
        };
        if let Some(method) = self.attribute_among(later, name) {
            let method = self.bound(method, receiver, class, site);
            return self.call(method, args, site);
        }
        if let Some(gap) = self.unread_base(class) {
            return self.call_unknown(Kind::Gap(gap, None).into(), args, site);
        }
        let Some(id) = receiver.object() else { return self.call_unknown(receiver, args, site) };
        match (name, self.class_of(id)) {
            ("__new__", _) => self.new_object(args.at(0).unwrap_or(receiver), site),
            ("__call__", None) => self.instantiate(id, args, site),
            ("__init__" | "constructor", Some(_)) => {
                let given = self.object(id).library.map_or(Args::default(), |made| made.args);
                self.inherit_library(id, self.with_given(given, args));
                args.keywords.iter().for_each(|(name, value)| self.store(id, name, *value));
                Value::NONE
            }
            ("__setattr__", _) => {
                args.at(0)
                    .into_iter()
                    .flat_map(Value::constants)
                    .for_each(|name| self.store(id, name, args.at(1).unwrap_or_default()));
                Value::NONE
            }
            (_, Some(_)) if self.object(id).library.is_some() => {
                self.call_foreign_method(receiver, id, name, args, site)
            }
            _ => Value::UNKNOWN,
        }
    }
}
