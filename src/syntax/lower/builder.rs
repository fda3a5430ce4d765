//! What the two lowerings share: functions, scopes, imports and the bound on nesting.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::syntax::Node;
use crate::base::source::Span;
use crate::syntax::ir::{
    Block, Call, Comparison, Expr, ExprKind, Function, FunctionId, FunctionKind, Import, ImportId, Local, Loop, Module,
    Name, Operator, REWRITTEN, Stmt, Target, Var, VarId,
};

const MAX_NESTING: u32 = 1_000;
const TOO_DEEP: &str = "nesting deeper than 1,000 levels";

/// A use of a name, resolved when the scope that declares it closes.
struct Reference<'t> {
    name: &'t str,
    var: VarId,
    function: FunctionId,
    is_write: bool,
}

#[derive(Default)]
struct Scope<'t> {
    function: FunctionId,
    /// The label to go on with when a function's scope closes.
    outer_label: Option<&'t str>,
    /// A class's attributes cannot be seen from its methods.
    is_class: bool,
    slots: FxHashMap<&'t str, u32>,
    /// Names that `global` or `nonlocal` leaves to an outer scope.
    outer: FxHashSet<&'t str>,
    references: Vec<Reference<'t>>,
}

#[derive(Default)]
pub struct Builder<'t> {
    pub module: Module,
    scopes: Vec<Scope<'t>>,
    /// Every variable assigned so far, so that a loop can tell which it assigns.
    assigned: Vec<VarId>,
    /// The fields that the methods of the open classes assign.
    assignments: Vec<(Name, FunctionId)>,
    depth: u32,
    /// What the expression in progress is called, if anything names it.
    pub label: Option<&'t str>,
}

impl<'t> Builder<'t> {
    pub fn new(root: Node<'t>) -> Self {
        let mut builder = Self::default();
        builder.open_function(None, FunctionKind::Body, root.span());
        builder
    }

    pub fn finish(mut self, body: Block) -> Module {
        self.close_function(body);
        // Many files run this top level, and an import whose name is used does nothing where it stands.
        let mut body = std::mem::take(&mut self.module.functions[0].body);
        body.retain(|statement| !matches!(statement, Stmt::Import(_, Some(var)) if self.module.is_used(*var)));
        self.module.functions[0].body = body;
        self.module.exports.sort();
        self.module.exports.dedup_by(|later, earlier| later.0 == earlier.0);
        self.module.statements.sort_unstable();
        self.module.outer_writes.sort_unstable();
        self.module.named.sort_unstable();
        let functions = &self.module.functions;
        self.module.class_bodies.sort_by_key(|body| &functions[*body as usize].class_name);
        for function in &mut self.module.functions {
            function.captures.sort_unstable();
            function.captures.dedup();
            function.captures.shrink_to_fit();
        }
        self.module.functions.shrink_to_fit();
        self.module.vars.shrink_to_fit();
        self.module
    }

    /// Goes one level deeper, unless that passes the limit. [`Self::ascend`] undoes it.
    pub fn descend(&mut self, node: Node) -> bool {
        if self.depth >= MAX_NESTING {
            if self.module.losses.last().is_none_or(|(_, reason)| *reason != TOO_DEEP) {
                self.module.losses.push((node.span(), TOO_DEEP));
            }
            return false;
        }
        self.depth += 1;
        true
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub fn function_id(&self) -> FunctionId {
        self.scopes.last().map_or(0, |scope| scope.function)
    }

    pub fn function(&mut self) -> &mut Function {
        let id = self.function_id();
        &mut self.module.functions[id as usize]
    }

    pub fn is_top_level(&self) -> bool {
        self.function_id() == crate::syntax::ir::TOP_LEVEL
    }

    pub fn in_class_body(&self) -> bool {
        self.scopes.last().is_some_and(|scope| scope.is_class)
    }

    pub fn open_function(&mut self, name: Option<&str>, kind: FunctionKind, span: Span) -> FunctionId {
        let id = self.module.functions.len() as FunctionId;
        let parent = self.scopes.last().map(|scope| scope.function);
        let class_name = parent.and_then(|parent| self.module.function(parent).class_name.clone());
        let outer_label = self.label.take();
        self.module.functions.push(Function {
            given_to: outer_label.map(Name::from),
            name: name.map(Name::from),
            class_name,
            parent,
            kind,
            span,
            ..Function::default()
        });
        self.scopes.push(Scope { function: id, outer_label, ..Scope::default() });
        id
    }

    pub fn open_class(&mut self, name: &str, span: Span) -> FunctionId {
        let id = self.open_function(None, FunctionKind::Body, span);
        self.function().class_name = Some(name.into());
        self.scope().is_class = true;
        self.module.class_bodies.push(id);
        id
    }

    pub fn close_function(&mut self, body: Block) {
        let function = self.function();
        function.body = body;
        function.locals.shrink_to_fit();
        self.label = self.scope().outer_label;
        self.close_scope();
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(Scope { function: self.function_id(), ..Scope::default() });
    }

    pub fn close_scope(&mut self) {
        let Some(scope) = self.scopes.pop() else { return };
        for reference in scope.references {
            let is_inner = reference.function != scope.function;
            match (scope.slots.get(reference.name).filter(|_| !(scope.is_class && is_inner)), self.scopes.last_mut()) {
                (Some(&slot), _) => {
                    let local = &mut self.module.functions[scope.function as usize].locals[slot as usize];
                    local.is_volatile |= reference.is_write && is_inner;
                    local.is_used |= !reference.is_write;
                    if reference.is_write && is_inner {
                        self.module.outer_writes.push(((scope.function, slot), reference.function));
                        self.module.mutated_fields.insert([REWRITTEN, reference.name].concat().into());
                    }
                    self.module.vars[reference.var as usize] = Var::Local { function: scope.function, slot };
                    let mut user = Some(reference.function);
                    while let Some(inner) = user.filter(|inner| *inner != scope.function) {
                        let inner = &mut self.module.functions[inner as usize];
                        inner.captures.push((scope.function, slot));
                        user = inner.parent;
                    }
                }
                (None, Some(outer)) => outer.references.push(reference),
                (None, None) => self.module.vars[reference.var as usize] = Var::Global(reference.name.into()),
            }
        }
    }

    fn scope(&mut self) -> &mut Scope<'t> {
        self.scopes.last_mut().expect("the module's scope stays open until the end")
    }

