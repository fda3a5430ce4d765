//! Evaluates a root module into its resources. Everything is evaluated on demand and once, so
//! declarations may come in any order, and the work is bounded by steps and never by time.

mod budget;
mod collections;
mod expression;
mod functions;
mod instances;
mod strings;
mod types;

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use budget::Budget;
pub use budget::Reserve;

use super::deployment::Resource;
use super::module::{self, Module, Modules};
use super::platforms;
use super::syntax::{self, Block, Entry, Expr};
use super::value::{BYTES_PER_WEIGHT, Entries, Origin, Position, Value};
use crate::base::files::Files;
use crate::base::source::SourceFile;
use crate::discover::context::Notices;

/// Looking through a value that exists costs less than making one.
const WEIGHT_READ_PER_STEP: usize = 16;
const META_ARGUMENTS: [&str; 6] = ["count", "for_each", "depends_on", "lifecycle", "provider", "providers"];

/// An expression that Terraform would reject, which `try` and `can` catch.
struct Invalid;
type Evaluated = Result<Value, Invalid>;

pub type Inputs = BTreeMap<String, Value>;
/// The names that `for`, `count`, `for_each` and `dynamic` bind, the innermost last.
type Bindings = Vec<(Rc<str>, Value)>;

/// Where an expression is evaluated.
struct Frame {
    scope: usize,
    bindings: Bindings,
}

/// One instance of a module.
struct Scope<'a> {
    module: &'a Module,
    /// Empty, or an address and a dot.
    prefix: String,
    /// `path.module`.
    path: String,
    /// The instance of the `module` block that made it.
    call: Option<usize>,
}

/// One instance of a resource, a data source or a module call.
struct Instance<'a> {
    address: Rc<str>,
    block: &'a Block,
    scope: usize,
    bindings: Bindings,
    /// The scope of a module that could be read.
    inner: Option<usize>,
    /// The unknown that decides how many there are.
    uncounted: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    Variable,
    Local,
    Output,
    Block,
    Attribute,
}

struct Evaluator<'a> {
    modules: &'a Modules,
    files: Files<'a>,
    inputs: Inputs,
    notices: &'a mut Notices,
    scopes: Vec<Scope<'a>>,
    instances: Vec<Instance<'a>>,
    by_address: FxHashMap<Rc<str>, usize>,
    /// By the index of a scope, or for an attribute of an instance. `None` while it is evaluated.
    memo: FxHashMap<(Slot, usize, &'a str), Option<Value>>,
    budget: Budget,
    depth: usize,
}

fn beyond_limits() -> Value {
    Value::opaque("an expression beyond the limits of evaluation")
}

/// Later variable files win over earlier ones, and `inputs` over them all.
pub fn resources<'a>(
    modules: &'a Modules,
    root: &'a Module,
    files: Files<'a>,
    variable_files: &[&std::sync::Arc<SourceFile>],
    inputs: &Inputs,
    reserve: &mut Reserve,
    notices: &'a mut Notices,
) -> Vec<Resource> {
    let mut evaluator = Evaluator {
        modules,
        files,
        inputs: Inputs::new(),
        notices,
        scopes: vec![Scope { module: root, prefix: String::new(), path: ".".to_owned(), call: None }],
        instances: Vec::new(),
        by_address: FxHashMap::default(),
        memo: FxHashMap::default(),
        budget: Budget::drawn_from(reserve),
        depth: 0,
    };
    for file in variable_files {
        evaluator.load_variables(file);
    }
    evaluator.inputs.extend(inputs.clone());
    let resources = evaluator.run();
    evaluator.budget.charge_to(reserve);
    resources
}

impl<'a> Evaluator<'a> {
    fn load_variables(&mut self, file: &std::sync::Arc<SourceFile>) {
        let parsed = syntax::parse(file);
        for error in &parsed.errors {
            self.notices.syntax_error(file, error, "the file's variables are not applied");
        }
        for entry in &parsed.assignments {
            let value = self.settle(&entry.value, &mut Frame { scope: 0, bindings: Vec::new() });
            self.inputs.extend(entry.key.literal().map(|name| (name.to_owned(), value)));
        }
    }

