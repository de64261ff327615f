"""A CMake project is built outside its tree, and tested through ctest."""

from tests.checks.drafts import judged
from tests.support.project import require

PROJECT = {
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.10)
project(shop C)
enable_testing()
option(WITH_TAX "" OFF)
add_executable(total check.c total.c)
add_test(NAME total COMMAND total)
if(WITH_TAX)
  add_executable(tax check.c tax.c)
  add_test(NAME tax COMMAND tax)
endif()
""",
    "check.c": '#include <stdio.h>\nint f(void);\nint main(void) { printf("got %d\\n", f()); return f() != 5; }\n',
    "total.c": "int f(void) { return 2 + 3; }\n",
    "tax.c": "int f(void) { return 1 + 4; }\n",
}
CI = {".github/workflows/ci.yml": "run: cmake -B build -DWITH_TAX=ON\n"}


def test_each_draft_is_built_and_tested(bench):
    require("ctest")
    bench.write(PROJECT | CI)
    drafts = {"total.c": ("2 + 3", "2 * 3")}, {"tax.c": ("1 + 4", "4 + 1")}, {"tax.c": ("int f", "int g")}
    broken, sound, unlinked = bench.verdicts(*drafts)
    assert [(test.id, test.message) for test in broken.tests.broken] == [("total", "got 6")]
    assert (sound.state, sound.tests.passed) == ("clean", 2)
    assert [test.id for test in unlinked.tests.broken] == ["build"]


def test_a_source_that_the_build_leaves_out_is_unchecked(copy_bench):
    require("ctest")
    needs_a_library = "if(WITH_TAX)\n  find_package(NoSuchLibrary REQUIRED)"
    lists = PROJECT["CMakeLists.txt"].replace("if(WITH_TAX)", needs_a_library)
    copy_bench.write(PROJECT | CI | {"CMakeLists.txt": lists})
    left_out, sound = copy_bench.verdicts({"tax.c": ("1 + 4", "1 * 4")}, {"total.c": ("2 + 3", "3 + 2")})
    assert left_out.state == "unchecked" and "leaves out tax.c" in left_out.unchecked[0]
    assert (sound.state, sound.tests.passed) == ("clean", 1)


def test_a_cmake_file_is_checked_by_the_build_that_reads_it(project):
    require("ctest")
    lists = PROJECT["CMakeLists.txt"] + "include(used.cmake)\n"
    project.write(PROJECT | {"CMakeLists.txt": lists, "used.cmake": "", "unused.cmake": ""})
    drafts = {"used.cmake": "set(A 1)\n"}, {"used.cmake": "set(A\n"}, {"unused.cmake": "set(A\n"}
    assert judged(project, *drafts, allow=["Tests"], test_timeout=300) == ["clean", "problems", "unchecked"]
