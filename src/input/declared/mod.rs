//! `stoa-declared.toml`: what owners say of their agents.

mod bind;
mod format;
mod money;
mod reader;
#[cfg(test)]
mod schema;
pub mod stub;

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde_json::Value;

pub use bind::{Binding, Bindings};
use reader::Reader;

use crate::base::error::{Error, Result};
use crate::model::facts::is_agent_id;
use crate::model::registry::Agent;
use crate::model::registry::assessment::{
    Business, DECLARATIONS_FILE, Declared, DeclaredRef, EvidencePointer, Governance, Risk,
};

pub struct Declarations {
    /// In the order of the file.
    pub entries: Vec<Entry>,
    pub business: Option<Business>,
    pub governance: Option<Governance>,
    pub evidence: Option<BTreeMap<String, Vec<EvidencePointer>>>,
    /// Each with the line of its id.
    pub risks: Vec<(Risk, u32)>,
    reader: Reader,
}

pub struct Entry {
    pub id: String,
    pub line: u32,
    pub declared: Declared,
}

impl Declarations {
    pub fn parse(text: &str) -> Result<Self> {
        let mut reader = Reader::new(text);
        let mut file = reader.read(text)?;
        let mut entries = Vec::new();
        if let Some(Value::Object(agents)) = file.remove("agents") {
            for (id, declared) in agents {
                let line = reader.line_of(&format!("agents.{id}")).unwrap_or(1);
                entries.push(Entry { id, line, declared: typed(declared)? });
            }
        }
        let mut section = |key: &str| file.remove(key).unwrap_or_default();
        let mut declarations = Self {
            entries,
            business: typed(section("business"))?,
            governance: typed(section("governance"))?,
            evidence: None,
            risks: Vec::new(),
            reader,
        };
        declarations.keep_evidence(typed(section("evidence"))?);
        declarations.keep_risks(typed::<Option<_>>(section("risk_register"))?.unwrap_or_default());
        Ok(declarations)
    }

    /// Where a field of an entry is written; failing that, the table that lacks it.
    pub fn reference(&self, entry: &Entry, field: &str) -> DeclaredRef {
        let line = self.reader.line_of(&format!("agents.{}.{field}", entry.id)).unwrap_or(entry.line);
        DeclaredRef { line: Some(line), ..DeclaredRef::to_agent(&entry.id, field) }
    }

    /// Every mistake, and every id that names nothing, by line. `dimensions` is empty when nothing is scored.
    pub fn warnings(&self, agents: &[Agent], bindings: &Bindings, dimensions: &[&str]) -> Vec<String> {
        let mut warnings = self.reader.warnings.clone();
        warnings.extend(bindings.warnings(self, agents));
        let ids: rustc_hash::FxHashSet<&String> =
            agents.iter().flat_map(|agent| agent.id_aliases.iter().chain([&agent.id])).collect();
        for (risk, line) in &self.risks {
            let (dimension, agent) = risk.subject();
            if !dimensions.is_empty() && !dimensions.contains(&dimension) {
                let help = reader::suggest(dimension, dimensions);
                warnings.push((*line, format!("the risk's dimension `{dimension}` is not in the taxonomy; {help}")));
            }
            if !ids.contains(&agent.to_owned()) {
                warnings.push((*line, format!("no agent has the id {agent}; the risk is kept, and has no score")));
            }
        }
        warnings.sort();
        warnings.iter().map(|(line, warning)| format!("{DECLARATIONS_FILE}:{line}: {warning}")).collect()
    }

    fn warn(&mut self, path: &str, message: String) {
        self.reader.warnings.push((self.reader.line_of(path).unwrap_or(1), message));
    }

    fn keep_evidence(&mut self, written: Option<BTreeMap<String, Vec<EvidencePointer>>>) {
        for (name, pointers) in written.into_iter().flatten() {
            let known = format::EVIDENCE_CATEGORIES.iter().find(|known| **known == reader::normalise(&name));
            let is_near = |known: &&&str| strsim::damerau_levenshtein(&name, known) <= 2;
            if let (None, Some(meant)) = (known, format::EVIDENCE_CATEGORIES.iter().find(is_near)) {
                let message = format!("no area of the assurance packet shows `{name}`; did you mean `{meant}`?");
                self.warn(&format!("evidence.{name}"), message);
            }
            for (index, pointer) in pointers.into_iter().enumerate() {
                if pointer.reference.is_empty() {
                    self.warn(&format!("evidence.{name}.{index}"), "this evidence has no `ref`, and is ignored".into());
                    continue;
                }
                let category = known.map_or(name.clone(), |known| (*known).into());
                self.evidence.get_or_insert_default().entry(category).or_default().push(pointer);
            }
        }
    }

    fn keep_risks(&mut self, written: Vec<Risk>) {
        let mut seen = BTreeMap::new();
        let refusals = self.reader.warnings.iter().filter(|(_, text)| text.starts_with("`treatment`"));
        let refused_lines: BTreeSet<u32> = refusals.map(|(line, _)| *line).collect();
        for (index, mut risk) in written.into_iter().enumerate() {
            let row = format!("risk_register.{index}");
            let (dimension, agent) = risk.subject();
            let (dimension, agent) = (dimension.trim(), agent.trim().to_lowercase());
            let line = self.reader.line_of(&format!("{row}.risk_id")).or(self.reader.line_of(&row)).unwrap_or(1);
            let is_malformed = dimension.is_empty() || !is_agent_id(&agent);
            risk.risk_id = format!("{dimension}/{agent}");
            let treatment_line = self.reader.line_of(&format!("{row}.treatment"));

            let why = if is_malformed {
                "its `risk_id` is not \"<dimension>/<agent id>\"".into()
            } else if risk.treatment.is_none() && treatment_line.is_some_and(|line| refused_lines.contains(&line)) {
                "its `treatment` is not known".into()
            } else if let Some(first) = seen.get(&risk.risk_id) {
                format!("line {first} has the same `risk_id`")
            } else {
                seen.insert(risk.risk_id.clone(), line);
                self.risks.push((risk, line));
                continue;
            };
            self.reader.warnings.push((line, format!("this risk is left out of the register, because {why}")));
        }
    }
}

/// The reader has already given every value its shape.
fn typed<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(|error| Error::in_file(DECLARATIONS_FILE, None, error))
}
