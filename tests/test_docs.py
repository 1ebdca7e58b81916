import re
import shlex
from pathlib import Path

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


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("data/*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), (page.name, link)
