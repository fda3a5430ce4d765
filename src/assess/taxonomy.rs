//! The dimensions, and what counts towards each.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use strum::VariantNames;
use toml::Spanned;

use super::File;
use crate::base::disk::parse_toml;
use crate::base::error::{Error, Result};
use crate::base::vocabulary::{Capability, Confidence, Control, Severity};
use crate::model::registry::assessment::{Assessability, TaxonomyVersion, Weights};

/// Takes the findings that a taxonomy maps nowhere.
pub const UNCLASSIFIED: &str = "unclassified";
/// Every agent is scored in each.
const MOST_DIMENSIONS: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Taxonomy {
    pub version: TaxonomyVersion,
    pub dimensions: Vec<Definition>,
    pub weights: Weights,
    /// The dimensions to which having any provider counts.
    pub provider_dimensions: Vec<String>,
    pub capability_dimensions: Mapping,
    pub control_dimensions: Mapping,
    rule_dimensions: Mapping,
}

type Mapping = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug)]
pub struct Definition {
    pub id: String,
    pub name: String,
    pub definition: String,
    pub group: String,
    pub assessability: Assessability,
}

impl Taxonomy {
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Taxonomy> = LazyLock::new(|| {
            let file = File { path: "taxonomy.toml", text: include_str!("taxonomy.toml") };
            Taxonomy::read(&file, None, &Taxonomy::default()).expect("a test loads the built-in taxonomy")
        });
        &BUILT_IN
    }

    /// A user's file. It takes from the built-in taxonomy only the weights that it leaves out.
    pub fn parse(path: &str, text: &str, rules: &[&str]) -> Result<Self> {
        Self::read(&File { path, text }, Some(rules), Self::built_in())
    }

    pub fn dimensions_of(&self, rule: &str, variant: Option<&str>) -> &[String] {
        let of_variant = variant.and_then(|variant| self.rule_dimensions.get(&format!("{rule}/{variant}")));
        of_variant.or(self.rule_dimensions.get(rule)).map_or(&[], Vec::as_slice)
    }

    fn read(file: &File, rules: Option<&[&str]>, defaults: &Self) -> Result<Self> {
        let written: RawFile = parse_toml(file.path, file.text)?;
        let dimensions = definitions(file, &written.dimensions)?;
        let ids: Vec<&str> = dimensions.iter().map(|dimension| &*dimension.id).collect();
        let known = |list: &[Spanned<String>]| -> Result<Vec<String>> {
            let found = list.iter().map(|id| file.word(id, id.get_ref(), "dimension", &ids).map(String::from));
            Ok(found.collect::<Result<std::collections::BTreeSet<_>>>()?.into_iter().collect())
        };
        let mapping = |table: &RawMapping, key: &dyn Fn(&Spanned<String>) -> Result<String>| {
            table.iter().map(|(name, list)| Ok((key(name)?, known(list)?))).collect::<Result<Mapping>>()
        };
        let one_of =
            |what, valid| move |key: &Spanned<String>| file.word(key, key.get_ref(), what, valid).map(String::from);
        let provider_dimensions = match &written.scoring.provider_dimensions {
            Some(list) => known(list)?,
            None => defaults.provider_dimensions.clone(),
        };
        Ok(Self {
            version: TaxonomyVersion {
                id: written.taxonomy.id.clone(),
                version: super::version_text(&written.taxonomy.version),
                ..TaxonomyVersion::default()
            },
            weights: weights(file, &written, &defaults.weights)?,
            provider_dimensions,
            rule_dimensions: mapping(&written.rule_dimensions, &|key| file.rule_key(key, rules))?,
            capability_dimensions: mapping(
                &written.capability_dimensions,
                &one_of("capability", Capability::VARIANTS),
            )?,
            control_dimensions: mapping(&written.control_dimensions, &one_of("control", Control::VARIANTS))?,
            dimensions,
        })
    }
}

fn definitions(file: &File, written: &[RawDimension]) -> Result<Vec<Definition>> {
    if let Some(surplus) = written.get(MOST_DIMENSIONS) {
        return Err(file.error(&surplus.id, format!("a taxonomy may have {MOST_DIMENSIONS} dimensions; merge some")));
    }
    let mut dimensions: Vec<Definition> = Vec::new();
    for dimension in written {
        let id = dimension.id.get_ref().trim();
        if id.is_empty() || id == UNCLASSIFIED || dimensions.iter().any(|known| known.id.eq_ignore_ascii_case(id)) {
            return Err(file.error(&dimension.id, format!("the id `{id}` is empty or taken; choose another")));
        }
        let assessability = match &dimension.assessability {
            Some(word) => {
                let valid = ["strong", "partial", "proxy", "runtime-required"];
                file.word(word, &word.get_ref().replace('_', "-"), "assessability", &valid)?.parse().ok()
            }
            None => None,
        };
        dimensions.push(Definition {
            id: id.into(),
            name: dimension.name.clone().unwrap_or_else(|| id.into()),
            definition: dimension.definition.clone(),
            group: dimension.group.clone(),
            assessability: assessability.unwrap_or(Assessability::Partial),
        });
    }
    if dimensions.is_empty() {
        return Err(Error::in_file(file.path, None, "the taxonomy is empty; add a [[dimensions]] table with an `id`"));
    }
    Ok(dimensions)
}

fn weights(file: &File, written: &RawFile, defaults: &Weights) -> Result<Weights> {
    let checked = |weight: &Spanned<f64>| match *weight.get_ref() {
        number if (0.0..=1000.0).contains(&number) => Ok(number),
        _ => Err(file.error(weight, "a weight must be a number from 0 to 1000")),
    };
    let or = |weight: &Option<Spanned<f64>>, default| weight.as_ref().map_or(Ok(default), checked);
    let mut weights = Weights {
        capability_weight: or(&written.scoring.capability_weight, defaults.capability_weight)?,
        provider_weight: or(&written.scoring.provider_weight, defaults.provider_weight)?,
        control_credit: or(&written.scoring.control_credit, defaults.control_credit)?,
        ..defaults.clone()
    };
    for (severity, weight) in &written.finding_weights {
        weights.finding_weights.insert(*severity, checked(weight)?);
    }
    for (confidence, weight) in &written.confidence_multipliers {
        weights.confidence_multipliers.insert(*confidence, checked(weight)?);
    }
    Ok(weights)
}

type RawMapping = BTreeMap<Spanned<String>, Vec<Spanned<String>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawFile {
    taxonomy: RawHeader,
    #[serde(default)]
    dimensions: Vec<RawDimension>,
    #[serde(default)]
    finding_weights: BTreeMap<Severity, Spanned<f64>>,
    #[serde(default)]
    confidence_multipliers: BTreeMap<Confidence, Spanned<f64>>,
    #[serde(default)]
    scoring: RawScoring,
    #[serde(default)]
    rule_dimensions: RawMapping,
    #[serde(default)]
    capability_dimensions: RawMapping,
    #[serde(default)]
    control_dimensions: RawMapping,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `id` and `version`")]
struct RawHeader {
    id: String,
    version: toml::Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[dimensions]] table")]
struct RawDimension {
    id: Spanned<String>,
    name: Option<String>,
    #[serde(default)]
    definition: String,
    assessability: Option<Spanned<String>>,
    #[serde(default)]
    group: String,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of weights")]
struct RawScoring {
    capability_weight: Option<Spanned<f64>>,
    provider_weight: Option<Spanned<f64>>,
    provider_dimensions: Option<Vec<Spanned<String>>>,
    control_credit: Option<Spanned<f64>>,
}
