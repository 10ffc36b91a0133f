"""From baseline to follow-up, on simulated exports."""

import io
import json
import re
import string
from datetime import timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cupula import InputError, fit_trajectory, read_vhit
from cupula.simulate.impulses import trace_table
from cupula.vhit.batch import Batch
from cupula.vhit.read import Source
from cupula.vhit.recording import Reading
from cupula.vhit.report import patient_lines
from exports import FIRST_DAY, cohort, export

NORMAL, ACUTE, RECOVERED = (0, 0.95, 0.96), (400, 0.40, 0.96), (470, 0.78, 0.96)


@pytest.fixture
def save(tmp_path):
    def write(name, *tests, patient=1):
        (tmp_path / name).write_text(export(patient, *tests))
        return tmp_path / name

    return write


@given(st.lists(st.sampled_from([NORMAL, ACUTE, RECOVERED]), max_size=3), st.randoms())
def test_visits_pair_by_patient_and_date_however_they_are_filed(again, random):
    tests = [NORMAL, ACUTE, RECOVERED, *again]
    random.shuffle(tests)
    cut = random.randrange(1, len(tests))
    files = [export("a", *tests[:cut]), export("a", *tests[cut:]), export("b", (410, 0.9, 0.3))]
    random.shuffle(files)
    batch = Batch([Source(f"{at}.xml", x.encode()) for at, x in enumerate(files)], Reading())
    results, patients = batch.followed()
    once, back = sorted(patients, key=lambda patient: patient.visits)
    assert (once.affected_side, once.baseline.gain, once.follow_up) == ("right", 0.3, None)
    assert (back.baseline.gain, back.follow_up.gain, back.days_to_follow_up) == (0.4, 0.78, 70)
    changes = {test.change.summary for test in results if test.change}
    assert len(changes) == 1 and "0.40 to 0.78 (+0.38), which reaches" in changes.pop()


def test_a_key_that_anonymising_made_the_same_joins_nobody(save, tmp_path):
    for number, test in enumerate((ACUTE, RECOVERED)):
        path = save(f"{number}.xml", test)
        blanked = f"0000-0000</PatientGUID><PatientID>{number}</PatientID>"
        path.write_text(path.read_text().replace("guid-1</PatientGUID>", blanked))
    assert [patient.visits for patient in read_vhit(tmp_path).patients] == [1, 1]


def test_a_follow_up_export_may_hold_the_baseline_too(save):
    first, both = save("first.xml", ACUTE), save("both.xml", ACUTE, RECOVERED)
    tests = read_vhit(first, follow_up=both).tests
    assert [test.change and test.change.left.difference for test in tests] == [None, None, 0.38]
    with pytest.raises(InputError, match="no test that is later"):
        read_vhit(first, follow_up=first)


def test_an_older_normal_test_is_no_baseline_unless_chosen(save):
    path = save("a.xml", NORMAL, ACUTE, RECOVERED)
    tests = read_vhit(path, confirmed=True).tests
    assert [test.visit for test in tests] == ["earlier", "baseline", "follow_up"]
    assert [bool(test.prognosis) for test in tests] == [False, True, False]
    for choice in ("1", "a.xml:1", "2031-03-01"):
        assert "0.95 to 0.78" in read_vhit(path, baseline=choice).tests[2].change.summary
    for choice, fault in (("a.xml", "several visits"), ("4", "no visit")):
        with pytest.raises(InputError, match=fault):
            read_vhit(path, baseline=choice)


def test_a_repeat_of_one_side_replaces_that_side_alone(save):
    path = save("a.xml", ACUTE, (400, 0.45, None), RECOVERED, (470, None, 0.9))
    run = read_vhit(path, confirmed=True)
    assert run.tests[1].prognosis.gain == 0.45
    assert "taken from a.xml, recording 1" in run.tests[1].cautions[0]
    change = run.tests[3].change
    assert (change.left.difference, change.right.difference) == (0.33, -0.06)
    assert (run.patients[0].baseline.gain, run.patients[0].follow_up.gain) == (0.45, 0.78)


def test_one_ear_alone_says_why_it_has_no_prognosis(save):
    (test,) = read_vhit(save("a.xml", (0, 0.4, None)), confirmed=True).tests
    assert test.prognosis is None and "one ear" in test.prognosis_withheld


def test_the_visit_nearest_to_ten_weeks_is_the_follow_up(save):
    path = save("a.xml", (0, 0.4, 0.9), (14, 0.5, 0.9), (80, 0.6, 0.9), (200, 0.8, 0.9))
    (patient,) = read_vhit(path).patients
    assert (patient.follow_up.gain, patient.days_to_follow_up, patient.visits) == (0.6, 80, 4)


