//! The level at which a gate fails.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use strum::VariantNames;

use crate::base::vocabulary::Severity;
use crate::base::wording::correction;

/// The lowest severity that fails a gate.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    VariantNames,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Threshold {
    None,
    Info,
    Low,
    Medium,
    High,
    Critical,
}

impl Threshold {
    pub fn is_reached_by(self, severity: Severity) -> bool {
        let lowest = match self {
            Self::None => return false,
            Self::Info => Severity::Info,
            Self::Low => Severity::Low,
            Self::Medium => Severity::Medium,
            Self::High => Severity::High,
            Self::Critical => Severity::Critical,
        };
        severity >= lowest
    }
}

impl<'de> Deserialize<'de> for Threshold {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        word(deserializer)
    }
}

/// A severity in any letter case.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Level(#[serde(deserialize_with = "word")] pub Severity);

fn word<'de, D: Deserializer<'de>, T: FromStr + VariantNames>(deserializer: D) -> Result<T, D::Error> {
    let word = String::deserialize(deserializer)?;
    word.trim()
        .to_lowercase()
        .parse()
        .map_err(|_| serde::de::Error::custom(format!("`{word}` is not a level; {}", correction(&word, T::VARIANTS))))
}
