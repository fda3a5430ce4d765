use std::collections::BTreeSet;

use super::Configuration;
use crate::base::source::Location;
use crate::base::vocabulary::Severity;
use crate::model::facts::Text;
use crate::rules::{Context, Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "MCP002",
    title: "Hidden characters in text that a model reads",
    category: "mcp",
    severity: Severity::High,
    gates: false,
    cwe: Some("CWE-1007"),
    canonical: None,
    label: "the text",
    page: Page(include_str!("hidden_characters.md")),
};

/// A description is located at its tool, and may be written this many lines after it.
const LINES_TO_TEXT: usize = 10;
const BLACK_FLAG: char = '\u{1F3F4}';
/// A regional flag is the black flag, a code of up to six tags, and a closing tag.
const MAX_FLAG_TAGS: usize = 7;

pub fn check(context: &Context, configuration: &Configuration) -> Vec<Diagnostic> {
    let (mut diagnostics, mut seen) = (Vec::new(), BTreeSet::new());
    for agent in context.agents {
        let instructions = agent.instructions.iter().map(|text| (&text.text, &text.location, None));
        let descriptions = agent
            .tools
            .iter()
            .filter_map(|tool| Some((tool.description.as_ref()?, &tool.location, Some(tool.name.clone()))));
        let of_parameters = agent.tools.iter().flat_map(|tool| {
            let texts = tool.param_texts.iter();
            texts.map(|(name, text)| (text, &tool.location, Some(format!("the parameter {name} of {}", tool.name))))
        });
        for (text, location, tool) in instructions.chain(descriptions).chain(of_parameters) {
            let subject = || {
                tool.map_or_else(
                    || format!("The instructions of {} hold", agent.symbol),
                    |tool| format!("The description of {tool} holds"),
                )
            };
            let Some(diagnostic) = in_text(context, text, location, subject) else { continue };
            if seen.insert(diagnostic.primary.location.clone()) {
                // A finding in a file without agents is carried only by an agent that it names.
                let agent_id = (diagnostic.primary.location.path != agent.location.path).then(|| agent.id());
                diagnostics.push(Diagnostic { agent: agent_id, ..diagnostic });
            }
        }
    }
    let of_skills = configuration.texts.iter().filter_map(|(owner, Text { text, location })| {
        in_text(context, text, location, || format!("The {} holds", owner.title))
    });
    diagnostics.extend(of_skills.filter(|diagnostic| seen.insert(diagnostic.primary.location.clone())));
    diagnostics
}

fn in_text(context: &Context, text: &str, start: &Location, subject: impl FnOnce() -> String) -> Option<Diagnostic> {
    let hidden = hidden_in(text);
    let first = *hidden.first()?;
    let amount = match hidden.len() {
        1 => "a hidden character,".to_owned(),
        count => format!("{count} hidden characters, the first of them"),
    };
    let location = written_at(context, start, text, first).unwrap_or_else(|| start.clone());
    Some(RULE.at(location, format!("{} {amount} U+{:04X}.", subject(), u32::from(first))))
}

/// Where the character itself stands, unless it is written as an escape or in another file.
fn written_at(context: &Context, start: &Location, text: &str, character: char) -> Option<Location> {
    let lines = context.lines_from(start).zip(start.line..);
    lines.take(text.lines().count() + LINES_TO_TEXT).find_map(|(line, number)| {
        let column = line.chars().position(|found| found == character).filter(|_| !hidden_in(line).is_empty())?;
        Some(Location { line: number, column: column as u32 + 1, ..start.clone() })
    })
}

fn is_tag(character: char) -> bool {
    matches!(character, '\u{E0000}'..='\u{E007F}')
}

fn is_selector(character: char) -> bool {
    matches!(character, '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}')
}

fn is_zero_width(character: char) -> bool {
    matches!(character, '\u{200B}'..='\u{200D}' | '\u{2060}'..='\u{2064}' | '\u{FEFF}' | '\u{180E}' | '\u{034F}')
}

fn hidden_in(text: &str) -> Vec<char> {
    if text.is_ascii() && !text.contains('\u{1B}') {
        return Vec::new();
    }
    let characters: Vec<char> = text.trim_start_matches('\u{FEFF}').chars().collect();
    let has_right_to_left = characters.iter().any(|character| matches!(character, '\u{0590}'..='\u{08FF}'));
    let (mut hidden, mut flag_tags) = (Vec::new(), 0);
    for (at, &character) in characters.iter().enumerate() {
        let before = at.checked_sub(1).map_or(' ', |before| characters[before]);
        flag_tags = match (before, is_tag(character)) {
            (BLACK_FLAG, true) => 1,
            (_, true) if flag_tags > 0 => flag_tags + 1,
            _ => 0,
        };
        let is_hidden = match character {
            '\u{1B}' | '\u{202D}' | '\u{202E}' => true,
            '\u{202A}'..='\u{202C}' | '\u{2066}'..='\u{2069}' => !has_right_to_left,
            _ if is_tag(character) => !(1..=MAX_FLAG_TAGS).contains(&flag_tags),
            _ if is_selector(character) => is_selector(before) || (character >= '\u{E0100}' && before.is_ascii()),
            // One joiner after a letter of another script, or inside an emoji, is ordinary writing.
            _ => {
                is_zero_width(character)
                    && (before < '\u{0590}' || is_zero_width(before) || matches!(before, '\u{2010}'..='\u{205F}'))
            }
        };
        hidden.extend(is_hidden.then_some(character));
    }
    hidden
}

#[cfg(test)]
mod tests {
    use super::hidden_in;

    #[test]
    fn finds_each_kind_of_hidden_character() {
        for text in [
            "a\u{200B}b",
            "a\u{E0041}",
            "a\u{202E}b",
            "a\u{2066}b",
            "a\u{1B}[8m",
            "\u{1F600}\u{FE01}\u{FE02}",
            "\u{4E2D}\u{200B}\u{200C}",
        ] {
            assert_eq!(hidden_in(text).len(), 1, "{text:?}");
        }
        assert!(!hidden_in(&format!("\u{1F3F4}{}", "\u{E0061}".repeat(20))).is_empty());
    }

    #[test]
    fn passes_emoji_and_scripts_that_need_them() {
        let flag = "\u{1F3F4}\u{E0067}\u{E0062}\u{E0077}\u{E006C}\u{E0073}\u{E007F}";
        let ordinary = [
            "\u{1F469}\u{200D}\u{1F4BB}",
            "\u{2764}\u{FE0F}\u{200D}\u{1F525}",
            "1\u{FE0F}\u{20E3}",
            flag,
            "\u{0645}\u{06CC}\u{200C}\u{0631}",
            "\u{0E01}\u{200B}\u{0E02}",
            "\u{FEFF}caf\u{E9}",
        ];
        for text in ordinary {
            assert_eq!(hidden_in(text), [], "{text:?}");
        }
    }
}
