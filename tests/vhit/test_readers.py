import io
import re

import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from cupula import InputError, read_vhit
from cupula.simulate.impulses import trace_table
from cupula.vhit.read import Source, analyse_sources
from cupula.vhit.read.table_columns import UNNAMED
from cupula.vhit.recording import Reading

TABLE = pd.read_csv(io.StringIO(trace_table()))


def sides(source, **options):
    return [test.sides for test in read_vhit(source, **options).tests]


@pytest.mark.parametrize(
    "replacements",
    [
        # HITCal 1eedf80: a device update moved the fields that it had read by position.
        [("<Gain>", "<Novel><Gain>1</Gain></Novel><Gain>")],
        [("ICSSuiteDBPMRDataSet", "PMRExportDataSet"), ("HITest>", "VW_HITest>"),
         ("HIImpulse>", "VW_HIImpulse>")],
        [(' xmlns="http://tempuri.org/ICSSuiteDBPMRDataSet.xsd"', "")],
        [(",", "."), (";", ",")],
        [("<ListSeparator>;</ListSeparator>", "")],
        [("<?xml", "\ufeff<?xml"), ("\n", "\r\n")],
    ],
)  # fmt: skip
def test_other_spellings_of_an_export_read_alike(real, edited, replacements):
    assert sides(edited("normal", *replacements)) == sides(real / "ics-normal.xml")


def test_deleted_impulses_and_tests_are_left_out(real, tmp_path):
    (shimp,) = sides(real / "ics-shimp.xml")
    assert (len(shimp.left.impulses), len(shimp.right.impulses)) == (8, 9)
    assert shimp.left.impulses[0].id == "14055"
    text = (real / "ics-bilateral-loss.xml").read_text()
    (tmp_path / "a.xml").write_text(text.replace("<IsDeleted>false", "<IsDeleted>true", 1))
    assert sides(tmp_path / "a.xml") == sides(real / "ics-bilateral-loss.xml")[1:]


