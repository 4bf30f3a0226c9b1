#pragma once

#include <bit>

#include "operators/output.h"
#include "operators/panel_sweep.h"
#include "operators/weights.h"

namespace tilework {

// Holds the error of each Winograd output to the values in its own window.
//
// The transforms mix all the pixels of a tile. So a large value would drown the outputs beside its
// windows, a NaN would fill the tile, and a window of zeros would not give zero. The guard finds
// such tiles by the largest magnitude in each pixel, and computes them from the plain filters.
class WinogradGuard {
public:
  // `tiles` covers the outputs of `windows`. The filters are packed as for a GEMM convolution.
  WinogradGuard(const Cpu& cpu, const GemmKernel& kernel, const Windows& windows,
                const Windows& tiles, Index volumes, WeightsPtr filters, Footprint& footprint);

  // For each tile, whether Winograd's method must leave it alone. The flags lie in the workspace.
  const bool* find_unstable(const Memory& memory, const void* x) const;

  // For an operator that judges the tiles itself: the same flags, and whether a tile whose largest
  // magnitude is `tile` spoils the output of a window whose own is `window`.
  bool* flags(const Memory& memory) const {
    return reinterpret_cast<bool*>(memory.workspace + flags_at_);
  }
  static bool spoils(std::uint32_t tile, std::uint32_t window) {
    return tile > kLargestMagnitude || window + kWidestRange < tile;
  }

  // Computes the tiles that are flagged.
  void convolve_unstable(const Memory& memory, const void* x, const Epilogue& epilogue) const;

private:
  // Magnitudes are the bits of floats without their sign, so they compare as integers, with NaN
  // above infinity. A tile may hold 8 times the largest magnitude of each of its windows.
  static constexpr std::uint32_t kWidestRange = 3U << 23;
  // Beyond this, the transforms could overflow where the plain sum does not.
  static constexpr auto kLargestMagnitude = std::bit_cast<std::uint32_t>(0x1p64F);

  void merge_slices(const std::uint32_t* by_slice, std::uint32_t* magnitudes) const;
  bool is_unstable(const std::uint32_t* magnitudes, const PixelCursor& tile) const;
  // Calls visit(row of the block, output pixels) for each line of each tile.
  void for_each_line(std::span<const Index> tiles, FunctionRef<void(Index, Range)> visit) const;
  RowTable gather(const void* x, std::span<const Index> tiles, std::byte* scratch,
                  Index& rows) const;

  Cpu cpu_;
  const GemmKernel* kernel_;
  Windows windows_;
  Windows tiles_;
  Index volumes_;
  Index images_; // Of the output.
  WeightsPtr filters_;
  PanelSweep sweep_;
  Index row_stride_;
  Index filters_at_; // Offsets in the workspace.
  Index magnitudes_at_;
  Index by_slice_at_;
  Index flags_at_;
  Index list_at_;
  Index rows_at_; // Offsets in a thread's scratch.
  Index table_at_;
  Index packed_at_;
  Index sums_at_;
  Index results_at_;
};

} // namespace tilework
