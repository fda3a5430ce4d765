//! From a name in the source to the expressions that may give it its value.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::analysis::resolve::{FileId, Project, Resolved};
use crate::base::source::{Location, Span};
use crate::syntax::ir::{Class, Expr, ExprKind, FunctionId, ImportId, Module, TOP_LEVEL, Target, Var};

/// How many imports and aliases a name is followed through.
pub(super) const HOPS: u32 = 8;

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
pub(super) struct Assignments<'a> {
    variables: FxHashMap<(FunctionId, u32), Vec<&'a Expr>>,
    pub classes: Vec<&'a Class>,
}

pub struct Names<'a> {
    pub project: &'a Project<'a>,
    assignments: RefCell<FxHashMap<FileId, Rc<Assignments<'a>>>>,
    pub(super) memo: super::fields::Memo<'a>,
}

pub fn holds(span: Span, offset: u32) -> bool {
    (span.start..span.end).contains(&offset)
}

fn each_variable(target: &Target, visit: &mut dyn FnMut(u32)) {
    match target {
        Target::Var(var) => visit(*var),
        Target::List(items) => items.iter().for_each(|item| each_variable(item, visit)),
        Target::Object(entries) => entries.iter().for_each(|(_, item)| each_variable(item, visit)),
        Target::Rest(inner) | Target::Default(inner, _) | Target::Keyed(inner, _) => each_variable(inner, visit),
        Target::Attr(..) | Target::Index(..) | Target::Ignored => {}
    }
}

impl<'a> Names<'a> {
    pub fn new(project: &'a Project<'a>) -> Self {
        Self { project, assignments: RefCell::default(), memo: Default::default() }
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

    pub(super) fn assignments(&self, file: FileId) -> Rc<Assignments<'a>> {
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

    pub(super) fn imported(&self, file: FileId, import: ImportId, hops: u32) -> Meaning<'a> {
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
    pub(super) fn attribute(&self, file: FileId, class: &Class, name: &str) -> Vec<Code<'a>> {
        let slot = self.module(file).function(class.body).locals.iter().position(|local| *local.name == *name);
        slot.map(|slot| self.assigned((file, class.body, slot as u32))).unwrap_or_default()
    }
}
