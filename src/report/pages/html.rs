//! Text that stays text in a page, and the policy that lets a page load nothing.

use base64::Engine;
use sha2::{Digest, Sha256};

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

/// With no `<`, nothing in the data can close its element or open a comment.
pub fn data_block(id: &str, data: &impl serde::Serialize) -> String {
    let json = serde_json::to_string(data).expect("documents have only string keys").replace('<', "\\u003c");
    format!("<script type=\"application/json\" id=\"{id}\">{json}</script>\n")
}

/// Allows exactly this style sheet and this script, and no request.
pub fn content_security_policy(style: &str, script: &str) -> String {
    let [style, script] =
        [style, script].map(|text| base64::engine::general_purpose::STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-{style}'; \
         script-src 'sha256-{script}'; require-trusted-types-for 'script'"
    )
}
