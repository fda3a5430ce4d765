use crate::base::paths::stem;
use crate::base::url::split_url;
use crate::base::vocabulary::Severity;
use crate::model::facts::McpServerFacts;
use crate::rules::{Diagnostic, Page, Rule};

pub const RULE: Rule = Rule {
    id: "MCP001",
    title: "MCP server from an unpinned package or over plain HTTP",
    category: "mcp",
    severity: Severity::Medium,
    gates: false,
    cwe: Some("CWE-494"),
    canonical: None,
    label: "the server",
    page: Page(include_str!("unpinned_server.md")),
};

#[derive(Clone, Copy)]
enum Registry {
    Npm,
    Python,
    Images,
}

const LAUNCHERS: &[(&[&str], Registry)] = &[
    (&["npx"], Registry::Npm),
    (&["bunx"], Registry::Npm),
    (&["pnpx"], Registry::Npm),
    (&["bun", "x"], Registry::Npm),
    (&["pnpm", "dlx"], Registry::Npm),
    (&["yarn", "dlx"], Registry::Npm),
    (&["npm", "exec"], Registry::Npm),
    (&["uvx"], Registry::Python),
    (&["uv", "tool", "run"], Registry::Python),
    (&["pipx", "run"], Registry::Python),
    (&["docker", "run"], Registry::Images),
    (&["podman", "run"], Registry::Images),
];
/// These run a file of the project, and are normally among its locked dependencies.
const SCRIPT_RUNNERS: [&str; 5] = ["tsx", "ts-node", "node", "vite-node", "bun"];
const DOCKER_SWITCHES: [&str; 7] =
    ["--rm", "--init", "--interactive", "--tty", "--detach", "--privileged", "--read-only"];
#[rustfmt::skip]
const FLAGS_WITH_VALUES: [&str; 13] = [
    "--registry", "--cache", "--prefix", "--node-options", "--python", "-p", "--with", "--index", "--index-url",
    "--extra-index-url", "--default-index", "--directory", "--env-file",
];

pub fn check(server: &McpServerFacts) -> Vec<Diagnostic> {
    let subject =
        server.name.as_ref().map_or_else(|| "This MCP server".to_owned(), |name| format!("The MCP server \"{name}\""));
    let words: Vec<&str> = server.command.iter().flat_map(|word| word.split_whitespace()).collect();
    let unpinned = unpinned_package(&words)
        .map(|package| ("unpinned-package", format!("{subject} runs {package}, which names no exact version.")));
    // A bridge such as `mcp-remote` takes the server's address as an argument.
    let bridged = words
        .iter()
        .copied()
        .skip_while(|word| !["mcp-remote", "mcp-proxy", "supergateway"].iter().any(|bridge| word.contains(bridge)));
    let host = server.url.as_deref().into_iter().chain(bridged).find_map(remote_plain_host);
    let plain = host.map(|host| ("plain-http", format!("{subject} is reached at {host} over plain HTTP.")));
    let diagnostic =
        |(variant, message)| Diagnostic { variant: Some(variant), ..RULE.at(server.location.clone(), message) };
    unpinned.into_iter().chain(plain).map(diagnostic).collect()
}

fn remote_plain_host(url: &str) -> Option<&str> {
    let host = split_url(url).0.filter(|_| url.to_lowercase().starts_with("http://"))?;
    // A name without a dot is a container or a machine on the same network.
    let is_local = !host.contains('.')
        || host.starts_with("127.")
        || host == "0.0.0.0"
        || [".localhost", ".local", ".docker.internal"].iter().any(|ending| host.ends_with(ending));
    (!is_local && !host.contains(['$', '{'])).then_some(host)
}

fn unpinned_package<'a>(words: &[&'a str]) -> Option<&'a str> {
    let (arguments, registry) = (0..words.len()).find_map(|at| {
        let program = stem(words[at].rsplit('\\').next()?);
        LAUNCHERS.iter().find_map(|(launcher, registry)| {
            Some((words[at + 1..].strip_prefix(&launcher[1..]).filter(|_| program == launcher[0])?, *registry))
        })
    })?;
    let package = package(arguments, registry)?;
    let is_local =
        package.starts_with(['.', '/', '~']) || package.starts_with("file:") || SCRIPT_RUNNERS.contains(&package);
    (!is_local && !package.contains(['$', '{', '<']) && !is_pinned(package, registry)).then_some(package)
}

