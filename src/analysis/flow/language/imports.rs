//! Modules. One is run when a name from it is first needed, and a re-export is followed without running it.

use crate::analysis::flow::budget::Limit;
use crate::analysis::flow::domain::{EventKind, FIXED, FileSpan, FrameId, Kind, LocalModule, Value};
use crate::analysis::flow::heap::Loaded;
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::{ITEM, Language};
use crate::analysis::resolve::{FileId, Resolved};
use crate::base::source::HOLE;
use crate::base::vocabulary::GapCause;
use crate::syntax::ir::{Block, Expr, ImportId, Stmt, TOP_LEVEL, VarId};

impl<'a> Interpreter<'a> {
    /// The frame of a module, whose top-level code is run if it has not been.
    pub fn load(&mut self, file: FileId) -> Option<FrameId> {
        self.note_file(file);
        if self.heap.module(file).is_none()
            && self.project.module(file).is_some()
            && self.allows(Limit::ImportDepth, self.memo.nesting as usize / 4)
        {
            if self.sharing.is_some() {
                self.share(file);
            } else {
                self.memo.nesting += 4;
                self.loading(|interpreter| interpreter.run_module(file));
                self.memo.nesting -= 4;
            }
        }
        Some(self.heap.module(file)?.frame)
    }

    pub fn run_module(&mut self, file: FileId) {
        self.note_file(file);
        let Some(top) = self.module(file).functions.first() else { return };
        let frame = self.new_frame(file, TOP_LEVEL, None);
        self.heap.modules.insert(file, Loaded { frame, common: None });
        self.in_frame(frame, |interpreter| {
            for statement in &top.body {
                let is_main = |(test, _): &(Expr, Block)| matches!(interpreter.source_text(interpreter.site(test.span)).trim_start_matches('('), text if text.starts_with("__name__ ==") || text.starts_with("require.main ==") || text.starts_with("import.meta.main"));
                match statement {
                    Stmt::If { arms, otherwise } if interpreter.sharing.is_some() && otherwise.is_empty() && arms.iter().all(is_main) => interpreter.output.main_blocks.push(statement),
                    _ => interpreter.block(std::slice::from_ref(statement)),
                }
            }
        });
    }

