from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from cupula import check, knowledge
from cupula.cohort.codebook import Codebook, CodebookEntry
from cupula.cohort.codebook_file import codebook_text, load_codebook
from cupula.cohort.read import read_cohort
from cupula.files import NamedBytes
from cupula.forms.questions import Question
from cupula.studies.sample import draw_sample
from cupula.studies.tree.report import history_coverage

FIRST_RELEASE = Path(__file__).with_name("codebook-version-1.toml")
TABLE = "Nr,Klinik,Bett,Dauer (Arzt),Dauer (Patient),Alter,Diagnose,Kasse\n" + "".join(
    f"{n},A,2,lang,5,40,1,x\n{n + 20},B,1,kurz,,999,2,y\n{n + 40},B,,mittel,9,-99.0,3,x\n"
    f"{n + 60},A,1,kurz,2,70,2,y\n"
    for n in range(4)
)


def test_a_first_release_codebook(save):
    drawn = draw_sample(read_cohort(save(TABLE), codebook=FIRST_RELEASE), "Diagnose")
    sheet = drawn.dataset.sheet
    assert sheet.questions == (
        Question("turning_in_bed", "yes_no", "Does turning in bed set it off?"),
        Question("Dauer (Arzt)", "ordered", "Dauer (Arzt)", ("kurz", "mittel", "lang")),
        Question("age", "number", "Age", minimum=18, maximum=120, unit="years"),
    )
    assert_array_equal(sheet.codes[:3], [[1, 2, 40], [0, 0, nan], [0, 1, nan]])
    assert drawn.dataset.classes == ("bppv", "menieres")
    assert drawn.dataset.centre_names == ("A", "B")
    assert "alternative to Dauer (Arzt)" in dict(drawn.unused)["Dauer (Patient)"]
    assert dict(drawn.unused)["Kasse"] == "left out on request"
    present, lacking = history_coverage({x for _, x in drawn.history_categories})["Trigger"]
    assert (present, len(lacking)) == (["Changing body position"], 8)


def test_the_categories_are_table_1():
    """Its nine main categories list 37 parts, and three of them have none."""
    categories = knowledge.read("history_categories")
    assert [len(parts) for parts in categories.values()] == [6, 10, 1, 1, 6, 9, 4, 2, 1]


@pytest.mark.parametrize("codebook", [None, FIRST_RELEASE])
def test_a_starter_codebook_changes_nothing(save, tmp_path, codebook):
    table, starter = save(TABLE.replace(",x", ',"x ""\\"')), tmp_path / "starter.toml"
    before = check(table, codebook=codebook, write_codebook=starter)
    assert check(table, codebook=starter) == before


def test_a_starter_is_written_despite_problems_and_never_over_edits(save, run, tmp_path):
    table, starter = save("gain\n0.5\n<0.2\n0.7\n"), tmp_path / "starter.toml"
    run("check", table, "--write-codebook", starter, status=2)
    starter.write_text(starter.read_text() + 'codes = { "<0.2" = 0.15 }\n')
    assert "exists" in run("check", table, "--write-codebook", starter, status=2).stderr
    assert check(table, codebook=starter).columns["gain"].min == 0.15


def test_a_codebook_in_memory(save):
    codebook = Codebook(columns={"alter": CodebookEntry(type="unordered"), "Gone": CodebookEntry()})
    result = check(save(TABLE), codebook=codebook, exclude="kasse")
    assert result.columns["Alter"].levels == {"-99": 4, "40": 4, "70": 4, "999": 4}
    assert "Kasse" not in result.columns
    assert "describes Gone, which the table lacks" in result.cautions[0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[columns.Bett]\ntype = ordered", "line 2"),
        ('[columns.Bett]\ntype = "scale"', "column Bett: Invalid enum value 'scale'"),
        ('[columns.Bett]\nwording = "?"', "unknown field `wording`"),
        ('[columns.Bett]\ncategory = "headach"', "Did you mean 'headache'"),
        ('[columns.Bett]\ntype = "yes_no"', "'2' is not yes or no"),
        ('[columns.Bett]\ncodes = { 2 = "yes" }', "'1' has no meaning"),
        ('[columns.Bett]\nname = "Alter"', "More than one column is named Alter"),
        ('[columns.Alter]\nneutral = "young"\nmissing = 999', "'young' is not a number"),
        ("[columns.Alter]\nmaximum = 120", "'999' is not a number up to 120"),
        ("[columns.Other]", "has none of them"),
        ("version = 2", "Upgrade Cupula"),
        ("a,b\n1,2\n", "neither a codebook nor"),
    ],
)
def test_slips_in_a_codebook_are_named(save, refusal, text, said):
    assert said in refusal(save(TABLE), codebook=save(text, "codebook.txt"))


def test_a_deeply_dotted_key_is_refused_unparsed(save, refusal):
    codebook = save("[columns.Bett]\n" + 'a."b".' * 10_000 + "c = 1", "codebook.toml")
    assert "too many dots" in refusal(save(TABLE), codebook=codebook)


