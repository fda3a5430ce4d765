//! Valid TypeScript and JavaScript that the grammar rejects.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::type_extent::TypeScanner;
use super::{Draft, Repair, blank, groups, pattern};

pub const REPAIRS: &[Repair] = &[rewrite, drop_type_declarations];

/// The one group of a match is overwritten with the text, whose last byte fills the rest. None changes what valid
/// code means, wherever it stands, since names, literals and operators are read from the original.
const REWRITES: [(&str, &str); 5] = [
    (
        " ",
        r#"
        \bexport\s+(type)\s*\*
        | \b(export\s)\s*import\s+(?:type\s+)?\w+\s*=\s*require\b
        | \bimport\s+(defer)\s*\* | \bimport(\.defer|\.source)\( | \bimport\s+(type\s)\s*\w+\s*=
        | ["'](?:\s|/\*[^*]*\*/)*((?:with|assert)(?:\s|/\*[^*]*\*/)*
            \{(?:\s|/\*[^*]*\*/|["']?[\w-]+["']?\s*:\s*(?:"[\w/-]*"|'[\w/-]*'),?)*\})
        | \b(await[\ \t]+)using[\ \t]+[\w$]+\s*(?:[=:]|\sof\b)
        # Variance
        | [<,]\s*(?:const\s+)?((?:in\s+out|in|out)\s)\s*[\w$]+(?:\s*[,>=]|\s+extends\b)
        # Modifiers in an order that the grammar lacks
        | \b(?:static|abstract|override|readonly)[\ \t]+((?:(?:accessor|declare|public|private|protected)[\ \t]+)+)[\w$\#\["']
        | \b(?:abstract)[\ \t]+((?:(?:override|accessor)[\ \t]+)+)[\w$\#\["']
        | \b(static\s)\s*(?:readonly\s+)?\[\s*[\w$]+\s*:
        | \bkeyof\s+(readonly\s)
        | @[\w$.]+(!)
        # A cast in a pattern that is assigned to
        | (\s(?:as|satisfies)\s+(?:any|unknown))(?:[\ ,][\w$\ ,:]{0,40})?[\]}]\s*=[^=>]
        # A generator's overloads
        | \bfunction\s*(\*)[^/]
        "#,
    ),
    (
        "_",
        r#"
        # Keywords that are used as names
        \b(abstract|accessor|interface|unique|using)(?:\[|[\ \t]*(?:[\n.,:;=?!<>()\]}&|+`-]|(?:in|instanceof|as|satisfies)\s))
        | \b(asserts|await|infer|keyof)\s*[.,:;=)\]] | \b(infer)\(
        | \b(any|boolean|never|number|object|string|symbol|unknown)\.\w
        | [\[,]\s*(?:\.\.\.)?(any|boolean|class|default|function|never|new|number|object|string|symbol|unknown)\??:
        # A line that starts with `in` is taken to go on from the one before
        | \n[\ \t]*(in|instanceof)(?:[_$\d]|\s*\??:)
        # Import types
        | \btypeof\s+(import\s*\(\s*(?:"[^"\n]*"|'[^'\n]*')[^()`]*\))
        | \b(import\s*\(\s*(?:"[^"\n]*"|'[^'\n]*')[^()`]*\))\s*(?:\.[A-Z]|\.\w+(?:\.\w+)*[<|;,>\s\[)])
        # A tagged template may hold escapes that mean nothing
        | \\(u)[[:xdigit:]]{0,3}[^[:xdigit:]{] | \\(x)[[:xdigit:]]?[^[:xdigit:]]
        "#,
    ),
    ("const", r"\b(using)[\ \t]+[\w$]+\s*(?:[=:]|\sof\b)"),
    ("0", r"\?(\.)\d | \b\d+(\.)[eE][+-]?\d"),
    // A generator method after a field with no semicolon.
    (";", r"[\w>\]}][\ \t]*\n\s*([\ \t])\*[\w$\#.\[\]]+\([^()]*\)\s*[:{]"),
];

fn rewrite(draft: &mut Draft) {
    static PATTERNS: LazyLock<[Regex; 5]> =
        LazyLock::new(|| REWRITES.map(|(_, text)| pattern(&format!("(?x-u){text}"))));
    around_angle_brackets(&mut draft.bytes);
    for ((text, _), pattern) in REWRITES.iter().zip(&*PATTERNS) {
        for group in groups(pattern, &draft.bytes) {
            let fill = text.bytes().chain(text.bytes().last().into_iter().cycle());
            let overwritten = draft.bytes[group].iter_mut().zip(fill);
            overwritten.filter(|(byte, new)| **byte != b'\n' || *new == b'_').for_each(|(byte, new)| *byte = new);
        }
    }
    in_errors(draft);
}

/// Drops the type arguments of a template's tag, of `f<T>?.()`, of `f<import("a").T>()` and of `f<<T>(x: T) => T>()`. Ends the member
/// before `<T>(x: T): T`.
pub fn around_angle_brackets(bytes: &mut [u8]) {
    let mut scanner = TypeScanner::over(bytes);
    let (mut dropped, mut ends) = (Vec::new(), Vec::new());
    for start in memchr::memchr_iter(b'<', bytes) {
        let before = bytes[..start].trim_ascii_end();
        let follows_operand =
            before.last().is_some_and(|last| last.is_ascii_alphanumeric() || b"_$)]}>".contains(last));
        if !follows_operand || before.ends_with(b"=>") {
            continue;
        }
        let Some(end) = scanner.after_group(start) else { continue };
        let (inside, rest) = (&bytes[start + 1..end], &bytes[end..]);
        if before.len() == start {
            let holds = |text: &[u8]| memchr::memmem::find(inside, text).is_some();
            let is_lacking = || holds(b"import(") || (inside.starts_with(b"<") && holds(b"=>"));
            let is_dropped =
                rest.starts_with(b"`") || rest.starts_with(b"?.(") || (rest.starts_with(b"(") && is_lacking());
            // These may be a template's own, round code.
            dropped.extend((is_dropped && !holds(b"`") && !holds(b"${")).then_some(start..end));
        } else if rest.starts_with(b"(") && bytes[before.len()..start - 1].contains(&b'\n') {
            let is_signature = scanner.after_group(end).is_some_and(|end| bytes[end..].starts_with(b":"));
            ends.extend((is_signature && bytes[start - 1] != b'\n').then_some(start - 1));
        }
    }
    dropped.into_iter().for_each(|arguments| blank(&mut bytes[arguments]));
    ends.into_iter().for_each(|at| bytes[at] = b';');
}

/// The rewrites that cost a little precision, or that too many files would need for nothing.
fn in_errors(draft: &mut Draft) {
    static AMPERSAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)[^&|](&)[^&|]"));
    static BEFORE_END_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u)(&&)[^<>{}"'`/]{0,200}</"#));
    static DECORATOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)(?:[ \t]|\n\n)@(\()"));
    let Some(first) = draft.errors.first().map(|error| error.start as usize) else { return };
    // In markup a bare `&` is text. Elsewhere `|` parses as it does.
    if draft.errors.iter().any(|error| draft.bytes[error.range()].contains(&b'&')) {
        let found = groups(&AMPERSAND, &draft.bytes).into_iter().filter(|sign| sign.start >= first);
        found.for_each(|sign| draft.bytes[sign].fill(b'|'));
        groups(&BEFORE_END_TAG, &draft.bytes).into_iter().for_each(|signs| draft.bytes[signs].fill(b'_'));
    }
    // `@(any.expression())` becomes the argument of an unknown decorator.
    for bracket in groups(&DECORATOR, &draft.bytes) {
        draft.bytes[bracket.start - 2..bracket.start].copy_from_slice(b"@_");
    }
}

/// A declaration of types holds no code, so one that still does not parse is left out, whatever it uses.
fn drop_type_declarations(draft: &mut Draft) {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?mx-u) (?:^|[;{}]) [\ \t]* ( (?:export\s+)? (?:default\s+|declare\s+)?
            (?: (?:type|interface)[\ \t]+[\w$]+ | declare[\ \t]+(?:global|(?:module|namespace)[\ \t]+(?:[\w$.]+|"[^"\n]*"|'[^'\n]*')) ) )
            \s* (?:[<={]|extends\b)"#,
        )
    });
    let mut scanner = TypeScanner::over(&draft.bytes);
    let declarations = groups(&START, &draft.bytes).into_iter();
    let declarations = declarations.filter_map(|head| Some(head.start..scanner.after_declaration(head.end)?));
    for declaration in declarations.filter(|declaration| draft.has_error_in(declaration.clone())).collect::<Vec<_>>() {
        blank(&mut draft.bytes[declaration.clone()]);
        draft.bytes[declaration.start] = b';';
    }
}

/// The grammar reads the rest of a run of comment lines again at each of them. A line that may end a template or a
/// comment, or that speaks to Stoa, is kept, since these are not told from such text.
pub fn blank_comment_runs(code: &str, draft: &mut Draft) {
    for comment in super::late_in_runs(code, "//") {
        if !["`", "${", "*/", "stoa:"].iter().any(|sign| code[comment.clone()].contains(sign)) {
            blank(&mut draft.bytes[comment.clone()]);
            draft.comments.push(comment.into());
        }
    }
}
