//! Type constraints, which give `optional` attributes their defaults and turn lists into sets.

use super::{Evaluator, Frame, WEIGHT_READ_PER_STEP};
use crate::discover::terraform::syntax::Expr;
use crate::discover::terraform::value::Value;

impl Evaluator<'_> {
    pub(super) fn convert(&mut self, value: Value, constraint: &Expr, frame: &mut Frame) -> Value {
        if !self.budget.spend(1 + value.weight() / WEIGHT_READ_PER_STEP) {
            return value;
        }
        let (name, arguments) = match constraint {
            Expr::Name(name) => (name.as_str(), &[][..]),
            Expr::Call { function, arguments, .. } => (function.as_str(), arguments.as_slice()),
            _ => return value,
        };
        match (name, arguments, &value) {
            ("bool", [], _) => value.truth().map_or(value, Value::Bool),
            ("number", [], _) => value.number().map_or(value, Value::Number),
            ("string", [], Value::Bool(_) | Value::Number(_)) => value.shown().into(),
            ("optional", [inner, default], Value::Null) => {
                let default = self.settle(default, frame);
                self.convert(default, inner, frame)
            }
            ("optional", [inner, ..], _) => self.convert(value, inner, frame),
            ("list" | "set", [inner], Value::List(items) | Value::Set(items)) => {
                let items = items.values.iter().map(|item| self.convert(item.clone(), inner, frame));
                if name == "set" { Value::set(items) } else { items.collect() }
            }
            ("map", [inner], Value::Map(fields)) => {
                let mut entries = fields.entries.clone();
                for (member, _) in entries.values_mut() {
                    *member = self.convert(std::mem::take(member), inner, frame);
                }
                Value::map(entries, fields.position.clone())
            }
            ("object", [Expr::Object(attributes)], Value::Map(fields)) => {
                let mut entries = fields.entries.clone();
                for attribute in &attributes.entries {
                    let (member, _) = entries.entry(attribute.key.literal().unwrap_or_default().into()).or_default();
                    *member = self.convert(std::mem::take(member), &attribute.value, frame);
                }
                Value::map(entries, fields.position.clone())
            }
            _ => value,
        }
    }
}
