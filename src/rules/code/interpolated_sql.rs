use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::agent::join_list;
use super::constants::{Constants, Decided};
use super::strings::Built;
use crate::base::source::HOLE;
use crate::base::source::SourceFile;
use crate::base::vocabulary::{Confidence, Severity};
use crate::rules::{Diagnostic, Page, Rule};
use crate::syntax::ir::{Expr, Module};

pub const RULE: Rule = Rule {
    id: "SEC003",
    title: "Interpolated SQL",
    category: "injection",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-89"),
    canonical: None,
    label: "the statement is built here",
    page: Page(include_str!("interpolated_sql.md")),
};

/// An object's field that is named so is its configuration, even between quotes.
const SETTING_WORDS: &[&str] = &["table", "schema", "index", "config"];
const MAX_NAME_LENGTH: usize = 40;
/// How many statements may end between a string and the start of its own.
const STATEMENTS_SEARCHED: usize = 32;

#[rustfmt::skip]
const VERBS: &[&str] = &[
    "select", "insert", "update", "delete", "create", "drop", "alter", "truncate", "replace", "merge", "with", "pragma",
    "describe", "explain", "grant", "show",
];

/// Keywords in capitals are SQL on little more evidence. Others may be prose, and need the rest of the statement.
static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?xs-u) ^(?:
          SELECT\s+ (?: .*\sFROM\s | \w+\( )
        | (?:INSERT|REPLACE|MERGE)\s+ (?:OR\s+\w+\s+|IGNORE\s+)? INTO\s
        | UPDATE\s+ <name> (?:\s+\w+){0,2} \s+SET\s
        | DELETE\s+FROM\s
        | (?:CREATE|DROP|ALTER|TRUNCATE)\s+ (?:[A-Z]+\s+){0,3} (?:TABLE|INDEX|VIEW|SCHEMA|DATABASE|USER|ROLE)\s
        | WITH\s+ (?:RECURSIVE\s+)? <name> \s+AS\s*\(
        | (?:PRAGMA|DESCRIBE|TRUNCATE)\s+ <name> (?:\(|;|\s*=|\s*$)
        | EXPLAIN\s+ (?:[A-Z]+\s+)* (?:<hole>|SELECT)
        | GRANT\s .* \sTO\s
        | SHOW\s+ (?:TABLES|COLUMNS|CREATE|INDEX)\s
        | (?i: select\s+ (?:\*|count\(\S+\)) \s+from\s
            | select\s+ (?:distinct\s+)? <column> (?:\s*,\s*<column>)* \s+from\s+ <name> (?:\s+\w+){0,2}? \s+
                (?: where\s+<test> | join\s+<name>(?:\s+\w+){0,2}?\s+on\s
                  | (?:order|group)\s+by\s | limit\s+[\d<hole>] )
            | insert\s+into\s+ <name> \s* (?:\(.*\)\s*)? (?:values\s*[(<hole>]|select\s)
            | update\s+ <name> \s+set\s+ (?: <name>\s*= | <hole>\s+where\s )
            | delete\s+from\s+ <name> \s+where\s+ <test>
            | create\s+table\s+ (?:if\s+not\s+exists\s+)? <name> \s*\(
            | drop\s+table\s+if\s+exists\s )
        | drop\s+table\s+ <name> ;?\s*$
    )"#;
    let pattern = pattern
        .replace("<test>", r"(?: <hole> | <name> \s* (?:[=<>]|!=|\sin\s*[(<hole>]|\si?like\s|\sbetween\s) )")
        .replace("<column>", r"(?: [\w.*()<hole>]+ (?:\s+as\s+\w+)? )")
        .replace("<name>", r#"[\w.$"'`\[\]<hole>-]+"#)
        .replace("<hole>", &format!(r"\x{:02x}", u32::from(HOLE)));
    Regex::new(&pattern).expect("the pattern is valid")
});

/// A finding, with the lines on which a flow passes through its string.
pub struct Query {
    pub diagnostic: Diagnostic,
    pub lines: RangeInclusive<u32>,
}

pub struct Finder<'a> {
    file: &'a SourceFile,
    module: &'a Module,
    /// Gathered for the few files that splice a value into SQL.
    constants: Option<Constants<'a>>,
    pub found: Vec<Query>,
}

impl<'a> Finder<'a> {
    pub fn new(file: &'a SourceFile, module: &'a Module) -> Self {
        Self { file, module, constants: None, found: Vec::new() }
    }

    pub fn check(&mut self, built: &Built<'a>) {
        if built.holes.is_empty() || !is_sql(&built.text) {
            return;
        }
        let constants = self.constants.get_or_insert_with(|| Constants::of(self.module));
        let mut is_value = value_holes(&built.text);
        // One value of a `%` or a `format` may fill several fields.
        if is_value.len() != built.holes.len() {
            is_value = vec![is_value.contains(&true); built.holes.len()];
        }
        let is_setting = |hole: &Expr| {
            let code = self.file.code().get(hole.span.range()).unwrap_or("").to_lowercase();
            SETTING_WORDS.iter().any(|word| code.contains(word))
        };
        let classify = |(hole, is_value): (&&'a Expr, bool)| match constants.decided(hole) {
            Decided::ByProgram => None,
            Decided::ByObject if !is_value || is_setting(hole) => None,
            decided => Some((*hole, decided)),
        };
        let open: Vec<(&Expr, Decided)> = built.holes.iter().zip(is_value).filter_map(classify).collect();
        let Some(values) = join_list(open.iter().map(|(hole, _)| self.named(hole))) else { return };
        let message = format!("This SQL has {values} spliced into its text.");
        let mut diagnostic = RULE.at(self.file.location(built.span.start), message);
        if open.iter().all(|(_, decided)| *decided == Decided::ByObject) {
            diagnostic.confidence = Confidence::Medium;
        }
        let statements = &self.module.statements;
        let earlier = &statements[..statements.partition_point(|statement| statement.start <= built.span.start)];
        let statement =
            earlier.iter().rev().take(STATEMENTS_SEARCHED).find(|statement| built.span.end <= statement.end);
        let first = self.file.location(statement.unwrap_or(&built.span).start).line;
        self.found.push(Query { diagnostic, lines: first..=self.file.location(built.span.end).line });
    }

    /// Only a plain name is quoted: other code may hold part of a secret.
    fn named(&self, hole: &Expr) -> String {
        let code = self.file.code().get(hole.span.range()).unwrap_or("");
        let is_name = code.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '.'));
        if is_name && (1..=MAX_NAME_LENGTH).contains(&code.len()) {
            format!("`{code}`")
        } else {
            "a computed value".to_owned()
        }
    }
}

/// For each hole, whether it stands for a value, and not for a name or a clause.
fn value_holes(text: &str) -> Vec<bool> {
    let mut is_quoted = false;
    let before_holes = text.split_inclusive(HOLE).filter_map(|piece| piece.strip_suffix(HOLE));
    let is_value = |before: &str| {
        is_quoted ^= before.matches('\'').count() % 2 == 1;
        let before = before.trim_end_matches(|letter: char| letter.is_whitespace() || matches!(letter, '"' | '('));
        let word = before.rsplit(char::is_whitespace).next().unwrap_or(before);
        is_quoted
            || before.ends_with(['=', '<', '>'])
            || ["like", "in"].iter().any(|known| known.eq_ignore_ascii_case(word))
    };
    before_holes.map(is_value).collect()
}

fn is_sql(text: &str) -> bool {
    let mut code = text.trim_start();
    while code.starts_with("--") {
        code = code.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
    }
    let code = code.trim_start_matches('(');
    let verb = code.split(char::is_whitespace).next().unwrap_or(code);
    VERBS.iter().any(|known| known.eq_ignore_ascii_case(verb))
        && code.contains(HOLE)
        && STATEMENT.is_match(code.as_bytes())
}
