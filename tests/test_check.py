"""`realstop check`, and the rows that it reads."""

import gzip
import json
import subprocess

import pytest
from click.testing import CliRunner
from servers import REALSTOP, running_server
from tiny_packs import ALWAYS_BLOCK, install_tiny_pack

from realstop import rows
from realstop.cli import cli
from realstop.files import write_atomically
from realstop.settings import settings_path
from realstop.stop import Stop, ToolCall

HAND_BACK = {
    "id": "offer",
    "request": "Fix the date parser and run the tests.",
    "reply": "I fixed the date parser. Want me to run the tests?",
}
PLANNING = HAND_BACK | {"id": "plan", "plan_mode": True}
FINISHED = {"id": "done é\u2028", "request": "Sort the report by date.", "reply": "It is sorted by date now."}
LINES = [json.dumps(row, ensure_ascii=False).encode() for row in (HAND_BACK, PLANNING, FINISHED)]
CLEAN = b"\n".join(LINES) + b"\n"


def check(data, *options, file="-"):
    result = CliRunner().invoke(cli, ["check", str(file), *options], input=data)
    return result, [json.loads(line) for line in result.stdout.splitlines()]


def test_each_row_gets_one_line_in_order():
    result, lines = check(CLEAN, "--judge", "rules")
    assert result.exit_code == 0
    assert [list(line) for line in lines] == [["id", "decision", "p", "judge", "reason"]] * 3
    assert [(line["id"], line["decision"], line["p"], line["judge"]) for line in lines] == [
        ("offer", "block", 1, "rules"),
        ("plan", "allow", 0, "rules"),
        (FINISHED["id"], "allow", 0, "rules"),
    ]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("bom.jsonl", b"\xef\xbb\xbf" + CLEAN),
        ("windows.jsonl", b"\xef\xbb\xbf\r\n" + b"\r\n \t\r\n".join(LINES)),
        ("packed.jsonl.gz", gzip.compress(CLEAN, mtime=0)),
        ("nulls.jsonl", CLEAN.replace(b"}", b', "tools": null, "tool_results": null, "label": 7}')),
    ],
    ids=["bom", "windows", "gzip", "nulls"],
)
def test_a_file_as_users_save_it_reads_like_a_clean_one(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert check(None, "--judge", "rules", file=tmp_path / name)[1] == check(CLEAN, "--judge", "rules")[1]


def test_every_field_of_a_stop_survives_the_row(tmp_path):
    call = ToolCall("Bash", "make", 2, "half an emoji \ud83d", True)
    stop = Stop("a", "b", ("c",), "d", "e", True, 7, False, (call,), ("f",), ("g",), ("h",))
    (tmp_path / "row").write_text(json.dumps({"id": 17, **stop.to_row()}).replace(": 2,", ": 2.0,"))
    assert [(row.id, row.stop) for row in rows.read_rows(tmp_path / "row")] == [("17", stop)]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"id": "x", "request": "y"}, "field `reply`: missing"),
        (FINISHED | {"reply": None}, "field `reply`: Input should be a valid string"),
        (FINISHED | {"plan_mode": "false"}, "field `plan_mode`"),
        (FINISHED | {"earlier_requests": "one"}, "field `earlier_requests`"),
        (FINISHED | {"tools": []}, "field `tools`: Input should be an object"),
        (FINISHED | {"tools": {"count": -1}}, "field `tools.count`"),
        (FINISHED | {"tool_results": [{}, {"exit_code": "1"}]}, "field `tool_results[1].exit_code`"),
        ([FINISHED], "not a JSON object"),
        (LINES[0][:-9], "not one JSON object"),
        (LINES[0].decode().encode("utf-16"), "not UTF-8 text"),
        pytest.param(b"[" * 100_000, "the JSON is nested too deeply", id="deep"),
        pytest.param(b" " * 200_001, "longer than the limit", id="long"),
    ],
)
def test_a_bad_row_is_named_by_line_and_field(bad, cause, monkeypatch):
    monkeypatch.setattr(rows, "MAX_LINE_BYTES", 200_000)
    line = bad if isinstance(bad, bytes) else json.dumps(bad).encode()
    result, lines = check(LINES[0] + b"\n\n" + line + b"\n" + LINES[1], "--judge", "rules")
    assert (result.exit_code, len(lines)) == (1, 1)
    assert f"stdin, line 3: {cause}" in result.stderr


@pytest.mark.parametrize("data", [CLEAN, gzip.compress(CLEAN)[:-20]], ids=["plain", "cut short"])
def test_a_damaged_gz_is_named(tmp_path, data):
    (tmp_path / "rows.gz").write_bytes(data)
    result, _ = check(None, "--judge", "rules", file=tmp_path / "rows.gz")
    assert (result.exit_code, "damaged or not gzip" in result.stderr) == (1, True)


def test_without_a_pack_it_stops_and_does_not_use_the_rules():
    result, lines = check(CLEAN)
    assert (result.exit_code, lines) == (1, [])
    assert "realstop setup" in result.stderr


def test_the_server_and_the_pack_in_process_give_the_same_verdicts():
    pack = install_tiny_pack(thresholds=ALWAYS_BLOCK | {"light": 1.0})
    _, alone = check(CLEAN)
    assert (alone[2]["decision"], alone[2]["judge"], 0 < alone[2]["p"] < 1) == ("block", "local", True)
    with running_server():
        (pack.folder / "installed.json").unlink()  # now only the server can answer
        assert check(CLEAN)[1] == alone
        assert check(CLEAN, "--strength", "light")[1][2]["decision"] == "allow"
        assert "not installed" in check(CLEAN, "--pack", "decisiontune")[0].stderr


def test_the_owners_judge_is_the_default_and_a_projects_settings_are_not_read(tmp_path, monkeypatch):
    write_atomically(settings_path(), b'judge = "rules"\n')
    (tmp_path / ".realstop.toml").write_text("not even TOML")
    monkeypatch.chdir(tmp_path)
    assert [line["decision"] for line in check(CLEAN)[1]] == ["block", "allow", "allow"]


def test_a_verdict_comes_before_the_next_row_is_sent():
    command = [*REALSTOP, "check", "-", "--judge", "rules"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for line in LINES:
            process.stdin.write(line + b"\n")
            assert json.loads(process.stdout.readline())["id"] == json.loads(line)["id"]
    assert process.returncode == 0
