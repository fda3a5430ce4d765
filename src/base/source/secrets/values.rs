//! Tells a real credential from a placeholder, a mask or a reference.

use crate::base::source::HOLE;
use crate::base::vocabulary::Confidence;

#[rustfmt::skip]
const PLACEHOLDER_WORDS: &[&str] = &[
    "example", "placeholder", "your", "dummy", "fake", "sample", "redacted", "changeme", "change_me", "change-me",
    "changeit", "replace", "insert", "mock", "notreal", "xxxx", "todo", "masked",
];

/// The words of which default and made-up passwords are built. A word comes before its own prefixes.
#[rustfmt::skip]
const FILLER_WORDS: &[&str] = &[
    "password", "passwd", "passphrase", "pass", "pwd", "pw", "secret", "secure", "strong", "super", "mysql", "my", "the",
    "some", "new", "old", "testing", "test", "demo", "default", "development", "dev", "local", "admin", "root",
    "username", "user", "guest", "postgresql", "postgres", "redis", "mongodb", "mongo", "neo4j", "minio", "rabbitmq",
    "elastic", "database", "db", "string", "str", "text", "value", "here", "none", "null", "undefined", "true",
    "false", "required", "optional", "hidden", "empty", "token", "key", "api", "foo", "bar", "baz", "abc", "qwerty",
    "wrong", "invalid", "valid", "temporary", "temp", "top", "random",
];

fn holds_placeholder(value: &str) -> bool {
    let lower = value.to_lowercase();
    PLACEHOLDER_WORDS.iter().any(|word| lower.contains(word))
}

/// Whether most of a value's neighbouring bytes are related, as in `0000` or `abcd`.
fn is_mostly(value: &str, related: impl Fn(u8, u8) -> bool) -> bool {
    value.as_bytes().windows(2).filter(|pair| related(pair[0], pair[1])).count() * 2 > value.len()
}

fn counts_up(value: &str) -> bool {
    is_mostly(value, |first, second| first.to_ascii_lowercase().wrapping_add(1) == second.to_ascii_lowercase())
}

fn distinct_bytes(value: &str) -> u32 {
    value.bytes().fold(0u128, |seen, byte| seen | 1 << (byte & 127)).count_ones()
}

fn is_mask(value: &str) -> bool {
    distinct_bytes(value) < 6 || is_mostly(value, |first, second| first == second)
}

/// Whether lower case, upper case and digits alternate more than they do in words.
fn looks_random(value: &str) -> bool {
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let letters: Vec<u8> = value.bytes().filter(u8::is_ascii_alphanumeric).collect();
    let changes = letters.windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
    let capitals = letters.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    changes * 6 >= letters.len() && (letters.iter().any(u8::is_ascii_digit) || capitals * 4 >= letters.len())
}

/// Whether a value reads as words, a number or a name in code, and so may well mean something else elsewhere.
pub fn is_ordinary(value: &str) -> bool {
    let is_word = |part: &str| {
        let letters = part.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let is_versioned = part.len() - letters.len() <= 1 || letters.is_empty();
        letters.chars().all(char::is_alphabetic) && is_versioned && (part.len() < 8 || !looks_random(part))
    };
    let numbered =
        value.split(['-', '_', '.', ' ', '/']).filter(|part| part.contains(|letter: char| letter.is_ascii_digit()));
    let is_number = value.parse::<u32>().is_ok_and(|number| number < 1_000_000);
    is_number || (value.split(['-', '_', '.', ' ', '/']).all(is_word) && numbered.map(str::len).sum::<usize>() <= 2)
}

