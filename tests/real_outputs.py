"""What real tools printed. `runner_outputs/regenerate.py` makes the files."""

import json
from pathlib import Path

OUTPUTS = {
    f"{path.stem} {name}": ("".join(case["lines"]), case["exit_code"])
    for path in sorted(Path(__file__).with_name("runner_outputs").glob("*.json"))
    for name, case in json.loads(path.read_text(encoding="utf-8")).items()
}


def named(*kinds):
    return [name for name in OUTPUTS if name.split()[1] in kinds]


def output_of(*names):
    return "".join(OUTPUTS[name][0] for name in names)
