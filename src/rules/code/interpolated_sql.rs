use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::agent::join_list;
use crate::base::source::{HOLE, Location};
use crate::base::sql::first_statement;
use crate::base::vocabulary::{Confidence, Severity};
use crate::model::facts::{Observations, Remark, Splice};
use crate::rules::{Diagnostic, Page, Rule};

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

pub fn check(observations: &Observations) -> Vec<Query> {
    let query = |(location, remark): &(Location, Remark)| {
        let Remark::SplicedSql { text, splices, lines } = remark else { return None };
        Some(Query { diagnostic: diagnostic(location, text, splices)?, lines: lines.0..=lines.1 })
    };
    let mut queries: Vec<Query> = observations.remarks.iter().filter_map(query).collect();
    queries.dedup_by(|later, earlier| later.diagnostic.primary.location == earlier.diagnostic.primary.location);
    queries
}

fn diagnostic(location: &Location, text: &str, splices: &[Splice]) -> Option<Diagnostic> {
    if !STATEMENT.is_match(first_statement(text).as_bytes()) {
        return None;
    }
    let mut is_value = value_holes(text);
    // One value of a `%` or a `format` may fill several fields.
    if is_value.len() != splices.len() {
        is_value = vec![is_value.contains(&true); splices.len()];
    }

    let is_open = |(splice, is_value): &(&Splice, bool)| {
        let is_setting = || SETTING_WORDS.iter().any(|word| splice.code.to_lowercase().contains(word));
        let is_placeholders = splice.code.to_lowercase().contains("placeholders");
        !splice.is_fixed
            && !is_placeholders
            && !is_constant_name(&splice.code)
            && (!splice.is_field || (*is_value && !is_setting()))
    };
    let open: Vec<&Splice> = splices.iter().zip(is_value).filter(is_open).map(|(splice, _)| splice).collect();
    let values = join_list(open.iter().map(|splice| named(&splice.code)))?;
    let mut diagnostic = RULE.at(location.clone(), format!("This SQL has {values} spliced into its text."));
    if open.into_iter().all(|splice| splice.is_field) {
        diagnostic.confidence = Confidence::Medium;
    }
    Some(diagnostic)
}

fn is_name(code: &str) -> bool {
    !code.is_empty() && code.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '.'))
}

fn is_constant_name(code: &str) -> bool {
    is_name(code) && code.rsplit('.').next().is_some_and(|name| name.len() > 1 && !name.contains(char::is_lowercase))
}

/// Only a plain name is quoted: other code may hold part of a secret.
fn named(code: &str) -> String {
    if is_name(code) && code.len() <= MAX_NAME_LENGTH { format!("`{code}`") } else { "a computed value".to_owned() }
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
