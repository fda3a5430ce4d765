//! Functions that a comment says are agents.

use super::candidate::AgentCandidate;
use super::explore::Explorer;
use crate::analysis::flow::{CallContext, Closure, FileSpan, Kind};
use crate::model::facts::Provenance;
use crate::syntax::ir::{ClaimKind, ParamKind};

impl<'a> Explorer<'a> {
    pub(super) fn describe_stated_agent(&mut self, closure: &'a Closure<'a>) {
        let original = closure.original();
        let mut claims = self.interpreter.module(original.file).claims_of(original.id);
        let Some(name) = claims.find_map(|claim| if let ClaimKind::Agent(name) = claim { Some(name) } else { None })
        else {
            return;
        };
        let site = original.site();
        let (_, trace) = self.interpreter.run_tool(site, |interpreter| {
            let params = original.function.params.iter().filter(|param| param.kind == ParamKind::Positional);
            let given: Vec<_> = params
                .map(|param| {
                    interpreter.source(Provenance::ToolParameter, FileSpan { span: param.span, ..site }, &param.name)
                })
                .collect();
            let rest = interpreter.source(Provenance::ToolParameter, site, "arguments");
            interpreter.call(Kind::Function(closure).into(), interpreter.pack(&given, &[], rest), site)
        });
        let mut candidate = AgentCandidate::new(&self.interpreter, site, CallContext::default());
        candidate.is_stated = true;
        candidate.facts.symbol.clone_from(name);
        candidate.facts.display_name = Some(name.clone());
        candidate.note("AGENT_STATED", 6, "Stated to be an agent by a comment".to_owned());
        candidate.facts.own = self.reach(&trace, None, None);
        candidate.facts.delegates.extend(candidate.facts.own.runs.iter().map(|run| run.agent.clone()));
        self.report.candidates.push(candidate);
    }
}
