import bz2
import gzip
import json
import lzma
import uuid
import zipfile

import fsspec
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dist_kbp import InputError
from dist_kbp.corpus.documents import LONGEST_DOCUMENT, Document, Fields, read_date, to_document
from dist_kbp.corpus.inputs import list_files
from dist_kbp.corpus.shards import layout_of, plan_shards
from dist_kbp.storage import full_url
from tests.corpora import plan, read, stories, write_jsonl


def test_a_bad_record_is_rejected_with_its_line_and_its_neighbours_are_read(tmp_path):
    lines = [
        b'{"id": "007", "text": "12"}',
        b'{"id": "cut", "text": "no end',
        b"",
        b"[1, 2]",
        b'{"id": "keys", "story": "x"}',
        b'{"id": "latin", "text": "caf\xe9"}',
        b'{"id": "when", "text": "x", "date": "soon"}',
        b'{"id": "blank", "text": " "}',
        b'{"id": 8, "text": "last", "date": NaN, "other": [1]}',
    ]
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(lines))

    first, *rejects, last = read(tmp_path / "a.jsonl")

    assert [(first.id, first.text), (last.id, last.date)] == [("007", "12"), ("8", None)]
    assert [(reject.line, reject.reason) for reject in rejects] == [
        (2, "not_json"),
        (4, "not_an_object"),
        (5, "no_text"),
        (6, "not_utf8"),
        (7, "bad_date"),
        (8, "no_text"),
    ]
    assert {reject.file for reject in rejects} == {str(tmp_path / "a.jsonl")}
    assert "id, story" in rejects[2].detail


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)])
def test_compression_a_byte_order_mark_and_crlf_change_nothing(tmp_path, suffix, pack):
    plain = write_jsonl(tmp_path / "a.jsonl", stories(40))
    (packed := tmp_path / f"A.JSONL.{suffix}").write_bytes(
        pack(b"\xef\xbb\xbf" + plain.read_bytes().replace(b"\n", b"\r\n"))
    )
    assert [(d.id, d.text, d.line) for d in read(packed, size=900)] == [(d.id, d.text, d.line) for d in read(plain)]


