//! Which sources a value derives from, and the steps by which it does.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use super::span::FileSpan;
use crate::analysis::libraries::Cleans;
use crate::model::facts::Provenance;

pub struct Source<'a> {
    pub provenance: Provenance,
    pub site: FileSpan,
    pub label: &'a str,
    /// The agent whose reply this is.
    pub agent: Option<FileSpan>,
    /// How many model calls came before it. A person can only approve what a model has already said.
    pub epoch: u32,
}

/// Which part of a tool call a model's output is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Whole,
    Name,
    Arguments,
    /// A person's answer that is true whatever it says: any text, or the record of the answers.
    FreeText,
}

/// The kinds of sink that a value can no longer harm.
pub mod sanitized {
    pub const SHELL: u8 = 1;
    pub const SQL: u8 = 2;
    pub const MARKUP: u8 = 4;
    pub const REQUEST: u8 = 8;
    pub const DESERIALIZE: u8 = 16;
    pub const CODE: u8 = 32;
    /// It is a value of a tagged template, which some tags quote for a shell.
    pub const TAGGED: u8 = 64;
    pub const ALL: u8 = u8::MAX;
}

pub fn sanitized_by(word: Cleans) -> u8 {
    match word {
        Cleans::Exec => sanitized::SHELL,
        Cleans::Sql => sanitized::SQL,
        Cleans::Markup => sanitized::MARKUP,
        Cleans::Request => sanitized::REQUEST,
        Cleans::Deserialize => sanitized::DESERIALIZE,
        Cleans::All => sanitized::ALL,
    }
}

pub struct Step<'a> {
    pub site: FileSpan,
    pub count: u8,
    pub previous: Option<&'a Step<'a>>,
}

#[derive(Clone, Copy)]
pub struct Taint<'a> {
    pub source: &'a Source<'a>,
    pub last_step: Option<&'a Step<'a>>,
    /// The same for two reads of one value, so that a check on one covers the other.
    pub identity: u32,
    pub role: Role,
    pub sanitized: u8,
    pub is_uncertain: bool,
}

impl Taint<'_> {
    pub fn is_like(&self, other: &Self) -> bool {
        self.source.site == other.source.site
            && self.source.provenance == other.source.provenance
            && self.role == other.role
    }

    /// The flow of a value that is computed from this one.
    pub fn derived(self, operation: impl Hash) -> Self {
        Self { identity: FxBuildHasher.hash_one((self.identity, operation)) as u32, ..self }
    }

    pub fn member(self, name: &str) -> Self {
        let role = match (self.role, name) {
            (
                Role::Whole,
                "name" | "tool" | "tool_name" | "toolName" | "function_name" | "functionName" | "action" | "apiPath"
                | "function",
            ) => Role::Name,
            // `call["function"]` is a name in a Bedrock event, and holds both parts in a chat reply.
            (
                Role::Whole | Role::Name,
                "arguments" | "args" | "input" | "parameters" | "tool_input" | "action_input",
            ) => Role::Arguments,
            (Role::FreeText, _) | (Role::Name, "type" | "id" | "status" | "content" | "text") => Role::Whole,
            (role, _) => role,
        };
        Self { role, ..self.derived(name) }
    }
}
