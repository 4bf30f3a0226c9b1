// The one epilogue: scale, bias, residual, activation, ramp and conversion of a tile of sums.
#pragma once

#include "kernels/storage.h"

// Visits every register of an R x V tile.
// NOLINTBEGIN(bugprone-macro-parentheses): r and v are being declared.
#define TW_FOR_TILE(r, R, v, V)                                                                    \
  TW_UNROLL for (int r = 0; (r) < (R); ++(r)) TW_UNROLL for (int v = 0; (v) < (V); ++(v))
// NOLINTEND(bugprone-macro-parentheses)

namespace tilework::TW_ISA {

// The whole epilogue on sums in memory, which it overwrites. Rows are `vectors` long.
void finish_spilled(Vec* sums, Index vectors, Index rows, Index cols, const Epilogue& epilogue,
                    Index row, Index col);

// The same for sums whose bits are integers.
void finish_integers(Vec* sums, Index vectors, Index rows, Index cols, const Epilogue& epilogue,
                     Index row, Index col);

// alpha * scale and bias for `count` columns from `col` on.
struct ColumnTerms {
  Vec scale;
  Vec bias;
};

TW_INLINE ColumnTerms column_terms(const Epilogue& epilogue, Index col, Index count) {
  const Vec alpha = splat(epilogue.alpha);
  // The absent bias is -0, since adding +0 would turn a sum of -0 into +0.
  return {epilogue.scale != nullptr ? alpha * load(epilogue.scale + col, count) : alpha,
          epilogue.bias != nullptr ? load(epilogue.bias + col, count) : splat(-0.0F)};
}

// The ramps of `count` columns from `col` on.
struct Ramp {
  TW_INLINE Ramp(const Epilogue& epilogue, Index col, Index count)
      : below(load(epilogue.ramp + col, count)),
        above(load(epilogue.ramp + epilogue.ramp_stride + col, count)),
        offset(load(epilogue.ramp + 2 * epilogue.ramp_stride + col, count)) {}
  TW_INLINE Vec operator()(Vec x) const { return fma(x, x < Vec{} ? below : above, offset); }

