//! What one or many registries say of each agent and finding.
//!
//! The terminal's lists, the page and the packet all print these rows, so they cannot disagree.

mod facts;
mod findings;
mod handoffs;
pub mod reach;

use std::cmp::Reverse;

pub use facts::facts;
pub use findings::FindingRow;
use reach::{Guard, Path};
use rustc_hash::FxHashSet;

use crate::base::paths::is_test_path;
use crate::base::vocabulary::{Autonomy, Capability};
use crate::model::registry::{Agent, Registry, Trigger, UnresolvedCall};

/// What readers ask about first.
pub const GRAVEST: [Capability; 3] = [Capability::ShellExecution, Capability::CodeExecution, Capability::PaymentAccess];

#[derive(Clone, Copy)]
pub struct Repository<'a> {
    /// Unique among the repositories that are shown together.
    pub name: &'a str,
    pub registry: &'a Registry,
}

pub struct Answers<'a> {
    pub repositories: Vec<Repository<'a>>,
    /// The least guarded first, and those under test paths last.
    pub agents: Vec<AgentRow<'a>>,
}

pub struct AgentRow<'a> {
    /// Its index in [`Answers::repositories`].
    pub repository: usize,
    pub agent: &'a Agent,
    pub is_test: bool,
    /// Each capability by its least guarded path, through handoffs too. The least guarded comes first.
    pub reach: Vec<Path<'a>>,
    /// The places in its own code and tools that were not followed.
    pub own_gaps: usize,
    /// The agents that it hands off to and that lead to a gap.
    pub unseen_handoffs: Vec<&'a Agent>,
    /// Some gap has no approval before it.
    pub has_unapproved_gap: bool,
}

/// Which agents a reader asks for. An empty list allows any.
#[derive(Default)]
pub struct Question {
    pub can: Vec<Capability>,
    pub unapproved: bool,
    pub levels: Vec<Autonomy>,
    pub owner: Option<String>,
    pub include_tests: bool,
}

/// What a gap is known by, however many tools and agents lead to it.
pub fn gap_key(gap: &UnresolvedCall) -> (String, u32, String, Option<String>) {
    (gap.location.path.clone(), gap.location.line, gap.callee.to_string(), gap.cause.clone())
}

impl<'a> Repository<'a> {
    pub fn alone(registry: &'a Registry) -> Self {
        Self { name: &registry.repository.name, registry }
    }

    /// In the registry's order.
    pub fn agents(self, index: usize) -> Vec<AgentRow<'a>> {
        let row = |agent: &'a Agent| AgentRow {
            repository: index,
            agent,
            is_test: is_test_path(&agent.path),
            reach: reach::least_guarded(agent),
            own_gaps: agent.gaps().map(|(_, gap)| gap_key(&gap)).collect::<FxHashSet<_>>().len(),
            unseen_handoffs: Vec::new(),
            has_unapproved_gap: agent.autonomy() == Autonomy::Indeterminate
                || agent.gaps().any(|(_, gap)| gap.approval.is_none()),
        };
        let mut rows: Vec<AgentRow> = self.registry.agents.iter().map(row).collect();
        handoffs::follow(&mut rows);
        for row in &mut rows {
            row.reach.sort_by_key(|path| (Reverse((path.side_effect(), path.is_gravest())), path.capability));
        }
        rows
    }
}

impl<'a> Answers<'a> {
    pub fn of(repositories: Vec<Repository<'a>>) -> Self {
        let rows = repositories.iter().enumerate().flat_map(|(index, repository)| repository.agents(index));
        let mut agents: Vec<AgentRow> = rows.collect();
        agents.sort_by_cached_key(|row| {
            let unapproved = || row.reach.iter().filter(|path| path.is_high_impact && path.guard.is_unapproved());
            let is_grave = unapproved().any(Path::is_gravest);
            let breadth = (unapproved().count(), unapproved().filter(|path| path.handoff.is_none()).count());
            Reverse((!row.is_test, row.agent.autonomy(), row.is_open(), is_grave, row.agent.highest_severity, breadth))
        });
        Self { repositories, agents }
    }

    /// Each may hold agents that are in no row.
    pub fn unread_files(&self) -> usize {
        self.repositories.iter().map(|repository| repository.registry.unread_files().len()).sum()
    }
}

impl<'a> AgentRow<'a> {
    /// The declared owner, else those in CODEOWNERS.
    pub fn owners(&self) -> Vec<&'a str> {
        self.agent.owner().map_or_else(|| self.agent.codeowners.iter().map(String::as_str).collect(), |it| vec![it])
    }

    /// A handoff that leads to gaps counts as one.
    pub fn gaps(&self) -> usize {
        self.own_gaps + self.unseen_handoffs.len()
    }

    pub fn has_lost_sight(&self) -> bool {
        self.has_unapproved_gap || self.gaps() > 0
    }

    /// Whether a trigger lets anyone start it.
    pub fn is_open(&self) -> bool {
        self.agent.assessment.triggers.iter().any(Trigger::is_open)
    }

    /// Whether some side effect has no approval.
    pub fn is_unattended(&self) -> bool {
        self.agent.autonomy().is_unattended() || self.reach.iter().any(|path| path.side_effect() >= Guard::Bounded)
    }
}

impl Question {
    /// Whether the agent is among those asked about, whatever it can do.
    pub fn covers(&self, row: &AgentRow) -> bool {
        (self.include_tests || !row.is_test) && self.fits_owner(row)
    }

    pub fn fits_owner(&self, row: &AgentRow) -> bool {
        let bare = |owner: &str| owner.trim().trim_start_matches('@').to_lowercase();
        self.owner.as_deref().is_none_or(|wanted| row.owners().into_iter().any(|owner| bare(owner) == bare(wanted)))
    }

    /// Whether a path is one that the question is about. With no capability named, those are the side effects.
    pub fn concerns(&self, path: &Path) -> bool {
        let is_named = || self.can.iter().any(|capability| <&str>::from(capability) == path.capability);
        (if self.can.is_empty() { path.is_high_impact } else { is_named() })
            && (!self.unapproved || path.guard.is_unapproved())
    }

    fn fits_reach(&self, row: &AgentRow) -> bool {
        match self.can[..] {
            [] => !self.unapproved || row.is_unattended(),
            _ => row.reach.iter().any(|path| self.concerns(path)),
        }
    }

    pub fn matches(&self, row: &AgentRow) -> bool {
        self.covers(row)
            && self.fits_reach(row)
            && (self.levels.is_empty() || self.levels.contains(&row.agent.autonomy()))
    }

    /// Whether the answer for this agent lies behind a gap.
    pub fn cannot_judge(&self, row: &AgentRow) -> bool {
        let may_have_more = if self.unapproved { row.has_unapproved_gap } else { row.has_lost_sight() };
        self.covers(row)
            && match self.can[..] {
                [] => row.agent.autonomy() == Autonomy::Indeterminate,
                _ => may_have_more && !self.fits_reach(row),
            }
    }
}
