//! Tools that are objects: what a library's tool model, or a class, says of each.

use super::explore::Explorer;
use super::spec::{ReadyMade, ToolSpec};
use super::tool_set::{KNOWN_BY_TYPE, ToolBinding, ToolSet};
use crate::analysis::flow::{Closure, FUNCTION, FileSpan, Kind, LibraryUse, ObjectId, Program, Value};
use crate::analysis::libraries::{LibraryFile, Role, ToolModel};
use crate::base::vocabulary::ToolKind;
use crate::syntax::ir::TOP_LEVEL;

const SMALL_FAMILY: usize = 12;

impl<'a> Explorer<'a> {
    /// An object that a library's tool model describes.
    pub(super) fn gather_tool(
        &mut self,
        id: ObjectId,
        made: LibraryUse<'a>,
        binding: ToolBinding<'a>,
        into: &mut ToolSet<'a>,
    ) {
        let (models, from) = (self.interpreter.tool_models(id), (into.tools.len(), into.servers.len()));
        self.gather_by_models(id, made, &models, binding, into);
        for (_, spec) in models {
            self.apply_lists(id, spec, (from.0.min(into.tools.len()), from.1), into);
        }
    }

    fn gather_by_models(
        &mut self,
        id: ObjectId,
        made: LibraryUse<'a>,
        models: &[(&'a LibraryFile, &'a ToolModel)],
        binding: ToolBinding<'a>,
        into: &mut ToolSet<'a>,
    ) {
        let (approval, threshold) = self.approval_of_tool(id, made, models);
        let binding = ToolBinding { approval: approval.or(binding.approval), ..binding };
        // A wrapper round the handler may be a call that the search passed over.
        let function = self.interpreter.implementation(id).map(|function| {
            if matches!(function.kind, Kind::Gap(_, Some(_))) { self.interpreter.force(function) } else { function }
        });
        let (mut is_container, mut nested) = (false, ToolSet::new(into.site, None));
        for (file, spec) in models {
            into.peers.extend(self.interpreter.select(made, &spec.peer));
            for inner in self.settings(id, &spec.middleware) {
                self.gather_inner_middleware(inner, binding.inner(), into);
            }
            for name in spec.offers.iter() {
                let tool = ToolSpec::new(name, ToolKind::LibraryTool, made.site);
                into.add(ToolSpec { ready_made: vec![ReadyMade::of((file, spec))], ..tool }, binding.inner());
            }
            let agents = self.interpreter.select(made, &spec.agent);
            let contents = self.settings(id, &spec.contains);
            is_container |= !spec.agent.is_empty()
                || spec.role.is_some()
                || spec.opaque
                || !spec.middleware.is_empty()
                || !spec.offers.is_empty()
                || (!spec.contains.is_empty() && spec.effect.is_empty() && function.is_none());
            agents.into_iter().for_each(|agent| self.gather_delegates_of(None, agent, binding.approval, into));
            // A tool with an effect of its own runs what it contains, and a mere toolset only offers it.
            let holder = if spec.effect.is_empty() { &mut *into } else { &mut nested };
            let outer = holder.library.replace(*file);
            contents.into_iter().for_each(|tools| self.gather(tools, binding.inner(), holder));
            holder.library = outer;
            match (spec.role, function) {
                (Some(Role::Dispatches), Some(function)) => into.dispatchers.push(function),
                (Some(Role::Lists), Some(function)) => self.gather_listed(function, binding, into),
                _ if spec.opaque => self.gather_remote(id, binding, into),
                _ => {}
            }
        }
        let additions = self.additions(id);
        additions.iter().for_each(|tool| self.gather(Kind::Object(*tool).into(), binding.inner(), into));
        if is_container || !additions.is_empty() {
            if self.interpreter.object(id).is_assumed && self.interpreter.class_of(id).is_none() {
                into.unresolved.insert(format!("the tools of a `{}` are only known by its type", made.callee.last));
            }
            return self.gather_decorated_methods(id, binding, into);
        }
        // `add_tool(tool)`, or a wrapper round a tool or a plugin.
        let is_plain = |explorer: &Self, each: Value| {
            each.object().is_none_or(|id| explorer.interpreter.class_definition(id).is_some())
        };
        let name = self.interpreter.tool_name(id);
        if let Some(inner) = function.filter(|function| {
            !function.alternatives().any(|each| is_plain(self, each))
                && models.iter().all(|(_, spec)| spec.effect.is_empty())
        }) {
            return self.gather(
                inner,
                ToolBinding {
                    key: binding.key.or(name).filter(|_| inner.objects().all(|id| self.interpreter.is_tool(id))),
                    ..binding.inner()
                },
                into,
            );
        }
        let decider = self.predicate_of_tool(id, models).map(|site| self.interpreter.location(site));
        let tool =
            ToolSpec { threshold, decider, nested: nested.tools, ..self.tool_spec(id, made, models, name, function) };
        into.add(tool, binding);
    }

