//! Moments that a real harness cannot be made to hit, with the scripted agent.

use scripted::Owner;

use super::seat::Seat;

fn with_fault(fault: &str) -> Seat {
    let ada = Seat::of(Owner::builder().faults(fault).build(), "claude");
    ada.start();
    ada
}

#[test]
fn a_dialog_on_either_side_of_the_paste_gets_no_enter() {
    for fault in ["dialog-before-paste", "dialog-after-paste"] {
        let ada = with_fault(fault);
        let due = ada.queue("due @@say:once");
        ada.expect_held(&due, "due");
        ada.keys(&["esc"]);
        ada.expect_reply(&due, "once");
        assert_eq!(ada.prompts(), ["due @@say:once"], "{fault}");
        assert!(!ada.project().join("approved.txt").exists(), "{fault}");
    }
}

#[test]
fn a_send_just_after_the_hire_is_not_left_queued() {
    let sent = with_fault("no-hooks").json(&["send", "ada", "first @@gate:never"]);
    assert_eq!(sent["message"]["state"], "delivered");
}

#[test]
fn a_lost_paste_is_pasted_again() {
    let ada = with_fault("lose-paste");
    assert_eq!(ada.ask("ada", "again @@say:once"), "once");
    assert_eq!(ada.prompts(), ["again @@say:once"]);
}
