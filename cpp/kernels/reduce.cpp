// Reductions, softmax and normalisation.
#include "kernels/epilogue.h"
#include "kernels/mean.h"
#include "kernels/rows.h"
#include "kernels/turned.h"
#include "simd/math.h"

namespace tilework::TW_ISA {
namespace {

struct Sum {
  static constexpr float kNeutral = 0;
  TW_INLINE Vec operator()(Vec a, Vec b) const { return a + b; }
};

struct Maximum {
  static constexpr float kNeutral = -kInfinity;
  TW_INLINE Vec operator()(Vec a, Vec b) const { return maximum(a, b); }
};

// It may lose a NaN, which softmax meets again in its exponentials.
struct Largest {
  static constexpr float kNeutral = -kInfinity;
  TW_INLINE Vec operator()(Vec a, Vec b) const { return at_least(a, b); }
};

struct Minimum {
  static constexpr float kNeutral = kInfinity;
  TW_INLINE Vec operator()(Vec a, Vec b) const { return minimum(a, b); }
};

// Combines value(i) over a range, in four chains to hide latency.
template <class Combine, class Value> TW_INLINE auto fold_short(Range range, const Value& value) {
  using V = decltype(value(0));
  const auto combine = [](V a, V b) TW_INLINE_LAMBDA { return each(Combine{}, a, b); };
  const V neutral = each([](Vec) { return splat(Combine::kNeutral); }, V{});
  V chains[] = {neutral, neutral, neutral, neutral};
  Index i = range.begin;
  for (; i + 4 <= range.end; i += 4) {
    TW_UNROLL
    for (int j = 0; j < 4; ++j) {
      chains[j] = combine(chains[j], value(i + j));
    }
  }
  for (; i < range.end; ++i) {
    chains[0] = combine(chains[0], value(i));
  }
  return combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
}

constexpr Index kLongestFold = 256;

// In halves, so that the rounding error of a sum grows with the logarithm of its length.
template <class Combine, class Value>
auto fold(Range range, const Value value) -> decltype(value(0)) {
  if (range.size() <= kLongestFold) {
    return fold_short<Combine>(range, value);
  }
  const Index middle = range.begin + range.size() / 2;
  return each(Combine{}, fold<Combine>({range.begin, middle}, value),
              fold<Combine>({middle, range.end}, value));
}

// Combines a row of `count` values into every lane; value(i, n) gives n of them from i on.
template <class Combine, class Value> TW_INLINE Vec fold_row(Index count, Value value) {
  const Index rest = count % kLanes;
  const Range vectors{0, count / kLanes};
  const auto whole = [=](Index v) TW_INLINE_LAMBDA { return value(v * kLanes, kLanes); };
  Vec lanes = vectors.size() <= kLongestFold ? fold_short<Combine>(vectors, whole)
                                             : fold<Combine>(vectors, whole);
  if (rest != 0) {
    lanes = Combine{}(lanes, keep_first(value(count - rest, rest), rest, splat(Combine::kNeutral)));
  }
  return across_lanes(lanes, Combine{});
}

template <class Body> TW_INLINE void with_reduction(ReduceKind kind, DType type, Body body) {
  with_storage(type, [&](auto element) {
    if (kind == ReduceKind::maximum) {
      body(Maximum{}, element);
    } else if (kind == ReduceKind::minimum) {
      body(Minimum{}, element);
    } else {
      body(Sum{}, element);
    }
  });
}

template <class T, class ScaledSum>
TW_INLINE Vec finished(ReduceKind kind, Vec total, Index terms, ScaledSum scaled_sum) {
  return kind == ReduceKind::mean
             ? without_overflow<T>(total / static_cast<float>(terms), terms, scaled_sum)
             : total;
}

void store_result(Vec result, const Destination& to, Index count) {
  write_vectors(to, 1, lesser(count, kLanes), [=](Index, Index) { return result; });
}

void softmax_short_rows(const Source& x, const Destination& to, Index rows, Index cols) {
  Turned::for_blocks(rows, [&](Turned& block, Index row, Index height) {
    block.read(offset(x, row, 0), height, cols);
    for (Index r = 0; r < height; r += kLanes) {
      const auto value = [&](Index c) TW_INLINE_LAMBDA { return load(block.at(r, c), height - r); };
      const Vec top = fold_short<Largest>({0, cols}, value);
      const Vec total = fold_short<Sum>({0, cols}, [&](Index c) TW_INLINE_LAMBDA {
        const Vec weight = exp(value(c) - top);
        store(block.at(r, c), weight);
        return weight;
      });
      const Vec scale = 1.0F / total;
      for (Index c = 0; c < cols; ++c) {
        store(block.at(r, c), load(block.at(r, c)) * scale);
      }
    }
    block.write(offset(to, row, 0), height, cols);
  });
}

} // namespace

void reduce_rows(ReduceKind kind, const Source& x, const Destination& to, Index rows, Index cols) {
  if (Turned::suits(cols)) {
    Turned::for_blocks(rows, [&](Turned& block, Index row, Index height) {
      block.read(offset(x, row, 0), height, cols);
      reduce_columns(kind, block.matrix(), offset(to, 0, row), cols, height);
    });
    return;
  }
  with_reduction(kind, x.type, [&]<class Combine, class T>(Combine, T) {
    const Decoder<T> decode(x);
    for (Index r = 0; r < rows; ++r) {
      const T* row = static_cast<const T*>(x.data) + r * x.row_stride;
      const auto values = [=](Index i, Index n) { return decode(load(row + i, n)); };
      const auto scaled_sum = [=](float factor) {
        return fold_row<Sum>(cols, [=](Index i, Index n) { return values(i, n) * factor; });
      };
      const Vec total = fold_row<Combine>(cols, values);
      store_result(finished<T>(kind, total, cols, scaled_sum), offset(to, 0, r), 1);
    }
  });
}

void reduce_columns(ReduceKind kind, const Source& x, const Destination& to, Index rows,
                    Index cols) {
  with_reduction(kind, x.type, [&]<class Combine, class T>(Combine, T) {
    const Decoder<T> decode(x);
    const auto values_at = [&](Index col) {
      return [decode, top = static_cast<const T*>(x.data) + col, stride = x.row_stride,
              n = cols - col](Index r) { return decode(load(top + r * stride, n)); };
    };
    const auto finish = [&](Vec total, Index col) {
      const auto scaled_sum = [rows, values = values_at(col)](float factor) {
        return fold<Sum>({0, rows}, [=](Index r) { return values(r) * factor; });
      };
      store_result(finished<T>(kind, total, rows, scaled_sum), offset(to, 0, col), cols - col);
    };
    Index col = 0;
    // Each pass down a tall matrix brings whole cache lines from memory, and should use them up.
    for (; col + 2 * kLanes <= cols; col += 2 * kLanes) {
      const T* top = static_cast<const T*>(x.data) + col;
      const auto totals = fold<Combine>({0, rows}, [decode, top, stride = x.row_stride](Index r) {
        const T* from = top + r * stride;
        return Lockstep<2>{{decode(load(from)), decode(load(from + kLanes))}};
      });
      finish(totals.vectors[0], col);
      finish(totals.vectors[1], col + kLanes);
    }
    for (; col < cols; col += kLanes) {
      finish(fold<Combine>({0, rows}, values_at(col)), col);
    }
  });
}

void extend_bounds(const float* values, Index count, float* bounds) {
  constexpr int kChains = 4;
  Vec low[kChains];
  Vec high[kChains];
  for (int j = 0; j < kChains; ++j) {
    low[j] = splat(bounds[0]);
    high[j] = splat(bounds[1]);
  }
  const auto take = [&](int j, Vec x) TW_INLINE_LAMBDA {
    low[j] = x < low[j] ? x : low[j];
    high[j] = x > high[j] ? x : high[j];
  };
  Index i = 0;
  for (; i + kChains * kLanes <= count; i += kChains * kLanes) {
    TW_UNROLL
    for (int j = 0; j < kChains; ++j) {
      take(j, load(values + i + j * kLanes));
    }
  }
  for (; i < count; i += kLanes) {
    take(0, keep_first(load(values + i, count - i), count - i, low[0]));
  }
  bounds[0] = first_lane(
      across_lanes(minimum(minimum(low[0], low[1]), minimum(low[2], low[3])), Minimum{}));
  bounds[1] = first_lane(
      across_lanes(maximum(maximum(high[0], high[1]), maximum(high[2], high[3])), Maximum{}));
}

// A vector of rows at a time, so that they are combined across lanes together.
void largest_magnitudes(const Source& x, std::uint32_t* to, Index rows, Index cols) {
  const auto larger = [](Vec a, Vec b) TW_INLINE_LAMBDA {
    return from_bits(to_bits(a) < to_bits(b) ? to_bits(b) : to_bits(a));
  };
  with_type(x.type, [&]<class T>(T) {
    for (Index row = 0; row < rows; row += kLanes) {
      const Index count = lesser(kLanes, rows - row);
      Vec largest[kLanes] = {};
      // Rows go side by side, so that short ones have no loop of their own.
      const auto absorb = [&](Index col, Index lanes) TW_INLINE_LAMBDA {
        const T* from = static_cast<const T*>(x.data) + row * x.row_stride + col;
        TW_UNROLL
        for (int r = 0; r < kLanes; ++r, from = stepped(from, r < count ? x.row_stride : 0)) {
          largest[r] = larger(largest[r], abs(load(from, lanes)));
        }
      };
      Index col = 0;
      for (; col + kLanes <= cols; col += kLanes) {
        absorb(col, kLanes);
      }
      if (col < cols) {
        absorb(col, cols - col);
      }
      store(reinterpret_cast<float*>(to + row), across_each(largest, larger), count);
    }
  });
}

// A row is one long chain of dependencies, so the next one's maximum is found meanwhile.
void softmax(const Source& x, const Destination& to, Index rows, Index cols, float* scratch) {
  if (Turned::suits(cols)) {
    softmax_short_rows(x, to, rows, cols);
    return;
  }
  with_type(x.type, [&]<class T>(T) {
    const auto largest = [cols](const T* row) TW_INLINE_LAMBDA {
      return fold_row<Largest>(cols, [=](Index i, Index n) { return load(row + i, n); });
    };
    const T* row = static_cast<const T*>(x.data);
    Vec top = largest(row);
    for (Index r = 0; r < rows; ++r, row += x.row_stride) {
      const Vec total = fold_row<Sum>(cols, [=](Index i, Index n) TW_INLINE_LAMBDA {
        const Vec weight = exp(load(row + i, n) - top);
        store(scratch + i, weight);
        return weight;
      });
      const Vec scale = 1.0F / total;
      top = r + 1 < rows ? largest(row + x.row_stride) : top;
      write_vectors(offset(to, r, 0), 1, cols,
                    [=](Index, Index v) { return load(scratch + v * kLanes) * scale; });
    }
  });
}

// The variance is taken about the mean, in a second pass, so a large mean costs it no digits.
// Each stage goes down several short rows, so that their sums across lanes overlap.
void normalize(const Source& x, bool centre, float eps, const Epilogue& epilogue, Index rows,
               Index cols) {
  constexpr Index kBlockFloats = 3072;
  constexpr Index kMostRows = 12;
  Vec block[kBlockFloats / kLanes];
  Vec means[kMostRows];
  Vec factors[kMostRows];
  const Index block_rows = lesser(greater(kBlockFloats / round_up(cols, kLanes), 1), kMostRows);
  const auto count = static_cast<float>(cols);
  with_type(x.type, [&]<class T>(T) {
    for (Index row = 0; row < rows; row += block_rows) {
      const Index height = lesser(block_rows, rows - row);
      const auto values = [&](Index r) {
        const T* from = static_cast<const T*>(x.data) + (row + r) * x.row_stride;
        return [from](Index i, Index n) { return load(from + i, n); };
      };
      for (Index r = 0; r < height; ++r) {
        means[r] = centre ? fold_row<Sum>(cols, values(r)) / count : Vec{};
      }
      for (Index r = 0; r < height; ++r) {
        const auto square = [value = values(r), mean = means[r]](Index i, Index n) {
          const Vec deviation = value(i, n) - mean;
          return deviation * deviation;
        };
        factors[r] = 1.0F / sqrt(fold_row<Sum>(cols, square) / count + eps);
      }
      for (Index col = 0; col < cols; col += kBlockFloats) {
        const Index width = lesser(kBlockFloats, cols - col);
        Vec* next = block;
        for (Index r = 0; r < height; ++r) {
          const auto value = values(r);
          const Vec mean = means[r];
          const Vec factor = factors[r];
          for (Index i = 0; i < width; i += kLanes) {
            *next++ = (value(col + i, width - i) - mean) * factor;
          }
        }
        finish_spilled(block, ceil_div(width, kLanes), height, width, epilogue, row, col);
      }
    }
  });
}

} // namespace tilework::TW_ISA
