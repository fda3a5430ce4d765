//! What must hold for any code, tried on the fixtures.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::support::{Project, Run, findings, fixture};
use serde_json::{Value, json};
use tree_sitter::{Node, Parser};

/// What a registry claims, without its locations.
fn claims(registry: &Value) -> Value {
    let tool = |tool: &Value| json!([tool["name"], tool["capabilities"], tool["guards"], tool["approval"].is_null()]);
    let agent = |agent: &Value| {
        let tools: Vec<Value> = agent["tools"].as_array().into_iter().flatten().map(tool).collect();
        json!([agent["id"], agent["capabilities"], agent["autonomy_level"]["level"], tools])
    };
    let mut fingerprints: Vec<&str> =
        findings(registry).iter().map(|finding| finding["fingerprint"].as_str().unwrap()).collect();
    fingerprints.sort_unstable();
    json!([registry["agents"].as_array().unwrap().iter().map(agent).collect::<Vec<_>>(), fingerprints])
}

#[test]
fn comments_and_blank_lines_change_no_claim() {
    let project = Project::from_fixture("analysis");
    let before = claims(&project.scan(&["--no-git", "--no-html"]));
    let mut random = fastrand::Rng::with_seed(7);
    let mut names: Vec<String> = fixture("analysis")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    for name in names {
        let fillers = match name.rsplit_once('.') {
            Some((_, "py")) => ["\n", "# agent = Agent(tools=[shell])\n"],
            Some((_, "ts")) => ["\n", "// const agent = new Agent({ tools: [shell] });\n"],
            _ => continue,
        };
        let text = project.read(&name);
        let padded =
            text.split_inclusive('\n').flat_map(|line| [random.choice(["", fillers[0], fillers[1]]).unwrap(), line]);
        project.write(&name, padded.collect::<String>());
    }
    assert!(before[0].as_array().unwrap().len() > 20);
    assert_eq!(before, claims(&project.scan(&["--no-git", "--no-html"])));
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let project = Project::from_fixture("analysis");
    let scan = |threads| {
        Run::of(project.command(&["scan", "--no-git", "--no-html", "--json", "-"]).env("RAYON_NUM_THREADS", threads))
            .exits(0)
            .stdout
    };
    assert_eq!(scan("1"), scan("7"));
}

/// The project's Python and TypeScript files, in order.
fn code_files(project: &Project) -> Vec<PathBuf> {
    let entries = ignore::WalkBuilder::new(project.root()).sort_by_file_name(Ord::cmp).build();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "py" || extension == "ts")).collect()
}

fn descendants(node: Node) -> Vec<Node> {
    std::iter::once(node).chain(node.children(&mut node.walk()).flat_map(descendants)).collect()
}

fn outermost_functions(node: Node) -> Vec<Node> {
    match node.kind() {
        "function_definition" | "function_declaration" | "arrow_function" | "method_definition" => vec![node],
        _ => node.children(&mut node.walk()).flat_map(outermost_functions).collect(),
    }
}

/// Gives each variable that a function assigns a name of random letters.
fn with_locals_renamed(code: &str, is_python: bool, random: &mut fastrand::Rng) -> String {
    let mut parser = Parser::new();
    let grammar = if is_python { tree_sitter_python::LANGUAGE } else { tree_sitter_typescript::LANGUAGE_TYPESCRIPT };
    parser.set_language(&grammar.into()).unwrap();
    let tree = parser.parse(code, None).unwrap();
    let mut edits = BTreeMap::new();
    for function in outermost_functions(tree.root_node()) {
        let (mut assigned, mut fixed, mut uses) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for node in descendants(function).into_iter().filter(|node| node.kind().contains("identifier")) {
            let (name, parent) = (&code[node.byte_range()], node.parent().unwrap());
            let is = |field| parent.child_by_field_name(field) == Some(node);
            let ancestors = || std::iter::successors(Some(parent), Node::parent);
            let holder = ancestors().find(|outer| outer.kind().ends_with("_definition")).map(|outer| outer.kind());
            let is_parameter = ancestors().take(2).any(|outer| outer.kind().contains("parameter"));
            match (node.kind(), parent.kind()) {
                ("property_identifier", _) => continue,
                (_, "attribute") if is("attribute") => continue,
                (_, "keyword_argument") if is("name") => continue,
                _ if parent == function && is("name") => continue,
                // These names are seen from outside: as a parameter, a key, a field or a global.
                ("identifier", "global_statement") => _ = fixed.insert(name),
                (kind, _) if kind != "identifier" || is_parameter => _ = fixed.insert(name),
                (_, "assignment") if is("left") && holder == Some("class_definition") => _ = fixed.insert(name),
                (_, "assignment" | "for_statement") if is("left") => _ = assigned.insert(name),
                (_, "variable_declarator") if is("name") => _ = assigned.insert(name),
                _ => {}
            }
            uses.push((name, node.start_byte()));
        }
        for old in assigned.difference(&fixed) {
            let new: String = (0..9).map(|_| random.lowercase()).collect();
            edits.extend(uses.iter().filter(|(name, _)| name == old).map(|(_, at)| (*at, (old.len(), new.clone()))));
        }
    }
    let mut renamed = code.to_owned();
    edits.into_iter().rev().for_each(|(at, (length, new))| renamed.replace_range(at..at + length, &new));
    renamed
}

