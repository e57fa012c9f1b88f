# SPDX-License-Identifier: GPL-2.0
"""Building kpmc and other modules, in copies that leave the originals untouched."""

import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Optional, Sequence

from . import cache, host
from .kernel import MODEL, Kernel

KPMC_SOURCES = ("Kbuild", "kpmc.mk", "include", "lib", "samples", "kunit")
# This sample compiles the core a second time, so it is built apart and only if it is wanted.
EMBEDDED = "samples/embedded"
# The folders in here share one Kbuild, and see only kpmc's public headers and symbols.
TEST_MODULES = host.CHECKOUT / "tests/modules"
# Guests get stripped modules, and compiling is a third faster without debugging information.
NO_DEBUG_INFO = "CONFIG_DEBUG_INFO="
WERROR = "KCFLAGS=-Werror"
# What modpost says of a kernel that has only headers, and so no list of its symbols.
NO_SYMBOLS = (r"(?m)^WARNING: (.*Module.symvers is missing.*\n(?: {9}.*\n)*"
              r"|modpost: .*(undefined!|unresolved symbol).*\n)")
FEATURES = ("counter", "guest", "tasks", "filter", "attach", "bench", "selftest")

# None stands for every feature, as when make is not given KPMC_FEATURES.
Features = Optional[Sequence[str]]


@dataclass(frozen=True)
class Build:
    """One run of kbuild, in @copy, on the @files of @origin. @state is a digest of its inputs."""

    origin: Path
    files: Mapping[str, bytes]
    copy: Path
    variables: Sequence[str]
    state: str

    @property
    def is_current(self) -> bool:
        # Another process may be about to finish it.
        with cache.lock(self.copy, shared=True):
            return cache.is_current(self.copy, self.state)


def workspace() -> Path:
    """Return this checkout's part of the cache."""
    return cache.root() / "checkouts" / copy_name(host.CHECKOUT)


def copy_name(folder: Path) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', folder.name)}-{cache.digest(str(folder))}"


def check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise host.Error(f"{folder}: no such folder")
    if not (folder / "Kbuild").is_file() and not (folder / "Makefile").is_file():
        raise host.Error(f"{folder} has no Kbuild: it needs one with a line like obj-m := mydrv.o")


def check_features(features: Sequence[str]) -> None:
    for name in features:
        if name not in FEATURES:
            raise host.Error(f"unknown feature '{name}': the features are {', '.join(FEATURES)}")


def built(copy: Path, folder: str = "") -> list[Path]:
    """Return the modules that kbuild has made in @copy, or in one @folder of it."""
    order = copy / folder / "modules.order"
    names = order.read_text().split() if order.exists() else []
    return [(copy / name).with_suffix(".ko") for name in names]


def stripped(module: Path) -> Path:
    """Return the copy of a built @module that has no debugging information."""
    return module.with_suffix(".stripped")


def borrow_objects(copy: Path, lenders: Mapping[Path, Path]) -> None:
    """Fill @copy from the folder that @lenders has for it, as if that had been built here.

    kbuild then compiles again only the objects whose commands differ.
    """
    shutil.rmtree(copy)
    with cache.lock(lenders[copy], shared=True):
        host.run("cp", "-a", lenders[copy], copy)
    (copy / ".stamp").unlink(missing_ok=True)
    # These lists name the lender's objects, which kbuild would go on linking.
    for listing in [*copy.rglob("*.mod"), *copy.rglob("modules.order")]:
        listing.unlink()
    for record in copy.rglob(".*.cmd"):
        text = record.read_bytes()
        for borrower, lender in lenders.items():
            text = text.replace(bytes(lender), bytes(borrower))
        # ext4 writes a truncated file out at once, which is slow for this many.
        record.unlink()
        record.write_bytes(text)


def kbuild(kernel: Kernel, origin: Path, copy: Path, variables: Sequence[str]) -> None:
    """Build and strip the modules in @copy, which is a copy of @origin."""
    what = "kpmc" if origin == host.CHECKOUT else str(origin)
    # kbuild would not notice that the versions of other folders' symbols have changed.
    (copy / "Module.symvers").unlink(missing_ok=True)
    try:
        with cache.lock(kernel.home, shared=True):
            output = host.run(*kernel.make, f"M={copy}", *variables, NO_DEBUG_INFO, "modules",
                              doing=f"building {what} for {kernel.release} on {kernel.arch.debian}")
        if kernel.headers_only:
            output = re.sub(NO_SYMBOLS, "", output)
        if WERROR in variables:
            fail_on_objtool(output, what, copy)
        if "C=2" in variables:
            fail_on_sparse(output, what, copy.parent)
        else:
            sys.stderr.write(re.sub(r"(?m)^Skipping BTF generation.*\n", "", output))
    except host.Error as error:
        # Point at the files that the user can edit.
        raise host.Error(str(error).replace(str(copy), str(origin))) from None
    if not built(copy):
        raise host.Error(f"{what} builds no module: its Kbuild needs an obj-m line")
    for module in built(copy):
        partial = module.with_suffix(".partial")
        host.run(f"{kernel.arch.prefix}strip", "--strip-debug", "-o", partial, module)
        partial.rename(stripped(module))