fn package<'a>(arguments: &[&'a str], registry: Registry) -> Option<&'a str> {
    let mut arguments = arguments.iter().copied();
    while let Some(word) = arguments.next() {
        let (flag, value) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        let takes_value = match (registry, flag) {
            _ if !word.starts_with('-') => return Some(word),
            (_, "--no-install" | "--offline") | (Registry::Npm, "--no") => return None,
            (Registry::Npm, "-p" | "--package") | (Registry::Python, "--from" | "--spec") => {
                return value.or_else(|| arguments.next());
            }
            (Registry::Images, _) => {
                !DOCKER_SWITCHES.contains(&flag) && !flag[1..].chars().all(|letter| "itd".contains(letter))
            }
            _ => FLAGS_WITH_VALUES.contains(&flag),
        };
        if takes_value && value.is_none() {
            arguments.next();
        }
    }
    None
}

fn is_pinned(package: &str, registry: Registry) -> bool {
    let is_commit = |text: &str| text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_release = |version: &str, parts: usize| {
        let numbers: Vec<&str> = version.trim_start_matches(['v', '=']).splitn(3, '.').collect();
        numbers.len() >= parts
            && numbers.iter().all(|number| number.starts_with(|digit: char| digit.is_ascii_digit()))
            && !version.contains('*')
    };
    match registry {
        Registry::Npm => {
            package.rsplit_once(['@', '#']).is_some_and(|(_, version)| is_release(version, 3) || is_commit(version))
        }
        Registry::Python => package
            .split('#')
            .next()
            .and_then(|name| name.rsplit_once("==").or(name.rsplit_once('@')))
            .is_some_and(|(_, version)| is_release(version, 1) || is_commit(version)),
        Registry::Images => package
            .rsplit('/')
            .next()
            .and_then(|name| name.split_once(':'))
            .is_some_and(|(_, tag)| tag.contains(|digit: char| digit.is_ascii_digit())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unpinned(command: &str) -> Option<&str> {
        unpinned_package(&command.split(' ').collect::<Vec<_>>())
    }

    #[test]
    fn names_the_package_that_floats() {
        for (command, package) in [
            ("npx -y @scope/notes /srv/notes@1.2.3", "@scope/notes"),
            ("cmd /c npx.cmd notes@latest", "notes@latest"),
            ("pnpm dlx notes@^1.2.3", "notes@^1.2.3"),
            ("npx notes@1.x", "notes@1.x"),
            ("npx --package=notes serve", "notes"),
            ("uvx --python 3.12 notes>=1.0", "notes>=1.0"),
            ("uvx --from git+https://git.example/notes@main serve", "git+https://git.example/notes@main"),
            ("docker run -i --rm -e TOKEN -p 80:80 host:5000/notes", "host:5000/notes"),
            ("docker run -it notes:latest", "notes:latest"),
        ] {
            assert_eq!(unpinned(command), Some(package), "{command}");
        }
    }

    #[test]
    fn passes_exact_versions_and_the_projects_own_files() {
        for command in [
            "npx -y @scope/notes@1.2.3",
            "npx -p notes@1.2.3 serve",
            "uvx notes==2025.1.14",
            "uvx notes@0.6",
            "uvx --from . serve",
            "npx tsx server.ts",
            "npx --no-install notes",
            "docker run --rm notes:1.4",
            "docker run notes@sha256:0a1b",
            "node server.js",
            "npx ${SERVER}",
        ] {
            assert_eq!(unpinned(command), None, "{command}");
        }
    }

    #[test]
    fn plain_http_counts_only_off_the_machine() {
        assert_eq!(remote_plain_host("http://mcp.example.net:8080/sse"), Some("mcp.example.net"));
        for url in [
            "https://mcp.example.net",
            "http://localhost:3000",
            "http://127.0.0.1/mcp",
            "http://[::1]:80",
            "http://notes:8000",
            "http://${HOST}.example.net",
        ] {
            assert_eq!(remote_plain_host(url), None, "{url}");
        }
    }
}
