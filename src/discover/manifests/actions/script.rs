//! The outputs of a `github-script` step, which often decide what a comment starts.
//!
//! The evaluator of code knows nothing of an event, so the script's top level is run here on the workflow's values.

use std::collections::BTreeMap;

use github_actions_expressions::Evaluation;
use rustc_hash::FxHashMap;

use super::expression::Lookup;
use super::value::{self, OUTSIDER, Shape, Value};
use crate::base::source::{FileKind, HOLE, SourceFile};
use crate::syntax::ir::{Call, Comparison, Expr, ExprKind, Module, Operator, Stmt, Target};

const SET_OUTPUT: &str = "core.setOutput";
/// Stands for what an expression of the workflow puts into the script.
const UNKNOWN: &str = "__unknown";
/// A script's names for the workflow's contexts.
const CONTEXTS: [(&str, &str); 5] = [
    ("process.env.", "env."),
    ("context.payload.", "github.event."),
    ("context.eventName", "github.event_name"),
    ("context.actor", "github.actor"),
    ("context.repo.owner", "github.repository_owner"),
];

/// `None` if an output may be set where this does not look.
pub fn outputs(script: &str, lookup: Lookup) -> Option<BTreeMap<String, Value>> {
    let file = SourceFile::new("script.js", FileKind::JavaScript, script.replace([HOLE, OUTSIDER], UNKNOWN));
    let module = script.contains(SET_OUTPUT).then(|| crate::syntax::lower::lower(&file))?;
    let (top, inner) = module.functions.split_first()?;
    if !module.losses.is_empty() || inner.iter().any(|function| file.code()[function.span.range()].contains(SET_OUTPUT))
    {
        return None;
    }
    let mut run =
        Run { code: file.code(), module: &module, lookup, variables: FxHashMap::default(), outputs: BTreeMap::new() };
    run.block(&top.body, None);
    Some(run.outputs)
}

struct Run<'a> {
    code: &'a str,
    module: &'a Module,
    lookup: Lookup<'a>,
    variables: FxHashMap<&'a str, Value>,
    outputs: BTreeMap<String, Value>,
}

/// The value after an assignment that happens only if `condition` holds.
fn assigned(before: Option<&Value>, value: Value, condition: Option<&Value>) -> Value {
    let Some(condition) = condition else { return value };
    let doubt = if condition.is_from_event { condition.doubt } else { Some("it depends on what a script decides") };
    let value = before.unwrap_or(&Value::null()).either(&value);
    Value { doubt: value.doubt.or(doubt), ..value }
}

