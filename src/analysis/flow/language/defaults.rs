//! Python evaluates a parameter's default once, when the function is defined.

use crate::analysis::flow::domain::{Closure, Few, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::syntax::ir::{Expr, ExprKind, Function, Param, Target};

impl<'a> Interpreter<'a> {
    /// The defaults that a call would get wrong by evaluating them again: a variable, and a collection that the body fills.
    pub(super) fn fixed_defaults(&mut self, function: &'a Function) -> &'a [(&'a str, Value<'a>)] {
        if !self.is_python(self.active.file) {
            return &[];
        }
        let mut fixed = Few::new();
        for param in &function.params {
            let Some(default) = &param.default else { continue };
            let is_fixed = match default.kind {
                ExprKind::Var(var) => {
                    self.own_slot(var).is_some_and(|slot| !self.heap.slot(self.active.frame, slot).is_unset())
                }
                ExprKind::List(_) | ExprKind::Object(_) => self.fills(function, param),
                _ => false,
            };
            fixed.extend(is_fixed.then(|| (&*param.name, self.eval(default))));
        }
        self.arena.alloc_slice_copy(&fixed)
    }

    pub(super) fn default_of(&mut self, closure: &Closure<'a>, param: &'a Param) -> Option<Value<'a>> {
        let fixed = closure.defaults.iter().find(|(name, _)| *name == param.name);
        fixed.map(|(_, value)| *value).or_else(|| Some(self.eval(param.default.as_ref()?)))
    }

    fn fills(&self, function: &Function, param: &Param) -> bool {
        let module = self.module(self.active.file);
        let is_param = |expr: &Expr| matches!(expr.kind, ExprKind::Var(var) if module.var_name(var) == param.name);
        function.has_expr(|expr| match expr {
            ExprKind::Attr(base, name) => {
                is_param(base) && matches!(&**name, "append" | "extend" | "insert" | "add" | "update" | "setdefault")
            }
            ExprKind::Assign(sides) => matches!(&sides.0, Target::Index(base, _) if is_param(base)),
            _ => false,
        })
    }
}
