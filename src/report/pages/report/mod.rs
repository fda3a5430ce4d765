//! The report: one file that holds its data, its style and its script, for one repository or many.
//!
//! The script lists, filters and counts rows. Every guard, level and score in them is worked out in Rust.

mod envelope;
pub mod history;
mod scriptless;
mod view;

use super::html;
use crate::diff::Diff;
use crate::report::answers::{Answers, Repository};
use crate::report::packet::Decisions;

const STYLE: &str = concat!(include_str!("../colours.css"), include_str!("page.css"), include_str!("picture.css"));
const SCRIPT: &str = concat!(
    include_str!("script/elements.js"),
    include_str!("script/data.js"),
    include_str!("script/listing.js"),
    include_str!("script/agents.js"),
    include_str!("script/picture.js"),
    include_str!("script/agent.js"),
    include_str!("script/findings.js"),
    include_str!("script/unseen.js"),
    include_str!("script/extensions.js"),
    include_str!("script/risks.js"),
    include_str!("script/groups.js"),
    include_str!("script/changes.js"),
    include_str!("script/overview.js"),
    include_str!("script/main.js"),
);
/// A file is known for Stoa's by the end of its title, which must come early.
const LONGEST_TITLE: usize = 200;

/// One repository's documents.
pub struct Source<'a> {
    pub repository: Repository<'a>,
    pub diff: Option<&'a Diff>,
    /// The oldest first.
    pub history: Vec<history::Entry>,
    pub decisions: Decisions,
}

pub struct Options {
    pub pictures: bool,
    /// Whether the page also carries the documents that it was made from, for programs.
    pub documents: bool,
}

pub fn render(sources: &[Source], options: &Options) -> String {
    let answers = Answers::of(sources.iter().map(|source| source.repository).collect());
    let view = view::View::of(sources, &answers, options.pictures);
    let title = match sources {
        [only] => only.repository.name.chars().take(LONGEST_TITLE).collect(),
        all => format!("{} repositories", all.len()),
    };
    let (title, policy) = (html::escape(&title), html::content_security_policy(STYLE, SCRIPT));
    let (scriptless, view) = (scriptless::render(&answers, &view.gaps), html::data_block("stoa-view", &view));
    // The documents come after the script, which does not need them and so does not wait for them.
    let documents = if options.documents { envelope::render(sources) } else { String::new() };
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Stoa report</title>
<style>{STYLE}</style>
</head>
<body>
<header><div><strong>{title}</strong><nav aria-label="Views"></nav></div></header>
<main><noscript>{scriptless}</noscript></main>
{view}<script>{SCRIPT}</script>
{documents}</body>
</html>
"#
    )
}