def test_the_figure_that_is_shown_decides(save):
    first, later = read_vhit(save("a.xml", (0, 0.534, 1), (70, 0.697, 0.9)), confirmed=True).tests
    assert first.prognosis.severity == "severe"
    assert "0.53 to 0.70 (+0.17), which reaches" in later.change.summary
    assert later.verdict.pattern == "no_significant_loss"


@pytest.mark.parametrize(
    ("column", "values", "days"),
    [
        ("date", ("2031-03-01 09:00", "2031-05-10 10:00"), 70),
        ("Date", ("01.03.2031", "10.05.2031"), 70),
        ("date", ("3/1/2031", "5/20/2031"), 80),
        ("date", ("1 Mar 2031", "10 May 2031"), 70),
        ("day", (3, 73), 70),
        ("date", ("3/1/2031", "5/10/2031"), None),
    ],
)
def test_a_table_pairs_by_its_patient_and_date(tmp_path, column, values, days):
    table = pd.read_csv(io.StringIO(trace_table())).assign(patient="Quimby")
    visits = [table.assign(recording=at, **{column: x}) for at, x in enumerate(values)]
    run = read_vhit(pd.concat(visits[::-1]), out=tmp_path)
    assert run.patients[0].days_to_follow_up == days
    assert ("not paired" in " ".join(run.tests[0].cautions)) == (days is None)
    assert not [file for file in tmp_path.iterdir() if "quimby" in file.read_text().lower()]


def test_a_folder_becomes_a_study_in_two_commands(run, tmp_path):
    files, gains = cohort()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for _ in range(2):  # the second run finds the first one's tables in the folder
        assert "Not read" not in run("vhit", tmp_path, "--out", tmp_path / "out").stderr
    table = tmp_path / "out" / "vhit-patients.csv"
    patients = pd.read_csv(table)
    assert patients[["gain", "follow_up_gain"]].to_numpy().tolist() == gains
    assert patients.affected_side.tolist() == ["left", "right"] * 15
    assert (patients.overt_share == 1).all() and (patients.days_to_follow_up == 70).all()
    tests = pd.read_csv(tmp_path / "out" / "vhit-tests.csv").query("visit == 'follow_up'")
    assert tests.affected_gain.tolist() == [after for _, after in gains]
    report = (tmp_path / "out" / "report.html").read_text()
    assert f"{gains[0][1] - gains[0][0]:+.2f}" in report and "2031" not in report

    options = "--gain", "gain", "--follow-up", "follow_up_gain", "--resamples", 100, "--json"
    study = run(
        "fit",
        "recovery",
        table,
        *options,
        "--time",
        "days_to_follow_up",
        "--out",
        tmp_path / "study",
    )
    assert json.loads(study.stdout)["patients"] == 30


def test_a_folder_and_its_onsets_become_a_course_over_visits(run, tmp_path):
    files, gains = cohort()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    onsets = pd.DataFrame(
        {
            "file": [f"p{number:02}-start" for number in range(29)],
            "onset": [FIRST_DAY + timedelta(number - 3) for number in range(29)],
            "name": [f"Quimby {letter}x" for letter in string.ascii_letters[:29]],
            "steroids": ["yes", "no", "no"] * 9 + ["yes", "no"],
        }
    )
    onsets.to_csv(tmp_path / "onsets.csv", index=False)
    options = "--onsets", tmp_path / "onsets.csv", "--out", tmp_path / "out"
    assert "Not read" not in run("vhit", tmp_path, *options).stderr
    table = tmp_path / "out/vhit-visits.csv"
    assert not re.search("Quimby|2031", table.read_text())
    visits = pd.read_csv(table)
    assert visits.gain.to_numpy().reshape(-1, 2).tolist() == gains
    assert visits.day.fillna(-1).tolist() == [3, 73] * 29 + [-1, -1]
    results = fit_trajectory(table, "day", "gain", id="patient", treatment="steroids").results
    assert (results.at, results.arms) == (73, {"no steroids": 19, "steroids": 10})


def test_two_tests_of_one_day_say_why_they_show_no_change(save):
    first, second = read_vhit(save("a.xml", ACUTE, (400, 0.45, 0.96))).tests
    assert second.change is None and "same day" in second.cautions[-1]
    assert "same day" not in " ".join(first.cautions)


def test_both_ears_of_a_two_sided_loss_are_followed(save):
    (patient,) = read_vhit(save("a.xml", (0, 0.3, 0.2), (70, 0.35, 0.4))).patients
    assert [figures for _, _, figures in patient_lines([patient])] == [
        ["Right", "0.20", "0.40", "+0.20", "70"],
        ["Left", "0.30", "0.35", "+0.05", "70"],
    ]


