//! Modules import one way: each only from those before it.

use std::path::Path;

const LAYERS: &str = "error vocabulary wording source libraries ir facts registry disk git generated config declared tree \
                      lower resolve flow agents manifests terraform rules assess compare mantis runtime scan diff \
                      render pages cli fuzz lib main";

fn imports_of(path: &Path, into: &mut Vec<(String, String)>) {
    match path.read_dir() {
        Ok(entries) => entries.for_each(|entry| imports_of(&entry.unwrap().path(), into)),
        Err(_) if path.extension().is_some_and(|extension| extension == "rs") => {
            let text = std::fs::read_to_string(path).unwrap();
            let code = text
                .split("#[cfg(test)]\nmod tests")
                .next()
                .unwrap()
                .lines()
                .filter(|line| !line.trim().starts_with("//"));
            for rest in code.flat_map(|line| line.split("crate::").skip(1)) {
                let names = rest
                    .strip_prefix('{')
                    .map_or(rest.split([',', ' ']).take(1).collect(), |list| list.split(", ").collect::<Vec<_>>());
                let module = |name: &str| {
                    name.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap().to_owned()
                };
                into.extend(names.into_iter().map(|name| (path.display().to_string(), module(name))));
            }
        }
        Err(_) => {}
    }
}

#[test]
fn modules_import_only_from_earlier_layers() {
    let layers: Vec<&str> = LAYERS.split_whitespace().collect();
    let mut faults = Vec::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("src").read_dir().unwrap().map(Result::unwrap) {
        let name = entry.path().file_stem().unwrap().to_str().unwrap().to_owned();
        let own = layers.iter().position(|layer| *layer == name).unwrap_or_else(|| panic!("{name} has no layer"));
        let mut imports = Vec::new();
        imports_of(&entry.path(), &mut imports);
        faults.extend(imports.into_iter().filter(|(_, module)| layers[own + 1..].contains(&module.as_str())));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
