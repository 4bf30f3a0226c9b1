#include "kernels/rotary_contract.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

// Calls visit(first, count) for each vector. The count of a whole one is a constant.
template <class Visit> TW_INLINE void for_each_vector(Index cols, Visit visit) {
  const Index whole = cols / kLanes * kLanes;
  for (Index i = 0; i < whole; i += kLanes) {
    visit(i, Index{kLanes});
  }
  if (whole < cols) {
    visit(whole, cols - whole);
  }
}

template <class T>
TW_INLINE void turn_halves(const T* x, const float* cos, const float* sin, T* to, Index half) {
  for_each_vector(half, [=](Index i, Index n) TW_INLINE_LAMBDA {
    const Index j = i + half;
    const Vec a = load(x + i, n);
    const Vec b = load(x + j, n);
    store(to + i, a * load(cos + i, n) - b * load(sin + i, n), n);
    store(to + j, b * load(cos + j, n) + a * load(sin + j, n), n);
  });
}

template <class T>
TW_INLINE void turn_neighbours(const T* x, const float* cos, const float* sin, T* to, Index cols) {
  static constexpr std::uint32_t kPartners[] = {1, 0, 3,  2,  5,  4,  7,  6,
                                                9, 8, 11, 10, 13, 12, 15, 14};
  static constexpr float kSigns[] = {-1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1};
  Bits partners;
  __builtin_memcpy(&partners, kPartners, sizeof partners);
  for_each_vector(cols, [=](Index i, Index n) TW_INLINE_LAMBDA {
    const Vec own = load(x + i, n);
    const Vec partner = kLanes > 1 ? permute(own, partners) : load(x + (i ^ 1));
    const Vec turned = partner * load(kSigns + i % 2);
    store(to + i, own * load(cos + i, n) + turned * load(sin + i, n), n);
  });
}

} // namespace

void rotary(const RotaryRows& block) {
  const Index turning = block.turning;
  with_type(block.x.type, [&]<class T>(T) {
    for (Index r = 0; r < block.rows; ++r) {
      const T* x = static_cast<const T*>(block.x.data) + r * block.x.row_stride;
      T* to = static_cast<T*>(block.to.data) + r * block.to.row_stride;
      const float* cos = block.cos + r * block.angles_stride;
      const float* sin = block.sin + r * block.angles_stride;
      if (block.interleaved) {
        turn_neighbours(x, cos, sin, to, turning);
      } else {
        turn_halves(x, cos, sin, to, turning / 2);
      }
    }
  });
  if (turning < block.cols) {
    copy(offset(block.x, 0, turning), offset(block.to, 0, turning), block.rows,
         block.cols - turning);
  }
}

} // namespace tilework::TW_ISA
