//! Notes the values that are spliced into SQL, for the rule that reports them.

use crate::analysis::flow::domain::{Args, FIXED, FileSpan, Kind, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::base::source::HOLE;
use crate::base::sql::begins_like_sql;
use crate::model::facts::{Provenance, Remark, Splice};
use crate::syntax::ir::{Call, Expr, ExprKind, FunctionKind, Operator, VarId};

impl<'a> Interpreter<'a> {
    /// `parts` are what the text is made of here, each with its value.
    pub fn note_spliced(
        &mut self,
        text: Value<'a>,
        parts: impl Iterator<Item = (&'a Expr, Value<'a>)>,
        site: FileSpan,
    ) {
        if site.file != self.root
            || self.is_muted()
            || !self.module(site.file).has_sql
            || self.active.message == Some(site.span)
        {
            return;
        }
        let is_sql = |each: &Value| matches!(each.kind, Kind::Str(text) if begins_like_sql(text));
        let Some(Kind::Str(whole)) = text.alternatives().find(is_sql).map(|each| each.kind) else { return };
        let (mut written, mut splices) = (String::new(), Vec::new());
        for (part, value) in parts {
            let opening = value.alternatives().find(is_sql).filter(|_| written.trim().is_empty());
            match (&part.kind, opening.map(|opening| opening.kind)) {
                (ExprKind::Str(text), _) => written.push_str(text),
                // What the statement began with was judged where it was built.
                (_, Some(Kind::Str(text))) => written.push_str(&text.replace(HOLE, "_")),
                _ => {
                    written.push(HOLE);
                    let code = self.source_text(self.site(part.span));
                    splices.push(Splice {
                        code: code.to_owned(),
                        is_fixed: self.is_fixed(value),
                        is_field: self.is_field(code, value),
                    });
                }
            }
        }
        let text = if begins_like_sql(&written) && !written.contains(['{', '%']) { &written } else { whole }
            .replace(FIXED, "");
        if splices.iter().any(|splice| !splice.is_fixed) {
            let end = self.project.file(site.file).location(site.span.end).line;
            let statements = &self.module(site.file).statements;
            let earlier = &statements[..statements.partition_point(|statement| statement.start <= site.span.start)];
            let statement = earlier.last().filter(|statement| site.span.end <= statement.end).unwrap_or(&site.span);
            let start = self.project.file(site.file).location(statement.start).line;
            self.remark(Remark::SplicedSql { text, splices, lines: (start, end) }, site);
        }
    }

    /// Gives a taint to each unknown variable that a test or a call reads and that its function splices into
    /// text, so that a check on it is seen as a check on a model's text is.
    #[inline]
    pub fn watch_spliced(&mut self, expr: &'a Expr) {
        if self.active.file == self.root && self.module(self.root).has_sql {
            self.watch_operands(expr);
        }
    }

    fn watch_operands(&mut self, expr: &'a Expr) {
        let operands: Vec<&Expr> = match &expr.kind {
            ExprKind::Compare(_, sides) => sides.iter().collect(),
            ExprKind::Call(call) => call.args.iter().chain([&call.callee]).collect(),
            ExprKind::Attr(base, _) => vec![base],
            ExprKind::Assign(sides) if matches!(sides.1.kind, ExprKind::Call(_)) => vec![&sides.1],
            ExprKind::Var(var) => return self.watch(*var, expr),
            _ => return,
        };
        operands.into_iter().for_each(|operand| self.watch_operands(operand));
    }

    fn watch(&mut self, var: VarId, read: &Expr) {
        let Some(slot) = self.own_slot(var) else { return };
        let (value, module) = (self.heap.slot(self.active.frame, slot), self.module(self.root));
        if !value.flows.is_empty() || !value.alternatives().any(Value::is_unknown) {
            return;
        }
        let (name, function) = (module.var_name(var), module.function(self.heap.frame(self.active.frame).function));
        let code = self.source_text(self.site(function.span));
        let is_spliced = |(at, _): (usize, &str)| {
            let (before, after) = (code[..at].trim_end(), &code[at + name.len()..]);
            !after.starts_with(|letter: char| letter.is_alphanumeric() || "_([".contains(letter))
                && (before.ends_with(['+', '%'])
                    || before.ends_with("format(")
                    || (before.ends_with('{') && after.starts_with(['}', '.'])))
        };
        if function.parent.is_some() && code.match_indices(name).any(is_spliced) {
            let probe = self.source(Provenance::Caller, self.site(read.span), name);
            self.set_slot(slot, self.with_taint(value, self.uncertain(probe).flows));
        }
    }

    pub fn note_operation(
        &mut self,
        operator: Operator,
        operands: &'a [Expr],
        values: &[Value<'a>],
        result: Value<'a>,
        site: FileSpan,
    ) {
        match (operator, &operands[operands.len() - 1].kind) {
            (Operator::Modulo, ExprKind::List(written)) if self.module(site.file).has_sql && values.len() == 2 => {
                let given = self.items(values[1]);
                self.note_spliced(
                    result,
                    [(&operands[0], values[0])].into_iter().chain(written.iter().zip(given)),
                    site,
                );
            }
            (Operator::Add | Operator::Modulo, _) => {
                self.note_spliced(result, operands.iter().zip(values.iter().copied()), site)
            }
            _ => {}
        }
    }

    pub fn note_formatted(&mut self, call: &'a Call, result: Value<'a>, args: Args<'a>, site: FileSpan) {
        let written = call.arguments();
        self.note_spliced(result, written.zip(args.values()), site);
    }

    /// Whether the program alone, or its settings, decide what a value reads as.
    fn is_fixed(&mut self, value: Value<'a>) -> bool {
        let value = self.force(value);
        value.alternatives().all(|each| {
            let text = self.marked_spelling(each);
            matches!(each.kind, Kind::None | Kind::Bool(_) | Kind::Test(_))
                || text.matches(HOLE).count() == text.matches(FIXED).count()
        })
    }

    /// Whether the object at hand decides a value, and not the method's caller.
    fn is_field(&self, code: &str, value: Value<'a>) -> bool {
        let is_member = |site| {
            self.functions_at(site).next().is_some_and(|function| {
                function.is_constructor() || (function.class_name.is_some() && function.kind == FunctionKind::Body)
            })
        };
        names_only_fields(code)
            || value.alternatives().all(|each| match each.kind {
                Kind::Gap(gap, _) => names_only_fields(self.source_text(gap.site)) || is_member(gap.site),
                Kind::Declared(annotation, frame) => {
                    is_member(FileSpan { file: self.heap.frame(frame).file, span: annotation.span })
                }
                _ => each.constant().is_some() || matches!(each.kind, Kind::None),
            })
    }
}

fn names_only_fields(code: &str) -> bool {
    let mut names = code
        .split(|letter: char| !letter.is_alphanumeric() && !"_.#".contains(letter))
        .filter(|name| name.starts_with(char::is_alphabetic))
        .peekable();
    names.peek().is_some() && names.all(|name| ["self.", "this.", "cls."].iter().any(|owner| name.starts_with(owner)))
}
