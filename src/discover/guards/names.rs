//! From a name in the source to the expressions that may give it its value.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::analysis::resolve::{FileId, Project, Resolved};
use crate::base::source::{Location, Span};
use crate::syntax::ir::{Class, Expr, ExprKind, Function, FunctionId, ImportId, Module, TOP_LEVEL, Target, Var};

/// How many imports and aliases a name is followed through.
const HOPS: u32 = 8;

/// An expression in its file.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub file: FileId,
    pub expr: &'a Expr,
}

impl<'a> Code<'a> {
    pub fn with(self, expr: &'a Expr) -> Self {
        Self { expr, ..self }
    }

    /// What a definition defines, below its decorators and its declared type.
    pub fn bare(self) -> Self {
        match &self.expr.kind {
            ExprKind::Decorated(_, inner) => self.with(inner).bare(),
            ExprKind::Typed(parts) => self.with(&parts[0]).bare(),
            _ => self,
        }
    }

    pub fn is(self, other: Self) -> bool {
        std::ptr::eq(self.expr, other.expr)
    }
}

/// A variable: its file, its function and its slot.
pub type Slot = (FileId, FunctionId, u32);

pub enum Meaning<'a> {
    Values(Vec<Code<'a>>),
    Module(Resolved),
    /// A library's name, or a built-in one.
    Outside(String),
    Unknown,
}

/// What one file assigns.
#[derive(Default)]
struct Assignments<'a> {
    variables: FxHashMap<(FunctionId, u32), Vec<&'a Expr>>,
    classes: Vec<&'a Class>,
}

pub struct Names<'a> {
    pub project: &'a Project<'a>,
    assignments: RefCell<FxHashMap<FileId, Rc<Assignments<'a>>>>,
}

pub fn holds(span: Span, offset: u32) -> bool {
    (span.start..span.end).contains(&offset)
}

fn each_variable(target: &Target, visit: &mut dyn FnMut(u32)) {
    match target {
        Target::Var(var) => visit(*var),
        Target::List(items) => items.iter().for_each(|item| each_variable(item, visit)),
        Target::Object(entries) => entries.iter().for_each(|(_, item)| each_variable(item, visit)),
        Target::Rest(inner) | Target::Default(inner, _) => each_variable(inner, visit),
        Target::Attr(..) | Target::Index(..) | Target::Ignored => {}
    }
}

impl<'a> Names<'a> {
    pub fn new(project: &'a Project<'a>) -> Self {
        Self { project, assignments: RefCell::default() }
    }

