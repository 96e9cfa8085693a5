from nodes.sink.work.mark_ids import KEY_FILE, MAX_IDS, MarkIds


def test_an_id_is_known_after_a_restart_only_with_the_key(tmp_path):
    ids = MarkIds(tmp_path, {})
    ids.remember("bench/badge-4711", 7)
    saved = ids.unsaved()
    assert "badge" not in str(saved) and (tmp_path / KEY_FILE).stat().st_mode & 0o077 == 0
    restarted = MarkIds(tmp_path, saved)
    assert (restarted.seq_of("bench/badge-4711"), restarted.seq_of("bench/other")) == (7, None)
    (tmp_path / KEY_FILE).unlink()
    assert MarkIds(tmp_path, saved).seq_of("bench/badge-4711") is None


def test_the_plain_ids_of_an_older_journal_are_known_and_deleted(tmp_path):
    ids = MarkIds(tmp_path, {"bench/scan-1": {"seq": 6}})
    changes = ids.unsaved()
    assert changes.pop("bench/scan-1") is None and list(changes.values()) == [{"seq": 6}]
    assert ids.seq_of("bench/scan-1") == 6


def test_the_oldest_id_gives_way(tmp_path):
    ids = MarkIds(tmp_path, {})
    for seq in range(1, MAX_IDS + 2):
        ids.remember(f"bench/{seq}", seq)
    assert (ids.seq_of("bench/1"), ids.seq_of("bench/2")) == (None, 2)


def test_ids_are_still_known_where_the_key_cannot_be_stored(tmp_path, caplog):
    ids = MarkIds(tmp_path / "gone", {})
    ids.remember("bench/1", 1)
    assert ids.seq_of("bench/1") == 1 and "forgotten at the next restart" in caplog.text
