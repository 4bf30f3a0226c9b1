#include "operators/block_weights.h"

#include <cstring>

#include "core/check.h"
#include "kernels/blocks/layout.h"

namespace tilework {
namespace {

constexpr Index kWord = sizeof(std::uint32_t);

// Moves the parts of one column between the arrays and its lane of each slab.
template <bool Writes> class ColumnMover {
public:
  ColumnMover(const Weights& weights, const BlockArrays& arrays)
      : weights_(weights), arrays_(arrays), lanes_(weights.format().lanes),
        slab_(weights.format().scheme, lanes_), data_(weights.data()) {}

  void check() const {
    const BlockScheme& scheme = weights_.format().scheme;
    const Index blocks = ceil_div(weights_.depth(), scheme.block);
    const Index scales = slab_.factors != 0 ? ceil_div(weights_.depth(), slab_.depth) : blocks;
    const auto fits = [&](const BlockPart& part, Index cols, Index element_bytes) {
      return element_bytes == 0 ? part.data == nullptr
                                : part.rows == arrays_.codes.rows && part.cols == cols &&
                                      part.element_bytes == element_bytes;
    };
    const Index factor_size = slab_.factors != 0 ? 1 : 0;
    require(fits(arrays_.codes, weights_.depth(), 1) &&
                fits(arrays_.scales, scales, size_of(scheme.scale_type)) &&
                fits(arrays_.offsets, scales, slab_.offset_size) &&
                fits(arrays_.scale_factors, blocks, factor_size) &&
                fits(arrays_.offset_factors, blocks, slab_.offset_size != 0 ? factor_size : 0),
            "the arrays are those of the weights' scheme and depth");
  }

  void move(Index col, Index row) const {
    const WeightFormat& format = weights_.format();
    const Index panel = col / format.nr;
    const Index vector = col % format.nr / lanes_;
    const Index vectors = weights_.panel_width(panel) / lanes_;
    std::byte* slabs = data_ + weights_.panel_offset(0, panel);
    const Lane lane{slabs + vector * slab_.terms_bytes, slabs + slab_.codes_at(vector, vectors),
                    vectors * slab_.bytes, vectors * slab_.step_bytes, col % lanes_};
    move_terms(arrays_.scales, row, lane, 0, slab_.scales);
    move_terms(arrays_.offsets, row, lane, slab_.offsets_at, slab_.scales);
    move_terms(arrays_.scale_factors, row, lane, slab_.scale_factors_at, slab_.factors);
    move_terms(arrays_.offset_factors, row, lane, slab_.offset_factors_at, slab_.factors);
    switch (format.scheme.bits) {
    case 4:
      return move_codes<4>(row, lane);
    case 5:
      return move_codes<5>(row, lane);
    case 6:
      return move_codes<6>(row, lane);
    default:
      return move_codes<8>(row, lane);
    }
  }

private:
  struct Lane {
    std::byte* terms; // These two are in the first slab.
    std::byte* codes;
    Index slab_stride;
    Index step_stride;
    Index number;
  };

  static void copy(std::byte* packed, void* plain, Index bytes) {
    std::memcpy(Writes ? packed : plain, Writes ? plain : packed, bytes);
  }

  void move_terms(const BlockPart& part, Index row, const Lane& lane, Index at,
                  Index per_slab) const {
    const Index size = part.element_bytes;
    std::byte* plain = part.data + row * part.cols * size;
    std::byte* slab = lane.terms + at + lane.number * size;
    for (Index left = part.cols; left > 0; left -= per_slab, slab += lane.slab_stride) {
      for (Index i = 0; i < lesser(per_slab, left); ++i, plain += size) {
        copy(slab + i * lanes_ * size, plain, size);
      }
    }
  }

  template <int B> void move_codes(Index row, const Lane& lane) const {
    std::byte* plain = arrays_.codes.data + row * weights_.depth();
    std::byte* slab = lane.codes + lane.number * kWord;
    for (Index left = weights_.depth(); left > 0; slab += lane.slab_stride) {
      for (Index step = 0; step * kStepDepth < slab_.depth && left > 0; ++step) {
        const Index count = lesser(kStepDepth, left);
        if (count == kStepDepth) {
          move_step<B>(slab + step * lane.step_stride, plain, kStepDepth);
        } else {
          move_step<B>(slab + step * lane.step_stride, plain, count);
        }
        plain += count;
        left -= count;
      }
    }
  }

  template <int B>
  TW_INLINE void move_step(std::byte* packed, std::byte* plain, Index count) const {
    std::uint32_t quads[kStepQuads] = {};
    std::uint32_t words[B] = {};
    if constexpr (Writes) {
      std::memcpy(quads, plain, count);
      TW_UNROLL
      for (int quad = 0; quad < kStepQuads; ++quad) {
        insert_quad(words, quad, quads[quad]);
      }
    }
    for (int word = 0; word < B; ++word) {
      copy(packed + word * lanes_ * kWord, &words[word], kWord);
    }
    if constexpr (!Writes) {
      TW_UNROLL
      for (int quad = 0; quad < kStepQuads; ++quad) {
        quads[quad] = extract_quad(words, quad);
      }
      std::memcpy(plain, quads, count);
    }
  }

  const Weights& weights_;
  const BlockArrays& arrays_;
  Index lanes_;
  Slab slab_;
  std::byte* data_;
};

template <bool Writes>
void move_blocks(const Weights& weights, Index first, const BlockArrays& arrays) {
  const Index count = arrays.codes.rows;
  require(weights.format().scheme.bits != 0, "the weights are block-quantised");
  require(first >= 0 && first <= weights.cols() - count, "the columns are among the weights'");
  const ColumnMover<Writes> mover(weights, arrays);
  mover.check();
  // A task has a panel's columns, which share cache lines.
  const Index nr = weights.format().nr;
  const int threads = threads_for(weights.cpu(), static_cast<double>(count * weights.depth()));
  run_in_parallel(threads, ceil_div(first % nr + count, nr), [&](Tasks& tasks) {
    while (const auto task = tasks.claim()) {
      const Index begin = (first / nr + *task) * nr;
      for (Index col = greater(begin, first); col < lesser(begin + nr, first + count); ++col) {
        mover.move(col, col - first);
      }
    }
  });
}

} // namespace

void write_blocks(const Weights& weights, Index first, const BlockArrays& from) {
  move_blocks<true>(weights, first, from);
}

void read_blocks(const Weights& weights, Index first, const BlockArrays& to) {
  move_blocks<false>(weights, first, to);
}

} // namespace tilework