  Vec below;
  Vec above;
  Vec offset;
};

// Where a vector of integer sums starts, if the bytes that it adds up keep their zero point.
TW_INLINE Vec less_zero_points(const Epilogue& epilogue, Index col) {
  Bits columns;
  __builtin_memcpy(&columns, epilogue.column_sums + col, sizeof columns);
  return from_bits(columns * static_cast<std::uint32_t>(-epilogue.zero_point));
}

// Calls visit(sum, the place of its vector in `from`, which vector of the row that is).
template <int R, int V, class T, class Visit>
TW_INLINE void visit_rows(Vec (&sums)[R][V], Index rows, T* from, Index stride, Visit visit) {
  TW_UNROLL
  for (int r = 0; r < R; ++r, from = stepped(from, stride)) {
    if (r < rows) {
      TW_UNROLL
      for (int v = 0; v < V; ++v) {
        visit(sums[r][v], from + v * kLanes, v);
      }
    }
  }
}

template <int R, int V, class T>
TW_INLINE void store_rows(const Vec (&sums)[R][V], Index rows, T* to, Index stride) {
  TW_UNROLL
  for (int r = 0; r < R; ++r, to = stepped(to, stride)) {
    if (r < rows) {
      TW_UNROLL
      for (int v = 0; v + 1 < V; v += 2) {
        store_pair(to + v * kLanes, sums[r][v], sums[r][v + 1]);
      }
      if constexpr (V % 2 != 0) {
        store(to + (V - 1) * kLanes, sums[r][V - 1]);
      }
    }
  }
}

// What a kernel does with quantised values in its registers. It is the smaller for doing less.
enum class Bytes : std::uint8_t { never, writes, adds_and_writes };

// Finishes tiles of V vectors that follow each other down the output, from (row, col) on. It looks
// at the epilogue once for them all: under a shallow product, that costs as much as the sums.
//
// Sums under a clamp, which is most of a network, never leave the registers, if their last vector
// is whole or can be masked. The rest goes through L1, where an activation has registers for its
// constants. Both give the same bits.
template <int V, Bytes kBytes = Bytes::never> class Finisher {
  static constexpr bool kQuantizes = kBytes != Bytes::never;

public:
  TW_INLINE Finisher(const Epilogue& epilogue, Index row, Index col, Index cols)
      : epilogue_(epilogue), row_(row), col_(col), cols_(cols),
        out_(offset(epilogue.out, row, col)), residual_(epilogue.residual),
        in_registers_(cols > V * kLanes - (kMaskedAccess ? kLanes : 1) &&
                      epilogue.activation.kind == ActivationKind::clamp && residual_.step != 0 &&
                      adds_in_registers(epilogue) &&
                      (!is_byte(out_.type) || (kQuantizes && epilogue.ramp == nullptr))),
        scales_(epilogue.alpha != 1 || epilogue.scale != nullptr),
        has_low_(epilogue.activation.b != -kInfinity),
        has_high_(epilogue.activation.a != kInfinity) {
    if (residual_.data != nullptr) {
      residual_ = offset(residual_, row, col);
    }
    if (in_registers_) {
      TW_UNROLL
      for (int v = 0; v < V; ++v) {
        terms_[v] = column_terms(epilogue, col + v * kLanes, lanes_of(v));
      }
      if (kQuantizes && is_byte(out_.type)) {
        encode_ = Encoder<std::uint8_t>(epilogue.out);
        encode_.confine(epilogue.activation.b, epilogue.activation.a);
      }
    }
  }

  // Requests the lines that the next tile will touch: they lie too far apart for the hardware.
  template <int R> TW_INLINE void prefetch() const {
    prefetch_rows<R>(out_.data, out_.type, out_.row_stride);
    if (residual_.data != nullptr && residual_.data != out_.data) {
      prefetch_rows<R>(residual_.data, residual_.type, residual_.row_stride);
    }
  }

  // Finishes the first `rows` of the tile, and moves on by as many.
  template <int R> TW_INLINE void operator()(Vec (&sums)[R][V], Index rows = R) {
    if (in_registers_) [[likely]] {
      add_terms(sums, rows);
      clamp_and_store(sums, rows);
    } else {
      Vec spilled[R * V];
      TW_FOR_TILE(r, R, v, V) {
        spilled[r * V + v] = sums[r][v];
      }
      finish_spilled(spilled, V, rows, cols_, epilogue_, row_, col_);
    }
    move_to(row_ + rows);
  }

  TW_INLINE void move_to(Index row) {
    out_ = offset(out_, row - row_, 0);
    if (residual_.data != nullptr) {
      residual_ = offset(residual_, row - row_, 0);
    }
    row_ = row;
  }

private:
  TW_INLINE bool is_ragged() const { return kMaskedAccess && cols_ < V * kLanes; }
  TW_INLINE Index lanes_of(int v) const {
    return kMaskedAccess && v == V - 1 ? cols_ - v * kLanes : kLanes;
  }

  // Bytes are added only as a quantised network's shortcuts are.
  TW_INLINE static bool adds_in_registers(const Epilogue& epilogue) {
    if (is_byte(epilogue.rounding.type)) {
      return kBytes == Bytes::adds_and_writes && is_byte(epilogue.residual.type);
    }
    return is_vector_float(epilogue.residual.type);
  }

  // By the last lane of each line's worth: if rows are not aligned, the tile beside had the first.
  template <int R>
  TW_INLINE static void prefetch_rows(const void* corner, DType type, Index stride) {
    constexpr int kLineLanes = kCacheLine / sizeof(float);
    constexpr int kLines = ceil_div(V * kLanes, kLineLanes);
    const Index element = size_of(type);
    const Index line_bytes = kLineLanes * element;
    const std::byte* last = static_cast<const std::byte*>(corner) + line_bytes - 1;
    TW_UNROLL
    for (int r = 0; r < R; ++r, last = stepped(last, stride * element)) {
      TW_UNROLL
      for (int line = 0; line < kLines; ++line) {
        prefetch_to_l1(last + line * line_bytes);
      }
    }
  }

  template <int R> TW_INLINE void add_terms(Vec (&sums)[R][V], Index rows) const {
    if (scales_) {
      TW_FOR_TILE(r, R, v, V) {
        sums[r][v] = fma(sums[r][v], terms_[v].scale, terms_[v].bias);
      }
    } else { // Many cores have adders beside their multipliers.
      TW_FOR_TILE(r, R, v, V) {
        sums[r][v] += terms_[v].bias;
      }
    }
    if (residual_.data == nullptr) {
      return;
    }
    const Vec beta = splat(epilogue_.beta);
    const auto add = [&]<class T>(T, auto before) TW_INLINE_LAMBDA {
      const Decoder<T> decode(residual_);
      visit_rows(sums, rows, static_cast<const T*>(residual_.data), residual_.row_stride,
                 [&](Vec& sum, const T* from, int v) TW_INLINE_LAMBDA {
                   const bool is_part = v == V - 1 && is_ragged();
                   sum = fma(beta, is_part ? decode(load(from, lanes_of(v))) : decode.read(from),
                             before(sum));
                 });
    };
    if (kBytes == Bytes::adds_and_writes && is_byte(residual_.type)) {
      const Rounder round(epilogue_.rounding);
      residual_.type == DType::int8 ? add(std::int8_t{}, round) : add(std::uint8_t{}, round);
    } else {
      with_type(residual_.type, [&](auto type) TW_INLINE_LAMBDA {
        add(type, [](Vec sum) TW_INLINE_LAMBDA { return sum; });
      });
    }
  }

  template <int R> TW_INLINE void clamp_and_store(Vec (&sums)[R][V], Index rows) const {
    if (kQuantizes && is_byte(out_.type)) {
      const Encoder<std::uint8_t> encode = encode_; // Stores of bytes could alias a member.
      auto* to = static_cast<std::uint8_t*>(out_.data);
      if (is_ragged()) [[unlikely]] {
        store_ragged(sums, rows, to, encode);
        return;
      }
      TW_UNROLL
      for (int r = 0; r < R; ++r, to = stepped(to, out_.row_stride)) {
        if (r < rows) {
          encode.write<V>(to, [&](int v) TW_INLINE_LAMBDA { return sums[r][v]; });
        }
      }
      return;
    }
    if (has_low_) {
      const Vec low = splat(epilogue_.activation.b);
      TW_FOR_TILE(r, R, v, V) {
        sums[r][v] = at_least(sums[r][v], low);
      }
    }
    if (has_high_) {
      const Vec high = splat(epilogue_.activation.a);
      TW_FOR_TILE(r, R, v, V) {
        sums[r][v] = at_most(sums[r][v], high);
      }
    }
    if (epilogue_.ramp != nullptr) [[unlikely]] {
      TW_FOR_TILE(v, V, r, R) {
        sums[r][v] = Ramp(epilogue_, col_ + v * kLanes, lanes_of(v))(sums[r][v]);
      }
    }
    with_type(out_.type, [&]<class T>(T) TW_INLINE_LAMBDA {
      if (is_ragged()) [[unlikely]] {
        store_ragged(sums, rows, static_cast<T*>(out_.data), Encoder<T>(out_));
      } else {
        store_rows(sums, rows, static_cast<T*>(out_.data), out_.row_stride);
      }
    });
  }

  template <int R, class T>
  TW_INLINE void store_ragged(Vec (&sums)[R][V], Index rows, T* corner,
                              const Encoder<T>& encode) const {
    visit_rows(sums, rows, corner, out_.row_stride, [&](Vec sum, T* to, int v) TW_INLINE_LAMBDA {
      store(to, encode(sum), lanes_of(v));
    });
  }

  const Epilogue& epilogue_;
  Index row_;
  Index col_;
  Index cols_;
  Destination out_; // These two start at the next tile.
  Source residual_;
  bool in_registers_;
  bool scales_;
  bool has_low_;
  bool has_high_;
  ColumnTerms terms_[V] = {};
  Encoder<std::uint8_t> encode_ = {};
};

} // namespace tilework::TW_ISA