    fn tool_spec(
        &mut self,
        id: ObjectId,
        made: LibraryUse<'a>,
        models: &[(&'a LibraryFile, &'a ToolModel)],
        name: Option<&'a str>,
        function: Option<Value<'a>>,
    ) -> ToolSpec<'a> {
        let class = self.interpreter.class_of(id);
        // A helper that registers any tool is given its name.
        let is_relayed = name.is_some_and(|name| !self.interpreter.source_text(made.site).contains(name));
        // An instance of the project's own tool class may register its method.
        let owner = function.and_then(|it| if let Kind::Function(it) = it.kind { it.receiver?.object() } else { None });
        let own_class = owner.and_then(|id| self.interpreter.class_of(id)).filter(|class| {
            self.interpreter.is_tool_class(*class)
                && owner.and_then(|id| self.own_name(id)).map_or(is_relayed, |own| Some(own) == name)
        });
        let name_of = |class| self.interpreter.class_definition(class).map(|class| &*class.name);
        let (class_name, own_name) = (class.and_then(name_of), own_class.and_then(name_of));
        let closure = function
            .into_iter()
            .flat_map(Value::alternatives)
            .find_map(|each| if let Kind::Function(closure) = each.kind { Some(closure.original()) } else { None });
        let schema_class =
            function.and_then(Value::object).filter(|id| self.interpreter.class_definition(*id).is_some());
        let is_decorated = self.interpreter.object(id).field(FUNCTION).is_some();
        let variable = self
            .interpreter
            .assigned_name(made.site)
            .filter(|(_, is_whole)| *is_whole && !is_decorated)
            .map(|(name, _)| name);
        let function_name =
            closure.and_then(|closure| closure.function.name.as_deref()).filter(|_| made.callee.is_python);
        let is_ready_made = function.is_none()
            && models.iter().all(|(_, spec)| {
                !spec.effect.is_empty()
                    || (spec.function.is_empty() && spec.methods.is_empty() && spec.schema.is_empty())
            });
        let entry = name.filter(|_| is_relayed).and_then(|name| self.entry_behind(id, name));
        let is_wrapper =
            |closure: &Closure| closure.function.parent != Some(TOP_LEVEL) && closure.function.class_name.is_none();
        let entry = entry.filter(|_| !made.callee.is_python || closure.is_none_or(is_wrapper));
        let variable = entry
            .map_or(variable, |entry| Some(self.interpreter.assigned_name(entry).filter(|(_, is_whole)| *is_whole)?.0));
        let site = match (class.or(schema_class).or(own_class), closure) {
            (Some(class), _) => self.interpreter.object(class).site,
            _ if let Some(entry) = entry => entry,
            (None, Some(closure)) if made.callee.is_python => closure.site(),
            _ => made.site,
        };
        let mut setting = |selectors: fn(&'a ToolModel) -> &'a [crate::analysis::libraries::Selector],
                           attributes: &[&'a str]| {
            let given = models.iter().find_map(|(_, spec)| self.interpreter.selected(made, selectors(spec)));
            given.or_else(|| {
                attributes
                    .iter()
                    .filter(|_| class.is_some())
                    .find_map(|name| self.interpreter.setting(Kind::Object(id).into(), name))
            })
        };
        ToolSpec {
            symbol: own_name.or(variable).or(class_name).or(function_name).or(models
                .iter()
                .any(|(_, spec)| is_ready_made || !spec.effect.is_empty())
                .then_some(made.callee.last)),
            description: setting(|spec| &spec.description, &["description"])
                .and_then(Value::constant)
                .or(closure.and_then(|closure| closure.function.doc.as_deref())),
            schema: setting(|spec| &spec.schema, &["args_schema", "schema"])
                .or(schema_class.map(|id| Kind::Object(id).into())),
            is_resolved: is_ready_made
                || schema_class.is_some()
                || function.is_some_and(|function| !function.is_unknown()),
            function: function.filter(|function| schema_class.is_none() && !function.is_unknown()),
            origin: self.interpreter.object(id).origin.copied(),
            context: models.iter().find_map(|(_, spec)| spec.context.as_ref()),
            ready_made: models.iter().copied().map(ReadyMade::of).collect(),
            ..ToolSpec::new(
                name.or(class_name).or(is_ready_made.then_some(made.callee.last)).unwrap_or(""),
                models.iter().find_map(|(_, spec)| spec.kind).filter(|_| !is_ready_made).unwrap_or(if is_ready_made {
                    ToolKind::LibraryTool
                } else {
                    ToolKind::Function
                }),
                site,
            )
        }
    }

