"""What a started command's environment does to programs that use no engine."""

import shutil
from pathlib import Path

from harness import BUILD, SANITIZED, optop, profile, run


def compile_c(source, *flags):
    Path("a.c").write_text(source)
    run("cc", "a.c", *flags)


def test_the_users_own_variables_keep_working():
    compile_c("int getpid(void) { return 42; }", "-shared", "-fPIC", "-o", "mine.so")
    env = {"LD_PRELOAD": str(Path("mine.so").resolve()), "INTEL_LIBITTNOTIFY64": "/vtune.so"}
    env["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    script = "echo $$ $INTEL_LIBITTNOTIFY64 $LD_PRELOAD"
    pid, collector, preload = optop("exec", "--", "sh", "-c", script, env=env).stdout.split()
    assert (pid, collector, preload.split(":")[0]) == ("42", "/vtune.so", env["LD_PRELOAD"])


def test_starting_under_optop_twice_changes_nothing_more():
    assert (
        optop("exec", "--", BUILD / "bin/optop", "exec", "--", "env").stdout
        == optop("exec", "--", "env").stdout
    )


def test_a_program_built_with_address_sanitizer_still_runs():
    compile_c("int main(void) { return 7; }", "-fsanitize=address")
    assert optop("exec", "--", "./a.out", status=7).stderr == ""


def test_preloaded_libraries_export_only_what_they_stand_in_for():
    ours = ("optop_", "ggml_backend_sched_", "OrtGetApiBase", "roctx", "InitializeInjectionNvtx2")
    for path in optop("exec", "--", "sh", "-c", "echo $LD_PRELOAD").stdout.strip().split(":"):
        names = [
            line.split()[2] for line in run("nm", "-D", "--defined-only", path).stdout.splitlines()
        ]
        assert names and all(name.startswith(ours) for name in names)


def test_a_path_that_cannot_be_preloaded_is_explained():
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / part, f"my tools/{part}", symlinks=True)
    done = run("my tools/bin/optop", "report", "--", "true")
    assert "a space or a colon" in done.stdout and done.stderr == ""


def test_ggml_linked_in_statically_is_explained():
    compile_c("void ggml_backend_sched_new(void) {} int main(void) { return 0; }")
    assert "BUILD_SHARED_LIBS" in profile("--", "./a.out")["notes"][0]


def test_a_program_that_looks_for_onnx_runtime_and_has_small_stacks_still_runs():
    source = """
    #include <dlfcn.h>
    #include <pthread.h>
    static void *deep(void *p) { volatile char frame[7000]; for (int i = 0; i < 7000; i++) frame[i] = 0; return p; }
    int main(void) {
        void *(*const *(*base)(void))(int) = dlsym(0, "OrtGetApiBase");
        pthread_attr_t small;
        pthread_t thread;
        pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, 16384);
        return (base && base()[0](1)) || pthread_create(&thread, &small, deep, 0) || pthread_join(thread, 0);
    }"""
    compile_c(source, "-pthread", "-ldl", *["-fsanitize=address"] * SANITIZED)
    optop("exec", "--", "./a.out")


def test_a_real_roctx_that_is_loaded_locally_still_gets_its_calls():
    compile_c(
        "int n; int roctxRangePushA() { return n++; } int roctxRangePop() { return 0; }",
        "-shared",
        "-fPIC",
        "-o",
        "libreal.so",
    )
    source = 'extern int n; int roctxRangePushA(), roctxRangePop(); int use() { roctxRangePushA("a"); roctxRangePop(); return n; }'
    compile_c(source, "-shared", "-fPIC", "-o", "user.so", "./libreal.so")
    p = profile(
        "--", "/usr/bin/python3", "-c", "import ctypes; print(ctypes.CDLL('./user.so').use())"
    )
    assert (p.output, p.calls) == ("1\n", {"a": 1})
