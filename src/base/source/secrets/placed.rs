//! Credentials that are known only by where they stand: in a header, a pair, a URL or a command line.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::named::{KINDS_OF_KEY, blanks, words};
use super::values::{has_random_run, is_ordinary, may_be_credential};
use super::{BETWEEN_WORDS, Syntax, line_before, run, run_back};
use crate::base::source::HOLE;
use crate::base::url::Url;

const LONGEST: usize = 4096;
/// How far before a short flag its program may stand.
const COMMAND_REACH: usize = 240;
const SHORTEST_KEY: usize = 8;
/// The length from which a random word is taken for a key with no other sign.
const SHORTEST_LONE_KEY: usize = 20;

const SCHEMES: &[&str] = &["bearer", "basic", "token", "bot", "apikey", "api-key", "key", "digest", "oauth", "ssws"];

/// The short flags that carry a password, each with the starts of the words that show it to be so.
#[rustfmt::skip]
const SHORT_FLAGS: &[(&str, &[&str])] = &[
    ("-p", &["mysql", "maria", "mongo", "sshpass", "login", "cypher-shell", "7z", "-u", "--user"]),
    ("-P", &["sqlcmd", "bcp", "zip", "unzip", "ipmitool", "mosquitto"]),
    ("-a", &["redis", "valkey"]),
    ("-w", &["ldap"]),
];

/// How much a name says of its value.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// Any value is a credential, a word too.
    Certain,
    /// The name has other uses, as `token` has, so a value must not read as words.
    Likely,
}

fn sign(name: &str) -> Option<Sign> {
    let words = words(name);
    let (last, earlier) = words.split_last()?;
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| last.ends_with(ending));
    let is_key = last == "key"
        && earlier.last().is_some_and(|word| {
            KINDS_OF_KEY.contains(&&**word) || ["private", "license", "service", "functions"].contains(&&**word)
        });
    match &**last {
        _ if earlier.first().is_some_and(|word| word == "no") => None,
        _ if ends_in(&["password", "passwd", "passphrase", "authorization"]) => Some(Sign::Certain),
        "pwd" | "pass" if !earlier.is_empty() || name.starts_with('-') => Some(Sign::Certain),
        _ if is_key || ends_in(&["apikey", "secret", "token"]) => {
            Some(if name.starts_with('-') || !name.contains(char::is_lowercase) { Sign::Certain } else { Sign::Likely })
        }
        "key" if name.starts_with(['-', 'X', 'x']) || (!earlier.is_empty() && !name.contains(char::is_lowercase)) => {
            Some(Sign::Likely)
        }
        "auth" | "bearer" | "cookie" | "credential" | "credentials" | "signature" | "pwd" | "session" | "sessionid" => {
            Some(Sign::Likely)
        }
        _ => None,
    }
}

fn range_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn after(text: &str, at: usize) -> &str {
    &text[at..text.floor_char_boundary(at + LONGEST)]
}

/// A word of a command line, up to the end of the string that holds it.
fn word(text: &str) -> &str {
    text.split(|letter: char| letter.is_whitespace() || letter.is_control() || "\"'`\\;&|".contains(letter))
        .next()
        .unwrap_or("")
}

/// The inside of the string at the start of the text, and what follows it.
fn string(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix(['b', 'r', 'f']).unwrap_or(text);
    let quote = ["\\\"", "\\'", "\"", "'", "`"].into_iter().find(|quote| text.starts_with(quote))?;
    let (inside, rest) = text[quote.len()..].split_once(quote)?;
    // The quote may close one string, which is then joined to a variable.
    let is_code = inside.trim_start().starts_with(['+', ',', ')', ']', '%']) && inside.contains(' ');
    (!inside.contains(['\n', BETWEEN_WORDS]) && !is_code).then_some((inside, rest))
}

fn closing_quote(text: &str) -> Option<&str> {
    text.strip_prefix("\\\"").or_else(|| text.strip_prefix(['"', '\'', '`']))
}

/// The argument after a word that ends here: in a line, in a list of strings, in YAML's list, or among split words.
fn next_argument(text: &str) -> Option<&str> {
    if let Some(rest) = text.strip_prefix(BETWEEN_WORDS) {
        return rest.split(BETWEEN_WORDS).next();
    }
    let closed = closing_quote(text);
    let rest = closed.unwrap_or(text);
    if let Some(item) = blanks(rest).strip_prefix('\n').and_then(|line| blanks(line).strip_prefix("- ")) {
        return Some(string(item).map_or(word(item), |(inside, _)| inside));
    }
    if closed.is_some() {
        return Some(string(blanks(rest).strip_prefix(',')?.trim_start())?.0);
    }
    Some(value(blanks(text.strip_prefix(' ')?)))
}

