"""Puts the binary in the wheel, for the platform that GOOS and GOARCH name, or else for this one.

It compiles the binary, unless ICEBERGFS_BINARY names one.
"""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary is static, so it runs with any C library. Go 1.26 needs macOS 12.
PLATFORMS = {
    ("linux", "amd64"): "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    ("linux", "arm64"): "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    ("darwin", "amd64"): "macosx_12_0_x86_64",
    ("darwin", "arm64"): "macosx_12_0_arm64",
    ("windows", "amd64"): "win_amd64",
    ("windows", "arm64"): "win_arm64",
}


class Binary(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise RuntimeError("building icebergfs needs Go 1.26 on the PATH; a wheel that is built already needs none")
        system, machine = subprocess.check_output(["go", "env", "GOOS", "GOARCH"], cwd=self.root, text=True).split()
        self.scratch = tempfile.TemporaryDirectory()
        binary = os.environ.get("ICEBERGFS_BINARY") or self.compile()
        build_data["shared_scripts"] = {binary: "icebergfs.exe" if system == "windows" else "icebergfs"}
        here = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["tag"] = "py3-none-" + PLATFORMS.get((system, machine), here)
        build_data["pure_python"] = False

    def compile(self) -> str:
        binary = os.path.join(self.scratch.name, "icebergfs")
        flags = f"-s -w -X main.release=v{self.metadata.version}"
        words = ["go", "build", "-ldflags", flags, "-o", binary, "./cmd/icebergfs"]
        subprocess.run(words, cwd=self.root, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
        return binary

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
