//! Records that cross to other languages as JSON.

use crate::Outcome;
use serde::Serialize;
use serde::de::DeserializeOwned;
use warpline::Diagnostic;

/// Reads a record that the user gave as `what`. An error names the field. Only bad syntax has a position, since most
/// users never saw the JSON.
pub fn read<T: DeserializeOwned>(what: &str, json: &str) -> Outcome<T> {
    let invalid = |cause| Diagnostic::error(format!("invalid {what}: {cause}"));
    let value: serde_json::Value = serde_json::from_str(json).map_err(|error| invalid(error.to_string()))?;
    serde_path_to_error::deserialize(value).map_err(|error| {
        let (field, cause) = (error.path().to_string(), error.inner().to_string());
        let is_named = field == "." || cause.starts_with("unknown field");
        invalid(if is_named { cause } else { format!("`{field}`: {cause}") }).into()
    })
}

/// The JSON of diagnostics or of a reflection.
pub fn write(record: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(record).expect("these records have only strings as keys")
}