    /// A slot of the current function that no name refers to.
    pub fn hidden_slot(&mut self, name: &str) -> u32 {
        let locals = &mut self.function().locals;
        locals.push(Local { name: name.into(), ..Local::default() });
        locals.len() as u32 - 1
    }

    pub fn slot_var(&mut self, slot: u32) -> VarId {
        self.module.vars.push(Var::Local { function: self.function_id(), slot });
        self.module.vars.len() as VarId - 1
    }

    pub fn declared(&self, name: &str) -> Option<u32> {
        self.scopes.last()?.slots.get(name).copied()
    }

    pub fn declare(&mut self, name: &'t str) -> u32 {
        self.declare_in(self.scopes.len() - 1, name)
    }

    /// Declares a name for the whole function, as `var` and Python's assignments do.
    pub fn declare_in_function(&mut self, name: &'t str) -> u32 {
        let function = self.function_id();
        let outermost = self.scopes.iter().rposition(|scope| scope.function != function).map_or(0, |outer| outer + 1);
        self.declare_in(outermost, name)
    }

    fn declare_in(&mut self, scope: usize, name: &'t str) -> u32 {
        if let Some(slot) = self.scopes[scope].slots.get(name) {
            return *slot;
        }
        let slot = self.hidden_slot(name);
        self.scopes[scope].slots.insert(name, slot);
        slot
    }

    pub fn leave_to_outer_scope(&mut self, name: &'t str) {
        if !self.is_top_level() {
            self.scope().outer.insert(name);
            // `global x` declares `x` in the module, though only this function may assign it.
            if !self.scopes.iter().any(|scope| scope.slots.contains_key(name)) {
                let locals = &mut self.module.functions[0].locals;
                locals.push(Local { name: name.into(), ..Local::default() });
                self.scopes[0].slots.insert(name, locals.len() as u32 - 1);
            }
        }
    }

    pub fn is_left_to_outer_scope(&self, name: &str) -> bool {
        self.scopes.last().is_some_and(|scope| scope.outer.contains(name))
    }

    fn refer(&mut self, name: &'t str, is_write: bool) -> VarId {
        let var = self.slot_var(0);
        let function = self.function_id();
        self.scope().references.push(Reference { name, var, function, is_write });
        var
    }

    pub fn read(&mut self, name: &'t str, span: Span) -> Expr {
        Expr::new(span, ExprKind::Var(self.refer(name, false)))
    }

    pub fn write(&mut self, name: &'t str) -> Target {
        let var = self.refer(name, true);
        self.assigned.push(var);
        Target::Var(var)
    }

    pub fn export(&mut self, name: &str, slot: u32) {
        if self.is_top_level() {
            self.module.exports.push((name.into(), slot));
        }
    }

    pub fn export_everything(&mut self) {
        let locals = self.module.functions[0].locals.iter().zip(0..);
        let names: Vec<_> = locals
            .filter(|(local, slot)| self.declared(&local.name) == Some(*slot))
            .map(|(local, slot)| (local.name.clone(), slot))
            .collect();
        self.module.exports = names;
    }

