use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString, PyTuple};

use super::attributes::{Object, peek, quietly};
use crate::once::intern;

/// The headers of any library's request or response.
#[derive(Default)]
pub struct Headers<'py>(Vec<(Bound<'py, PyBytes>, Bound<'py, PyBytes>)>);

impl<'py> Headers<'py> {
    /// Whatever cannot be read counts as missing.
    pub fn read(headers: &Object<'py>) -> PyResult<Self> {
        let mut read = Self::default();
        quietly(headers.py(), read.extend(headers))?;
        Ok(read)
    }

    /// Those of a request or a response.
    pub(super) fn of(message: &Object<'py>) -> PyResult<Self> {
        let headers = peek(message, intern!(message.py(), "headers"))?;
        headers.map_or_else(|| Ok(Self::default()), |headers| Self::read(&headers))
    }

    /// Repeated headers are joined, where some libraries' own lookups give only the first.
    pub fn get(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        let named =
            self.0.iter().filter(|(key, _)| key.as_bytes().eq_ignore_ascii_case(name.as_bytes()));
        let values = named.map(|(_, value)| Cow::Borrowed(value.as_bytes()));
        values.reduce(|joined, value| [&*joined, b", ", &*value].concat().into())
    }

    fn extend(&mut self, headers: &Object<'py>) -> PyResult<()> {
        let py = headers.py();
        // httpx keeps a list of (name, lower-case name, value), and its `items` is several times slower.
        let kept = if headers.is_instance_of::<PyDict>() {
            None
        } else {
            peek(headers, intern!(py, "_list"))?
        };
        let rows = kept.map_or_else(|| headers.call_method0(intern!(py, "items")), Ok)?;
        for row in rows.try_iter()? {
            let row = row?.cast_into::<PyTuple>()?;
            let (name, value) = (row.get_item(0)?, row.get_item(row.len() - 1)?);
            if let Some(pair) = quietly(py, bytes(name).and_then(|name| Ok((name, bytes(value)?))))?
            {
                self.0.push(pair);
            }
        }
        Ok(())
    }
}

fn bytes(text: Object<'_>) -> PyResult<Bound<'_, PyBytes>> {
    match text.cast_into::<PyBytes>() {
        Ok(bytes) => Ok(bytes),
        Err(other) => match other.into_inner() {
            // requests takes `None` for a header that is not to be sent.
            none if none.is_none() => Ok(PyBytes::new(none.py(), b"")),
            text => text.cast::<PyString>().cloned().or_else(|_| text.str())?.encode_utf8(),
        },
    }
}
