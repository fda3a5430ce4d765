//! What one step tells a coding agent: by an action's inputs, or by a command line and its variables.

use super::super::products::{self, Product, Setting};
use super::super::shell::{self, Command, MANY_WORDS};
use super::Repository;
use super::scope::Scope;
use super::value::OUTSIDER;
use super::vocabulary::{Action, action_of};
use crate::base::document::Node;
use crate::base::paths::file_name;
use crate::base::source::{HOLE, Location, SourceFile};

/// One setting, as text in which a pair of [`HOLE`]s may stand for what is not known.
pub struct Given {
    pub setting: Setting,
    pub text: String,
    pub location: Location,
    /// False for what an action sets by itself.
    pub is_written: bool,
}

pub struct Invocation {
    pub product: &'static Product,
    pub action: Option<&'static Action>,
    pub checks_writers: bool,
    /// Later ones override earlier ones.
    pub given: Vec<Given>,
}

/// Whether an input is surely given, and not as `false`.
pub fn is_set(step: &Node, input: &str, scope: &Scope) -> bool {
    let value = step.get("with").and_then(|with| with.get(input)).map(|node| scope.expand(node));
    value.is_some_and(|value| {
        !value.secrets.is_empty() || !matches!(value.text().replace(HOLE, "").trim(), "" | "false")
    })
}

pub fn invocations(repository: &Repository, (file, step): (&SourceFile, &Node), scope: &Scope) -> Vec<Invocation> {
    let mut found = Vec::from_iter(action_of(step).and_then(|action| of_action(action, file, step, scope)));
    if let Some(run) = step.get("run") {
        let variable = |name: &str| Some(scope.variables.get(&name.to_lowercase())?.1.text());
        let commands = shell::parse(&scope.expand(run).text(), &variable);
        let at = file.location(run.offset);
        found.extend(commands.iter().filter_map(|command| of_command(command, &at)));
        let scripts = repository.scripts_of(&commands);
        let mut text = run.text().unwrap_or_default().to_owned();
        for script in scripts.into_iter().filter(|script| !script.kind.is_code()) {
            let commands = shell::parse(script.code(), &variable);
            found.extend(commands.iter().filter_map(|it| of_command(it, &script.location(it.offset as u32))));
            text += script.code();
        }
        let prompt = Given { setting: Setting::Prompt, text, location: at, is_written: true };
        found.first_mut().into_iter().zip([prompt]).for_each(|(first, prompt)| first.given.push(prompt));
    }
    for invocation in &mut found {
        let variables =
            scope.variables.values().map(|(name, value, at)| of_variable(invocation.product, name, &value.text(), at));
        invocation.given.splice(0..0, variables.flatten().collect::<Vec<_>>());
    }
    found
}

fn of_action(action: &'static Action, file: &SourceFile, step: &Node, scope: &Scope) -> Option<Invocation> {
    let (product, mut given) = (products::find(&action.product)?, Vec::new());
    let at = file.location(step.get("uses")?.offset);
    for grant in &action.grants {
        let may_be_set = |input: &String| {
            step.get("with")
                .and_then(|with| with.get(input))
                .is_some_and(|node| !matches!(&*scope.expand(node).text(), "" | "false"))
        };
        if grant.unless.iter().all(|input| !is_set(step, input, scope)) || grant.or_when.iter().any(may_be_set) {
            let own =
                |setting, text: &String| Given { setting, text: text.clone(), location: at.clone(), is_written: false };
            given.extend(
                grant.mode.iter().map(|mode| own(Setting::Mode, mode)).chain([own(Setting::Allow, &grant.allow)]),
            );
        }
    }
    for (input, setting) in &action.inputs {
        let Some(node) = step.get("with").and_then(|with| with.get(input)) else { continue };
        let (text, location) = (scope.expand(node).text().replace(OUTSIDER, ""), file.location(node.offset));
        match setting {
            Setting::Arguments => given.extend(of_words(product, &words_of(&text), &location)),
            // What is written stays the same whatever its expressions give.
            Setting::Prompt => {
                let text = if text.contains(HOLE) { node.text().unwrap_or_default().to_owned() } else { text };
                given.push(Given { setting: *setting, text, location, is_written: true });
            }
            _ => given.push(Given { setting: *setting, text, location, is_written: true }),
        }
    }
    Some(Invocation { product, action: Some(action), checks_writers: action.checks_writers, given })
}

