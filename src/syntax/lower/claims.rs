//! Reads `stoa: effect[…] reason`, `stoa: approval reason` and `stoa: agent[name]`, in real comments only.

use strum::VariantNames;

use crate::base::source::SourceFile;
use crate::base::vocabulary::Capability;
use crate::base::wording::correction;
use crate::syntax::ir::{Claim, ClaimKind, FunctionId, FunctionKind, Module};

const MARK: &str = "stoa:";
/// Each is matched against every function of its file.
const MAX_CLAIMS: usize = 1000;
const MAX_LENGTH: usize = 2000;

pub fn read(file: &SourceFile, module: &mut Module) {
    let code = file.code();
    for at in memchr::memmem::find_iter(code.as_bytes(), MARK) {
        let index = module.comments.partition_point(|comment| comment.end as usize <= at);
        let Some(comment) = module.comments.get(index).map(|span| span.range()).filter(|span| span.start <= at) else {
            continue;
        };
        // A comment that only speaks of such comments states nothing.
        let before = code[comment.start..at].trim_end_matches(['#', '/', '*', ' ', '\t']);
        if !before.is_empty() && !before.ends_with('\n') {
            continue;
        }
        let end = code.floor_char_boundary(comment.end.min(at + MAX_LENGTH));
        let written = code.get(at + MARK.len()..end).and_then(|rest| rest.lines().next()).unwrap_or("");
        let Some(parsed) = parse(written.trim().trim_end_matches("*/")) else { continue };
        let offset = at as u32;
        if module.claims.len() + module.faulty_claims.len() == MAX_CLAIMS {
            let problem = format!("only {MAX_CLAIMS} such comments are read from one file; split it");
            return module.faulty_claims.push((offset, problem));
        }
        let placed = parsed.and_then(|(kind, reason)| {
            let function = function_below(code, module, index)
                .ok_or("it is not above a function; put it on a line of its own, right above one or its decorators")?;
            Ok(Claim { kind, reason: reason.to_owned(), offset, function })
        });
        match placed {
            Ok(claim) => {
                module.functions[claim.function as usize].has_claims = true;
                module.claims.push(claim);
            }
            Err(problem) => module.faulty_claims.push((offset, problem)),
        }
    }
}

/// `None` for any other directive.
fn parse(text: &str) -> Option<Result<(ClaimKind, &str), String>> {
    let (word, rest) = text.split_at(text.find(|letter: char| !letter.is_alphabetic()).unwrap_or(text.len()));
    let bracketed = rest.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let bracketed = bracketed.map(|(inside, rest)| (inside.trim(), rest)).filter(|(inside, _)| !inside.is_empty());
    let is_symbol = |name: &str| name.chars().all(|letter| letter.is_alphanumeric() || "_$.-".contains(letter));
    let parsed = match (word, bracketed) {
        ("effect", Some((list, rest))) => capabilities(list).map(|list| (ClaimKind::Effects(list), rest)),
        ("effect" | "effects", _) => {
            Err("it names no effect; write `stoa: effect[email_send] reason`, or `effect[none]`".to_owned())
        }
        ("approval", _) => Ok((ClaimKind::Approval, rest)),
        ("agent", Some((name, rest))) if is_symbol(name) => Ok((ClaimKind::Agent(name.to_owned()), rest)),
        ("agent", _) => Err("it gives no symbol; write one word, as in `stoa: agent[support]`".to_owned()),
        _ => return None,
    };
    Some(parsed.and_then(|(kind, rest)| {
        let reason = rest.trim().trim_start_matches([':', '-', '—']).trim();
        if reason.chars().any(char::is_alphanumeric) || matches!(kind, ClaimKind::Agent(_)) {
            Ok((kind, reason))
        } else {
            Err("it gives no reason; say on the same line how you know".to_owned())
        }
    }))
}

fn capabilities(list: &str) -> Result<Vec<Capability>, String> {
    let words: Vec<&str> = list.split([',', ' ']).filter(|word| !word.is_empty()).collect();
    let capability = |word: &&str| {
        word.parse().map_err(|_| format!("`{word}` is not a capability; {}", correction(word, Capability::VARIANTS)))
    };
    match words[..] {
        ["none"] => Ok(Vec::new()),
        _ if words.is_empty() || words.contains(&"none") => Err("write either capabilities or `none`".to_owned()),
        _ => words.iter().map(capability).collect(),
    }
}

/// The function that begins on the next line of code, or after the decorators that do.
fn function_below(code: &str, module: &Module, comment: usize) -> Option<FunctionId> {
    let own = module.comments[comment].range();
    let before = code[..own.start].trim_end_matches([' ', '\t', '\u{feff}']);
    if !before.is_empty() && !before.ends_with('\n') {
        return None;
    }
    let after = |end: usize| code.len() - code[end..].trim_start().len();
    let mut start = after(own.end);
    for next in &module.comments[comment + 1..] {
        if next.start as usize != start {
            break;
        }
        start = after(next.end as usize);
    }
    let is_decorated = code[start..].starts_with('@');
    let below = module.functions.iter().zip(0..).skip(1).filter(|(function, _)| {
        function.span.start as usize >= start
            && (!is_decorated || function.name.is_some() || function.kind == FunctionKind::Body)
    });
    let (function, id) = below.min_by_key(|(function, _)| function.span.start)?;
    let is_next = is_decorated || !code[start..function.span.start as usize].contains('\n');
    (is_next && function.kind != FunctionKind::Body).then_some(id)
}
