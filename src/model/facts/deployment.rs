//! What infrastructure and settings expose.

use crate::base::source::Location;

/// What the rules on infrastructure judge.
#[derive(Default)]
pub struct Exposure {
    pub wide_grants: Vec<WideGrant>,
    /// The setting that would attach a guardrail, if there is one and it is not given.
    pub missing_guardrail: Option<&'static str>,
}

/// A permission that covers a whole service, project or catalog.
pub struct WideGrant {
    pub location: Location,
    /// Who holds it and what it covers, as a clause.
    pub description: String,
    /// Whether it gives a capability, as opposed to covering only logs or models.
    pub gives_reach: bool,
}

/// A client's setting that switches approval off wholesale.
pub struct Bypass {
    pub location: Location,
    /// What no longer needs approval, as a clause.
    pub description: String,
}
