//! Enough of the shell's grammar to say which programs a command line starts.

use crate::base::paths::file_name;

/// Words that start no process of their own.
#[rustfmt::skip]
const BUILT_IN: &[&str] = &[
    ":", ".", "[", "[[", "alias", "break", "case", "cd", "continue", "declare", "done", "echo", "esac", "eval", "exit",
    "export", "false", "fi", "for", "function", "kill", "let", "local", "popd", "printf", "pushd", "pwd", "read",
    "return", "set", "shift", "shopt", "source", "test", "trap", "true", "type", "ulimit", "umask", "unset", "wait", "}",
];
/// Words after which a command begins.
const OPENERS: &[&str] = &["!", "{", "do", "elif", "else", "exec", "if", "then", "time", "until", "while", "command"];
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh"];
const DEEPEST_SCRIPT: usize = 4;

/// A program's name without its folder, and its arguments.
pub type Words = Vec<String>;

pub fn is_built_in(words: &[String]) -> bool {
    BUILT_IN.contains(&&*words[0])
}

/// The simple commands of a line, without redirections and assignments. A script given to a shell or to
/// `eval` stands for the commands in it.
pub fn commands(line: &str) -> Vec<Words> {
    nested_commands(line, 0)
}

/// The script in `bash -c script`.
pub fn script(words: &[String]) -> Option<&str> {
    let (shell, arguments) = words.split_first()?;
    let options = arguments.iter().take_while(|word| word.starts_with('-')).count();
    let runs_script = arguments[..options].iter().any(|option| !option.starts_with("--") && option.contains('c'));
    arguments.get(options).map(String::as_str).filter(|_| runs_script && SHELLS.contains(&shell.as_str()))
}

fn nested_commands(line: &str, depth: usize) -> Vec<Words> {
    let mut found = Vec::new();
    for mut words in split(line) {
        let is_assignment = |word: &str| {
            word.split_once('=').is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
        };
        let opening = words.iter().take_while(|word| is_assignment(word) || OPENERS.contains(&word.as_str())).count();
        words.drain(..opening);
        let Some(first) = words.first_mut() else { continue };
        *first = file_name(first).to_owned();
        let inner = if words[0] == "eval" { Some(words[1..].join(" ")) } else { script(&words).map(str::to_owned) };
        match inner.filter(|_| depth < DEEPEST_SCRIPT) {
            Some(inner) => found.extend(nested_commands(&inner, depth + 1)),
            None => found.push(words),
        }
    }
    found
}

#[derive(Default)]
struct Splitter {
    commands: Vec<Words>,
    words: Words,
    word: Option<String>,
    /// The operator before the word, which is then a file or the end of a here-document.
    redirection: String,
    heredoc_end: Option<String>,
}

impl Splitter {
    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        match std::mem::take(&mut self.redirection).as_str() {
            "" => self.words.push(word),
            "<<" => self.heredoc_end = Some(word.trim_start_matches('-').to_owned()),
            _ => {}
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.commands.push(std::mem::take(&mut self.words));
    }
}

pub fn split(line: &str) -> Vec<Words> {
    let mut state = Splitter::default();
    let mut letters = line.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\'' => state.word.get_or_insert_default().extend(letters.by_ref().take_while(|next| *next != '\'')),
            '"' => {
                let word = state.word.get_or_insert_default();
                while let Some(next) = letters.next().filter(|next| *next != '"') {
                    let escaped = letters.next_if(|after| next == '\\' && "\"\\$`".contains(*after));
                    word.push(escaped.unwrap_or(next));
                }
            }
            '\\' => {
                if let Some(escaped) = letters.next().filter(|next| *next != '\n') {
                    state.word.get_or_insert_default().push(escaped);
                }
            }
            '#' if state.word.is_none() => while letters.next_if(|next| *next != '\n').is_some() {},
            '<' | '>' => {
                state.word = state.word.take().filter(|word| !matches!(word.as_str(), "0" | "1" | "2"));
                state.end_word();
                state.redirection.push(letter);
                letters.next_if(|next| matches!(next, '&' | '|'));
            }
            '&' if letters.peek() == Some(&'>') => state.end_word(),
            ';' | '&' | '|' | '(' | ')' | '`' => state.end_command(),
            '\n' => {
                state.end_command();
                let Some(end) = state.heredoc_end.take() else { continue };
                while letters.peek().is_some()
                    && letters.by_ref().take_while(|next| *next != '\n').collect::<String>().trim() != end
                {
                }
            }
            _ if letter.is_whitespace() => state.end_word(),
            _ => state.word.get_or_insert_default().push(letter),
        }
    }
    state.end_command();
    state.commands
}

#[test]
fn a_line_is_split_into_the_commands_that_it_runs() {
    let cases = [
        ("cd /srv && A=1 /bin/ls -l 'a b' 2>&1 | wc > out # rm x", "cd,/srv; ls,-l,a b; wc"),
        (r#"bash -c -l "source s && eval 'git log' \< /dev/null""#, "source,s; git,log"),
        ("cat > f <<'END'\nrm -rf /\nEND\nmake", "cat; make"),
        (r#"if grep -q "a\"; b" f; then sync; fi"#, r#"grep,-q,a"; b,f; sync; fi"#),
        ("echo 'unclosed", "echo,unclosed"),
    ];
    for (line, expected) in cases {
        let found: Vec<String> = commands(line).iter().map(|words| words.join(",")).collect();
        assert_eq!(found.join("; "), expected);
    }
}
