//! The native syntax. The parser refuses more than 64 levels of nesting and 128 chained operators,
//! which bounds the recursion here too.

use std::sync::Arc;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ForExpr, ObjectKey, TraversalOperator, UnaryOperator};
use hcl_edit::structure::{Attribute, Body, Structure};
use hcl_edit::template::{Directive, Element, Template};

use super::{BinaryOperator, Block, Entry, Expr, For, Object, Parsed, Step};
use crate::base::document::SyntaxError;
use crate::base::source::SourceFile;
use crate::discover::terraform::value::{Position, Value};

const TOP_LEVEL: [&str; 6] = ["resource ", "data ", "module ", "variable ", "output ", "locals "];

pub fn parse(text: &str, file: Option<&Arc<SourceFile>>) -> Parsed {
    let mut parsed = Parsed::default();
    if (Lowering { file, start: 0 }).file(text, &mut parsed).is_ok() {
        return parsed;
    }
    // One broken block must not hide the others.
    let starts = block_starts(text);
    for (index, &start) in starts.iter().enumerate() {
        let end = starts.get(index + 1).copied().unwrap_or(text.len());
        if let Err(error) = (Lowering { file, start }).file(&text[start..end], &mut parsed) {
            parsed.errors.push(error);
        }
    }
    parsed
}

/// The offsets of the lines that seem to open a top-level block, after 0.
fn block_starts(text: &str) -> Vec<usize> {
    let (mut starts, mut offset, mut in_comment) = (vec![0], 0, false);
    for line in text.split_inclusive('\n') {
        if !in_comment && offset > 0 && line.contains('{') && TOP_LEVEL.iter().any(|word| line.starts_with(word)) {
            starts.push(offset);
        }
        in_comment = (in_comment || line.trim_start().starts_with("/*")) && !line.contains("*/");
        offset += line.len();
    }
    starts
}

/// A template file, or a string of the JSON syntax.
pub fn template(text: &str) -> Option<Expr> {
    Some(Lowering { file: None, start: 0 }.template(&hcl_edit::parser::parse_template(text).ok()?))
}

/// A type constraint, which the JSON syntax writes as a string.
pub fn expression(text: &str) -> Option<Expr> {
    Some(Lowering { file: None, start: 0 }.expression(&hcl_edit::parser::parse_expr(text).ok()?))
}

struct Lowering<'a> {
    file: Option<&'a Arc<SourceFile>>,
    /// Where the parsed text starts in the file.
    start: usize,
}

