//! Tools that are plain data: JSON schemas, object literals, and the project's own tool classes.

use super::explore::Explorer;
use super::spec::ToolSpec;
use super::tool_set::{KNOWN_AT_RUN_TIME, ToolBinding, ToolSet, UNNAMED};
use crate::analysis::flow::{Kind, ObjectId, Value};
use crate::base::vocabulary::ToolKind;

/// The keys under which providers nest one tool's declaration, and a list of them.
const DECLARATIONS: [&str; 4] = ["function", "toolSpec", "definition", "custom"];
const LISTS: [&str; 3] = ["tools", "function_declarations", "functionDeclarations"];
const SCHEMAS: [&str; 6] =
    ["parameters", "input_schema", "inputSchema", "schema", "args_schema", "parametersJsonSchema"];
const NAMES: [&str; 4] = ["name", "toolName", "tool_name", "Name"];
const APPROVAL_FLAGS: [&str; 2] = ["needsApproval", "requireApproval"];
/// The names under which a project's own tool keeps its code.
const RUNNERS: [&str; 13] = [
    "execute", "handler", "run", "_run", "call", "invoke", "__call__", "func", "fn", "function", "callback", "forward",
    "arun",
];

impl<'a> Explorer<'a> {
    /// Whether a table is one tool, and not a table of them.
    pub(super) fn is_tool_table(&self, id: ObjectId) -> bool {
        let table = self.interpreter.object(id);
        let is_text = |key| {
            table.field(key).is_some_and(|value: Value| {
                value.objects().all(|id| !self.interpreter.is_tool(id) && !self.interpreter.object(id).is_table())
                    && !matches!(value.kind, Kind::Function(_))
            })
        };
        table.is_table()
            && (is_text("name")
                || is_text("type")
                || is_text("description")
                || (table.field("execute").is_some() && SCHEMAS.iter().any(|key| table.field(key).is_some()))
                || DECLARATIONS.iter().any(|key| table.field(key).is_some_and(|inner| inner.object().is_some())))
    }

    pub(super) fn gather_table(&mut self, id: ObjectId, binding: ToolBinding<'a>, into: &mut ToolSet<'a>) {
        let table = self.interpreter.object(id).clone();
        if let Some(list) = LISTS.iter().find_map(|key| table.field(key)).filter(|_| table.field("name").is_none()) {
            return self.gather(list, binding.inner(), into);
        }
        if self.gather_copy(id, binding, into) {
            return;
        }
        if !self.is_tool_table(id) {
            for (key, tool) in self.interpreter.entries(Kind::Object(id).into()) {
                match (key, tool.object().map(|id| self.interpreter.object(id))) {
                    // `{ googleSearch: {} }`
                    (Some(name), Some(settings)) if settings.is_table() && settings.len() == 0 && !settings.is_open => {
                        self.gather_named(name, table.site, binding.inner(), into)
                    }
                    (None, _) if !table.fields.is_empty() => self.gather_unkeyed(tool, binding.inner(), into),
                    _ => self.gather(tool, ToolBinding { key, ..binding.inner() }, into),
                }
            }
            return;
        }
        let whole = Value::from(Kind::Object(id));
        let declaration = DECLARATIONS
            .iter()
            .find_map(|key| table.field(key).filter(|inner| inner.object().is_some()))
            .unwrap_or(whole);
        let name = self.interpreter.setting(declaration, "name");
        let kind = table
            .field("type")
            .and_then(Value::constant)
            .filter(|kind| !matches!(*kind, "function" | "custom" | "object"));
        if kind == Some("mcp") {
            return self.gather_servers(whole, into);
        }
        let origin = table.origin.copied().filter(|origin| self.is_origin(*origin, name, id));
        let mut names: Vec<&str> = name.into_iter().flat_map(Value::constants).collect();
        // Such a constant is only what a name that is not known falls back to.
        let is_fallback =
            names.contains(&"") || name.is_some_and(|name| name.alternatives().any(|it| it.gap().is_some()));
        if is_fallback && !names.is_empty() && binding.key.is_none() && origin.is_none() {
            into.unresolved.insert(KNOWN_AT_RUN_TIME.to_owned());
        }
        // A declaration may take its name from its function.
        if name.is_none()
            && binding.key.is_none()
            && let Some(Kind::Function(runner)) =
                declaration.object().and_then(|id| self.runner_of(id)).map(|runner| runner.kind)
        {
            names.extend(runner.original().function.name.as_deref());
        }
        if let Some(kind) = kind.filter(|_| origin.is_none() && self.runner_of(id).is_none()) {
            return self.gather_named(kind, table.site, ToolBinding { key: names.first().copied(), ..binding }, into);
        }
        if names.is_empty() && binding.key.is_none() {
            let source =
                name.into_iter().chain(table.origin.copied()).find(|value| !value.is_unknown()).unwrap_or_default();
            return self.gather(source, binding.inner(), into);
        }
        let symbol = self.interpreter.assigned_name(table.site).filter(|(_, is_whole)| *is_whole).map(|(name, _)| name);
        let declared = ToolSpec {
            symbol,
            description: self.interpreter.setting(declaration, "description").and_then(Value::constant),
            schema: SCHEMAS.iter().find_map(|key| self.interpreter.setting(declaration, key)),
            function: self.runner_of(id).or_else(|| self.runner_of(declaration.object()?)),
            approval: APPROVAL_FLAGS
                .iter()
                .find_map(|key| table.field(key))
                .and_then(|flag| self.approval_flag(flag, table.site).0),
            origin,
            ..ToolSpec::new("", ToolKind::JsonSchema, table.site)
        };
        for name in if names.is_empty() { vec![""] } else { names } {
            let tool = self
                .with_origin(ToolSpec { name, is_resolved: declared.function.is_some(), ..declared.clone() }, binding);
            into.add(tool, binding);
        }
    }

