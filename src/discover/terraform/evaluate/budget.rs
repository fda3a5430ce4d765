//! What evaluation may do and hold. It is counted and never timed, so that results repeat.

use crate::discover::terraform::platforms;
use crate::discover::terraform::syntax::Block;

const MAX_STEPS: usize = 5_000_000;
/// What each evaluation may take before it draws on the [`Reserve`].
const OWN_STEPS: usize = 200_000;
const RESERVED_STEPS: usize = 4 * MAX_STEPS;
/// How much weight an evaluation may hold for each step that it may take.
const WEIGHT_PER_STEP: usize = 2;
const MAX_RESOURCES: usize = 50_000;
const MAX_AGENTS: usize = 5_000;

/// Shared by a scan's evaluations, since each small root or variable file can repeat a costly one.
pub struct Reserve(usize);

impl Default for Reserve {
    fn default() -> Self {
        Self(RESERVED_STEPS)
    }
}

#[derive(Default)]
struct Usage {
    instances: usize,
    weight: usize,
}

pub(super) struct Budget {
    limit: usize,
    steps: usize,
    /// Agents are counted apart, so that other resources cannot crowd them out.
    agents: Usage,
    others: Usage,
    pub is_cut_short: bool,
}

impl Budget {
    pub fn drawn_from(reserve: &Reserve) -> Self {
        let limit = MAX_STEPS.min(OWN_STEPS + reserve.0);
        Self { limit, steps: 0, agents: Usage::default(), others: Usage::default(), is_cut_short: false }
    }

    pub fn charge_to(&self, reserve: &mut Reserve) {
        let used = self.steps.min(self.limit).max(self.agents.weight + self.others.weight);
        reserve.0 = reserve.0.saturating_sub(used.saturating_sub(OWN_STEPS));
    }

    /// Takes steps, and says whether they were there.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps);
        self.is_cut_short |= self.steps > self.limit;
        self.steps <= self.limit
    }

    /// Counts weight that is kept for a block, and says whether it fits.
    pub fn hold(&mut self, block: &Block, weight: usize) -> bool {
        let most = self.limit * WEIGHT_PER_STEP;
        let (usage, _) = self.share_of(block);
        usage.weight += weight;
        let fits = usage.weight <= most;
        self.is_cut_short |= !fits;
        fits
    }

    /// Counts one more instance of a block, and says whether it fits.
    pub fn admit(&mut self, block: &Block) -> bool {
        let (usage, most) = self.share_of(block);
        usage.instances += 1;
        let fits = usage.instances <= most;
        self.is_cut_short |= !fits;
        self.hold(block, block.weight()) && fits
    }

    fn share_of(&mut self, block: &Block) -> (&mut Usage, usize) {
        if platforms::is_agent_type(&block.labels[0]) {
            (&mut self.agents, MAX_AGENTS)
        } else {
            (&mut self.others, MAX_RESOURCES)
        }
    }
}

#[test]
fn costly_evaluations_drain_the_reserve_and_leave_each_its_own_steps() {
    let mut reserve = Reserve::default();
    let mut fits = |steps| {
        let mut budget = Budget::drawn_from(&reserve);
        let fits = budget.spend(steps);
        budget.charge_to(&mut reserve);
        fits
    };
    assert!((0..1000).all(|_| fits(OWN_STEPS)));
    assert_eq!((0..10).filter(|_| fits(MAX_STEPS)).count(), 4);
    assert!(fits(OWN_STEPS));
}
