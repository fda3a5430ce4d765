//! `stoa-agents/1.0`: the agents that answer a question.

use schemars::JsonSchema;
use serde::Serialize;

use super::csv::{self, Cell};
use crate::base::vocabulary::Autonomy;
use crate::report::answers::reach::{Guard, Path};
use crate::report::answers::{AgentRow, Answers, Question};
use crate::report::style::{
    BOLD, DIM, PLAIN, Table, WARNING, autonomy_words, counted, fits, fitted, guard_style, printable,
};

/// The agents that match a question, the least guarded first.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "Agents")]
pub struct Listing<'a> {
    schema: &'static str,
    summary: Summary,
    agents: Vec<Row<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Summary {
    repositories: usize,
    /// The agents that were asked about: those of the owner, and outside tests unless they were asked for.
    agents: usize,
    matching: usize,
    /// Agents whose answer lies behind a gap.
    unjudged: usize,
    test_agents_left_out: usize,
    /// These may hold agents that are in no count.
    files_not_read_in_full: usize,
    #[serde(skip)]
    lists_unjudged: bool,
}

#[derive(Serialize, JsonSchema)]
struct Row<'a> {
    repository: &'a str,
    /// Its label.
    agent: &'a str,
    id: &'a str,
    path: &'a str,
    line: u32,
    /// The declared owner, else those in CODEOWNERS.
    owner: Option<String>,
    level: Autonomy,
    /// Its capabilities, and those of the agents that it hands off to.
    reach: Vec<&'a str>,
    /// Those of `paths` that have no approval.
    unapproved: Vec<&'a str>,
    /// The caps on `paths`, each after its capability.
    cap: Option<String>,
    /// Where a person confirms on `paths`, each after its capability.
    approver: Option<String>,
    /// The places that were not followed. A handoff that leads to some counts as one.
    gaps: usize,
    /// Whether a trigger in CI or in n8n lets anyone start it.
    anyone_can_start: bool,
    /// Whether it is under a test path.
    test: bool,
    /// The least guarded path to each capability that was asked about, or else to each high-impact one.
    paths: Vec<PathRow<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct PathRow<'a> {
    capability: &'a str,
    /// `unapproved`, `bounded` or `approved`.
    #[schemars(with = "String")]
    guard: Guard,
    /// Null outside any tool.
    tool: Option<&'a str>,
    /// After a handoff, the agent that has the capability.
    through: Option<&'a str>,
    /// The call that acts, as `path:line`.
    site: Option<String>,
    cap: Option<String>,
    approver: Option<String>,
}

impl<'a> PathRow<'a> {
    fn of(path: &Path<'a>) -> Self {
        Self {
            capability: path.capability,
            guard: path.guard,
            tool: path.tool.map(|tool| &*tool.name),
            through: path.handoff.map(|handoff| handoff.holder.title()),
            site: path.site().map(ToString::to_string),
            cap: path.cap(),
            approver: path.approval.map(ToString::to_string),
        }
    }

    fn reach(&self) -> String {
        self.through.map_or(self.capability.into(), |holder| format!("{} through {holder}", self.capability))
    }

    fn approval(&self) -> &str {
        let unplaced = if self.guard == Guard::Approved { "a person" } else { "none observed" };
        self.approver.as_deref().unwrap_or(unplaced)
    }
}

impl<'a> Row<'a> {
    fn of(repository: &'a str, row: &AgentRow<'a>, concerns: impl Fn(&Path) -> bool) -> Self {
        let paths: Vec<PathRow> = row.reach.iter().filter(|path| concerns(path)).map(PathRow::of).collect();
        let by_capability = |value: for<'p> fn(&'p PathRow) -> Option<&'p String>| {
            let parts = paths.iter().filter_map(|path| Some(format!("{}: {}", path.capability, value(path)?)));
            Some(parts.collect::<Vec<_>>().join("; ")).filter(|text| !text.is_empty())
        };
        Self {
            repository,
            agent: row.agent.title(),
            id: &row.agent.id,
            path: &row.agent.path,
            line: row.agent.first_line(),
            owner: Some(row.owners().join(", ")).filter(|owners| !owners.is_empty()),
            level: row.agent.autonomy(),
            reach: row.reach.iter().map(|path| path.capability).collect(),
            unapproved: paths.iter().filter(|path| path.guard.is_unapproved()).map(|path| path.capability).collect(),
            cap: by_capability(|path| path.cap.as_ref()),
            approver: by_capability(|path| path.approver.as_ref()),
            gaps: row.gaps(),
            anyone_can_start: row.is_open(),
            test: row.is_test,
            paths,
        }
    }

    /// For a terminal that is too narrow for the columns.
    fn block(&self, with_repository: bool) -> String {
        let (level, style) = autonomy_words(self.level);
        let notes = [
            Some(format!("{}:{}", self.path, self.line)),
            with_repository.then(|| format!("in {}", self.repository)),
            self.owner.as_ref().map(|owner| format!("owner {owner}")),
            self.anyone_can_start.then(|| "anyone can start it".into()),
        ];
        let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let gaps = if self.gaps > 0 { format!(", {}", counted(self.gaps, "gap")) } else { String::new() };
        let mut table = Table::default();
        for path in &self.paths {
            let place = path.approver.as_ref().map_or(String::new(), |place| format!(" at {place}"));
            let details = [
                path.cap.as_ref().map(|cap| format!("cap: {cap}")),
                path.through.map(|holder| format!("through {holder}")),
            ];
            let details: String = details.into_iter().flatten().map(|detail| format!("; {detail}")).collect();
            let words = format!("{}{place}{details}", path.guard.words());
            table.row([(path.capability, guard_style(path.guard)), (&words, PLAIN)]);
        }
        let (agent, notes) = (printable(self.agent), printable(&notes));
        format!("{BOLD}{agent}{BOLD:#}  {style}{level}{style:#}{gaps}\n  {DIM}{notes}{DIM:#}\n{}\n", table.render("  "))
    }
}

