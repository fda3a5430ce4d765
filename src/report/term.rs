//! What `stoa explain` says of an autonomy level, a capability or a gap's cause.

use strum::VariantArray;

use super::style::{BOLD, DIM, PLAIN, Table, autonomy_words, wrapped};
use crate::assess::Taxonomy;
use crate::base::vocabulary::{Autonomy, Capability, GapCause};

const LISTS: [&str; 3] = ["autonomy", "capabilities", "gaps"];

fn names<T: strum::VariantNames>() -> &'static [&'static str] {
    T::VARIANTS
}

pub fn words<'a>() -> impl Iterator<Item = &'a str> {
    [&LISTS[..], names::<Autonomy>(), names::<Capability>(), names::<GapCause>()].into_iter().flatten().copied()
}

/// A word as the registry or the terminal spells it, or the name of a list.
pub fn explain(word: &str) -> Option<String> {
    let word = word.to_lowercase().replace(['-', ' '], "_");
    let levels = || Autonomy::VARIANTS.iter().rev().copied();
    let is_named = |level: &Autonomy| word == level.to_string() || word == autonomy_words(*level).0;
    match &*word {
        "autonomy" => Some(list(levels().map(|level| (level.into(), level.meaning().into())))),
        "capabilities" => Some(list(Capability::VARIANTS.iter().map(|capability| {
            let impact = if capability.is_high_impact() { " (high-impact)" } else { "" };
            (capability.into(), format!("{}{impact}", capability.meaning()))
        }))),
        "gaps" => Some(list(GapCause::VARIANTS.iter().map(|cause| (cause.into(), cause.meaning().into())))),
        _ => levels().find(is_named).map(level).or(word.parse().ok().map(capability)).or(word.parse().ok().map(cause)),
    }
}

fn list(rows: impl Iterator<Item = (&'static str, String)>) -> String {
    let mut table = Table::default();
    rows.for_each(|(word, meaning)| table.row([(word, BOLD), (&meaning, PLAIN)]));
    format!("{}{DIM}`stoa explain WORD` says more of one.{DIM:#}\n", table.render(""))
}

fn page(heading: String, paragraphs: &[&str]) -> String {
    let body: String = paragraphs.iter().map(|text| format!("\n{}", wrapped(text, "  "))).collect();
    format!("{BOLD}{heading}{BOLD:#}\n{body}")
}

fn level(level: Autonomy) -> String {
    let advice = match level {
        Autonomy::UnrestrictedAutonomous => {
            "`stoa show AGENT` gives the call chain of each. Have a person confirm the call, or cap the value that it uses."
        }
        Autonomy::BoundedAutonomous => {
            "`stoa show AGENT` gives each bound. Asking a person only above an amount is a cap, and no approval."
        }
        Autonomy::Indeterminate => {
            "The agent may be able to do more than was observed. `stoa gaps` gives each gap's place, cause and remedy."
        }
        Autonomy::HumanApproved => {
            "Approval is a person's answer that can stop the call under the program's default settings. An answer that \
             the program gives itself, or ignores, is none."
        }
        Autonomy::RecommendOnly => {
            "It may still read private data, and what people do with its answers is not observed."
        }
    };
    let when = format!(
        "An agent has this level when, over its own paths and its delegates', {}. A side effect is a high-impact \
         capability that a tool or the model's output reaches.",
        level.meaning()
    );
    page(format!("{level}: an autonomy level"), &[&when, advice])
}

fn capability(capability: Capability) -> String {
    let (kind, bearing) = match capability.is_high_impact() {
        true => (
            "a high-impact capability",
            "Reaching it is a side effect, which bears on the autonomy level. Gaining it is high drift.",
        ),
        false => ("a capability", "It is not high-impact. Gaining it is medium drift."),
    };
    let taxonomy = Taxonomy::built_in();
    let scores = match taxonomy.capability_dimensions.get(&capability.to_string()) {
        Some(dimensions) => format!("{bearing} In the built-in taxonomy it counts in {}.", dimensions.join(" and ")),
        None => bearing.into(),
    };
    page(format!("{capability}: {kind}"), &[&format!("Code with this capability {}.", capability.meaning()), &scores])
}

fn cause(cause: GapCause) -> String {
    let start = match cause {
        GapCause::UnknownLibrary | GapCause::UnlistedCall => " `stoa init library PACKAGE` writes the first draft.",
        GapCause::UnknownHost => " `stoa init library HOST` writes the first draft.",
        _ => "",
    };
    let why = format!(
        "Sight is lost because {}. With no approval before it, the gap keeps an agent from being `recommend_only` or \
         `human_approved`.",
        cause.meaning()
    );
    page(format!("{cause}: a cause of gaps"), &[&why, &format!("To close it, {}.{start}", cause.remedy())])
}

#[test]
fn every_word_is_explained_and_is_in_the_manual() {
    for word in words() {
        assert!(explain(word).is_some(), "{word}");
        assert!(
            LISTS.contains(&word) || include_str!("../../docs/registry.md").contains(&format!("`{word}`")),
            "{word}"
        );
    }
    for cause in names::<GapCause>() {
        assert!(include_str!("../../docs/gaps.md").contains(&format!("| `{cause}` |")), "{cause}");
    }
}
