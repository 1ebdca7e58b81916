import csv
import gzip
import io
import json
import sys
import uuid
from datetime import date
from decimal import Decimal

import docx
import pyarrow as pa
import pyarrow.parquet as pq
import pypdf
import pytest
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

import dist_kbp
from tests.corpora import NEWS, contents, read, stories, write_jsonl

RECORDS = [{key: story[key] for key in ("id", "date", "text")} for story in stories(30)]
PARAGRAPHS = NEWS[3]["text"].split("\n\n") + NEWS[4]["text"].split("\n\n")
PAGE = f"""<html><head><title>Obituary</title><meta property="article:published_time" content="2024-07-30"></head>
<body><nav><a href="/">Home</a> <a href="/sport">Sport</a></nav>
<article>{"".join(f"<p>{paragraph}</p>" for paragraph in PARAGRAPHS)}</article><footer>Cookies</footer></body></html>"""


def fields(documents):
    return [{"id": d.id, "date": d.date, "text": d.text} for d in documents]


def as_csv(separator, above=""):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["Doc ID", "DATE", "Body"], [], *(r.values() for r in RECORDS)])
    return (above + text.getvalue()).encode("utf-8-sig")


def as_parquet():
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist([r | {"date": date.fromisoformat(r["date"])} for r in RECORDS]), file, 7)
    return file.getvalue()


