//! The census of gaps, for the terminal.

use std::collections::BTreeSet;

use super::{Cause, Census, Group, Place, Summary};
use crate::base::wording::some_of;
use crate::report::style::{BOLD, DIM, PLAIN, Table, WARNING, counted, printable};

const MAX_NAMES: usize = 5;
const MAX_PACKAGES: usize = 20;

pub fn render(census: &Census, verbose: bool) -> String {
    let view = View { census, verbose };
    let mut parts: Vec<String> = census.causes.iter().map(|cause| view.cause(cause)).collect();
    parts.extend((!census.packages.is_empty()).then(|| view.packages()));
    parts.push(totals(&census.summary));
    parts.join("\n")
}

/// The few lines that end a scan's report.
pub fn brief(census: &Census, verbose: bool) -> String {
    if census.gaps.is_empty() {
        return String::new();
    }
    let mut text = format!("{WARNING}{}{WARNING:#} where code was not followed\n", counted(census.gaps.len(), "gap"));
    for (Cause { cause, why, remedy, .. }, gaps) in census.by_cause() {
        text += &format!("  {BOLD}{}{BOLD:#} ({}): {why}\n", printable(cause), gaps.len());
        let shown = gaps.iter().take(if verbose { usize::MAX } else { 1 });
        text.extend(shown.map(|gap| format!("    {}\n", printable(gap))));
        text += &format!("    {DIM}remedy: {remedy}{DIM:#}\n");
    }
    text + &format!("  {DIM}`stoa gaps` says which tools and agents each holds up.{DIM:#}\n")
}

struct View<'a> {
    census: &'a Census,
    verbose: bool,
}

impl View<'_> {
    fn limit(&self, most: usize) -> usize {
        if self.verbose { usize::MAX } else { most }
    }

    fn place(&self, Place { input, path, line, name }: &Place) -> String {
        let input = if self.census.summary.inputs > 1 { format!(" in {input}") } else { String::new() };
        format!("{path}:{line}{input}: {name}")
    }

    fn cause(&self, Cause { cause, why, remedy, group }: &Cause) -> String {
        let names = |places: &BTreeSet<Place>| {
            some_of(&places.iter().map(|place| &place.name).collect::<Vec<_>>(), self.limit(MAX_NAMES))
        };
        let mut rows = vec![
            ("why", (*why).to_owned()),
            ("tools", names(&group.held_up.tools)),
            ("agents", names(&group.held_up.agents)),
        ];
        if self.verbose {
            for gap in self.census.gaps.iter().filter(|gap| gap.cause == *cause) {
                rows.push(("gap", self.place(&gap.place) + if gap.approved { " (a person approves)" } else { "" }));
            }
        } else {
            rows.push(("example", self.place(&group.example)));
        }
        rows.push(("remedy", (*remedy).to_owned()));
        let mut table = Table::default();
        for (name, value) in rows.iter().filter(|(_, value)| !value.is_empty()) {
            table.row([(name, DIM), (value, PLAIN)]);
        }
        format!("{BOLD}{}{BOLD:#}: {}\n{}", printable(cause), counts(group), table.render("  "))
    }

    fn packages(&self) -> String {
        let packages = &self.census.packages;
        let mut table = Table::with_header(&["PACKAGE OR HOST", "GAPS", "TOOLS", "AGENTS", "EXAMPLE"]);
        for package in packages.iter().take(self.limit(MAX_PACKAGES)) {
            let Group { gaps, example, held_up, .. } = &package.group;
            let [gaps, tools, agents] = [*gaps, held_up.tools.len(), held_up.agents.len()].map(|n| n.to_string());
            let example = self.place(example);
            table.row([(&package.package, BOLD), (&gaps, PLAIN), (&tools, PLAIN), (&agents, PLAIN), (&example, PLAIN)]);
        }
        let more = match packages.len().saturating_sub(self.limit(MAX_PACKAGES)) {
            0 => String::new(),
            more => format!("… and {more} more; --verbose lists them. "),
        };
        format!("{}{DIM}{more}`stoa init library PACKAGE` starts a library's data file.{DIM:#}\n", table.render(""))
    }
}

fn counts(Group { gaps, held_up, .. }: &Group) -> String {
    let agents = counted(held_up.agents.len(), "agent");
    match held_up.tools.len() {
        0 => format!("{} in {agents}", counted(*gaps, "gap")),
        tools => format!("{} in {} of {agents}", counted(*gaps, "gap"), counted(tools, "tool")),
    }
}

fn totals(summary: &Summary) -> String {
    let Summary { agents, agents_without_gaps, indeterminate_agents, tools, tools_without_gaps, .. } = *summary;
    let notes = [
        (summary.test_agents_left_out, "agent", "under test paths left out; --include-tests counts them."),
        (summary.files_not_read_in_full, "file", "not read in full may hold more agents."),
        (summary.agents_with_incomplete_tools, "agent", "may hold more tools than are counted here."),
    ];
    let notes = notes.iter().filter(|(count, ..)| *count > 0);
    let notes: String = notes.map(|(count, noun, rest)| format!("{} {rest}\n", counted(*count, noun))).collect();
    if agents == 0 {
        return format!("{notes}{BOLD}No agents observed.{BOLD:#}\n");
    }
    // Rounded down, so that 100% means all.
    let share = match (tools_without_gaps * 100).checked_div(tools) {
        Some(percent) => format!("Tools with no gap: {tools_without_gaps} of {tools} ({percent}%)"),
        None => "No tools observed.".into(),
    };
    format!(
        "{notes}Agents with no gap: {agents_without_gaps} of {agents}; indeterminate: {indeterminate_agents}\n\
         {BOLD}{share}{BOLD:#}\n"
    )
}
