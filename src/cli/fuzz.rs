//! Entry points for `tests/fuzz`. Each takes any bytes, and must return without a panic.
//!
//! An input may hold several files, each below a line `==> path <==`, as `tail -v` prints them.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use crate::analysis::libraries::Libraries;
use crate::assess::Crosswalk;
use crate::assess::runtime;
use crate::assess::runtime::{analysis, drift, forensic};
use crate::base::disk;
use crate::base::source::secrets::{self, Syntax};
use crate::base::source::{FileKind, SourceFile, decode, decode_lossy, decode_source, notebook};
use crate::input::config::Config;
use crate::input::declared::{Declarations, stub};
use crate::input::git::CodeOwners;
use crate::input::tree::{Tree, kind_of};
use crate::model::registry::Registry;
use crate::report;
use crate::scan::fuzzed::{Analyser, Sources, Version, suppression};
use crate::scan::{Input, Notes, Options, assessed};
use crate::syntax::lower;

static LIBRARIES: LazyLock<Libraries> = LazyLock::new(|| Libraries::load(&[]).unwrap());
static CONFIG: LazyLock<Config> = LazyLock::new(Config::default);
/// The agents that declarations and traces are checked against.
static AGENTS: LazyLock<Sources> =
    LazyLock::new(|| read(include_bytes!("../../fixtures/runtime/frameworks/support.py"), "support.py"));
static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry: Registry =
        serde_json::from_str(include_str!("../../fixtures/runtime/desk/registry.json")).unwrap();
    registry.agents.extend(analyse(&AGENTS, &Options::default(), None).unwrap().agents);
    registry
});

/// The named target. All of its work stays on the calling thread, which needs the stack that a scan has.
pub fn target(name: &str) -> Option<fn(&[u8])> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    Some(match name {
        "code" => code,
        "terraform" => terraform,
        "declarations" => declarations,
        "traces" => traces,
        "suppressions" => suppressions,
        "codeowners" => codeowners,
        _ => return None,
    })
}

fn code(input: &[u8]) {
    black_box(analyse(&read(input, "main.py"), &Options::default(), None));
}

fn terraform(input: &[u8]) {
    let plan = split(input, "main.tf").get("plan.json").map(|plan| write("plan.json", plan));
    let mut options = Options::default();
    options.deployed.tf_plan = plan;
    black_box(analyse(&read(input, "main.tf"), &options, None));
}

fn declarations(input: &[u8]) {
    let Ok(text) = decode("stoa-declared.toml", input) else { return };
    let Ok(declarations) = Declarations::parse(&text) else { return };
    black_box(declarations.entries.first().map(|entry| stub::rekey(&text, &[(&entry.id, "0123456789ab")])));
    black_box(analyse(&AGENTS, &Options::default(), Some(declarations)));
}

/// A file whose name ends in `.log` is a witness.
fn traces(input: &[u8]) {
    let (mut traces, mut witnesses) = (Vec::new(), Vec::new());
    for (index, (path, bytes)) in split(input, "trace.jsonl").into_iter().take(8).enumerate() {
        let list = if path.ends_with(".log") { &mut witnesses } else { &mut traces };
        list.push(write(&format!("{index}.jsonl"), bytes));
    }
    let registry = Some(&*REGISTRY);
    if let Ok(analysis) = analysis::analyze(&traces, registry) {
        let drift = drift::compare(&drift::Baseline::of(&analysis), &analysis, registry, &CONFIG.runtime.drift);
        let mut merged = REGISTRY.clone();
        runtime::merge(&mut merged, &analysis, &CONFIG, Crosswalk::built_in());
        black_box([
            disk::to_json(&analysis),
            report::runtime::analysis(&analysis, registry),
            report::runtime::unmatched(&analysis),
            report::runtime::drift(&drift, registry, None),
            report::runtime::findings(&merged),
        ]);
    }
    if let Ok(record) = forensic::reconstruct(&traces, &witnesses, registry) {
        black_box([disk::to_json_lines(&record.events), report::runtime::timeline(&record)]);
    }
}

fn suppressions(input: &[u8]) {
    let sources = read(input, "main.py");
    for text in (0..sources.files.len()).map(|index| sources.text(index)) {
        let offsets: Vec<usize> = (0..=text.file.code().len()).collect();
        for suppression in suppression::find(text).0 {
            black_box(&offsets[suppression.covered(&offsets)]);
        }
    }
}

fn codeowners(input: &[u8]) {
    let text = decode_lossy(input);
    let owners = CodeOwners::parse(&text);
    for path in text.split_whitespace().take(8).chain(["src/deep/a.py", "app/[id]/route.ts"]) {
        black_box(owners.of(path));
    }
}

/// The files of an input, by path. What stands before the first header is the file `first`.
fn split<'a>(input: &'a [u8], first: &'a str) -> BTreeMap<&'a str, &'a [u8]> {
    let is_path = |path: &&str| path.split('/').all(|name| !matches!(name, "" | "." | ".."));
    let (mut files, mut path, mut start, mut end) = (BTreeMap::new(), first, 0, 0);
    for line in input.split_inclusive(|byte| *byte == b'\n') {
        let header = line.strip_prefix(b"==> ").and_then(|rest| str::from_utf8(rest.strip_suffix(b" <==\n")?).ok());
        if let Some(next) = header.filter(is_path) {
            files.extend((end > 0).then(|| (path, &input[start..end - usize::from(end > start)])));
            (path, start) = (next, end + line.len());
        }
        end += line.len();
    }
    files.insert(path, &input[start..]);
    files
}

/// As a scan reads files, but from memory, and remembering no secret from one input to the next.
fn read(input: &[u8], first: &str) -> Sources {
    let mut sources = Sources::default();
    for (path, bytes) in split(input, first) {
        let Some(kind) = kind_of(path) else { continue };
        let Ok(text) = decode_source(bytes, kind) else { continue };
        let file = match (kind == FileKind::Notebook).then(|| notebook::read(path, &text)) {
            None => SourceFile::new(path, kind, text),
            Some(Ok(notebook)) => notebook.file,
            Some(Err(_)) => SourceFile::new(path, FileKind::Data, text),
        };
        sources.secrets.push(secrets::find(file.text(), Syntax::of(path, file.kind)).into());
        let module = file.kind.is_code().then(|| Arc::new(lower::lower(&file)));
        for (span, _) in module.iter().flat_map(|module| &module.losses) {
            black_box(file.location(span.start));
        }
        sources.modules.push(module);
        sources.files.push(Arc::new(file));
    }
    sources
}

fn analyse(sources: &Sources, options: &Options, declarations: Option<Declarations>) -> Option<Registry> {
    let (tree, mut notes) = (Tree::on_disk(Path::new(".")), Notes::default());
    let input = Input { tree: &tree, config: &CONFIG, strict: false };
    let args = assessed::Args { no_declarations: true, ..assessed::Args::default() };
    let mut assessed = assessed::load(&args, &input).unwrap();
    assessed.declarations = declarations;
    let version = Version { input, sources, assessed: &assessed, notes: &mut notes };
    Some(Analyser { options, libraries: &LIBRARIES }.analyse(vec![version]).pop()?.ok()?.registry)
}

/// For what Stoa reads only from disk. The harness's script removes the folder.
fn write(name: &str, bytes: &[u8]) -> PathBuf {
    let path = std::env::temp_dir().join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}
