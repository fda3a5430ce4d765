//! The places where a scan lost sight, as a registry of any version gives them.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Agent, LineRef, Tool};
use crate::base::source::Redacted;
use crate::base::vocabulary::{Autonomy, GapCause};

/// A gap: something that could not be followed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UnresolvedCall {
    /// A name, or a phrase.
    pub callee: Redacted,
    /// Why it could not be followed. Absent before 1.10.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The library or host that needs data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<Redacted>,
    /// Where a person confirms before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<LineRef>,
    #[serde(flatten)]
    pub location: LineRef,
}

impl UnresolvedCall {
    /// `None` where an earlier version recorded none, or a later one has a new word.
    pub fn known_cause(&self) -> Option<GapCause> {
        self.cause.as_deref()?.parse().ok()
    }

    pub fn why(&self) -> &'static str {
        self.known_cause().map_or("the registry is from another version of Stoa", GapCause::meaning)
    }

    pub fn remedy(&self) -> &'static str {
        self.known_cause().map_or("scan again with this version", GapCause::remedy)
    }
}

/// The place comes first, since the callee may be a sentence.
impl std::fmt::Display for UnresolvedCall {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.location, self.callee)
    }
}

/// The listed gaps, and the one that a document from before 1.10 gives only as a flag.
fn with_implied<'a>(
    listed: &'a [UnresolvedCall],
    is_flagged: bool,
    implied: impl FnOnce() -> UnresolvedCall,
) -> impl Iterator<Item = Cow<'a, UnresolvedCall>> {
    let implied = (is_flagged && listed.iter().all(|gap| gap.cause.is_none())).then(implied);
    implied.map(Cow::Owned).into_iter().chain(listed.iter().map(Cow::Borrowed))
}

impl Tool {
    pub fn gaps(&self) -> impl Iterator<Item = Cow<'_, UnresolvedCall>> {
        with_implied(&self.unresolved_calls, !self.resolved, || UnresolvedCall {
            callee: self.name.clone(),
            cause: Some(GapCause::UnknownTool.to_string()),
            package: None,
            approval: self.approval.clone(),
            location: LineRef { path: self.path.clone(), line: self.line, cell: self.cell, ..LineRef::default() },
        })
    }
}

impl Agent {
    /// The gaps that lie in no one tool.
    pub fn own_gaps(&self) -> impl Iterator<Item = Cow<'_, UnresolvedCall>> {
        with_implied(&self.unresolved_calls, self.tools_complete == Some(false), || UnresolvedCall {
            callee: Redacted::new("part of its list of tools"),
            cause: Some(GapCause::ToolList.to_string()),
            location: LineRef { path: self.path.clone(), line: self.first_line(), ..LineRef::default() },
            ..UnresolvedCall::default()
        })
    }

    /// Every gap, with the tool that leads to it.
    pub fn gaps(&self) -> impl Iterator<Item = (Option<&Tool>, Cow<'_, UnresolvedCall>)> {
        let of_tools = self.tools.iter().flat_map(|tool| tool.gaps().map(move |gap| (Some(tool), gap)));
        self.own_gaps().map(|gap| (None, gap)).chain(of_tools)
    }

    /// Whether it may be able to do more than its record says. The level also tells of its delegates.
    pub fn has_lost_sight(&self) -> bool {
        self.autonomy() == Autonomy::Indeterminate || self.gaps().next().is_some()
    }
}
