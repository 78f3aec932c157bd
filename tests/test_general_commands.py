"""`setup --general`, `ask` and `mcp`."""

import asyncio
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters
from mock_models import CallTool, MockModel
from real_clients import run_program
from servers import running_server
from tiny_general import NAME, install_tiny_general, write_tiny_granite
from tiny_packs import install_tiny_pack

from realstop.cli import cli
from realstop.home import home_path
from realstop.settings import load_settings
from realstop_server.general.mcp_server import build_server
from realstop_server.general.tools import Tools

SETUP = ("setup", "--yes", "--judge", "rules", "--client", "none")
TOOLS = {"route", "rank", "pick", "verify", "ask", "combine", "usage"}


def realstop(*arguments, stdin=None):
    return CliRunner().invoke(cli, list(map(str, arguments)), stdin, catch_exceptions=False)


def answers(*arguments, stdin=None):
    result = realstop("ask", *arguments, stdin=stdin)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_setup_adds_the_general_judge_only_when_asked_and_can_switch_it_off(tmp_path):
    assert "granite" not in realstop(*SETUP, "--dry-run").output
    assert "fetch 5,071 MB from ibm-granite/" in realstop(*SETUP, "--dry-run", "--general").output
    assert "only: granite-3.3-2b, decisiontune-1.0" in realstop(*SETUP, "--general", "evidence").output
    assert not os.path.exists(home_path("packs"))

    folder = tmp_path / "model"
    added = realstop(*SETUP, "--general", NAME, "--pack-dir", folder, "--hashes", write_tiny_granite(folder))
    assert added.exit_code == 0, added.output
    assert (load_settings().general_model, load_settings().pack) == (NAME, "evidence")
    assert answers("Urgent?", "The roof leaks.")[0]["model"] == NAME

    realstop(*SETUP, "--general", "none")
    refused = realstop("ask", "Urgent?", "The roof leaks.")
    assert (refused.exit_code, "run `realstop setup --general`" in refused.stderr) == (1, True)


def test_ask_answers_each_line_as_it_would_alone_however_the_file_was_saved():
    install_tiny_general()
    [alone] = answers("Urgent?", "Tea is cold.")
    first, second = answers(
        "Urgent?", "--lines", stdin=b"\xef\xbb\xbfTea is cold.\r\n\r\n \r\nThe roof leaks."
    )
    assert (first, second["line"]) == ({"line": 1, **alone}, 4)
    assert second["noul"] != first["noul"]
    assert answers("Urgent?", stdin="a\r\nb\r\n") == answers("Urgent?", "a\nb")
    assert answers("Urgent?", "--json", '{"roof": "leaks"}') == answers("Urgent?", "roof: leaks")
    [choice] = answers("Who?", "A leak.", "-o", "roofer=Mends roofs, x=y", "-o", "baker")
    assert list(choice["probabilities"]) == ["roofer", "baker"]
    assert answers("How bad?", "A leak.", "-l", "low", "-l", "high")[0]["legend"] == {"0": "low", "1": "high"}


def test_ask_uses_the_running_server_and_passes_on_its_refusal():
    install_tiny_pack()
    install_tiny_general()
    with running_server():
        result = realstop("ask", "Urgent?", "--lines", stdin="A leak.\n" + "x" * 9000)
    assert json.loads(result.stdout)["line"] == 1
    assert result.stderr.startswith("Error: line 2: the state and a question have 9,")


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["a", "-o", "one"], None, "--option 2 to 255"),
        (["a", "-o", "one", "-o", "one=again"], None, "a name of its own"),
        (["a", "-o", "one", "-l", "low"], None, "not both"),
        ([], " \n", "is empty"),
        ([], "A leak.".encode("utf-16"), "not UTF-8"),
        (["--lines"], "\n" + "x" * 200_000, "line 2 is over the limit"),
        (["--lines", "--json"], "{oops", "line 1: not JSON"),
        (["--json", "7"], None, "give text, an object or an array"),
    ],
    ids=range(8),
)
def test_ask_names_the_cause_of_bad_input(arguments, stdin, cause):
    result = realstop("ask", "Urgent?", *arguments, stdin=stdin)
    assert (bool(result.exit_code), result.stdout) == (True, "")
    assert cause in result.stderr


def call(tool, arguments, *shares):
    """Call a tool whose judge gives these probabilities, one list for each question."""

    def ask(inquiry):
        asked = zip(inquiry.questions.items(), shares, strict=True)
        answered = {name: question.answer(each) for (name, question), each in asked}
        return {"model": "known", "answers": answered, "usage": {"input_tokens": 5}}

    with ThreadPoolExecutor(1) as thread:
        return asyncio.run(build_server(Tools(ask), thread).call_tool(tool, arguments)).structured_content


