"""The timeline page of a million switches: its size, and how soon and how fast it draws."""

import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import peak_mib, scaled, timed
from targets import NOISE_OF_SIZE, NOISE_OF_TIME, at_most

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests" / "browser"))
from chromium import Browser  # noqa: E402

SWITCHES, CPUS, THREADS = scaled(1_000_000), 8, 200
LOADS = scaled(3)
MARKS = "['drawn', 'whole'].map(name => performance.getEntriesByName(name)[0].startTime)"
# Zooms in by a key, a frame at a time, from the whole trace to a microsecond. Reading a pixel and
# a box makes the browser do the painting and the layout that it would put off.
REDRAWS = """(async () => {
  const canvas = document.getElementById('tracks'), times = [];
  for (let step = 0; step < 48; step++) {
    for (const type of ['keydown', 'keyup']) dispatchEvent(new KeyboardEvent(type, {key: 'w'}));
    times.push(await new Promise(done => requestAnimationFrame(() => {
      canvas.getContext('2d').getImageData(0, 0, 1, 1);
      canvas.getBoundingClientRect();
      done(performance.now() - performance.getEntriesByName('draw')[0].startTime);
    })));
  }
  return times;
})()"""


def busy_server() -> Iterator[str]:
    """ftrace text. Times, wakers and CPUs are all random, so that they compress badly. One switch
    in four follows an interrupt."""
    dice = random.Random(1)
    running, asleep, now = [0] * CPUS, list(range(1000, 1000 + THREADS)), 10**11

    def line(cpu: int, event: str) -> str:
        nonlocal now
        now += dice.randrange(200, 8000)
        return f"server-{running[cpu]} [{cpu:03}] d..2. {now // 10**9}.{now % 10**9:09}: {event}\n"

    for _ in range(SWITCHES):
        cpu, waker = dice.randrange(CPUS), dice.randrange(CPUS)
        prev, by_interrupt = running[cpu], dice.random() < 0.25
        next = 0 if prev and dice.random() < 0.2 else asleep.pop(dice.randrange(len(asleep)))
        if by_interrupt:
            yield line(waker, "irq_handler_entry: irq=24 name=eth0")
        if next:
            yield line(waker, f"sched_waking: comm=server pid={next} prio=120 target_cpu={cpu:03}")
        if by_interrupt:
            yield line(waker, "irq_handler_exit: irq=24 ret=handled")
        yield line(
            cpu,
            f"sched_switch: prev_comm=server prev_pid={prev} prev_prio=120 "
            f"prev_state={'S' if prev else 'R'} ==> next_comm=server next_pid={next} next_prio=120",
        )
        running[cpu] = next
        asleep += [prev] if prev else []


def draw(html: Path, scratch: Path) -> tuple[float, float, list[float]]:
    """The seconds to the first picture and to the whole page, and the milliseconds of each
    redraw."""
    browser = Browser(scratch / "chromium")
    try:
        browser.resize(1920, 1080)
        loads = []
        for _ in range(LOADS):
            browser.open(html)
            loads.append(browser.evaluate(MARKS))
        first, whole = (statistics.median(times) / 1000 for times in zip(*loads))
        redraws = browser.evaluate(REDRAWS)
        browser.errors = [error for error in browser.errors if "getImageData" not in str(error)]
        # With the CPUs folded away, the screen is full of threads.
        browser.open(html, "toggled=cpus")
        return first, whole, redraws + browser.evaluate(REDRAWS)
    finally:
        browser.close()


def page(build: Path, scratch: Path) -> list[bool]:
    cpuwhy, text, html = str(build / "cpuwhy"), scratch / "page.txt", scratch / "page.html"
    with open(text, "w") as out:
        out.writelines(busy_server())
    trace = str(scratch / "page.trace")
    subprocess.run([cpuwhy, "record", "-i", text, "-o", trace], check=True, capture_output=True)
    text.unlink()
    view = [cpuwhy, "view", "-i", trace, "-o", str(html)]
    cpu, mib = timed(view)[1], peak_mib(view)
    megabytes = html.stat().st_size / 1e6
    first, whole, redraws = draw(html, scratch)
    slow = statistics.quantiles(redraws, n=20)[-1]

    print(f"\nThe page of {SWITCHES:,} switches among {THREADS} threads on {CPUS} CPUs")
    print(f"made in {cpu:.1f} s of CPU time and {mib:.0f} MiB")
    print(f"with the wait graph and the panel after {whole:.2f} s")
    print(f"redraws: median {statistics.median(redraws):.1f} ms, slowest {max(redraws):.1f} ms")
    return [
        at_most("The page of a million switches: size", megabytes, 15, "MB", NOISE_OF_SIZE),
        at_most("The page: first picture", first, 1, "s", NOISE_OF_TIME),
        at_most("The page: 95th percentile of redraws", slow, 30, "ms", NOISE_OF_TIME),
    ]
