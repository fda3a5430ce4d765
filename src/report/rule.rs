//! A rule's documentation, for the terminal and for `docs/rules/`, from the rule's page.

use super::style::{BOLD, DIM, PLAIN, Table, severity_style, wrapped};
use crate::assess::{Crosswalk, Taxonomy, class_name};
use crate::rules::{self, Rule};

fn facts(rule: &Rule) -> Vec<(&'static str, String)> {
    let classes = Crosswalk::built_in().for_rule(rule.id, None).into_iter().flat_map(|row| row.classes());
    let classes: Vec<String> =
        classes.map(|class| class_name(class).map_or(class.into(), |name| format!("{class} ({name})"))).collect();
    let gate = match rule.category {
        _ if rule.gates => "yes, when unsuppressed and of high confidence",
        "runtime" => "no",
        _ => "only if listed in `[gate] additional_rules`",
    };
    let facts = [
        ("Severity", rule.severity.to_string()),
        ("Category", rule.category.into()),
        ("Can fail a build", gate.into()),
        ("SARIF id", rule.canonical.map_or("", |(name, _)| name).into()),
        ("Weakness", rule.cwe.unwrap_or("").into()),
        ("Frameworks", classes.join("; ")),
        ("Dimensions", Taxonomy::built_in().dimensions_of(rule.id, None).join(", ")),
    ];
    facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// An example without its fences, and with all but the code dimmed.
fn example(markdown: &str) -> String {
    let (mut text, mut is_code) = (String::new(), false);
    for line in markdown.lines() {
        match line {
            _ if line.starts_with("```") => is_code = !is_code,
            "" => text.push('\n'),
            _ if is_code => text += &format!("  {line}\n"),
            _ => text += &format!("  {DIM}{line}{DIM:#}\n"),
        }
    }
    text
}

pub fn explain(rule: &Rule) -> String {
    let mut table = Table::default();
    facts(rule).iter().for_each(|(name, value)| table.row([(name, DIM), (value, PLAIN)]));
    let paragraphs =
        |text: &str| text.split("\n\n").map(|paragraph| wrapped(paragraph, "  ")).collect::<Vec<_>>().join("\n");
    let prose = rule.page.prose().map(|(name, text)| (name, paragraphs(&text)));
    let examples = rule.page.examples().map(|(name, markdown)| (name, example(&markdown)));
    let sections: String =
        prose.iter().chain(&examples).map(|(name, body)| format!("\n{BOLD}{name}{BOLD:#}\n{body}")).collect();
    format!("{BOLD}{}: {}{BOLD:#}\n{}{sections}", rule.id, rule.title, table.render("  "))
}

pub fn table() -> String {
    let mut table = Table::with_header(&["RULE", "SEVERITY", "GATES", "REPORTS"]);
    for rule in rules::all() {
        let gates = if rule.gates { "yes" } else { "" };
        table.row([
            (rule.id, BOLD),
            (&rule.severity.to_string(), severity_style(rule.severity)),
            (gates, PLAIN),
            (rule.title, PLAIN),
        ]);
    }
    table.render("")
}

/// Without a title.
pub fn markdown(rule: &Rule) -> String {
    let facts: String = facts(rule).iter().map(|(name, value)| format!("- **{name}:** {value}\n")).collect();
    let sections = rule.page.prose().into_iter().chain(rule.page.examples());
    facts + &sections.map(|(name, text)| format!("\n## {name}\n\n{text}\n")).collect::<String>()
}

#[test]
fn the_rule_pages_are_current() {
    const NOTICE: &str = "<!-- Generated from the rules' source by `STOA_REGENERATE=1 cargo test --lib current`. -->";
    let mut index = format!(
        "{NOTICE}\n# Rules\n\n[Findings](../findings.md) says how severity, confidence and suppression decide a gate.\n\n\
         | Rule | Reports | Severity | Can fail a build |\n|---|---|---|---|\n"
    );
    for rule in rules::all() {
        let (id, gates) = (rule.id, if rule.gates { "yes" } else { "no" });
        let mut sections = rule.page.prose().into_iter().chain(rule.page.examples());
        assert_eq!(sections.find(|(_, text)| text.is_empty()), None, "the page of {id} lacks a section");
        crate::model::generated::check(
            &format!("docs/rules/{id}.md"),
            &format!("{NOTICE}\n# {id}: {}\n\n{}", rule.title, markdown(rule)),
        );
        index += &format!("| [{id}]({id}.md) | {} | {} | {gates} |\n", rule.title, rule.severity);
    }
    crate::model::generated::check("docs/rules/README.md", &index);
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules")).unwrap().count();
    assert_eq!(pages, rules::all().count() + 1, "docs/rules holds a page of no rule");
}
