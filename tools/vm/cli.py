# SPDX-License-Identifier: GPL-2.0
"""kpmc-vm's command line."""

import argparse
import shlex
import signal
import sys
from dataclasses import fields
from pathlib import Path
from typing import BinaryIO

from . import cache, host, kernel, modules, targets
from .guest import Guest, Sink, Timeout
from .machine import Machine

# As timeout(1) has them.
EXIT_TIMEOUT = 124
EXIT_FAILURE = 125


def parser() -> argparse.ArgumentParser:
    listing = "".join(f"  {name:17}{target.about}\n" for name, target in targets.TARGETS.items())
    result = argparse.ArgumentParser(
        prog="kpmc-vm", usage="%(prog)s [OPTION]... -- 'COMMAND'", allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        description="Build kpmc, boot it in QEMU and run COMMAND there in sh, in a folder that\n"
                    "holds the built modules. Standard output is the command's alone.",
        epilog=f"targets:\n{listing}\nThe exit status is the command's, {EXIT_TIMEOUT} on a "
               f"time-out, and {EXIT_FAILURE} on a kernel warning\nor any other failure. Kernels "
               "and builds are kept in $KPMC_CACHE, or ~/.cache/kpmc.")
    add = result.add_argument
    add("command", nargs="*", help=argparse.SUPPRESS)
    add("--target", metavar="NAME", default=Machine.target, help="what to boot (%(default)s)")
    add("--image", metavar="FILE", type=Path, help="boot your own build of the target's kernel")
    add("--cpus", metavar="N", type=int, help="number of CPUs (1; 4 on arm64-biglittle)")
    add("--parallel", action="store_true",
        help="run emulated CPUs at once: they then count cycles only, and inexactly")
    add("--append", metavar="ARGS", action="append", default=[],
        help="add to the kernel's command line")
    for option, metavar, kind, text in (
            ("module", "DIR", Path, "build the modules of DIR's Kbuild against kpmc"),
            ("file", "FILE", Path, "copy FILE into the guest's folder"),
            ("program", "FILE.c", Path, "compile a static program into the guest's folder"),
            ("package", "NAME", str, "add a Debian package, such as linux-perf or bpftrace"),
            ("kernel-module", "NAME", str, "make one of the kernel's modules known to modprobe"),
            ("param", "NAME=VALUE", str, "pass a parameter to kpmc.ko")):
        add(f"--{option}", dest=f"{option.replace('-', '_')}s", metavar=metavar, type=kind,
            action="append", default=[], help=text)
    add("--features", metavar="LIST", type=str.split,
        help=f"build only these of '{' '.join(modules.FEATURES)}'; '' is the core alone")
    add("--no-embedded", dest="embedded", action="store_false",
        help="leave out the sample kpmc_embedded, which compiles the core a second time")
    add("--no-build", dest="build", action="store_false",
        help="build no module: bring your own with --file or --image")
    add("--no-load", dest="load", action="store_false", help="do not load kpmc.ko")
    add("--shift", metavar="N", type=int, help="emulate 2^N ns and cycles an instruction (0)")
    add("--cpu-model", metavar="MODEL", default="", help="emulate this QEMU -cpu")
    add("--emulate", action="store_true", help="emulate even where the host has KVM and a PMU")
    add("--memory", metavar="MIB", type=int, default=Machine.memory, help="memory (%(default)s)")
    add("--timeout", metavar="SECONDS", type=float, default=600,
        help="how long COMMAND may take (%(default)s)")
    add("--log", metavar="FILE", type=argparse.FileType("w"), help="save the kernel's log")

    add = result.add_argument_group("instead of a command").add_mutually_exclusive_group() \
        .add_argument
    add("--build-only", action="store_true", help="build the modules and print their paths")
    add("--strict", action="store_true", help="as --build-only, with sparse, W=1 and -Werror")
    add("--kernel-only", action="store_true", help="prepare the kernel and print its KDIR")
    add("--source-only", action="store_true", help="unpack the kernel's source and print where")
    add("--install", metavar="PACKAGE", nargs="+", help="install Debian packages on the host")
    return result


def copy_to(stream: BinaryIO) -> Sink:
    def write(data: bytes) -> None:
        stream.write(data)
        stream.flush()
    return write


def run(machine: Machine, options: argparse.Namespace) -> int:
    words = options.command
    guest = Guest(machine)
    try:
        status = guest.execute(words[0] if len(words) == 1 else shlex.join(words), options.timeout,
                               copy_to(sys.stdout.buffer), copy_to(sys.stderr.buffer))
        guest.finish()
    finally:
        guest.stop()
        if options.log:
            options.log.write(guest.log)
    return status


def act(options: argparse.Namespace) -> int:
    machine = Machine(**{field.name: getattr(options, field.name) for field in fields(Machine)})
    machine.check()
    if options.command:
        return run(machine, options)
    target = targets.find(machine.target)
    if options.install:
        cache.require(options.install)
    elif options.source_only:
        if not isinstance(target.kernel, targets.Source):
            raise host.Error(f"{machine.target} is not built from source")
        print(kernel.source_tree(target.kernel))
    elif options.kernel_only:
        print(kernel.get(target).headers)
    else:
        print(*modules.build(kernel.get(target), machine.modules, options.strict, machine.features,
                             machine.embedded), sep="\n")
    return 0


def main() -> int:
    arguments = parser()
    options = arguments.parse_args()
    options.append = " ".join(options.append)
    instead = [name for name in ("build_only", "strict", "kernel_only", "source_only", "install")
               if getattr(options, name)]
    if not instead and not options.command:
        arguments.error("no command: give one after --")
    if instead and options.command:
        arguments.error(f"--{instead[0].replace('_', '-')} takes no command")
    if not 0 < options.timeout < 1e9:
        arguments.error("the time-out must be a positive number of seconds")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return act(options)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (host.Error, OSError) as error:
        host.say(str(error))
        return EXIT_TIMEOUT if isinstance(error, Timeout) else EXIT_FAILURE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
