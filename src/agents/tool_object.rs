//! Tools that are objects: what a library's tool row, or a class, says of each.

use super::explore::Explorer;
use super::holdings::{Held, Holdings};
use super::tool::{ReadyMade, ToolSpec};
use crate::flow::{FUNCTION, Kind, LibraryUse, ObjectId, Value};
use crate::libraries::{LibraryFile, Role, ToolRow};
use crate::vocabulary::ToolKind;

impl<'a> Explorer<'a> {
    /// An object that a library's tool row describes.
    pub(super) fn gather_tool(&mut self, id: ObjectId, made: LibraryUse<'a>, held: Held<'a>, into: &mut Holdings<'a>) {
        let rows = self.machine.tool_rows(id);
        let (approval, threshold) = self.approval_of_tool(id, made, &rows);
        let held = Held { approval: approval.or(held.approval), ..held };
        let function = self.machine.implementation(id);
        let (mut is_container, mut nested) = (false, Holdings::new(into.site, None));
        for (file, row) in &rows {
            let agents = self.machine.select(made, &row.agent);
            let contents = self.settings(id, &row.contains);
            is_container |= !row.agent.is_empty()
                || row.role.is_some()
                || row.opaque
                || (!row.contains.is_empty() && row.effect.is_empty() && function.is_none());
            agents.into_iter().for_each(|agent| self.gather_delegates(agent, into));
            // A tool with an effect of its own runs what it contains, and a mere toolset only offers it.
            let holder = if row.effect.is_empty() { &mut *into } else { &mut nested };
            let outer = holder.library.replace(*file);
            contents.into_iter().for_each(|tools| self.gather(tools, held.inner(), holder));
            holder.library = outer;
            match (row.role, function) {
                (Some(Role::Dispatches), Some(function)) => into.dispatchers.push(function),
                (Some(Role::Lists), Some(function)) => {
                    let listed = self
                        .machine
                        .muted(|machine| machine.call(function, machine.any_args(Value::UNKNOWN), made.site));
                    self.gather(listed, held.inner(), into);
                }
                _ if row.opaque => self.gather_remote(id, held, into),
                _ => {}
            }
        }
        let additions = self.additions(id);
        additions.iter().for_each(|tool| self.gather(Kind::Object(*tool).into(), held.inner(), into));
        if is_container || !additions.is_empty() {
            return self.gather_decorated_methods(id, held, into);
        }
        // `add_tool(tool)`, or a wrapper round a tool or a plugin.
        let is_plain = |explorer: &Self, each: Value| {
            each.object().is_none_or(|id| explorer.machine.class_definition(id).is_some())
        };
        let name = self.machine.tool_name(id);
        if let Some(inner) = function.filter(|function| {
            !function.alternatives().any(|each| is_plain(self, each))
                && rows.iter().all(|(_, row)| row.effect.is_empty())
        }) {
            return self.gather(
                inner,
                Held {
                    key: held.key.or(name).filter(|_| inner.objects().all(|id| self.machine.is_tool(id))),
                    ..held.inner()
                },
                into,
            );
        }
        let tool = ToolSpec { threshold, nested: nested.tools, ..self.tool_spec(id, made, &rows, name, function) };
        into.add(tool, held);
    }

    fn tool_spec(
        &mut self,
        id: ObjectId,
        made: LibraryUse<'a>,
        rows: &[(&'a LibraryFile, &'a ToolRow)],
        name: Option<&'a str>,
        function: Option<Value<'a>>,
    ) -> ToolSpec<'a> {
        let class = self.machine.class_of(id);
        let class_name = class.and_then(|class| self.machine.class_definition(class)).map(|class| &*class.name);
        let closure = function
            .into_iter()
            .flat_map(Value::alternatives)
            .find_map(|each| if let Kind::Function(closure) = each.kind { Some(closure.original()) } else { None });
        let schema_class = function.and_then(Value::object).filter(|id| self.machine.class_definition(*id).is_some());
        let is_decorated = self.machine.object(id).field(FUNCTION).is_some();
        let variable = self
            .machine
            .assigned_name(made.site)
            .filter(|(_, is_whole)| *is_whole && !is_decorated)
            .map(|(name, _)| name);
        let function_name =
            closure.and_then(|closure| closure.function.name.as_deref()).filter(|_| made.callee.is_python);
        let is_ready_made = function.is_none()
            && rows.iter().all(|(_, row)| {
                !row.effect.is_empty() || (row.function.is_empty() && row.methods.is_empty() && row.schema.is_empty())
            });
        let site = match (class.or(schema_class), closure) {
            (Some(class), _) => self.machine.object(class).site,
            (None, Some(closure)) if made.callee.is_python => closure.site(),
            _ => made.site,
        };
        let mut setting = |selectors: fn(&'a ToolRow) -> &'a [crate::libraries::Selector], attributes: &[&'a str]| {
            let given = rows.iter().find_map(|(_, row)| self.machine.selected(made, selectors(row)));
            given.or_else(|| {
                attributes
                    .iter()
                    .filter(|_| class.is_some())
                    .find_map(|name| self.machine.setting(Kind::Object(id).into(), name))
            })
        };
        ToolSpec {
            symbol: variable
                .or(class_name)
                .or(function_name)
                .or(rows.iter().any(|(_, row)| is_ready_made || !row.effect.is_empty()).then_some(made.callee.last)),
            description: setting(|row| &row.description, &["description"])
                .and_then(Value::constant)
                .or(closure.and_then(|closure| closure.function.doc.as_deref())),
            schema: setting(|row| &row.schema, &["args_schema", "schema"])
                .or(schema_class.map(|id| Kind::Object(id).into())),
            is_resolved: is_ready_made
                || schema_class.is_some()
                || function.is_some_and(|function| !function.is_unknown()),
            function: function.filter(|function| schema_class.is_none() && !function.is_unknown()),
            origin: self.machine.object(id).origin.copied(),
            ready_made: rows.iter().copied().map(ReadyMade::of).collect(),
            ..ToolSpec::new(
                name.or(class_name).or(is_ready_made.then_some(made.callee.last)).unwrap_or(""),
                rows.iter().find_map(|(_, row)| row.kind).filter(|_| !is_ready_made).unwrap_or(if is_ready_made {
                    ToolKind::LibraryTool
                } else {
                    ToolKind::Function
                }),
                site,
            )
        }
    }

