//! Makes the instances of a block, and the scopes of the modules that are called.

use std::rc::Rc;

use super::{Bindings, Evaluator, Frame, Instance, Scope, Slot, collections, expression};
use crate::discover::terraform::syntax::Block;
use crate::discover::terraform::value::{BYTES_PER_WEIGHT, LONGEST_NAME, Value};
use crate::discover::terraform::{module, platforms};

const MAX_COUNT: usize = 256;
const MAX_FOR_EACH: usize = 1024;

impl<'a> Evaluator<'a> {
    /// A block's one instance, or the list or map of them that `count` or `for_each` makes.
    pub(super) fn block(&mut self, scope: usize, key: &str) -> Value {
        match self.scopes[scope].module.blocks.get_key_value(key) {
            Some((key, block)) => self.once((Slot::Block, scope, key), |this| this.expand(scope, key, block)),
            None => Value::opaque(key),
        }
    }

    fn expand(&mut self, scope: usize, key: &str, block: &'a Block) -> Value {
        let address = format!("{}{key}", self.scopes[scope].prefix);
        if !self.budget.hold(block, 0) {
            return Value::opaque(address);
        }
        let frame = &mut Frame { scope, bindings: Vec::new() };
        let count = |index: Value| vec![("count".into(), Value::object([("index", index)]))];
        let each = |key: Value, value: Value| vec![("each".into(), Value::object([("key", key), ("value", value)]))];
        let (repetition, bindings) = if let Some(expr) = block.body.get("count") {
            let repetition = self.settle(expr, frame);
            if let Some(number) = repetition.number() {
                return (0..self.capped(number as usize, MAX_COUNT, &address, block))
                    .map(|index| {
                        self.instantiate(
                            format!("{address}[{index}]"),
                            block,
                            scope,
                            count(Value::Number(index as f64)),
                            None,
                        )
                    })
                    .collect();
            }
            (repetition, count(Value::opaque("count.index")))
        } else if let Some(expr) = block.body.get("for_each") {
            let repetition = self.settle(expr, frame);
            let mut members = collections::members(&repetition).unwrap_or_default();
            if matches!(repetition, Value::Map(_) | Value::Set(_) | Value::List(_)) {
                members.truncate(self.capped(members.len(), MAX_FOR_EACH, &address, block));
                return Value::object(members.into_iter().map(|(key, value)| {
                    let key = if key.number().is_some() && matches!(repetition, Value::List(_)) {
                        value.clone()
                    } else {
                        key
                    };
                    let name = key.shown();
                    let address = format!("{address}[{}]", serde_json::Value::from(name.as_str()));
                    (name, self.instantiate(address, block, scope, each(key, value), None))
                }));
            }
            let (keys, values) = members.into_iter().unzip();
            let bindings = each(Value::one_of(&repetition, keys), Value::one_of(&repetition, values));
            (repetition, bindings)
        } else {
            // OpenTofu's other way to make a block conditional.
            let lifecycle = block.body.get("lifecycle").and_then(expression::only_block);
            let enabled = lifecycle.and_then(|body| body.get("enabled")).map(|expr| self.settle(expr, frame));
            if enabled.and_then(|enabled| enabled.truth()) == Some(false) {
                return Value::Null;
            }
            return self.instantiate(address, block, scope, Vec::new(), None);
        };
        let only = self.instantiate(address, block, scope, bindings, Some(repetition.cause()));
        Value::holding(&repetition, vec![only])
    }

    fn capped(&mut self, wanted: usize, limit: usize, address: &str, block: &Block) -> usize {
        if wanted > limit
            && let Some(position) = &block.body.position
        {
            self.notices.warn(
                position.location(),
                format!("{address} has {wanted} instances, and only the first {limit} are read"),
            );
        }
        wanted.min(limit)
    }

    fn instantiate(
        &mut self,
        address: String,
        block: &'a Block,
        scope: usize,
        bindings: Bindings,
        uncounted: Option<String>,
    ) -> Value {
        let (address, index): (Rc<str>, _) = (address.into(), self.instances.len());
        if self.by_address.contains_key(&address) {
            return Value::Instance(address);
        }
        self.budget.is_cut_short |= address.len() > LONGEST_NAME;
        let fits = self.budget.hold(block, address.len() / BYTES_PER_WEIGHT) && address.len() <= LONGEST_NAME;
        if !fits || !self.budget.admit(block) {
            return Value::opaque(&*address);
        }
        self.by_address.insert(address.clone(), index);
        self.instances.push(Instance { address: address.clone(), block, scope, bindings, inner: None, uncounted });
        if block.keyword == "module" {
            self.instances[index].inner = self.enter(index);
        }
        Value::Instance(address)
    }

    /// Makes the scope of a module call.
    fn enter(&mut self, call: usize) -> Option<usize> {
        let Instance { block, scope, .. } = self.instances[call];
        let source = module::source(block).unwrap_or_default();
        let module = self.modules.called(self.scopes[scope].module, source);
        let is_open =
            |module| self.outward(call).any(|instance| std::ptr::eq(self.scopes[instance.scope].module, module));
        let problem = match module {
            Some(module) if is_open(module) => {
                "calls a module that is calling it, so it is not followed; break the cycle"
            }
            Some(module) => {
                // Every block is visited in the new scope, whether or not it has an instance.
                self.budget.hold(block, module.errors.len() + module.blocks.values().map(Block::weight).sum::<usize>());
                let (prefix, path) =
                    (format!("{}.", self.instances[call].address), format!("{}/{source}", self.scopes[scope].path));
                self.scopes.push(Scope { module, prefix, path, call: Some(call) });
                return Some(self.scopes.len() - 1);
            }
            None if module::is_local(source) => {
                "has a source that is not among the scanned files, so its resources are not read; scan a folder that holds both"
            }
            None if platforms::suggests_agents(source) => {
                "has a remote source, so any agents in it are not listed; scan its plan with --tf-plan"
            }
            None => return None,
        };
        self.notices.warn(self.position(call)?.location(), format!("module \"{}\" {problem}", block.labels[0]));
        None
    }
}
