//! Credentials that their issuer gives a format, and private keys.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::{Secret, SecretKind, line_before, run, run_back, values};
use crate::base::vocabulary::Confidence;

const KEY_HEADER_END: &str = "PRIVATE KEY";
/// Wider than any token, so that a long run is not measured again from each marker in it.
const LONGEST: usize = 2048;

#[derive(Clone, Copy)]
enum Alphabet {
    Hex,
    Upper,
    Alphanumeric,
    /// Letters, digits, and these.
    With(&'static [u8]),
}

const URL_SAFE: Alphabet = Alphabet::With(b"-_");
const DOTTED: Alphabet = Alphabet::With(b"-_.");
const BASE64: Alphabet = Alphabet::With(b"+/=");

impl Alphabet {
    fn holds(self, byte: u8) -> bool {
        match self {
            Self::Hex => byte.is_ascii_hexdigit(),
            Self::Upper => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Self::Alphanumeric => byte.is_ascii_alphanumeric(),
            Self::With(others) => byte.is_ascii_alphanumeric() || others.contains(&byte),
        }
    }
}

/// Where a format's marker stands.
#[derive(Clone, Copy, PartialEq)]
enum Marker {
    Prefix,
    /// Before the secret, and no part of it.
    Label,
    /// After this many of the secret's own characters.
    Inside(usize),
}

struct Format {
    issuer: &'static str,
    markers: &'static [&'static str],
    marker: Marker,
    alphabet: Alphabet,
    /// Of what follows the marker.
    length: RangeInclusive<usize>,
}

const fn prefixed(
    issuer: &'static str,
    markers: &'static [&'static str],
    alphabet: Alphabet,
    length: RangeInclusive<usize>,
) -> Format {
    Format { issuer, markers, marker: Marker::Prefix, alphabet, length }
}

