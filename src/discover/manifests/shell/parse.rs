//! Splits a script into simple commands, with quotes removed and known variables filled in.
//!
//! A shell's grammar will not do: these scripts have holes, come in fragments, and may be PowerShell.
//! Control flow is ignored, so every command that may run is listed.

use rustc_hash::FxHashMap;

use super::{PROGRAMS, program_name};
use crate::base::source::HOLE;

/// Stands before an unknown part that the shell may split into several words.
pub const MANY_WORDS: char = '\u{2}';
const WORD_BREAK: char = '\u{3}';
const MAX_DEPTH: usize = 40;
/// A script in a variable can start itself twice.
const MAX_NESTED: usize = 200;
/// A variable can double with each line.
const LONGEST_VALUE: usize = 4096;

/// An unknown part of a word is a name between two [`HOLE`]s: a variable's, or the index of the command that prints it.
#[derive(Default)]
pub struct Command {
    pub offset: usize,
    pub words: Vec<String>,
    /// The variables that are set when it runs, for it alone.
    pub variables: Vec<(String, String)>,
    /// The index of the command whose output is piped in.
    pub piped_from: Option<usize>,
    /// What is redirected in.
    pub input: Option<String>,
    /// The file that its output goes to.
    pub output: Option<String>,
}

pub fn parse(script: &str, environment: &dyn Fn(&str) -> Option<String>) -> Vec<Command> {
    let mut parser = Parser { commands: Vec::new(), variables: FxHashMap::default(), environment, depth: 0, nested: 0 };
    parser.list(&mut Cursor { text: script, at: 0, offset: None, here_ends: Vec::new() }, None);
    parser.commands
}

struct Cursor<'a> {
    text: &'a str,
    at: usize,
    /// In a script that is a word of another, the offset of that command.
    offset: Option<usize>,
    /// The delimiters of the here-documents that start on the next line.
    here_ends: Vec<String>,
}

