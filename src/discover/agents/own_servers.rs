//! MCP servers that speak the protocol by hand, with no SDK.

use super::candidate::{AgentCandidate, enclosing_name};
use super::dispatch::Dispatch;
use super::explore::Explorer;
use super::tool_set::ToolSet;
use crate::analysis::flow::{CallContext, Closure, Kind, ObjectId, Value};
use crate::analysis::libraries::AgentKind;
use crate::syntax::ir::{Comparison, ExprKind};

const CALL_METHOD: &str = "tools/call";
const LIST_METHOD: &str = "tools/list";

impl<'a> Explorer<'a> {
    pub(super) fn describe_own_server(&mut self, handler: &'a Closure<'a>) {
        if !self.interpreter.is_deployed() || !self.answers_calls(handler) || self.has_server() {
            return;
        }
        let site = handler.original().site();
        let mut candidate = AgentCandidate::new(&self.interpreter, site, CallContext::default());
        candidate.facts.symbol = enclosing_name(&self.interpreter, site);
        candidate.facts.frameworks.insert("mcp".to_owned());
        candidate.note("AGENT_MCP_SERVER", 6, "A function that answers MCP requests".to_owned());
        let mut tool_set = ToolSet::new(site, None);
        tool_set.dispatchers.push(Kind::Function(handler).into());
        self.equip(&mut candidate, tool_set, Dispatch::default());
        // A proxy or a log tests the method too, and picks no tool.
        self.report.candidates.extend((!candidate.facts.tools.is_empty()).then_some(candidate));
    }

    /// Such functions that are set on an SDK's server, to take whatever it has no handler for.
    pub(super) fn fallback_handlers(&self, server: ObjectId) -> Vec<Value<'a>> {
        let mut handlers = self.interpreter.object(server).values();
        handlers.retain(|given| matches!(given.kind, Kind::Function(handler) if self.answers_calls(handler)));
        handlers
    }

    fn answers_calls(&self, handler: &'a Closure<'a>) -> bool {
        let handler = handler.original();
        let tests = |method: &str| {
            handler.function.has_expr(|expr| {
                matches!(expr, ExprKind::Compare(Comparison::Equal, sides) if sides.iter().any(|side| side.as_str() == Some(method)))
            })
        };
        self.interpreter.source_text(handler.site()).contains(CALL_METHOD) && tests(CALL_METHOD) && tests(LIST_METHOD)
    }

    fn has_server(&mut self) -> bool {
        let agents: Vec<ObjectId> = self.interpreter.output.agents.iter().map(|(id, _)| *id).collect();
        agents
            .into_iter()
            .any(|id| self.interpreter.agent_model(id).is_some_and(|(_, spec)| spec.kind == AgentKind::McpServer))
    }
}