impl<'a> Listing<'a> {
    /// With `unjudged`, the rows are those for which the question has no answer.
    pub fn of(answers: &Answers<'a>, question: &Question, unjudged: bool) -> Self {
        let count = |test: &dyn Fn(&AgentRow) -> bool| answers.agents.iter().filter(|row| test(row)).count();
        let is_listed = |row: &&AgentRow| if unjudged { question.cannot_judge(row) } else { question.matches(row) };
        let concerns = |path: &Path| if unjudged { path.is_high_impact } else { question.concerns(path) };
        let row = |row: &AgentRow<'a>| Row::of(answers.repositories[row.repository].name, row, concerns);
        let summary = Summary {
            repositories: answers.repositories.len(),
            agents: count(&|row| question.covers(row)),
            matching: count(&|row| question.matches(row)),
            unjudged: count(&|row| question.cannot_judge(row)),
            test_agents_left_out: count(&|row| question.fits_owner(row) && !question.covers(row)),
            files_not_read_in_full: answers.unread_files(),
            lists_unjudged: unjudged,
        };
        Self { schema: "stoa-agents/1.0", summary, agents: answers.agents.iter().filter(is_listed).map(row).collect() }
    }

    pub fn table(&self, width: Option<usize>) -> String {
        let with_repository = self.summary.repositories > 1;
        let mut table = Table::with_header(&[
            "REPOSITORY",
            "AGENT",
            "LOCATION",
            "OWNER",
            "LEVEL",
            "REACH",
            "CAP",
            "APPROVER",
            "GAPS",
            "STARTED BY",
        ]);
        for row in &self.agents {
            let (location, gaps) = (format!("{}:{}", row.path, row.line), row.gaps.to_string());
            for index in 0..row.paths.len().max(1) {
                let (path, once) = (row.paths.get(index), |text| if index == 0 { text } else { "" });
                let reach = path.map_or_else(|| (if row.gaps > 0 { "?" } else { "-" }).into(), PathRow::reach);
                let (level, level_style) = autonomy_words(row.level);
                table.row([
                    (once(if with_repository { row.repository } else { "" }), PLAIN),
                    (once(row.agent), BOLD),
                    (once(&location), PLAIN),
                    (once(row.owner.as_deref().unwrap_or("-")), PLAIN),
                    (once(level), level_style),
                    (&reach, path.map_or(PLAIN, |path| guard_style(path.guard))),
                    (path.and_then(|path| path.cap.as_deref()).unwrap_or("-"), PLAIN),
                    (path.map_or("-", PathRow::approval), PLAIN),
                    (once(&gaps), PLAIN),
                    (once(if row.anyone_can_start { "anyone" } else { "" }), WARNING),
                ]);
            }
        }
        let columns = table.without_empty_columns().render("");
        let rows = match fits(&columns, width) {
            _ if self.agents.is_empty() => String::new(),
            true => columns + "\n",
            false => self.agents.iter().map(|row| row.block(with_repository)).collect(),
        };
        fitted(&(rows + &self.totals()), width)
    }

    /// What the rows leave unsaid. It ends with the count of agents that could not be judged.
    pub fn totals(&self) -> String {
        let Summary { agents, matching, unjudged, repositories, .. } = self.summary;
        let among = if repositories > 1 { format!(" in {repositories} repositories") } else { String::new() };
        let mut text = match agents {
            0 => format!("{BOLD}No agents observed{among}.{BOLD:#}\n"),
            _ if self.summary.lists_unjudged => String::new(),
            _ => format!("{BOLD}{matching} of {}{among}.{BOLD:#}\n", counted(agents, "agent")),
        };
        let notes = [
            (self.summary.test_agents_left_out, "agent", "under test paths left out; --include-tests counts them."),
            (self.summary.files_not_read_in_full, "file", "not read in full may hold more agents."),
        ];
        let notes = notes.iter().filter(|(count, ..)| *count > 0);
        text.extend(notes.map(|(count, noun, rest)| format!("{} {rest}\n", counted(*count, noun))));
        let (style, help) = match unjudged {
            0 => (PLAIN, ""),
            _ if self.summary.lists_unjudged => (WARNING, "; `stoa gaps` says why"),
            _ => (WARNING, "; --unjudged lists them"),
        };
        text + &format!("{style}{} could not be judged{style:#}{help}.\n", counted(unjudged, "agent"))
    }

    pub fn csv(&self) -> String {
        let header = [
            "repository",
            "agent",
            "path",
            "line",
            "owner",
            "level",
            "reach",
            "unapproved",
            "cap",
            "approver",
            "gaps",
            "anyone_can_start",
            "id",
        ];
        let optional = |text: &Option<String>| Cell::from(text.as_deref().unwrap_or(""));
        let row = |row: &Row| {
            [
                row.repository.into(),
                row.agent.into(),
                row.path.into(),
                Cell::Number(row.line as usize),
                optional(&row.owner),
                Cell::Text(row.level.to_string()),
                Cell::Text(row.reach.join(" ")),
                Cell::Text(row.unapproved.join(" ")),
                optional(&row.cap),
                optional(&row.approver),
                Cell::Number(row.gaps),
                (if row.anyone_can_start { "yes" } else { "" }).into(),
                row.id.into(),
            ]
        };
        csv::document(header, self.agents.iter().map(row))
    }
}

#[test]
fn the_schema_is_current() {
    crate::model::generated::check_schema::<Listing>("stoa-agents.schema.json");
}
