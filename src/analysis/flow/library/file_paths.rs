//! The paths of files: when a model's text lies below a folder that the code chose, and what keeps it there.
//! A check on the host of a URL covers the whole URL in the same way.

use crate::analysis::flow::domain::{FileSpan, Kind, LibraryUse, PathCondition, Taint, Test, Value, form, sanitized};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::{CallModel, LibraryFile, PathStep};
use crate::base::source::HOLE;
use crate::base::url::Url;
use crate::model::facts::{Destination, Provenance};

/// The lower halves of the marks that a path condition keeps for an origin.
const CONFINED: u32 = 0xc0f1;
const PREFIX_TESTED: u32 = 0x9ef1;
const HOST_LISTED: u32 = 0x4057;

/// Turns a value's identity into the mark that it is no absolute path.
const NOT_ABSOLUTE: u32 = 0x1656_67b1;

fn mark(flow: &Taint, kind: u32) -> u32 {
    u32::from(flow.origin) << 16 | kind
}

pub fn is_confined(path: PathCondition, flow: &Taint) -> bool {
    path.checked.contains(&mark(flow, CONFINED))
}

pub fn has_listed_host(path: PathCondition, flow: &Taint) -> bool {
    path.checked.contains(&mark(flow, HOST_LISTED))
}

/// Whether the model alone decides where a path with this flow begins.
fn is_free(flow: &Taint) -> bool {
    flow.source.provenance.is_model() && flow.sanitized & sanitized::PATH == 0 && !flow.has(form::IN_FOLDER)
}

/// Whether a value comes only from settings that are named as addresses.
fn is_url_setting(value: &Value) -> bool {
    let is_url = |flow: &Taint| {
        flow.source.provenance == Provenance::Environment && flow.source.label.rsplit('_').next() == Some("URL")
    };
    !value.flows.is_empty() && value.flows.iter().all(is_url)
}

fn is_no_folder(text: &str) -> bool {
    matches!(text, "" | "." | "./" | "/" | "~" | "~/" | "../")
}