ROUTE = {"task": "A leak.", "routes": {"baker": "Bread", "roofer": "Roofs"}}
VERIFY = {"claim": "It is dry.", "evidence": "It drips."}
PICK = {"text": "Due on the 3rd.", "question": "When?", "candidates": ["3rd"]}
RANK = {"query": "roofs", "candidates": ["bread", "tiles"]}
ASK = {"state": "A leak.", "questions": {name: {"type": "noul", "instructions": "Bad?"} for name in "ab"}}


@pytest.mark.parametrize(
    ("tool", "arguments", "shares", "expected"),
    [
        ("route", ROUTE, [[0.1, 0.9]], {"outcome": "answered", "route": "roofer"}),
        ("route", ROUTE, [[0.3, 0.7]], {"outcome": "review"}),
        ("route", ROUTE | {"min_confidence": 0.9}, [[0.1, 0.9]], {"outcome": "review"}),
        ("verify", VERIFY, [[0.9, 0.1]], {"outcome": "answered", "finding": "supported"}),
        ("verify", VERIFY, [[0.1, 0.9]], {"outcome": "answered", "finding": "not supported"}),
        ("verify", VERIFY, [[0.7, 0.3]], {"outcome": "review", "finding": "unclear"}),
        ("pick", PICK, [[0.9, 0.1]], {"outcome": "answered", "value": "3rd"}),
        ("pick", PICK, [[0.0, 1.0]], {"outcome": "review", "value": None}),
        ("rank", RANK, [[0.01, 0.99], [0.02, 0.98]], {"outcome": "review"}),
        ("ask", ASK, [[0.05, 0.95], [0.6, 0.4]], {"outcome": "review", "unsure": ["b"]}),
    ],
)
def test_low_confidence_gives_review_and_no_result_is_approval(tool, arguments, shares, expected):
    result = call(tool, arguments, *shares)
    assert expected.items() <= result.items()
    assert "not approval" in result["note"]


def test_rank_puts_the_most_relevant_first():
    result = call("rank", RANK, [0.2, 0.8], [0.9, 0.1])
    assert (result["outcome"], [each["index"] for each in result["ranking"]]) == ("answered", [1, 0])


def test_combine_proceeds_only_when_no_signal_is_in_doubt():
    def combined(tested, hazard):
        signals = [
            {"name": "tested", "probability": tested},
            {"name": "hazard", "probability": hazard, "wanted": False},
        ]
        result = call("combine", {"signals": signals})
        return result["outcome"], result["doubts"]

    assert combined(0.9, 0.1) == ("proceed", [])
    assert combined(0.7, 0.1) == ("review", ["tested"])
    assert combined(1.0, 0.9) == ("review", ["hazard"])


def test_the_mcp_server_speaks_stdio_and_says_what_to_run_until_a_model_is_set_up():
    async def session():
        command = StdioServerParameters(
            command=sys.executable, args=["-m", "realstop", "mcp"], env=dict(os.environ)
        )
        async with Client(command) as client:
            listed = (await client.list_tools()).tools
            assert {tool.name for tool in listed if tool.annotations.read_only_hint} == TOOLS
            refused = await client.call_tool("verify", VERIFY)
            assert refused.is_error and "realstop setup --general" in refused.content[0].text
            install_tiny_general()
            assert 0 < (await client.call_tool("verify", VERIFY)).structured_content["p_supported"] < 1
            assert (await client.call_tool("verify", VERIFY | {"min_confidence": 0})).is_error
            assert (await client.call_tool("combine", {"signals": []})).is_error
            return (await client.call_tool("usage", {})).structured_content

    usage = asyncio.run(session())
    assert (usage["model"], usage["requests"], usage["input_tokens"] > 0) == (NAME, 1, True)


@pytest.mark.clients
def test_the_real_claude_code_lists_the_tools_and_calls_one():
    install_tiny_general()
    run_program("claude", "mcp", "add", "realstop", "--", "realstop", "mcp")
    with MockModel([CallTool("mcp__realstop__verify", VERIFY), "Checked."]) as model:
        run_program(
            "claude",
            *["-p", "Check the claim.", "--permission-mode", "default", "--allowedTools", "mcp__realstop"],
            ANTHROPIC_BASE_URL=model.url,
            ANTHROPIC_API_KEY="dummy-key",
            CLAUDE_CODE_MCP_STARTUP_WAIT_MS="30000",  # or on a busy machine its first turn goes without them
        )
    assert set(re.findall(r"mcp__realstop__(\w+)", json.dumps(model.requests[0]))) == TOOLS
    assert "p_supported" in model.heard(1) and "not approval for any action" in model.heard(1)
