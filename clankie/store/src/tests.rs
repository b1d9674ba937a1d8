use clankie_core::model::{MessageId, MessageState, Name, Role, ThreadQuery};

use crate::*;

fn ada() -> Name {
    Name("ada".to_owned())
}

fn queue(store: &Store, text: &str, first: bool) -> Result<MessageId> {
    let new = NewMessage {
        to: &ada(),
        from: None,
        role: Role::Operator,
        text,
        key: None,
        first,
        in_person: false,
    };
    store.transaction(|store| store.add_message(&new))
}

fn scratch() -> (tempfile::TempDir, std::path::PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("clankie.db");
    (folder, path)
}

#[test]
fn a_migration_backs_up_first_and_an_older_release_refuses_the_result() {
    let (_folder, path) = scratch();
    let id = queue(&Store::open(&path).unwrap(), "kept", false).unwrap();
    let later = [MIGRATIONS, &["ALTER TABLE messages ADD COLUMN extra TEXT"]].concat();
    let migrated = Store::open_with(&path, &later).unwrap();
    assert_eq!(migrated.message(&id).unwrap().unwrap().message.text, "kept");

    assert!(
        Store::open(&path)
            .err()
            .unwrap()
            .detail
            .contains("newer Clankie")
    );
    let backup = Store::open(&path.with_extension(format!("db.v{}", MIGRATIONS.len()))).unwrap();
    assert_eq!(backup.message(&id).unwrap().unwrap().message.text, "kept");
}

#[test]
fn a_damaged_store_is_named_and_left_as_it_is() {
    let (_folder, path) = scratch();
    let junk = "not a database ".repeat(100);
    std::fs::write(&path, &junk).unwrap();
    let failure = Store::open(&path).err().unwrap();
    assert!(
        failure.detail.contains("clankie.db") && failure.fix.contains("aside"),
        "{failure:?}"
    );
    assert_eq!(std::fs::read_to_string(&path).unwrap(), junk);
}

#[test]
fn a_full_store_accepts_nothing() {
    let (_folder, path) = scratch();
    let store = Store::open(&path).unwrap();
    store
        .db
        .lock()
        .pragma_update(None, "max_page_count", 1)
        .unwrap();
    let failure = queue(&store, &"a".repeat(100_000), false).unwrap_err();
    assert!(
        failure.detail.contains("full") && failure.fix.contains("disk space"),
        "{failure:?}"
    );
    assert_eq!(
        store
            .thread(&ada(), &ThreadQuery::default())
            .unwrap()
            .entries,
        []
    );
    assert_eq!(store.count_in(&ada(), MessageState::Queued).unwrap(), 0);
}

#[test]
fn the_queue_is_in_order_but_for_a_recap_and_never_moves_back() {
    let (_folder, path) = scratch();
    let store = Store::open(&path).unwrap();
    let ids =
        [("a", false), ("b", false), ("recap", true)].map(|(t, f)| queue(&store, t, f).unwrap());
    let queued = store.messages_in(&ada(), MessageState::Queued).unwrap();
    assert_eq!(
        queued.iter().map(|m| &m.message.text).collect::<Vec<_>>(),
        ["recap", "a", "b"]
    );
    let advance = |state| {
        store
            .transaction(|it| it.advance(&ids[0], state, None))
            .unwrap()
    };
    assert!(advance(MessageState::Sent) && !advance(MessageState::Cancelled));
}

#[test]
fn a_thread_pages_both_ways_and_a_record_read_twice_is_there_once() {
    let (_folder, path) = scratch();
    let store = Store::open(&path).unwrap();
    for text in ["1", "2", "3", "3", "4", "5"] {
        store
            .transaction(|it| it.add_entry(&ada(), Role::Agent, text, Some(text), Timestamp::now()))
            .unwrap();
    }
    let page = |before, after| {
        let query = ThreadQuery {
            before,
            after,
            limit: Some(2),
            ..Default::default()
        };
        let thread = store.thread(&ada(), &query).unwrap();
        (
            thread
                .entries
                .into_iter()
                .map(|entry| entry.text)
                .collect::<String>(),
            thread.more,
        )
    };
    assert_eq!(page(None, None), ("45".to_owned(), true));
    assert_eq!(page(Some(3), None), ("12".to_owned(), false));
    assert_eq!(page(None, Some(1)), ("23".to_owned(), true));
}

