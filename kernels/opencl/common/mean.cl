// A sum may overflow where its mean does not. So the mean is also taken of the terms times SHRINK,
// and stands in where the plain one is not finite. Rounding must not carry it past FLT_MAX.
#pragma once

#define SHRINK 0x1p-48f
#define WITHOUT_OVERFLOW(mean, shrunk)                                                             \
  (isfinite(mean)     ? (mean)                                                                     \
   : isfinite(shrunk) ? clamp((shrunk) * (1 / SHRINK), -FLT_MAX, FLT_MAX)                          \
                      : (shrunk))
