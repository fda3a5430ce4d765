//! `stoa.toml`. A loaded [`Config`] has been checked: its rule ids exist and are in upper case,
//! and its paths are ready to open and stay inside the repository.

mod load;
mod threshold;

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{self, Deserializer};

pub use load::{FILE_NAME, unknown_rule};
use threshold::Level;
pub use threshold::Threshold;

use crate::base::vocabulary::Severity;

/// The settings in `stoa.toml`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Fail on findings at or above this severity.
    pub fail_on: Threshold,
    /// With a base, fail on introduced findings at or above this severity.
    pub fail_on_new: Threshold,
    /// Larger files are skipped, and reported.
    pub max_file_bytes: u64,
    /// Follow links that stay inside the scanned folder.
    pub follow_symlinks: bool,
    /// Skip untracked files that a `.gitignore` names.
    pub respect_gitignore: bool,
    /// Analyse only the source files with these extensions.
    pub include_extensions: Option<Words>,
    /// More paths to skip, in gitignore syntax.
    pub ignore_paths: Words,
    pub repository: RepositorySettings,
    /// Another severity for a rule, by its id.
    severity: BTreeMap<String, Level>,
    /// `false` turns a rule off; AI004 and AI006 take a table.
    rules: BTreeMap<String, RuleSetting>,
    pub gate: Gate,
    pub dimensions: Dimensions,
    pub crosswalk: Crosswalk,
    pub iac: Iac,
    pub dashboard: Dashboard,
    pub runtime: Runtime,
    pub libraries: LibrarySettings,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            fail_on: Threshold::None,
            fail_on_new: Threshold::Critical,
            max_file_bytes: 1_000_000,
            follow_symlinks: false,
            respect_gitignore: true,
            include_extensions: None,
            ignore_paths: Words::default(),
            repository: RepositorySettings::default(),
            severity: BTreeMap::new(),
            rules: BTreeMap::new(),
            gate: Gate::default(),
            dimensions: Dimensions::default(),
            crosswalk: Crosswalk::default(),
            iac: Iac::default(),
            dashboard: Dashboard::default(),
            runtime: Runtime::default(),
            libraries: LibrarySettings::default(),
        }
    }
}

impl Config {
    pub fn is_enabled(&self, rule: &str) -> bool {
        self.rules.get(rule).is_none_or(|setting| setting.0.enabled != Some(false))
    }

    pub fn severity_of(&self, rule: &str) -> Option<Severity> {
        self.severity.get(rule).map(|level| level.0)
    }

    /// `[rules.AI004] pii_terms`
    pub fn pii_terms(&self) -> &[String] {
        self.rules.get("AI004").map_or(&[], |setting| &setting.0.pii_terms)
    }

