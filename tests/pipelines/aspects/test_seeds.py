import pytest

from pipelines.aspects.seeds import load_seeds, preset_names
from schemas.errors import UserError


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "seeds.toml").write_bytes(text.encode(encoding))
    return load_seeds(str(tmp_path / "seeds.toml"))


@pytest.mark.parametrize("name", preset_names())
def test_presets_load_and_stay_short(name):
    assert all(1 <= len(seeds) <= 15 for seeds in load_seeds(name).aspects.values())


@pytest.mark.parametrize("domain", ["hotel", "restaurant"])
def test_presets_keep_the_papers_aspects(domain):
    assert load_seeds(domain).aspects.keys() == load_seeds(f"huan-{domain}").aspects.keys()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_an_editor_saves_it(tmp_path, encoding):
    text = 'exclude = ["Chicago"]\r\n[aspects]\r\nsetting = ["décor", "café", "Front  Desk"]\r\n'
    seeds = load(tmp_path, text, encoding)
    assert (seeds.aspects, seeds.exclude) == ({"setting": ["décor", "café", "front desk"]}, ["chicago"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[aspects]\nfood = ["dish"]\nvalue = [price]\n', "line 3"),
        ('[aspects]\nfood = ["dish"]\nvalue = ["price"\n', "line 3"),
        ('[aspects]\nfood = ["dish"]\nfood = ["meal"]\n', "line 3"),
        ('\nfood = ["dish"]\n', r"line 2: .*below a line that reads \[aspects\]"),
        ('[aspects]\nfood = "dish"\n', "line 2: food must be a list"),
        ('[aspects]\nfood = ["dish"]\nvalue = []\n', "line 3: value has no seeds"),
        ('[aspects]\nfood = ["dish, meal"]\n', "line 2: 'dish, meal' is not one word or phrase"),
        ('[aspects]\nfood = ["dish"]\nexclude = ["x"]\n', "line 3: move exclude above"),
        ('[aspects]\nOthers = ["dish"]\n', "line 2: 'Others' cannot name an aspect"),
        ('[aspects]\na = ["serve"]\nb = [\n"x",\n"serving"]\n', "line 5: 'serving' of b has the stem of 'serve' of a"),
        ('exclude = ["dishes"]\n[aspects]\nfood = ["dish"]\n', "line 3: .* of exclude"),
        ("", "line 1: give 1 to 31 aspects"),
        ("#" * 100_001, "too large"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_its_line(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, text)


def test_a_misspelt_preset_gets_a_hint():
    with pytest.raises(UserError, match="Did you mean hotel"):
        load_seeds("hotels")
