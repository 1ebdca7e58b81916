import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from dist_kbp.cli import main

ROOT = Path(__file__).parent.parent


def test_the_api_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text(encoding="utf-8"), re.DOTALL)
    exec("\n".join(examples), {})
    assert "Tam Ruiz per:title pilot Ruiz is a pilot." in capsys.readouterr().out


def test_the_readmes_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "articles").mkdir()
    (tmp_path / "articles" / "a.txt").write_text("Ona Brel lives in Reno with her husband, Tam Ruiz, a pilot.")
    commands = re.findall(r"^dist-kbp (?!turns)(.*)", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert commands and [main(shlex.split(command, comments=True)) for command in commands] == [0] * len(commands)


def test_the_tutorial_runs_and_prints_what_its_comments_say(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8"), re.DOTALL)
    script, checks = re.subn(r" +# (.*)", r" > printed; grep -qF '\1' printed", "".join(blocks))
    command = f'dist-kbp() {{ {shlex.quote(sys.executable)} -m dist_kbp "$@"; }}\n'
    result = subprocess.run(["bash", "-exc", command + script], cwd=tmp_path, capture_output=True, text=True)
    assert checks and result.returncode == 0, result.stderr
    assert "per:employee_of" in result.stdout and not re.search(r"> Tellwick|^Tellwick", result.stdout, re.MULTILINE)


def test_every_command_and_option_that_the_docs_show_exists(capsys):
    pages = "\n".join(page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    shown = defaultdict(set)
    for block in re.findall(r"```(?:sh)?\n(.*?)```", re.sub(r"(?s)```[^s\n].*?```", "", pages), re.DOTALL):
        for command, rest in re.findall(r"^dist-kbp (\w+)([^#\n]*)", block.replace("\\\n", " "), re.MULTILINE):
            shown[command].update(re.findall(r"(?<![\w-])--[a-z][\w-]*", rest))
    assert len(shown) > 15
    for command, options in shown.items():
        with pytest.raises(SystemExit, match="0"):
            main([command, "--help"])
        usage = capsys.readouterr().out
        assert "..." in usage.partition("\n\n")[0][-4:] or not {o for o in options if o not in usage}, command


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("data/*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), (page.name, link)
