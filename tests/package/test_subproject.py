"""berth inside another project's build."""

import shutil

from harness import SOURCE, ScratchTest, configure, run


class SubprojectTest(ScratchTest):
    def check(self, get_berth):
        shutil.copy(SOURCE / "tools/example/hello/hello.cc", self.scratch)
        (self.scratch / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.25)
            project(host CXX)
            enable_testing()
            {get_berth}
            add_executable(hello hello.cc)
            target_link_libraries(hello PRIVATE berth::berth)""")
        unneeded = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("GTest", "CLI11", "CURL", "Python3")]
        build = configure(self.scratch, *unneeded)

        self.assertIn("Total Tests: 0", run("ctest", "--test-dir", build, "--show-only"))
        self.assertIn("CMAKE_BUILD_TYPE:STRING=\n", (build / "CMakeCache.txt").read_text())
        commands = run("ninja", "-C", build, "-t", "commands", "all").splitlines()
        self.assertRegex(commands[-1] + commands[-2], r"-o hello .*libberth\+\+\.a.*librocksdb\.so")
        self.assertEqual([line for line in commands if "libberth.so" in line or "/tests/" in line], [])
        [compile_hello] = [line for line in commands if line.endswith("/hello.cc")]
        self.assertNotIn(" -W", compile_hello)
        run("cmake", "--install", build, "--prefix", self.scratch / "prefix")
        self.assertFalse((self.scratch / "prefix").exists())
        return build

    def test_add_subdirectory(self):
        build = self.check(f'add_subdirectory("{SOURCE}" berth)')
        # One room stands for the library, all of which would take minutes to compile again.
        run("ninja", "-C", build, "berth_base", "CMakeFiles/hello.dir/hello.cc.o")

    def test_fetch_content(self):
        self.check(f'include(FetchContent)\nFetchContent_Declare(berth SOURCE_DIR "{SOURCE}")\n'
                   "FetchContent_MakeAvailable(berth)")
