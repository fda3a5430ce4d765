//! The subclasses that stand in for a method which their base only declares.

use super::class::is_abstract;
use super::heap::ObjectId;
use super::interpreter::Interpreter;
use super::value::{Kind, Value};
use crate::analysis::resolve::FileId;
use crate::base::source::FileKind;

/// How many of a base class's subclasses stand in for an abstract method.
const MAX_IMPLEMENTATIONS: usize = 10;
const MAX_SUBCLASSES_TRIED: usize = 80;

impl<'a> Interpreter<'a> {
    /// Instances of the subclasses that implement a method which their base only declares, and whether
    /// a limit left others out.
    pub(super) fn implementations(&mut self, base: ObjectId, method: &str) -> (Vec<Value<'a>>, bool) {
        let mut names: Vec<&str> = self.class_definition(base).map(|class| &*class.name).into_iter().collect();
        let (mut found, mut next, mut tried) = (Vec::new(), 0, 0);
        let in_tests = self.project.is_test(self.object(base).site.file);
        while let Some(name) = names.get(next).copied() {
            next += 1;
            for (file, subclass) in self.subclasses(name) {
                if !self.spend(0) {
                    return (found, true);
                }
                if !self.may_implement(*file, subclass, method, in_tests) {
                    continue;
                }
                tried += 1;
                if found.len() == MAX_IMPLEMENTATIONS || tried > MAX_SUBCLASSES_TRIED {
                    return (found, true);
                }
                let Some(class) = self.top_level(*file, subclass).and_then(Value::object) else { continue };
                if names.contains(subclass) || !self.ancestry(class).contains(&base) {
                    continue;
                }
                names.push(subclass);
                if self.object(class).field(method).is_some_and(|own| !is_abstract(own)) {
                    found.push(Kind::Object(self.assume(class)).into());
                }
            }
        }
        (found, false)
    }

    /// Whether a subclass is worth running its module for: other code can import it, and it has the
    /// method or has subclasses of its own.
    fn may_implement(&self, file: FileId, subclass: &str, method: &str, in_tests: bool) -> bool {
        let is_notebook = self.project.file(file).kind == FileKind::Notebook;
        if (is_notebook && file != self.root) || (!in_tests && self.project.is_test(file)) {
            return false;
        }
        self.note_file(file);
        self.module(file).class_defines(subclass, method) || !self.subclasses(subclass).is_empty()
    }
}