    pub fn import(&mut self, module: &str, member: Option<&str>) -> ImportId {
        self.module.imports.push(Import { module: module.into(), member: member.map(Name::from), binds_root: false });
        self.module.imports.len() as ImportId - 1
    }

    pub fn bind_import(&mut self, slot: u32, import: ImportId) -> Stmt {
        self.function().locals[slot as usize].imports.push(import);
        Stmt::Import(import, Some(self.slot_var(slot)))
    }

    /// Turns an attribute or a subscript, which has just been lowered, into the target of an assignment.
    pub fn member_target(&mut self, member: Expr) -> Target {
        match member.kind {
            ExprKind::Attr(base, name) => {
                let is_receiver = |reference: &Reference| {
                    matches!(base.kind, ExprKind::Var(var) if var == reference.var)
                        && matches!(reference.name, "self" | "this")
                };
                let is_own = self.scope().references.last().is_some_and(is_receiver);
                match self.method().filter(|_| is_own) {
                    Some(method) => self.assignments.push((name.clone(), method)),
                    None => _ = self.module.mutated_fields.insert(name.clone()),
                }
                Target::Attr(base, name)
            }
            ExprKind::Index(base, key) => {
                match key.as_str() {
                    Some(name) => _ = self.module.mutated_fields.insert(name.into()),
                    None => self.note_rewritten(&base),
                }
                Target::Index(base, key)
            }
            _ => Target::Ignored,
        }
    }

    /// Notes the name of what is written under names that are not known here.
    fn note_rewritten(&mut self, holder: &Expr) {
        let name = match &holder.kind {
            ExprKind::Attr(_, name) => Some(&**name),
            ExprKind::Var(var) => self
                .scopes
                .last()
                .and_then(|scope| scope.references.iter().rev().take(64).find(|used| used.var == *var))
                .map(|used| used.name),
            _ => None,
        };
        let name = name.filter(|_| !self.is_top_level()).map(|name| Name::from([REWRITTEN, name].concat()));
        self.module.mutated_fields.extend(name);
    }

    /// The function of a class's body that the code in progress lies in.
    fn method(&self) -> Option<FunctionId> {
        let class = self.scopes.iter().rposition(|scope| scope.is_class)?;
        Some(self.scopes.get(class + 1)?.function)
    }

    /// What the methods of a class that has just been closed assign.
    pub fn take_assignments(&mut self, body: FunctionId) -> Vec<(Name, FunctionId)> {
        let outer = self.assignments.iter().rposition(|(_, method)| *method < body).map_or(0, |last| last + 1);
        let mut own = self.assignments.split_off(outer);
        own.sort();
        own.dedup();
        own
    }

    /// Whether the code of the innermost scope names something that it does not declare.
    pub fn refers_to(&mut self, name: &str) -> bool {
        self.declared(name).is_none() && self.scope().references.iter().any(|reference| reference.name == name)
    }

    /// A string as it is written.
    pub fn literal(&mut self, span: Span, text: &str) -> Expr {
        self.module.has_sql = self.module.has_sql || crate::base::sql::begins_like_sql(text);
        string(span, text)
    }

    /// Keeps a value in a variable of its own. Returns the assignment and the variable.
    pub fn temporary(&mut self, value: Expr) -> (Expr, VarId) {
        let slot = self.hidden_slot("");
        let var = self.slot_var(slot);
        (assign(value.span, Target::Var(var), value), var)
    }

    pub fn name_value(&mut self, value: Span, name: &str) {
        self.module.named.push((value, name.into()));
    }

    /// Records a statement for suppression comments: all of it, or the part before its body.
    pub fn note_statement(&mut self, node: Node, body: Option<Node>) {
        let span = node.span();
        let header = body.map(|body| node.slice(span.start, body.span().start).trim_end().len() as u32);
        self.module
            .statements
            .push(Span { start: span.start, end: header.map_or(span.end, |length| span.start + length) });
    }

    pub fn note_class(&mut self, name: &str, bases: &[Node]) {
        if self.is_top_level() {
            for base in bases {
                let path = base.text().split(['[', '<', '(']).next().unwrap_or("");
                self.module.subclasses.push((name.into(), path.rsplit('.').next().unwrap_or(path).into()));
            }
        }
    }

    pub fn call(&mut self, span: Span, callee_text: &str, call: Call) -> Expr {
        let name_start = callee_text.bytes().rposition(|byte| !byte.is_ascii_alphanumeric() && byte != b'_');
        let name = callee_text.get(name_start.map_or(0, |at| at + 1)..).unwrap_or("");
        match (name, &call.callee.kind, call.args.first()) {
            ("update", ExprKind::Attr(holder, _), _) => self.note_rewritten(holder),
            ("assign" | "setattr" | "merge", _, Some(holder)) => self.note_rewritten(holder),
            _ => {}
        }
        if !self.module.called.contains(name) {
            self.module.called.insert(name.into());
        }
        Expr::new(span, ExprKind::Call(Box::new(call)))
    }

