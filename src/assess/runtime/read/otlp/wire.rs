//! The shapes of OTLP JSON, in each spelling that exporters use.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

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
    #[serde(alias = "start_time_unix_nano")]
    pub start_time_unix_nano: Option<Scalar<'a>>,
    #[serde(alias = "end_time_unix_nano")]
    pub end_time_unix_nano: Option<Scalar<'a>>,
    pub attributes: Attributes<'a>,
    pub events: Vec<Named<'a>>,
    pub status: Option<Status<'a>>,
}

/// A resource, or an event of a span.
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
struct AnyValue<'a> {
    #[serde(rename = "stringValue", alias = "intValue", alias = "doubleValue", alias = "boolValue")]
    #[serde(alias = "string_value", alias = "int_value", alias = "double_value", alias = "bool_value")]
    scalar: Option<Scalar<'a>>,
    #[serde(rename = "kvlistValue", alias = "kvlist_value")]
    map: Option<Named<'a>>,
}

pub fn text<'s>(scalar: &'s Option<Scalar>) -> Option<&'s str> {
    scalar.as_ref().map(|scalar| &*scalar.0).filter(|text| !text.is_empty())
}

impl<'a> Attributes<'a> {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flatten().map(|attribute| &*attribute.key.0)
    }

    fn value(&self, key: &str) -> Option<&AnyValue<'a>> {
        self.0.as_ref()?.iter().find(|attribute| attribute.key.0 == key)?.value.as_ref()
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
