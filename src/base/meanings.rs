//! What each word of the vocabularies means, for `stoa explain` and wherever a gap is shown.

use super::vocabulary::{Autonomy, Capability, GapCause};

impl GapCause {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::UnknownLibrary => "the call goes into a library for which Stoa has no data",
            Self::UnlistedCall => "the library's data does not say what this call does",
            Self::UnknownHost => "a request may change something at a host for which Stoa has no data",
            Self::UnreadCode => "the call goes into code that was not read",
            Self::UnknownValue => "the call is made on a value whose origin was not found",
            Self::ComputedCall => "what is called is chosen at run time",
            Self::UnknownHandler => "work is handed to a job or an event whose handler was not found",
            Self::UnknownAgent => "the code runs an agent that was not found",
            Self::UnknownTool => "the tool's code was not found",
            Self::ToolList => "the source does not show the whole list of tools",
            Self::UnsetMode => "no permission mode is set, so a classifier may answer in place of a person",
            Self::Deployment => "the Terraform does not show all that the deployed agent may do",
            Self::Limit => "the evaluation stopped at one of its limits",
        }
    }
}

impl Autonomy {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::UnrestrictedAutonomous => "some side effect has neither approval nor a bound on its path",
            Self::BoundedAutonomous => "some side effect has no approval, and each such has a cap or a rate limit",
            Self::Indeterminate => "no unapproved side effect was observed, and some path with no approval has a gap",
            Self::HumanApproved => "there are side effects or gaps, and a person confirms on every path to each",
            Self::RecommendOnly => "every path was followed to its end, and none has a side effect",
        }
    }
}

impl Capability {
    /// Follows "can".
    pub fn action(self) -> Option<&'static str> {
        Some(match self {
            Self::ShellExecution => "run commands",
            Self::CodeExecution => "run code",
            Self::DatabaseWrite => "change a database",
            Self::FilesystemWrite => "write or delete files",
            Self::PaymentAccess => "make changes in a payment service",
            Self::EmailSend => "send mail",
            Self::Messaging => "send messages",
            Self::SourceControl => "act on a repository",
            Self::CloudResourceAccess => "act in a cloud account",
            Self::ServiceWrite => "make changes in an outside service",
            Self::ComputerControl => "click and type in a browser or on a desktop",
            _ => return None,
        })
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::ShellExecution => "runs a command or another program",
            Self::CodeExecution => "runs text as code",
            Self::DatabaseWrite => "adds, changes or deletes data in a database",
            Self::FilesystemWrite => "writes, moves or deletes files",
            Self::PaymentAccess => "moves money, or changes something in a payment service",
            Self::EmailSend => "sends mail",
            Self::Messaging => "sends a chat or text message, or makes a call",
            Self::SourceControl => "acts on a repository or on the service that hosts it",
            Self::CloudResourceAccess => "uses or changes the resources of a cloud account",
            Self::ServiceWrite => {
                "changes state in an outside service where no other capability fits, as by deleting mail or filing a ticket"
            }
            Self::ComputerControl => "clicks or types in a browser or on a desktop",
            Self::PaymentRead => "only reads a payment service",
            Self::DatabaseRead => "reads a database",
            Self::FilesystemRead => "reads files",
            Self::ExternalHttp => "makes a request to an outside host",
            Self::WebSearch => "searches the web",
            Self::VectorSearch => "searches a vector store or a knowledge base",
            Self::BrowserAutomation => "opens and reads pages in a browser",
            Self::CacheAccess => "uses a cache",
            Self::QueueAccess => "uses a message queue",
            Self::CustomerSupport => "uses a help desk",
            Self::DocumentProcessing => "reads or converts documents",
            Self::PdfProcessing => "reads or converts PDF files",
            Self::ToolCalling => "has tools",
            Self::FunctionCalling => "has tools that are declared as JSON schemas",
            Self::McpTools => "serves or uses tools over the Model Context Protocol",
        }
    }
}
