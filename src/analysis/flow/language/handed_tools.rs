//! Tells the calls that take a list of tools towards a model, or a server towards its tools. A search follows those however much it has spent.

use crate::analysis::flow::budget::Limit;
use crate::analysis::flow::domain::{Args, Closure, FileSpan, Kind, ObjectId, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::flow::program::Program;
use crate::analysis::libraries::AgentKind;
use crate::syntax::ir::{Expr, ExprKind, Function, Stmt, TOP_LEVEL};

/// What every provider's request calls them.
const TOOLS: &str = "tools";
const FEW_OPTIONS: usize = 8;
/// In expressions: a method that lists, adds or describes tools.
const SHORT_METHOD: usize = 32;

impl<'a> Interpreter<'a> {
    /// Whether a call has an argument for tools, alone or among options.
    pub(super) fn gives_tools(&self, closure: &Closure<'a>, args: Args<'a>) -> bool {
        by_name(closure, args).any(|(name, value)| match name {
            _ if is_about_tools(name) => is_some_tools(value),
            _ => self.has_tools(value, !self.is_python(closure.file)),
        })
    }

    fn has_tools(&self, options: Value<'a>, looks_inside: bool) -> bool {
        options.objects().map(|id| self.object(id)).filter(|table| table.is_table()).any(|table| {
            let mut inner =
                table.fields.iter().take(if looks_inside && self.ctx.carries_tools { FEW_OPTIONS } else { 0 });
            table.field(TOOLS).is_some_and(is_some_tools) || inner.any(|inner| self.has_tools(inner.value, false))
        })
    }

    /// Notes an instance or a function that another file's code makes from tools, or from a registry of them.
    pub(super) fn note_equipped(&mut self, maker: &Closure<'a>, args: Args<'a>, result: Value<'a>, site: FileSpan) {
        if site.file != self.root || maker.file == self.root || !self.is_searching() || !self.is_deployed() {
            return;
        }
        if self.gives_tools(maker, args)
            || by_name(maker, args).any(|(name, given)| name.contains("ool") && is_some_tools(given))
        {
            let made = if maker.function.is_constructor() { maker.receiver.unwrap_or_default() } else { result };
            self.output.equipped.push((made, site));
        }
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

    /// Whether a call makes or describes an instance of the project's own tool class, whose fields are its name and its code.
    pub(super) fn makes_tool(&mut self, closure: &Closure<'a>) -> bool {
        let class = closure.receiver.and_then(Value::object).and_then(|id| self.class_of(id));
        self.is_deployed()
            && class.is_some_and(|class| {
                (closure.function.is_constructor() || is_short(closure.function)) && self.is_tool_class(class)
            })
    }

    /// Whether a call is given such an instance or a tool's definition alone, as a registry's method is.
    pub(super) fn is_given_tool(&mut self, args: Args<'a>) -> bool {
        let [given] = args.positional else { return false };
        let Some(id) = given.object().filter(|id| !self.object(*id).is_assumed && self.is_deployed()) else {
            return false;
        };
        let has = |field| self.object(id).field(field).is_some_and(|text| text.constant().is_some());
        (has("name") && has("description")) || self.class_of(id).is_some_and(|class| self.is_tool_class(class))
    }

    pub fn is_tool_class(&mut self, class: ObjectId) -> bool {
        let bases = self.ancestry(class).iter().skip(1);
        bases.filter_map(|id| self.class_definition(*id)).any(|base| Program::is_tool_base(&base.name))
    }

    /// Whether a call is given tools, handles those of its instance, or, below such a call, wraps a function which has them at hand.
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
        let offers_own = || {
            let mut fields =
                closure.receiver.into_iter().flat_map(Value::objects).flat_map(|id| self.object(id).fields.iter());
            fields.any(|field| is_about_tools(field.name))
                && (is_short(closure.function)
                    || (self.budget.spent() < 4 * Limit::SearchSteps.value() && passes_tools(closure.function)))
        };
        self.is_deployed() && (self.gives_tools(closure, args) || (self.ctx.carries_tools && wraps()) || offers_own())
    }

    /// A function that rebuilds any tree, as one that redacts or drops empty entries does, leaves a request its tools.
    pub(super) fn copied_request(&self, closure: &Closure<'a>, args: Args<'a>) -> Option<Value<'a>> {
        // With a second tree, it merges.
        let is_alone = args.values().skip(1).all(Value::is_scalar);
        let request = args.at(0).filter(|request| is_alone && self.has_tools(*request, false))?;
        let (module, function) = (self.module(closure.file), closure.function);
        let (name, given) = (function.name.as_deref()?, &*function.params.first()?.name);
        let mut returns_it = false;
        function.each_statement(&mut |statement| {
            returns_it |= matches!(statement, Stmt::Return(result) if result.is_named(module, given));
        });
        let calls_itself =
            function.has_expr(|expr| matches!(expr, ExprKind::Call(call) if call.callee.is_named(module, name)));
        let names_tools =
            function.has_expr(|expr| matches!(expr, ExprKind::Str(key) | ExprKind::Attr(_, key) if key == TOOLS));
        (returns_it && calls_itself && !names_tools).then_some(request)
    }

    pub(super) fn is_wrapper_call(&self, closure: &Closure<'a>, args: Args<'a>) -> bool {
        let returned = closure.function.returns.as_ref().and_then(|it| it.last_name(self.module(closure.file)));
        returned.is_some_and(is_type_parameter)
            || args.values().any(|value| matches!(value.kind, Kind::Function(_)))
            || self.gives_tools(closure, args)
    }
}

/// Each argument, with its keyword or the name of its parameter.
fn by_name<'a>(closure: &Closure<'a>, args: Args<'a>) -> impl Iterator<Item = (&'a str, Value<'a>)> + use<'a> {
    let params = closure.function.params.iter().map(|param| &*param.name);
    params.zip(args.positional.iter().copied()).chain(args.keywords.iter().copied())
}

/// By convention: `T`, `_T`, `TOptions`.
pub fn is_type_parameter(name: &str) -> bool {
    matches!(name.trim_start_matches('_').as_bytes(), [b'T'] | [b'T', b'A'..=b'Z', b'a'..=b'z', ..])
}

fn is_some_tools(value: Value) -> bool {
    value.objects().next().is_some() || value.alternatives().any(|each| matches!(each.kind, Kind::Gap(_, Some(_))))
}

fn is_short(method: &Function) -> bool {
    let mut size = 0;
    method.each_expr(&mut |_| {
        size += 1;
        size < SHORT_METHOD
    });
    size < SHORT_METHOD
}

pub fn is_about_tools(name: &str) -> bool {
    name.split_at_checked(name.len().saturating_sub(TOOLS.len()))
        .is_some_and(|(_, end)| end.eq_ignore_ascii_case(TOOLS))
}

pub fn passes_tools(function: &Function) -> bool {
    function.has_expr(|expr| match expr {
        ExprKind::Call(call) => call.keywords.iter().any(|(name, _)| name.as_deref().is_some_and(is_about_tools)),
        ExprKind::Object(entries) => entries.iter().any(|(key, _)| key.as_ref().and_then(Expr::as_str) == Some(TOOLS)),
        _ => false,
    })
}
