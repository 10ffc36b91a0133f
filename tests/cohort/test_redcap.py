import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from cupula import InputError, check, predict
from cupula.cohort.codebook import Codebook, CodebookEntry
from cupula.cohort.match import sheet_for
from cupula.cohort.read import read_cohort, reread
from cupula.cohort.suggest.settle import Use, review, settled
from cupula.files import NamedBytes
from cupula.forms.questions import Question
from cupula.studies.outcome import event_indicator

GAIN = Question("gain", "number", "Gain")
DICTIONARY = """\ufeff\
field_name,form_name,field_type,field_label,select_choices_or_calculations,\
text_validation_type_or_show_slider_number,identifier
study_no,intake,text,Study number,,,
name,intake,text,Name,,,y
intro,history,descriptive,Please answer,,,
attack,history,radio,<b>How long?</b>,"1, Seconds | 2, Minutes, up to an hour | -99, Days",,
trigger,history,checkbox,Triggers,"1, Bed | -99, Other",,
vomiting,history,yesno,Vomited?,,,
gain,vhit,text,Gain,,number_comma_decimal,
"""
RAW = """\
study_no,redcap_event_name,name,intake_complete,attack,trigger___1,trigger____99,vomiting,history_complete,gain,vhit_complete
331-1,baseline_arm_1,Ann,2,1,1,0,1,2,"0,41",2
331-1,week_10_arm_1,,,,,,,,"0,8",2
331-2,baseline_arm_1,Bo,2,2,0,0,0,2,"0,6",2
331-3,week_10_arm_2,,,,,,,,"0,5",2
331-3,baseline_arm_2,Cy,2,-99,0,1,UNK,2,"0,3",2
331-4,baseline_arm_1,Di,2,,0,0,,0,"0,7",2
"""
LABELLED = """\
Study number,Event Name,Name,Complete?,How long?,Triggers (choice=Bed),Triggers (choice=Other),Vomited?,Complete?,Gain,Complete?
331-1,Baseline (Arm 1: Drug),Ann,Complete,Seconds,Checked,Unchecked,Yes,Complete,"0,41",Complete
331-1,Week 10 (Arm 1: Drug),,,,,,,,"0,8",Complete
331-2,Baseline (Arm 1: Drug),Bo,Complete,"Minutes, up to an hour",Unchecked,Unchecked,No,Complete,"0,6",Complete
331-3,Week 10 (Arm 2: None),,,,,,,,"0,5",Complete
331-3,Baseline (Arm 2: None),Cy,Complete,Days,Unchecked,Checked,UNK,Complete,"0,3",Complete
331-4,Baseline (Arm 1: Drug),Di,Complete,,Unchecked,Unchecked,,Incomplete,"0,7",Complete
"""  # noqa: E501


@pytest.fixture
def dictionary(save):
    return save(DICTIONARY, "dictionary.csv")


@pytest.mark.parametrize("with_dictionary", [True, False])
def test_events_become_one_patient_and_an_unopened_form_is_not_no(
    save, dictionary, with_dictionary
):
    cohort = read_cohort(save(RAW), codebook=dictionary if with_dictionary else None)
    assert cohort.identifier.cells.tolist() == ["331-1", "331-2", "331-3", "331-4"]
    assert_array_equal(cohort.gains("gain_baseline"), [0.41, 0.6, 0.3, 0.7])
    assert_array_equal(cohort.gains("gain_week_10"), [0.8, nan, 0.5, nan])
    assert_array_equal(cohort.column("trigger___1").codes, [1, 0, 0, nan])
    assert_array_equal(cohort.column("trigger____99").codes, [0, 0, 1, nan])
    assert_array_equal(cohort.column("vomiting").codes, [1, 0, nan, nan])


def test_the_dictionary_gives_labels_and_wording(save, dictionary):
    question = read_cohort(save(RAW), codebook=dictionary).column("attack").question
    assert question.text == "How long?"
    assert question.levels == ("Days", "Minutes, up to an hour", "Seconds")


