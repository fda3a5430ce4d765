//! The lines of a file with their offsets, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::assess::runtime::event::Position;
use crate::base::source::hex;

/// A collector writes a whole batch on one line, so this is generous.
const LONGEST_LINE: u64 = 128 << 20;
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

pub struct Lines(BufReader<Digesting>);

impl Lines {
    pub fn open(path: &Path, with_digest: bool) -> io::Result<Self> {
        let file = Digesting { file: File::open(path)?, digest: with_digest.then(Sha256::new) };
        let mut reader = BufReader::with_capacity(1 << 17, file);
        let problem = match reader.fill_buf()? {
            [] => "the file is empty",
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => "the file is compressed; unpack it first",
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] => "the file is UTF-16; save it as UTF-8",
            start if start.strip_prefix(b"[").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{")) => {
                "the file is one JSON list; write a record a line, as `jq -c '.[]'` does"
            }
            _ => return Ok(Self(reader)),
        };
        Err(io::Error::other(problem))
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
        self.0.read_to_end(&mut document)?;
        Ok(Some(document))
    }

    /// Visits each line that is not blank, while `visit` returns true. A line that is not UTF-8 has no text.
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
            if count == 0 || !take(count + unread, str::from_utf8(&line).ok()) {
                return Ok(());
            }
        }
    }

    pub fn sha256(self) -> Option<String> {
        self.0.into_inner().digest.map(|digest| hex(&digest.finalize()))
    }
}