impl Run<'_> {
    /// `condition` is what decides whether the block is reached, unless it surely is. Returns whether it surely leaves.
    fn block(&mut self, block: &[Stmt], condition: Option<&Value>) -> bool {
        let mut condition = condition.cloned();
        for statement in block {
            match statement {
                Stmt::Expr(expr) => self.statement(expr, condition.as_ref()),
                Stmt::Return(_) | Stmt::Raise(_) | Stmt::Break | Stmt::Continue => return true,
                Stmt::If { arms, otherwise } => {
                    let (mut undecided, mut may_leave) = (None::<Value>, false);
                    let last = [(Value::from(true), otherwise)];
                    let tests: Vec<_> = arms.iter().map(|(test, body)| (self.value(test), body)).chain(last).collect();
                    for (test, body) in tests.into_iter().filter(|(test, _)| test.truth() != Some(false)) {
                        let is_last = test.truth() == Some(true);
                        undecided = if is_last { undecided } else { Some(test) };
                        may_leave |= self.block(body, undecided.as_ref().or(condition.as_ref()));
                        if is_last {
                            break;
                        }
                    }
                    match undecided {
                        None if may_leave => return true,
                        Some(test) if may_leave => condition = Some(test),
                        _ => {}
                    }
                }
                Stmt::Loop(repeated) => _ = self.block(&repeated.body, Some(&Value::unknown())),
                Stmt::Breakable(body) => _ = self.block(body, Some(&Value::unknown())),
                Stmt::Try { body, handlers, finally } => {
                    for block in [body].into_iter().chain(handlers.iter().map(|handler| &handler.body)).chain([finally])
                    {
                        self.block(block, Some(&Value::unknown()));
                    }
                }
                Stmt::Import(..) => {}
            }
        }
        false
    }

    fn statement(&mut self, expr: &Expr, condition: Option<&Value>) {
        match &expr.kind {
            ExprKind::Assign(assignment) => {
                if let (Target::Var(variable), value) = &**assignment {
                    let name = self.module.var_name(*variable);
                    let before = self.variables.get(name);
                    let value = assigned(before, self.value(value), condition.filter(|_| before.is_some()));
                    self.variables.insert(name, value);
                }
            }
            ExprKind::Call(call) if self.code[call.callee.span.range()] == *SET_OUTPUT && call.args.len() == 2 => {
                let (name, value) = (self.value(&call.args[0]).text().to_lowercase(), self.value(&call.args[1]));
                // Every output is text.
                let value = match value.shape {
                    Shape::Known(_) => (&*value.text()).into(),
                    _ if value.is_from_event => Value::depending_on(&[value]),
                    _ => Value::doubted("it depends on what a script decides"),
                };
                self.outputs.insert(name.clone(), assigned(self.outputs.get(&name), value, condition));
            }
            _ => {}
        }
    }

    fn value(&self, expr: &Expr) -> Value {
        let values = |exprs: &[Expr]| exprs.iter().map(|expr| self.value(expr)).collect::<Vec<_>>();
        match &expr.kind {
            ExprKind::None => Value::null(),
            ExprKind::Bool(flag) => (*flag).into(),
            ExprKind::Str(text) if !text.contains(UNKNOWN) => (&**text).into(),
            ExprKind::Template(parts) => Value::joined(&values(parts)),
            ExprKind::Var(variable) => {
                self.variables.get(self.module.var_name(*variable)).cloned().unwrap_or_else(Value::unknown)
            }
            ExprKind::Attr(..) => self.context(expr).unwrap_or_else(Value::unknown),
            ExprKind::List(items) => {
                let known = |value: Value| if let Shape::Known(known) = value.shape { Some(known) } else { None };
                let items: Option<Vec<Evaluation>> = values(items).into_iter().map(known).collect();
                items.map_or_else(Value::unknown, |items| Shape::Known(Evaluation::Array(items)).into())
            }
            ExprKind::Not(inner) => self.value(inner).negated(),
            ExprKind::Chain(Operator::And, parts) => {
                values(parts).into_iter().reduce(Value::and).unwrap_or_else(Value::unknown)
            }
            ExprKind::Chain(Operator::Or | Operator::Coalesce, parts) => {
                values(parts).into_iter().reduce(Value::or).unwrap_or_else(Value::unknown)
            }
            ExprKind::Compare(Comparison::Equal, sides) => {
                self.value(&sides[0]).test(&self.value(&sides[1]), value::equals)
            }
            ExprKind::Call(call) => self.method(call),
            _ => Value::unknown(),
        }
    }

    fn method(&self, call: &Call) -> Value {
        let ExprKind::Attr(receiver, method) = &call.callee.kind else { return Value::unknown() };
        let (receiver, argument) =
            (self.value(receiver), call.args.first().map_or_else(Value::null, |it| self.value(it)));
        match &**method {
            "includes" => receiver.test(&argument, value::contains),
            "startsWith" => receiver.test(&argument, value::starts_with),
            "endsWith" => receiver.test(&argument, value::ends_with),
            // Every test here ignores case.
            "toLowerCase" | "toString" | "trim" => receiver,
            _ => Value::depending_on(&[receiver, argument]),
        }
    }

    fn context(&self, expr: &Expr) -> Option<Value> {
        let written = self.code[expr.span.range()].replace('?', "");
        let path =
            CONTEXTS.iter().find_map(|(name, context)| Some(format!("{context}{}", written.strip_prefix(name)?)))?;
        Some((self.lookup)(&path.to_lowercase().split('.').map(str::to_owned).collect::<Vec<_>>()))
    }
}