def update(kernel: Kernel, job: Build, lenders: Mapping[Path, Path]) -> list[Path]:
    """Bring the modules in @job's copy up to date, and return their paths."""
    def build() -> None:
        if job.copy in lenders:
            borrow_objects(job.copy, lenders)
        cache.mirror(job.files, job.copy)
        kbuild(kernel, job.origin, job.copy, job.variables)

    cache.update(job.copy, job.state, build)
    with cache.lock(job.copy, shared=True):
        return built(job.copy)


def fail_on_objtool(output: str, what: str, copy: Path) -> None:
    """-Werror does not reach objtool, which would not look at the same objects again."""
    lines = [line for line in output.splitlines() if ": objtool: " in line]
    for line in lines:
        (copy / line.partition(":")[0]).unlink(missing_ok=True)
    if lines:
        raise host.Error("\n".join([f"objtool finds fault with {what}:", *lines]))


def fail_on_sparse(output: str, what: str, copies: Path) -> None:
    """Sparse also complains of the kernel's own headers, which are not ours to mend."""
    ours = [line for line in output.splitlines()
            if re.match(rf"{re.escape(str(copies))}/.*: (warning|error)", line, re.IGNORECASE)
            or "sparse is not" in line]
    if ours:
        raise host.Error("\n".join([f"sparse finds fault with {what}:", *dict.fromkeys(ours)]))


def folder_for(kernel: Kernel, strict: bool, features: Features) -> Path:
    chosen = [] if features is None else ["core", *sorted(set(features))]
    return workspace() / "-".join([kernel.name, *chosen, *["strict"] * strict])


def checks(kernel: Kernel, strict: bool) -> list[str]:
    """Return the variables that say what a build checks."""
    variables = ["W=1", WERROR] if strict else []
    if kernel.headers_only:
        # No symbol can be looked up. The newest kernel also refuses Debian 12's sparse.
        return [*variables, "KBUILD_MODPOST_WARN=1"]
    return variables + ["C=2"] * strict


def model_flags(kernel: Kernel, kpmc: Path) -> str:
    return f"KCPPFLAGS=-DPMU_MODEL={int(kernel.pmu_model)} -I{kpmc}/model"


def describe(origin: Path, files: Mapping[str, bytes], copy: Path, variables: Sequence[str],
             inputs: str) -> Build:
    return Build(origin, files, copy, variables,
                 cache.digest(inputs, *variables, *files, *files.values()))


def plan_kpmc(kernel: Kernel, strict: bool, features: Features) -> Build:
    files = cache.sources(host.CHECKOUT, *KPMC_SOURCES)
    files = {name: data for name, data in files.items() if not name.startswith(f"{EMBEDDED}/")}
    files[f"{EMBEDDED}/Kbuild"] = b""
    files["model/pmu_model.h"] = (MODEL / "pmu_model.h").read_bytes()
    copy = folder_for(kernel, strict, features) / "kpmc"
    # No -I for kpmc's own headers: its Kbuild must find them, as under a plain make.
    variables = [*checks(kernel, strict), model_flags(kernel, copy)]
    if kernel.clang and not strict:
        variables.append(WERROR)
    if features is not None:
        variables.append(f"KPMC_FEATURES={' '.join(sorted(set(features)))}")
    return describe(host.CHECKOUT, files, copy, variables, kernel.state)


def best_kpmc(kernel: Kernel, strict: bool, features: Features) -> Build:
    """The checks change no code, so a kpmc that has been checked will do for any build."""
    checked = plan_kpmc(kernel, True, features)
    return checked if strict or checked.is_current else plan_kpmc(kernel, False, features)


def driver_variables(kernel: Kernel, strict: bool, kpmc: Path,
                     exporters: Sequence[Path]) -> list[str]:
    """Return the variables that build a driver against the copies @kpmc and @exporters."""
    symbols = " ".join(f"{copy}/Module.symvers" for copy in (kpmc, *exporters))
    # kpmc.mk would see to this, but a folder need not include it.
    language = ["CFLAGS_MODULE=-std=gnu11 -Wno-declaration-after-statement"]
    # The last two are for a Kbuild that includes kpmc.mk, this one or any other.
    return [*checks(kernel, strict), f"{model_flags(kernel, kpmc)} -I{kpmc}/include",
            f"KBUILD_EXTRA_SYMBOLS={symbols}", f"--include-dir={kpmc}", f"KPMC_BUILD={kpmc}",
            *language * kernel.release.startswith("5.")]


