#include "operators/weights.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/check.h"
#include "kernels/winograd_contract.h"
#include "runtime/core_mode.h"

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

Weights::Weights(const Cpu& cpu, const WeightFormat& format, View source, int depth_axes,
                 const WinogradKernel* tile)
    : cpu_(cpu), format_(&format), tile_(tile), source_(std::move(source)),
      batch_axes_(source_.rank() - 1 - std::max(depth_axes, 0)) {
  require(depth_axes > 0 && batch_axes_ >= 0, "weights have axes for K and N");
  require(is_vector_float(source_.type) || is_byte(source_.type), "weights are floats or bytes");
  require(format.nr <= kWidestPanel, "a panel fits the format block");
  for (int axis = 0; axis < source_.rank() - 1; ++axis) {
    (axis < batch_axes_ ? batches_ : depth_) *= source_.extent(axis);
  }
  if (tile != nullptr) {
    require(tile->on_integers() ? format.type == DType::int16 : is_vector_float(format.type),
            "the format holds the transformed filters");
    const Index taps = Index{tile->taps} * tile->taps;
    require(batches_ % taps == 0, "the filters suit the Winograd tile");
    batches_ = batches_ / taps * tile->size() * tile->size();
  }
  panel_bytes_ = format.bytes(depth_, format.nr);
  batch_bytes_ = checked_product(ceil_div(cols(), format.lanes), format.bytes(depth_, 1));
  if (format.has_column_sums) {
    sums_bytes_ = checked_product(round_up(cols(), format.lanes), sizeof(std::int32_t));
  }
  checked_product(batches_, batch_bytes_ + sums_bytes_);
}

WeightsPtr Weights::packed_from(const std::byte* slot, Index slot_bytes) const {
  require(source_.end_bytes <= slot_bytes, "a view lies within its slot");
  auto buffer = std::make_shared<Buffer>(bytes());
  const ModeScope mode({CoreMode::kFlushesDenormals});
  pack(slot + source_.offset_bytes, buffer->data());
  return packed_in(std::move(buffer));
}

WeightsPtr Weights::packed_in(std::shared_ptr<Buffer> buffer) const {
  require(buffer && buffer->size() == bytes(), "the buffer is as large as the packed weights");
  auto packed = std::make_shared<Weights>(*this);
  packed->packed_ = std::move(buffer);
  return packed;
}

WeightsPtr Weights::allocate(const Cpu& cpu, const WeightFormat& format, Index depth, Index cols) {
  require(is_vector_float(format.type), "the format stands for floats");
  const View shape(0, 0, format.type, {depth, cols}, {0, 0});
  auto weights = std::make_shared<Weights>(cpu, format, shape, 1, nullptr);
  weights->packed_ = std::make_shared<Buffer>(weights->bytes());
  std::memset(weights->data(), 0, weights->bytes());
  return weights;
}

void Weights::write_columns(Range columns, const std::byte* rows, DType type) const {
  const Index nr = format_->nr;
  require(columns.begin >= 0 && columns.end <= cols() && columns.begin % nr == 0 &&
              (columns.end % nr == 0 || columns.end == cols()) && sums_bytes_ == 0,
          "columns of floats are written in whole panels");
  const Weights part(cpu_, *format_, {0, 0, type, {depth_, columns.size()}, {1, depth_}}, 1,
                     nullptr);
  const ModeScope mode({CoreMode::kFlushesDenormals});
  part.pack(rows, data() + panel_offset(0, columns.begin / nr));
}

Dims Weights::batch_strides(const Dims& batches, const View& out) const {
  require(std::ssize(batches) == out.rank() - 2, "each batch axis has an extent");
  Dims strides(out.rank() - 1);
  Index matrices = 1;
  for (int axis = out.rank() - 3; axis >= 0; --axis) {
    require(batches[axis] == 1 || batches[axis] == out.extent(axis), "batches broadcast");
    strides[axis] = batches[axis] == 1 ? 0 : matrices;
    matrices *= batches[axis];
  }
  require(matrices == batches_, "the weights have a matrix for each batch");
  return strides;
}

Index Weights::declare(Footprint& footprint) const {
  if (packed_) {
    return 0;
  }
  footprint.reads_floats_or_bytes(source_);
  return footprint.workspace.add(bytes());
}

const std::byte* Weights::prepare(const Memory& memory, Index place) const {
  if (packed_) {
    return packed_->data();
  }
  pack(memory[source_], memory.workspace + place);
  return memory.workspace + place;
}

void Weights::pack(const std::byte* source, std::byte* packed) const {
  require(format_->pack != nullptr, "the format packs plain elements");
  // Neighbouring tasks read neighbouring memory, whichever way the source lies.
  const bool along_rows = source_.stride(-1) == 1;
  const Index blocks = ceil_div(depth_, kBlockDepth);
  const Index per_batch = blocks * panels();
  const int threads = threads_for(cpu_, static_cast<double>(source_.elements) / 4);
  std::memset(packed + sums_offset(0), 0, batches_ * sums_bytes_);
  const Index positions = tile_ != nullptr ? tile_->size() * tile_->size() : 1;
  run_in_parallel(threads, batches_ / positions * per_batch, [&](Tasks& tasks) {
    alignas(kCacheLine) std::array<float, kBlockDepth * kWidestPanel> block;
    while (const auto task = tasks.claim()) {
      const Index number = *task % per_batch;
      const Index panel = along_rows ? number % panels() : number / blocks;
      const Index k = (along_rows ? number / panels() : number % blocks) * kBlockDepth;
      const Range depth{k, lesser(k + kBlockDepth, depth_)};
      if (tile_ != nullptr) {
        transform_block(source, *task / per_batch, panel, depth, packed);
      } else {
        read_block(source, *task / per_batch, panel, depth, block.data());
        write_block(block.data(), *task / per_batch, panel, depth, packed);
      }
    }
  });
}