@pytest.mark.parametrize("size", [1 << 20, 500])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("array.json", json.dumps(RECORDS, indent=1).encode("utf-8-sig")),
        ("array.json.gz", gzip.compress(json.dumps(RECORDS).encode())),
        ("lines.json", "\n".join(map(json.dumps, RECORDS)).encode()),
        ("comma.csv", as_csv(",")),
        ("titled.csv", as_csv(";", above="Clippings, 2024\r\n\r\n")),
        ("tabs.tsv.gz", gzip.compress(as_csv("\t"))),
        ("table.parquet", as_parquet()),
        ("part-00000", "\n".join(map(json.dumps, RECORDS)).encode()),
        ("array", json.dumps(RECORDS, indent=1).encode("utf-8-sig")),
        ("tabs.gz", gzip.compress(as_csv("\t"))),
        ("000000_0", as_parquet()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_table_format_gives_the_same_documents_whole_or_split(tmp_path, name, content, size):
    (tmp_path / name).write_bytes(content)
    assert fields(read(tmp_path / name, size=size)) == RECORDS


def test_a_bad_row_is_rejected_with_its_line_and_its_neighbours_are_read(tmp_path):
    (tmp_path / "a.csv").write_bytes(b'id,text\n1,"two\nlines"\n2,one, too many\n3,caf\xe9\n4,"a"b\n5,last\n')
    first, *rejects, last = read(tmp_path / "a.csv")
    assert (first.text, last.text, last.line) == ("two\nlines", "last", 7)
    assert [(reject.line, reject.reason) for reject in rejects] == [(4, "bad_row"), (5, "not_utf8"), (6, "bad_row")]


def test_options_name_other_columns_and_a_wrong_name_lists_those_present(tmp_path):
    (path := tmp_path / "a.csv").write_text("Ref,Story,When\n007,Tam Ruiz is a pilot.,2024-03-04\n")
    with pytest.raises(dist_kbp.InputError, match="Ref, Story, When"):
        dist_kbp.build(path, tmp_path / "kb")
    with pytest.raises(dist_kbp.InputError, match="--id-column. There are: Ref, Story, When"):
        dist_kbp.build(path, tmp_path / "kb", text_column="story", id_column="key")
    dist_kbp.build(path, tmp_path / "kb", text_column="story", id_column="ref", date_column="when")
    assert [(d["id"], d["date"]) for d in contents(tmp_path / "kb")["documents"]] == [("007", "2024-03-04")]


def test_a_page_gives_its_article_and_not_its_menus(tmp_path):
    (tmp_path / "a.html").write_text(PAGE, encoding="utf-8")
    assert fields(read(tmp_path / "a.html")) == [
        {"id": "a.html", "date": "2024-07-30", "text": "\n\n".join(PARAGRAPHS)}
    ]


def test_a_web_archive_gives_its_pages_and_rejects_its_other_responses(tmp_path):
    with (tmp_path / "a.warc.gz").open("wb") as file:
        writer = WARCWriter(file)
        writer.write_record(writer.create_warcinfo_record("a", {}))
        for status, kind in (("200 OK", "text/html"), ("404 Not Found", "text/html"), ("200 OK", "image/png")):
            headers = StatusAndHeaders(status, [("Content-Type", kind)], protocol="HTTP/1.1")
            payload = io.BytesIO(PAGE.encode())
            writer.write_record(
                writer.create_warc_record("http://a.example/", "response", payload, http_headers=headers)
            )
    page, *rejects = read(tmp_path / "a.warc.gz")
    assert page.id.startswith("http://a.example/ 20") and page.text == "\n\n".join(PARAGRAPHS)
    assert [reject.reason for reject in rejects] == ["no_text", "unknown_format"]


def write_pdf(path, words, password=None):
    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, stream = pypdf.PdfWriter(), DecodedStreamObject()
    page = writer.add_blank_page(500, 500)
    font = dictionary(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = dictionary(Font=dictionary(F=font))
    stream.set_data(f"BT /F 12 Tf 14 TL 20 400 Td ({words}) Tj ET".replace("\n", ") Tj T* (").encode())
    page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(path)


def test_a_pdf_gives_its_text_layer_and_a_scan_or_a_broken_file_is_rejected(tmp_path):
    write_pdf(tmp_path / "a.pdf", "Tam Ruiz is a pilot.")
    write_pdf(tmp_path / "b.pdf", "")
    for name in ("c.pdf", "d.docx", "e.parquet", "f.warc", "g.json.gz"):
        (tmp_path / name).write_text("Something else.")
    document, scan, *broken = read(tmp_path)
    assert document.text == "Tam Ruiz is a pilot." and "OCR" in scan.detail
    assert [reject.reason for reject in broken] == ["damaged"] * 5


def test_a_word_file_gives_its_paragraphs_and_its_tables(tmp_path):
    file = docx.Document()
    file.add_paragraph("Tam Ruiz is ").add_run("a pilot.")
    file.add_table(1, 1).cell(0, 0).text = "Ona Brel"
    file.save(tmp_path / "a.docx")
    assert [document.text for document in read(tmp_path / "a.docx")] == ["Tam Ruiz is a pilot.\n\nOna Brel"]


def test_a_word_file_gives_its_form_fields_and_each_text_box_once_but_nothing_deleted(tmp_path):
    file, run = docx.Document(), "<w:r><w:t>{}</w:t></w:r>".format
    box = f"<w:txbxContent><w:p>{run('Boxed.')}</w:p></w:txbxContent>"
    inside = f"{run('By ')}<w:sdt><w:sdtContent>{run('Tam')}</w:sdtContent></w:sdt><w:del>{run('Al')}</w:del>"
    inside += f"<w:r><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></w:r>{run('.')}"
    file.element.body.insert(0, docx.oxml.parse_xml(f'<w:p {docx.oxml.ns.nsdecls("w")} xmlns:mc="mc">{inside}</w:p>'))
    file.save(tmp_path / "a.docx")
    assert [document.text for document in read(tmp_path / "a.docx")] == ["By Tam.\n\nBoxed."]


@pytest.mark.parametrize(
    "top",
    [
        "Report,Clippings\nContent,All articles\n\nid,text\n1",
        "Content,,\nsource,body\n1",
        "Clippings, 2024\nsource,text\n1",
        ",text\n0",
        "type,status,body\ntext,published",
        "kind,Text,text\ntext",
    ],
)
def test_the_header_is_told_from_a_title_or_a_row_with_a_cell_named_text(tmp_path, top):
    (tmp_path / "a.csv").write_text(f"{top},Tam is a pilot.{',Other' * ('kind' in top)}\n")
    assert [document.text for document in read(tmp_path / "a.csv")] == ["Tam is a pilot."]


def test_a_row_of_data_is_no_header(tmp_path):
    (tmp_path / "a.csv").write_text("n,type,message\n1,text,Tam is a pilot.\n2,photo,Ona is a chef.\n")
    [reject] = read(tmp_path / "a.csv")
    assert "from: n, type, message" in reject.detail


def test_a_quotation_across_whole_rows_of_a_tsv_does_not_join_them(tmp_path):
    (tmp_path / "a.tsv").write_text('id\ttext\tdate\n1\t"I quit\t2020\n2\tTam died.\t2022\n3\tno."\t2024\n')
    found = [(document.text, document.date[:4]) for document in read(tmp_path / "a.tsv")]
    assert found == [('"I quit', "2020"), ("Tam died.", "2022"), ('no."', "2024")]


@pytest.mark.parametrize("name", ["a.json", "NYT_ENG_20040304.0001"])
def test_one_object_may_break_its_lines_anywhere_and_a_number_is_no_ending(tmp_path, name):
    (tmp_path / name).write_text('{"id": "a",\n "text": "One."}' if "json" in name else '<DOC id="a">One.</DOC>')
    assert [(document.id, document.text.strip()) for document in read(tmp_path / name)] == [("a", "One.")]


def test_a_missing_package_gives_the_command_and_the_file_is_read_once_it_is_there(tmp_path, monkeypatch):
    write_pdf(tmp_path / "a.pdf", "Tam Ruiz is a pilot.")
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(dist_kbp.InputError, match="pip install pypdf"):
        dist_kbp.build(tmp_path / "a.pdf", tmp_path / "kb")
    monkeypatch.undo()
    assert dist_kbp.build(tmp_path / "a.pdf", tmp_path / "kb").facts == 1


TAC = {
    "OLD": "<DOC><DOCID> OLD </DOCID><DATETIME> 2008-03-10 </DATETIME>\r\n"
    "<TEXT><P>Kit Amsel is the chairman of Tarn &amp; Orrow.</P></TEXT></DOC>",
    "X_ENG_20100301.0003": '<DOC id="X_ENG_20100301.0003">\n<TEXT><P>\nZoë Brel is a sculptor.\n</P></TEXT></DOC>',
    "THREAD": '<doc id="THREAD"><post datetime="2013-05-02T09:15:00"><quote><quote>Hi.</quote>Tam Ruiz is a chef.'
    '</quote> Tam Ruiz is a pilot. <img src="x.gif"/></post></doc>',
}


def test_tac_offsets_are_those_of_the_raw_document_and_quotes_are_no_evidence(tmp_path):
    (tmp_path / "a.sgm").write_bytes(("\n".join(TAC.values()) + "<DOC>cut").encode())
    dist_kbp.build(tmp_path / "a.sgm", tmp_path / "kb")
    tables = contents(tmp_path / "kb")
    assert [d["date"] for d in tables["documents"]] == ["2008-03-10", "2010-03-01", "2013-05-02"]
    raw = {(row["filler"], TAC[row["doc_id"]][row["filler_start"] : row["filler_end"]]) for row in tables["evidence"]}
    assert raw >= {("Tarn & Orrow", "Tarn &amp; Orrow"), ("sculptor", "sculptor"), ("pilot", "pilot")}
    assert ("chef", "chef") not in raw and len(tables["rejects"]) == 1


def test_another_language_is_rejected_but_a_list_of_names_is_not(tmp_path):
    texts = [
        "La escultora vive en una casa junto al puerto con su marido, que trabaja como piloto para una empresa de "
        "rescate desde hace muchos años.",
        "Скульптор живёт в доме у порта вместе с мужем, который работает пилотом.",
        "\n".join(["Zoë Núñez", "Piet van Dorn"] * 10),
        NEWS[0]["text"].upper(),
    ]
    found = read(write_jsonl(tmp_path / "a.jsonl", [{"text": text} for text in texts]))
    assert [getattr(item, "reason", None) for item in found] == ["not_english", "not_english", None, None]


def test_a_language_that_shares_words_with_english_is_rejected_but_english_with_its_names_is_not(tmp_path):
    texts = [
        "Ona Brel is een beeldhouwer en was van 2010 tot 2024 voorzitter van de raad. Hij is geboren in Den Haag en "
        "het was de partij die hem had gekozen, of hij dat nu wilde of niet, want hij werkte bij Varro.",
        "Hun flyttede til byen for at arbejde som billedhugger, og det er ikke let at leve af, men han har lovet at "
        "betale for huset med sin løn.",
        "Piet van het Hof, painter, sculptor, printmaker; educated privately; lecturer in fine art, later professor of "
        "drawing; member of several royal academies; editor, Kunst en Leven; married, two sons, one daughter.",
    ]
    found = read(write_jsonl(tmp_path / "a.jsonl", [{"text": text} for text in texts]))
    assert [getattr(item, "reason", None) for item in found] == ["not_english", "not_english", None]


def test_a_file_with_no_ending_is_read_as_what_it_begins_as(tmp_path):
    (tmp_path / "nyt_eng_200903.gz").write_bytes(gzip.compress("\n".join(TAC.values()).encode()))
    assert [document.id for document in read(tmp_path / "nyt_eng_200903.gz", size=100)] == list(TAC)
    (tmp_path / "page").write_text(PAGE, encoding="utf-8")
    assert read(tmp_path / "page")[0].text == "\n\n".join(PARAGRAPHS)
    for text in ("Contents\nOne", "[1] A note on <DOC>.", "{Draft} One.", "Body, mind and soul\nOne."):
        (tmp_path / "note").write_text(text)
        assert [document.text for document in read(tmp_path / "note")] == [text]
    (tmp_path / "cut.gz").write_text("Something else. " * 20)
    assert [reject.reason for reject in read(tmp_path / "cut.gz", size=100)] == ["damaged"]


@pytest.mark.parametrize("row", ["{0}\t{1}\n", "{1}\t{0}\r\n", "{1}\n"])
def test_a_quote_in_an_unquoted_tsv_is_part_of_the_text(tmp_path, row):
    texts = ['"We won," said Ona.', '"It is over.', "One, two.", 'We lost."', 'He said "no".', '"Open', "Last."]
    lines = [row.format("id", "text"), *(row.format(*own) for own in enumerate(texts))]
    (tmp_path / "a.tsv").write_bytes("".join(lines).encode())
    assert [(document.line, document.text) for document in read(tmp_path / "a.tsv")] == list(enumerate(texts, 2))


def test_a_quoted_tsv_keeps_its_tabs_line_breaks_and_quotes(tmp_path):
    texts = ['"We won," she said.', "Staff:\nOna\tsculptor", "One.\n\nTwo."]
    with (tmp_path / "a.tsv").open("w", newline="") as file:
        csv.writer(file, delimiter="\t").writerows([("id", "text"), *enumerate(texts)])
    assert [(d.line, d.text) for d in read(tmp_path / "a.tsv")] == list(zip((2, 3, 5), texts, strict=True))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_markdown_gives_its_words_at_their_places_in_the_file_and_its_front_matter(tmp_path, newline):
    raw = (
        "---\ntitle: Ona\ndate: 2024-03-04\npublished: true\n---\n# Life\n\n![A bust](a.png)\n\n"
        "**Ona Brel** lives in [Reno](https://x.example/Reno_(city)).\n\n"
        "> She left _Denver_ for\n> [Tarn &amp; Orrow][1] <!-- check -->\n\n- a_b \\* `c`\n\n```sh\nls -l\n```\n\n"
        "[1]: https://x.example\n"
    ).replace("\n", newline)
    (tmp_path / "a.md").write_bytes(raw.encode())
    (document,) = read(tmp_path / "a.md")
    assert (document.title, document.date, len(document.text)) == ("Ona", "2024-03-04", len(raw))
    words = "Life Ona Brel lives in Reno . She left Denver for Tarn & Orrow a_b * c ls -l"
    assert document.text.replace("\u2060", "").split() == words.split()
    assert [document.text.index(word) for word in ("Reno", "Denver", "Orrow", ".")] == [
        *map(raw.index, ("Reno", "Denver", "Orrow")),
        raw.index(")).") + 2,
    ]


@pytest.mark.parametrize("date", ["2024-03-04", "2024-03-04T23:15:00-08:00", "'March 4, 2024'"])
def test_front_matter_may_be_toml(tmp_path, date):
    (tmp_path / "a.md").write_bytes(f"+++\r\ntitle = 'Ona'\r\ndate = {date}\r\n+++\r\nOna lives in Reno.".encode())
    (document,) = read(tmp_path / "a.md")
    assert (document.title, document.date, document.text.strip()) == ("Ona", "2024-03-04", "Ona lives in Reno.")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_front_matter_may_leave_a_colon_unquoted(tmp_path, newline):
    lines = ["---", "title: Profile: Ona", "date: 2024-03-04 # checked: yes", "---", "Ona lives in Reno."]
    (tmp_path / "a.md").write_bytes(newline.join(lines).encode())
    (document,) = read(tmp_path / "a.md")
    assert (document.title, document.date, document.text.strip()) == ("Profile: Ona", "2024-03-04", lines[-1])


def test_a_pdfs_divided_words_are_joined_and_its_compounds_keep_their_hyphens(tmp_path):
    lines = "A sculp-\ntor, an ex-\necutive, a vice-\npresident, Ona Brel-\nRuiz, 42-year-\nold, Reno-\nbased, "
    write_pdf(tmp_path / "a.pdf", lines + "far-\noff, far-off.")
    assert read(tmp_path / "a.pdf")[0].text == (
        "A sculptor, an executive, a vice-president, Ona Brel-Ruiz, 42-year-old, Reno-based, far-off, far-off."
    )


def test_a_pdfs_page_with_no_text_and_a_pdf_with_a_password_are_reported(tmp_path):
    write_pdf(tmp_path / "a.pdf", "Tam Ruiz is a pilot.")
    writer = pypdf.PdfWriter(clone_from=tmp_path / "a.pdf")
    writer.add_blank_page()
    writer.write(tmp_path / "a.pdf")
    write_pdf(tmp_path / "b.pdf", "Ona Brel is a sculptor.", password="secret")
    document, *rejects = read(tmp_path)
    assert document.text.strip() == "Tam Ruiz is a pilot."
    assert [(reject.line, reject.reason) for reject in rejects] == [(2, "no_text"), (None, "encrypted")]


def test_a_parquet_id_may_be_a_uuid_or_a_decimal(tmp_path):
    for name, ids in (("a", pa.array([uuid.UUID(int=5).bytes], pa.uuid())), ("b", [Decimal(77)])):
        pq.write_table(pa.table({"id": ids, "text": ["One."]}), tmp_path / f"{name}.parquet")
    assert [document.id for document in read(tmp_path)] == ["00000000-0000-0000-0000-000000000005", "77"]
