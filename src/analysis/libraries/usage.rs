//! Which rows of a team's own file the code really meets. A row that meets nothing fails silently otherwise.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use super::pattern::{CALL, State, steps};
use super::{CallModel, Library, LibraryFile};
use crate::base::source::line_at;
use crate::base::wording::folded;

pub struct Usage {
    pub path: String,
    text: String,
    seen: Mutex<Seen>,
}

/// Only sets, so the order of threads does not show.
#[derive(Default)]
struct Seen {
    /// The nodes of the trie at which some call ended.
    nodes: BTreeSet<usize>,
    /// The calls into the packages of which no row says anything.
    unlisted: BTreeSet<String>,
    listed: BTreeSet<String>,
}

impl Seen {
    /// A constructor, or a call on the result of one that has a row.
    fn is_incidental(&self, call: &str) -> bool {
        let is_constructor = |call: &str| last_name(call).starts_with(char::is_uppercase);
        let made_by = call.rsplit_once(CALL).map(|(made_by, _)| made_by);
        is_constructor(call) || made_by.is_some_and(|maker| self.listed.contains(maker) && !is_constructor(maker))
    }
}

/// Notes a call with each of a team's own files whose packages it lies in.
pub fn note_call(states: &[State], call: &str) {
    for state in states {
        let Some(usage) = &state.library.usage else { continue };
        let is_listed = states.iter().any(|state| state.calls().any(states_something) || state.concerns_agents());
        let mut seen = usage.seen.lock().unwrap_or_else(PoisonError::into_inner);
        seen.nodes.insert(state.index());
        let calls = if is_listed { &mut seen.listed } else { &mut seen.unlisted };
        if !calls.contains(call) {
            calls.insert(call.to_owned());
        }
    }
}

fn states_something(spec: &CallModel) -> bool {
    !spec.unknown && !spec.fallback
}

impl Usage {
    pub(super) fn new(path: &str, text: &str) -> Self {
        Self { path: path.into(), text: text.into(), seen: Mutex::default() }
    }

    /// `path:line` of a string in the file.
    pub fn place_of(&self, value: &str) -> String {
        let quoted = ['"', '\''].iter().find_map(|quote| self.text.find(&format!("{quote}{value}{quote}")));
        quoted.map_or(self.path.clone(), |at| format!("{}:{}", self.path, line_at(&self.text, at)))
    }

    /// A library has more calls than one project makes. So a row that matches nothing is reported only where
    /// a call is left that it may have been meant for.
    pub fn idle_rows(&self, library: &Library) -> Vec<String> {
        let seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let mut patterns: BTreeMap<&str, (bool, Vec<&str>)> = BTreeMap::new();
        for end in library.trie.call_ends().iter().filter(|end| is_checked(&library.file, end.row)) {
            let (is_met, idle) = patterns.entry(&end.pattern).or_default();
            match seen.nodes.contains(&end.node) {
                true => *is_met = true,
                false => idle.push(&end.path),
            }
        }
        let calls = &seen.unlisted;
        let (mut warnings, mut far) = (Vec::new(), Vec::new());
        for (pattern, (is_met, idle)) in patterns {
            let pairs = idle.iter().flat_map(|path| calls.iter().map(move |call| (distance(path, call), *path, call)));
            // An incidental call seldom needs a row, so only a near path points to one.
            let pairs = pairs.filter(|((names_apart, _), _, call)| *names_apart == 0 || !seen.is_incidental(call));
            let Some(((names_apart, _), path, call)) = pairs.min() else { continue };
            let warning = format!(
                "{}: `{path}` matches no observed call; the nearest is `{call}`. Correct the path, or list that call too.",
                self.place_of(pattern)
            );
            match names_apart {
                0 => warnings.push(warning),
                _ if !is_met => far.push(warning),
                _ => {}
            }
        }
        let more = far.len().saturating_sub(1);
        warnings.extend(far.into_iter().next().map(|first| match more {
            0 => first,
            _ => format!("{first} Other paths that match nothing: {more}."),
        }));
        warnings
    }
}

/// Properties and sources are read, and not called.
fn is_checked(file: &LibraryFile, row: usize) -> bool {
    let spec = &file.call[row];
    states_something(spec) && !spec.property && spec.source.is_none()
}

fn last_name(path: &str) -> &str {
    steps(path).filter(|step| *step != CALL).last().unwrap_or(path)
}

/// How far apart the last names are, beyond a slip of the hand; then the whole paths.
fn distance(path: &str, call: &str) -> (usize, usize) {
    let (wanted, found) = (folded(last_name(path)), folded(last_name(call)));
    (strsim::osa_distance(&wanted, &found).saturating_sub(wanted.len() / 5), strsim::osa_distance(path, call))
}
