//! Removes credentials from a server's command line, address and settings.

use crate::base::source::secrets::{Secret, SecretKind};
use crate::base::source::{Redacted, remember};
use crate::base::vocabulary::Confidence;
use crate::model::facts::McpServerFacts;

pub fn mask(server: &mut McpServerFacts) {
    let masked = |words: &[String]| Redacted::words(words).iter().map(Redacted::to_string).collect::<Vec<_>>();
    // `docker run -e API_TOKEN image` passes a variable on, and the word after it is no credential.
    let passes_on = |before: &String, word: &String| {
        matches!(&**before, "-e" | "--env")
            && word.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_')
    };
    let ends = server.command.windows(2).zip(2..).filter(|(pair, _)| passes_on(&pair[0], &pair[1])).map(|(_, end)| end);
    let bounds: Vec<usize> = [0].into_iter().chain(ends).chain([server.command.len()]).collect();
    server.command = bounds.windows(2).flat_map(|part| masked(&server.command[part[0]..part[1]])).collect();
    server.url = masked(server.url.as_slice()).pop();
}

/// Keeps the credential in a header or an environment variable out of every output.
pub fn mask_setting(name: &str, value: &str) {
    Redacted::words(&[format!("{name}: {value}")]);
}

/// Keeps the credentials on a command line out of every output, since a finding may quote its line.
pub fn mask_command(words: &[String]) {
    Redacted::words(words);
}

/// Masks a value from now on, unless it is an ordinary word.
pub fn mask_everywhere(value: &str) {
    let secret = Secret { kind: SecretKind::Password, value: 0..value.len(), at: 0, confidence: Confidence::Low };
    remember([(value, &secret)].into_iter());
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
            &["docker", "run", "-e", "HUB_ACCESS_TOKEN", "images.example/hub/server:v0.27.0"],
        ] {
            assert_eq!(command(words), words.join(" "));
        }
    }
}