    /// Where the entry of the program's own list is written, from which a loop has made this tool.
    fn entry_behind(&self, tool: ObjectId, name: &str) -> Option<FileSpan> {
        let entry = self.interpreter.object(self.interpreter.object(tool).origin?.object()?);
        let is_it = entry.field("name").and_then(Value::constant) == Some(name) && entry.library.is_none();
        (is_it && self.interpreter.source_text(entry.site).contains(name)).then_some(entry.site)
    }

    /// A class is a tool if its instances are, and otherwise only the shape of a tool's arguments.
    pub(super) fn gather_class(&mut self, class: ObjectId, binding: ToolBinding<'a>, into: &mut ToolSet<'a>) {
        let Some(definition) = self.interpreter.class_definition(class) else { return };
        if self.gather_subclasses(class, binding, into) {
            return;
        }
        let instance = self.interpreter.muted(|interpreter| interpreter.any_instance(class));
        if self.interpreter.is_tool(instance) || self.runner_of(instance).is_some() {
            return self.gather_object(instance, binding.inner(), into);
        }
        let tool = ToolSpec::new(&definition.name, ToolKind::JsonSchema, self.interpreter.object(class).site);
        into.add(ToolSpec { schema: Some(Kind::Object(class).into()), ..tool }, binding);
    }

    /// Tools that are found at run time may be any implementation of their abstract class. Returns whether it is one.
    fn gather_subclasses(&mut self, base: ObjectId, binding: ToolBinding<'a>, into: &mut ToolSet<'a>) -> bool {
        if !self.has_abstract_runner(base) || !into.opened.insert(base) {
            return into.opened.contains(&base);
        }
        into.unresolved.insert(KNOWN_BY_TYPE.to_owned());
        let mut classes = self.interpreter.descendants(base, None).0;
        // Each is described in its own file too, and a large family is shared from there.
        if classes.len() > SMALL_FAMILY
            && self.interpreter.class_definition(base).is_some_and(|base| Program::is_tool_base(&base.name))
        {
            classes.clear();
        }
        for class in classes {
            let instance = self.interpreter.assume(class);
            if self.runner_of(instance).is_some() {
                let tool = self.own_tool(instance);
                into.add(tool, ToolBinding { key: None, ..binding });
            }
        }
        true
    }

