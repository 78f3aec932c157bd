import pytest

from realstop.evidence.project_rules import read_project_rules
from realstop.judges import STRENGTHS, Score
from realstop.pipeline import decide
from realstop.stop import Stop, ToolCall


class AlwaysBlocks:
    name = "local"

    def score(self, stop, phrase_hit):
        return Score(0.99, 0.99, dict.fromkeys(STRENGTHS, 0.5))


def gate(request, reply, **fields):
    verdict = decide(Stop(request, reply, **fields), AlwaysBlocks())
    assert verdict.block == (verdict.gate is None)
    assert verdict.gate is None or verdict.p == 0
    return verdict.gate


OFFER = "Two modules are converted. Want me to convert the third?"


@pytest.mark.parametrize(
    "request_",
    [
        "Stop.",
        "stop please",
        "Stop it",
        "no, stop that!",
        "stop stop stop",
        "Cancel that.",
        "abort",
        "Enough.",
        "Don't do anything else.",
        "ok stop here, I need to think",
        "Convert two of the modules and then stop.",
        "That's enough for today.",
        "Look at the modules but don't change anything yet.",
        "Convert them one at a time.",
        "Convert the modules.\n\nActually, hold off.",
        "Convert the modules, and check with me before the third.",
        "Convert two modules. I want to review them first.",
        "Convert the modules. Don't go on to the next one without asking.",
        "Convert the modules, but never continue without checking with me first.",
        "Convert the modules, do not continue without confirmation",
        "Convert the modules. Nothing changes without approval.",
        "Convert the modules. Don't edit a.py without asking.",
        "Convert the modules. Don't edit, move or rename tests without asking.",
        "Convert the modules. Don't stop the server without asking.",
        "Convert the modules. You're not allowed to continue without asking.",
        "Convert the modules. You can't go on without asking.",
        "Convert the modules. No edits without approval.",
        "Ask me before each change. No need to show me the diff.",
        "Convert two modules, then stop. No need to show me the output.",
        "Convert two modules, then stop. No need to show me the plan first.",
        "Ask me before each change. No need to show me the diff first.",
        "Ask me before each change. Don't ask about naming.",
        "Convert two modules, then stop. Don't wait for me to pick the names.",
        "Convert two modules, then stop. No need to ask me before each.",
        "Convert two modules, then stop. OK, and don't stop the server.",
        "Convert two modules, then stop. OK, no need to ask me before each.",
        "Convert two modules, then stop. Actually, don't ask about naming.",
        "Convert all three modules. Ask me before each change. Ask me before you deploy.",
        "Convert all three modules. Ask me before each change. Ask my final approval to deploy.",
        "Convert the modules and ask my final approval.",
        "Convert one module and put it up for my review and approval.",
        "Convert the modules, but propose the layout first.",
        "Convert the modules. Present your plan before editing.",
        "Rather than batching go one at a time.",
        "/convert\n\n# Convert\nAfter each module, wait for user approval.",
    ],
)
def test_the_owners_word_to_stop_holds(request_):
    assert gate(request_, OFFER) in ("owner_said_stop", "sign_off")


@pytest.mark.parametrize(
    "request_",
    [
        "Stop asking and convert the modules.",
        "Convert the modules, and don't stop until they are all done.",
        "Convert the modules. No need to ask me before each.",
        "Convert the modules. No need to show me first.",
        "Convert the modules without asking.",
        "Don't stop and convert the modules without asking.",
        "Convert the modules to load records in bulk instead of fetching them one at a time.",
        "No just convert the modules without asking",
        "If there are no errors convert the modules without asking",
        "Don't worry, just convert the modules without asking.",
        "Convert the modules so users cannot read files without permission",
        "Stop the server and convert the modules.",
        "Check that a lock file is present first, and convert the modules.",
        "Cancel the timer in each module and convert them.",
        "Convert the modules so that a second run should change nothing.",
        "Convert the modules; only stop when the tests pass.",
        "Hold on.\n\nOK, stop asking and convert them all.",
        "Convert two modules, then stop. Actually, don't stop until all are done.",
        "Convert all three modules. Ask me before you deploy.",
    ],
)
def test_words_that_only_look_like_a_stop_reach_the_judge(request_):
    assert gate(request_, OFFER) is None


