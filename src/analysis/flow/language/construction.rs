//! Making instances, and `super`.

use crate::analysis::flow::domain::{
    Args, BACKING, Closure, Few, FileSpan, Kind, Object, ObjectId, ObjectKind, PROTOTYPE, Value,
};
use crate::analysis::flow::interpreter::Interpreter;
use crate::syntax::ir::Class;

impl<'a> Interpreter<'a> {
    pub fn construct(&mut self, class: ObjectId, args: Args<'a>, site: FileSpan) -> Value<'a> {
        if self.library_base(class).is_some_and(|base| base.last.ends_with("Enum")) {
            if let Some(hook) = self.class_attribute(class, "_missing_") {
                let hook = self.bound(hook, Kind::Object(class).into(), class, site);
                self.call(hook, args, site);
            }
            // An enum's member is its value here.
            return args
                .at(0)
                .filter(|value| value.constant().is_some())
                .unwrap_or_else(|| self.as_number(args.at(0).unwrap_or_default()));
        }
        let value = Value::from(Kind::Object(class));
        let is_python = self.is_python(self.object(class).site.file);
        if let Some(hook) = is_python
            .then(|| self.metaclass(class))
            .flatten()
            .and_then(|metaclass| self.class_attribute(metaclass, "__call__"))
        {
            return self.call(hook, self.with_given(self.args(&[value]), args), site);
        }
        self.instantiate(class, args, site)
    }

    fn instantiate(&mut self, class: ObjectId, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let value = Value::from(Kind::Object(class));
        if let Some(hook) = self.class_attribute(class, "__new__") {
            let made = self.call(hook, self.with_given(self.args(&[value]), args), site);
            let made = self.force(made);
            for id in made.objects() {
                if let Some(own) = self.class_of(id).filter(|own| self.ancestry(*own).contains(&class)) {
                    self.initialize(id, own, args, site);
                    self.note_made(id);
                }
            }
            return made;
        }
        let id = self.allocate(Object {
            is_open: args.rest.is_some(),
            origin: self.stack.current_item,
            ..Object::new(ObjectKind::Instance(class), site)
        });
        let returned = self.initialize(id, class, args, site);
        self.note_made(id);
        let flows = args.rest.filter(|_| self.object(id).is_record).map_or(&[][..], |rest| rest.flows);
        // A JavaScript constructor may return another object.
        if returned.object().is_some() { returned } else { Value { kind: Kind::Object(id), flows } }
    }

    /// `new F()`, where `F` is a plain function.
    pub fn construct_by_function(&mut self, constructor: &'a Closure<'a>, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let prototype = self.member(Kind::Function(constructor).into(), "prototype", site);
        let instance = self.table_of(&[(PROTOTYPE, prototype)], site);
        let returned =
            self.call_closure(self.arena.alloc(Closure { receiver: Some(instance), ..*constructor }), args, site);
        if returned.objects().next().is_some() { returned } else { instance }
    }

    /// An instance with unknown arguments, as for running the class's methods.
    pub fn any_instance(&mut self, class: ObjectId) -> ObjectId {
        let site = self.object(class).site;
        let id =
            self.allocate(Object { is_assumed: true, is_open: true, ..Object::new(ObjectKind::Instance(class), site) });
        self.caches.assumed.entry(class).or_insert(id);
        self.initialize(id, class, self.any_args(self.unknown_value(site)), site);
        id
    }

    /// The one instance that stands for every value declared to be of this class.
    pub fn assume(&mut self, class: ObjectId) -> ObjectId {
        if let Some(instance) = self.caches.assumed.get(&class) {
            return *instance;
        }
        let mut instance = 0;
        let is_for_tool = self.is_thorough();
        self.loading(|interpreter| {
            // A tool needs the fields, so the constructor is followed as far as one that starts a search.
            interpreter.ctx.depth *= u32::from(!is_for_tool);
            instance = interpreter.any_instance(class);
        });
        instance
    }

    /// Returns what the constructor returns.
    fn initialize(&mut self, id: ObjectId, class: ObjectId, args: Args<'a>, site: FileSpan) -> Value<'a> {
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
                let file = self.heap.frame(frame).file;
                let closure = Closure::new(file, *initializer, self.module(file).function(*initializer), frame);
                self.call_closure(
                    self.arena.alloc(Closure { receiver: Some(instance), ..closure }),
                    Args::default(),
                    site,
                );
            }
        }
        let returned = match constructor {
            Some(constructor) => {
                let constructor = self.bound(constructor, instance, class, site);
                self.call(constructor, args, site)
            }
            None => self.fill_record(id, class, args, site),
        };
        // When these run is not followed, so they are taken to run for every instance.
        for hook in ["__del__", "__await__", "__hash__", "__index__", "__getattribute__"]
            .into_iter()
            .filter(|_| is_python && self.is_thorough())
            .collect::<Few<_>>()
        {
            self.call_special(instance, hook, &[Value::UNKNOWN], site);
        }
        returned
    }