/// Whether some stretch of letters and digits is too long and too mixed to be words.
pub fn has_random_run(value: &str) -> bool {
    let is_random = |run: &str| {
        let longest_word = run
            .split(|letter: char| !letter.is_ascii_lowercase())
            .filter(|word| word.len() >= 4)
            .map(str::len)
            .sum::<usize>();
        let is_hex = run.bytes().all(|byte| byte.is_ascii_hexdigit()) && run.contains(char::is_alphabetic);
        let is_camel_case = run.contains(char::is_uppercase) && longest_word * 2 > run.len();
        run.len() >= 16
            && !is_mostly(run, |first, second| first == second)
            && (is_hex || (looks_random(run) && !is_camel_case))
    };
    value.split(|letter: char| !letter.is_ascii_alphanumeric()).any(is_random)
}

/// Whether a value in a credential's place is more than a pointer to one.
pub fn may_be_credential(value: &str) -> bool {
    let is_template = value.contains(HOLE) || value.starts_with(['{', '<']);
    let is_bare_word = ["true", "false", "null", "none", "password", "string", "str"].contains(&&*value.to_lowercase());
    value.len() >= 3
        && !value.contains("[REDACTED")
        && (has_random_run(value) || !(is_template || is_bare_word || is_reference(value) || holds_placeholder(value)))
}

/// What a tool for keeping secrets in a repository writes in their place, or a password's hash.
pub fn is_ciphertext(value: &str) -> bool {
    #[rustfmt::skip]
    const STARTS: &[&str] = &[
        "encrypted:", "enc:", "{cipher}", "{bcrypt}", "{SHA", "{SSHA", "{AES", "U2FsdGVkX1", "gAAAAA", "AQICAH", "AQECAH",
        "pbkdf2", "scrypt:", "argon2", "sha256:", "sha256$", "sha512:", "SCRAM-SHA", "YWdlLWVuY3J5cHRpb24",
    ];
    // A sealed secret begins with the length of its wrapped key.
    let is_sealed = value.len() > 300 && (value.starts_with("Ag") || value.starts_with("AQ"));
    is_sealed || STARTS.iter().any(|start| value.starts_with(start))
}

/// For what follows an issuer's prefix.
pub fn token_confidence(body: &str, has_one_case: bool) -> Option<Confidence> {
    // A long random text spells a short word by chance, but hardly ever in one case.
    let spells = |word: &&str| body.contains(word) || body.contains(&word.to_uppercase());
    let is_placeholder = if body.len() > 64 { PLACEHOLDER_WORDS.iter().any(spells) } else { holds_placeholder(body) };
    if is_placeholder || is_mask(body) {
        return None;
    }
    if counts_up(body) {
        return Some(Confidence::Low);
    }
    let longest_part = body.split(['-', '_', '.', '/']).max_by_key(|part| part.len()).unwrap_or(body);
    let is_random = has_one_case || (longest_part.len() >= 7 && (looks_random(body) || looks_random(longest_part)));
    is_random.then_some(if spells(&"test") { Confidence::Medium } else { Confidence::High })
}

pub fn is_key_material(body: &str) -> bool {
    distinct_bytes(body) >= 24
        && !counts_up(body)
        && !["EXAMPLE", "xxxxxx", "XXXXXX", "..."].iter().any(|mark| body.contains(mark))
}

/// For a value that only its name marks as a key.
pub fn is_random_key(value: &str) -> bool {
    let is_public = ["pk_", "pk-", "pk.", "phc_", "0x", "/", "."].iter().any(|start| value.starts_with(start));
    let parts = || value.split(['-', '_', '.', '/', ':']);
    let in_words: usize = parts()
        .filter(|part| part.len() > 2 && !looks_random(part) && part.contains(char::is_alphabetic))
        .map(str::len)
        .sum();
    (20..=2048).contains(&value.len())
        && !is_public
        && !value.contains("..")
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-.~:".contains(&byte))
        && value.contains(|letter: char| letter.is_ascii_digit())
        && parts().any(|part| part.len() >= 12)
        && in_words * 2 < value.len()
        && looks_random(value)
        && token_confidence(value, false) > Some(Confidence::Low)
}

