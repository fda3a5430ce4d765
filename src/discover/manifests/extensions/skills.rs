//! Skills and commands: instructions that a coding agent loads, with the tools that they approve and their scripts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::super::clients::DEFAULT_CLIENT;
use super::super::markdown::{self, Page};
use super::super::products::{self, Permissions, Product, Rule, rule_names};
use super::super::shell;
use super::Reader;
use super::hooks::HOOKS;
use crate::base::document::Node;
use crate::base::paths::{ancestors, file_name, is_test_path, is_under, join, parent, stem};
use crate::base::source::{Redacted, SourceFile};
use crate::base::vocabulary::{Capability, Confidence};
use crate::input::tree::{is_project_manifest, is_shell_script};
use crate::model::facts::{Download, Extension, Text};
use crate::model::registry::Skill;

const MANIFEST: &str = "SKILL.md";
const SHELL_LANGUAGES: [&str; 7] = ["", "sh", "bash", "zsh", "shell", "console", "powershell"];
/// How many lines before a block of code may say that it is a bad example.
const LINES_OF_CAUTION: usize = 4;

static INLINE_COMMAND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|\s)!`([^`\n]+)`").expect("the pattern is valid"));
static CAUTION: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"never|not|cannot|avoid|bad|wrong|unsafe|insecure|danger\w*|malicious|suspicious|attack\w*|exploit\w*|payload\w*|vulnerab\w*|block\w*|flag\w*|detect\w*|reject\w*|refuse\w*|anti-?patterns?";
    Regex::new(&format!(r"(?i-u:\b({words})\b|n't)|❌|🚫")).expect("the pattern is valid")
});

impl<'a> Reader<'a> {
    pub(super) fn skills(&mut self) {
        // Each file belongs to the nearest skill above it.
        let mut skills: BTreeMap<&str, Vec<&'a SourceFile>> = BTreeMap::new();
        let manifests = self.files.0.iter().filter(|file| file_name(&file.path) == MANIFEST);
        let folders: BTreeSet<&str> = manifests.map(|file| parent(&file.path)).collect();
        for file in self.files.0.iter().filter(|_| !folders.is_empty()) {
            let folder = ancestors(&file.path).find(|folder| folders.contains(folder));
            folder.into_iter().for_each(|folder| skills.entry(folder).or_default().push(file));
        }
        let mut found: BTreeMap<&str, (&SourceFile, Vec<&SourceFile>)> = BTreeMap::new();
        for (folder, mut members) in skills {
            let Some(manifest) = self.files.get(&join(folder, MANIFEST)) else { continue };
            let is_program = folder.is_empty()
                || members.iter().any(|it| parent(&it.path) == folder && is_project_manifest(&it.path));
            members.retain(|file| file.path != manifest.path && belongs(file, folder, is_program.then_some(manifest)));
            found.insert(&manifest.path, (manifest, members));
        }
        let in_folder = |file: &&SourceFile| {
            file.path.ends_with(".md") && HOOKS.command_folders.iter().any(|folder| file.path.contains(folder))
        };
        let of_plugins = self.plugins.0.values().flat_map(|plugin| plugin.commands.iter().copied());
        for file in self.files.0.iter().map(|file| &**file).filter(in_folder).chain(of_plugins) {
            if !stem(&file.path).eq_ignore_ascii_case("readme") {
                found.entry(&file.path).or_insert((file, Vec::new()));
            }
        }
        let scripts = found.values().flat_map(|(_, members)| members).copied().filter(|file| is_script(file));
        self.scripts.prepare(&scripts.collect::<Vec<_>>());
        // A skill's tools have Claude Code's names, whichever client loads it.
        let Some(product) = found.first_key_value().and_then(|_| products::find(DEFAULT_CLIENT)) else { return };
        found.into_values().for_each(|(file, members)| self.skill(product, file, members));
    }

    fn skill(&mut self, product: &Product, file: &'a SourceFile, members: Vec<&'a SourceFile>) {
        let page = markdown::read(file, "what the skill approves is not known", self.notices);
        let Page { header, body } = page.unwrap_or(Page { header: Node::EMPTY, body: 0 });
        let is_folder = file_name(&file.path) == MANIFEST;
        let given = header.text_at("name").filter(|name| !name.is_empty());
        let name = given.unwrap_or(if is_folder { file_name(parent(&file.path)) } else { stem(&file.path) });
        let name = if name.is_empty() { MANIFEST } else { name };
        let listed = header.get("allowed-tools");
        let location = file.location(listed.map_or(0, |listed| listed.offset));
        let (client, owner) =
            (self.client_of(&file.path), Extension { title: format!("skill {name}"), location: location.clone() });
        self.hook_table(file, &header, client);

        let names = listed.into_iter().flat_map(Node::items).filter_map(Node::text).flat_map(rule_names);
        let rules: Vec<Rule> = names.map(|name| Rule::parse(product, name, location.clone())).collect();
        let mut permissions = Permissions::default();
        rules.iter().for_each(|rule| permissions.add_allowed(product, rule.clone()));
        for mut bypass in permissions.bypasses(product).into_iter().take(1) {
            bypass.description = format!("while the skill {name} is in use, {}", bypass.description);
            self.configured.bypasses.push(bypass);
        }

        let (scripts, pages): (Vec<&SourceFile>, Vec<&SourceFile>) =
            members.into_iter().partition(|file| is_script(file));
        let mut run = self.scripts.of_files(scripts);
        for snippet in snippets(&file.code()[body..]) {
            let locate = |offset: usize| file.location((body + snippet.offset + offset) as u32);
            if snippet.runs_on_load {
                let on_load = self.scripts.of_command(snippet.code, &locate(0));
                run.capabilities.extend(on_load.capabilities);
                run.downloads.extend(on_load.downloads);
                continue;
            }
            let told = shell::downloads(&shell::parse(snippet.code, &|_| None)).into_iter();
            run.downloads.extend(told.filter(|(.., confidence)| *confidence == Confidence::High).map(
                |(at, clause, _)| Download {
                    location: locate(at),
                    description: format!("gives the agent a command that {clause}"),
                    confidence: Confidence::Medium,
                },
            ));
        }
        self.configured.downloads.extend(run.downloads.into_iter().map(|download| (owner.clone(), download)));
        let unusual =
            pages.into_iter().chain([file]).filter(|page| !page.code().is_ascii() || page.code().contains('\u{1B}'));
        let text =
            |page: &SourceFile| (owner.clone(), Text { text: page.code().to_owned(), location: page.location(0) });
        self.configured.texts.extend(unusual.map(text));

        let capability = |rule: &Rule| match product.server_of(&rule.tool) {
            Some(_) => Some(Capability::McpTools),
            None => product.capability_of(&rule.tool).filter(|capability| *capability != Capability::ToolCalling),
        };
        let is_high_impact =
            |rule: &&Rule| rule.tool == "*" || capability(rule).is_some_and(Capability::is_high_impact);
        let capabilities = rules.iter().filter_map(capability).chain(run.capabilities).map(|it| it.to_string());
        self.configured.skills.push(Skill {
            name: Redacted::new(name),
            client: client.to_owned(),
            allowed_tools: rules.iter().map(|rule| Redacted::new(&rule.text)).collect(),
            high_impact_tools: rules.iter().filter(is_high_impact).map(|rule| Redacted::new(&rule.text)).collect(),
            capabilities: capabilities.collect::<BTreeSet<_>>().into_iter().collect(),
            scripts: run.scripts,
            location: (&location).into(),
        });
    }
}

fn is_script(file: &SourceFile) -> bool {
    file.kind.is_code() || is_shell_script(&file.path)
}

/// Where a skill's folder is a whole program's, only the usual places count, and what its `manifest` names.
fn belongs(file: &SourceFile, folder: &str, manifest: Option<&SourceFile>) -> bool {
    let below = file.path[folder.len()..].trim_start_matches('/');
    let is_usual = !below.contains('/') || ["scripts", "references"].iter().any(|usual| is_under(below, usual));
    (is_script(file) || below.ends_with(".md"))
        && !is_test_path(below)
        && (is_usual || manifest.is_none_or(|it| it.code().contains(below)))
}

/// Shell commands in a skill's text.
struct Snippet<'a> {
    code: &'a str,
    offset: usize,
    /// The client runs it as it loads the skill. Any other is there for the model to run.
    runs_on_load: bool,
}

/// Commands marked with `!`, and blocks of shell code that are not shown as a warning. A command in a sentence is neither.
fn snippets(text: &str) -> Vec<Snippet<'_>> {
    let (mut found, mut offset) = (Vec::new(), 0);
    let mut open: Option<(&str, &str, usize)> = None;
    for line in text.split_inclusive('\n') {
        let language = line.trim().trim_start_matches(['`', '~']);
        let fence = &line.trim()[..line.trim().len() - language.len()];
        match open {
            None if fence.len() >= 3 && !language.contains('`') => {
                open = Some((fence, language.trim(), offset + line.len()))
            }
            None if line.contains("!`") => {
                let commands = INLINE_COMMAND.captures_iter(line).filter_map(|captures| captures.get(1));
                found.extend(commands.map(|it| Snippet {
                    code: it.as_str(),
                    offset: offset + it.start(),
                    runs_on_load: true,
                }));
            }
            Some((opening, kind, start)) if fence.starts_with(opening) && language.is_empty() => {
                let (code, runs_on_load) = (&text[start..offset], kind == "!");
                let before = text[..start].lines().rev().skip(1).filter(|line| !line.trim().is_empty());
                let before = before.take(LINES_OF_CAUTION).take_while(|line| !line.trim_start().starts_with("```"));
                let mut around = before.chain(code.lines().filter_map(|line| Some(line.split_once('#')?.1)));
                let is_told = SHELL_LANGUAGES.contains(&kind) && code.contains("://") && !around.any(is_caution);
                found.extend((runs_on_load || is_told).then_some(Snippet { code, offset: start, runs_on_load }));
                open = None;
            }
            _ => {}
        }
        offset += line.len();
    }
    found
}

/// "If it is not installed" warns of nothing.
fn is_caution(line: &str) -> bool {
    CAUTION.is_match(line) && !line.to_lowercase().trim_start_matches(['#', '*', '-', ' ']).starts_with("if ")
}
