"""Builds each src/fastmr/_*.pyx as a C++17 extension. The metadata is in pyproject.toml."""

import os
import platform
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = Path("src/fastmr")
KERNELS = PACKAGE / "_kernels"
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "autotestdict": False,
    "auto_pickle": False,
}

# Output must not depend on the CPU: a fused multiply-add rounds otherwise; Arm's char is unsigned.
COMPILE_FLAGS = ["-std=c++17", "-O3", "-g0", "-ffp-contract=off", "-fsigned-char"]
# Packing a few scalar stores into one vector costs more than it saves in the scan's inner loop.
COMPILE_FLAGS += ["-fno-tree-slp-vectorize"]
# The kernels read one buffer as several types.
COMPILE_FLAGS += ["-fno-strict-aliasing"]
LINK_FLAGS = []
BUILD_FOLDER = "build"
if platform.machine() == "x86_64":
    COMPILE_FLAGS += ["-mpopcnt"]
if os.environ.get("FASTMR_SANITIZE"):
    LINK_FLAGS += ["-fsanitize=address,undefined", "-fno-sanitize-recover=undefined"]
    COMPILE_FLAGS += [*LINK_FLAGS, "-O1", "-g1", "-fno-omit-frame-pointer", "-UNDEBUG"]
    BUILD_FOLDER = "build/sanitize"  # Or a later, ordinary build would reuse its objects.


class BuildFromCython(build_ext):
    """Translates only when compiling, so that an sdist holds no generated C++."""

    def build_extensions(self):
        translated = cythonize(
            self.extensions,
            build_dir=self.build_temp,
            include_path=[str(PACKAGE.parent)],
            compiler_directives=DIRECTIVES,
            force=self.force,
        )
        for extension, generated in zip(self.extensions, translated, strict=True):
            extension.sources = generated.sources
        self.parallel = self.parallel or os.cpu_count()
        super().build_extensions()


def extension(source):
    shared = [*KERNELS.rglob("*.*"), *PACKAGE.glob("*.pxd")]
    return Extension(
        f"fastmr.{source.stem}",
        [str(source)],
        language="c++",
        include_dirs=[str(KERNELS)],
        depends=sorted(map(str, shared)),
        extra_compile_args=COMPILE_FLAGS,
        extra_link_args=LINK_FLAGS,
    )


setup(
    ext_modules=[extension(source) for source in sorted(PACKAGE.glob("_*.pyx"))],
    cmdclass={"build_ext": BuildFromCython},
    options={"build": {"build_base": BUILD_FOLDER}},
)
