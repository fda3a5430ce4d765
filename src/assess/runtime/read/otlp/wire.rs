//! The shapes of OTLP JSON, in each spelling that exporters use.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::assess::runtime::event::Field;
use crate::assess::runtime::read::json::{Member, Scalar};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Batch<'a> {
    #[serde(borrow, alias = "resource_spans")]
    pub resource_spans: Option<Vec<ResourceSpans<'a>>>,
    /// One exporter may write all three signals to one file.
    #[serde(alias = "resourceMetrics")]
    pub resource_logs: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct ResourceSpans<'a> {
    pub resource: Named<'a>,
    #[serde(alias = "scope_spans", alias = "instrumentationLibrarySpans")]
    pub scope_spans: Vec<ScopeSpans<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct ScopeSpans<'a> {
    #[serde(alias = "instrumentationLibrary")]
    pub scope: Option<Named<'a>>,
    pub spans: Vec<Span<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Span<'a> {
    #[serde(alias = "trace_id")]
    pub trace_id: Option<Scalar<'a>>,
    #[serde(alias = "span_id")]
    pub span_id: Option<Scalar<'a>>,
    #[serde(alias = "parent_span_id")]
    pub parent_span_id: Option<Scalar<'a>>,
    pub name: Option<Scalar<'a>>,
    pub kind: Option<Scalar<'a>>,
    #[serde(alias = "start_time_unix_nano")]
    pub start_time_unix_nano: Option<Scalar<'a>>,
    #[serde(alias = "end_time_unix_nano")]
    pub end_time_unix_nano: Option<Scalar<'a>>,
    pub attributes: Attributes<'a>,
    pub events: Vec<Named<'a>>,
    pub status: Option<Status<'a>>,
}

/// A resource, a scope, a map, or an event of a span.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Named<'a> {
    pub name: Option<Scalar<'a>>,
    #[serde(alias = "values")]
    pub attributes: Attributes<'a>,
}

#[derive(Deserialize)]
pub struct Status<'a> {
    #[serde(borrow)]
    pub code: Option<Scalar<'a>>,
    #[serde(borrow)]
    pub message: Option<Scalar<'a>>,
}

#[derive(Default, Deserialize)]
pub struct Attributes<'a>(#[serde(borrow)] Option<Vec<Attribute<'a>>>);

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Attribute<'a> {
    key: Scalar<'a>,
    value: Option<AnyValue<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct AnyValue<'a> {
    #[serde(rename = "stringValue", alias = "intValue", alias = "doubleValue", alias = "boolValue")]
    #[serde(alias = "string_value", alias = "int_value", alias = "double_value", alias = "bool_value")]
    scalar: Option<Scalar<'a>>,
    #[serde(rename = "kvlistValue", alias = "kvlist_value")]
    map: Option<Box<Named<'a>>>,
    #[serde(rename = "arrayValue", alias = "array_value")]
    list: Option<List<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct List<'a> {
    values: Option<Vec<Option<AnyValue<'a>>>>,
}

impl AnyValue<'_> {
    /// A scalar's text, or the JSON of a map or a list.
    pub fn text(&self) -> Field<'_> {
        let is_structured = self.map.is_some() || self.list.is_some();
        text(&self.scalar).map(Cow::Borrowed).or_else(|| is_structured.then(|| self.json().to_string().into()))
    }

    /// Every scalar is a string in it.
    fn json(&self) -> Value {
        match (&self.map, &self.list) {
            (Some(map), _) => map.attributes.iter().map(|(key, value)| (key, value.json())).collect(),
            (_, Some(list)) => list.values.iter().flatten().flatten().map(Self::json).collect(),
            _ => text(&self.scalar).into(),
        }
    }
}

pub fn text<'s>(scalar: &'s Option<Scalar>) -> Option<&'s str> {
    scalar.as_ref().map(|scalar| &*scalar.0).filter(|text| !text.is_empty())
}

impl<'a> Attributes<'a> {
    pub const NONE: &'static Attributes<'static> = &Attributes(None);

    pub fn iter(&self) -> impl Iterator<Item = (&str, &AnyValue<'a>)> {
        self.0.iter().flatten().filter_map(|attribute| Some((&*attribute.key.0, attribute.value.as_ref()?)))
    }

    fn value(&self, key: &str) -> Option<&AnyValue<'a>> {
        self.iter().find(|(known, _)| *known == key).map(|(_, value)| value)
    }

    pub fn first(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| text(&self.value(key)?.scalar))
    }

    pub fn field(&self, keys: &[&str]) -> Field<'_> {
        self.first(keys).map(Cow::Borrowed)
    }

    /// Two members of an attribute that is a map, or JSON in a string.
    pub fn pair(&self, key: &str, members: [&str; 2]) -> Option<[Field<'_>; 2]> {
        let value = self.value(key)?;
        match &value.map {
            Some(map) => Some(members.map(|member| map.attributes.field(&[member]))),
            None => Member::Raw(text(&value.scalar)?).pair(members),
        }
    }
}
