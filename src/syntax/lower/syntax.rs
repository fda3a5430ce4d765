//! A syntax tree copied into one array, which is far cheaper to walk than tree-sitter's own.

use std::sync::LazyLock;

use tree_sitter::Language;

use crate::base::source::{FileKind, Span};

/// What the copy does with a kind of node.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Punctuation,
    Comment,
    /// A keyword or an operator.
    Token,
    /// Named, and never with children.
    Leaf,
    /// Python's string. With no prefix it holds no code, and its text says all that its children would.
    Quoted,
    Branch,
}

impl Role {
    fn of(kind: &str, is_named: bool, is_python: bool) -> Self {
        match kind {
            "comment" => Self::Comment,
            "line_continuation" | "(" | ")" | "{" | "}" | "[" | "]" | ";" | "." | ":" | "," => Self::Punctuation,
            _ if !is_named => Self::Token,
            "identifier" | "property_identifier" | "type_identifier" | "string_start" | "string_end" => Self::Leaf,
            "string" if is_python => Self::Quoted,
            _ => Self::Branch,
        }
    }
}

struct Grammar {
    language: Language,
    kinds: Vec<(String, Role)>,
    fields: Vec<String>,
}

impl Grammar {
    fn new(language: Language, is_python: bool) -> Self {
        let kind = |id| {
            let name = language.node_kind_for_id(id).unwrap_or("");
            (name.to_owned(), Role::of(name, language.node_kind_is_named(id), is_python))
        };
        let field = |id| language.field_name_for_id(id).unwrap_or("").to_owned();
        let kinds = (0..language.node_kind_count() as u16).map(kind).collect();
        let fields = (0..=language.field_count() as u16).map(field).collect();
        Self { language, kinds, fields }
    }

    fn of(kind: FileKind) -> &'static Self {
        static PYTHON: LazyLock<Grammar> = LazyLock::new(|| Grammar::new(tree_sitter_python::LANGUAGE.into(), true));
        static TYPESCRIPT: LazyLock<Grammar> =
            LazyLock::new(|| Grammar::new(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), false));
        static TSX: LazyLock<Grammar> =
            LazyLock::new(|| Grammar::new(tree_sitter_typescript::LANGUAGE_TSX.into(), false));
        match kind {
            FileKind::Python | FileKind::Notebook => &PYTHON,
            FileKind::TypeScript => &TYPESCRIPT,
            _ => &TSX,
        }
    }
}

struct Entry {
    kind: &'static str,
    span: Span,
    /// The index after the last descendant.
    end: u32,
    field: u16,
    is_named: bool,
}

pub struct Tree {
    grammar: &'static Grammar,
    entries: Vec<Entry>,
    pub comments: Vec<Span>,
    /// The outermost stretches that did not parse, and the positions of missing tokens.
    pub errors: Vec<Span>,
    /// The parser gave up, and the last error is the rest of the text.
    pub is_cut_short: bool,
}

impl Tree {
    pub fn parse(kind: FileKind, code: &[u8]) -> Self {
        let grammar = Grammar::of(kind);
        let mut tree =
            Self { grammar, entries: Vec::new(), comments: Vec::new(), errors: Vec::new(), is_cut_short: false };
        let given_up_at = super::parser::parse(&grammar.language, code, |root| tree.copy(root, code));
        if tree.entries.is_empty() {
            tree.entries.push(Entry { kind: "ERROR", span: (0..code.len()).into(), end: 1, field: 0, is_named: true });
        }
        if let Some(at) = given_up_at {
            tree.is_cut_short = true;
            tree.errors.retain(|error| (error.start as usize) < at);
            let start = tree.errors.pop_if(|last| last.end as usize >= at).map_or(at, |last| last.start as usize);
            tree.errors.push((start..code.len()).into());
        }
        tree
    }

