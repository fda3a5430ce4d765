//! Classes and their instances.

use super::heap::{Object, ObjectId, ObjectKind};
use super::interpreter::{Interpreter, Pending};
use super::library_path::LibraryPath;
use super::value::{Args, Closure, Few, FileSpan, Kind, Value};
use crate::syntax::ir::{Class, FunctionKind};

const MAX_ANCESTORS: usize = 64;

impl<'a> Interpreter<'a> {
    pub(super) fn define_class(&mut self, class: &'a Class) -> Value<'a> {
        let (file, outer) = (self.active.file, self.active.frame);
        let frame = self.new_frame(file, class.body, Some(outer));
        let id = self.allocate(Object::new(ObjectKind::Class(class, frame), self.site(class.span)));
        self.frames[frame as usize].class = Some(id);
        // A class's bases and body are read when it is first used, so that defining one loads nothing.
        self.object_mut(id).is_open = true;
        if file == self.root {
            self.complete_class(id);
            if self.queued.insert(self.site(class.span)) {
                self.pending.push_back(Pending::Class(id));
            }
        }
        Kind::Object(id).into()
    }

    fn complete_class(&mut self, id: ObjectId) {
        let ObjectKind::Class(class, frame) = self.object(id).kind else { return };
        if !std::mem::take(&mut self.object_mut(id).is_open) {
            return;
        }
        let file = self.frames[frame as usize].file;
        let body = self.module(file).function(class.body);
        let complete = |interpreter: &mut Self| {
            let path = interpreter.path;
            interpreter.in_frame(frame, |interpreter| {
                let bases: Vec<Value> = class.bases.iter().map(|base| interpreter.eval(base)).collect();
                interpreter.object_mut(id).items = bases.into_iter().flat_map(Value::alternatives).collect();
                interpreter.block(&body.body);
            });
            interpreter.path = path;
        };
        self.classes_in_progress += 1;
        if file == self.root {
            complete(self)
        } else {
            self.loading(complete)
        }
        self.classes_in_progress -= 1;
        for (slot, local) in body.locals.iter().enumerate() {
            let value = self.frames[frame as usize].slots[slot];
            if !value.is_unset() {
                self.put(id, &local.name, value);
            }
        }
    }

    /// A class and the repository's classes that it inherits from, nearest first.
    pub fn ancestry(&mut self, class: ObjectId) -> &'a [ObjectId] {
        if let Some(known) = self.ancestries.get(&class) {
            return known;
        }
        let (mut found, mut pending) = (Few::new(), Few::from_slice(&[class]));
        while let Some(id) = pending.pop() {
            if found.contains(&id) || !matches!(self.object(id).kind, ObjectKind::Class(..)) {
                continue;
            }
            if found.len() == MAX_ANCESTORS {
                self.note_limit();
                break;
            }
            self.complete_class(id);
            found.push(id);
            pending.extend(self.object(id).items.iter().rev().filter_map(|base| base.object()));
        }
        let found = &*self.arena.alloc_slice_copy(&found);
        if self.classes_in_progress == 0 && found.len() < MAX_ANCESTORS {
            self.ancestries.insert(class, found);
        }
        found
    }

    pub fn class_definition(&self, class: ObjectId) -> Option<&'a Class> {
        if let ObjectKind::Class(definition, _) = self.object(class).kind { Some(definition) } else { None }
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