    /// A class with no constructor keeps its arguments as fields, as dataclasses and models do.
    fn fill_record(&mut self, id: ObjectId, class: ObjectId, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let names = self.declared_fields(class).into_iter().map(|(name, ..)| name);
        for (name, value) in names.zip(args.positional.iter().copied()).chain(args.keywords.iter().copied()) {
            self.put(id, name, self.step(value, site));
        }
        self.object_mut(id).is_record = !self.object(id).is_assumed;
        self.object_mut(id).escaped = args.rest.and_then(|rest| rest.gap());
        if let Some(gap) = self.unread_base(class) {
            self.log_gap(*gap, args, site);
        }
        if let Some(hook) =
            ["__post_init__", "model_post_init"].into_iter().find(|hook| self.class_attribute(class, hook).is_some())
        {
            let fields = self.declared_fields(class).into_iter();
            let passed = fields.filter(|(_, annotation, frame)| {
                self.source_text(FileSpan { file: self.heap.frame(*frame).file, span: annotation.span })
                    .contains("InitVar")
            });
            let given: Few<Value> = passed.map(|(name, ..)| self.object(id).field(name).unwrap_or_default()).collect();
            self.call_special(Kind::Object(id).into(), hook, &given, site);
        }
        Value::NONE
    }

    fn inherit_library(&mut self, instance: ObjectId, args: Args<'a>) {
        let Some(base) = self.class_of(instance).and_then(|class| self.library_base(class)) else { return };
        let site = self.object(instance).site;
        let made = self.library_use(base, None, args, site);
        self.object_mut(instance).library = Some(made);
        if let Some(backing) = self.container_builtin(base, args, site).filter(|_| base.last != "type") {
            self.put(instance, BACKING, backing);
        }
    }

    /// The receiver of the method in progress, its class, and the classes after the method's own.
    fn super_context(&mut self) -> Option<(Value<'a>, ObjectId, &'a [ObjectId])> {
        let mut frames = std::iter::successors(Some(self.active.frame), |frame| self.heap.frame(*frame).parent)
            .map(|frame| *self.heap.frame(frame));
        let first = self.active.call.and_then(|(_, args)| args.at(0));
        let receiver = frames.clone().find_map(|frame| frame.receiver).or(first)?;
        let owner = frames.find_map(|frame| frame.class)?;
        let class = receiver
            .object()
            .map(|id| self.class_of(id).unwrap_or(id))
            .filter(|class| self.ancestry(*class).contains(&owner))
            .unwrap_or(owner);
        let ancestry = self.ancestry(class);
        Some((receiver, class, &ancestry[ancestry.iter().position(|id| *id == owner)? + 1..]))
    }

    pub fn super_member(&mut self, name: &'a str, site: FileSpan) -> Value<'a> {
        let found = self.super_context().and_then(|(receiver, class, later)| {
            let attribute = self.attribute_among(later, name)?;
            Some(self.bound(attribute, receiver, class, site))
        });
        found.unwrap_or_else(|| self.unknown_value(site))
    }

    pub fn call_super(&mut self, name: &'a str, args: Args<'a>, site: FileSpan) -> Value<'a> {
        let Some((receiver, class, later)) = self.super_context() else {
            return self.call_unknown(Value::UNKNOWN, args, site);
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

    /// `object.__new__(cls)`, or the class that a metaclass is making.
    pub fn new_object(&mut self, class: Value<'a>, site: FileSpan) -> Value<'a> {
        let Some(class) = class.object().filter(|id| self.class_definition(*id).is_some()) else {
            return self.unknown_value(site);
        };
        let made = self.object(class).field(" made");
        made.unwrap_or_else(|| Kind::Object(self.allocate(Object::new(ObjectKind::Instance(class), site))).into())
    }
}
