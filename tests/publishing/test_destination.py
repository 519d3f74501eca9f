import json
from pathlib import Path

import pytest

from irtlib.publishing.destination import MANIFEST, replacing
from irtlib.responses import DataError


def publish(out, files):
    with replacing(out, []) as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def held(out):
    files = (path for path in out.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(out).as_posix(): path.read_text() for path in files}


def test_our_stale_files_go_and_others_stay(tmp_path):
    publish(tmp_path, {"index.html": "1", "old/a.png": "1", "kept/b.png": "1", "edited": "1"})
    (tmp_path / "kept/mine.txt").write_text("mine")
    (tmp_path / "edited").write_text("mine")
    publish(tmp_path, {"index.html": "2"})
    assert held(tmp_path) == {"index.html": "2", "kept/mine.txt": "mine", "edited": "mine"}
    assert not (tmp_path / "old").exists()


@pytest.mark.parametrize("ours_at_first", [False, True])
def test_a_foreign_or_edited_file_is_not_replaced(tmp_path, ours_at_first):
    if ours_at_first:
        publish(tmp_path, {"index.html": "1"})
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(DataError, match="index.html"):
        publish(tmp_path, {"index.html": "2", "other": "2"})
    with pytest.raises(DataError, match="index.html"), replacing(tmp_path, ["index.html"]):
        pytest.fail("the clash should be found before the work starts")
    assert held(tmp_path) == {"index.html": "mine"}


def test_a_failure_while_moving_files_is_undone(tmp_path, monkeypatch):
    publish(tmp_path, {"a": "1", "b": "1"})
    rename = Path.rename

    def failing(source, target):
        if source.parent.name == "new" and source.name == "b":
            raise PermissionError
        return rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(PermissionError):
        patch.setattr(Path, "rename", failing)
        publish(tmp_path, {"a": "2", "b": "2"})
    assert held(tmp_path) == {"a": "1", "b": "1"}
    publish(tmp_path, {"a": "3"})
    assert held(tmp_path) == {"a": "3"}


def test_a_manifest_reaches_nothing_outside_its_folder(tmp_path):
    publish(tmp_path / "site", {"a": "same"})
    (tmp_path / "outside").write_text("same")
    manifest = json.loads((tmp_path / "site" / MANIFEST).read_text())
    manifest["files"]["../outside"] = manifest["files"]["a"]
    (tmp_path / "site" / MANIFEST).write_text(json.dumps(manifest))
    publish(tmp_path / "site", {"a": "2"})
    assert held(tmp_path) == {"outside": "same", "site/a": "2"}


def test_a_damaged_manifest_or_a_file_as_folder_is_refused(tmp_path):
    (tmp_path / MANIFEST).write_text("{")
    with pytest.raises(DataError, match="damaged"):
        publish(tmp_path, {"a": "1"})
    with pytest.raises(DataError, match="is a file"):
        publish(tmp_path / MANIFEST / "site", {"a": "1"})
