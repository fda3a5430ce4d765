//! Building text.

use crate::analysis::flow::domain::{Args, FIXED, Few, FileSpan, Kind, Object, Taint, Value, form, sanitized};
use crate::analysis::flow::interpreter::Interpreter;
use crate::base::source::HOLE;
use crate::model::facts::Provenance;
use crate::syntax::ir::Operator;

const UNKNOWN_TEXT: &str = "\u{1}";
pub const FIXED_TEXT: &str = "\u{1}\u{2}";
/// Longer text keeps its beginning, and the rest is unknown.
const MAX_TEXT: usize = 8_000;
/// Room for most text, so that building it does not move it.
const USUAL_TEXT: usize = 256;
const MAX_SPELLINGS: usize = 8;

impl<'a> Interpreter<'a> {
    /// Each way that a value may read as text.
    pub fn spellings(&mut self, value: Value<'a>) -> Few<&'a str> {
        self.marked_spellings(value).into_iter().map(|text| self.unmarked(text)).collect()
    }

    pub fn spelling(&mut self, value: Value<'a>) -> &'a str {
        let text = self.marked_spelling(value);
        self.unmarked(text)
    }

    fn unmarked(&self, text: &'a str) -> &'a str {
        if text.contains(FIXED) {
            self.arena.alloc_str(&text.replace(FIXED, "").replace("\u{1}\u{1}", UNKNOWN_TEXT))
        } else {
            text
        }
    }

    fn marked_spellings(&mut self, value: Value<'a>) -> Few<&'a str> {
        let mut spellings: Few<&str> = value
            .alternatives()
            .filter(|each| !matches!(each.kind, Kind::None))
            .map(|each| self.marked_spelling(each))
            .collect();
        spellings.sort_unstable();
        spellings.dedup();
        if spellings.is_empty() || spellings.len() > MAX_SPELLINGS {
            Few::from_slice(&[any_of(&spellings)])
        } else {
            spellings
        }
    }

    /// The text, in which [`FIXED`] marks the holes that the program fills.
    pub fn marked_spelling(&mut self, value: Value<'a>) -> &'a str {
        match value.kind {
            Kind::Str(text) => text,
            Kind::Number(number) => self.arena.alloc_str(&number.to_string()),
            Kind::Numeric => FIXED_TEXT,
            Kind::Declared(..) if self.is_inert(value) => FIXED_TEXT,
            _ if !value.flows.is_empty()
                && value.flows.iter().all(|flow| {
                    flow.source.provenance == Provenance::Environment || flow.sanitized == sanitized::ALL
                })
                && value.object().is_none_or(|id| {
                    self.object(id).library.is_some_and(|made| {
                        made.callee.has_models() && made.callee.calls().all(|(_, spec)| spec.path_step.is_empty())
                    })
                }) =>
            {
                FIXED_TEXT
            }
            Kind::Library(path, _)
                if matches!(path.text, "sys.executable" | "process.execPath" | "globalThis.process.execPath") =>
            {
                "python"
            }
            Kind::Library(path, Some(owner)) if path.last == "href" => self.spelling(*owner),
            Kind::Object(id) => match self.object(id).library {
                Some(made)
                    if made.callee.is_standard()
                        && matches!(made.callee.last, "join" | "resolve" | "abspath" | "absolute") =>
                {
                    let parts = made
                        .receiver
                        .filter(|_| made.args.positional.is_empty())
                        .into_iter()
                        .chain(made.args.positional.iter().copied());
                    let whole = self.file_path(&parts.collect::<Vec<_>>());
                    self.spellings(whole).pop().unwrap_or(UNKNOWN_TEXT)
                }
                Some(made) if matches!(made.callee.last, "URL" | "Request" | "Path" | "urljoin") => {
                    let mut parts = made.args.positional.to_vec();
                    parts.retain(|part| part.object().is_none_or(|id| !self.object(id).is_table()));
                    if made.callee.last == "URL" {
                        parts.reverse();
                    }
                    let whole = self.concat(&parts);
                    self.spellings(whole).pop().unwrap_or(UNKNOWN_TEXT)
                }
                _ => UNKNOWN_TEXT,
            },
            _ => UNKNOWN_TEXT,
        }
    }

    pub fn concat(&mut self, parts: &[Value<'a>]) -> Value<'a> {
        let (mut texts, mut flows) = (Few::from_iter([String::with_capacity(USUAL_TEXT)]), &[][..]);
        for (index, part) in parts.iter().enumerate() {
            let part = &self.own_text(*part).unwrap_or(*part);
            let taint = self.taint_of(*part);
            if !taint.is_empty() {
                let is_suffixed =
                    parts.get(index + 1).and_then(|next| next.constant()).is_some_and(|next| next.starts_with('.'));
                let may_be_host = !is_suffixed && texts.iter().any(|text| text.is_empty() || text.ends_with("://"));
                // Quoting does nothing for what a shell is told to run.
                let is_script = texts.iter().any(|text| text.ends_with("sh -c "));
                // Nor does it inside other quotes, which the value can end.
                let is_exposed = |flow: &Taint| match texts.iter().find_map(|text| open_quote(text)) {
                    Some('\'') => !flow.has(form::ESCAPED),
                    open => open.is_some(),
                };
                let is_below = texts.iter().any(|text| self.begins_with_folder(text, &parts[..index], flows));
                // No folder's name ends in a dot, so an extension cannot climb.
                let is_extension = texts.iter().all(|text| text.ends_with('.') && !text.ends_with("/."));
                let is_whole = index == 0 && parts[1..].iter().all(|next| next.constant() == Some("/"));
                let placed = |flow: Taint<'a>| {
                    let is_quoted = flow.sanitized & sanitized::SHELL != 0 && flow.sanitized != sanitized::ALL;
                    let is_below =
                        is_below && flow.source.provenance.is_model() && flow.sanitized & sanitized::PATH == 0;
                    let form = if is_below {
                        form::IN_FOLDER
                    } else if is_whole {
                        flow.form
                    } else {
                        0
                    };
                    let sanitized = if is_quoted && (is_script || is_exposed(&flow)) {
                        flow.sanitized & !sanitized::SHELL
                    } else {
                        flow.sanitized
                    };
                    let sanitized = if is_extension { sanitized | sanitized::PATH } else { sanitized };
                    Taint {
                        sanitized: if may_be_host { sanitized } else { sanitized | sanitized::REQUEST },
                        ..flow.derived(index).with(form)
                    }
                };
                flows = self.merge_taint(flows, self.map_taint(Value::tainted(taint), placed).flows);
            }
            let mut spellings = self.marked_spellings(*part);
            if texts.len() * spellings.len() > MAX_SPELLINGS {
                spellings = Few::from_slice(&[any_of(&spellings)]);
            }
            match spellings[..] {
                [only] => texts.iter_mut().for_each(|text| append(text, only)),
                _ => {
                    texts = texts
                        .iter()
                        .flat_map(|text| spellings.iter().map(move |spelling| (text.clone(), spelling)))
                        .map(|(mut text, spelling)| {
                            append(&mut text, spelling);
                            text
                        })
                        .collect()
                }
            }
        }
        self.budget.steps += texts.iter().map(|text| text.len() as u64 / 128).sum::<u64>();
        let texts: Few<Value> = texts.iter().map(|text| Kind::Str(self.arena.alloc_str(text)).into()).collect();
        Value { flows, ..self.join_all(texts) }
    }

    /// Text split at white space. Its first word holds only what was placed at the very start.
    pub fn words(&mut self, text: Value<'a>, site: FileSpan) -> Value<'a> {
        let leading = self.filter_taint(text.flows, |flow| flow.sanitized & sanitized::REQUEST == 0);
        let word = |(index, word): (usize, &'a str)| {
            let flows = if !word.contains(HOLE) {
                &[]
            } else if index == 0 {
                leading
            } else {
                text.flows
            };
            Value { kind: Kind::Str(word), flows }
        };
        let words = self.spelling(text).split_whitespace().enumerate().map(word).collect();
        self.list(words, site)
    }

    pub fn joined(&mut self, separator: Value<'a>, list: Value<'a>) -> Value<'a> {
        let items = if matches!(list.kind, Kind::Str(_)) { vec![list] } else { self.items(list) };
        let mut parts: Vec<Value> = items.into_iter().flat_map(|item| [item, separator]).collect();
        parts.pop();
        if list.object().is_none_or(|id| self.object(id).is_reordered || !self.object(id).is_list()) {
            parts.push(Kind::Numeric.into());
        }
        self.concat(&parts)
    }

    pub fn arithmetic(&mut self, operator: Operator, values: &[Value<'a>], site: FileSpan) -> Value<'a> {
        let first = values[0];
        if let Some(numbers) = values.iter().map(|value| value.number()).collect::<Option<Vec<f64>>>() {
            let result = numbers.into_iter().reduce(|left, right| match operator {
                Operator::Add => left + right,
                Operator::Subtract => left - right,
                Operator::Multiply => left * right,
                Operator::Divide => left / right,
                _ => f64::NAN,
            });
            // Whole and exact division are one operator here.
            return result
                .filter(|result| result.is_finite() && (operator != Operator::Divide || result.fract() == 0.0))
                .map_or(Kind::Numeric, Kind::Number)
                .into();
        }
        let any_object =
            |is: fn(&Object) -> bool| values.iter().flat_map(|value| value.objects()).any(|id| is(self.object(id)));
        let (has_list, has_table) = (any_object(|object| object.is_list()), any_object(|object| object.is_table()));
        let is_number = values.iter().any(|value| value.number().is_some() || matches!(value.kind, Kind::Numeric))
            && !values.iter().any(|value| matches!(value.kind, Kind::Str(_)));
        match operator {
            Operator::Modulo if matches!(first.kind, Kind::Str(_)) => {
                self.formatted(first, self.args(&values[1..]), '%', site)
            }
            Operator::Add if has_list && let Some(list) = self.extended_in_place(values, site) => list,
            Operator::Add | Operator::Pipe if has_list && (operator == Operator::Add || !self.is_chain(values)) => {
                let items = values.iter().flat_map(|value| self.spliced(*value)).collect();
                self.list(items, site)
            }
            Operator::Add if !is_number => self.concat(values),
            // Whatever multiplies text or a list is a number.
            Operator::Multiply if has_list => {
                let items =
                    values.iter().filter(|value| value.object().is_some()).flat_map(|list| self.items(*list)).collect();
                self.loose_list(items, site)
            }
            Operator::Multiply if matches!(first.kind, Kind::Str(_)) => self.concat(&[first, Kind::Numeric.into()]),
            Operator::Pipe
                if has_table && values.iter().all(|value| value.objects().all(|id| self.object(id).is_table())) =>
            {
                let table = self.table(site);
                values.iter().for_each(|value| self.update(table, *value));
                Kind::Object(table).into()
            }
            // Invoking a chain of runnables invokes each of them.
            Operator::Pipe => self.join_all(
                values
                    .iter()
                    .copied()
                    .filter(|value| {
                        value.object().is_none_or(|id| !self.object(id).is_table() && !self.object(id).is_list())
                    })
                    .collect::<Vec<_>>(),
            ),
            Operator::Divide if !is_number && self.is_python(site.file) && self.may_be_path(values) => {
                self.extended_path(values, site)
            }
            _ => {
                values.iter().for_each(|value| _ = self.call_special(*value, "valueOf", &[], site));
                let flows = self.taint_of_all(values.iter().copied());
                self.as_number(Value::tainted(flows))
            }
        }
    }

    /// `xs += [x]` changes the list itself. `xs += (x,)` makes a tuple, and one stands for all that it makes.
    fn extended_in_place(&mut self, operands: &[Value<'a>], site: FileSpan) -> Option<Value<'a>> {
        let (&[held, more], (_, written)) = (operands, self.source_text(site).split_once("+=")?) else { return None };
        let is_list = self.is_python(site.file) && written.trim_start().starts_with('[');
        let mut lists = held.objects().filter(|id| self.object(*id).is_list());
        let list = lists.find(|id| self.object(*id).site == site || (is_list && held.object().is_some()))?;
        let others: Vec<Value> = held.alternatives().filter(|each| each.object() != Some(list)).collect();
        for item in others.into_iter().chain([more]).flat_map(|each| self.spliced(each)).collect::<Vec<_>>() {
            self.push(list, item);
        }
        Some(Value { kind: Kind::Object(list), ..held })
    }

    /// Only a path is divided by text.
    fn may_be_path(&mut self, operands: &[Value<'a>]) -> bool {
        let first = self.force(operands[0]);
        let is_path = |each: Value| match each.kind {
            Kind::Library(path, _) => path.text.starts_with("pathlib."),
            _ => each
                .object()
                .and_then(|id| self.object(id).library)
                .is_some_and(|made| made.result.text.starts_with("pathlib.")),
        };
        let is_text = |operand: &Value| match operand.kind {
            Kind::Declared(annotation, frame) if operand.is_from_model() => {
                annotation.last_name(self.module(self.heap.frame(frame).file)) == Some("str")
            }
            kind => matches!(kind, Kind::Str(_)),
        };
        operands.iter().any(is_text) || first.alternatives().any(is_path)
    }

    /// `folder / name`
    fn extended_path(&mut self, parts: &[Value<'a>], site: FileSpan) -> Value<'a> {
        let flows = self.joined_path(parts, site);
        let (whole, callee) =
            (self.file_path(parts), self.library_path(crate::analysis::libraries::Language::Python, "pathlib.Path"));
        let made = self.library_use(callee, None, self.args(&[whole]), site);
        Value { kind: Kind::Object(self.foreign(made)), flows }
    }

    fn file_path(&mut self, parts: &[Value<'a>]) -> Value<'a> {
        self.concat(&parts.iter().flat_map(|part| [Kind::Str("/").into(), *part]).skip(1).collect::<Vec<_>>())
    }

    /// `"{}".format(x)` and `"%s" % x`.
    pub fn formatted(&mut self, template: Value<'a>, args: Args<'a>, mark: char, site: FileSpan) -> Value<'a> {
        let Kind::Str(mut rest) = template.kind else { return self.computed_from(Some(template), args, site) };
        let mut positional = args
            .positional
            .iter()
            .flat_map(|value| {
                if mark == '%' && value.object().is_some_and(|id| !self.object(id).is_instance()) {
                    self.items(*value)
                } else {
                    vec![*value]
                }
            })
            .collect::<Vec<_>>()
            .into_iter();
        let anything = self.computed_from(None, args, site);
        let mut parts = Vec::new();
        while let Some((before, after)) = rest.split_once(mark) {
            parts.push(Kind::Str(before).into());
            if let Some(after) = after.strip_prefix(mark) {
                rest = after;
                continue;
            }
            let (field, after) = if mark == '{' {
                after.split_once('}').unwrap_or(("", after))
            } else {
                (after.get(..1).unwrap_or(""), after.get(1..).unwrap_or(""))
            };
            let name = field.split([':', '!']).next().unwrap_or(field);
            let value =
                if name.is_empty() || (mark == '%' && field != "(") { positional.next() } else { args.keyword(name) }
                    .unwrap_or(anything);
            parts.push(if mark == '%' && matches!(field, "d" | "f" | "i") { self.as_number(value) } else { value });
            rest = after;
        }
        parts.push(Kind::Str(rest).into());
        let text = self.concat(&parts);
        self.step(self.with_taint(text, template.flows), site)
    }

    /// Whether `|` joins runnables. A template of messages is a list here, as a set is.
    fn is_chain(&self, operands: &[Value<'a>]) -> bool {
        operands
            .iter()
            .flat_map(|operand| operand.objects())
            .any(|id| self.object(id).is_foreign() || self.object(id).is_instance())
    }
}

/// The quote that a shell's command line has opened and not closed.
fn open_quote(line: &str) -> Option<char> {
    let (mut open, mut letters) = (None, line.chars());
    while let Some(letter) = letters.next() {
        match (open, letter) {
            (None | Some('"'), '\\') => _ = letters.next(),
            (None, '"' | '\'') => open = Some(letter),
            _ if open == Some(letter) => open = None,
            _ => {}
        }
    }
    open
}

fn append(text: &mut String, more: &str) {
    if text.len() + more.len() <= MAX_TEXT {
        text.push_str(if (more == UNKNOWN_TEXT || more == FIXED_TEXT) && text.ends_with(more) { "" } else { more });
    } else if !text.ends_with(HOLE) {
        text.push_str(&more[..more.floor_char_boundary(MAX_TEXT.saturating_sub(text.len()))]);
        // What is cut off may be a statement of its own.
        text.extend([';', HOLE]);
    }
}

/// Stands for any of several texts.
fn any_of(spellings: &[&str]) -> &'static str {
    let is_fixed = |text: &&str| text.matches(HOLE).count() == text.matches(FIXED).count();
    if !spellings.is_empty() && spellings.iter().all(is_fixed) { FIXED_TEXT } else { UNKNOWN_TEXT }
}
