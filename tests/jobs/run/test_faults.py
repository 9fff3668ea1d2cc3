"""Runs that are shared out, interrupted, or given a bad file."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import psutil
import pytest
import rasterio.shutil
import shapely
from orchards import orchard, place, read_band, read_objects
from scenery import read_lines, write_image

import orthoscribe
from orthoscribe.errors import ImageError, OutputError, PartlyDoneError, UsageError, WorkerError
from orthoscribe.jobs.run import workers
from orthoscribe.segment.segmentation import Segmentation

posix_only = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")


@pytest.fixture(scope="module")
def model(model, tmp_path_factory):
    """As the command has it: from a file, after which its target is named."""
    model.save(path := tmp_path_factory.mktemp("saved") / "model")
    return orthoscribe.load_model(path)


@pytest.fixture(scope="module")
def county(model, tmp_path_factory):
    """A folder with a model, a mosaic of nine tiles, the same as one file, and the mosaic's result on one thread."""
    folder = tmp_path_factory.mktemp("county")
    (folder / "tiles").mkdir()
    whole = np.tile(orchard(7, 640).rgb, (1, 3, 3))[:, :1500, :1500]
    for top in range(0, 1500, 500):
        for left in range(0, 1500, 500):
            tile = whole[:, top : top + 540, left : left + 540]
            write_image(folder / "tiles" / f"{top}-{left}.tif", tile, transform=place(0, left, top), tiled=True)
    write_image(folder / "whole.tif", whole, transform=place(), tiled=True, compress="deflate")
    model.save(folder / "model")
    model.segment(folder / "tiles", folder / "expected", objects=True, workers=1)
    return folder


def assert_as_expected(county, output):
    assert sorted(path.name for path in output.iterdir()) == sorted(p.name for p in (county / "expected").iterdir())
    for path in (county / "expected").iterdir():
        if path.suffix == ".tif":
            np.testing.assert_array_equal(read_band(output / path.name), read_band(path))
        elif path.suffix == ".xml":
            assert (output / path.name).read_bytes() == path.read_bytes()
        else:
            assert shapely.equals_exact(read_objects(output / path.name)[0], read_objects(path)[0]).all()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


