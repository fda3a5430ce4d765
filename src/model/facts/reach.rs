//! What running some code can do, and what guards it.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::source::Location;
use crate::base::vocabulary::{Capability, Control, GapCause, PermissionTag};

/// Everything that running some code can do.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    pub effects: Vec<Effect>,
    /// The call sites of each integration.
    pub integrations: BTreeMap<String, BTreeSet<Location>>,
    /// The ids of agents that the code runs.
    pub runs: Vec<AgentRun>,
    pub controls: BTreeMap<Control, Location>,
    /// A flag or setting that stops the effects.
    pub kill_switch: Option<Location>,
    /// Calls that could not be followed.
    pub gaps: BTreeSet<Gap>,
    /// Appends to a log or an audit table, which are no capability.
    pub incidental: Vec<Effect>,
    /// The first and last line of each function that is run, by file.
    pub functions: BTreeSet<(std::sync::Arc<str>, u32, u32)>,
    /// The calls that lead to each prompt for a person, whether or not it amounts to an approval.
    pub prompts: BTreeSet<Vec<Location>>,
    /// Where the hooks and predicates begin that can stop the code, or have a person asked first.
    pub deciders: BTreeSet<Location>,
}

impl Reach {
    pub fn approve(&mut self, at: &Location) {
        let effects = self.effects.iter_mut().map(|effect| &mut effect.approval);
        let runs = self.runs.iter_mut().map(|run| &mut run.approval);
        for approval in effects.chain(runs) {
            approval.get_or_insert_with(|| at.clone());
        }
        let approved = |gap: Gap| Gap { approval: gap.approval.or_else(|| Some(at.clone())), ..gap };
        self.gaps = std::mem::take(&mut self.gaps).into_iter().map(approved).collect();
    }

    pub fn withdraw(&mut self, is_void: &dyn Fn(&Location) -> bool) {
        let effects = self.effects.iter_mut().map(|effect| &mut effect.approval);
        for approval in effects.chain(self.runs.iter_mut().map(|run| &mut run.approval)) {
            approval.take_if(|approval| is_void(approval));
        }
        let withdrawn = |gap: Gap| Gap { approval: gap.approval.filter(|approval| !is_void(approval)), ..gap };
        self.gaps = std::mem::take(&mut self.gaps).into_iter().map(withdrawn).collect();
    }

    /// Effects merge by union, and the guards of one effect by intersection.
    pub fn add_effect(&mut self, effect: Effect) {
        let same = |known: &&mut Effect| known.capability == effect.capability && known.site() == effect.site();
        match self.effects.iter_mut().find(same) {
            Some(known) => known.merge(effect),
            None => self.effects.push(effect),
        }
    }

    pub fn merge(&mut self, other: Self) {
        for effect in other.effects {
            self.add_effect(effect);
        }
        for (integration, sites) in other.integrations {
            self.integrations.entry(integration).or_default().extend(sites);
        }
        for run in other.runs {
            if !self.runs.contains(&run) {
                self.runs.push(run);
            }
        }
        for (control, location) in other.controls {
            self.controls.entry(control).or_insert(location);
        }
        self.kill_switch = self.kill_switch.take().or(other.kill_switch);
        self.gaps.extend(other.gaps);
        for effect in other.incidental {
            if self.incidental.iter().all(|known| known.site() != effect.site()) {
                self.incidental.push(effect);
            }
        }
        self.functions.extend(other.functions);
        self.prompts.extend(other.prompts);
        self.deciders.extend(other.deciders);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub capability: Capability,
    /// The calls that lead to the effect; the last one has it. Never empty.
    pub chain: Vec<Location>,
    pub tags: BTreeSet<PermissionTag>,
    /// Where a person confirms, if one does on every path.
    pub approval: Option<Location>,
    /// The caps and rate limits on every path.
    pub bounds: Vec<Bound>,
    /// What runs the call again after a failure.
    pub retry: Option<String>,
    pub idempotency_key: bool,
    pub sandboxed: bool,
    /// In a loop with no limiter or back-off.
    pub unpaced_loop: bool,
    /// A request that can carry the model's words to a host of the model's choosing, or in its body.
    pub sends_out: bool,
    /// A model writes some of the command or the code that it runs.
    pub runs_model_text: bool,
    pub append: Option<Append>,
    /// A digest of each way in which the call is made, if each is a fixed call.
    pub fixed: Option<BTreeSet<String>>,
}

/// An effect that only adds to a file or a table which the program chose.
#[derive(Clone, Debug, PartialEq)]
pub struct Append {
    /// The file's path, or the statement's text.
    pub target: String,
    pub is_named_as_log: bool,
    /// A weaker sign of that, which is enough in a wrapper.
    pub may_be_log: bool,
    /// It holds the name by which the model called the tool.
    pub holds_tool_name: bool,
    /// It is made by a decorator round the tool's function.
    pub is_in_decorator: bool,
}

impl Effect {
    pub fn new(capability: Capability, chain: Vec<Location>) -> Self {
        Self {
            capability,
            chain,
            tags: BTreeSet::new(),
            approval: None,
            bounds: Vec::new(),
            retry: None,
            idempotency_key: false,
            sandboxed: false,
            unpaced_loop: false,
            sends_out: false,
            runs_model_text: false,
            append: None,
            fixed: None,
        }
    }

