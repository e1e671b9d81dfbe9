import os
import stat

import pytest

import bayesnet as bn
from bayesnet import outputs


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), outputs.whole(tmp_path / "a.txt") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


@pytest.mark.skipif(os.name != "posix", reason="needs Unix permissions and links")
def test_writing_acts_like_an_ordinary_write(tmp_path):
    for name in ("ordinary", "private"):
        (tmp_path / name).write_text("old")
    (tmp_path / "private").chmod(0o600)
    (tmp_path / "link").symlink_to("private")
    for name in ("new", "link"):
        with outputs.whole(tmp_path / name) as temporary:
            temporary.write_text("new")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "ordinary").stat().st_mode
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o600
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "private").read_text() == "new"


@pytest.mark.parametrize(("name", "message"), [("absent/a", "folder does not exist"), (".", "is a folder")])
def test_a_place_that_cannot_be_written_is_named(tmp_path, name, message):
    with pytest.raises(bn.BayesNetError, match=message), outputs.whole(tmp_path / name):
        pass