    /// Only for a file from which some code has been taken.
    pub fn module(&self, file: FileId) -> &'a Module {
        self.project.module(file).expect("the file holds code")
    }

    pub fn text(&self, code: Code) -> &'a str {
        self.project.file(code.file).code().get(code.expr.span.range()).unwrap_or("")
    }

    /// The file and the offset, in a file that holds code.
    pub fn find(&self, location: &Location) -> Option<(FileId, u32)> {
        let file = self.project.find(&location.path).filter(|file| self.project.module(*file).is_some())?;
        Some((file, self.project.file(file).offset(location)?))
    }

    /// The innermost function round an offset.
    pub fn function_at(&self, file: FileId, offset: u32) -> FunctionId {
        let around = self.module(file).functions.iter().zip(0..).filter(|(function, _)| holds(function.span, offset));
        around
            .min_by_key(|(function, id)| (function.span.end - function.span.start, *id == TOP_LEVEL))
            .map_or(TOP_LEVEL, |(_, id)| id)
    }

    /// The outermost expression that starts at an offset and fits.
    pub fn expr_at(&self, file: FileId, offset: u32, fits: &dyn Fn(&Expr) -> bool) -> Option<Code<'a>> {
        let mut found = None;
        for function in self.module(file).functions.iter().filter(|it| it.parent.is_none() || holds(it.span, offset)) {
            function.each_expr(&mut |expr: &'a Expr| {
                found = found.or((expr.span.start == offset && fits(expr)).then_some(Code { file, expr }));
                found.is_none()
            });
        }
        found
    }

    fn assignments(&self, file: FileId) -> Rc<Assignments<'a>> {
        let read = || {
            let (module, mut found) = (self.module(file), Assignments::default());
            module.each_expr(&mut |expr: &'a Expr| {
                match &expr.kind {
                    ExprKind::Assign(sides) => each_variable(&sides.0, &mut |var| {
                        if let Var::Local { function, slot } = module.vars[var as usize] {
                            found.variables.entry((function, slot)).or_default().push(&sides.1);
                        }
                    }),
                    ExprKind::Class(class) => found.classes.push(class),
                    _ => {}
                }
                true
            });
            Rc::new(found)
        };
        self.assignments.borrow_mut().entry(file).or_insert_with(read).clone()
    }

    pub fn slot_of(&self, code: Code) -> Option<Slot> {
        let ExprKind::Var(var) = code.expr.kind else { return None };
        let Var::Local { function, slot } = self.module(code.file).vars[var as usize] else { return None };
        Some((code.file, function, slot))
    }

    pub fn assigned(&self, (file, function, slot): Slot) -> Vec<Code<'a>> {
        let assignments = self.assignments(file);
        assignments.variables.get(&(function, slot)).into_iter().flatten().map(|expr| Code { file, expr }).collect()
    }

    /// The position of the parameter that binds a variable.
    pub fn parameter(&self, (file, function, slot): Slot) -> Option<usize> {
        let module = self.module(file);
        module.function(function).params.iter().position(|param| {
            let mut binds = false;
            each_variable(&param.target, &mut |var| {
                binds |= matches!(module.vars[var as usize], Var::Local { function: owner, slot: own } if (owner, own) == (function, slot));
            });
            binds
        })
    }

    /// What a variable, or a member of a module, a class or a constant table, stands for.
    pub fn meaning(&self, code: Code<'a>) -> Meaning<'a> {
        self.meaning_within(code, HOPS)
    }

    /// As [`Self::meaning`], through variables that only rename another.
    pub fn definition(&self, code: Code<'a>) -> Option<Code<'a>> {
        let next = |code: &Code<'a>| match self.meaning(*code) {
            Meaning::Values(values) if values.len() == 1 => Some(values[0].bare()),
            _ => None,
        };
        std::iter::successors(next(&code), next).take(HOPS as usize).last()
    }

    fn meaning_within(&self, code: Code<'a>, hops: u32) -> Meaning<'a> {
        let Some(hops) = hops.checked_sub(1) else { return Meaning::Unknown };
        match &code.expr.kind {
            ExprKind::Var(var) => match self.slot_of(code) {
                Some(slot) => self.variable(slot, hops),
                None => {
                    let name = self.module(code.file).var_name(*var);
                    self.starred(code.file, name, hops).unwrap_or_else(|| Meaning::Outside(name.into()))
                }
            },
            ExprKind::Import(import) => self.imported(code.file, *import, hops),
            ExprKind::Attr(base, name) => self.member(self.meaning_within(code.with(base), hops), name, hops),
            ExprKind::Index(base, key) if let Some(name) = key.as_str() => {
                self.member(self.meaning_within(code.with(base), hops), name, hops)
            }
            _ => Meaning::Unknown,
        }
    }

    fn variable(&self, slot: Slot, hops: u32) -> Meaning<'a> {
        let values = self.assigned(slot);
        match self.module(slot.0).function(slot.1).locals[slot.2 as usize].imports.first() {
            Some(import) if values.is_empty() => self.imported(slot.0, *import, hops),
            _ if values.is_empty() => Meaning::Unknown,
            _ => Meaning::Values(values),
        }
    }

    fn imported(&self, file: FileId, import: ImportId, hops: u32) -> Meaning<'a> {
        let module = match self.project.import(file, import) {
            Resolved::Library(steps) => Meaning::Outside(steps.join(".")),
            Resolved::Missing => Meaning::Unknown,
            local => Meaning::Module(local.clone()),
        };
        match &self.module(file).imports[import as usize].member {
            Some(name) => self.member(module, name, hops),
            None => module,
        }
    }

    fn exported(&self, file: FileId, name: &str, hops: u32) -> Option<Meaning<'a>> {
        let hops = hops.checked_sub(1)?;
        let own = self.project.module(file)?.export(name).map(|slot| self.variable((file, TOP_LEVEL, slot), hops));
        own.filter(|found| !matches!(found, Meaning::Unknown)).or_else(|| self.starred(file, name, hops / 2))
    }

    fn starred(&self, file: FileId, name: &str, hops: u32) -> Option<Meaning<'a>> {
        self.module(file).star_imports.iter().find_map(|import| match self.project.import(file, *import) {
            Resolved::Local { file: Some(from), .. } => self.exported(*from, name, hops),
            _ => None,
        })
    }

    fn member(&self, of: Meaning<'a>, name: &str, hops: u32) -> Meaning<'a> {
        let in_module = |file: Option<FileId>, folder: Option<&str>| {
            file.and_then(|file| self.exported(file, name, hops))
                .or_else(|| self.project.submodule(folder?, name).map(Meaning::Module))
        };
        let found = match of {
            Meaning::Outside(path) => Some(Meaning::Outside(format!("{path}.{name}"))),
            Meaning::Module(Resolved::Local { file, folder }) => in_module(file, folder.as_deref()),
            Meaning::Values(values) if values.len() == 1 => {
                let holder = values[0].bare();
                match &holder.expr.kind {
                    ExprKind::Class(class) => Some(self.attribute(holder.file, class, name))
                        .filter(|all| !all.is_empty())
                        .map(Meaning::Values),
                    ExprKind::Object(entries) => {
                        let entry =
                            entries.iter().rfind(|(key, _)| key.as_ref().is_none_or(|key| key.as_str() == Some(name)));
                        entry
                            .filter(|(key, _)| key.is_some())
                            .map(|(_, value)| Meaning::Values(vec![holder.with(value)]))
                    }
                    _ => hops.checked_sub(1).map(|hops| self.member(self.meaning_within(holder, hops), name, hops)),
                }
            }
            _ => None,
        };
        found.unwrap_or(Meaning::Unknown)
    }

    /// What a class's body gives one of its attributes.
    fn attribute(&self, file: FileId, class: &Class, name: &str) -> Vec<Code<'a>> {
        let slot = self.module(file).function(class.body).locals.iter().position(|local| *local.name == *name);
        slot.map(|slot| self.assigned((file, class.body, slot as u32))).unwrap_or_default()
    }

    /// The files that a file imports, and those from which it takes a name through them.
    pub fn imported_files(&self, file: FileId) -> Vec<FileId> {
        let mut files = Vec::new();
        for (resolved, import) in self.project.imports(file).iter().zip(0..) {
            let Resolved::Local { file: direct, .. } = resolved else { continue };
            files.extend(*direct);
            match self.imported(file, import, HOPS) {
                Meaning::Values(values) => files.extend(values.iter().map(|value| value.file)),
                Meaning::Module(Resolved::Local { file: inner, .. }) => files.extend(inner),
                _ => {}
            }
        }
        files.retain(|file| self.project.module(*file).is_some());
        files.sort_unstable();
        files.dedup();
        files
    }

    /// What a field of this name may be set to, by the classes that a file defines or imports. `None` if none has it.
    pub fn field(&self, from: FileId, name: &str) -> Option<Vec<Code<'a>>> {
        self.field_values(from, name, true)
    }

    fn field_values(&self, from: FileId, name: &str, with_arguments: bool) -> Option<Vec<Code<'a>>> {
        let declared_in = |file: FileId| {
            let mut found: Option<Vec<Code<'a>>> = None;
            for class in self.assignments(file).classes.iter() {
                let mut values = self.attribute(file, class, name);
                let methods = class.assignments.iter().filter(|(field, _)| **field == *name).map(|(_, method)| *method);
                for method in methods.chain(class.initializer).collect::<std::collections::BTreeSet<_>>() {
                    self.module(file).function(method).each_expr(&mut |expr: &'a Expr| {
                        if let ExprKind::Assign(sides) = &expr.kind
                            && matches!(&sides.0, Target::Attr(_, field) if **field == *name)
                        {
                            values.push(Code { file, expr: &sides.1 });
                        }
                        true
                    });
                }
                if let Some(position) = class.fields.iter().position(|(field, _)| **field == *name) {
                    values.extend(
                        with_arguments.then(|| self.arguments(&class.name, name, position)).into_iter().flatten(),
                    );
                } else if values.is_empty() {
                    continue;
                }
                found.get_or_insert_default().extend(values);
            }
            found
        };
        declared_in(from).or_else(|| {
            self.imported_files(from).into_iter().filter_map(declared_in).reduce(|all, more| [all, more].concat())
        })
    }

    /// The settings that the program's calls give one parameter of a function or a class of this name.
    pub fn arguments(&self, callee: &str, name: &str, position: usize) -> Vec<Code<'a>> {
        let mut found = Vec::new();
        for (file, module) in self
            .project
            .modules()
            .filter(|(file, module)| module.called.contains(callee) && !self.project.is_test(*file))
        {
            module.each_expr(&mut |expr: &'a Expr| {
                if let ExprKind::Call(call) = &expr.kind
                    && call.callee.last_name(module) == Some(callee)
                {
                    let keyword =
                        call.keywords.iter().find(|(key, _)| key.as_deref() == Some(name)).map(|(_, value)| value);
                    let given = keyword.or(call.args.get(position)).map(|expr| Code { file, expr });
                    found.extend(given.filter(|given| self.is_setting(*given, 5)));
                }
                true
            });
        }
        found
    }

    /// A number, a flag, or a list or a table of constants. A lone string is as likely data.
    fn is_setting(&self, code: Code<'a>, depth: u32) -> bool {
        let Some(depth) = depth.checked_sub(1) else { return false };
        let is_item = |item: &'a Expr| item.as_str().is_some() || self.is_setting(code.with(item), depth);
        match &code.expr.kind {
            ExprKind::Number(_) | ExprKind::Bool(_) => true,
            ExprKind::List(items) => {
                items.iter().all(|item| is_item(item) && item.as_str().is_none_or(|text| text.len() < 32))
            }
            ExprKind::Object(entries) => entries.iter().any(|(_, value)| self.is_setting(code.with(value), depth)),
            ExprKind::Chain(_, parts) | ExprKind::Special(_, parts) => {
                parts.iter().all(|part| self.is_setting(code.with(part), depth))
            }
            ExprKind::Opaque(parts) => {
                !parts.is_empty() && parts.iter().all(|part| self.is_setting(code.with(part), depth))
            }
            // A variable of the environment with a default, or a conversion of one.
            ExprKind::Call(call) => {
                call.keywords.is_empty()
                    && call.args.last().is_some_and(|last| {
                        last.as_str().is_some_and(|text| text.parse::<f64>().is_ok())
                            || self.is_setting(code.with(last), depth)
                    })
            }
            _ if let Some(value) = self.definition(code) => self.is_setting(value, depth),
            ExprKind::Attr(_, name) => self
                .field_values(code.file, name, false)
                .into_iter()
                .flatten()
                .any(|value| self.is_setting(value, depth)),
            ExprKind::Typed(_) => self.is_setting(code.bare(), depth),
            _ => false,
        }
    }

    /// The name by which a function is called: a constructor's is its class's.
    pub fn called_as(function: &Function) -> Option<&str> {
        if function.is_constructor() {
            function.class_name.as_deref()
        } else {
            function.name.as_deref().or(function.given_to.as_deref())
        }
    }
}
