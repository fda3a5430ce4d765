//! Credentials with no known format: a literal under a name such as `password`, or in a connection string.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Secret, SecretKind, Syntax, line_before, placed, run, run_back, values};
use crate::base::url::Url;
use crate::base::vocabulary::Confidence;

const LONGEST_NAME: usize = 80;
const LONGEST_VALUE: usize = 2100;

static TRIGGERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("://|pass|Pass|PASS|pwd|Pwd|PWD|secret|Secret|SECRET|token|Token|TOKEN|key|Key|KEY|auth|Auth|AUTH|earer|EARER|Basic|ookie|redential|REDENTIAL|ignature|login|session")
        .expect("the pattern is valid")
});

/// Before `password`, these words name something about a password.
#[rustfmt::skip]
const NOT_A_VALUE: &[&str] = &[
    "forgot", "reset", "change", "show", "hide", "enter", "invalid", "wrong", "incorrect", "missing", "require", "use",
    "has", "is", "no", "hashed", "encrypted", "label", "error", "icon", "toggle", "ask",
];
/// Before `pass`, these words make it a password.
#[rustfmt::skip]
const HAS_A_PASS: &[&str] = &[
    "db", "database", "smtp", "mail", "email", "imap", "ftp", "sftp", "ssh", "user", "admin", "root", "redis", "mysql",
    "pg", "postgres", "mongo", "auth", "default", "ldap",
];
pub const KINDS_OF_KEY: &[&str] =
    &["api", "secret", "access", "auth", "subscription", "account", "master", "admin", "app"];
const KINDS_OF_TOKEN: &[&str] = &["api", "access", "auth", "bearer", "bot", "refresh", "secret", "session", "oauth"];
/// Issuers whose keys have no prefix, with the shortest key that each gives.
#[rustfmt::skip]
const ISSUERS: &[(&str, &str, usize)] = &[
    ("aws", "AWS", 40), ("azure", "Azure", 32), ("cohere", "Cohere", 40), ("mistral", "Mistral", 32),
    ("together", "Together", 64), ("twilio", "Twilio", 32), ("elevenlabs", "ElevenLabs", 32), ("fal", "fal", 60),
];

/// `placed` gains the values that are only to be masked.
pub fn find(text: &str, syntax: Syntax, placed: &mut Vec<Range<usize>>) -> Vec<Secret> {
    let (mut found, mut read) = (Vec::new(), 0);
    let bytes = text.as_bytes();
    for hit in TRIGGERS.find_iter(text) {
        if hit.as_str() == "://" {
            found.extend(in_url(text, hit.end()));
            placed.extend(placed::in_url(text, hit.end(), syntax));
        } else if hit.start() >= read {
            let start =
                hit.start() - run_back(&bytes[hit.start().saturating_sub(LONGEST_NAME)..hit.start()], is_in_name);
            read = hit.end() + run(&bytes[hit.end()..], is_in_name);
            // A name that is only read, as most are, has no literal after it.
            if read - start <= LONGEST_NAME && !matches!(bytes.get(read), Some(b'.' | b')' | b';' | b',')) {
                placed.extend(placed::after_name(text, start..read, syntax));
                found.extend(under_name(text, start..read, syntax));
            }
        }
    }
    found
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// `scheme://user:password@host`
fn in_url(text: &str, start: usize) -> Option<Secret> {
    let bytes = &text.as_bytes()[start..text.len().min(start + 400)];
    let length = run(bytes, |byte| !byte.is_ascii_whitespace() && !b"/\"'`\\,".contains(&byte));
    let url = Url::parse_unescaped(text.get(start - "://".len()..start + length)?)?;
    let (user, password) = url.login?.split_once(':')?;
    let is_port = password.split(['?', '#', ';']).next().is_some_and(|port| port.parse::<u16>().is_ok());
    if is_port || user.contains('?') {
        return None;
    }
    let host = url.host().unwrap_or_default();
    let is_local = matches!(host, "localhost" | "127.0.0.1" | "0.0.0.0" | "host" | "hostname" | "host.docker.internal");
    let is_reserved = ["example.com", "example.org", "example.net", ".example", ".test", ".invalid"]
        .iter()
        .any(|end| host.ends_with(end));
    let is_local = is_local || is_reserved || matches!(user, "user" | "username");
    let confidence =
        values::password_confidence(password)?.min(if is_local { Confidence::Medium } else { Confidence::High });
    let at = start + user.len() + 1;
    Some(Secret::new(SecretKind::Password, at..at + password.len(), confidence))
}

/// `dbPassword`, `DB_PASSWORD` and `db-password` are the same words.
pub fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = '_';
    for letter in name.chars() {
        if !letter.is_alphabetic() || (letter.is_uppercase() && previous.is_lowercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphabetic()) {
            word.push(letter.to_ascii_lowercase());
        }
        previous = letter;
    }
    words.retain(|word| !word.is_empty());
    words
}

