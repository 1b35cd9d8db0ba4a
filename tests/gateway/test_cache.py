import subprocess
import sys
from contextlib import closing

from recallwright.gateway.cache import FILE, Cache, Entry

WRITER = """
import itertools, pathlib, sys
from recallwright.gateway.cache import Cache, Entry
cache = Cache(pathlib.Path(sys.argv[1]), 100)
for number in itertools.count():
    key = f"{sys.argv[2]} {number}".encode()
    cache.put({key: Entry("text", 1, key * 500)}, replace=False)
    if number == 50:
        print(cache.fault, flush=True)
"""


def test_two_writers_that_are_killed_leave_whole_entries(tmp_path):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name], stdout=subprocess.PIPE) for name in "ab"
    ]
    faults = []
    for writer in writers:
        with writer:
            faults.append(writer.stdout.readline().strip())
            writer.kill()
    keys = [f"{name} {number}".encode() for name in "ab" for number in range(50)]
    with closing(Cache(tmp_path, 100)) as cache:
        assert cache.get(keys) == {key: Entry("text", 1, key * 500) for key in keys}
    assert faults == [b"None", b"None"]


def test_the_longest_unused_entries_make_room(tmp_path):
    keys = [bytes([number]) for number in range(30)]
    with closing(Cache(tmp_path, 1)) as cache:
        for key in keys:
            cache.put({key: Entry("text", 1, key * 100_000)}, replace=False)
            cache.get(keys[:1])
        assert cache.get([keys[0], keys[1], keys[-1]]).keys() == {keys[0], keys[-1]}
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 1.05 * 2**20


def test_a_damaged_cache_starts_anew_and_says_so(tmp_path):
    (tmp_path / FILE).write_bytes(b"half a download" * 1000)
    with closing(Cache(tmp_path, 1)) as cache:
        cache.put({b"key": Entry("text", 1, b"reply")}, replace=False)
        assert cache.get([b"key"])[b"key"].body == b"reply"
        assert "damaged" in cache.fault


def test_git_ignores_the_cache_and_nothing_else_in_its_folder(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    (tmp_path / "own.txt").touch()
    with closing(Cache(tmp_path, 1)):
        assert subprocess.check_output(["git", "status", "--short"], cwd=tmp_path, text=True) == "?? own.txt\n"
