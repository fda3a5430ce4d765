//! Markdown with a YAML header, in which subagents, skills and commands are written.

use std::rc::Rc;

use crate::base::document::{self, Data, Node};
use crate::base::source::SourceFile;
use crate::discover::context::Notices;

pub struct Page {
    pub header: Node,
    /// Where the text after the header starts.
    pub body: usize,
}

/// `None` for a file with no header. `what` names what a broken header costs.
pub fn read(file: &SourceFile, what: &str, notices: &mut Notices) -> Option<Page> {
    let Some((header, body)) = split(file.code()) else {
        if file.code().trim_start().starts_with("---") {
            let problem = "the header must start the file and end with a line of `---`";
            notices.degrade(&file.location(0), &format!("{problem}; {what} until this is fixed"));
        }
        return None;
    };
    let header = document::yaml(header).unwrap_or_else(|error| {
        let (header, lost_tables) = by_lines(header);
        if lost_tables {
            notices.syntax_error(file, &error, "the tables in its header are not read");
        }
        header
    });
    Some(Page { header, body })
}

/// The header with its opening line, so that its offsets are the file's, and where the body starts.
fn split(text: &str) -> Option<(&str, usize)> {
    let mut lines = text.split_inclusive('\n');
    let mut end = lines.next().filter(|first| first.trim_end() == "---")?.len();
    for line in lines {
        if line.trim_end() == "---" {
            return Some((&text[..end], end + line.len()));
        }
        end += line.len();
    }
    None
}

/// Clients accept headers that are not YAML, such as a description with a colon in it. Each key is read on its own,
/// as text where it is no YAML either. Also says whether a table of hooks, servers or permissions was lost so.
fn by_lines(header: &str) -> (Node, bool) {
    let key_of = |line: &str| {
        let (key, _) = line.split_once(':')?;
        let is_name = key.chars().all(|letter| letter.is_alphabetic() || "-_".contains(letter));
        (is_name && !key.is_empty()).then(|| Rc::<str>::from(key))
    };
    let (mut starts, mut offset) = (Vec::new(), 0);
    for line in header.split_inclusive('\n') {
        starts.extend(key_of(line).map(|key| (key, offset)));
        offset += line.len();
    }
    let ends = starts.iter().skip(1).map(|(_, start)| *start).chain([header.len()]);
    let (mut members, mut lost_tables) = (Vec::new(), false);
    for ((key, start), end) in starts.iter().zip(ends) {
        let entry = &header[*start..end];
        let parsed = document::yaml(entry).ok().and_then(|table| Some(table.get(key)?.moved_by(*start as u32)));
        let value = parsed.unwrap_or_else(|| {
            let rest = &entry[key.len() + 1..];
            lost_tables |=
                rest.starts_with('\n') && ["hooks", "mcp", "permission"].iter().any(|it| key.starts_with(it));
            let items = rest.lines().map(|line| line.trim().trim_start_matches("- ").trim_matches(['"', '\'']));
            Node::new(*start as u32, Data::Text(items.collect::<Vec<_>>().join("\n").trim().into()))
        });
        members.push((key.clone(), value));
    }
    (Node::new(0, Data::Table(members.into())), lost_tables)
}
