//! Removes credentials from a server's command line and address. They are recognised by their
//! position, since a password has no format.

use crate::base::source::remember;
use crate::base::source::secrets::{Secret, SecretKind};
use crate::base::url::Url;
use crate::base::vocabulary::Confidence;
use crate::model::facts::McpServerFacts;

const MASK: &str = "[REDACTED]";
const SECRET_ENDINGS: [&str; 11] = [
    "key",
    "token",
    "secret",
    "password",
    "passwd",
    "pass",
    "pwd",
    "credential",
    "authorization",
    "signature",
    "cookie",
];
const SECRET_NAMES: [&str; 5] = ["sig", "auth", "pat", "code", "bearer"];
/// A part of a URL's path that is this long, and mixes letters and digits, is taken for a key.
const MIN_KEY_LENGTH: usize = 24;
const LONGEST_WORD: usize = 12;

pub fn mask(server: &mut McpServerFacts) {
    let mut follows_flag = false;
    for word in &mut server.command {
        *word = if follows_flag && !word.starts_with('-') { hidden(word).to_owned() } else { masked(word) };
        follows_flag = is_secret_flag(word);
    }
    server.url = server.url.as_deref().map(masked);
}

/// Keeps the credential in a header or an environment variable out of every output.
pub fn mask_setting(name: &str, value: &str) {
    if names_secret(name) {
        hidden(value.rsplit(' ').next().unwrap_or(value));
    } else {
        masked(value);
    }
}

fn names_secret(name: &str) -> bool {
    let last = name.rsplit(|character: char| !character.is_ascii_alphanumeric()).next().unwrap_or_default();
    let last = last.to_ascii_lowercase();
    SECRET_ENDINGS.iter().any(|ending| last.ends_with(ending)) || SECRET_NAMES.contains(&&*last)
}

fn is_secret_flag(word: &str) -> bool {
    word.starts_with('-') && !word.contains(['=', ' ']) && names_secret(word)
}

/// A reference to a variable is no secret, and tells the reader where the secret is.
fn hidden(value: &str) -> &str {
    let is_reference = value.strip_prefix('$').is_some_and(|name| {
        (name.starts_with('{') && name.ends_with('}') && !name.contains(":-"))
            || name.chars().all(|character| character.is_ascii_uppercase() || character == '_')
    });
    if value.is_empty() || is_reference {
        return value;
    }
    mask_everywhere(value);
    MASK
}

/// Masks a value from now on, since findings quote the line that holds it.
pub fn mask_everywhere(value: &str) {
    let is_a_word = value.len() < LONGEST_WORD && value.chars().all(char::is_alphabetic);
    let confidence = if is_a_word { Confidence::Low } else { Confidence::High };
    remember([(value, &Secret { kind: SecretKind::Password, value: 0..value.len(), at: 0, confidence })].into_iter());
}

/// One argument, which may be a header or a whole shell command.
fn masked(argument: &str) -> String {
    if let Some((header, value)) =
        argument.split_once(':').filter(|(header, _)| names_secret(header) && !header.contains([' ', '=']))
    {
        let (scheme, credential) = value.split_at(value.rfind(' ').map_or(0, |space| space + 1));
        return format!("{header}:{scheme}{}", hidden(credential));
    }
    let mut follows_flag = false;
    let words = argument.split(' ').map(|word| {
        let word =
            if follows_flag && !word.starts_with('-') { hidden(word).to_owned() } else { assignments(&address(word)) };
        follows_flag = is_secret_flag(&word) || word == "Bearer";
        word
    });
    words.collect::<Vec<_>>().join(" ")
}

/// `NAME=value`, `--flag=value`, and the pairs of a query or a connection string.
fn assignments(word: &str) -> String {
    let pair = |text: &str| {
        let body = text.trim_end_matches(['?', '&', ';']);
        let secret = body.match_indices('=').find(|(at, _)| names_secret(&body[..*at]));
        secret.map_or_else(
            || text.to_owned(),
            |(at, _)| format!("{}={}{}", &body[..at], hidden(&body[at + 1..]), &text[body.len()..]),
        )
    };
    word.split_inclusive(['?', '&', ';']).map(pair).collect()
}

/// A URL's password, and a key in its path.
fn address(word: &str) -> String {
    let Some(Url { scheme, login, host_and_port, path }) = Url::parse_unescaped(word) else { return word.to_owned() };
    let login = login.map_or_else(String::new, |login| match login.split_once(':') {
        Some((user, password)) => format!("{user}:{}@", hidden(password)),
        None if scheme.ends_with("https") => format!("{}@", hidden(login)),
        None => format!("{login}@"),
    });
    let (path, query) = path.split_at(path.find('?').unwrap_or(path.len()));
    let is_key = |part: &str| {
        part.len() >= MIN_KEY_LENGTH
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_=".contains(&byte))
            && part.bytes().filter(u8::is_ascii_digit).count() > 2
    };
    let parts: Vec<&str> = path.split('/').map(|part| if is_key(part) { hidden(part) } else { part }).collect();
    format!("{scheme}://{login}{host_and_port}{}{query}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(words: &[&str]) -> String {
        let mut server = McpServerFacts {
            command: words.iter().map(|word| (*word).to_owned()).collect(),
            ..McpServerFacts::default()
        };
        mask(&mut server);
        server.command.join(" ")
    }

    #[test]
    fn credentials_are_masked_wherever_they_stand() {
        assert_eq!(command(&["db", "--password", "tulip", "--port", "1"]), "db --password [REDACTED] --port 1");
        assert_eq!(
            command(&["-e", "API_KEY=tulip", "--env=DB_PASS=tulip"]),
            "-e API_KEY=[REDACTED] --env=DB_PASS=[REDACTED]"
        );
        assert_eq!(command(&["--header", "Authorization: Bearer tulip"]), "--header Authorization: Bearer [REDACTED]");
        assert_eq!(command(&["sh", "-c", "db --token tulip -v"]), "sh -c db --token [REDACTED] -v");
        assert_eq!(command(&[&["postgres://app:", "tu/l@ip@db/shop"].concat()]), "postgres://app:[REDACTED]@db/shop");
        assert_eq!(
            command(&["https://h.example/mcp?team=a&apiKey=tulip"]),
            "https://h.example/mcp?team=a&apiKey=[REDACTED]"
        );
        assert_eq!(
            command(&[&format!("https://h.example/s/{}/mcp", "a1".repeat(14))]),
            "https://h.example/s/[REDACTED]/mcp"
        );
    }

    #[test]
    fn references_and_ordinary_words_are_kept() {
        for words in [
            &["db", "--token", "${TOKEN}"][..],
            &["npx", "-y", "@scope/server@1.2.3"],
            &["https://h.example/@team/mcp?team=a"],
            &["--no-auth", "--stdio"],
        ] {
            assert_eq!(command(words), words.join(" "));
        }
    }
}
