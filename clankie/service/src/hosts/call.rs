//! A request to a host's service.

use clankie_core::model::{FEATURES, Name};
use hyper::Method;
use hyper::body::Bytes;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::Value;

/// These describe this machine, and are never sent.
const LOCAL_FIELDS: [&str; 2] = ["environment", "path"];

#[derive(Clone)]
pub struct Call {
    pub method: Method,
    pub route: String,
    pub body: Bytes,
    /// The seat here that asks, if the owner does not.
    pub by: Option<Name>,
    /// The features that its fields need.
    pub needs: Vec<&'static str>,
}

/// The route for a seat or a message, as its host names it.
pub fn route(kind: &str, address: &str, rest: &str) -> String {
    format!(
        "/v1/fleet/{kind}/{}{rest}",
        utf8_percent_encode(address, NON_ALPHANUMERIC)
    )
}

impl Call {
    pub fn new(method: Method, route: String) -> Self {
        let query = route.split_once('?').map_or("", |it| it.1);
        let needs = needed(|field| query.split('&').any(|it| it == format!("{field}=true")));
        Self {
            method,
            route,
            body: Bytes::new(),
            by: None,
            needs,
        }
    }

    pub fn get(route: &str, query: &impl Serialize) -> Self {
        Self::new(
            Method::GET,
            format!(
                "{route}?{}",
                serde_urlencoded::to_string(query).unwrap_or_default()
            ),
        )
    }

    pub fn post(route: &str, body: &impl Serialize) -> Self {
        Self::new(Method::POST, route.to_owned()).with(serde_json::json!(body))
    }

    pub fn with(mut self, mut body: Value) -> Self {
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|key, _| !LOCAL_FIELDS.contains(&key.as_str()));
        }
        let is_given = |it: &Value| {
            !it.is_null() && *it != false && it.as_array().is_none_or(|it| !it.is_empty())
        };
        self.needs.extend(needed(|field| is_given(&body[field])));
        Self {
            body: body.to_string().into(),
            ..self
        }
    }

    pub fn by(self, by: Option<&Name>) -> Self {
        Self {
            by: by.cloned(),
            ..self
        }
    }
}

fn needed(is_given: impl Fn(&str) -> bool) -> Vec<&'static str> {
    FEATURES
        .iter()
        .filter(|(_, fields)| fields.iter().any(|it| is_given(it)))
        .map(|it| it.0)
        .collect()
}