    /// The call that has the effect.
    pub fn site(&self) -> &Location {
        &self.chain[self.chain.len() - 1]
    }

    pub fn is_money_action(&self) -> bool {
        self.tags.iter().any(|tag| tag.is_money_action())
    }

    pub fn is_side_effect(&self) -> bool {
        self.capability.is_high_impact() || self.is_money_action()
    }

    /// Keeps the less guarded path as the witness.
    fn merge(&mut self, other: Self) {
        let is_weaker = (self.approval.is_some() && other.approval.is_none())
            || (self.approval.is_none()
                && other.approval.is_none()
                && !self.bounds.is_empty()
                && other.bounds.is_empty());
        if is_weaker {
            self.chain = other.chain;
            self.approval = None;
            self.bounds = other.bounds;
        } else if other.approval.is_none() && !self.bounds.is_empty() {
            let fresh: Vec<Bound> = other.bounds.into_iter().filter(|bound| !self.bounds.contains(bound)).collect();
            self.bounds.extend(fresh);
        }
        self.tags.extend(other.tags);
        self.retry = self.retry.take().or(other.retry);
        self.idempotency_key &= other.idempotency_key;
        self.sandboxed &= other.sandboxed;
        self.unpaced_loop |= other.unpaced_loop;
        self.sends_out |= other.sends_out;
        self.runs_model_text |= other.runs_model_text;
        self.fixed = self.fixed.take().zip(other.fixed).map(|(own, other)| &own | &other);
        self.append.take_if(|append| other.append.as_ref() != Some(append));
    }
}

/// A cap or a rate limit.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    /// The test that stops the effect, with constants resolved: `amount > 500`.
    pub guard: String,
    pub location: Location,
    pub kind: BoundKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BoundKind {
    /// The name of what is capped, and the limit where it is a constant.
    Cap {
        subject: String,
        limit: Option<f64>,
    },
    RateLimit,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AgentRun {
    pub agent: String,
    pub chain: Vec<Location>,
    pub approval: Option<Location>,
}

/// A place where Stoa lost sight.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub location: Location,
    pub cause: GapCause,
    /// What could not be followed: a name, or a phrase.
    pub subject: String,
    /// The library or host that needs data.
    pub package: Option<String>,
    /// Where a person confirms before it.
    pub approval: Option<Location>,
}

impl Gap {
    pub fn new(cause: GapCause, subject: impl Into<String>, location: Location) -> Self {
        Self { location, cause, subject: subject.into(), package: None, approval: None }
    }

    /// The subject as it reads in a sentence: a name is quoted, and a description is not.
    pub fn described(&self) -> String {
        if self.subject.contains(' ') { self.subject.clone() } else { format!("`{}`", self.subject) }
    }
}
