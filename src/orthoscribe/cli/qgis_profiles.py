"""Putting the plug-in into a QGIS profile, or into a zip."""

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from orthoscribe import __version__
from orthoscribe.errors import OutputError
from orthoscribe.files import check_free, drafted, writing_to

_NAME = "orthoscribe"
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the plug-in, and a clone has it beside the source.
_SOURCES = (_PACKAGE / "qgis_plugin", _PACKAGE.parents[1] / "qgis" / _NAME)
_ORGANISATION = "qgis.org" if sys.platform == "darwin" else "QGIS"


def default_profiles() -> list[Path]:
    """Return the profile that each of QGIS 3 and 4 starts with. If neither has ever run, it is the one of QGIS 3."""
    data = {
        "win32": os.environ.get("APPDATA"),
        "darwin": Path.home() / "Library/Application Support",
    }.get(sys.platform, os.environ.get("XDG_DATA_HOME")) or Path.home() / ".local/share"
    roots = [Path(data, "QGIS", version, "profiles") for version in ("QGIS3", "QGIS4")]
    return [root / _starting_profile(root) for root in [root for root in roots if root.is_dir()] or roots[:1]]


def _starting_profile(root: Path) -> str:
    listing = root / "profiles.ini"
    text = listing.read_text("utf-8", "replace") if listing.is_file() else ""
    settings = dict(re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE))
    follows_last = settings.get("selectionPolicy", "0") == "0"
    names = [settings.get("lastProfile") if follows_last else None, settings.get("defaultProfile")]
    return next((name for name in names if name and (root / name).is_dir()), "default")


def install(profile: Path) -> Path:
    """Put the plug-in into a profile in place of any earlier one, switch it on, and return its folder."""
    target = profile / "python" / "plugins" / _NAME
    environment = {"python": sys.executable, "variables": {}}
    if search_path := os.environ.get("PYTHONPATH"):  # this orthoscribe may be found only by that
        folders = [str(Path(folder).absolute()) for folder in search_path.split(os.pathsep)]
        environment["variables"] = {"PYTHONPATH": os.pathsep.join(folders)}
    with writing_to(target):
        if target.exists() and not (target / "metadata.txt").exists() and any(target.iterdir()):
            raise OutputError(f"{target} exists, and is no plug-in. Move it away, or choose another profile.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent.parent, prefix=".orthoscribe-") as scratch:
            draft = Path(scratch, "new")
            for name, content in {**_files(), "environment.json": json.dumps(environment).encode()}.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content)
            if os.path.lexists(target):
                target.rename(Path(scratch, "old"))
            draft.rename(target)
    version = "QGIS4" if "QGIS4" in profile.absolute().parts else "QGIS3"
    for settings in sorted(profile.glob("*/QGIS[34].ini")) or [profile / _ORGANISATION / f"{version}.ini"]:
        _switch_on(settings.resolve())
    return target


def _switch_on(settings: Path) -> None:
    """Only that line is touched, since Qt's files hold much that `configparser` would change or refuse."""
    with drafted(settings) as draft:
        lines = settings.read_bytes().splitlines(keepends=True) if settings.exists() else []
        heading, entry = b"[PythonPlugins]", f"{_NAME}=".encode()
        if heading not in map(bytes.strip, lines):
            lines += [b"\n", heading]
        kept, section = [], b""
        for line in lines:
            section = line.strip() if line.startswith(b"[") else section
            if line.strip() == heading:
                kept += [heading + b"\n", entry + b"true\n"]
            elif not (section == heading and line.startswith(entry)):
                kept.append(line)
        draft.touch()
        if settings.exists():
            shutil.copymode(settings, draft)  # it may hold passwords
        draft.write_bytes(b"".join(kept))


def write_zip(path: Path, *, overwrite: bool) -> None:
    """Write the plug-in as QGIS's "Install from ZIP" takes it. It names no environment, so any machine can use it."""
    check_free(path, overwrite=overwrite)
    with drafted(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED) as archive:
        for name, content in _files().items():
            archive.writestr(f"{_NAME}/{name}", content)


def _files() -> dict[str, bytes]:
    """Return the content of the plug-in's files, by their paths within it."""
    source = next(filter(Path.is_dir, _SOURCES))
    paths = sorted(path for path in source.rglob("*") if path.suffix in (".py", ".txt", ".svg"))
    files = {path.relative_to(source).as_posix(): path.read_bytes() for path in paths}
    files["metadata.txt"] = re.sub(rb"(?m)^version=.*", f"version={__version__}".encode(), files["metadata.txt"])
    return files
