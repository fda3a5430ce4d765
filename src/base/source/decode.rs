//! Bytes to text. A file is UTF-8 unless a byte-order mark or Python's `coding:` line says otherwise.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use regex::bytes::Regex;

use super::{FileKind, line_at};
use crate::base::error::{Error, Result};

/// For a file that is only scanned. An invalid byte becomes U+FFFD, so that it cannot hide the code around it.
/// Fails, with the cause, if a `coding:` line names an unknown encoding.
pub fn decode_source(bytes: &[u8], kind: FileKind) -> std::result::Result<String, String> {
    let encoding = if kind == FileKind::Python { python_encoding(bytes)? } else { UTF_8 };
    Ok(with_plain_line_ends(encoding.decode(bytes).0))
}

/// For lists of patterns, such as `.gitignore`, where an invalid byte spoils only its own line.
pub fn decode_lossy(bytes: &[u8]) -> String {
    with_plain_line_ends(UTF_8.decode(bytes).0)
}

/// For settings and documents, where a replaced byte would change a value or be written back.
pub fn decode(path: &str, bytes: &[u8]) -> Result<String> {
    Ok(with_plain_line_ends(Verbatim::decode(path, bytes)?.text.into()))
}

pub fn with_plain_line_ends(text: Cow<str>) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

/// A file's text with its own line ends, which can be saved in the encoding that it had.
pub struct Verbatim {
    pub text: String,
    encoding: &'static Encoding,
    has_mark: bool,
}

impl Verbatim {
    pub fn decode(path: &str, bytes: &[u8]) -> Result<Self> {
        let (text, encoding, has_errors) = UTF_8.decode(bytes);
        // UTF-16 with no byte-order mark is valid UTF-8, but full of NULs, which TOML and JSON forbid.
        if let Some(at) = text.find(if has_errors { char::REPLACEMENT_CHARACTER } else { '\0' }) {
            let problem = format!("this line is not {} text; save the file as UTF-8", encoding.name());
            return Err(Error::in_file(path, Some(line_at(&text, at)), problem));
        }
        Ok(Self { text: text.into_owned(), encoding, has_mark: Encoding::for_bom(bytes).is_some() })
    }

    /// Other text, as this file would hold it. `encoding_rs` does not write UTF-16.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let text = if self.has_mark { format!("\u{feff}{text}") } else { text.to_owned() };
        match self.encoding {
            encoding if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            encoding if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        }
    }
}

/// PEP 263: a comment on the first line, or on the second if the first holds no code.
fn python_encoding(bytes: &[u8]) -> std::result::Result<&'static Encoding, String> {
    static CODING_LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\A(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
            .expect("the pattern is valid")
    });
    let Some(found) = CODING_LINE.captures(bytes) else { return Ok(UTF_8) };
    let name = String::from_utf8_lossy(&found[1]);
    let label = name.to_lowercase().replace('_', "-");
    // Python's names, where they differ from those of the Encoding Standard.
    let label = match label.as_str() {
        label if label.starts_with("utf-8-") => "utf-8",
        "latin-1" | "latin" => "latin1",
        "mac-roman" => "macintosh",
        "cp932" => "shift-jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        label => label,
    };
    // The line itself was read as ASCII, so it cannot truly name UTF-16.
    let encoding = Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.output_encoding() == *encoding);
    encoding.ok_or_else(|| format!("its `coding:` line names `{name}`, which Stoa cannot decode; save it as UTF-8"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "name = \"café\"\nprint(name)\n";

    fn python(bytes: &[u8]) -> String {
        decode_source(bytes, FileKind::Python).unwrap()
    }

    #[test]
    fn marks_and_line_ends_read_the_same_and_are_saved_as_they_were() {
        let marked = format!("\u{feff}{TEXT}");
        let saved: [Vec<u8>; 5] = [
            marked.clone().into(),
            TEXT.replace('\n', "\r\n").into(),
            TEXT.replace('\n', "\r").into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        for bytes in saved {
            assert_eq!([python(&bytes), decode_lossy(&bytes), decode("a", &bytes).unwrap()], [TEXT; 3]);
            let file = Verbatim::decode("a", &bytes).unwrap();
            assert_eq!(file.encode(&file.text), bytes);
        }
    }

    #[test]
    fn a_coding_line_counts_where_python_reads_it() {
        assert!(python(b"# -*- coding: shift_jis -*-\nx = '\x95\x5c'\n").ends_with("x = '表'\n"));
        assert!(python(b"#!/bin/python\r\n# vim: fileencoding=Latin_1\r\n\xe9").ends_with('é'));
        assert!(python(b"x = 1\n# coding: latin-1\n\xe9").ends_with('\u{fffd}'));
        assert!(python(b"#\n#\n# coding: latin-1\n\xe9").ends_with('\u{fffd}'));
        assert!(decode_source(b"# coding: latin-1\n\xe9", FileKind::Data).unwrap().ends_with('\u{fffd}'));
        for name in ["utf-7", "utf-16"] {
            let cause = decode_source(format!("# coding: {name}\n").as_bytes(), FileKind::Python).unwrap_err();
            assert!(cause.contains(name), "{cause}");
        }
    }

    #[test]
    fn settings_in_another_encoding_are_refused_at_their_line() {
        let error = |bytes: &[u8]| decode("a.toml", bytes).unwrap_err().to_string();
        assert_eq!(error(b"a = 1\nb = 'caf\xe9'\n"), "a.toml:2: this line is not UTF-8 text; save the file as UTF-8");
        assert!(error(b"a\0=\x001\0").starts_with("a.toml:1: "));
    }
}