/// A variable, a template, a path, a hash or a pointer into a secret store.
fn is_reference(value: &str) -> bool {
    const STARTS: &[&str] = &[
        "/",
        "./",
        "../",
        "~/",
        "env:",
        "env.",
        "env(",
        "os.",
        "process.",
        "var.",
        "vault:",
        "arn:",
        "ENC[",
        "ENC(",
        "projects/",
        "^",
    ];
    const PARTS: &[&str] = &["${", "$(", "{{", "%s", "%(", "://", "***", "...", "…", "•"];
    let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    let encloses = |open, close| {
        value.split_once(open).is_some_and(|(_, rest)| rest.split_once(close).is_some_and(|(inner, _)| is_word(inner)))
    };
    let is_wrapped = [('<', '>'), ('[', ']'), ('{', '}'), ('%', '%'), ('(', ')')]
        .iter()
        .any(|(open, close)| value.starts_with(*open) && value.ends_with(*close));
    let is_variable_name = is_word(value) && value.contains('_') && !value.contains(char::is_lowercase);
    let is_variable_or_hash =
        value.strip_prefix('$').is_some_and(|rest| is_word(rest) || rest.matches('$').count() >= 2);
    STARTS.iter().any(|start| value.starts_with(start))
        || PARTS.iter().any(|part| value.contains(part))
        || encloses('{', '}')
        || encloses('<', '>')
        || is_wrapped
        || is_variable_name
        || is_variable_or_hash
}

fn is_filler(value: &str) -> bool {
    let lower = value
        .to_lowercase()
        .replace("p@ss", "pass")
        .replace("w0rd", "word")
        .replace("s3cr3t", "secret")
        .replace("s3cret", "secret")
        .replace("t0p", "top");
    let mut rest = lower.as_str();
    loop {
        rest = rest.trim_start_matches(|letter: char| !letter.is_alphabetic());
        match FILLER_WORDS.iter().find_map(|word| rest.strip_prefix(word)) {
            Some(shorter) => rest = shorter,
            None => return rest.is_empty(),
        }
    }
}

/// High for what a person would pick to protect something, and less for what might be a word.
pub fn password_confidence(value: &str) -> Option<Confidence> {
    if !(4..=128).contains(&value.len()) || value.contains(char::is_whitespace) || is_reference(value) {
        return None;
    }
    if holds_placeholder(value) || distinct_bytes(value) < 3 || value.to_lowercase().contains("xxx") {
        return None;
    }
    // A terminal's colour, or a word of another script.
    if ["\\033[", "\\x1b[", "\\u001b[", "\\e["].iter().any(|escape| value.contains(escape))
        || (!value.is_ascii() && !value.contains(|letter: char| letter.is_ascii_digit()))
    {
        return None;
    }
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let (has_digit, has_symbol) = (has(u8::is_ascii_digit), has(|byte| b"!@#$%^&*+=?~".contains(byte)));
    let has_both_cases = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
    if is_filler(value) || counts_up(value) {
        return (has_digit && value.len() >= 6).then_some(Confidence::Low);
    }
    if !has_digit && !has_symbol {
        if value.len() >= 16 && !value.contains(['-', '_', '.']) && looks_random(value) {
            return Some(Confidence::Medium);
        }
        // A label, a translation, a field's name or a key in a table of messages.
        let is_label =
            has_both_cases || value.contains(['.', ':', '/', '_', '-']) || value.to_lowercase().contains("pass");
        return (!is_label && value.len() >= 6).then_some(Confidence::Low);
    }
    if !has_digit && value.ends_with(['?', '*']) {
        return None;
    }
    let lower = value.to_lowercase();
    let is_made_up = ["passw", "test", "demo"].iter().any(|word| lower.contains(word));
    let variety = [has_digit, has_symbol, has_both_cases].iter().filter(|holds| **holds).count();
    let is_strong = (value.len() >= 8 && variety >= 2) || (value.len() >= 12 && looks_random(value));
    Some(if is_strong && !is_made_up { Confidence::High } else { Confidence::Medium })
}
