"""A CPU that a trace does not show can run any thread, whose wait elsewhere then is no wait."""

from ftrace import Text
from support import cpus, findings, terms_ms, threads
from trace_dat import TraceDat

A, B, C = 11, 12, 21


def test_a_wait_on_a_cpu_that_has_no_events_is_unknown(save):
    text = Text().switch(0, 0, A, "S", B).wakeup(2, 0, A, target=1).mark(50)
    assert terms_ms(threads(save(text))[A]) == {"blocked": 2, "unknown": 48}


def test_a_cpu_that_is_not_traced_is_found_out(save):
    text = Text().switch(0, 0, A, "S", B).wakeup(2, 0, A, target=1).wakeup(10, 0, A, target=0)
    trace = save(text.switch(13, 0, B, "R", A).switch(40, 0, A, "S", B))
    assert terms_ms(cpus(trace)[1]) == {"unknown": 40}
    # A has been there once, and may have been again. B has not, and waits behind it.
    assert terms_ms(threads(trace)[A]) == {"blocked": 2, "unknown": 11, "running": 27}
    assert terms_ms(threads(trace)[B]) == {"running": 13, "queued": 27}
    assert (
        "filtered by task or by CPU"
        in {f["id"]: f for f in findings(trace)}["events-lost"]["advice"]
    )


def test_a_thread_that_the_stopper_takes_off_has_gone_to_the_unseen_cpu(save):
    text = Text({C: "migration/0"}).switch(0, 0, 0, "R", A).mark(0, 1).lost(1, 5)
    text.switch(1, 0, A, "R+", C).switch(2, 0, C, "S", B).mark(30)
    assert terms_ms(threads(save(text))[A]) == {"running": 1, "unknown": 29}


def pulled_in_a_loss():
    """CPU 1 takes A in a loss, while the CPU that A waited for idles."""
    text = Text().switch(0, 1, C, "S", 0).switch(0.001, 0, 0, "R", A).switch(1, 0, A, "R", B)
    return text.switch(2, 0, B, "S", 0)


def test_a_wait_for_a_cpu_that_idles_during_anothers_loss_is_unknown(save):
    text = pulled_in_a_loss().lost(1, 3).switch(20, 1, 0, "R", C).switch(30, 0, 0, "R", A)
    assert terms_ms(threads(save(text))[A])["unknown"] == 29.001


def test_trace_dat_tells_of_a_loss_as_it_begins(save):
    text = pulled_in_a_loss().switch(10, 0, 0, "R", A).lost(1, 3).switch(20, 1, 0, "R", C)
    assert "queued" not in terms_ms(threads(save(TraceDat(text)))[A])


def test_without_a_loss_such_a_wait_stands(save):
    text = pulled_in_a_loss().switch(30, 0, 0, "R", A)
    assert terms_ms(threads(save(text))[A])["queued"] == 29
