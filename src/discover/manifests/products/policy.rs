//! Decides, from all the settings in force, how one tool may be used.

use regex::Regex;

use super::permissions::{RuleSet, Verdict};
use super::{Mode, Permissions, Product, Rule};
use crate::analysis::libraries::wildcard_match;
use crate::base::source::Location;
use crate::base::vocabulary::Capability;

pub enum Access<'a> {
    Denied,
    /// Each call needs a person's yes.
    Asked,
    /// Only calls that match one of these rules run unasked.
    Limited(Vec<&'a Rule>),
    /// With the place that says so, unless it is the product's default.
    Free(Option<&'a Location>),
}

/// A hook that may answer for the person.
#[derive(Clone)]
pub struct Answer {
    /// The tools that it is for; `None` for all.
    pub matcher: Option<Regex>,
    /// It is run in place of the prompt, and so also where a rule says to ask.
    pub replaces_prompt: bool,
    /// False where its code was not read.
    pub is_observed: bool,
    pub location: Location,
}

impl Answer {
    pub fn is_for(&self, tool: &str) -> bool {
        self.matcher.as_ref().is_none_or(|matcher| matcher.is_match(tool))
    }
}

pub struct Policy<'a> {
    pub product: &'static Product,
    /// The more specific come later.
    pub layers: Vec<&'a Permissions>,
    /// The default mode if `None`.
    pub mode: Option<&'a (String, Location)>,
    pub answers: Vec<&'a Answer>,
}

impl<'a> Policy<'a> {
    /// `None` for a mode that the data does not know, and that may allow anything.
    pub fn mode(&self) -> Option<&'static Mode> {
        self.product.modes.get(self.mode.map_or(&self.product.default_mode, |(name, _)| name))
    }

    fn rules(&self, set: fn(&Permissions) -> &RuleSet, tool: &str) -> Vec<&'a Rule> {
        self.layers.iter().flat_map(|layer| set(layer).for_tool(tool)).collect()
    }

    /// The allow rules of every layer.
    pub fn allowed(&self) -> impl Iterator<Item = &'a Rule> {
        let of_table = |layer: &'a Permissions| layer.table.iter().filter(|it| it.1 == Verdict::Allow).map(|it| &it.0);
        self.layers.iter().flat_map(move |layer| layer.allow.all().into_iter().chain(of_table(layer)))
    }

    pub fn access(&self, tool: &str) -> Access<'a> {
        let only = self.layers.iter().rev().find_map(|layer| layer.only.as_ref());
        let listed = only.filter(|_| self.product.capability_of(tool).is_some()).map(|only| only.for_tool(tool));
        match (self.by_rules(tool), listed) {
            (_, Some(listed)) if listed.is_empty() => Access::Denied,
            (Access::Free(_), Some(listed)) if listed.iter().all(|rule| !rule.is_open) => Access::Limited(listed),
            (Access::Asked, _) if self.mode().is_some_and(|mode| mode.refuses) => Access::Denied,
            (access, _) => access,
        }
    }

    /// Deny rules, then ask rules, then whatever allows.
    fn by_rules(&self, tool: &str) -> Access<'a> {
        let is_whole = |rules: Vec<&Rule>| rules.iter().any(|rule| rule.pattern.is_none());
        if is_whole(self.rules(|layer| &layer.deny, tool)) {
            return Access::Denied;
        }
        if let Some(access) = self.by_table(tool) {
            return access;
        }
        let (mode, mode_at) = (self.mode(), self.mode.map(|(_, at)| at));
        let [is_sandboxed, runs_unasked] =
            [0, 1].map(|at| self.layers.iter().rev().find_map(|layer| layer.sandbox[at]));
        let is_sandboxed = is_sandboxed == Some(true) && mode.is_none_or(|mode| !mode.asks_in_sandbox);
        if is_sandboxed && runs_unasked != Some(false) && self.product.is_shell(tool) {
            return Access::Free(None);
        }
        let names = || [tool].into_iter().chain(self.product.governed_by.get(tool).map(String::as_str));
        let is_asked = is_whole(self.rules(|layer| &layer.ask, tool));
        let answers =
            |answer: &&&Answer| answer.is_observed && answer.is_for(tool) && (answer.replaces_prompt || !is_asked);
        if let Some(answer) = self.answers.iter().find(answers) {
            return Access::Free(Some(&answer.location));
        }
        if is_asked {
            return Access::Asked;
        }
        if self.product.unasked.matches(tool) || self.product.capability_of(tool) == Some(Capability::ToolCalling) {
            return Access::Free(None);
        }
        if mode.is_none_or(|mode| mode.allows.matches(tool)) {
            return Access::Free(mode_at);
        }
        allowing(names().flat_map(|name| self.rules(|layer| &layer.allow, name)).collect()).unwrap_or(Access::Asked)
    }

    /// `None` where no rule of a table covers every call, so that the default holds for the rest.
    fn by_table(&self, tool: &str) -> Option<Access<'a>> {
        let rules =
            self.layers.iter().flat_map(|layer| &layer.table).filter(|(rule, _)| wildcard_match(&rule.tool, tool));
        let rules: Vec<&(Rule, Verdict)> = rules.collect();
        let in_force = &rules[rules.iter().rposition(|(rule, _)| rule.pattern.is_none())?..];
        let answers = self.mode().is_some_and(|mode| mode.answers);
        let allows = |verdict: Verdict| verdict == Verdict::Allow || (answers && verdict == Verdict::Ask);
        let asks = in_force.iter().any(|(_, verdict)| *verdict == Verdict::Ask);
        let allowed = in_force.iter().filter(|(_, verdict)| allows(*verdict)).map(|(rule, _)| rule).collect();
        Some(allowing(allowed).unwrap_or(if asks { Access::Asked } else { Access::Denied }))
    }
}

fn allowing(rules: Vec<&Rule>) -> Option<Access<'_>> {
    match rules.iter().find(|rule| rule.is_open || rule.pattern.is_none()) {
        Some(open) => Some(Access::Free(Some(&open.location))),
        None => (!rules.is_empty()).then_some(Access::Limited(rules)),
    }
}