def test_a_truncated_file_gives_what_it_has_and_then_a_reject(tmp_path):
    data = gzip.compress(write_jsonl(tmp_path / "a.jsonl", stories(3000)).read_bytes())
    (tmp_path / "cut.jsonl.gz").write_bytes(data[: len(data) // 2])
    *documents, reject = read(tmp_path / "cut.jsonl.gz", size=20_000)
    assert [document.line for document in documents] == list(range(1, reject.line))
    assert reject.reason == "damaged" and len(documents) > 1000


def test_a_folder_gives_its_text_files_unchanged_and_rejects_other_formats(tmp_path):
    folder = tmp_path / "notes [old]"
    (folder / "sub").mkdir(parents=True)
    (folder / "sub" / "a.txt").write_bytes("Zoë\r\nwas here.".encode())
    (folder / "photo.png").write_bytes(b"\x89PNG")
    (folder / ".hidden").write_text("x")
    (folder / "sub" / "loop").symlink_to(folder)

    reject, document = read(folder)

    assert (document.id, document.text) == ("notes [old]/sub/a.txt", "Zoë\r\nwas here.")
    assert reject.reason == "unknown_format"


def test_files_of_one_name_get_different_ids_and_a_file_named_twice_is_read_once(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "story.txt").write_text(name)
    documents = read(tmp_path / "a/story.txt", tmp_path / "b/story.txt", tmp_path / "*/*.txt")
    assert len({document.id for document in documents}) == len(documents) == 2


def test_a_missing_or_empty_input_is_an_error(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read(tmp_path / "nothing.jsonl")
    with pytest.raises(InputError, match="no files"):
        read(tmp_path)


def test_usual_keys_work_in_any_case_and_a_missing_id_follows_the_text():
    one, other = (
        to_document({"Body": "x", "Title": "t"}, "a", 1, Fields()),
        to_document({"content": "x"}, "b", 9, Fields()),
    )
    assert (one.text, one.title, one.id) == ("x", "t", other.id)


def test_half_a_surrogate_pair_keeps_its_place_and_a_huge_text_is_refused():
    assert to_document({"text": "a\ud83db"}, "a", 1, Fields()).text == "a\ufffdb"
    assert to_document({"text": "a" * (LONGEST_DOCUMENT + 1)}, "a", 1, Fields()).reason == "too_long"


@pytest.mark.parametrize(
    "spelling",
    ["2024-03-14T23:00:00-05:00", "2024/3/14", "March 14, 2024", "14 Mar 2024", "14.03.2024", "3/14/2024", 20240314,
     "Thu, 14 Mar 2024 09:00:00 GMT", 1710374400, 1710374400000, 1710374400000000, 1710374400.5, 20240314.0,
     2024031410, "202403141015", 20240314101500.0, "14-Mar-24"],
)  # fmt: skip
def test_usual_spellings_of_a_documents_date_are_read(spelling):
    assert read_date(spelling) == "2024-03-14"


def test_a_documents_date_is_never_guessed():
    assert [read_date(value) for value in ("2024", "March 2024", "n/a")] == ["2024-XX-XX", "2024-03-XX", None]
    assert [read_date("01/02/2024", order) for order in ("dmy", "mdy")] == ["2024-02-01", "2024-01-02"]
    for spelling, cause in (("01/02/2024", "--date-order"), ("March 14", "no year"), ("2024-13-01", "Cannot read")):
        with pytest.raises(ValueError, match=cause):
            read_date(spelling)


@pytest.mark.parametrize("spelling", ["24-03-25", "240325"])
def test_a_date_that_may_open_with_a_short_year_needs_an_order(spelling):
    with pytest.raises(ValueError, match="2025-03-24 or 2024-03-25"):
        read_date(spelling)
    assert read_date(spelling, "dmy") == read_date("24.03.25") == "2025-03-24" and read_date("31-12-99") == "1999-12-31"


@pytest.mark.parametrize(("milliseconds", "day"), [("-315619200000", "1960-01-01"), ("63072000000", "1972-01-01")])
def test_mongodbs_dates_are_milliseconds_however_early(milliseconds, day):
    assert to_document({"date": {"$date": {"$numberLong": milliseconds}}, "text": "x"}, "a", 1, Fields()).date == day


@pytest.mark.parametrize("turn", [1, -1])
def test_a_file_in_a_folder_can_have_options_of_its_own(tmp_path, turn):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("text\nOne.\n")
    folder = Fields(date_order="mdy", text_column="story")
    inputs = [(str(tmp_path), folder), (str(tmp_path / "b.csv"), Fields(date_order="dmy", id_column="none"))]
    found = [file.fields for file in list_files(dict(inputs[::turn]))]
    assert found == [folder, Fields(date_order="dmy", id_column="none", text_column="story")]


def test_a_short_year_is_past_and_zeros_are_unknown():
    expected = {
        "4 March 68": "1968-03-04",
        2024.0: "2024-XX-XX",
        "2024-03-00": "2024-03-XX",
        "2024-00-00": "2024-XX-XX",
        "0000-00-00 00:00:00": None,
        946684800000: "2000-01-01",
    }
    assert {value: read_date(value) for value in expected} == expected


@pytest.mark.parametrize("day", ["2024-03-14T00:00:00Z", {"$numberLong": "1710374400000"}])
def test_mongodbs_types_are_unwrapped_and_an_empty_key_gives_way_to_the_next(day):
    found = to_document({"_id": {"$oid": "65f0"}, "date": {"$date": day}, "text": "", "body": "x"}, "a", 1, Fields())
    assert (found.id, found.date, found.text) == ("65f0", "2024-03-14", "x")


def test_documents_in_a_wrapper_an_archive_or_zstandard_are_read_or_get_their_remedy(tmp_path):
    assert """jq -c '.["articles"][]'""" in to_document({"articles": [{"text": "x"}]}, "a", 1, Fields()).detail
    with zipfile.ZipFile(tmp_path / "news.zip", "w") as archive:
        archive.writestr("a/b/one.txt", "One.")
        archive.writestr("two.txt", "Two.")
    (reject,) = read(tmp_path / "news.zip")
    assert [document.text for document in read(reject.detail.split("'")[1])] == ["One.", "Two."]
    (tmp_path / "a.jsonl.zst").write_bytes(pa.compress(b'{"text": "One."}', "zstd", asbytes=True))
    (item,) = read(tmp_path / "a.jsonl.zst")
    if "zstd" in fsspec.available_compressions():
        assert item.text == "One."
    else:
        assert item.reason == "missing_package" and item.detail.endswith("pip install backports.zstd")


LINES = st.text().map(lambda text: json.dumps({"text": text}).encode()) | st.binary(max_size=20)


@given(st.lists(LINES, min_size=1, max_size=12), st.integers(1, 200), st.sampled_from(["", ".gz"]))
def test_however_a_file_is_split_each_line_is_read_once(lines, size, suffix):
    url = f"memory://{uuid.uuid4()}.jsonl{suffix}"
    with fsspec.open(url, "wb", compression="infer") as file:
        file.write(b"\n".join(lines))
    whole = read(url)
    assert read(url, size=size) == whole
    assert all(isinstance(item, Document) or item.detail for item in whole)


def test_appending_to_a_file_leaves_its_earlier_shards_alone(tmp_path):
    records = list(stories(60))
    before = plan(write_jsonl(tmp_path / "a.jsonl", records[:50]), size=2000)
    after = plan(write_jsonl(tmp_path / "a.jsonl", records), size=2000)
    assert len(before) > 3 and after[: len(before) - 1] == before[:-1]


@pytest.mark.parametrize("change", ["insert", "delete"])
def test_a_change_in_the_middle_of_a_file_touches_only_the_shards_near_it(tmp_path, change):
    records = list(stories(2000))
    before = {shard.parts[0].key for shard in plan(write_jsonl(tmp_path / "a.jsonl", records), size=8000)}
    touched = []
    for place in range(100, 2000, 100):
        changed = [
            *records[:place],
            *([{"text": "New."}, records[place]] * (change == "insert")),
            *records[place + 1 :],
        ]
        after = plan(write_jsonl(tmp_path / "a.jsonl", changed), size=8000)
        touched.append(sum(shard.parts[0].key not in before for shard in after))
    assert len(before) > 50 and min(touched) == 1 and sum(touched) < 2 * len(touched)


@pytest.fixture
def notes(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    for number in range(0, 1000, 2):
        (folder / f"{number:03}.txt").write_text("A note. " * 20)
    return folder


def test_with_no_earlier_plan_a_removed_file_touches_only_the_shards_near_it(notes):
    before = plan(notes, size=8000)
    (notes / "010.txt").unlink()
    assert len(before) > 20 and 0 < sum(shard not in before for shard in plan(notes, size=8000)) <= 3


def test_new_files_anywhere_leave_the_earlier_shards_alone_and_a_changed_one_redoes_its_own(notes):
    before = plan(notes, size=8000)
    for number in range(1, 1000, 50):
        (notes / f"{number:03}.txt").write_text("New.")
    (notes / "500.txt").write_text("Changed.")
    after = plan(notes, size=8000, earlier=before)
    assert sum(shard not in after for shard in before) == 1
    assert sorted(part.url for shard in after for part in shard.parts) == sorted(map(str, notes.iterdir()))


def test_a_large_file_that_has_not_changed_is_not_read_to_plan_it_again(tmp_path):
    files = list_files({str(write_jsonl(tmp_path / "a.jsonl", stories(60))): Fields()})
    shards = plan_shards(files, 2000)
    (tmp_path / "a.jsonl").unlink()
    assert len(shards) > 3 and plan_shards(files, 2000, json.loads(json.dumps(layout_of(shards)))) == shards


def test_a_chained_url_is_read_through_its_whole_chain(tmp_path):
    with zipfile.ZipFile(tmp_path / "news.zip", "w") as archive:
        archive.writestr("a/one.txt", "One.")
        archive.writestr("a/two.txt", "Two.")
    assert [document.text for document in read(f"zip://a::{tmp_path}/news.zip")] == ["One.", "Two."]
    write_jsonl(tmp_path / "a.jsonl", [{"text": "Three."}])
    assert [document.text for document in read(f"simplecache::file://{tmp_path}/a.jsonl")] == ["Three."]


def test_a_files_url_keeps_its_host_and_never_a_password():
    fs = fsspec.filesystem("memory")
    assert full_url(fs, "/news/a.txt", "sftp://host.invalid:22/news") == "sftp://host.invalid:22/news/a.txt"
    assert full_url(fs, "bucket/a.txt", "s3://bucket") == "s3://bucket/a.txt"
    with pytest.raises(InputError, match="may not hold a password") as refusal:
        read("memory://me:secret@news")
    assert "secret" not in str(refusal.value)
