//! Evaluates `${{ }}` expressions and conditions.

use github_actions_expressions::call::{Call, Function};
use github_actions_expressions::op::{BinExpr, BinOp};
use github_actions_expressions::{Evaluation, Expr, SpannedExpr};

use super::value::{self, Shape, Value};
use crate::base::document::Node;

/// GitHub refuses a longer one.
const LONGEST_EXPRESSION: usize = 21_000;

/// Gives the value of a context, by its names in lower case.
pub type Lookup<'a> = &'a dyn Fn(&[String]) -> Value;

/// A value of the workflow, with its expressions filled in.
pub fn expand(node: &Node, lookup: Lookup) -> Value {
    match (node.text(), node.number()) {
        (Some(text), _) => expand_text(text, lookup),
        (_, Some(number)) => Shape::Known(Evaluation::Number(number)).into(),
        _ if node.is_true() || node.is_false() => node.is_true().into(),
        _ => Value::null(),
    }
}

fn expand_text(mut text: &str, lookup: Lookup) -> Value {
    let mut parts = Vec::new();
    while let Some((before, rest)) = text.split_once("${{") {
        let mut is_quoted = false;
        let mut letters = rest.char_indices().filter(|(_, letter)| {
            is_quoted ^= *letter == '\'';
            !is_quoted
        });
        let Some((end, _)) = letters.find(|(at, _)| rest[*at..].starts_with("}}")) else { break };
        parts.extend((!before.is_empty()).then(|| before.into()));
        parts.push(evaluate_text(&rest[..end], lookup));
        text = &rest[end + 2..];
    }
    parts.extend((!text.trim_end_matches('\n').is_empty()).then(|| text.into()));
    Value::joined(&parts)
}

/// The `if` of a job or a step. Text around an expression makes it a string, which is always true.
pub fn condition(holder: &Node, lookup: Lookup) -> Value {
    let Some(node) = holder.get("if") else { return true.into() };
    match node.text().map(str::trim) {
        Some(text) if !text.contains("${{") => evaluate_text(text, lookup),
        Some(text) => expand_text(text, lookup),
        None => expand(node, lookup),
    }
}

fn evaluate_text(text: &str, lookup: Lookup) -> Value {
    match Some(text).filter(|text| text.len() <= LONGEST_EXPRESSION).map(Expr::parse) {
        Some(Ok(expression)) => evaluate(&expression, lookup),
        _ => Value::doubted("an expression on the way could not be parsed"),
    }
}

fn evaluate(expression: &Expr, lookup: Lookup) -> Value {
    match expression {
        Expr::Literal(_) => expression.consteval().map_or_else(Value::unknown, |value| Shape::Known(value).into()),
        Expr::Context(context) => member(&context.parts, lookup),
        Expr::Call(call) => function(call, lookup),
        Expr::UnExpr { expr, .. } => evaluate(expr, lookup).negated(),
        Expr::BinExpr(BinExpr { lhs, op, rhs }) => {
            let (left, right) = (evaluate(lhs, lookup), evaluate(rhs, lookup));
            match op {
                BinOp::And => left.and(right),
                BinOp::Or => left.or(right),
                BinOp::Eq => left.test(&right, value::equals),
                BinOp::Neq => left.test(&right, value::equals).negated(),
                BinOp::Gt => left.test(&right, |left, right| left.sema() > right.sema()),
                BinOp::Ge => left.test(&right, |left, right| left.sema() >= right.sema()),
                BinOp::Lt => left.test(&right, |left, right| left.sema() < right.sema()),
                BinOp::Le => left.test(&right, |left, right| left.sema() <= right.sema()),
            }
        }
        Expr::Identifier(name) => lookup(&[name.as_str().to_lowercase()]),
        Expr::Star | Expr::Index(_) => Value::unknown(),
    }
}

fn member(parts: &[SpannedExpr], lookup: Lookup) -> Value {
    let name = |part: &SpannedExpr| match &**part {
        Expr::Identifier(name) => name.as_str().to_lowercase(),
        Expr::Index(index) => evaluate(index, lookup).text().to_lowercase(),
        _ => "*".to_owned(),
    };
    match parts.split_first() {
        Some((head, _)) if !matches!(&**head, Expr::Identifier(_)) => Value::depending_on(&[evaluate(head, lookup)]),
        _ => lookup(&parts.iter().map(name).collect::<Vec<_>>()),
    }
}

fn function(call: &Call, lookup: Lookup) -> Value {
    let arguments: Vec<Value> = call.args.iter().map(|argument| evaluate(argument, lookup)).collect();
    match (&call.func, &arguments[..]) {
        (Function::Contains, [whole, part]) => whole.test(part, value::contains),
        (Function::StartsWith, [whole, part]) => whole.test(part, value::starts_with),
        (Function::EndsWith, [whole, part]) => whole.test(part, value::ends_with),
        (Function::Always | Function::Success, _) => true.into(),
        (Function::FromJSON, [Value { shape: Shape::Known(text), .. }]) => {
            let parsed = serde_json::from_str::<serde_json::Value>(&text.sema().to_string()).ok();
            parsed.and_then(|json| json.try_into().ok()).map_or_else(Value::unknown, |value| Shape::Known(value).into())
        }
        (Function::ToJSON | Function::Join, [only @ Value { shape: Shape::Known(Evaluation::Null), .. }, ..]) => {
            only.clone()
        }
        (Function::Format, [template, values @ ..]) => format(&template.text(), values),
        (Function::Case, [cases @ .., otherwise]) => {
            cases.rchunks_exact(2).fold(otherwise.clone(), |later, case| match case[0].truth() {
                Some(true) => case[1].clone(),
                Some(false) => later,
                None => case[1].either(&later),
            })
        }
        _ => Value::depending_on(&arguments),
    }
}

fn format(template: &str, values: &[Value]) -> Value {
    let mut pieces = template.split('{');
    let first = Value::from(pieces.next().unwrap_or_default());
    let filled = |piece: &str| {
        let value = piece
            .split_once('}')
            .and_then(|(index, rest)| Some([values.get(index.parse::<usize>().ok()?)?.clone(), rest.into()]));
        value.unwrap_or_else(|| [if piece.is_empty() { "{" } else { "" }.into(), (&*piece.replace("}}", "}")).into()])
    };
    let parts: Vec<Value> =
        [first].into_iter().chain(pieces.flat_map(filled)).filter(|part| !part.text().is_empty()).collect();
    Value::joined(&parts)
}