impl Lowering<'_> {
    fn position(&self, node: &impl Span) -> Option<Position> {
        Some(Position(self.file?.clone(), (self.start + node.span()?.start) as u32))
    }

    fn file(&self, text: &str, parsed: &mut Parsed) -> Result<(), SyntaxError> {
        let body = hcl_edit::parser::parse_body(text)
            .map_err(|error| SyntaxError::new(self.start + error.location().offset(), error.message()))?;
        for structure in &body {
            match structure {
                Structure::Attribute(attribute) => parsed.assignments.push(self.attribute(attribute)),
                Structure::Block(block) => parsed.blocks.push(Block {
                    keyword: block.ident.as_str().to_owned(),
                    labels: block.labels.iter().map(|label| label.as_str().to_owned()).collect(),
                    body: self.body(&block.body, self.position(block)),
                }),
            }
        }
        Ok(())
    }

    fn attribute(&self, attribute: &Attribute) -> Entry {
        Entry {
            key: Expr::text(&attribute.key),
            value: self.expression(&attribute.value),
            position: self.position(attribute),
        }
    }

    fn body(&self, body: &Body, position: Option<Position>) -> Object {
        let mut object = Object { entries: Vec::new(), position };
        for structure in body {
            match structure {
                Structure::Attribute(attribute) => object.entries.push(self.attribute(attribute)),
                Structure::Block(block) => {
                    let label = block.labels.first().map(|label| label.as_str());
                    object.nest(&block.ident, label, self.body(&block.body, self.position(block)));
                }
            }
        }
        object
    }

    fn expression(&self, expression: &Expression) -> Expr {
        let lower = |inner| self.expression(inner);
        match expression {
            Expression::Null(_) => Expr::Constant(Value::Null),
            Expression::Bool(flag) => Expr::Constant(Value::Bool(**flag)),
            Expression::Number(number) => Expr::Constant(number.as_f64().map_or(Value::Null, Value::Number)),
            Expression::String(text) => Expr::text(text),
            Expression::Array(items) => Expr::List(items.iter().map(lower).collect()),
            Expression::Object(object) => {
                let entries = object.iter().map(|(key, value)| Entry {
                    key: match key {
                        ObjectKey::Ident(name) => Expr::text(name),
                        ObjectKey::Expression(key) => lower(key),
                    },
                    value: lower(value.expr()),
                    position: self.position(value.expr()),
                });
                Expr::Object(Object { entries: entries.collect(), position: self.position(expression) })
            }
            Expression::StringTemplate(template) => self.template(template),
            Expression::HeredocTemplate(heredoc) => self.template(&heredoc.template),
            Expression::Parenthesis(inner) => lower(inner.inner()),
            Expression::Variable(name) => Expr::Name(name.as_str().to_owned()),
            Expression::Conditional(choice) => {
                Expr::Conditional(Box::new([&choice.cond_expr, &choice.true_expr, &choice.false_expr].map(lower)))
            }
            Expression::FuncCall(call) => Expr::Call {
                function: call
                    .name
                    .namespace
                    .iter()
                    .chain([&call.name.name])
                    .map(|part| part.as_str())
                    .collect::<Vec<_>>()
                    .join("::"),
                arguments: call.args.iter().map(lower).collect(),
                spreads_last: call.args.expand_final(),
            },
            Expression::Traversal(traversal) => Expr::Traverse(
                Box::new(lower(&traversal.expr)),
                traversal.operators.iter().map(|operator| self.step(operator)).collect(),
            ),
            Expression::UnaryOp(operation) => {
                let (operator, left) = match *operation.operator {
                    UnaryOperator::Neg => (BinaryOperator::Minus, Value::Number(0.0)),
                    UnaryOperator::Not => {
                        let [no, yes] = [false, true].map(|flag| Expr::Constant(Value::Bool(flag)));
                        return Expr::Conditional(Box::new([lower(&operation.expr), no, yes]));
                    }
                };
                Expr::Binary(operator, Box::new([Expr::Constant(left), lower(&operation.expr)]))
            }
            Expression::BinaryOp(operation) => {
                Expr::Binary(*operation.operator, Box::new([&operation.lhs_expr, &operation.rhs_expr].map(lower)))
            }
            Expression::ForExpr(each) => Expr::For(Box::new(self.comprehension(each))),
        }
    }

    fn step(&self, operator: &TraversalOperator) -> Step {
        match operator {
            TraversalOperator::AttrSplat(_) => Step::AttributeSplat,
            TraversalOperator::FullSplat(_) => Step::Splat,
            TraversalOperator::GetAttr(name) => Step::Attribute(name.as_str().to_owned()),
            TraversalOperator::Index(index) => Step::Index(self.expression(index)),
            TraversalOperator::LegacyIndex(index) => Step::Index(Expr::Constant(Value::Number(**index as f64))),
        }
    }

    fn comprehension(&self, each: &ForExpr) -> For {
        For {
            key_name: each.intro.key_var.as_ref().map(|name| name.as_str().to_owned()),
            value_name: each.intro.value_var.as_str().to_owned(),
            collection: self.expression(&each.intro.collection_expr),
            key: each.key_expr.as_ref().map(|key| self.expression(key)),
            value: self.expression(&each.value_expr),
            condition: each.cond.as_ref().map(|condition| self.expression(&condition.expr)),
            groups: each.grouping,
        }
    }

    /// The `~` markers are ignored: they only remove white space, which decides nothing here.
    fn template(&self, template: &Template) -> Expr {
        let element = |element: &Element| match element {
            Element::Literal(text) => Expr::text(text),
            Element::Interpolation(interpolation) => self.expression(&interpolation.expr),
            Element::Directive(directive) => self.directive(directive),
        };
        // A string that is one interpolation is that value, whatever its type.
        template.as_single_element().map_or_else(|| Expr::Template(template.iter().map(element).collect()), element)
    }

    fn directive(&self, directive: &Directive) -> Expr {
        match directive {
            Directive::If(choice) => Expr::Conditional(Box::new([
                self.expression(&choice.if_expr.cond_expr),
                self.template(&choice.if_expr.template),
                choice.else_expr.as_ref().map_or(Expr::text(""), |otherwise| self.template(&otherwise.template)),
            ])),
            Directive::For(each) => {
                let each = &each.for_expr;
                let parts = Expr::For(Box::new(For {
                    key_name: each.key_var.as_ref().map(|name| name.as_str().to_owned()),
                    value_name: each.value_var.as_str().to_owned(),
                    collection: self.expression(&each.collection_expr),
                    key: None,
                    value: self.template(&each.template),
                    condition: None,
                    groups: false,
                }));
                Expr::Call { function: "join".to_owned(), arguments: vec![Expr::text(""), parts], spreads_last: false }
            }
        }
    }
}
