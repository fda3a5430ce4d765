//! The packet in print: one line for each agent in each area, and the gaps in one list.

use std::fmt::Write;

use indexmap::IndexMap;

use super::{AgentRows, Area, Contradiction, NamedFinding, Packet, Packets, Row, Status};
use crate::base::wording::some_of;
use crate::report::style::printable;

const NAMES_SHOWN: usize = 4;

const LEGEND: &str = "Each value has its status: *scanned* from the code, *declared* by an owner, *ingested* as a \
    pointer that Stoa has not opened, *observed* in traces, or *not provided*. The packet records evidence; it \
    certifies nothing.";

impl Packets {
    /// A table of the repositories, and then each one's packet.
    pub fn to_markdown(&self) -> String {
        let headings = [
            "Repository",
            "Commit",
            "Agents outside tests",
            "With no approval observed",
            "Could not be judged",
            "Critical findings",
            "Contradictions",
            "Approved drift",
            "Dismissed findings",
        ];
        let rows = self.packets.iter().map(|packet| {
            let header = &packet.header;
            [
                header.repository.clone(),
                header.git_sha.as_ref().map_or("not recorded".into(), |hash| hash.chars().take(7).collect()),
                (header.agent_count - header.test_agent_count).to_string(),
                header.unapproved_agent_count.to_string(),
                header.indeterminate_agent_count.to_string(),
                packet.critical_findings.len().to_string(),
                header.contradiction_count.to_string(),
                packet.approved_drift.as_ref().map_or("not known".into(), |entries| entries.len().to_string()),
                packet.dismissed_findings.len().to_string(),
            ]
        });
        let opening =
            format!("# Assurance packet: {} repositories\n\n{}", self.packets.len(), table(headings, rows, ""));
        self.packets.iter().fold(opening, |page, packet| page + "\n" + &packet.to_markdown())
    }
}

impl Packet {
    pub fn to_markdown(&self) -> String {
        let mut page = String::new();
        self.write(&mut page).expect("a string takes any text");
        page
    }

    fn write(&self, page: &mut String) -> std::fmt::Result {
        let header = &self.header;
        writeln!(page, "# Assurance packet: {}\n", escaped(&header.repository))?;
        let commit = [&header.git_sha, &header.scan_timestamp].into_iter().flatten().map(|part| escaped(part));
        let commit = Some(commit.collect::<Vec<_>>().join(", ")).filter(|commit| !commit.is_empty());
        let counts = header.findings_by_severity;
        writeln!(page, "- Commit: {}", commit.as_deref().unwrap_or("not recorded"))?;
        let in_tests = Some(header.test_agent_count).filter(|count| *count > 0);
        writeln!(
            page,
            "- Agents: {}{}. With no approval observed: {}. Could not be judged: {}.",
            header.agent_count - header.test_agent_count,
            in_tests.map(|count| format!(", besides {count} under test paths")).unwrap_or_default(),
            header.unapproved_agent_count,
            header.indeterminate_agent_count
        )?;
        writeln!(page, "- Contradictions: {}", header.contradiction_count)?;
        writeln!(
            page,
            "- Findings of the scan: {} critical, {} high, {} medium, {} low, {} info",
            counts.critical, counts.high, counts.medium, counts.low, counts.info
        )?;
        if let Some(traced @ 1..) = self.critical_findings.len().checked_sub(counts.critical) {
            writeln!(page, "- Critical findings from traces: {traced}")?;
        }
        if !header.degraded_files.is_empty() {
            writeln!(
                page,
                "- Not read in full: {}",
                some_names(header.degraded_files.iter().map(|path| &**path).collect())
            )?;
        }
        writeln!(page, "- Scanned with Stoa {}; {}\n\n{LEGEND}\n", escaped(&header.stoa_version), self.schema)?;

        writeln!(page, "## Contradictions\n")?;
        match &self.contradictions[..] {
            [] if !self.has_declarations() => writeln!(
                page,
                "No agent is declared, so none was checked. `stoa init declarations` starts the file.\n"
            )?,
            [] => writeln!(page, "None observed.\n")?,
            contradictions => contradiction_table(page, contradictions)?,
        }
        if !self.suppressed_contradictions.is_empty() {
            writeln!(page, "These are suppressed, and not counted:\n")?;
            contradiction_table(page, &self.suppressed_contradictions)?;
        }
        self.decisions(page)?;
        self.gaps(page)?;
        for (number, (_, area)) in (1..).zip(&self.areas) {
            let group = if area.group == "index" { String::new() } else { format!(" ({})", area.group) };
            writeln!(page, "## {number}. {}{group}\n", area.area_name)?;
            area.write(page)?;
        }
        page.pop();
        Ok(())
    }

