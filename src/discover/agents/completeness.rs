//! Whether code out of sight could add to a server's tools.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::candidate::AgentCandidate;
use crate::analysis::flow::{FileSpan, Program};
use crate::analysis::resolve::{FileId, Resolved};
use crate::base::source::Location;
use crate::syntax::ir::Stmt;

/// `orphans` are the tools that were added to something of which only the type is known, with the files that did so.
pub fn check(program: &Program, agents: &mut BTreeMap<FileSpan, AgentCandidate>, orphans: &[(FileId, Location)]) {
    let tools = agents.values().flat_map(|agent| &agent.facts.tools);
    let claimed: FxHashSet<Location> = tools.map(|tool| Location { column: 0, ..tool.location.clone() }).collect();
    let is_claimed = |at: &Location| {
        (0..4).any(|below| claimed.contains(&Location { line: at.line + below, column: 0, ..at.clone() }))
    };
    let orphans: Vec<_> =
        orphans.iter().filter(|(file, at)| !program.project.is_test(*file) && !is_claimed(at)).collect();
    for (site, server) in agents.iter_mut().filter(|(_, agent)| agent.facts.is_mcp_server()) {
        let reasons = &mut server.facts.unresolved_tools;
        if let Some((_, at)) = orphans.iter().find(|(file, _)| program.index.are_connected(*file, site.file)) {
            reasons.insert(format!("a tool is added at {}:{} to a server that could not be traced", at.path, at.line));
        }
        let holders = program.index.importers[site.file as usize].iter().chain([&site.file]);
        if let Some(file) =
            holders.into_iter().find(|file| !program.project.is_test(**file) && runs_unread_code(program, **file))
        {
            reasons.insert(format!(
                "{} runs code that was not read, which may add tools",
                program.project.file(*file).path
            ));
        }
        // A server that a function makes and leaves empty is there for other code to fill.
        if server.facts.tools.is_empty() && reasons.is_empty() && server.scope.is_some() {
            reasons.insert("no tool was seen to be added to it".to_owned());
        }
    }
}

/// Whether a file lost code of its own, or imports a module that was not read only to have it run.
fn runs_unread_code(program: &Program, file: FileId) -> bool {
    let Some(module) = program.project.module(file) else { return false };
    let is_unread = |statement: &Stmt| {
        let Stmt::Import(import, _) = statement else { return false };
        let is_asset = module.imports[*import as usize].module.ends_with(".css");
        module.imports[*import as usize].member.is_none()
            && !is_asset
            && *program.project.import(file, *import) == Resolved::Missing
    };
    !module.losses.is_empty() || module.functions.first().is_some_and(|top| top.body.iter().any(is_unread))
}