fn value(text: &str) -> &str {
    string(text).map_or(word(text), |(inside, _)| inside)
}

/// A header's value without a scheme such as `Bearer`.
fn without_scheme(value: &str) -> &str {
    let is_scheme = |word: &str| SCHEMES.iter().any(|scheme| scheme.eq_ignore_ascii_case(word));
    match value.split_once(' ') {
        Some((scheme, rest)) if is_scheme(scheme) => rest.trim(),
        _ if is_scheme(value) => "",
        _ => value,
    }
}

fn fits(value: &str, sign: Sign) -> bool {
    may_be_credential(value) && (sign == Sign::Certain || (value.len() >= SHORTEST_KEY && !is_ordinary(value)))
}

/// The credential that a name introduces.
pub fn after_name(text: &str, name: Range<usize>, syntax: Syntax) -> Option<Range<usize>> {
    let (written, rest) = (&text[name.clone()], after(text, name.end));
    if let Some(login) = login(written, rest) {
        return Some(range_of(text, login));
    }
    if matches!(written, "Bearer" | "bearer" | "Basic" | "Token") && rest.starts_with(' ') {
        let found = word(&rest[1..]).trim_end_matches([',', '.', ')', ']', '}', ':']);
        let joined = closing_quote(&rest[1..]).and_then(|rest| string(blanks(blanks(rest).strip_prefix('+')?)));
        let found = joined.map_or(found, |(inside, _)| inside);
        return (fits(found, Sign::Likely) && !found.starts_with('*')).then(|| range_of(text, found));
    }
    if matches!(written, "--password-stdin" | "--with-token") {
        let (_, echoed) = line_before(text, name.start, COMMAND_REACH).rsplit_once("echo")?;
        let found = next_argument(echoed.strip_prefix(" -n").unwrap_or(echoed))?;
        return fits(found, Sign::Certain).then(|| range_of(text, found));
    }
    let mut sign = sign(written)?;
    let is_flag = written.starts_with('-');
    let is_header = written.contains('-') || ["authorization", "cookie", "apikey"].contains(&&*written.to_lowercase());
    let closed = closing_quote(rest).map(|rest| rest.strip_prefix(']').unwrap_or(rest));
    let assigned = blanks(closed.unwrap_or(rest)).strip_prefix([':', '=']).filter(|rest| !rest.starts_with(['=', ':']));
    let found = match assigned.map(blanks) {
        Some(given) if let Some((inside, _)) = string(given) => inside,
        Some(given) if is_flag => word(given),
        Some(given) if rest.starts_with('=') && !rest.starts_with("= ") => {
            let (found, before) = (word(given), line_before(text, name.start, COMMAND_REACH));
            let is_quoted = ['"', '\'', '`'].iter().any(|quote| before.matches(*quote).count() % 2 == 1);
            Some(found).filter(|found| {
                syntax != Syntax::Quoted
                    || (is_quoted && !found.contains(['(', '[']))
                    || (has_random_run(found) && !found.contains(['(', '[', ',']))
            })?
        }
        // A header inside a string, or a line of YAML.
        Some(given) if closed.is_none() && rest.starts_with(':') && (is_header || syntax != Syntax::Quoted) => {
            let line = given.split(['"', '\'', '`', '\\', '\n', BETWEEN_WORDS]).next().unwrap_or("").trim_end();
            let is_code = syntax == Syntax::Quoted && !text[..name.start].ends_with(['"', '\'', '`']);
            sign = if is_code { Sign::Likely } else { sign };
            let found = if written.eq_ignore_ascii_case("cookie") { line } else { word(without_scheme(line)) };
            Some(found).filter(|found| !is_code || !found.contains(['(', '[', ',']))?
        }
        Some(_) => return None,
        None if is_flag => next_argument(rest).filter(|next| !next.starts_with('-'))?,
        None if is_header && !rest.starts_with(' ') => next_argument(rest).filter(|next| !is_ordinary(next))?,
        // `configure set secret_key VALUE`
        None if written.contains('_') && closed.is_none() => next_argument(rest).filter(|next| {
            !is_ordinary(next)
                && next.contains(|letter: char| letter.is_ascii_digit())
                && !next.contains(['(', '[', '='])
        })?,
        None => return None,
    };
    let found = without_scheme(found);
    let is_prose = found.contains(' ') && !is_flag && !found.contains('=');
    (fits(found, sign) && !is_prose).then(|| range_of(text, found))
}

