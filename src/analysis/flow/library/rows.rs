//! The rows that an ORM has loaded, whose changes a later commit saves.

use crate::analysis::flow::domain::{FileSpan, LibraryUse, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::ITEM;
use crate::base::vocabulary::Capability;

impl<'a> Interpreter<'a> {
    /// An assignment to a loaded row is a write, wherever the commit is. Any other object may be a row that was lost sight of.
    pub fn note_changed_rows(&mut self, holder: Value<'a>, value: Value<'a>, site: FileSpan) {
        if self.is_muted() {
            return;
        }
        for each in self.force(holder).alternatives().map(Value::unkeyed) {
            let is_plain = each.object().is_some_and(|id| self.object(id).library.is_none());
            self.stack.history.may_have_changed_rows |= !is_plain;
            if let Some(loaded) = self.loaded_by(each).filter(|_| self.is_thorough()) {
                let call = LibraryUse { receiver: None, args: self.args(&[value]), site, ..loaded };
                self.log_unlisted_effect(call, Capability::DatabaseWrite);
            }
        }
    }

    /// A row's list of related rows is changed by a call.
    pub(super) fn note_changed_list(&mut self, call: LibraryUse<'a>) {
        if call.callee.since_call.is_some() && call.callee.libraries().any(|file| file.saves_changes) {
            let changes = self.is_plain_method(call.site.file, "changes", call.callee.last);
            self.stack.history.may_have_changed_rows |= changes;
            // A list of results is the program's own, and one in a field is the row's.
            let is_field =
                call.callee.since_call > Some(1) && !call.callee.text.contains(&format!("{ITEM}.{}", call.callee.last));
            if let Some(row) = call
                .receiver
                .filter(|_| is_field && matches!(call.callee.last, "append" | "extend" | "remove" | "clear"))
            {
                self.note_changed_rows(row, call.args.at(0).unwrap_or_default(), call.site);
            }
        }
    }

    fn loaded_by(&self, row: Value<'a>) -> Option<LibraryUse<'a>> {
        let object = self.object(row.owner().object()?);
        let made = object.library.filter(|made| made.callee.libraries().any(|file| file.saves_changes))?;
        let reads =
            |call: &LibraryUse| call.callee.calls().any(|(_, spec)| spec.effect.contains(&Capability::DatabaseRead));
        ((object.is_assumed && object.is_instance()) || self.lineage(made).iter().any(reads)).then_some(made)
    }
}
