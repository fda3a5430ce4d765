//! The graph as Mermaid and as DOT.

use super::{Edge, Graph, Kind, Node};
use crate::report::answers::reach::Guard;
use crate::report::pages::html::is_hidden;

const GUARDS: [Guard; 4] = [Guard::Unapproved, Guard::Bounded, Guard::Approved, Guard::Plain];

/// The line's colour, the fill, and what the legend says.
pub(super) fn palette(guard: Guard) -> (&'static str, &'static str, &'static str) {
    match guard {
        Guard::Unapproved => ("#b42318", "#fdecea", "high impact, no approval"),
        Guard::Bounded => ("#9a5b00", "#fdf3dc", "no approval, but a limit"),
        Guard::Approved => ("#1a7245", "#e6f4ec", "a person approves"),
        Guard::Plain => ("#7c8594", "#f5f6f8", "other reach"),
    }
}

fn edge_label(edge: &Edge) -> Option<&'static str> {
    match (edge.is_handoff, edge.observed) {
        (true, true) => Some("handoff, observed"),
        (true, false) => Some("handoff"),
        (false, true) => Some("observed"),
        (false, false) => None,
    }
}

fn label(node: &Node, escape: fn(&str) -> String, line_break: &str) -> String {
    let lines: Vec<String> =
        [&node.label, &node.note].into_iter().filter(|line| !line.trim().is_empty()).map(|line| escape(line)).collect();
    if lines.is_empty() { "unnamed".into() } else { lines.join(line_break) }
}

pub fn mermaid(graph: &Graph) -> String {
    let mut lines = vec!["graph LR".to_owned()];
    for node in &graph.nodes {
        let (open, close) = match node.kind {
            Kind::Agent => ("([", "])"),
            Kind::Tool => ("[", "]"),
            Kind::Opaque => ("[[", "]]"),
            Kind::Gate => ("{{", "}}"),
            Kind::Capability => ("[(", ")]"),
            Kind::Service => ("(", ")"),
        };
        lines.push(format!("  {}{open}\"{}\"{close}:::{}", node.id, label(node, mermaid_text, "<br>"), node.guard));
    }
    for edge in &graph.edges {
        let arrow = match edge.guard {
            _ if edge.is_handoff => "-.->",
            Guard::Unapproved => "==>",
            _ => "-->",
        };
        let label = edge_label(edge).map(|label| format!("|\"{label}\"|")).unwrap_or_default();
        lines.push(format!("  {} {arrow}{label} {}", graph.nodes[edge.from].id, graph.nodes[edge.to].id));
    }
    lines.push("  subgraph legend [Legend]".into());
    lines.extend(GUARDS.map(|guard| format!("    legend_{guard}[\"{}\"]:::{guard}", palette(guard).2)));
    lines.push("  end".into());
    for guard in GUARDS {
        let (stroke, fill, _) = palette(guard);
        lines.push(format!("  classDef {guard} fill:{fill},stroke:{stroke},color:#1b2230"));
        let edges = graph.edges.iter().enumerate().filter(|(_, edge)| edge.guard == guard && guard != Guard::Plain);
        let edges: Vec<String> = edges.map(|(index, _)| index.to_string()).collect();
        lines.extend(
            (!edges.is_empty()).then(|| format!("  linkStyle {} stroke:{stroke},color:#1b2230", edges.join(","))),
        );
    }
    lines.join("\n") + "\n"
}

/// Mermaid reads HTML, Markdown, icons and directives inside quotes, so all but a few signs go by number.
fn mermaid_text(text: &str) -> String {
    let escape = |letter: char| match letter {
        _ if letter.is_alphanumeric() || " _-.,/".contains(letter) => letter.to_string(),
        _ if is_hidden(letter) => " ".into(),
        _ => format!("#{};", u32::from(letter)),
    };
    text.chars().map(escape).collect()
}

pub fn dot(graph: &Graph) -> String {
    let mut lines = vec![
        "digraph stoa {".to_owned(),
        "  rankdir=LR; ranksep=0.8;".into(),
        "  node [fontname=\"Helvetica\", fontsize=11];".into(),
        "  edge [fontname=\"Helvetica\", fontsize=9];".into(),
    ];
    let statement = |id: &str, label: &str, shape: &str, style: &str, guard| {
        let (stroke, fill, _) = palette(guard);
        format!(
            "  \"{id}\" [label=\"{label}\", shape={shape}, style=\"{style}\", color=\"{stroke}\", fillcolor=\"{fill}\"];"
        )
    };
    for node in &graph.nodes {
        let (shape, style) = match node.kind {
            Kind::Agent => ("box", "filled,rounded,bold"),
            Kind::Tool => ("box", "filled"),
            Kind::Opaque => ("box", "filled,dashed"),
            Kind::Gate => ("hexagon", "filled"),
            Kind::Capability => ("cylinder", "filled"),
            Kind::Service => ("ellipse", "filled"),
        };
        lines.push(statement(&node.id, &label(node, dot_text, "\\n"), shape, style, node.guard));
    }
    for edge in &graph.edges {
        let (from, to, colour) = (&graph.nodes[edge.from].id, &graph.nodes[edge.to].id, palette(edge.guard).0);
        let width = if edge.guard == Guard::Unapproved { ", penwidth=2.5" } else { "" };
        let label = edge_label(edge).map(|label| format!(", style=dashed, label=\"{label}\"")).unwrap_or_default();
        lines.push(format!("  \"{from}\" -> \"{to}\" [color=\"{colour}\"{width}{label}];"));
    }
    lines.push("  subgraph cluster_legend {\n    label=\"Legend\"; fontname=\"Helvetica\"; color=\"#d9dde3\";".into());
    lines.extend(
        GUARDS.map(|guard| {
            format!("  {}", statement(&format!("legend_{guard}"), palette(guard).2, "box", "filled", guard))
        }),
    );
    lines.join("\n") + "\n  }\n}\n"
}

/// Graphviz reads backslash sequences and HTML entities inside quotes.
fn dot_text(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' => "\\\\".into(),
        '"' | '&' | '<' | '>' => format!("&#{};", u32::from(letter)),
        _ if is_hidden(letter) => " ".into(),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}