void Weights::read_block(const std::byte* source, Index batch, Index panel, Range depth,
                         float* block) const {
  const Index width = panel_width(panel);
  const Index height = round_up(depth.size(), format_->kr);
  if (height != depth.size() || width != panel_cols(panel)) {
    std::fill_n(block, height * width, 0.0F);
  }

  const Index corner =
      offset_of(source_, 0, batch_axes_, batch) + panel * format_->nr * source_.stride(-1);
  const Index run = source_.extent(-2);
  for (Index k = depth.begin; k < depth.end;) {
    const Index rows = lesser(depth.end - k, run - k % run);
    const Index first = corner + offset_of(source_, batch_axes_, source_.rank() - 1, k);
    cpu_.kernels->copy({advance(source, source_.type, first), source_.type, source_.stride(-2),
                        source_.stride(-1)},
                       {block + (k - depth.begin) * width, DType::float32, width}, rows,
                       panel_cols(panel));
    k += rows;
  }
}

void Weights::write_block(const float* block, Index batch, Index panel, Range depth,
                          std::byte* packed) const {
  const Index width = panel_width(panel);
  format_->pack(block, round_up(depth.size(), format_->kr), width,
                packed + panel_offset(batch, panel) + format_->bytes(depth.begin, width));
  if (sums_bytes_ != 0) {
    std::array<float, kWidestPanel> totals;
    cpu_.kernels->reduce_columns(ReduceKind::sum, {block, DType::float32, width}, {totals.data()},
                                 depth.size(), width);
    auto* sums =
        reinterpret_cast<std::uint32_t*>(packed + sums_offset(batch)) + panel * format_->nr;
    for (Index col = 0; col < width; ++col) {
      __atomic_fetch_add(sums + col, std::lrint(totals[col]), __ATOMIC_RELAXED);
    }
  }
}

// G g G^T, on a few rows of every tap at a time.
void Weights::transform_block(const std::byte* source, Index group, Index panel, Range depth,
                              std::byte* packed) const {
  constexpr Index kSlab = 4 * kWidestPanel; // Its rows are a multiple of any float kernel's KR.
  constexpr Index kMostTaps = 7;
  constexpr Index kMostSide = 8;
  alignas(kCacheLine) std::array<float, kMostTaps * kMostTaps * kSlab> taps;
  alignas(kCacheLine) std::array<float, kMostTaps * kSlab> halfway;
  alignas(kCacheLine) std::array<float, kMostSide * kSlab> positions;
  const Index r = tile_->taps;
  const Index n = tile_->size();
  std::array<Tap, kMostSide * kMostTaps> g;
  for (Index i = 0; i < n * r; ++i) {
    g[i] = weighted(i % r, tile_->filter_transform[i]);
  }
  const Index at_once = kWidestPanel / format_->nr * 4;
  for (Index k = depth.begin; k < depth.end; k += at_once) {
    const Range rows{k, lesser(k + at_once, depth.end)};
    const Index slab = round_up(rows.size(), format_->kr) * panel_width(panel);
    for (Index tap = 0; tap < r * r; ++tap) {
      read_block(source, group * r * r + tap, panel, rows, &taps[tap * slab]);
    }
    for (Index i = 0; i < n; ++i) {
      cpu_.kernels->blend(ReduceKind::sum, {taps.data(), DType::float32, r * slab}, &g[i * r], r,
                          {halfway.data()}, 1, r * slab);
      cpu_.kernels->blend(ReduceKind::sum, {halfway.data(), DType::float32, slab}, g.data(), r,
                          {positions.data(), DType::float32, slab}, n, slab);
      for (Index j = 0; j < n; ++j) {
        write_block(&positions[j * slab], (group * n + i) * n + j, panel, rows, packed);
      }
    }
  }
}

std::byte* Weights::data() const {
  require(packed_ != nullptr, "the weights are packed");
  return packed_->data();
}

Index Weights::stretch_depth() const { return round_up(kBlockDepth, format_->kr); }

void Weights::unpack_stretch(Index batch, Index panel, Index k, float* to) const {
  const Index width = panel_width(panel);
  format_->unpack(*format_, data() + panel_offset(batch, panel) + format_->bytes(k, width),
                  round_up(lesser(stretch_depth(), depth_ - k), format_->kr), width, to);
}

void Weights::read_columns(Range columns, const Destination& to, float* stretch) const {
  const Index nr = format_->nr;
  for (Index col = columns.begin; col < columns.end;) {
    const Index count = lesser(nr - col % nr, columns.end - col);
    for (Index k = 0; k < depth_; k += stretch_depth()) {
      unpack_stretch(0, col / nr, k, stretch);
      cpu_.kernels->copy({stretch + col % nr, DType::float32, 1, panel_width(col / nr)},
                         offset(to, col - columns.begin, k), count,
                         lesser(stretch_depth(), depth_ - k));
    }
    col += count;
  }
}

void Weights::unpack(float* to) const {
  std::vector<float> stretch(stretch_floats());
  for (Index batch = 0; batch < batches_; ++batch) {
    for (Index panel = 0; panel < panels(); ++panel) {
      for (Index k = 0; k < depth_; k += stretch_depth()) {
        unpack_stretch(batch, panel, k, stretch.data());
        float* corner = to + (batch * depth_ + k) * cols() + panel * format_->nr;
        cpu_.kernels->copy({stretch.data(), DType::float32, panel_width(panel)},
                           {corner, DType::float32, cols()}, lesser(stretch_depth(), depth_ - k),
                           panel_cols(panel));
      }
    }
  }
}

} // namespace tilework
