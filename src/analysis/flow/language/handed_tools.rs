//! Tells the calls that take a list of tools towards a model, or a server towards its tools. A search follows those however much it has spent.

use crate::analysis::flow::domain::{Args, Closure, Kind, ObjectId, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::flow::program::Program;
use crate::analysis::libraries::AgentKind;
use crate::syntax::ir::TOP_LEVEL;

/// What every provider's request calls them.
const TOOLS: &str = "tools";
const FEW_OPTIONS: usize = 8;

impl<'a> Interpreter<'a> {
    /// Whether a call has an argument for tools, alone or among options.
    pub(super) fn gives_tools(&self, closure: &Closure<'a>, args: Args<'a>) -> bool {
        let params = closure.function.params.iter().map(|param| &*param.name);
        let mut named = params.zip(args.positional.iter().copied()).chain(args.keywords.iter().copied());
        named.any(|(name, value)| match name {
            _ if name.ends_with("ools") => is_some_tools(value) && name.to_lowercase().ends_with(TOOLS),
            _ => !self.is_python(closure.file) && self.has_tools(value, true),
        })
    }

    fn has_tools(&self, options: Value<'a>, looks_inside: bool) -> bool {
        options.objects().map(|id| self.object(id)).filter(|table| table.is_table()).any(|table| {
            let mut inner =
                table.fields.iter().take(if looks_inside && self.ctx.carries_tools { FEW_OPTIONS } else { 0 });
            table.field(TOOLS).is_some_and(is_some_tools) || inner.any(|inner| self.has_tools(inner.value, false))
        })
    }

    /// The MCP servers of the program's own making that a call is given, alone or in a field.
    pub(super) fn servers_among(&self, args: Args<'a>) -> Vec<ObjectId> {
        let is_server = |id: ObjectId| {
            let mut models = self.object(id).library.into_iter().flat_map(|made| made.callee.agents());
            !self.object(id).is_assumed && models.any(|(_, spec)| spec.kind == AgentKind::McpServer)
        };
        let with_fields =
            |id: ObjectId| self.object(id).fields.iter().flat_map(|field| field.value.objects()).chain([id]);
        let given = args.values().flat_map(Value::objects).flat_map(with_fields);
        given.filter(|id| is_server(*id) && self.is_deployed()).collect()
    }

    /// Whether a call makes an instance of the project's own tool class, whose fields are its name and its code.
    pub(super) fn makes_tool(&mut self, closure: &Closure<'a>) -> bool {
        let class = closure.receiver.and_then(Value::object).and_then(|id| self.class_of(id));
        closure.function.is_constructor() && self.is_deployed() && class.is_some_and(|class| self.is_tool_class(class))
    }

    pub fn is_tool_class(&mut self, class: ObjectId) -> bool {
        let bases = self.ancestry(class).iter().skip(1);
        bases.filter_map(|id| self.class_definition(*id)).any(|base| Program::is_tool_base(&base.name))
    }

    /// Below a call that was given tools, so does one that retries or wraps a function which has them at hand.
    pub(super) fn leads_to_model(&self, closure: &Closure<'a>, args: Args<'a>) -> bool {
        let is_local = |closure: &Closure| {
            closure.receiver.is_none()
                && closure.function.parent != Some(TOP_LEVEL)
                && self.program.concerns_agents(closure.file)
        };
        let wraps = || {
            is_local(closure)
                || args.values().any(|value| matches!(value.kind, Kind::Function(given) if is_local(given)))
        };
        self.is_deployed() && (self.gives_tools(closure, args) || (self.ctx.carries_tools && wraps()))
    }
}

fn is_some_tools(value: Value) -> bool {
    value.objects().next().is_some() || value.alternatives().any(|each| matches!(each.kind, Kind::Gap(_, Some(_))))
}
