//! Which findings a change introduced, and which it resolved.

use rustc_hash::{FxHashMap, FxHashSet};

use super::files::FileChanges;
use super::pairing::{Origin, Pairing};
use super::side::{Detail, Side};
use crate::base::vocabulary::Confidence;
use crate::model::registry::{Agent, Finding};
use crate::rules::{can_fail_build, is_of_gating_kind};

pub struct FindingDelta<'a> {
    /// The base lacks these, or has them only suppressed, less severe or unable to fail a build.
    pub introduced: Vec<&'a Finding>,
    pub resolved: Vec<&'a Finding>,
    /// Suppressed in the head, and not in the base.
    pub newly_suppressed: Vec<&'a Finding>,
}

/// Whether the base's finding is at least as serious as the head's.
fn covers(base: &Finding, head: &Finding) -> bool {
    head.suppressed || (!base.suppressed && base.severity >= head.severity && weight(base) >= weight(head))
}

/// The confidence at which a finding fails a build, if it ever does.
fn weight(finding: &Finding) -> Option<Confidence> {
    is_of_gating_kind(finding).then_some(finding.confidence)
}

/// The strongest first, so that among equal lines each takes a partner of its own strength.
fn static_findings(side: Side<'_>) -> Vec<&Finding> {
    let mut findings = side.registry.findings();
    findings.retain(|finding| finding.category != "runtime");
    findings.sort_by_key(|finding| (finding.suppressed, !can_fail_build(finding), std::cmp::Reverse(finding.severity)));
    findings
}

/// Each of the base's findings matches at most one of the head's, so a copy of an old finding is new.
pub fn pair_findings<'a>(
    base: Side<'a>,
    head: Side<'a>,
    agents: &Pairing<'a, Agent>,
    changes: &'a FileChanges,
) -> FindingDelta<'a> {
    let successors: FxHashMap<&str, &str> = agents.pairs.iter().map(|(base, head)| (&*base.id, &*head.id)).collect();
    let detail = |finding: &Finding, from| -> Option<&'a Detail> {
        let details = base.details.zip(head.details)?;
        (if from == Origin::Base { details.0 } else { details.1 }).get(&finding.fingerprint)
    };
    let kind = |finding: &'a Finding, from| {
        let agent = detail(finding, from).and_then(|detail| detail.agent.as_deref());
        let agent = agent.map(|id| if from == Origin::Base { successors.get(id).copied().unwrap_or(id) } else { id });
        (&finding.rule_id, &finding.variant, agent)
    };
    let file = |finding: &'a Finding, from| {
        if from == Origin::Base { changes.head_path(&finding.path) } else { finding.path.as_str() }
    };
    // While the old source function is still there, a flow from another one is a new way in, not a rename.
    let lost_its_source = |old: &Finding, new: &Finding| {
        let source = detail(old, Origin::Base).and_then(|detail| detail.source.as_deref());
        let path = old.flow.first().and_then(|step| step.path.as_deref());
        covers(old, new) && !source.zip(path).is_some_and(|(name, path)| changes.still_defines(path, name))
    };

    let mut findings = Pairing::of(static_findings(base), static_findings(head));
    if base.details.is_some() && head.details.is_some() {
        let code = |finding, from| detail(finding, from).map(|detail| (detail.statement, detail.subject));
        let statement = |finding, from| detail(finding, from).map(|detail| detail.statement);
        let source = |finding, from| detail(finding, from).map(|detail| &detail.source);
        let subject = |finding, from| detail(finding, from).map(|detail| detail.subject);
        let is_secret = |finding: &Finding| finding.category == "secret";
        findings
            .round(|it, from| Some((kind(it, from), file(it, from), code(it, from)?, source(it, from))), covers)
            .round(|it, from| Some((kind(it, from), file(it, from), statement(it, from)?, source(it, from))), covers)
            .round(|it, from| Some((kind(it, from), &it.fingerprint)), covers)
            // Moved to another file.
            .round(|it, from| Some((kind(it, from), code(it, from)?, source(it, from))), covers)
            // The statement was edited, and has the same secret, or the same call from the same source.
            .round(|it, from| Some((kind(it, from), file(it, from), subject(it, from)?, source(it, from))), covers)
            .round(|it, from| Some((kind(it, from), subject(it, from)?)).filter(|_| is_secret(it)), covers)
            // The sink went into a helper, or came out of one.
            .round(|it, from| Some((kind(it, from), subject(it, from)?, source(it, from)?.as_ref()?)), covers)
            // The source function was renamed.
            .round(|it, from| Some((kind(it, from), statement(it, from)?)).filter(|_| !is_secret(it)), lost_its_source)
            // A finding about one agent follows that agent, wherever its evidence now stands.
            .round(|it, from| Some((kind(it, from), source(it, from))).filter(|(kind, _)| kind.2.is_some()), covers);
    } else {
        let text = |finding: &Finding| {
            finding.snippet.replace(|letter: char| letter.is_whitespace() || "\"',;".contains(letter), "")
        };
        let opening = |finding: &Finding| text(finding).split_once('(').map(|(callee, _)| callee.to_owned());
        let origin = |finding: &'a Finding| finding.flow.first().map(|step| step.snippet.split('(').next());
        findings
            .round(|it, _| Some(&it.fingerprint), covers)
            .round(|it, from| Some((kind(it, from), text(it), origin(it))), covers)
            .round(|it, from| Some((kind(it, from), &it.path, opening(it)?, origin(it))), covers);
    }
    let by_location = |mut findings: Vec<&'a Finding>| {
        findings.sort_by_key(|finding| (&finding.path, finding.line, &finding.rule_id));
        findings
    };
    let worsened: FxHashSet<&str> = findings.added.iter().map(|finding| &*finding.fingerprint).collect();
    findings.removed.retain(|finding| !finding.suppressed && !worsened.contains(&*finding.fingerprint));
    let were_active = findings.pairs.iter().filter(|(old, _)| !old.suppressed).map(|(_, new)| new);
    let newly_suppressed =
        by_location(were_active.chain(&findings.added).copied().filter(|finding| finding.suppressed).collect());
    FindingDelta { newly_suppressed, introduced: by_location(findings.added), resolved: by_location(findings.removed) }
}
