//! One tool: what is known of it before it is run, and running it.

use super::explore::Explorer;
use super::holdings::{Held, Holdings};
use super::parameters;
use crate::facts::{Effect, Reach, ToolFacts};
use crate::flow::{Cap, Closure, Kind, Path, Site, Value};
use crate::libraries::{LibraryFile, ToolRow};
use crate::vocabulary::{Capability, PermissionTag, ToolKind};

#[derive(Clone)]
pub struct ToolSpec<'a> {
    pub name: &'a str,
    pub symbol: Option<&'a str>,
    pub site: Site,
    pub kind: ToolKind,
    pub description: Option<&'a str>,
    pub schema: Option<Value<'a>>,
    pub function: Option<Value<'a>>,
    /// The object or function that a declaration was made from.
    pub origin: Option<Value<'a>>,
    pub ready_made: Vec<ReadyMade<'a>>,
    /// The tools that this one runs.
    pub nested: Vec<Self>,
    pub is_resolved: bool,
    pub approval: Option<Site>,
    /// The amounts above which a person is asked.
    pub threshold: &'a [&'a Cap<'a>],
}

/// What a library's own tool does.
#[derive(Clone, Copy)]
pub struct ReadyMade<'a> {
    pub effects: &'a [Capability],
    pub tags: &'a [PermissionTag],
    pub integration: Option<&'static str>,
    pub sandboxed: bool,
}

impl<'a> ReadyMade<'a> {
    pub fn of((file, row): (&'a LibraryFile, &'a ToolRow)) -> Self {
        let integration = row.integration.or(file.integration).filter(|_| !row.effect.is_empty());
        Self {
            effects: &row.effect,
            tags: &row.tags,
            integration: integration.map(|integration| integration.0),
            sandboxed: row.sandboxed,
        }
    }

    pub fn add_to(&self, reach: &mut Reach, place: &crate::source::Place) {
        for capability in self.effects {
            let tags = self.tags.iter().copied().collect();
            reach.add_effect(Effect {
                tags,
                sandboxed: self.sandboxed,
                ..Effect::new(*capability, vec![place.clone()])
            });
        }
        if let Some(integration) = self.integration {
            reach.integrations.entry(integration.to_owned()).or_default().insert(place.clone());
        }
    }
}

impl<'a> ToolSpec<'a> {
    pub fn new(name: &'a str, kind: ToolKind, site: Site) -> Self {
        Self {
            name,
            symbol: None,
            site,
            kind,
            description: None,
            schema: None,
            function: None,
            origin: None,
            ready_made: Vec::new(),
            nested: Vec::new(),
            is_resolved: true,
            approval: None,
            threshold: &[],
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

impl<'a> Explorer<'a> {
    /// A tool as it is declared, with no effects but those that its library gives it.
    pub(super) fn declared_facts(&mut self, tool: &ToolSpec<'a>) -> ToolFacts {
        let mut facts = ToolFacts::new(tool.name, tool.kind, self.machine.place(tool.site));
        facts.symbol = tool.symbol.filter(|symbol| *symbol != tool.name).map(str::to_owned);
        facts.description = tool.description.map(str::to_owned);
        facts.resolved = tool.is_resolved;
        let listed = tool.schema.and_then(|schema| parameters::of_schema(&mut self.machine, schema));
        let listed = listed.or_else(|| Some(parameters::of_function(&mut self.machine, tool.closures().next()?)));
        facts.params = listed
            .into_iter()
            .flatten()
            .map(|parameter| (parameter.name.to_owned(), parameter.type_name.map(str::to_owned)))
            .collect();
        tool.ready_made.iter().for_each(|ready_made| ready_made.add_to(&mut facts.reach, &facts.place));
        for inner in &tool.nested {
            facts.reach.merge(self.declared_facts(inner).reach);
            facts.reach.merge(self.run_tool(inner, false));
        }
        facts
    }

    /// What a tool's own code does when a model calls it.
    pub(super) fn run_tool(&mut self, tool: &ToolSpec<'a>, is_presumed: bool) -> Reach {
        let Some(function) = tool.function else { return Reach::default() };
        let identity = (function.kind.digest(), tool.site);
        if let Some(reach) = self.described.get(&identity) {
            return reach.clone();
        }
        let mut reach = Reach::default();
        for each in function.alternatives().filter(|each| matches!(each.kind, Kind::Function(_) | Kind::Library(..))) {
            let site = if let Kind::Function(closure) = each.kind { closure.original().site() } else { tool.site };
            // A tool may hold a loop that offers that same tool.
            if self.tools_in_progress.contains(&site) {
                continue;
            }
            self.machine.covered.insert(site);
            let ((), trace) = self.machine.run_tool(site, |machine| {
                let schema = tool.schema.and_then(|schema| parameters::of_schema(machine, schema));
                machine.path = match tool.approval {
                    Some(site) => Path::approved_at(site, machine.arena),
                    None => Path::capped(tool.threshold, machine.arena),
                };
                let args = parameters::model_arguments(machine, each, schema.as_deref(), site, is_presumed);
                machine.call(each, args, site);
            });
            reach.merge(self.reach(&trace, None, None));
            self.tools_in_progress.push(site);
            self.read_entry(&trace, None);
            self.tools_in_progress.pop();
        }
        self.described.insert(identity, reach.clone());
        reach
    }

    pub(super) fn run_unbound(&mut self, tool: Value<'a>, is_presumed: bool) {
        let mut holdings = Holdings::new(Site { file: self.machine.root, ..Site::default() }, None);
        match tool.object().filter(|id| is_presumed && self.machine.class_of(*id).is_some()) {
            Some(instance) => holdings.tools.push(self.own_tool(instance)),
            None => self.gather(tool, Held::default(), &mut holdings),
        }
        for tool in &holdings.tools {
            self.run_tool(tool, is_presumed);
        }
        for dispatcher in holdings
            .dispatchers
            .into_iter()
            .filter(|_| tool.object().is_some_and(|id| !self.machine.is_owned(id)))
            .collect::<Vec<_>>()
        {
            self.run_dispatcher(dispatcher);
        }
    }
}
