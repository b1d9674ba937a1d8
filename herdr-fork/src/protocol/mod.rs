//! The wire format as the server sees it. `docs/api.schema.json` is generated from these types.

mod event;
mod reply;
mod request;

pub use event::{Event, Filter};
pub use herdr_api::request::*;
pub use reply::*;
pub use request::parse;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Value, json};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal. The code is the contract, and the message is for people.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Error {
    pub code: &'static str,
    pub message: String,
}

impl Error {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
        }
    }
}

pub fn refuse<T>(code: &'static str, message: impl Into<String>) -> Result<T> {
    Err(Error::new(code, message))
}

/// One reply line.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Response<'a> {
    Success { id: &'a str, result: &'a Reply },
    Failure { id: &'a str, error: &'a Error },
}

pub fn response_line(id: &str, outcome: &Result<Reply>) -> String {
    line(&match outcome {
        Ok(result) => Response::Success { id, result },
        Err(error) => Response::Failure { id, error },
    })
}

pub fn request_line(id: &str, method: &Method) -> String {
    let mut request = json!(method);
    request["id"] = id.into();
    line(&request)
}

pub fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("wire types have only string keys") + "\n"
}

pub fn schema() -> Value {
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Request {
        /// Repeated in the response.
        id: String,
        #[serde(flatten)]
        method: Method,
    }
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A line on herdr-fork's socket",
        "protocol": herdr_api::PROTOCOL,
        "anyOf": [
            generator.subschema_for::<Request>(),
            generator.subschema_for::<Response>(),
            generator.subschema_for::<Event>(),
        ],
        "$defs": generator.take_definitions(true),
    })
}
