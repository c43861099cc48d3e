"""The frame reader: each column gets its right reading, or an error that names it."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from kqpath import KernelQuantileRegressor
from kqpath.frames import Schema, read_table

FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
NAN = np.nan
AMOUNTS = np.arange(30) * 1.25 - 4
DAYS = np.datetime64("2021-03-01") + np.arange(30)
SECONDS = DAYS.astype("M8[s]").astype(float)


def read(X, new=None, weights=None):
    """The schema of X, and the first column's codes in the new rows."""
    table = read_table(X)
    schema = Schema.of(table, np.ones(len(table.values)) if weights is None else weights)
    return schema, schema.codes(table if new is None else read_table(new))[:, 0]


def column(values):
    return pd.DataFrame({"c": values})


def test_levels_are_all_those_on_rows_of_positive_weight():
    names = [f"row {index:03}" for index in range(500)]
    weights = np.arange(500) % 100
    schema, codes = read(column(names), column(["row 001", "row 100", None, "row 499"]), weights)
    assert schema.levels == [tuple(np.array(names)[weights > 0])]
    assert_array_equal(codes, [0, 495, NAN, 494])


@FRAMES
@pytest.mark.parametrize("marker", [None, "?", " N/A", ""])
@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [("number", AMOUNTS, AMOUNTS), ("number", np.arange(30), range(30)), ("date", DAYS, SECONDS)],
)
def test_text_that_spells_numbers_or_dates(frame, marker, kind, values, expected):
    text = frame({"c": [*map(str, values), marker]})
    schema, codes = read(text)
    assert schema.kinds == [kind]
    assert_array_equal(codes, [*expected, NAN])
    assert_array_equal(read(text, column(values))[1], expected)
    assert_array_equal(read(column(values), text)[1], [*expected, NAN])


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([*range(20)] * 5 + ["?"], "number"),
        ([*map(str, AMOUNTS)] * 5, "number"),
        ([*map(str, DAYS)] * 5, "date"),
        ([f"2020-{month:02}" for month in range(1, 13)], "date"),
        ([*map(str, range(20))] * 5, "factor"),
        (["1", "2", "3", "?"] * 5, "factor"),
        ([f"{code:05}" for code in range(30)], "factor"),
        ([*map(str, AMOUNTS), "V57"] * 5, "factor"),
        ([f"10.0.1.{host}" for host in range(30)], "factor"),
        (pd.Categorical(AMOUNTS), "factor"),
    ],
)
def test_codes_are_told_from_measurements(values, kind):
    assert read(column(values))[0].kinds == [kind]


@FRAMES
@pytest.mark.parametrize(
    "values",
    [
        [*map(str, AMOUNTS), "<0.5"],
        [f"${amount:,}" for amount in range(900, 1200, 10)],
        [f"{amount},5" for amount in range(30)],
        [f"{day}/03/2021" for day in range(1, 31)] * 3,
        [f"Mar {day}, 2021" for day in range(1, 31)],
        [*map(str, DAYS), "2021-02-30"],
    ],
)
def test_measurements_that_cannot_be_read_are_refused(frame, values):
    with pytest.raises(ValueError, match=r"'c'.*looks like.*cannot be read"):
        read(frame({"c": values}))


@pytest.mark.parametrize(
    ("fitted", "new"),
    [
        (pd.cut([1, 2, NAN], [0, 1, 2]), pd.cut([1, 2], [0, 1, 2])),
        (pd.cut([1, 2], [0, 1, 2]), pd.cut([1, 2, NAN], [0.0, 1.0, 2.0])),
        (pd.Categorical(DAYS[:2].astype("M8[ns]")), pd.Categorical(DAYS[:2].astype("M8[s]"))),
        (pd.Categorical(DAYS[:2].astype("M8[ms]")), DAYS[:2].astype("M8[ns]")),
        (pd.Categorical(DAYS[:2].tolist()), pd.Categorical(DAYS[:2].astype("M8[ns]"))),
        (pd.Categorical(np.array([0, 10**9], "m8[ns]")), np.array([0, 1], "m8[s]")),
        (pd.Categorical([1, 2]), ["1.0", "2.0"]),
        (["1.0", "2.0"] * 3, [1, 2]),
        (["01", "02"] * 3, [1.0, 2.0]),
        (pd.Categorical([False, True]), [0, 1]),
    ],
)
def test_a_level_is_known_in_another_spelling(fitted, new):
    assert_array_equal(read(column(fitted), column(new))[1][:2], [0, 1])


def test_spellings_that_fit_told_apart_stay_apart():
    assert_array_equal(read(column(["01", "1"] * 3), column(["1", "01", "1.0"]))[1], [1, 0, 2])


@pytest.mark.parametrize("zone", ["Europe/Oslo", "dateutil/America/New_York", "-03:30", "UTC"])
@pytest.mark.parametrize(
    "frame",
    [
        lambda frame: frame,
        lambda frame: frame.astype(object),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        pa.table,
    ],
)
def test_zoned_times_are_read_on_the_clock_that_fit_saw(zone, frame):
    times = pd.date_range("2021-03-10", "2021-11-10", freq="7h", tz="UTC").tz_convert(zone)
    naive = times.tz_localize(None)
    clock = naive.to_numpy().astype("M8[s]").astype(float)
    elsewhere = pl.DataFrame(pa.table(column(times.tz_convert("Asia/Tokyo"))))
    for new in (None, column(naive), elsewhere):
        assert_array_equal(read(frame(column(times)), new)[1], clock)


