import stat

import pytest

from realstop.errors import RealStopError
from realstop.home import ensure_home


def test_an_open_home_is_closed_and_a_shared_folder_is_refused_untouched(tmp_path, monkeypatch):
    folder = tmp_path / "chosen"
    folder.mkdir()
    monkeypatch.setenv("REALSTOP_HOME", str(folder))
    folder.chmod(0o755)
    ensure_home()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700

    folder.chmod(0o1777)
    with pytest.raises(RealStopError, match="shared folder"):
        ensure_home()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o1777
