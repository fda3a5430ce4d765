//! Classes: their definition, their method resolution order and their attributes.

use std::sync::LazyLock;

use crate::analysis::flow::budget::Limit;
use crate::analysis::flow::domain::{
    Args, Closure, FUNCTION, Few, FileSpan, FrameId, Gap, Kind, LibraryPath, Object, ObjectId, ObjectKind, Value,
};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::flow::output::Pending;
use crate::base::vocabulary::GapCause;
use crate::syntax::ir::{Class, Expr, FunctionKind, STATIC};

impl<'a> Interpreter<'a> {
    pub fn define_class(&mut self, class: &'a Class) -> Value<'a> {
        let (file, outer, site) = (self.active.file, self.active.frame, self.site(class.span));
        let frame = self.new_frame(file, class.body, Some(outer));
        let id = self.allocate(Object::new(ObjectKind::Class(class, frame), site));
        self.heap.frame_mut(frame).class = Some(id);
        let (body, path) = (self.module(file).function(class.body), self.path);

        self.in_frame(frame, |interpreter| {
            let bases: Vec<Value> = class.bases.iter().map(|base| interpreter.eval(base)).collect();
            interpreter.object_mut(id).items = bases.into_iter().flat_map(Value::alternatives).collect();
            interpreter.block(&body.body);
        });

        for (local, slot) in body.locals.iter().zip(0..) {
            let mut value = self.heap.slot(frame, slot);
            if value.objects().any(|made| self.object(made).library.is_some_and(|made| made.callee.text == "enum.auto"))
            {
                value = Kind::Str(self.arena.alloc_str(&local.name.to_lowercase())).into();
            }
            if !value.is_unset() {
                self.store(id, &local.name, value);
            }
        }
        self.run_class_hooks(id, class, site);
        self.path = path;
        if file == self.root && self.output.queued.insert(site) {
            self.output.pending.push_back(Pending::Class(id));
        }
        Kind::Object(id).into()
    }

    /// What defining a class runs: static blocks, `__set_name__`, `__init_subclass__` and its metaclass.
    fn run_class_hooks(&mut self, id: ObjectId, class: &'a Class, site: FileSpan) {
        let value = Value::from(Kind::Object(id));
        if let Some(blocks) = self.object(id).field(" static") {
            // A block may name its class, whose variable is assigned only afterwards.
            let locals = &self.module(site.file).function(self.heap.frame(self.active.frame).function).locals;
            locals
                .iter()
                .position(|local| local.name == class.name)
                .into_iter()
                .for_each(|slot| self.set_slot(slot as u32, value));
            let blocks = self.bound(blocks, value, id, site);
            self.call(blocks, Args::default(), site);
        }
        if !self.is_python(site.file) {
            return;
        }
        self.construct_members(id, site);
        for (name, attribute) in self.object(id).entries() {
            self.call_special(attribute, "__set_name__", &[value, Kind::Str(name).into()], site);
        }
        let (metaclass, keywords): (Vec<_>, Vec<_>) = class
            .keywords
            .iter()
            .map(|(name, given)| (&**name, self.eval(given)))
            .partition(|(name, _)| *name == "metaclass");
        metaclass.into_iter().for_each(|(_, metaclass)| self.put(id, " metaclass", metaclass));
        if self.object(id).items.iter().all(|base| base.object().is_none()) && class.keywords.is_empty() {
            return;
        }
        let bases = &self.ancestry(id)[1..];
        if let Some(hook) = self.attribute_among(bases, "__init_subclass__") {
            let hook = self.bound(hook, value, id, site);
            self.call(hook, self.keyword_args(&keywords), site);
        }
        let Some(metaclass) = self.metaclass(id) else { return };
        let namespace = self.table_of(&self.object(id).entries(), site);
        let given = [Kind::Str(&class.name).into(), self.list(self.object(id).items.clone(), site), namespace];
        self.put(metaclass, " made", value);
        for (name, first) in [("__new__", Kind::Object(metaclass).into()), ("__init__", value)] {
            if let Some(hook) = self.class_attribute(metaclass, name) {
                self.call(hook, self.pack(&[&[first], &given[..]].concat(), &keywords, Value::UNSET), site);
            }
        }
    }

    /// The repository's own metaclass of a class.
    pub fn metaclass(&mut self, class: ObjectId) -> Option<ObjectId> {
        self.class_attribute(class, " metaclass")?.object().filter(|id| self.class_definition(*id).is_some())
    }

    /// A class and the repository's classes that it inherits from, in Python's C3 order.
    pub fn ancestry(&mut self, class: ObjectId) -> &'a [ObjectId] {
        self.linearised(class, 0)
    }

