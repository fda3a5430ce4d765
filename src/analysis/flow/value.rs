//! Abstract values. They are small and `Copy`; what they point to lives in the interpreter's arena or heap.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::heap::{FrameId, ObjectId};
use super::interpreter::Interpreter;
use super::library_path::LibraryPath;
use super::path::Test;
use super::taint::Taint;
use crate::analysis::resolve::FileId;
use crate::base::source::Span;
use crate::syntax::ir::{Expr, Function, FunctionId};

/// A list that is nearly always short, and then needs no allocation.
pub type Few<T> = smallvec::SmallVec<[T; 6]>;

/// Beyond this many, further alternatives are one unknown.
const MAX_ALTERNATIVES: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileSpan {
    pub file: FileId,
    pub span: Span,
}

#[derive(Clone, Copy, Default)]
pub struct Value<'a> {
    pub kind: Kind<'a>,
    /// The sources that the value derives from, apart from those of its items and fields.
    pub flows: &'a [Taint<'a>],
}

#[derive(Clone, Copy, Default)]
pub enum Kind<'a> {
    #[default]
    Unknown,
    /// A variable before its first assignment, or the result of code that never returns.
    Unset,
    /// Unknown but for its annotation, which is evaluated when a member is needed.
    Declared(&'a Expr, FrameId),
    None,
    Bool(bool),
    Number(f64),
    /// Text, in which [`crate::base::source::HOLE`] stands for what is not known.
    Str(&'a str),
    /// A truth value that tells something about the path on which it holds.
    Test(&'a Test<'a>),
    Object(ObjectId),
    Function(&'a Closure<'a>),
    /// The `resolve` of a promise, which puts its argument in this list.
    Resolver(ObjectId),
    Module(&'a LocalModule<'a>),
    /// Something of a library, and the value that it was read from.
    Library(&'a LibraryPath<'a>, Option<&'a Value<'a>>),
    /// What a table gives when the model's choice of name is this one.
    Keyed(&'a Keyed<'a>),
    Either(&'a [Alternative<'a>]),
}

/// One of the things that a value may be. The digest is kept, since a large union is joined again and again.
#[derive(Clone, Copy)]
pub struct Alternative<'a> {
    pub kind: Kind<'a>,
    digest: u64,
}

pub struct LocalModule<'a> {
    pub file: Option<FileId>,
    pub folder: Option<&'a str>,
}

pub struct Keyed<'a> {
    /// What holds on the path where this entry is the chosen one.
    pub when: super::path::PathCondition<'a>,
    pub value: Value<'a>,
}

#[derive(Clone, Copy)]
pub struct Closure<'a> {
    pub file: FileId,
    pub id: FunctionId,
    pub function: &'a Function,
    pub frame: FrameId,
    pub receiver: Option<Value<'a>>,
    /// Arguments given ahead, as by `partial` or `bind`.
    pub given: Args<'a>,
    /// The library decorators round it.
    pub decorators: &'a [super::heap::LibraryUse<'a>],
    /// The function that this one wraps, whose name and parameters it shows.
    pub wraps: Option<&'a Closure<'a>>,
}

impl<'a> Closure<'a> {
    /// The function as its author wrote it, inside any wrappers.
    pub fn original(&'a self) -> &'a Self {
        self.wraps.map_or(self, Self::original)
    }

    pub fn site(&self) -> FileSpan {
        FileSpan { file: self.file, span: self.function.span }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Args<'a> {
    pub positional: &'a [Value<'a>],
    pub keywords: &'a [(&'a str, Value<'a>)],
    /// What a spread of something unknown may add.
    pub rest: Option<&'a Value<'a>>,
}

impl<'a> Args<'a> {
    pub fn at(&self, position: usize) -> Option<Value<'a>> {
        self.positional.get(position).copied()
    }

    pub fn keyword(&self, name: &str) -> Option<Value<'a>> {
        self.keywords.iter().rev().find(|(keyword, _)| *keyword == name).map(|(_, value)| *value)
    }

    pub fn values(&self) -> impl Iterator<Item = Value<'a>> + use<'a> {
        self.positional.iter().chain(self.keywords.iter().map(|(_, value)| value)).chain(self.rest).copied()
    }
}

impl<'a> From<Kind<'a>> for Value<'a> {
    fn from(kind: Kind<'a>) -> Self {
        Self { kind, flows: &[] }
    }
}

impl<'a> Value<'a> {
    pub const UNKNOWN: Self = Self { kind: Kind::Unknown, flows: &[] };
    pub const UNSET: Self = Self { kind: Kind::Unset, flows: &[] };
    pub const NONE: Self = Self { kind: Kind::None, flows: &[] };

    pub fn tainted(flows: &'a [Taint<'a>]) -> Self {
        Self { kind: Kind::Unknown, flows }
    }

    /// Each thing that the value may be, with everything that the whole carries.
    pub fn alternatives(self) -> impl Iterator<Item = Self> + use<'a> {
        let (many, one) = if let Kind::Either(many) = self.kind { (many, None) } else { (&[][..], Some(self)) };
        many.iter().map(move |each| Self { kind: each.kind, flows: self.flows }).chain(one)
    }

    pub fn object(self) -> Option<ObjectId> {
        if let Kind::Object(id) = self.kind { Some(id) } else { None }
    }

    pub fn objects(self) -> impl Iterator<Item = ObjectId> + use<'a> {
        self.alternatives().filter_map(|value| value.unkeyed().object())
    }

    pub fn unkeyed(self) -> Self {
        if let Kind::Keyed(keyed) = self.kind { keyed.value } else { self }
    }

    /// The text, if all of it is known.
    pub fn constant(self) -> Option<&'a str> {
        if let Kind::Str(text) = self.kind {
            Some(text).filter(|text| !text.contains(crate::base::source::HOLE))
        } else {
            None
        }
    }

    pub fn constants(self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.alternatives().filter_map(Self::constant)
    }

    pub fn number(self) -> Option<f64> {
        if let Kind::Number(number) = self.kind { Some(number) } else { None }
    }

    pub fn is_unset(self) -> bool {
        matches!(self.kind, Kind::Unset)
    }

    pub fn is_unknown(self) -> bool {
        matches!(self.kind, Kind::Unknown | Kind::Declared(..))
    }

    pub fn is_scalar(self) -> bool {
        matches!(self.kind, Kind::None | Kind::Bool(_) | Kind::Number(_) | Kind::Str(_))
    }

    pub fn is_from_model(self) -> bool {
        self.flows.iter().any(|flow| flow.source.provenance.is_model())
    }
}