    pub fn loop_start(&self) -> usize {
        self.assigned.len()
    }

    pub fn repeat(&self, start: usize, each: Option<(Target, Expr)>, condition: Option<Expr>, body: Block) -> Stmt {
        Stmt::Loop(Box::new(Loop { each, condition, body, assigns: self.assigned[start..].to_vec() }))
    }

    /// Records that code is nested too deep to be lowered.
    pub fn lose(&mut self, node: Node) {
        self.module.losses.push((node.span(), TOO_DEEP));
    }
}

/// Most lists in the IR have one item or two, and `collect` makes room for four at least.
pub fn fitted<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let items: SmallVec<[T; 8]> = items.into_iter().collect();
    if items.spilled() {
        return items.into_vec();
    }
    let mut list = Vec::with_capacity(items.len());
    list.extend(items);
    list
}

pub fn assign(span: Span, target: Target, value: Expr) -> Expr {
    Expr::new(span, ExprKind::Assign(Box::new((target, value))))
}

pub fn not(span: Span, operand: Expr) -> Expr {
    Expr::new(span, ExprKind::Not(Box::new(operand)))
}

pub fn string(span: Span, text: &str) -> Expr {
    Expr::new(span, ExprKind::Str(text.into()))
}

pub fn typed(value: Expr, annotation: Option<Expr>) -> Expr {
    match annotation {
        Some(annotation) => Expr::new(value.span, ExprKind::Typed(Box::new([value, annotation]))),
        None => value,
    }
}

pub fn decorated(decorators: Vec<Expr>, value: Expr) -> Expr {
    if decorators.is_empty() { value } else { Expr::new(value.span, ExprKind::Decorated(decorators, Box::new(value))) }
}

/// Text with holes, or plain text where there are none.
pub fn template(span: Span, parts: Vec<Expr>) -> Expr {
    match parts.iter().map(Expr::as_str).collect::<Option<String>>() {
        Some(text) => string(span, &text),
        None => Expr::new(span, ExprKind::Template(parts)),
    }
}

/// Any binary operator of either language.
pub fn operation(span: Span, operator: &str, operands: Vec<Expr>) -> Expr {
    let operator = match operator {
        "and" | "&&" => Operator::And,
        "or" | "||" => Operator::Or,
        "??" => Operator::Coalesce,
        "," => Operator::Sequence,
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" | "//" => Operator::Divide,
        "%" => Operator::Modulo,
        "|" => Operator::Pipe,
        "<<" => return special(span, "__lshift__", operands),
        ">>" => return special(span, "__rshift__", operands),
        "&" => return special(span, "__and__", operands),
        "^" => return special(span, "__xor__", operands),
        "@" => return special(span, "__matmul__", operands),
        "**" => return special(span, "__pow__", operands),
        _ => return comparison(span, operator, operands),
    };
    Expr::new(span, ExprKind::Chain(operator, operands))
}

fn comparison(span: Span, operator: &str, operands: Vec<Expr>) -> Expr {
    let comparison = match operator {
        "==" | "===" | "is" | "!=" | "!==" | "is not" => Comparison::Equal,
        "in" | "not in" => Comparison::In,
        "instanceof" => Comparison::InstanceOf,
        ">" | "<" => Comparison::Greater,
        ">=" | "<=" => Comparison::GreaterOrEqual,
        _ => return Expr::new(span, ExprKind::Opaque(operands)),
    };
    let mut sides: [Expr; 2] = match operands.try_into() {
        Ok(sides) => sides,
        Err(operands) => return Expr::new(span, ExprKind::Opaque(operands)),
    };
    if operator.starts_with('<') {
        sides.swap(0, 1);
    }
    let compared = Expr::new(span, ExprKind::Compare(comparison, Box::new(sides)));
    if operator.starts_with('!') || operator.contains("not") { not(span, compared) } else { compared }
}

pub fn special(span: Span, method: &'static str, operands: Vec<Expr>) -> Expr {
    Expr::new(span, ExprKind::Special(method, operands))
}

/// A block, after which context managers or disposables are closed, the last first.
pub fn closing(exits: Vec<Expr>, body: Block) -> Stmt {
    Stmt::Try { body, handlers: Vec::new(), finally: exits.into_iter().rev().map(Stmt::Expr).collect() }
}

pub fn awaited(mut expr: Expr) -> Expr {
    if let ExprKind::Call(call) = &mut expr.kind {
        call.is_awaited = true;
    }
    expr
}
