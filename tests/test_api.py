"""docs/api.md lists every public name, parameter, keyword and member, and none that the code lacks."""

import inspect
import re
from dataclasses import fields, is_dataclass
from enum import Enum
from importlib import import_module
from pathlib import Path

import pytest

import hbdseg
from hbdseg.analysis.disomy.files import DisomyResult
from hbdseg.analysis.mapping.options import MapOptions
from hbdseg.analysis.mapping.regions import MappingResult
from hbdseg.results.result import Posteriors
from hbdseg.settings import Settings
from hbdseg.simulate import SCENARIOS

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/api.md").read_text()
RETURNED = {"Posteriors": Posteriors, "MappingResult": MappingResult, "DisomyResult": DisomyResult}
KEYWORDS = {hbdseg.fit: Settings, hbdseg.map_regions: MapOptions}  # the dataclass that takes a function's **keywords
# Members that other modules need, and users do not.
INTERNAL = {
    "Posteriors.read",
    "Posteriors.blocks",
    "Posteriors.of_sample",
    "Simulation.cases_from_locus",
    "Simulation.mixes",
    "Solution.before_any_pass",
}


def read_page():
    """For each heading, each name in its table with the keywords or members beside it."""
    sections = {}
    for heading, body in re.findall(r"^## (.+)\n((?:(?!## ).*\n)+)", PAGE, re.M):
        rows = re.findall(r"^\| `(.+?)` \|(.*?)\|", body, re.M)
        sections[heading.strip("`")] = {name: set(re.findall(r"`(.+?)`", members)) for name, members in rows}
    return sections


SECTIONS = read_page()
MODULES = [heading for heading in SECTIONS if heading.startswith("hbdseg")]


def spelled(name, thing):
    """A name as the page writes it: a function has its parameters and defaults, without types."""
    if not inspect.isfunction(thing):
        return name
    parameters = inspect.signature(thing).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"]
    return f"{name}{inspect.Signature(bare)}".replace(repr(SCENARIOS["array"]), "SCENARIOS['array']")


def members(thing):
    if inspect.isfunction(thing):
        takes_keywords = inspect.getfullargspec(thing).varkw
        return {field.name for field in fields(KEYWORDS[thing])} if takes_keywords else set()
    if not inspect.isclass(thing):
        return set()
    if issubclass(thing, Enum):
        return set(thing.__members__)
    names = {name for base in thing.__mro__ if base.__module__.startswith("hbdseg") for name in vars(base)}
    if is_dataclass(thing):
        names |= {field.name for field in fields(thing)}
    public = [name for name in names if not name.startswith("_") and f"{thing.__name__}.{name}" not in INTERNAL]
    return {spelled(name, getattr(thing, name, None)) for name in public}


@pytest.mark.parametrize("heading", SECTIONS)
def test_the_page_agrees_with_the_code(heading):
    things = RETURNED
    if heading in MODULES:
        module = import_module(heading)
        things = {name: getattr(module, name) for name in module.__all__}
    assert SECTIONS[heading] == {spelled(name, thing): members(thing) for name, thing in things.items()}


def test_every_name_that_the_user_docs_show_is_on_the_page():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("config/*.md")]
    text = "".join(page.read_text() for page in pages)
    shown = set(re.findall(r"(?<![\w./-])hbdseg(?:\.\w+)+", text))
    for module, names in re.findall(r"^from (hbdseg\S*) import (.+)", text, re.M):
        shown |= {f"{module}.{name}" for name in names.split(", ")}
    listed = {f"{module}.{name.partition('(')[0]}" for module in MODULES for name in SECTIONS[module]}
    assert "hbdseg.optimize.minimize" in shown
    assert shown - listed - {*MODULES, "hbdseg.__version__"} == set()


def test_the_pages_links_lead_to_headings():
    for page, anchor in re.findall(r"\]\((\S+\.md)#(\S+?)\)", PAGE):
        headings = re.findall(r"^#+ (.+)", (ROOT / "docs" / page).read_text(), re.M)
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], page
