"""Special functions for kernels. Binding SciPy's would stop Numba from caching them."""

import math

from bitseq_vb.runtime.jit import inlined

_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


@inlined
def log_gamma_and_digamma(x: float) -> tuple[float, float]:
    """lnΓ(x) and ψ(x) for x > 0, which share their recurrence and their logarithm."""
    product, derivative = 1.0, 0.0
    if x < 10.0:
        for _ in range(10):
            derivative = derivative * x + product
            product *= x
            x += 1.0
    log_x, r = math.log(x), 1.0 / x
    s = r * r
    # Stirling's series and its derivative, good to 1e-13 from x = 10.
    log_gamma = (x - 0.5) * log_x - x + _HALF_LOG_TWO_PI
    log_gamma += r * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s / 1188))))
    digamma = log_x - 0.5 * r
    digamma -= s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132))))
    if derivative:
        return log_gamma - math.log(product), digamma - derivative / product
    return log_gamma, digamma
