"""Builds the page into the package, so that a wheel needs no Node."""

import shutil
import subprocess
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NEEDS_NODE = (
    "Installing orthoscribe from source builds its page, which needs Node.js 20.19 or later, with npm. "
    "Install it (https://nodejs.org), then run this command again."
)


class PageBuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        root = Path(self.root)
        if (root / "PKG-INFO").exists():
            return  # a source distribution holds the page already
        npm = shutil.which("npm")
        if npm is None:
            raise SystemExit(NEEDS_NODE)
        for arguments in (["ci", "--no-audit", "--no-fund"], ["run", "build"]):
            if subprocess.run([npm, *arguments], cwd=root / "web", check=False).returncode:
                raise SystemExit(f"'npm {' '.join(arguments)}' failed; its output is above. {NEEDS_NODE}")