    /// `{ ...tool, execute }` is that tool with other code, or another flag for approval. Returns whether the table is such a copy.
    fn gather_copy(&mut self, id: ObjectId, binding: ToolBinding<'a>, into: &mut ToolSet<'a>) -> bool {
        let table = self.interpreter.object(id);
        let is_tool = |id: &ObjectId| self.interpreter.is_tool(*id);
        let originals: Vec<ObjectId> = table.items.iter().flat_map(|item| item.objects()).filter(is_tool).collect();
        let holds_tools = table.fields.iter().any(|field| field.value.objects().any(|id| is_tool(&id)));
        if originals.is_empty() || holds_tools || binding.is_whole_list {
            return false;
        }
        let (site, flag) = (table.site, APPROVAL_FLAGS.iter().find_map(|key| table.field(key)));
        let runner = self.runner_of(id);
        if runner.is_none() && flag.is_none() {
            return false;
        }
        let mut copied = ToolSet::new(into.site, into.library);
        originals.into_iter().for_each(|original| self.gather_object(original, binding, &mut copied));
        for tool in copied.tools {
            let approval = flag.map_or(tool.approval, |flag| self.approval_flag(flag, site).0);
            let (function, is_resolved) = (runner.or(tool.function), runner.is_some() || tool.is_resolved);
            into.add(ToolSpec { function, is_resolved, approval, ..tool }, binding);
        }
        into.unresolved.extend(copied.unresolved);
        true
    }

    /// An entry whose key was lost is a tool only if it has a name of its own.
    fn gather_unkeyed(&mut self, tool: Value<'a>, binding: ToolBinding<'a>, into: &mut ToolSet<'a>) {
        let first = into.tools.len();
        self.gather(tool, binding, into);
        for tool in into.tools.split_off(first.min(into.tools.len())) {
            if tool.name != UNNAMED && !RUNNERS.contains(&tool.name) {
                into.tools.push(tool);
            } else if tool.closures().next().is_none() || into.tools.iter().all(|known| known.site != tool.site) {
                into.unresolved.insert(KNOWN_AT_RUN_TIME.to_owned());
            }
        }
    }

