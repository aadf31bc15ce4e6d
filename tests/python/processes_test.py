"""Threads, signals and forks."""

import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import imgfilt
import pytest
from support import CATALOGUE, ROOT, assert_same, in_new_python, noise


def test_many_threads_share_recipes():
    images = [noise((100 + 7 * seed, 300, 3), seed=seed) for seed in range(6)]
    recipes = [imgfilt.Recipe("median", "unsharp"), imgfilt.Recipe("canny", threads=1), imgfilt.Recipe("box:9")]
    jobs = [(recipe, image) for recipe in recipes for image in images]
    expected = [recipe(image) for recipe, image in jobs]
    with ThreadPoolExecutor(16) as pool:
        for found, wanted in zip(pool.map(lambda job: job[0](job[1]), jobs * 20), expected * 20, strict=True):
            assert_same(found, wanted)


@pytest.mark.parametrize("view", ["a", "a.T"])
def test_another_thread_runs_during_a_call_and_can_interrupt_it(view):
    # The call would take hours, and the thread that ends it needs the GIL.
    said = in_new_python(f"""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        a = np.random.default_rng(1).random((3000, 3000), "f4")
        before = a.copy()
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            imgfilt.apply({view}, *["nlmeans:0.1:3:31"] * 60, out=a)
        except KeyboardInterrupt:
            print((a == before).all(), imgfilt.max(a) == a.max())
    """)
    assert said == "True True"


def test_a_handler_that_raises_nothing_lets_the_call_go_on():
    said = in_new_python("""
        import signal
        a = np.random.default_rng(1).random((1000, 1000), "f4")
        expected = imgfilt.nlmeans(a, 0.1, search=41)
        signal.signal(signal.SIGALRM, lambda *_: imgfilt.median(a[:9, :9]))
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        print((imgfilt.nlmeans(a, 0.1, search=41) == expected).all())
        signal.setitimer(signal.ITIMER_REAL, 0)
    """)
    assert said == "True"


@pytest.mark.parametrize(
    "call", ["imgfilt.median(a[:64, :64])", "imgfilt.nlmeans(a, 0.1, search=99)", "imgfilt.otsu(a)"]
)
def test_the_interpreter_exits_while_daemon_threads_filter(call):
    said = in_new_python(f"""
        import threading, time
        a = np.zeros((1500, 1500), "f4")
        def keep_busy():
            while True:
                {call}
        for _ in range(3):
            threading.Thread(target=keep_busy, daemon=True).start()
        time.sleep(0.2)
        print("done")
    """)
    assert said == "done"


def test_a_forked_child_has_all_its_threads():
    said = in_new_python("""
        import os
        a = np.zeros((2000, 2000), "u1")
        imgfilt.median(a), imgfilt.median(a)
        if os.fork() == 0:
            print(imgfilt.median(a).max(), imgfilt.backends()[1]["device"], flush=True)
            raise SystemExit
        os.wait()
        print(imgfilt.median(a).max(), imgfilt.backends()[1]["device"])
    """)
    child, parent = said.splitlines()
    assert child == parent


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_forks_while_another_thread_filters():
    image = noise((600, 700, 3))
    recipe = imgfilt.Recipe("gaussian:2", "otsu")
    expected = recipe(image)
    done = threading.Event()

    def keep_busy():
        while not done.is_set():
            assert_same(recipe(image), expected)

    with ThreadPoolExecutor(1) as threads:
        busy = threads.submit(keep_busy)
        try:
            for _ in range(5):
                with multiprocessing.get_context("fork").Pool(2) as pool:
                    for found in pool.map_async(recipe, [image] * 4).get(60):
                        assert_same(found, expected)
        finally:
            done.set()
        busy.result()


def test_the_check_of_the_gpu_kit_runs():
    said = subprocess.check_output([sys.executable, ROOT / "tests/gpu/python_check.py", "tbb"], text=True)
    assert int(said.split()[0]) >= 3 * (len(CATALOGUE) - 1)
