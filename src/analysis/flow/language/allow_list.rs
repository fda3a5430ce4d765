//! Checks that hold a value to a fixed alphabet or type, after which it can do no harm.

use crate::analysis::flow::domain::{PathCondition, Taint, Test, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::ITEM;

/// Turns the identity of one checked item into the mark that every item was checked.
const EVERY_ITEM: u32 = 0x9e37_79b9;

/// Turns a value's identity into the mark that it was found in a set which cannot be read.
const IN_UNKNOWN_SET: u32 = 0x85eb_ca6b;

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

    /// A match against a pattern, if it tells anything: a person's answer, or a narrow pattern for the whole text.
    pub fn matched(&mut self, pattern: &str, text: Value<'a>, is_whole: bool) -> Option<Value<'a>> {
        let word = pattern.trim_start_matches(['^', '(', '[']).split(|letter: char| !letter.is_alphabetic()).next()?;
        let answer = self.resembles(text, &[word]);
        if !word.is_empty() && answer.yes.full_approval().or(answer.no.full_approval()).is_some() {
            return Some(self.test_value(answer));
        }
        let anchored = pattern.strip_prefix('^').and_then(|rest| rest.strip_suffix('$'));
        anchored.or(is_whole.then_some(pattern)).filter(|body| is_narrow(body) && !text.flows.is_empty())?;
        Some(Value { flows: self.sanitize(text).flows, ..self.checks(text) })
    }

    /// `all(test for item in items)`, and `any` of the opposite test.
    pub fn quantified(&mut self, tests: Value<'a>, is_all: bool) -> Value<'a> {
        let tests = self.items(tests);
        let [only] = tests[..] else { return Value::UNKNOWN };
        let test = self.truth(only);
        let (passed, singled_out) = if is_all { (test.yes, test.no) } else { (test.no, test.yes) };
        self.note_filter(singled_out, self.entry.function);
        let marks = self.arena.alloc_slice_fill_iter(passed.checked.iter().map(|identity| identity ^ EVERY_ITEM));
        let whole = Test::when_true(PathCondition::checking(marks, self.arena));
        self.test_value(if is_all { whole } else { whole.negated() })
    }
}
