//! Writes the file's first draft, and edits it without touching another byte.

use regex::{Captures, Regex};
use rustc_hash::FxHashMap;

use super::format::{self, Field, Shape};
use crate::model::facts::is_agent_id;
use crate::model::registry::Agent;

const TOOLS_SHOWN: usize = 12;

/// Everything but the agents, which come last so that more can be appended.
pub fn preamble() -> String {
    let mut text = String::from(
        "# What you say of your agents. `stoa scan` checks it against the code.\n\
         # Uncomment and fill in what you know, and commit this file.\n\
         version = 1\n",
    );
    for (header, fields) in [
        ("[business]", format::BUSINESS),
        ("[governance]", format::GOVERNANCE),
        ("[[evidence.testing]]", format::POINTER),
        ("[[risk_register]]", format::RISK),
    ] {
        text += &format!("\n# {header}");
        if header.contains("evidence") {
            text += &format!("  # {}", format::EVIDENCE_CATEGORIES.join(" | "));
        }
        text.push('\n');
        push_fields(&mut text, fields, "");
    }
    text
}

/// The name is filled in because it is no claim: it is how the entry follows an agent that moves.
pub fn entry(agent: &Agent) -> String {
    let name = one_line(agent.plain_title());
    let mut tools: Vec<String> = agent.tools.iter().take(TOOLS_SHOWN).map(|tool| one_line(&tool.name)).collect();
    match agent.tools.len() {
        0 => tools.push("none observed".into()),
        count if count > TOOLS_SHOWN => tools.push(format!("and {} more", count - TOOLS_SHOWN)),
        _ => {}
    }
    let symbol = if name == agent.name { String::new() } else { format!(" ({})", one_line(&agent.name)) };
    let mut text = format!(
        "\n# {name}{symbol}, at {}:{}\n# Tools: {}\n# Inferred autonomy: {}\n[agents.{}]\nname = {}\n",
        one_line(&agent.path),
        agent.first_line(),
        tools.join(", "),
        agent.autonomy(),
        quoted(&agent.id),
        quoted(&name),
    );
    push_fields(&mut text, &format::AGENT[1..], "");
    text
}

/// Inner tables are written with dotted keys, so that any one line can be uncommented alone.
fn push_fields(text: &mut String, fields: &[Field], prefix: &str) {
    for field in fields {
        let example = match field.shape {
            Shape::Table(inner) => {
                push_fields(text, inner, &format!("{}.", field.key));
                continue;
            }
            Shape::Texts => "[]".into(),
            Shape::Word(words) => format!("\"\"  # {}", words.join(" | ")),
            Shape::Words(words) => format!("[]  # {}", words.join(" | ")),
            Shape::Date => "\"\"  # YYYY-MM-DD".into(),
            Shape::Money => "{ amount = 0, currency = \"USD\" }".into(),
            _ if field.key == "risk_id" => format!("\"\"  # {}", field.help),
            _ => "\"\"".into(),
        };
        *text += &format!("# {prefix}{} = {example}\n", field.key);
    }
}

/// Scanned text must not end a comment and start a declaration of its own.
fn one_line(text: &str) -> String {
    let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", one_line(text).replace('\\', "\\\\").replace('"', "\\\""))
}

/// Gives entries new ids; each pair is an entry's key and its new id. An id is twelve hexadecimal digits that mean
/// nothing else, so it is replaced wherever it stands: in sub-tables, in risk ids and in comments. An entry that is
/// keyed by a name is replaced only after `agents.`.
pub fn rekey(text: &str, moves: &[(&str, &str)]) -> String {
    let replace = |text: &str, pattern: &str, are_ids: bool| {
        let moves: FxHashMap<&str, &str> =
            moves.iter().copied().filter(|(old, _)| is_agent_id(old) == are_ids).collect();
        let pattern = Regex::new(pattern).expect("the pattern is valid");
        let replaced = pattern.replace_all(text, |found: &Captures| {
            let (whole, old) = (found.get_match(), found.iter().flatten().last().unwrap_or(found.get_match()));
            let new = moves.get(&*old.as_str().trim().to_lowercase()).copied().unwrap_or(old.as_str());
            [&text[whole.start()..old.start()], new, &text[old.end()..whole.end()]].concat()
        });
        replaced.into_owned()
    };
    let text = replace(text, r"\b[[:xdigit:]]{12}\b", true);
    replace(&text, r#"(?i)\bagents\s*\.\s*(?:"([^"\n]*)"|'([^'\n]*)'|([\w-]+))\s*[.\]=]"#, false)
}
