//! Reflection, diagnostics and jobs as trees that C can walk without a JSON parser.

use crate::boundary::{c_string, string};
use serde::{Serialize, Serializer};
use serde_json::Value;
use std::ffi::{CString, c_char};
use std::ptr::null;
use std::sync::OnceLock;
use warpline_bindings::json;

/// Read-only data in the shape of JSON. A null in it is a NULL record. Each function here takes NULL, or a record of
/// another kind, as one that has nothing, so calls can be chained.
pub struct WarplineRecord {
    contents: Contents,
    json: OnceLock<CString>,
}

enum Contents {
    Scalar(Value),
    Text(String, CString),
    List(Vec<WarplineRecord>),
    Fields(Vec<(String, WarplineRecord)>),
}

impl WarplineRecord {
    pub fn of(data: &(impl Serialize + ?Sized)) -> Self {
        serde_json::to_value(data).unwrap_or_default().into()
    }

    fn unless_null(&self) -> Option<&Self> {
        (!matches!(self.contents, Contents::Scalar(Value::Null))).then_some(self)
    }

    fn items(&self) -> &[Self] {
        if let Contents::List(items) = &self.contents { items } else { &[] }
    }
}

impl From<Value> for WarplineRecord {
    fn from(value: Value) -> Self {
        let contents = match value {
            Value::String(text) => Contents::Text(text.clone(), c_string(&text)),
            Value::Array(items) => Contents::List(items.into_iter().map(Self::from).collect()),
            Value::Object(fields) => Contents::Fields(fields.into_iter().map(|(name, it)| (name, it.into())).collect()),
            scalar => Contents::Scalar(scalar),
        };
        Self { contents, json: OnceLock::new() }
    }
}

impl Serialize for WarplineRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.contents {
            Contents::Scalar(scalar) => scalar.serialize(serializer),
            Contents::Text(text, _) => text.serialize(serializer),
            Contents::List(items) => items.serialize(serializer),
            Contents::Fields(fields) => serializer.collect_map(fields.iter().map(|(name, value)| (name, value))),
        }
    }
}

/// The field with this name, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_record_field(
    record: Option<&WarplineRecord>,
    name: *const c_char,
) -> Option<&WarplineRecord> {
    let (Contents::Fields(fields), name) = (&record?.contents, unsafe { string(name, "name") }.ok()?) else {
        return None;
    };
    fields.iter().find(|(other, _)| other == name)?.1.unless_null()
}

/// How many items a list has.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_record_count(record: Option<&WarplineRecord>) -> usize {
    record.map_or(0, |record| record.items().len())
}

/// A list's item, or NULL.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_record_item(record: Option<&WarplineRecord>, position: usize) -> Option<&WarplineRecord> {
    record?.items().get(position)?.unless_null()
}

/// A string's text, or NULL.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_record_string(record: Option<&WarplineRecord>) -> *const c_char {
    match record.map(|record| &record.contents) {
        Some(Contents::Text(_, text)) => text.as_ptr(),
        _ => null(),
    }
}

/// A number, or 0 or 1 for a boolean; otherwise `fallback`.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_record_number(record: Option<&WarplineRecord>, fallback: f64) -> f64 {
    match record.map(|record| &record.contents) {
        Some(Contents::Scalar(scalar)) => scalar.as_f64().or(scalar.as_bool().map(f64::from)).unwrap_or(fallback),
        _ => fallback,
    }
}

/// All of a record as JSON.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_record_json(record: Option<&WarplineRecord>) -> *const c_char {
    record.map_or(c"null", |record| record.json.get_or_init(|| c_string(&json::write(record)))).as_ptr()
}

/// Frees a record that came through `out`. Any other belongs to the object that it came from.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_record_free(record: Option<Box<WarplineRecord>>) {
    drop(record);
}
