//! Every agent and what it can touch, in a bounded number of rows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Graph, GraphBuilder, Kind, Node};
use crate::model::registry::Agent;
use crate::report::answers::reach::{self, Guard, Reach};
use crate::report::style::counted;

/// Past this many agents, those with the same high-impact reach share a row.
const MAX_ROWS: usize = 24;

impl GraphBuilder<'_> {
    pub fn overview(&self) -> Graph {
        let is_crowded = self.agents.len() > MAX_ROWS;
        // A crowded overview draws no handoff, so a row has what its handoffs reach.
        let reach_of =
            |agent| if is_crowded { self.reach(agent) } else { reach::touched(&reach::least_guarded(agent)) };
        let mut rows: Vec<(Reach, Vec<&Agent>)> =
            self.agents.iter().map(|agent| (reach_of(agent), vec![agent])).collect();
        if self.agents.len() > MAX_ROWS / 2 {
            rows.iter_mut().for_each(|(reach, _)| reach.retain(|_, guard| *guard != Guard::Plain));
        }
        if is_crowded {
            rows = grouped(rows);
        }
        if rows.len() > MAX_ROWS {
            rows = grouped(rows.iter().flat_map(split));
        } else {
            rows.sort_by_cached_key(|(reach, _)| {
                let worst = reach::worst(reach);
                (Reverse(worst), reach.iter().find(|(_, guard)| **guard == worst).map(|(name, _)| *name))
            });
        }

        let mut graph = Graph { title: "All agents".into(), ..Graph::default() };
        let indexes: Vec<usize> = rows
            .iter()
            .enumerate()
            .map(|(index, (reach, agents))| {
                graph.add(if is_crowded { group(index, reach, agents) } else { Node::agent(agents[0]) })
            })
            .collect();
        for ((reach, agents), from) in rows.iter().zip(indexes) {
            for (name, guard) in reach {
                let to = graph.add(Node::touched(Kind::Capability, name, *guard));
                graph.link(from, to, *guard, false);
            }
            for (other, is_observed) in agents.iter().filter(|_| !is_crowded).flat_map(|agent| self.handoffs(agent)) {
                let to = graph.add(Node::agent(other));
                graph.link(from, to, Guard::Plain, is_observed);
            }
        }
        graph
    }
}

type Row<'a> = (Reach<'a>, Vec<&'a Agent>);

/// Rows with the same reach become one. Those that reach nothing come last.
fn grouped<'a>(rows: impl IntoIterator<Item = Row<'a>>) -> Vec<Row<'a>> {
    let mut groups: BTreeMap<Reach, Vec<&Agent>> = BTreeMap::new();
    for (reach, agents) in rows {
        groups.entry(reach).or_default().extend(agents);
    }
    groups.into_iter().rev().collect()
}

/// A row for each capability alone. There are few capabilities, however varied the agents.
fn split<'a>((reach, agents): &Row<'a>) -> Vec<Row<'a>> {
    let singles = reach.iter().map(|(name, guard)| Reach::from([(*name, *guard)]));
    singles.chain(reach.is_empty().then(Reach::new)).map(|reach| (reach, agents.clone())).collect()
}

fn group(index: usize, reach: &Reach, agents: &[&Agent]) -> Node {
    let names = agents.iter().map(|agent| agent.title()).collect::<Vec<_>>().join(", ");
    let (label, detail) =
        if reach.is_empty() { ("No high-impact reach observed".into(), names) } else { (names, String::new()) };
    let node = Node::new(format!("group_{index}"), Kind::Agent, &label, reach::worst(reach));
    Node { note: counted(agents.len(), "agent"), detail, ..node }
}
