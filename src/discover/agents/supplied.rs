//! Entries of a list of tools that are defined by another call: implementations, and prompts that are agents.

use super::explore::Explorer;
use super::tool_set::{ToolBinding, ToolSet};
use crate::analysis::flow::{LibraryUse, Value};
use crate::analysis::libraries::{LibraryFile, Role};
use crate::base::vocabulary::ToolKind;

impl<'a> Explorer<'a> {
    /// A client may be given the functions that it runs for the names which its agents declare.
    pub(super) fn supply_implementations(&mut self, file: &'a LibraryFile, into: &mut ToolSet<'a>) {
        if file.tool.iter().all(|spec| spec.role != Some(Role::Implements)) {
            return;
        }
        let mut supplied = ToolSet::new(into.site, Some(file));
        for made in self.interpreter.output.tools.clone() {
            let models = made.object().map(|id| self.interpreter.tool_models(id)).unwrap_or_default();
            if models.iter().any(|(_, spec)| spec.role == Some(Role::Implements)) {
                self.gather(made, ToolBinding::default(), &mut supplied);
            }
        }
        let is_open = !into.unresolved.is_empty()
            || into.tools.iter().any(|tool| !tool.is_resolved && tool.kind != ToolKind::JsonSchema);
        supplied.tools.retain(|tool| {
            tool.function.is_some() && (is_open || into.tools.iter().any(|declared| declared.name == tool.name))
        });
        into.tools.retain(|tool| tool.function.is_some() || supplied.tools.iter().all(|own| own.name != tool.name));
        if !into.tools.is_empty() {
            into.unresolved.extend(supplied.unresolved);
        }
        supplied.tools.into_iter().for_each(|tool| into.add(tool, ToolBinding::default()));
    }

    /// The name under which a model call defines an agent.
    pub(super) fn defined_name(&mut self, made: LibraryUse<'a>) -> Option<Value<'a>> {
        let models = self.interpreter.models(made);
        models.into_iter().find_map(|(_, spec)| self.interpreter.selected(made, &spec.defines))
    }
}
