//! The values of literals.

/// Appends a string literal's content with its escapes decoded.
pub fn unescape(raw: &str, into: &mut String) {
    let mut rest = raw;
    while let Some((plain, escape)) = rest.split_once('\\') {
        into.push_str(plain);
        let Some(letter) = escape.chars().next() else { return };
        rest = &escape[letter.len_utf8()..];
        match letter {
            'n' => into.push('\n'),
            't' => into.push('\t'),
            'r' => into.push('\r'),
            '\n' => {}
            '\\' | '\'' | '"' | '`' | '$' | '/' => into.push(letter),
            _ => match code_point(letter, rest) {
                Some((decoded, length)) => {
                    into.push(decoded);
                    rest = &rest[length..];
                }
                None => into.extend(['\\', letter]),
            },
        }
    }
    into.push_str(rest);
}

/// The character that `\x`, `\u` or `\U` names, and the length of its digits.
fn code_point(letter: char, rest: &str) -> Option<(char, usize)> {
    let length = match letter {
        'u' if rest.starts_with('{') => rest.bytes().take(8).position(|byte| byte == b'}')? + 1,
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    let digits = rest.get(..length)?.trim_matches(['{', '}']);
    Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length))
}

pub fn number(text: &str) -> Option<f64> {
    text.replace('_', "").trim_end_matches('n').parse().ok()
}
