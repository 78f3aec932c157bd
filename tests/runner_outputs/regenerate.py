"""Run real tools on tiny projects, and keep what they print in TOOL.json beside this file.

    python tests/runner_outputs/regenerate.py [TOOL...]

Needs python (with pytest, mypy and ruff), go, cargo, jest, vitest, mocha, tsc and eslint on PATH.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from projects import CASES, FILES

HERE = Path(__file__).parent


def run(command, project, scratch):
    kept = {name: os.environ[name] for name in ("PATH", "GOROOT") if name in os.environ}
    rustup = os.environ.get("RUSTUP_HOME", Path.home() / ".rustup")
    finished = subprocess.run(
        ["nice", "sh", "-c", command],
        cwd=project,
        env={**kept, "HOME": scratch, "RUSTUP_HOME": rustup, "LANG": "C.UTF-8", "GOPROXY": "off"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=600,
    )
    output = without_local_paths(finished.stdout.decode(), project)
    return {"command": command, "exit_code": finished.returncode, "lines": output.splitlines(keepends=True)}


def without_local_paths(output, project):
    output = output.replace(str(project), "/project")
    output = re.sub(
        r"[\w./-]*/(?=node_modules/|lib/python3|bin/python|src/(?:testing|runtime)/)", "/tools/", output
    )
    return output.replace(str(project.parent), "/scratch")


def regenerate(tool):
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project").resolve()
        for name, text in FILES[tool].items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(text)
        outputs = {name: run(command, project, scratch) for name, command in CASES[tool].items()}
    (HERE / f"{tool}.json").write_text(json.dumps(outputs, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    for tool in sys.argv[1:] or CASES:
        if not shutil.which("python" if tool == "unittest" else tool):
            sys.exit(f"{tool} is not on PATH")
        regenerate(tool)