fn under_name(text: &str, name: Range<usize>, syntax: Syntax) -> Option<Secret> {
    let (value, mut ceiling) = literal_after(text, name.clone(), syntax)?;
    // A product's name, such as `1password`.
    if text[name.clone()].starts_with(|first: char| first.is_ascii_digit())
        || values::is_ciphertext(&text[value.clone()])
    {
        return None;
    }
    let words = words(&text[name]);
    let (last, earlier) = words.split_last()?;
    let follows = |list: &[&str]| earlier.last().is_some_and(|word| list.contains(&word.as_str()));
    let mentions = |list: &[&str]| earlier.iter().any(|word| list.contains(&word.as_str()));
    let literal = &text[value.clone()];

    let is_password = match last.as_str() {
        "pass" => earlier.is_empty() || follows(HAS_A_PASS),
        "pwd" | "passphrase" => true,
        word => word.ends_with("password") || word.ends_with("passwd"),
    };
    if is_password {
        let confidence = values::password_confidence(literal).filter(|_| !mentions(NOT_A_VALUE))?;
        let is_sure_of_name = last != "pass" || !earlier.is_empty() || confidence == Confidence::High;
        return is_sure_of_name.then(|| Secret::new(SecretKind::Password, value, confidence.min(ceiling)));
    }

    let issuer = ISSUERS.iter().find(|(word, ..)| mentions(&[word]));
    let is_key = match last.as_str() {
        "key" => follows(KINDS_OF_KEY) || issuer.is_some_and(|(word, ..)| follows(&[word, "openai"])),
        "token" => earlier.is_empty() || follows(KINDS_OF_TOKEN),
        word => matches!(word, "secret" | "apikey" | "secretkey" | "apitoken" | "authtoken"),
    };
    if !is_key || mentions(&["public", "publishable", "anon", "encrypted", "hashed"]) || !values::is_random_key(literal)
    {
        return None;
    }
    let is_aws_secret = words.ends_with(&["secret", "access", "key"].map(String::from));
    let kind = match issuer.or(ISSUERS.first().filter(|_| is_aws_secret)) {
        Some((_, issuer, shortest)) if literal.len() >= *shortest => SecretKind::NamedKey(Some(issuer)),
        _ => {
            ceiling = Confidence::Medium;
            SecretKind::NamedKey(None)
        }
    };
    Some(Secret::new(kind, value, ceiling))
}

/// The literal that a name is given, and the most confidence that this way of giving it allows.
fn literal_after(text: &str, name: Range<usize>, syntax: Syntax) -> Option<(Range<usize>, Confidence)> {
    let window = &text[name.end..text.floor_char_boundary(name.end + LONGEST_VALUE)];
    let unquoted = window.strip_prefix(['"', '\'']).or_else(|| window.strip_prefix("\\\""));
    let rest = blanks(unquoted.map_or(window, |rest| rest.strip_prefix(']').unwrap_or(rest)));
    let is_flag = text[name.clone()].starts_with("--");
    if !is_flag && !rest.starts_with(['=', ':', ',', '|', '?', '!', '{', '\n']) {
        return None;
    }
    let before = line_before(text, name.start, 200);
    let opener = before.trim_end_matches(['"', '\'']).trim_end();
    let after = |signs: &[&str]| signs.iter().find_map(|sign| rest.strip_prefix(sign));

    let (literal, ceiling) = if before.ends_with("${") {
        let default = after(&[":-", ":="]).or_else(|| after(&[":"]).filter(|rest| !rest.starts_with(['?', '+'])))?;
        (bare(default, b"}"), Confidence::Medium)
    } else if let Some(compared) = after(&["===", "!==", "==", "!="]) {
        (quoted(compared)?, Confidence::Medium)
    } else if let Some(fallback) = after(&["||", "??"]) {
        (quoted(fallback)?, Confidence::High)
    } else if let Some(next) = after(&[","]).filter(|_| unquoted.is_some()) {
        let has_default =
            ["getenv(", "environ.get(", "setdefault(", "env(", "config("].iter().any(|call| opener.ends_with(call));
        let next = if is_flag { next.trim_start() } else { blanks(next).trim_start_matches("default=") };
        (quoted(next).filter(|value| (has_default || is_flag) && !value.starts_with('-'))?, Confidence::High)
    } else if let Some(block) = after(&["{"]).filter(|_| opener == "variable") {
        (terraform_default(block)?, Confidence::High)
    } else if let Some(next_line) = after(&["\n"]).filter(|_| opener.ends_with("name:") && syntax == Syntax::Bare) {
        (assigned(blanks(next_line).strip_prefix("value:")?, syntax)?, Confidence::High)
    } else if let Some(value) = after(&[":=", "="]) {
        let is_tight = window.starts_with('=');
        let literal = assigned(value, syntax).filter(|_| !is_tight || !is_in_connection_string(before));
        (literal.or_else(|| in_string(before, &text[name.clone()], value).filter(|_| is_tight))?, Confidence::High)
    } else if let Some(value) = after(&[":"]).filter(|_| !opener.ends_with('?') && !opener.ends_with("case")) {
        let typed = || quoted(after_type(value)?).filter(|_| unquoted.is_none());
        (assigned(value, syntax).or_else(typed)?, Confidence::High)
    } else if is_flag && unquoted.is_none() && window.starts_with(' ') && !rest.starts_with('-') {
        let word = || Some(bare(rest, b"\"'`")).filter(|word| word.contains(|letter: char| letter.is_ascii_digit()));
        (quoted(rest).or_else(word)?, Confidence::Medium)
    } else {
        return None;
    };
    let start = literal.as_ptr() as usize - text.as_ptr() as usize;
    Some((start..start + literal.len(), ceiling))
}

