//! What a script in Python or TypeScript reaches, by the evaluator.

use std::collections::BTreeSet;

use bumpalo::Bump;
use rustc_hash::FxHashSet;

use super::super::shell::{self, Command};
use crate::analysis::flow::{
    CallLink, Closure, Effect, Event, EventKind, FileSpan, Interpreter, Kind, Pending, Program, Taint, Trace,
};
use crate::analysis::resolve::{FileId, Project};
use crate::base::error::contain;
use crate::base::source::{HOLE, SourceFile};
use crate::base::vocabulary::{Capability, Confidence};
use crate::model::facts::{Download, Provenance};
use crate::syntax::ir::{Expr, ExprKind};

/// One script, without the scripts that it starts.
#[derive(Default)]
pub struct Reading<'a> {
    pub capabilities: BTreeSet<Capability>,
    /// Every call was followed.
    pub is_complete: bool,
    /// It runs code that is not in the repository.
    pub is_unread: bool,
    pub runs: Vec<&'a SourceFile>,
    /// The files whose functions it calls.
    pub calls_into: Vec<&'a SourceFile>,
    pub downloads: Vec<Download>,
}

pub fn read<'a>(project: &Project<'a>, program: &Program, file: &SourceFile) -> Reading<'a> {
    let reading = project.find(&file.path).and_then(|root| contain(|| evaluate(project, program, root)).ok());
    reading.unwrap_or_else(|| Reading { is_unread: true, ..Reading::default() })
}

fn evaluate<'a>(project: &Project<'a>, program: &Program, root: FileId) -> Reading<'a> {
    let arena = Bump::new();
    let mut interpreter = Interpreter::new(program, None, &arena, root);
    let is_whole = project.module(root).is_some_and(|module| module.losses.is_empty());
    let mut reading = Reading { is_complete: is_whole, ..Reading::default() };
    let (mut entered, mut watch) = (BTreeSet::new(), Watch::default());
    for event in run_everything(&mut interpreter, root) {
        match event.kind {
            EventKind::Effect(effect) => {
                reading.capabilities.insert(effect.capability);
                let download = |(description, confidence)| Download {
                    location: interpreter.location(event.site),
                    description,
                    confidence,
                };
                reading.downloads.extend(watch.downloads(project, &event, effect).into_iter().map(download));
            }
            EventKind::Gap(..) => reading.is_complete = false,
            EventKind::Entered => _ = entered.insert(event.site.file),
            _ => {}
        }
    }
    reading.calls_into = entered.into_iter().map(|file| project.file(file)).collect();
    reading
}

/// Follows a script's effects in order, for a download that is then run.
#[derive(Default)]
struct Watch {
    requests: FxHashSet<FileSpan>,
    commands: FxHashSet<FileSpan>,
    /// The functions that have saved a download to a file, or called one that did.
    savers: FxHashSet<Option<FileSpan>>,
}

impl Watch {
    fn downloads(&mut self, project: &Project, event: &Event, effect: &Effect) -> Vec<(String, Confidence)> {
        let is_fetched = |flows: &[Taint]| flows.iter().any(|flow| flow.source.provenance == Provenance::Retrieved);
        let mut functions = CallLink::unwind(event.chain).map(|link| Some(link.callee)).peekable();
        let function = functions.peek().copied().flatten();
        let just_fetched = |confidence| vec![("runs code that it has just downloaded".to_owned(), confidence)];
        match effect.capability {
            Capability::ExternalHttp => _ = self.requests.insert(event.site),
            Capability::FilesystemWrite if is_fetched(effect.taint) || self.requests.contains(&event.site) => {
                self.savers.extend(functions.chain([function]));
            }
            Capability::CodeExecution if is_fetched(effect.chosen_by) => return just_fetched(Confidence::High),
            Capability::ShellExecution if self.commands.insert(event.site) => {
                let commands = shell::parse(&written_command(project, event.site), &|_| None);
                let written =
                    shell::downloads(&commands).into_iter().map(|(_, clause, confidence)| (clause, confidence));
                // Which file or text is run is not traced.
                let may_be_it = self.savers.contains(&function) || is_fetched(effect.chosen_by);
                let unwritten =
                    (may_be_it && commands.iter().any(Command::runs_file)).then(|| just_fetched(Confidence::Medium));
                return written.chain(unwritten.into_iter().flatten()).take(1).collect();
            }
            _ => {}
        }
        Vec::new()
    }
}

/// Runs the top level, and then each of the file's functions that it did not call: a client or a model may.
fn run_everything<'a>(interpreter: &mut Interpreter<'a>, root: FileId) -> Trace<'a> {
    let (_, mut trace) = interpreter.run_node(FileSpan::start_of(root), |interpreter| interpreter.run_module(root));
    while let Some(pending) = interpreter.output.pending.pop_front() {
        let closures: Vec<&Closure> = match pending {
            Pending::Function(closure) => vec![closure],
            Pending::Class(class) => {
                let members = interpreter.object(class).entries();
                members
                    .iter()
                    .filter_map(|(_, it)| if let Kind::Function(it) = it.kind { Some(it) } else { None })
                    .collect()
            }
        };
        for (closure, site) in closures.into_iter().map(|closure| (closure, closure.original().site())) {
            if site.file == root && interpreter.output.covered.insert(site) {
                let arguments = interpreter.any_args(interpreter.unknown_value(site));
                trace.extend(
                    interpreter.run_node(site, |interpreter| interpreter.call_closure(closure, arguments, site)).1,
                );
            }
        }
    }
    trace
}

/// The command that a call spells out in its first argument: one text, or a list of words.
fn written_command(project: &Project, site: FileSpan) -> String {
    fn spelling(expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Str(text) => text.to_string(),
            ExprKind::Template(parts) | ExprKind::Bound(parts) | ExprKind::Chain(_, parts) => {
                parts.iter().map(spelling).collect()
            }
            ExprKind::List(words) => {
                words.iter().map(|word| format!("'{}' ", spelling(word).replace('\'', ""))).collect()
            }
            _ => format!("{HOLE}{HOLE}"),
        }
    }
    let mut command = String::new();
    let functions = project.module(site.file).into_iter().flat_map(|module| &module.functions);
    for function in
        functions.filter(|function| function.span.start <= site.span.start && site.span.end <= function.span.end)
    {
        function.each_expr(&mut |expr: &Expr| {
            if let (ExprKind::Call(call), true) = (&expr.kind, expr.span == site.span) {
                command = call.args.iter().take(2).map(|argument| spelling(argument) + " ").collect();
            }
            expr.span.start <= site.span.start && site.span.end <= expr.span.end
        });
    }
    command
}
