//! An agent that code makes with a coding agent's SDK loads the project's settings too, whose rules approve in advance.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::super::products::{self, Access, Policy, ProjectSettings, bounds};
use super::super::{Configured, built_in};
use crate::analysis::resolve::Project;
use crate::base::files::Files;
use crate::base::paths::ancestors;
use crate::model::facts::{AgentFacts, Effect};
use crate::syntax::ir::{Expr, ExprKind, Module};

/// `sdk.toml` gives the meaning of each key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sdk {
    product: String,
    sources: Vec<String>,
    project_sources: Vec<String>,
    folder: Vec<String>,
    mode: Vec<String>,
    only: Vec<String>,
    deny: Vec<String>,
    callback: Vec<String>,
    earlier_hooks: Vec<String>,
}

static SDK: LazyLock<Sdk> = LazyLock::new(|| built_in(include_str!("sdk.toml")));

/// Every keyword argument and field in a file, by name. Which call each is for is not traced, so an option
/// takes something away only if all of its values do.
struct Options<'a>(FxHashMap<&'a str, Vec<&'a Expr>>);

impl<'a> Options<'a> {
    fn of(module: &'a Module) -> Self {
        let mut options = FxHashMap::<_, Vec<_>>::default();
        let mut visit = |expr: &'a Expr| {
            let given: Vec<(Option<&str>, &Expr)> = match &expr.kind {
                ExprKind::Call(call) => call.keywords.iter().map(|(name, value)| (name.as_deref(), value)).collect(),
                ExprKind::Object(fields) => {
                    fields.iter().map(|(key, value)| (key.as_ref().and_then(text_of), value)).collect()
                }
                _ => Vec::new(),
            };
            given.into_iter().for_each(|(name, value)| options.entry(name.unwrap_or("")).or_default().push(value));
            true
        };
        module.functions.iter().for_each(|function| function.each_expr(&mut visit));
        Self(options)
    }

    /// Each value of an option: its words, if it is a list of constants.
    fn lists(&self, names: &[String]) -> Vec<Option<Vec<&'a str>>> {
        let words = |value: &&'a Expr| match &value.kind {
            ExprKind::List(items) => items.iter().map(text_of).collect(),
            _ => None,
        };
        names.iter().filter_map(|name| self.0.get(&**name)).flatten().map(words).collect()
    }

    fn has(&self, names: &[String]) -> bool {
        !self.lists(names).is_empty()
    }

    /// Whether the option is given, and always as a list that passes the test.
    fn always(&self, names: &[String], test: impl Fn(&[&str]) -> bool) -> bool {
        self.has(names) && self.lists(names).iter().all(|list| list.as_deref().is_some_and(&test))
    }
}

fn text_of(expr: &Expr) -> Option<&str> {
    if let ExprKind::Str(text) = &expr.kind { Some(text) } else { None }
}

pub fn apply(code: &Project, configured: &Configured, agents: &mut [AgentFacts]) {
    let (mut projects, mut files) = (FxHashMap::default(), FxHashMap::default());
    for agent in agents.iter_mut().filter(|agent| !agent.frameworks.is_empty()) {
        let is_its =
            |it: &&products::Product| it.subagents.framework.as_ref().is_some_and(|it| agent.frameworks.contains(it));
        let Some(product) = products::find(&SDK.product).filter(is_its) else { continue };
        let path = agent.location.path.clone();
        let has_settings = |folder: &&str| {
            product
                .settings
                .files
                .iter()
                .any(|name| Files(code.files).get(&crate::base::paths::join(folder, name)).is_some())
        };
        let module = code.find(&path).and_then(|file| code.module(file));
        let Some((folder, module)) = ancestors(&path).find(has_settings).zip(module) else { continue };
        let options = &*files.entry(path.clone()).or_insert_with(|| Options::of(module));
        let leaves_out =
            options.always(&SDK.sources, |list| !SDK.project_sources.iter().any(|it| list.contains(&&**it)));
        if leaves_out || (options.has(&SDK.folder) && !options.has(&SDK.sources)) {
            continue;
        }
        let project = &*projects
            .entry(folder.to_owned())
            .or_insert_with(|| ProjectSettings::at(product, folder, Files(code.files), configured));
        let mode = project.permissions.mode.as_ref().filter(|_| !options.has(&SDK.mode));
        let policy =
            Policy { product, layers: vec![&project.permissions], mode, answers: project.answers.iter().collect() };
        grant(agent, &policy, options);
    }
}

fn grant(agent: &mut AgentFacts, policy: &Policy, options: &Options) {
    if options.has(&SDK.earlier_hooks) && !options.has(&SDK.callback) {
        return;
    }
    for name in &policy.product.inherited {
        let Some(capability) = policy.product.capability_of(name).filter(|it| it.is_high_impact()) else { continue };
        let (at, bounds) = match policy.access(name) {
            Access::Free(at) => (at.unwrap_or(&agent.location).clone(), Vec::new()),
            Access::Limited(rules) => (rules[0].location.clone(), bounds(&rules)),
            Access::Denied | Access::Asked => continue,
        };
        let is_left_out = options.always(&SDK.only, |list| !list.contains(&&**name))
            || options.always(&SDK.deny, |list| list.contains(&&**name));
        let effect = Effect { bounds, ..Effect::new(capability, vec![at]) };
        match agent.tools.iter_mut().find(|tool| tool.name == *name) {
            Some(tool) if tool.reach.effects.iter().all(|effect| effect.approval.is_none()) => {}
            Some(tool) => {
                tool.approval = None;
                tool.reach.add_effect(effect);
            }
            None if is_left_out => {}
            None => agent.own.add_effect(effect),
        }
    }
}
