//! Removes credentials from a server's command line, address and settings.

use crate::base::source::secrets::{Secret, SecretKind};
use crate::base::source::{Redacted, remember};
use crate::base::vocabulary::Confidence;
use crate::model::facts::McpServerFacts;

pub fn mask(server: &mut McpServerFacts) {
    let masked = |words: &[String]| Redacted::words(words).iter().map(Redacted::to_string).collect::<Vec<_>>();
    server.command = masked(&server.command);
    server.url = masked(server.url.as_slice()).pop();
}

/// Keeps the credential in a header or an environment variable out of every output.
pub fn mask_setting(name: &str, value: &str) {
    Redacted::words(&[format!("{name}: {value}")]);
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
        ] {
            assert_eq!(command(words), words.join(" "));
        }
    }
}
