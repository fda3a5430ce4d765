//! What stands at a site: its place, its text, and the functions and names round it.

use crate::analysis::flow::domain::FileSpan;
use crate::analysis::flow::interpreter::Interpreter;
use crate::base::source::{Location, Span};
use crate::syntax::ir::FunctionKind;

impl<'a> Interpreter<'a> {
    pub fn site(&self, span: Span) -> FileSpan {
        FileSpan { file: self.active.file, span }
    }

    pub fn location(&self, site: FileSpan) -> Location {
        self.project.file(site.file).location(site.span.start)
    }

    pub fn source_text(&self, site: FileSpan) -> &'a str {
        self.project.file(site.file).code().get(site.span.start as usize..site.span.end as usize).unwrap_or("")
    }

    /// The functions and bodies round a site, the innermost first.
    pub fn functions_at(&self, site: FileSpan) -> impl Iterator<Item = &'a crate::syntax::ir::Function> + use<'a> {
        let functions = &self.module(site.file).functions;
        let holds = move |function: &&crate::syntax::ir::Function| {
            function.span.start <= site.span.start && site.span.end <= function.span.end
        };
        // Functions are listed in nearly the order of the text, so the innermost is close before this point.
        let after = functions.partition_point(|function| function.span.start <= site.span.start);
        let parent = |function: &&'a crate::syntax::ir::Function| functions.get(function.parent? as usize);
        let near = std::iter::successors(functions[..after].last(), parent)
            .find(holds)
            .filter(|function| function.parent.is_some());
        // A class's initializer spans the class, and is listed after its methods.
        let innermost = near.filter(|function| function.kind != crate::syntax::ir::FunctionKind::Body).or_else(|| {
            let around = functions[after.saturating_sub(64)..(after + 64).min(functions.len())].iter().rev();
            around.filter(holds).chain(near).min_by_key(|function| function.span.end - function.span.start)
        });
        std::iter::successors(innermost.or(functions.first()), parent)
    }

    /// Tells apart the functions of a file, inline handlers too, without using their lines.
    pub fn function_name_at(&self, site: FileSpan) -> String {
        let mut functions = self.functions_at(site).filter(|function| function.kind != FunctionKind::Body);
        let Some(function) = functions.find(|function| function.name.is_some() || function.given_to.is_some()) else {
            return "<module>".to_owned();
        };
        [&function.class_name, &function.given_to, &function.name]
            .into_iter()
            .flatten()
            .map(|part| &**part)
            .collect::<Vec<_>>()
            .join(".")
    }

    /// The name that the value made at a site is assigned to, and whether it is the whole of what is assigned.
    pub fn assigned_name(&self, site: FileSpan) -> Option<(&'a str, bool)> {
        let named = &self.module(site.file).named;
        let function_start =
            self.functions_at(site).find(|function| function.name.is_some()).map_or(0, |function| function.span.start);
        let before = &named[..named.partition_point(|(span, _)| span.start <= site.span.start)];
        let mut nearest = before.iter().rev().take(200).take_while(|(span, _)| span.start >= function_start);
        let (span, name) = nearest.find(|(span, _)| span.end >= site.span.end)?;
        Some((name, *span == site.span))
    }

    /// What a call names, without its arguments: `client.orders.cancel`.
    pub fn callee_text(&self, call: FileSpan) -> &'a str {
        let text = self.source_text(call);
        let mut depth = 0;
        let opening = text.bytes().rposition(|byte| {
            depth += i32::from(byte == b')') - i32::from(byte == b'(');
            depth == 0
        });
        let callee = text[..opening.filter(|_| text.ends_with(')')).unwrap_or(text.len())].trim_end_matches("?.");
        let name = callee
            .rsplit(|letter: char| !letter.is_alphanumeric() && !"._$#?!".contains(letter))
            .next()
            .unwrap_or(callee);
        Some(name.trim_start_matches(['.', '?', '!'])).filter(|name| !name.is_empty()).unwrap_or("a computed function")
    }
}
