//! Checks the built-in files, and keeps `docs/libraries.md` in step with them.

use std::collections::BTreeSet;
use std::fmt::Write;

use strum::VariantArray;

use super::{BUILT_IN, Language, Library, LibraryFile};
use crate::base::vocabulary::{self, Capability};

fn built_in() -> Vec<LibraryFile> {
    let (files, errors): (Vec<_>, Vec<_>) =
        BUILT_IN.iter().map(|(path, text)| Library::parse(path, text, false)).partition(Result::is_ok);
    let errors: Vec<String> = errors.into_iter().filter_map(Result::err).map(|error| error.to_string()).collect();
    assert!(errors.is_empty(), "{}", errors.join("\n"));
    files.into_iter().flatten().map(|library| library.file).collect()
}

fn capabilities(file: &LibraryFile) -> BTreeSet<Capability> {
    let mut all = BTreeSet::new();
    for spec in &file.call {
        all.extend(spec.effect.iter());
        let implied = [
            (&spec.shell, Capability::ShellExecution),
            (&spec.argv, Capability::ShellExecution),
            (&spec.code, Capability::CodeExecution),
            (&spec.sql, Capability::DatabaseRead),
            (&spec.sql, Capability::DatabaseWrite),
            (&spec.url, Capability::ExternalHttp),
        ];
        all.extend(implied.iter().filter(|(selectors, _)| !selectors.is_empty()).map(|(_, capability)| capability));
    }
    all.extend(file.tool.iter().flat_map(|spec| spec.effect.iter()));
    all.extend(file.named_tool.iter().flat_map(|spec| spec.effect.iter()));
    all.extend(file.agent.iter().flat_map(|spec| &spec.grants).flat_map(|grant| grant.effect.iter()));
    all
}

fn words(file: &LibraryFile) -> BTreeSet<&'static str> {
    let calls = file.call.iter().map(|spec| (spec.provider, spec.integration));
    let hosts = file.host.iter().map(|spec| (spec.provider, spec.integration));
    let pairs = calls.chain(hosts).chain([(file.provider, file.integration)]);
    let frameworks = file.agent.iter().map(|spec| spec.framework).chain([file.framework]).flatten().map(|word| word.0);
    pairs
        .flat_map(|(provider, integration)| [provider.map(|word| word.0), integration.map(|word| word.0)])
        .flatten()
        .chain(frameworks)
        .collect()
}

fn code_list<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| format!("`{item}`")).collect::<Vec<_>>().join(" ")
}

fn page(files: &[LibraryFile]) -> Result<String, std::fmt::Error> {
    let mut page = String::from(
        "# Libraries that Stoa understands\n\nGenerated from `src/analysis/libraries/`. A call into any other library is reported as unresolved; \
         [library-format.md](library-format.md) shows how to describe one.\n",
    );
    for (language, title) in [(Language::Python, "Python"), (Language::TypeScript, "TypeScript and JavaScript")] {
        writeln!(page, "\n## {title}\n\n| Library | Checked against | Ids | Capabilities |\n|---|---|---|---|")?;
        for file in files.iter().filter(|file| file.language == language) {
            let checked = file.checked.as_deref().unwrap_or("not checked against a release");
            writeln!(
                page,
                "| {} | {checked} | {} | {} |",
                file.name,
                code_list(words(file)),
                code_list(capabilities(file))
            )?;
        }
    }
    let hosts: BTreeSet<&String> = files.iter().flat_map(|file| &file.host).flat_map(|spec| spec.host.iter()).collect();
    writeln!(
        page,
        "\n## Services called over HTTP\n\nAbout a fifth of these were checked against the services' own API descriptions or SDKs.\n\n{}",
        code_list(hosts)
    )?;
    writeln!(page, "\n## MCP servers\n\n| Server | Tools checked against | Capabilities |\n|---|---|---|")?;
    for server in files.iter().flat_map(|file| &file.mcp_server) {
        let checked = server.checked.as_deref().unwrap_or("not checked against a release");
        writeln!(page, "| {} | {checked} | {} |", server.name, code_list(server.effect.iter()))?;
    }
    Ok(page)
}

#[test]
fn every_word_of_the_vocabularies_is_reachable() {
    let files = built_in();
    // These two have readers of their own.
    let found: BTreeSet<&str> = files.iter().flat_map(words).chain(["n8n", "github_actions"]).collect();
    let lists = [
        vocabulary::FRAMEWORKS,
        vocabulary::PROVIDERS,
        vocabulary::SENSITIVE_INTEGRATIONS,
        vocabulary::OTHER_INTEGRATIONS,
    ];
    let missing: Vec<_> = lists.concat().into_iter().filter(|word| !found.contains(word)).collect();
    assert!(missing.is_empty(), "{missing:?}");

    // These three follow from how an agent holds its tools.
    let mut found = BTreeSet::from([Capability::ToolCalling, Capability::FunctionCalling, Capability::McpTools]);
    found.extend(files.iter().flat_map(capabilities));
    assert_eq!(found, Capability::VARIANTS.iter().copied().collect());
}

#[test]
fn the_docs_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/libraries.md");
    let page = page(&built_in()).unwrap();
    if std::env::var_os("STOA_REGENERATE").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "run the tests with STOA_REGENERATE=1");
}