    /// A class is a tool if its instances are, and otherwise only the shape of a tool's arguments.
    pub(super) fn gather_class(&mut self, class: ObjectId, held: Held<'a>, into: &mut Holdings<'a>) {
        let Some(definition) = self.machine.class_definition(class) else { return };
        let instance = self.machine.muted(|machine| machine.any_instance(class));
        if self.machine.is_tool(instance) || self.runner_of(instance).is_some() {
            return self.gather_object(instance, held.inner(), into);
        }
        let tool = ToolSpec::new(&definition.name, ToolKind::JsonSchema, self.machine.object(class).site);
        into.add(ToolSpec { schema: Some(Kind::Object(class).into()), ..tool }, held);
    }

    fn gather_decorated_methods(&mut self, id: ObjectId, held: Held<'a>, into: &mut Holdings<'a>) {
        if self.machine.class_of(id).is_some() {
            let methods = self.machine.methods_of(Kind::Object(id).into(), id, into.site);
            let decorated = self.machine.entries(methods).into_iter().filter(|(_, method)| method.object().is_some());
            decorated.for_each(|(_, tool)| self.gather(tool, held.inner(), into));
        }
    }

    /// An instance of the project's own class: a plugin of decorated methods, or one tool.
    pub(super) fn gather_instance(&mut self, id: ObjectId, held: Held<'a>, into: &mut Holdings<'a>) {
        let before = into.tools.len();
        self.gather_decorated_methods(id, held, into);
        if into.tools.len() > before {
            return;
        }
        if self.machine.object(id).is_assumed && self.runner_of(id).is_none() {
            into.unseen.insert("some of its tools are only known by their type".to_owned());
            return;
        }
        let tool = self.own_tool(id);
        into.add(tool, held);
    }

    /// What a library's call returned, where no row says that it is a tool.
    pub(super) fn gather_foreign(
        &mut self,
        id: ObjectId,
        made: LibraryUse<'a>,
        held: Held<'a>,
        into: &mut Holdings<'a>,
    ) {
        // `toolkit.get_tools()`
        let mut owners = self.machine.lineage(made).into_iter().filter_map(|call| call.receiver);
        let owner = owners.find(|owner| {
            matches!(owner.kind, Kind::Library(..))
                || owner.objects().any(|id| self.machine.is_tool(id) || self.machine.is_agent(id))
        });
        if let Some(owner) = owner {
            return self.gather(owner, held.inner(), into);
        }
        let holds_tools = |value: &Value| {
            value.alternatives().any(|each| {
                matches!(each.kind, Kind::Function(_))
                    || each.object().is_some_and(|id| self.machine.is_tool(id) || self.machine.object(id).is_list())
            })
        };
        let inner: Vec<Value> = made.args.values().filter(holds_tools).collect();
        if !inner.is_empty()
            && (made.callee.is_known() || inner.iter().all(|value| matches!(value.kind, Kind::Function(_))))
        {
            return inner
                .into_iter()
                .for_each(|inner| self.gather(inner, Held { key: held.key, ..held.inner() }, into));
        }
        if let Some(table) = made.args.at(0).and_then(Value::object).filter(|id| self.is_tool_table(*id)) {
            return self.gather_table(table, held, into);
        }
        let is_one_tool = !held.is_whole_list
            && (made.callee.last.starts_with(char::is_uppercase)
                || held.key.is_some()
                || made.callee.last.to_lowercase().ends_with("tool"));
        if !is_one_tool || self.machine.object(id).is_assumed {
            return self.gather_remote(id, held, into);
        }
        let variable = self.machine.assigned_name(made.site).filter(|(_, is_whole)| *is_whole).map(|(name, _)| name);
        into.add(
            ToolSpec {
                symbol: variable,
                is_resolved: false,
                ..ToolSpec::new(made.callee.last, ToolKind::LibraryTool, made.site)
            },
            held,
        );
    }
}
