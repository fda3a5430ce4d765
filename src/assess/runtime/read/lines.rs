//! The lines of a file with their offsets, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use sha2::{Digest, Sha256};

use crate::assess::runtime::event::Position;
use crate::base::source::hex;

/// A collector writes a whole batch on one line, so this is generous.
const LONGEST_LINE: u64 = 128 << 20;
/// Indented JSON is held whole, and a small compressed file can unpack to any size.
const LONGEST_DOCUMENT: u64 = 1 << 30;
const EMPTY: &str = "the file is empty";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Digests the very bytes that are read, so that a file still being written is cited truly.
struct Digesting {
    file: File,
    digest: Option<Sha256>,
}

impl Read for Digesting {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if let Some(digest) = &mut self.digest {
            digest.update(&buffer[..count]);
        }
        Ok(count)
    }
}

/// A file's bytes, unpacked.
enum Content {
    Plain(BufReader<Digesting>),
    /// Reading ends where the data is cut or damaged.
    Gzip {
        decoder: Box<MultiGzDecoder<BufReader<Digesting>>>,
        is_damaged: bool,
    },
}

impl Read for Content {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.read(buffer),
            Self::Gzip { is_damaged: true, .. } => Ok(0),
            Self::Gzip { decoder, is_damaged } => decoder.read(buffer).or_else(|error| {
                *is_damaged = error.raw_os_error().is_none();
                if *is_damaged { Ok(0) } else { Err(error) }
            }),
        }
    }
}

pub fn is_empty(error: &io::Error) -> bool {
    error.to_string() == EMPTY
}

pub struct Lines(BufReader<Content>);

impl Lines {
    pub fn open(path: &Path, with_digest: bool) -> io::Result<Self> {
        let mut file = BufReader::new(Digesting { file: File::open(path)?, digest: with_digest.then(Sha256::new) });
        let content = match file.fill_buf()? {
            [0x1f, 0x8b, ..] => Content::Gzip { decoder: Box::new(MultiGzDecoder::new(file)), is_damaged: false },
            _ => Content::Plain(file),
        };
        let mut lines = Self(BufReader::with_capacity(1 << 17, content));
        lines.0.fill_buf()?;
        let problem = match lines.0.buffer() {
            [] if lines.is_damaged() => "the compressed data is cut short or damaged",
            [] => EMPTY,
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => "only one layer of gzip is read; unpack it first",
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] => "the file is UTF-16; save it as UTF-8",
            start if start.strip_prefix(b"[").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{")) => {
                "the file is one JSON list; write a record a line, as `jq -c '.[]'` does"
            }
            _ => return Ok(lines),
        };
        Err(io::Error::other(problem))
    }

    /// Whether reading ended before the file did.
    pub fn is_damaged(&self) -> bool {
        matches!(self.0.get_ref(), Content::Gzip { is_damaged: true, .. })
    }

    /// The whole file, if it is indented JSON that opens with the key.
    pub fn indented_document(&mut self, key: &str) -> io::Result<Option<Vec<u8>>> {
        let start = self.0.fill_buf()?;
        let start = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start);
        let opening = String::from_utf8_lossy(&start[..start.len().min(64)]);
        let is_indented = opening.trim_start().split_once('\n').is_some_and(|(first, rest)| {
            first.trim() == "{" && rest.trim_start().trim_start_matches('"').starts_with(key)
        });
        if !is_indented {
            return Ok(None);
        }
        let mut document = Vec::new();
        if self.0.by_ref().take(LONGEST_DOCUMENT).read_to_end(&mut document)? as u64 == LONGEST_DOCUMENT {
            return Err(io::Error::other(
                "the file is over 1 GiB of indented JSON; write a batch a line, as `jq -c` does",
            ));
        }
        Ok(Some(document))
    }

    /// Visits each line that is not blank, while `visit` returns true. A line that is not UTF-8 has no text, and
    /// neither has the one at which damaged compressed data ends.
    pub fn for_each(&mut self, mut visit: impl FnMut(Position, Option<&str>) -> bool) -> io::Result<()> {
        let mut next = Position { file: 0, line: 1, offset: 0 };
        let mut take = |length: usize, text: Option<&str>| {
            let position = next;
            next.line = next.line.saturating_add(1);
            next.offset += length as u64;
            let text = text.map(|text| text.strip_prefix('\u{feff}').unwrap_or(text).trim_ascii());
            text.is_some_and(str::is_empty) || visit(position, text)
        };
        let mut line = Vec::new();
        loop {
            // Checking a whole buffer as UTF-8 is several times quicker than checking its lines.
            let buffer = self.0.fill_buf()?;
            let valid =
                str::from_utf8(buffer).or_else(|error| str::from_utf8(&buffer[..error.valid_up_to()])).unwrap_or("");
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', valid.as_bytes()) {
                if !take(end + 1 - start, Some(&valid[start..end])) {
                    return Ok(());
                }
                start = end + 1;
            }
            self.0.consume(start);

            // The next line is damaged, or goes on beyond the buffer.
            line.clear();
            let count = self.0.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)?;
            let is_cut = count as u64 == LONGEST_LINE && !line.ends_with(b"\n");
            let unread = if is_cut { self.0.skip_until(b'\n')? } else { 0 };
            if self.is_damaged() && !line.ends_with(b"\n") {
                take(count, None);
                return Ok(());
            } else if count == 0 || !take(count + unread, str::from_utf8(&line).ok()) {
                return Ok(());
            }
        }
    }

    /// Of the file as it is stored.
    pub fn sha256(self) -> io::Result<Option<String>> {
        let file = match self.0.into_inner() {
            Content::Plain(file) => file,
            Content::Gzip { decoder, .. } => {
                let mut file = decoder.into_inner();
                io::copy(&mut file, &mut io::sink())?;
                file
            }
        };
        Ok(file.into_inner().digest.map(|digest| hex(&digest.finalize())))
    }
}
