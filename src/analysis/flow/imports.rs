//! Modules. One is run when a name from it is first needed, and a re-export is followed without running it.

use super::heap::{FrameId, ObjectId};
use super::interpreter::Interpreter;
use super::value::{FileSpan, Kind, LocalModule, Value};
use crate::analysis::libraries::Language;
use crate::analysis::resolve::{FileId, Resolved};
use crate::syntax::ir::{ImportId, TOP_LEVEL, VarId};

const MAX_IMPORT_DEPTH: u32 = 1_000;

#[derive(Clone, Copy)]
pub struct Loaded {
    frame: FrameId,
    /// CommonJS's `module`, once the code has named it or `exports`.
    common: Option<ObjectId>,
}

impl<'a> Interpreter<'a> {
    /// Runs a module's top-level code, once.
    pub fn load(&mut self, file: FileId) -> Option<FrameId> {
        if let Some(loaded) = self.modules.get(&file) {
            return Some(loaded.frame);
        }
        self.note_file(file);
        let top = self.project.module(file)?.functions.first().filter(|_| self.ctx.depth < MAX_IMPORT_DEPTH)?;
        let frame = self.new_frame(file, TOP_LEVEL, None);
        self.modules.insert(file, Loaded { frame, common: None });
        let run = |interpreter: &mut Self| _ = interpreter.in_frame(frame, |interpreter| interpreter.block(&top.body));
        if file == self.root && self.frames.len() == 1 {
            run(self)
        } else {
            self.loading(run)
        }
        Some(frame)
    }

