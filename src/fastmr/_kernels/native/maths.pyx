# The functions of `math` that CPython takes straight from the C library, as these do.
from libc cimport math
from libc.stdint cimport int64_t

ctypedef double (*Unary)(double) noexcept nogil

MATH_FUNCTIONS = ("sqrt", "exp", "log", "log2", "log10", "log1p", "expm1", "sin", "cos", "tan",
                  "asin", "acos", "atan", "sinh", "cosh", "tanh")
cdef Unary[16] UNARY
UNARY[:] = [math.sqrt, math.exp, math.log, math.log2, math.log10, math.log1p, math.expm1, math.sin,
            math.cos, math.tan, math.asin, math.acos, math.atan, math.sinh, math.cosh, math.tanh]


cdef api double math_unary(int64_t function, double x) noexcept nogil:
    return UNARY[function](x)


cdef api double math_pow(double x, double y) noexcept nogil:
    return math.pow(x, y)


cdef api double math_atan2(double y, double x) noexcept nogil:
    return math.atan2(y, x)


cdef api double math_nearest(double x) noexcept nogil:
    return math.nearbyint(x)


cdef api double java_to_float(double x) noexcept nogil:
    return <float>x
