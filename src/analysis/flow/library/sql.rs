//! What an SQL, Cypher or GraphQL text does.

use std::sync::LazyLock;

use regex::Regex;

use super::logs::is_named_as_log;
use crate::analysis::flow::domain::{Effect, Kind, LibraryUse, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::CallModel;
use crate::base::source::HOLE;
use crate::base::vocabulary::{Capability, PermissionTag};
use crate::model::facts::Destination;

#[derive(Clone, Copy, Default)]
struct Access {
    reads: bool,
    writes: bool,
    deletes: bool,
    /// Some write does more than add rows, or a table that is missing.
    alters: bool,
}

/// A query without its comments and quoted text, in capitals.
fn keywords(query: &str) -> String {
    static IGNORED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)--[^\n]*|//[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*""#).expect("the pattern is valid")
    });
    IGNORED.replace_all(query, " _ ").to_uppercase()
}

fn has_placeholder(query: &str) -> bool {
    keywords(query).contains(['?', '$', ':', '@'])
}

/// What the statements of an SQL or Cypher text do. One that cannot be read may do anything.
fn access(query: &str) -> Access {
    let mut all = Access::default();
    for statement in keywords(query).split(';') {
        let words = statement.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_' && letter != HOLE);
        let words: Vec<&str> = words.filter(|word| !matches!(*word, "" | "_")).collect();
        let has = |verbs: &[&str]| {
            words.windows(2).any(|pair| verbs.contains(&pair[1]) && !matches!(pair[0], "FOR" | "SHOW" | "KEY"))
        };
        let (reads, writes) = match words.first().copied().unwrap_or("END") {
            "BEGIN" | "COMMIT" | "ROLLBACK" | "SET" | "USE" | "START" | "END" | "SAVEPOINT" | "RELEASE" | "RESET"
            | "LISTEN" => (false, false),
            "SHOW" | "DESCRIBE" | "DESC" | "PRAGMA" | "VALUES" | "TABLE" | "FETCH" | "SUMMARIZE" => (true, false),
            "SELECT" => (true, has(&["INTO"])),
            "EXPLAIN" => (true, has(&["ANALYZE"]) && has(&["INSERT", "UPDATE", "DELETE"])),
            "WITH" | "MATCH" | "UNWIND" | "OPTIONAL" | "RETURN" => {
                (true, has(&["INSERT", "UPDATE", "DELETE", "CREATE", "MERGE", "SET", "REMOVE"]))
            }
            // A Cypher procedure that yields rows, as opposed to a stored one.
            "CALL" if has(&["YIELD"]) => (true, has(&["DELETE", "CREATE", "MERGE", "SET", "REMOVE"])),
            "DELETE" | "DROP" | "TRUNCATE" | "INSERT" | "UPDATE" | "CREATE" | "ALTER" | "MERGE" | "REPLACE"
            | "GRANT" | "UPSERT" => (false, true),
            _ => (true, true),
        };
        all.reads |= reads;
        all.writes |= writes;
        all.deletes |= matches!(words.first(), Some(&("DELETE" | "DROP" | "TRUNCATE")));
        let only_adds = words.first() == Some(&"INSERT") || (words.first() == Some(&"CREATE") && has(&["EXISTS"]));
        all.alters |= writes && (!only_adds || has(&["UPDATE", "REPLACE", "SELECT"]));
    }
    all
}

impl<'a> Interpreter<'a> {
    pub fn log_query(&mut self, call: LibraryUse<'a>, spec: &'a CallModel, effect: Effect<'a>) {
        let query = self.selected(call, &spec.sql).unwrap_or_default();
        let query = self.map_alternatives(query, |interpreter, each| interpreter.query_text(each, call));
        let texts = query.alternatives().filter(|each| !matches!(each.kind, Kind::None));
        let accesses: Vec<Access> = texts.map(|text| access(self.spelling(text))).collect();
        let any = |has: fn(&Access) -> bool| accesses.iter().any(has);
        let tags = if any(|access| access.deletes) { &[PermissionTag::Delete] } else { effect.tags };
        let target = self.spelling(query);
        // A prepared statement gets its values later, so nothing shows that they are fixed.
        let is_prepared = call.args.values().count() == 1 && has_placeholder(target) && !is_named_as_log(target);
        let effect = Effect {
            chosen_by: query.flows,
            tags,
            target,
            appends: !is_prepared && !any(|access| access.alters),
            ..effect
        };
        for (applies, capability) in [
            (any(|access| access.reads), Capability::DatabaseRead),
            (any(|access| access.writes), Capability::DatabaseWrite),
        ] {
            if applies {
                self.log_effect(effect, capability, call.site);
            }
        }
        if !spec.sandboxed {
            self.observe(query.flows, &Destination::Sql, call.callee.text, call.site);
        }
    }

    /// Whether a GraphQL text may be a mutation, which one that cannot be seen may.
    pub fn may_mutate(&mut self, operation: Value<'a>) -> bool {
        let wrapped = operation.object().and_then(|id| self.object(id).library?.args.at(0));
        self.spellings(wrapped.unwrap_or(operation)).into_iter().any(|text| {
            let code: String =
                text.lines().filter(|line| !line.trim_start().starts_with('#')).collect::<Vec<_>>().join(" ");
            code.trim_start().starts_with(HOLE)
                || code.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == "mutation")
        })
    }

    /// The text of a query, which a library's object may wrap. A statement that the library builds binds its values.
    fn query_text(&mut self, query: Value<'a>, call: LibraryUse<'a>) -> Value<'a> {
        if let Some(text) = ["text", "sql", "query"].into_iter().find_map(|key| {
            query.object().filter(|id| self.object(*id).is_table()).and_then(|_| self.setting(query, key))
        }) {
            return text;
        }
        let Some(made) = query.object().and_then(|id| self.object(id).library) else { return query };
        let lineage = self.lineage(made);
        if let Some(text) = lineage
            .iter()
            .find(|maker| matches!(maker.callee.last, "text" | "SQL" | "sql" | "raw" | "Query"))
            .and_then(|maker| maker.args.at(0))
        {
            return text;
        }
        let is_builder = made.callee.libraries().any(|file| call.callee.libraries().any(|own| std::ptr::eq(own, file)))
            && !made.callee.is_standard();
        if is_builder { Kind::Str(lineage[lineage.len() - 1].callee.last).into() } else { query }
    }
}
