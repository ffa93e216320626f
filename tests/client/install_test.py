"""Installed and packaged, shaderd works outside the checkout, and each way of finding it builds the example."""

import json
import os
import re
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

import cubes
from site_test_case import BUILD, CORPUS, SOURCE, SiteTestCase

EXAMPLE = SOURCE / "client/examples"


class InstallTest(SiteTestCase):
    def install(self) -> Path:
        """Installs to one place and then moves it, as a package does."""
        self.call("cmake", "--install", BUILD, "--prefix", "staging")
        return (self.site / "staging").rename(self.site / "the prefix")

    def check_example(self, program: Path, daemon: Path) -> None:
        """The example starts the daemon that came with its library, and draws."""
        with subprocess.Popen([program, "1200"], env=self.env, stdout=subprocess.PIPE, text=True) as game:
            drew = any(re.search(r" [1-9]\d* drawn", line) for line in game.stdout or ())
            game.terminate()
        self.assertTrue(drew)
        self.assertEqual(Path(f"/proc/{self.daemon()}/exe").resolve(), daemon.resolve())
        self.stop_daemon()

    def check_mini_emulator(self, program: Path) -> None:
        self.call(program, cubes.STREAM, "scene.png", "1")
        self.assertLess(cubes.wrong_pixels(self.site / "scene.png"), 200)

    def configure_with_fetch_content(self, *options: str) -> None:
        repository = self.site / "repository"
        for part in ("client", "cmake", "common", "deploy", "docs", "proto", "server"):
            shutil.copytree(SOURCE / part, repository / part)
        for part in ("CMakeLists.txt", "LICENSE"):
            shutil.copy(SOURCE / part, repository)
        git = ["git", "-C", str(repository), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        self.call(*git, "init", "-b", "main")
        self.call(*git, "add", ".")
        self.call(*git, "commit", "--no-gpg-sign", "-m", "Snapshot")
        cache = (BUILD / "CMakeCache.txt").read_text()
        options += tuple(f"-D{line}" for line in re.findall(r"^SHADERD_GLSL(?:ANG_SOURCE)?:.*", cache, re.MULTILINE))
        self.call("cmake", "-S", EXAMPLE, "-B", "game", "-GNinja", f"-DSHADERD_GIT_URL={repository.as_uri()}", *options)

    def test_only_the_interface_is_exported(self) -> None:
        headers = "".join(path.read_text() for path in (SOURCE / "client/include/shaderd").glob("*.h"))
        for library, mark in (("libshaderd.so", "SHADERD_API"), ("libshaderd-vulkan.so", "SHADERD_VK_API")):
            table = self.call("nm", "-D", "--defined-only", "--format=just-symbols", BUILD / "lib" / library).stdout
            exported = {symbol.partition("@")[0] for symbol in table.split()} - {"SHADERD_1"}
            self.assertEqual(exported, set(re.findall(rf"^{mark} [^(]*\b(\w+)\(", headers, re.MULTILINE)))

    def test_the_library_needs_only_the_runtimes(self) -> None:
        needed = re.findall(r"NEEDED\s+([^.]+)", self.call("objdump", "-p", BUILD / "lib/libshaderd.so").stdout)
        others = [name for name in needed if not re.fullmatch(r"libstdc\+\+|libgcc_s|lib[cm]|ld-linux.*", name)]
        self.assertEqual((bool(needed), others), (True, []))
        symbols = self.call("nm", "--demangle", BUILD / "lib/libshaderd.a").stdout
        self.assertEqual(re.findall(r"google::|grpc|shaderd::v1::", symbols), [])

    def test_the_demo_builds_all_that_is_installed(self) -> None:
        targets = re.findall(r'build\.sh" (.*)', (SOURCE / "deploy/demo.sh").read_text())[0].split()
        commands = self.call("ninja", "-C", BUILD, "-t", "commands", *targets).stdout
        prefix = self.install()
        built = [path.name for path in (*prefix.glob("bin/*"), *prefix.glob("lib*/**/lib*.*"))]
        self.assertGreater(len(built), 4)
        self.assertEqual([name for name in built if f"/{name}" not in commands], [])

    def test_static_library(self) -> None:
        prefix = self.install()
        program = prefix / "bin/game_loop"
        library = next(prefix.rglob("libshaderd.a"))
        self.call("c++", EXAMPLE / "game_loop.cpp", "-I", prefix / "include", library, "-o", program)
        self.check_example(program, prefix / "bin/shaderd")

    def test_each_installation_gets_its_own_daemon(self) -> None:
        first = self.lines("status")[0]["pid"]
        other = self.install() / "bin/shaderctl"
        second = json.loads(self.call(other, "status", "--json").stdout)["pid"]
        self.addCleanup(self.call, other, "stop")
        self.assertEqual(Path(f"/proc/{second}/exe").resolve(), other.with_name("shaderd").resolve())
        self.assertEqual(self.daemon(), first)
        self.stop_daemon()
        self.assertEqual(json.loads(self.call(other, "status", "--json").stdout)["pid"], second)

    def test_find_package(self) -> None:
        prefix = self.install()
        examples = prefix / "share/shaderd/examples"
        self.call("cmake", "-S", examples, "-B", "game", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.call("cmake", "--build", "game")
        self.check_example(self.site / "game/game_loop", prefix / "bin/shaderd")
        self.check_mini_emulator(self.site / "game/mini_emulator")

    def test_pkg_config(self) -> None:
        prefix = self.install()
        directory = next(prefix.rglob("shaderd.pc")).parent
        self.env |= {"PKG_CONFIG_PATH": str(directory), "LD_LIBRARY_PATH": str(directory.parent)}
        flags = shlex.split(self.call("pkg-config", "--cflags", "--libs", "shaderd").stdout)
        self.call("c++", EXAMPLE / "game_loop.cpp", "-o", "game_loop", *flags)
        self.check_example(self.site / "game_loop", prefix / "bin/shaderd")
        flags = shlex.split(self.call("pkg-config", "--cflags", "--libs", "shaderd-vulkan", "vulkan", "libpng").stdout)
        self.call("c++", EXAMPLE / "mini_emulator.cpp", "-o", "mini_emulator", *flags)
        self.check_mini_emulator(self.site / "mini_emulator")

    def test_fetch_content_configures_and_compiles_the_example(self) -> None:
        self.configure_with_fetch_content()
        self.call("ninja", "-C", "game", "CMakeFiles/game_loop.dir/game_loop.cpp.o")
        self.assertIn("libshaderd.so", self.call("ninja", "-C", "game", "-t", "query", "game_loop").stdout)
        self.assertIn("libshaderd-vulkan.so", self.call("ninja", "-C", "game", "-t", "query", "mini_emulator").stdout)

    @unittest.skipUnless(os.environ.get("SHADERD_SLOW_TESTS"), "it builds the project again; set SHADERD_SLOW_TESTS=1")
    def test_fetch_content_builds_and_runs_the_example(self) -> None:
        self.configure_with_fetch_content()
        self.call("cmake", "--build", "game", "--target", "game_loop", "mini_emulator", "shaderd", "shaderd-worker")
        self.check_example(self.site / "game/game_loop", self.site / "game/_deps/shaderd-build/bin/shaderd")
        self.check_mini_emulator(self.site / "game/mini_emulator")

    def test_the_archive_needs_only_the_runtimes(self) -> None:
        archive = self.call(SOURCE / "deploy/archive.sh", BUILD, self.site).stdout.strip()
        self.call("tar", "-xf", archive, "--one-top-level=the game", "--strip-components=1")
        programs = self.site / "the game/bin"
        outside = set(re.findall(r"(lib[^./]+)\.so\S* => (?!.*the game)", self.call("ldd", *programs.iterdir()).stdout))
        self.assertLessEqual(outside, {"libc", "libm", "libgcc_s", "libstdc++", "libvulkan"})
        self.call(programs / "shaderctl", "replay", CORPUS / "compute/saxpy.aco32.json")
        self.assertEqual(Path(f"/proc/{self.daemon()}/exe").resolve(), (programs / "shaderd").resolve())

    def test_debian_package(self) -> None:
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.site)
        package = next(self.site.glob("shaderd_*.deb"))
        self.assertIn("libgrpc++", self.call("dpkg-deb", "--field", package, "Depends").stdout)
        self.call("dpkg-deb", "--extract", package, "root")
        programs = self.site / "root/usr/bin"
        self.call(programs / "shaderctl", "replay", CORPUS / "compute/saxpy.aco32.json")
        self.assertEqual(Path(f"/proc/{self.daemon()}/exe").resolve(), (programs / "shaderd").resolve())


if __name__ == "__main__":
    unittest.main()
