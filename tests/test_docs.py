"""The manual's commands run, it names every option and column, and its map of the code is true."""

import ast
import os
import re
import shutil
import sys
from pathlib import Path

import click
import pytest
from support import SAMPLE, TEST_DATA, needs, tool

from bitseq_vb.cli.main import COMMANDS, cli

ROOT = TEST_DATA.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OWN_PAGES = dict.fromkeys(["merge", "report"], "study.md")
OWN_PAGES |= dict.fromkeys(["cluster", "topics"], "models.md")
OWN_PAGES |= {"view": "assignments.md"}
LAYERS = ["runtime", "formats", "targets", "placement", "library", "likelihood", "inference"]
LAYERS += ["models", "output", "assignments", "study", "saved", "api", "cli"]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/assignments.md",
        "docs/formats.md",
        "docs/uncertainty.md",
        pytest.param("docs/guide.md", marks=needs("bowtie2")),
    ],
)
def test_the_commands_run(page, tmp_path):
    shutil.copytree(TEST_DATA, tmp_path, dirs_exist_ok=True)
    (tmp_path / "test_data").symlink_to(TEST_DATA)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    shells = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}
    for language, code in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", (ROOT / page).read_text()):
        tool(*shells[language], code, cwd=tmp_path, env=environment)
    assert list(tmp_path.glob("*/quant.sf"))


def undocumented(command):
    """The spellings of its options that are in no code span of the pages that describe it."""
    pages = {"reference.md", OWN_PAGES.get(command.name, "reference.md")}
    text = "".join((ROOT / "docs" / page).read_text() for page in pages)
    spans = re.findall(r"`([^`\n]+)`", re.sub(r"(?ms)^```.*?^```", "", text))
    words = {word for span in spans for word in re.findall(r"[\w-]+", span)}
    options = [option for option in command.params if isinstance(option, click.Option)]
    spellings = [name for option in options for name in option.opts + option.secondary_opts]
    return [name for name in spellings if name not in words]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_documented(command):
    assert undocumented(cli.get_command(None, command)) == []


def test_an_undocumented_option_is_noticed():
    options = [click.Option(["-p", "--processes"]), click.Option(["--thread"])]
    assert undocumented(click.Command("quant", params=options)) == ["--processes", "--thread"]


def test_every_column_and_key_is_documented(quant):
    output = quant(SAMPLE, "--samples", 2)
    names = [*output.meta, *output.meta["library"], *output.ledger]
    for table in ("quant.sf", "transcripts.tsv", "genes.tsv"):
        names += (output.folder / table).read_text().splitlines()[0].split("\t")
    reference = (ROOT / "docs/reference.md").read_text()
    assert [name for name in names if f"`{name}`" not in reference] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_imports_point_one_way():
    package = ROOT / "bitseq_vb"
    for path in package.rglob("*.py"):
        layer = path.relative_to(package).parts[0].removesuffix(".py")
        if layer.startswith("__"):
            continue
        later = LAYERS[LAYERS.index(layer) + 1 :] if layer in LAYERS else LAYERS
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("bitseq_vb."):
                assert node.module.split(".")[1] not in later, f"{path}: {node.module}"
