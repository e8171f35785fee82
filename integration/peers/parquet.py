"""Checks Tranche's Parquet against pyarrow and DuckDB, in both directions. Run it with scripts/peers.

    parquet.py TRANCHE [FILE...]     also loads each FILE, and compares it with what pyarrow reads
    parquet.py --fixtures FOLDER     writes the files that the Go tests read
"""
import datetime as dt
import json
import math
import os
import struct
import subprocess
import sys
import tempfile
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

UTC = dt.timezone.utc
AWKWARD = ['', ' a\tb"c\\N\r\n', "\\x41", "Zoë 🙂"]


def every_type():
    """Four values of each type, and then NULL."""
    def column(kind, *values):
        return pa.array([*values, None], kind)

    def extremes(kind):
        bits = kind.bit_width
        signed = pa.types.is_signed_integer(kind)
        return column(kind, -(1 << bits - 1) if signed else 0, (1 << bits - signed) - 1, 1, 7)

    moments = [dt.datetime(1969, 12, 31, 23, 59, 59, 999000), dt.datetime(2026, 3, 29, 2, 30), dt.datetime(1700, 1, 1), dt.datetime(2262, 1, 1)]
    point = pa.struct([("x", pa.float64()), ("tags", pa.list_(pa.string()))])
    return pa.table({
        **{str(kind): extremes(kind) for kind in (pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64())},
        "flag": column(pa.bool_(), True, False, True, True),
        "half": column(pa.float16(), 0.5, -65504.0, 0.25, 0.0),
        "single": column(pa.float32(), 1.5, -3.4028234663852886e38, math.inf, 1.401298464324817e-45),
        "double": column(pa.float64(), 1.234, math.nan, -math.inf, 5e-324),
        "small": column(pa.decimal128(5, 3), *map(Decimal, ["1.234", "-0.001", "0", "-99.999"])),
        "medium": column(pa.decimal128(18, 2), *map(Decimal, ["9999999999999999.99", "-1", "0.1", "-9999999999999999.99"])),
        "large": column(pa.decimal128(38, 10), *map(Decimal, ["9" * 28 + "." + "9" * 10, "-" + "9" * 28, "-0.0000000001", "922337203.6854775808"])),
        "huge": column(pa.decimal256(76, 0), *map(Decimal, ["9" * 76, "-" + "9" * 76, "0", "-9223372036854775809"])),
        "day": column(pa.date32(), dt.date(1, 1, 1), dt.date(9999, 12, 31), dt.date(1969, 12, 31), dt.date(2024, 2, 29)),
        "clock_ms": column(pa.time32("ms"), dt.time(0), dt.time(23, 59, 59, 999000), dt.time(1, 2, 3), dt.time(0, 0, 10, 100000)),
        "clock_ns": column(pa.time64("ns"), dt.time(0), dt.time(23, 59, 59, 999999), dt.time(1, 2, 3), dt.time(12)),
        **{f"local_{unit}": column(pa.timestamp(unit), *moments) for unit in ("ms", "us", "ns")},
        "instant": column(pa.timestamp("us", "Asia/Kolkata"), *(m.replace(tzinfo=UTC) for m in moments)),
        "text": column(pa.string(), *AWKWARD),
        "bytes": column(pa.binary(), b"", b"\x00\xff", b"\\x41", b"text"),
        "fixed": column(pa.binary(2), b"ab", b"\x00\x00", b"\xff\t", b'""'),
        "id": column(pa.uuid(), *(uuid.UUID(int=n).bytes for n in (0, 2**128 - 1, 2**64, 0x0123456789ABCDEF))),
        "document": column(pa.json_(), '{"a": [1, null]}', '"text"', "null", "1.10"),
        "nothing": pa.nulls(5),
        "numbers": column(pa.list_(pa.float64()), [1.234, None], [], [math.nan], [1e300]),
        "words": column(pa.list_(pa.string()), AWKWARD, ["NULL", None], [], ["{,}"]),
        "moments": column(pa.list_(pa.timestamp("us", "UTC")), [m.replace(tzinfo=UTC) for m in moments], [], [None], []),
        "blobs": column(pa.list_(pa.binary()), [b"\x00", b""], [], [None], [b"a"]),
        "matrix": column(pa.list_(pa.list_(pa.int32())), [[1], [2, 3]], [[], None], [], [[None]]),
        "point": column(point, {"x": 1.5, "tags": ["a", "b"]}, {"x": None, "tags": None}, {"x": 0, "tags": []}, {"x": -1, "tags": [None]}),
        "points": column(pa.list_(point), [{"x": 1, "tags": ["a"]}, None, {"x": 2, "tags": []}], [], [None], []),
        "by_name": column(pa.map_(pa.string(), pa.list_(pa.int64())), [("a", [1, 2]), ('"', None)], [], [("", [])], [("z", [None])]),
        "by_number": column(pa.map_(pa.int32(), pa.string()), [(1, "a"), (-2, None)], [], [(0, "")], []),
    })