pub fn blanks(text: &str) -> &str {
    text.trim_start_matches([' ', '\t', '\u{a0}'])
}

fn assigned(value: &str, syntax: Syntax) -> Option<&str> {
    quoted(value).or_else(|| {
        let value = blanks(value);
        let word = bare(value, b"\"'");
        let rest = blanks(&value[word.len()..]);
        // In YAML's `{key: value, …}` a comma or the brace ends the value.
        let in_braces =
            value.split('\n').next().is_some_and(|line| line.trim_end().ends_with('}')) && !word.contains('{');
        let word = if in_braces { word.trim_end_matches([',', '}']) } else { word };
        let ends_line = in_braces || rest.is_empty() || rest.starts_with(['\n', '#', '"', '\'']);
        // YAML's tags, anchors, aliases and block markers are not values.
        (syntax == Syntax::Bare && ends_line && !word.starts_with(['!', '&', '*', '|', '>'])).then_some(word)
    })
}

/// The inside of the string literal at the start of the text, unless it is a piece of a longer value.
fn quoted(text: &str) -> Option<&str> {
    let text = blanks(text);
    let wrappers = ["SecretStr(", "Field(default=", "sensitive(", "("];
    let text = wrappers.iter().find_map(|call| text.strip_prefix(call)).map_or(text, str::trim_start);
    let text = text.strip_prefix(['b', 'r', 'u', 'f']).unwrap_or(text);
    let quote = ["\\\"", "\"", "'", "`"].into_iter().find(|quote| text.starts_with(quote))?;
    let line = text[quote.len()..].split('\n').next()?;
    let is_unescaped = |at: &usize| !line[..*at].ends_with('\\');
    let end = line.match_indices(quote).map(|(at, _)| at).find(is_unescaped)?;
    let goes_on = blanks(&line[end + quote.len()..]).starts_with(['+', '%']);
    (!goes_on && !line.starts_with([',', ')', '+', ';'])).then(|| &line[..end])
}

fn bare<'a>(text: &'a str, stops: &[u8]) -> &'a str {
    &text[..run(text.as_bytes(), |byte| !byte.is_ascii_whitespace() && !stops.contains(&byte))]
}

/// What follows the `=` in `name: Type = value`.
fn after_type(text: &str) -> Option<&str> {
    let length = run(text.as_bytes(), |byte| byte.is_ascii_alphanumeric() || b" _.[]|<>".contains(&byte));
    text[length..].strip_prefix('=')
}

fn is_in_connection_string(before: &str) -> bool {
    let is_in_quotes = || ['"', '\''].iter().any(|quote| before.matches(*quote).count() % 2 == 1);
    (before.ends_with(';') && before.contains('='))
        || (before.ends_with(['?', '&']) && before.contains("://"))
        || (before.ends_with(' ')
            && !before.ends_with(", ")
            && (before.contains("host=") || before.contains("dbname="))
            && is_in_quotes())
}

/// The value of `name=value` inside a string: a connection string, a command or a shell's variable.
fn in_string<'a>(before: &str, name: &str, value: &'a str) -> Option<&'a str> {
    let is_shell =
        name.starts_with("--") || ["export ", "%env ", "-e "].iter().any(|command| before.ends_with(command));
    let is_variable = before.ends_with(['"', '\'']) && !name.contains(char::is_lowercase);
    let stops: &[u8] = if before.ends_with(['?', '&']) { b"\"'`\\;&" } else { b"\"'`\\;" };
    (is_shell || is_variable || is_in_connection_string(before)).then(|| bare(value, stops))
}

/// The `default` of a variable's block.
fn terraform_default(block: &str) -> Option<&str> {
    let is_one_line = block.split('\n').next().is_some_and(|line| line.contains('}'));
    let lines = block.split('\n').take(if is_one_line { 1 } else { usize::MAX });
    let mut lines = lines.take_while(|line| !line.starts_with('}') && !line.starts_with("variable "));
    lines.find_map(|line| quoted(blanks(blanks(line).strip_prefix("default")?).strip_prefix('=')?))
}
