//! Calls, and the functions that need the evaluator. Only scanned files are ever read.

use super::{Evaluated, Evaluator, Frame, Invalid, WEIGHT_READ_PER_STEP, beyond_limits, collections, strings};
use crate::base::paths::join_inside;
use crate::discover::terraform::syntax::{self, Expr};
use crate::discover::terraform::value::{BYTES_PER_WEIGHT, MAX_WEIGHT, Origin, Value};

/// For compiling a regular expression or a glob.
const PATTERN_STEPS: usize = 250;
const LONGEST_SEARCHED_TEXT: usize = 1 << 16;

/// The steps that a call may take before its result is weighed. `None` if it is not to be tried.
fn cost(function: &str, values: &[Value]) -> Option<usize> {
    let weight: usize = values.iter().map(Value::weight).sum();
    let search = |pattern: &Value, text: &Value| {
        let length = text.weight();
        // A search may read to the end of the text for each of its matches.
        let steps = PATTERN_STEPS * text.template_parts().len()
            + length * (pattern.weight() * BYTES_PER_WEIGHT + length / WEIGHT_READ_PER_STEP);
        (length <= LONGEST_SEARCHED_TEXT / BYTES_PER_WEIGHT).then_some(steps)
    };
    let more = match (function, values) {
        ("regex" | "regexall", [pattern, text]) => search(pattern, text)?,
        ("replace", [text, from, _]) if from.text().and_then(strings::between_slashes).is_some() => search(from, text)?,
        ("fileset", _) => PATTERN_STEPS,
        ("contains" | "index", [list, wanted]) => list.weight() * (wanted.weight() / WEIGHT_READ_PER_STEP),
        ("setsubtract" | "setintersection" | "setproduct", _) => weight * (values.len() / WEIGHT_READ_PER_STEP),
        _ => 0,
    };
    Some(weight + more)
}

impl Evaluator<'_> {
    pub(super) fn call(
        &mut self,
        function: &str,
        arguments: &[Expr],
        spreads_last: bool,
        frame: &mut Frame,
    ) -> Evaluated {
        let function = function.strip_prefix("core::").unwrap_or(function);
        match (function, arguments) {
            ("try", _) => {
                return arguments.iter().find_map(|attempt| self.evaluate(attempt, frame).ok()).ok_or(Invalid);
            }
            ("can", [attempt]) => {
                return Ok(match self.evaluate(attempt, frame) {
                    Ok(value) if value.is_unknown() && value.is_given().is_none() => Value::opaque(value.cause()),
                    result => Value::Bool(result.is_ok()),
                });
            }
            _ => {}
        }
        let mut values = self.all(arguments, frame)?;
        if spreads_last && let Some(last) = values.pop() {
            let spread = collections::members(&last)?.into_iter().map(|(_, item)| item);
            // How many arguments there are is unknown, so each may be absent.
            values.extend(
                spread.map(|item| if last.is_unknown() { Value::one_of(&last, vec![item, Value::Null]) } else { item }),
            );
        }
        if let ("lookup", [map, key, default @ ..]) = (function, values.as_slice()) {
            return self.select(map, key).or_else(|Invalid| default.first().cloned().ok_or(Invalid));
        }
        if matches!(function, "merge" | "keys" | "values") {
            for value in &mut values {
                if let Value::Instance(address) = value {
                    *value = self.spread(&address.clone());
                }
            }
        }
        let result = match function {
            "length" => collections::call(function, &values),
            _ if cost(function, &values).is_some_and(|steps| self.budget.spend(steps)) => self
                .with_files(function, &values, frame)
                .or_else(|| strings::call(function, &values))
                .or_else(|| collections::call(function, &values)),
            _ => None,
        };
        let value = result.unwrap_or_else(|| {
            let label =
                values.iter().find(|value| !value.is_known()).map_or_else(|| format!("{function}()"), Value::cause);
            Ok(Value::unknown(label, Origin::Derived, values))
        })?;
        self.budget.spend(if value.is_too_large() { MAX_WEIGHT } else { value.weight() });
        Ok(value)
    }

    /// A path as Terraform reads it, which is from the root module.
    fn scanned_path(&self, path: &Value) -> Option<String> {
        join_inside(&self.scopes[0].module.folder, path.text()?)
    }

    pub(super) fn file(&mut self, path: &Value) -> Value {
        match self.scanned_path(path).and_then(|path| self.files.get(&path)) {
            Some(file) if self.budget.spend(file.code().len() / BYTES_PER_WEIGHT) => file.code().into(),
            Some(_) => beyond_limits(),
            None => {
                let name = path.shown();
                let name = join_inside("", &name).unwrap_or(name);
                Value::unknown(format!("the unscanned file {name}"), Origin::Derived, vec![path.clone()])
            }
        }
    }

    fn with_files(&mut self, function: &str, values: &[Value], frame: &Frame) -> Option<Evaluated> {
        Some(Ok(match (function, values) {
            ("file", [path]) => self.file(path),
            ("templatefile", [path, variables]) => {
                let text = self.file(path);
                return Some(if text.is_unknown() { Ok(text) } else { self.render(&text, variables, frame)? });
            }
            ("templatestring", [text, variables]) => return self.render(text, variables, frame),
            // A file that was not scanned may still exist.
            ("fileexists", [path]) => self.files.get(&self.scanned_path(path)?).map(|_| Value::Bool(true))?,
            ("fileset", [folder, pattern]) => {
                let folder = self.scanned_path(folder)?;
                let glob = globset::GlobBuilder::new(pattern.text()?).literal_separator(true).build().ok()?;
                let glob = globset::GlobSet::builder().add(glob).build().ok()?;
                let files = self.files.under(&folder);
                self.budget.spend(files.len());
                let names = files.iter().map(|file| file.path[folder.len()..].trim_start_matches('/'));
                let found: Vec<Value> = names.filter(|name| glob.is_match(name)).map(Value::from).collect();
                (!found.is_empty()).then(|| Value::set(found))?
            }
            _ => return None,
        }))
    }

    fn render(&mut self, text: &Value, variables: &Value, frame: &Frame) -> Option<Evaluated> {
        self.budget.spend(text.weight());
        let template = syntax::template(text.text().filter(|_| !variables.is_unknown())?)?;
        Some(self.evaluate(&template, &mut Frame { scope: frame.scope, bindings: variables.entries() }))
    }
}
