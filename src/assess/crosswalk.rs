//! Labels findings with their classes in OWASP's lists and the EU AI Act.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use toml::Spanned;

use super::{File, OWASP_AGENTIC, OWASP_LLM, version_text};
use crate::base::disk::parse_toml;
use crate::base::error::Result;
use crate::model::registry::Finding;
use crate::model::registry::assessment::{CrosswalkVersion, FindingCrosswalk};

/// A scan shows what was observed; it cannot show that nothing is wrong.
const OVERCLAIMS: &[&str] = &["compliant", "protected", "secure", "safe"];

#[derive(Clone, Debug, Default)]
pub struct Crosswalk {
    pub version: CrosswalkVersion,
    /// By rule, and by `<rule>/<variant>` where a variant differs.
    rows: BTreeMap<String, FindingCrosswalk>,
}

impl Crosswalk {
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Crosswalk> = LazyLock::new(|| {
            let file = File { path: "crosswalk.toml", text: include_str!("crosswalk.toml") };
            Crosswalk::default().overlaid(&file, None).expect("a test loads the built-in crosswalk")
        });
        &BUILT_IN
    }

    /// A user's file. Whatever it leaves out keeps its built-in value.
    pub fn parse(path: &str, text: &str, rules: &[&str]) -> Result<Self> {
        Self::built_in().clone().overlaid(&File { path, text }, Some(rules))
    }

    pub fn for_rule(&self, rule: &str, variant: Option<&str>) -> Option<&FindingCrosswalk> {
        variant.and_then(|variant| self.rows.get(&format!("{rule}/{variant}"))).or(self.rows.get(rule))
    }

    pub fn label(&self, finding: &mut Finding) {
        finding.assessment.crosswalk = self.for_rule(&finding.rule_id, finding.variant.as_deref()).cloned();
    }

    /// Whether some rule reports on an OWASP class or an article.
    pub fn assesses(&self, class: &str) -> bool {
        self.rows.values().any(|row| row.classes().any(|known| known == class))
    }

    fn overlaid(mut self, file: &File, rules: Option<&[&str]>) -> Result<Self> {
        let RawFile { crosswalk: header, rules: rows } = parse_toml(file.path, file.text)?;
        self.version.id = header.id;
        self.version.version = version_text(&header.version);
        if let Some(version) = &header.owasp_llm_version {
            self.version.owasp_llm_version = version_text(version);
        }
        if let Some(version) = &header.owasp_agentic_version {
            self.version.owasp_agentic_version = Some(version_text(version));
        }
        if let Some(reference) = header.eu_ai_act_reference {
            self.version.eu_ai_act_reference = reference;
        }
        // A rule sorts before its variants, which start from it.
        for (key, written) in &rows {
            let key = file.rule_key(key, rules)?;
            if !self.rows.contains_key(&key) {
                let rule = key.split('/').next().and_then(|rule| self.rows.get(rule)).cloned();
                let blank =
                    FindingCrosswalk { relation: "exposure".into(), owasp_agentic: Some(None), ..Default::default() };
                self.rows.insert(key.clone(), rule.unwrap_or(blank));
            }
            for (_, row) in self.rows.range_mut(key.clone()..format!("{key}0")) {
                written.apply(file, row)?;
            }
        }
        Ok(self)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawFile {
    crosswalk: RawHeader,
    #[serde(default)]
    rules: BTreeMap<Spanned<String>, RawRow>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `id` and `version`")]
struct RawHeader {
    id: String,
    version: toml::Value,
    owasp_llm_version: Option<toml::Value>,
    owasp_agentic_version: Option<toml::Value>,
    eu_ai_act_reference: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of the rule's classes")]
struct RawRow {
    owasp_llm_2025: Option<Spanned<String>>,
    owasp_agentic: Option<Spanned<String>>,
    eu_ai_act: Option<String>,
    relation: Option<Spanned<String>>,
    so_what: Option<Spanned<String>>,
}

impl RawRow {
    fn apply(&self, file: &File, row: &mut FindingCrosswalk) -> Result<()> {
        let class = |written: &Spanned<String>, classes: &[(&str, &str)]| {
            let ids: Vec<&str> = classes.iter().map(|(id, _)| *id).collect();
            let word = Some(written.get_ref()).filter(|word| !word.trim().is_empty());
            word.map(|word| file.word(written, word, "class", &ids).map(String::from)).transpose()
        };
        if let Some(written) = &self.owasp_llm_2025 {
            row.owasp_llm_2025 = class(written, OWASP_LLM)?;
        }
        if let Some(written) = &self.owasp_agentic {
            row.owasp_agentic = Some(class(written, OWASP_AGENTIC)?);
        }
        if let Some(article) = &self.eu_ai_act {
            row.eu_ai_act = Some(article.trim().to_owned()).filter(|article| !article.is_empty());
        }
        if let Some(relation) = &self.relation {
            row.relation =
                file.word(relation, relation.get_ref(), "relation", &["exposure", "control-observed"])?.into();
        }
        if let Some(so_what) = &self.so_what {
            let mut words = so_what.get_ref().split(|letter: char| !letter.is_alphabetic());
            if let Some(word) = words.find(|word| OVERCLAIMS.iter().any(|claim| claim.eq_ignore_ascii_case(word))) {
                return Err(
                    file.error(so_what, format!("a scan cannot show that anything is {word}; say what was observed"))
                );
            }
            row.so_what = so_what.get_ref().clone();
        }
        Ok(())
    }
}
