//! What tools leave in their caller's variables, a run's context or a graph's state, such as a plan to carry out later.

use crate::analysis::flow::domain::{Args, Closure, FileSpan, Kind, ObjectId, Role, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::flow::language::RUN_CONTEXTS;
use crate::model::facts::Provenance;
use crate::syntax::ir::{Expr, ExprKind, Function, FunctionId, Target, Var, VarId};

enum Changed<'f> {
    Variable(VarId),
    Object(&'f Expr),
}

/// What a function's own code assigns or adds to.
fn changed_by(function: &Function) -> Vec<Changed<'_>> {
    let mut changed = Vec::new();
    function.each_expr(&mut |expr| {
        changed.extend(match &expr.kind {
            ExprKind::Call(call) => match &call.callee.kind {
                ExprKind::Attr(base, name)
                    if matches!(&**name, "push" | "append" | "extend" | "add" | "set" | "update") =>
                {
                    Some(Changed::Object(base))
                }
                _ => None,
            },
            ExprKind::Assign(sides) => match &sides.0 {
                Target::Var(var) => Some(Changed::Variable(*var)),
                Target::Attr(base, _) | Target::Index(base, _) => Some(Changed::Object(base)),
                _ => None,
            },
            _ => None,
        });
        true
    });
    changed
}

impl<'a> Interpreter<'a> {
    /// The project's own object that a run hands to its tools, with its keyword.
    pub(super) fn context_of_run(&self, args: Args<'a>, site: FileSpan) -> Option<(&'a str, Value<'a>)> {
        let options =
            args.positional.iter().skip(1).filter_map(|given| given.object()).filter(|_| !self.is_python(site.file));
        RUN_CONTEXTS.into_iter().find_map(|name| {
            let given = args.keyword(name).or_else(|| options.clone().find_map(|id| self.object(id).field(name)))?;
            given.object().map(|_| (name, given))
        })
    }

    /// A search leaves tools to their own runs, except for those that write to what the code which runs them can read.
    pub(super) fn run_collecting_tools(&mut self, tools: &[Value<'a>], context: Option<Value<'a>>, site: FileSpan) {
        if !self.ctx.is_entry || self.is_thorough() || !self.is_deployed() {
            return;
        }
        self.functions_of(tools).into_iter().for_each(|function| self.run_collecting(function, context, site));
    }

    /// What those of the tools that make a `Command` return.
    pub fn commands_of(&mut self, tools: &[Value<'a>], site: FileSpan) -> Vec<Value<'a>> {
        let mut functions = self.functions_of(tools);
        functions.retain(|tool| {
            let (module, function) = (self.module(tool.original().file), tool.original().function);
            function.has_expr(
                |expr| matches!(expr, ExprKind::Call(call) if call.callee.last_name(module) == Some("Command")),
            )
        });
        functions.into_iter().map(|tool| self.run_for_caller(tool, None, site)).collect()
    }

    fn functions_of(&mut self, tools: &[Value<'a>]) -> Vec<&'a Closure<'a>> {
        let lists = tools.iter().filter(|list| list.objects().next().is_some());
        let entries: Vec<_> = lists.flat_map(|list| self.entries(*list)).collect();
        let functions =
            entries.into_iter().flat_map(|(_, tool)| tool.alternatives()).filter_map(|tool| match tool.object() {
                Some(id) if self.is_tool(id) => self.implementation(id),
                Some(id) => self.object(id).field("execute"),
                None => Some(tool),
            });
        functions
            .filter_map(|each| if let Kind::Function(function) = each.kind { Some(function) } else { None })
            .collect()
    }

    fn run_collecting(&mut self, tool: &'a Closure<'a>, context: Option<Value<'a>>, site: FileSpan) {
        let written =
            if tool.original().file == site.file { self.outer_variables_written(tool.original()) } else { Vec::new() };
        let context = context.and_then(|context| Some((context, self.context_parameter(tool.original())?)));
        if written.is_empty() && context.is_none() {
            return;
        }
        let mut held: Vec<ObjectId> = context.iter().flat_map(|(context, _)| context.objects()).collect();
        held.extend(held.clone().into_iter().flat_map(|id| self.object(id).values()).flat_map(Value::objects));
        for (function, slot) in written {
            let mut frames = std::iter::successors(Some(tool.original().frame), |frame| self.heap.frame(*frame).parent);
            let frame = frames.find(|frame| self.heap.frame(*frame).function == function);
            held.extend(frame.into_iter().flat_map(|frame| self.heap.slot(frame, slot).objects()));
        }
        held.into_iter().for_each(|id| self.stack.history.collected.push((id, self.object(id).clone())));
        self.run_for_caller(tool, context, site);
    }

    /// Runs a tool only for the values that it leaves. `context` has the position of its parameter.
    fn run_for_caller(
        &mut self,
        tool: &'a Closure<'a>,
        context: Option<(Value<'a>, usize)>,
        site: FileSpan,
    ) -> Value<'a> {
        let arguments = self.source(Provenance::Model, site, "tool call");
        let arguments = self.uncertain(self.in_role(arguments, Role::Arguments));
        let mut given = Vec::new();
        if let Some((context, position)) = context {
            let wrapper = self.table(site);
            RUN_CONTEXTS.into_iter().for_each(|name| self.put(wrapper, name, context));
            given.resize(position, arguments);
            given.push(Kind::Object(wrapper).into());
        }
        self.muted(|interpreter| interpreter.call_closure(tool, interpreter.pack(&given, &[], arguments), site))
    }

    /// The position of the parameter from which a tool that changes something takes the run's context.
    fn context_parameter(&self, tool: &Closure<'a>) -> Option<usize> {
        let module = self.module(tool.file);
        let takes = |parameter: &str| {
            tool.function.has_expr(|expr| {
                matches!(expr, ExprKind::Attr(base, name) if RUN_CONTEXTS.contains(&&**name) && base.is_named(module, parameter))
            })
        };
        let position = tool.function.params.iter().position(|param| takes(&param.name))?;
        changed_by(tool.function).iter().any(|changed| !matches!(changed, Changed::Variable(_))).then_some(position)
    }

    fn outer_variables_written(&self, tool: &Closure<'a>) -> Vec<(FunctionId, u32)> {
        let written = changed_by(tool.function).into_iter().filter_map(|changed| match changed {
            Changed::Variable(var) | Changed::Object(&Expr { kind: ExprKind::Var(var), .. }) => Some(var),
            Changed::Object(_) => None,
        });
        let module = self.module(tool.file);
        let outer = written.filter_map(|var| match module.vars[var as usize] {
            Var::Local { function, slot }
                if tool.function.captures.contains(&(function, slot))
                    && module.function(function).locals[slot as usize].imports.is_empty() =>
            {
                Some((function, slot))
            }
            _ => None,
        });
        outer.collect()
    }

    /// What a later request does with a stored plan is that request's decision, and not the agent's.
    pub fn forget_collected(&mut self) {
        for (id, before) in std::mem::take(&mut self.stack.history.collected).into_iter().rev() {
            let object = self.object_mut(id);
            (object.items, object.fields, object.likenesses) = (before.items, before.fields, before.likenesses);
            object.version += 1;
        }
    }
}
