//! Templates that escape whatever they are given, and the policy that lets a page load nothing.

use base64::Engine;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use sha2::{Digest, Sha256};

use crate::report::style::counted;

/// What both pages and every picture are styled with.
pub const STYLE: &str = concat!(include_str!("page.css"), include_str!("graph/picture.css"));

pub fn render(template: &str, context: &impl serde::Serialize) -> String {
    let mut environment = Environment::new();
    // A misspelt name should fail a test, and a field that a registry lacks should never fail a scan.
    let undefined = if cfg!(debug_assertions) { UndefinedBehavior::SemiStrict } else { UndefinedBehavior::Chainable };
    environment.set_undefined_behavior(undefined);
    environment.set_formatter(|output, _, value| {
        let text = if value.is_none() { String::new() } else { value.to_string() };
        Ok(output.write_str(&if value.is_safe() { text } else { escape(&text) })?)
    });
    environment.add_filter("counted", counted);
    environment.add_filter("words", |name: &str| name.replace(['_', '-'], " "));
    let page = environment.render_named_str("page.html", template, Serde(context));
    page.expect("the templates are fixed, and tests render them") + "\n"
}

/// Text for HTML or XML. Characters that XML forbids, or that reorder their neighbours, are shown by number.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '"' => escaped += "&quot;",
            '\'' => escaped += "&#39;",
            '\n' | '\t' | '\r' => escaped.push(' '),
            _ if is_hidden(letter) => escaped.extend(letter.escape_unicode()),
            _ => escaped.push(letter),
        }
    }
    escaped
}

pub fn is_hidden(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..='\u{e007f}')
}

/// Allows exactly this style sheet and this script, and no request.
pub fn content_security_policy(style: &str, script: Option<&str>) -> String {
    let hash =
        |text: &str| format!("'sha256-{}'", base64::engine::general_purpose::STANDARD.encode(Sha256::digest(text)));
    let script = script.map(|script| format!("; script-src {}; require-trusted-types-for 'script'", hash(script)));
    format!(
        "default-src 'none'; base-uri 'none'; form-action 'none'; style-src {}{}",
        hash(style),
        script.unwrap_or_default()
    )
}
