//! The closed sets of words that Stoa reports in.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray, VariantNames};

/// Declares an ordered enum whose variants are spelt in snake case everywhere.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
            JsonSchema, Display, EnumString, IntoStaticStr, VariantArray, VariantNames,
        )]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($variant),+ }
    };
}

words! {
    /// How much a finding matters.
    Severity { Info, Low, Medium, High, Critical }
}

words! {
    /// How sure Stoa is of a claim.
    Confidence { Low, Medium, High }
}

words! {
    /// How unattended an agent's side effects are.
    Autonomy { RecommendOnly, HumanApproved, Indeterminate, BoundedAutonomous, UnrestrictedAutonomous }
}

words! {
    /// Something that code can do. The high-impact ones come first.
    Capability {
        ShellExecution, CodeExecution, DatabaseWrite, FilesystemWrite, PaymentAccess, EmailSend,
        Messaging, SourceControl, CloudResourceAccess, ServiceWrite, ComputerControl,
        PaymentRead,
        DatabaseRead, FilesystemRead, ExternalHttp, WebSearch, VectorSearch, BrowserAutomation,
        CacheAccess, QueueAccess, CustomerSupport, DocumentProcessing, PdfProcessing, ToolCalling,
        FunctionCalling, McpTools,
    }
}

words! {
    /// A higher-stakes label on top of capabilities.
    PermissionTag { MoveFunds, ApproveTransactions, SignContracts, Delete, Communicate }
}

words! {
    /// A safeguard observed on an agent's path.
    Control {
        Approval, Authentication, Validation, RateLimit, Observability, DeterministicSampling,
        PinnedModel,
    }
}

words! {
    /// Why Stoa could not follow some code.
    GapCause {
        UnknownLibrary, UnlistedCall, UnknownHost, UnreadCode, UnknownValue, ComputedCall, UnknownHandler,
        UnknownAgent, UnknownTool, ToolList, UnsetMode, Deployment, Limit,
    }
}

words! {
    /// How a tool is declared.
    ToolKind {
        LangchainTool, OpenaiFunctionTool, McpTool, JsonSchema, TsTool, UcFunction,
        BedrockActionGroup, Function, LibraryTool,
    }
}

words! {
    /// Who or what can start an agent through one trigger.
    Starter { Anyone, Authenticated, Service, Writers, Caller, Schedule }
}

impl Autonomy {
    /// Whether some side effect runs with nobody confirming it.
    pub fn is_unattended(self) -> bool {
        self >= Self::BoundedAutonomous
    }
}

impl GapCause {
    /// What would let Stoa follow it.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::UnknownLibrary => "describe the library in a data file",
            Self::UnlistedCall => "add the call to the library's data",
            Self::UnknownHost => "describe the host in a data file",
            Self::UnreadCode => "have the code scanned: fix its import or its syntax, or stop skipping its folder",
            Self::UnknownValue => {
                "give the value a type annotation, or scan the code that provides it; or put `stoa: effect[...] reason` above the calling function"
            }
            Self::ComputedCall => {
                "call it by a constant name, or through a table of functions; or put `stoa: effect[...] reason` above the calling function"
            }
            Self::UnknownHandler => {
                "scan the code that handles the job or the event; or put `stoa: effect[...] reason` above the calling function"
            }
            Self::UnknownAgent => "scan the code that makes the agent",
            Self::UnknownTool => "scan the tool's code, or describe the tool in a data file",
            Self::ToolList => "list the tools in code, or describe their source in a data file",
            Self::UnsetMode => "set the permission mode in code",
            Self::Deployment => "scan a plan, or the module that defines it",
            Self::Limit => "split the code into smaller parts",
        }
    }
}

impl Capability {
    pub fn is_high_impact(self) -> bool {
        self <= Self::ComputerControl
    }

    pub fn is_on_files(self) -> bool {
        matches!(self, Self::FilesystemRead | Self::FilesystemWrite)
    }
}

impl PermissionTag {
    pub fn is_money_action(self) -> bool {
        matches!(self, Self::MoveFunds | Self::ApproveTransactions)
    }
}

/// Whether a capability read from a registry, which a later version may have written, is high-impact.
pub fn is_high_impact(capability: &str) -> bool {
    capability.parse().is_ok_and(Capability::is_high_impact)
}

#[rustfmt::skip]
pub const FRAMEWORKS: &[&str] = &[
    "langchain", "langgraph", "crewai", "autogen", "llamaindex", "openai_agents_sdk", "pydantic_ai",
    "semantic_kernel", "smolagents", "dspy", "agno", "google_adk", "strands", "bedrock_agents",
    "vercel_ai_sdk", "mastra", "mcp", "claude_agent_sdk", "haystack", "microsoft_agent_framework",
    "atomic_agents", "copilotkit", "genkit", "voltagent", "vscode", "browser_use", "n8n", "github_actions",
];

#[rustfmt::skip]
pub const PROVIDERS: &[&str] = &[
    "openai", "azure_openai", "anthropic", "google", "bedrock", "cohere", "mistral", "groq", "xai",
    "together", "openrouter", "perplexity", "ollama", "huggingface", "litellm", "databricks",
    "replicate", "fal", "stability", "elevenlabs", "runway",
];

#[rustfmt::skip]
pub const SENSITIVE_INTEGRATIONS: &[&str] = &[
    "aws", "azure", "gcp", "bigquery", "snowflake", "postgres", "mysql", "mongodb", "stripe",
    "shopify", "github", "gitlab", "salesforce", "hubspot", "servicenow", "zendesk", "sendgrid",
    "ses", "twilio",
];

#[rustfmt::skip]
pub const OTHER_INTEGRATIONS: &[&str] = &[
    "slack", "jira", "confluence", "linear", "notion", "redis", "databricks", "chroma", "milvus",
    "pinecone", "qdrant", "weaviate", "datadog", "sentry", "eventbrite", "google_places",
];

/// The valid word that a mistyped one most likely meant.
pub fn nearest<'a>(word: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let length = word.chars().count();
    valid
        .into_iter()
        // A longer word is too far anyway, and measuring how far takes the product of the lengths.
        .filter(|candidate| length <= 2 * candidate.len())
        .map(|candidate| (strsim::damerau_levenshtein(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, candidate)| *distance <= candidate.len().div_ceil(2))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Whether a model's name holds a date or a version, and so always means the same model.
pub fn is_pinned_model(name: &str) -> bool {
    static PINNED: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)20\d\d-?\d\d-?\d\d|[-@]\d{3,4}\b|-\d\d-\d\d\b|-v\d+:\d|@sha256").ok());
    PINNED.as_ref().is_some_and(|pinned| pinned.is_match(name)) && !name.ends_with("latest")
}