@pytest.mark.parametrize("fitted", [slice(24), slice(None)], ids=["summer", "both"])
def test_text_with_offsets_is_read_on_its_written_clock(fitted):
    times = pd.date_range("2021-10-30", periods=72, freq="h", tz="Europe/Oslo")
    text, clock = times.map(pd.Timestamp.isoformat), times.tz_localize(None)
    expected = clock.to_numpy().astype("M8[s]").astype(float)
    for rows in (slice(None), slice(-1, None)):
        for new in (text, times, clock):
            assert_array_equal(read(column(text[fitted]), column(new[rows]))[1], expected[rows])


def test_the_last_day_of_the_year_9999_can_have_a_zone():
    clock = np.array(["2021-06-01T12", "9999-12-31T23"], "M8[s]")
    text = [f"{moment}-05:00" for moment in clock]
    zoned = pa.table(
        {"c": pa.array(clock - np.array([2, 1], "m8[h]"), pa.timestamp("s", "Europe/Oslo"))}
    )
    for X in (zoned, column(text)):
        assert_array_equal(read(X)[1], clock.astype(float))


def test_a_zone_that_fit_did_not_see_is_refused():
    times = pd.DatetimeIndex(DAYS)
    assert_array_equal(read(column(times), column(times.tz_localize("UTC")))[1], SECONDS)
    with pytest.raises(ValueError, match="'c' of X had no time zone in fit"):
        read(column(times), column(times.tz_localize("Asia/Tokyo")))


TEXT, NUMBERS = ["b", None, "a", "b"], [1, None, 0, 1]


@pytest.mark.parametrize(
    "values",
    [
        pa.array(TEXT).dictionary_encode(),
        pa.array(TEXT, pa.string_view()),
        pa.array(TEXT, pa.large_string()),
        pa.array([b"b", None, b"a", b"b"]),
        pa.array([None if v is None else decimal.Decimal(v) for v in NUMBERS]),
        pa.array(NUMBERS, pa.uint8()),
        pa.array(NUMBERS, pa.duration("s")),
        pa.array(NUMBERS, pa.timestamp("s")),
        pa.array(NUMBERS, pa.time32("s")),
        pa.array([True, None, False, True]),
        pa.array([1000, None, 0, 1000], pa.timestamp("ms", "UTC")),
    ],
    ids=lambda values: str(values.type),
)
@pytest.mark.parametrize(
    "frame", [pa.table, pl.DataFrame, lambda table: table.to_pandas(types_mapper=pd.ArrowDtype)]
)
def test_arrow_types(frame, values):
    assert_array_equal(read(frame(pa.table({"c": values})))[1], [1, NAN, 0, 1])


@pytest.mark.parametrize(
    "X",
    [
        pl.DataFrame({"c": NUMBERS}, {"c": pl.Int128}),
        pl.DataFrame({"c": TEXT}, {"c": pl.Categorical}),
        pl.DataFrame({"c": ["a", None, "z", "a"]}, {"c": pl.Enum(["z", "unused", "a"])}),
        column(pd.Series(TEXT, dtype=pd.ArrowDtype(pa.string())).astype("category")),
        column(pd.Series(NUMBERS, dtype="Int64")),
        column(pd.arrays.SparseArray([1, NAN, 0, 1])),
    ],
)
def test_other_types(X):
    assert_array_equal(read(X)[1], [1, NAN, 0, 1])


@FRAMES
def test_calendar_dates(frame):
    dates = [datetime.date(1970, 1, 2), None]
    assert_array_equal(read(frame({"c": dates}))[1], [86_400, NAN])


@pytest.mark.parametrize(
    "X",
    [
        pl.DataFrame({"c": [{"a": 1}, {"a": 2}]}),
        pl.DataFrame({"c": [[1], [2]]}, {"c": pl.Array(pl.Int64, 1)}),
        pa.table({"c": [{"a": 1}, {"a": 2}]}),
        pa.table({"c": [[1, 2], [3]]}),
        column([1j, 2j]),
        column(["a", ["b"]]),
        column([np.ones(2), np.ones(2)]),
    ],
)
def test_nested_and_complex_columns_are_refused_by_name(X):
    with pytest.raises(TypeError, match="column 'c' of X must hold numbers, text or dates"):
        read(X)


def test_a_column_without_values_may_come_back_as_anything():
    assert_array_equal(read(column([None, None]), column(["a"]))[1], [NAN])


def test_a_record_batch_keeps_its_names():
    batch = pa.record_batch({"dose": AMOUNTS, "age": np.cos(AMOUNTS)})
    model = KernelQuantileRegressor(terms="linear", s=1.0, linear=["dose"]).fit(batch, 2 * AMOUNTS)
    assert model.coef_ == {"dose": pytest.approx(2)}
    with pytest.raises(ValueError, match="same order"):
        model.predict(batch.select(["age", "dose"]))


def test_names_of_mixed_types_are_refused_before_anything_else():
    with pytest.raises(TypeError, match="name of column 7 of X is not text"):
        KernelQuantileRegressor().fit(pd.DataFrame({"a": AMOUNTS, 7: AMOUNTS}), None)