/// Arguments as a list in JSON, or as a shell would quote them. No shell runs them, so brackets are plain text.
fn words_of(text: &str) -> Vec<String> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#')).collect::<Vec<_>>().join("\n");
    let words = serde_json::from_str(text).ok().or_else(|| shlex::split(&lines));
    let words: Vec<String> = words.unwrap_or_else(|| lines.split_whitespace().map(str::to_owned).collect());
    words
        .into_iter()
        .map(|word| {
            if word.replace(HOLE, "").is_empty() {
                word.replacen(HOLE, &format!("{MANY_WORDS}{HOLE}"), 1)
            } else {
                word
            }
        })
        .collect()
}

fn of_command(command: &Command, at: &Location) -> Option<Invocation> {
    let product_named = |word: &str| {
        let name = word.rfind('@').filter(|at| *at > 0).map_or(word, |at| &word[..at]);
        let is_it = |program: &String| program == name || (program == file_name(name) && !name.starts_with('@'));
        products::all().iter().find(|product| product.command.programs.iter().any(is_it))
    };
    let (index, product) =
        command.programs().iter().enumerate().find_map(|(index, word)| Some((index, product_named(word)?)))?;
    let (line, words) = (&product.command, &command.words[index + 1..]);
    let names = || words.iter().map(|word| word.split('=').next().unwrap_or(word));
    let is_told_to = names().any(|name| line.runs_with.matches(name) || line.switches.contains_key(name));
    // After a launcher, the name may be only an argument of another program.
    let runs_bare = line.runs_bare && command.launched().len() == words.len() + 1;
    let runs = match words.first() {
        Some(first) if line.idle.matches(first) || names().any(|name| name == "--help") => false,
        Some(_) => is_told_to || runs_bare,
        None => runs_bare && (command.piped_from.is_some() || command.input.is_some()),
    };
    let variables = command.variables.iter().filter_map(|(name, value)| of_variable(product, name, value, at));
    runs.then(|| Invocation {
        product,
        action: None,
        checks_writers: words.first().is_some_and(|first| Some(first) == line.checks_writers_with.as_ref()),
        given: variables.chain(of_words(product, words, at)).collect(),
    })
}

fn of_variable(product: &Product, name: &str, value: &str, at: &Location) -> Option<Given> {
    let switch = product.command.switches.get(name).filter(|_| !matches!(value, "" | "false" | "0"));
    let (setting, text) =
        switch.map(|mode| (Setting::Mode, &**mode)).or(product.command.variables.get(name).map(|it| (*it, value)))?;
    Some(Given { setting, text: text.to_owned(), location: at.clone(), is_written: true })
}

fn of_words(product: &Product, words: &[String], at: &Location) -> Vec<Given> {
    let (mut given, mut words) = (Vec::new(), words.iter().peekable());
    let mut add = |setting, text: &str| {
        given.push(Given { setting, text: text.to_owned(), location: at.clone(), is_written: true })
    };
    let mut follows_option = false;
    while let Some(word) = words.next() {
        let (name, attached) = word.split_once('=').map_or((&**word, None), |(name, value)| (name, Some(value)));
        match (product.command.switches.get(name), product.command.options.get(name)) {
            (Some(mode), _) => add(Setting::Mode, mode),
            (_, Some(setting @ (Setting::Allow | Setting::Deny | Setting::Only))) => {
                // An unquoted rule with a space in it is several words.
                let values = std::iter::from_fn(|| words.next_if(|word| !word.starts_with('-') && attached.is_none()));
                add(*setting, &attached.into_iter().chain(values.map(String::as_str)).collect::<Vec<_>>().join(" "));
            }
            (_, Some(setting)) => {
                add(*setting, attached.or_else(|| words.next().map(String::as_str)).unwrap_or_default())
            }
            _ if word.starts_with(MANY_WORDS) && !follows_option => add(Setting::Arguments, word),
            _ => {}
        }
        follows_option = word.starts_with('-')
            && !product.command.switches.contains_key(name)
            && !product.command.options.contains_key(name);
    }
    given
}