@contextmanager
def started(*arguments, **options):
    process = psutil.Popen([sys.executable, *map(str, arguments)], **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            process.kill()
        process.communicate()


def test_a_mosaic_has_the_result_of_one_file_and_counts_its_overlaps_once(model, county, tmp_path):
    alone = model.segment(county / "whole.tif", tmp_path / "mask.tif", objects=True)
    assert len(read_objects(county / "expected" / "merged.gpkg")[0]) == pytest.approx(alone.objects, rel=0.005)
    same = read_band(county / "expected" / "500-500.tif") == read_band(tmp_path / "mask.tif")[500:1040, 500:1040]
    assert same.mean() > 0.999
    together = model.segment(county / "tiles", tmp_path / "out")
    assert together.imaged_area == pytest.approx(alone.imaged_area, rel=1e-6)
    assert sum(image.imaged_area for image in together.images) > 1.08 * alone.imaged_area


def test_processes_give_the_same_files(model, county, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_PROCESSES", 0)
    shares = []
    model.segment(county / "tiles", tmp_path / "out", objects=True, workers=3, progress=shares.append)
    assert_as_expected(county, tmp_path / "out")
    assert sum(shares) == pytest.approx(1)


@pytest.fixture
def cluster(tmp_path):
    import distributed

    dask, file = ("-m", "dask"), tmp_path / "scheduler.json"
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file)
    with ExitStack() as processes:
        scheduler = processes.enter_context(started(*dask, "scheduler", "--port", 0, *local))
        worker = (*dask, "worker", "--nthreads", 1, "--no-nanny", *local)
        threads = os.environ | {"OPENBLAS_NUM_THREADS": "2"}  # which must not change a result
        crew = [processes.enter_context(started(*worker, env=threads)) for _ in "ab"]
        with distributed.Client(scheduler_file=file, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, crew, scheduler


def test_a_cluster_gives_the_same_files_also_when_a_worker_is_killed(model, county, photo, cluster, tmp_path):
    address, crew, _ = cluster
    model.segment(county / "tiles", tmp_path / "out", objects=True, scheduler=address)
    assert_as_expected(county, tmp_path / "out")
    assert all(worker.memory_info().rss > 150e6 for worker in crew)  # so both did some of it

    done = []

    def kill_midway(share):
        done.append(share)
        if sum(done) > 0.15 and crew[0].poll() is None:
            crew[0].kill()

    model.segment(county / "tiles", tmp_path / "again", objects=True, scheduler=address, progress=kill_midway)
    assert crew[0].poll() is not None
    assert_as_expected(county, tmp_path / "again")

    wide = write_image(tmp_path / "wide.tif", np.tile(rasterio.open(photo).read(), (1, 1, 4)))
    orthoscribe.roads(wide, tmp_path / "there.gpkg", scheduler=address)
    orthoscribe.roads(wide, tmp_path / "here.gpkg", workers=1)
    np.testing.assert_equal(read_lines(tmp_path / "there.gpkg")[:2], read_lines(tmp_path / "here.gpkg")[:2])


def test_a_scheduler_that_is_lost_is_explained(model, county, cluster, tmp_path):
    address, _, scheduler = cluster

    def kill_it(share):
        if share and scheduler.poll() is None:
            scheduler.kill()

    with pytest.raises(WorkerError, match="was lost"):
        model.segment(county / "tiles", tmp_path / "out", scheduler=address, progress=kill_it)


def test_a_scheduler_that_is_not_there_is_explained(model, county, tmp_path):
    with pytest.raises(WorkerError, match="No Dask scheduler"):
        model.segment(county / "whole.tif", tmp_path / "mask.tif", scheduler="nonsense://127.0.0.1")
    with pytest.raises(UsageError, match="--workers"):
        model.segment(county / "whole.tif", tmp_path / "mask.tif", scheduler="tcp://127.0.0.1:1", workers=2)
    assert not list(tmp_path.iterdir())


@posix_only
@pytest.mark.parametrize("blow", ["Ctrl-C", "kill", "lost worker"])
def test_an_interrupted_run_leaves_nothing_finished_or_running_and_resumes(county, tmp_path, cli, blow):
    output = tmp_path / "out"
    command = ["segment", county / "model", county / "tiles", "-o", output, "--objects", "--workers", 2]
    in_processes = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"  # a background job would ignore it
        "from orthoscribe.jobs.run import workers; workers._WORTH_PROCESSES = 0; import orthoscribe.__main__"
    )
    with started("-c", in_processes, *command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        wait_for(lambda: len(list(output.glob("*/*/*.npz"))) > 2)
        children = process.children(recursive=True)
        if blow == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            (process if blow == "kill" else max(children, key=lambda child: child.memory_info().rss)).kill()
        said = process.stderr.read()
        assert process.wait()
        wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    assert blow == "kill" or ("same command resumes" in said and "Traceback" not in said), said
    assert [path.name for path in output.glob("[!.]*")] == ["orthoscribe.unfinished"]
    assert cli(*command)[0] == 0
    assert_as_expected(county, output)


def test_resuming_reuses_what_is_done_unless_it_is_torn_or_the_image_has_changed(model, county, tmp_path, monkeypatch):
    image, made, segmented = tmp_path / "image.tif", [], Segmentation._segmented
    image.write_bytes((county / "whole.tif").read_bytes())
    monkeypatch.setattr(Segmentation, "_segmented", lambda self, number: made.append(number) or segmented(self, number))

    def run(until=2.0):
        done = []
        made.clear()

        def progress(share):
            done.append(share)
            if sum(done) > until:
                raise KeyboardInterrupt

        model.segment(image, tmp_path / "mask.tif", workers=1, progress=progress, overwrite=True)

    run()
    everything, expected = sorted(made), read_band(tmp_path / "mask.tif")
    with pytest.raises(KeyboardInterrupt):
        run(0.4)
    first, (torn,) = made.copy(), tmp_path.glob("*.unfinished/*/cell 0.npz")
    torn.write_bytes(torn.read_bytes()[:1000])
    run()
    assert 1 < len(first) < len(everything)
    assert sorted(first + made) == [0, *everything]
    np.testing.assert_array_equal(read_band(tmp_path / "mask.tif"), expected)

    with pytest.raises(KeyboardInterrupt):
        run(0.4)
    os.utime(image, (1e9, 1e9))
    run()
    assert sorted(made) == everything
    assert sorted(path.name for path in tmp_path.iterdir()) == ["image.tif", "mask.tif", "mask.tif.aux.xml"]


def test_a_run_that_stops_while_its_files_are_moved_resumes_too(model, plots, tmp_path, monkeypatch):
    from orthoscribe.jobs.run import checkpoints

    moves, move = [], checkpoints.put_in_place
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):

        def twice(*arguments):
            if len(moves) == 2:
                raise KeyboardInterrupt
            moves.append(move(*arguments))

        patch.setattr(checkpoints, "put_in_place", twice)
        model.segment(plots[0], tmp_path / "out")
    assert (
        len(model.segment(plots[0], tmp_path / "out").files) == len(list((tmp_path / "out").iterdir())) / 2 == 5
    )  # each has a sidecar
    with pytest.raises(OutputError, match="exists already"):
        model.segment(plots[0], tmp_path / "out")


@posix_only
@pytest.mark.parametrize("room", [50_000, 1_300_000])
def test_a_full_disk_is_one_message_and_the_run_resumes(county, tmp_path, cli, room):
    import resource

    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    command = ["segment", county / "model", county / "tiles", "-o", tmp_path / "out", "--objects"]
    ended = subprocess.run(
        [sys.executable, "-m", "orthoscribe", *command], preexec_fn=limited, capture_output=True, text=True
    )
    assert (ended.returncode, "could not be written" in ended.stderr, "Traceback" in ended.stderr) == (2, True, False)
    assert not list(tmp_path.glob("out/*.tif")) + list(tmp_path.glob("out/*.gpkg"))
    assert cli(*command)[0] == 0
    assert_as_expected(county, tmp_path / "out")


def test_bad_files_are_named_and_the_rest_are_done(model, county, tmp_path, cli):
    (tiles := tmp_path / "tiles").mkdir()
    for number, name in enumerate(["a", "grey", "b", "c", "rotten", "short"]):
        rgb = orchard(9).rgb[: 1 if name == "grey" else 3]
        write_image(tiles / f"{name}.tif", rgb, transform=place(left=256 * number), compress="deflate")
    (tiles / "notes.tif").write_text("no image")
    (tiles / "short.tif").write_bytes((tiles / "short.tif").read_bytes()[:50_000])
    content = (tiles / "rotten.tif").read_bytes()
    (tiles / "rotten.tif").write_bytes(content[:40_000] + bytes(9000) + content[49_000:])
    with pytest.raises(PartlyDoneError) as partly:
        model.segment(tiles, tmp_path / "out", objects=True)
    assert sorted(path.stem for path in partly.value.failed) == ["grey", "notes", "rotten", "short"]
    assert sorted(path.name for path in (tmp_path / "out").glob("*.tif")) == ["a.tif", "b.tif", "c.tif"]
    assert partly.value.result.objects == len(read_objects(tmp_path / "out" / "merged.gpkg")[0]) > 50
    status, printed, said = cli("roads", tiles, "-o", "roads")
    assert (status, "Wrote" in printed, "3 of the 7" in said, "rotten.tif" in said) == (2, True, True, True)


@pytest.fixture
def web(tmp_path):
    """A folder, and its address on a server that answers requests for ranges. GDAL would stall one in this process."""
    (folder := tmp_path / "served").mkdir()
    script = (
        "import socket, sys, uvicorn; from starlette.staticfiles import StaticFiles as S; from fastapi import FastAPI;"
        "s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True);"
        "app = FastAPI(); app.mount('/', S(directory=sys.argv[1]));"
        "uvicorn.Server(uvicorn.Config(app, log_level='error')).run([s])"
    )
    with started("-c", script, folder, stdout=subprocess.PIPE) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        yield folder, f"http://127.0.0.1:{int(server.stdout.readline())}"


def test_an_image_at_a_url_gives_the_same_and_its_key_is_never_shown(model, county, web, tmp_path, cli):
    folder, address = web
    rasterio.shutil.copy(county / "whole.tif", folder / "two words.tif", driver="COG")
    url = f"{address}/two%20words.tif?key=secret&more=1"
    status, *said = cli("segment", county / "model", url, "-o", "far.tif", "--json")
    assert (status, "secret" in str(said)) == (0, False)
    model.segment(folder / "two words.tif", tmp_path / "near.tif")
    np.testing.assert_array_equal(read_band(tmp_path / "far.tif"), read_band(tmp_path / "near.tif"))
    assert "1500, 1500" in cli("info", url)[1]
    assert cli("roads", url, "-o", "roads.gpkg")[0] == 0
    (folder / "page.tif").write_text("<html>Please log in</html>")
    for name in ("absent", "page"):
        with pytest.raises(ImageError, match=f"{name}.tif could not be read") as refusal:
            model.segment(f"{address}/{name}.tif?key=secret", tmp_path / "none.tif")
        assert "secret" not in str(refusal.value)