    fn run(&mut self) -> Vec<Resource> {
        let mut scope = 0;
        while let Some(&Scope { module, .. }) = self.scopes.get(scope) {
            for (file, error) in &module.errors {
                self.notices.syntax_error(file, error, "what is declared here is not read");
            }
            for key in module.blocks.keys() {
                let _ = self.block(scope, key);
            }
            scope += 1;
        }
        let mut resources: Vec<Resource> = (0..self.instances.len()).filter_map(|index| self.resource(index)).collect();
        resources.sort_by(|a, b| a.address.cmp(&b.address));
        let agent = resources.iter().find(|resource| platforms::is_agent_type(&resource.kind));
        if self.budget.is_cut_short
            && let Some(resource) = agent.or(resources.first())
        {
            let message = "this configuration is too large or too deep to evaluate in full, so agents or reach may be missing; scan its plan with --tf-plan";
            self.notices.warn(resource.location(), message);
            self.notices.degrade(&resource.location(), "evaluation reached its limit");
        }
        resources
    }

    fn resource(&mut self, index: usize) -> Option<Resource> {
        let Instance { block, inner, .. } = self.instances[index];
        if inner.is_some() {
            return None;
        }
        let kind = match block.keyword.as_str() {
            "resource" => block.labels[0].clone(),
            "data" => format!("data.{}", block.labels[0]),
            other => other.to_owned(),
        };
        let provider_alias = match block.body.get("provider") {
            Some(Expr::Traverse(_, steps)) if let [syntax::Step::Attribute(alias)] = steps.as_slice() => {
                Some(alias.clone())
            }
            other => {
                other.and_then(Expr::literal).and_then(|name| name.split_once('.')).map(|(_, alias)| alias.to_owned())
            }
        };
        let uncounted = self.outward(index).find_map(|instance| instance.uncounted.clone());
        Some(Resource {
            address: self.instances[index].address.clone(),
            kind,
            name: block.labels.last()?.clone(),
            position: self.position(index)?,
            provider_alias,
            uncounted,
            settings: self.settings(index),
        })
    }

