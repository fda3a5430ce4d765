//! Functions of lists, sets and maps. `None` means that the result is unknown.

use rustc_hash::FxHashSet;

use super::{Evaluated, Invalid};
use crate::discover::terraform::value::{Entries, Origin, Value};

/// Terraform's own limit on `range`.
const MAX_RANGE: usize = 1024;
const MAX_PRODUCT: usize = 100_000;

/// The keys and values that a loop visits. For an unknown collection, those that it may visit.
pub fn members(collection: &Value) -> Result<Vec<(Value, Value)>, Invalid> {
    let any = || Value::unknown(collection.cause(), Origin::Derived, vec![collection.clone()]);
    Ok(match collection {
        Value::List(items) => {
            items.values.iter().enumerate().map(|(at, item)| (Value::Number(at as f64), item.clone())).collect()
        }
        Value::Set(items) => items.values.iter().map(|item| (item.clone(), item.clone())).collect(),
        Value::Map(_) => collection.entries().into_iter().map(|(key, value)| (Value::Text(key), value)).collect(),
        Value::Unknown(unknown) => match unknown.origin {
            Origin::OneOf => unknown.parts.iter().flat_map(|part| members(part).unwrap_or_default()).collect(),
            Origin::Holding => unknown.parts.iter().map(|part| (Value::opaque(&unknown.label), part.clone())).collect(),
            Origin::Named | Origin::Derived => vec![(any(), any())],
        },
        _ => return Err(Invalid),
    })
}

fn values_of(collection: &Value) -> Result<Vec<Value>, Invalid> {
    Ok(members(collection)?.into_iter().map(|(_, value)| value).collect())
}

/// An item of a known list or map.
pub fn index(collection: &Value, key: &Value) -> Evaluated {
    let found = match collection {
        Value::List(items) => key.number().filter(|at| *at >= 0.0).and_then(|at| items.values.get(at as usize)),
        Value::Map(fields) => fields.entries.get(key.shown().as_str()).map(|(value, _)| value),
        _ => return Err(Invalid),
    };
    match found {
        Some(value) => Ok(value.clone()),
        None if key.is_known() => Err(Invalid),
        None => {
            let candidates = values_of(collection)?;
            if candidates.is_empty() {
                Err(Invalid)
            } else {
                Ok(Value::unknown(key.cause(), Origin::OneOf, candidates))
            }
        }
    }
}

pub fn call(function: &str, values: &[Value]) -> Option<Evaluated> {
    match (function, values) {
        ("coalesce" | "coalescelist", _) => Some(coalesce(values)),
        ("merge", _) => Some(Ok(merge(values))),
        ("flatten", [list]) => Some(flatten(list)),
        ("length", [Value::Text(text)]) => Some(Ok(Value::Number(text.chars().count() as f64))),
        ("length", [Value::List(items) | Value::Set(items)]) => Some(Ok(Value::Number(items.values.len() as f64))),
        ("length", [Value::Map(fields)]) => Some(Ok(Value::Number(fields.entries.len() as f64))),
        ("length" | "keys" | "values", [Value::Null]) => Some(Err(Invalid)),
        ("tomap", [value]) | ("tolist" | "toset", [value @ Value::Null]) => Some(Ok(value.clone())),
        ("range", _) => range(&values.iter().map(Value::number).collect::<Option<Vec<f64>>>()?).map(Ok),
        _ => match values.iter().find(|value| value.is_unknown()) {
            Some(unknown) => of_unknown(function, values, unknown).map(Ok),
            None => of_known(function, values),
        },
    }
}

/// What the result may hold, for the functions that only gather or select members.
fn of_unknown(function: &str, values: &[Value], unknown: &Value) -> Option<Value> {
    let gathered = |lists: &[Value]| lists.iter().flat_map(|list| values_of(list).unwrap_or_default()).collect();
    Some(match (function, values) {
        ("toset" | "tolist" | "distinct" | "compact" | "sort" | "reverse", [list]) => list.clone(),
        ("concat" | "setunion" | "values", _) => Value::holding(unknown, gathered(values)),
        ("slice" | "setsubtract" | "setintersection", [_, ..]) => Value::holding(unknown, gathered(&values[..1])),
        ("element", [_, _]) => Value::one_of(unknown, gathered(&values[..1])),
        ("one", [_]) => Value::one_of(unknown, [gathered(values), vec![Value::Null]].concat()),
        _ => return None,
    })
}