    fn decisions(&self, page: &mut String) -> std::fmt::Result {
        let cells = |it: &NamedFinding| {
            let rule = format!("{} {}, {} confidence", it.rule_id, it.severity, it.confidence);
            (rule, format!("{}:{}", it.path, it.line), it.fingerprint.clone())
        };
        let critical = self.critical_findings.iter().map(|finding| {
            let (rule, place, fingerprint) = cells(finding);
            [rule, place, finding.message.replace('`', ""), some_of(&finding.agents, NAMES_SHOWN), fingerprint]
        });
        let critical = table(["Rule", "Location", "Finding", "Agents", "Fingerprint"], critical, "None observed.");
        writeln!(page, "## Critical findings\n\n{critical}")?;

        let period = |from: &Option<String>, until: &Option<String>| {
            let until = until.as_ref().map(|day| format!("until {day}"));
            from.iter().cloned().chain(until).collect::<Vec<_>>().join(" ")
        };
        let approved = self.approved_drift.iter().flatten().map(|it| {
            let (change, when) = (format!("{} {}", it.kind, it.value), period(&it.approved_on, &it.expires));
            [it.agent.clone(), change, it.approved_by.to_string(), when, it.reason.to_string(), it.status.clone()]
        });
        let none = match self.approved_drift {
            Some(_) => "None is recorded.",
            None => "Not known: a registry holds no approvals. Export the repository's folder to list them.",
        };
        writeln!(
            page,
            "## Approved drift\n\n{}",
            table(["Agent", "Change", "By", "When", "Why", "Status"], approved, none)
        )?;

        let dismissed = self.dismissed_findings.iter().map(|it| {
            let (rule, place, fingerprint) = cells(&it.finding);
            let by = it.dismissed_by.clone().unwrap_or_else(|| "not recorded".into());
            let why = it.reason.clone().unwrap_or_else(|| "no reason given".into());
            [rule, place, by, period(&it.dismissed_on, &it.expires), why, fingerprint]
        });
        let headings = ["Rule", "Location", "By", "When", "Why", "Fingerprint"];
        writeln!(page, "## Dismissed findings\n\n{}", table(headings, dismissed, "None is dismissed or suppressed."))
    }

    fn has_declarations(&self) -> bool {
        let agents = self.areas.iter().flat_map(|(_, area)| area.agents.iter().flatten());
        agents.flat_map(|agent| &agent.fields).any(|(_, row)| row.status == Status::Declared)
    }

    fn gaps(&self, page: &mut String) -> std::fmt::Result {
        let mut lines = Vec::new();
        for (number, (_, area)) in (1..).zip(&self.areas) {
            let agents = area.agents.as_deref().unwrap_or_default();
            let mut lacking: IndexMap<&str, Vec<&str>> = IndexMap::new();
            for agent in agents {
                for (_, row) in agent.fields.iter().filter(|(_, row)| row.is_gap) {
                    lacking.entry(&row.field).or_default().push(&agent.label);
                }
            }
            let mut by_agents: IndexMap<Vec<&str>, Vec<String>> = IndexMap::new();
            for (field, names) in lacking {
                by_agents.entry(names).or_default().push(words(field));
            }
            let own = area.rows.iter().flatten().filter(|row| row.is_gap).map(|row| words(&row.field));
            let of_agents = by_agents.into_iter().map(|(names, fields)| {
                let whose = if names.len() > 1 && names.len() == self.header.agent_count {
                    "every agent".into()
                } else {
                    some_names(names)
                };
                format!("{} ({whose})", fields.join(", "))
            });
            let gaps: Vec<String> = own.chain(of_agents).collect();
            if !gaps.is_empty() {
                lines.push(format!("- **{number}. {}:** {}\n", area.area_name, gaps.join("; ")));
            }
        }
        writeln!(page, "## Gaps\n\n{}", if lines.is_empty() { "None.\n".into() } else { lines.concat() })
    }
}

/// With no rows, the sentence.
fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>, none: &str) -> String {
    let rows: String = rows.map(|cells| format!("| {} |\n", cells.map(|cell| escaped(&cell)).join(" | "))).collect();
    match rows.is_empty() {
        true => format!("{none}\n"),
        false => format!("| {} |\n|{}\n{rows}", headings.join(" | "), "---|".repeat(N)),
    }
}

fn contradiction_table(page: &mut String, contradictions: &[Contradiction]) -> std::fmt::Result {
    writeln!(page, "| Rule | Declared | Observed | Finding |\n|---|---|---|---|")?;
    for found in contradictions {
        let at = found.declared_ref.as_ref().map(|at| format!(" ({at})")).unwrap_or_default();
        let declared = found.declaration() + &at;
        let observed = match &found.trace_ref {
            Some(at) => format!("the span at {at}"),
            None if found.agent_id.is_none() => "no such agent".into(),
            None => format!("{} ({}:{})", found.snippet.trim(), found.path, found.line),
        };
        let reason =
            found.suppression_reason.as_ref().map(|reason| format!(" Suppressed: {reason}")).unwrap_or_default();
        let finding = format!("{}{reason}", found.message.replace('`', ""));
        let cells = [format!("{} {}", found.rule_id, found.severity), declared, observed, finding];
        writeln!(page, "| {} |", cells.map(|cell| escaped(&cell)).join(" | "))?;
    }
    writeln!(page)
}

