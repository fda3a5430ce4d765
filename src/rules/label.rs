//! A location of a finding, with a few words on what is there.

use crate::base::source::Location;

#[derive(Clone, Debug)]
pub struct Label {
    pub location: Location,
    /// Static, so that it can hold no scanned text.
    pub text: &'static str,
    /// Set where the location is a step of the finding's flow.
    pub role: Option<FlowRole>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum FlowRole {
    Source,
    Propagation,
    Sink,
}
