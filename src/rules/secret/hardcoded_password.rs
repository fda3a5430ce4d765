//! SEC002

use crate::base::paths::file_name;
use crate::base::paths::is_test_path;
use crate::base::source::secrets::Secret;
use crate::base::source::{SourceFile, Span};
use crate::base::vocabulary::{Confidence, Severity};
use crate::rules::{Diagnostic, Rule};
use crate::syntax::ir::Module;

pub const RULE: Rule = Rule {
    id: "SEC002",
    title: "Hardcoded password",
    category: "secret",
    severity: Severity::High,
    gates: true,
    cwe: Some("CWE-259"),
    canonical: None,
    what: "A literal password in a connection string, an assignment, a keyword argument, a dict, a default for an \
        environment variable, or a Terraform variable. It is critical, with high confidence, when the value looks \
        chosen to protect something. A weak or made-up value has less confidence, as has any value in a test, a \
        comment, a docstring, an example file, a Compose file, a CI workflow, or a URL of this machine.",
    why: "Everyone who can read the repository can sign in, and the password cannot be changed without a release.",
    remediation: "Change the password, since git's history keeps it, and load the new one from the environment or a secret manager.",
    example_language: "python",
    bad: "connection = psycopg.connect(host=host, user=\"desk\", password=\"…\")",
    good: "connection = psycopg.connect(host=host, user=\"desk\", password=os.environ[\"DB_PASSWORD\"])",
};

/// The parts of a file where a password is more often an example than a leak.
pub struct Prose<'a> {
    is_whole_file: bool,
    comments: &'a [Span],
    /// Where each `"""` stands.
    docstring_marks: Vec<usize>,
}

impl<'a> Prose<'a> {
    pub fn of(file: &SourceFile, module: Option<&'a Module>) -> Self {
        let path = file.path.to_lowercase();
        let name = file_name(&path);
        let is_example =
            |word: &str| matches!(word, "example" | "sample" | "template" | "compose" | "test" | "openapi" | "swagger");
        let is_whole_file = is_test_path(&file.path)
            || (!file.kind.is_code() && name.split(['.', '-', '_']).any(is_example))
            || path.contains(".github/workflows/")
            || name == ".gitlab-ci.yml";
        let marks = memchr::memmem::find_iter(file.code().as_bytes(), "\"\"\"").filter(|_| file.kind.is_python());
        Self {
            is_whole_file,
            comments: module.map_or(&[], |module| &module.comments),
            docstring_marks: marks.collect(),
        }
    }

    fn holds(&self, file: &SourceFile, offset: usize) -> bool {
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

pub fn check(file: &SourceFile, prose: &Prose, secret: &Secret) -> Diagnostic {
    let mut diagnostic = RULE.at(file.location(secret.at as u32), "A password is written in the file.".into());
    diagnostic.confidence =
        if prose.holds(file, secret.at) { secret.confidence.min(Confidence::Medium) } else { secret.confidence };
    if diagnostic.confidence == Confidence::High {
        diagnostic.severity = Severity::Critical;
    }
    diagnostic
}
