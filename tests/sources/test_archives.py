import gzip
import io
import random
import tarfile
import tracemalloc
import zipfile

import pytest
import zstandard

from asyncingest.errors import SourceError
from asyncingest.sources import archives, content
from asyncingest.sources.adapter import Item
from tests.sources.formats import (
    FORMATS,
    finished,
    keys_and_texts,
    omp,
    put,
    read_all,
    read_as,
    texts,
)
from tests.support import ANSWER, ASK, jsonl

OMP = FORMATS["omp"]
FILES = {form.path: form.file() for form in FORMATS.values()}


def as_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def as_tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


PACKERS = {
    "a.zip": as_zip,
    "a.tar": as_tar,
    "a.tar.gz": lambda files: gzip.compress(as_tar(files)),
    "a.tar.zst": lambda files: zstandard.compress(as_tar(files)),
}


@pytest.fixture(params=PACKERS)
def pack(request, tmp_path):
    return lambda files: put(tmp_path, request.param, PACKERS[request.param](files))


@pytest.mark.parametrize("prefix", ["", "./", "home/someone/"])
def test_keys_are_the_same_as_unpacked(pack, tmp_path, prefix):
    files = FILES | {".omp/agent/archive/sessions/b/old.jsonl.gz": gzip.compress(OMP.file("Old."))}
    for name, data in files.items():
        put(tmp_path / "home", name, data)
    archive = pack({prefix + name: data for name, data in files.items()})
    unpacked = keys_and_texts(home=(tmp_path / "home",))
    assert keys_and_texts(paths=(archive,)) == unpacked
    assert len(unpacked) == len(files)


def test_an_archive_inside_an_archive_is_read(pack):
    archive = pack({name: packer({"s.jsonl": OMP.file()}) for name, packer in PACKERS.items()})
    results = {item.path: texts(session) for item, session in read_all(paths=(archive,))}
    assert results == {f"{name}/s.jsonl": [ASK, ANSWER] for name in PACKERS}


@pytest.mark.parametrize(("name", "packer"), [("a.tgz", as_tar), ("download", as_zip)])
def test_the_content_tells_the_kind_of_archive(tmp_path, name, packer):
    assert len(read_all(paths=(put(tmp_path, name, packer(FILES)),))) == len(FILES)


def test_other_members_are_listed_without_their_data(pack):
    archive = pack({"notes.json": b"{}", "__MACOSX/._s.jsonl": b"\0", **FILES})
    results = read_all(paths=(archive,), only=("codex",))
    assert [(item.adapter, item.data is None) for item, _ in results] == [
        *[("", True)] * 2,
        ("codex", False),
    ]


def test_no_name_makes_it_write(pack, tmp_path):
    archive = pack({"../up.jsonl": OMP.file(), f"{tmp_path}/absolute.jsonl": OMP.file()})
    assert [texts(session) for _, session in read_all(paths=(archive,))] == [[ASK, ANSWER]] * 2
    assert list(tmp_path.iterdir()) == [archive]
    assert not (tmp_path.parent / "up.jsonl").exists()


def test_a_text_transcript_yields_to_its_jsonl(pack):
    cursor = FORMATS["cursor"]
    twin, alone = (cursor.path.replace("s1/s1.jsonl", name) for name in ("s1.txt", "s2.txt"))
    archive = pack({twin: b"user:\nHi", cursor.path: cursor.file(), alone: b"user:\nHi"})
    assert [item.path for item, _ in read_all(paths=(archive,))] == [cursor.path, alone]


def test_a_big_member_is_streamed(pack):
    bulk = jsonl(omp("toolResult", "x" * 100_000)) * 200
    archive = pack({"big.jsonl": OMP.file(ASK) + bulk + OMP.talk(ANSWER), "s.jsonl": OMP.file()})
    (big, first), (_, second) = read_all(paths=(archive,))
    assert (big.data, big.handle is not None) == (None, True)
    assert texts(first) == texts(second) == [ASK, ANSWER]


def test_an_archive_cut_anywhere_is_corrupt(pack):
    archive = pack(FILES)
    data = archive.read_bytes()
    used = len(data.rstrip(b"\0"))
    for cut in (0, 2, *range(512, used, 512), used // 2, used - 1):
        archive.write_bytes(data[:cut])
        with pytest.raises(SourceError) as failure:
            list(archives.items(str(archive), ()))
        assert failure.value.code == "corrupt"


def test_damage_is_only_ever_a_source_error(pack):
    archive, rng = pack(FILES), random.Random(1)
    data, failures = archive.read_bytes(), 0
    for _ in range(150):
        damaged = bytearray(data)
        damaged[rng.randrange(len(data))] = rng.randrange(256)
        archive.write_bytes(damaged)
        try:
            list(archives.items(str(archive), ()))
        except SourceError:
            failures += 1
    assert failures


def test_a_damaged_zip_member_fails_alone(tmp_path):
    data = bytearray(as_zip(FILES))
    data[len(OMP.path) + 60] ^= 0xFF
    results = read_all(paths=(put(tmp_path, "a.zip", data),))
    assert [item.error for item, _ in results] == ["corrupt"] + [""] * (len(FILES) - 1)


def test_nesting_is_limited(tmp_path):
    data = as_zip(FILES)
    for _ in range(archives.MAX_DEPTH):
        data = as_zip({"inner.zip": data})
    [(item, _)] = read_all(paths=(put(tmp_path, "a.zip", data),))
    assert item.error == "too_large"


def test_a_record_past_the_limit_costs_only_itself(monkeypatch):
    monkeypatch.setattr(content, "MAX_RECORD", 200_000)
    session = read_as("omp", OMP.file(ASK) + OMP.talk("x" * 500_000) + OMP.talk(ANSWER))
    assert [(m.line, m.text) for m in session.messages] == [(2, ASK), (4, ANSWER)]
    assert session.bad_records == 1


@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".zst", zstandard.compress)])
def test_a_decompression_bomb_is_refused(monkeypatch, suffix, pack):
    monkeypatch.setattr(content, "RATIO_APPLIES_FROM", 1 << 20)
    bomb = pack(OMP.file() + (b" " * 100_000 + b"\n") * 50)
    with pytest.raises(SourceError) as failure:
        read_as("omp", bomb, OMP.path + suffix)
    assert failure.value.code == "too_large"


def test_memory_follows_the_largest_record_not_the_file(tmp_path):
    record = jsonl(omp("toolResult", "😀" + "x" * 4_000_000 + "#")).replace(b"#", rb"\ud83d")
    path = put(tmp_path, "s.jsonl", OMP.file() + record * 10)
    tracemalloc.start()
    try:
        session = finished(Item("omp", str(path)))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (texts(session), session.bad_records) == ([ASK, ANSWER], 0)
    assert peak < 5 * len(record)
