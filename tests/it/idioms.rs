//! Programs whose tool reaches a shell through a chain of the languages' idioms; see `fixtures/README.md`.

use std::collections::BTreeMap;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::support::{Project, findings_of, fixture};

struct Language {
    name: &'static str,
    suffix: &'static str,
    agent: &'static str,
    /// Imports the next module's `step` as `forward`, and defines `ignore`.
    header: &'static str,
    shell: &'static str,
    /// Code that does not parse, and defines nothing.
    broken: &'static str,
}

const PYTHON: Language = Language {
    name: "python",
    suffix: "py",
    agent: "from agents import Agent, function_tool\nfrom .m0 import step\n@function_tool\n\
            def act(text: str):\n    step(text)\ndesk = Agent(name='desk', tools=[act])\n",
    header: "from .NEXT import step as forward\ndef ignore(*given): pass\n",
    shell: "import os\ndef step(x, *more): os.system(f'echo {x}')\n",
    broken: "))) step ((( ???\n",
};

const TYPESCRIPT: Language = Language {
    name: "typescript",
    suffix: "ts",
    agent: "import { Agent, tool } from '@openai/agents';\nimport { step } from './m0';\n\
            const act = tool({ name: 'act', execute: async ({ text }) => { await step(text); } });\n\
            export const desk = new Agent({ name: 'desk', tools: [act] });\n",
    header: "import { step as forward } from './NEXT';\nconst ignore = (...given: any[]) => undefined;\n",
    shell: "import { execSync } from 'node:child_process';\nexport const step = (x: any) => { execSync(`echo ${x}`); };\n",
    broken: "))) step ((( ???\n",
};

/// The modules between a tool and the shell.
#[derive(Clone)]
struct Program {
    title: String,
    modules: Vec<String>,
}

impl Language {
    /// Each idiom alone. In a near miss it holds the next module's function, and calls another.
    fn idioms(&self, is_near_miss: bool) -> Vec<Program> {
        let text = std::fs::read_to_string(fixture(&format!("idioms/{}.txt", self.name))).unwrap();
        let (used, unused) = if is_near_miss { ("ignore", "forward") } else { ("forward", "ignore") };
        let program = |section: &str| {
            let (title, code) = section.split_once('\n').unwrap();
            let code = code.replace("UNUSED", unused).replace("USED", used);
            Program { title: title.to_owned(), modules: vec![format!("{}{code}\n", self.header)] }
        };
        format!("\n{text}").split("\n== ").skip(1).map(program).collect()
    }

    fn chains(&self, random: &mut fastrand::Rng) -> Vec<Program> {
        let idioms = self.idioms(false);
        let chain = |_| {
            let parts: Vec<&Program> = (0..3).map(|_| random.choice(&idioms).unwrap()).collect();
            let title = parts.iter().map(|part| part.title.as_str()).collect::<Vec<_>>().join(" > ");
            Program { title, modules: parts.iter().map(|part| part.modules[0].clone()).collect() }
        };
        (0..60).map(chain).collect()
    }

    fn write(&self, programs: &[Program]) -> Project {
        let project = Project::new(&[]);
        for (number, program) in programs.iter().enumerate() {
            project.write(&format!("p{number}/agent.{}", self.suffix), self.agent);
            for (index, code) in program.modules.iter().map(String::as_str).chain([self.shell]).enumerate() {
                project.write(&self.path(number, index), code.replace("NEXT", &format!("m{}", index + 1)));
            }
        }
        project
    }

    fn path(&self, program: usize, module: usize) -> String {
        format!("p{program}/m{module}.{}", self.suffix)
    }
}

