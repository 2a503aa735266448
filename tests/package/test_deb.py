"""The Debian packages, unpacked and not installed."""

import os
import shutil
import sys
import unittest

from harness import BUILD, ScratchTest, run


@unittest.skipUnless(shutil.which("dpkg-shlibdeps") and shutil.which("file"), "needs dpkg-dev and file")
class DebTest(ScratchTest):
    def test_contents_and_dependencies(self):
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.scratch)
        packages = {deb.name.partition("_")[0]: deb for deb in self.scratch.glob("*.deb")}
        self.assertCountEqual(packages, ["berth", "libberth0", "libberth-dev", "python3-berth"])
        depends = {name: run("dpkg-deb", "--field", deb, "Depends") for name, deb in packages.items()}
        self.assertEqual("libcurl4" in depends["berth"], os.environ["BERTH_WITH_HTTP"] == "1")
        self.assertIn("libsimdjson", depends["berth"])
        self.assertIn("librocksdb", depends["libberth0"])
        self.assertIn("libberth0 (= ", depends["libberth-dev"])

        lib = "lib/" + run("dpkg-architecture", "--query", "DEB_HOST_MULTIARCH").split()[-1]
        for name, files in {"berth": ["bin/berth", "share/man/man1/berth.1", "share/bash-completion/completions/berth"],
                            "libberth0": [f"{lib}/libberth.so.0"],
                            "python3-berth": ["lib/python3/dist-packages/berth/py.typed"],
                            "libberth-dev": ["include/berth/berth.h", f"{lib}/libberth++.a",
                                             f"{lib}/cmake/berth/berth-config.cmake"]}.items():
            run("dpkg-deb", "--extract", packages[name], self.scratch / name)
            for pattern in [*files, f"share/doc/{name}/copyright"]:
                self.assertTrue(list((self.scratch / name / "usr").glob(pattern)), f"{name} lacks {pattern}")
        self.assertIn("libberth0", depends["python3-berth"])
        version = run(sys.executable, "-B", "-c", "import berth; print(berth.library_version())", cwd=self.scratch,
                      PYTHONPATH=str(self.scratch / "python3-berth/usr/lib/python3/dist-packages"),
                      LD_LIBRARY_PATH=str(self.scratch / "libberth0/usr" / lib))
        self.assertRegex(version, r"^\d+\.\d+")
        usr = self.scratch / "libberth-dev/usr"
        self.assertEqual(os.readlink(usr / lib / "libberth.so"), "libberth.so.0")
        headers = run("pkg-config", "--variable=includedir", "berth", PKG_CONFIG_PATH=str(usr / lib / "pkgconfig"))
        self.assertTrue(os.path.samefile(headers.strip(), usr / "include"))
        self.assertRegex(run(self.scratch / "berth/usr/bin/berth", "--version"), r"^berth \d")
