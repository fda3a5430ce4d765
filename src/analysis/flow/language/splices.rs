//! Notes the values that are spliced into SQL, for the rule that reports them.

use crate::analysis::flow::domain::{Args, FIXED, FileSpan, Kind, Value};
use crate::analysis::flow::interpreter::Interpreter;
use crate::base::source::HOLE;
use crate::base::sql::begins_like_sql;
use crate::model::facts::{Remark, Splice};
use crate::syntax::ir::{Call, Expr, ExprKind, FunctionKind, Operator};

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
        let written = call.args.iter().chain(call.keywords.iter().map(|(_, value)| value));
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
