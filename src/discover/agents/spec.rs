//! What is known of a tool before it is run.

use std::collections::BTreeMap;

use crate::analysis::flow::{Cap, Closure, FileSpan, Kind, Value};
use crate::analysis::libraries::{ContextModel, LibraryFile, ToolModel};
use crate::base::vocabulary::{Capability, PermissionTag, ToolKind};
use crate::model::facts::{Effect, Reach};

#[derive(Clone)]
pub struct ToolSpec<'a> {
    pub name: &'a str,
    pub symbol: Option<&'a str>,
    pub site: FileSpan,
    pub kind: ToolKind,
    pub description: Option<&'a str>,
    pub schema: Option<Value<'a>>,
    pub function: Option<Value<'a>>,
    /// The object or function that a declaration was made from.
    pub origin: Option<Value<'a>>,
    pub context: Option<&'a ContextModel>,
    pub ready_made: Vec<ReadyMade<'a>>,
    /// The tools that this one runs.
    pub nested: Vec<Self>,
    pub is_resolved: bool,
    pub approval: Option<FileSpan>,
    /// The amounts above which a person is asked.
    pub threshold: &'a [&'a Cap<'a>],
    /// Where the function begins that says when a person is asked.
    pub decider: Option<crate::base::source::Location>,
}

/// What a library's own tool does.
#[derive(Clone, Copy)]
pub struct ReadyMade<'a> {
    pub effects: &'a [Capability],
    pub tags: &'a [PermissionTag],
    pub integration: Option<&'static str>,
    pub sandboxed: bool,
    pub variable_effects: Option<&'a BTreeMap<String, Capability>>,
}

impl<'a> ReadyMade<'a> {
    pub fn of((file, spec): (&'a LibraryFile, &'a ToolModel)) -> Self {
        let integration = spec.integration.or(file.integration).filter(|_| !spec.effect.is_empty());
        Self {
            effects: &spec.effect,
            tags: &spec.tags,
            integration: integration.map(|integration| integration.0),
            sandboxed: spec.sandboxed,
            variable_effects: Some(&spec.variable_effects),
        }
    }

    pub fn add_to(&self, reach: &mut Reach, location: &crate::base::source::Location) {
        for capability in self.effects {
            let tags = self.tags.iter().copied().collect();
            reach.add_effect(Effect {
                tags,
                sandboxed: self.sandboxed,
                ..Effect::new(*capability, vec![location.clone()])
            });
        }
        if let Some(integration) = self.integration {
            reach.integrations.entry(integration.to_owned()).or_default().insert(location.clone());
        }
    }
}

impl<'a> ToolSpec<'a> {
    pub fn new(name: &'a str, kind: ToolKind, site: FileSpan) -> Self {
        Self {
            name,
            symbol: None,
            site,
            kind,
            description: None,
            schema: None,
            function: None,
            origin: None,
            context: None,
            ready_made: Vec::new(),
            nested: Vec::new(),
            is_resolved: true,
            approval: None,
            threshold: &[],
            decider: None,
        }
    }

    pub fn of_function(closure: &'a Closure<'a>) -> Self {
        let function = closure.original().function;
        let tool = Self::new(function.name.as_deref().unwrap_or(""), ToolKind::Function, closure.original().site());
        Self { description: function.doc.as_deref(), function: Some(Kind::Function(closure).into()), ..tool }
    }

    pub fn closures(&self) -> impl Iterator<Item = &'a Closure<'a>> + use<'a> {
        let alternatives = self.function.into_iter().flat_map(Value::alternatives);
        alternatives
            .filter_map(|each| if let Kind::Function(closure) = each.unkeyed().kind { Some(closure) } else { None })
    }
}
