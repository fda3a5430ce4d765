use crate::base::paths::file_name;
use crate::base::paths::is_test_path;
use crate::base::source::secrets::Secret;
use crate::base::source::{SourceFile, Span};
use crate::base::vocabulary::{Confidence, Severity};
use crate::rules::{Diagnostic, Page, Rule};
use crate::syntax::ir::Module;

pub const RULE: Rule = Rule {
    id: "SEC002",
    title: "Hardcoded password",
    category: "secret",
    severity: Severity::High,
    gates: true,
    cwe: Some("CWE-259"),
    canonical: None,
    label: "the password",
    page: Page(include_str!("hardcoded_password.md")),
};

/// The parts of a file where a password is more often an example than a leak.
pub struct ExampleRegions<'a> {
    is_whole_file: bool,
    comments: &'a [Span],
    /// Where each `"""` stands.
    docstring_marks: Vec<usize>,
}

impl<'a> ExampleRegions<'a> {
    pub fn of(file: &SourceFile, module: Option<&'a Module>) -> Self {
        let path = file.path.to_lowercase();
        let name = file_name(&path);
        let is_example =
            |word: &str| matches!(word, "example" | "sample" | "template" | "compose" | "test" | "openapi" | "swagger");
        let is_whole_file = is_test_path(&file.path)
            || (!file.kind.is_code() && name.split(['.', '-', '_']).any(is_example))
            || path.split('/').any(|folder| matches!(folder, "e2e" | "cypress"))
            || path.contains(".github/workflows/")
            || name == ".gitlab-ci.yml";
        let marks = memchr::memmem::find_iter(file.code().as_bytes(), "\"\"\"").filter(|_| file.kind.is_python());
        Self {
            is_whole_file,
            comments: module.map_or(&[], |module| &module.comments),
            docstring_marks: marks.collect(),
        }
    }

    pub fn contains(&self, file: &SourceFile, offset: usize) -> bool {
        let comment = self.comments.get(self.comments.partition_point(|comment| comment.end as usize <= offset));
        let marks = self.docstring_marks.partition_point(|mark| *mark < offset);
        // A string that is assigned or passed has code before its opening quotes.
        let opens_line = |mark: usize| {
            file.code()[..mark].trim_end_matches([' ', '\t', 'r']).bytes().next_back().is_none_or(|byte| byte == b'\n')
        };
        self.is_whole_file
            || comment.is_some_and(|comment| comment.start as usize <= offset)
            || (marks % 2 == 1 && opens_line(self.docstring_marks[marks - 1]))
    }
}

pub fn check(file: &SourceFile, examples: &ExampleRegions, secret: &Secret) -> Diagnostic {
    let mut diagnostic = RULE.at(file.location(secret.at as u32), "A password is written in the file.".into());
    diagnostic.confidence =
        if examples.contains(file, secret.at) { secret.confidence.min(Confidence::Medium) } else { secret.confidence };
    if diagnostic.confidence == Confidence::High {
        diagnostic.severity = Severity::Critical;
    }
    diagnostic
}
