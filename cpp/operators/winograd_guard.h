#pragma once

#include <bit>

#include "kernels/winograd_contract.h"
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
  // The tiles are over one group's channels, and each mixes `inputs` x `inputs` pixels. The filters
  // are packed as for a GEMM convolution.
  WinogradGuard(const Cpu& cpu, const GemmKernel& kernel, const Tiles& tiles, Index inputs,
                Index volumes, WeightsPtr filters, Footprint& footprint);

  // For each tile of a group, whether Winograd's method must leave it alone.
  bool* flags(const Memory& memory, Index group) const {
    return reinterpret_cast<bool*>(memory.workspace + flags_at_) + group * group_tiles_;
  }
  // Sets the flags.
  void find_unstable(const Memory& memory, const void* x) const;
  // For an operator that sets them itself: whether a tile whose largest magnitude is `tile` spoils
  // the output of a window whose own is `window`.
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

  Index magnitude_bytes(Index slices) const;
  void merge_slices(const std::uint32_t* by_slice, std::uint32_t* magnitudes) const;
  bool is_unstable(const std::uint32_t* magnitudes, const TileCursor& tile) const;
  void convolve_listed(const Memory& memory, std::span<const Index> listed, const void* x,
                       const std::byte* packed, const Epilogue& epilogue) const;
  // Calls visit(row of the block, output pixels) for each run of neighbours in each tile.
  void for_each_run(std::span<const Index> tiles, FunctionRef<void(Index, Range)> visit) const;
  RowTable gather(const void* x, std::span<const Index> tiles, std::byte* scratch,
                  Index& rows) const;

  Cpu cpu_;
  const GemmKernel* kernel_;
  Tiles tiles_;
  Windows mixed_; // At a tile's first output, the pixels that it reads.
  Index groups_;
  Index volumes_;
  Index group_tiles_;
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
