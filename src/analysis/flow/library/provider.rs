//! Calls to a model through the project's own provider classes, of which only the interface is known.

use crate::analysis::flow::domain::{Args, EventKind, FileSpan, ModelCall, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::flow::language::class::is_abstract;

impl<'a> Interpreter<'a> {
    /// A method of a provider that is given both messages and tools is a model call, whichever provider it is.
    pub fn call_provider(
        &mut self,
        receiver: Value<'a>,
        name: &'a str,
        args: Args<'a>,
        site: FileSpan,
    ) -> Option<Value<'a>> {
        let options =
            args.at(0).and_then(Value::object).filter(|id| !self.is_python(site.file) && self.object(*id).is_table());
        let given = |key| args.keyword(key).or_else(|| self.object(options?).field(key));
        let (tools, messages, model) = (given("tools")?, given("messages")?, given("model"));
        let is_forbidden = given("tool_choice").or(given("toolChoice")).and_then(Value::constant) == Some("none");
        let class = receiver.object().filter(|id| self.object(*id).is_assumed).and_then(|id| self.class_of(id));
        let is_interface = match class {
            Some(class) => {
                let is_own =
                    self.heap.frame(self.active.frame).receiver.is_some_and(|own| own.object() == receiver.object());
                let ancestry = self.ancestry(class);
                !is_own
                    && ancestry.iter().any(|id| self.object(*id).fields.iter().any(|field| is_abstract(field.value)))
            }
            None => receiver.gap().is_some_and(|gap| gap.package.is_none()),
        };
        if !is_interface || tools.alternatives().all(Value::is_scalar) {
            return None;
        }
        let mut settings = self.model_settings(None, model, None);
        settings.instructions = self.observe_prompt(&[messages], &[], settings.is_local, name, site);
        self.start_turn();
        let output = self.new_output(None, name, site);
        let call = ModelCall {
            source: output.flows[0].source,
            tools: if is_forbidden { &[] } else { std::slice::from_ref(self.arena.alloc(tools)) },
            settings,
            framework: None,
            library: None,
            in_loop: self.ctx.in_open_loop,
            in_turns: self.ctx.in_turns,
            is_forced: false,
            made: None,
        };
        self.log(EventKind::ModelCall(self.arena.alloc(call)), site);
        Some(output)
    }
}