#[test]
fn a_version_1_store_opens_whole_with_its_message_in_flight() {
    use clankie_core::model::LaneKind;
    use clankie_core::seat::DeliveryPhase;

    let text = r#"{"recipe":{"harness":"claude","directory":"/src","model":"m","arguments":["-x"],
        "env":{"K":"V"},"path":"/bin"},"stage":"seated","seat":{"socket":"/h.sock","id":"term_1",
        "pane":"w1:p1","hired":true,"control":{"mode":"adapter"},"pid":7,
        "typed":"msg_1"},"tail":{"path":"/t.jsonl","offset":9},"stance":{"pose":"stuck",
        "statedAt":"2026-01-01T00:00:00Z","expiresAt":"2026-01-01T00:15:00Z"},
        "parent":["bo","2026-01-01T00:00:00Z"],"conversation":"c","request":"r"}"#;
    let at = "2026-01-01T00:00:00Z";
    for (state, progress, channel, phase) in [
        ("queued", "pasted", None, DeliveryPhase::Withdrawing),
        ("queued", "entered", None, DeliveryPhase::Entering),
        ("sent", "entered", Some(at), DeliveryPhase::Sent),
        ("delivered", "entered", None, DeliveryPhase::Delivered),
        ("uncertain", "entered", None, DeliveryPhase::Clearing),
    ] {
        let (_folder, path) = scratch();
        let old = Store::open_with(&path, &MIGRATIONS[..1]).unwrap();
        old.run("INSERT INTO personas VALUES ('ada', ?)", [text])
            .unwrap();
        let attempt = serde_json::json!({"phase": progress, "at": at, "transcript": "/t.jsonl", "offset": 5, "channel": channel});
        let sql = "INSERT INTO messages (persona, role, text, state, at, first, wire, attempt)
                   VALUES ('ada', 'operator', 'hi', ?, 0, 0, 'hi ', ?)";
        old.run(sql, (state, attempt.to_string())).unwrap();
        drop(old);

        let store = Store::open(&path).unwrap();
        let record = store.personas().unwrap().remove(0).1;
        let again = serde_json::to_value(&record).unwrap();
        for (key, value) in serde_json::from_str::<serde_json::Map<_, _>>(text).unwrap() {
            assert!(key == "seat" || again[&key] == value, "{key}");
        }
        let (seat, message) = (record.seat.unwrap(), MessageId::from_row(1));
        assert_eq!((seat.control.lane, seat.pid), (LaneKind::Channel, Some(7)));
        let attempt = store.message(&message).unwrap().unwrap().attempt.unwrap();
        assert_eq!(seat.flight, Some(InFlight { message, phase }));
        assert_eq!(
            (attempt.wire.as_str(), attempt.via.as_deref()),
            ("hi ", channel)
        );
        assert_eq!(attempt.lane == LaneKind::Channel, channel.is_some());
        assert_eq!(attempt.cursor.unwrap().offset, 5);
    }
}

#[test]
fn an_earlier_stores_answers_gain_their_messages_and_are_not_news() {
    let (_folder, path) = scratch();
    let old = Store::open_with(&path, &MIGRATIONS[..1]).unwrap();
    let rows = "INSERT INTO messages (persona, role, text, state, at, first, turn)
        VALUES ('ada', 'operator', 'one', 'answered', 0, 0, 'a'), ('ada', 'operator', 'two', 'failed', 0, 0, 'b');
        INSERT INTO entries (persona, role, text, message, at, ending, source)
        VALUES ('ada', 'operator', NULL, 1, 0, 0, NULL), ('ada', 'operator', NULL, 2, 0, 0, NULL),
            ('ada', 'agent', 'yes', NULL, 0, 1, 'answer:a'), ('ada', 'system', 'no', NULL, 0, 1, 'end:b')";
    old.db.lock().execute_batch(rows).unwrap();
    drop(old);
    let store = Store::open(&path).unwrap();
    let thread = store.thread(&ada(), &ThreadQuery::default()).unwrap();
    let read = clankie_core::model::in_reading_order(&thread.entries);
    assert_eq!(
        Vec::from_iter(read.iter().map(|it| &it.text)),
        ["one", "yes", "two", "no"]
    );
    assert_eq!(store.count_unread(&ada()).unwrap(), 0);
}

