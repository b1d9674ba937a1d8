//! Reading a request line.

use herdr_api::request::Method;
use serde::Deserialize;

use super::{Error, Result};

/// Reads a request line as its id and its method.
pub fn parse(line: &[u8]) -> Result<(String, Method)> {
    #[derive(Deserialize)]
    struct Envelope {
        id: String,
    }
    let both = || {
        Ok((
            serde_json::from_slice::<Envelope>(line)?.id,
            serde_json::from_slice(line)?,
        ))
    };
    both().map_err(|error: serde_json::Error| {
        Error::new("invalid_request", format!("invalid request: {error}"))
    })
}

#[cfg(test)]
mod tests;
