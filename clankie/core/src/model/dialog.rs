//! What a blocked seat asks.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A question that only the owner may answer, or a menu that the owner has opened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dialog {
    /// One line, such as "Do you want to proceed?".
    pub question: String,
    /// The whole dialog as plain text.
    pub text: String,
    pub choices: Vec<Choice>,
    /// Changes with what is asked, and not with the highlighted choice or a spinner.
    pub fingerprint: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Choice {
    pub label: String,
    /// Whether Enter would pick it. Up and Down move the highlight.
    pub highlighted: bool,
}