    pub(super) fn gather_decorated_methods(&mut self, id: ObjectId, binding: ToolBinding<'a>, into: &mut ToolSet<'a>) {
        if self.interpreter.class_of(id).is_some() {
            let methods = self.interpreter.methods_of(Kind::Object(id).into(), id, into.site);
            let decorated =
                self.interpreter.entries(methods).into_iter().filter(|(_, method)| method.object().is_some());
            decorated.for_each(|(_, tool)| self.gather(tool, binding.inner(), into));
        }
    }

    /// An instance of the project's own class: a plugin of decorated methods, or one tool.
    pub(super) fn gather_instance(&mut self, id: ObjectId, binding: ToolBinding<'a>, into: &mut ToolSet<'a>) {
        let before = into.tools.len();
        self.gather_decorated_methods(id, binding, into);
        if into.tools.len() > before {
            return;
        }
        if self.interpreter.object(id).is_assumed && self.runner_of(id).is_none() {
            into.unresolved.insert(KNOWN_BY_TYPE.to_owned());
            if let Some(class) = self.interpreter.class_of(id) {
                self.gather_subclasses(class, binding, into);
            }
            return;
        }
        // A record that only declares the tool which it was made from.
        if let Some(origin) = self.interpreter.object(id).origin.filter(|_| self.interpreter.object(id).is_record)
            && self.runner_of(id).is_none()
        {
            return self.gather(*origin, binding.inner(), into);
        }
        if self.runner_of(id).is_none() && self.interpreter.object(id).is_record {
            return self.gather_record(id, binding, into);
        }
        let tool = self.own_tool(id);
        into.add(tool, binding);
    }

    /// What a library's call returned, where no model says that it is a tool.
    pub(super) fn gather_foreign(
        &mut self,
        id: ObjectId,
        made: LibraryUse<'a>,
        binding: ToolBinding<'a>,
        into: &mut ToolSet<'a>,
    ) {
        if self.defined_name(made).is_some() && !self.interpreter.has_unresolved_arguments(made) {
            return into.add_delegate(super::candidate::key(made.site), binding.approval);
        }
        // `toolkit.get_tools()`
        let mut owners = self.interpreter.lineage(made).into_iter().filter_map(|call| call.receiver);
        let owner = owners.find(|owner| {
            matches!(owner.kind, Kind::Library(..))
                || owner.objects().any(|id| self.interpreter.is_tool(id) || self.interpreter.is_agent(id))
        });
        if let Some(owner) = owner {
            return self.gather(owner, binding.inner(), into);
        }
        let holds_tools = |value: &Value| {
            value.alternatives().any(|each| {
                matches!(each.kind, Kind::Function(_))
                    || each
                        .object()
                        .is_some_and(|id| self.interpreter.is_tool(id) || self.interpreter.object(id).is_list())
            })
        };
        let inner: Vec<Value> = made.args.values().filter(holds_tools).collect();
        if !inner.is_empty()
            && (made.callee.is_known() || inner.iter().all(|value| matches!(value.kind, Kind::Function(_))))
        {
            return inner
                .into_iter()
                .for_each(|inner| self.gather(inner, ToolBinding { key: binding.key, ..binding.inner() }, into));
        }
        if let Some(table) = made.args.at(0).and_then(Value::object).filter(|id| self.is_tool_table(*id)) {
            return self.gather_table(table, binding, into);
        }
        if made.args.keyword("function").is_some_and(|declaration| declaration.object().is_some()) {
            return self.gather_record(id, binding, into);
        }
        let is_one_tool = !binding.is_whole_list
            && (made.callee.last.starts_with(char::is_uppercase)
                || binding.key.is_some()
                || made.callee.last.to_lowercase().ends_with("tool"));
        if !is_one_tool || self.interpreter.object(id).is_assumed {
            return self.gather_remote(id, binding, into);
        }
        let variable =
            self.interpreter.assigned_name(made.site).filter(|(_, is_whole)| *is_whole).map(|(name, _)| name);
        into.add(
            ToolSpec {
                symbol: variable,
                is_resolved: false,
                ..ToolSpec::new(made.callee.last, ToolKind::LibraryTool, made.site)
            },
            binding,
        );
    }
}