impl Area {
    fn write(&self, page: &mut String) -> std::fmt::Result {
        if let Some(note) = self.note {
            writeln!(page, "{note}\n")?;
        }
        if let Some(rows) = &self.rows {
            let (missing, given): (Vec<&Row>, Vec<&Row>) =
                rows.iter().partition(|row| row.status == Status::NotProvided);
            for row in given {
                writeln!(page, "- {}: {} (*{}*)", escaped(&words(&row.field)), escaped(&row.text), row.status)?;
            }
            if !missing.is_empty() {
                let fields: Vec<String> = missing.iter().map(|row| words(&row.field)).collect();
                writeln!(page, "- {}: *not provided*", fields.join(", "))?;
            }
            writeln!(page)?;
        }
        match self.agents.as_deref() {
            Some([]) => writeln!(page, "No agent that this concerns was observed.\n"),
            Some(agents) => agent_table(page, agents),
            None => Ok(()),
        }
    }
}

/// A column's usual status is in its heading, and a column that no agent fills is one line below.
fn agent_table(page: &mut String, agents: &[AgentRows]) -> std::fmt::Result {
    let mut columns: IndexMap<&str, Vec<&Row>> = IndexMap::new();
    for (_, row) in agents.iter().flat_map(|agent| &agent.fields) {
        columns.entry(&row.field).or_default().push(row);
    }
    let mut notes: IndexMap<String, Vec<String>> = IndexMap::new();
    let mut shown: Vec<(&str, Status)> = Vec::new();
    for (field, rows) in &columns {
        let status = rows.iter().map(|row| row.status).find(|status| *status != Status::NotProvided);
        let is_uniform = rows.len() == agents.len() && rows.iter().all(|row| row.text == rows[0].text);
        match status {
            None if is_uniform => notes.entry(cell(rows[0], Status::NotProvided)).or_default().push(words(field)),
            Some(status) if is_uniform && rows[0].text == "no gap raised" => {
                notes.entry(format!("no gap raised (*{status}*)")).or_default().push(words(field));
            }
            status => shown.push((field, status.unwrap_or(Status::Scanned))),
        }
    }
    if !shown.is_empty() {
        let headings = shown.iter().map(|(field, status)| {
            let field = if *field == "agent" { "location" } else { field.trim_start_matches("scanned_") };
            format!(" {} (*{status}*) |", words(field))
        });
        writeln!(page, "| Agent |{}\n|---|{}", headings.collect::<String>(), "---|".repeat(shown.len()))?;
        for agent in agents {
            let cells = shown.iter().map(|(field, usual)| {
                let row = agent.fields.iter().find(|(_, row)| row.field == *field);
                format!(" {} |", row.map_or("none observed".into(), |(_, row)| cell(row, *usual)))
            });
            writeln!(page, "| {} |{}", escaped(&agent.label), cells.collect::<String>())?;
        }
        writeln!(page)?;
    }
    for (text, fields) in &notes {
        writeln!(page, "- {}, for every agent: {text}", fields.join(", "))?;
    }
    if notes.is_empty() { Ok(()) } else { writeln!(page) }
}

fn cell(row: &Row, usual: Status) -> String {
    match row.status {
        Status::NotProvided if row.text.is_empty() => "*not provided*".into(),
        Status::NotProvided => format!("*{}*", escaped(&row.text)),
        status if status == usual => escaped(&row.text),
        status => format!("{} (*{status}*)", escaped(&row.text)),
    }
}

fn words(field: &str) -> String {
    match field {
        "historical" | "testing" | "safety_testing" | "monitoring" | "contracts" | "vendor" => {
            format!("evidence.{field}")
        }
        _ => field.replace(['_', '-'], " ").replace("apis", "APIs"),
    }
}

fn some_names(names: Vec<&str>) -> String {
    escaped(&some_of(&names, NAMES_SHOWN))
}

/// Text that stays text in a table's cell: no markup, direction mark, link or mention. An underscore inside a word is inert, and is left to be read.
fn escaped(text: &str) -> String {
    let letters: Vec<char> = printable(&text.replace(char::is_control, " ")).chars().collect();
    let mut escaped = String::with_capacity(text.len());
    for (at, letter) in letters.iter().enumerate() {
        let is_in_word = || {
            at > 0
                && letters[at - 1].is_alphanumeric()
                && letters.get(at + 1).is_some_and(|next| next.is_alphanumeric())
        };
        match letter {
            '<' => escaped += "&lt;",
            '&' => escaped += "&amp;",
            '@' | '#' => escaped += &format!("{}{letter}&#8203;", if *letter == '#' { "\\" } else { "" }),
            '_' if is_in_word() => escaped.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', *letter]),
            _ => escaped.push(*letter),
        }
    }
    escaped.replace("://", ":&#8203;//").replace("www.", "www&#8203;.")
}

#[test]
fn scanned_text_stays_text() {
    assert_eq!(
        escaped("@ops #1 https://a.test www.a.test [x](y) a\u{202e}b\u{200f}"),
        r"@&#8203;ops \#&#8203;1 https:&#8203;//a.test www&#8203;.a.test \[x\](y) a\\u{202e}b\\u{200f}"
    );
}