def layouts(table):
    """The ways in which a writer may store the same rows."""
    def of(*checks):
        return [field.name for field in table.schema if any(check(field.type) for check in checks)]

    def encoded(**names):
        return {"use_dictionary": False, "column_encoding": {name: encoding for encoding, these in names.items() for name in these}}

    return {
        "snappy": {},
        "gzip-v2": {"compression": "gzip", "data_page_version": "2.0", "use_dictionary": False, "write_page_checksum": True},
        "zstd-delta": {"compression": "zstd", "store_decimal_as_integer": True, **encoded(
            DELTA_BINARY_PACKED=of(pa.types.is_integer, pa.types.is_temporal), DELTA_BYTE_ARRAY=["text", "fixed"], DELTA_LENGTH_BYTE_ARRAY=["bytes"])},
        "brotli-split": {"compression": "brotli", **encoded(BYTE_STREAM_SPLIT=of(pa.types.is_floating, pa.types.is_integer) + ["fixed"], RLE=["flag"])},
        "lz4-int96": {"compression": "lz4", "use_deprecated_int96_timestamps": True, "use_compliant_nested_type": False},
        "none-small": {"compression": "none", "row_group_size": 1000, "data_page_size": 64, "write_batch_size": 3, "write_page_index": True},
    }


def write(table, path, **options):
    pq.write_table(table, path, **options)
    return path


DUCKDB_ROWS = """
    SELECT * FROM (VALUES
        (1, DATE 'infinity', TIMESTAMP '-infinity', INTERVAL '14 months 3 days 1.5 seconds', 'a'::ENUM('a', 'b'), {'n': 1, 'deep': {'tags': ['x', NULL]}}::VARIANT),
        (2, DATE '0044-03-15 (BC)', TIMESTAMP_NS '2026-01-31 10:00:00.123456'::TIMESTAMP, INTERVAL 100 HOUR, 'b', {'n': 'many', 'price': 1.50, 'on': DATE '2026-01-31'}::VARIANT),
        (3, NULL, NULL, NULL, NULL, [1.5::DOUBLE::VARIANT, true::VARIANT, repeat('x', 70)::VARIANT]::VARIANT),
        (4, NULL, NULL, NULL, NULL, NULL)
    ) AS t (id, day, moment, span, choice, anything)"""


def write_fixtures(folder):
    table = every_type()
    for name, options in layouts(table).items():
        write(table, folder / f"pyarrow-{name}.parquet", store_schema=False, write_statistics=False, **options)
    duckdb.sql(f"COPY ({DUCKDB_ROWS}) TO '{folder / 'duckdb.parquet'}'")
    names = pa.array([b"Ann", "Zoë, Jr".encode(), b"\xff", b'Al "Bo"']).view(pa.string())
    write(pa.table({"id": [1, 2, 9, 3], "name": names, "city": ["Oslo", None, "Rome", "Lima"]}), folder / "sample.parquet", store_schema=False)