    fn copy(&mut self, root: tree_sitter::Node, code: &[u8]) {
        let has_errors = root.has_error();
        self.entries.reserve(root.descendant_count());
        let mut cursor = root.walk();
        // Each open entry, and how many of its children are to come. Asking the cursor for one more costs a search.
        let mut open: Vec<(usize, u32)> = Vec::new();
        loop {
            let node = cursor.node();
            let span = || Span { start: node.start_byte() as u32, end: node.end_byte() as u32 };
            let known = self.grammar.kinds.get(node.kind_id() as usize);
            let (kind, role) = known.map_or(("ERROR", Role::Branch), |(kind, role)| (kind.as_str(), *role));
            let is_error = has_errors && (kind == "ERROR" || node.is_missing());
            if is_error && self.errors.last().is_none_or(|outer| outer.end <= span().start) {
                self.errors.push(span());
            }
            match role {
                Role::Comment => self.comments.push(span()),
                Role::Punctuation => {}
                Role::Token | Role::Leaf | Role::Quoted | Role::Branch => {
                    let (field, index) = (cursor.field_id().map_or(0, |id| id.get()), self.entries.len());
                    let (span, is_named) = (span(), role != Role::Token);
                    self.entries.push(Entry { kind, span, end: index as u32 + 1, field, is_named });
                    let is_plain = || !has_errors && matches!(code.get(span.start as usize), Some(b'"' | b'\''));
                    let is_entered = role == Role::Branch || (role == Role::Quoted && !is_plain());
                    let children = if is_entered { node.child_count() } else { 0 };
                    if children > 0 && cursor.goto_first_child() {
                        open.push((index, children));
                        continue;
                    }
                }
            }
            loop {
                let Some((parent, children)) = open.last_mut() else { return };
                *children -= 1;
                if *children > 0 && cursor.goto_next_sibling() {
                    break;
                }
                self.entries[*parent].end = self.entries.len() as u32;
                open.pop();
                cursor.goto_parent();
            }
        }
    }

    pub fn root<'t>(&'t self, code: &'t str) -> Node<'t> {
        Node { tree: self, code, index: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree,
    code: &'t str,
    index: u32,
}

impl<'t> Node<'t> {
    fn entry(self) -> &'t Entry {
        &self.tree.entries[self.index as usize]
    }

    pub fn kind(self) -> &'static str {
        self.entry().kind
    }

    pub fn span(self) -> Span {
        self.entry().span
    }

    pub fn text(self) -> &'t str {
        self.slice(self.span().start, self.span().end)
    }

    /// Any stretch of the file.
    pub fn slice(self, start: u32, end: u32) -> &'t str {
        self.code.get(start as usize..end as usize).unwrap_or("")
    }

    pub fn field_name(self) -> &'static str {
        &self.tree.grammar.fields[self.entry().field as usize]
    }

    /// The children, keywords and operators among them.
    pub fn tokens(self) -> impl Iterator<Item = Self> + use<'t> {
        let (mut next, end) = (self.index + 1, self.entry().end);
        std::iter::from_fn(move || {
            let child = (next < end).then_some(Self { index: next, ..self })?;
            next = child.entry().end;
            Some(child)
        })
    }

    pub fn children(self) -> impl Iterator<Item = Self> + use<'t> {
        self.tokens().filter(|child| child.entry().is_named)
    }

    pub fn descendants(self) -> impl Iterator<Item = Self> + use<'t> {
        (self.index..self.entry().end).map(move |index| Self { index, ..self })
    }

    pub fn first(self) -> Option<Self> {
        self.children().next()
    }

    pub fn fields(self, name: &'static str) -> impl Iterator<Item = Self> + use<'t> {
        self.tokens().filter(move |child| child.entry().field != 0 && child.field_name() == name)
    }

    pub fn field(self, name: &'static str) -> Option<Self> {
        self.fields(name).next()
    }

    pub fn field_text(self, name: &'static str) -> &'t str {
        self.field(name).map_or("", Self::text)
    }

    pub fn child(self, kind: &str) -> Option<Self> {
        self.tokens().find(|child| child.kind() == kind)
    }

    pub fn has(self, kind: &str) -> bool {
        self.child(kind).is_some()
    }

    /// The operands of a run of one left-associative operator, found without recursion.
    pub fn operands(self) -> Vec<Self> {
        let operator = self.field_text("operator");
        let mut operands = Vec::new();
        let mut next = Some(self);
        while let Some(node) = next {
            let continues = node.kind() == self.kind() && node.field_text("operator") == operator;
            operands.extend(if continues { node.field("right") } else { Some(node) });
            next = node.field("left").filter(|_| continues);
        }
        operands.reverse();
        operands
    }
}
