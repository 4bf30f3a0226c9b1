#include "operators/weights.h"

#include <algorithm>
#include <array>

#include "core/check.h"
#include "runtime/float_mode.h"

namespace tilework {
namespace {

// Packing goes through an FP32 block in L1, which any source can be copied into.
constexpr Index kBlockDepth = 64;
constexpr Index kWidestPanel = 64;

// The offset of element `number`, counted in row-major order through axes [first, last).
Index offset_of(const View& view, int first, int last, Index number) {
  Index offset = 0;
  for (int axis = last - 1; axis >= first; --axis) {
    offset += number % view.shape[axis] * view.strides[axis];
    number /= view.shape[axis];
  }
  return offset;
}

} // namespace

Weights::Weights(const Cpu& cpu, const Packing& packing, View source, int depth_axes)
    : cpu_(cpu), packing_(&packing), source_(std::move(source)),
      batch_axes_(source_.rank() - 1 - std::max(depth_axes, 0)) {
  require(depth_axes > 0 && batch_axes_ >= 0, "weights have axes for K and N");
  require(packing.nr <= kWidestPanel, "a panel fits the packing block");
  for (int axis = 0; axis < source_.rank() - 1; ++axis) {
    (axis < batch_axes_ ? batches_ : depth_) *= source_.extent(axis);
  }
  column_bytes_ = round_up(depth_, packing.kr) * size_of(packing.type);
  batch_bytes_ = checked_product(round_up(cols(), packing.lanes), column_bytes_);
  checked_product(batches_, batch_bytes_);
}

WeightsPtr Weights::packed_from(const std::byte* slot, Index slot_bytes) const {
  require(source_.end_bytes <= slot_bytes, "a view lies within its slot");
  auto buffer = std::make_shared<Buffer>(bytes());
  const KernelFloatMode mode;
  pack(slot + source_.offset_bytes, buffer->data());
  auto packed = std::make_shared<Weights>(*this);
  packed->packed_ = std::move(buffer);
  return packed;
}

void Weights::declare(Footprint& footprint) const {
  if (!packed_) {
    footprint.reads(source_);
    footprint.workspace.add(bytes());
  }
}

const std::byte* Weights::prepare(const Memory& memory) const {
  if (packed_) {
    return packed_->data();
  }
  pack(memory[source_], memory.workspace);
  return memory.workspace;
}

void Weights::pack(const std::byte* source, std::byte* packed) const {
  // Neighbouring tasks read neighbouring memory, whichever way the source lies.
  const bool along_rows = source_.stride(-1) == 1;
  const Index blocks = ceil_div(depth_, kBlockDepth);
  const Index per_batch = blocks * panels();
  const int threads = threads_for(cpu_, static_cast<double>(source_.elements) / 4);
  run_in_parallel(threads, batches_ * per_batch, [&](Tasks& tasks) {
    while (const auto task = tasks.claim()) {
      const Index number = *task % per_batch;
      const Index k = (along_rows ? number / panels() : number % blocks) * kBlockDepth;
      pack_block(source, *task / per_batch, along_rows ? number % panels() : number / blocks,
                 {k, lesser(k + kBlockDepth, depth_)}, packed);
    }
  });
}

void Weights::pack_block(const std::byte* source, Index batch, Index panel, Range depth,
                         std::byte* packed) const {
  alignas(kCacheLine) std::array<float, kBlockDepth * kWidestPanel> block; // NOLINT(*-member-init)
  const Index width = panel_width(panel);
  const Index height = round_up(depth.size(), packing_->kr);
  if (height != depth.size() || width != panel_cols(panel)) {
    std::fill_n(block.data(), height * width, 0.0F);
  }

  const Index corner =
      offset_of(source_, 0, batch_axes_, batch) + panel * packing_->nr * source_.stride(-1);
  const Index run = source_.extent(-2);
  for (Index k = depth.begin; k < depth.end;) {
    const Index rows = lesser(depth.end - k, run - k % run);
    const Index first = corner + offset_of(source_, batch_axes_, source_.rank() - 1, k);
    cpu_.kernels->copy(
        {advance(source, source_.type, first), source_.type, source_.stride(-2), source_.stride(-1)},
        {&block[(k - depth.begin) * width], DType::float32, width}, rows, panel_cols(panel));
    k += rows;
  }
  packing_->pack(block.data(), height, width,
                 advance(packed + panel_offset(batch, panel), packing_->type, depth.begin * width));
}

void Weights::unpack(float* to) const {
  require(packed_ != nullptr, "only packed weights unpack");
  const auto& [type, nr, kr, lanes, interleaved, pack] = *packing_;
  for (Index batch = 0; batch < batches_; ++batch) {
    for (Index panel = 0; panel < panels(); ++panel) {
      const std::byte* packed = packed_->data() + panel_offset(batch, panel);
      for (Index k = 0; k < depth_; ++k) {
        const Index step = interleaved ? kr : 1;
        const Index first = k / kr * kr * panel_width(panel) + k % kr * (interleaved ? 1 : lanes);
        // Each vector of columns is a row of this copy; the last may be short.
        const Source vectors{advance(packed, type, first), type, Index{kr} * lanes, step};
        const Destination row{to + (batch * depth_ + k) * cols() + panel * nr, DType::float32,
                              lanes};
        const Index whole = panel_cols(panel) / lanes;
        cpu_.kernels->copy(vectors, row, whole, lanes);
        if (const Index rest = panel_cols(panel) % lanes; rest != 0) {
          cpu_.kernels->copy(offset(vectors, whole, 0), offset(row, whole, 0), 1, rest);
        }
      }
    }
  }
}

} // namespace tilework
