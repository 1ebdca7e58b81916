import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from dist_kbp.cli import main
from tests.corpora import write_jsonl
from tests.search_server import SERVER, fresh_name, needs_server

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def shell(script, folder):
    command = f'dist-kbp() {{ {shlex.quote(sys.executable)} -m dist_kbp "$@"; }}\n'
    result = subprocess.run(["bash", "-exc", command + script], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def write_article(folder):
    folder.mkdir()
    text = "The gallery opens on Monday, May 6. Ona Brel married Tam Ruiz, a pilot."
    write_jsonl(folder / "a.jsonl", [{"id": "EX1", "text": text}])


def test_the_api_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("api.md", "python")), {})
    assert "Tam Ruiz per:title pilot Ruiz is a pilot." in capsys.readouterr().out


def test_the_readmes_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "articles").mkdir()
    (tmp_path / "articles" / "a.txt").write_text("Ona Brel lives in Reno with her husband, Tam Ruiz, a pilot.")
    commands = re.findall(r"^dist-kbp (?!turns)(.*)", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert commands and [main(shlex.split(command, comments=True)) for command in commands] == [0] * len(commands)


def test_the_tutorial_runs_and_prints_what_its_comments_say(tmp_path):
    script, checks = re.subn(r" +# (.*)", r" > printed; grep -qF '\1' printed", "".join(blocks("tutorial.md", "sh")))
    printed = shell(script, tmp_path)
    assert checks and "per:employee_of" in printed and not re.search(r"> Tellwick|^Tellwick", printed, re.MULTILINE)


def test_the_page_on_expanding_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_article(tmp_path / "articles")
    shell("".join(blocks("expand.md", "sh")), tmp_path)
    exec("\n".join(blocks("expand.md", "python")), {})
    assert "pilot" in capsys.readouterr().out


def test_the_page_on_tac_runs_on_its_own_queries_and_key(tmp_path):
    write_article(tmp_path / "source")
    page = (ROOT / "docs" / "tac.md").read_text(encoding="utf-8")
    key = re.findall(r"^Q1→.*→[CW]→.*\n", page, re.MULTILINE)
    (tmp_path / "key.tsv").write_text("".join(key).replace("→", "\t"))
    (tmp_path / "queries.xml").write_text(blocks("tac.md", "xml")[1])
    assert "1.000" in shell("".join(blocks("tac.md", "sh")), tmp_path)
    assert "pilot" in (tmp_path / "kb.tsv").read_text()


@needs_server
def test_the_page_on_publishing_runs(tmp_path):
    script = blocks("elasticsearch.md", "sh")[0].partition("\n")[2].replace("http://127.0.0.1:9200", SERVER)
    with fresh_name() as name:
        assert "pilot" in shell(script.replace("news", name).replace("--out demo", "--out demo >&2"), tmp_path)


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