    fn unread(&self, what: &'a str, site: FileSpan) -> Value<'a> {
        self.gap(GapCause::UnreadCode, what, site)
    }

    /// `import(name)` and `importlib.import_module(name)`, for every module that the name may be.
    pub fn import_by_name(&mut self, name: Value<'a>, site: FileSpan) -> Value<'a> {
        let mut modules = Vec::new();
        for name in self.spellings(name) {
            let files = self.modules_named(site.file, &name.replace(HOLE, "*").replace(FIXED, ""));
            if files.is_empty() && !name.contains(HOLE) && !name.starts_with('.') {
                let name = self.arena.alloc_str(
                    &name.trim_start_matches("node:").replace('/', if name.starts_with('@') { "/" } else { "." }),
                );
                modules.push(Kind::Library(self.library_path(self.project.language(site.file), name), None).into());
            } else if files.is_empty() {
                modules.push(self.gap(GapCause::ComputedCall, "a module that is chosen at run time", site));
            }
            for file in files {
                self.load(file);
                let folder = self.project.file(file).path.strip_suffix("/__init__.py");
                modules.push(Kind::Module(self.arena.alloc(LocalModule { file: Some(file), folder })).into());
            }
        }
        self.join_all(modules)
    }

    /// A client that a library generates into the project is seldom committed, and is known by what it exports.
    fn generated(&mut self, file: FileId, member: Option<&str>) -> Option<Value<'a>> {
        let language = self.project.language(file);
        let path =
            self.project.libraries.presuming(language, member?).find_map(|library| library.generated.get(member?))?;
        Some(Kind::Library(self.library_path(language, path), None).into())
    }

    pub fn import(&mut self, file: FileId, id: ImportId) -> Value<'a> {
        let (import, start) = (&self.module(file).imports[id as usize], FileSpan::start_of(file));
        let member = import.member.as_deref();
        match self.project.import(file, id) {
            Resolved::Library(steps) => {
                let path = self.resolved_path(self.project.language(file), steps);
                if let Some(client) = (!path.is_known()).then(|| self.generated(file, member)).flatten() {
                    return client;
                }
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
                    Some(member) => self.module_member(&module, member).unwrap_or_else(|| self.unread(member, start)),
                    None => Kind::Module(self.arena.alloc(module)).into(),
                }
            }
            Resolved::Missing if import.module.ends_with(".json") => Value::UNKNOWN,
            Resolved::Missing => self.generated(file, member).unwrap_or_else(|| self.unread(&import.module, start)),
        }
    }

    /// A module that is imported and never named is there for what its code registers.
    pub fn import_for_effect(&mut self, id: ImportId, var: Option<VarId>) {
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
        // A tool that imports a script runs it.
        let done =
            target.zip(self.shared).filter(|_| self.ctx.in_tool).and_then(|(target, shared)| shared.output(target));
        for event in done
            .into_iter()
            .flat_map(|output| &output.events)
            .filter(|event| matches!(event.kind, EventKind::Effect(_)))
        {
            self.log(event.kind, event.site);
        }
    }

    /// A module that is loaded from a file. Where the path is not known, it has no file of its own.
    pub fn module_from_spec(&mut self, spec: Value<'a>, site: FileSpan) -> Value<'a> {
        let made = spec.objects().find_map(|id| self.object(id).library);
        match made.filter(|made| made.callee.last == "find_spec").and_then(|made| made.args.at(0)) {
            Some(name) => self.import_by_name(name, site),
            None => Kind::Module(self.arena.alloc(LocalModule { file: None, folder: None })).into(),
        }
    }

    /// What a module that is loaded from some file may have under a name.
    fn plugin_member(&mut self, name: &'a str) -> Value<'a> {
        let lost = self.gap(GapCause::ComputedCall, "a module that is chosen at run time", self.entry.function);
        let mut plugins = self.plugins_with(name);
        plugins.truncate(Limit::Subclasses.value());
        let members: Vec<Value> = plugins.into_iter().filter_map(|file| self.exported(file, name)).collect();
        self.join_all(members.into_iter().chain([lost]))
    }

    /// What `require` gives for a module that is only `module.exports = [...]`.
    pub fn exported_list(&mut self, module: Value<'a>) -> Option<Value<'a>> {
        let Kind::Module(LocalModule { file: Some(file), .. }) = module.kind else { return None };
        let whole = (!self.is_python(*file)).then(|| self.exported(*file, "default"))??;
        whole.objects().any(|id| self.object(id).is_list()).then_some(whole)
    }

    pub fn module_member(&mut self, module: &LocalModule<'a>, name: &'a str) -> Option<Value<'a>> {
        if module.file.is_none() && module.folder.is_none() {
            return Some(self.plugin_member(name));
        }
        module.file.into_iter().for_each(|file| self.note_export(file, name));
        if let Some(found) =
            module.file.and_then(|file| self.as_library(file, name).or_else(|| self.exported(file, name)))
        {
            return Some(found);
        }
        let Some(Resolved::Local { file, folder }) = module.folder.and_then(|folder| self.submodule(folder, name))
        else {
            return self.computed_member(module, name);
        };
        let folder = folder.map(|folder| &*self.arena.alloc_str(&folder));
        Some(Kind::Module(self.arena.alloc(LocalModule { file, folder })).into())
    }

    /// What a Python module gives for a name that it does not define.
    fn computed_member(&mut self, module: &LocalModule<'a>, name: &'a str) -> Option<Value<'a>> {
        let file = module.file.filter(|file| self.is_python(*file))?;
        let dotted = self.dotted_name(file);
        match name {
            "__name__" => Some(dotted),
            "__path__" | "__file__" => Some(Value::UNKNOWN),
            _ => {
                self.module(file).export("__getattr__")?;
                let hook = self.exported(file, "__getattr__")?;
                Some(self.call(hook, self.args(&[Kind::Str(name).into()]), FileSpan::start_of(file)))
            }
        }
    }

    fn dotted_name(&self, file: FileId) -> Value<'a> {
        let path = self.project.file(file).path.trim_end_matches(".py").trim_end_matches("/__init__");
        Kind::Str(self.arena.alloc_str(&path.replace('/', "."))).into()
    }

    /// When the scanned project is a described library, what the data names is taken from the data.
    fn as_library(&mut self, file: FileId, name: &'a str) -> Option<Value<'a>> {
        let module = self.resolved_path(self.project.language(file), self.project.library_path(file)?);
        let path = self.extend(module, name);
        let is_module = self.is_python(file) && !name.starts_with(char::is_uppercase) && !path.has_models();
        (path.is_named() && !is_module).then_some(Kind::Library(path, None).into())
    }

    pub fn exported(&mut self, file: FileId, name: &'a str) -> Option<Value<'a>> {
        let module = self.project.module(file)?;
        let slot = module.export(name);
        let local = slot.map(|slot| &module.function(TOP_LEVEL).locals[slot as usize]);
        if let Some(slot) = slot.filter(|_| local.is_some_and(|local| local.imports.is_empty())) {
            let frame = self.load(file)?;
            return Some(self.read_slot(frame, slot));
        }
        if let Some(known) = self.caches.imported.get(&(file, name)) {
            return *known;
        }
        let is_redefined = || {
            module
                .functions
                .iter()
                .any(|function| function.parent == Some(TOP_LEVEL) && function.name.as_deref() == Some(name))
        };
        // Re-exports may form a cycle, which finds nothing.
        self.caches.imported.insert((file, name), None);
        self.memo.nesting += 4;
        let found = match local {
            _ if !self.allows(Limit::ImportDepth, self.memo.nesting as usize / 4) => None,
            Some(_) if is_redefined() => self.load(file).zip(slot).map(|(frame, slot)| self.read_slot(frame, slot)),
            Some(local) => {
                let values: Vec<Value> = local.imports.iter().map(|import| self.import(file, *import)).collect();
                Some(self.join_all(values))
            }
            None => self.common_export(file, name).or_else(|| self.star_imported(file, name)),
        };
        self.memo.nesting -= 4;
        self.caches.imported.insert((file, name), found);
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
        let exports = self.object(self.heap.module(file)?.common?).field("exports")?;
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
    pub fn exports(&mut self, module: &'a LocalModule<'a>) -> Vec<(&'a str, Value<'a>)> {
        let (mut files, mut found, mut next) = (Vec::from_iter(module.file), Vec::new(), 0);
        if module.file.is_none() && module.folder.is_none() {
            found.push(("unread", self.plugin_member("")));
        }
        while let Some(file) = files.get(next).copied() {
            next += 1;
            self.note_file(file);
            let code = self.module(file);
            let is_lost = |import: &ImportId| *self.project.import(file, *import) == Resolved::Missing;
            if !code.losses.is_empty() || code.star_imports.iter().any(is_lost) {
                found.push(("unread", self.unread("a module that was not read in full", FileSpan::start_of(file))));
            }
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

    pub fn set_module_member(&mut self, module: &'a LocalModule<'a>, name: &str, value: Value<'a>) {
        module.file.into_iter().for_each(|file| self.note_export(file, name));
        if let Some((file, slot)) = module.file.and_then(|file| Some((file, self.module(file).export(name)?)))
            && let Some(frame) = self.load(file)
        {
            self.add_to_slot(frame, slot, value);
        }
    }

    /// A name that the file does not declare.
    pub fn global(&mut self, name: &'a str) -> Value<'a> {
        let (file, language) = (self.active.file, self.project.language(self.active.file));
        match (language, name) {
            (Language::Python, "__name__") if file != self.root || self.sharing.is_some() => {
                return self.dotted_name(file);
            }
            (Language::Python, "__name__") => {
                let imported = self.dotted_name(file);
                return self.join(imported, Kind::Str("__main__").into());
            }
            (Language::Python, "__package__") => {
                let folder = crate::base::paths::parent(&self.project.file(file).path);
                return Kind::Str(self.arena.alloc_str(&folder.replace('/', "."))).into();
            }
            (Language::Python, "__file__" | "__path__" | "__doc__") => return Value::UNKNOWN,
            (Language::TypeScript, "this") => return self.unknown_value(FileSpan::start_of(file)),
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
        let path = self.extend(root, name);
        self.attached(Kind::Library(root, None), name).unwrap_or(Kind::Library(path, None).into())
    }

    fn common_module(&mut self, file: FileId, name: &str) -> Value<'a> {
        let Some(loaded) = self.heap.module(file) else { return Value::UNKNOWN };
        let site = FileSpan { file, ..FileSpan::default() };
        let holder = loaded.common.unwrap_or_else(|| {
            let (holder, exports) = (self.table(site), self.table(site));
            self.put(holder, "exports", Kind::Object(exports).into());
            self.heap.modules.insert(file, Loaded { common: Some(holder), ..loaded });
            holder
        });
        if name == "module" {
            Kind::Object(holder).into()
        } else {
            self.object(holder).field("exports").unwrap_or_default()
        }
    }

    /// `sys.modules[name]`
    pub fn loaded_module(&mut self, name: Value<'a>, site: FileSpan) -> Value<'a> {
        self.map_alternatives(name, |interpreter, each| match each.constant() {
            Some("__main__") => {
                Kind::Module(interpreter.arena.alloc(LocalModule { file: Some(site.file), folder: None })).into()
            }
            Some(ITEM) | None => interpreter.gap(GapCause::ComputedCall, "a module that is chosen at run time", site),
            Some(_) => interpreter.import_by_name(each, site),
        })
    }
}
