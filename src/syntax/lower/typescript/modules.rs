//! Imports and exports, in ES modules and as compilers write them for CommonJS.

use super::TypeScript;
use super::pattern::property_name;
use crate::syntax::ir::{Block, Expr, ExprKind, Stmt, Target};
use crate::syntax::lower::builder::assign;
use crate::syntax::lower::syntax::Node;

impl<'t> TypeScript<'t> {
    pub(super) fn import(&mut self, node: Node<'t>, out: &mut Block) {
        let clause = node.child("import_clause").or(node.child("import_require_clause"));
        let Some(source) = node.field("source").or(clause.and_then(|clause| clause.field("source"))) else { return };
        let source = property_name(source);
        let Some(clause) = clause else { return out.push(Stmt::Import(self.builder.import(source, None), None)) };
        let mut bind = |local: &'t str, member: Option<&str>| {
            let (slot, import) = (self.builder.declare(local), self.builder.import(source, member));
            out.push(self.builder.bind_import(slot, import));
        };
        for item in clause.children() {
            match item.kind() {
                "identifier" => bind(item.text(), Some("default")),
                "namespace_import" => bind(item.first().map_or("", Node::text), None),
                "named_imports" => specifiers(item).for_each(|(name, alias)| bind(alias, Some(name))),
                _ => {}
            }
        }
    }

    pub(super) fn export(&mut self, node: Node<'t>, out: &mut Block) {
        let source = node.field("source").map(property_name);
        if let Some(declaration) = node.field("declaration") {
            self.export_decorators = node.children().filter(|child| child.kind() == "decorator").collect();
            self.statement(declaration, out);
            for name in declared_names(declaration) {
                if let Some(slot) = self.builder.declared(name) {
                    self.builder.export(if node.has("default") { "default" } else { name }, slot);
                }
            }
        } else if let Some(clause) = node.child("export_clause") {
            for (name, alias) in specifiers(clause) {
                match source {
                    Some(source) => self.export_import(alias, source, Some(name)),
                    None => {
                        let slot = self.builder.declare(name);
                        self.builder.export(alias, slot);
                    }
                }
            }
        } else if let Some(source) = source {
            match node.child("namespace_export").and_then(Node::first) {
                Some(alias) => self.export_import(alias.text(), source, None),
                None => self.export_all(source),
            }
        } else if let Some(value) = node.field("value").or(node.first()) {
            let slot = self.builder.hidden_slot("default");
            self.builder.export("default", slot);
            out.push(Stmt::Expr(assign(node.span(), Target::Var(self.builder.slot_var(slot)), self.expr(value))));
        }
    }

    fn export_import(&mut self, alias: &str, source: &str, member: Option<&str>) {
        let (slot, import) = (self.builder.hidden_slot(alias), self.builder.import(source, member));
        self.builder.bind_import(slot, import);
        self.builder.export(alias, slot);
    }

    fn export_all(&mut self, source: &str) {
        let import = self.builder.import(source, None);
        self.builder.module.star_imports.push(import);
    }

    /// `require("x")`, `import("x")`, and the helpers that compilers put round them.
    pub(super) fn loaded_module(&mut self, call: Node<'t>) -> Option<Expr> {
        let callee = call.field_text("function");
        let argument = call.field("arguments")?.first()?;
        match callee.strip_prefix("tslib_1.").unwrap_or(callee) {
            "require" | "import" if argument.kind() == "string" => {
                Some(Expr::new(call.span(), ExprKind::Import(self.builder.import(property_name(argument), None))))
            }
            "require" | "import" => {
                Some(Expr::new(call.span(), ExprKind::DynamicImport(Box::new(self.expr(argument)))))
            }
            "__importDefault" | "__importStar" | "__toESM" | "_interopRequireDefault" => Some(self.expr(argument)),
            "__exportStar" => {
                self.export_all(property_name(argument.field("arguments")?.first()?));
                Some(Expr::unknown(call.span()))
            }
            _ => None,
        }
    }
}

/// Each `name as alias` of a list.
fn specifiers<'t>(list: Node<'t>) -> impl Iterator<Item = (&'t str, &'t str)> {
    list.children().filter_map(|item| {
        let name = property_name(item.field("name")?);
        Some((name, item.field("alias").map_or(name, property_name)))
    })
}

fn declared_names<'t>(declaration: Node<'t>) -> Vec<&'t str> {
    let patterns = declaration.field("name").into_iter().chain(
        declaration
            .children()
            .filter(|child| child.kind() == "variable_declarator")
            .filter_map(|child| child.field("name")),
    );
    let names = patterns.flat_map(Node::descendants);
    names
        .filter(|name| {
            matches!(name.kind(), "identifier" | "type_identifier" | "shorthand_property_identifier_pattern")
        })
        .map(Node::text)
        .collect()
}
