//! What the scan could not see, so that silence is not read as a clean result.

use serde::Serialize;

use crate::base::vocabulary::Autonomy;
use crate::model::registry::{Agent, Registry};
use crate::report::gaps::Census;

const MAX_EXAMPLES: usize = 4;

#[derive(Serialize)]
pub struct Gap {
    heading: String,
    remedy: Option<&'static str>,
    examples: Vec<String>,
    more: usize,
}

impl Gap {
    fn new(heading: &str, mut examples: Vec<String>, remedy: Option<&'static str>) -> Option<Self> {
        let count = examples.len();
        examples.truncate(MAX_EXAMPLES);
        let heading = format!("{heading} ({count})");
        (count > 0).then(|| Self { heading, remedy, more: count - examples.len(), examples })
    }
}

pub fn all(registry: &Registry) -> Vec<Gap> {
    let agents = |test: fn(&Agent) -> bool| registry.agents.iter().filter(move |agent| test(agent));
    let indeterminate = agents(|agent| agent.autonomy() == Autonomy::Indeterminate).map(|agent| {
        // The agent's own gaps are listed below, with the same remedy.
        let level = agent.autonomy_level.as_ref().filter(|_| agent.gaps().all(|(_, gap)| gap.approval.is_some()));
        level.and_then(|level| level.reason.as_deref()).map_or(agent.title().into(), |reason| {
            format!("{} ({})", agent.title(), reason.trim_end_matches('.').replace('`', ""))
        })
    });
    let elsewhere = agents(|agent| agent.discovery_tier.as_deref() == Some("recognized"));
    let skipped = registry.skipped_files.iter().map(|file| format!("{} ({})", file.path, file.reason));
    let warnings = registry.warnings.iter().map(|warning| warning.trim_end_matches('.').replace('`', ""));
    let mut all = vec![
        Gap::new("Files not read in full", registry.unread_files(), None),
        Gap::new("Agents not analysed in full", indeterminate.collect(), None),
    ];
    for (cause, gaps) in Census::of(registry).by_cause() {
        let gaps = gaps.iter().map(|gap| gap.replace('`', "")).collect();
        all.push(Gap::new(&format!("Not followed: {}", cause.why), gaps, Some(cause.remedy)));
    }
    all.extend([
        Gap::new("Agents whose code is elsewhere", elsewhere.map(|agent| agent.title().into()).collect(), None),
        Gap::new("Paths skipped", skipped.collect(), None),
        Gap::new("Warnings", warnings.collect(), None),
    ]);
    all.into_iter().flatten().collect()
}
