import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import orthoscribe
from orthoscribe.errors import ImageError, OutputError
from orthoscribe.jobs.run.locks import locked


def meanwhile(model, source, output, action):
    """Segment, and do `action` once some of the work is on the disk."""
    done = []

    def progress(share):
        if share and not done:
            done.append(action())

    result = model.segment(source, output, objects=True, workers=1, progress=progress)
    assert done
    return result


def test_a_job_is_refused_if_any_of_its_outputs_is_another_running_jobs(model, plots, photo, tmp_path):
    first, second = sorted(plots[0].iterdir())[:2]
    mask = tmp_path / "out" / "mask.tif"

    def others():
        for job in (
            lambda: model.segment(second, mask, overwrite=True),
            lambda: model.segment(second, mask.with_suffix(".tiff"), objects=True),
            lambda: orthoscribe.roads(photo, mask.with_suffix(".gpkg")),
            lambda: orthoscribe.sample(min(plots[1].iterdir()), mask.with_suffix(".gpkg")),
        ):
            with pytest.raises(OutputError, match="Another job"):
                job()
        model.segment(second, mask.with_stem("beside"))

    assert meanwhile(model, first, mask, others).cover == model.segment(first, tmp_path / "alone.tif").cover
    names = sorted(path.name for path in mask.parent.iterdir())
    assert names == ["beside.tif", "beside.tif.aux.xml", "mask.gpkg", "mask.tif", "mask.tif.aux.xml"]


def test_a_folder_is_shared_only_by_jobs_with_other_files(model, plots, tmp_path):
    image, output = min(plots[0].iterdir()), tmp_path / "out"
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "a.tif").write_bytes(image.read_bytes()[:2000])

    def others():
        for source, target in ((plots[0], output), (image, output / image.name)):
            with pytest.raises(OutputError, match="Another job"):
                model.segment(source, target)
        with pytest.raises((OutputError, ImageError)):  # and it must not clear away the first job's work
            model.segment(tmp_path / "broken", output)
        model.segment(image, output / "single.tif")

    written = {*meanwhile(model, plots[0], output, others).files, output / "single.tif"}
    assert written == {path for path in output.iterdir() if not path.name.endswith(".tif.aux.xml")}


def test_a_killed_job_holds_nothing(tmp_path):
    script = (
        "import sys, pathlib; from orthoscribe.jobs.run.locks import locked\n"
        "with locked([pathlib.Path(sys.argv[1])]): print(flush=True); input()"
    )
    path = tmp_path / "mask.tif"
    with subprocess.Popen([sys.executable, "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        with pytest.raises(OutputError, match="Another job"), locked([path]):
            pass
        job.kill()
    with locked([path]):
        pass
    assert not list(tmp_path.iterdir())


def test_of_two_jobs_that_begin_together_just_one_goes_on(tmp_path):
    barrier = threading.Barrier(2, timeout=60)

    def job(_):
        barrier.wait()
        try:
            with locked([tmp_path / "mask.tif"]):
                barrier.wait()
                return True
        except OutputError:
            barrier.wait()
            return False

    with ThreadPoolExecutor(2) as pool:
        for _ in range(3):
            assert sorted(pool.map(job, range(2))) == [False, True]
