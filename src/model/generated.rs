//! Keeps the files that are generated from the source current.
//! `STOA_REGENERATE=1 cargo test --lib current` rewrites them.

use std::path::Path;

/// Fails unless the file, named from the project's root, holds this text.
pub fn check(path: &str, text: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("STOA_REGENERATE").is_some() {
        crate::base::disk::write(&file, text).unwrap();
    }
    let found = crate::base::disk::read_text(&file).unwrap_or_default();
    assert!(found == text, "{path} is out of date; run `STOA_REGENERATE=1 cargo test --lib current`");
}

/// Fails unless `schemas/<name>` is the JSON Schema of the type.
pub fn check_schema<T: schemars::JsonSchema>(name: &str) {
    check(&format!("schemas/{name}"), &crate::base::disk::to_json(&schemars::schema_for!(T)));
}

#[test]
fn the_registry_schema_is_current() {
    check_schema::<crate::model::registry::Registry>("stoa-registry.schema.json");
}

#[test]
fn the_docs_list_every_word_of_the_vocabularies() {
    use strum::VariantNames;

    use crate::base::vocabulary::*;

    let closed =
        [Capability::VARIANTS, PermissionTag::VARIANTS, Control::VARIANTS, ToolKind::VARIANTS, Autonomy::VARIANTS];
    for word in [closed.concat().as_slice(), FRAMEWORKS, PROVIDERS, SENSITIVE_INTEGRATIONS, OTHER_INTEGRATIONS].concat()
    {
        assert!(
            include_str!("../../docs/registry.md").contains(&format!("`{word}`")),
            "docs/registry.md lacks `{word}`"
        );
    }
}