#[rustfmt::skip]
const FORMATS: &[Format] = {
    use Alphabet::{Alphanumeric, Hex, Upper, With};
    &[
        prefixed("Anthropic", &["sk-ant-"], URL_SAFE, 24..=200),
        prefixed("OpenAI", &["sk-proj-", "sk-svcacct-", "sk-admin-", "sk-None-"], URL_SAFE, 20..=250),
        prefixed("OpenRouter", &["sk-or-v1-"], Alphanumeric, 32..=80),
        prefixed("OpenAI-style", &["sk-"], Alphanumeric, 24..=100),
        prefixed("Groq", &["gsk_"], Alphanumeric, 32..=64),
        prefixed("xAI", &["xai-"], Alphanumeric, 40..=100),
        prefixed("Perplexity", &["pplx-"], Alphanumeric, 40..=64),
        prefixed("Replicate", &["r8_"], Alphanumeric, 32..=40),
        prefixed("Together", &["tgp_v1_"], URL_SAFE, 40..=64),
        prefixed("Cerebras", &["csk-"], Alphanumeric, 40..=64),
        prefixed("NVIDIA", &["nvapi-"], URL_SAFE, 60..=80),
        prefixed("ElevenLabs", &["sk_"], Hex, 48..=48),
        prefixed("Runway", &["key_"], Hex, 128..=128),
        prefixed("Hugging Face", &["hf_", "api_org_"], Alphanumeric, 30..=40),
        prefixed("Databricks", &["dapi", "dose"], Hex, 32..=32),
        prefixed("LangSmith", &["lsv2_pt_", "lsv2_sk_"], With(b"_"), 32..=48),
        prefixed("Tavily", &["tvly-"], With(b"-"), 30..=64),
        prefixed("Pinecone", &["pcsk_"], With(b"_"), 50..=100),
        prefixed("AWS", &["AKIA", "ASIA"], Upper, 16..=16),
        prefixed("Amazon Bedrock", &["ABSKQmVkcm9ja0FQSUtleS", "bedrock-api-key-"], BASE64, 60..=LONGEST),
        prefixed("Google", &["AIza"], URL_SAFE, 35..=35),
        prefixed("Google OAuth", &["GOCSPX-"], URL_SAFE, 28..=28),
        prefixed("Google OAuth", &["ya29."], DOTTED, 60..=LONGEST),
        Format { marker: Marker::Label, ..prefixed("Azure", &["AccountKey=", "SharedAccessKey="], BASE64, 40..=90) },
        Format { marker: Marker::Inside(52), ..prefixed("Azure", &["JQQJ99"], Alphanumeric, 26..=26) },
        Format { marker: Marker::Inside(3), ..prefixed("Microsoft Entra", &["7Q~", "8Q~"], With(b"-_.~"), 31..=34) },
        prefixed("GitHub", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Alphanumeric, 36..=251),
        prefixed("GitHub", &["github_pat_"], With(b"_"), 60..=250),
        prefixed("GitLab", &["glpat-", "gldt-", "glrt-", "glptt-"], DOTTED, 20..=320),
        prefixed("Slack", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"], With(b"-"), 24..=250),
        Format { marker: Marker::Label, ..prefixed("Slack webhook", &["hooks.slack.com/services/"], With(b"/"), 40..=64) },
        prefixed("Stripe", &["sk_live_", "rk_live_"], Alphanumeric, 20..=247),
        prefixed(STRIPE_TEST, &["sk_test_", "rk_test_"], Alphanumeric, 20..=247),
        prefixed("Stripe webhook", &["whsec_"], Alphanumeric, 32..=64),
        prefixed("Twilio", &["SK"], Hex, 32..=32),
        prefixed("SendGrid", &["SG."], DOTTED, 60..=72),
        prefixed("Shopify", &["shpat_", "shpss_"], Hex, 32..=32),
        prefixed("npm", &["npm_"], Alphanumeric, 36..=36),
        prefixed("PyPI", &["pypi-AgE"], URL_SAFE, 50..=LONGEST),
    ]
};

const STRIPE_TEST: &str = "Stripe test-mode";
/// The starts of the keys that Azure's storage and Cosmos DB emulators publish.
const PUBLISHED: &[&str] = &["Eby8vdM02xNOcqF", "C2y6yDjf5/R+ob0"];

struct Markers {
    searcher: AhoCorasick,
    /// By pattern. The header of a private key has none.
    formats: Vec<Option<&'static Format>>,
}

/// Markers of two letters are sought apart: with one of them, the search for the rest takes twice as long.
static MARKERS: LazyLock<[Markers; 2]> = LazyLock::new(|| {
    [true, false].map(|is_short| {
        let of_formats =
            FORMATS.iter().flat_map(|format| format.markers.iter().map(move |marker| (*marker, Some(format))));
        let (markers, formats): (Vec<&str>, _) =
            of_formats.chain([(KEY_HEADER_END, None)]).filter(|(marker, _)| (marker.len() < 3) == is_short).unzip();
        let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(markers);
        Markers { searcher: searcher.expect("the markers are few and short"), formats }
    })
});

/// In order, and without overlaps.
pub fn find(text: &str) -> Vec<Secret> {
    let mut hits = Vec::new();
    for Markers { searcher, formats } in &*MARKERS {
        hits.extend(searcher.find_iter(text).map(|hit| (hit.range(), formats[hit.pattern().as_usize()])));
    }
    hits.sort_by_key(|(marker, _)| marker.start);
    let mut found: Vec<Secret> = Vec::new();
    for (marker, format) in hits {
        let taken = found.last().map_or(0, |last| last.value.end);
        if marker.start >= taken {
            let secret = match format {
                Some(format) => token(text, marker, format),
                None => private_key(text, marker),
            };
            found.extend(secret.filter(|secret| secret.value.start >= taken));
        }
    }
    found
}

fn token(text: &str, marker: Range<usize>, format: &Format) -> Option<Secret> {
    let bytes = text.as_bytes();
    let start = match format.marker {
        Marker::Prefix => marker.start,
        Marker::Label => marker.end,
        Marker::Inside(after) => marker.start.checked_sub(after)?,
    };
    let leads = &bytes[start.min(marker.start)..marker.start];
    if !leads.iter().all(|byte| format.alphabet.holds(*byte)) || !starts_word(&bytes[..start]) {
        return None;
    }
    let following = &bytes[marker.end..bytes.len().min(marker.end + format.length.end() + 2)];
    let body = &following[..run(following, |byte| format.alphabet.holds(byte))];
    let length = body.len() - run_back(body, |byte| byte == b'.');
    let end = marker.end + length;
    let is_cut_short = text[end..].starts_with("...") || text[end..].starts_with(['*', '…']);
    if !format.length.contains(&length) || bytes.get(end).is_some_and(u8::is_ascii_alphanumeric) || is_cut_short {
        return None;
    }
    let random_part = &text[if leads.is_empty() { marker.end } else { start }..end];
    if PUBLISHED.iter().any(|key| random_part.starts_with(key)) {
        return None;
    }
    let confidence = values::token_confidence(random_part, matches!(format.alphabet, Alphabet::Upper))?;
    let ceiling = if is_made_to_be_seen(text, start..end, format) { Confidence::Medium } else { Confidence::High };
    Some(Secret::new(SecretKind::Token(format.issuer), start..end, confidence.min(ceiling)))
}

/// An escape such as `\n` or `%20` ends in a letter or a digit, and still parts two words.
fn starts_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b't' | b'r'] | [.., b'%', _, _] => true,
        [.., last] => !last.is_ascii_alphanumeric() && *last != b'_',
        [] => true,
    }
}

