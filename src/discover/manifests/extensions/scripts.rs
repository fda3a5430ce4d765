//! What a command does, with the repository's scripts that it runs.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::super::shell::{self, Command, MANY_WORDS};
use super::code::{self, Reading};
use crate::analysis::flow::Program;
use crate::analysis::resolve::Project;
use crate::base::files::Files;
use crate::base::paths::{ancestors, file_name, join_inside};
use crate::base::source::{HOLE, Location, SourceFile};
use crate::base::vocabulary::Capability;
use crate::discover::masking::mask_command;
use crate::input::tree::{is_shell_script, kind_of};
use crate::model::facts::Download;
use crate::model::registry::Script;

/// What some commands and all their scripts do.
#[derive(Default)]
pub struct Run<'a> {
    pub capabilities: BTreeSet<Capability>,
    pub scripts: Vec<Script>,
    /// The scripts, and the repository's code that they call.
    pub sources: Vec<&'a SourceFile>,
    pub downloads: Vec<Download>,
    /// Some code that it runs is not in the repository.
    pub is_unread: bool,
}

impl Run<'_> {
    pub fn of_package() -> Self {
        Self { capabilities: [Capability::CodeExecution].into(), is_unread: true, ..Self::default() }
    }
}

/// Reads each script once.
pub struct Scripts<'a> {
    project: &'a Project<'a>,
    /// Most projects have no script in Python or TypeScript.
    program: OnceCell<Program<'a>>,
    readings: FxHashMap<&'a str, Reading<'a>>,
}

impl<'a> Scripts<'a> {
    pub fn new(project: &'a Project<'a>) -> Self {
        Self { project, program: OnceCell::new(), readings: FxHashMap::default() }
    }

    /// Reads many scripts at once, in parallel.
    pub fn prepare(&mut self, files: &[&'a SourceFile]) {
        let fresh: Vec<&SourceFile> =
            files.iter().copied().filter(|it| !self.readings.contains_key(&*it.path)).collect();
        let (project, has_code) = (self.project, fresh.iter().any(|file| file.kind.is_code()));
        let program = has_code.then(|| self.program.get_or_init(|| Program::thorough(project)));
        let read = |file: &'a SourceFile| match program.filter(|_| file.kind.is_code()) {
            Some(program) => (&*file.path, code::read(project, program, file)),
            None => {
                (&*file.path, of_shell(Files(project.files), file.code(), &file.path, &|at| file.location(at as u32)))
            }
        };
        let read: Vec<_> = fresh.into_par_iter().map(read).collect();
        self.readings.extend(read);
    }

    pub fn of_command(&mut self, command: &str, at: &Location) -> Run<'a> {
        let reading = of_shell(Files(self.project.files), command, &at.path, &|_| at.clone());
        let mut run = self.of_files(reading.runs);
        run.capabilities.extend(reading.capabilities);
        run.downloads.extend(reading.downloads);
        run.is_unread |= reading.is_unread;
        run
    }

    pub fn of_files(&mut self, mut pending: Vec<&'a SourceFile>) -> Run<'a> {
        let (mut run, mut seen) = (Run::default(), FxHashSet::default());
        while let Some(file) = pending.pop() {
            if !seen.insert(&file.path) {
                continue;
            }
            self.prepare(&[file]);
            let reading = &self.readings[&*file.path];
            pending.extend(&reading.runs);
            run.capabilities.extend(&reading.capabilities);
            run.sources.extend(reading.calls_into.iter().copied().chain([file]));
            run.downloads.extend(reading.downloads.iter().cloned());
            run.is_unread |= reading.is_unread;
            let capabilities: BTreeSet<String> = reading.capabilities.iter().map(ToString::to_string).collect();
            let (path, capabilities) = (file.path.to_string(), capabilities.into_iter().collect());
            run.scripts.push(Script { path, capabilities, complete: reading.is_complete });
        }
        run.scripts.sort_by(|one, other| one.path.cmp(&other.path));
        run.sources.sort_by_key(|file| &file.path);
        run.sources.dedup_by_key(|file| &file.path);
        run
    }
}

fn of_shell<'a>(files: Files<'a>, script: &str, path: &str, locate: &dyn Fn(usize) -> Location) -> Reading<'a> {
    let commands = shell::parse(script, &|_| None);
    let (runs, is_missing) = named_files(files, &commands, path);
    let download = |(offset, description, confidence)| Download { location: locate(offset), description, confidence };
    let downloads: Vec<Download> = shell::downloads(&commands).into_iter().map(download).collect();
    commands.iter().filter(|_| !downloads.is_empty()).for_each(|command| mask_command(&command.words));
    let fetches = downloads.first().map(|_| Capability::ExternalHttp);
    Reading {
        capabilities: [Capability::ShellExecution].into_iter().chain(fetches).collect(),
        is_unread: is_missing || fetches.is_some() || commands.iter().any(Command::runs_package),
        runs,
        downloads,
        ..Reading::default()
    }
}

/// The scripts that commands in the file at `from` run, and whether they run one that is not here.
/// A variable before a path stands for some folder above that file, such as the project's or the plugin's.
pub fn named_files<'a>(files: Files<'a>, commands: &[Command], from: &str) -> (Vec<&'a SourceFile>, bool) {
    let (mut found, mut is_missing) = (Vec::new(), false);
    for command in commands {
        for (index, word) in command.programs().iter().enumerate().filter(|(_, word)| !word.contains([' ', '='])) {
            let tail = word.rsplit([HOLE, MANY_WORDS]).next().unwrap_or(word);
            let relative = if tail.len() < word.len() { tail.trim_start_matches('/') } else { tail };
            let is_script = is_shell_script(relative)
                || relative.ends_with(".py")
                || kind_of(relative).is_some_and(|kind| kind.is_code());
            let is_program = index == 0 && relative.contains('/') && !relative.starts_with('/');
            let is_read = |file: &&SourceFile| {
                file.kind.is_code() || is_shell_script(&file.path) || !file_name(&file.path).contains('.')
            };
            let file = ancestors(from)
                .filter(|_| is_script || is_program)
                .find_map(|it| files.get(&join_inside(it, relative)?));
            let file = file.map(|file| &**file).filter(is_read);
            found.extend(file);
            is_missing |= file.is_none() && (is_script || is_program);
            if is_script {
                break;
            }
        }
    }
    (found, is_missing)
}