    /// A declaration that is held in an instance of some class. The class's name is not the tool's.
    pub(super) fn gather_record(&mut self, id: ObjectId, binding: ToolBinding<'a>, into: &mut ToolSet<'a>) {
        let whole = Value::from(Kind::Object(id));
        let declaration = DECLARATIONS.iter().find_map(|key| self.interpreter.setting(whole, key)).unwrap_or(whole);
        let name = self.interpreter.setting(declaration, "name");
        if name.is_none() && declaration.object() == Some(id) {
            let tool = self.own_tool(id);
            return into.add(tool, binding);
        }
        let schema = SCHEMAS.iter().find_map(|key| self.interpreter.setting(declaration, key));
        for name in name.unwrap_or_default().alternatives() {
            match name.constant().or(binding.key) {
                Some(name) => {
                    let tool = ToolSpec::new(name, ToolKind::JsonSchema, self.interpreter.object(id).site);
                    into.add(ToolSpec { schema, is_resolved: false, ..tool }, binding);
                }
                None => _ = into.unresolved.insert(KNOWN_AT_RUN_TIME.to_owned()),
            }
        }
    }

    /// Whether a schema was made from this object or function, and not merely while it was at hand.
    fn is_origin(&mut self, origin: Value<'a>, name: Option<Value<'a>>, schema: ObjectId) -> bool {
        let site = self.interpreter.object(schema).site;
        let Some(name) = name.and_then(|name| name.constants().next()) else { return false };
        let own = self.interpreter.muted(|interpreter| interpreter.member(origin, "name", site));
        own.constants().any(|own| own == name)
            || origin.object().is_some_and(|id| self.runner_of(id).is_some() || self.interpreter.is_tool(id))
    }

    /// A declaration takes its place and its code from what it was made from.
    pub(super) fn with_origin(&mut self, tool: ToolSpec<'a>, binding: ToolBinding<'a>) -> ToolSpec<'a> {
        let Some(origin) = tool.origin.filter(|_| tool.function.is_none()) else { return tool };
        let mut found = ToolSet::new(tool.site, None);
        self.gather(origin, binding.inner(), &mut found);
        match found.tools.into_iter().next() {
            Some(source) => ToolSpec {
                name: tool.name,
                kind: tool.kind,
                schema: tool.schema.or(source.schema),
                description: tool.description.or(source.description),
                ..source
            },
            None => tool,
        }
    }

    /// The method or field that a project's own tool object is run by.
    pub(super) fn runner_of(&mut self, id: ObjectId) -> Option<Value<'a>> {
        let is_code = |value: &Value| {
            value
                .alternatives()
                .any(|each| matches!(each.kind, Kind::Function(closure) if !closure.function.is_abstract))
        };
        RUNNERS.iter().find_map(|name| self.interpreter.setting(Kind::Object(id).into(), name).filter(is_code))
    }

    pub(super) fn has_abstract_runner(&mut self, class: ObjectId) -> bool {
        let runner = RUNNERS.iter().find_map(|name| self.interpreter.class_attribute(class, name));
        runner.is_some_and(|runner| matches!(runner.kind, Kind::Function(closure) if closure.function.is_abstract))
    }

    /// The name that a project's own tool, or its class, gives itself.
    pub(super) fn own_name(&mut self, instance: ObjectId) -> Option<&'a str> {
        let holders = [Some(instance), self.interpreter.class_of(instance)].into_iter().flatten();
        let mut places = holders.flat_map(|holder| NAMES.map(|key| (Value::from(Kind::Object(holder)), key)));
        places
            .find_map(|(holder, key)| self.interpreter.setting(holder, key)?.constants().find(|name| !name.is_empty()))
    }

    pub(super) fn own_tool(&mut self, instance: ObjectId) -> ToolSpec<'a> {
        let value = Value::from(Kind::Object(instance));
        let class = self.interpreter.class_of(instance).unwrap_or(instance);
        let class_name = self.interpreter.class_definition(class).map_or("", |class| &*class.name);
        let name = self.own_name(instance);
        let function = self.runner_of(instance);
        // A class that only holds a function stands for many tools, which are told apart by where they are made.
        let holds_function = self
            .interpreter
            .object(instance)
            .entries()
            .iter()
            .any(|(_, field)| matches!(field.kind, Kind::Function(_)));
        ToolSpec {
            symbol: Some(class_name).filter(|_| !holds_function),
            description: self.interpreter.setting(value, "description").and_then(Value::constant),
            is_resolved: function.is_some(),
            function,
            ..ToolSpec::new(
                name.unwrap_or(class_name),
                ToolKind::Function,
                self.interpreter.object(if holds_function { instance } else { class }).site,
            )
        }
    }
}