/// The password in `auth=("user", "password")`, `BasicAuth("user", "password")` or `Basic ${encode("user:password")}`.
fn login<'a>(name: &str, rest: &'a str) -> Option<&'a str> {
    if name == "Basic" {
        let line = rest.split('\n').next()?;
        let (_, password) = line.match_indices('(').find_map(|(at, _)| string(&line[at + 1..]))?.0.split_once(':')?;
        return fits(password, Sign::Certain).then_some(password);
    }
    let last = words(name).pop()?;
    if !matches!(&*last, "auth" | "authentication" | "credential" | "credentials" | "login") {
        return None;
    }
    let rest = blanks(closing_quote(rest).unwrap_or(rest));
    let pair = blanks(rest.strip_prefix(['=', ':']).unwrap_or(rest)).strip_prefix(['(', '['])?.trim_start();
    let (user, rest) = string(pair).or_else(|| {
        let length = run(pair.as_bytes(), |byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte));
        (length > 0).then(|| ("", &pair[length..]))
    })?;
    let password = string(rest.trim_start().strip_prefix(',')?.trim_start()).map_or("", |(inside, _)| inside);
    // Some services take a key in the user's place.
    if has_random_run(user) && password.len() < SHORTEST_KEY {
        return Some(user);
    }
    fits(password, Sign::Certain).then_some(password)
}