def test_a_labelled_export_reads_as_the_raw_one(save, dictionary):
    raw = check(save(RAW), codebook=dictionary)
    assert check(save(LABELLED), codebook=dictionary) == raw
    by_label = LABELLED.replace("Unchecked", "").replace("s,Checked", "s,Bed")
    assert check(save(by_label.replace("Checked", "Other")), codebook=dictionary) == raw
    alone = check(save(LABELLED))
    assert alone.columns["Gain_week_10"] == raw.columns["gain_week_10"]
    assert alone.columns["Triggers (choice=Bed)"] == raw.columns["trigger___1"]


def test_the_record_need_not_be_the_first_column(save, dictionary):
    export = pd.read_csv(save(RAW), dtype=str, keep_default_na=False)
    moved = export[[*export.columns[1:], "study_no"]]
    for table in (moved, export[export.columns[::-1]]):
        boxes = read_cohort(table, codebook=dictionary).column("trigger___1")
        assert_array_equal(boxes.codes, [1, 0, 0, nan])
    assert read_cohort(moved.rename(columns={"study_no": "record_id"})).rows == 4


@pytest.mark.parametrize("record", ["record_id", "study_no"])
def test_one_instruments_dictionary_does_not_name_the_record(save, record):
    fields = "field_name,form_name,field_type,field_label\nseen,b,text,Seen\ngain,b,text,Gain\n"
    rows = "1,baseline,a,0.4\n1,week_10,b,0.8\n2,baseline,b,0.5\n2,week_10,c,0.6\n"
    table = save(f"{record},redcap_event_name,seen,gain\n{rows}")
    cohort = read_cohort(table, codebook=save(fields, "dictionary.csv"))
    assert_array_equal(cohort.gains("gain_week_10"), [0.8, 0.6])


@pytest.mark.parametrize("cells", [["1", "2", "3"], ["Yes", "No", "Probably"]])
def test_each_answer_about_an_unclear_outcome_settles_it(cells):
    dictionary = fields(("ill", "a", "radio", "1, Yes | 2, No | 3, Probably"))
    table, use = pd.DataFrame({"id": [*"abc"], "ill": cells}), Use("ill", True, {"ill": "Yes"})
    cohort, [found] = review(read_cohort(table, codebook=dictionary), use)
    for (_, answer), third in zip(found.answers, (nan, 1, 0), strict=True):
        after = settled(reread(cohort, answer), use, accept=False)
        assert_array_equal(event_indicator(after, "ill", "Yes"), [1, 0, third])


def test_repeats_sit_side_by_side(save):
    cohort = read_cohort(
        save(
            "record_id,redcap_repeat_instrument,redcap_repeat_instance,age,gain\n"
            "1,,,50,\n1,vhit,1,,0.4\n1,vhit,2,,0.8\n2,,,61,\n2,vhit,1,,0.5\n"
        )
    )
    assert [column.name for column in cohort.columns] == ["record_id", "age", "gain_1", "gain_2"]
    assert_array_equal(cohort.gains("gain_2"), [0.8, nan])


def test_problems_name_the_row_of_the_export(save, refusal, dictionary):
    assert "row 5, column gain_week_10: '<0.2'" in refusal(save(RAW.replace('"0,5"', "<0.2")))
    assert "rows 2 and 3" in refusal(save(RAW.replace("week_10_arm_1", "baseline_arm_1")))
    undeclared = save(RAW.replace("Bo,2,2", "Bo,2,7"))
    assert "row 4, column attack: '7' is none of" in refusal(undeclared, codebook=dictionary)


def test_a_label_that_looks_like_another_code(save):
    fields = 'field_name,field_type,field_label,select_choices_or_calculations\nid,text,ID,\nn,radio,Falls,"1, 0 | 2, 1 | 3, 2"'  # noqa: E501
    for content in ("id,n\na,2\nb,3\n", "ID,Falls\na,1\nb,2\n"):
        cohort = read_cohort(save(content), codebook=save(fields, "dictionary.csv"))
        assert_array_equal(cohort.numbers("n"), [1, 2])


