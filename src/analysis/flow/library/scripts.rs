//! A model's text that is put in a file, which a later command runs.

use super::effects::is_interpreter;
use crate::analysis::flow::domain::{LibraryUse, Taint, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::analysis::libraries::CallModel;
use crate::base::paths::file_name;
use crate::base::source::HOLE;
use crate::model::facts::Destination;

impl<'a> Interpreter<'a> {
    pub fn note_content(&mut self, call: LibraryUse<'a>, spec: &'a CallModel) {
        let content = self.select(call, &spec.content);
        let content = Value::tainted(self.taint_of_all(content));
        if content.is_from_model() {
            let path = self.selected(call, &spec.file).unwrap_or_default();
            let flows = self.step(content, call.site).flows;
            for path in self.spellings(path) {
                self.stack.history.written.push((path, flows));
            }
        }
    }

    /// Reports the text of the file that a command gives to an interpreter, and returns what that text carries.
    pub fn observe_script(&mut self, call: LibraryUse<'a>, words: &[Value<'a>]) -> &'a [Taint<'a>] {
        if self.stack.history.written.is_empty() {
            return &[];
        }
        let line: Vec<&str> =
            words.iter().filter_map(|word| self.spellings(*word).pop()).flat_map(str::split_whitespace).collect();
        // What follows such a flag is the code itself.
        if line.iter().any(|word| matches!(*word, "-c" | "/c" | "-e" | "-Command")) {
            return &[];
        }
        let mut operands = line.iter().map(|word| word.trim_matches(['"', '\''])).filter(|word| !word.starts_with('-'));
        let (Some(program), Some(script)) = (operands.next(), operands.find(|word| *word != "run")) else { return &[] };
        let is_named = script.chars().any(|letter| letter != HOLE);
        let mut run = &[][..];
        for (path, flows) in self.stack.history.written.clone() {
            let flows = match (is_interpreter(program), is_named) {
                _ if file_name(path) != file_name(script) => continue,
                (true, true) => flows,
                (false, _) if !is_named || !program.ends_with(HOLE) => continue,
                _ => self.uncertain(Value::tainted(flows)).flows,
            };
            run = self.merge_taint(run, flows);
        }
        self.observe(run, &Destination::Code, call.callee.text, call.site);
        run
    }
}
