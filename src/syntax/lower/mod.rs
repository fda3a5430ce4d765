//! Python and TypeScript to the IR. Nothing else uses tree-sitter.

mod builder;
mod claims;
mod parser;
mod python;
mod repair;
mod syntax;
mod text;
mod typescript;

use crate::base::source::SourceFile;
use crate::syntax::ir::Module;

/// Needs a thread with a stack of [`crate::analysis::flow::STACK_BYTES`].
pub fn lower(file: &SourceFile) -> Module {
    let (tree, losses) = repair::parse(file.kind, file.code());
    let root = tree.root(file.code());
    let mut module = if file.kind.is_python() { python::lower(root) } else { typescript::lower(root) };
    module.comments = tree.comments;
    claims::read(file, &mut module);
    module.losses.extend(losses);
    module.losses.sort_unstable();
    module.losses.dedup();
    module
}
