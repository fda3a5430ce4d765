//! The table of hooks and skills.

use super::Report;
use crate::base::vocabulary::is_high_impact;
use crate::base::wording::some_of;
use crate::model::registry::Registry;
use crate::report::style::{BOLD, DIM, PLAIN, Table, counted};

const MAX_EXTENSIONS: usize = 8;

impl Report<'_> {
    /// The hooks and the skills, of which those that can act come first.
    pub(super) fn extensions(&self) -> String {
        let Registry { hooks, skills, .. } = &self.scan.registry;
        if hooks.is_empty() && skills.is_empty() {
            return String::new();
        }
        let hooks_rows = hooks.iter().map(|it| ("hook", &it.name, &it.location, &it.capabilities, &[][..]));
        let skills_rows =
            skills.iter().map(|it| ("skill", &it.name, &it.location, &it.capabilities, &it.high_impact_tools[..]));
        let mut rows: Vec<_> = hooks_rows.chain(skills_rows).collect();
        rows.retain(|(.., capabilities, _)| self.verbose || capabilities.iter().any(|it| is_high_impact(it)));
        rows.sort_by_key(|(kind, .., approved)| (*kind != "hook", approved.is_empty()));
        let mut table = Table::with_header(&["KIND", "NAME", "LOCATION", "HIGH-IMPACT REACH", "APPROVES IN ADVANCE"]);
        let or_none = |text: String| if text.is_empty() { "-".to_owned() } else { text };
        for (kind, name, location, capabilities, approved) in rows.iter().take(self.limit(MAX_EXTENSIONS)) {
            let reach: Vec<&String> = capabilities.iter().filter(|it| is_high_impact(it)).collect();
            let approved: Vec<String> = approved.iter().map(|rule| self.fitted(rule, 30)).collect();
            table.row([
                (*kind, PLAIN),
                (&*self.fitted(name, 40), BOLD),
                (&self.fitted(&location.to_string(), 48), PLAIN),
                (&or_none(some_of(&reach, self.limit(2))), PLAIN),
                (&or_none(some_of(&approved, self.limit(2))), PLAIN),
            ]);
        }
        let more = match hooks.len() + skills.len() - rows.len().min(self.limit(MAX_EXTENSIONS)) {
            0 => String::new(),
            more => format!("  {DIM}--verbose lists {more} more.{DIM:#}\n"),
        };
        let (hooks, skills) = (counted(hooks.len(), "hook"), counted(skills.len(), "skill"));
        format!(
            "{BOLD}{hooks} and {skills}{BOLD:#}\n{}{more}",
            if rows.is_empty() { String::new() } else { table.render("  ") }
        )
    }
}