@pytest.mark.parametrize(("ours", "devices"), [(0.70, 0.69), (0.69, 0.70)])
def test_gains_on_both_sides_of_the_cut_off_give_one_answer(save, ours, devices):
    path = save("a.xml", (0, 0.4, 0.9), (70, ours, 0.9))
    path.write_text(path.read_text().replace(f">{ours * 1e4:.0f}<", f">{devices * 1e4:.0f}<"))
    run = read_vhit(path)
    later, has_recovered = run.tests[1], devices >= 0.7
    assert round(later.sides.left.gain, 2) == ours
    assert later.change.left.follow_up == run.patients[0].follow_up.gain == devices
    assert ("reaches" in later.change.summary) == has_recovered
    assert (later.verdict.pattern == "no_significant_loss") == has_recovered
    assert "would read as" not in " ".join(later.cautions)


def test_a_follow_up_from_another_record_is_flagged_where_the_pair_is(save, tmp_path):
    first, later = save("a.xml", ACUTE), save("b.xml", RECOVERED, patient=2)
    read_vhit(first, follow_up=later, out=tmp_path / "out")
    for name in ("vhit-patients.csv", "vhit-visits.csv"):
        assert (pd.read_csv(tmp_path / "out" / name).records_differ == "yes").all()
    assert "DIFFERENT PATIENT RECORDS" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("name", ["Quimby, Ann.csv", "quimby.xml", "quimby/P01.xml", "王小明.txt"])
def test_a_refused_file_never_shows_what_could_be_a_name(run, save, tmp_path, name):
    save("a.xml", ACUTE)
    (tmp_path / "quimby").mkdir()
    for each in (name, "P017 follow-up.xml"):
        (tmp_path / each).write_text("<cut")
    said = run("vhit", tmp_path, "--out", tmp_path / "out").stderr
    written = "".join(file.read_text() for file in (tmp_path / "out").iterdir())
    assert not re.search("quimby|王", said + written, re.I) and "P017 follow-up.xml" in said


@pytest.mark.parametrize("name", ["report.html", "vhit-tests.csv", "vhit-patients.csv"])
def test_only_an_earlier_run_is_replaced_unless_forced(run, save, tmp_path, name):
    out = tmp_path / "out"
    run("vhit", save("a.xml", (0, None, None)), "--out", out)
    run("vhit", save("b.xml", (0, None, None)), "--out", out)
    edited = "dhi," + (out / name).read_text()
    (out / name).write_text(edited)
    refused = run("vhit", tmp_path / "a.xml", "--out", out, status=2)
    assert "--force" in refused.stderr and not refused.stdout
    assert (out / name).read_text() == edited
    run("vhit", tmp_path / "a.xml", "--out", out, "--force")
    assert (out / name).read_text() != edited


@pytest.mark.parametrize("out", [".", "results"])
def test_a_runs_own_tables_are_skipped_by_name_in_a_folder(save, tmp_path, out):
    first = read_vhit(save("a.xml", ACUTE, RECOVERED), out=tmp_path / out)
    tables = sorted((tmp_path / out).glob("*.csv"))
    assert len(tables) == 3
    tables[0].write_text("dhi," + tables[0].read_text())  # edited, so its header is not ours
    assert read_vhit(tmp_path) == first
    tables[1].rename(tmp_path / "copy.csv")
    assert [failure.file for failure in read_vhit(tmp_path).failures] == ["copy.csv"]


def onsets_of(*onsets, **columns):
    return pd.DataFrame(
        {"file": [f"{at}.xml" for at in range(len(onsets))], "onset": onsets, **columns}
    )


@pytest.mark.parametrize("onset", ["2031-02-25", "25-02-2031", "02-25-2031", "2/25/31", 47904])
def test_an_onset_may_be_written_in_any_form_with_one_reading(save, onset):
    (patient,) = read_vhit(save("0.xml", (0, 0.4, 0.96)), onsets=onsets_of(onset)).patients
    assert patient.course[0].day == 4


@pytest.mark.parametrize("onset", [4, 2031, "01-02-2031", "25/02/28"])
def test_an_onset_that_is_no_date_or_has_two_readings_is_refused(save, onset):
    with pytest.raises(InputError, match="2024-03-28"):
        read_vhit(save("0.xml", (0, 0.4, 0.96)), onsets=onsets_of(onset))


@pytest.mark.parametrize("cell", ["about 70.5", "#DIV/0!"])
def test_an_unreadable_number_beside_an_onset_is_not_copied_as_a_blank(save, cell):
    onsets = onsets_of(*["2031-02-25"] * 8, weight=[cell, *map(str, range(61, 68))])
    with pytest.raises(InputError, match=r"weight .* row 1\b"):
        read_vhit(save("0.xml", (0, 0.4, 0.96)), onsets=onsets)


def test_an_onset_finds_a_file_whose_accents_are_stored_apart(save):
    onsets = onsets_of("2031-02-25", file=["contr\u00f4le.xml"])
    (patient,) = read_vhit(save("contro\u0302le.xml", (0, 0.4, 0.96)), onsets=onsets).patients
    assert patient.course[0].day == 4
