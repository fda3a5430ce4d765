//! Runs the built binary on a temporary tree.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub struct Project {
    folder: tempfile::TempDir,
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A path below the project's `fixtures/`.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

impl Project {
    /// A tree of files, each a path and its text.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap() };
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    /// A copy of a folder below `fixtures/`.
    pub fn from_fixture(name: &str) -> Self {
        let project = Self::new(&[]);
        copy(&fixture(name), project.root());
        project
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn read_json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    /// Replaces text that the file must hold.
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} does not hold {old:?}");
        self.write(path, text.replace(old, new));
    }

    /// The binary, ready to run in this tree.
    pub fn command(&self, args: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_stoa"), args)
    }

    pub fn stoa(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    /// The registry of a scan that must pass.
    pub fn scan(&self, flags: &[&str]) -> Value {
        self.stoa(&[&["scan", "--json", "-"], flags].concat()).exits(0).json()
    }

    pub fn git(&self, args: &[&str]) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        Run::of(&mut self.program("git", &[&identity, args].concat())).exits(0).stdout.trim().to_owned()
    }

    /// Commits everything, making the repository first, on the branch `main`, if there is none.
    pub fn commit(&self) {
        if !self.path(".git").exists() {
            self.git(&["init", "-b", "main"]);
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "--allow-empty", "-m", "Change"]);
    }

    /// A program that sees nothing of the developer's own environment.
    pub fn program(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.root()).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
        command.envs(["PATH", "LLVM_PROFILE_FILE"].iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Either stream holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in\n{}", self.stdout))
    }
}

/// Each of a registry's findings once.
pub fn findings(registry: &Value) -> Vec<&Value> {
    let on_agents =
        registry["agents"].as_array().unwrap().iter().flat_map(|agent| agent["findings"].as_array().unwrap());
    let mut seen = std::collections::HashSet::new();
    let all = on_agents.chain(registry["repository_findings"].as_array().unwrap());
    all.filter(|finding| seen.insert(finding["fingerprint"].as_str())).collect()
}

pub fn findings_of<'a>(registry: &'a Value, rule: &str) -> Vec<&'a Value> {
    findings(registry).into_iter().filter(|finding| finding["rule_id"] == rule).collect()
}

/// Fails unless the document is valid against `schemas/<name>`.
#[track_caller]
pub fn assert_valid(name: &str, document: &Value) {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("schemas").join(name)).unwrap();
    let validator = jsonschema::validator_for(&serde_json::from_str(&text).unwrap()).unwrap();
    let errors: Vec<String> =
        validator.iter_errors(document).map(|error| format!("{}: {error}", error.instance_path())).collect();
    assert!(errors.is_empty(), "{errors:#?}");
}

/// Seeded letters and digits, from which tests assemble keys, so that the source holds none.
pub fn noise(seed: u64, length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.alphanumeric()).collect()
}

/// A line, valid in Python, JavaScript and TOML, with one critical finding.
pub fn leak() -> String {
    format!("token = \"ghp_{}\"\n", noise(0, 36))
}

pub fn paths(registry: &Value) -> Vec<&str> {
    findings(registry).iter().map(|finding| finding["path"].as_str().unwrap()).collect()
}

pub fn skipped(registry: &Value) -> Vec<String> {
    let line = |skip: &Value| format!("{} {}", skip["path"].as_str().unwrap(), skip["reason"].as_str().unwrap());
    registry["skipped_files"].as_array().unwrap().iter().map(line).collect()
}

/// Each file holds one finding, which shows that it was read.
pub fn leaking(paths: &[&str]) -> Project {
    let leak = leak();
    Project::new(&paths.iter().map(|path| (*path, leak.as_str())).collect::<Vec<_>>())
}
