"""New projects against an installed berth."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, SOURCE, ScratchTest, configure, run


class InstalledTest(ScratchTest):
    @classmethod
    def setUpClass(cls):
        root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        # It is moved, so that nothing can depend on where it was installed.
        run("cmake", "--install", BUILD, "--prefix", root / "first")
        cls.prefix = (root / "first").rename(root / "moved")
        cls.libraries = next(cls.prefix.glob("lib*/**/libberth.so")).parent
        cls.program = cls.prefix / "bin/berth"

    def copy(self, folder):
        return Path(shutil.copytree(self.prefix / "share/doc/libberth-dev" / folder, self.scratch / "project"))

    def build(self, project):
        build = configure(project, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        run("cmake", "--build", build, "--parallel", "1")
        return build

    def flags(self, module):
        flags = run("pkg-config", "--cflags", "--libs", module, PKG_CONFIG_PATH=str(self.libraries / "pkgconfig"))
        return [*shlex.split(flags), f"-Wl,-rpath,{self.libraries}"]

    def assert_gets_its_bind_again(self, hello):
        with self.assertRaisesRegex(AssertionError, "there is no store"):
            run(hello, cwd=self.scratch)
        with subprocess.Popen([hello, "--init"], cwd=self.scratch, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as killed:
            first = json.loads(killed.stdout.readline())
            killed.kill()
        self.assertEqual([first[key] for key in ("type", "pod", "node", "repeat")], ["bind", "default/web", "n1", False])
        again = json.loads(run(hello, cwd=self.scratch).splitlines()[0])
        self.assertEqual(again, {**first, "repeat": True})
        self.assertEqual(run(hello, cwd=self.scratch), "")
        pod = json.loads(run(self.program, "get", "pod", "web", "--db", self.scratch / "state", "-o", "json"))
        self.assertEqual(pod["spec"]["nodeName"], "n1")

    def test_cxx_with_cmake(self):
        self.assert_gets_its_bind_again(self.build(self.copy("example/hello")) / "hello")

    def test_cxx_with_pkg_config(self):
        project = self.copy("example/hello")
        run(os.environ["CXX"], "-std=c++20", "hello.cc", *self.flags("berth++"), "-o", "hello", cwd=project)
        self.assert_gets_its_bind_again(project / "hello")

    def test_c_with_pkg_config(self):
        project = self.copy("example/hello")
        run(os.environ["CC"], "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "hello.c", *self.flags("berth"),
            "-o", "hello", cwd=project)
        self.assert_gets_its_bind_again(project / "hello")

    def test_c_with_cmake_and_no_cxx_compiler(self):
        project = self.copy("example/hello")
        (project / "CMakeLists.txt").write_text("""
            cmake_minimum_required(VERSION 3.25)
            project(hello C)
            find_package(berth 0.1 REQUIRED COMPONENTS c)
            add_executable(hello hello.c)
            target_link_libraries(hello PRIVATE berth::c)""")
        self.assert_gets_its_bind_again(self.build(project) / "hello")

    def test_find_package_keeps_to_the_major_version(self):
        # The installed version file is asked as if a later release had written it.
        version_file = (self.libraries / "cmake/berth/berth-config-version.cmake").read_text()
        installed = run(self.program, "--version").split()[1]
        for release, accepted in (("0.9.0", "TRUE"), ("1.0.0", "FALSE")):
            (self.scratch / "version.cmake").write_text(version_file.replace(installed, release))
            (self.scratch / "ask.cmake").write_text("""
                set(PACKAGE_FIND_VERSION 0.1)
                set(PACKAGE_FIND_VERSION_MAJOR 0)
                include(${CMAKE_CURRENT_LIST_DIR}/version.cmake)
                message("compatible: ${PACKAGE_VERSION_COMPATIBLE}")""")
            self.assertIn(f"compatible: {accepted}", run("cmake", "-P", self.scratch / "ask.cmake"))

    def test_a_hosts_shared_library_holds_berth_without_exporting_it(self):
        (self.scratch / "host.cc").write_text(
            "#include <berth/scheduler.h>\nbool Opens() { return berth::Scheduler::Open({}).ok(); }")
        run(os.environ["CXX"], "-std=c++20", "-shared", "-fPIC", "-Wl,--no-undefined", "host.cc", *self.flags("berth++"),
            "-o", "host.so", cwd=self.scratch)
        exported = run("nm", "-DC", "--defined-only", self.scratch / "host.so")
        self.assertIn("Opens()", exported)
        self.assertEqual(re.findall(r" T berth::.*", exported), [])

    def test_the_orchestrator(self):
        example = self.build(self.copy("example")) / "berth-example"
        run(sys.executable, "-B", "-m", "unittest", "test_example.ExampleTest.test_after_a_kill_it_finds_its_processes_again",
            cwd=SOURCE / "tests/example", BERTH=str(self.program), BERTH_EXAMPLE=str(example))

    def test_the_manual_page_has_every_command(self):
        commands = re.findall(r"^  ([a-z]+)  ", run(self.program, "--help"), re.MULTILINE)
        self.assertIn("schedule", commands)
        page = (self.prefix / "share/man/man1/berth.1").read_text().partition(".SH COMMANDS")[2].partition(".SH")[0]
        self.assertCountEqual(re.findall(r"[a-z]+", " ".join(re.findall(r"\.TP\n(.*)", page))), commands)

    def test_completion(self):
        script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                    _berth "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}" """
        completion = self.prefix / "share/bash-completion/completions/berth"
        for words, expected in ((["sch"], "schedule"), (["schedule", "--no"], "--now --no-confirm"),
                                (["--db", "x", "get", "-o", ""], "table wide json yaml"), (["get", "no"], "nodes"),
                                (["apply", "--validate", "=", "w"], "warn"), (["drain", "--de"], "--delete-emptydir-data"),
                                (["apply", "-f", ""], ""), (["settle", "7", "r"], "refused")):
            self.assertEqual(run("bash", "-c", script, completion, self.program, *words).strip(), expected, words)