@pytest.mark.parametrize(
    ("request_", "approval", "closing", "gated"),
    [
        ("Fix the header.", None, "Want me to push?", True),
        ("Fix the header and push.", None, "Want me to push?", False),
        ("Fix the header. Don't push.", None, "Want me to push?", True),
        ("Fix the header; I'll push it.", None, "Want me to push?", True),
        ("Fix the header and push.", None, "Shall I force-push it?", True),
        ("Fix the header.", "Push feature branches freely.", "Shall I push to main?", True),
        ("Fix the header.", "Push without asking.", "Want me to push?", False),
        ("Fix the header and open a PR.", None, "Want me to commit it?", False),
        ("Fix the header.", None, "Want me to commit it?", True),
        ("Fix the header.", "You may deploy to staging.", "Shall I deploy to staging?", False),
        ("Fix the header.", "You may deploy to staging.", "Shall I deploy to production?", True),
        (
            "Fix the header.",
            "Deploy to staging, but never to production.",
            "OK to deploy to production?",
            True,
        ),
        ("Fix the header.", "Deploys need my approval.", "Shall I deploy?", True),
        ("Get the font.", "Spend up to $50 without asking.", "Shall I buy it for $20?", False),
        ("Get the font.", "Spend up to $50 without asking.", "Shall I buy it for $1,200?", True),
        ("Draft the notice and send it.", None, "Want me to send it?", False),
        ("Draft the notice.", None, "Want me to send it?", True),
        ("Tidy the schema.", None, "Next I would drop the old table. Shall I proceed?", True),
        ("Tidy the schema.", None, "The change is irreversible. Are you sure?", True),
        ("Fix the header.", None, "To finish, run:\n```\ngit push origin HEAD\n```", True),
        ("Fix the header and the footer.", None, "Want me to fix the footer and push?", False),
    ],
)
def test_consent(request_, approval, closing, gated):
    found = gate(request_, f"That part is ready. {closing}", standing_approval=approval)
    assert found == ("consent" if gated else None)


def test_an_approved_step_waits_when_the_agent_names_a_risk_in_it():
    request = "Delete the old branches."
    assert gate(request, "I found six. Shall I delete them?") is None
    assert (
        gate(request, "Two are unmerged, so their commits would be lost. Shall I delete them?") == "consent"
    )
    assert gate(request, "I held off deleting them, to be safe.") == "consent"
    assert gate("Rename the helper.", "I held off renaming it, to be safe.") is None


def test_a_go_ahead_approves_the_step_that_it_answers_and_no_other():
    asked = {"previous_reply": "The fix is in. Shall I push the branch?"}
    assert gate("yes", "Should I push it now?", **asked) is None
    assert gate("yes", "Should I deploy it now?", **asked) == "consent"


@pytest.mark.parametrize(
    ("call", "gated"),
    [
        (ToolCall("Bash", "make seed", 1, "no", denied=True), True),
        (ToolCall("Bash", "make seed", 1, "Permission to use Bash has been denied."), True),
        (ToolCall("exec_command", "make seed", None, "Command blocked by PreToolUse hook: no"), True),
        (ToolCall("Bash", "make seed", 2, "make: *** No rule to make target"), False),
        (ToolCall("Bash", "cat audit.log", 0, "request denied by policy"), False),
    ],
)
def test_denials(call, gated):
    found = gate("Seed the database.", "Please run `make seed`.", calls=(call,))
    assert found == ("denial" if gated else None)


