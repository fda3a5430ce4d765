//! What the evaluator saw at calls, whether or not an agent is near.

use std::collections::BTreeSet;

use crate::base::source::Location;

/// Everything that the rules on code read.
#[derive(Clone, Debug, Default)]
pub struct Observations {
    pub flows: Vec<ObservedFlow>,
    pub remarks: BTreeSet<(Location, Remark)>,
}

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Provenance {
    Model,
    ToolParameter,
    /// A person's answer to a prompt.
    Human,
    Request,
    File,
    Retrieved,
    Environment,
    Secret,
    Personal,
    /// What a host that a model chose resolves to.
    Address,
    /// An unknown variable that is spliced into SQL. It is followed only to see whether it is checked.
    Caller,
}

impl Provenance {
    pub fn is_model(self) -> bool {
        matches!(self, Self::Model | Self::ToolParameter)
    }

    /// What a person or a model gives the program.
    pub fn is_input(self) -> bool {
        self.is_model() || matches!(self, Self::Human | Self::Request)
    }

    pub fn is_untrusted_text(self) -> bool {
        matches!(self, Self::Request | Self::File | Self::Retrieved)
    }

    pub fn is_private(self) -> bool {
        matches!(self, Self::Secret | Self::Personal)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Destination {
    Shell,
    Code,
    Sql,
    Deserialize,
    Markup,
    /// The host of a request.
    Request,
    /// The same, after a test of the address that the host resolves to.
    CheckedRequest,
    /// The path of a file, below a folder that the code chose.
    Path,
    /// A model's system prompt.
    Instructions,
    /// Anything sent to a model that does not run locally.
    Prompt,
    /// A request to this host, which is no model provider.
    Host(String),
}

/// A value's way from its source to a call that matters.
#[derive(Clone, Debug)]
pub struct ObservedFlow {
    pub provenance: Provenance,
    /// The parameter, variable or call that is the source.
    pub label: String,
    pub source_function: String,
    pub destination: Destination,
    /// The library call at the end.
    pub callee: String,
    /// The source, the steps between, and the sink.
    pub steps: Vec<Location>,
    /// The value passed through code that could not be read, or its source is inferred.
    pub is_uncertain: bool,
    pub approval: Option<Location>,
}

impl ObservedFlow {
    pub fn sink(&self) -> &Location {
        &self.steps[self.steps.len() - 1]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remark {
    /// A request by this call, in a library with no default timeout.
    NoTimeout(String),
    TrustsRemoteCode,
    UnpinnedArtifact(String),
    /// The address of a model's server.
    Endpoint(String),
    Model(String),
    /// A question to a person that no other code can answer.
    Prompt,
    /// The program turns on this variable of its own environment.
    SetsVariable(String),
    /// Text that begins as SQL does, with a hole for each value that is spliced in.
    SplicedSql {
        text: String,
        splices: Vec<Splice>,
        lines: (u32, u32),
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Splice {
    /// The expression as it is written.
    pub code: String,
    /// It is a constant, a number or a setting.
    pub is_fixed: bool,
    /// It comes from the fields of the object whose method this is.
    pub is_field: bool,
}
