// Any function from bytes to bytes, as a table of its 256 results.
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

using Bytes = std::uint8_t __attribute__((vector_size(sizeof(Vec))));

// The results for indices that differ in their low `Width` bits alone. A shuffle takes the lowest
// few, and each of the others chooses between two halves.
template <int Width> TW_INLINE Bytes entries(const std::uint8_t* table, Bytes indices) {
  if constexpr (Width == kTableBits) {
    const Bits low = __builtin_bit_cast(Bits, indices) & ((1U << Width) - 1) * 0x01010101U;
    return __builtin_bit_cast(Bytes, table_bytes(table, low));
  } else {
    constexpr std::uint8_t kHalf = 1U << (Width - 1);
    const Bytes lower = entries<Width - 1>(table, indices);
    const Bytes upper = entries<Width - 1>(table + kHalf, indices);
    return (indices & kHalf) == 0 ? lower : upper;
  }
}

} // namespace

void look_up(const std::uint8_t* table, const std::uint8_t* from, std::uint8_t* to, Index count) {
  Index i = 0;
  for (; i + Index{sizeof(Bytes)} <= count; i += sizeof(Bytes)) {
    Bytes x;
    __builtin_memcpy(&x, from + i, sizeof x);
    x = entries<8>(table, x);
    __builtin_memcpy(to + i, &x, sizeof x);
  }
  for (; i < count; ++i) {
    to[i] = table[from[i]];
  }
}

} // namespace tilework::TW_ISA
