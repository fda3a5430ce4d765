//! Bytes to text, however an editor saved them.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How much of a file decides whether it is binary, or UTF-16 without a byte-order mark.
const SAMPLE_BYTES: usize = 4096;

/// UTF-8 text with `\n` line ends and no byte-order mark, or `None` for binary data.
pub fn decode(bytes: Vec<u8>) -> Option<String> {
    let marked = Encoding::for_bom(&bytes).or_else(|| Some((unmarked_utf16(&bytes)?, 0)));
    let text = match marked {
        Some((encoding, mark)) => encoding.decode_without_bom_handling(&bytes[mark..]).0.into_owned(),
        None => String::from_utf8(bytes).unwrap_or_else(|error| legacy(error.as_bytes())),
    };
    if is_binary(text.as_bytes()) {
        return None;
    }
    Some(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

/// A stray NUL in a string literal does not make a file binary, or it could hide code from a scan.
fn is_binary(text: &[u8]) -> bool {
    let sample = &text[..text.len().min(SAMPLE_BYTES)];
    let controls = || sample.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)).count();
    memchr::memchr(0, sample).is_some() && controls() * 25 > sample.len()
}

/// Code is mostly ASCII, which in UTF-16 leaves every second byte zero.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    memchr::memchr(0, sample)?;
    let zeros_from = |first| sample.iter().skip(first).step_by(2).filter(|byte| **byte == 0).count();
    let (even, odd) = (zeros_from(0), zeros_from(1));
    let is_most = |zeros: usize, others: usize| zeros * 4 > sample.len() && others * 10 < zeros;
    (is_most(odd, even).then_some(UTF_16LE)).or(is_most(even, odd).then_some(UTF_16BE))
}

/// The encoding that a Python `coding:` comment names, else Latin-1 as Windows writes it.
fn legacy(bytes: &[u8]) -> String {
    let comments = bytes.split(|byte| *byte == b'\n').take(2).filter(|line| line.starts_with(b"#"));
    let declared = comments.map(String::from_utf8_lossy).find_map(|line| {
        let label = line.split_once("coding")?.1.strip_prefix([':', '='])?.split_whitespace().next()?;
        Encoding::for_label_no_replacement(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible())
    });
    declared.unwrap_or(WINDOWS_1252).decode_without_bom_handling(bytes).0.into_owned()
}

#[cfg(test)]
mod tests {
    use super::decode;

    const TEXT: &str = "name = \"café\"\nprint(name)\n";

    #[test]
    fn every_encoding_reads_the_same() {
        let marked = format!("\u{feff}{TEXT}");
        let saved: [Vec<u8>; 8] = [
            marked.clone().into(),
            TEXT.replace('\n', "\r\n").into(),
            TEXT.replace('\n', "\r").into(),
            TEXT.chars().map(|letter| letter as u8).collect(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            TEXT.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            TEXT.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        for bytes in saved {
            assert_eq!(decode(bytes).as_deref(), Some(TEXT));
        }
    }

    #[test]
    fn a_coding_comment_names_the_encoding() {
        let text = decode(b"# -*- coding: shift_jis -*-\nx = '\x95\x5c'\n".to_vec()).unwrap();
        assert!(text.ends_with("x = '表'\n"), "{text}");
    }

    #[test]
    fn binary_data_is_refused_and_a_stray_nul_is_not() {
        assert_eq!(decode((0..=255).cycle().take(2000).collect()), None);
        assert!(decode(format!("{}separator = '\0'\n", TEXT.repeat(2)).into()).is_some());
    }
}
