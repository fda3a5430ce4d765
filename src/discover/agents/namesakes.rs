//! Folds the tools of one agent that share a name.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::source::Location;
use crate::base::vocabulary::ToolKind;
use crate::model::facts::ToolFacts;

/// Whether the tool is only a name that a schema or a comparison gives, with no definition of its own.
pub fn is_mention(tool: &ToolFacts) -> bool {
    tool.kind == ToolKind::JsonSchema && tool.symbol.is_none()
}

fn is_bare(tool: &ToolFacts) -> bool {
    tool.symbol.is_none() && tool.description.is_none() && tool.params.is_empty()
}

/// Two definitions of one name are alternatives. A mention is the same tool as its first namesake.
pub fn distinct(mut tools: Vec<ToolFacts>) -> Vec<ToolFacts> {
    drop_idle_declarations(&mut tools);
    // Of a tool's places, the one that it shares with the fewest others is where it is written.
    let mut sharing: FxHashMap<Location, usize> = FxHashMap::default();
    tools.iter().for_each(|tool| *sharing.entry(tool.location.clone()).or_default() += 1);
    // A loop that is seen without its list knows a tool only by a function that its branch calls.
    let declared: FxHashSet<String> =
        tools.iter().filter(|tool| is_mention(tool) && !is_bare(tool)).map(|tool| tool.name.clone()).collect();
    let place = |tool: &ToolFacts| (tool.name.clone(), tool.location.path.clone());
    let defined: FxHashSet<_> = tools.iter().filter(|tool| tool.symbol.is_some()).map(place).collect();
    let is_mention = |tool: &ToolFacts| {
        is_mention(tool) || (is_bare(tool) && (declared.contains(&tool.name) || defined.contains(&place(tool))))
    };
    tools.sort_by_key(|tool| (is_mention(tool), sharing[&tool.location], is_bare(tool)));
    let mut positions: FxHashMap<(String, Option<Location>), usize> = FxHashMap::default();
    let mut kept: Vec<ToolFacts> = Vec::new();
    for tool in tools {
        let identity = (tool.name.clone(), Some(tool.location.clone()).filter(|_| !is_mention(&tool)));
        match positions.get(&identity).map(|position| &mut kept[*position]) {
            Some(known) => {
                if is_bare(known) && is_mention(known) && !is_bare(&tool) {
                    (known.kind, known.description, known.params) = (tool.kind, tool.description, tool.params);
                    known.param_texts = tool.param_texts;
                }
                known.resolved &= tool.resolved;
                known.approval = known.approval.take().filter(|_| tool.approval.is_some());
                known.reach.merge(tool.reach);
            }
            None => {
                positions.insert(identity, kept.len());
                positions.entry((tool.name.clone(), None)).or_insert(kept.len());
                kept.push(tool);
            }
        }
    }
    kept
}

/// A declaration that was followed nowhere says nothing against its namesake that was.
fn drop_idle_declarations(tools: &mut Vec<ToolFacts>) {
    let is_idle =
        |tool: &ToolFacts| tool.reach.effects.is_empty() && tool.reach.gaps.is_empty() && tool.reach.runs.is_empty();
    let acting: FxHashSet<String> = tools.iter().filter(|tool| !is_idle(tool)).map(|tool| tool.name.clone()).collect();
    let followed: FxHashSet<String> = tools.iter().filter(|tool| tool.resolved).map(|tool| tool.name.clone()).collect();
    tools.retain(|tool| {
        let namesakes = if tool.resolved { &acting } else { &followed };
        tool.kind != ToolKind::JsonSchema || !is_idle(tool) || !namesakes.contains(&tool.name)
    });
}
