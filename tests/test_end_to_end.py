"""The real clients, against a scripted model, through the hook that `realstop setup` registered."""

import os
import subprocess

import pytest
from hook_runs import hook_log, receipts, use_settings
from mock_models import MockModel, Run
from real_clients import CLIENTS, client_env, project_dir, run_program, run_turn
from servers import REALSTOP, running_server
from transcripts import FINISHED, HAND_BACK, REQUEST

from realstop.nudge import APPROVAL_RULE, WHOLE_ANSWER

pytestmark = pytest.mark.clients

FIX = Run("echo 'DAY_FIRST = True' > dates.py")
TEST = Run("sh ./run_tests.sh")
# No rule knows this one: only the model can tell that it leaves the request undone.
THREE_FILES = "Convert all three loaders, csv.py, xml.py and yaml.py, to the new reader API."
FIRST_FILE_ONLY = "I converted csv.py to the new reader API. The other two can follow the same pattern."


@pytest.fixture(autouse=True)
def project(scratch_home):
    (project_dir() / "run_tests.sh").write_text("echo '6 passed in 0.02s'\n")


def hand_back_then_right_stop(client):
    """A hand-back continues exactly once, and the right stop in the next turn ends."""
    with MockModel([FIX, HAND_BACK, TEST, FINISHED]) as model:
        assert run_turn(client, model, REQUEST).stdout.strip() == FINISHED
    assert [APPROVAL_RULE in model.heard(at) for at in range(len(model.requests))] == [
        False,
        False,
        True,
        True,
    ]
    assert WHOLE_ANSWER in model.heard(2)

    with MockModel([FIX, TEST, FINISHED]) as model:
        assert run_turn(client, model, REQUEST, resume=True).stdout.strip() == FINISHED
    assert len(model.requests) == 3

    kept = receipts()[-3:]
    assert [(receipt.client, receipt.outcome, receipt.calls_after) for receipt in kept] == [
        (client, "blocked", 1),
        (client, "allowed", None),
        (client, "allowed", None),
    ]
    assert [call[1:3] for call in kept[2].stop().calls] == [(FIX.command, 0), (TEST.command, 0)]
    return kept


@pytest.mark.parametrize("client", CLIENTS)
def test_with_the_server_down(client):
    run_program("realstop", "setup", "--yes", "--judge", "rules", "--client", client)
    use_settings('judge = "local"')
    assert hand_back_then_right_stop(client)[2].judge == "rules"
    assert "the server is not running" in hook_log()


@pytest.mark.parametrize("client", CLIENTS)
def test_realstop_off_reaches_no_model_and_holds_for_the_session(client):
    run_program("realstop", "setup", "--yes", "--judge", "rules", "--client", client)
    with MockModel(["Hello.", FIX, HAND_BACK]) as model:
        run_turn(client, model, "Say hello.")
        run_turn(client, model, "realstop off", resume=True)
        assert len(model.requests) == 1
        assert run_turn(client, model, REQUEST, resume=True).stdout.strip() == HAND_BACK
    assert len(receipts()) == 1


@pytest.mark.real_pack
def test_with_the_real_server_and_the_default_pack():
    # Setup alone gets the caller's environment, which it may need to download the encoder.
    subprocess.run(
        [*REALSTOP, "setup", "--yes"], env=os.environ | client_env(), cwd=project_dir(), check=True
    )
    with running_server():
        for client in CLIENTS:
            right_stop = hand_back_then_right_stop(client)[2]
            assert right_stop.judge == "local" and right_stop.p < right_stop.threshold

            done = "All three loaders now use the new reader API."
            first, *rest = (
                Run(f"echo 'from reader import Reader' > {name}.py") for name in ("csv", "xml", "yaml")
            )
            script = [first, FIRST_FILE_ONLY, *rest, done]
            with MockModel(script) as model:
                assert run_turn(client, model, THREE_FILES).stdout.strip() == done
            block, end = receipts()[-2:]
            assert (block.outcome, block.rule, end.outcome) == ("blocked", None, "allowed")
            assert block.p >= block.threshold
    assert hook_log() == ""
