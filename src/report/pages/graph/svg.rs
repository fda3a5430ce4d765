//! Lays a graph out in columns, a node to a row, and draws it. Nodes cannot overlap, however many.

use unicode_width::UnicodeWidthStr;

use super::text::palette;
use super::{Edge, Graph, Kind, Node};
use crate::report::answers::reach::Guard;
use crate::report::pages::html::escape;
use crate::report::style;

const WIDTH: i32 = 880;
const MARGIN: i32 = 4;
const ROW: i32 = 28;
const NODE_HEIGHT: i32 = 22;
const ROOT_HEIGHT: i32 = 46;
const PADDING: i32 = 9;
/// The width of a label's letter, which is monospaced, and a generous one for a note's.
const LETTER: f32 = 7.0;
const SMALL_LETTER: f32 = 6.2;

/// A node's left edge, its width, and the height of its middle.
#[derive(Clone, Copy, Default)]
struct Frame {
    x: i32,
    width: i32,
    y: i32,
}

const ROOT: Frame = Frame { x: MARGIN, width: 196, y: 0 };
const TOOLS: Frame = Frame { x: 250, width: 270, y: 0 };
const GATES: Frame = Frame { x: 536, width: 70, y: 0 };
const TOUCHED: Frame = Frame { x: WIDTH - MARGIN - 170, width: 170, y: 0 };