/// A signed URL shows its AWS key's id, and a web page its Google key, by design.
fn is_made_to_be_seen(text: &str, value: Range<usize>, format: &Format) -> bool {
    let around =
        &text[text.ceil_char_boundary(value.start.saturating_sub(300))..text.floor_char_boundary(value.end + 300)];
    match format.issuer {
        "AWS" => {
            ["Credential=", "AccessKeyId=", "Credential%3D"].iter().any(|label| text[..value.start].ends_with(label))
        }
        "Google" => {
            let around = around.to_lowercase();
            ["firebase", "authdomain", "maps.google", "google.com/maps", "current_key"]
                .iter()
                .any(|sign| around.contains(sign))
        }
        issuer => issuer == STRIPE_TEST,
    }
}

/// A PEM header followed by lines of base64, however the file quotes and joins them.
fn private_key(text: &str, marker: Range<usize>) -> Option<Secret> {
    const SHORTEST_LINE: usize = 40;
    let lead = line_before(text, marker.start, 24);
    let at = marker.start - lead.len() + lead.rfind("-----BEGIN ")?;
    let bytes = text.as_bytes();
    let (mut next, mut body) = (marker.end, None::<Range<usize>>);
    // An encrypted key has two lines of headers before its body.
    let mut gap_ends = marker.end + 160;
    while next < gap_ends.min(bytes.len()) && !bytes[next..].starts_with(b"-----END") {
        let length = run(&bytes[next..], |byte| BASE64.holds(byte));
        let is_last_line = body.is_some() && length >= 4 && length % 4 == 0;
        if length >= SHORTEST_LINE || is_last_line {
            body = Some(body.map_or(next, |body| body.start)..next + length);
            gap_ends = if length >= SHORTEST_LINE { next + length + 40 } else { next };
        }
        next += if bytes[next] == b'\\' { 2 } else { length.max(1) };
    }
    let body = body.filter(|body| body.len() >= 60 && !text[body.end..].starts_with("..."))?;
    let sample = &text[body.start..text.floor_char_boundary(body.end.min(body.start + 400))];
    values::is_key_material(sample)
        .then(|| Secret { at, ..Secret::new(SecretKind::PrivateKey, body, Confidence::High) })
}
