//! Checks that hold a value to a fixed alphabet or type, after which it can do no harm.

use super::text::FIXED_TEXT;
use crate::analysis::flow::domain::{Args, FileSpan, Kind, PathCondition, Taint, Test, Value, form, sanitized};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::ITEM;
use crate::syntax::ir::{Expr, ExprKind};

/// Turns the identity of one checked item into the mark that every item was checked.
const EVERY_ITEM: u32 = 0x9e37_79b9;

/// Turns a value's identity into the mark that it was found in a set which cannot be read.
const IN_UNKNOWN_SET: u32 = 0x85eb_ca6b;

/// The same for a narrow pattern that still lets a path climb.
const IS_PATH_LIKE: u32 = 0xc2b2_ae35;

/// The same for a value under which some table has an entry.
const IS_KEY: u32 = 0x27d4_eb2f;

/// Whether the value is one of some names that are not known, which no path's `..` is likely to be among.
pub fn is_known_name(path: PathCondition, flow: &Taint) -> bool {
    is_in_unknown_set(path, flow) || path.checked.contains(&(flow.identity ^ IS_KEY))
}

pub fn is_path_like(path: PathCondition, flow: &Taint) -> bool {
    path.checked.contains(&(flow.identity ^ IS_PATH_LIKE))
}

/// The sinks that text of a narrow pattern cannot harm.
fn stopped_by(pattern: &str) -> u8 {
    let has_dot = pattern.contains('.');
    if has_dot && pattern.contains('/') { !sanitized::PATH } else { sanitized::ALL }
}

pub fn is_in_unknown_set(path: PathCondition, flow: &Taint) -> bool {
    path.checked.contains(&(flow.identity ^ IN_UNKNOWN_SET))
}

/// Whether the path has checked this flow's value, whole or item by item.
pub fn is_checked(path: PathCondition, flow: &Taint) -> bool {
    path.checked.contains(&flow.identity) || path.checked.contains(&(flow.derived(ITEM).identity ^ EVERY_ITEM))
}

/// Whether all that a pattern matches is free of what starts a command or calls a function.
fn is_narrow(pattern: &str) -> bool {
    let (mut in_class, mut has_letters, mut has_brackets) = (false, false, false);
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        let escaped = if letter == '\\' { letters.next() } else { None };
        match (escaped, letter) {
            (Some('d' | 's'), _) => {}
            (Some('S' | 'W' | 'D'), _) => return false,
            (None, '[') if letters.as_str().starts_with('^') => return false,
            (None, '[' | ']') => in_class = letter == '[',
            (None, '.') if !in_class => return false,
            (None, '(' | ')' | '|') if !in_class => {}
            _ => match escaped.unwrap_or(letter) {
                ';' | '|' | '&' | '$' | '`' | '\'' | '"' | '<' | '>' => return false,
                '(' => has_brackets = true,
                literal => has_letters |= literal.is_alphabetic(),
            },
        }
    }
    !(has_letters && has_brackets)
}

