//! Expressions. Where an unknown chooses, the result keeps every alternative.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::collections::{index, members};
use super::{Evaluated, Evaluator, Frame, Invalid, WEIGHT_READ_PER_STEP, beyond_limits};
use crate::discover::terraform::syntax::{BinaryOperator, Expr, For, Nested, Object, Step};
use crate::discover::terraform::value::{Entries, Origin, Value};

/// Counts through references too: a local that reads a local is one level deeper.
const MAX_DEPTH: usize = 400;

/// The body of a block that is written once, in either syntax.
pub fn only_block(expr: &Expr) -> Option<&Object> {
    match expr {
        Expr::Object(body) => Some(body),
        Expr::List(items) => only_block(items.first()?),
        Expr::Blocks(blocks) if let Some(Nested::Static(body)) = blocks.first() => Some(body),
        _ => None,
    }
}

impl Evaluator<'_> {
    /// Evaluates where no `try` can catch an error.
    pub(super) fn settle(&mut self, expr: &Expr, frame: &mut Frame) -> Value {
        self.evaluate(expr, frame).unwrap_or_else(|Invalid| Value::opaque("an invalid expression"))
    }

    pub(super) fn evaluate(&mut self, expr: &Expr, frame: &mut Frame) -> Evaluated {
        if let Expr::Constant(value) = expr {
            return Ok(self.read(value.clone()));
        }
        if !self.budget.spend(1) || self.depth >= MAX_DEPTH {
            self.budget.is_cut_short = true;
            return Ok(beyond_limits());
        }
        self.depth += 1;
        let value = match expr {
            Expr::Constant(value) => Ok(value.clone()),
            Expr::Name(name) => self.reference(name, &[], frame),
            Expr::Traverse(base, steps) => match &**base {
                Expr::Name(name) => self.reference(name, steps, frame),
                _ => self.evaluate(base, frame).and_then(|value| self.traverse(value, steps, frame)),
            },
            Expr::Template(parts) => self.all(parts, frame).map(|parts| {
                self.budget.spend(parts.iter().map(Value::weight).sum());
                Value::concatenate(parts)
            }),
            Expr::List(items) => self.all(items, frame).map(Value::from_iter),
            Expr::Object(object) => self.object(object, frame, Self::evaluate),
            Expr::Blocks(blocks) => {
                self.budget.spend(blocks.len());
                Ok(blocks.iter().flat_map(|nested| self.nested(nested, frame)).collect())
            }
            Expr::Call { function, arguments, spreads_last } => self.call(function, arguments, *spreads_last, frame),
            Expr::Conditional(parts) => self.conditional(parts, frame),
            Expr::Binary(operator, operands) => self.binary(*operator, operands, frame),
            Expr::For(each) => self.comprehension(each, frame),
        };
        self.depth -= 1;
        value.map(|value| self.read(value))
    }

    /// Charges for a value that its user may look through.
    fn read(&mut self, value: Value) -> Value {
        self.budget.spend(value.weight() / WEIGHT_READ_PER_STEP);
        value
    }

    pub(super) fn all(&mut self, exprs: &[Expr], frame: &mut Frame) -> Result<Vec<Value>, Invalid> {
        self.budget.spend(exprs.len());
        exprs.iter().map(|expr| self.evaluate(expr, frame)).collect()
    }

    fn object(
        &mut self,
        object: &Object,
        frame: &mut Frame,
        evaluate: fn(&mut Self, &Expr, &mut Frame) -> Evaluated,
    ) -> Evaluated {
        let mut entries = Entries::new();
        for entry in &object.entries {
            let key = self.evaluate(&entry.key, frame)?;
            self.budget.spend(key.weight());
            entries.insert(key.shown().into(), (evaluate(self, &entry.value, frame)?, entry.position.clone()));
        }
        Ok(Value::map(entries, object.position.clone()))
    }

    /// One invalid argument does not cost a block its others.
    fn body(&mut self, body: &Object, frame: &mut Frame) -> Value {
        self.object(body, frame, |this, expr, frame| Ok(this.settle(expr, frame))).unwrap_or_default()
    }

    fn nested(&mut self, nested: &Nested, frame: &mut Frame) -> Vec<Value> {
        let (iterator, body) = match nested {
            Nested::Static(body) => return vec![self.body(body, frame)],
            Nested::Dynamic { iterator, body } => (iterator, body),
        };
        let (Some(collection), Some(content)) = (body.get("for_each"), body.get("content").and_then(only_block)) else {
            return Vec::new();
        };
        let collection = self.settle(collection, frame);
        let mut blocks = Vec::new();
        for (key, value) in members(&collection).unwrap_or_default() {
            if !self.budget.spend(1) {
                break;
            }
            frame.bindings.push((iterator.as_str().into(), Value::object([("key", key), ("value", value)])));
            blocks.push(self.body(content, frame));
            frame.bindings.pop();
        }
        if collection.is_unknown() { vec![Value::holding(&collection, blocks)] } else { blocks }
    }

    fn reference(&mut self, root: &str, steps: &[Step], frame: &mut Frame) -> Evaluated {
        if let Some((_, value)) = frame.bindings.iter().rev().find(|(name, _)| **name == *root) {
            return self.traverse(value.clone(), steps, frame);
        }
        let name = |at: usize| match steps.get(at) {
            Some(Step::Attribute(name)) => Ok(name.as_str()),
            Some(Step::Index(key)) => key.literal().ok_or(Invalid),
            _ => Err(Invalid),
        };
        let (scope, first) = (frame.scope, name(0)?);
        let value = match (root, first) {
            ("var", _) => self.variable(scope, first),
            ("local", _) => self.local(scope, first),
            ("path", "module") => self.scopes[scope].path.as_str().into(),
            ("path", _) => ".".into(),
            ("terraform" | "tofu", _) => Value::unknown(format!("terraform.{first}"), Origin::Named, Vec::new()),
            ("data", _) => self.block(scope, &format!("data.{first}.{}", name(1)?)),
            _ => self.block(scope, &format!("{root}.{first}")),
        };
        self.traverse(value, &steps[if root == "data" { 2 } else { 1 }..], frame)
    }

    fn traverse(&mut self, mut value: Value, steps: &[Step], frame: &mut Frame) -> Evaluated {
        let mut resource: Option<Rc<str>> = None;
        let mut rest = steps;
        while let Some((step, after)) = rest.split_first() {
            rest = after;
            if let Value::Instance(address) = &value {
                resource = self.instances[self.by_address[address]].inner.is_none().then(|| address.clone());
            }
            let key = match step {
                Step::Attribute(name) => name.as_str().into(),
                Step::Index(key) => self.evaluate(key, frame)?,
                Step::Splat | Step::AttributeSplat => {
                    let takes = |next: &&Step| matches!((step, next), (Step::Splat, _) | (_, Step::Attribute(_)));
                    let each;
                    (each, rest) = rest.split_at(rest.iter().take_while(takes).count());
                    value = self.splat(value, each, frame)?;
                    continue;
                }
            };
            value = match (self.select(&value, &key), &resource) {
                // The provider adds computed attributes to the blocks that the file writes.
                (Err(Invalid), Some(address)) => Value::computed(address, &key.shown()),
                (selected, _) => selected?,
            };
        }
        Ok(value)
    }

    fn splat(&mut self, value: Value, steps: &[Step], frame: &mut Frame) -> Evaluated {
        let items = match &value {
            Value::Null => Vec::new(),
            Value::List(_) | Value::Set(_) | Value::Unknown(_) => {
                members(&value)?.into_iter().map(|(_, item)| item).collect()
            }
            _ => vec![value.clone()],
        };
        if !self.budget.spend(items.len()) || self.depth >= MAX_DEPTH {
            return Err(Invalid);
        }
        self.depth += 1;
        let results: Result<Vec<Value>, Invalid> =
            items.into_iter().map(|item| self.traverse(item, steps, frame)).collect();
        self.depth -= 1;
        Ok(if value.is_unknown() { Value::holding(&value, results?) } else { results?.into_iter().collect() })
    }

    /// An attribute, an item or a map's value.
    pub(super) fn select(&mut self, value: &Value, key: &Value) -> Evaluated {
        let searched = if !key.is_known() || value.is_unknown() { value.weight() } else { 0 };
        if !self.budget.spend(searched + key.weight() / WEIGHT_READ_PER_STEP) {
            return Ok(beyond_limits());
        }
        match value {
            Value::Instance(address) => Ok(self.attribute(address, &key.shown())),
            Value::Unknown(unknown) => match unknown.origin {
                Origin::OneOf => {
                    let selected: Vec<Value> =
                        unknown.parts.iter().filter_map(|part| self.select(part, key).ok()).collect();
                    if selected.is_empty() { Err(Invalid) } else { Ok(Value::one_of(value, selected)) }
                }
                Origin::Holding => Ok(Value::one_of(value, unknown.parts.clone())),
                Origin::Named if key.is_known() => Ok(Value::unknown(
                    format!("{}.{}", unknown.label, key.shown()),
                    Origin::Named,
                    unknown.parts.clone(),
                )),
                Origin::Named | Origin::Derived => {
                    Ok(Value::unknown(&unknown.label, Origin::Derived, vec![value.clone()]))
                }
            },
            _ => index(value, key),
        }
    }

    fn conditional(&mut self, [condition, yes, no]: &[Expr; 3], frame: &mut Frame) -> Evaluated {
        let condition = self.evaluate(condition, frame)?;
        match condition.truth() {
            Some(truth) => self.evaluate(if truth { yes } else { no }, frame),
            None if condition.is_known() => Err(Invalid),
            None => {
                let branches: Vec<Value> =
                    [yes, no].into_iter().filter_map(|branch| self.evaluate(branch, frame).ok()).collect();
                self.budget.spend(branches.iter().map(Value::weight).sum());
                if branches.is_empty() { Err(Invalid) } else { Ok(Value::one_of(&condition, branches)) }
            }
        }
    }

    fn binary(&mut self, operator: BinaryOperator, [left, right]: &[Expr; 2], frame: &mut Frame) -> Evaluated {
        use BinaryOperator::*;
        let left = self.evaluate(left, frame)?;
        let deciding = match operator {
            And => Some(false),
            Or => Some(true),
            _ => None,
        };
        if deciding.is_some() && left.truth() == deciding {
            return Ok(left);
        }
        let right = self.evaluate(right, frame)?;
        self.budget.spend(left.weight() + right.weight());
        let numbers = left.number().zip(right.number());
        let result = match operator {
            And | Or => {
                right.truth().filter(|truth| Some(*truth) == deciding || left.truth().is_some()).map(Value::Bool)
            }
            Eq | NotEq => left.equals(&right).map(|is_equal| Value::Bool(is_equal == (operator == Eq))),
            Less => numbers.map(|(a, b)| Value::Bool(a < b)),
            LessEq => numbers.map(|(a, b)| Value::Bool(a <= b)),
            Greater => numbers.map(|(a, b)| Value::Bool(a > b)),
            GreaterEq => numbers.map(|(a, b)| Value::Bool(a >= b)),
            Plus => numbers.map(|(a, b)| Value::Number(a + b)),
            Minus => numbers.map(|(a, b)| Value::Number(a - b)),
            Mul => numbers.map(|(a, b)| Value::Number(a * b)),
            Div => numbers.filter(|(_, b)| *b != 0.0).map(|(a, b)| Value::Number(a / b)),
            Mod => numbers.filter(|(_, b)| *b != 0.0).map(|(a, b)| Value::Number(a % b)),
        };
        result
            .or_else(|| [left, right].iter().find(|side| !side.is_known()).map(|side| Value::opaque(side.cause())))
            .ok_or(Invalid)
    }

    fn comprehension(&mut self, each: &For, frame: &mut Frame) -> Evaluated {
        let collection = match self.evaluate(&each.collection, frame)? {
            Value::Instance(address) => self.spread(&address),
            other => other,
        };
        let mut unknown_cause = collection.is_unknown().then(|| collection.clone());
        let (mut results, outer) = (Vec::new(), frame.bindings.len());
        for (key, value) in members(&collection)? {
            if !self.budget.spend(1) {
                return Ok(beyond_limits());
            }
            frame.bindings.extend(each.key_name.as_deref().map(|name| (name.into(), key)));
            frame.bindings.push((each.value_name.as_str().into(), value));
            let result = self.iteration(each, frame, &mut unknown_cause);
            frame.bindings.truncate(outer);
            results.extend(result?);
        }
        if let Some(cause) = unknown_cause {
            return Ok(Value::holding(&cause, results.into_iter().map(|(_, value)| value).collect()));
        }
        if each.key.is_none() {
            return Ok(results.into_iter().map(|(_, value)| value).collect());
        }
        let mut groups: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for (key, value) in results {
            groups.entry(key.shown()).or_default().push(value);
        }
        let entry = |(key, mut values): (String, Vec<Value>)| {
            (key, if each.groups { values.into_iter().collect() } else { values.remove(0) })
        };
        Ok(Value::object(groups.into_iter().map(entry)))
    }

    /// One turn of a `for`. `unknown_cause` is set to an unknown that decides what the result holds.
    fn iteration(
        &mut self,
        each: &For,
        frame: &mut Frame,
        unknown_cause: &mut Option<Value>,
    ) -> Result<Option<(Value, Value)>, Invalid> {
        if let Some(condition) = &each.condition {
            let condition = self.evaluate(condition, frame)?;
            match condition.truth() {
                Some(true) => {}
                Some(false) => return Ok(None),
                None => drop(unknown_cause.get_or_insert(condition)),
            }
        }
        let key = each.key.as_ref().map_or(Ok(Value::Null), |key| self.evaluate(key, frame))?;
        self.budget.spend(key.weight());
        if matches!(&key, Value::Unknown(unknown) if unknown.origin != Origin::Named) {
            unknown_cause.get_or_insert(key.clone());
        }
        Ok(Some((key, self.evaluate(&each.value, frame)?)))
    }
}
