import re
from pathlib import Path

import pytest

import contactbench as cb
from contactbench.harness.cli import COMMANDS, reference

ROOT = Path(__file__).parents[1]


def test_the_reference_lists_every_command_and_public_name():
    text = (ROOT / "docs/reference.md").read_text()
    assert set(re.findall(r"\bcb\.(\w+)", text)) - {"NAME"} == set(cb.__all__)
    assert [name for name in COMMANDS if f"| `{name} " not in text] == []


def test_the_page_of_options_is_that_of_the_code():
    assert (ROOT / "docs/options.md").read_text() == reference.page(), "run `make docs`"


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