/// The credentials of the URL whose `://` ends at an offset: its login, a key in its path, and the signed parts of its query.
pub fn in_url(text: &str, start: usize, syntax: Syntax) -> Vec<Range<usize>> {
    let rest = after(text, start);
    let length = run(rest.as_bytes(), |byte| byte > b' ' && !b"\"'`\\<>".contains(&byte) || char::from(byte) == HOLE);
    let scheme = run_back(&text.as_bytes()[start.saturating_sub(24)..start - 3], |byte| byte.is_ascii_alphanumeric());
    let written = &text[start - 3 - scheme..start + length];
    let is_unescaped = |url: &Url| {
        url.login.is_some_and(|login| {
            login.split_once(':').is_some_and(|(_, rest)| {
                !rest
                    .split(['/', '?'])
                    .next()
                    .is_some_and(|port| port.parse::<u16>().is_ok() || port.contains(['{', HOLE]))
            }) && !login.contains("://")
        })
    };
    let Some(url) = Url::parse_unescaped(written).filter(is_unescaped).or_else(|| Url::parse(written)) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    match url.login.map(|login| login.split_once(':').unwrap_or((login, ""))) {
        Some((user, _)) if has_random_run(user) => found.extend(url.login),
        Some((_, password)) if fits(password, Sign::Certain) => found.push(password),
        _ => {}
    }
    let (path, query) = url.path.split_once(['?', '#']).unwrap_or((url.path, ""));
    let address = written[..range_of(written, path).end].to_lowercase();
    let is_hook = ["hook", "/bot", "trigger", "ping.", "/ping"].iter().any(|word| address.contains(word));
    let takes_keys = is_hook || syntax == Syntax::Command || ["mcp", "/sse"].iter().any(|word| address.contains(word));
    let last = path.rsplit('/').find(|part| !part.is_empty());
    let is_key = |part: &&str| {
        let has_cases = part.contains(char::is_uppercase) && part.contains(char::is_lowercase);
        let is_pin = part.contains('.')
            || (part.contains('@') && !is_hook)
            || (is_digest(part) && !is_hook && !address.contains("mcp"));
        let is_long = part.len() >= SHORTEST_LONE_KEY && (has_random_run(part) || is_uuid(part));
        let is_last = last == Some(part) && (address.contains("://hook") || path.to_lowercase().contains("hooks/"));
        let ends_hook = (is_last || (is_hook && part.starts_with("bot") && part.contains(':')))
            && part.len() >= 6
            && !is_ordinary(part);
        may_be_credential(part) && (ends_hook || (is_long && !is_pin && (takes_keys || has_cases)))
    };
    found.extend(path.split('/').filter(is_key));
    for (name, value) in query.split(['&', ';', '#']).filter_map(|pair| pair.split_once('=')) {
        let is_short_name = ["sig", "key", "code", "jwt", "hmac", "sign", "pat"].contains(&&*name.to_lowercase());
        let sign = sign(name).or(is_short_name.then_some(Sign::Likely));
        let sign = sign.map(|sign| if syntax == Syntax::Command { Sign::Certain } else { sign });
        let value = value.trim_end_matches([',', ')', ']', '.']);
        found.extend(sign.filter(|sign| fits(value, *sign)).map(|_| value));
    }
    found.into_iter().map(|part| range_of(text, part)).collect()
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// A commit or a checksum.
fn is_digest(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// What no name introduces: the values of short flags, signed tokens, and in a command any random word.
pub fn by_convention(text: &str, syntax: Syntax) -> Vec<Range<usize>> {
    static STARTS: LazyLock<Regex> = LazyLock::new(|| Regex::new("-[pPawuU]|eyJ").expect("the pattern is valid"));
    let mut found = if syntax == Syntax::Command { lone_keys(text, 0..text.len()) } else { Vec::new() };
    for hit in STARTS.find_iter(text) {
        let start = hit.start() - usize::from(text[..hit.start()].ends_with('-'));
        let begins_word = text[..start].bytes().next_back().is_none_or(|byte| b" \t\"'\0".contains(&byte));
        let value = match hit.as_str() {
            "eyJ" if !text[..start].ends_with(|letter: char| letter.is_ascii_alphanumeric()) => {
                signed_token(after(text, hit.start()))
            }
            _ if begins_word && hit.as_str() != "eyJ" => after_short_flag(text, start),
            _ => None,
        };
        found.extend(value.map(|value| range_of(text, value)));
    }
    found
}

fn signed_token(text: &str) -> Option<&str> {
    let token = &text[..run(text.as_bytes(), |byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))];
    token.split('.').nth(2).is_some_and(|signature| signature.len() >= SHORTEST_LONE_KEY).then_some(token)
}

fn after_short_flag(text: &str, start: usize) -> Option<&str> {
    let rest = after(text, start);
    let flag = ["--user", "--proxy-user"].into_iter().find(|flag| rest.starts_with(flag)).or(rest.get(..2))?;
    let rest = &rest[flag.len()..];
    let is_joined = next_argument(rest).is_none();
    let given = next_argument(rest).unwrap_or_else(|| value(rest.strip_prefix('=').unwrap_or(rest)));
    let is_ports = |text: &str| {
        text.contains(':')
            && text
                .trim_end_matches(['/', 't', 'c', 'u', 'd', 'p'])
                .bytes()
                .all(|byte| b"0123456789.:-".contains(&byte))
    };
    if matches!(flag, "-u" | "-U" | "--user" | "--proxy-user") {
        let (user, password) = given.split_once([':', '%']).filter(|(_, rest)| !rest.starts_with("//"))?;
        let is_group = user == password || is_ports(given);
        return if has_random_run(user) {
            Some(given)
        } else {
            (!is_group && fits(password, Sign::Certain)).then_some(password)
        };
    }
    let (_, signs) = SHORT_FLAGS.iter().find(|(known, _)| *known == flag)?;
    let before = &text[text.ceil_char_boundary(start.saturating_sub(COMMAND_REACH))..start];
    let is_listed = before.trim_end_matches(['"', '\'']).trim_end().ends_with([',', '-', '\\']);
    let command = before.rsplit(|letter| ";|&".contains(letter) || (letter == '\n' && !is_listed)).next()?;
    let mut earlier = command.split(|letter: char| !letter.is_alphanumeric() && letter != '-');
    let is_meant = earlier.any(|word| signs.iter().any(|sign| word.starts_with(sign)));
    let is_port = is_ports(given) || (!is_joined && given.parse::<u16>().is_ok());
    (is_meant && !is_port && !given.starts_with('-') && fits(given, Sign::Certain)).then_some(given)
}

/// Long random words, other than those that pin a version or lie in a path.
fn lone_keys(text: &str, part: Range<usize>) -> Vec<Range<usize>> {
    let is_split = text[part.clone()].contains(BETWEEN_WORDS);
    let words = text[part].split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter));
    let keys =
        words.filter(|word| word.len() >= SHORTEST_LONE_KEY && has_random_run(word)).map(|word| range_of(text, word));
    let is_key = |at: &Range<usize>| {
        let before = &text[..at.start];
        let is_pin =
            before.ends_with(['@', '#', '/', '.']) || before.ends_with("sha256:") || before.ends_with("REDACTED:");
        !is_pin && (is_split || !is_digest(&text[at.clone()]))
    };
    keys.filter(is_key).collect()
}

/// The long random words in the strings of some lines of code, which may be keys that nothing else gives away.
pub fn keys_in_strings(text: &str, part: Range<usize>) -> Vec<Range<usize>> {
    let is_quoted = |at: &Range<usize>| {
        let before = line_before(text, at.start, LONGEST);
        ['"', '\'', '`'].iter().any(|quote| before.matches(*quote).count() % 2 == 1) && !before.ends_with('{')
    };
    lone_keys(text, part).into_iter().filter(is_quoted).collect()
}