    /// An attribute as the class holds it. An implementation is preferred to a declaration.
    pub fn class_attribute(&mut self, class: ObjectId, name: &str) -> Option<Value<'a>> {
        let ancestry = self.ancestry(class);
        self.attribute_among(ancestry, name)
    }

    fn attribute_among(&self, classes: &[ObjectId], name: &str) -> Option<Value<'a>> {
        let mut found = classes.iter().filter_map(|id| self.object(*id).field(name));
        found.clone().find(|value| !is_abstract(*value)).or(found.next())
    }

    /// The fields that a class declares, each with its annotation and the frame that it is read in.
    pub fn declared_fields(
        &mut self,
        class: ObjectId,
    ) -> Vec<(&'a str, &'a crate::syntax::ir::Expr, super::heap::FrameId)> {
        let mut fields = Vec::new();
        for id in self.ancestry(class).iter().copied().rev() {
            if let ObjectKind::Class(definition, frame) = self.object(id).kind {
                fields.extend(definition.fields.iter().map(|(name, annotation)| (&**name, annotation, frame)));
            }
        }
        fields
    }

    pub(super) fn declared_field(&mut self, class: ObjectId, name: &str) -> Option<Value<'a>> {
        self.ancestry(class).iter().copied().find_map(|id| {
            let ObjectKind::Class(definition, frame) = self.object(id).kind else { return None };
            let (_, annotation) = definition.fields.iter().find(|(field, _)| **field == *name)?;
            Some(Kind::Declared(annotation, frame).into())
        })
    }

    /// An attribute as seen through an instance, or through the class itself.
    pub(super) fn bound(
        &mut self,
        attribute: Value<'a>,
        receiver: Value<'a>,
        class: ObjectId,
        site: FileSpan,
    ) -> Value<'a> {
        let is_instance = receiver.object() != Some(class);
        match attribute.kind {
            Kind::Function(closure) => {
                let receiver = match closure.original().function.kind {
                    FunctionKind::ClassMethod => Kind::Object(class).into(),
                    FunctionKind::Method | FunctionKind::Getter if is_instance => receiver,
                    _ => return attribute,
                };
                let method = self.arena.alloc(Closure { receiver: Some(receiver), ..*closure });
                if closure.function.kind == FunctionKind::Getter {
                    self.call_closure(method, Args::default(), site)
                } else {
                    Kind::Function(method).into()
                }
            }
            Kind::Object(id) => match self.object(id).field(super::FUNCTION) {
                Some(function) if is_instance => {
                    let method = self.bound(function, receiver, class, site);
                    let tool = self.allocate(self.object(id).clone());
                    self.put(tool, super::FUNCTION, method);
                    Kind::Object(tool).into()
                }
                _ => self.field_default(attribute),
            },
            _ => attribute,
        }
    }

    pub(super) fn construct(&mut self, class: ObjectId, args: Args<'a>, site: FileSpan) -> Value<'a> {
        if self.library_base(class).is_some_and(|base| base.last.ends_with("Enum")) {
            return self.as_number(args.at(0).unwrap_or_default());
        }
        let instance = self.initialized(class, args, site, false);
        self.note_made(instance);
        Value {
            kind: Kind::Object(instance),
            flows: args.rest.filter(|_| self.object(instance).is_record).map_or(&[], |rest| rest.flows),
        }
    }

    /// An instance with unknown arguments, as for running the class's methods.
    pub fn any_instance(&mut self, class: ObjectId) -> ObjectId {
        self.initialized(class, self.any_args(Value::UNKNOWN), self.object(class).site, true)
    }

    /// The one instance that stands for every value declared to be of this class.
    pub(super) fn assume(&mut self, class: ObjectId) -> ObjectId {
        if let Some(instance) = self.assumed.get(&class) {
            return *instance;
        }
        let mut instance = 0;
        self.loading(|interpreter| instance = interpreter.any_instance(class));
        instance
    }

    fn initialized(&mut self, class: ObjectId, args: Args<'a>, site: FileSpan, is_assumed: bool) -> ObjectId {
        let id = self.allocate(Object {
            is_assumed,
            is_open: args.rest.is_some(),
            ..Object::new(ObjectKind::Instance(class), site)
        });
        if is_assumed {
            self.assumed.entry(class).or_insert(id);
        }
        let instance = Value::from(Kind::Object(id));
        let is_python = self.is_python(self.object(class).site.file);
        let constructor = self.class_attribute(class, if is_python { "__init__" } else { "constructor" });
        // A subclass's keywords configure it, whether or not its constructor hands them to the library.
        self.inherit_library(id, if constructor.is_some() { self.keyword_args(args.keywords) } else { args });
        // A settings class fills its fields from the environment.
        self.object_mut(id).is_open |=
            self.object(id).library.is_some_and(|made| made.callee.last.ends_with("Settings"));
        for ancestor in self.ancestry(class).iter().copied().rev() {
            if let ObjectKind::Class(Class { initializer: Some(initializer), .. }, frame) = self.object(ancestor).kind {
                let file = self.frames[frame as usize].file;
                let function = self.module(file).function(*initializer);
                let closure = Closure {
                    file,
                    id: *initializer,
                    function,
                    frame,
                    receiver: Some(instance),
                    given: Args::default(),
                    decorators: &[],
                    wraps: None,
                };
                self.call_closure(self.arena.alloc(closure), Args::default(), site);
            }
        }
        match constructor {
            Some(constructor) => {
                let constructor = self.bound(constructor, instance, class, site);
                self.call(constructor, args, site);
            }
            None => self.fill_record(id, class, args, site),
        }
        id
    }

    /// A class with no constructor keeps its arguments as fields, as dataclasses and models do.
    fn fill_record(&mut self, id: ObjectId, class: ObjectId, args: Args<'a>, site: FileSpan) {
        let names = self.declared_fields(class).into_iter().map(|(name, ..)| name);
        for (name, value) in names.zip(args.positional.iter().copied()).chain(args.keywords.iter().copied()) {
            self.put(id, name, self.step(value, site));
        }
        self.object_mut(id).is_record = !self.object(id).is_assumed;
        for hook in ["__post_init__", "model_post_init"] {
            if let Some(method) = self.class_attribute(class, hook) {
                let method = self.bound(method, Kind::Object(id).into(), class, site);
                self.call(method, Args::default(), site);
            }
        }
    }

    fn inherit_library(&mut self, instance: ObjectId, args: Args<'a>) {
        if let Some(base) = self.class_of(instance).and_then(|class| self.library_base(class)) {
            let made = self.library_use(base, None, args, self.object(instance).site);
            self.object_mut(instance).library = Some(made);
        }
    }

    pub(super) fn call_super(&mut self, name: &'a str, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let mut frames = std::iter::successors(Some(&self.frames[self.active.frame as usize]), |frame| {
            self.frames.get(frame.parent? as usize)
        });
        let receiver = frames.clone().find_map(|frame| frame.receiver);
        let Some((receiver, owner)) = receiver.zip(frames.find_map(|frame| frame.class)) else { return Value::UNKNOWN };
        let class = receiver.object().and_then(|id| self.class_of(id)).unwrap_or(owner);
        let later: Vec<ObjectId> = self.ancestry(class).iter().copied().skip_while(|id| *id != owner).skip(1).collect();
        if let Some(method) = self.attribute_among(&later, name) {
            let method = self.bound(method, receiver, class, site);
            return self.call(method, args, site);
        }
        let Some(id) = receiver.object().filter(|id| self.class_of(*id).is_some()) else { return Value::UNKNOWN };
        if matches!(name, "__init__" | "constructor") {
            let given = self.object(id).library.map_or(Args::default(), |made| made.args);
            self.inherit_library(id, self.with_given(given, args));
            args.keywords.iter().for_each(|(name, value)| self.store(id, name, *value));
            return Value::NONE;
        }
        self.call_foreign_method(receiver, id, name, args, site)
    }
}

pub(super) fn is_abstract(value: Value) -> bool {
    matches!(value.kind, Kind::Function(closure) if closure.original().function.is_abstract)
}