fn of_known(function: &str, values: &[Value]) -> Option<Evaluated> {
    let mut items = values_of(values.first()?).ok()?;
    let identities = |list: &Value| list.children().into_iter().map(Value::identity).collect::<FxHashSet<String>>();
    Some(Ok(match (function, &values[1..]) {
        ("tolist" | "values", []) => items.into_iter().collect(),
        ("keys", []) => values[0].entries().into_iter().map(|(key, _)| Value::Text(key)).collect(),
        ("concat", _) => values.iter().flat_map(Value::children).cloned().collect(),
        ("toset" | "setunion", _) => Value::set(values.iter().flat_map(Value::children).cloned()),
        ("setsubtract" | "setintersection", others) => {
            for other in others.iter().map(identities) {
                items.retain(|item| other.contains(&item.identity()) == (function == "setintersection"));
            }
            Value::set(items)
        }
        ("setproduct", _) => product(values)?,
        ("distinct", []) => {
            let mut seen = FxHashSet::default();
            items.into_iter().filter(|item| seen.insert(item.identity())).collect()
        }
        ("compact", []) => items.into_iter().filter(|item| !item.is_null() && item.text() != Some("")).collect(),
        ("reverse", []) => items.into_iter().rev().collect(),
        ("sort", []) => {
            items.sort_by_cached_key(Value::shown);
            items.into_iter().collect()
        }
        ("one", []) if items.len() > 1 => return Some(Err(Invalid)),
        ("one", []) => items.pop().unwrap_or_default(),
        ("element", [at]) => {
            let at = at.number()?.rem_euclid(items.len() as f64);
            return Some(items.get(at as usize).cloned().ok_or(Invalid));
        }
        ("slice", [start, end]) => {
            let slice = items.get(start.number()? as usize..end.number()? as usize);
            return Some(slice.map(|slice| slice.iter().cloned().collect()).ok_or(Invalid));
        }
        ("contains", [wanted]) => any_is(true, items.iter().map(|item| item.equals(wanted)))?,
        ("anytrue", []) => any_is(true, items.iter().map(Value::truth))?,
        ("alltrue", []) => any_is(false, items.iter().map(Value::truth))?,
        ("index", [wanted]) => Value::Number(items.iter().position(|item| item.equals(wanted) == Some(true))? as f64),
        ("sum", []) => Value::Number(items.iter().map(Value::number).sum::<Option<f64>>()?),
        ("zipmap", [list]) => Value::object(items.iter().map(Value::shown).zip(values_of(list).ok()?)),
        _ => return None,
    }))
}

/// `deciding` if any answer is that, and its opposite if all answers are known.
fn any_is(deciding: bool, answers: impl Iterator<Item = Option<bool>>) -> Option<Value> {
    let answers: Vec<_> = answers.collect();
    if answers.contains(&Some(deciding)) {
        return Some(Value::Bool(deciding));
    }
    answers.iter().all(Option::is_some).then_some(Value::Bool(!deciding))
}

fn coalesce(values: &[Value]) -> Evaluated {
    let mut candidates = Vec::new();
    for value in values {
        let is_given = if matches!(value, Value::Bool(_)) { Some(true) } else { value.is_given() };
        candidates.extend((is_given != Some(false)).then(|| value.clone()));
        if is_given == Some(true) {
            break;
        }
    }
    Ok(Value::one_of(&candidates.first().cloned().ok_or(Invalid)?, candidates))
}

/// A member of a map that is only one of several alternatives may be absent.
fn merge(maps: &[Value]) -> Value {
    let mut entries = Entries::new();
    let mut unknown_members = Vec::new();
    for map in maps {
        match map {
            Value::Map(fields) => entries.extend(fields.entries.clone()),
            Value::Unknown(_) => {
                for (key, value) in members(map).unwrap_or_default() {
                    let Value::Text(key) = key else {
                        unknown_members.push(value);
                        continue;
                    };
                    let (before, _) = entries.entry(key).or_default();
                    *before = Value::one_of(map, vec![std::mem::take(before), value]);
                }
            }
            _ => {}
        }
    }
    let known = Value::map(entries, maps.iter().find_map(Value::position).cloned());
    match unknown_members.first() {
        Some(cause) => Value::one_of(cause, vec![known, Value::holding(cause, unknown_members.clone())]),
        None => known,
    }
}

fn flatten(list: &Value) -> Evaluated {
    let (mut flat, mut unknown_cause) = (Vec::new(), list.is_unknown().then(|| list.clone()));
    for item in values_of(list)? {
        let is_collection = |value: &Value| matches!(value, Value::List(_) | Value::Set(_));
        let may_be_collection = matches!(&item, Value::Unknown(unknown)
            if unknown.origin == Origin::Holding || (unknown.origin == Origin::OneOf && unknown.parts.iter().any(is_collection)));
        if is_collection(&item) || may_be_collection {
            let inner = flatten(&item)?;
            flat.extend(values_of(&inner)?);
            unknown_cause = unknown_cause.or(inner.is_unknown().then_some(inner));
        } else {
            flat.push(item);
        }
    }
    Ok(match unknown_cause {
        Some(cause) => Value::holding(&cause, flat),
        None => flat.into_iter().collect(),
    })
}

fn range(numbers: &[f64]) -> Option<Value> {
    let (start, end, step) = match *numbers {
        [end] => (0.0, end, 1f64.copysign(end)),
        [start, end] => (start, end, 1f64.copysign(end - start)),
        [start, end, step] => (start, end, step),
        _ => return None,
    };
    let length = ((end - start) / step).ceil() as usize;
    (length <= MAX_RANGE).then(|| (0..length).map(|at| Value::Number(start + step * at as f64)).collect())
}

fn product(lists: &[Value]) -> Option<Value> {
    let mut rows: Vec<Vec<Value>> = vec![Vec::new()];
    for list in lists {
        let items = list.children();
        if rows.len() * items.len() * lists.len() > MAX_PRODUCT {
            return None;
        }
        rows = rows
            .iter()
            .flat_map(|row| items.iter().map(|item| [row.as_slice(), &[(*item).clone()]].concat()))
            .collect();
    }
    Some(rows.into_iter().map(Value::from_iter).collect())
}