/// A file with the legend, and then each picture under its title.
pub fn document(graphs: &[Graph]) -> String {
    const INSET: i32 = 16;
    let mut parts = vec![format!(r#"<g transform="translate({INSET} {INSET})">{}</g>"#, legend())];
    let mut top = INSET + ROW;
    for graph in graphs {
        let (body, height) = draw(graph);
        let title = escape(&clipped(&graph.title, WIDTH * 3 / 4, LETTER));
        top += 44;
        parts.push(format!(r#"<g transform="translate({INSET} {top})"><text class="heading" x="{MARGIN}" y="-10">{title}</text>{body}</g>"#));
        top += height;
    }
    let (width, height) = (WIDTH + 2 * INSET, top + INSET);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"picture\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">\n\
         <style>{}</style>\n<rect class=\"paper\" width=\"{width}\" height=\"{height}\"/>\n{}\n</svg>\n",
        concat!(include_str!("../colours.css"), include_str!("picture.css")),
        parts.join("\n"),
    )
}

fn legend() -> String {
    let guards = [Guard::Unapproved, Guard::Bounded, Guard::Approved, Guard::Plain]
        .map(|guard| (guard.to_string(), palette(guard).2));
    let others = [("plain handoff".into(), "handoff"), ("observed".into(), "seen in traces")];
    let mut x = MARGIN;
    let keys = guards.into_iter().chain(others).map(|(class, words): (String, &str)| {
        let key = format!(
            r#"<path class="edge {class}" d="M{x} 14h24"/><text class="note" x="{}" y="18">{words}</text>"#,
            x + 30
        );
        x += 46 + (words.len() as f32 * SMALL_LETTER) as i32;
        key
    });
    keys.collect()
}

fn draw(graph: &Graph) -> (String, i32) {
    let (frames, height) = lay_out(graph);
    let mut edges: Vec<&Edge> = graph.edges.iter().collect();
    edges.sort_by_key(|edge| edge.guard);
    let edges = edges.into_iter().map(|edge| line(edge, frames[edge.from], frames[edge.to]));
    let nodes = graph.nodes.iter().enumerate().map(|(at, node)| shape(node, frames[at], graph.has_root && at == 0));
    (edges.chain(nodes).collect(), height)
}

fn lay_out(graph: &Graph) -> (Vec<Frame>, i32) {
    let is_touched = |node: &Node| matches!(node.kind, Kind::Capability | Kind::Service);
    let mut sources: Vec<Vec<usize>> = vec![Vec::new(); graph.nodes.len()];
    let mut touches_directly = vec![false; graph.nodes.len()];
    for edge in &graph.edges {
        sources[edge.to].push(edge.from);
        touches_directly[edge.from] |= is_touched(&graph.nodes[edge.to]);
    }
    let (left, width) = match (graph.has_root, graph.edges.iter().any(|edge| edge.is_handoff)) {
        (true, _) => (TOOLS.x, TOOLS.width),
        (false, true) => (90, 400),
        (false, false) => (MARGIN, 440),
    };
    let mut frames = vec![Frame::default(); graph.nodes.len()];
    let mut y = MARGIN + NODE_HEIGHT / 2 - ROW;
    for (index, node) in
        graph.nodes.iter().enumerate().skip(usize::from(graph.has_root)).filter(|(_, node)| !is_touched(node))
    {
        // A gate follows its tool, and steps down a row where some path goes round it.
        let is_gate = node.kind == Kind::Gate;
        y += if is_gate && !touches_directly[index - 1] { 0 } else { ROW };
        frames[index] = if is_gate { Frame { y, ..GATES } } else { Frame { x: left, width, y } };
    }

    // Each thing touched sits level with its sources, as far as its neighbours allow.
    let level = |index: usize| {
        sources[index].iter().map(|source| frames[*source].y).sum::<i32>() / sources[index].len().max(1) as i32
    };
    let mut touched: Vec<(i32, usize)> = (0..graph.nodes.len())
        .filter(|index| is_touched(&graph.nodes[*index]))
        .map(|index| (level(index), index))
        .collect();
    touched.sort();
    let first = MARGIN + NODE_HEIGHT / 2;
    let last = y.max(first + ROW * (touched.len() as i32 - 1));
    let mut lowest = first;
    for (rank, (wanted, index)) in touched.iter().enumerate() {
        let highest = last - ROW * (touched.len() - 1 - rank) as i32;
        let y = (*wanted).max(lowest).min(highest);
        frames[*index] = Frame { y, ..TOUCHED };
        lowest = y + ROW;
    }

    let mut height = last + first;
    if graph.has_root {
        let lift = (ROOT_HEIGHT / 2 + MARGIN - (first + y.max(first)) / 2).max(0);
        frames[0] = Frame { y: (first + y.max(first)) / 2, ..ROOT };
        frames.iter_mut().for_each(|frame| frame.y += lift);
        height = (height + lift).max(ROOT_HEIGHT + 2 * MARGIN);
    }
    (frames, height)
}

fn line(edge: &Edge, from: Frame, to: Frame) -> String {
    let (start, end) = (from.x + from.width, to.x);
    let path = if from.x == to.x {
        let bulge = (end - 22 - (from.y - to.y).abs() / 4).max(-20);
        format!("M{end} {0}C{bulge} {0} {bulge} {1} {2} {1}", from.y - 4, to.y + 4, end - 5)
    } else {
        // A line runs straight past the gates' column, so that it never seems to go through one.
        let bend = if start == TOOLS.x + TOOLS.width && end == TOUCHED.x { GATES.x + GATES.width } else { start };
        let middle = (bend + end) / 2;
        format!("M{start} {0}H{bend}C{middle} {0} {middle} {1} {end} {1}", from.y, to.y)
    };
    let handoff = if edge.is_handoff { " handoff" } else { "" };
    let mut drawn = if edge.observed { format!(r#"<path class="edge observed" d="{path}"/>"#) } else { String::new() };
    drawn += &format!(r#"<path class="edge {}{handoff}" d="{path}"/>"#, edge.guard);
    if edge.is_handoff {
        let y = if from.x == to.x { to.y + 4 } else { to.y };
        drawn += &format!(r#"<path class="arrow" d="M{end} {y}l-7 -3.5v7z"/>"#);
    }
    drawn
}

fn shape(node: &Node, Frame { x, width, y }: Frame, is_root: bool) -> String {
    let height = if is_root { ROOT_HEIGHT } else { NODE_HEIGHT };
    let radius = if matches!(node.kind, Kind::Tool | Kind::Opaque | Kind::Capability) { 3 } else { NODE_HEIGHT / 2 };
    let (left, room) = (x + PADDING, width - 2 * PADDING);
    let text = |class: &str, x: i32, y: i32, text: String| {
        format!(r#"<text class="{class}" x="{x}" y="{y}">{}</text>"#, escape(&text))
    };
    let words = if is_root {
        text("label", left, y - 3, clipped(&node.label, room, LETTER))
            + &text("note", left, y + 13, clipped(&node.note, room, SMALL_LETTER))
    } else if node.kind == Kind::Gate {
        text("note middle", x + width / 2, y + 4, node.label.clone())
    } else {
        // An agent's colour gives its level too, so that yields to a long name.
        let is_crowded = (node.label.width() + node.note.width()) as f32 * LETTER > room as f32;
        let yields = is_crowded && node.kind == Kind::Agent && x == TOOLS.x;
        let note = if yields { String::new() } else { clipped(&node.note, room / 2, SMALL_LETTER) };
        let room = room - if note.is_empty() { 0 } else { (note.width() as f32 * SMALL_LETTER) as i32 + 6 };
        let note = if note.is_empty() { note } else { text("note end", x + width - PADDING, y + 4, note) };
        text("label", left, y + 4, clipped(&node.label, room, LETTER)) + &note
    };
    let hint = if node.detail.is_empty() { node.label.clone() } else { format!("{} ({})", node.label, node.detail) };
    format!(
        r#"<g class="node {} {}"><title>{}</title><rect x="{x}" y="{}" width="{width}" height="{height}" rx="{radius}"/>{words}</g>"#,
        node.kind,
        node.guard,
        escape(&hint),
        y - height / 2,
    )
}

fn clipped(text: &str, room: i32, letter: f32) -> String {
    style::clipped(text, (room as f32 / letter) as usize)
}