impl<'a> Interpreter<'a> {
    fn marking(&self, subject: Value<'a>, kind: u32, applies: impl Fn(&Taint) -> bool) -> Test<'a> {
        let open = subject.flows.iter().filter(|flow| flow.source.provenance.is_model() && applies(flow));
        let marks: Vec<u32> = open.map(|flow| mark(flow, kind)).collect();
        Test::when_true(PathCondition::checking(self.arena.alloc_slice_copy(&marks), self.arena))
    }

    /// A resolved path, or its parent, is found to be one that no model chose.
    pub fn confining(&self, subject: Value<'a>) -> Test<'a> {
        self.marking(subject, CONFINED, |flow| flow.has(form::RESOLVED))
    }

    /// A URL's host is found to be one that no model chose.
    pub fn listing_host(&self, subject: Value<'a>) -> Test<'a> {
        self.marking(subject, HOST_LISTED, |flow| flow.has(form::HOST))
    }

    /// An ending that begins with a dot holds a host to one domain.
    pub fn suffix_test(&mut self, subject: Value<'a>, suffix: Value<'a>) -> Test<'a> {
        let is_host = subject.flows.iter().any(|flow| flow.has(form::HOST)) && !suffix.is_from_model();
        let is_domain = |text: &&str| text.strip_prefix('.').is_some_and(|rest| rest.contains(['.', HOLE]));
        if is_host && self.spellings(suffix).iter().all(is_domain) { self.listing_host(subject) } else { Test::UNKNOWN }
    }

    /// What a test tells of folders and hosts, and nothing else: it may be one of several tests, of which some passed.
    pub fn about_folders(&self, passed: PathCondition<'a>) -> Test<'a> {
        let marks = passed
            .checked
            .iter()
            .copied()
            .filter(|mark| matches!(mark & 0xffff, CONFINED | PREFIX_TESTED | HOST_LISTED));
        Test::when_true(PathCondition::checking(self.arena.alloc_slice_copy(&marks.collect::<Vec<_>>()), self.arena))
    }

    /// A prefix that ends in a separator tests a resolved path's parent. Any other only shows that a folder was meant.
    pub fn prefix_test(&mut self, subject: Value<'a>, prefix: Value<'a>) -> Test<'a> {
        if !subject.is_from_model() || prefix.is_from_model() {
            return Test::UNKNOWN;
        }
        let texts = self.spellings(prefix);
        // Past the slash that ends a host, a URL can only choose its path.
        if texts
            .iter()
            .all(|text| Url::parse(text).is_some_and(|url| url.host().is_some() && url.path.starts_with('/')))
        {
            return self.marking(subject, HOST_LISTED, |_| true);
        }
        if texts.iter().all(|text| text.starts_with("..")) {
            return self.marking(subject, CONFINED, |flow| flow.has(form::RELATIVE)).negated();
        }
        let is_resolved = subject.flows.iter().any(|flow| flow.has(form::RESOLVED));
        if is_resolved && texts.iter().any(|text| text.ends_with(['/', '\\'])) {
            return self.confining(subject);
        }
        let is_folder = |text: &&str| text.contains(['/', HOLE]) && !text.contains("://") && !is_no_folder(text);
        self.marking(subject, PREFIX_TESTED, |_| texts.iter().any(is_folder))
    }

    /// Text with no separator is one name, and a way from a folder with no `..` stays in it.
    pub fn substring_test(&self, subject: Value<'a>, word: &str) -> Test<'a> {
        self.marking(subject, CONFINED, |flow| word == "/" || (word == ".." && flow.has(form::RELATIVE))).negated()
    }

    /// Whether a value is only where the program happens to run, or its user's home.
    fn is_anywhere(&self, value: Value<'a>) -> bool {
        value.alternatives().all(|each| match each.kind {
            Kind::None => true,
            Kind::Str(text) => is_no_folder(text),
            _ => each
                .object()
                .and_then(|id| self.object(id).library)
                .is_some_and(|made| made.callee.calls().any(|(_, spec)| spec.path_step.contains(&PathStep::Anywhere))),
        })
    }

    /// Whether text that begins so, with these parts and flows, names a folder of the code's choice.
    pub fn begins_with_folder(&self, text: &str, parts: &[Value<'a>], flows: &[Taint<'a>]) -> bool {
        text.contains('/')
            && !text.contains("://")
            && !flows.iter().any(is_free)
            && !parts.iter().find(|part| part.constant() != Some("")).is_some_and(is_url_setting)
            && !parts.iter().all(|part| self.is_anywhere(*part))
    }

    /// What a path that is joined from these parts carries.
    pub fn joined_path(&mut self, parts: &[Value<'a>], site: FileSpan) -> &'a [Taint<'a>] {
        let (mut flows, mut has_folder) = (&[][..], false);
        for part in parts {
            let is_below = has_folder && !flows.iter().any(is_free);
            let kept = if parts.len() == 1 { form::RESOLVED } else { 0 };
            let taint = Value::tainted(self.taint_of(*part));
            let placed = |flow: Taint<'a>| {
                // A name that cannot climb must not lend its folder to a free path with which it is later merged.
                let is_below = is_below && flow.sanitized & sanitized::PATH == 0;
                flow.derived(site).with(flow.form & kept).with(if is_below { form::IN_FOLDER } else { 0 })
            };
            flows = self.merge_taint(flows, self.map_taint(taint, placed).flows);
            has_folder |= !self.is_anywhere(*part);
        }
        flows
    }

    /// A function that may give even a relative path back as it came, and confines none, only looks in its folder.
    pub fn without_search_folder(&self, result: Value<'a>, returns: &[(Value<'a>, PathCondition<'a>)]) -> Value<'a> {
        if !result.flows.iter().any(|flow| flow.has(form::IN_FOLDER)) {
            return result;
        }
        self.map_taint(result, |flow| {
            let (mut is_given_back, mut is_stopped) = (false, false);
            for (value, path) in returns.iter().filter(|(_, path)| path.is_live()) {
                for own in value.flows.iter().filter(|own| own.is_like(&flow)) {
                    is_given_back |= is_free(own) && path.checked.contains(&(own.identity ^ NOT_ABSOLUTE));
                    is_stopped |= own.sanitized & sanitized::PATH != 0;
                }
            }
            if is_given_back && !is_stopped { Taint { form: flow.form & !form::IN_FOLDER, ..flow } } else { flow }
        })
    }

    /// The result of a call that tests a path, or else what the result carries.
    pub fn take_path_steps(&mut self, call: LibraryUse<'a>, steps: &[PathStep]) -> Result<&'a [Taint<'a>], Value<'a>> {
        let own = call.receiver.filter(|_| call.callee.since_call.is_some());
        let parts: Vec<Value> = own.into_iter().chain(call.args.positional.iter().copied()).collect();
        let first = parts.first().copied().unwrap_or_default();
        let given = Value::tainted(self.taint_of_all(parts.iter().copied()));
        let mut result = self.map_taint(given, |flow| flow.derived(call.site));
        for step in steps {
            result = match step {
                PathStep::Join => Value::tainted(self.joined_path(&parts, call.site)),
                PathStep::Resolve => self.map_taint(result, |flow| flow.with(form::RESOLVED)),
                PathStep::Relative => self.map_taint(result, |flow| flow.with(form::RESOLVED | form::RELATIVE)),
                PathStep::Keep => self.map_taint(given, |flow| flow.derived(call.site).with(flow.form)),
                PathStep::IsInside => {
                    let test = self.confining(first).with(self.marking(first, PREFIX_TESTED, |_| true), self.arena);
                    return Err(self.test_value(test));
                }
                PathStep::IsAbsolute => {
                    let marks: Vec<u32> = given
                        .flows
                        .iter()
                        .filter(|flow| is_free(flow))
                        .map(|flow| flow.identity ^ NOT_ABSOLUTE)
                        .collect();
                    let relative = PathCondition::checking(self.arena.alloc_slice_copy(&marks), self.arena);
                    return Err(self.test_value(Test::when_true(relative).negated()));
                }
                PathStep::MustBeInside => {
                    self.path = self.path.and(self.confining(first).yes, self.arena);
                    result
                }
                PathStep::Enter => {
                    self.stack.history.has_entered_folder |= !given.is_from_model() && !self.is_anywhere(first);
                    result
                }
                PathStep::Anywhere => result,
            };
        }
        Ok(result.flows)
    }

    /// Reports the flows that can lead a call on a file out of its folder.
    pub fn observe_path(&mut self, call: LibraryUse<'a>, (file, spec): (&LibraryFile, &'a CallModel)) {
        if file.object_store || spec.sandboxed || !spec.effect.iter().any(|capability| capability.is_on_files()) {
            return;
        }
        let chosen = self.select(call, &spec.chosen_by);
        let chosen = Value::tainted(self.taint_of_all(chosen));
        let placed = self.map_taint(self.checked_on(self.path, chosen), |flow| {
            let is_meant =
                self.stack.history.has_entered_folder || self.path.checked.contains(&mark(&flow, PREFIX_TESTED));
            flow.with(if is_meant { form::IN_FOLDER } else { 0 })
        });
        self.observe(placed.flows, &Destination::Path, call.callee.text, call.site);
    }
}