/// Each agent, tool and finding by its location, since a name may be a variable's.
fn claims_by_location(registry: &Value) -> BTreeSet<String> {
    let mut claims = BTreeSet::new();
    for agent in registry["agents"].as_array().unwrap() {
        let location = format!("{}:{}", agent["path"], agent["line"]);
        claims.insert(format!("{location} {} {}", agent["capabilities"], agent["autonomy_level"]["level"]));
        let tools = agent["tools"].as_array().into_iter().flatten();
        claims.extend(tools.map(|tool| format!("{location} tool at {} {}", tool["line"], tool["capabilities"])));
    }
    let finding =
        |finding: &&Value| json!(["path", "line", "rule_id", "severity"].map(|key| &finding[key])).to_string();
    claims.extend(findings(registry).iter().map(finding));
    claims
}

#[test]
fn renaming_locals_changes_no_agent_reach_or_rule() {
    let (mut random, mut changed_files) = (fastrand::Rng::with_seed(11), 0);
    for folder in ["analysis", "rules", "libraries", "example-service"] {
        let project = Project::from_fixture(folder);
        let before = claims_by_location(&project.scan(&["--no-git", "--no-html"]));
        for path in code_files(&project) {
            let code = std::fs::read_to_string(&path).unwrap();
            let renamed = with_locals_renamed(&code, path.extension().unwrap() == "py", &mut random);
            changed_files += usize::from(renamed != code);
            std::fs::write(path, renamed).unwrap();
        }
        let after = claims_by_location(&project.scan(&["--no-git", "--no-html"]));
        let (lost, gained): (Vec<_>, Vec<_>) =
            (before.difference(&after).collect(), after.difference(&before).collect());
        assert!(lost.is_empty() && gained.is_empty(), "{folder}: lost {lost:#?}, gained {gained:#?}");
    }
    assert!(changed_files > 50, "{changed_files}");
}

#[test]
fn a_registry_does_not_differ_from_itself() {
    let mut random = fastrand::Rng::with_seed(13);
    for folder in ["analysis", "rules", "libraries", "terraform", "example-service"] {
        let project = Project::from_fixture(folder);
        // A copy of a file makes agents and findings that only their paths tell apart.
        for path in code_files(&project).into_iter().filter(|_| random.u8(..4) == 0) {
            std::fs::copy(&path, path.with_extension(format!("copy.{}", path.extension().unwrap().display()))).unwrap();
        }
        let registry = project.scan(&["--no-git", "--no-html"]);
        assert!(!registry["agents"].as_array().unwrap().is_empty());
        project.write("same.json", registry.to_string());
        let diff = ["diff", "same.json", "same.json", "--fail-on-drift", "low", "--json", "-"];
        let diff = project.stoa(&diff).exits(0).json();
        assert_eq!(diff["agents"], json!({"added": [], "removed": [], "changed": []}), "{folder}");
    }
}

/// The base and the head share work, which must leave each as a scan of its own would find it.
#[test]
fn a_gated_scan_finds_the_changes_that_two_plain_scans_find() {
    let mut random = fastrand::Rng::with_seed(17);
    let mut changes = 0;
    for folder in ["example-service", "analysis/python_projects", "analysis/node_projects"].repeat(4) {
        let (project, reports) = (Project::from_fixture(folder), Project::new(&[]));
        let files = code_files(&project);
        let texts: Vec<String> = files.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
        for side in ["base.json", "head.json"] {
            for (path, text) in files.iter().zip(&texts) {
                match random.u8(..12) {
                    0 => _ = std::fs::remove_file(path),
                    1 => std::fs::write(path, text.split("\n\n").next().unwrap()).unwrap(),
                    _ => std::fs::write(path, text).unwrap(),
                }
            }
            if side == "base.json" {
                project.commit();
            }
            reports.write(side, project.scan(&["--no-html"]).to_string());
        }
        let apart = reports.stoa(&["diff", "base.json", "head.json", "--json", "-"]).exits(0).json();
        let together = project.stoa(&["diff", "--base-ref", "main", "--json", "-"]).exits(0).json();
        assert_eq!(together["agents"], apart["agents"], "{folder}");
        changes += apart["agents"]["changed"].as_array().unwrap().len();
    }
    assert!(changes > 3, "{changes}");
}

/// The edit moves no call, so only the import tells the two versions apart.
#[test]
fn a_gated_scan_sees_a_class_turn_to_another_registry() {
    for (before, after) in [("./registry", "./archived"), ("./archived", "./registry")] {
        let project = Project::from_fixture("analysis/injected_registry");
        project.write("archived.ts", project.read("registry.ts"));
        project.write("app.ts", "import './chat';\nimport './shell';\nimport './archived';\n");
        project.edit("shell.ts", "./registry", before);
        project.commit();
        project.edit("shell.ts", before, after);
        let diff = project.stoa(&["diff", "--base-ref", "main", "--json", "-"]).exits(0).json();
        assert_eq!(diff["agents"]["changed"].as_array().unwrap().len(), 1, "{before} to {after}");
    }
}
