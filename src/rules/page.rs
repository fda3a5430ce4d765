//! A rule's documentation: the Markdown file beside its source.

/// Five `##` sections. `tests/it/rule_pages.rs` scans the two that hold examples.
pub struct Page(pub &'static str);

const WHAT: &str = "What it reports";
const WHY: &str = "Why it matters";
const REMEDIATION: &str = "How to fix it";
const EXAMPLES: [&str; 2] = ["Reported", "Not reported"];

impl Page {
    pub fn what(&self) -> String {
        self.paragraphs(WHAT)
    }

    pub fn why(&self) -> String {
        self.paragraphs(WHY)
    }

    pub fn remediation(&self) -> String {
        self.paragraphs(REMEDIATION)
    }

    /// Each heading with its text.
    pub fn prose(&self) -> [(&'static str, String); 3] {
        [WHAT, WHY, REMEDIATION].map(|heading| (heading, self.paragraphs(heading)))
    }

    /// Each heading with its Markdown.
    pub fn examples(&self) -> [(&'static str, String); 2] {
        EXAMPLES.map(|heading| (heading, self.section(heading).join("\n").trim().to_owned()))
    }

    /// A paragraph becomes one line, since each output wraps text in its own way.
    fn paragraphs(&self, heading: &str) -> String {
        let lines = self.section(heading);
        let paragraphs = lines.split(|line| line.is_empty()).filter(|paragraph| !paragraph.is_empty());
        paragraphs.map(|paragraph| paragraph.join(" ")).collect::<Vec<_>>().join("\n\n")
    }

    fn section(&self, heading: &str) -> Vec<&'static str> {
        let body = self.0.lines().skip_while(|line| line.strip_prefix("## ") != Some(heading)).skip(1);
        body.take_while(|line| !line.starts_with("## ")).collect()
    }
}

#[test]
fn paragraphs_are_unwrapped_whatever_the_line_endings() {
    let page = Page("## What it reports\r\n\r\nOne\r\ntwo.\r\n\r\nThree.\r\n\r\n## Why it matters\n\nFour.\n");
    assert_eq!([page.what(), page.why()], ["One two.\n\nThree.", "Four."]);
}