impl Cursor<'_> {
    fn peek(&self) -> Option<char> {
        self.text[self.at..].chars().next()
    }

    fn next(&mut self) -> Option<char> {
        self.peek().inspect(|letter| self.at += letter.len_utf8())
    }

    fn eat(&mut self, start: &str) -> bool {
        let found = self.text[self.at..].starts_with(start);
        self.at += if found { start.len() } else { 0 };
        found
    }

    fn take_while(&mut self, fits: impl Fn(char) -> bool) -> &str {
        let rest = &self.text[self.at..];
        let taken = &rest[..rest.find(|letter| !fits(letter)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    /// The text up to a character, which is passed too.
    fn take_to(&mut self, end: char) -> String {
        let taken = self.take_while(|letter| letter != end).to_owned();
        self.next();
        taken
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
    }

    fn skip_here_documents(&mut self) {
        for end in std::mem::take(&mut self.here_ends) {
            while self.peek().is_some() && self.take_to('\n').trim() != end {}
        }
    }
}

struct Parser<'a> {
    commands: Vec<Command>,
    variables: FxHashMap<String, String>,
    environment: &'a dyn Fn(&str) -> Option<String>,
    depth: usize,
    nested: usize,
}

fn unknown(name: impl std::fmt::Display) -> String {
    format!("{HOLE}{name}{HOLE}")
}

impl Parser<'_> {
    /// Reads commands up to a closing character.
    fn list(&mut self, cursor: &mut Cursor, closer: Option<char>) {
        self.depth += 1;
        let mut command = Command::default();
        loop {
            cursor.skip_blanks();
            if command.words.is_empty() {
                command.offset = cursor.offset.unwrap_or(cursor.at);
            }
            let Some(letter) = cursor.peek().filter(|letter| Some(*letter) != closer) else { break };
            let is_substitution = cursor.text[cursor.at..].starts_with("<(");
            match letter {
                '#' => _ = cursor.take_while(|letter| letter != '\n'),
                '\n' | ';' | '&' | '|' | ')' => {
                    cursor.next();
                    let is_pipe = letter == '|' && !cursor.eat("|");
                    // A pipe may end its line.
                    if !command.words.is_empty() || !command.variables.is_empty() {
                        let index = self.finish(std::mem::take(&mut command));
                        command.piped_from = index.filter(|_| is_pipe);
                    }
                    if letter == '\n' {
                        cursor.skip_here_documents();
                    }
                }
                '(' => {
                    cursor.next();
                    command.words.push(self.substitution(cursor, ')'));
                }
                '<' | '>' if !is_substitution => self.redirection(cursor, &mut command, closer),
                _ => self.add_word(cursor, &mut command, closer),
            }
        }
        cursor.next();
        self.finish(command);
        self.depth -= 1;
    }

    fn add_word(&mut self, cursor: &mut Cursor, command: &mut Command, closer: Option<char>) {
        let mut word = self.word(cursor, closer);
        let is_name = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_+".contains(letter));
        let is_assignment = command.words.is_empty() && word.split_once('=').is_some_and(|(name, _)| is_name(name));
        if is_assignment && cursor.eat("(") {
            while cursor.peek().is_some() && !cursor.eat(")") {
                let start = cursor.at;
                word.extend([self.word(cursor, Some(')')), WORD_BREAK.into()]);
                if cursor.at == start {
                    cursor.next();
                }
            }
        }
        match word.split_once('=').filter(|_| is_assignment) {
            Some((name, value)) => {
                let before = name.strip_suffix('+').and_then(|name| self.variables.get(name));
                let value = format!("{}{value}", before.map_or("", String::as_str));
                command.variables.push((name.trim_end_matches('+').to_owned(), value));
            }
            None if command.words.is_empty() && PROGRAMS.keywords.contains(&word) => {}
            // The number of a stream.
            None if word.len() == 1 && word.starts_with(['1', '2']) && cursor.peek() == Some('>') => {}
            None if word.is_empty() => command.words.push(word),
            None => command.words.extend(word.split(WORD_BREAK).filter(|part| !part.is_empty()).map(str::to_owned)),
        }
    }

    fn redirection(&mut self, cursor: &mut Cursor, command: &mut Command, closer: Option<char>) {
        let is_error_stream = cursor.text[..cursor.at].ends_with(" 2");
        let operator = cursor.take_while(|letter| "<>&".contains(letter)).to_owned();
        cursor.eat("-");
        cursor.skip_blanks();
        let target = self.word(cursor, closer);
        match &*operator {
            "<<" => {
                cursor.here_ends.push(target);
                command.input = Some(String::new());
            }
            "<" | "<<<" => command.input = Some(target),
            ">" | ">>" if !is_error_stream => command.output = Some(target),
            _ => {}
        }
    }

    /// Returns the command's index, if it runs anything.
    fn finish(&mut self, command: Command) -> Option<usize> {
        if command.words.is_empty() {
            let fitted = |(name, value): (String, String)| {
                let value = if value.len() > LONGEST_VALUE { unknown(&name) } else { value };
                (name, value)
            };
            self.variables.extend(command.variables.into_iter().map(fitted));
            return None;
        }
        // The script of `bash -c`, and the one word after a wrapper's `--`.
        let shell = command.programs().iter().position(|word| PROGRAMS.shells.contains(&program_name(word)));
        let is_flag = |word: &String| match shell {
            Some(_) => PROGRAMS.code_flags.contains(&word.to_lowercase()) && word != "-e",
            None => word == "--" && command.programs().len() > 1,
        };
        let mut rest = command.words.iter().skip(shell.unwrap_or(0)).skip_while(|word| !is_flag(word));
        let script = rest
            .nth(1)
            .filter(|script| script.contains(' ') && self.depth < MAX_DEPTH && self.nested < MAX_NESTED)
            .cloned();
        let (index, offset) = (self.commands.len(), Some(command.offset));
        self.commands.push(command);
        if let Some(script) = script {
            self.nested += 1;
            self.list(&mut Cursor { text: &script, at: 0, offset, here_ends: Vec::new() }, None);
        }
        Some(index)
    }

    fn word(&mut self, cursor: &mut Cursor, closer: Option<char>) -> String {
        let (mut word, mut is_quoted) = (String::new(), false);
        while let Some(letter) = cursor.peek() {
            if !is_quoted && cursor.eat("<(") {
                word += &self.substitution(cursor, ')');
                continue;
            }
            if !is_quoted && (" \t\n;&|<>()".contains(letter) || Some(letter) == closer) {
                break;
            }
            cursor.next();
            let expanded = match letter {
                '"' => {
                    is_quoted = !is_quoted;
                    continue;
                }
                '\'' if !is_quoted => {
                    word += &cursor.take_to('\'');
                    continue;
                }
                '\\' => {
                    word.extend(cursor.next().filter(|escaped| *escaped != '\n'));
                    continue;
                }
                '`' => self.substitution(cursor, '`'),
                '$' => self.expansion(cursor),
                _ => {
                    word.push(letter);
                    continue;
                }
            };
            let is_array = expanded.ends_with(&format!("[@]{HOLE}")) || expanded == unknown("$@");
            word.extend((expanded.starts_with(HOLE) && (!is_quoted || is_array)).then_some(MANY_WORDS));
            word.extend(expanded.chars().map(|it| if !is_quoted && it.is_whitespace() { WORD_BREAK } else { it }));
        }
        word
    }

    fn substitution(&mut self, cursor: &mut Cursor, closer: char) -> String {
        let before = self.commands.len();
        if self.depth < MAX_DEPTH {
            self.list(cursor, Some(closer));
        }
        if self.commands.len() > before { unknown(self.commands.len() - 1) } else { unknown("") }
    }

    /// What follows a `$`.
    fn expansion(&mut self, cursor: &mut Cursor) -> String {
        let written = match () {
            () if cursor.eat("(") => return self.substitution(cursor, ')'),
            () if cursor.eat("{") => cursor.take_to('}'),
            () if cursor.eat("@") => "@".to_owned(),
            () => cursor.take_while(|letter| letter.is_ascii_alphanumeric() || letter == '_').to_owned(),
        };
        if written.is_empty() {
            return "$".to_owned();
        }
        let name = written.split([':', '[']).next().unwrap_or(&written);
        let known = self.variables.get(name).cloned().or_else(|| (self.environment)(name));
        // A number between holes would stand for a command.
        known.filter(|value| value.len() <= LONGEST_VALUE).unwrap_or_else(|| unknown(format!("${written}")))
    }
}

