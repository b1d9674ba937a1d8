use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;

fn method_names() -> Vec<String> {
    let schema = crate::protocol::schema();
    let methods = schema["$defs"]["Request"]["oneOf"].as_array().unwrap();
    methods
        .iter()
        .map(|method| {
            method["properties"]["method"]["const"]
                .as_str()
                .unwrap()
                .to_owned()
        })
        .collect()
}

/// Real field names with values of any type, so that parsing gets past the first field.
fn params() -> impl Strategy<Value = Value> {
    let field = "pane_id|target|text|keys|source|lines|match|type|value|wait|until|timeout_ms|seq|ratio|env|subscriptions";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "w1:p1|visible|regex|idle|fleet|.{0,8}".prop_map(Value::from),
    ];
    let value = leaf.prop_recursive(3, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(field, inner, 0..4).prop_map(|fields| json!(fields)),
        ]
    });
    prop::collection::btree_map(field, value, 0..8).prop_map(|fields| json!(fields))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..Config::default() })]

    #[test]
    fn any_bytes_are_refused_as_an_invalid_request(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
        prop_assert_eq!(parse(&bytes).unwrap_err().code, "invalid_request");
    }

    #[test]
    fn a_request_keeps_its_id_or_is_refused_and_no_part_of_one_is_taken(
        id in ".{0,8}",
        method in prop::sample::select(method_names()),
        params in params(),
        cut in any::<prop::sample::Index>(),
    ) {
        let line = json!({ "id": id, "method": method, "params": params }).to_string().into_bytes();
        match parse(&line) {
            Ok((parsed, _)) => prop_assert_eq!(parsed, id),
            Err(error) => prop_assert_eq!(error.code, "invalid_request"),
        }
        prop_assert!(parse(&line[..cut.index(line.len())]).is_err());
    }

    #[test]
    fn text_arrives_as_it_was_sent_in_any_field_order(text in any::<String>()) {
        let params = json!({ "pane_id": "w1:p1", "text": text, "new_field": [1] });
        for line in [
            format!(r#"{{"id":"a","method":"pane.send_text","params":{params}}}"#),
            format!(r#"{{"params":{params},"extra":1,"method":"pane.send_text","id":"a"}}"#),
        ] {
            let arrived = matches!(parse(line.as_bytes()), Ok((_, Method::PaneSendText { text: got, .. })) if got == text);
            prop_assert!(arrived);
        }
    }
}

#[test]
fn deep_nesting_is_refused_and_does_not_overflow_the_stack() {
    let deep = "[".repeat(400_000) + &"]".repeat(400_000);
    let line = format!(r#"{{"id":"a","params":{{"x":{deep}}},"method":"tab.create"}}"#);
    assert_eq!(parse(line.as_bytes()).unwrap_err().code, "invalid_request");
}

#[test]
fn the_docs_have_the_schema_and_name_every_method() {
    let documented: Value =
        serde_json::from_str(include_str!("../../../../docs/api.schema.json")).unwrap();
    assert!(
        documented == crate::protocol::schema(),
        "run `herdr-fork api schema > docs/api.schema.json`"
    );
    let manual = include_str!("../../../../docs/fork.md");
    for method in method_names() {
        assert!(
            manual.contains(&format!("`{method}`")),
            "docs/fork.md does not mention {method}"
        );
    }
}
