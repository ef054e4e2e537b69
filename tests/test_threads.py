from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401 (loads the BLAS)

from videopatchcore.backends import blas
from videopatchcore.backends.pool import Pool


def blas_threads():
    return {library["num_threads"] for library in blas._controller().select(user_api="blas").info()}


def test_blas_is_limited_and_freed_whichever_threads_come_first_and_last():
    before = blas_threads()
    with ThreadPoolExecutor(1) as other:
        for _ in range(2):
            block = blas.single_threaded_blas()
            with blas.single_threaded_blas():
                other.submit(block.__enter__).result()
                assert blas_threads() == {1}
            other.submit(block.__exit__, None, None, None).result()
            assert blas_threads() == before


def test_workers_can_share_out_work_themselves():
    pool = Pool(2)
    assert pool.spread(lambda row: sum(pool.spread(lambda x: row * x, range(10))), range(8)) == list(
        range(0, 360, 45)
    )