impl<'a> Interpreter<'a> {
    /// A truth value that, when true, has shown the subject to be harmless.
    pub fn checks(&mut self, subject: Value<'a>) -> Value<'a> {
        self.test_value(self.checking(subject))
    }

    pub fn checking(&self, subject: Value<'a>) -> Test<'a> {
        Test::when_true(PathCondition::checking(
            self.arena.alloc_slice_fill_iter(subject.flows.iter().map(|flow| flow.identity)),
            self.arena,
        ))
    }

    /// The set may be an allow-list from the settings, so what passes is no longer sure to do harm.
    pub fn checking_against_unknown(&self, subject: Value<'a>) -> Test<'a> {
        let marks = subject.flows.iter().map(|flow| flow.identity ^ IN_UNKNOWN_SET);
        Test::when_true(PathCondition::checking(self.arena.alloc_slice_fill_iter(marks), self.arena))
    }

    /// `if table.get(key)`, which is `if key in table` for a table of the program's.
    pub fn found_in_table(&mut self, condition: &'a Expr) -> Test<'a> {
        match &condition.kind {
            ExprKind::Assign(sides) => self.found_in_table(&sides.1),
            ExprKind::Call(call)
                if let (ExprKind::Attr(_, method), [key]) = (&call.callee.kind, &call.args[..])
                    && let ExprKind::Var(key) = key.kind
                    && &**method == "get"
                    && call.keywords.is_empty() =>
            {
                let key = self.read(key);
                let marks = key.flows.iter().map(|flow| flow.identity ^ IS_KEY);
                Test::when_true(PathCondition::checking(self.arena.alloc_slice_fill_iter(marks), self.arena))
            }
            _ => Test::UNKNOWN,
        }
    }

    /// A match against a pattern, if it tells anything: a person's answer, or a narrow pattern for the whole text.
    pub fn matched(&mut self, pattern: &str, text: Value<'a>, is_whole: bool) -> Option<Value<'a>> {
        let word = pattern.trim_start_matches(['^', '(', '[']).split(|letter: char| !letter.is_alphabetic()).next()?;
        let answer = self.resembles(text, &[word]);
        if !word.is_empty() && answer.yes.full_approval().or(answer.no.full_approval()).is_some() {
            return Some(self.test_value(answer));
        }
        let anchored = pattern.strip_prefix('^').and_then(|rest| rest.strip_suffix('$'));
        anchored.or(is_whole.then_some(pattern)).filter(|body| is_narrow(body) && !text.flows.is_empty())?;
        if stopped_by(pattern) == sanitized::ALL {
            return Some(Value { flows: self.sanitize(text).flows, ..self.checks(text) });
        }
        let marks = self.arena.alloc_slice_fill_iter(text.flows.iter().map(|flow| flow.identity ^ IS_PATH_LIKE));
        let test = self.test_value(Test::when_true(PathCondition::checking(marks, self.arena)));
        Some(Value { flows: self.map_taint(text, |flow| flow.without_harm(stopped_by(pattern))).flows, ..test })
    }

    /// What a search finds, if its pattern matches only one word or number.
    pub fn found(&mut self, pattern: &str, text: Value<'a>) -> Option<Value<'a>> {
        let is_word = is_narrow(pattern) && !pattern.contains(['.', '/']);
        let has_sentences = pattern
            .split('[')
            .skip(1)
            .any(|class| class.split(']').next().is_some_and(|class| class.contains(' ') || class.contains("\\s")));
        (is_word && !has_sentences && !text.flows.is_empty()).then(|| self.sanitize(Value::tainted(text.flows)))
    }

    /// The text of a regular expression.
    fn pattern_of(&self, value: Value<'a>) -> Option<&'a str> {
        self.object(value.object()?).library.filter(|made| made.callee.last == "RegExp")?.args.at(0)?.constant()
    }

    /// JavaScript's `replace` stops at the first match, unless its pattern has the flag `g`.
    pub fn replaces_all(&self, method: &str, pattern: Value<'a>, site: FileSpan) -> bool {
        let made = pattern.object().and_then(|id| self.object(id).library);
        let flags = made.and_then(|made| {
            made.args
                .at(1)
                .and_then(Value::constant)
                .or(self.source_text(made.site).rsplit_once('/').map(|parts| parts.1))
        });
        method == "replaceAll" || self.is_python(site.file) || flags.is_some_and(|flags| flags.contains('g'))
    }

    /// `text.replace(…)`, where that leaves no separator or only a narrow alphabet.
    pub fn stripped(&self, text: Value<'a>, method: &str, args: Args<'a>, site: FileSpan) -> Option<Value<'a>> {
        let old = args.at(0).filter(|old| self.replaces_all(method, *old, site))?;
        self.substituted(self.pattern_of(old).or(old.constant().filter(|old| *old == "/"))?, args.at(1)?, text)
    }

    pub fn substituted(&self, pattern: &str, new: Value<'a>, text: Value<'a>) -> Option<Value<'a>> {
        new.constant().filter(|new| new.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter)))?;
        let pattern = pattern.trim_end_matches('+');
        let class = pattern.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let kept = class.and_then(|class| class.strip_prefix('^')).or((pattern == "\\W").then_some("\\w"));
        let stops = match kept {
            Some(kept) if is_narrow(&format!("[{kept}]")) && !kept.contains("\\s") && !kept.contains(' ') => {
                stopped_by(kept)
            }
            Some(kept) if !kept.contains('/') => sanitized::PATH,
            None if matches!(pattern, "/" | "\\/") || class.is_some_and(|class| class.contains('/')) => sanitized::PATH,
            _ => return None,
        };
        let kind = if stops == sanitized::ALL { Kind::Str(FIXED_TEXT) } else { Kind::Unknown };
        // A name with dots is still a host.
        let stops = if kept.is_some_and(|kept| kept.contains('.')) { stops & !sanitized::REQUEST } else { stops };
        Some(self.map_taint(Value { kind, ..text }, |flow| flow.derived(pattern).without_harm(stops)))
    }

    /// The last of the parts into which a path was split.
    pub fn last_segment(&self, parts: Value<'a>) -> Option<Value<'a>> {
        parts.flows.iter().any(|flow| flow.has(form::SEGMENTS)).then(|| {
            self.map_taint(Value::tainted(parts.flows), |flow| flow.derived(ITEM).without_harm(sanitized::PATH))
        })
    }

    /// `all(test for item in items)`, and `any` of the opposite test.
    pub fn quantified(&mut self, tests: Value<'a>, is_all: bool) -> Value<'a> {
        let tests = self.items(tests);
        let tests: Vec<Test> = tests.into_iter().map(|test| self.truth(test)).collect();
        let some = tests.iter().fold(PathCondition::DEAD, |some, test| some.or(test.yes, self.arena));
        let some = match is_all {
            true => Test::UNKNOWN,
            false if some.selector.is_some() => Test::when_true(some.choice(self.arena)),
            false => self.about_folders(some),
        };
        let [test] = tests[..] else { return self.test_value(some) };
        let (passed, singled_out) = if is_all { (test.yes, test.no) } else { (test.no, test.yes) };
        self.note_filter(singled_out, self.entry.function);
        let some = if some.yes.selector.is_some() { Test { no: test.no.choice(self.arena), ..some } } else { some };
        let marks = self.arena.alloc_slice_fill_iter(passed.checked.iter().map(|identity| identity ^ EVERY_ITEM));
        let whole = Test::when_true(PathCondition::checking(marks, self.arena));
        self.test_value(if is_all { whole } else { whole.negated().with(some, self.arena) })
    }
}