impl Kind<'_> {
    /// Whether the digests are equal, which seldom takes computing them.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Object(one), Self::Object(other)) => one == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other) && self.digest() == other.digest(),
        }
    }

    /// Equal for values that behave alike.
    pub fn digest(&self) -> u64 {
        let mut hasher = FxHasher::default();
        std::mem::discriminant(self).hash(&mut hasher);
        match self {
            Self::Unknown | Self::Unset | Self::None => {}
            Self::Declared(annotation, _) => std::ptr::hash(*annotation, &mut hasher),
            Self::Bool(truth) => truth.hash(&mut hasher),
            Self::Number(number) => number.to_bits().hash(&mut hasher),
            Self::Str(text) => (text.len(), &text.as_bytes()[..text.len().min(200)]).hash(&mut hasher),
            Self::Test(test) => (test.yes.digest(), test.no.digest()).hash(&mut hasher),
            Self::Object(id) | Self::Resolver(id) => id.hash(&mut hasher),
            Self::Function(closure) => {
                let receiver = closure.receiver.map(|receiver| receiver.kind.digest());
                (closure.site(), closure.frame, receiver, closure.decorators.len()).hash(&mut hasher);
                closure.given.values().for_each(|value| value.kind.digest().hash(&mut hasher));
            }
            Self::Module(module) => (module.file, module.folder).hash(&mut hasher),
            Self::Library(path, receiver) => {
                (path.digest, receiver.and_then(|receiver| receiver.object())).hash(&mut hasher)
            }
            Self::Keyed(keyed) => (keyed.when.digest(), keyed.value.kind.digest()).hash(&mut hasher),
            Self::Either(many) => many.iter().for_each(|each| each.digest.hash(&mut hasher)),
        }
        hasher.finish()
    }
}

impl<'a> Alternative<'a> {
    fn of(kind: Kind<'a>) -> Self {
        Self { kind, digest: kind.digest() }
    }
}

impl<'a> Interpreter<'a> {
    pub fn join(&mut self, one: Value<'a>, other: Value<'a>) -> Value<'a> {
        match (one.kind, other.kind) {
            (Kind::Unset, _) => other,
            (_, Kind::Unset) => one,
            (Kind::Unknown, Kind::Unknown) => self.with_taint(one, other.flows),
            _ => self.join_all([one, other]),
        }
    }

    /// A value that may be any of these. Of none, it is [`Kind::Unset`].
    pub fn join_all(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        let mut values = values.into_iter();
        let Some(first) = values.next() else { return Value::UNSET };
        let (mut flows, mut known) = (first.flows, Few::<Alternative>::new());
        self.steps += match first.kind {
            Kind::Either(many) => many.len() as u64,
            _ => u64::from(!first.is_unset()),
        };
        let Some(second) = values.next() else { return first };
        match first.kind {
            Kind::Either(many) => known.extend_from_slice(many),
            Kind::Unset => {}
            kind => known.push(Alternative::of(kind)),
        }
        let from_first = known.len();
        for value in std::iter::once(second).chain(values) {
            flows = self.merge_taint(flows, value.flows);
            match value.kind {
                Kind::Either(many) => many.iter().for_each(|each| self.add_alternative(&mut known, *each)),
                Kind::Unset => {}
                kind => self.add_alternative(&mut known, Alternative::of(kind)),
            }
        }
        let kind = match known.as_slice() {
            same if same.len() == from_first => first.kind,
            [only] => only.kind,
            many => Kind::Either(self.arena.alloc_slice_copy(many)),
        };
        Value { kind, flows }
    }

    fn add_alternative(&mut self, known: &mut Few<Alternative<'a>>, more: Alternative<'a>) {
        self.steps += 1;
        let more = if known.len() < MAX_ALTERNATIVES {
            more
        } else {
            Alternative::of(self.left_out(more.kind).unwrap_or_default())
        };
        if known.iter().all(|each| each.digest != more.digest) {
            known.push(more);
        }
    }

    /// Applies an operation to each thing that a value may be.
    pub(super) fn map_alternatives(
        &mut self,
        value: Value<'a>,
        mut apply: impl FnMut(&mut Self, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let results: Few<Value> = value.alternatives().map(|each| apply(self, each)).collect();
        self.join_all(results)
    }

    pub fn args(&self, positional: &[Value<'a>]) -> Args<'a> {
        Args { positional: self.arena.alloc_slice_copy(positional), ..Args::default() }
    }

    pub(super) fn keyed(&mut self, when: super::path::PathCondition<'a>, value: Value<'a>) -> Value<'a> {
        self.map_alternatives(value, |interpreter, each| match each.kind {
            Kind::Function(_) | Kind::Object(_) | Kind::Library(..) | Kind::Module(_) => Value {
                kind: Kind::Keyed(interpreter.arena.alloc(Keyed { when, value: each.kind.into() })),
                flows: each.flows,
            },
            _ => each,
        })
    }
}