    /// `[rules.AI006] allowed_hosts`
    pub fn allowed_hosts(&self) -> &[String] {
        self.rules.get("AI006").map_or(&[], |setting| &setting.0.allowed_hosts)
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table with `name`")]
pub struct RepositorySettings {
    /// Replaces the name taken from the git remote or the folder.
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table with `additional_rules`")]
pub struct Gate {
    /// More rules whose findings of high confidence can fail a build.
    pub additional_rules: Words,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table with `taxonomy`")]
pub struct Dimensions {
    /// A taxonomy file that replaces the built-in one.
    pub taxonomy: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table with `path`")]
pub struct Crosswalk {
    /// A crosswalk file that replaces the built-in one.
    pub path: Option<PathBuf>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table with `enabled`")]
pub struct Iac {
    /// Find agents in Terraform. It is searched for secrets either way.
    pub enabled: bool,
}

impl Default for Iac {
    fn default() -> Self {
        Self { enabled: true }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table with `history_keep`")]
pub struct Dashboard {
    /// How many commits' summaries `.stoa/history/` keeps.
    pub history_keep: usize,
}

impl Default for Dashboard {
    fn default() -> Self {
        Self { history_keep: 10 }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table of runtime settings")]
pub struct Runtime {
    /// Runtime findings to suppress, each as `RT002:<agent id>`.
    pub suppress: Words,
    pub drift: RuntimeDrift,
    pub dimensions: RuntimeDimensions,
    /// Read by the Python tool's tracing SDK, and not by Stoa.
    #[serde(rename = "trace_dir")]
    _trace_dir: Option<String>,
    /// Read by the Python tool's tracing SDK, and not by Stoa.
    #[serde(rename = "redaction")]
    _redaction: Option<String>,
    /// Read by the Python tool's tracing SDK, and not by Stoa.
    #[serde(rename = "exporter")]
    _exporter: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table of drift thresholds")]
pub struct RuntimeDrift {
    /// Report a frequency that changes by this factor.
    pub ratio_threshold: f64,
    /// The fewest observations that count.
    pub min_count: u64,
    /// Report an approval rate that falls by this much.
    pub approval_drop: f64,
}

impl Default for RuntimeDrift {
    fn default() -> Self {
        Self { ratio_threshold: 3.0, min_count: 20, approval_drop: 0.10 }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table of error rates")]
pub struct RuntimeDimensions {
    /// The error rate at which conduct variability is elevated.
    pub error_rate_elevated: f64,
    /// The error rate at which it is moderate.
    pub error_rate_moderate: f64,
}

impl Default for RuntimeDimensions {
    fn default() -> Self {
        Self { error_rate_elevated: 0.10, error_rate_moderate: 0.02 }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table with `paths`")]
pub struct LibrarySettings {
    /// Files, or folders of `.toml` files, that describe a team's own libraries.
    pub paths: Words,
}

/// Whether a rule is on, and its options.
#[derive(Clone, Debug, JsonSchema)]
struct RuleSetting(#[schemars(with = "Either<bool, RuleOptions>")] RuleOptions);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct RuleOptions {
    enabled: Option<bool>,
    /// AI004: more names that mark personal data.
    pii_terms: Words,
    /// AI006: hosts that may receive secrets and personal data.
    allowed_hosts: Words,
}

/// A list of strings, or one string.
#[derive(Clone, Debug, Default, JsonSchema)]
pub struct Words(#[schemars(with = "Either<String, Vec<String>>")] Vec<String>);

impl std::ops::Deref for Words {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

/// Describes in the schema what the visitors below accept. serde's untagged enums would do both,
/// but lose the line and the cause of an error.
struct Either<A, B>(std::marker::PhantomData<(A, B)>);

impl<A: JsonSchema, B: JsonSchema> JsonSchema for Either<A, B> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("{}_or_{}", A::schema_name(), B::schema_name()).into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "anyOf": [generator.subschema_for::<A>(), generator.subschema_for::<B>()] })
    }
}

impl<'de> Deserialize<'de> for RuleSetting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = RuleOptions;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("true or false without quotes, or a table of the rule's options")
            }

            fn visit_bool<E>(self, enabled: bool) -> Result<RuleOptions, E> {
                Ok(RuleOptions { enabled: Some(enabled), ..RuleOptions::default() })
            }

            fn visit_map<A: de::MapAccess<'de>>(self, table: A) -> Result<RuleOptions, A::Error> {
                RuleOptions::deserialize(de::value::MapAccessDeserializer::new(table))
            }
        }
        deserializer.deserialize_any(Visitor).map(Self)
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Vec<String>;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a list of strings")
            }

            fn visit_str<E>(self, word: &str) -> Result<Vec<String>, E> {
                Ok(vec![word.to_owned()])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Vec<String>, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(list))
            }
        }
        let words = deserializer.deserialize_any(Visitor)?;
        Ok(Self(words.iter().map(|word| word.trim().to_owned()).collect()))
    }
}

#[test]
fn the_schema_is_current() {
    crate::model::generated::check_schema::<Config>("stoa-config.schema.json");
}