WORDS = st.sampled_from(["1", "2", "9", "99", "x"])
CORRECTIONS = st.builds(
    CodebookEntry,
    name=st.sampled_from(["", "dx"]),
    text=st.sampled_from(["", 'Say "why" … a.b.c.d.e.f.g.h.i.j.k.l.m.n']),
    codes=st.dictionaries(WORDS, st.sampled_from(["bppv", "vm"])),
    missing=st.lists(WORDS, max_size=2).map(tuple),
    neutral=st.sampled_from([None, "no"]),
)


@given(st.lists(CORRECTIONS, min_size=1, max_size=4))
def test_a_correction_adds_and_erases_nothing(corrections):
    codebook = Codebook(encoding="cp1250", exclude=("notes",))
    for correction in corrections:
        before = codebook.entry("Diagnose")
        saved = NamedBytes("c.toml", codebook_text(codebook).encode())
        assert load_codebook(saved) == codebook
        codebook = load_codebook(saved).corrected("DIAGNOSE", correction)
        after = codebook.entry("diagnose")
        assert after.codes == before.codes | correction.codes
        assert {*after.missing} == {*before.missing} - {*correction.codes} | {*correction.missing}
        assert after.said.keys() >= before.said.keys() - {"missing"} | correction.said.keys()


def test_a_code_added_to_a_list_of_choices_becomes_one():
    entry = CodebookEntry(codes={"1": "a", "2": "b"}, levels=("a", "b"))
    codebook = Codebook(columns={"x": entry}).corrected(
        "x", CodebookEntry(codes={"2": "B", "7": "c"})
    )
    assert codebook.entry("x").levels == ("a", "B", "c")


def test_next_months_table_needs_no_choice_repeated(save, tmp_path):
    lines = "Nr;Jméno;x;X;dx;závrať\n" + "1;Dvořák;1;5;1;ano\n2;Šťastný;2;6;99;\n"
    codebook = Codebook().corrected("dx", CodebookEntry(codes={"1": "bppv"}, missing=("99",)))
    codebook = codebook.corrected("závrať", CodebookEntry(codes={"ano": "yes"}, neutral="no"))
    codebook = codebook.corrected("X (2)", CodebookEntry(name="y"))
    options = {"id": "nr", "encoding": "cp1250", "exclude": "jméno", "sheet": "May"}
    table = save(lines.encode("cp1250"))
    first = check(table, codebook=codebook, write_codebook=tmp_path / "c.toml", **options)
    assert [*first.columns] == ["Nr", "x", "y", "dx", "závrať"]
    assert first.columns["závrať"].levels == {"no": 1, "yes": 1}

    rows = [line.split(";") for line in lines.splitlines()]
    pd.DataFrame(rows).to_excel(tmp_path / "b.xlsx", sheet_name="June", header=False, index=False)
    unnamed = "".join(f"{row[0]};{';'.join(row[2:])}\n" for row in rows)
    for later in (table, tmp_path / "b.xlsx", save(lines, "utf8.csv"), save(unnamed, "less.csv")):
        assert check(later, codebook=tmp_path / "c.toml").columns == first.columns


def test_a_renamed_column_can_be_left_out_and_restored(save):
    renamed = Codebook().corrected("Alter", CodebookEntry(name="age", type="unordered"))
    cohort = read_cohort(save(TABLE), codebook=renamed, exclude="age")
    assert [(column.header, column.name) for column in cohort.left_out] == [("Alter", "age")]
    assert cohort.codebook == renamed.leaving_out("Alter")
    assert cohort.codebook.leaving_out("Alter", False) == renamed


def test_the_identifier_and_centre_survive_a_swap_of_names():
    names = {"id": "patient", "row": "id", "site": "hospital", "lesion": "site"}
    codebook = Codebook(columns={old: CodebookEntry(name=new) for old, new in names.items()})
    table = pd.DataFrame({"id": [7, 7], "row": [1, 2], "site": ["A", "B"], "lesion": ["x", "y"]})
    first = read_cohort(table, codebook=codebook, id="patient", centre="hospital")
    for cohort in (first, read_cohort(table, codebook=first.codebook)):
        assert (cohort.patients.tolist(), cohort.centre_names) == ([0, 0], ("A", "B"))


def test_either_of_two_columns_with_one_name_can_be_left_out(save, refusal):
    table = save("x,y,x\n2,0,5\n3,1,6\n")
    assert "exclude='x (2)'" in refusal(table)
    assert check(table, exclude="x (2)").columns["x"].max == 3
    assert check(table, exclude="x").columns["x"].max == 6


def test_only_labels_and_the_codebook_declare_a_text(save):
    cohort = read_cohort(save(TABLE), codebook=FIRST_RELEASE)
    assert cohort.named("diagnosis").declared_texts >= {"bppv", "menieres"}
    assert not any(column.declared_texts for column in read_cohort(save(TABLE)).columns)


def test_force_replaces_a_codebook_but_never_the_one_being_read(save, run):
    table, theirs = save(TABLE), save('id = "Nr"\n', "c.toml")
    assert "--force" in run("check", table, "--write-codebook", theirs, status=2).stderr
    run("check", table, "--codebook", theirs, "--write-codebook", theirs, "--force", status=2)
    assert theirs.read_text() == 'id = "Nr"\n'
    run("check", table, "--write-codebook", theirs, "--force")
    assert "[columns.Bett]" in theirs.read_text()