def fields(*rows):
    """A dictionary from (name, form, type, choices, validation, maximum, branching logic)."""
    keys = ["field_name", "form_name", "field_type", "select_choices_or_calculations",
            "text_validation_type_or_show_slider_number", "text_validation_max",
            "branching_logic"]  # fmt: skip
    rows = [dict(zip(keys, row, strict=False)) for row in [("id", "a", "text"), *rows]]
    frame = pd.DataFrame(rows).assign(field_label=lambda table: table["field_name"])
    return NamedBytes("dictionary.csv", frame.to_csv(index=False).encode())


def export(text):
    return NamedBytes("export.csv", text.encode())


def visits(*rows):
    return export(
        "id,redcap_event_name,redcap_repeat_instance,gain,age\n" + "".join(f"{x}\n" for x in rows)
    )


@given(
    st.sampled_from(["baseline", "baseline_visit", "visit_1", "t0", "aufnahme", "day_0"]),
    st.sampled_from(["10_weeks_post_baseline", "week_10", "visit_2", "abschluss", "baseline_plus"]),
    st.booleans(),
)
def test_the_baseline_is_known_by_its_place_among_the_events(first, second, repeats):
    rows = [f"1,{first}_arm_1,{'1' * repeats},0.4,", f"1,{second}_arm_1,,0.9,"]
    rows[1:1] = [f"1,{first}_arm_1,2,0.5,"] * repeats
    cohort = read_cohort(visits(f"2,{second}_arm_1,,0.8,", *rows))
    assert_array_equal(sheet_for(cohort, [GAIN])["gain"], [nan, 0.4])
    assert_array_equal(cohort.baseline("gain").codes, [nan, 0.4])
    assert_array_equal(cohort.follow_up("gain").codes, [0.8, 0.9])


def test_what_was_entered_before_the_baseline_counts_as_baseline():
    cohort = read_cohort(visits("1,consent_arm_1,,,50", "1,baseline_arm_1,,0.4,"))
    assert sheet_for(cohort, [GAIN, Question("age", "number", "Age")]).codes.tolist() == [[0.4, 50]]


@pytest.mark.parametrize("earlier", [["1,baseline_arm_1,,,50"], []])
def test_a_gain_filled_only_at_follow_up_is_not_scored_as_baseline(earlier):
    table = visits(*earlier, "1,week_10_arm_1,,0.9,")
    with pytest.raises(InputError, match=r"first filled at week_10.*\[columns.gain_week_10\]"):
        predict("recovery", table)
    cohort = read_cohort(table)
    with pytest.raises(InputError, match="only at week_10"):
        cohort.baseline("gain")
    assert cohort.baseline("gain_week_10") is cohort.follow_up("gain")
    fitted = cohort.column("gain").question  # a model that was fitted on it finds it again
    assert sheet_for(cohort, [fitted]).codes.tolist() == [[0.9]]
    chosen = Codebook(columns={"gain_week_10": CodebookEntry(name="gain")})
    assert sheet_for(read_cohort(table, codebook=chosen), [GAIN]).codes.tolist() == [[0.9]]


def test_a_record_at_one_event_in_two_arms_is_named(refusal):
    table = visits("1,baseline_arm_1,,0.4,", "1,baseline_arm_2,,0.7,", "2,baseline_arm_2,,0.5,")
    assert "rows 2 and 3" in refusal(table) and "two arms" in refusal(table)