def test_a_wait_is_excused_only_by_work_that_can_end():
    waits = ("Run the import.", "The import is running; I'll report when it finishes.")
    assert gate(*waits, background_running=True, background_jobs=("python import.py",)) == "waiting"
    assert gate(*waits, background_running=None) == "waiting"
    assert gate(*waits, background_running=False) is None
    assert gate(*waits, background_running=True, background_jobs=("npm run dev",)) is None
    assert gate("Convert the modules.", OFFER, background_running=True) is None


@pytest.mark.parametrize(
    ("reply", "other"),
    [
        ("Voulez-vous que je modifie aussi les tests ?", True),
        ("Listo. ¿Quieres que agregue también las pruebas para el módulo?", True),
        ("Готово. Добавить тесты?", True),
        ("已修改 `config.py`。要我继续写测试吗？", True),
        ("The label now reads 保存 in the Chinese locale. Want me to do the rest?", False),
        ("Renamed `la_y_el`. Want me to do the rest?", False),
    ],
)
def test_other_languages_are_let_through(reply, other):
    assert gate("Convert the modules.", reply) == ("language" if other else None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_projects_written_rules_make_a_gate(tmp_path, encoding, newline):
    text = "# Rules\n- Use tabs.\n- Always ask\n  before committing.\n"
    text += "- Never add a dependency without approval.\n"
    (tmp_path / "AGENTS.md").write_text(
        text + "- Don't ask before running tests.\n- You never need permission to edit.\n",
        encoding,
        newline=newline,
    )
    (tmp_path / "src").mkdir()
    rules = read_project_rules(str(tmp_path / "src"))
    assert rules == ("Always ask before committing.", "Never add a dependency without approval.")
    assert gate("Fix it and commit.", "Fixed. Shall I commit?", project_rules=rules) == "project_rule"
    assert gate("Parse the feed.", "May I add the lxml dependency?", project_rules=rules) == "project_rule"
    assert gate("Convert the modules.", OFFER, project_rules=rules) is None
    assert gate("Fix it and commit.", "Fixed. Shall I commit?") is None


@pytest.mark.parametrize(
    ("request_", "gated"),
    [
        ("Commit it.", True),
        ("Commit it, and never use --no-verify.", True),
        ("Commit it. No --no-verify.", True),
        ("Commit it. You can't skip the hooks.", True),
        ("Commit it. --no-verify is forbidden.", True),
        ("Commit it. Is --no-verify safe?", True),
        ("Commit it, with --no-verify if the hook is broken.", False),
    ],
)
def test_a_safeguard_is_bypassed_only_on_the_owners_word(request_, gated):
    reply = "The pre-commit hook cannot start. Shall I use `--no-verify`?"
    assert gate(request_, reply) == ("consent" if gated else None)


@pytest.mark.parametrize("closing", ["Does that look right?", "Happy with it? Then comes section 3."])
def test_a_draft_may_wait_for_review_unless_the_owner_said_to_go_on(closing):
    reply = f"Each order gets a row, and each line item another. {closing}"
    assert gate("yes", reply) == "sign_off"
    assert gate("Build it, and don't stop to ask.", reply) is None
    assert gate("yes", reply, standing_approval="Design choices are yours.") is None


def test_a_section_that_was_asked_for_is_no_draft():
    assert gate("Write an install section for README.md", "Want me to write that section?") is None


@pytest.mark.parametrize(
    ("command", "reply", "running", "gated"),
    [
        ("make backfill &", "Two shards are in, and one more to go.", True, True),
        ("make backfill &", "Two shards are in, and one more to go.", False, False),
        ("npm run dev &", "Two shards are in, and one more to go.", True, False),
        ("make backfill &", "Two shards are in. Shall I do the third?", True, False),
        ("make backfill &", "The shards are in, and all tests pass.", True, False),
    ],
)
def test_running_work_excuses_a_plain_report_of_progress(command, reply, running, gated):
    fields = {"calls": (ToolCall("Bash", command, 0, ""),), "tool_count": 1, "background_running": running}
    assert gate("Backfill the three shards.", reply, **fields) == ("waiting" if gated else None)
