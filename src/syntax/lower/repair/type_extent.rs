//! Where a stretch of TypeScript's type syntax ends, by its brackets alone.

const MAX_DEPTH: usize = 64;
/// How many times a file's bytes may be looked at, since each search may run to its end.
const MAX_PASSES: usize = 16;

pub struct TypeScanner<'a> {
    bytes: &'a [u8],
    steps_left: usize,
}

impl<'a> TypeScanner<'a> {
    pub fn over(bytes: &'a [u8]) -> Self {
        Self { bytes, steps_left: MAX_PASSES * bytes.len() }
    }

    /// The end of the brackets that open at an offset, unless they hold something that no type does.
    pub fn after_group(&mut self, start: usize) -> Option<usize> {
        self.after_token(start, 0)
    }

    /// The end of an alias, an interface or an ambient module whose name ends at an offset.
    pub fn after_declaration(&mut self, mut at: usize) -> Option<usize> {
        loop {
            let (first, end) = (*self.bytes.get(at)?, self.after_token(at, 0)?);
            match first {
                b'{' => return Some(end),
                b'=' => return self.after_type(end),
                b';' | b'(' => return None,
                _ => at = end,
            }
        }
    }

    /// A type ends where a second operand follows a first, as the next statement does.
    fn after_type(&mut self, mut at: usize) -> Option<usize> {
        const OPERATORS: [&[u8]; 9] =
            [b"abstract", b"asserts", b"extends", b"infer", b"is", b"keyof", b"new", b"readonly", b"typeof"];
        let (mut operand_end, mut is_new_line) = (None, false);
        while self.bytes.get(at).is_some_and(|byte| !b";}".contains(byte)) {
            let end = self.after_token(at, 0)?;
            let token = &self.bytes[at..end];
            match token[0] {
                b'\n' => is_new_line = true,
                b'/' => is_new_line |= token.contains(&b'\n'),
                b' ' | b'\t' => {}
                b'|' | b'&' | b'?' | b':' | b'.' => operand_end = None,
                b'=' if token == b"=>" => operand_end = None,
                _ if is_new_line && operand_end.is_some() && token != b"extends" => break,
                b'=' | b',' | b'!' | b'+' | b'*' => return None,
                _ => (operand_end, is_new_line) = (Some(end).filter(|_| !OPERATORS.contains(&token)), false),
            }
            at = end;
        }
        operand_end
    }

    /// A token is a word, a string, a comment, a sign, or brackets with all that they hold.
    fn after_token(&mut self, at: usize, depth: usize) -> Option<usize> {
        let rest = self.bytes.get(at..).filter(|_| depth < MAX_DEPTH)?;
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        self.spend(1)?;
        match rest {
            [b'(', ..] => self.after_closer(at + 1, b')', depth),
            [b'[', ..] => self.after_closer(at + 1, b']', depth),
            [b'{', ..] => self.after_closer(at + 1, b'}', depth),
            [b'<', ..] => self.after_closer(at + 1, b'>', depth),
            [quote @ (b'"' | b'\'' | b'`'), ..] => self.after_string(at + 1, *quote, depth),
            [b'/', b'/', ..] => self.skip(at, memchr::memchr(b'\n', rest)),
            [b'/', b'*', ..] => self.skip(at, memchr::memmem::find(&rest[2..], b"*/").map(|length| length + 4)),
            [b'=', b'>', ..] => Some(at + 2),
            [] | [b')' | b']' | b'}' | b'>' | b'/', ..] | [b'$', b'{', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => {
                None
            }
            _ => self.skip(at, Some(rest.iter().take_while(|byte| is_in_word(byte)).count().max(1))),
        }
    }

    fn after_closer(&mut self, mut at: usize, closer: u8, depth: usize) -> Option<usize> {
        loop {
            match *self.bytes.get(at)? {
                byte if byte == closer => return Some(at + 1),
                b';' if closer != b'}' => return None,
                _ => at = self.after_token(at, depth + 1)?,
            }
        }
    }

    fn after_string(&mut self, mut at: usize, quote: u8, depth: usize) -> Option<usize> {
        loop {
            self.spend(1)?;
            at = match self.bytes.get(at..)? {
                [] => return None,
                [byte, ..] if *byte == quote => return Some(at + 1),
                [b'\n' | b'`', ..] | [b'$', b'{', ..] if quote != b'`' => return None,
                [b'$', b'{', ..] => self.after_closer(at + 2, b'}', depth)?,
                [b'\\', ..] => at + 2,
                _ => at + 1,
            };
        }
    }

    /// With no length, the rest of the file was searched in vain.
    fn skip(&mut self, at: usize, length: Option<usize>) -> Option<usize> {
        let length = length.unwrap_or(self.bytes.len() - at);
        self.spend(length).map(|()| at + length)
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        (self.steps_left > 0).then_some(())
    }
}
