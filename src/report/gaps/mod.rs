//! `stoa-gaps/1.0`: the gaps of one or more registries, counted by cause and by package.

mod text;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
pub use text::{brief, render};

use crate::base::paths::is_test_path;
use crate::base::vocabulary::Autonomy;
use crate::base::wording::some_of;
use crate::model::registry::{Agent, Registry, Tool, UnresolvedCall};

/// Stands for the cause in a registry from before 1.10.
const UNRECORDED: &str = "unrecorded";

/// Where scans lost sight, and what that holds up.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "Gaps")]
pub struct Census {
    schema: &'static str,
    summary: Summary,
    /// Those that hold up the most tools come first.
    causes: Vec<Cause>,
    packages: Vec<Package>,
    gaps: Vec<Gap>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Summary {
    inputs: usize,
    agents: usize,
    agents_without_gaps: usize,
    indeterminate_agents: usize,
    test_agents_left_out: usize,
    /// A tool that several agents share counts once.
    tools: usize,
    tools_without_gaps: usize,
    /// From 0 to 1, and null with no tools.
    share_of_tools_without_gaps: Option<f64>,
    /// Their missing tools are in no count.
    agents_with_incomplete_tools: usize,
    /// These may hold agents that are in no count.
    files_not_read_in_full: usize,
    gaps: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Cause {
    pub cause: String,
    pub why: &'static str,
    pub remedy: &'static str,
    #[serde(flatten)]
    group: Group,
}

#[derive(Serialize, JsonSchema)]
struct Package {
    /// A library, or a host.
    package: String,
    causes: BTreeSet<String>,
    #[serde(flatten)]
    group: Group,
}

#[derive(Serialize, JsonSchema)]
struct Group {
    gaps: usize,
    /// How many of the inputs have one.
    inputs: usize,
    /// The gap that holds up the most.
    example: Place,
    #[serde(flatten)]
    held_up: HeldUp,
}

#[derive(Default, Serialize, JsonSchema)]
struct HeldUp {
    tools: BTreeSet<Place>,
    agents: BTreeSet<Place>,
}

#[derive(Serialize, JsonSchema)]
struct Gap {
    #[serde(flatten)]
    place: Place,
    cause: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    package: Option<String>,
    /// Whether a person confirms on every path to it.
    approved: bool,
    #[serde(flatten)]
    held_up: HeldUp,
    #[serde(skip)]
    advice: (&'static str, &'static str),
}

/// A call, a tool or an agent, and where it is.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
struct Place {
    /// The registry or folder, as it was given.
    input: String,
    path: String,
    line: u32,
    name: String,
}

impl Place {
    fn new(input: &str, path: &str, line: u32, name: &str) -> Self {
        Self { input: input.into(), path: path.into(), line, name: name.into() }
    }
}

impl HeldUp {
    fn rank(&self) -> Reverse<(usize, usize)> {
        Reverse((self.tools.len(), self.agents.len()))
    }
}

impl Census {
    /// Of one registry, with its tests, as the scan's own outputs show them.
    pub fn of(registry: &Registry) -> Self {
        let mut counter = Counter::default();
        counter.add("", registry, true);
        counter.finish()
    }

    /// Each cause, with each of its gaps in a phrase.
    pub fn by_cause(&self) -> impl Iterator<Item = (&Cause, Vec<String>)> {
        self.causes.iter().map(|cause| {
            let mut gaps: Vec<&Gap> = self.gaps.iter().filter(|gap| gap.cause == cause.cause).collect();
            gaps.sort_by_key(|gap| gap.rank());
            (cause, gaps.iter().map(|gap| gap.phrase()).collect())
        })
    }
}

impl Gap {
    fn rank(&self) -> impl Ord + use<> {
        (self.approved, self.held_up.rank())
    }

    fn phrase(&self) -> String {
        let Place { path, line, name, .. } = &self.place;
        let agents: Vec<&String> = self.held_up.agents.iter().map(|agent| &agent.name).collect();
        let approval = if self.approved { "; a person approves" } else { "" };
        format!("{path}:{line}: {name}; reached by {}{approval}", some_of(&agents, 2))
    }
}

/// Takes registries one at a time, so that a census of many never holds two.
#[derive(Default)]
pub struct Counter {
    summary: Summary,
    /// Whether each has a gap.
    tools: BTreeMap<Place, bool>,
    gaps: BTreeMap<(Place, String), Gap>,
}

impl Counter {
    pub fn add(&mut self, input: &str, registry: &Registry, include_tests: bool) {
        self.summary.inputs += 1;
        let counts = |path: &str| include_tests || !is_test_path(path);
        self.summary.files_not_read_in_full += registry.unread_files().iter().filter(|path| counts(path)).count();
        for agent in &registry.agents {
            match counts(&agent.path) {
                true => self.add_agent(input, agent),
                false => self.summary.test_agents_left_out += 1,
            }
        }
    }

    fn add_agent(&mut self, input: &str, agent: &Agent) {
        self.summary.agents += 1;
        self.summary.agents_without_gaps += usize::from(!agent.has_lost_sight());
        self.summary.indeterminate_agents += usize::from(agent.autonomy() == Autonomy::Indeterminate);
        self.summary.agents_with_incomplete_tools += usize::from(agent.tools_complete == Some(false));
        let place = |tool: &Tool| Place::new(input, &tool.path, tool.line, &tool.name);
        for tool in &agent.tools {
            *self.tools.entry(place(tool)).or_default() |= tool.gaps().next().is_some();
        }
        for (tool, call) in agent.gaps() {
            let gap = self.gap(input, &call);
            gap.approved &= call.approval.is_some();
            gap.held_up.tools.extend(tool.map(place));
            gap.held_up.agents.insert(Place::new(input, &agent.path, agent.first_line(), agent.title()));
        }
    }

    fn gap(&mut self, input: &str, call: &UnresolvedCall) -> &mut Gap {
        let place = Place::new(input, &call.location.path, call.location.line, &call.callee);
        let cause = call.cause.as_deref().unwrap_or(UNRECORDED);
        self.gaps.entry((place.clone(), cause.into())).or_insert_with(|| Gap {
            place,
            cause: cause.into(),
            package: call.package.as_deref().map(Into::into),
            approved: true,
            held_up: HeldUp::default(),
            advice: (call.why(), call.remedy()),
        })
    }

    pub fn finish(self) -> Census {
        let gaps: Vec<Gap> = self.gaps.into_values().collect();
        let (tools, tools_without_gaps) = (self.tools.len(), self.tools.values().filter(|has| !**has).count());
        let share = (tools > 0).then(|| (tools_without_gaps * 10_000 / tools) as f64 / 10_000.0);
        let causes = grouped(&gaps, |gap| Some(&gap.cause)).map(|(cause, members, group)| {
            let (why, remedy) = members[0].advice;
            Cause { cause, why, remedy, group }
        });
        let packages = grouped(&gaps, |gap| gap.package.as_ref()).map(|(package, members, group)| Package {
            package,
            causes: members.iter().map(|gap| gap.cause.clone()).collect(),
            group,
        });
        Census {
            schema: "stoa-gaps/1.0",
            summary: Summary {
                tools,
                tools_without_gaps,
                share_of_tools_without_gaps: share,
                gaps: gaps.len(),
                ..self.summary
            },
            causes: causes.collect(),
            packages: packages.collect(),
            gaps,
        }
    }
}

/// The gaps that share a key. Among groups and within one, what holds up the most comes first.
fn grouped(gaps: &[Gap], key: fn(&Gap) -> Option<&String>) -> std::vec::IntoIter<(String, Vec<&Gap>, Group)> {
    let mut by_key: BTreeMap<&String, Vec<&Gap>> = BTreeMap::new();
    for (key, gap) in gaps.iter().filter_map(|gap| Some((key(gap)?, gap))) {
        by_key.entry(key).or_default().push(gap);
    }
    let mut groups = Vec::new();
    for (key, mut members) in by_key {
        members.sort_by_key(|gap| gap.rank());
        let group = Group {
            gaps: members.len(),
            inputs: members.iter().map(|gap| &gap.place.input).collect::<BTreeSet<_>>().len(),
            example: members[0].place.clone(),
            held_up: HeldUp {
                tools: members.iter().flat_map(|gap| &gap.held_up.tools).cloned().collect(),
                agents: members.iter().flat_map(|gap| &gap.held_up.agents).cloned().collect(),
            },
        };
        groups.push((key.clone(), members, group));
    }
    groups.sort_by_key(|(_, _, group)| group.held_up.rank());
    groups.into_iter()
}

#[test]
fn the_schema_is_current() {
    crate::model::generated::check_schema::<Census>("stoa-gaps.schema.json");
}
