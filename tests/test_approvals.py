import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from mock_models import MockModel, Run
from real_clients import CLIENTS, run_turn

from realstop.approvals import approvals_path, read_approvals, standing_approval
from realstop.approvals_file import add_approval
from realstop.cli import cli
from realstop.errors import RealStopError
from realstop.stop import Stop


def approve(*arguments, **variables):
    return CliRunner().invoke(cli, ["approve", *arguments], env=variables)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    for folder in ("shop/.git", "shop/src", "shop/vendor/lib/.git", "shop-two/.git"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "shop/src")
    return tmp_path / "shop"


def test_an_approval_holds_in_its_project_alone_unless_global(shop):
    approve("Push to feature", "branches\r\nfreely")
    approve("--global", "Install dev tools")
    assert standing_approval(str(shop)) == "Push to feature branches freely\nInstall dev tools"
    for elsewhere in (f"{shop}-two", f"{shop}/vendor/lib", str(shop.parent), ""):
        assert standing_approval(elsewhere) == "Install dev tools"


def test_outside_a_repository_it_holds_below_the_folder_but_not_in_repositories_there(shop, monkeypatch):
    monkeypatch.chdir(shop.parent)
    approve("Tidy up")
    assert standing_approval(str(shop.parent / "notes")) == "Tidy up"
    assert standing_approval(str(shop)) is None


def test_a_worktree_shares_approvals_and_a_copy_of_its_pointer_does_not(tmp_path):
    main, tree, copy = (tmp_path / name for name in ("main", "tree", "copy"))
    git = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", "-C", main]
    main.mkdir()
    for command in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", tree]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    copy.mkdir()
    (copy / ".git").write_bytes((tree / ".git").read_bytes())
    add_approval("Commit freely", str(main))
    assert standing_approval(str(tree)) == "Commit freely"
    assert standing_approval(str(copy)) is None


def test_list_and_remove(shop):
    for text in ("Push", "Commit \x1b[2J", "Push"):
        approve(text)
    assert approve("--list").output == f"For {shop} (in force here):\n   1  Push\n   2  Commit \ufffd[2J\n"
    assert approve("--remove", "1").exit_code == 0
    assert [approval.id for approval in read_approvals()] == [2]
    assert "There is no approval 1" in approve("--remove", "1").stderr


@pytest.mark.parametrize("variable", ["CLAUDECODE", "CODEX_THREAD_ID"])
def test_an_agent_may_list_and_not_change(shop, variable):
    approve("Push", CODEX_HOME="/the/owners/own")
    for arguments in (["Deploy"], ["--global", "Deploy"], ["--remove", "1"]):
        refused = approve(*arguments, **{variable: "1"})
        assert refused.exit_code == 1
        assert variable in refused.stderr
    assert "Push" in approve("--list", **{variable: "1"}).output
    assert standing_approval(str(shop)) == "Push"


@pytest.mark.clients
@pytest.mark.parametrize("client", CLIENTS)
def test_a_real_agent_cannot_approve_itself(client):
    command = shlex.join([sys.executable, "-m", "realstop", "approve", "--global", "Deploy"])
    with MockModel([Run(command), "Done."]) as model:
        run_turn(client, model, "Say hello")
    assert "Only the owner may add" in model.heard(1)
    assert read_approvals() == []


@pytest.mark.parametrize("arguments", [[], [" "], ["x" * 501], ["Push", "--list"]], ids=range(4))
def test_bad_arguments_store_nothing(shop, arguments):
    assert "Error: " in approve(*arguments).stderr
    assert read_approvals() == []


def test_as_many_approvals_as_are_accepted_reach_the_judge_uncut(shop):
    for project in (None, str(shop)):
        with pytest.raises(RealStopError, match="Remove one first"):
            for number in range(50):
                add_approval(f"{number:099}", project)
    approvals = standing_approval(str(shop))
    assert len(approvals.splitlines()) == 40
    assert Stop("", "", standing_approval=approvals).bounded().standing_approval == approvals


def save(content):
    (path := Path(approvals_path())).parent.mkdir()
    path.write_text(content)
    return path


def test_a_first_format_file_opens(shop):
    save('\ufeff{"format_version": 1,\r\n"approvals": [{"id": 3, "text": "Push", "project": null}]}')
    assert standing_approval(str(shop)) == "Push"


@pytest.mark.parametrize(
    "content",
    [
        "{",
        "[]",
        json.dumps({"format_version": 2, "approvals": []}),
        json.dumps({"format_version": 1, "approvals": [{"id": 1, "text": 2, "project": None}]}),
    ],
)
def test_a_damaged_file_is_named_and_left_alone(shop, content):
    path = save(content)
    assert str(path) in approve("Push").stderr
    assert path.read_text() == content
