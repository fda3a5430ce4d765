//! Dependency injection: what a framework gives a parameter.

use crate::analysis::flow::domain::{FileSpan, Kind, ObjectId, ObjectKind, Value};
use crate::analysis::flow::heap::GLOBALS;
use crate::analysis::flow::interpreter::Interpreter;

const PROVIDERS_BY_TOKEN: &str = " providers";

impl<'a> Interpreter<'a> {
    pub fn injects(&self, value: Value<'a>) -> bool {
        let made = value.object().and_then(|id| self.object(id).library);
        made.is_some_and(|made| made.callee.calls().any(|(_, spec)| !spec.injects.is_empty()))
    }

    /// What a default such as `Depends(f)` or `@Inject(TOKEN)` stands for.
    pub fn injected(&mut self, default: Value<'a>) -> Option<Value<'a>> {
        let made = self.object(default.object()?).library.filter(|_| self.injects(default))?;
        let token = self.models(made).into_iter().find_map(|(_, spec)| self.selected(made, &spec.injects));
        Some(token.map_or(self.unknown_value(made.site), |token| {
            self.muted(|interpreter| interpreter.provided(token, made.site))
        }))
    }

    /// Keeps the providers that a module lists, by their tokens.
    pub fn provide(&mut self, providers: Value<'a>) {
        let table = self.hidden(GLOBALS, PROVIDERS_BY_TOKEN, ObjectKind::Table);
        for provider in self.items(providers).into_iter().flat_map(Value::objects) {
            let token = self.object(provider).field("provide").filter(|_| self.object(provider).is_table());
            for name in token.and_then(|token| self.key_names(token)).unwrap_or_default() {
                self.store(table, name, Kind::Object(provider).into());
            }
        }
    }

    pub fn provided(&mut self, token: Value<'a>, site: FileSpan) -> Value<'a> {
        self.nested(site, |interpreter| {
            interpreter.map_alternatives(token, |interpreter, token| {
                let table = interpreter.hidden(GLOBALS, PROVIDERS_BY_TOKEN, ObjectKind::Table);
                let name = interpreter.key_names(token).and_then(|mut names| names.pop());
                match (name.and_then(|name| interpreter.contents(table).field(name)), token.kind) {
                    (Some(providers), _) => interpreter
                        .map_alternatives(providers, |interpreter, each| interpreter.run_provider(each, site)),
                    (None, Kind::Object(class)) if interpreter.class_definition(class).is_some() => {
                        Kind::Object(interpreter.assume(class)).into()
                    }
                    (None, Kind::Function(_) | Kind::Partial(_)) => {
                        let made = interpreter.call(token, interpreter.any_args(interpreter.unknown_value(site)), site);
                        let is_generator = made.object().is_some_and(|id| interpreter.object(id).generator.is_some());
                        if is_generator { interpreter.enter(made, site) } else { made }
                    }
                    _ => interpreter.unknown_value(site),
                }
            })
        })
    }

    /// What a container supplies for a class, other than its own or a subclass's instances.
    pub fn stand_ins(&mut self, class: ObjectId) -> Vec<Value<'a>> {
        let site = self.object(class).site;
        if self.is_python(site.file) || !self.class_definition(class).is_some_and(|class| self.is_token(&class.name)) {
            return Vec::new();
        }
        let mut supplied = Value::UNSET;
        self.loading(|interpreter| supplied = interpreter.provided(Kind::Object(class).into(), site));
        let others =
            supplied.objects().filter(|id| self.class_of(*id).is_none_or(|own| !self.ancestry(own).contains(&class)));
        others.map(|id| Kind::Object(id).into()).collect()
    }

    fn run_provider(&mut self, provider: Value<'a>, site: FileSpan) -> Value<'a> {
        let field = |interpreter: &Self, name| interpreter.object(provider.object()?).field(name);
        if let Some(factory) = field(self, "useFactory") {
            let tokens = field(self, "inject").map(|tokens| self.items(tokens)).unwrap_or_default();
            let given: Vec<Value> = tokens.into_iter().map(|token| self.provided(token, site)).collect();
            return self.call(factory, self.args(&given), site);
        }
        let class = field(self, "useClass").and_then(Value::object).filter(|id| self.class_definition(*id).is_some());
        let made = class.map(|class| Kind::Object(self.assume(class)).into()).or(field(self, "useValue"));
        made.or_else(|| Some(self.provided(field(self, "useExisting")?, site)))
            .unwrap_or_else(|| self.unknown_value(site))
    }
}