#[cfg(test)]
mod tests {
    use super::super::shown;
    use super::*;

    fn commands(script: &str) -> Vec<String> {
        let environment = |name: &str| (name == "TOOLS").then(|| "a b".to_owned());
        parse(script, &environment).iter().map(|command| shown(&command.words.join("|"))).collect()
    }

    #[test]
    fn quotes_variables_and_arrays_give_the_words() {
        assert_eq!(commands("run 'a b' \"$TOOLS\" $TOOLS \\\n  $X # no"), ["run|a b|a b|a|b|…"]);
        assert_eq!(
            commands("A=(-p 'x y')\nA+=(-q)\nif run \"${A[@]}\" 2>&1; then :; fi"),
            ["run|-p|x y|-q", ":", "fi"]
        );
    }

    #[test]
    fn nested_commands_are_listed_and_here_documents_are_not() {
        assert_eq!(commands("x=$(inner 1)\ncat <<END\nnot run\nEND\nlast"), ["inner|1", "cat", "last"]);
        assert!(commands(r#"a='sh -c "$a"; sh -c "$a"'; sh -c "$a""#).len() < 1000);
        assert_eq!(commands("sudo bash -c 'inner 1'"), ["sudo|bash|-c|inner 1", "inner|1"]);
    }

    #[test]
    fn any_text_is_read_to_its_end() {
        let pieces =
            ["$(", "`", "'", "\"", "<<", "<(", "(", ")", "a=", "$a", "${", "\\", "\n", " ", "|", "é", "sh -c "];
        let mut random = fastrand::Rng::with_seed(19);
        for _ in 0..2000 {
            let script: String = (0..30).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(parse(&script, &|_| None).iter().all(|command| command.offset <= script.len()), "{script}");
        }
    }
}