def test_a_test_without_impulses_has_no_verdict(edited):
    path = edited("normal", ("<IsImpulseDeleted>false", "<IsImpulseDeleted>true"))
    (test,) = read_vhit(path, out=path.parent / "out").tests
    assert test.verdict.pattern is test.sides.left.device_gain is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"<html><body/></html>", "no ICS Impulse head impulse test"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><a><HITest>&b;</HITest></a>', "entities"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'.encode("utf-16"), "entities"),
        (b"<TestUID>1</TestUID><TestGUID>", "raw text export"),
        (b"Name,A,B\nTest Date,1/1/2020\nTest Type,Head Impulse Lateral\n", "CSV export.*as XML"),
        (b"%PDF-1.4\n\x00\xff", "neither an ICS Impulse XML export nor a trace table"),
        (b"recording,impulse,time_ms,head_velocity\n1,1,0,0\n", "no column named eye_velocity"),
    ],
)
def test_foreign_files_are_refused_by_name(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_vhit(tmp_path / "file")


def test_real_files_that_cannot_be_read(real, edited, tmp_path):
    with pytest.raises(InputError, match=r"CSV export, and of a VVOR.*as XML"):
        read_vhit(real / "ics-vvor-not-impulses.csv")
    (tmp_path / "cut.xml").write_bytes((real / "ics-normal.xml").read_bytes()[:100_000])
    with pytest.raises(InputError, match=r"cut\.xml: The XML is cut short"):
        read_vhit(tmp_path / "cut.xml")
    with pytest.raises(InputError, match="which side"):
        read_vhit(edited("normal", ("IsDirectionLeft", "Direction")))
    with pytest.raises(InputError, match="not all numbers"):
        read_vhit(edited("normal", ("<EyeVelocitySamples>", "<EyeVelocitySamples>x;")))


@pytest.mark.parametrize("damage", ["", "1;2", r"1;\2", r"x\2"])
@pytest.mark.parametrize("trace", ["Head", "Eye"])
def test_one_damaged_trace_is_named_and_the_rest_are_read(real, tmp_path, trace, damage):
    text = (real / "ics-normal.xml").read_text()
    text = re.sub(f"(<{trace}VelocitySamples>)([^<]*)", rf"\g<1>{damage}", text, count=1)
    (tmp_path / "a.xml").write_text(text)
    (test,) = read_vhit(tmp_path / "a.xml").tests
    unused = {i.id: i.reason for _, side in test.sides.items() for i in side.impulses if i.reason}
    assert unused == {"4731": "incomplete"} and "impulse 4731" in test.cautions[0]
    assert (test.sides.left.gain, test.sides.right.gain) == pytest.approx((0.949, 1.008), abs=0.03)


@given(st.integers(80_000, 140_000), st.sampled_from([0, 1]))
def test_a_table_that_breaks_off_is_named_and_the_rest_is_read(length, quoting):
    text = TABLE.to_csv(index=False, quoting=quoting)[:length]
    ((test, recording),) = next(analyse_sources([Source("cut.csv", text.encode())], Reading()))
    rows = len(text.splitlines()) - 1
    assume(rows % 175)  # a cut between two impulses leaves no trace
    assert "breaks off" in test.cautions[0]
    assert len(recording.ids) == rows // 175


def test_one_damaged_cell_is_named_and_the_rest_are_read(simulated):
    table = pd.read_csv(simulated, dtype=str)
    table.loc[48, "eye_velocity"] = "12.3.4"
    (test,) = read_vhit(table).tests
    assert "row 49" in test.cautions[0] and test.verdict.affected_side == "left"


def test_simulated_table_gives_back_what_was_put_in(simulated):
    (test,) = read_vhit(simulated).tests
    assert test.simulated and test.verdict.affected_side == "left"
    assert (test.sides.left.gain, test.sides.right.gain) == pytest.approx((0.45, 0.94), abs=0.03)
    unused = {i.id: i.reason for _, side in test.sides.items() for i in side.impulses if i.reason}
    assert unused == {"4": "too_slow", "9": "blink"}


def signed(table):
    sign = table.side.map({"left": -1, "right": 1})
    return table.assign(
        head_velocity=sign * table.head_velocity, eye_velocity=sign * table.eye_velocity
    )


@pytest.mark.parametrize(
    "change",
    [
        signed,
        lambda table: signed(table).drop(columns="side"),
        lambda table: signed(table).assign(side=None),
        lambda table: table.assign(canal=table.side + " lateral").drop(columns="side"),
        lambda table: table.assign(eye_velocity=-table.eye_velocity),
        lambda table: table.assign(side=table.side.str[0].str.upper()).rename(columns=str.title),
        lambda table: table.sort_values("time_ms", ascending=False, kind="stable"),
    ],
)
def test_every_convention_of_a_table_reads_alike(simulated, change):
    assert sides(change(pd.read_csv(simulated))) == sides(simulated)


def test_a_european_spreadsheet_reads_alike(simulated, tmp_path):
    text = simulated.read_text().replace(",", ";").replace(".", ",")
    (tmp_path / "eu.csv").write_text(f"Clinic export\n\n{text}\n;;;;;;\n", encoding="utf-16")
    assert sides(tmp_path / "eu.csv") == sides(simulated)


def test_a_total_loss_is_oriented_by_its_saccades(simulated):
    table = pd.read_csv(simulated).query("side == 'left'")
    lost = table.assign(eye_velocity=table.eye_velocity - 0.45 * table.head_velocity)
    (overlaid,) = sides(lost)
    assert [overlaid] == sides(lost.assign(eye_velocity=-lost.eye_velocity))
    assert overlaid.left.overt.share == 1


def test_peaks_are_on_the_files_own_clock(simulated):
    table = pd.read_csv(simulated)
    (plain,), (late,) = sides(table), sides(table.assign(time_ms=table.time_ms + 60_000))
    before, after = (each.left.impulses[0].saccades[0] for each in (plain, late))
    assert (after.peak_ms - before.peak_ms, after.latency_ms) == (60_000, before.latency_ms)


def test_dropped_frames_and_uneven_lengths_change_little(simulated):
    table = pd.read_csv(simulated)
    ragged = table[(table.index % 13 > 0) & (table.time_ms < 700 - 8 * table.impulse)]
    (whole,), (thinned,) = sides(table), sides(ragged)
    assert thinned.left.usable == whole.left.usable
    assert thinned.left.gain == pytest.approx(whole.left.gain, abs=0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(time_ms=table.time_ms / 1000), "must be in milliseconds"),
        (lambda table: table.assign(impulse=1), "times repeat"),
        (lambda table: table.assign(side="up"), "side must be left or right"),
        (lambda table: table.assign(paradigm="other"), "HIMP or SHIMP"),
        (lambda table: table.assign(eye_velocity="fast"), "eye_velocity is not plainly a number"),
        (lambda table: table.assign(impulse=table.index % 1500)[:1500], "one row"),
        (lambda table: table[:0], "no samples"),
    ],
)
def test_a_doubtful_table_is_refused(simulated, change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_vhit(change(pd.read_csv(simulated)))


def test_the_options_that_messages_advise_work(run, simulated, tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as workbook:
        for name in ("first", "second"):
            pd.read_csv(simulated, nrows=350).to_excel(workbook, sheet_name=name, index=False)
    assert "--sheet" in run("vhit", tmp_path / "two.xlsx", status=2).stderr
    assert "SIM00001" in run("vhit", tmp_path / "two.xlsx", "--sheet", "second").stdout
    simulated.write_text(simulated.read_text().replace("SIM00001", "검사1"), encoding="cp949")
    assert "검사1" in run("vhit", simulated, "--encoding", "cp949").stdout


def test_a_stray_label_is_refused_by_its_row():
    table = TABLE.assign(recording=TABLE.recording.mask(TABLE.index == 10, "stray"))
    with pytest.raises(InputError, match=r"row 11\b"):
        read_vhit(table)


def test_a_patient_named_in_only_some_rows_gives_a_caution():
    table = TABLE.assign(patient=TABLE.side.where(TABLE.index == 0))
    assert read_vhit(table).tests[0].cautions == (UNNAMED,)