@pytest.mark.parametrize(
    ("logic", "seen"),
    [
        ("", [1, 1, 1]),
        ("[course] = '2'", [0, 1, 0]),
        ('[course]<>"2"', [1, 0, 1]),
        ("[course] = 1 OR ([age] >= 60 AND [sick] = '1')", [1, 1, 0]),
        ("[side(L)] = '1'", [1, 0, 0]),
        ("[age] < 50", [1, 0, 0]),
        ("[age] = ''", [0, 0, 1]),
    ],
)
@pytest.mark.parametrize("labelled", [False, True])
def test_a_box_that_branching_logic_hid_is_unanswered(logic, seen, labelled, tmp_path):
    dictionary = fields(
        ("course", "a", "radio", "1, Once | 2, Again | 3, Always"),
        ("age", "a", "text", "", "int"),
        ("sick", "a", "yesno"),
        ("side", "a", "checkbox", "L, Left"),
        ("trigger", "a", "checkbox", "1, Bed", "", "", logic),
    )
    text = "id,course,age,sick,side___l,trigger___1\n"
    text += "a,1,40,0,1,0\nb,2,70,1,0,0\nc,3,,1,0,0\nd,3,55,0,0,1\n"
    if labelled:
        text = (
            "id,course,age,sick,side (choice=Left),trigger (choice=Bed)\n"
            "a,Once,40,No,Checked,Unchecked\nb,Again,70,Yes,Unchecked,Unchecked\n"
            "c,Always,,Yes,Unchecked,Unchecked\nd,Always,55,No,Unchecked,Checked\n"
        )
    check(export(text), codebook=dictionary, write_codebook=tmp_path / "saved.toml")
    for codebook in (dictionary, tmp_path / "saved.toml"):
        codes = read_cohort(export(text), codebook=codebook).column("trigger___1").codes
        assert_array_equal(codes, [*np.where(seen, 0, nan), 1])


@pytest.mark.parametrize("logic", ["datediff([dob],'today','y') > 18", "[first_arm_1][x] = '1'"])
def test_logic_that_cannot_be_followed_is_named(logic):
    dictionary = fields(("x", "a", "yesno"), ("t", "a", "checkbox", "1, Bed", "", "", logic))
    column = read_cohort(export("id,x,t___1\na,1,0\nb,1,1\n"), codebook=dictionary).column("t___1")
    assert_array_equal(column.codes, [nan, 1])
    assert "branching logic of t" in column.cautions[0]


@pytest.mark.parametrize("with_dictionary", [False, True])
@pytest.mark.parametrize("box", ["t___navu", "t____999", "t___unk"])
def test_a_calculation_opens_no_form_and_a_missing_code_is_no_no(box, with_dictionary):
    dictionary = fields(("t", "b", "checkbox", "1, Bed"), ("total", "b", "calc", "sum([t(1)])"))
    text = f"id,a_complete,t___1,{box},total,b_complete\n"
    text += "a,2,1,0,1,2\nb,2,0,0,0,2\nc,2,0,0,0,0\nd,2,0,1,0,2\n"
    cohort = read_cohort(export(text), codebook=dictionary if with_dictionary else None)
    assert_array_equal(cohort.column("t___1").codes, [1, 0, nan, nan])


def test_a_dictionary_is_read_as_redcap_means_it():
    dictionary = fields(
        ("dx", "a", "radio", "1, BPPV | posterior | 2, BPPV | horizontal | MSK, Neck"),
        ("age", "a", "text", "", "int", "100"),
        ("gain", "a", "text", "", "float"),
    )
    text = "id,dx,age,gain\na,1,103,0.5\nb,2,50,NASK\nc,MSK,999,0.7\nd,UNK,60,1\n"
    seen = check(export(text), codebook=dictionary, accept_suggestions=True)
    assert seen.columns["dx"].levels == {"BPPV | horizontal": 1, "BPPV | posterior": 1, "Neck": 1}
    assert (seen.columns["age"].max, seen.columns["gain"].type) == (103, "number")
    assert "Not every value of age is a number up to 100" in " ".join(seen.cautions)


def test_msk_is_a_diagnosis_outside_redcap_and_a_question_inside_it():
    outside = check(export("id,dx\n1,MSK\n2,BPPV\n"))
    assert (outside.columns["dx"].levels, outside.suggestions) == ({"BPPV": 1, "MSK": 1}, ())
    table = export("id,cause,gain,a_complete\n1,MSK,MSK,2\n2,BPPV,0.5,2\n3,UNK,0.7,2\n")
    assert [(x.code, x.column) for x in check(table).suggestions] == [("unknown_class", "cause")]
    assert check(table).columns["cause"].levels == {"BPPV": 1, "MSK": 1}
    accepted = check(table, accept_suggestions=True).columns
    assert (accepted["cause"].levels, accepted["gain"].missing) == ({"BPPV": 1}, 1)