    /// The instance, then the module calls that it lies in.
    fn outward(&self, index: usize) -> impl Iterator<Item = &Instance<'a>> {
        std::iter::successors(Some(&self.instances[index]), |instance| {
            Some(&self.instances[self.scopes[instance.scope].call?])
        })
    }

    /// What a published module creates is placed at its call.
    fn position(&self, index: usize) -> Option<Position> {
        self.outward(index).find_map(|instance| instance.block.body.position.clone())
    }

    fn settings(&mut self, index: usize) -> Value {
        let block = self.instances[index].block;
        let mut entries = Entries::new();
        // Backwards, because the first to be evaluated is kept and an override comes last.
        for entry in block.body.entries.iter().rev() {
            let Some(name) = entry.key.literal().filter(|name| !META_ARGUMENTS.contains(name)) else { continue };
            let value = self.value_of(index, entry).unwrap_or_default();
            // Instances may share a value, but the platforms' readers visit it for each.
            if !self.budget.hold(block, name.len() / BYTES_PER_WEIGHT + value.weight()) {
                return Value::too_large();
            }
            entries.insert(name.into(), (value, entry.position.clone()));
        }
        Value::map(entries, block.body.position.clone())
    }

    fn once(&mut self, key: (Slot, usize, &'a str), evaluate: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(known) = self.memo.get(&key) {
            return known.clone().unwrap_or_else(|| Value::opaque(format!("{}, which depends on itself", key.2)));
        }
        self.memo.insert(key, None);
        let value = evaluate(self);
        self.memo.insert(key, Some(value.clone()));
        value
    }

    fn variable(&mut self, scope: usize, name: &str) -> Value {
        let Scope { module, call, .. } = self.scopes[scope];
        let unset =
            |this: &Self| Value::unknown(format!("{}var.{name}", this.scopes[scope].prefix), Origin::Named, Vec::new());
        let given = |this: &mut Self| match call {
            Some(call) => this.argument(call, name),
            None => this.inputs.get(name).cloned(),
        };
        let Some((name, declaration)) = module.variables.get_key_value(name) else {
            let is_published = call
                .and_then(|call| module::source(self.instances[call].block))
                .is_some_and(|source| !module::is_local(source));
            return given(self).unwrap_or_else(|| if is_published { Value::Null } else { unset(self) });
        };
        self.once((Slot::Variable, scope, name), |this| {
            let frame = &mut Frame { scope, bindings: Vec::new() };
            let is_nullable = !matches!(declaration.get("nullable"), Some(Expr::Constant(Value::Bool(false))));
            let value = given(this).filter(|value| is_nullable || !value.is_null());
            match (value.or_else(|| Some(this.settle(declaration.get("default")?, frame))), declaration.get("type")) {
                (Some(value), Some(constraint)) => this.convert(value, constraint, frame),
                (Some(value), None) => value,
                (None, _) => unset(this),
            }
        })
    }

    fn local(&mut self, scope: usize, name: &str) -> Value {
        match self.scopes[scope].module.locals.get_key_value(name) {
            Some((name, expr)) => self
                .once((Slot::Local, scope, name), |this| this.settle(expr, &mut Frame { scope, bindings: Vec::new() })),
            None => Value::opaque(format!("local.{name}")),
        }
    }

    fn output(&mut self, scope: usize, name: &str) -> Option<Value> {
        let (name, body) = self.scopes[scope].module.outputs.get_key_value(name)?;
        let expr = body.get("value")?;
        Some(
            self.once((Slot::Output, scope, name), |this| {
                this.settle(expr, &mut Frame { scope, bindings: Vec::new() })
            }),
        )
    }

    /// What the block of an instance sets.
    fn argument(&mut self, index: usize, name: &str) -> Option<Value> {
        let body = &self.instances[index].block.body;
        self.budget.spend(body.entries.len() / WEIGHT_READ_PER_STEP);
        self.value_of(index, body.entry(name)?)
    }

    fn value_of(&mut self, index: usize, entry: &'a Entry) -> Option<Value> {
        Some(self.once((Slot::Attribute, index, entry.key.literal()?), |this| {
            let instance = &this.instances[index];
            let mut frame = Frame { scope: instance.scope, bindings: instance.bindings.clone() };
            this.settle(&entry.value, &mut frame)
        }))
    }

    /// What another block sees when it reads an instance's attribute or a module's output.
    fn attribute(&mut self, address: &Rc<str>, name: &str) -> Value {
        let index = self.by_address[address];
        let Instance { block, inner, .. } = self.instances[index];
        let known = match (inner, block.keyword.as_str(), block.labels[0].as_str(), name) {
            (Some(inner), ..) => self.output(inner, name),
            // A role's name stays a reference, so that two roles are never confused by their names.
            (_, "module", ..) | (_, "resource", "aws_iam_role", "name") => None,
            (_, "data", "local_file", "content") => self.argument(index, "filename").map(|path| self.file(&path)),
            _ => self.argument(index, name).filter(|value| !value.is_null()),
        };
        known.unwrap_or_else(|| Value::computed(address, name))
    }

    /// An instance as an object, for the functions that take one apart.
    fn spread(&mut self, address: &Rc<str>) -> Value {
        let Instance { block, inner, .. } = self.instances[self.by_address[address]];
        let names: Vec<&str> = match inner {
            Some(inner) => self.scopes[inner].module.outputs.keys().map(String::as_str).collect(),
            None => {
                let written = block.body.entries.iter().filter_map(|entry| entry.key.literal());
                written.filter(|name| !META_ARGUMENTS.contains(name)).chain(["id", "arn"]).collect()
            }
        };
        if !self.budget.spend(names.len()) {
            return beyond_limits();
        }
        Value::object(names.into_iter().map(|name| (name, self.attribute(address, name))))
    }
}
