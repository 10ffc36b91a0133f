import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from cupula import check
from cupula.cohort.read import read_cohort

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
