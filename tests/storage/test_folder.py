from kinwise.storage.folder import Folder


def test_a_sweep_also_takes_the_draft_of_a_file_that_was_being_rewritten(tmp_path):
    for name in ("kept.parquet", "kept.draft", "gone.parquet", "gone.draft", "notes.txt"):
        (tmp_path / name).touch()

    Folder(tmp_path, ".parquet").sweep({"kept"})

    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept.parquet", "notes.txt"]
