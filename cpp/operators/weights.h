#pragma once

#include <memory>

#include "runtime/buffer.h"
#include "runtime/operator.h"

namespace tilework {

class Weights;
using WeightsPtr = std::shared_ptr<Weights>;

// A batch of K x N matrices in a kernel's format. Constants are packed once and then immutable;
// a tensor that arrives at run time is packed into the workspace on each run.
class Weights {
public:
  // The last axis of `source` is N, the `depth_axes` before it make K, and the rest the batch.
  // With a `tile`, the source's batch is each group's taps and the packed one each group's
  // positions.
  Weights(const Cpu& cpu, const WeightFormat& format, View source, int depth_axes,
          const WinogradKernel* tile);

  // Packs now, from `slot`, which stands for the source's slot.
  WeightsPtr packed_from(const std::byte* slot, Index slot_bytes) const;
  // Takes what the same weights were once packed to.
  WeightsPtr packed_in(std::shared_ptr<Buffer> buffer) const;

  // One packed matrix of zero bytes, to be filled by ranges of columns before its first use: from
  // floats here, or from codes as in block_weights.h.
  static WeightsPtr allocate(const Cpu& cpu, const WeightFormat& format, Index depth, Index cols);
  // From a dense row for each column. The range is whole panels.
  void write_columns(Range columns, const std::byte* rows, DType type) const;

  // The rest of this group is only for weights that are packed.
  const std::shared_ptr<Buffer>& buffer() const { return packed_; }
  std::byte* data() const;
  // The inverse, into dense (batch, K, N).
  void unpack(float* to) const;
  // Into a row for each column of the first matrix, by way of `stretch`.
  void read_columns(Range columns, const Destination& to, float* stretch) const;
  Index stretch_floats() const { return stretch_depth() * format_->nr; }

  const Cpu& cpu() const { return cpu_; }
  const WeightFormat& format() const { return *format_; }
  Index batches() const { return batches_; }
  Index depth() const { return depth_; }
  Index cols() const { return source_.extent(-1); }
  Index panels() const { return ceil_div(cols(), format_->nr); }
  Index bytes() const { return sums_offset(batches_); }

  // If the format has them.
  const std::int32_t* column_sums(const std::byte* packed, Index batch) const {
    return reinterpret_cast<const std::int32_t*>(packed + sums_offset(batch));
  }

  Index panel_cols(Index panel) const { return lesser(format_->nr, cols() - panel * format_->nr); }
  Index panel_width(Index panel) const { return round_up(panel_cols(panel), format_->lanes); }
  Index panel_offset(Index batch, Index panel) const {
    return batch * batch_bytes_ + panel * panel_bytes_;
  }

  // For each axis of `out` but its last, how many matrices a step along it moves. `batches` gives
  // their extent along each but its last two: the same as its own, or 1.
  Dims batch_strides(const Dims& batches, const View& out) const;

  // Gives their place in the workspace: 0, if the operator has not yet laid out any of its own.
  Index declare(Footprint& footprint) const;
  const std::byte* prepare(const Memory& memory, Index place = 0) const;

private:
  Index sums_offset(Index batch) const {
    return round_up(batches_ * batch_bytes_, sizeof(std::int32_t)) + batch * sums_bytes_;
  }
  Index stretch_depth() const;
  // That many rows of a panel from row `k` on, or as many as are left, at the panel's width.
  void unpack_stretch(Index batch, Index panel, Index k, float* to) const;
  void pack(const std::byte* source, std::byte* packed) const;
  void read_block(const std::byte* source, Index batch, Index panel, Range depth,
                  float* block) const;
  void write_block(const float* block, Index batch, Index panel, Range depth,
                   std::byte* packed) const;
  void transform_block(const std::byte* source, Index group, Index panel, Range depth,
                       std::byte* packed) const;

  Cpu cpu_;
  const WeightFormat* format_;
  const WinogradKernel* tile_;
  View source_;
  int batch_axes_;
  Index batches_ = 1;
  Index depth_ = 1;
  Index panel_bytes_ = 0;
  Index batch_bytes_ = 0;
  Index sums_bytes_ = 0; // For each matrix.
  std::shared_ptr<Buffer> packed_;
};

} // namespace tilework
