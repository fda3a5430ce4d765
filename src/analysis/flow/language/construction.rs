//! Making instances.

use crate::analysis::flow::domain::{
    Args, BACKING, Closure, Few, Field, FileSpan, Kind, LibraryUse, Object, ObjectId, ObjectKind, PROTOTYPE, Value,
};
use crate::analysis::flow::interpreter::Interpreter;
use crate::syntax::ir::{Class, Param};

impl<'a> Interpreter<'a> {
    pub fn construct(&mut self, class: ObjectId, args: Args<'a>, site: FileSpan) -> Value<'a> {
        if self.is_enum(class) {
            return self.member_by_value(class, args, site);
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

    pub(super) fn instantiate(&mut self, class: ObjectId, args: Args<'a>, site: FileSpan) -> Value<'a> {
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
        self.instance_from(class, self.any_args(self.unknown_value(self.object(class).site)))
    }

    fn instance_from(&mut self, class: ObjectId, args: Args<'a>) -> ObjectId {
        let site = self.object(class).site;
        let id =
            self.allocate(Object { is_assumed: true, is_open: true, ..Object::new(ObjectKind::Instance(class), site) });
        self.caches.assumed.entry(class).or_insert(id);

        self.initialize(id, class, args, site);
        id
    }

    /// Unknown arguments, but for the optional ones that the program never gives. `None` if that is not known.
    fn possible_args(&mut self, class: ObjectId) -> Option<Args<'a>> {
        let (site, name) = (self.object(class).site, &self.class_definition(class)?.name);
        let Kind::Function(constructor) =
            ["__init__", "constructor"].into_iter().find_map(|name| self.object(class).field(name))?.kind
        else {
            return None;
        };
        let has_options =
            constructor.function.params.iter().any(|param| param.default.is_some() || !self.is_python(site.file));
        if !has_options || !self.is_deployed() || !self.subclasses(name).is_empty() {
            return None;
        }
        let (shape, unknown) = (self.shape_of_calls(name)?, self.unknown_value(site));
        // Another call may leave out what one gives.
        let params = &constructor.function.params;
        let given = |interpreter: &mut Self, param: Option<&'a Param>| {
            let default =
                param.and_then(|param| Some(interpreter.value_in(param.default.as_ref()?, constructor.frame)));
            interpreter.join(unknown, default.unwrap_or(Value::UNSET))
        };
        let positional: Few<Value> = (0..shape.positional).map(|index| given(self, params.get(index))).collect();
        let keywords: Vec<_> = shape
            .keywords
            .iter()
            .map(|name| (&*self.arena.alloc_str(name), given(self, params.iter().find(|param| param.name == name))))
            .collect();
        Some(self.pack(&positional, &keywords, Value::UNSET))
    }

    /// The one instance that stands for every value declared to be of this class.
    pub fn assume(&mut self, class: ObjectId) -> ObjectId {
        if let Some(instance) = self.caches.assumed.get(&class) {
            return *instance;
        }
        let mut instance = 0;
        let is_for_tool = self.is_thorough();
        // A search leaves room for callers elsewhere, who may give an agent's class its tools.
        let is_closed = is_for_tool || !self.program.concerns_agents(self.object(class).site.file);
        self.loading(|interpreter| {
            // A tool needs the fields, so the constructor is followed as far as one that starts a search.
            interpreter.ctx.depth *= u32::from(!is_for_tool);
            instance = match is_closed.then(|| interpreter.possible_args(class)).flatten() {
                Some(args) => interpreter.instance_from(class, args),
                None => interpreter.any_instance(class),
            };
        });
        self.fill_registry(class);

        instance
    }

    /// Returns what the constructor returns.
    fn initialize(&mut self, id: ObjectId, class: ObjectId, args: Args<'a>, site: FileSpan) -> Value<'a> {
        self.note_instance(id, class, site);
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
        if self.is_thorough() && !self.object(id).is_assumed {
            self.run_validators(id, class, args, site);
        }
        Value::NONE
    }

    /// Runs the methods that a library's decorator makes part of each instance's making.
    fn run_validators(&mut self, id: ObjectId, class: ObjectId, args: Args<'a>, site: FileSpan) {
        let start = self.path;
        for (validator, decorator) in self.validators(class) {
            let named: Few<Value> = decorator
                .args
                .positional
                .iter()
                .flat_map(|name| name.constants())
                .filter_map(|name| self.object(id).field(name))
                .collect();
            let given = if named.is_empty() { self.computed_from(None, args, site) } else { self.join_all(named) };
            let validator = self.bound(validator, Kind::Object(id).into(), class, site);
            self.call(validator, self.pack(&[given], &[], Value::UNKNOWN), site);
            self.path = start;
        }
    }

    fn validators(&mut self, class: ObjectId) -> Vec<(Value<'a>, LibraryUse<'a>)> {
        let attributes = self.ancestry(class).iter().flat_map(|id| &self.object(*id).fields);
        let validator = |attribute: &Field<'a>| {
            let Kind::Function(method) = attribute.value.kind else { return None };
            let decorator =
                method.decorators.iter().find(|call| call.callee.calls().any(|(_, spec)| spec.validates))?;
            Some((attribute.value, *decorator))
        };
        attributes.filter_map(validator).collect()
    }

    /// A library's call that makes an instance of its receiver from a table of fields.
    pub fn validate_fields(&mut self, call: LibraryUse<'a>, fields: Value<'a>) {
        let class = call.receiver.and_then(Value::object).filter(|id| self.class_definition(*id).is_some());
        let Some(class) = class.filter(|class| !self.validators(*class).is_empty()) else { return };
        let (mut keywords, mut rest) = (Vec::new(), Value::UNSET);
        self.spread_keywords(fields, &mut keywords, &mut rest);
        self.construct(class, self.pack(&[], &keywords, rest), call.site);
    }

    pub(super) fn inherit_library(&mut self, instance: ObjectId, args: Args<'a>) {
        let Some(base) = self.class_of(instance).and_then(|class| self.library_base(class)) else { return };
        let site = self.object(instance).site;
        let made = self.library_use(base, None, args, site);
        self.object_mut(instance).library = Some(made);
        if let Some(backing) = self.container_builtin(base, args, site).filter(|_| base.last != "type") {
            self.put(instance, BACKING, backing);
            // Unlike `dict`, it fills itself by its subclass's methods.
            if base.last == "UserDict" {
                for (key, value) in self.entries(backing) {
                    self.call_special(
                        Kind::Object(instance).into(),
                        "__setitem__",
                        &[self.key_named(key, backing), value],
                        site,
                    );
                }
            }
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
