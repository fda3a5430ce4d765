//! Entries of a list of tools that are defined by another call: implementations, and prompts that are agents.

use super::candidate::key;
use super::explore::Explorer;
use super::tool_set::{ToolBinding, ToolSet};
use crate::analysis::flow::{EventKind, LibraryUse, Trace, Value};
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

    /// Turns the names of such agents into handoffs. Any other name stays a tool that is not resolved.
    pub(super) fn hand_off_by_name(&mut self, trace: &Trace<'a>, into: &mut ToolSet<'a>) {
        if into.library.is_none_or(|file| file.call.iter().all(|spec| spec.defines.is_empty())) {
            return;
        }
        for event in trace {
            let EventKind::ModelCall(call) = event.kind else { continue };
            let Some(name) = call.made.and_then(|made| self.defined_name(made)?.constant()) else { continue };
            let before = into.tools.len();
            into.tools.retain(|tool| tool.is_resolved || tool.name != name);
            if into.tools.len() < before {
                into.add_delegate(key(event.site), None);
            }
        }
    }
}
