// BF16 on AVX-512: vdpbf16ps multiplies a pair of K in each lane and adds both products in FP32.
#include "kernels/gemm/broadcast.h"

namespace tilework::TW_ISA {
namespace {

struct DotStep {
  using A = BFloat16;
  using B = BFloat16;
  static constexpr const char* kName = "bf16";
  static constexpr int kDepth = 2;
  static constexpr bool kInterleaved = true;
  static constexpr int kOperations = 4 * kLanes;

  TW_INLINE static Vec multiply_add(Vec sum, Vec a, Vec b) {
    return _mm512_dpbf16_ps(sum, __m512bh(a), __m512bh(b));
  }

  template <int R, int V>
  TW_INLINE static void add_products(Vec (&sums)[R][V], const A* (&a)[R], Index k, const B* b) {
    Vec weights[V];
    TW_UNROLL
    for (int v = 0; v < V; ++v) {
      weights[v] = _mm512_loadu_ps(b + 2 * v * kLanes);
    }
    TW_FOR_TILE(r, R, v, V) {
      float pair = 0;
      __builtin_memcpy(&pair, a[r] + k, sizeof pair);
      sums[r][v] = multiply_add(sums[r][v], splat(pair), weights[v]);
    }
  }
};

} // namespace

extern const GemmKernels kGemmKernels;
constinit const GemmKernels kGemmKernels = kKernelsOf<BroadcastLoop<DotStep>>;

} // namespace tilework::TW_ISA
