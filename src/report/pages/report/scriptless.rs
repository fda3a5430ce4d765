//! The answer alone, for a viewer that runs no script, as a CI server's often does not.

use super::view::GapView;
use crate::report::answers::{Answers, Question};
use crate::report::pages::html::escape;
use crate::report::style::{autonomy_words, counted};

const MAX_ROWS: usize = 200;

pub fn render(answers: &Answers, gaps: &[GapView]) -> String {
    let question = Question { unapproved: true, ..Question::default() };
    let agents = || answers.agents.iter().filter(|row| question.covers(row));
    let within = |repository: usize| match &answers.repositories[..] {
        [_] => String::new(),
        all => format!("{}: ", all[repository].name),
    };
    let agent_rows = agents().map(|row| {
        let reach = row.reach.iter().filter(|path| path.is_high_impact);
        let reach: Vec<String> = reach.map(|path| format!("{} ({})", path.capability, path.guard.words())).collect();
        let level = autonomy_words(row.agent.autonomy()).0;
        [row.agent.title().into(), within(row.repository) + &row.agent.location(), level.into(), reach.join("; ")]
    });
    let gap_rows = gaps.iter().filter(|gap| !gap.is_test).map(|gap| {
        [format!("{}{}: {}", within(gap.repository), gap.place, gap.callee), gap.why.into(), gap.remedy.into()]
    });
    format!(
        "<h1>{} of {} can act with no approval observed, and {} could not be judged</h1>\
         <p>{} could not be read in full. The rest of this page needs JavaScript; \
         <code>stoa agents</code>, <code>stoa findings</code> and <code>stoa gaps</code> print the same rows.</p>{}{}",
        agents().filter(|row| question.matches(row)).count(),
        counted(agents().count(), "agent"),
        agents().filter(|row| question.cannot_judge(row)).count(),
        counted(answers.unread_files(), "file"),
        table(["Agent", "Location", "Level", "High-impact reach"], agent_rows),
        table(["Not followed", "Why", "Remedy"], gap_rows),
    )
}

fn table<const N: usize>(headings: [&str; N], mut rows: impl Iterator<Item = [String; N]>) -> String {
    let row =
        |cells: [String; N]| format!("<tr>{}</tr>", cells.map(|cell| format!("<td>{}</td>", escape(&cell))).concat());
    let body: String = rows.by_ref().take(MAX_ROWS).map(row).collect();
    if body.is_empty() {
        return body;
    }
    let more = Some(rows.count()).filter(|more| *more > 0).map(|more| format!("<p>And {more} more.</p>"));
    let headings = headings.map(|heading| format!("<th>{heading}</th>")).concat();
    format!(
        "<section><table><thead><tr>{headings}</tr></thead><tbody>{body}</tbody></table>{}</section>",
        more.unwrap_or_default()
    )
}