def plain(value, kind):
    """Makes a value of pyarrow's, or of Tranche's JSON, comparable with the other."""
    types = pa.types
    if isinstance(kind, pa.JsonType):
        return value
    if value is None:
        return None
    if types.is_map(kind):
        pairs = value.items() if isinstance(value, dict) else value
        return {str(key): plain(item, kind.item_type) for key, item in pairs}
    if types.is_list(kind):
        return [plain(item, kind.value_type) for item in value]
    if types.is_struct(kind):
        return {field.name: plain(value[field.name], field.type) for field in kind}
    if types.is_floating(kind):
        return "NaN" if math.isnan(float(value)) else struct.pack("d" if types.is_float64(kind) else "f", float(value))
    if types.is_temporal(kind):
        parsed = type(pa.scalar(0, kind).as_py()).fromisoformat(value) if isinstance(value, str) else value
        return parsed.replace(tzinfo=parsed.tzinfo or UTC) if isinstance(parsed, dt.datetime) else parsed
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    return str(value) if isinstance(value, uuid.UUID) else value


class Tranche:
    def __init__(self, program, folder):
        self.program, self.folder = program, folder
        self.db = os.environ["TRANCHE_TEST_POSTGRES"]
        self.tables = 0

    def run(self, *arguments):
        done = subprocess.run([self.program, *map(str, arguments), "--db", self.db], capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stderr

    def load(self, path):
        self.tables += 1
        table = f"peer_{os.getpid()}_{self.tables}"
        self.run("load", path, "--table", table, "--set", "row_number=_line")
        return table

    def export(self, table, extension):
        path = self.folder / f"{table}.{extension}"
        self.run("export", "--from", self.db, "--from-table", table, "--order-key", "row_number", "--out", path)
        return path

    def rows(self, table):
        with self.export(table, "jsonl").open(newline="\n") as lines:
            return [json.loads(line, parse_float=Decimal) for line in lines]


def compare(what, want, got):
    """got has a dict for each row of want, with the columns in the same order."""
    assert len(got) == want.num_rows, f"{what}: {len(got)} rows, not {want.num_rows}"
    for position, (field, column) in enumerate(zip(want.schema, want.columns)):
        for number, (expected, row) in enumerate(zip(column.to_pylist(), got), 1):
            found = list(row.values())[position]
            if isinstance(field.type, pa.JsonType) and expected is not None:
                expected = json.loads(expected, parse_float=Decimal)
            assert plain(found, field.type) == plain(expected, field.type), f"{what}, row {number}, {field.name}: {found!r}, not {expected!r}"
    print("same:", what)


def check_reading(tranche, path, want=None):
    want = want or pq.read_table(path, coerce_int96_timestamp_unit="us")
    compare(path.name, want, tranche.rows(tranche.load(path)))


def check_writing(tranche, source, want):
    """What was nested, apart from lists, comes back as JSON, and a decimal of over 38 digits as text."""
    path = tranche.export(tranche.load(source), "parquet")
    by_duckdb = duckdb.connect(config={"autoinstall_known_extensions": False}).sql(f"SELECT * FROM '{path}'")
    as_json = [name for name, kind in zip(by_duckdb.columns, by_duckdb.types) if str(kind) == "JSON"]
    as_text = [name for name, kind in zip(by_duckdb.columns, by_duckdb.types) if str(kind) == "VARCHAR"]
    assert as_json == ["document", "matrix", "point", "points", "by_name", "by_number"], as_json
    assert as_text == ["huge", "text", "nothing"], as_text
    for reader, table in ("pyarrow", pq.read_table(path)), ("DuckDB", by_duckdb.to_arrow_table()):
        rows = table.to_pylist()
        for row in rows:
            row.update({name: row[name] and json.loads(row[name], parse_float=Decimal) for name in as_json}, huge=row["huge"] and Decimal(row["huge"]))
        compare(f"an export, as {reader} reads it", want, rows)


def main(program, *others):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        tranche = Tranche(program, folder)
        table = pa.concat_tables([every_type()] * 500).combine_chunks()
        for name, options in layouts(table).items():
            check_reading(tranche, write(table, folder / f"{name}.parquet", **options), table)
        check_writing(tranche, folder / "snappy.parquet", table)
        for other in others:
            check_reading(tranche, Path(other))


if __name__ == "__main__":
    if sys.argv[1] == "--fixtures":
        write_fixtures(Path(sys.argv[2]))
    else:
        main(*sys.argv[1:])
