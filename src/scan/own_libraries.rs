//! Warnings about a team's own library files, where they do less than their author thinks.

use crate::analysis::libraries::{Language, Library, Usage, wildcard_match};
use crate::analysis::resolve::{Project, Resolved};

/// To be called once the project has been evaluated.
pub fn warnings(project: &Project) -> Vec<String> {
    let of_file = |(library, usage): (&Library, &Usage)| {
        not_applied(project, library, usage).into_iter().chain(usage.idle_rows(library)).collect::<Vec<_>>()
    };
    project.libraries.own().flat_map(of_file).collect()
}

/// Why the file is not applied to an import, or to any.
fn not_applied(project: &Project, library: &Library, usage: &Usage) -> Option<String> {
    let file = &library.file;
    let first = file.packages.first()?;
    let package_of = |name: &str| {
        let is_within = |package: &&String| {
            let ends = name.match_indices(['.', '/']).map(|(end, _)| end).chain([name.len()]);
            ends.into_iter().any(|end| wildcard_match(package, &name[..end]))
        };
        file.packages.iter().find(is_within)
    };
    let mut is_imported = false;
    let modules = project.modules().filter(|(id, _)| [Language::Any, project.language(*id)].contains(&file.language));
    for (import, resolved) in modules.flat_map(|(id, module)| module.imports.iter().zip(project.imports(id))) {
        match (resolved, package_of(&import.module)) {
            // `from google import ads` and `import google.ads` both resolve to the first name alone.
            (Resolved::Library(steps), written) => {
                let is_root = |package: &String| {
                    package.split('.').next().zip(steps.first()).is_some_and(|(root, step)| wildcard_match(root, step))
                };
                is_imported |= written.is_some() || file.packages.iter().any(is_root);
            }
            (Resolved::Local { file: Some(target), .. }, Some(package)) if project.library_path(*target).is_none() => {
                return Some(format!(
                    "{}: `{}` is read from {} as this project's own code, so this file does not apply to it; set \
                     `distributions` to the name in that code's pyproject.toml or package.json, or exclude its folder",
                    usage.place_of(package),
                    import.module,
                    project.file(*target).path,
                ));
            }
            (Resolved::Local { .. }, Some(_)) => is_imported = true,
            _ => {}
        }
    }
    // Hosts, servers and named tools apply with no import, and so do the language's own names.
    let needs_import = file.host.is_empty()
        && file.mcp_server.is_empty()
        && file.named_tool.is_empty()
        && !file.packages.iter().any(|package| package.starts_with("builtins") || package.starts_with("globalThis"));
    (needs_import && !is_imported).then(|| {
        format!(
            "{}: no scanned file imports `{}`, so this file does nothing; check `language`, and that `packages` has \
             the name that is imported",
            usage.place_of(first),
            file.packages.join("` or `"),
        )
    })
}
