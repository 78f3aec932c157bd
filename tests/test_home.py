import os
import stat
import subprocess
import sys

import pytest

from realstop import home
from realstop.home import ensure_home


def test_an_open_home_is_closed_and_a_shared_folder_is_refused_untouched(tmp_path, monkeypatch):
    folder = tmp_path / "chosen"
    folder.mkdir()
    monkeypatch.setenv("REALSTOP_HOME", str(folder))
    folder.chmod(0o755)
    ensure_home()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700

    folder.chmod(0o1777)
    with pytest.raises(PermissionError, match="shared folder"):
        ensure_home()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o1777


def test_it_runs_before_the_package_is_installed_as_install_sh_needs():
    script = "import runpy, sys; print(runpy.run_path(sys.argv[1])['ensure_home']())"
    printed = subprocess.check_output([sys.executable, "-I", "-S", "-c", script, home.__file__], text=True)
    assert printed.strip() == os.environ["REALSTOP_HOME"]