    pub(super) fn import(&mut self, file: FileId, id: ImportId) -> Value<'a> {
        let member = self.module(file).imports[id as usize].member.as_deref();
        match self.project.import(file, id) {
            Resolved::Library(steps) => {
                let path = self.resolved_path(self.project.language(file), steps);
                match member.filter(|member| *member != "default" || self.is_python(file)) {
                    Some(member) => {
                        self.library_member(path, None, &[], member, FileSpan { file, ..FileSpan::default() })
                    }
                    None => Kind::Library(path, None).into(),
                }
            }
            Resolved::Local { file, folder } => {
                let module = LocalModule { file: *file, folder: folder.as_deref() };
                match member {
                    Some(member) => self.module_member(&module, member).unwrap_or_default(),
                    None => Kind::Module(self.arena.alloc(module)).into(),
                }
            }
            Resolved::Missing => Value::UNKNOWN,
        }
    }

    /// A module that is imported and never named is there for what its code registers.
    pub(super) fn import_for_effect(&mut self, id: ImportId, var: Option<VarId>) {
        let (file, module) = (self.active.file, self.module(self.active.file));
        if var.is_some_and(|var| module.is_used(var)) {
            return;
        }
        let Resolved::Local { file: target, folder } = self.project.import(file, id) else { return };
        let target = match (&module.imports[id as usize].member, folder) {
            (None, _) => *target,
            (Some(member), Some(folder)) => self
                .submodule(folder, member)
                .and_then(|found| if let Resolved::Local { file, .. } = found { file } else { None }),
            (Some(_), None) => None,
        };
        target.map(|target| self.load(target));
    }

    pub(super) fn module_member(&mut self, module: &LocalModule<'a>, name: &'a str) -> Option<Value<'a>> {
        module.file.into_iter().for_each(|file| self.note_export(file, name));
        if let Some(found) =
            module.file.and_then(|file| self.as_library(file, name).or_else(|| self.exported(file, name)))
        {
            return Some(found);
        }
        let Some(Resolved::Local { file, folder }) = self.submodule(module.folder?, name) else { return None };
        let folder = folder.map(|folder| &*self.arena.alloc_str(&folder));
        Some(Kind::Module(self.arena.alloc(LocalModule { file, folder })).into())
    }

    /// When the scanned project is a described library, what the data names is taken from the data.
    fn as_library(&mut self, file: FileId, name: &'a str) -> Option<Value<'a>> {
        let module = self.resolved_path(self.project.language(file), self.project.library_path(file)?);
        let path = self.extend(module, name);
        let is_module = self.is_python(file) && !name.starts_with(char::is_uppercase) && !path.has_models();
        (path.is_named() && !is_module).then_some(Kind::Library(path, None).into())
    }

    fn exported(&mut self, file: FileId, name: &'a str) -> Option<Value<'a>> {
        let module = self.project.module(file)?;
        let slot = module.export(name);
        let local = slot.map(|slot| &module.function(TOP_LEVEL).locals[slot as usize]);
        if let Some(slot) = slot.filter(|_| local.is_some_and(|local| local.imports.is_empty())) {
            let frame = self.load(file)?;
            let value = self.read_slot(frame, slot);
            return Some(if value.is_unset() { Value::UNKNOWN } else { value });
        }
        if let Some(known) = self.imported.get(&(file, name)) {
            return *known;
        }
        // Re-exports may form a cycle, which finds nothing.
        self.imported.insert((file, name), None);
        self.ctx.depth += 1;
        let found = match local {
            _ if self.ctx.depth >= MAX_IMPORT_DEPTH => None,
            Some(local) => {
                let values: Vec<Value> = local.imports.iter().map(|import| self.import(file, *import)).collect();
                Some(self.join_all(values))
            }
            None => self.common_export(file, name).or_else(|| self.star_imported(file, name)),
        };
        self.ctx.depth -= 1;
        self.imported.insert((file, name), found);
        found
    }

    fn common_export(&mut self, file: FileId, name: &'a str) -> Option<Value<'a>> {
        let exports = self.common_exports(file)?;
        let is_missing =
            exports.object().is_some_and(|id| self.object(id).is_table() && self.object(id).field(name).is_none());
        if name == "default" && (is_missing || exports.object().is_none_or(|id| !self.object(id).is_table())) {
            return Some(exports);
        }
        (!is_missing).then(|| match exports.object().and_then(|id| self.object(id).field(name)) {
            Some(value) => self.join_all(value.alternatives().filter(|each| !matches!(each.kind, Kind::None))),
            None => self.member(exports, name, FileSpan { file, ..FileSpan::default() }),
        })
    }

    fn common_exports(&mut self, file: FileId) -> Option<Value<'a>> {
        let module = self.project.module(file)?;
        if self.is_python(file) || !module.exports.is_empty() {
            return None;
        }
        self.load(file)?;
        let exports = self.object(self.modules.get(&file)?.common?).field("exports")?;
        // `module.exports = x` replaces the table that the module starts with.
        exports.alternatives().last()
    }

    fn star_imported(&mut self, file: FileId, name: &'a str) -> Option<Value<'a>> {
        let mut guess = None;
        for import in &self.module(file).star_imports {
            let found = match self.import(file, *import).kind {
                Kind::Module(module) => self.module_member(module, name),
                Kind::Library(path, _) => Some(self.extend(path, name))
                    .filter(|path| path.is_named())
                    .map(|path| Kind::Library(path, None).into()),
                _ => None,
            };
            match found {
                Some(Value { kind: Kind::Library(..), .. }) => guess = guess.or(found),
                Some(_) => return found,
                None => {}
            }
        }
        guess
    }

    /// Everything that a module offers, as for `Object.values(tools)`.
    pub(super) fn exports(&mut self, module: &'a LocalModule<'a>) -> Vec<(&'a str, Value<'a>)> {
        let (mut files, mut found, mut next) = (Vec::from_iter(module.file), Vec::new(), 0);
        while let Some(file) = files.get(next).copied() {
            next += 1;
            self.note_file(file);
            let code = self.module(file);
            let is_own = |slot: u32| {
                !self.is_python(file)
                    || code.function(TOP_LEVEL).locals[slot as usize]
                        .imports
                        .iter()
                        .all(|id| matches!(self.project.import(file, *id), Resolved::Local { .. }))
            };
            let names: Vec<&str> =
                code.exports.iter().filter(|(_, slot)| is_own(*slot)).map(|(name, _)| &**name).collect();
            found.extend(names.into_iter().filter_map(|name| Some((name, self.exported(file, name)?))));
            found.extend(
                self.common_exports(file)
                    .and_then(Value::object)
                    .map(|id| self.object(id).entries())
                    .unwrap_or_default(),
            );
            for import in &code.star_imports {
                if let Resolved::Local { file: Some(file), .. } = self.project.import(file, *import)
                    && !files.contains(file)
                {
                    files.push(*file);
                }
            }
        }
        found
    }

    /// A name at the top level of a file, exported or not.
    pub fn top_level(&mut self, file: FileId, name: &'a str) -> Option<Value<'a>> {
        self.note_file(file);
        let slot = self.module(file).functions.first()?.locals.iter().position(|local| *local.name == *name);
        let frame = self.load(file)?;
        slot.map(|slot| self.read_slot(frame, slot as u32)).or_else(|| self.exported(file, name))
    }

    pub(super) fn set_module_member(&mut self, module: &'a LocalModule<'a>, name: &str, value: Value<'a>) {
        module.file.into_iter().for_each(|file| self.note_export(file, name));
        if let Some((file, slot)) = module.file.and_then(|file| Some((file, self.module(file).export(name)?)))
            && let Some(frame) = self.load(file)
        {
            self.add_to_slot(frame, slot, value);
        }
    }

    /// A name that the file does not declare.
    pub(super) fn global(&mut self, name: &'a str) -> Value<'a> {
        let (file, language) = (self.active.file, self.project.language(self.active.file));
        match (language, name) {
            (Language::Python, "__name__") if file != self.root => return Kind::Str("imported").into(),
            (Language::Python, "__name__" | "__file__") | (Language::TypeScript, "this" | "arguments") => {
                return Value::UNKNOWN;
            }
            (Language::TypeScript, "module" | "exports") => return self.common_module(file, name),
            (Language::TypeScript, "globalThis" | "window" | "global") => {
                return Kind::Library(self.library_path(language, "globalThis"), None).into();
            }
            _ => {}
        }
        if language == Language::Python
            && let Some(found) = self.star_imported(file, name)
        {
            return found;
        }
        let root = self.library_root(language, if language == Language::Python { "builtins" } else { "globalThis" });
        Kind::Library(self.extend(root, name), None).into()
    }

    fn common_module(&mut self, file: FileId, name: &str) -> Value<'a> {
        let Some(loaded) = self.modules.get(&file).copied() else { return Value::UNKNOWN };
        let site = FileSpan { file, ..FileSpan::default() };
        let holder = loaded.common.unwrap_or_else(|| {
            let (holder, exports) = (self.table(site), self.table(site));
            self.put(holder, "exports", Kind::Object(exports).into());
            self.modules.insert(file, Loaded { common: Some(holder), ..loaded });
            holder
        });
        if name == "module" {
            Kind::Object(holder).into()
        } else {
            self.object(holder).field("exports").unwrap_or_default()
        }
    }
}
