//! Whether what a span states of an approval amounts to a yes. A word that is not known to be one is none.

use super::json::{Member, members};
use crate::assess::runtime::event::Outcome;

#[rustfmt::skip]
const YES: &[&str] = &[
    "true", "1", "yes", "ok", "success", "succeeded", "completed", "approve", "approved", "granted", "accept", "accepted",
    "allow", "allowed", "confirm", "confirmed",
];
/// In place of a person or a way of asking one.
#[rustfmt::skip]
const NOBODY: &[&str] = &[
    "", "none", "null", "false", "nobody", "n/a", "auto", "automatic", "auto_approved", "auto-approved", "bypass", "bypassed",
    "skipped", "pending", "denied", "rejected", "refused",
];

fn is_among(words: &[&str], word: &str) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word.trim()))
}

/// The members of an `approval`.
#[derive(Default)]
pub struct Statement {
    says_yes: bool,
    says_no: bool,
    /// A way of asking is named, which is a yes unless the place for the person is left empty.
    names_method: bool,
    lacks_person: bool,
}

impl Statement {
    /// Takes an object, or a bare answer.
    pub fn read(&mut self, approval: Member) {
        match approval {
            Member::Null => {}
            Member::Raw(json) if json.starts_with('{') => {
                members(json, |key, member| self.add(key, member.text().as_deref()));
            }
            answer => self.add("approved", answer.text().as_deref()),
        }
    }

    pub fn add(&mut self, member: &str, value: Option<&str>) {
        match (member, value) {
            ("approved_by", None) => self.lacks_person = true,
            ("approved_by" | "method", Some(word)) if is_among(NOBODY, word) => self.says_no = true,
            ("approved_by", Some(_)) => self.says_yes = true,
            ("method", Some(_)) => self.names_method = true,
            ("approved" | "granted" | "status" | "decision" | "outcome" | "result", _) => {
                let is_yes = value.is_some_and(|word| is_among(YES, word));
                self.says_yes |= is_yes;
                self.says_no |= !is_yes;
            }
            _ => {}
        }
    }

    pub fn is_made(&self) -> bool {
        self.says_yes || self.says_no || self.names_method || self.lacks_person
    }

    pub fn grants(&self) -> bool {
        !self.says_no && (self.says_yes || (self.names_method && !self.lacks_person))
    }
}

/// The outcome of an approval's span, which is `Ok` only for a yes.
pub fn outcome(stated: Outcome, status: Option<&str>, statement: &Statement) -> Outcome {
    let is_yes = status.is_none_or(|word| is_among(YES, word)) && (!statement.is_made() || statement.grants());
    if stated == Outcome::Ok && !is_yes { Outcome::NotRun } else { stated }
}
