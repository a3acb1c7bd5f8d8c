"""Runs that do not simply begin and end: missed ends, held runs, and those of idle threads."""

import pytest
from harness import (
    BUILD,
    OPTOP,
    PUPPET,
    ROOT,
    Profile,
    compile_c,
    compile_engine,
    one_run,
    play,
    profile,
    tell,
    until,
)

ADAPTER = f'#include <pthread.h>\n#include <stdio.h>\n#include <unistd.h>\n#include "{ROOT}/core/probe/adapter.h"\n'


def ops_of(run):
    return {op["name"]: op["calls"] for op in run["ops"]}


def test_a_missed_end_costs_one_run_and_is_counted():
    p = play(line for i in range(1000) for line in one_run("x", 5, op=1)[: 2 if i == 3 else 3])
    assert (p.counts, p.calls, p["lost"]["mismatched"]) == ({"x": 999}, {"op": 1000}, 1)
    assert ops_of(p.runs["x"]["slowest"]) == {"op": 1}


def test_runs_of_other_labels_after_a_missed_end_are_still_timed():
    turn = [*one_run("a", 5, op=1), *one_run("b", 7, op=1), *one_run("b", 7, op=1)]
    p = play([*turn, *turn[:2], *turn[3:], *turn])
    assert (p.counts, p.runs["b"]["total_ns"], p["lost"]["mismatched"]) == ({"a": 2, "b": 6}, 42, 1)


def test_a_run_that_holds_all_later_ones_is_pointed_out():
    p = play(["run start", *(line for _ in range(2000) for line in one_run("x", 5))])
    assert "optop_run_end() missing" in p["notes"][0]


@pytest.mark.parametrize("first", ["load", "step"])
@pytest.mark.parametrize("ending", ["exit(0)", "pthread_exit(0)"])
def test_a_missed_end_whose_begin_never_comes_again_is_found_at_the_end(first, ending):
    compile_engine(
        "#include <pthread.h>\n#include <stdlib.h>\n"
        f'int main(void) {{ optop_run_begin("{first}"); for (int i = 0; i < 500; i++) {{'
        f'optop_run_begin("step"); optop_run_end(); }} {ending}; }}'
    )
    p = profile("--", "./a.out")
    assert (p.counts, p["lost"]["mismatched"]) == ({"step": 500}, 1)


def test_recursion_is_no_missed_end():
    compile_engine(
        'void f(int n) { optop_run_begin("x"); if (n) f(n - 1); optop_run_end(); }'
        'int main(void) { optop_run_begin("x"); optop_run_begin("x"); optop_run_end(); f(3);'
        "optop_run_end(); f(3); }"
    )
    p = profile("--", "./a.out")
    assert (p.counts, p["lost"]["mismatched"]) == ({"x": 2}, 0)


def test_a_probe_before_the_librarys_constructor_records():
    early = '__attribute__((constructor)) void f(void) { optop_record(optop_op("early"), 1); }'
    compile_c(
        f"#include <optop.h>\n{early}", f"-I{BUILD}/include", "-shared", "-fPIC", "-o", "early.so"
    )
    linked = "-Wl,--no-as-needed", f"-L{BUILD}/lib", "-loptop", "./early.so"
    compile_engine("int main(void) { return 0; }", *linked)
    assert profile("--", "./a.out").calls == {"early": 1}


@pytest.mark.parametrize("processes", [1, 3])
def test_a_programs_notes_do_not_crowd_out_ours(spawn, processes):
    puppets = [spawn(PUPPET) for _ in range(processes)]
    for n, puppet in enumerate(puppets):
        tell(puppet, *(f"note epoch {n}.{i}" for i in range(70)))
    tell(puppet, *(line for i in range(100) for line in one_run(i, 1)))
    notes = profile("-p", ",".join(str(puppet.pid) for puppet in puppets))["notes"]
    assert sum(note.startswith("epoch") for note in notes) == 64
    assert [note[:12] for note in notes if "epoch" not in note] == ["over 64 note", "over 64 run "]


def test_a_workers_spans_in_a_held_run_belong_to_it():
    source = """
    static void *work(void *n) { for (long i = 0; i < (long)n; i++) optop_record(optop_op("work"), 1000); return 0; }
    int main(void) {
        for (long n = 1; n <= 4; n++) {
            pthread_t worker;
            optop_guess_hold(true);
            optop_record(optop_op("own"), 10);
            pthread_create(&worker, 0, work, (void *)n);
            pthread_join(worker, 0);
            if (n == 4) optop_guess_release();
            else optop_guess_begin(n == 2 ? "b" : "a", true), optop_guess_end(optop_now());
        }
    }"""
    compile_engine(ADAPTER + source, f"-I{ROOT}")
    p = profile("--", "./a.out")
    assert [ops_of(p.runs[label]["last"]) for label in "ab"] == [
        {"own": 1, "work": n} for n in (3, 2)
    ]
    assert [run["forward_ns"] for run in p.runs["a"]["history"]] == [1010, 3010]
    work, own = p.ops["work"]["variants"], p.ops["own"]["variants"]
    assert {v["label"]: v["calls"] for v in work} == {"a": 4, "b": 2, None: 4}
    assert not {v["thread"] for v in work} & {v["thread"] for v in own}


RESTING = """
int main(void) {
    for (int spans; scanf("%d", &spans) == 1; puts("ok"), fflush(stdout)) {
        uint64_t start = optop_now();
        optop_guess_cut(start);
        optop_guess_begin("x", true);
        optop_guess_backdate(start - spans * 1000);
        for (int i = 0; i < spans; i++) optop_record(optop_op("op"), 100);
        optop_guess_rest(start, 1000);
        usleep(1000);
    }
}"""


def test_an_idle_threads_run_is_counted_once_and_a_part_of_one_is_not_the_best(spawn):
    def rest(spans):
        print(spans, file=engine.stdin, flush=True)
        engine.stdout.readline()

    compile_engine(ADAPTER + RESTING, f"-I{ROOT}")
    engine = spawn("./a.out")
    rest(5)
    viewer = spawn(OPTOP, "report", "-f", "json", "-p", engine.pid, "--every", 0.05)
    for count, spans in enumerate([5, 5, 2, 6], 1):
        until(lambda n=count: Profile(viewer.stdout.readline()).counts == {"x": n})
        rest(spans)
    until(lambda: profile("-p", engine.pid).counts == {"x": 5})
    followed = until(lambda: (p := Profile(viewer.stdout.readline())).counts == {"x": 5} and p)
    for p in followed, profile("-p", engine.pid):
        runs = p.runs["x"]
        assert [run["duration_ns"] for run in runs["history"]] == [5000, 5000, 5000, 2000, 6000]
        assert (ops_of(runs["best"]), ops_of(runs["last"])) == ({"op": 5}, {"op": 6})
        assert (runs["last"]["forward_ns"], runs["recorded_ns"]) == (600, 23000)
        assert "unfinished" not in p.ops["op"]["variants"][0]