def plan_embedded(kernel: Kernel, kpmc: Build, features: Features) -> Build:
    """The sample is checked if @kpmc is, so that it too is compiled only once."""
    strict = kpmc.copy.parent == folder_for(kernel, True, features)
    variables = driver_variables(kernel, strict, kpmc.copy, [])
    if kernel.clang and not strict:
        variables.append(WERROR)
    # The features are no part of a private copy.
    others = ("samples/", "kunit/", *(f"lib/{name}/" for name in FEATURES))
    core = [data for name, data in kpmc.files.items() if not name.startswith(others)]
    origin = host.CHECKOUT / EMBEDDED
    return describe(origin, cache.sources(origin), kpmc.copy.with_name("embedded"), variables,
                    cache.digest(kernel.state, *core))


def plan(kernel: Kernel, folders: Sequence[Path], strict: bool, features: Features,
         embedded: bool) -> list[Build]:
    """Return the builds of kpmc, of @folders in their order, and of the embedded sample."""
    kpmc = best_kpmc(kernel, strict, features)
    jobs = [kpmc]
    for folder in folders:
        variables = driver_variables(kernel, strict, kpmc.copy, [job.copy for job in jobs[1:]])
        copy = folder_for(kernel, strict, features) / copy_name(folder)
        jobs.append(describe(folder, cache.sources(folder), copy, variables, jobs[-1].state))
    return jobs + ([plan_embedded(kernel, kpmc, features)] if embedded else [])


def plan_tests(kernel: Kernel, kpmc: Build, folders: Sequence[Path], strict: bool) -> list[Build]:
    """An edit that changes neither @kpmc's headers nor its symbols leaves these builds current."""
    headers = [data for name, data in kpmc.files.items()
               if name.startswith(("include/", "model/", "kpmc.mk"))]
    with cache.lock(kpmc.copy, shared=True):
        symbols = (kpmc.copy / "Module.symvers").read_bytes()
    inputs = cache.digest(kernel.state, (TEST_MODULES / "Kbuild").read_bytes(), symbols, *headers)
    variables = driver_variables(kernel, strict, kpmc.copy, [])
    top = folder_for(kernel, strict, None) / "tests"
    return [describe(folder, cache.sources(folder), top / folder.name, variables, inputs)
            for folder in folders]


def build_tests(kernel: Kernel, folders: Sequence[Path], strict: bool) -> list[Path]:
    """Build those of the test modules' @folders that are out of date, in one run of kbuild.

    They are built against all of kpmc, and so serve for every choice of features.
    """
    def outdated(jobs: Sequence[Build]) -> list[Build]:
        return [job for job in jobs if not cache.is_current(job.copy, job.state)]

    kpmc = best_kpmc(kernel, strict, None)
    update(kernel, kpmc, {})
    jobs = plan_tests(kernel, kpmc, folders, True)
    if not strict and outdated(jobs):
        jobs = plan_tests(kernel, kpmc, folders, False)
    top = jobs[0].copy.parent
    with cache.lock(top, shared=not outdated(jobs)):
        work = outdated(jobs)
        for job in work:
            (job.copy / ".stamp").unlink(missing_ok=True)
            cache.mirror(job.files, job.copy)
        if work:
            cache.mirror(cache.sources(TEST_MODULES, "Kbuild"), top)
            names = " ".join(job.copy.name for job in work)
            kbuild(kernel, TEST_MODULES, top, [*work[0].variables, f"KPMC_TEST_MODULES={names}"])
        for job in work:
            (job.copy / ".stamp").write_text(job.state)
        return [module for job in jobs for module in built(top, job.copy.name)]


def build(kernel: Kernel, folders: Sequence[Path] = (), strict: bool = False,
          features: Features = None, embedded: bool = True) -> list[Path]:
    """Build kpmc with @features, its samples and suites, then @folders. Return the modules' paths.

    A folder may use the exports of those before it, unless one of the two is a test module.
    @strict adds sparse and W=1, and makes warnings errors.
    """
    if strict:
        cache.require(["sparse"])
    folders = list(dict.fromkeys(path.resolve() for path in folders))
    tests = [folder for folder in folders if folder.parent == TEST_MODULES]
    others = [folder for folder in folders if folder not in tests]
    # These come first, so that a build with fewer features can borrow the full one's objects.
    test_modules = build_tests(kernel, tests, strict) if tests else []
    jobs = plan(kernel, others, strict, features, embedded)
    lenders = {}
    if features is not None:
        lenders = {job.copy: full.copy for job, full in
                   zip(jobs, plan(kernel, others, strict, None, embedded)) if full.is_current}
    return [module for job in jobs for module in update(kernel, job, lenders)] + test_modules
