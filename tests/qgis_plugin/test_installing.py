import json
import sys
import zipfile

import pytest

import orthoscribe


def test_the_plug_in_is_installed_switched_on_and_told_where_we_are(cli, tmp_path):
    settings = tmp_path / "profile" / "QGIS" / "QGIS3.ini"
    settings.parent.mkdir(parents=True)
    own = b"[UI]\r\northoscribe=@ByteArray(\\0\xff%)\r\n\r\n[PythonPlugins]\r\nother=true\r\n"
    settings.write_bytes(own + b"orthoscribe=false\r\n")
    plugin = tmp_path / "profile" / "python" / "plugins" / "orthoscribe"
    for _ in range(2):
        assert cli("qgis", "--profile", "profile")[0] == 0
        assert not (plugin / "outdated.py").exists()
        (plugin / "outdated.py").touch()
    assert settings.read_bytes() == own.replace(b"Plugins]\r\n", b"Plugins]\northoscribe=true\n")
    assert json.loads((plugin / "environment.json").read_bytes())["python"] == sys.executable
    assert f"version={orthoscribe.__version__}\n" in (plugin / "metadata.txt").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="the profiles are elsewhere")
def test_by_default_it_goes_to_the_profile_that_qgis_starts_with(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    profiles = tmp_path / "QGIS" / "QGIS4" / "profiles"
    (profiles / "work").mkdir(parents=True)
    (profiles / "profiles.ini").write_text("[core]\ndefaultProfile=default\nlastProfile=work\n")
    assert cli("qgis")[0] == 0
    assert list(tmp_path.rglob("QGIS?.ini")) == [profiles / "work" / "QGIS" / "QGIS4.ini"]


def test_a_folder_that_is_no_plug_in_is_left_alone(cli, tmp_path):
    own = tmp_path / "python" / "plugins" / "orthoscribe" / "notes.txt"
    own.parent.mkdir(parents=True)
    own.touch()
    status, _, said = cli("qgis", "--profile", tmp_path)
    assert (status, "is no plug-in" in said, own.exists()) == (2, True, True)


def test_the_zip_has_the_plug_in_and_no_path_of_this_machine(cli):
    assert [cli("qgis", "--zip", "plugin.zip")[0] for _ in range(2)] == [0, 2]
    names = zipfile.ZipFile("plugin.zip").namelist()
    assert {"orthoscribe/__init__.py", "orthoscribe/metadata.txt", "orthoscribe/icons/trace.svg"} <= set(names)
    assert "orthoscribe/environment.json" not in names
