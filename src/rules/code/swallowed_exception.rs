use crate::base::source::SourceFile;
use crate::base::vocabulary::Severity;
use crate::rules::{Diagnostic, Page, Rule};
use crate::syntax::ir::{Expr, ExprKind, Handler, Module, Stmt};

pub const RULE: Rule = Rule {
    id: "REL001",
    title: "Swallowed exception",
    category: "reliability",
    severity: Severity::Low,
    gates: false,
    cwe: Some("CWE-390"),
    canonical: None,
    label: "the handler",
    page: Page(include_str!("swallowed_exception.md")),
};

pub fn check(file: &SourceFile, module: &Module) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    module.each_statement(&mut |statement| {
        let Stmt::Try { handlers, .. } = statement else { return };
        for handler in handlers.iter().filter(|handler| handler.body.iter().all(does_nothing)) {
            let is_broad = handler.catches.as_ref().is_none_or(|caught| catches_everything(caught, module));
            if is_broad && (file.kind.is_python() || !is_explained(handler, module)) {
                let message = "This handler catches every exception, and neither logs nor raises it.";
                diagnostics.push(RULE.at(file.location(handler.span.start), message.into()));
            }
        }
    });
    diagnostics
}

fn does_nothing(statement: &Stmt) -> bool {
    match statement {
        Stmt::Expr(Expr { kind: ExprKind::Opaque(parts), .. }) => parts.is_empty(),
        Stmt::Expr(Expr { kind: ExprKind::Str(_) | ExprKind::None, .. }) => true,
        _ => false,
    }
}

fn catches_everything(caught: &Expr, module: &Module) -> bool {
    match &caught.kind {
        ExprKind::List(classes) => classes.iter().any(|class| catches_everything(class, module)),
        ExprKind::Var(var) => matches!(module.var_name(*var), "Exception" | "BaseException"),
        _ => false,
    }
}

/// JavaScript cannot narrow a `catch`, so by custom a comment marks one that is empty on purpose.
fn is_explained(handler: &Handler, module: &Module) -> bool {
    let next = module.comments.partition_point(|comment| comment.start < handler.span.start);
    module.comments.get(next).is_some_and(|comment| comment.end < handler.span.end)
}
