// The kernels' range reductions depend on the order of sums, and the checks on there being infinities.
#pragma once

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__
#error "compile an exported model without -ffast-math, -Ofast and the like"
#endif
