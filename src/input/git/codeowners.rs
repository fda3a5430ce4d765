//! `CODEOWNERS`, as GitHub and GitLab read it.

use std::collections::BTreeMap;
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// No path is longer, and a pattern too large to compile would cost every other line too.
const LONGEST_PATTERN: usize = 4096;

pub struct CodeOwners {
    globs: GlobSet,
    /// By glob: the GitLab section, counted from the top, and the owners.
    rules: Vec<(usize, Arc<[String]>)>,
}

impl CodeOwners {
    /// Where the file is looked for, in order.
    pub const PATHS: [&str; 4] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

    /// A line that is no valid pattern is passed over, as the forges do.
    pub fn parse(text: &str) -> Self {
        let (mut globs, mut rules) = (GlobSetBuilder::new(), Vec::new());
        let (mut section, mut section_owners) = (0, Arc::default());
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line.starts_with('[') || line.starts_with("^[") {
                section += 1;
                section_owners = owners(line.rsplit(']').next().unwrap_or(""));
                continue;
            }
            let is_end = |at: &usize| !line[..*at].ends_with('\\');
            let end = line.match_indices(char::is_whitespace).map(|(at, _)| at).find(is_end).unwrap_or(line.len());
            if end > LONGEST_PATTERN {
                continue;
            }
            let named = Some(owners(&line[end..])).filter(|named| !named.is_empty());
            for pattern in patterns(&line[..end]) {
                if let Ok(glob) = GlobBuilder::new(&pattern).literal_separator(true).backslash_escape(true).build() {
                    globs.add(glob);
                    rules.push((section, named.clone().unwrap_or_else(|| Arc::clone(&section_owners))));
                }
            }
        }
        Self { globs: globs.build().unwrap_or_default(), rules }
    }

    /// The last matching line of each section decides.
    pub fn of(&self, path: &str) -> Vec<String> {
        let matching = self.globs.matches(path).into_iter().map(|index| &self.rules[index]);
        let by_section: BTreeMap<_, _> = matching.map(|(section, owners)| (section, owners)).collect();
        by_section
            .into_values()
            .flat_map(|owners| owners.iter().cloned())
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect()
    }
}

fn owners(text: &str) -> Arc<[String]> {
    let words = text.split([' ', '\t', ',']).take_while(|word| !word.starts_with('#'));
    words.filter(|word| word.contains('@')).map(str::to_owned).collect()
}

/// A pattern owns what it names and everything below, except that `docs/*` stops at one level.
fn patterns(written: &str) -> Vec<String> {
    // Brackets and braces are plain characters here: routes are kept in folders such as `[id]`.
    let escaped =
        written.replace("\\[", "[").replace("\\]", "]").replace('[', "\\[").replace('{', "\\{").replace('}', "\\}");
    let name = escaped.trim_end_matches('/');
    let rooted = if name.contains('/') { name.trim_start_matches('/').to_owned() } else { format!("**/{name}") };
    let below = format!("{}/**", rooted.trim_end_matches('/'));
    match written {
        _ if written.ends_with('/') => vec![below],
        _ if written.ends_with("/*") => vec![rooted],
        _ => vec![rooted, below],
    }
}

#[test]
fn the_last_matching_line_of_each_section_decides() {
    let owners = CodeOwners::parse(
        "* @all # everyone\n/src/ @core\ndocs/* @writers\nmy\\ app @app\n/src/free.py\napp/[id]/ @routes\n[Security] @sec\n*.tf\n",
    );
    let cases = [
        ("a.py", "@all"),
        ("src/deep/a.py", "@core"),
        ("lib/src/a.py", "@all"),
        ("docs/a.py", "@writers"),
        ("docs/deep/a.py", "@all"),
        ("x/my app/a.py", "@app"),
        ("src/free.py", ""),
        ("app/[id]/route.ts", "@routes"),
        ("src/main.tf", "@core @sec"),
    ];
    for (path, expected) in cases {
        assert_eq!(owners.of(path).join(" "), expected, "{path}");
    }
}
