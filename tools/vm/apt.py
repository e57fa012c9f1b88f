# SPDX-License-Identifier: GPL-2.0
"""Debian's archive for any architecture, through an apt state that is not the host's."""

import platform
import re
import tempfile
import time
from pathlib import Path

from . import cache, host

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# The security archives of these list files that they no longer have.
ENDED = {"bullseye"}
LISTS_FRESH_SECONDS = 3600


def host_suite() -> str:
    return platform.freedesktop_os_release().get("VERSION_CODENAME", "stable")


def host_mirror(*suites: str) -> str:
    """Return the address from which the host gets one of @suites, or ''."""
    targets = host.run("apt-get", "indextargets", "--no-release-info", "--format",
                       "$(RELEASE) $(COMPONENT) $(REPO_URI)")
    for words in (line.split() for line in targets.splitlines()):
        if len(words) == 3 and words[0] in suites and words[1] == "main":
            return words[2].rstrip("/")
    return ""


def sources_list(suite: str) -> str:
    main = host_mirror(host_suite(), "stable")
    security = host_mirror(f"{host_suite()}-security", "stable-security")
    if not main:
        raise host.Error(f"the host's apt sources name no mirror of Debian {host_suite()}")
    entries = [(main, suite)]
    if security and suite not in ENDED and not suite.endswith("-backports"):
        entries.append((security, f"{suite}-security"))
    return "".join(f"deb [signed-by={KEYRING}] {uri} {name} main\n" for uri, name in entries)


class Archive:
    """One suite's packages for one architecture."""

    def __init__(self, suite: str, arch: str) -> None:
        self.name = f"Debian {suite} for {arch}"
        self.state = cache.root() / f"apt-{suite}-{arch}"
        self.config = self.state / "apt.conf"
        with cache.lock(self.state):
            fresh = self.state / "updated"
            if not fresh.exists() or time.time() - fresh.stat().st_mtime > LISTS_FRESH_SECONDS:
                self._update(suite, arch)
                fresh.touch()

    def _update(self, suite: str, arch: str) -> None:
        (self.state / "lists/partial").mkdir(parents=True, exist_ok=True)
        (self.state / "empty").mkdir(exist_ok=True)
        (self.state / "status").touch()
        (self.state / "sources.list").write_text(sources_list(suite))
        self.config.write_text(f"""
            #clear APT::Architectures;
            #clear APT::Update;
            #clear DPkg;
            APT {{ Architecture "{arch}"; Architectures {{ "{arch}"; }};
                   Install-Recommends "false"; Default-Release ""; Sandbox::User "root"; }};
            Acquire {{ Languages "none"; Retries "3"; }};
            Debug::NoLocking "true";
            Dir::State "{self.state}";
            Dir::State::status "{self.state}/status";
            Dir::Cache "{self.state}";
            Dir::Cache {{ pkgcache ""; srcpkgcache ""; }};
            Dir::Etc {{ sourcelist "{self.state}/sources.list"; sourceparts "{self.state}/empty";
                        preferences "{self.state}/status";
                        preferencesparts "{self.state}/empty"; }};
            """.replace("            ", ""))
        host.run("apt-get", "-c", self.config, "-q", "--error-on=any", "update",
                 doing=f"fetching the package lists of {self.name}")

    def field(self, package: str, name: str) -> str:
        try:
            record = host.run("apt-cache", "-c", self.config, "--no-all-versions", "show", package)
        except host.Error:
            record = ""
        if f"Package: {package}\n" not in record:
            raise host.Error(f"{self.name} has no package '{package}'")
        found = re.search(rf"^{name}: (.*)", record, re.MULTILINE)
        return found[1] if found else ""

    def dependency(self, package: str, pattern: str) -> str:
        """Return the first package that @package depends on whose name matches @pattern."""
        for entry in self.field(package, "Depends").split(", "):
            if re.fullmatch(pattern, entry.partition(" ")[0]):
                return entry.partition(" ")[0]
        raise host.Error(f"{package} in {self.name} depends on nothing like {pattern}")

    def unpack(self, packages: list[str], folder: Path, dependencies: bool = False) -> None:
        """Download @packages and unpack them into @folder, running none of their scripts."""
        with tempfile.TemporaryDirectory(dir=self.state) as debs:
            action = ["install", "--download-only"] if dependencies else ["download"]
            what = " ".join(packages) + (" with dependencies" if dependencies else "")
            host.run("apt-get", "-c", self.config, "-qy", f"-oDir::Cache::archives={debs}",
                     *action, *packages, cwd=Path(debs), doing=f"downloading {what}")
            for deb in sorted(Path(debs).glob("*.deb")):
                host.run("dpkg-deb", "-x", deb, folder)