#[test]
fn a_forgotten_persona_is_in_no_backup_and_its_old_journals_are_known() {
    for version in [1, 3] {
        let (folder, path) = scratch();
        let old = Store::open_with(&path, &MIGRATIONS[..version]).unwrap();
        let rows = r#"INSERT INTO personas VALUES ('ada', '{"env":"plover","tail":{"path":"/own"}}'),
                ('bo', '{"tail":{"path":"/shared"}}');
            INSERT INTO messages (persona, role, text, state, at, first, attempt) VALUES
                ('bo', 'operator', 'kept', 'answered', 0, 0, NULL),
                ('ada', 'operator', 'plover', 'answered', 0, 0, '{"transcript":"/shared","cursor":{"path":"/shared"}}');
            INSERT INTO entries (persona, role, message, at) VALUES ('bo', 'operator', 1, 0), ('ada', 'operator', 2, 0)"#;
        old.db.lock().execute_batch(rows).unwrap();
        if version == 3 {
            old.transaction(|it| it.index_some()).unwrap();
        }
        drop(old);

        let store = Store::open(&path).unwrap();
        assert_eq!(store.feeds_of_only(&[ada()]).unwrap(), [Path::new("/own")]);
        let copy = path.with_extension("db.rolled-back-1");
        store
            .db
            .lock()
            .backup(rusqlite::MAIN_DB, copy, None::<fn(_)>)
            .unwrap();
        Store::forget_in_backups(&path, &[ada()]).unwrap();
        store.transaction(|it| it.forget(&ada())).unwrap();
        store.scrub().unwrap();
        let holders = |word: &str| {
            let files = std::fs::read_dir(folder.path())
                .unwrap()
                .map(|it| std::fs::read(it.unwrap().path()).unwrap());
            files
                .filter(|it| String::from_utf8_lossy(it).contains(word))
                .count()
        };
        assert_eq!(
            (holders("plover"), holders("kept")),
            (0, 3),
            "version {version}"
        );
    }
}

/// Opens a copy of the store that a release wrote, and compares it with the threads that it printed.
fn open_fixture(release: &str) -> (tempfile::TempDir, Store) {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(release);
    let (folder, path) = scratch();
    std::fs::copy(fixture.with_extension("db"), &path).unwrap();
    let store = Store::open(&path).unwrap();
    Store::verify(&path).unwrap();
    let printed = std::fs::read(fixture.with_extension("json")).unwrap();
    let printed: serde_json::Value = serde_json::from_slice(&printed).unwrap();
    let mut personas = store.personas().unwrap();
    personas.sort_by_key(|it| it.0.clone());
    assert_eq!(
        Vec::from_iter(personas.iter().map(|it| it.0.as_str())),
        ["ada", "bo", "cy"]
    );
    for (name, _) in &personas {
        let entries = store.thread(name, &ThreadQuery::default()).unwrap().entries;
        let printed = printed[name.as_str()].as_array().unwrap();
        assert_eq!(entries.len(), printed.len(), "{name}");
        for (entry, printed) in entries.iter().zip(printed) {
            for field in ["id", "role", "text", "at", "from", "messageId", "state"] {
                assert_eq!(serde_json::json!(entry)[field], printed[field], "{printed}");
            }
        }
    }
    let (bo, cy) = (&personas[1], &personas[2]);
    assert_eq!(bo.1.parent.as_ref().unwrap().0, ada());
    assert_eq!(store.watchers(&bo.0).unwrap(), [ada()]);
    assert_eq!(store.count_in(&bo.0, MessageState::Queued).unwrap(), 1);
    assert_eq!(cy.1.recipe.env["PLACE"], "orchard");
    (folder, store)
}

#[test]
fn the_first_releases_store_opens_whole() {
    open_fixture("c5b6b35");
}

#[test]
fn the_second_releases_store_opens_whole_with_what_waits_for_a_host() {
    let ((_folder, store), di) = (open_fixture("9dccede"), Name("di@box".into()));
    assert_eq!(store.hosts().unwrap()["box"].personas[0].name, di);
    assert_eq!(
        store.remote_seats("box").unwrap(),
        std::slice::from_ref(&di)
    );
    assert_eq!(store.remote_hirer(&di).unwrap().unwrap().0, ada());
    let kept = store.unrelayed(&di).unwrap().remove(0);
    assert_eq!(store.message(&kept).unwrap().unwrap().message.text, "Kept");
    assert!(store.relay(&kept).unwrap().unwrap().request.key.is_some());
}
