import re
from pathlib import Path

from click.testing import CliRunner

from realstop.cli import COMMANDS, cli


def test_the_page_of_commands_has_a_section_for_each():
    page = (Path(__file__).parent.parent / "docs" / "commands.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^## realstop (\S+)$", page, re.MULTILINE)) == sorted(COMMANDS)


def test_a_word_meant_for_the_prompt_points_to_its_command():
    result = CliRunner().invoke(cli, ["off"])
    assert result.exit_code == 2
    assert "realstop pause" in result.output