    fn linearised(&mut self, class: ObjectId, depth: usize) -> &'a [ObjectId] {
        if let Some(known) = self.caches.ancestries.get(&class) {
            return known;
        }
        if self.class_definition(class).is_none() || !self.allows(Limit::Ancestors, depth) {
            return &[];
        }
        // A base from a module that was still being imported may be there by now.
        let written = self.object(class).items.clone();
        let is_settled = !written.iter().any(|base| matches!(base.kind, Kind::Gap(_, Some(_))));
        self.caches.ancestries.insert(class, &[]);
        let bases =
            written.into_iter().flat_map(|base| if base.gap().is_some() { self.force(base) } else { base }.objects());
        let mut bases: Few<ObjectId> = bases.collect();
        bases.retain(|base| self.class_definition(*base).is_some());
        let mut orders: Few<&[ObjectId]> = bases.iter().map(|base| self.linearised(*base, depth + 1)).collect();
        let mut found = Few::from_slice(&[class]);
        while let Some(first) = orders.iter().find_map(|order| order.first()) {
            let mut heads = orders.iter().filter_map(|order| order.first());
            let next = *heads
                .find(|head| orders.iter().all(|order| !order.iter().skip(1).any(|later| later == *head)))
                .unwrap_or(first);
            if !found.contains(&next) {
                found.push(next);
            }
            orders.iter_mut().filter(|order| order.first() == Some(&next)).for_each(|order| *order = &order[1..]);
            if !self.allows(Limit::Ancestors, found.len()) {
                break;
            }
        }
        let found = &*self.arena.alloc_slice_copy(&found);
        if is_settled || self.sharing.is_none() {
            self.caches.ancestries.insert(class, found);
        } else {
            self.caches.ancestries.remove(&class);
        }
        found
    }

    pub fn class_definition(&self, class: ObjectId) -> Option<&'a Class> {
        if let ObjectKind::Class(definition, _) = self.object(class).kind { Some(definition) } else { None }
    }

    pub fn class_frame(&self, class: ObjectId) -> Option<FrameId> {
        if let ObjectKind::Class(_, frame) = self.object(class).kind { Some(frame) } else { None }
    }

    pub fn class_of(&self, instance: ObjectId) -> Option<ObjectId> {
        if let ObjectKind::Instance(class) = self.object(instance).kind { Some(class) } else { None }
    }

    /// The library class that a class inherits from, preferring one that the data describes.
    pub fn library_base(&mut self, class: ObjectId) -> Option<&'a LibraryPath<'a>> {
        let ancestry = self.ancestry(class);
        let bases = ancestry.iter().flat_map(|id| self.object(*id).items.iter());
        let paths = bases.filter_map(|base| match base.kind {
            Kind::Library(path, _) => Some(path),
            Kind::Object(id) => self.object(id).library.map(|made| made.result),
            _ => None,
        });
        let mut paths = paths.filter(|path| !matches!(path.last, "ABC" | "Generic" | "Protocol" | "object"));
        paths.clone().find(|path| path.agents().next().is_some() || path.tools().next().is_some()).or(paths.next())
    }

    /// A base that could not be read.
    pub fn unread_base(&mut self, class: ObjectId) -> Option<&'a Gap<'a>> {
        let ancestry = self.ancestry(class);
        ancestry
            .iter()
            .flat_map(|id| self.object(*id).items.iter())
            .find_map(|base| if let Kind::Gap(gap, None) = base.kind { Some(gap) } else { None })
    }

    /// An attribute as the class holds it. An implementation is preferred to a declaration.
    pub fn class_attribute(&mut self, class: ObjectId, name: &str) -> Option<Value<'a>> {
        let ancestry = self.ancestry(class);
        self.attribute_among(ancestry, name)
    }

    pub fn attribute_among(&self, classes: &[ObjectId], name: &str) -> Option<Value<'a>> {
        let mut declaration = None;
        for found in classes.iter().filter_map(|id| self.object(*id).field(name)) {
            if !is_abstract(found) {
                return Some(found);
            }
            declaration = declaration.or(Some(found));
        }
        declaration
    }

    /// The fields that a class declares, each with its annotation and the frame that it is read in.
    pub fn declared_fields(&mut self, class: ObjectId) -> Vec<(&'a str, &'a Expr, FrameId)> {
        let mut fields = Vec::new();
        for id in self.ancestry(class).iter().copied().rev() {
            if let ObjectKind::Class(definition, frame) = self.object(id).kind {
                fields.extend(definition.fields.iter().map(|(name, annotation)| (&**name, annotation, frame)));
            }
        }
        fields
    }

    pub fn declared_field(&mut self, class: ObjectId, name: &str) -> Option<Value<'a>> {
        let mut given = None;
        for id in self.ancestry(class) {
            let ObjectKind::Class(definition, frame) = self.object(*id).kind else { continue };
            // A subclass says what a type parameter stands for.
            let position =
                definition.generic_fields.iter().find(|(field, _)| field == name).map(|(_, position)| *position);
            let argument = position.zip(given).and_then(|(position, (arguments, frame)): (_, (&'a [Expr], _))| {
                Some((arguments.get(position)?, frame))
            });
            let own =
                || definition.fields.iter().find(|(field, _)| field == name).map(|(_, annotation)| (annotation, frame));
            if let Some((annotation, frame)) = argument.or_else(own) {
                return Some(Kind::Declared(annotation, frame).into());
            }
            given = self.heap.frame(frame).parent.map(|outer| (&definition.type_arguments[..], outer));
        }
        None
    }

    /// An attribute as seen through an instance, or through the class itself.
    pub fn bound(&mut self, attribute: Value<'a>, receiver: Value<'a>, class: ObjectId, site: FileSpan) -> Value<'a> {
        let is_instance = receiver.object() != Some(class);
        match attribute.kind {
            Kind::Either(_) => {
                self.map_alternatives(attribute, |interpreter, each| interpreter.bound(each, receiver, class, site))
            }
            Kind::Function(closure) if closure.receiver.is_none() => {
                let receiver = match closure.original().function.kind {
                    FunctionKind::ClassMethod => Kind::Object(class).into(),
                    FunctionKind::Method | FunctionKind::Getter | FunctionKind::Plain if is_instance => receiver,
                    FunctionKind::Getter if !self.is_python(closure.file) => receiver,
                    _ => return attribute,
                };
                let method = self.arena.alloc(Closure { receiver: Some(receiver), ..*closure });
                if closure.original().function.kind == FunctionKind::Getter {
                    self.call_closure(method, Args::default(), site)
                } else {
                    Kind::Function(method).into()
                }
            }
            Kind::Object(id) => {
                if let Some(function) = self.object(id).field(FUNCTION).filter(|_| is_instance) {
                    let method = self.bound(function, receiver, class, site);
                    let tool = self.allocate(self.object(id).clone());
                    self.put(tool, FUNCTION, method);
                    return Kind::Object(tool).into();
                }
                let given = [if is_instance { receiver } else { Value::NONE }, Kind::Object(class).into()];
                let described = self.call_special(attribute, "__get__", &given, site);
                described
                    .or_else(|| self.bound_builtin(id, receiver, site).filter(|_| is_instance))
                    .unwrap_or_else(|| self.field_default(attribute))
            }
            _ => attribute,
        }
    }

    /// JavaScript lets a static member share its name with a method of the instances. It is kept under another.
    pub fn static_key(&mut self, class: ObjectId, name: &'a str) -> &'a str {
        let is_method = |own: Value| matches!(own.kind, Kind::Function(method) if !method.function.is_abstract);
        let object = self.object(class);
        let has_namesake = self.class_definition(class).is_some_and(|definition| {
            !self.is_python(object.site.file)
                && object.field(name).is_some_and(is_method)
                && (definition.fields.iter().any(|(field, _)| field == name)
                    || object.fields.iter().any(|field| field.name.strip_prefix(STATIC) == Some(name)))
        });
        if has_namesake { self.arena.alloc_str(&[STATIC, name].concat()) } else { name }
    }

    /// `type(name, bases, attributes)`
    pub(super) fn make_class(&mut self, [name, bases, attributes]: [Value<'a>; 3], site: FileSpan) -> Value<'a> {
        static MADE: LazyLock<Class> = LazyLock::new(Class::default);
        let items = self.items(bases).into_iter().flat_map(Value::alternatives).collect();
        let id = self.allocate(Object { items, ..Object::new(ObjectKind::Class(&MADE, self.active.frame), site) });
        let entries = self.entries(attributes);
        if entries.iter().any(|(name, _)| name.is_none()) {
            return self.gap(GapCause::ComputedCall, "a class that is made at run time", site);
        }
        self.put(id, "__name__", name);
        entries.into_iter().for_each(|(name, value)| self.put(id, name.unwrap_or_default(), value));
        self.run_class_hooks(id, &MADE, site);
        Kind::Object(id).into()
    }
}

pub fn is_abstract(value: Value) -> bool {
    matches!(value.kind, Kind::Function(closure) if closure.original().function.is_abstract)
}