/// For each program's number, its agent's level and whether the model's text is seen to reach the shell.
fn results(project: &Project) -> BTreeMap<usize, (String, bool)> {
    let registry = project.scan(&["--no-git", "--no-html"]);
    let number = |item: &Value| item["path"].as_str().unwrap()[1..].split('/').next().unwrap().parse().unwrap();
    let flows: Vec<usize> = findings_of(&registry, "AI002").into_iter().map(number).collect();
    let result = |agent: &Value| {
        let level = agent["autonomy_level"]["level"].as_str().unwrap().to_owned();
        (number(agent), (level, flows.contains(&number(agent))))
    };
    registry["agents"].as_array().unwrap().iter().map(result).collect()
}

fn assert_all(programs: &[Program], project: &Project, holds: impl Fn(usize, &str, bool) -> bool) {
    let results = results(project);
    assert_eq!(results.len(), programs.len());
    let wrong = results.iter().filter(|(number, (level, flows))| !holds(**number, level, *flows));
    let wrong: Vec<String> = wrong.map(|(number, result)| format!("{}: {result:?}", programs[*number].title)).collect();
    assert!(wrong.is_empty(), "\n{}\n", wrong.join("\n"));
}

#[test]
fn each_idiom_and_each_chain_is_followed_to_the_shell() {
    for language in [PYTHON, TYPESCRIPT] {
        let programs = [language.idioms(false), language.chains(&mut fastrand::Rng::with_seed(3))].concat();
        assert_all(&programs, &language.write(&programs), |_, level, flows| {
            level == "unrestricted_autonomous" && flows
        });
    }
}

#[test]
fn no_near_miss_reaches_it() {
    for language in [PYTHON, TYPESCRIPT] {
        let programs = language.idioms(true);
        assert_all(&programs, &language.write(&programs), |_, level, flows| level == "recommend_only" && !flows);
    }
}

#[test]
fn code_that_cannot_be_read_is_never_reassuring() {
    let mut random = fastrand::Rng::with_seed(5);
    for language in [PYTHON, TYPESCRIPT] {
        let programs = [language.idioms(false), language.chains(&mut random)].concat();
        let project = language.write(&programs);
        let mut ignored = String::new();
        for (number, program) in programs.iter().enumerate() {
            let module = random.usize(1..=program.modules.len());
            let (path, importer) = (language.path(number, module), language.path(number, module - 1));
            match random.u8(..6) {
                0 => std::fs::remove_file(project.path(&path)).unwrap(),
                1 => project.write(&path, language.broken),
                2 => project.write(&path, b"\xff\xfe\x00\xd8"),
                3 => ignored += &format!("{path}\n"),
                4 => project.write(&path, project.read(&path).replace("step", "other")),
                _ => {
                    let code = project.read(&importer).replace(&format!("./m{module}"), "vendor");
                    project.write(&importer, code.replace(&format!(".m{module} "), "vendor "));
                }
            }
        }
        project.write(".stoaignore", ignored);
        assert_all(&programs, &project, |_, level, _| level == "indeterminate");
    }
}

#[test]
fn renaming_functions_fields_and_parameters_changes_nothing() {
    let words = ["get", "read", "list", "delete", "send", "pay", "is_valid", "log", "confirm", "sanitize", "query"];
    let (own_name, mut random) = (Regex::new(r"\b[A-Za-z]\w*[^_\W]_\b|\bx_\b").unwrap(), fastrand::Rng::with_seed(9));
    for language in [PYTHON, TYPESCRIPT] {
        let mut programs = [language.idioms(false), language.idioms(true), language.chains(&mut random)].concat();
        let before = results(&language.write(&programs));
        for code in programs.iter_mut().flat_map(|program| &mut program.modules) {
            let mut names = BTreeMap::new();
            let renamed = own_name.replace_all(code, |found: &Captures| {
                let fresh = format!("{}_{}", random.choice(words).unwrap(), names.len());
                names.entry(found[0].to_owned()).or_insert(fresh).clone()
            });
            *code = renamed.into_owned();
        }
        let is_same = |number, level: &str, flows| before[&number] == (level.to_owned(), flows);
        assert_all(&programs, &language.write(&programs), is_same);
    }
}
