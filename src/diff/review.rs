//! Changes that only a person can assess.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::compare::FileChanges;
use crate::base::source::Redacted;
use crate::model::registry::{Registry, Stated};

/// A change to what Stoa can see or will report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewItem {
    pub kind: ReviewKind,
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub description: Redacted,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReviewKind {
    /// The configuration, an ignore file, the declarations or the approvals.
    Settings,
    Suppression,
    /// A comment that states an effect, an approval or an agent.
    Stated,
    /// A path that is newly skipped, or not read in full.
    Unread,
}

impl ReviewItem {
    pub fn location(&self) -> String {
        self.line.map_or_else(|| self.path.clone(), |line| format!("{}:{line}", self.path))
    }
}

/// The owner's comments that are new, say something else, or are now about another function.
pub fn new_claims(base: &Registry, head: &Registry, files: &FileChanges) -> Vec<ReviewItem> {
    let mut old: FxHashMap<(&str, String), usize> = FxHashMap::default();
    for stated in &base.stated {
        *old.entry((files.head_path(&stated.location.path), stated.to_string())).or_default() += 1;
    }
    let mut comments: Vec<&Stated> = head.stated.iter().collect();
    // Among equal comments, those on old lines are the old ones.
    comments.sort_by_key(|stated| files.is_added(&stated.location.path, stated.location.line));
    let mut items = Vec::new();
    for stated in comments {
        match old.get_mut(&(&*stated.location.path, stated.to_string())) {
            Some(left @ 1..) => *left -= 1,
            _ => items.push(ReviewItem {
                kind: ReviewKind::Stated,
                path: stated.location.path.clone(),
                line: Some(stated.location.line),
                description: Redacted::new(&format!("stated {stated}")),
            }),
        }
    }
    items
}
